"""regfast's peak memory on each shape and storage of X. A row fails if it is over its limit."""

import sys
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from joblib import cpu_count
from scipy import sparse

from .folds import FOLDS
from .footprint import measure
from .generators import autoregressive, documents
from .jobs import JOBS, load
from .report import MemoryRow
from .rows import rows

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

FEW = 4  # matrices or vectors that a fit may take on each thread, of the kinds in `allowance`
BATCH = 8  # alphas that a GLM path may advance in one pass over X
SPARSE_FLOOR = 100_000_000  # bytes that any fit of sparse X may take

SHAPES = {
    "tall": lambda: autoregressive(100_000, 200, correlation=0.6, effects=30),
    "wide": lambda: autoregressive(400, 25_000, correlation=0.6, effects=50),
    "sparse_tall": lambda: documents(100_000, 1_000, words=10, effects=100),
    "sparse_wide": lambda: documents(1_500, 100_000, words=60, effects=100),
}
CASES = [
    ("tall", "C", "float64"),
    ("tall", "F", "float32"),
    ("wide", "C", "float64"),
    ("sparse_tall", "CSC", "float64"),
    ("sparse_wide", "CSC", "float64"),
]
# Every job reads X through the same code, so one job is enough for the remaining layouts.
MORE_CASES = [("tall", "F", "float64"), ("tall", "C", "float32"), ("wide", "F", "float64")]
MEASURED = ["lasso_path", "Lasso.fit", "LassoCV", "Ridge.fit", "RidgeCV"]
GLM_ROWS = [
    ("logistic_path", "tall", "C", "float64"),
    ("poisson_path", "wide", "C", "float64"),
    ("LogisticRegression", "tall", "F", "float32"),
    ("LogisticRegression", "wide", "C", "float64"),
    ("LogisticRegression", "sparse_wide", "CSR", "float64"),
    ("multinomial_L2", "tall", "C", "float64"),
]
DEFAULT_ROWS = [("lasso_path", *case) for case in CASES] + GLM_ROWS
ALL_ROWS = [(job, *case) for case in CASES for job in MEASURED] + GLM_ROWS
ALL_ROWS += [("Lasso.fit", *case) for case in MORE_CASES]


@lru_cache(maxsize=1)
def generate(shape):
    return SHAPES[shape]()


def size(X):
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes


def allowance(problem, folds=1, batch=1):
    X, (n, p) = problem.X, problem.X.shape
    predictors, doubles = problem.outcomes.shape[1], FEW * cpu_count() * 8
    if problem.is_sparse:
        return max(4 * size(X), SPARSE_FLOOR) + doubles * (n + p) * predictors
    if n < p:
        return (X if problem.held is None else problem.held).nbytes
    return X.nbytes // 10 + doubles * (p * p * folds + n * max(predictors, batch))


def pytest_generate_tests(metafunc):
    option = metafunc.config.option
    if metafunc.function is test_heavy_memory:
        metafunc.parametrize("job, data", rows(option.heavy, option.data) if option.heavy else [])
        return
    chosen = ALL_ROWS if option.layouts else DEFAULT_ROWS
    chosen = chosen if option.group == "light" and not option.targets else []
    by_shape = sorted(chosen, key=lambda row: list(SHAPES).index(row[1]))  # each is generated once
    metafunc.parametrize("job, shape, order, dtype", by_shape)


@pytest.fixture
def check(libraries, report, tmp_path):
    if "regfast" not in libraries:
        pytest.skip("only regfast's memory is measured")

    def within(limit, job, data, problem):
        extra = measure(job, problem, tmp_path)
        report.memory.append(MemoryRow(job, data, problem.X.shape, size(problem.X), extra, limit))
        assert extra <= limit

    return within


def test_memory(job, shape, order, dtype, check):
    problem = JOBS[job].pose(*generate(shape))
    X = problem.X if problem.is_sparse else np.asarray(problem.X, dtype=dtype, order=order)
    problem = replace(problem, X=X, y=problem.y.astype(dtype))
    check(allowance(problem), job, f"{shape}, {order}, {dtype}", problem)


def test_heavy_memory(job, data, check, pytestconfig):
    problem = load(job, data, pytestconfig.option.data)
    is_batched = problem.family != "gaussian" and len(problem.alphas) > 1
    limit = allowance(problem, FOLDS if JOBS[job].has_folds else 1, BATCH if is_batched else 1)
    check(limit, job, data, problem)
