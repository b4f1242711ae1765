"""How the fits of one call ended: an error if any overflowed, one warning if any fell short."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from regfast._base.types import Labels
from regfast._base.warnings import warn_of_convergence
from regfast._input.labels import name_column

if TYPE_CHECKING:
    from regfast._regfast_core import Fits

# A warning names no more columns than this.
_MOST_NAMED = 10


def refuse_overflow(fits: Fits) -> None:
    """Refuse fits that are not finite."""
    # Most calls have one fit, which lists handle several times faster than NumPy does.
    sizes = fits["term_sizes"].tolist() + fits["intercepts"].ravel().tolist()
    if not all(map(math.isfinite, sizes)):
        raise ValueError(
            "The fit overflowed. X or y is too large for double precision: rescale it."
        )


class Outcome:
    """A tally of fits that were all asked to reach `tol`."""

    def __init__(self, tol: float) -> None:
        self.tol = float(tol)
        self._fits = self._failures = self._unbounded = self._unresolved = 0
        self._worst, self._why_unbounded = 0.0, ""
        self._separators: dict[int, str] = {}

    def record(self, fits: Fits, why_unbounded: str = "", labels: Labels = None) -> None:
        """Count the fits. Those that moments cannot vouch for are unmarked as converged."""
        refuse_overflow(fits)
        converged = fits["converged"].tolist()
        self._fits += len(converged)
        if not all(converged):
            self._failures += converged.count(False)
            self._worst = max(self._worst, float(fits["kkt"].max()))
        if "unbounded" in fits and any(fits["unbounded"].tolist()):
            self._unbounded += self._excuse(fits["unbounded"], fits)
            self._why_unbounded = why_unbounded
            for j in fits["separators"].tolist():
                self._separators[j] = name_column(j, labels)
        if "unresolved" in fits and any(fits["unresolved"].tolist()):
            self._unresolved += self._excuse(fits["unresolved"], fits)
            fits["converged"] = fits["converged"] & ~fits["unresolved"]

    def _excuse(self, marked: NDArray[np.bool_], fits: Fits) -> int:
        """Count the marked fits, which have another cause than too few iterations."""
        self._failures -= int((marked & ~fits["converged"]).sum())
        return int(marked.sum())

    def tally(self) -> tuple[int, int]:
        """Return the number of fits that `report` would warn of, and the number of all."""
        return self._failures + self._unbounded + self._unresolved, self._fits

    def report(self) -> None:
        """Warn once if any fit has no optimum or fell short of it."""
        faults = []
        if self._unbounded:
            columns = [name for _, name in sorted(self._separators.items())]
            more = f" and {len(columns) - _MOST_NAMED} more" * (len(columns) > _MOST_NAMED)
            faults.append(
                f"{self._unbounded} of {self._fits} fits have no finite optimum, because "
                f"{self._why_unbounded}. The columns found to do so: "
                f"{', '.join(columns[:_MOST_NAMED])}{more}. Their coefficients are finite only "
                "because the solver stopped. Penalise them (a finite C or a positive alpha, with a "
                "positive penalty_factor), bound them with lower and upper, or drop them."
            )
        if self._unresolved:
            faults.append(
                f"{self._unresolved} of {self._fits} fits cannot be certified, because their "
                "columns are nearly collinear or they fit y almost perfectly, beyond what moments "
                "resolve: Moments, partial_fit and Dask input square the condition number, and "
                "keep no rows to refine against. Raise alpha, drop or combine the nearly collinear "
                "columns, or fit the rows in memory."
            )
        if self._failures:
            faults.append(
                f"{self._failures} of {self._fits} fits fell short of tol={self.tol:g}, and the "
                f"worst relative violation of the optimality conditions is {self._worst:.3g}. "
                "A larger max_iter may help."
            )
        if faults:
            warn_of_convergence(" ".join(faults))
