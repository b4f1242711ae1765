"""Booleans, integers and half precision are read as they lie, and mean what their doubles do."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regfast

BYTES = ["i1", "u1", "?"]
OTHERS = ["i2", "u2", "i4", "u4", "i8", "u8", "f2", ">i2"]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "strided": lambda X: X[::-1].repeat(2, axis=1)[::-1, ::2],
}


def over_the_range(dtype, n, p):
    """Return values from one end of a type to the other, their doubles, and a y."""
    rng, dtype = np.random.default_rng([n, p]), np.dtype(dtype)
    if dtype.kind in "iu":
        native, limits = dtype.newbyteorder("="), np.iinfo(dtype)
        X = rng.integers(limits.min, limits.max, (n, p), native, endpoint=True).astype(dtype)
    else:
        X = rng.normal(size=(n, p))
        X = X > 0 if dtype.kind == "b" else X.astype(dtype)
    doubles = X.astype(float)
    return X, doubles, (doubles[:, 0] - doubles[:, -1]) / doubles.std() + rng.normal(size=n)


def assert_same(got, expected, tolerance=1e-9):
    assert got.dtype == expected.dtype
    assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.mark.native
@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_bytes_of_lengths_around_vector_widths(dtype, layout):
    for n, p in (7, 3), (9, 17), (33, 8), (70, 135), (530, 13):
        X, doubles, y = over_the_range(dtype, n, p)
        X = LAYOUTS[layout](X)
        got, expected = (regfast.fit_path(Z, y, l1_ratio=0.9, alphas=8) for Z in (X, doubles))
        assert_same(got.coefs, expected.coefs)
        assert_same(got.predict(X), doubles @ got.coefs.T + got.intercepts)
        for k in 0, 4:
            assert_same(got.predict(X, got.alphas[k]), doubles @ got.coefs[k] + got.intercepts[k])


@pytest.mark.parametrize("dtype", OTHERS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(300, 9), (20, 140)])
def test_other_types(dtype, layout, shape):
    X, doubles, y = over_the_range(dtype, *shape)
    X = LAYOUTS[layout](X)
    got, expected = (regfast.fit_path(Z, y, alphas=6) for Z in (X, doubles))
    assert_same(got.coefs, expected.coefs)
    assert_same(got.predict(X), expected.predict(doubles))


MODELS = [
    regfast.Lasso(0.01, standardize=True),
    regfast.ElasticNetCV(alphas=10),
    regfast.Ridge(),
    regfast.RidgeCV(cv=3),
    regfast.RidgeClassifierCV(),
    regfast.LogisticRegression(tol=1e-10),
    regfast.LogisticRegression(l1_ratio=1, tol=1e-10),
    regfast.LinearSVC(C=1e-3, loss="hinge", tol=1e-10),
    regfast.PoissonRegressor(tol=1e-10),
]


@pytest.mark.parametrize("dtype", [*BYTES, "i2", "f2"])
@pytest.mark.parametrize("shape", [(150, 7), (30, 70)])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_every_kind_of_model(dtype, shape, model):
    X, doubles, y = over_the_range(dtype, *shape)
    y = np.digitize(y, [-0.7, 0.7])
    predict = getattr(model, "decision_function", model.predict)
    model.fit(doubles, y)
    coefs, predictions = model.coef_, predict(doubles)
    model.fit(X, y)
    assert_same(model.coef_, coefs, 1e-6)
    assert_same(predict(X), predictions, 1e-6)
    assert_same(predict(X[:1]), predict(doubles[:1]))


@pytest.mark.parametrize("dtype", ["i1", "u1"])
def test_single_precision_passes_over_bytes(dtype):
    X, doubles, y = over_the_range(dtype, 3000, 150)
    y = np.digitize(y, [-1, 0, 1])
    got, expected = (regfast.LogisticRegression(tol=1e-8).fit(Z, y) for Z in (X, doubles))
    assert_same(got.coef_, expected.coef_, 1e-6)


def test_every_finite_half():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X, y = halves[np.isfinite(halves)].reshape(-1, 512).T, np.arange(512) % 7
    moments = (regfast.Moments().update(Z, y) for Z in (X, X.astype(float)))
    got, expected = (regfast.ridge_path(each, alphas=[1], standardize=True) for each in moments)
    assert_array_equal(got.coefs, expected.coefs)
    assert_array_equal(got.intercepts, expected.intercepts)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_half_that_is_not_finite(value, word):
    X, _, y = over_the_range("f2", 20, 4)
    X[5, 2] = value
    with pytest.raises(ValueError, match=f"{word} at row 5, column 2"):
        regfast.Lasso().fit(X, y)


def test_any_byte_but_zero_is_true():
    X, doubles, y = over_the_range("?", 40, 5)
    image = (X * np.uint8(255)).view(bool)
    assert_same(regfast.Ridge().fit(image, y).coef_, regfast.Ridge().fit(doubles, y).coef_)


@pytest.mark.parametrize("dtype", [*BYTES, "i2"])
@pytest.mark.parametrize("hold", [np.asarray, pd.DataFrame])
def test_numpy_widens_nothing(dtype, hold):
    X, _, y = over_the_range(dtype, 20_000, 100)
    held, model = hold(X), regfast.Lasso(0.1, standardize=True)
    model.fit(held[:50], y[:50]).predict(held[:50])
    tracemalloc.start()
    model.fit(held, y).predict(held)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
