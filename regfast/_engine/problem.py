"""The problem that every estimator and array function poses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from regfast._base.errors import EntryError
from regfast._base.specs import MAX_ITER, LossSpec, PathSpec, PenaltySpec
from regfast._base.threads import run_on_threads
from regfast._base.types import Doubles, Integers
from regfast._engine.dataset import Dataset, Rows
from regfast._engine.families import AnyFamily, rules_for, spell_out
from regfast._engine.outcome import Outcome

if TYPE_CHECKING:
    from regfast._regfast_core import Fits

_Result = TypeVar("_Result")


class Problem(NamedTuple):
    """Everything about a fit but its alphas. `outcome` gathers how the fits of it ended."""

    data: Dataset
    penalty: PenaltySpec
    fit_intercept: bool
    max_iter: int
    outcome: Outcome
    family: AnyFamily = "gaussian"
    n_jobs: int | None = None
    max_nonzero: int | None = None
    intercept_scaling: float = 0.0  # as in `LossSpec`
    relaxes: bool = False

    @property
    def rows(self) -> Rows:
        """The data of a problem that is known to be in memory."""
        assert isinstance(self.data, Rows)
        return self.data

    @property
    def per_row(self) -> tuple[int, ...]:
        """The shape of a row's linear predictor: (K,) for K classes or joint targets, else ()."""
        if self.family == "gaussian" and self.penalty.multi_task:
            return self.data.target_shape
        return rules_for(self.family).per_row(self.data.classes)

    @property
    def width(self) -> int:
        """The vectors of coefficients at each alpha: one a target, or one a linear predictor."""
        return math.prod(self.data.target_shape if self.family == "gaussian" else self.per_row)

    @property
    def loss(self) -> LossSpec:
        """The loss as the core reads it."""
        n_classes = 0 if self.data.classes is None else len(self.data.classes)
        name, parameters = spell_out(self.family)
        # To a Cox model an intercept means nothing, but it has the core centre the columns.
        intercept = bool(self.fit_intercept) or rules_for(self.family).is_survival
        return LossSpec(name, intercept, n_classes, parameters, self.intercept_scaling)

    def path(self, grid: Doubles | int, eps: float | None = None) -> PathSpec:
        """Return a grid as the core reads it. Wide data are interpolated at a larger alpha."""
        n, p = self.data.n_rows, self.data.n_columns
        every = (p + 1) * self.width
        return PathSpec(
            grid,
            tol=self.outcome.tol,
            max_iter=min(int(self.max_iter), MAX_ITER),
            eps=float(eps or (1e-2 if n < p - len(self.penalty.excluded) else 1e-4)),
            is_open=eps is None,
            max_nonzero=every if self.max_nonzero is None else min(int(self.max_nonzero), every),
            relaxes=self.relaxes,
        )

    def at_l1_ratio(self, l1_ratio: float) -> Problem:
        """Return the problem with another mix of the two penalties."""
        return self._replace(penalty=self.penalty._replace(l1_ratio=float(l1_ratio)))

    def call_core(
        self, work: Callable[[int], _Result], n_paths: int, kept: Integers | None = None
    ) -> _Result:
        """Return `work(n_threads)`. A column that it refuses is told in the user's terms."""
        try:
            return run_on_threads(work, self.data.size * n_paths, self.n_jobs)
        except EntryError as error:
            error.relocate(self.data.labels, kept=kept)
            raise

    def record(self, fits: Fits) -> None:
        """Count some fits of this problem in its outcome."""
        self.outcome.record(fits, rules_for(self.family).why_unbounded, self.data.labels)
