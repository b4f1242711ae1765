"""Dask input of every layout: the fit in memory, from one read, or a refusal without any."""

import inspect
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from support.streamed import (
    NAMES,
    OFFSET,
    ROWS,
    TARGETS,
    WEIGHTS,
    N,
    X,
    Y,
    assert_same_cv,
    assert_same_model,
    assert_same_path,
    lazy,
    lazy_frame,
    never_read,
    watched,
    y,
)

import regfast
from regfast import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LogisticRegression,
    Moments,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeCV,
    cv_path,
    fit_path,
    ridge_path,
)

FRAME = pd.DataFrame(X, columns=NAMES)
LABELS = np.array(list("zxy"))[np.arange(N) ** 2 % 7 % 3]

pytestmark = pytest.mark.usefixtures("_dask_in_this_thread")


def unknown(values, rows=ROWS):
    return lazy(values, rows)[lazy(np.ones(N, bool), rows)]


LAYOUTS = {
    "alike": (lazy, lazy),
    "in memory": (lazy, pd.Series),
    "other chunks": (lazy, lambda v: lazy(v, (50, 0, 70, 3, 3, 277, 0))),
    "column blocks": (lambda X: da.from_array(X, (150, 3)), da.from_array),
    "sparse": (lambda X: da.from_array(X, (150, 4)).map_blocks(sparse.csr_matrix), lazy),
    "unknown": (unknown, unknown),
    "unknown and unlike": (unknown, lambda v: unknown(v, ROWS[::-1])),
    "frame": (lazy_frame, lazy_frame),
    "frame and list": (lazy_frame, list),
    "frame and array": (lazy_frame, lazy),
    "array and series": (lazy, lambda v: lazy_frame(v, 3)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_fit_in_memory(layout):
    matrix, vector = LAYOUTS[layout]
    given = {"y": y, "sample_weight": WEIGHTS, "offset": OFFSET}
    chunked = {name: vector(values) for name, values in given.items()}
    path = fit_path(matrix(X), **chunked)
    assert_same_path(path, fit_path(X, **given))
    assert_same_cv(cv_path(matrix(X), **chunked), cv_path(X, **given))
    predictions = path.predict(matrix(X), offset=vector(OFFSET))
    if layout != "unknown and unlike":
        assert_allclose(predictions.compute(), path.predict(X, offset=OFFSET))


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (Lasso(0.05), y),
        (ElasticNet(0.1, standardize=True, positive=True), TARGETS),
        (Ridge([1.0, 9.0, 90.0], upper=0.5), TARGETS),
        (LassoCV(rule="1se"), y),
        (ElasticNetCV(l1_ratio=[0.2, 1], cv=3, fit_intercept=False, eps=1e-5), y),
        (RidgeCV([100, 1, 10], cv=4), y),
        (RidgeCV([1, 30, 1e3], cv=LABELS, alpha_per_target=True, rule="1se"), TARGETS),
        (RidgeCV(cv=TimeSeriesSplit(3), scoring="neg_mean_squared_error", positive=True), TARGETS),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS * (np.arange(N) < 300)])
def test_estimators_fit_as_in_memory(model, targets, weights):
    fitted = clone(model).fit(lazy_frame(X), lazy(targets), weights)
    assert_same_model(fitted, clone(model).fit(FRAME, targets, weights))


def test_ridge_path_update_and_partial_fit_take_dask_input():
    expected = ridge_path(X, TARGETS, sample_weight=2)
    assert_same_path(ridge_path(lazy(X), lazy(TARGETS), sample_weight=2), expected)
    moments = Moments().update(X[:9], TARGETS[:9], 2).update(lazy(X)[9:], TARGETS[9:], 2)
    assert_same_path(ridge_path(moments), expected)
    model = Ridge().partial_fit(lazy(X)[:200], lazy(y)[:200]).partial_fit(X[200:], y[200:])
    assert_same_model(model, Ridge().fit(X, y))


