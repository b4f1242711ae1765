"""Groups and several targets in every function, estimator and kind of data."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from support.reference_groups import path_violation, violation

import regfast
from regfast import Moments, cv_path, fit_path

rng = np.random.default_rng(0)
X = rng.normal(size=(90, 7)) * [1, 2, 1, 0.5, 1, 3, 1] + 1
FRAME = pd.DataFrame(X, columns=list("abcdefg"))
GROUPS = ["dose", "age", "dose", "site", "age", "dose", "sex"]
Y = X[:, [0, 2, 3]] @ rng.normal(size=(3, 3)) + rng.normal(size=(90, 3))
y, WEIGHTS, FOLDS = Y[:, 0], rng.lognormal(size=90), np.arange(90) // 30
COUNTS, CLASSES = rng.poisson(np.exp(y / 4)), (Y - Y.mean(axis=0)).argmax(axis=1)
SHAPED = {"column_groups": GROUPS, "group_ratio": 0.7, "standardize": True}
JOINT = SHAPED | {"multi_task": True, "alphas": 5, "eps": 0.01}


def assert_same(got, want, tolerance=1e-9):
    assert_allclose(got.alphas, want.alphas, rtol=tolerance)
    assert_allclose(got.coefs, want.coefs, atol=tolerance)
    assert_allclose(got.intercepts, want.intercepts, atol=10 * tolerance)


@pytest.mark.parametrize(
    "groups",
    [
        np.array(GROUPS),
        [9, -1, 9, 4, -1, 9, 0.5],
        [(name, 1) for name in GROUPS],
        pd.Categorical(GROUPS),
        dict(zip("gfedcba", GROUPS[::-1], strict=True)),
        pd.Series(GROUPS, FRAME.columns)[::-1],
        dict(enumerate(GROUPS)).values(),
    ],
    ids=["array", "numbers", "tuples", "categorical", "mapping", "Series", "values"],
)
def test_labels_of_any_type_give_the_same_path(groups):
    got, want = (fit_path(FRAME, y, alphas=4, column_groups=each) for each in (groups, GROUPS))
    assert_array_equal(got.coefs, want.coefs)
    assert_array_equal(got.group_norms, want.group_norms)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"column_groups": GROUPS[1:]}, "each of the 7 columns of X, but it holds 6"),
        ({"column_groups": {"dose": ["a", "c"]}}, "names 'dose', which is no column"),
        ({"column_groups": pd.Series(GROUPS, list("tuvwxyz"))}, "do not match the columns"),
        ({"column_groups": [[0]] * 7}, "one label a column"),
        ({"column_groups": set("abcdefg")}, "in the order of the columns"),
        ({"column_groups": "abcdefg"}, "'column_groups' parameter must be"),
        *(
            ({"column_groups": [*GROUPS[1:], gap]}, "missing label")
            for gap in (None, np.nan, pd.NA)
        ),
        ({"column_groups": np.ma.masked_equal(range(7), 3)}, "missing label"),
        ({"penalty_factor": [1, 1, 2, 1, 1, 1, 1]}, "'dose' it is 1.0 for column 'a' and 2.0 for"),
        ({"upper": 2.0}, "must be 0 or infinite, but upper is 2 for column 'a'"),
        ({"column_groups": None, "multi_task": True, "y": Y, "lower": -1}, "lower is -1"),
        ({"group_ratio": 1.5}, "'group_ratio' parameter must be"),
        ({"multi_task": True, "family": "poisson", "y": COUNTS}, "one coefficient a column"),
        ({"y": Y}, "takes one target.*multi_task=True"),
        ({"y": Y, "multi_task": True, "offset": y}, r"class or target: \(90, 3\)"),
    ],
)
@pytest.mark.parametrize("function", [fit_path, cv_path])
def test_a_mistake_is_named(function, settings, message):
    with pytest.raises(ValueError, match=message):
        function(FRAME, **{"y": y, "column_groups": GROUPS} | settings)


def test_a_column_without_a_penalty_takes_any_bounds():
    settings = {"column_groups": GROUPS, "penalty_factor": [1] * 6 + [0], "alphas": [0.1]}
    [coef] = fit_path(X, y, lower=[-np.inf] * 6 + [2], **settings).coefs
    [rest] = fit_path(X[:, :6], y - 2 * X[:, 6], column_groups=GROUPS[:6], alphas=[0.1]).coefs
    assert_allclose(coef, [*rest, 2], atol=1e-10)


@pytest.mark.parametrize("settings", [{"group_ratio": 0.0}, {"column_groups": range(7)}])
def test_the_lasso_is_a_special_case(settings):
    got = fit_path(X, y, alphas=5, **{"column_groups": GROUPS} | settings)
    assert_same(got, fit_path(X, y, alphas=5))


def test_a_path_names_its_active_groups():
    path = pickle.loads(pickle.dumps(fit_path(FRAME, Y, **JOINT)))
    assert list(path.group_labels) == ["dose", "age", "site", "sex"]
    members = np.array(GROUPS)[:, None] == path.group_labels
    norms = np.sqrt((path.coefs**2).sum(axis=1) @ members)
    assert_allclose(path.group_norms, norms)
    for alpha, each in zip(path.alphas, norms, strict=True):
        assert_array_equal(path.active_groups(alpha), path.group_labels[each > 0])
    assert "targets: 3, groups: 4" in repr(path)
    named, plain = (fit_path(each, Y, multi_task=True, alphas=[0.3]) for each in (FRAME, X))
    assert list(named.active_groups(0.3)) == ["a", "c", "d"]
    assert list(plain.active_groups(0.3)) == [0, 2, 3]


def test_a_plot_has_a_curve_a_group_and_plain_labels():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    labels = [r"$\oops{$" if name == "dose" else name for name in GROUPS]
    path = fit_path(X, Y, **JOINT | {"column_groups": labels, "eps": 1e-4})
    ax = path.plot(figure.add_subplot())
    figure.draw_without_rendering()
    names = [text.get_text() for text in ax.texts if text.get_text()]
    assert sorted(names) == sorted(path.group_labels)
    for name, line in zip(names, ax.lines, strict=True):
        assert_array_equal(line.get_ydata(), path.group_norms[:, path.group_labels == name][:, 0])


@pytest.mark.parametrize("targets", [1, 3])
def test_several_targets_have_an_axis_and_take_an_offset(targets):
    own, offset = Y[:, :targets], X[:, 4 : 4 + targets]
    path = fit_path(X, own + offset, offset=offset, **JOINT)
    assert_same(path, fit_path(X, own, **JOINT))
    assert path.coefs.shape == (5, targets, 7)
    want = np.einsum("ip,mkp->imk", X, path.coefs) + path.intercepts + offset[:, None]
    assert_allclose(path.predict(X, offset=offset), want)
    assert cv_path(X, own, scoring="mae", **JOINT).predict(X).shape == own.shape


@pytest.mark.parametrize(("family", "target"), [("gaussian", Y), ("multinomial", CLASSES)])
@pytest.mark.parametrize("multi_task", [True, False])
def test_empty_columns_count_in_the_size_of_their_group(family, target, multi_task):
    wide = sparse.csr_array(np.hstack([np.zeros((90, 20)), X]))
    target = target if multi_task or target.ndim == 1 else y
    problem = {"X": wide, "y": target, "family": family, "multi_task": multi_task}
    problem["column_groups"] = ["none"] * 15 + ["dose"] * 5 + GROUPS
    assert path_violation(problem, fit_path(**problem, alphas=4, eps=0.05)) <= 1e-4


def test_float32_stays_float32():
    path = fit_path(X.astype(np.float32), Y, **JOINT)
    assert path.coefs.dtype == np.float32
    assert_same(path, fit_path(X, Y, **JOINT), 1e-5)


def absolute(truth, predictions, sample_weight):
    return np.average(np.abs(truth - predictions).sum(axis=1), weights=sample_weight)


@pytest.mark.parametrize(("scoring", "power"), [("mse", 2), ("mae", 1), (absolute, 1)])
def test_held_out_errors_are_summed_over_the_targets(scoring, power):
    result = cv_path(X, Y, cv=FOLDS, scoring=scoring, sample_weight=WEIGHTS, **JOINT)
    for fold, errors in enumerate(result.fold_errors.T):
        weights = WEIGHTS * (fold != FOLDS)
        path = fit_path(X, Y, sample_weight=weights, **JOINT | {"alphas": result.alphas})
        rows = (np.abs(path.predict(X) - Y[:, None]) ** power).sum(axis=2)
        assert_allclose(errors, np.average(rows, 0, WEIGHTS - weights), rtol=1e-8)


def by_fold(X, Y):
    return [Moments().update(X[k == FOLDS], Y[k == FOLDS]) for k in range(3)]


def test_moments_give_the_fit_of_their_rows():
    parts, want = by_fold(X, Y), cv_path(X, Y, cv=FOLDS, **JOINT)
    assert_same(fit_path(sum(parts, Moments()), **JOINT), want.path)
    assert_allclose(cv_path(parts, **JOINT).fold_errors, want.fold_errors, rtol=1e-8)
    model = regfast.MultiTaskLasso(want.alphas[2], **SHAPED)
    model.partial_fit(X[:40], Y[:40]).partial_fit(X[40:], Y[40:])
    assert_allclose(model.coef_, want.path.coefs[2], atol=1e-9)


@pytest.mark.usefixtures("_dask_in_this_thread")
@pytest.mark.parametrize(
    ("family", "target", "offset"),
    [("gaussian", Y, Y[::-1] / 9), ("multinomial", CLASSES, Y / 9), ("poisson", COUNTS, y / 9)],
)
def test_dask_input_gives_the_fit_of_its_rows(family, target, offset):
    array = pytest.importorskip("dask.array")
    given = {"X": X, "y": target, "offset": offset, "cv": FOLDS}
    lazy = {name: array.from_array(v, (45, *v.shape[1:])) for name, v in given.items()}
    settings = JOINT | {"family": family, "multi_task": family != "poisson", "tol": 1e-8}
    got, want = (cv_path(**each, **settings | {"alphas": 3, "eps": 0.1}) for each in (lazy, given))
    assert_same(got.path, want.path, 1e-6)
    assert_allclose(got.fold_errors, want.fold_errors, rtol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_grid_waits_for_a_group_in_small_units(fit_intercept):
    centred = X - 1
    targets = centred[:, [0, 3]] @ [[1, 2, 0], [0, 4, -4]] + X[::-1, 4:] / 30
    small = centred * [1, 1, 1, 1e-6, 1, 1, 1]
    settings = {"column_groups": GROUPS, "alphas": 20, "fit_intercept": fit_intercept}
    for data in (small, targets), (by_fold(small, targets),):
        result = cv_path(*data, multi_task=True, **settings)
        assert "site" in result.path.active_groups(result.alpha_min)
        assert result.mean.min() < 0.05
    with pytest.warns(UserWarning, match="a better model may lie beyond"):
        regfast.MultiTaskLassoCV(**settings).fit(small, targets)


@pytest.mark.usefixtures("_dask_in_this_thread")
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_a_column_that_only_a_later_target_needs_is_warned_of(fit_intercept, is_lazy):
    plain = np.random.default_rng(1).normal(size=(90, 2))
    data = plain * [1, 1e-6], plain @ [[30, 9], [0, 3]] + X[:, 4::2] / 30
    if is_lazy:
        data = [pytest.importorskip("dask.array").from_array(each, (45, 2)) for each in data]
    with pytest.warns(UserWarning, match="yet to enter.*standardize=True"):
        regfast.MultiTaskLassoCV(alphas=20, eps=0.02, fit_intercept=fit_intercept).fit(*data)


@pytest.mark.parametrize(
    ("model", "family", "target"),
    [
        (regfast.Lasso(0.1, positive=True), "gaussian", y),
        (regfast.ElasticNetCV(alphas=[0.1]), "gaussian", y),
        (regfast.MultiTaskElasticNet(0.1), "gaussian", Y),
        (regfast.MultiTaskLassoCV(alphas=[0.1], lower=0), "gaussian", Y),
        (regfast.LogisticRegression(alpha=9, l1_ratio=1), "multinomial", CLASSES),
        (regfast.LogisticRegressionCV(Cs=[1 / 9], l1_ratios=[1]), "binomial", y > y.mean()),
        (regfast.PoissonRegressor(alpha=0.1, l1_ratio=1), "poisson", COUNTS),
        (regfast.GammaRegressor(alpha=0.1, l1_ratio=0.5), "gamma", COUNTS + 1),
        (regfast.TweedieRegressor(alpha=0.1, l1_ratio=1, power=1.5), regfast.Tweedie(1.5), COUNTS),
        (
            regfast.CoxRegression(alpha=0.1, l1_ratio=1),
            "cox",
            regfast.survival(np.exp(y), COUNTS < 3),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_estimators_take_groups(model, family, target):
    model.set_params(**SHAPED).fit(X, target)
    problem = {"X": X, "y": target, "family": family, "multi_task": target is Y, **SHAPED}
    problem["l1_ratio"] = getattr(model, "l1_ratio", 1)
    problem["lower"] = 0 if getattr(model, "positive", False) else model.lower
    assert model.coef_.any()
    assert violation(problem, 0.1, model.coef_, getattr(model, "intercept_", 0)) <= 1e-4


def test_groups_without_an_l1_term_are_warned_of():
    with pytest.warns(UserWarning, match="no effect at an l1_ratio of 0"):
        regfast.PoissonRegressor(column_groups=GROUPS).fit(X, COUNTS)


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet", "LassoCV", "ElasticNetCV"])
@pytest.mark.parametrize("targets", [1, 3])
def test_multi_task_drop_ins_match_scikit_learn(name, targets):
    settings = {"alphas": [0.5, 0.1, 0.02]} if name.endswith("CV") else {"alpha": 0.1}
    got, want = (
        getattr(library, f"MultiTask{name}")(tol=1e-13, **settings).fit(X, Y[:, :targets])
        for library in (regfast, linear_model)
    )
    for each in {"coef_", "intercept_", "alpha_", "alphas_", "mse_path_"} & vars(want).keys():
        assert_allclose(getattr(got, each), getattr(want, each), atol=1e-6, strict=True)
    assert getattr(got, "eps_", 0) == pytest.approx(getattr(want, "eps_", 0), rel=1e-9, abs=0)
    assert abs(got.dual_gap_) < 1e-10
    with pytest.raises(ValueError, match=f"For a vector, use {name}"):
        got.fit(X, y)


def test_pickles_from_before_groups_have_none():
    file = Path(__file__).parents[1] / "pickles" / "0.1.0.pickle"
    fits = pickle.loads(file.read_bytes())["fits"]
    for name in "Lasso", "ElasticNetCV", "LogisticRegression", "PoissonRegressor":
        assert fits[name][0].get_params().items() >= {("column_groups", None), ("group_ratio", 1)}
    path = fits["lasso path"][0]
    assert_array_equal(path.group_norms, np.abs(path.coefs))
