"""Binomial and Poisson models of Dask input agree with tightly converged fits in memory."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ShuffleSplit
from support.streamed import (
    OFFSET,
    WEIGHTS,
    N,
    X,
    Y,
    assert_same_cv,
    assert_same_model,
    assert_same_path,
    lazy,
    lazy_frame,
    watched,
)

from regfast import LogisticRegression, PoissonRegressor, cv_path, fit_path

FAMILIES = ["binomial", "poisson"]
HALVES = (150, 0, 253)

pytestmark = pytest.mark.usefixtures("_dask_in_this_thread")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sample_weight": WEIGHTS * (np.arange(N) > 125), "offset": OFFSET, "standardize": True},
        {"fit_intercept": False, "l1_ratio": 0.3, "upper": 0.5, "offset": 0.5},
        {"offset": 3 * OFFSET + 20, "penalty_factor": np.arange(7), "max_nonzero": 5},
    ],
)
def test_path_is_that_in_memory(family, options):
    path = fit_path(lazy(X), lazy(Y[family]), family=family, alphas=8, **options)
    expected = fit_path(X, Y[family], family=family, alphas=8, tol=1e-10, **options)
    assert_same_path(path, expected, 1e-5)
    assert path.deviance_ratio == pytest.approx(expected.deviance_ratio, abs=1e-5)
    assert np.array_equal(path.classes, expected.classes)


@pytest.mark.parametrize("family", FAMILIES)
def test_sparse_blocks_and_huge_means(family):
    options = {"y": Y[family], "family": family, "alphas": [0.01]}
    expected = fit_path(X, **options, tol=1e-10)
    assert_same_path(fit_path(lazy(X).map_blocks(sparse.csr_array), **options), expected, 1e-5)
    assert fit_path(lazy(X + 1e7), **options).coefs == pytest.approx(expected.coefs, abs=1e-5)


@pytest.mark.native
@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("binomial", {"cv": 4}),
        ("binomial", {"cv": 3, "scoring": "accuracy", "sample_weight": WEIGHTS, "max_nonzero": 4}),
        ("poisson", {"cv": 3, "offset": OFFSET, "sample_weight": np.arange(N) // 140}),
        ("poisson", {"cv": ShuffleSplit(2, random_state=0), "scoring": "mae", "standardize": True}),
    ],
)
def test_cross_validation_is_that_in_memory(family, options):
    options = options | {"family": family, "alphas": 5, "eps": 0.01}
    result = cv_path(lazy(X, HALVES), lazy(Y[family]), **options)
    assert_same_cv(result, cv_path(X, Y[family], tol=1e-10, **options), 1e-5)


@pytest.mark.native
@pytest.mark.parametrize("first", ["ill", "well"])
def test_count_of_folds_is_stratified_whichever_class_comes_first(first):
    labels, options = np.r_[[first], Y["binomial"][1:]], {"family": "binomial", "alphas": [9.0]}
    result = cv_path(lazy(X), labels, cv=7, sample_weight=WEIGHTS, **options)
    assert_same_cv(result, cv_path(X, labels, cv=7, sample_weight=WEIGHTS, **options))


def test_grid_grows_for_a_column_in_small_units():
    small = np.c_[X[:, :3], 1e-6 * ((Y["binomial"] == "ill") + OFFSET)]
    options = {"y": Y["binomial"], "family": "binomial", "alphas": 5, "cv": 2}
    result = cv_path(lazy(small, HALVES), **options)
    assert len(result.alphas) > 5
    assert result.mean == pytest.approx(cv_path(small, **options, tol=1e-8).mean, 1e-5)


@pytest.mark.parametrize(
    ("model", "family", "keywords"),
    [
        (LogisticRegression(), "binomial", {}),
        (LogisticRegression(class_weight="balanced"), "binomial", {"sample_weight": WEIGHTS}),
        (LogisticRegression(class_weight={"ill": 3}, C=0.1, l1_ratio=1), "binomial", {}),
        (LogisticRegression(solver="liblinear", intercept_scaling=0.5), "binomial", {}),
        (LogisticRegression(C=np.inf, fit_intercept=False), "binomial", {}),
        (PoissonRegressor(), "poisson", {}),
        (PoissonRegressor(alpha=0.1, l1_ratio=0.5), "poisson", {"offset": OFFSET}),
    ],
)
def test_estimators_fit_as_in_memory(model, family, keywords):
    frame, series = lazy_frame(X, 3), lazy_frame(Y[family], 3)
    fitted = clone(model).fit(frame, series, **{k: lazy(v) for k, v in keywords.items()})
    expected = clone(model).set_params(tol=1e-10).fit(frame.compute(), Y[family], **keywords)
    assert_same_model(fitted, expected, 1e-5)


@pytest.mark.native
def test_null_model_is_evaluated_once_and_a_warm_start_saves_passes(monkeypatch):
    from regfast import _regfast_core

    points, real = [], _regfast_core.glm_sums
    monkeypatch.setattr(
        _regfast_core, "glm_sums", lambda *given: points.append(given[3].tobytes()) or real(*given)
    )
    model = PoissonRegressor(warm_start=True).fit(lazy(X, (N,)), Y["poisson"], offset=OFFSET)
    cold = len(points)
    assert points.count(points[0]) == 1
    model.fit(lazy(X, (N,)), Y["poisson"], offset=OFFSET)
    assert len(points) - cold < cold


@pytest.mark.native
def test_separable_classes_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="separable"):
        LogisticRegression(C=np.inf).fit(lazy(X, HALVES), X[:, 0] > 2)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (LogisticRegression(solver="liblinear"), np.arange(N) // 150, "an objective for two"),
        (LogisticRegression(), X[:, 0], "continuous"),
        (LogisticRegression(), np.ones(N), "only one class"),
        (LogisticRegression(), np.r_[np.ones(N - 1), np.nan], "NaN at index 402"),
        (LogisticRegression(), np.array(["a"] * (N - 1) + [None]), "some are missing"),
        (LogisticRegression(class_weight={True: 0}), X[:, 0] > 2, "at least 2 classes"),
        (PoissonRegressor(), 300.0 - np.arange(N), "-102 at index 402"),
        (PoissonRegressor(), np.zeros(N), "needs a positive count"),
        (PoissonRegressor(), np.ones((N, 2)), "one target"),
    ],
)
def test_bad_targets_are_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(lazy(X), y)


@pytest.mark.native
def test_interruption_in_a_later_pass_leaves_the_model_as_it_was():
    reads = []

    def on_read(number):
        reads.append(number)
        if len(reads) == 4:
            raise KeyboardInterrupt

    model = PoissonRegressor()
    with pytest.raises(KeyboardInterrupt):
        model.fit(watched(X, on_read, (N,)), Y["poisson"])
    assert vars(model) == vars(PoissonRegressor())
