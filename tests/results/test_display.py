"""What results print, as text and in a notebook."""

from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold
from support.problems import correlated

import regfast

X, y = correlated(60, 8, effects=4)
CLASSES = {"y": y > 0, "family": "binomial"}


def page(result):
    return ElementTree.fromstring(result._repr_html_())


def text(result):
    return " ".join(page(result).itertext())


@pytest.mark.parametrize(
    "fit", [regfast.fit_path, regfast.cv_path, regfast.ridge_path, regfast.landweber_path]
)
def test_a_notebook_shows_the_table_that_is_printed(fit):
    result = fit(X, y)
    title, *lines = repr(result).splitlines()
    rows = [[cell.text for cell in row] for row in page(result).iter("tr")]
    assert rows == [line.split() for line in lines]
    assert title.partition("(")[2][:-1] in text(result)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "consecutive rows, not shuffled"),
        ({"random_state": 0}, "shuffled"),
        (CLASSES, "stratified, not shuffled"),
        (CLASSES | {"random_state": 0}, "stratified, shuffled"),
        ({"cv": KFold(5, shuffle=True, random_state=0)}, "by KFold, shuffled"),
        ({"cv": np.arange(60) % 5}, "by the labels given as cv"),
        ({"cv": KFold(5).split(X)}, "the splits given as cv"),
    ],
)
def test_a_notebook_says_how_the_folds_were_cut(options, words):
    shown = text(regfast.cv_path(X, **{"y": y, "alphas": [0.2, 0.1]} | options))
    assert f"Folds: {words}. All 12 fits on the folds and on all rows converged." in shown


def test_a_fold_that_falls_short_is_reported():
    """The last rows alone keep an unpenalised column from separating the classes."""
    labels = (X[:, 0] > 0) ^ (np.arange(60) >= 55)
    with pytest.warns(ConvergenceWarning, match="2 of 8 fits"):
        result = regfast.cv_path(
            X,
            labels,
            family="binomial",
            cv=np.arange(60) // 20,
            alphas=[2, 1],
            penalty_factor=np.arange(8) > 0,
        )
    assert result.path.converged.all()
    assert "2 not converged" in repr(result)
    assert "2 of the 8 fits on the folds and on all rows fell short." in text(result)


@pytest.mark.parametrize("name", ["<b>&$x$", "accuracy"])
def test_a_users_loss_is_text_and_never_taken_for_a_score(name):
    def loss(y, predictions):
        return np.abs(y - predictions).max()

    loss.__name__ = name
    result = regfast.cv_path(X, y, scoring=loss, alphas=[0.2, 0.1])
    assert f"scoring: {name}" in text(result)
    assert f"{result.mean.min():.6g}" in text(result)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_a_score_is_printed_as_itself(scoring):
    result = regfast.cv_path(X, **CLASSES, scoring=scoring, alphas=[0.2, 0.1])
    title, header, best, _ = repr(result).splitlines()
    assert title.endswith(f"scoring: {scoring})")
    assert (header.split()[3], best.split()[3]) == (scoring, f"{1 - result.mean.min():.6g}")
