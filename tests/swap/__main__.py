"""Run the tests, and judge their outcomes. Any arguments go to pytest, such as `--tb=short`."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
import sklearn

from tests.swap.expected import FAILURES
from tests.swap.plugin import Swap

MODULES = "coordinate_descent", "sparse_coordinate_descent", "ridge", "logistic"
LEAST_SHARE = 0.95


def run(arguments):
    root, swap = Path(sklearn.__file__).parent, Swap()
    files = [str(root / "linear_model" / "tests" / f"test_{name}.py") for name in MODULES]
    # scikit-learn's conftest.py applies, and none of this project's settings.
    settings = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    quiet = ["-q", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider"]
    status = pytest.main([*files, *settings, *quiet, *arguments], plugins=[swap])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) or not swap.outcomes:
        sys.exit(f"The tests did not run on regfast: pytest ended with {status!r}.")
    return swap.outcomes


def compare(outcomes):
    """Return the number of expected failures of each kind, and every departure from the list."""
    kinds, faults, expected = Counter(), [], set()
    for kind, entries in FAILURES.items():
        for pattern, reason in entries.items():
            tests = [test for test in outcomes if re.match(rf"{pattern}(\[|\]|$)", test)]
            expected.update(tests)
            kinds[kind] += sum(outcomes[test] == "failed" for test in tests)
            if not tests:
                faults.append(f"No test matches {pattern}")
            faults += [
                f"Unexpected pass: {test} ({reason})"
                for test in tests
                if outcomes[test] == "passed"
            ]
    unlisted = (test for test in outcomes if test not in expected)
    faults += [f"Unexpected failure: {test}" for test in unlisted if outcomes[test] == "failed"]
    return kinds, faults


def main():
    outcomes = run(sys.argv[1:])
    counts = Counter((test.partition("::")[0], outcome) for test, outcome in outcomes.items())
    print(f"\nTests of scikit-learn {sklearn.__version__} that ran regfast:")
    for name in MODULES:
        print(f"{counts[name, 'passed']:6} passed, {counts[name, 'failed']:3} failed: test_{name}")
    kinds, faults = compare(outcomes)
    for kind, count in kinds.items():
        print(f"{count:6} expected failures: {kind}")
    passed = Counter(outcomes.values())["passed"]
    print(f"{passed} of {len(outcomes)} passed: {passed / len(outcomes):.1%}.")
    print(f"{len(faults)} departures from tests/swap/expected.py.")
    if passed < LEAST_SHARE * len(outcomes):
        faults.append(f"Fewer than {LEAST_SHARE:.0%} passed.")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
