"""Grids that end before useful columns enter: `cv_path` goes on, and the drop-ins warn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_regression

from regfast import ElasticNetCV, LassoCV, cv_path

rng = np.random.default_rng(0)
Z, NOISE = rng.normal(size=(500, 5)), rng.normal(size=500)
X, y = Z * [1e5, 1, 1, 1, 1], Z.sum(axis=1) + 0.1 * NOISE
DOMINATED = 1000 * Z[:, 0] + 0.5 * Z[:, 1:].sum(axis=1) + 0.01 * NOISE
ROWS = np.arange(500)


@pytest.mark.parametrize(
    "data", [X, sparse.csr_array(X), sparse.csc_array(X), X + 1e9, Z * [1e5, 1e5, 1e5, 1e5, 1]]
)
@pytest.mark.parametrize("weights", [None, ROWS % 3])
def test_the_grid_crosses_a_plateau(data, weights):
    assert cv_path(data, y, sample_weight=weights).mean.min() < 0.012


@pytest.mark.parametrize(
    ("family", "target"),
    [
        ("binomial", y + NOISE > 0),
        ("multinomial", np.digitize(y + NOISE, [-1, 1])),
        ("poisson", rng.poisson(np.exp(y / 3))),
    ],
)
def test_every_family_crosses_a_plateau(family, target):
    raw, scaled = (cv_path(data, target, family=family).mean.min() for data in (X, Z))
    assert raw < 1.02 * scaled


def test_one_dominant_effect_does_not_end_the_grid():
    assert cv_path(Z, DOMINATED).mean.min() < 1.3e-4


def test_an_exact_fit_ends_near_rounding():
    result = cv_path(Z, Z.sum(axis=1))
    assert result.mean.min() < 1e-11
    assert result.alphas[-1] > 1e-8 * result.alphas[0]


@pytest.mark.parametrize(
    ("data", "target", "given"),
    [
        (X, Z[:, 0] + NOISE, {}),
        (rng.normal(size=(50, 400)), NOISE[:50], {}),
        (sparse.hstack([X[:, :1], sparse.eye_array(500)]), Z[:, 0] + NOISE**3, {}),
        (X, y, {"upper": [np.inf, 0, 0, 0, 0]}),
        (X, y, {"offset": Z[:, 1:].sum(axis=1)}),
        (X, Z[:, 0] > 0, {"family": "binomial", "scoring": "accuracy"}),
    ],
    ids=["idle columns", "noise", "rare columns", "bounds", "offset", "separable"],
)
def test_a_level_curve_with_nothing_to_wait_for_is_not_extended(data, target, given):
    assert len(cv_path(data, target, **given).alphas) == 100


@pytest.mark.parametrize("model", [LassoCV, ElasticNetCV])
@pytest.mark.parametrize(("data", "target", "blames_units"), [(X, y, True), (Z, DOMINATED, False)])
def test_drop_ins_warn_of_waiting_columns(model, data, target, blames_units):
    with pytest.warns(UserWarning, match="may lie beyond") as caught:
        model().fit(data, target)
    [warning] = caught
    assert ("standardize=True" in str(warning.message)) == blames_units


def test_the_advice_is_a_cure():
    assert LassoCV(standardize=True).fit(X, y).cv_path_.mean.min() < 0.012
    assert LassoCV(eps=1e-6).fit(Z, DOMINATED).cv_path_.mean.min() < 1.3e-4


@pytest.mark.parametrize("noise", [0.0, 0.01, 1.0, 30.0])
@pytest.mark.parametrize("shared", [0.0, 1.0])
def test_drop_ins_are_silent_when_the_absent_columns_are_idle(noise, shared):
    data, _ = make_regression(500, 40, random_state=0)
    data += shared * Z[:, :1]
    target = data[:, :5] @ [50, -40, 30, 20, 10] + noise * NOISE
    assert LassoCV().fit(data, target).coef_[:5].all()
