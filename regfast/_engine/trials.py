"""Binomial counts of failures and successes, as shares of successes weighted by their trials."""

from dataclasses import dataclass

import numpy as np

from regfast._base.errors import EntryError
from regfast._base.types import Data
from regfast._engine.families import AnyFamily, Parametric
from regfast._input.arrays import as_finite_doubles, is_dask
from regfast._input.rows import check_weights


@dataclass(frozen=True, repr=False)
class Trials(Parametric):
    """What `family="binomial"` stands for when y holds such counts."""

    name = "proportion"

    def __repr__(self) -> str:
        return "'binomial' with counts of failures and successes"


def read_trials(family: AnyFamily, y: Data, sample_weight: Data) -> tuple[AnyFamily, Data, Data]:
    """Return the arguments of a fit as they are, unless y holds such counts."""
    if family != "binomial" or (y.shape if hasattr(y, "shape") else _shape(y))[1:] != (2,):
        return family, y, sample_weight
    if is_dask(y) or is_dask(sample_weight):
        raise ValueError(
            "Counts of failures and successes cannot be Dask input. Give each row twice, with the "
            "labels 0 and 1, and the counts as sample_weight."
        )
    counts = as_finite_doubles(y, "y")
    if (counts < 0).any():
        row, column = map(int, np.argwhere(counts < 0)[0])
        raise EntryError(
            "A count", f"cannot be negative, but y is {counts[row, column]:g} at", row, column
        )
    trials, weights = counts.sum(axis=1), check_weights(sample_weight, len(counts))
    totals = counts.sum(axis=0) if weights is None else weights @ counts
    if not totals.all():
        raise ValueError(
            "A binomial fit needs both outcomes, but the rows with weight hold no "
            f"{'successes' if totals[0] else 'failures'}."
        )
    shares = counts[:, 1] / np.where(trials > 0, trials, 1)
    return Trials(), shares, trials if weights is None else weights * trials


def _shape(y: Data) -> tuple[int, ...]:
    """Return the shape of a list, from its first row."""
    return np.shape(y[:1]) if isinstance(y, (list, tuple)) else ()
