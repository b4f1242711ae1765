"""The cross-validated error along a path: its mean, its spread, and where it is heading."""

import numpy as np

from regfast._types import Doubles

# A trend is read over stretches of this many decades of alpha, which smooths the kinks in a curve.
_STRETCH = 0.5
# A fall that is not slowing down is taken to shrink by this factor with each further stretch.
_SLOWEST_DECAY = 0.9
# An error this close to the least, relatively, is level with it even without a standard error.
_LEVEL = 0.01


def summarise(errors: Doubles, weights: Doubles) -> tuple[Doubles, Doubles]:
    """Return the weighted mean of (m, folds) errors over the folds, and its standard error.

    Folds without weight do not count. One fold has no standard error, which is then NaN.
    """
    counted = weights > 0
    if not counted.any():
        raise ValueError("cv gave no split whose test rows have weight.")
    errors, shares = errors[:, counted], weights[counted] / weights.sum()
    with np.errstate(invalid="ignore", over="ignore"):  # a user's loss may be infinite
        # Unlike BLAS, this sums every alpha in the same order, so that ties are exact.
        mean = (errors * shares).sum(axis=1)
        spread = np.hypot.reduce((errors - mean[:, np.newaxis]) * np.sqrt(shares), axis=1)
    if not np.isfinite(mean).any():
        raise ValueError("The cross-validated error is not finite at any alpha.")
    return mean, spread / (np.sqrt(len(shares) - 1) or np.nan)


def choose(mean: Doubles, se: Doubles) -> tuple[int, int]:
    """Return the first point with the least error, and the first within its standard error."""
    best = int(np.nanargmin(mean))
    near = mean <= mean[best] + se[best]
    near[best] = True
    return best, int(near.argmax())


def ends_level(mean: Doubles, se: Doubles) -> bool:
    """Tell whether the last error is as good as the least, for all that the folds can show."""
    best = np.nanargmin(mean)
    return bool(mean[-1] <= mean[best] + np.fmax(se[best], _LEVEL * abs(mean[best])))


def gain_beyond(alphas: Doubles, mean: Doubles) -> float:
    """Estimate the share of the error that alphas below a geometric grid would remove.

    It is zero unless the last point is the best. The falls over the last two stretches are
    continued as a geometric series, which is exact for an error of a + b * alpha^k.
    """
    last = len(mean) - 1
    if last == 0 or np.nanargmin(mean) < last or not 0 < alphas[-1] < alphas[-2]:
        return 0.0
    stride = round(_STRETCH / np.log10(alphas[-2] / alphas[-1]))
    stride = max(1, min(stride, last // 2))
    far, near, end = (float(mean[max(0, last - k * stride)]) for k in (2, 1, 0))
    earlier, latest = far - near, near - end
    decay = latest / earlier if latest < _SLOWEST_DECAY * earlier else _SLOWEST_DECAY
    return latest * decay / (1 - decay) / abs(end) if end else 0.0