def test_single_precision_stays_single():
    single = X.astype(np.float32)
    model = Lasso(0.1).fit(lazy(single), y)
    assert_same_model(model, Lasso(0.1).fit(single, y), 1e-6)
    assert model.predict(lazy(single)).compute().dtype == np.float32


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (7, None),
        (LABELS, None),
        (KFold(4, shuffle=True, random_state=0), None),
        (ShuffleSplit(4, train_size=0.5, test_size=0.2, random_state=0), None),
        (GroupKFold(3), np.arange(N) // 20),
        ([(np.arange(300) // 2, np.arange(N) // 3 + 200), (LABELS == "x", [5, 6])], None),
    ],
)
def test_folds_hold_the_rows_that_they_would_in_memory(cv, groups):
    result = cv_path(lazy(X), lazy(y), cv=cv, groups=groups)
    assert_same_cv(result, cv_path(X, y, cv=cv, groups=groups))


@pytest.mark.parametrize("store", [lazy, lazy_frame])
def test_fold_labels_may_be_lazy_too(store):
    model = LassoCV(cv=store(LABELS)).fit(lazy(X), y)
    assert_same_model(model, LassoCV(cv=LABELS).fit(X, y))


def test_groups_are_routed_to_the_splitter():
    model, groups = LassoCV(cv=GroupKFold(3)), np.arange(N) // 20
    with sklearn.config_context(enable_metadata_routing=True):
        fitted = clone(model).fit(lazy(X), lazy(y), groups=groups)
        assert_same_model(fitted, model.fit(X, y, groups=groups))


@pytest.mark.parametrize(
    "fit",
    [Lasso().fit, LassoCV().fit, RidgeCV(cv=ShuffleSplit(3)).fit, fit_path, ridge_path, cv_path],
)
def test_source_of_x_and_y_is_read_once(fit):
    reads = Counter()
    table = watched(
        np.c_[X * np.r_[1e-6 if fit is cv_path else 1, np.ones(6)], y], lambda k: reads.update([k])
    )
    result = fit(table[:, :-1], table[:, -1])
    assert {reads[k] for k in np.flatnonzero(ROWS)} == {1}
    assert fit is not cv_path or len(result.alphas) > 100


def test_frame_is_read_once_and_counted_only_for_a_count_of_folds():
    reads, table = Counter(), FRAME.assign(y=y, w=WEIGHTS)

    def read(k):
        reads.update([k])
        return table[k * 150 : (k + 1) * 150]

    frame = dd.from_map(read, range(3), meta=table[:0])
    Lasso().fit(frame[NAMES], frame["y"], frame["w"])
    assert reads == {0: 1, 1: 1, 2: 1}
    LassoCV().fit(frame[NAMES], frame["y"], frame["w"])
    assert reads == {0: 3, 1: 3, 2: 3}


def test_parquet_folder_with_a_filter(tmp_path):
    table = FRAME.assign(y=y, g=(X[:, 6] > 2), note="text")
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    frame, table = frame[frame["a"] > 1], table[table["a"] > 1]
    model = LassoCV().fit(frame[NAMES], frame["y"])
    assert_same_model(model, LassoCV().fit(table[NAMES], table["y"]))
    assert_allclose(model.predict(frame[NAMES]).compute(), model.predict(table[NAMES]))
    with pytest.raises(ValueError, match="Column 'note' of X holds text"):
        fit_path(frame.drop(columns="y"), frame["y"])


@pytest.mark.parametrize(
    "reorder",
    [
        lambda frame: frame.shuffle("key"),
        lambda frame: frame.set_index("key"),
        lambda frame: frame.merge(frame[["key"]].drop_duplicates(), broadcast=False),
    ],
)
def test_rows_in_no_fixed_order_are_paired_or_refused(reorder):
    table = FRAME.assign(y=y, high=y > 5, key=np.arange(N) % 9, fold=np.arange(N) % 2)
    frame = reorder(dd.from_pandas(table, 3))
    rows, glm = frame[NAMES], {"family": "binomial", "alphas": [0.1]}
    assert_same_path(cv_path(rows, frame["y"], cv=KFold(3)).path, fit_path(X, y))
    result = cv_path(rows, frame["high"], cv=frame["fold"], **glm)
    assert_same_cv(result, cv_path(X, y > 5, cv=table["fold"], **glm), 1e-5)
    for call in (
        lambda: fit_path(rows.values, frame["y"].values),
        lambda: fit_path(rows, y),
        lambda: fit_path(lazy(X), frame["y"]),
        lambda: cv_path(rows, frame["y"], cv=LABELS),
        lambda: cv_path(rows, frame["y"], cv=GroupKFold(3), groups=LABELS),
        lambda: cv_path(rows, frame["high"], **glm),
    ):
        with pytest.raises(ValueError, match="order the rows anew"):
            call()


def spoiled(values, value=np.nan):
    copy = values.copy()
    copy[(300, 2)[: values.ndim]] = value
    return copy


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit_path(lazy(spoiled(X)), y), "chunk 5: .* NaN at row 300, column 2"),
        (lambda: cv_path(lazy(spoiled(X)), y, cv=LABELS), "NaN at row 300, column 2"),
        (lambda: cv_path(lazy_frame(X), lazy_frame(spoiled(y))), "y contains NaN at index 300"),
        (lambda: fit_path(unknown(spoiled(X)), unknown(y)), "chunk 5, counting.* at row 97,"),
        (lambda: fit_path(lazy(X), y, sample_weight=spoiled(WEIGHTS, -1)), "-1 at index 300"),
        (lambda: fit_path(lazy(X), y, sample_weight=0), "all zero"),
        (lambda: fit_path(lazy(X, (N,)), y, sample_weight=1e308), "beyond double precision"),
        (lambda: fit_path(lazy(X)[:0], y[:0]), "hold no rows"),
        (lambda: fit_path(lazy_frame(X), lazy_frame(y[1:])), "403 rows, but y has 402"),
        (lambda: fit_path(lazy(X), y, offset=OFFSET[1:]), "offset has 402 values"),
        (lambda: cv_path(lazy(X), y, cv=LABELS[1:]), "cv has 402 values"),
        (lambda: cv_path(lazy(X), y, cv=lazy(spoiled(y.round()))), "labels in cv are missing"),
        (lambda: cv_path(lazy(X), y, cv=500), "only n_samples=403"),
        (lambda: fit_path(lazy(np.ma.masked_invalid(spoiled(X))), y), "masked value at row 300"),
    ],
)
def test_bad_data_is_named_with_its_row(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: RidgeCV().fit(X, y), "Leave-one-out needs the rows"),
        (lambda X, y: RidgeCV(cv=3, scoring="max_error").fit(X, y), "needs the rows"),
        (lambda X, y: cv_path(X, y, scoring="mae"), "needs the rows"),
        (lambda X, y: cv_path(X, y, family="binomial", scoring="roc_auc"), "needs the rows"),
        (lambda X, y: cv_path(X, y, cv=LeaveOneOut()), "more than 256 parts"),
        (lambda X, y: cv_path(X, y, cv=StratifiedKFold()), "splitter reads the values of y"),
        (lambda X, y: cv_path(X, y, cv=GroupKFold(), groups=y), "collection for groups"),
        (lambda X, y: cv_path(FRAME, OFFSET, cv=y), "collection for cv"),
        (lambda X, y: RidgeCV(cv=y).fit(FRAME, OFFSET), "collection for cv"),
        (lambda X, y: fit_path(FRAME, OFFSET, offset=y), "collection for offset"),
        (lambda X, y: regfast.lasso_path(X, y), "collection for X"),
        (lambda X, y: regfast.ridge_regression(X, y, 1.0), "collection for X"),
        (lambda X, y: ridge_path(FRAME, OFFSET).leverage(X, 1.0), "collection for X"),
        (lambda X, y: Moments().update(FRAME, y), "collection for y"),
        (lambda X, y: fit_path(dask.delayed(X), y), "must be a Dask frame"),
        (lambda X, y: fit_path(X, y, sample_weight=dd.from_array(y).sum()), "must be a Dask frame"),
        (lambda X, y: fit_path([X[0], X[1]], [0, 1]), "collection for X"),
        (lambda X, y: fit_path(y, y), "X is a vector.*one column a feature"),
        (lambda X, y: fit_path(X), "requires y"),
        (lambda X, y: fit_path(X, X), "one target"),
        (lambda X, y: fit_path(X[:, X[0] > 0], y), "columns of unknown number"),
        (lambda X, y: LassoCV(lower=[0, 1]).fit(X, y), "each of the 7 columns"),
        (lambda X, y: LassoCV().fit(X, y, offset=y), "only as metadata"),
        (lambda X, y: Lasso().fit(da.broadcast_to(X[:, :1], (N, 20_001)), y), r"3\.2 GB"),
        (lambda X, y: LassoCV().fit(da.broadcast_to(X[:, :1], (N, 9000)), y), "8,944 columns"),
        (
            lambda X, y: fit_path(da.broadcast_to(X[:, :1], (N, 20_001)), y, family="binomial"),
            "20,000 columns",
        ),
    ],
)
def test_refusals_read_nothing(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(never_read(X), never_read(y))


PUBLIC = [getattr(regfast, name) for name in regfast.__all__]
ESTIMATORS = [each for each in PUBLIC if hasattr(each, "fit")]
FUNCTIONS = [f for f in PUBLIC if inspect.isfunction(f) and "X" in inspect.signature(f).parameters]
OUT_OF_MEMORY = Lasso, ElasticNet, Ridge, LassoCV, ElasticNetCV, RidgeCV, LogisticRegression
OUT_OF_MEMORY += PoissonRegressor, regfast.GammaRegressor, regfast.TweedieRegressor
MULTI_TASK = [each for each in ESTIMATORS if each.__name__.startswith("MultiTask")]
OUT_OF_MEMORY += fit_path, cv_path, ridge_path, regfast.LinearRegression, *MULTI_TASK


@pytest.mark.parametrize("owner", ESTIMATORS + FUNCTIONS)
@pytest.mark.parametrize("name", ["X", "y", "sample_weight"])
def test_nothing_pulls_dask_input_into_memory(owner, name):
    given = {"X": X, "y": (y > 5) + 1.0, "sample_weight": WEIGHTS}
    if owner in MULTI_TASK:
        given["y"] = given["y"][:, np.newaxis]
    calls = [owner]
    if owner in ESTIMATORS:
        calls = [owner().fit]
        if name != "X":
            target = regfast.survival(y, y > 5) if owner is regfast.CoxRegression else given["y"]
            calls.append(owner().fit(X, target).score)
    elif "alpha" in inspect.signature(owner).parameters:
        given["alpha"] = 1.0
    given[name] = never_read(given[name])
    for call in calls if name != "X" or owner not in OUT_OF_MEMORY else ():
        with pytest.raises(TypeError, match=f"does not take a Dask collection for {name}"):
            call(**given)


@pytest.mark.parametrize(
    ("model", "targets"),
    [
        (Lasso(0.1), y),
        (Ridge(), TARGETS + 1e6),
        (LogisticRegression(), Y["binomial"]),
        (regfast.LogisticRegressionCV(Cs=2, cv=2), LABELS),
        (RidgeClassifier(), (TARGETS > 0) * 1),
        (PoissonRegressor(), Y["poisson"]),
    ],
)
@pytest.mark.parametrize("store", [lazy, lazy_frame])
def test_estimators_predict_lazily_and_score(model, targets, store):
    rows = X if store is lazy else FRAME
    extra = {"offset": OFFSET} if isinstance(model, PoissonRegressor) else {}
    model = clone(model).fit(rows, targets, **extra)
    for name in {"predict", "decision_function", "predict_proba", "predict_log_proba"} & {
        *dir(model)
    }:
        result, expected = (
            getattr(model, name)(store(X), **extra),
            getattr(model, name)(rows, **extra),
        )
        assert (result.dtype, result.shape[1:]) == (expected.dtype, expected.shape[1:])
        same = assert_array_equal if name == "predict" and is_classifier(model) else assert_allclose
        same(result.compute(), expected)
    for weights in None, WEIGHTS * (np.arange(N) > 125):
        expected = model.score(rows, targets, weights, **extra)
        assert model.score(store(X), lazy(targets), weights, **extra) == pytest.approx(
            expected, 1e-9
        )


def test_results_predict_lazily():
    chosen, ridge = cv_path(X, LABELS, family="multinomial", alphas=5), ridge_path(X, TARGETS)
    for method in chosen.predict_proba, chosen.path.decision_function, ridge.predict:
        assert method(never_read(X)).shape == method(X).shape
        assert_allclose(method(lazy(X)).compute(), method(X))
    assert_array_equal(chosen.predict(lazy(X), "1se").compute(), chosen.predict(X, "1se"))


def test_lazy_prediction_checks_at_once_and_outlives_a_refit():
    with pytest.raises(NotFittedError):
        Lasso().predict(never_read(X))
    model = Lasso(0.1).fit(FRAME, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy_frame(X)[NAMES[::-1]])
    with pytest.raises(ValueError, match="needs one to predict"):
        fit_path(X, y, offset=OFFSET).predict(never_read(X))
    predictions, expected = model.predict(lazy_frame(X)), model.predict(FRAME)
    model.fit(FRAME, -y)
    assert_allclose(predictions.compute(), expected)


def test_errors_lost_in_rounding_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="almost perfectly"):
        RidgeCV([1e-6, 1e-7], cv=3).fit(lazy(X), X[:, 0])


def test_constant_target_scores_one_or_zero():
    model = Lasso().fit(X, np.full(N, 0.1))
    assert [model.score(lazy(X), np.full(N, level), WEIGHTS) for level in (0.1, 0.3)] == [1, 0]
