"""`Moments` and `partial_fit`: the fit on all rows, whatever the chunks, or a clear refusal."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import TimeSeriesSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags
from support.streamed import (
    NAMES,
    TARGETS,
    WEIGHTS,
    N,
    P,
    X,
    assert_same_cv,
    assert_same_model,
    assert_same_path,
    y,
)

import regfast
from regfast import ElasticNet, Lasso, Moments, Ridge, cv_path, fit_path, ridge_path

CHUNKS = np.split(np.arange(N), [0, 1, 4, 150, 150, 290])
FRAME = pd.DataFrame(X, columns=NAMES)
FOLDS = np.arange(N) % 4


def gathered(X=X, y=y, weights=None, store=np.asarray):
    moments = Moments()
    for rows in CHUNKS:
        assert moments.update(store(X[rows]), y[rows], None if weights is None else weights[rows])
    return moments


def by_fold(X=X, y=y, weights=WEIGHTS):
    return [Moments().update(X[k == FOLDS], y[k == FOLDS], weights[k == FOLDS]) for k in range(4)]


@pytest.mark.parametrize(
    "store", [np.asfortranarray, sparse.csr_matrix, sparse.coo_array, pd.DataFrame]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"l1_ratio": 0.3, "standardize": True, "penalty_factor": np.arange(P)},
        {"fit_intercept": False, "lower": 0.0, "max_nonzero": 4},
    ],
)
def test_path_is_that_of_the_rows(store, options):
    path = fit_path(gathered(weights=WEIGHTS, store=store), **options)
    expected = fit_path(X, y, sample_weight=WEIGHTS, **options)
    assert_same_path(path, expected)
    assert_allclose(path.deviance_ratio, expected.deviance_ratio, atol=1e-10)


def test_huge_offsets_cost_nothing():
    exact = np.round(X * 64) / 64
    path = fit_path(gathered(exact + 2.0**40), alphas=[0.1, 0.0])
    lasso = linear_model.Lasso(0.1, tol=1e-14).fit(exact, y)
    least_squares = linear_model.LinearRegression().fit(exact, y)
    assert_allclose(path.coefs, [lasso.coef_, least_squares.coef_], atol=1e-11)


def test_adding_merges_and_changes_neither_side():
    parts = by_fold()
    before = pickle.dumps(parts)
    expected = fit_path(X, y, sample_weight=WEIGHTS)
    for total in sum(parts), (parts[3] + parts[1]) + (Moments() + parts[0] + parts[2]):
        assert_same_path(fit_path(total), expected)
        assert (total.n_samples, total.total_weight) == (N, pytest.approx(WEIGHTS.sum()))
    for alias in sum(parts[:1]), parts[0] + Moments(), Moments() + parts[0]:
        assert alias.update(X, y) is alias
    assert pickle.dumps(parts) == before
    with pytest.raises(TypeError):
        1 + parts[0]


def test_repr_and_pickle():
    assert repr(Moments()) == "Moments(empty)"
    moments = Moments().update(FRAME, TARGETS, 0.5)
    assert repr(moments) == "Moments(rows: 403, weight: 201.5, features: 7, targets: 3)"
    stored = pickle.dumps(moments)
    assert not [text for _, text, _ in pickletools.genops(stored) if "regfast." in str(text)]
    assert len(stored) < 2000
    assert_same_path(
        ridge_path(pickle.loads(stored)), ridge_path(FRAME, TARGETS, sample_weight=0.5)
    )


def test_chunks_without_rows_or_weight_add_nothing():
    moments = Moments().update(X[:0], y[:0], WEIGHTS[:0])
    with pytest.raises(ValueError, match="hold no rows"):
        fit_path(moments)
    with pytest.raises(ValueError, match="hold no rows"):
        fit_path(Moments())
    with pytest.raises(ValueError, match="all zero"):
        fit_path(moments.update(X * 1e9, y, 0))
    assert_same_path(fit_path(moments.update(X, y).update(X, -y, 0)), fit_path(X, y))


@pytest.mark.native
def test_single_precision_chunks_are_summed_in_double():
    single = X.astype(np.float32)
    moments, expected = gathered(single).update(X[:0], y[:0]), fit_path(single.astype(float), y)
    assert fit_path(moments).coefs.dtype == np.float32
    assert_same_path(fit_path(moments), expected, 1e-6)
    assert_same_path(fit_path(moments.update(X, y, 0)), expected)


def test_names_are_kept_and_used():
    moments = Moments().update(X[:9], y[:9]).update(pl.from_pandas(FRAME[9:]), y[9:])
    factors = pd.Series(np.arange(P), NAMES[::-1])
    path = fit_path(moments, penalty_factor=factors)
    assert_array_equal(path.feature_names, NAMES)
    assert_same_path(path, fit_path(FRAME, y, penalty_factor=factors))


HOLED = FRAME.mask((np.arange(N) == 30)[:, np.newaxis] & (np.arange(P) == 2))
PAIR = pd.DataFrame(TARGETS[:, :2], columns=["u", "v"])
BAD_CHUNKS = [
    ((HOLED, PAIR), "NaN at row 30, column 2"),
    ((HOLED, PAIR, 0), "NaN at row 30, column 2"),
    ((FRAME[NAMES[::-1]], PAIR), "same order"),
    ((FRAME.rename(columns={"a": "z"}), PAIR), "unseen at fit time:\n- z"),
    ((pd.DataFrame(X), PAIR), "unseen at fit time"),
    ((X[:, 1:], PAIR), r"X has 6 features, but \w+ is expecting 7"),
    ((X[:0, 1:], PAIR[:0]), "X has 6 features"),
    ((FRAME, y), "y has 1 target"),
    ((FRAME, PAIR[["v", "u"]]), "y has the columns"),
    ((FRAME, PAIR * np.inf), "y contains infinity"),
    ((FRAME, PAIR, -WEIGHTS), "cannot be negative"),
    ((FRAME, PAIR, 1e308), "beyond double precision"),
]


@pytest.mark.parametrize(("chunk", "message"), BAD_CHUNKS)
@pytest.mark.parametrize("make", [lambda: Moments().update, lambda: Lasso().partial_fit])
def test_bad_chunk_changes_nothing(make, chunk, message):
    add = make()
    before = pickle.dumps(owner := add(FRAME, PAIR))
    with pytest.raises(ValueError, match=message):
        add(*chunk)
    assert pickle.dumps(owner) == before


def test_too_many_columns_are_refused_with_their_memory():
    wide = sparse.csr_array((3, 100_000))
    for add in Moments().update, Ridge().partial_fit:
        with pytest.raises(ValueError, match=r"80\.0 GB.* limit is 20,000 columns"):
            add(wide, y[:3])
    with pytest.raises(ValueError, match=r"5 parts.* 4\.0 GB.* 8,944 columns"):
        cv_path([Moments().update(wide[:0, :10_000], y[:0])] * 5)


@pytest.mark.parametrize("options", [{}, {"standardize": True, "l1_ratio": 0.5, "max_nonzero": 4}])
@pytest.mark.parametrize("weights", [WEIGHTS, WEIGHTS * (FOLDS != 0)])
def test_list_is_cross_validated_one_a_fold(options, weights):
    expected = cv_path(X, y, cv=FOLDS, sample_weight=weights, **options)
    assert_same_cv(cv_path(by_fold(weights=weights), **options), expected)


def test_splitter_takes_each_of_the_list_for_a_row():
    pairs = [(k > FOLDS, k == FOLDS) for k in (2, 3)]
    expected = cv_path(X, y, cv=pairs, sample_weight=WEIGHTS)
    assert_same_cv(cv_path(by_fold(), cv=TimeSeriesSplit(2)), expected)


@pytest.mark.native
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_grid_grows_for_a_column_in_small_units_and_not_for_noise(fit_intercept):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(N, 3))
    for effect in 0, 1:
        data = Z * [1, 1, 1e-6], Z @ [1, 0.5, effect] + rng.normal(size=N)
        result = cv_path(by_fold(*data, np.ones(N)), fit_intercept=fit_intercept)
        assert (len(result.alphas) > 100) == bool(effect)
        assert_same_cv(result, cv_path(*data, cv=FOLDS, fit_intercept=fit_intercept), 1e-7)


@pytest.mark.native
@pytest.mark.parametrize("targets", [y, TARGETS])
@pytest.mark.parametrize(
    "options", [{"standardize": True}, {"penalty_matrix": np.diff(np.eye(P), axis=0)}]
)
def test_ridge_path_has_all_that_needs_no_rows(targets, options):
    path = ridge_path(gathered(y=targets, weights=WEIGHTS), **options)
    expected = ridge_path(X, targets, sample_weight=WEIGHTS, **options)
    assert_same_path(path, expected)
    for name in "dof", "mse", "gcv", "penalties":
        assert_allclose(getattr(path, name), getattr(expected, name), rtol=1e-8)
    assert path.select("gcv") == pytest.approx(expected.select("gcv"))
    assert "gcv" in repr(path)
    assert "loo" not in repr(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: fit_path(m, y), "takes no y"),
        (lambda m: fit_path(m, offset=y), "subtract it from y"),
        (lambda m: ridge_path(m, sample_weight=WEIGHTS), "pass it to Moments.update"),
        (lambda m: cv_path([m, m], groups=[0, 1]), "takes no groups"),
        (lambda m: fit_path(m, family="poisson"), "squared loss alone"),
        (lambda m: cv_path([m, gathered()], scoring="mae"), "'mae' needs the rows"),
        (lambda m: cv_path([m, gathered()], scoring=max), "'max' needs the rows"),
        (lambda m: cv_path([m, gathered()], cv=3), "each of the 2 Moments is one"),
        (lambda m: cv_path(m), "list of 2 or more"),
        (lambda m: cv_path([m, X]), "list of 2 or more"),
        (lambda m: fit_path([m, m]), "Pass their sum"),
        (lambda m: fit_path(gathered(y=TARGETS)), "one target"),
        (lambda m: ridge_path(m).loo, "Leave-one-out needs the rows"),
        (lambda m: ridge_path(m).select(), "Leave-one-out needs the rows"),
        (lambda m: ridge_path(m).leverage(X, 1.0), "Leverage needs the rows"),
        (lambda m: Lasso().fit(m, y), "Moments go to fit_path"),
        (lambda m: Lasso(precompute=X.T @ X).partial_fit(X, y), "cannot be a Gram matrix"),
        (lambda m: fit_path(X), "requires y"),
    ],
)
def test_what_moments_cannot_do_is_named(call, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        call(gathered())


@pytest.mark.parametrize("units", [1.0, np.geomspace(1e-2, 1e3, X.shape[1])])
def test_grid_does_not_grow_into_the_rounding_of_a_perfect_fit(units):
    rows, exact = X * units, X.sum(axis=1)
    folds = [Moments().update(rows[k::5], exact[k::5]) for k in range(5)]
    result = cv_path(folds)
    assert 100 < len(result.alphas) < len(cv_path(rows, exact).alphas)
    assert_allclose(result.path.coefs[-1] * units, 1, rtol=1e-3)
    expected = cv_path(rows, exact, cv=np.arange(N) % 5, alphas=result.alphas)
    assert_allclose(result.fold_errors, expected.fold_errors, rtol=1e-4)


@pytest.mark.native
def test_what_moments_cannot_resolve_gives_one_warning():
    t = np.linspace(0, 10, N)
    powers, wave = t[:, np.newaxis] ** np.arange(1, 14), np.sin(3 * t)
    assert fit_path(powers, wave, alphas=[0.0]).converged.all()
    calls = [
        lambda: fit_path(gathered(powers, wave), alphas=[1e15, 0.0]).converged.tolist(),
        lambda: ridge_path(gathered(powers, wave), alphas=[1e40, 0.0]).converged.tolist(),
        lambda: Ridge(0).partial_fit(powers, wave) and [True, False],
        lambda: cv_path(by_fold(y=X[:, 0]), alphas=[1e-9]) and [True, False],
    ]
    for call in calls:
        with pytest.warns(ConvergenceWarning, match="nearly collinear.*Raise alpha") as caught:
            assert call() == [True, False]
        assert len(caught) == 1
        assert "number of iterations" not in str(caught[0].message)


MODELS = [
    Lasso(0.05),
    ElasticNet(0.1, standardize=True, positive=True),
    Ridge(30.0),
    Ridge(30.0, fit_intercept=False, lower=0.0),
]


@pytest.mark.native
@pytest.mark.parametrize(
    ("model", "targets"),
    [(model, targets) for model in MODELS for targets in (y, y[:, np.newaxis], TARGETS)]
    + [(Ridge([1.0, 50.0, 1.0], upper=upper), TARGETS) for upper in (None, 0.1)],
)
def test_partial_fit_is_the_fit_on_all_rows_so_far(model, targets):
    growing = clone(model)
    assert not hasattr(growing.partial_fit(X[:0], targets[:0]), "coef_")
    for rows in CHUNKS[1:]:
        growing.partial_fit(FRAME.iloc[rows], targets[rows], WEIGHTS[rows])
        seen = slice(end := rows[-1] + 1 if len(rows) else 150)
        assert_same_model(growing, clone(model).fit(FRAME[seen], targets[seen], WEIGHTS[seen]))
    assert end == N


def test_partial_fit_starts_from_the_last_fit():
    model = Lasso(0.01).partial_fit(X, y)
    assert model.n_iter_ > 0
    assert model.partial_fit(X, y).n_iter_ == 0


PUBLIC = [getattr(regfast, name) for name in regfast.__all__]


@pytest.mark.parametrize("estimator", [each for each in PUBLIC if hasattr(each, "partial_fit")])
def test_fit_keeps_no_moments_so_partial_fit_is_then_refused(estimator):
    wide = np.random.default_rng(0).normal(size=(N, 100))
    target = y if get_tags(estimator()).target_tags.single_output else y[:, np.newaxis]
    model = estimator().partial_fit(wide, target)
    looked_up_before = model.partial_fit
    assert len(pickle.dumps(model)) > 80_000
    assert len(fitted := pickle.dumps(model.fit(wide, target))) < 3000
    assert not hasattr(model, "partial_fit")
    for call in lambda: model.partial_fit(wide, target), lambda: looked_up_before(wide, target):
        with pytest.raises(ValueError, match="nothing of its earlier rows"):
            call()
    assert pickle.dumps(model) == fitted
    model = clone(model).partial_fit(X[:200], target[:200])
    restored = pickle.loads(pickle.dumps(model))
    assert_same_model(restored.partial_fit(X[200:], target[200:]), clone(model).fit(X, target))


def test_failed_solve_forgets_its_chunk():
    model = Ridge().partial_fit(X[:200], y[:200])
    with pytest.raises(ValueError, match="it holds 2 for 1"):
        model.set_params(alpha=[1, 2]).partial_fit(X[200:], y[200:])
    model.set_params(alpha=1.0).partial_fit(X[200:], y[200:])
    assert_same_model(model, Ridge().fit(X, y))


def test_weights_are_routed_to_partial_fit():
    with sklearn.config_context(enable_metadata_routing=True):
        model = MultiOutputRegressor(Ridge().set_partial_fit_request(sample_weight=True))
        model.partial_fit(X, TARGETS, sample_weight=WEIGHTS)
    assert_allclose(model.predict(X), Ridge().fit(X, TARGETS, WEIGHTS).predict(X))
    assert not hasattr(regfast.RidgeClassifier, "partial_fit")
