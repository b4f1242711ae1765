"""scikit-learn's named scores of a logistic model, for labels of any type.

Its scorers of probabilities fail on rows that lack a class, so those scores are computed here.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, top_k_accuracy_score

from regfast._base.types import Data, Doubles, Floats, Integers
from regfast._input.classes import Classes, log_probabilities, number_among, probabilities
from regfast._select.metrics import error_rate, misordered_share, weighted_mean
from regfast._sklearn.logistic import LogisticRegression
from regfast._sklearn.routing import call_scorer, on_predictors

# scikit-learn's log loss counts no probability as less than this.
_LOG_FLOOR = np.log(np.finfo(np.float64).eps)

# From the number of each row's class, its linear predictors and its positive weight.
Score = Callable[[Any, Doubles, Doubles], float]


def named_score(
    metric: str, scorer: Any, y: Data, n_rows: int, classes: Classes, keywords: dict[str, Any]
) -> Callable[[Floats], float]:
    """Return what scores the linear predictors of a model of `classes` against the labels y."""
    numbers = number_among(y, n_rows, classes)
    if metric in _OWN_SCORES:
        if metric != "accuracy" and numbers.max() >= len(classes):
            raise ValueError(f"scoring={metric!r} needs every label in y to be in classes_.")
        return partial(_own_score, _OWN_SCORES[metric], numbers, keywords.get("sample_weight"))
    # Numbers keep their values, for a metric such as the squared error, unless that would not
    # make the second of two classes 1, the positive class.
    if classes.dtype.kind not in "iuf" or (len(classes) == 2 and classes[1] != 1):
        y, classes = numbers, np.arange(len(classes))
    model = on_predictors(LogisticRegression()._store({"classes_": classes}))
    return lambda eta: call_scorer(scorer, model, eta, y, keywords)


def _own_score(score: Score, y: Integers, sample_weight: Data, eta: Floats) -> float:
    """Score the rows that have weight. NaN means that the score is undefined on them."""
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if not weights.any():
        return math.nan
    rows = slice(None) if weights.all() else np.flatnonzero(weights)
    return score(y[rows], np.asarray(eta[rows], np.float64), weights[rows])


def _log_likelihood(y: Integers, eta: Doubles, weights: Doubles) -> float:
    return weighted_mean(log_probabilities(eta)[np.arange(len(y)), y].clip(_LOG_FLOOR), weights)


def _negative_brier_score(y: Integers, eta: Doubles, weights: Doubles) -> float:
    misses = probabilities(eta)
    misses[np.arange(len(y)), y] -= 1
    # Of two classes, only the second counts.
    return -weighted_mean(np.square(misses[:, -eta.shape[1] :]).sum(axis=1), weights)


def _top_two_accuracy(y: Integers, eta: Doubles, weights: Doubles) -> float:
    if eta.shape[1] == 1:
        return 1.0
    labels = np.arange(eta.shape[1])
    return float(top_k_accuracy_score(y, eta, sample_weight=weights, labels=labels))


def _explained(score: Score, y: Integers, eta: Doubles, weights: Doubles) -> float:
    """Return the share that the model saves of the loss of predicting each class's frequency."""
    totals = np.bincount(y, weights, max(eta.shape[1], 2))
    if np.count_nonzero(totals) < 2:
        return math.nan
    logs = np.log(totals, out=np.full(len(totals), -np.inf), where=totals > 0)
    null = np.diff(logs) if eta.shape[1] == 1 else logs
    return 1 - score(y, eta, weights) / score(y, np.broadcast_to(null, eta.shape), weights)


def _against_rest(
    area: Callable[..., float], y: Integers, eta: Floats, weights: Doubles, *, by_size: bool
) -> float:
    """Average the area under a curve over the classes present, each against all the others."""
    present = np.unique(y)
    if len(present) < 2:
        return math.nan
    if eta.shape[1] == 1:
        return float(area(y == 1, eta[:, 0], sample_weight=weights))
    areas = [area(y == k, eta[:, k], sample_weight=weights) for k in present]
    return float(np.average(areas, weights=np.bincount(y, weights)[present] if by_size else None))


def _roc_area(is_positive: Any, scores: Floats, sample_weight: Doubles) -> float:
    return 1 - misordered_share(is_positive, scores, sample_weight / sample_weight.max())


def _area_against_rest(y: Integers, eta: Doubles, weights: Doubles, *, by_size: bool) -> float:
    scores = eta if eta.shape[1] == 1 else probabilities(eta)
    return _against_rest(_roc_area, y, scores, weights, by_size=by_size)


def _area_by_pairs(y: Integers, eta: Doubles, weights: Doubles, *, by_size: bool) -> float:
    """Average the area under the ROC curve over the pairs of classes present."""
    pairs = [np.isin(y, pair) for pair in combinations(np.unique(y), 2)]
    if not pairs:
        return math.nan
    areas = [_area_against_rest(y[rows], eta[rows], weights[rows], by_size=False) for rows in pairs]
    sizes = [weights[rows].sum() for rows in pairs]
    return float(np.average(areas, weights=sizes if by_size else None))


_OWN_SCORES: dict[str, Score] = {
    "accuracy": lambda y, eta, weights: 1 - error_rate(y, eta, weights),
    "top_k_accuracy": _top_two_accuracy,
    "neg_log_loss": _log_likelihood,
    "neg_brier_score": _negative_brier_score,
    "d2_log_loss_score": partial(_explained, _log_likelihood),
    "d2_brier_score": partial(_explained, _negative_brier_score),
    "average_precision": partial(_against_rest, average_precision_score, by_size=False),
    "roc_auc_ovr": partial(_area_against_rest, by_size=False),
    "roc_auc_ovr_weighted": partial(_area_against_rest, by_size=True),
    "roc_auc_ovo": partial(_area_by_pairs, by_size=False),
    "roc_auc_ovo_weighted": partial(_area_by_pairs, by_size=True),
}
