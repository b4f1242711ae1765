"""Where on its grid a path is read: at some of its points, or between two."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regfast._base.types import Data, Doubles, Integers
from regfast._input.parameters import ARRAY, NONE, RULES, check_named, check_parameters, either

_Values = TypeVar("_Values")

# An alpha this close to one on the path, relatively, is that alpha after arithmetic or in float32.
_SAME_ALPHA = 1e-7
# A printed alpha has at least this many digits, so 0.1 stands for 0.1004 but not for 0.104.
_FEWEST_DIGITS = 3
_ASKED = {
    name: {name: either(NONE, RULES[name], ARRAY), "interpolate": RULES["interpolate"]}
    for name in ("alpha", "iteration")
}


class Points(NamedTuple):
    """Places on a path. Each lies a share of the way from one of its points to the next."""

    name: str  # of what varies along the path
    values: Doubles | Integers
    first: Any  # indices, or a slice if there are no shares
    shares: Doubles | None = None  # if any is positive
    is_single: bool = False  # one place was asked for as a number, so results lose their axis

    def take(self, rows: _Values) -> _Values:
        """Return a row for each place, from a dense or sparse array with one for each point."""
        array: Any = rows
        result = array[self.first]
        if self.shares is not None:
            shares = self.shares.reshape(-1, *[1] * (array.ndim - 1))
            following = array[self.first + (self.shares > 0)]
            result = (result * (1 - shares) + following * shares).astype(array.dtype)
        return result  # type: ignore[no-any-return]


def locate(
    owner: str, name: str, grid: Doubles | Integers, asked: Data, interpolate: bool = False
) -> Points:
    """Return the places of one or several values of "alpha" or "iteration", or of all for None."""
    check_parameters(owner, _ASKED[name], {name: asked, "interpolate": interpolate})
    if asked is None:
        return Points(name, grid, slice(None))
    if RULES[name].accepts(asked):  # slices spare the prediction of one row a third of its time
        k, share = _place(name, grid, asked, interpolate)
        if not share:
            return Points(name, grid[k : k + 1], slice(k, k + 1), is_single=True)
    given = np.asarray(asked, dtype=object)
    if given.ndim > 1 or not given.size:
        raise ValueError(
            f"{name} must be a number or a vector of some, but it has shape {given.shape}."
        )
    for value in given.flat:
        check_named(owner, **{name: value})
    places = (_place(name, grid, value, interpolate) for value in given.flat)
    first, shares = map(np.array, zip(*places, strict=True))
    values = np.where(shares > 0, given.astype(grid.dtype), grid[first])
    return Points(name, values, first, shares if shares.any() else None, not given.ndim)


def _place(
    name: str, grid: Doubles | Integers, value: float, interpolate: bool
) -> tuple[int, float]:
    """Return a point, and the share of the way from it to the next."""
    k = int(np.abs(grid - value).argmin())
    if math.isclose(grid[k], value, rel_tol=_SAME_ALPHA if name == "alpha" else 0):
        return k, 0.0
    advice = ""
    if name == "alpha":
        is_inside = grid[-1] < value < grid[0]
        if interpolate and is_inside:
            k = int(np.count_nonzero(grid > value)) - 1
            return k, float((grid[k] - value) / (grid[k] - grid[k + 1]))
        if len(printed := _printed_as(float(value), grid)) == 1:
            return int((grid == printed[0]).argmax()), 0.0
        advice = (
            " Pass interpolate=True to blend the two fits around it, or fit that alpha."
            if is_inside
            else f" The path runs from {grid[0]:.4g} to {grid[-1]:.4g}, so fit that alpha."
        )
    raise ValueError(
        f"{name}={value} is not on the path. The nearest is {name}s[{k}] = {grid[k]}.{advice}"
    )


def _printed_as(value: float, grid: Doubles | Integers) -> list[float]:
    """Return the distinct alphas that round to `value` at the number of digits that it has."""
    mantissa, _ = np.format_float_scientific(value, min_digits=_FEWEST_DIGITS - 1).split("e")
    near = np.unique(grid[np.abs(grid - value) <= value * 10.0 ** (1 - _FEWEST_DIGITS)])
    return [alpha for alpha in near.tolist() if float(f"{alpha:.{len(mantissa) - 2}e}") == value]
