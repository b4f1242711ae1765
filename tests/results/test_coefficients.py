"""`coef`, `intercept` and `table` on every kind of path, at any way of naming its points."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.problems import correlated

import regfast

X, y = correlated(80, 6, effects=3)
X = X * [1, 10, 0.1, 3, 1, 5] + 2
NAMES = ["age", "dose", "mass", "a<b", "$x$", "rate"]
FRAME = pd.DataFrame(X, columns=NAMES)
TARGETS = pd.DataFrame({"up": y, "down": X[:, 0] - y})
GRADES = np.array(["low", "mid", "high"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
LIVES = regfast.survival(np.exp(-y / y.std()), np.arange(80) % 4 > 0)
fit = functools.partial(regfast.fit_path, FRAME, alphas=8, eps=0.05)

PATHS = {
    "lasso": lambda: fit(y),
    "binomial": lambda: fit(y > np.median(y), family="binomial"),
    "multinomial": lambda: fit(GRADES, family="multinomial"),
    "cox": lambda: fit(LIVES, family="cox"),
    "targets": lambda: fit(TARGETS, multi_task=True),
    "groups": lambda: fit(y, column_groups=list("ppqqrr")),
    "ridge": lambda: regfast.ridge_path(FRAME, y, alphas=8),
    "ridge targets": lambda: regfast.ridge_path(FRAME, TARGETS, alphas=8),
    "landweber": lambda: regfast.landweber_path(FRAME, TARGETS, iterations=8),
}


@functools.cache
def fitted(kind):
    return PATHS[kind]()


def grid_of(path):
    return path.iterations if hasattr(path, "iterations") else path.alphas


@pytest.mark.parametrize("kind", PATHS)
@pytest.mark.parametrize("points", [5, [6, 0, 6], [3], slice(None)], ids=str)
def test_arrays_are_the_rows_of_the_path(kind, points):
    path = fitted(kind)
    asked = None if isinstance(points, slice) else grid_of(path)[points]
    assert_array_equal(path.coef(asked), path.coefs[points], strict=True)
    assert_array_equal(path.intercept(asked), path.intercepts[points], strict=True)
    assert not np.shares_memory(path.coef(asked), path.coefs)
    axis = 1 if isinstance(path, regfast.Path) else -1
    predict = getattr(path, "decision_function", path.predict)
    want = predict(FRAME).take(np.arange(8)[points], axis)
    assert_allclose(predict(FRAME, asked), want, atol=1e-12, strict=True)


@pytest.mark.parametrize("kind", PATHS)
def test_a_table_lists_the_intercept_and_then_the_columns(kind):
    path = fitted(kind)
    at = grid_of(path)[2]
    whole, short = path.table(at, nonzero=False), path.table(at)
    width = np.size(path.intercepts[2])
    assert list(whole.index) == list(np.repeat(["(intercept)", *NAMES], width))
    assert_array_equal(whole["coef"], np.append(path.intercepts[2], path.coefs[2].T))
    listed = (whole["coef"] != 0) | (whole.index == "(intercept)")
    pd.testing.assert_frame_equal(short, whole[listed])


def test_a_table_names_classes_targets_groups_and_alphas():
    path = fitted("multinomial")
    wide = path.table(path.alphas[-1], nonzero=False).pivot(columns="class", values="coef")
    assert_array_equal(wide.loc[NAMES, path.classes].T, path.coefs[-1])
    for path in map(fitted, ["targets", "ridge targets", "landweber"]):
        assert list(path.table(grid_of(path)[-1]).loc["dose", "target"]) == ["up", "down"]
    path = fitted("groups")
    table = path.table(path.alphas[[7, 3]])
    assert list(table.columns) == ["alpha", "group", "coef", "coef_per_sd"]
    assert list(table.loc["(intercept)", "alpha"]) == list(path.alphas[[7, 3]])
    for alpha, active in zip(
        path.alphas[[7, 3]], path.active_groups(path.alphas[[7, 3]]), strict=True
    ):
        assert set(table[table["alpha"] == alpha]["group"].dropna()) == set(active)
    assert list(regfast.fit_path(X[:, :2], y, alphas=[0]).table().index[1:]) == ["x0", "x1"]


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_a_cross_validation_answers_by_rule(rule):
    result = regfast.cv_path(FRAME, y, alphas=20)
    alpha = getattr(result, f"alpha_{rule}")
    assert result.alpha_min < result.alpha_1se
    pd.testing.assert_frame_equal(result.table(rule), result.path.table(alpha))
    assert_allclose(result.intercept(rule) + X @ result.coef(rule), result.predict(FRAME, rule))
    assert_array_equal(result.decision_function(FRAME, rule), result.predict(FRAME, rule))


@pytest.mark.parametrize("kind", ["lasso", "ridge"])
@pytest.mark.parametrize("spec", [".3g", ".4g", ".6e", ".12f"])
def test_an_alpha_may_be_given_as_it_was_printed(kind, spec):
    path = fitted(kind)
    assert_array_equal(path.coef([float(format(a, spec)) for a in path.alphas]), path.coefs)
    assert_array_equal(path.coef(path.alphas.astype(np.float32)), path.coefs)


def test_a_round_number_is_not_taken_for_its_neighbour():
    path = regfast.fit_path(X, y, alphas=[2.002, 2.001, 1.04, 0.50004])
    assert_array_equal(path.coef(0.5), path.coefs[3])
    for alpha in 1.0, 2.0:
        with pytest.raises(ValueError, match=r"not on the path.*interpolate=True"):
            path.coef(alpha)


@pytest.mark.parametrize("kind", [kind for kind in PATHS if kind != "landweber"])
def test_interpolation_is_linear_in_alpha(kind):
    path = fitted(kind)
    alphas = [0.25 * path.alphas[2] + 0.75 * path.alphas[3], path.alphas[-1]]
    predict = getattr(path, "decision_function", path.predict)
    axis = 1 if isinstance(path, regfast.Path) else -1
    for method, along in (
        (path.coef, 0),
        (path.intercept, 0),
        (functools.partial(predict, FRAME), axis),
    ):
        every, got = (
            np.moveaxis(a, along, 0) for a in (method(), method(alphas, interpolate=True))
        )
        assert_allclose(got, [0.25 * every[2] + 0.75 * every[3], every[-1]], atol=1e-12)
        with pytest.raises(ValueError, match="interpolate=True"):
            method(alphas)
    assert list(path.table(alphas, interpolate=True)["alpha"].unique()) == alphas
    for outside in 2 * path.alphas[0], path.alphas[-1] / 2:
        with pytest.raises(ValueError, match="The path runs from"):
            path.coef(outside, interpolate=True)


def test_interpolated_survival_and_probabilities_are_near_those_of_a_fit():
    options = {"family": "cox", "alphas": [0.101, 0.1, 0.099]}
    exact = fit(LIVES, **options).predict_survival(FRAME, [0.5, 2], 0.1)
    around = fit(LIVES, **options | {"alphas": [0.101, 0.099]})
    got = around.predict_survival(FRAME, [0.5, 2], [0.1, 0.101], interpolate=True)
    assert abs(got[:, 0] - exact).max() < 0.05 * abs(got[:, 1] - exact).max()
    path = fitted("binomial")
    alpha = path.alphas[2:4].mean()
    eta = path.intercepts[2:4].mean() + X @ path.coefs[2:4].mean(axis=0)
    assert_allclose(
        path.predict_proba(FRAME, alpha, interpolate=True)[:, 1], 1 / (1 + np.exp(-eta))
    )
    assert_array_equal(path.predict(FRAME, alpha, interpolate=True), eta > 0)


@pytest.mark.parametrize(
    "alpha", ["min", [], [[1.0]], [1.0, np.nan], [-1.0], ["1"], {1: 2}], ids=str
)
def test_what_is_no_alpha_is_refused(alpha):
    with pytest.raises(ValueError, match=r"alpha'? (parameter )?must be"):
        fitted("lasso").coef(alpha)
