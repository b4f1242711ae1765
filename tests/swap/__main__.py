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

MODULES = "base", "coordinate_descent", "sparse_coordinate_descent", "ridge", "logistic", "glm"


def run(arguments):
    root, swap = Path(sklearn.__file__).parent, Swap()
    files = [str(next(root.glob(f"linear_model/**/test_{name}.py"))) for name in MODULES]
    # scikit-learn's conftest.py applies, and none of this project's settings.
    settings = ["-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    quiet = ["-q", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider"]
    status = pytest.main([*files, *settings, *quiet, *arguments], plugins=[swap])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) or not swap.outcomes:
        sys.exit(f"The tests did not run on regfast: pytest ended with {status!r}.")
    return swap.outcomes


def compare(outcomes):
    """Return the failures of each listed kind, those not listed, and the entries that have none."""
    kinds, stale = Counter(), []
    unlisted = {test for test, outcome in outcomes.items() if outcome == "failed"}
    for kind, entries in FAILURES.items():
        for pattern in entries:
            tests = {test for test in unlisted if re.match(rf"{pattern}(\[|\]|$)", test)}
            unlisted -= tests
            kinds[kind] += len(tests)
            if not tests:
                stale.append(pattern)
    return kinds, sorted(unlisted), stale


def main():
    outcomes = run(sys.argv[1:])
    counts = Counter((test.partition("::")[0], outcome) for test, outcome in outcomes.items())
    print(f"\nTests of scikit-learn {sklearn.__version__} that ran regfast:")
    for name in MODULES:
        print(f"{counts[name, 'passed']:6} passed, {counts[name, 'failed']:3} failed: test_{name}")
    kinds, unlisted, stale = compare(outcomes)
    for kind, count in kinds.items():
        print(f"{count:6} expected failures: {kind}")
    passed = Counter(outcomes.values())["passed"]
    print(f"{passed} of {len(outcomes)} passed: {passed / len(outcomes):.1%}.")
    for pattern in stale:
        print(f"Listed, but no such test fails with this version: {pattern}")
    sys.exit("\n".join(f"Unlisted failure: {test}" for test in unlisted) or None)


if __name__ == "__main__":
    main()
