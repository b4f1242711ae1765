"""What a fit reads: rows in memory, their moments, or chunks that are read again for each step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from regfast._base.specs import DataSpec, LossSpec, Splits
from regfast._base.types import Data, Doubles, Integers, Labels, Matrix
from regfast._input.arrays import check_finite
from regfast._input.classes import Classes
from regfast._input.factor_function import Given
from regfast._input.labels import column_labels
from regfast._input.rows import as_columns, check_matrix, check_table, check_weights
from regfast._input.sparse import core_matrix
from regfast._input.stacked import Stacked


class Dataset(Protocol):
    """What `Rows` are to a fit, as are `Pooled` and `Passes` in `_stream`.

    Splits list *units*: the rows if they are in memory, and otherwise a few parts of them.
    """

    n_rows: int
    n_columns: int
    dtype: np.dtype[Any]  # of X
    size: int  # the number of values that the core reads
    labels: Labels  # of the columns
    classes: Classes | None  # which y numbers from 0
    has_offset: bool

    @property
    def target_shape(self) -> tuple[int, ...]:
        """The shape of one row of y."""

    @property
    def total_weight(self) -> float:
        """The sum of the weights."""

    @property
    def effective_rows(self) -> float:
        """The number of equally weighted rows whose mean is as steady."""

    @property
    def unit_weights(self) -> Doubles:
        """The weight of each unit."""

    @property
    def unit_means(self) -> Doubles:
        """The mean y of each unit, which means nothing for one without weight."""

    def for_core(self, loss: LossSpec) -> DataSpec:
        """Return the data as the core reads them."""

    def for_folds(self, loss: LossSpec, splits: Splits) -> DataSpec:
        """Return the data as the core cross-validates them."""

    def of_targets(self, targets: Integers) -> Dataset:
        """Return the data with only some of the columns of y."""


@dataclass(eq=False)
class Rows:
    """Rows in memory. X may hold a NaN, which the core refuses as it reads it."""

    X: Matrix | Stacked
    y: Data  # as the user gave it, until `with_targets` or `with_response` has made it doubles
    weights: Doubles | None = None
    offset: Data = None  # likewise
    labels: Labels = None
    classes: Classes | None = None
    strata: Classes | None = None  # which the y of a Cox model numbers from 0
    given: Given | None = None  # for a function that computes the penalty factors

    def __post_init__(self) -> None:
        self.n_rows, self.n_columns = self.X.shape
        self.dtype, self.size = self.X.dtype, int(self.X.size)
        self.has_offset = self.offset is not None

    @property
    def matrix(self) -> Matrix:
        """The X of rows that were read without factors, as a drop-in's are."""
        assert not isinstance(self.X, Stacked)
        return self.X

    @property
    def target_shape(self) -> tuple[int, ...]:
        return tuple(self.y.shape[1:])

    @property
    def total_weight(self) -> float:
        if self.weights is None:
            return float(self.n_rows)
        with np.errstate(over="ignore"):
            return float(self.weights.sum())

    @property
    def effective_rows(self) -> float:
        """Kish's count."""
        if self.weights is None:
            return float(self.n_rows)
        shares = self.weights / self.weights.max()
        return float(shares.sum() ** 2 / (shares @ shares))

    @property
    def unit_weights(self) -> Doubles:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def unit_means(self) -> Doubles:
        return np.asarray(self.y)

    def for_core(self, loss: LossSpec) -> DataSpec:
        y, offsets = self.y, None
        if self.has_offset and loss.name == "gaussian":
            y = y - self.offset
            check_finite(y, "y - offset")
        elif self.has_offset:
            offsets = as_columns(self.offset)
        return DataSpec(as_columns(y), core_matrix(self.X), self.weights, offsets)

    def for_folds(self, loss: LossSpec, splits: Splits) -> DataSpec:
        return self.for_core(loss)

    def of_targets(self, targets: Integers) -> Self:
        return replace(self, y=np.asfortranarray(as_columns(self.y)[:, targets]))

    def by_columns(self) -> Self:
        """Return the rows with sparse X in the core's format, to save each call converting."""
        if isinstance(self.X, (np.ndarray, Stacked)):
            return self
        return replace(self, X=self.X.tocsc())


def check_rows(
    X: Data, y: Data, sample_weight: Data, offset: Data = None, *, with_factors: bool = False
) -> Rows:
    """Check X and the weights. What y and the offset may be depends on the model."""
    matrix, labels = check_table(X) if with_factors else (check_matrix(X), column_labels(X))
    weights, given = (
        check_weights(sample_weight, matrix.shape[0]),
        Given(X, y, sample_weight, offset),
    )
    return Rows(matrix, y, weights, offset, labels, given=given)
