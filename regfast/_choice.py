"""Rules that choose a point on a path, which runs from the most regularised model to the least."""

from typing import NamedTuple

import numpy as np

from regfast._types import Doubles

# A relative change in a sum of squares that is below this may be rounding.
_RESOLVED = 1e-11


class LCurve(NamedTuple):
    """The two terms that regularisation trades against each other, at each point of a path."""

    name: str  # of the parameter
    values: Doubles  # of the parameter
    mse: Doubles
    penalties: Doubles
    # Where each point minimises mse + multiplier * penalty, as in ridge.
    multipliers: Doubles | None = None

    def corner(self) -> int | None:
        """Return the place of the greatest curvature, or None if the curve has no corner."""
        with np.errstate(all="ignore"):
            x, y = np.log(self.mse) / 2, np.log(self.penalties) / 2
        kept: list[int] = []
        for k in np.flatnonzero(np.isfinite(x + y)).tolist():
            if not kept or min(x[kept[-1]] - x[k], y[k] - y[kept[-1]]) > _RESOLVED:
                kept.append(k)
        if len(kept) < 5:
            return None
        dx, dy = -np.diff(x[kept]), np.diff(y[kept])
        lengths = np.hypot(dx, dy)
        curvatures = 2 * np.diff(np.arctan2(dy, dx)) / (lengths[:-1] + lengths[1:])
        best = int(curvatures.argmax())
        return kept[best + 1] if curvatures[best] > 0 and 0 < best < len(curvatures) - 1 else None


def least_error(errors: Doubles, rule: str) -> int:
    """Return the first place of the least error."""
    if not np.isfinite(errors).any():
        raise ValueError(f"{rule} is finite at no point: the fits leave no degree of freedom.")
    return int(np.nanargmin(errors))


def match_noise(curve: LCurve, noise_std: float) -> int:
    """Return the first place whose root mean square residual is nearest to the noise level."""
    residuals = np.sqrt(curve.mse)
    low, high = residuals.min(), residuals.max()
    if not low <= noise_std <= high:
        raise ValueError(
            f"noise_std={noise_std:g} is out of reach: on this path the root mean square residual "
            f"runs from {low:.6g} to {high:.6g}. Check the noise level, or extend the path towards "
            f"{'less' if noise_std < low else 'more'} regularisation."
        )
    return int(np.abs(residuals - noise_std).argmin())
