"""Out-of-fold predictions, shuffled folds, and the errors of class probabilities."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.model_selection import KFold, ShuffleSplit, StratifiedKFold
from support.problems import correlated

import regfast
from regfast import cv_path, fit_path

X, y = correlated(62, 5, effects=3)
y = y / y.std()
WEIGHTS, OFFSET, FOLDS = np.arange(62.0) % 4, np.sin(np.arange(62)), np.arange(62) % 3
GRADES = np.array(["mid", "low", "high"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
TARGETS = {
    "gaussian": y,
    "binomial": y > 0,
    "multinomial": GRADES,
    "poisson": np.exp(y).round(),
    "cox": regfast.survival(np.exp(-y + OFFSET), np.arange(62) % 5 != FOLDS),
}
GRID = {"alphas": [0.2, 0.05]}


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("family", [*TARGETS, "targets"])
def test_each_row_is_predicted_by_the_fit_that_lacked_it(family, storage):
    options = GRID | {"standardize": True, "tol": 1e-10}
    options |= {"family": family} if family in TARGETS else {"multi_task": True}
    target = TARGETS.get(family, np.column_stack([y, X[:, 0] - y]))
    offset = OFFSET
    if width := {"multinomial": 3, "targets": 2}.get(family):
        offset = np.outer(OFFSET, np.arange(width))
    got = cv_path(
        storage(X), target, cv=FOLDS, keep=True, sample_weight=WEIGHTS, offset=offset, **options
    ).held_out
    for test in (fold == FOLDS for fold in range(3)):
        path = fit_path(
            X[~test], target[~test], sample_weight=WEIGHTS[~test], offset=offset[~test], **options
        )
        want = path.decision_function(X[test], offset=offset[test])
        assert_allclose(got[test], want, atol=1e-7, strict=True)


def test_the_predictions_grow_with_the_grid():
    result = cv_path(X[:60], X[:60] @ [1e5, 1, 2, 0, 0] + y[:60], alphas=10, keep=True)
    errors = (result.held_out.T - X[:60] @ [1e5, 1, 2, 0, 0] - y[:60]) ** 2
    assert len(result.alphas) > 10
    assert_allclose(errors.mean(axis=1), result.mean, rtol=1e-6)
    assert cv_path(X, y, **GRID).held_out is None
    short = cv_path(X, y, max_nonzero=2, keep=True)
    assert short.held_out.shape == (62, len(short.alphas))


def test_a_row_has_the_mean_of_its_folds_or_nothing():
    splits = list(ShuffleSplit(4, test_size=0.3, random_state=0).split(X))
    each = np.ma.masked_all((4, 62, 2))
    for out, (train, test) in zip(each, splits, strict=True):
        out[test] = fit_path(X[train], y[train], **GRID).predict(X[test])
    assert {0, 1, 2} <= set(each.count(axis=0).flat)
    got = cv_path(X, y, cv=splits, keep=True, **GRID).held_out
    assert_allclose(got, each.mean(axis=0).filled(np.nan), atol=1e-12)


@pytest.mark.parametrize("is_lazy", [False, True], ids=["memory", "dask"])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "poisson"])
def test_a_seed_gives_the_folds_of_scikit_learn(family, is_lazy):
    options, target = GRID | {"family": family, "tol": 1e-8}, TARGETS[family]
    splitter = StratifiedKFold if family.endswith("nomial") else KFold
    want = cv_path(X, target, cv=splitter(3, shuffle=True, random_state=7), **options)
    data = (da.from_array(X, (40, 5)), da.from_array(target, 40)) if is_lazy else (X, target)
    got = cv_path(*data, cv=3, random_state=7, **options)
    assert_allclose(got.fold_errors, want.fold_errors, rtol=1e-6)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_drawn_from(make):
    first, again, second = (
        cv_path(X, y, random_state=generator, **GRID).mean
        for generator in (make(1), *[make(1)] * 2)
    )
    assert_array_equal(first, again)
    assert (first != second).all()


def test_what_cannot_be_shuffled_or_kept_is_refused():
    parts = [regfast.Moments().update(X[k::2], y[k::2]) for k in range(2)]
    for data, options, message in [
        ((X, y), {"cv": KFold(3), "random_state": 0}, "random_state would be ignored"),
        ((X, y), {"cv": FOLDS, "random_state": 0}, "random_state would be ignored"),
        ((X, y), {"random_state": -1}, "'random_state' parameter"),
        ((parts,), {"random_state": 0}, "cannot shuffle Moments"),
        ((parts,), {"keep": True}, "needs the rows in memory"),
        ((da.from_array(X), y), {"keep": True}, "needs the rows in memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            cv_path(*data, **options)


@pytest.mark.parametrize(("scoring", "power"), [("mse", 2), ("mae", 1)])
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_distances_score_class_probabilities(family, scoring, power):
    target = TARGETS[family]
    options = GRID | {"family": family, "cv": FOLDS, "sample_weight": WEIGHTS, "tol": 1e-8}
    result = cv_path(X, target, scoring=scoring, keep=True, **options)
    if family == "binomial":
        errors = abs(target[:, None] - special.expit(result.held_out)) ** power
    else:
        truth = target[:, None, None] == result.path.classes
        errors = (abs(truth - special.softmax(result.held_out, axis=2)) ** power).sum(axis=2)
    assert_allclose(result.mean, np.average(errors, axis=0, weights=WEIGHTS))
    lazy = cv_path(da.from_array(X, (40, 5)), target, scoring=scoring, **options)
    assert_allclose(lazy.mean, result.mean, rtol=1e-6)
