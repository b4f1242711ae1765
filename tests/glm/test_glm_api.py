"""Classes and counts in the array API: labels, shapes, folds, scores and messages."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from support.glm_table import TARGETS, THREE, TWO, WEIGHTS, WORDS, X

from regfast import cv_path, fit_path

ALPHAS = [1.5, 0.05, 0.01]

SPELLINGS = {
    "negative": lambda y: 7 * y - 5,
    "gaps": lambda y: (3 * y + 2).astype(np.uint8),
    "floats": lambda y: y.astype(np.float32),
    "strings": lambda y: WORDS[y],
    "list": lambda y: WORDS[y].tolist(),
    "categorical": lambda y: pd.Series(WORDS[y], dtype="category"),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "polars": lambda y: pl.Series(WORDS[y]),
    "frame": lambda y: pd.DataFrame({"y": WORDS[y]}),
    "dates": lambda y: np.datetime64("2020-01-01") + y * np.timedelta64(1, "D"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_labels_of_any_type_give_the_same_model(family, spelling):
    y, spell = TARGETS[family], SPELLINGS[spelling]
    want, got = (fit_path(X, each, family=family, alphas=ALPHAS) for each in (y, spell(y)))
    assert_array_equal(got.coefs, want.coefs)
    assert_array_equal(got.classes, np.asarray(spell(want.classes)).ravel())
    assert_array_equal(got.predict(X), got.classes[want.predict(X)])


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("binomial", ["a"] * 4, "only one class: 'a'"),
        ("binomial", [0, 1, 2, 0], "Use family='multinomial'"),
        ("binomial", [0, 1, np.nan, 0], "y contains NaN at index 2"),
        ("binomial", [0, 0.5, 0.5, 0], "continuous"),
        ("binomial", ["a", None, None, "a"], "missing"),
        ("binomial", ["a", np.nan, np.nan, "a"], "missing"),
        ("binomial", pd.Series(["a", "b", pd.NA, "a"], dtype="string"), "missing"),
        ("multinomial", ["a", 1, "b", 1], "mixed types"),
        ("multinomial", np.eye(4), "vector of labels"),
        ("multinomial", [0, 1, 2], "rows, but y has"),
        ("poisson", [0, 1, -2, 0], "y is -2 at index 2"),
        ("poisson", [0, 0, 0, 0], "needs a positive count"),
    ],
)
def test_bad_targets_are_refused(family, y, message):
    with pytest.raises(ValueError, match=message):
        fit_path(X[:4], y, family=family)


def test_a_class_without_weight_is_not_a_second_class():
    with pytest.raises(ValueError, match="positive weight hold only one class: 1"):
        fit_path(X, TWO, family="binomial", sample_weight=TWO)


def test_multinomial_predictions_follow_from_the_coefficients():
    offset = X[:, 2:] / 2
    path = fit_path(X, WORDS[THREE], family="multinomial", alphas=ALPHAS, offset=offset)
    path = pickle.loads(pickle.dumps(path))
    eta = np.einsum("ij,mkj->imk", X, path.coefs) + path.intercepts + offset[:, np.newaxis]
    assert_allclose(path.decision_function(sparse.csr_array(X), offset=offset), eta)
    assert_allclose(path.predict_proba(X, offset=offset), special.softmax(eta, axis=2))
    assert_array_equal(path.predict(X, 0.05, offset=offset), WORDS[eta[:, 1].argmax(axis=1)])
    assert_array_equal(path.n_nonzero, np.count_nonzero(path.coefs, axis=(1, 2)))
    assert "family: multinomial, classes: 3" in repr(path)
    with pytest.raises(ValueError, match=r"a row and class or target: \(121, 3\)"):
        path.predict(X, offset=offset[:, 0])


def test_binomial_probabilities_keep_their_digits_in_the_tails():
    path = fit_path(X, TWO, family="binomial", alphas=ALPHAS)
    eta = path.decision_function(200 * X, 0.01)
    assert_allclose(path.predict_proba(200 * X, 0.01), special.expit(np.c_[-eta, eta]), rtol=1e-12)


def test_poisson_predicts_the_mean_with_its_offset():
    path = fit_path(X, TARGETS["poisson"], family="poisson", alphas=ALPHAS, offset=X[:, 1])
    eta = X @ path.coefs.T + path.intercepts + X[:, [1]]
    assert_allclose(path.predict(X, offset=X[:, 1]), np.exp(eta))
    with pytest.raises(ValueError, match="predict_proba needs classes"):
        path.predict_proba(X, offset=X[:, 1])


def test_empty_columns_keep_their_places_in_every_class():
    spread = np.zeros((len(X), 40))
    spread[:, 3::8] = X
    options = {"family": "multinomial", "alphas": ALPHAS, "l1_ratio": 0.5, "tol": 1e-10}
    got, want = (fit_path(each, THREE, **options) for each in (sparse.csc_array(spread), spread))
    assert_allclose(got.coefs, want.coefs, atol=1e-7)


@pytest.mark.parametrize("count", [2, 5, 7])
def test_a_count_gives_scikit_learns_stratified_folds(count):
    got, want = (
        cv_path(X, THREE, family="multinomial", alphas=ALPHAS, cv=cv).fold_errors
        for cv in (count, StratifiedKFold(count))
    )
    assert_array_equal(got, want)


def held_out_error(scoring, path, alpha, rows, y, offset):
    y, options = y[rows], {"sample_weight": WEIGHTS[rows]}
    predictions = path.predict(X[rows], alpha, offset=offset[rows])
    if path.classes is None:
        loss = metrics.mean_squared_error if scoring == "mse" else metrics.mean_poisson_deviance
        return loss(y, predictions, **options)
    if scoring == "accuracy":
        return 1 - metrics.accuracy_score(y, predictions, **options)
    chances = path.predict_proba(X[rows], alpha, offset=offset[rows])
    if scoring == "roc_auc":
        scores = chances[:, 1] if path.family == "binomial" else chances
        return 1 - metrics.roc_auc_score(y, scores, multi_class="ovr", **options)
    return (2 if scoring == "deviance" else 1) * metrics.log_loss(y, chances, **options)


@pytest.mark.parametrize(
    ("family", "scoring"),
    [
        (family, scoring)
        for family in ("binomial", "multinomial")
        for scoring in ("deviance", "accuracy", "roc_auc", metrics.log_loss)
    ]
    + [("poisson", "deviance"), ("poisson", "mse")],
)
def test_scores_are_those_of_refits(family, scoring):
    y = TARGETS[family] if family == "poisson" else WORDS[TARGETS[family]]
    folds = np.arange(len(y)) % 3
    # Few distinct offsets leave ties among the null model's scores.
    offset = (X[:, 2:] > 0) * [0.3, 0.5, 0.9] if family == "multinomial" else (X[:, 4] > 0) / 2
    options = {"family": family, "alphas": ALPHAS, "offset": offset, "tol": 1e-10, "l1_ratio": 0.9}
    result = cv_path(X, y, cv=folds, scoring=scoring, sample_weight=WEIGHTS, **options)
    for fold in range(3):
        path = fit_path(X, y, sample_weight=WEIGHTS * (folds != fold), **options)
        want = [held_out_error(scoring, path, a, folds == fold, y, offset) for a in ALPHAS]
        assert_allclose(result.fold_errors[:, fold], want, rtol=1e-7)


def test_a_fold_of_one_class_has_no_roc_curve():
    folds = np.where((TWO == 1) & (X[:, 4] > 1), 2, np.arange(len(X)) % 2)
    options = {"family": "binomial", "alphas": ALPHAS, "scoring": "roc_auc"}
    result = cv_path(X, TWO, cv=folds, **options)
    assert np.isnan(result.fold_errors[:, 2]).all()
    assert_allclose(result.mean, np.average(result.fold_errors[:, :2], 1, np.bincount(folds)[:2]))
    assert_array_equal(result.predict_proba(X), result.path.predict_proba(X, result.alpha_min))
    with pytest.raises(ValueError, match="two classes"):
        cv_path(X, TWO, cv=2 * TWO + np.arange(len(X)) % 2, **options)


def test_a_score_of_another_family_is_refused():
    with pytest.raises(ValueError, match="does not apply to family='poisson'"):
        cv_path(X, TWO, family="poisson", scoring="accuracy")


@pytest.mark.parametrize(
    ("family", "cause"), [("binomial", "separable"), ("poisson", "zero counts")]
)
def test_no_finite_optimum_gives_one_warning_with_its_cause(family, cause):
    marked = np.c_[X, (TARGETS[family] == 0) & (X[:, 4] > 0)]
    with pytest.warns(ConvergenceWarning, match=f"{cause}.*Penalise") as seen:
        result = cv_path(marked, TARGETS[family], family=family, alphas=[0.1, 0.0])
    assert len(seen) == 1
    assert result.path.converged.tolist() == [True, False]
    assert np.isfinite(result.path.coefs).all()
