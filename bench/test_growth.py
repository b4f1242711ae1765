"""How regfast's time and memory grow with ten times the rows, or the columns of a wide problem."""

import sys
from functools import partial

import pytest

from .footprint import measure
from .generators import autoregressive, documents
from .jobs import JOBS
from .race import settle
from .report import GrowthRow
from .solvers import find

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

# Each is already larger than a cache, so that the step to main memory is not what is measured.
SHAPES = {
    "tall": lambda scale: autoregressive(50_000 * scale, 100, correlation=0.6, effects=30),
    "wide": lambda scale: autoregressive(250, 20_000 * scale, correlation=0.6, effects=20),
    "sparse_tall": lambda scale: documents(50_000 * scale, 500, words=10, effects=50),
}
MEASURED = ["lasso_path", "LassoCV", "Ridge.fit", "LogisticRegression"]
LEAST_BYTES = 2**20  # smaller peaks are lost in the allocator's rounding


def pytest_generate_tests(metafunc):
    metafunc.parametrize("shape", SHAPES if metafunc.config.option.growth else [])


def cost(job, data, rounds, folder):
    problem = JOBS[job].pose(*data)
    call = find(["regfast"], JOBS[job].solver)["regfast"](problem)
    settle()
    seconds = min(call.timed()[0] for _ in range(rounds))
    return seconds, max(measure(job, problem, folder), LEAST_BYTES)


def test_growth(shape, libraries, report, pytestconfig, tmp_path):
    """A row fails for its memory, never for its time."""
    if "regfast" not in libraries:
        pytest.skip("only regfast's growth is measured")
    small, large = SHAPES[shape](1), SHAPES[shape](10)
    cost_of = partial(cost, rounds=pytestconfig.option.rounds, folder=tmp_path)
    rows = []
    for job in MEASURED:
        before, after = cost_of(job, small), cost_of(job, large)
        growth = after[0] / before[0], after[1] / before[1]
        rows.append(GrowthRow(job, shape, large[0].shape, *growth))
    report.growth += rows
    assert max(row.memory for row in rows) <= GrowthRow.LIMIT
