"""The errors that have names, from the y, linear predictors and weights of held-out rows."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regfast import _regfast_core
from regfast._base.specs import DataSpec, LossSpec
from regfast._base.types import Doubles, Floats
from regfast._engine.families import FAMILIES
from regfast._input.classes import best_classes, log_probabilities
from regfast._input.rows import as_columns


class Metric(NamedTuple):
    """One value of `scoring`."""

    # None means that these rows cannot be scored.
    error: Callable[[LossSpec, Doubles, Doubles, Doubles | None], float | None]
    is_score: bool = False  # whether the error is 1 minus what the name says
    is_mean: bool = True  # over the rows, so that chunks of them can be scored apart


def weighted_mean(values: Floats | NDArray[np.bool_], weights: Doubles | None) -> float:
    """Average with weights on any scale. A row without weight does not count, even if infinite."""
    if weights is None:
        return float(values.mean())
    counted = weights > 0
    return float(np.average(values[counted], weights=weights[counted] / weights.max()))


def explained_share(errors: Doubles, variances: Doubles, n_rows: int) -> Doubles:
    """Return R squared: undefined on one row, and 1 or 0 for a constant target."""
    if n_rows < 2:
        return np.full_like(errors, np.nan)
    unexplained = (errors > 0).astype(np.float64)
    np.divide(errors, variances, out=unexplained, where=variances > 0)
    return 1 - unexplained


def _deviance(loss: LossSpec, y: Doubles, eta: Doubles, weights: Doubles | None) -> float:
    rows = DataSpec(as_columns(y), eta.reshape(len(y), -1), weights)
    return _regfast_core.mean_deviance(rows, loss)


def _distance(
    size: Any, loss: LossSpec, y: Doubles, eta: Doubles, weights: Doubles | None
) -> float:
    family = FAMILIES[loss.name]
    truth = y[:, np.newaxis] == np.arange(loss.n_classes) if family.per_class else y
    distances = size(truth - family.mean_response(eta))
    return weighted_mean(as_columns(distances).sum(axis=1), weights)


def error_rate(y: Doubles, eta: Doubles, weights: Doubles | None) -> float:
    """Return 1 minus the accuracy."""
    return weighted_mean(best_classes(eta.reshape(len(y), -1)) != y, weights)


def ranking_error(y: Doubles, eta: Doubles, weights: Doubles | None) -> float | None:
    """Return 1 minus the area under the ROC curve, or None if the rows are of one class.

    With a predictor a class, it is the plain mean over the classes present, each against the rest.
    """
    shares = np.ones(len(y)) if weights is None else weights / weights.max()
    present = np.unique(y[shares > 0]).astype(np.intp)
    if len(present) < 2:
        return None
    if eta.ndim == 1:
        return misordered_share(y == 1, eta, shares)
    scores = log_probabilities(eta)
    return float(np.mean([misordered_share(y == k, scores[:, k], shares) for k in present]))


def misordered_share(is_positive: NDArray[np.bool_], scores: Floats, shares: Doubles) -> float:
    """Return the weighted share of pairs whose negative row outscores the positive. Ties halve."""
    _, ranks = np.unique(scores, return_inverse=True)
    positives, negatives = (
        np.bincount(ranks, shares * side) for side in (is_positive, ~is_positive)
    )
    below = positives.cumsum() - positives / 2
    return float((negatives * below).sum() / negatives.sum() / positives.sum())


def concordance(y: Doubles, eta: Floats, weights: Doubles | None) -> float:
    """Return Harrell's concordance, or NaN if no row outlives the event of another."""
    return _regfast_core.concordance(DataSpec(y, eta[:, np.newaxis], weights))


def _discordance(loss: LossSpec, y: Doubles, eta: Doubles, weights: Doubles | None) -> float | None:
    share = concordance(y, eta, weights)
    return None if np.isnan(share) else 1 - share


METRICS = {
    "mse": Metric(partial(_distance, np.square)),
    "mae": Metric(partial(_distance, np.abs)),
    "deviance": Metric(_deviance),
    "accuracy": Metric(lambda _, *rows: error_rate(*rows), is_score=True),
    "roc_auc": Metric(lambda _, *rows: ranking_error(*rows), is_score=True, is_mean=False),
    "concordance": Metric(_discordance, is_score=True, is_mean=False),
}
