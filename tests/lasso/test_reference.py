"""The reference and the oracle agree with other software, and notice wrong answers."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn import linear_model
from support.oracle import exact_fit
from support.precise import Entries, Precise
from support.problems import BOUNDS, STORAGES, correlated, duplicated, patchy, posed, units
from support.reference import Problem, lasso_gap


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_oracle_agrees_with_scikit_learn_on_rescaled_columns(l1_ratio, fit_intercept):
    X, y = patchy(50, 8)
    settings = {"l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    problem = posed(X, y, weights="zeros", standardize=True, **settings)
    deviation = np.sqrt(np.cov(X.T, aweights=problem.sample_weight, ddof=0).diagonal())
    peer = linear_model.ElasticNet(0.2, tol=1e-14, max_iter=10_000, **settings)
    peer.fit(X / deviation, y, sample_weight=problem.sample_weight)
    coef, intercept = exact_fit(problem, 0.2)
    np.testing.assert_allclose(coef, peer.coef_ / deviation, atol=1e-10)
    assert intercept == pytest.approx(peer.intercept_, abs=1e-10)


def test_oracle_agrees_with_bounded_least_squares():
    X, y = correlated(40, 8)
    lower, upper = np.linspace(-1, 0.3, 8), np.linspace(-0.5, 2, 8)
    coef, _ = exact_fit(Problem(X, y, fit_intercept=False, lower=lower, upper=upper), 0.0)
    np.testing.assert_allclose(coef, lsq_linear(X, y, (lower, upper), "bvls").x, atol=1e-12)


@pytest.mark.parametrize("alpha", [0.0, 1e-9, 0.1])
@pytest.mark.parametrize("bounds", BOUNDS)
@pytest.mark.parametrize("data", [patchy(30, 8), patchy(8, 16), duplicated(30, 6)])
def test_the_oracles_answer_has_no_violation(data, bounds, alpha):
    problem = posed(*data, weights="uneven", factors="zeros", bounds=bounds, standardize=True)
    assert problem.violation(alpha, *exact_fit(problem, alpha)) == 0


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_small_error_in_any_coefficient_is_noticed(storage, offset):
    X, y = patchy(50, 10)
    problem = posed(STORAGES[storage](X + offset), y, factors="zeros", bounds="mixed")
    coef, intercept = exact_fit(problem, 0.1)
    assert problem.violation(0.1, coef, intercept) == 0
    assert problem.violation(0.1, coef, intercept + 1e-5) > 1e-8
    for error in np.vstack([np.eye(10), -np.eye(10)]) * 1e-6:
        assert problem.violations(0.1, coef + error, intercept).max() > 1e-8


def test_gap_agrees_with_scikit_learn():
    X, y = correlated(40, 60)
    peer = linear_model.Lasso(0.05, tol=1e-2).fit(X, y)
    gap = lasso_gap(Problem(X, y), 0.05, peer.coef_, peer.intercept_)
    assert gap == pytest.approx(peer.dual_gap_, rel=1e-8)


def fractions(values):
    return np.frompyfunc(Fraction, 1, 1)(values)


@pytest.mark.native
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(40, 7), (2, 1500), (1500, 2)])
def test_products_have_more_bits_than_an_80_bit_float(shape, store):
    rng, (n, p) = np.random.default_rng(0), shape
    scales = units(p, 100)
    # Terms of one sign make the largest sums, which are the first to be inexact.
    X, origin = (rng.uniform(0.5, 1, size) * scales for size in (shape, p))
    origin, coef, vector = -origin / 3, rng.uniform(0.5, 1, p) / scales, rng.uniform(0.5, 1, n)
    matrix, exact = Precise(Entries(store(X)), origin), fractions(X) - fractions(origin)
    for parts, want in [
        (matrix.times(coef), exact @ fractions(coef)),
        (matrix.transposed_times(vector), fractions(vector) @ exact),
    ]:
        assert np.abs(sum(map(fractions, parts)) / want - 1).max() < 2.0**-70


@pytest.mark.native
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_residuals_that_are_all_rounding_keep_their_digits(offset, store):
    X, coef = correlated(30, 6)[0] + offset, np.random.default_rng(0).normal(size=6)
    y = X @ coef + 0.1
    want = fractions(y) - fractions(X) @ fractions(coef) - Fraction(0.1)
    got = Problem(store(X), y).residuals(coef, 0.1)
    assert np.abs(got - want).max() < 2.0**-16 * np.abs(want).max()
