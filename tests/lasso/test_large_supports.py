"""Supports that are factored in blocks, or are too large to factor."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from support.certified import DEFAULT_TOL, certified_model, certified_path
from support.reference import Problem
from support.reference_glm import Binomial, GlmProblem
from support.routes import route

from regfast import fit_path

CONJUGATE = "conjugate gradients on a support"


def all_columns_matter(n, p, copy_noise=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2
    y = X @ rng.normal(size=p) + rng.normal(size=n)
    if copy_noise is not None:
        X[:, -20:] = X[:, :20] + copy_noise * rng.normal(size=(n, 20))
    return X, y


def sparse_noise(n, p):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(n, size=7 * p), np.arange(7 * p) // 7
    return sparse.csc_array((rng.normal(size=7 * p), (rows, columns)), (n, p)), rng.normal(size=n)


@pytest.mark.native
@pytest.mark.parametrize("copy_noise", [None, 0, 1e-7])
@pytest.mark.parametrize(
    "settings",
    [{}, {"l1_ratio": 0.5, "lower": -1.5, "upper": 1.0, "sample_weight": np.arange(200) % 9}],
)
@pytest.mark.parametrize("p", [170, 400])
def test_support_in_the_hundreds_is_exact(p, settings, copy_noise):
    problem = Problem(*all_columns_matter(200, p, copy_noise), **settings)
    assert np.count_nonzero(certified_path(problem, alphas=6, eps=1e-4).coefs[-1]) > 100


@pytest.mark.threads
def test_factor_that_threads_share_is_exact_and_the_same_on_one():
    problem = Problem(*all_columns_matter(1300, 1200, 1e-7))
    path = certified_path(problem, alphas=4, n_jobs=2)
    assert np.count_nonzero(path.coefs[-1]) > 1100
    assert_array_equal(path.coefs, fit_path(**problem.arguments, alphas=4, n_jobs=1).coefs)


@pytest.mark.native
@pytest.mark.parametrize("is_binomial", [False, True])
def test_sparse_support_too_large_to_factor_meets_tol(is_binomial):
    X, y = sparse_noise(2400, 6000)
    problem = GlmProblem(X, y > 0, family=Binomial) if is_binomial else Problem(X, y)
    with route(CONJUGATE):
        path = certified_path(problem, DEFAULT_TOL, alphas=5, eps=5e-3)
    assert np.count_nonzero(path.coefs[-1]) > 1600


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_sparse_support_that_fills_the_rows_meets_tol():
    certified_model(Problem(*sparse_noise(1700, 3400)), 1e-7, DEFAULT_TOL)
