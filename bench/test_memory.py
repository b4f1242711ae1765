"""regfast's peak memory on each shape and storage of X. A row fails if it is over its limit."""

import sys
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest
from joblib import cpu_count
from scipy import sparse

from .datasets import autoregressive, documents
from .footprint import measure
from .jobs import JOBS
from .report import MemoryRow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

FEW = 4  # p x p matrices, and vectors of length n, that tall data may take a class and thread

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
ROWS = [(job, *case) for case in CASES for job in MEASURED]
ROWS += [("Lasso.fit", *case) for case in MORE_CASES]
ROWS += [
    ("logistic_path", "tall", "C", "float64"),
    ("poisson_path", "wide", "C", "float64"),
    ("LogisticRegression", "tall", "F", "float32"),
    ("LogisticRegression", "wide", "C", "float64"),
    ("LogisticRegression", "sparse_wide", "CSC", "float64"),
    ("multinomial_L2", "tall", "C", "float64"),
]
ROWS.sort(key=lambda row: list(SHAPES).index(row[1]))  # so that each shape is generated once


@lru_cache(maxsize=1)
def generate(shape):
    return SHAPES[shape]()


def size(X):
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes


def allowance(X, classes):
    n, p = X.shape
    if sparse.issparse(X):  # well under a dense X, or a square matrix on its larger side
        return 8 * n * p // 10 + (FEW * cpu_count() * 8 * p * p if p < n else 0)
    if n < p:
        return X.nbytes
    return X.nbytes // 10 + FEW * cpu_count() * 8 * (p * p + n) * classes


def pytest_generate_tests(metafunc):
    rows = [] if metafunc.config.option.targets or metafunc.config.option.sweep else ROWS
    metafunc.parametrize("job, shape, order, dtype", rows)


def test_memory(job, shape, order, dtype, libraries, report, tmp_path):
    if "regfast" not in libraries:
        pytest.skip("only regfast's memory is measured")
    problem = JOBS[job].pose(*generate(shape))
    X = problem.X if problem.is_sparse else np.asarray(problem.X, dtype=dtype, order=order)
    extra = measure(job, replace(problem, X=X, y=problem.y.astype(dtype)), tmp_path)
    limit = allowance(X, classes=problem.outcomes.shape[1])
    row = MemoryRow(job, f"{shape}, {order}, {dtype}", X.shape, size(X), extra, limit)
    report.memory.append(row)
    assert row.extra_bytes <= row.limit_bytes
