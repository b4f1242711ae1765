"""The cross-validated error along a path: its mean, its spread, and where it is heading."""

import numpy as np
from numpy.typing import NDArray

from regfast._base.specs import Splits
from regfast._base.types import Doubles, Integers
from regfast._input.folds import held_out_sets

# A trend is read over stretches of this many decades of alpha, which smooths the kinks in a curve.
_STRETCH = 0.5
# A fall that is not slowing down is taken to shrink by this factor with each further stretch.
_SLOWEST_DECAY = 0.9
# An error this close to the least, relatively, is level with it even without a standard error.
_LEVEL = 0.01
# Folds that all test the same rows have no degree of freedom, to within this rounding.
_NO_FREEDOM = 1e-9


def degrees_of_freedom(splits: Splits, fold_weights: Doubles, row_weights: Doubles) -> float:
    """Return the degrees of freedom of the spread of the folds' errors, or NaN if it has none.

    A fold's error is a weighted mean a_k'e of the rows' errors, and the mean over the folds is c'e,
    with c = sum_k v_k a_k. If the rows' errors are independent, the spread's expected square is the
    variance of that mean times  sum_k v_k |a_k|^2 / |c|^2 - 1.  That is K - 1 for K folds that
    share no test row, and holding the same rows out again does not raise it.
    """
    weights = row_weights / row_weights.max()
    combined, within = np.zeros(len(weights)), 0.0
    shares, may_repeat = fold_weights / (fold_weights.sum() or 1), isinstance(splits, list)
    for test, share in zip(held_out_sets(splits), shares, strict=True):
        if share > 0:
            # A row of weight w stands for w rows, each of which has this part in the fold's mean.
            rows, counts = np.unique(test, return_counts=True) if may_repeat else (test, 1)
            parts = counts / (counts * weights[rows]).sum()
            combined[rows] += share * parts
            within += share * (weights[rows] * parts * parts).sum()
    dof = within / ((weights * combined * combined).sum() or np.nan) - 1
    return float(dof) if dof > _NO_FREEDOM else np.nan


def check_standard_error(dof: float) -> None:
    """Refuse the one-standard-error rule on folds that have no degree of freedom."""
    if np.isnan(dof):
        raise ValueError(
            "rule='1se' needs a standard error, so cv must give at least 2 splits whose test rows "
            "have weight, can be scored, and are not the same."
        )


def summarise(errors: Doubles, weights: Doubles, dof: float) -> tuple[Doubles, Doubles]:
    """Return the weighted mean of errors over their first axis, the folds, and its standard error.

    Folds without weight do not count.
    """
    counted = weights > 0
    if not counted.any():
        raise ValueError("cv gave no split whose test rows have weight.")
    errors = errors[counted]
    shares = np.expand_dims(weights[counted] / weights.max(), tuple(range(1, errors.ndim)))
    with np.errstate(invalid="ignore", over="ignore"):  # a user's loss may be infinite
        # Unlike BLAS, this sums every alpha in the same order, so that ties are exact.
        mean = (errors * shares).sum(axis=0) / shares.sum()
        spread = np.hypot.reduce((errors - mean) * np.sqrt(shares / shares.sum()), axis=0)
    return mean, spread / np.sqrt(dof)


def summarise_alike(
    errors: Doubles, counted: NDArray[np.bool_], splits: Splits, row_weights: Doubles, rule: str
) -> tuple[Doubles, Doubles]:
    """Do as `summarise` does with folds that count alike. Only "1se" needs the standard error."""
    weights, dof = counted.astype(np.float64), np.nan
    if rule == "1se":
        check_standard_error(dof := degrees_of_freedom(splits, weights, row_weights))
    return summarise(errors, weights, dof)


def choose(alphas: Doubles, mean: Doubles, se: Doubles, rule: str) -> Integers:
    """Return the place of the first least error or, for "1se", the largest alpha that is near it.

    The alphas may come in any order. A second axis of the errors makes a choice for each column.
    """
    best = np.where(np.isnan(mean), np.inf, mean).argmin(axis=0, keepdims=True)
    if rule == "min":
        return best[0]  # type: ignore[no-any-return]
    near = mean <= np.take_along_axis(mean + se, best, axis=0)
    np.put_along_axis(near, best, True, axis=0)
    return np.where(near.T, alphas, -np.inf).argmax(axis=-1)  # type: ignore[no-any-return]


def ends_level(mean: Doubles, se: Doubles) -> bool:
    """Tell whether the last error is as good as the least, for all that the folds can show."""
    best = np.nanargmin(mean)
    return bool(mean[-1] <= mean[best] + np.fmax(se[best], _LEVEL * abs(mean[best])))


def gain_beyond(alphas: Doubles, mean: Doubles) -> float:
    """Estimate the share of the error that alphas below a geometric grid would remove.

    It is zero unless the last point is the best. The falls over the last two stretches are
    continued as a geometric series, which is exact for an error of a + b * alpha^k.
    """
    if np.nanargmin(mean) < len(mean) - 1:
        return 0.0
    far, near, end = _last_stretches(alphas, mean)
    earlier, latest = far - near, near - end
    decay = latest / earlier if latest < _SLOWEST_DECAY * earlier else _SLOWEST_DECAY
    return latest * decay / (1 - decay) / abs(end) if end else 0.0


def is_gathering_pace(alphas: Doubles, explained: Doubles) -> bool:
    """Tell whether the fit to the training rows gained more over the last stretch than before.

    Under an L2 term, the gain along a direction grows as 1 / alpha until that term lets it go.
    """
    far, near, end = _last_stretches(alphas, explained)
    return end - near > near - far > 0


def is_held_back(alphas: Doubles, sizes: Doubles) -> bool:
    """Tell whether the size of the fit still doubles in a stretch, so that most is yet to come."""
    _, near, end = _last_stretches(alphas, sizes)
    return end > 2 * near


def _last_stretches(alphas: Doubles, values: Doubles) -> list[float]:
    """Return the values two, one and no stretches from the end of a geometric grid."""
    last, stride = len(values) - 1, 0
    if last and 0 < alphas[-1] < alphas[-2]:
        stride = max(1, min(round(_STRETCH / np.log10(alphas[-2] / alphas[-1])), last // 2))
    return [float(values[max(0, last - k * stride)]) for k in (2, 1, 0)]
