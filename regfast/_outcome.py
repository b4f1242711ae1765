"""How the fits of one call ended: an error if any overflowed, one warning if any fell short."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from regfast._warnings import warn

if TYPE_CHECKING:
    from regfast._regfast_core import PathArrays, RidgeArrays


class Outcome:
    """A tally of fits that were all asked to reach `tol`."""

    def __init__(self, tol: float) -> None:
        self.tol = float(tol)
        self._fits = self._failures = 0
        self._worst = 0.0

    def record(self, fits: PathArrays | RidgeArrays, method: str) -> None:
        """Count the fits that `method` gave, and refuse any that are not finite."""
        # Most calls have one fit, which lists handle several times faster than NumPy does.
        if not all(map(math.isfinite, fits["term_sizes"].tolist() + fits["intercepts"].tolist())):
            raise ValueError(
                f"{method} resulted in non-finite parameter values. "
                "X or y is too large for double precision: rescale it."
            )
        converged = fits["converged"].tolist()
        self._fits += len(converged)
        if not all(converged):
            self._failures += converged.count(False)
            self._worst = max(self._worst, float(fits["kkt"].max()))

    def report(self) -> None:
        """Warn if any fit fell short."""
        if not self._failures:
            return
        from sklearn.exceptions import ConvergenceWarning

        warn(
            "Objective did not converge. You might want to increase the number of iterations. "
            f"{self._failures} of {self._fits} fits fell short of tol={self.tol:g}, and the worst "
            f"relative violation of the optimality conditions is {self._worst:.3g}.",
            ConvergenceWarning,
        )
