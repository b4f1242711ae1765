"""Penalty factors that a user's function computes from the training rows, in each fold anew."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from regfast._base.specs import Splits
from regfast._base.types import Data, Doubles, Integers, Labels
from regfast._input.arrays import as_doubles, is_dask, is_sparse
from regfast._input.factors import levels_among
from regfast._input.folds import count_folds, sides_of
from regfast._input.frames import as_frame
from regfast._input.labels import Layout, check_per_column


class Given(NamedTuple):
    """The data of a fit, as the user holds them."""

    X: Data = None
    y: Data = None
    sample_weight: Data = None
    offset: Data = None


class FactorFunction:
    """The function and its data. A row without weight is no training row, so it never sees one."""

    def __init__(
        self,
        function: Callable[..., Any],
        given: Given,
        labels: Labels,
        check: Callable[[Data], Doubles],
    ) -> None:
        if given.y is None or is_dask(given.X):
            raise ValueError(
                "penalty_factor can be a function only if the rows are in memory. With Moments, "
                "Dask input or partial_fit, pass the factors themselves."
            )
        self._function, self._given, self._check = function, given, check
        self._labels = labels
        named = inspect.signature(function).parameters
        self._keywords = [name for name in ("sample_weight", "offset") if name in named]
        weights = 1.0 if given.sample_weight is None else given.sample_weight
        self._has_weight = as_doubles(weights, "sample_weight") > 0
        self._folds: tuple[Splits, list[Doubles]] | None = None

    def on_all_rows(self) -> Doubles:
        """Return the factors of the final fit."""
        if self._has_weight.all():
            return self._call(self._given)
        return self._on(np.flatnonzero(self._has_weight))

    def on_folds(self, splits: Splits) -> list[Doubles]:
        """Return those of each fold. A grid that grows asks again, and must get the same."""
        if self._folds is None or self._folds[0] is not splits:
            trainings = (sides_of(splits, fold)[0] for fold in range(count_folds(splits)))
            self._folds = splits, list(map(self._on, trainings))
        return self._folds[1]

    def _on(self, rows: Integers) -> Doubles:
        if not self._has_weight.all():
            rows = rows[self._has_weight[rows]]
        return self._call(Given(*(rows_of(each, rows) for each in self._given)))

    def _call(self, given: Given) -> Doubles:
        keywords = {k: v for k in self._keywords if (v := getattr(given, k)) is not None}
        factors = self._function(given.X, given.y, **keywords)
        if factors is None:
            raise TypeError(
                "The function that is penalty_factor must return the factors, not None."
            )
        if isinstance(self._labels, Layout) and not isinstance(factors, Mapping):
            factors = _with_absent_levels(factors, given.X, self._labels)
        return self._check(factors).copy()  # It may fill the same array again.


def _with_absent_levels(factors: Data, X: Data, layout: Layout) -> Data:
    """Widen factors that follow a fit on some rows, by excluding the levels that those lack."""
    frame, shape = as_frame(X), np.shape(factors)
    if frame is None or shape in ((), (len(layout),), (len(layout.schema),)):
        return factors
    own = Layout(
        tuple(
            (label, levels and levels_among(frame, j, levels))
            for j, (label, levels) in enumerate(layout.schema)
        )
    )
    found = check_per_column(factors, "penalty_factor", len(own), own)
    return dict.fromkeys(layout, np.inf) | dict(zip(own, found, strict=True))


def rows_of(values: Data, rows: Integers) -> Data:
    """Return rows by position, in the container that they came in. None and numbers stay."""
    if values is None or np.isscalar(values) or getattr(values, "ndim", 1) == 0:
        return values
    if isinstance(values, (list, tuple, range)):
        return [values[row] for row in rows]
    if is_sparse(values):
        return (values if values.format == "csc" else values.tocsr())[rows].asformat(values.format)
    # pandas and Arrow have `take`, and a wrapper lends its __class__. The others are indexed.
    if hasattr(values.__class__, "take") and not isinstance(values, np.ndarray):
        return values.take(rows)
    return values[rows]
