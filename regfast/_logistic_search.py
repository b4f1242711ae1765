"""The grid of a cross-validated logistic model: its fits on each fold, and their scores."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from regfast._classes import log_probabilities, probabilities
from regfast._curve import choose, summarise
from regfast._logistic import LogisticRegression
from regfast._losses import error_rate, weighted_mean
from regfast._prediction import linear_predictor
from regfast._routing import call_scorer

if TYPE_CHECKING:
    from regfast._classes import Classes
    from regfast._types import Doubles, Integers, Matrix

# scikit-learn's log loss counts no probability as less than this.
_LOG_FLOOR = np.log(np.finfo(np.float64).eps)


class Search(NamedTuple):
    """What was fitted and scored. The first three axes of each array are (folds, l1_ratios, Cs)."""

    coefs: Doubles  # then (predictors, p)
    intercepts: Doubles  # then (predictors,)
    scores: Doubles
    n_iter: Integers
    kkt: Doubles

    def best_overall(self, Cs: Doubles, rule: str) -> tuple[int, int]:
        """Return the places of the l1_ratio and the C that the folds choose together.

        Ties go to the first C, then the first l1_ratio. "1se" then takes the smallest C of that
        l1_ratio within a standard error.
        """
        scores = self._defined_scores()
        ratio, best = _first_best(scores.sum(axis=0))
        if rule == "min":
            return ratio, best
        if len(scores) < 2:
            raise ValueError(
                "rule='1se' needs a standard error, so cv must give at least 2 splits."
            )
        rising = np.argsort(Cs, kind="stable")
        _, near = choose(*summarise(-scores[:, ratio, rising].T, np.ones(len(scores))))
        return ratio, int(rising[near])

    def best_by_fold(self) -> tuple[Integers, Integers, Integers]:
        """Return the folds that have scores, and the places of each one's best l1_ratio and C."""
        ratios, Cs = np.transpose([_first_best(scores) for scores in self._defined_scores()])
        return self._scored_folds(), ratios, Cs

    def _scored_folds(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.scores).all(axis=(1, 2)))

    def _defined_scores(self) -> Doubles:
        """Leave out the folds that have no score, such as those of one class for an ROC curve."""
        scores = self.scores[self._scored_folds()]
        if not len(scores):
            raise ValueError("scoring gave NaN on every fold, so no C can be chosen.")
        return np.where(np.isnan(scores), -np.inf, scores)


class HeldOut(NamedTuple):
    """The test rows of a fold, with their class numbers and the keywords for the scorer."""

    X: Matrix
    numbers: Integers
    classes: Classes
    keywords: dict[str, Any]

    def score(
        self, metric: Any, scorer: Any, C: float, coefs: Doubles, intercepts: Doubles
    ) -> float:
        """Score one model. The commonest metrics skip `scorer`, and allow for absent classes."""
        if isinstance(metric, str) and metric in _METRICS:
            eta = np.asarray(linear_predictor(self.X, coefs.T, intercepts), np.float64)
            return _METRICS[metric](self.numbers, eta, self.keywords.get("sample_weight"))
        # A named metric takes 1 for the positive class, which the second of any two labels is.
        classes = np.arange(len(self.classes)) if isinstance(metric, str) else self.classes
        model = LogisticRegression(C=C)
        model.coef_, model.intercept_, model.classes_ = coefs, intercepts, classes
        return call_scorer(scorer, model, self.X, classes[self.numbers], self.keywords)


def _first_best(scores: Doubles) -> tuple[int, int]:
    C, ratio = divmod(int(scores.T.argmax()), len(scores))
    return ratio, C


def _log_likelihood(y: Integers, eta: Doubles, weights: Doubles | None) -> float:
    return weighted_mean(log_probabilities(eta)[np.arange(len(y)), y].clip(_LOG_FLOOR), weights)


def _negative_brier_score(y: Integers, eta: Doubles, weights: Doubles | None) -> float:
    misses = probabilities(eta)
    misses[np.arange(len(y)), y] -= 1
    # Of two classes, only the second counts.
    return -weighted_mean(np.square(misses[:, -eta.shape[1] :]).sum(axis=1), weights)


_METRICS: dict[str, Callable[[Any, Doubles, Doubles | None], float]] = {
    "accuracy": lambda y, eta, weights: 1 - error_rate(y, eta, weights),
    "neg_log_loss": _log_likelihood,
    "neg_brier_score": _negative_brier_score,
}
