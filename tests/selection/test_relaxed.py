"""The relaxed lasso: refits on each support, their blends, and the choice of gamma."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn.exceptions import ConvergenceWarning
from support.problems import correlated
from support.routes import route

from regfast import Moments, NegativeBinomial, Tweedie, cv_path, fit_path, survival

GAMMAS = [0, 0.25, 0.5, 0.75, 1]


def least_squares(X, y, weights=None, intercept=True):
    """Return the fitted values."""
    A = np.column_stack([X, np.full(len(X), float(intercept))])
    roots = np.ones((len(X), 1)) if weights is None else np.sqrt(weights)[:, np.newaxis]
    norms = np.linalg.norm(A, axis=0).clip(1e-300)
    return A / norms @ np.linalg.lstsq(roots * A / norms, (roots.T * y.T).T.reshape(y.shape))[0]


def supports(path):
    return path.coefs.reshape(len(path.alphas), -1, path.n_features).any(axis=1)


def assert_refits_are_least_squares(path, X, y, atol=1e-9, **settings):
    for alpha, used in zip(
        path.alphas[path.has_refit], supports(path)[path.has_refit], strict=True
    ):
        assert not path.coef(alpha, gamma=0)[..., ~used].any()
        expected = least_squares(X[:, used], y, **settings)
        assert_allclose(path.predict(X, alpha, gamma=0), expected, atol=atol * y.std(), rtol=0)


def outcome(family, eta, rng):
    if family == "binomial":
        return rng.random(len(eta)) < special.expit(eta)
    if family == "multinomial":
        return np.argmax(np.c_[eta, -eta, 0 * eta] + rng.gumbel(size=(len(eta), 3)), axis=1)
    if family == "cox":
        return survival(rng.exponential(np.exp(-eta)), rng.random(len(eta)) < 0.8)
    if family == "gamma":
        return rng.exponential(np.exp(eta))
    return eta + rng.normal(size=len(eta)) if family == "gaussian" else rng.poisson(np.exp(eta))


def draw(family, n=150, p=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2
    return X, outcome(family, X[:, :3] @ [0.8, -0.6, 0.4], rng)


@pytest.mark.native
@settings(max_examples=40)
@given(
    shape=st.sampled_from([(60, 12), (25, 80), (30, 30)]),
    store=st.sampled_from([np.asarray, np.asfortranarray, sparse.csc_array]),
    penalty=st.sampled_from(["lasso", "net", "groups", "sparse groups", "targets", "factors"]),
    weighted=st.booleans(),
    intercept=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_refits_are_least_squares(shape, store, penalty, weighted, intercept, seed):
    (n, p), rng = shape, np.random.default_rng(seed)
    X, y = correlated(n, p, seed=seed)
    X = X * 10.0 ** rng.integers(-3, 4, p)
    if penalty == "targets":
        y = np.column_stack([y, rng.normal(size=n)])
    weights = rng.integers(0, 5, n) * 1.0 if weighted else None
    arguments = {
        "net": {"l1_ratio": 0.5},
        "groups": {"column_groups": np.arange(p) // 3},
        "sparse groups": {"column_groups": np.arange(p) // 3, "group_ratio": 0.5},
        "targets": {"multi_task": True},
        "factors": {"penalty_factor": rng.integers(0, 12, p)},
    }.get(penalty, {})
    arguments |= {"sample_weight": weights, "fit_intercept": intercept, "standardize": True}
    path = fit_path(store(X), y, alphas=12, relax=True, **arguments)

    rows = n if weights is None else np.count_nonzero(weights)
    assert_array_equal(path.has_refit, supports(path).sum(axis=1) + intercept <= rows)
    assert_refits_are_least_squares(path, X, y, 1e-7, weights=weights, intercept=intercept)
    plain = fit_path(store(X), y, alphas=12, **arguments)
    assert_allclose(path.predict(X), plain.predict(X), atol=1e-9)


@pytest.mark.parametrize("shape", [(200, 40), (60, 400)])
def test_each_new_support_costs_one_linear_solve(shape):
    X, y = correlated(*shape)
    with route("direct refits", without=["solved refits"]) as counts:
        path = fit_path(X, y, relax=True)
    used = supports(path)
    assert counts["direct refits"] == (used[1:] != used[:-1]).any(axis=1).sum()
    assert_refits_are_least_squares(path, X, y, 1e-11)


def test_gamma_blends_the_two_fits_in_every_method():
    X, y = draw("binomial")
    path = pickle.loads(pickle.dumps(fit_path(X, y, family="binomial", alphas=8, relax=True)))
    alpha = path.alphas[2]
    coef, intercept = (
        0.3 * method(alpha) + 0.7 * method(alpha, gamma=0) for method in (path.coef, path.intercept)
    )
    eta = X @ coef + intercept
    assert_allclose(path.coef(gamma=0.3)[2], coef)
    assert_allclose(path.table(alpha, gamma=0.3)["coef"], [intercept, *coef[coef != 0]])
    assert_allclose(path.decision_function(X, alpha, gamma=0.3), eta)
    assert_allclose(path.predict_proba(X, alpha, gamma=0.3)[:, 1], special.expit(eta))
    assert_array_equal(path.predict(X, alpha, gamma=0.3), eta > 0)
    assert "refits: 8" in repr(path)


def test_a_gamma_that_cannot_be_given_is_refused():
    X, y = draw("gaussian")
    with pytest.raises(ValueError, match="relax=True"):
        fit_path(X, y, alphas=3).coef(gamma=0.5)
    with pytest.raises(ValueError, match="'gamma' parameter"):
        fit_path(X, y, alphas=3, relax=True).predict(X, gamma=1.5)


FAMILIES = ["binomial", "multinomial", "poisson", "gamma", Tweedie(1.5), NegativeBinomial(2), "cox"]


@pytest.mark.native
@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_glm_is_refitted_as_its_support_alone_would_be(family, store):
    X, y = draw(family)
    rng = np.random.default_rng(1)
    offset = rng.normal(size=(150, 3) if family == "multinomial" else 150) / 4
    shared = {"family": family, "sample_weight": rng.random(150), "offset": offset, "tol": 1e-9}
    groups = np.arange(8) // 2 if store is np.asarray else None
    path = fit_path(store(X), y, alphas=6, eps=0.02, relax=True, column_groups=groups, **shared)
    assert path.has_refit.all()
    for alpha, used in zip(path.alphas[1:], supports(path)[1:], strict=True):
        alone = fit_path(X[:, used], y, alphas=[0.0], **shared)
        assert_allclose(path.coef(alpha, gamma=0)[..., used], alone.coefs[0], atol=1e-7)
        assert_allclose(path.intercept(alpha, gamma=0), alone.intercepts[0], atol=1e-7)
        assert not path.coef(alpha, gamma=0)[..., ~used].any()


def test_survival_curves_have_the_baseline_of_their_gamma():
    X, y = draw("cox")
    path = fit_path(X, y, family="cox", alphas=[0.1], relax=True)
    for gamma in 0, 0.5:
        eta, zeros = path.decision_function(X, 0.1, gamma=gamma), np.zeros((len(X), 1))
        fixed = fit_path(zeros, y, family="cox", alphas=[1.0], offset=eta)
        expected = fixed.predict_survival(zeros, [0.5, 1], 1.0, offset=eta)
        assert_allclose(path.predict_survival(X, [0.5, 1], 0.1, gamma=gamma), expected)
    with pytest.raises(ValueError, match="needs a gamma in"):
        path.predict_survival(X, 1.0, 0.1, gamma=0.3)


@pytest.mark.native
def test_refits_keep_their_bounds():
    X, y = correlated(80, 12)
    with route("solved refits"):
        path = fit_path(X, y, alphas=15, lower=-0.2, upper=0.5, relax=True)
    for coef, used in zip(path.coef(gamma=0)[1:], supports(path)[1:], strict=True):
        A = X[:, used] - X[:, used].mean(axis=0)
        expected = optimize.lsq_linear(A, y - y.mean(), (-0.2, 0.5), method="bvls").x
        assert_allclose(coef[used], expected, atol=1e-10)


@pytest.mark.native
@pytest.mark.parametrize("gap", [0, 1e-7, 1e-4])
@pytest.mark.parametrize("shape", [(90, 6), (30, 60)])
def test_copies_of_a_column_give_the_least_squares_fit(gap, shape):
    X, y = correlated(*shape)
    X = np.column_stack([X, X[:, :2] + gap * np.random.default_rng(1).normal(size=(len(X), 2))])
    path = fit_path(X, y, l1_ratio=0.9, alphas=10, relax=True)
    assert supports(path)[path.has_refit][-1, [0, -2]].all()
    assert_refits_are_least_squares(path, X, y, 1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_all_levels_of_a_factor_give_the_means_of_its_levels(family):
    rng = np.random.default_rng(0)
    levels = rng.integers(4, size=200)
    X, y = np.eye(4)[levels], outcome(family, levels / 2, rng)
    path = fit_path(X, y, family=family, column_groups=[0] * 4, alphas=[0.01], relax=True)
    means = np.bincount(levels, y) / np.bincount(levels)
    assert_allclose(path.predict(np.eye(4), 0.01, gamma=0), means, rtol=1e-6)
    assert np.abs(path.coef(0.01, gamma=0)).max() < 5


def is_separable(X, y):
    A = np.column_stack([X, np.ones(len(X))]) * np.where(y, 1, -1)[:, np.newaxis]
    return -optimize.linprog(-A.sum(axis=0), -A, np.zeros(len(A)), bounds=(-1, 1)).fun > 1e-6


@pytest.mark.native
def test_a_support_that_separates_has_no_refit_and_says_so():
    X, y = draw("binomial", 40, 200)
    path = fit_path(X, y, family="binomial", alphas=20, relax=True)
    separable = [is_separable(X[:, used], y) for used in supports(path)]
    assert 0 < sum(separable) < 20
    assert_array_equal(~path.has_refit, separable)
    assert path.converged.all()
    with pytest.warns(ConvergenceWarning, match="no refit at 1 of these alphas"):
        assert_array_equal(path.coef(path.alphas[-1], gamma=0), path.coefs[-1])


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_quantity_in_two_units_never_gives_a_refit_of_rounding(family):
    X, y = draw(family)
    X = np.column_stack([X, X[:, 0] / 1000 + 100])
    path = fit_path(X, y, family=family, l1_ratio=0.5, alphas=8, standardize=True, relax=True)
    for alpha, used in zip(
        path.alphas[path.has_refit], supports(path)[path.has_refit], strict=True
    ):
        assert np.abs(path.coef(alpha, gamma=0)[used]).max(initial=0) < 1e10


def test_a_refit_that_falls_short_is_reported():
    X, y = draw("binomial")
    with pytest.warns(ConvergenceWarning, match="of 2 fits fell short"):
        path = fit_path(X, y, family="binomial", alphas=[0.05], relax=True, max_iter=1, tol=1e-12)
    assert not path.converged.any()


def test_float32_and_hashed_columns_are_kept_as_they_are():
    X, y = draw("gaussian")
    wide = sparse.hstack([sparse.csr_array((150, 500)), X]).astype(np.float32)
    coefs = fit_path(wide, y, alphas=[0.2], relax=True).coef(0.2, gamma=0.5)
    assert coefs.dtype == np.float32
    assert_allclose(
        coefs[500:], fit_path(X, y, alphas=[0.2], relax=True).coef(0.2, gamma=0.5), 1e-5
    )


@pytest.mark.parametrize(
    ("family", "shape", "scoring"),
    [("gaussian", (90, 8), None), ("gaussian", (30, 90), "mae"), ("binomial", (45, 60), None)],
)
def test_the_search_is_a_loop_over_folds_and_gammas(family, shape, scoring):
    X, y = draw(family, *shape)
    folds, shared = np.arange(len(X)) % 3, {"family": family, "relax": True, "tol": 1e-9}
    result = cv_path(X, y, cv=folds, alphas=12, scoring=scoring, keep=True, **shared)
    eta, has_refit = np.full((len(X), len(result.alphas), 5), np.nan), result.path.has_refit.copy()
    for test in folds == np.c_[:3]:
        path = fit_path(X[~test], y[~test], alphas=result.alphas, **shared)
        has_refit &= path.has_refit
        for k, gamma in enumerate(GAMMAS):
            at = path.has_refit | (gamma == 1)
            eta[np.ix_(test, at, [k])] = path.decision_function(
                X[test], path.alphas[at], gamma=gamma
            )[..., None]
    has_refit &= result.path.n_nonzero > 0
    eta[:, ~has_refit, :-1], truth = np.nan, y[:, np.newaxis, np.newaxis]
    if family == "binomial":
        mean = -2 * special.log_expit(np.where(truth, eta, -eta)).mean(axis=0)
    else:
        mean = (np.abs(truth - eta) ** (1 if scoring else 2)).mean(axis=0)
    assert_allclose(result.mean_by_gamma, mean, 1e-6)
    assert_allclose(result.mean, np.nanmin(mean, axis=1), 1e-6)

    mean = result.mean_by_gamma
    best = max((result.alphas[k], GAMMAS[g]) for k, g in np.argwhere(mean == np.nanmin(mean)))
    k, g = list(result.alphas).index(best[0]), GAMMAS.index(best[1])
    near = np.argwhere(mean <= mean[k, g] + result.se_by_gamma[k, g])
    assert (result.alpha_min, result.gamma_min) == best
    assert (result.alpha_1se, result.gamma_1se) == max(
        (result.alphas[i], GAMMAS[j]) for i, j in near
    )
    assert_allclose(result.held_out[:, k], eta[:, k, g], atol=1e-6)
    assert_array_equal(result.coef(), result.path.coef(best[0], gamma=best[1]))
    assert_array_equal(result.coef(gamma=1), result.path.coefs[k])


@pytest.mark.parametrize("others", [1.0, 0.0])
def test_refits_in_the_folds_do_not_vouch_for_a_null_model(others):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = 3 * X[:, 0] + rng.normal(size=60)

    def weaker_in_folds(X, y):
        return [len(y) ** 2, others * 1e6]

    result = cv_path(X, y, relax=True, penalty_factor=weaker_in_folds)
    assert result.coef("1se")[0] > 2


def test_a_grid_that_grows_keeps_its_refits():
    X, y = draw("gaussian")
    X[:, 0] *= 1e-5
    grown = cv_path(X, y, alphas=20, relax=True)
    assert len(grown.alphas) > 20
    fixed = cv_path(X, y, alphas=grown.alphas, relax=True)
    assert_allclose(grown.mean_by_gamma, fixed.mean_by_gamma, 1e-9)
    assert_allclose(grown.path.coef(gamma=0), fixed.path.coef(gamma=0), 1e-9)


@pytest.mark.parametrize("family", ["multinomial", "cox"])
def test_a_chosen_gamma_is_printed_plotted_and_pickled(family):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    result = cv_path(*draw(family), family=family, alphas=6, cv=3, relax=True)
    result = pickle.loads(pickle.dumps(result))
    assert "gamma" in repr(result)
    lines = {line.get_label(): line for line in result.plot(figure.add_subplot()).lines}
    assert_array_equal(lines["gamma = 0.25"].get_ydata(), result.mean_by_gamma[:, 1])
    curves = result.path.plot(figure.add_subplot(), gamma=0).lines
    assert {line.get_ydata()[1] for line in curves} <= set(result.path.coef(gamma=0)[1].flat)


def test_moments_give_what_their_rows_do():
    X, y = draw("gaussian")
    parts = [Moments().update(X[k : k + 50], y[k : k + 50]) for k in (0, 50, 100)]
    streamed, whole = (
        cv_path(parts, alphas=10, relax=True),
        cv_path(X, y, cv=3, alphas=10, relax=True),
    )
    assert_allclose(streamed.mean_by_gamma, whole.mean_by_gamma, 1e-9)
    assert_allclose(streamed.path.coef(gamma=0), whole.path.coef(gamma=0), 1e-9)


@pytest.mark.usefixtures("_dask_in_this_thread")
def test_dask_input_gives_what_its_rows_do():
    from dask import array

    X, y = draw("poisson", p=4)
    shared = {"family": "poisson", "alphas": [0.5, 0.05], "cv": 2, "relax": True, "tol": 1e-8}
    streamed, whole = (
        cv_path(lazy := array.from_array(X, (75, 4)), y, **shared),
        cv_path(X, y, **shared),
    )
    assert_allclose(streamed.mean_by_gamma, whole.mean_by_gamma, 1e-6)
    assert_allclose(streamed.predict(lazy, gamma=0).compute(), whole.predict(X, gamma=0), 1e-6)
