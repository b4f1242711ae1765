"""Ridge on wide X with many targets, and on X whose columns are mostly empty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.problems import patchy
from support.reference import Columns
from support.routes import route

import regfast

ALPHAS = np.array([30.0, 1e4, 0.5, 300.0])
N, P, TARGETS = 60, 200, 80
FOLDS = [(np.setdiff1d(np.arange(N), test), test) for test in np.arange(N).reshape(-1, 3).T]
STORAGES = [np.asarray, np.asfortranarray, sparse.csc_array]


def many_targets(seed=0):
    rng = np.random.default_rng(seed)
    X = patchy(N, P, seed=seed)[0]
    signal = X @ rng.normal(size=(P, TARGETS)) * rng.random(TARGETS)
    return X, 5 + signal + 3 * rng.normal(size=signal.shape)


def stacked_fit(X, Y, alpha, weights, fit_intercept=True, standardize=False, penalty_factor=1.0):
    """Return coefficients and intercepts, by least squares on X stacked on the penalty."""
    x_mean, y_mean = (np.average(a, axis=0, weights=weights) * fit_intercept for a in (X, Y))
    variances = np.average((X - x_mean) ** 2, axis=0, weights=weights) if standardize else 1
    roots = np.sqrt(weights)[:, None]
    penalty = np.eye(X.shape[1]) * np.sqrt(alpha * penalty_factor * variances)
    targets = np.vstack([roots * (Y - y_mean), np.zeros((X.shape[1], Y.shape[1]))])
    coefs = np.linalg.lstsq(np.vstack([roots * (X - x_mean), penalty]), targets, rcond=None)[0]
    return coefs, y_mean - x_mean @ coefs


def held_out_r2(X, Y, alphas, folds, weights, **settings):
    scores = np.zeros((len(alphas), Y.shape[1]))
    for train, test in folds:
        w, y = weights[test], Y[test]
        spread = w @ (y - np.average(y, axis=0, weights=w)) ** 2
        for k, alpha in enumerate(alphas):
            coefs, intercepts = stacked_fit(X[train], Y[train], alpha, weights[train], **settings)
            scores[k] += 1 - w @ (y - X[test] @ coefs - intercepts) ** 2 / spread
    return scores / len(folds)


def assert_scored_as_refits(X, Y, alphas=ALPHAS, folds=FOLDS, store=np.asarray, **settings):
    weights = np.random.default_rng(1).integers(0, 6, N) / 2
    model = regfast.RidgeCV(alphas, cv=folds, alpha_per_target=True, **settings)
    model.fit(store(X), Y, sample_weight=weights)
    scores = held_out_r2(X, Y, alphas, folds, weights, **settings)
    assert_allclose(model.best_score_, scores.max(axis=0), atol=1e-9)
    return model, scores, weights


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize(
    "settings",
    [{}, {"fit_intercept": False}, {"standardize": True, "penalty_factor": np.linspace(1, 9, P)}],
)
def test_folds_are_scored_without_coefficients(store, settings):
    X, Y = many_targets()
    with route("ridge.held_out") as counts:
        model, scores, weights = assert_scored_as_refits(X, Y, store=store, **settings)
    assert counts["ridge.held_out"] == len(FOLDS) * len(ALPHAS)
    assert counts["ridge.dual"] == 1
    assert_array_equal(model.alpha_, ALPHAS[scores.argmax(axis=0)])
    for alpha in np.unique(model.alpha_):
        coefs, _ = stacked_fit(X, Y[:, model.alpha_ == alpha], alpha, weights, **settings)
        assert_allclose(model.coef_[model.alpha_ == alpha], coefs.T, atol=1e-9)


def test_folds_may_repeat_share_and_skip_rows():
    folds = [(np.r_[:40, 5:15], np.r_[30:50, 45:50]), (np.r_[20:60], np.r_[:10])]
    with route("ridge.held_out"):
        assert_scored_as_refits(*many_targets(), folds=folds)


def test_alphas_that_the_kernel_cannot_resolve_get_coefficients():
    X, Y = many_targets()
    X[1::2] = X[::2]
    with route("ridge.held_out") as counts:
        assert_scored_as_refits(X, Y, np.append(ALPHAS, 1e-6))
    assert counts["ridge.held_out"] == len(FOLDS) * len(ALPHAS)


def test_folds_with_an_unpenalised_column_get_coefficients():
    with route(without=["ridge.held_out"]):
        assert_scored_as_refits(*many_targets(), penalty_factor=np.r_[0.0, np.ones(P - 1)])


def test_huge_means_cost_the_folds_no_digits():
    X, Y = many_targets()
    X = np.round(X * 64) / 64
    with route("ridge.held_out"):
        near, far = (regfast.RidgeCV(ALPHAS, cv=3).fit(X + mean, Y) for mean in (0, 2.0**30))
    assert_allclose(far.best_score_, near.best_score_, rtol=1e-11)


def test_classes_are_scored_as_a_scorer_would():
    X, Y = many_targets()
    y = Y[:, 0].argsort().argsort() // 5
    with route("ridge.held_out"):
        own = regfast.RidgeClassifierCV(ALPHAS, cv=4).fit(X, y)
    with route(without=["ridge.held_out"]):
        called = regfast.RidgeClassifierCV(ALPHAS, cv=4, scoring=lambda m, X, y: m.score(X, y))
        called.fit(X, y)
    assert own.best_score_ == pytest.approx(called.best_score_, abs=1e-14)


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize("unit", [1.0, 1e-100, 1e100])
def test_the_bound_on_the_slopes_holds_for_each_target(store, unit):
    X, Y = many_targets()
    Y *= np.geomspace(1e-6, 1e6, TARGETS)
    alphas = np.resize(ALPHAS, TARGETS)
    with route("ridge.bounded_slopes"):
        model = regfast.Ridge(alphas * unit**2).fit(store(X * unit), Y)
    A, coefs = Columns(X, np.full(N, 1 / N), centre=True), model.coef_.T * unit
    residuals = -A.affine(coefs.T, model.intercept_, -Y.T)
    slopes = A.transposed_times(residuals).T - alphas * coefs
    scales = 1e-3 * N * np.outer(X.std(axis=0), Y.std(axis=0))
    assert (np.abs(slopes) <= model.kkt_ * scales).all()
    assert model.kkt_.max() < 1e-6
    assert_allclose(model.intercept_, (Y - X @ coefs).mean(axis=0), rtol=1e-9)


def test_a_tolerance_below_the_bound_takes_the_slopes_themselves():
    with route(without=["ridge.bounded_slopes"]):
        model = regfast.Ridge(30.0, tol=1e-10).fit(*many_targets())
    assert model.kkt_.max() < 1e-10


@pytest.mark.parametrize(
    "model", [regfast.Ridge(2.0), regfast.RidgeCV(ALPHAS), regfast.RidgeCV(ALPHAS, cv=3)]
)
def test_empty_columns_do_not_reach_the_core(model):
    X, y = patchy(N, 10)
    places = np.arange(10) * 97 + 5
    hashed = np.zeros((N, 1000))
    hashed[:, places] = X
    with route("ridge.primal", without=["ridge.dual"]):
        model.fit(sparse.csr_array(hashed), y)
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    coefs, intercepts = stacked_fit(X, y[:, None], alpha, np.ones(N))
    assert_allclose(model.coef_[places], coefs[:, 0], rtol=1e-9)
    assert_allclose(model.intercept_, intercepts[0], rtol=1e-9)
    assert not np.delete(model.coef_, places).any()


@pytest.mark.parametrize("seed", range(12))
def test_any_units_and_weights_score_as_coefficients_do(seed):
    rng = np.random.default_rng(seed)
    X, Y = many_targets(seed)
    X *= 10 ** (rng.uniform(0, 4) * rng.uniform(-1, 1, P))
    X[:, :3] = np.eye(N, 3) + np.array([0, 0, 7])  # constant in some training sets
    X = STORAGES[seed % 3](X.astype(rng.choice([np.float32, np.float64])))
    weights, alphas = 10 ** rng.uniform(-4, 2, N), 10 ** rng.uniform(-3, 6, 4)
    settings = {"cv": 3, "standardize": seed % 2 == 0, "fit_intercept": seed % 4 < 3}

    def scorer(model, X, y, sample_weight):
        errors = y - X @ model.coef_.T - model.intercept_
        return -np.average(errors**2, axis=0, weights=sample_weight).mean()

    own, called = (
        regfast.RidgeCV(alphas, scoring=scoring, **settings).fit(X, Y, weights)
        for scoring in ("neg_mean_squared_error", scorer)
    )
    assert own.best_score_ == pytest.approx(called.best_score_, rel=1e-8)
