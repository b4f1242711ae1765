"""Every job on every data set. A row fails if regfast's answer is not accurate, never for time."""

from dataclasses import asdict

import pytest

from .folds import REGRET_LIMIT, regret
from .jobs import JOBS, load
from .race import race
from .report import SpeedRow
from .rows import rows, target
from .solvers import find

# The violation in the table says what the peers' convergence warnings would.
pytestmark = pytest.mark.filterwarnings("ignore")


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    chosen = rows(option.group, option.data)
    metafunc.parametrize(
        "job, data", [row for row in chosen if target(option.group, *row) or not option.targets]
    )


def test_speed(benchmark, job, data, libraries, report, pytestconfig):
    option, spec = pytestconfig.option, JOBS[job]
    solvers = find(libraries, spec.solver)
    if not solvers:
        pytest.skip("none of the chosen solvers does this job")
    problem = load(job, data, option.data)
    if spec.dense_only and problem.is_sparse:
        pytest.skip("this job is timed on dense data only")
    scores = race(benchmark, job, problem, solvers, option.rounds, option.patience)
    benchmark.extra_info.update({name: asdict(score) for name, score in scores.items()})
    aim, limit = target(option.group, job, data), spec.limit_on(problem)
    row = SpeedRow(job, data, problem.X.shape, scores, aim, limit)
    report.speed.append(row)
    if row.inaccurate:
        pytest.fail(f"KKT violation {scores['regfast'].violation:.1e} is over {row.limit:.1e}")
    if job == "LassoCV" and "regfast" in solvers:
        call, path = solvers["regfast"](problem), find(["regfast"], "path")["regfast"]
        assert regret(problem, call.read(call.run()).chosen, path) <= REGRET_LIMIT
