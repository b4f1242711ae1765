"""An automatic grid: its held-out errors and, while they promise to fall, more or a warning."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from regfast._base.progress import Progress
from regfast._base.specs import FoldSpec, Splits
from regfast._base.types import Doubles
from regfast._base.warnings import warn
from regfast._engine.families import rules_for
from regfast._engine.fits import join_paths, models
from regfast._engine.problem import Problem
from regfast._engine.relaxation import blend_fits
from regfast._engine.solve import validate_paths
from regfast._select.curve import (
    degrees_of_freedom,
    ends_level,
    gain_beyond,
    is_gathering_pace,
    is_held_back,
    summarise,
)
from regfast._select.gamma import align_folds, error_for_refits, gammas_for_core, search_gammas
from regfast._select.headroom import headroom
from regfast._select.held_out import out_of_fold
from regfast._select.scoring import Error, score_folds
from regfast._select.waiting import Waiting, waiting_columns
from regfast._stream.pooled import Pooled

if TYPE_CHECKING:
    from regfast._regfast_core import Ends, Fits, Validation

# A grid grows while that promises to remove this share of the error. Trying costs little.
_WORTHWHILE_GAIN = 0.005
# The chance that noise passes for a column worth waiting for, and costs an extension.
_FALSE_ALARMS = 0.05
# A drop-in may not extend its grid, and warns. That costs the user's attention, so both bars rise.
_MATERIAL_GAIN, _FALSE_WARNINGS = 0.05, 1e-3
# A fit that leaves less than this share of the variance gives no cause, unless it lacks a column.
_SATURATED = 1e-3
# Each extension reads the data anew, and the smallest alphas cost most: so neither short nor long.
_DECADES_AT_A_TIME = 1.0
# Further down, a trend or a score may be rounding, and only `headroom` extends a grid. An L2 term
# goes as the square of a column's units, so it gets the square of this.
_SMALLEST_EPS = 1e-12
# The rounding in the error of one fold may be this many times that of all rows.
_FOLD_MARGIN = 4.0


def validate_grid(
    problem: Problem,
    splits: Splits,
    error: Error | None,
    alphas: Doubles | int,
    eps: float | None,
    bar: Progress,
    starts: Ends | None = None,
    *,
    keep: bool = False,
) -> Validation:
    """Fit the path on all rows, and score that of each fold, at one grid of alphas."""
    l1_ratios = np.array([problem.penalty.l1_ratio])
    if problem.relaxes:
        error = error_for_refits(problem, splits, error)
    folds = FoldSpec(splits, l1_ratios, keeps_fold_coefs=keep or error is not None, starts=starts)
    if problem.relaxes and error is None:
        folds = folds._replace(gammas=gammas_for_core(problem))
    [result] = validate_paths(problem, folds, alphas, eps, bar)
    if error is not None:
        score_folds(problem, splits, result, error, bar)
    if "refits" in result["path"]:
        if folds.keeps_fold_coefs:
            align_folds(problem, splits, result)
        best, p = search_gammas(problem, splits, result, error, bar), problem.data.n_columns
        if keep:
            result["fold_paths"] = [blend_fits(path, p, best) for path in result["fold_paths"]]
    if keep:
        result["out_of_fold"] = out_of_fold(problem, splits, result)
    result["fold_paths"] = []
    return result


def extend_grid(
    result: Validation,
    problem: Problem,
    splits: Splits,
    error: Error | None,
    n_asked: int,
    dof: float,
    bar: Progress,
) -> None:
    """Continue an automatic grid of `n_asked` alphas in `result`, while that is likely to pay."""
    # Fewer points than were asked for mean that `max_nonzero` has ended the path.
    while len(alphas := result["path"]["alphas"]) == n_asked and _is_promising(
        problem, result, dof
    ):
        ratio = alphas[1] / alphas[0]
        count = math.ceil(_DECADES_AT_A_TIME / -math.log10(ratio))
        further = alphas[-1] * ratio ** np.arange(1.0, count + 1)
        if not len(further := _resolved(problem, result, further)):
            return
        keep = "out_of_fold" in result
        more = validate_grid(problem, splits, error, further, None, bar, result["ends"], keep=keep)
        if keep:
            result["out_of_fold"] = np.concatenate([result["out_of_fold"], more["out_of_fold"]])
        if "errors_by_gamma" in more:
            both = result["errors_by_gamma"], more["errors_by_gamma"]
            result["errors_by_gamma"] = np.concatenate(both, axis=1)
        result["path"] = join_paths(result["path"], more["path"])
        result["errors"] = np.concatenate([result["errors"], more["errors"]], axis=1)
        result["ends"] = more["ends"]
        n_asked += len(further)


def stretch_grid(result: Validation, problem: Problem, splits: Splits, bar: Progress) -> Validation:
    """Return a validation with as many alphas, spread as far down as `extend_grid` would go."""
    count, extended = len(result["path"]["alphas"]), result.copy()
    dof = degrees_of_freedom(splits, result["held_out"], problem.data.unit_weights)
    extend_grid(extended, problem, splits, None, count, dof, bar)
    if len(alphas := extended["path"]["alphas"]) == count:
        return result
    stretched = np.geomspace(alphas[0], alphas[-1], count)
    return validate_grid(problem, splits, None, stretched, None, bar)


def check_grid_end(problem: Problem, path: Fits, mean: Doubles, se: Doubles, eps: float) -> None:
    """Warn if useful columns have yet to enter at the last alpha, or the error is still falling."""
    is_level = ends_level(mean, se)
    waiting = waiting_columns(problem, path, _FALSE_WARNINGS) if is_level else Waiting()
    has_error_left = 1 - path["deviance_ratio"][-1] > _SATURATED
    alphas, has_l2 = path["alphas"], problem.penalty.l1_ratio < 1
    if waiting.share > _MATERIAL_GAIN:
        sign = "columns that are correlated with the residuals have yet to enter the model in full"
    elif has_error_left and gain_beyond(alphas, mean) > _MATERIAL_GAIN:
        sign = "the cross-validated error is still falling"
    elif is_level and has_l2 and is_held_back(alphas, path["term_sizes"]):
        sign = "the L2 term still shrinks the coefficients to a fraction of their size"
    elif has_error_left and headroom(problem, alphas, mean, se, _FALSE_WARNINGS) > _MATERIAL_GAIN:
        sign = "the error is well above that of a fit without a penalty"
    else:
        return
    units = (
        " Some columns are kept out by their small scale: standardize=True penalises all alike."
        if waiting.in_small_units
        else ""
    )
    warn(
        f"At the smallest alpha of the grid, {alphas[-1]:.3g}, {sign}, so a better model may "
        f"lie beyond it.{units} Lower eps from {eps:g} to {eps / 1000:g}, say, or use "
        "regfast.cv_path, which extends its grid as needed."
    )


def error_curve(result: Validation, fold_weights: Doubles, dof: float) -> tuple[Doubles, Doubles]:
    """Return the mean error at each alpha and its standard error, which must be of some use."""
    mean, se = summarise(result["errors"], fold_weights, dof)
    if not np.isfinite(mean).any():
        raise ValueError("The cross-validated error is not finite at any alpha.")
    return mean, se


def _resolved(problem: Problem, result: Validation, further: Doubles) -> Doubles:
    """Drop the alphas whose errors moments may lose in rounding. They fall at most as alpha^2."""
    if not (isinstance(problem.data, Pooled) and problem.family == "gaussian"):
        return further
    path = result["path"]
    least = np.nanmin(result["errors"][:, -1]) * (further / path["alphas"][-1]) ** 2
    coefs = models(path, problem)[0][-1]
    each = least[:, np.newaxis] / (_FOLD_MARGIN * len(coefs))  # the errors are sums over targets
    return np.extract(~problem.data.is_rounding(each, coefs).any(axis=1), further)


def _is_promising(problem: Problem, result: Validation, dof: float) -> bool:
    path = result["path"]
    alphas, (mean, se) = path["alphas"], error_curve(result, result["held_out"], dof)
    has_l2 = problem.penalty.l1_ratio < 1
    can_go_on = (
        path["converged"][-1]
        and not path["unbounded"][-1]
        and 1 - path["deviance_ratio"][-1] > rules_for(problem.family).saturated
    )
    if not can_go_on:
        return False
    is_in_range = alphas[-1] > _SMALLEST_EPS ** (1 + has_l2) * alphas[0]
    shows_promise = (
        is_in_range
        and ends_level(mean, se)
        and (
            gain_beyond(alphas, mean) > _WORTHWHILE_GAIN
            or (has_l2 and is_gathering_pace(alphas, path["deviance_ratio"]))
            or waiting_columns(problem, path, _FALSE_ALARMS).share > _WORTHWHILE_GAIN
        )
    )
    return shows_promise or headroom(problem, alphas, mean, se, _FALSE_ALARMS) > _WORTHWHILE_GAIN
