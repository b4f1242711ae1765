"""Squared-loss paths: the one call into the core, and the precision of its results."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from regfast import _regfast_core
from regfast._outcome import Outcome
from regfast._precision import Magnitudes, choose_types
from regfast._sparse import core_columns
from regfast._threads import run_on_threads

if TYPE_CHECKING:
    from regfast._penalty import Penalty
    from regfast._regfast_core import PathArrays
    from regfast._types import Doubles, Matrix

# The core counts in 32 bits, and no fit comes near.
MAX_ITER = 2**31 - 1


def solve_paths(
    X: Matrix,
    y: Doubles,
    weights: Doubles | None,
    penalty: Penalty,
    *,
    alphas: Doubles | int,
    fit_intercept: bool,
    outcome: Outcome,
    max_iter: int,
    eps: float = 1.0,
    start: Doubles | None = None,
    max_nonzero: int | None = None,
    n_jobs: int | None = None,
) -> list[PathArrays]:
    """Fit one path for each column of y, from checked inputs, and record each in `outcome`."""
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
            outcome.tol,
            min(int(max_iter), MAX_ITER),
            n_threads,
        )

    paths = run_on_threads(work, X.size * targets.shape[1], n_jobs)
    for path in paths:
        if not len(path["alphas"]):
            raise ValueError(
                "The path is empty: the fit at the first alpha already has more than max_nonzero "
                "nonzero coefficients. Raise max_nonzero or start from a larger alpha."
            )
        outcome.record(path, "Coordinate descent iterations")
    return paths


def dense_coefs(path: PathArrays, n_columns: int) -> Doubles:
    """Return the (m, p) coefficients of a path."""
    m = len(path["alphas"])
    coefs = np.zeros((m, n_columns))
    coefs[np.repeat(np.arange(m), np.diff(path["indptr"])), path["indices"]] = path["data"]
    return coefs


def result_types(X: Matrix, paths: list[PathArrays]) -> tuple[type[Any], type[Any]]:
    """Choose the types of the coefficients and the intercepts of some paths."""
    return choose_types(X, map(_magnitudes, paths))


def _magnitudes(path: PathArrays) -> Magnitudes:
    gap = float(path["dual_gaps"].max())
    return Magnitudes(
        path["data"], path["intercepts"], path["term_sizes"], path["target_scale"], gap
    )
