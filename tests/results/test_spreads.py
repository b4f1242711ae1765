"""The coefficient per standard deviation, from every kind of data and fit."""

import functools

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from support.problems import correlated

import regfast

X, y = correlated(60, 5, effects=5)
X = (X * [1, 100, 0.01, 3, 1] + [0, 1e4, 0, -2, 0]) * (np.arange(300).reshape(60, 5) % 7 > 0)
WEIGHTS = np.arange(60.0) % 4
SPREADS = np.sqrt(np.cov(X.T, aweights=WEIGHTS, ddof=0).diagonal())
GRADES = np.digitize(y, np.quantile(y, [0.3, 0.7]))

FITS = {
    "lasso": (regfast.fit_path, y, {"alphas": [0.1, 0.01]}),
    "no intercept": (regfast.fit_path, y, {"alphas": [0.01], "fit_intercept": False}),
    "binomial": (regfast.fit_path, y > 0, {"alphas": [0.05], "family": "binomial"}),
    "multinomial": (regfast.fit_path, GRADES, {"alphas": [0.05], "family": "multinomial"}),
    "cv": (regfast.cv_path, y, {"alphas": 5, "cv": 3}),
    "ridge": (regfast.ridge_path, np.column_stack([y, -y]), {"alphas": 3}),
    "cox": (
        regfast.fit_path,
        regfast.survival(np.exp(y), y < 2),
        {"alphas": [0.05], "family": "cox"},
    ),
    "landweber": (regfast.landweber_path, y, {"iterations": 3}),
}
STORAGES = {
    "dense": np.asarray,
    "sparse": sparse.csr_array,
    "dask": functools.partial(da.from_array, chunks=(40, 5)),
}


def assert_per_sd(table, spreads):
    slopes = table.drop("(intercept)")
    columns = [int(name[1:]) for name in slopes.index]
    assert slopes["coef"].any()
    assert_allclose(slopes["coef_per_sd"], slopes["coef"] * spreads[columns], rtol=1e-10)
    assert table.loc[["(intercept)"], "coef_per_sd"].isna().all()


@pytest.mark.parametrize(
    ("kind", "storage"),
    [(k, s) for k in FITS for s in STORAGES if s != "dask" or k not in ("cox", "landweber")],
)
def test_the_spread_is_that_of_the_weighted_training_rows(kind, storage):
    fit, target, options = FITS[kind]
    result = fit(STORAGES[storage](X), target, sample_weight=WEIGHTS, standardize=True, **options)
    assert_per_sd(result.table(), SPREADS)


@pytest.mark.native
def test_moments_know_the_spreads():
    parts = [regfast.Moments().update(X[k::2], y[k::2], WEIGHTS[k::2]) for k in range(2)]
    assert_per_sd(regfast.fit_path(sum(parts, regfast.Moments()), alphas=3).table(), SPREADS)
    assert_per_sd(regfast.ridge_path(sum(parts, regfast.Moments()), alphas=3).table(), SPREADS)
    assert_per_sd(regfast.cv_path(parts, alphas=3).table(), SPREADS)


@pytest.mark.native
@pytest.mark.parametrize("fit", [regfast.fit_path, regfast.cv_path, regfast.ridge_path])
def test_empty_columns_have_no_spread(fit):
    wide = np.zeros((60, 40))
    wide[:, [3, 9, 10, 22, 30]] = X
    result = fit(sparse.csr_array(wide), y, alphas=5)
    assert_per_sd(result.table(nonzero=False), wide.std(axis=0))
