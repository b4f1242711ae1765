"""Multinomial models of Dask input agree with tightly converged fits in memory."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit
from support.streamed import (
    WEIGHTS,
    N,
    X,
    assert_same_cv,
    assert_same_model,
    assert_same_path,
    lazy,
    lazy_frame,
    never_read,
    watched,
)

from regfast import LogisticRegression, cv_path, fit_path

_rng = np.random.default_rng(14)
OFFSETS = _rng.normal(size=(N, 4)) + np.arange(4)
_scores = (X[:, :4] - 2) * [1, -1, 0.5, 0] + _rng.gumbel(size=(N, 4))
LABELS = np.array(["oak", "ash", "yew", "elm"])[_scores.argmax(axis=1)]
# Only the last chunk, and the last of three consecutive folds, holds a yew.
LATE = np.where((LABELS == "yew") & (np.arange(N) < 300), "oak", LABELS)
NO_ELM = WEIGHTS * (LABELS != "elm")
HALVES = (150, 0, 253)

pytestmark = pytest.mark.usefixtures("_dask_in_this_thread")


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (LABELS, {}),
        (LABELS == "oak", {"l1_ratio": 0.5}),
        (LATE, {"sample_weight": WEIGHTS, "offset": OFFSETS, "standardize": True}),
        (LABELS, {"sample_weight": NO_ELM, "l1_ratio": 0.5, "fit_intercept": False}),
        (LATE, {"fit_intercept": False, "l1_ratio": 0.3, "upper": 0.5, "offset": OFFSETS}),
        (LABELS, {"penalty_factor": np.arange(7), "max_nonzero": 14}),
    ],
)
def test_path_is_that_in_memory(labels, options):
    options = options | {"family": "multinomial", "alphas": 5, "eps": 0.01}
    path = fit_path(lazy(X), lazy(labels), **options, tol=1e-8)
    expected = fit_path(X, labels, **options, tol=1e-10)
    assert_same_path(path, expected, 1e-6)
    assert_allclose(path.deviance_ratio, expected.deviance_ratio, atol=1e-7)
    assert_array_equal(path.classes, expected.classes)


def test_sparse_blocks_huge_means_and_lazy_offsets():
    options = {"y": LABELS, "family": "multinomial", "alphas": [0.01]}
    expected = fit_path(X, **options, offset=OFFSETS, tol=1e-10)
    blocks, offset = lazy(X).map_blocks(sparse.csr_array), da.from_array(OFFSETS, (100, 3))
    path = fit_path(blocks, **options, offset=offset)
    assert_same_path(path, expected, 1e-5)
    assert_allclose(
        fit_path(lazy(X + 1e7), **options, offset=offset).coefs, expected.coefs, 0, 1e-5
    )
    lazy_classes = path.predict(blocks, offset=offset)
    assert_array_equal(lazy_classes.compute(), path.predict(X, offset=OFFSETS))


@pytest.mark.native
@pytest.mark.parametrize(
    "options",
    [
        {"cv": 3},
        {"cv": 2, "scoring": "accuracy", "sample_weight": WEIGHTS},
        {"cv": np.arange(N) % 2, "offset": OFFSETS, "sample_weight": WEIGHTS},
        {"cv": ShuffleSplit(2, random_state=0), "standardize": True},
    ],
)
def test_cross_validation_is_that_in_memory(options):
    options = options | {"family": "multinomial", "alphas": 4, "eps": 0.03}
    result = cv_path(lazy(X, HALVES), lazy(LABELS), **options, tol=1e-8)
    assert_same_cv(result, cv_path(X, LABELS, **options, tol=1e-10), 1e-6)


@pytest.mark.parametrize("cv", [KFold(3), np.arange(N) // 140])
def test_class_that_a_fold_never_trains_on_is_left_out_of_its_scores(cv):
    options = {"family": "multinomial", "alphas": [0.1, 0.02], "cv": cv, "sample_weight": WEIGHTS}
    with pytest.warns(UserWarning, match="In 1 of 3 folds"):
        result = cv_path(lazy(X, HALVES), LATE, **options, tol=1e-8)
    with pytest.warns(UserWarning, match="In 1 of 3 folds"):
        assert_same_cv(result, cv_path(X, LATE, **options, tol=1e-10), 1e-6)


def test_grid_grows_for_a_column_in_small_units():
    small = np.c_[X[:, :2], 1e-6 * ((LABELS == "ash") + OFFSETS[:, 0])]
    options = {"y": LABELS, "family": "multinomial", "alphas": 4, "cv": 2, "offset": OFFSETS / 9}
    result = cv_path(lazy(small, (N,)), **options)
    assert len(result.alphas) > 4
    assert_allclose(result.mean, cv_path(small, **options, tol=1e-8).mean, 1e-5)


@pytest.mark.native
@pytest.mark.parametrize(
    ("model", "weights"),
    [
        (LogisticRegression(), None),
        (LogisticRegression(class_weight="balanced"), WEIGHTS),
        (LogisticRegression(class_weight={"ash": 3, "yew": 0.5}, C=0.1, l1_ratio=1), WEIGHTS),
        (LogisticRegression(C=np.inf, fit_intercept=False), None),
    ],
)
def test_estimator_fits_predicts_and_scores_as_in_memory(model, weights):
    frame, series = lazy_frame(X, 3), lazy_frame(LATE, 3)
    fitted, table = clone(model).fit(frame, series, weights), frame.compute()
    assert_same_model(fitted, clone(model).set_params(tol=1e-10).fit(table, LATE, weights), 1e-5)
    assert_array_equal(fitted.predict(frame).compute(), fitted.predict(table))
    assert_allclose(fitted.predict_proba(frame).compute(), fitted.predict_proba(table))
    assert fitted.score(frame, series) == pytest.approx(fitted.score(table, LATE))


@pytest.mark.parametrize(("class_weight", "weights"), [("balanced", NO_ELM), ({"elm": 0}, None)])
def test_class_without_weight_has_no_probability(class_weight, weights):
    """Its intercept stands for minus infinity, so only the probabilities can be compared."""
    model = LogisticRegression(class_weight=class_weight, l1_ratio=0.5, tol=1e-9)
    fitted, expected = (clone(model).fit(rows, LABELS, weights) for rows in (lazy(X), X))
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-7)
    assert_allclose(fitted.predict_proba(X), expected.predict_proba(X), atol=1e-7)
    assert fitted.predict_proba(X)[:, fitted.classes_ == "elm"].max() < 1e-12


def test_too_large_a_hessian_is_refused_after_one_pass_at_most():
    with pytest.raises(ValueError, match="may have 20,000 coefficients"):
        fit_path(never_read(np.zeros((N, 10_000))), LABELS, family="multinomial")
    reads = []
    with pytest.raises(ValueError, match="99 columns and at least 201 classes"):
        LogisticRegression().fit(watched(np.zeros((N, 99)), reads.append, (N,)), np.arange(N))
    assert reads == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "binomial"}, "takes 2 classes, but y has 4"),
        ({"family": "multinomial", "offset": OFFSETS[:, :3]}, "one value a row and class"),
        ({"family": "multinomial", "offset": 1.0}, "one value a row and class"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit_path(lazy(X), LABELS, **options)


def test_class_that_appears_in_a_later_pass_is_refused():
    labels = np.arange(N) % 3
    y = da.map_blocks(lambda: np.add(labels, 1, out=labels), chunks=((N,),), meta=labels[:0])
    with pytest.raises(ValueError, match="change between passes"):
        fit_path(lazy(X, (N,)), y, family="multinomial")
