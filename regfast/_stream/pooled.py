"""Rows of which only the moments are held, whole or in the parts of a cross-validation."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from regfast import _regfast_core
from regfast._base.specs import DataSpec, LossSpec, Splits
from regfast._input.classes import Classes
from regfast._input.rows import NO_WEIGHT
from regfast._stream.moments import Moments, check_size

if TYPE_CHECKING:
    from regfast._base.types import Doubles, Integers, Labels
    from regfast._regfast_core import MomentArrays

# A squared error from moments has about five digits at this share of the terms that cancel in it.
_LEAST_RESOLVED_ERROR = 1e-11


class Pooled:
    """A `Dataset` of one or more parts with the same columns, and some weight between them.

    `has_offset` says that an offset has been taken from y, so that predictions need one.
    """

    def __init__(
        self, parts: list[Moments], labels: Labels = None, *, has_offset: bool = False
    ) -> None:
        check_size(max(part.n_features or 0 for part in parts), len(parts))
        self.parts, self._total = parts, sum(parts, Moments())
        if self._total._arrays is None:
            raise ValueError(NO_WEIGHT if self._total.n_samples else "The data hold no rows.")
        self.whole: MomentArrays = self._total._arrays
        self.n_rows, self.n_columns = self._total.n_samples, len(self.whole["products"])
        self.dtype = np.dtype(np.float32 if self._total._is_single else np.float64)
        self.size, self.labels = self.n_columns**2, labels or self._total._labels
        self.classes: Classes | None = None
        self.target_shape, self.has_offset = self._total._target_shape, has_offset
        self.total_weight = self._total.total_weight
        self.unit_weights = np.array([part.total_weight for part in parts])
        self.effective_rows = float(self.whole["rows"])  # moments only count those with weight
        origins, shifts, variances = self.whole["summary"]  # of the columns of X, and then of y
        self.means: Doubles = origins + shifts
        self.variances: Doubles = variances.clip(0)

    @property
    def unit_means(self) -> Doubles:
        return np.array([part["summary"][:2, self.n_columns].sum() for part in self._units()])

    def for_core(self, loss: LossSpec) -> DataSpec:
        no_rows = np.empty((0, len(self.means) - self.n_columns))
        return DataSpec(no_rows, moments=[self.whole], is_single=self._total._is_single)

    def for_folds(self, loss: LossSpec, splits: Splits) -> DataSpec:
        return self.for_core(loss)._replace(moments=self._units(), part_weights=self.unit_weights)

    def _units(self) -> list[MomentArrays]:
        """Return the moments of each part. The core reads nothing of one without weight."""
        return [part._arrays or self.whole | {"rows": 0, "weight": 0.0} for part in self.parts]

    def total_of(self, parts: Integers) -> Moments:
        """Return the moments of some parts, each as often as it is listed."""
        return sum((self.parts[part] for part in parts), Moments())

    def of_targets(self, targets: Integers) -> Pooled:
        kept = np.append(np.arange(self.n_columns), self.n_columns + targets)
        summary = self.whole["summary"].take(kept, 1)
        products = self.whole["products"].take(kept, 1)
        total = copy.copy(self._total)
        total._arrays = {**self.whole, "summary": summary, "products": products}
        total._target_shape = targets.shape
        return Pooled([total], self.labels)

    def errors(self, coefs: Doubles, intercepts: Doubles) -> Doubles:
        """Return the (m, targets) mean squared residuals of (m, targets, p) coefficients."""
        return _regfast_core.moment_errors(
            self.whole, np.ascontiguousarray(coefs), np.ascontiguousarray(intercepts)
        )

    def is_rounding(self, errors: Doubles, coefs: Doubles) -> Any:
        """Tell which of those errors are lost in the terms that cancel in them."""
        x_spreads, y_spreads = np.split(np.sqrt(self.variances), [self.n_columns])
        return errors < _LEAST_RESOLVED_ERROR * (y_spreads + np.abs(coefs) @ x_spreads) ** 2
