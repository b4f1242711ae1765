"""What every kind of path does with its grid: find a point, and print a table of some."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regfast._base.types import Doubles, Integers
from regfast._input.parameters import check_named

# An alpha this close to one on the path, relatively, is that alpha after some arithmetic.
_SAME_ALPHA = 1e-9
# A table shows this many points at most, evenly spaced.
_SHOWN = 10


def locate(owner: str, name: str, grid: Doubles | Integers, value: float | None) -> slice:
    """Return the point of a path at a value of "alpha" or "iteration", or all points for None."""
    if value is None:
        return slice(None)
    check_named(owner, **{name: value})
    k = int(np.abs(grid - value).argmin())
    if not math.isclose(grid[k], value, rel_tol=_SAME_ALPHA if name == "alpha" else 0):
        raise ValueError(
            f"{name}={value} is not on the path. The nearest is {name}s[{k}] = {grid[k]}."
        )
    return slice(k, k + 1)


def describe(path: Any, *facts: str, **columns: tuple[NDArray[Any], int, str]) -> str:
    """Tabulate alphas, more columns as (values, width, format), and violations, under facts."""
    m, failures = len(path.alphas), np.count_nonzero(~path.converged)
    outcome = f"{failures} not converged" if failures else "all converged"
    summary = ", ".join([f"alphas: {m}", f"features: {path.n_features}", *facts, outcome])
    return tabulate_path(
        f"{type(path).__name__}({summary})",
        m,
        alpha=(path.alphas, 11, ".4g"),
        **columns,
        kkt=(path.kkt.reshape(m, -1).max(axis=1), 8, ".1e"),
    )


def tabulate_path(title: str, m: int, **columns: tuple[NDArray[Any], int, str]) -> str:
    """Do as `tabulate` for a few of m points, beside their indices."""
    shown = np.linspace(0, m - 1, min(m, _SHOWN)).round().astype(int)
    cut = {name: (values[shown], width, spec) for name, (values, width, spec) in columns.items()}
    return tabulate(title, index=(shown, 5, "d"), **cut)


def tabulate(title: str, **columns: tuple[Any, int, str]) -> str:
    """Lay out columns given as (values, width, format) under their names."""
    cells = [
        [text.rjust(width) for text in (name, *(format(value, spec) for value in values))]
        for name, (values, width, spec) in columns.items()
    ]
    return "\n".join([title, *map(" ".join, zip(*cells, strict=True))])
