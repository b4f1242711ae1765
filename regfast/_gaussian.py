"""Squared-loss paths: the one call into the core, and the precision of its results."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from regfast import _regfast_core
from regfast._sparse import core_columns
from regfast._threads import run_on_threads
from regfast._warnings import warn_not_converged

if TYPE_CHECKING:
    from regfast._penalty import Penalty
    from regfast._regfast_core import PathArrays
    from regfast._types import Doubles, Matrix

# Results are float32 only if rounding moves predictions by less than this share of y's spread.
_ROUNDING_BUDGET = 1e-4
_SINGLE = np.finfo(np.float32)
# The core counts in 32 bits, and no fit comes near.
_MAX_ITER = 2**31 - 1


def solve_paths(
    X: Matrix,
    y: Doubles,
    weights: Doubles | None,
    penalty: Penalty,
    *,
    alphas: Doubles | int,
    fit_intercept: bool,
    tol: float,
    max_iter: int,
    eps: float = 1.0,
    start: Doubles | None = None,
    max_nonzero: int | None = None,
    n_jobs: int | None = None,
) -> list[PathArrays]:
    """Fit one path for each column of y, from checked inputs, and warn once if any falls short."""
    n_rows, n_columns = X.shape
    matrix = X if isinstance(X, np.ndarray) else core_columns(X)
    targets = y.reshape(n_rows, -1)

    def work(n_threads: int) -> list[PathArrays]:
        return _regfast_core.gaussian_paths(
            matrix,
            targets,
            weights,
            bool(fit_intercept),
            *penalty,
            alphas,
            float(eps),
            start,
            n_columns if max_nonzero is None else min(int(max_nonzero), n_columns),
            float(tol),
            min(int(max_iter), _MAX_ITER),
            n_threads,
        )

    paths = run_on_threads(work, X.size * targets.shape[1], n_jobs)
    _check_outcome(paths, tol)
    return paths


def result_types(X: Matrix, paths: list[PathArrays]) -> tuple[type[Any], type[Any]]:
    """Choose the types of the coefficients and the intercepts: that of X, if accuracy allows."""
    if X.dtype != np.float32 or not all(map(_coefs_fit_single, paths)):
        return np.float64, np.float64
    intercepts_fit = all(_rounds_harmlessly(path["intercepts"], path) for path in paths)
    return np.float32, np.float32 if intercepts_fit else np.float64


def _coefs_fit_single(path: PathArrays) -> bool:
    sizes = np.abs(path["data"])
    return bool(
        _rounds_harmlessly(path["term_sizes"], path)
        and sizes.min(initial=1.0) >= float(_SINGLE.smallest_normal)
        and max(sizes.max(initial=1.0), path["dual_gaps"].max()) <= float(_SINGLE.max)
    )


def _rounds_harmlessly(terms: Doubles, path: PathArrays) -> bool:
    largest = float(np.abs(terms).max())
    error = largest * float(_SINGLE.eps) / 2
    return largest <= float(_SINGLE.max) and error <= _ROUNDING_BUDGET * path["target_scale"]


def _check_outcome(paths: list[PathArrays], tol: float) -> None:
    # Most calls have one point, which lists handle several times faster than NumPy does.
    converged: list[bool] = []
    for path in paths:
        if not len(path["alphas"]):
            raise ValueError(
                "The path is empty: the fit at the first alpha already has more than max_nonzero "
                "nonzero coefficients. Raise max_nonzero or start from a larger alpha."
            )
        if not all(map(math.isfinite, path["term_sizes"].tolist() + path["intercepts"].tolist())):
            raise ValueError(
                "Coordinate descent iterations resulted in non-finite parameter values. "
                "X or y is too large for double precision: rescale it."
            )
        converged += path["converged"].tolist()
    if not all(converged):
        worst = max(float(path["kkt"].max()) for path in paths)
        warn_not_converged(converged.count(False), len(converged), worst, float(tol))
