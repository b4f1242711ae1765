"""Ridge and gradient descent on least squares: the calls into the core.

Alphas are on `Ridge`'s scale here, beside the weighted sum of squared residuals. The core sets its
own beside their weighted mean.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from regfast import _regfast_core
from regfast._base.specs import FoldSpec, RidgeScoring, Splits
from regfast._engine.columns import drop_empty_columns, drop_excluded_columns, restore_coefs
from regfast._engine.fits import concatenate, models
from regfast._engine.outcome import Outcome, refuse_overflow
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path, validate_paths

if TYPE_CHECKING:
    from regfast._base.specs import PenaltySpec
    from regfast._base.types import Doubles
    from regfast._engine.dataset import Dataset
    from regfast._regfast_core import Fits, Validation

# The tolerance of the calls that have no `tol`. Only iterative methods come near it.
DEFAULT_TOL = 1e-4
# Without rounding, conjugate gradients would need one step for each row of the smaller side.
_STEPS_A_DIMENSION, _MIN_STEPS = 10, 1000
_BY_TARGET = "coefs", "intercepts", "kkt", "converged", "n_iter", "term_sizes", "target_scales"


def pose_ridge(
    data: Dataset,
    penalty: PenaltySpec,
    fit_intercept: bool,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
) -> Problem:
    """Return a problem of squared loss, whose penalty has no L1 part."""
    return Problem(data, penalty, fit_intercept, max_iter or _step_limit(data), Outcome(tol))


def fit_ridge(problem: Problem, alphas: Doubles) -> Fits:
    """Fit each target at its own alpha."""
    if problem.penalty.is_bounded:
        return _fit_bounded(problem, _for_core(alphas, problem))
    fits = _call(_regfast_core.ridge_fits, problem, _for_core(alphas, problem))
    problem.record(fits)
    return fits


def validate_ridge(
    problem: Problem, splits: Splits, alphas: Doubles, scoring: RidgeScoring
) -> Validation:
    """Fit and score every target on every fold, at falling alphas."""
    folds = FoldSpec(splits, np.zeros(1), sums_losses=True, fits_whole=False, ridge=scoring)
    return validate_paths(problem, folds, _for_core(alphas, problem))[0]


def solve_ridge_path(problem: Problem, alphas: Doubles | int, **parts: bool) -> Fits:
    """Return the errors and `parts` of an unbounded path, at falling alphas or a count of them."""
    grid = alphas if isinstance(alphas, int) else _for_core(alphas, problem)
    path = _call(_regfast_core.ridge_path, problem, grid, with_errors=True, **parts)
    total = problem.data.total_weight
    path["alphas"] = path["alphas"] * total if isinstance(alphas, int) else alphas
    problem.record(path)
    return path


def descend(problem: Problem, iterations: Doubles, step: float | None) -> Fits:
    """Return iterates of gradient descent on half the weighted sum of squared residuals."""
    total = problem.data.total_weight
    core_step = 0.0 if step is None else step * total
    if math.isinf(total) or (step is not None and not 0 < core_step < math.inf):
        raise ValueError(
            f"The step times the total weight of the rows, {total:g}, is beyond double "
            "precision. Rescale step or sample_weight."
        )
    path = _call(_regfast_core.landweber_path, problem, iterations, step=core_step)
    refuse_overflow(path)
    path["step"] = path["step"] / total if step is None else step
    return path


def _call(solve: Callable[..., Fits], problem: Problem, grid: Doubles | int, **more: Any) -> Fits:
    loss, path = problem.loss, problem.path(grid)
    data, penalty, kept = drop_excluded_columns(problem.data.for_core(loss), problem.penalty)
    if penalty.matrix is None:  # which can tie an empty column to the others
        data, penalty, filled = drop_empty_columns(data, penalty)
        if filled is not None:
            kept = filled if kept is None else kept[filled]
    fits = problem.call_core(
        lambda n: solve(data, loss, penalty, path, **more, n_threads=n), problem.width, kept
    )
    restore_coefs(fits, kept, problem.data.n_columns)
    return fits


def _fit_bounded(problem: Problem, alphas: Doubles) -> Fits:
    """Give the elastic net's solver the targets that share an alpha, one group at a time."""
    groups, parts = [np.flatnonzero(alphas == alpha) for alpha in np.unique(alphas)], []
    for targets in groups:
        group = problem._replace(data=problem.data.of_targets(targets))
        parts.append(fits := solve_path(group, alphas[targets[:1]]))
        fits["coefs"] = models(fits, group)[0][0]
    return concatenate(parts, _BY_TARGET, np.concatenate(groups).argsort())


def _step_limit(data: Dataset) -> int:
    return max(_MIN_STEPS, _STEPS_A_DIMENSION * min(data.n_rows, data.n_columns))


def _for_core(alphas: Doubles, problem: Problem) -> Doubles:
    total = problem.data.total_weight
    if math.isinf(total) or math.isinf(float(alphas.max()) / total):
        raise ValueError(
            f"sample_weight sums to {total:g}, and alpha over that sum is beyond double "
            "precision. Rescale the weights."
        )
    return alphas / total
