"""Penalty factors that exclude columns, or are a function of the training rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from support.problems import correlated

import regfast
from regfast import Moments, cv_path, fit_path, ridge_path


def responses(y):
    return {
        "gaussian": y,
        "binomial": y > np.median(y),
        "multinomial": y.argsort().argsort() % 3,
        "poisson": np.exp(y / y.std()).round(),
        "cox": regfast.survival(np.exp(y / y.std()), np.arange(len(y)) % 4 > 0),
    }


def best_three(X, y):
    match = np.abs(X.T @ (y - y.mean())) / len(y)
    return np.where(match >= np.sort(match)[-3], 1 / match, np.inf)


@pytest.mark.native
@settings(max_examples=50)
@given(
    family=st.sampled_from(["gaussian", "binomial", "multinomial", "poisson", "cox"]),
    shape=st.sampled_from([(60, 9), (24, 90)]),
    store=st.sampled_from([np.asarray, sparse.csr_array]),
    l1_ratio=st.sampled_from([0, 0.5, 1]),
    extra=st.sampled_from([None, "column_groups", "lower"]),
    share=st.sampled_from([0.1, 0.8]),
    seed=st.integers(0, 1000),
)
def test_an_excluded_column_is_as_if_absent(family, shape, store, l1_ratio, extra, share, seed):
    X, y = correlated(*shape, seed=seed)
    y, p = responses(y)[family], shape[1]
    kept = (np.random.default_rng(seed).random(p) > share) | (np.arange(p) == 1)
    columns = {"penalty_factor": np.where(kept, 1.0 + np.arange(p) // 3 % 2, np.inf)}
    if extra:
        columns[extra] = np.arange(p) // 3 if extra == "column_groups" else np.full(p, -0.1)
    fit = partial(fit_path, family=family, l1_ratio=l1_ratio, alphas=5, standardize=True, tol=1e-9)
    path = fit(store(X), y, **columns)
    absent = fit(store(X[:, kept]), y, **{name: each[kept] for name, each in columns.items()})
    assert not path.coefs[..., ~kept].any()
    assert_allclose(path.alphas, absent.alphas, 1e-6)
    assert_allclose(path.deviance_ratio, absent.deviance_ratio, atol=1e-6)
    assert_allclose(path.coefs[..., kept], absent.coefs, atol=1e-5)


MODELS = [
    regfast.Lasso(0.0),
    regfast.LassoCV(alphas=[0.1, 0.01]),
    regfast.MultiTaskLasso(0.1),
    regfast.Ridge(),
    regfast.Ridge(positive=True),
    regfast.RidgeCV(),
    regfast.RidgeCV(cv=3),
    regfast.RidgeCV(cv=3, scoring="neg_mean_absolute_error"),
    regfast.RidgeClassifier(),
    regfast.LogisticRegression(tol=1e-9),
    regfast.PoissonRegressor(tol=1e-9),
    regfast.CoxRegression(tol=1e-9),
]


def target_for(model, y):
    name = type(model).__name__
    if name.startswith("MultiTask"):
        return np.column_stack([y, y**2])
    family = {"PoissonRegressor": "poisson", "CoxRegression": "cox"}.get(name, "gaussian")
    return responses(y)["binomial" if is_classifier(model) else family]


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
def test_estimators_exclude_columns(model, store):
    X, y = correlated(50, 6)
    y, factors = target_for(model, y), np.array([np.inf, 1, 1, np.inf, 1, 1])
    kept = np.isfinite(factors)
    fitted = clone(model).set_params(penalty_factor=factors).fit(store(X), y)
    absent = clone(model).fit(X[:, kept], y)
    assert not fitted.coef_[..., ~kept].any()
    assert_allclose(fitted.coef_[..., kept], absent.coef_, atol=1e-7)
    assert_allclose(getattr(fitted, "best_score_", 0), getattr(absent, "best_score_", 0))


@pytest.mark.parametrize("shape", [(40, 7), (10, 30)])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("smooths", [False, True])
def test_a_ridge_path_excludes_columns(shape, store, smooths):
    X, y = correlated(*shape)
    kept = np.arange(shape[1]) % 3 > 0
    L = regfast.difference_matrix(shape[1]) if smooths else None
    path = ridge_path(
        store(X), y, alphas=5, penalty_factor=np.where(kept, 1, np.inf), penalty_matrix=L
    )
    absent = ridge_path(X[:, kept], y, alphas=5, penalty_matrix=L[:, kept] if smooths else None)
    assert not path.coefs[:, ~kept].any()
    assert_allclose(path.coefs[:, kept], absent.coefs, 1e-7)
    assert_allclose(path.loo, absent.loo)
    assert_allclose(path.leverage(store(X), 1.0), absent.leverage(X[:, kept], 1.0))


@pytest.mark.parametrize("fit", [fit_path, ridge_path])
def test_moments_exclude_columns(fit):
    X, y = correlated(40, 4)
    path = fit(Moments().update(X, y), alphas=[0.1], penalty_factor={1: np.inf})
    assert_allclose(path.coefs[0], np.insert(fit(X[:, [0, 2, 3]], y, alphas=[0.1]).coefs, 1, 0))


@pytest.mark.parametrize("fit", [fit_path, ridge_path])
def test_a_level_or_a_whole_factor_is_excluded_by_name(fit):
    X, y = correlated(60, 2)
    zone, kind = np.array(list("abc"))[np.arange(60) % 3], np.where(y > 0, "u", "v")
    frame = pd.DataFrame({"x": X[:, 0], "zone": zone, "kind": kind, "z": X[:, 1]})
    factors = dict.fromkeys(["zone[b]", "kind", "z"], np.inf)
    absent = fit(np.c_[X[:, 0], zone == "a", zone == "c"], y, alphas=[1e-3]).coefs[0]
    expected = [absent[0], absent[1], 0, absent[2], 0, 0, 0]
    assert_allclose(fit(frame, y, alphas=[1e-3], penalty_factor=factors).coefs[0], expected)


def test_whole_factors_are_screened_and_relaxed_as_their_dummies_are():
    X, y = correlated(90, 2)
    zone = np.array(list("abc"))[np.random.default_rng(0).integers(3, size=90)]
    frame, y = pd.DataFrame({"x": X[:, 0], "zone": zone, "z": X[:, 1]}), y + (zone == "a")
    fit = partial(cv_path, y=y, alphas=8, relax=True)
    coded = fit(frame, column_groups=frame.columns, penalty_factor=lambda X, y: [1, 2, np.inf])
    dummies = np.c_[X[:, 0], zone[:, np.newaxis] == list("abc")]
    plain = fit(dummies, column_groups=[0, 1, 1, 1], penalty_factor=[1, 2, 2, 2])
    assert_allclose(coded.mean_by_gamma, plain.mean_by_gamma, 1e-7)
    assert_allclose(coded.path.predict(frame, gamma=0), plain.path.predict(dummies, gamma=0))


def test_without_any_column_only_the_intercept_is_left():
    X, y = correlated(30, 3)
    result = cv_path(X, y, penalty_factor=np.inf, relax=True)
    assert_allclose(result.predict(X), y.mean())
    with pytest.raises(ValueError, match="inf for every column"):
        ridge_path(X, y, penalty_factor=np.inf)


@pytest.mark.native
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("layout", ["tall", "wide", "hashed"])
def test_each_fold_is_fitted_with_the_factors_of_its_own_rows(family, layout):
    X, y = correlated(*((30, 80) if layout == "wide" else (90, 12)), effects=8)
    y, folds = responses(y)[family], np.arange(len(y)) % 3
    if layout == "hashed":
        X = sparse.hstack([sparse.csr_array((90, 100)), X]).tocsr()

    def screen(X, y):
        with np.errstate(divide="ignore"):
            return np.where(np.isfinite(best_three(X, y)), y.std(), np.inf)

    shared = {"family": family, "column_groups": np.arange(X.shape[1]) // 2, "tol": 1e-9}
    result = cv_path(X, y, cv=folds, alphas=8, scoring="mse", penalty_factor=screen, **shared)
    shared["alphas"] = result.alphas
    for errors, test in zip(result.fold_errors.T, folds == np.c_[:3], strict=True):
        path = fit_path(X[~test], y[~test], penalty_factor=screen(X[~test], y[~test]), **shared)
        assert_allclose(errors, ((path.predict(X[test]).T - y[test]) ** 2).mean(axis=1), 1e-6)
    whole = fit_path(X, y, penalty_factor=screen(X, y), **shared)
    assert_allclose(result.path.coefs, whole.coefs, atol=1e-7)


def test_screening_noise_does_not_look_predictive():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 1000)), rng.normal(size=40)
    inside, before = (cv_path(X, y, penalty_factor=f) for f in (best_three, best_three(X, y)))
    assert before.mean.min() < 0.9 * y.var() < inside.mean.min()


def test_searching_estimators_call_it_in_each_fold():
    X, y = correlated(45, 20, effects=12)
    folds, alphas = np.arange(45) % 3, [1.0, 0.1, 0.01]
    shared = {"cv": folds, "alphas": alphas, "penalty_factor": best_three}
    assert_allclose(
        regfast.LassoCV(**shared).fit(X, y).mse_path_, cv_path(X, y, **shared).fold_errors
    )

    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)]
    ridge = regfast.Ridge(0.1, penalty_factor=best_three)
    scores = [ridge.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits]
    search = regfast.RidgeCV([0.1], cv=splits, penalty_factor=best_three).fit(X, y)
    assert_allclose(search.best_score_, np.mean(scores))

    shared = {"l1_ratios": [0.0], "use_legacy_attributes": False, "scoring": "accuracy"}
    search = regfast.LogisticRegressionCV(Cs=[1.0], cv=splits, penalty_factor=best_three, **shared)
    paths = search.fit(X, y > 0).coefs_paths_.reshape(3, -1)[:, :-1]
    assert_array_equal(paths != 0, [np.isfinite(best_three(X[a], y[a] > 0)) for a, _ in splits])


def containers():
    import polars as pl
    import pyarrow as pa

    def frame(X):
        return pd.DataFrame(X, columns=list("abc"), index=np.arange(len(X))[::-1])

    yield from ((store, np.asarray) for store in (np.asarray, sparse.coo_matrix, sparse.csc_array))
    yield np.ndarray.tolist, np.ndarray.tolist
    yield frame, lambda y: pd.Series(y, np.arange(len(y))[::-1])
    yield pl.DataFrame, pl.Series
    yield lambda X: pa.table(list(X.T), list("abc")), pa.array


def test_it_gets_the_training_rows_as_the_user_holds_them():
    X, _ = correlated(12, 3)
    labels = np.where(np.arange(12) % 4 < 2, "no", "yes")
    for store, hold in containers():
        calls, held = [], (store(X), hold(labels))

        def record(X, y, calls=calls):
            calls.append((X, y))
            return 1.0

        cv_path(*held, family="binomial", cv=np.arange(12) % 2, alphas=2, penalty_factor=record)
        for call, rows in zip(
            calls, [slice(None), slice(1, None, 2), slice(0, None, 2)], strict=True
        ):
            assert list(map(type, call)) == list(map(type, held))
            assert_array_equal(call[0].toarray() if sparse.issparse(call[0]) else call[0], X[rows])
            assert_array_equal(call[1], labels[rows])


def test_it_may_ask_for_weights_and_offsets_and_sees_no_row_without_weight():
    X, _ = correlated(8, 2)
    counts, weights, calls = np.c_[1:9, 2:10], np.arange(8.0), []

    def record(X, y, sample_weight, offset):
        calls.append(np.column_stack([y, sample_weight, offset]))
        return {0: 2.0}

    given = {"family": "binomial", "sample_weight": weights, "offset": -weights / 8}
    cv_path(X, counts, cv=np.arange(8) % 2, alphas=2, penalty_factor=record, **given)
    for call, rows in zip(calls, [np.r_[1:8], [1, 3, 5, 7], [2, 4, 6]], strict=True):
        assert_array_equal(call, np.c_[counts, weights, -weights / 8][rows])


def test_it_is_called_once_a_fold_though_the_grid_grows():
    X, y = correlated(80, 5)
    X[:, 0] *= 1e-5
    calls = []
    result = cv_path(X, y, alphas=20, penalty_factor=lambda X, y: calls.append(len(y)) or 1.0)
    assert len(result.alphas) > 20
    assert calls == [80, *[64] * 5]


X, Y = correlated(20, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_path(X, Y, penalty_factor=np.inf, lower=0.5), "lower must allow that"),
        (lambda: fit_path(X, Y, penalty_factor=-np.inf), "must be non-negative"),
        (lambda: fit_path(X, Y, penalty_factor=lambda X, y: None), "must return the factors"),
        (lambda: fit_path(X, Y, penalty_factor=lambda X, y: [1, 2]), "each of the 4 columns"),
        (lambda: cv_path(X, Y, penalty_factor=lambda X, y: len(y) - 18), "it is -2 for column 0"),
        (lambda: fit_path(Moments().update(X, Y), penalty_factor=best_three), "rows are in memory"),
        (lambda: regfast.Lasso(penalty_factor=best_three).partial_fit(X, Y), "rows are in memory"),
        (lambda: ridge_path(X, Y, penalty_factor=best_three), "leave-one-out"),
        (lambda: regfast.RidgeCV(penalty_factor=best_three).fit(X, Y), "needs an explicit cv"),
    ],
)
def test_what_cannot_work_is_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
