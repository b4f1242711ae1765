"""The core reads factors beside dense and sparse columns as it would read their dummies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regfast


def table(n, levels, n_dense, n_sparse):
    """Return a frame whose factors have a level that nearly all rows share, and its dummies."""
    rng = np.random.default_rng([n, levels, n_dense])
    columns = {"zone": pd.Categorical(rng.integers(0, levels, n))}
    columns |= {f"x{j}": 1e3 * (j % 2) + rng.normal(size=n) for j in range(n_dense)}
    columns["rare"] = pd.Categorical(np.arange(n) % 37 == 0)
    for j in range(n_sparse):
        values = rng.normal(size=n) * (rng.random(n) < 0.1)
        columns[f"s{j}"] = pd.arrays.SparseArray(values, fill_value=0.0)
    columns["dose"] = rng.integers(0, 3, n, np.int8)
    columns["brand"] = pd.Categorical(rng.integers(0, 4, n))
    parts = [
        pd.get_dummies(each) if isinstance(each, pd.Categorical) else np.asarray(each)
        for each in columns.values()
    ]
    X = np.column_stack(parts).astype(float)
    eta = (X - X.mean(axis=0)) @ (rng.normal(size=X.shape[1]) / np.sqrt(4 + n_dense))
    return pd.DataFrame(columns), X, eta + rng.normal(size=n) / 2, rng.integers(0, 4, n) * 1.0


SHAPES = {
    "tall": (4000, 50, 0, 0),
    "tall and mixed": (4000, 60, 3, 4),
    "mostly full": (600, 5, 12, 2),
    "many levels": (1500, 300, 2, 3),
    "wide": (50, 6, 300, 2),
    "wide and sparse": (80, 20, 1, 150),
}


@pytest.mark.native
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_cross_validated_paths(shape, family):
    frame, X, y, weights = table(*SHAPES[shape])
    settings = {"family": family, "l1_ratio": 0.9, "alphas": 8, "eps": 0.05, "tol": 1e-9, "cv": 2}
    y = y > 0 if family == "binomial" else y
    got, expected = (
        regfast.cv_path(Z, y, sample_weight=weights, standardize=True, **settings)
        for Z in (frame, X)
    )
    assert_allclose(got.path.coefs, expected.path.coefs, atol=1e-6)
    assert_allclose(got.fold_errors, expected.fold_errors, rtol=1e-7)


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_with_several_targets(shape):
    frame, X, y, weights = table(*SHAPES[shape])
    Y = y[:, np.newaxis] ** np.arange(1, 4)
    got, expected = (
        regfast.ridge_path(Z, Y, alphas=[1, 0.01], sample_weight=weights) for Z in (frame, X)
    )
    assert_allclose(got.coefs, expected.coefs, atol=1e-8)
