"""`LinearRegression`: exact answers, the least norm, and the rank and singular values."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from regfast import LinearRegression


def regression(n=60, p=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + rng.normal(size=n)


def by_svd(X, y, weights=None, fit_intercept=True, cutoff=1e-10):
    """The coefficients of least norm, the intercept, the rank and the singular values."""
    X, roots = X.astype(float), np.sqrt(np.ones(len(X)) if weights is None else weights)
    x_mean, y_mean = (np.average(v, 0, weights) * fit_intercept for v in (X, y))
    A, b = (X - x_mean) * roots[:, np.newaxis], ((y - y_mean).T * roots).T
    coefs, _, rank, singular = np.linalg.lstsq(A, b, rcond=cutoff)
    return coefs.T, y_mean - x_mean @ coefs, rank, singular


def assert_fit(model, want, tolerance=1e-9):
    coefs, intercept, rank, singular = want
    assert model.rank_ == rank
    assert_allclose(model.coef_, coefs, atol=tolerance * np.abs(coefs).max())
    assert_allclose(model.intercept_, intercept, atol=100 * tolerance * np.abs(coefs).max())
    assert_allclose(model.singular_, singular, atol=tolerance * singular[0])


def in_rationals(X, y):
    """The intercept and coefficients, by exact elimination on the normal equations."""
    rows = np.vectorize(Fraction, otypes=[object])(np.c_[np.ones(len(y)), X, y])
    system = rows[:, :-1].T @ rows
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


@pytest.mark.native
@settings(max_examples=60)
@given(
    shape=st.sampled_from([(4, 9), (8, 8), (9, 8), (40, 1), (40, 7), (700, 30)]),
    dependent=st.integers(0, 3),
    constant=st.sampled_from([None, 0.0, 0.1]),
    targets=st.sampled_from([(), (1,), (3,)]),
    is_weighted=st.booleans(),
    fit_intercept=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_the_fit_is_that_of_the_svd(
    shape, dependent, constant, targets, is_weighted, fit_intercept, seed
):
    rng, (n, p) = np.random.default_rng(seed), shape
    X = rng.normal(2, 1, size=shape) * 10 ** rng.uniform(-1, 1, p)
    X = np.c_[X, X @ rng.integers(-1, 2, (p, dependent))]
    X = X if constant is None else np.c_[np.full(n, constant), X]
    y = rng.normal(size=(n, *targets))
    weights = np.r_[0, rng.uniform(0.5, 2, n - 1)] if is_weighted else None
    model = LinearRegression(fit_intercept=fit_intercept).fit(X, y, weights)
    assert_fit(model, by_svd(X, y, weights, fit_intercept))
    theirs = linear_model.LinearRegression(fit_intercept=fit_intercept).fit(X, y, weights)
    assert np.shape(model.coef_) == np.shape(theirs.coef_)
    assert np.shape(model.intercept_) == np.shape(theirs.intercept_)
    assert model.predict(X).shape == y.shape


@pytest.mark.parametrize(("degree", "digits"), [(3, 12), (6, 10), (10, 7)])
def test_a_polynomial_like_nists_filip_keeps_its_digits(degree, digits):
    rng = np.random.default_rng(0)
    x = rng.uniform(-8.8, -3.1, 82)
    X, y = (
        np.vander(x, degree + 1, increasing=True)[:, 1:],
        np.tanh(x + 6) + rng.normal(0, 0.01, 82),
    )
    model = LinearRegression().fit(X, y)
    assert model.rank_ == degree
    assert_allclose(np.r_[model.intercept_, model.coef_], in_rationals(X, y), rtol=10.0**-digits)


@pytest.mark.parametrize("shape", [(200, 5), (12, 5)])
@pytest.mark.parametrize(
    ("dtype", "origin", "tolerance"),
    [(np.float32, 0, 1e-5), (np.float32, 300, 1e-3), (np.float64, 1e6, 1e-7)],
)
def test_a_dependence_that_rounding_blurs_is_a_dependence(shape, dtype, origin, tolerance):
    X, y = regression(*shape)
    X = (X + origin).astype(dtype)
    X = np.c_[X, X @ np.random.default_rng(1).uniform(size=(5, 9)).astype(dtype)]
    model, (coefs, intercept, rank, _) = LinearRegression().fit(X, y), by_svd(X, y, cutoff=1e-3)
    assert model.rank_ == rank == 5
    assert_allclose(model.coef_, coefs, atol=tolerance)
    assert_allclose(model.predict(X), X @ coefs + intercept, atol=10 * tolerance)


@pytest.mark.parametrize(("dtype", "origin"), [(np.float32, 0), (np.float64, 1e6)])
def test_a_blurred_dependence_of_sparse_columns_gets_no_vast_coefficients(dtype, origin):
    X, y = regression()
    X = (np.c_[X, X[:, 0] + X[:, 1]] + origin).astype(dtype)
    model = LinearRegression().fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, by_svd(X, y, cutoff=1e-3)[0], atol=1e-5)
    assert not hasattr(model, "rank_")


@pytest.mark.parametrize("unit", [1e-20, 1e-9, 1e20])
def test_the_units_of_an_independent_column_do_not_move_the_least_norm(unit):
    X, y = regression()
    X, units = np.c_[X, X[:, 0] + X[:, 2]], np.array([1, unit, 1, 1, 1, 1])
    assert_allclose(LinearRegression().fit(X * units, y).coef_ * units, by_svd(X, y)[0], rtol=1e-12)


@pytest.mark.parametrize("copies", [0, 1])
def test_units_do_not_end_the_rank(copies):
    X, y = regression()
    units = np.array([1, 1e-9, 1e9, 1e-3, 1e3])
    model = LinearRegression().fit(np.c_[X * units, X[:, :copies]], y)
    want = by_svd(X, y)
    assert model.rank_ == 5
    assert_allclose(
        model.predict(np.c_[X * units, X[:, :copies]]), X @ want[0] + want[1], atol=1e-9
    )
    assert_allclose(model.coef_[1:5], (want[0] / units)[1:], rtol=1e-9)


@pytest.mark.parametrize("X", [np.full((5, 2), 0.1), np.ones((1, 3))])
def test_constant_columns_have_no_rank(X):
    model = LinearRegression().fit(X, np.arange(len(X)))
    assert model.rank_ == 0
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx((len(X) - 1) / 2)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies", [0, 2])
def test_positive_is_non_negative_least_squares(storage, copies):
    X, y = regression(p=8)
    X = np.c_[X, X[:, :copies]]
    want = optimize.nnls(X - X.mean(0), y - y.mean())[0]
    model = LinearRegression(positive=True).fit(storage(X), y)
    assert model.coef_.min() == 0
    assert_allclose(model.predict(X), (X - X.mean(0)) @ want + y.mean(), atol=1e-8)


def test_bounds_hold():
    X, y = regression()
    want = optimize.lsq_linear(X, y, (-0.2, 0.3), method="bvls").x
    model = LinearRegression(fit_intercept=False, lower=-0.2, upper=0.3).fit(X, y)
    assert_allclose(model.coef_, want, atol=1e-9)


def test_sparse_dummies_get_the_least_norm_and_no_rank():
    X, y = regression()
    X = np.c_[X, np.eye(3)[np.arange(len(y)) % 3]]
    model = LinearRegression().fit(X, y).fit(sparse.csr_array(X), y)
    assert_allclose(model.coef_, by_svd(X, y)[0], atol=1e-9)
    assert not {"rank_", "singular_"} & set(vars(model))


@pytest.mark.usefixtures("_dask_in_this_thread")
def test_chunks_give_the_fit_on_all_rows():
    X, y = regression()
    weights, model = np.linspace(1, 2, len(y)), LinearRegression()
    for rows in np.split(np.arange(len(y)), 3):
        model.partial_fit(X[rows], y[rows], weights[rows])
    assert_fit(model, by_svd(X, y, weights))
    lazy = [pytest.importorskip("dask.array").from_array(v, 25) for v in (X, y, weights)]
    assert_fit(LinearRegression().fit(*lazy), by_svd(X, y, weights))


def test_moments_of_dependent_columns_give_the_least_norm_and_say_what_they_cannot_tell():
    X, y = regression()
    X = np.c_[X, X[:, 0] + X[:, 1]]
    with pytest.warns(ConvergenceWarning, match="beyond what moments resolve"):
        model = LinearRegression().partial_fit(X, y)
    assert_fit(model, by_svd(X, y))


@pytest.mark.parametrize("n", [3, 60])
def test_a_nan_is_found_by_name(n):
    X, y = regression(n)
    X[2, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN.*'b'"):
        LinearRegression().fit(pd.DataFrame(X, columns=list("abcde")), y)
