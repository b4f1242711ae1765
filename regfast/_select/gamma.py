"""The choice of gamma along a relaxed path.

Below 1, a gamma is a candidate only at the alphas where every fold, and the fit on all rows, has a
refit, and the latter has let a penalised column in. Otherwise the folds would vouch for a model of
another kind than the one that is returned.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from regfast._engine.dataset import Rows
from regfast._engine.families import rules_for
from regfast._engine.relaxation import GAMMAS, align_refits, blend, blend_fits
from regfast._input.folds import count_folds, sides_of
from regfast._input.labels import Layout
from regfast._input.stacked import Stacked
from regfast._select.curve import summarise
from regfast._select.metrics import METRICS
from regfast._select.scoring import score_folds

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from regfast._base.progress import Progress
    from regfast._base.specs import Splits
    from regfast._base.types import Doubles
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits, Validation
    from regfast._select.scoring import Error


def gammas_for_core(problem: Problem) -> tuple[float, ...]:
    """Return those that the core must score, besides 1. Squared error is a parabola in gamma."""
    return (0.0, 0.5) if problem.family == "gaussian" else GAMMAS[:-1]


def error_for_refits(problem: Problem, splits: Splits, error: Error | None) -> Error | None:
    """Take the scoring from the core if a fold lacks a level, whose predictions need aligning."""
    rules = rules_for(problem.family)
    if error is not None or rules.is_survival:  # whose deviance takes the training rows too
        return error
    if np.all(_trained_columns(problem, splits)):
        return None
    return partial(METRICS[rules.deviance_names[0]].error, problem.loss)


def align_folds(problem: Problem, splits: Splits, result: Validation) -> None:
    """Choose among the optima of each fold's refits, as for the fit on all rows."""
    for fold, has_rows in enumerate(_trained_columns(problem, splits)):
        result["fold_paths"][fold] = align_refits(problem, result["fold_paths"][fold], has_rows)


def search_gammas(
    problem: Problem, splits: Splits, result: Validation, error: Error | None, bar: Progress
) -> Doubles:
    """Add the errors at every gamma to a scored result, and make `errors` those at the best.

    Returns the best gamma at each alpha.
    """
    (n_folds, m), paths = result["errors"].shape, result["fold_paths"]
    if error is None:
        relaxed = list(result["relaxed_errors"].reshape(n_folds, -1, m).swapaxes(0, 1))
        if problem.family == "gaussian":
            (refit, middle), own = relaxed, result["errors"]
            sag = (refit + own) / 2 - middle
            relaxed = [(blend(own, refit, g) - 4 * g * (1 - g) * sag).clip(0) for g in GAMMAS[:-1]]
    else:
        relaxed = [_scored_at(gamma, problem, splits, result, error, bar) for gamma in GAMMAS[:-1]]
    errors = np.stack([*relaxed, result["errors"]], axis=-1)
    for path in result["path"], *(paths[fold] for fold in np.flatnonzero(result["held_out"])):
        errors[:, ~path["has_refit"], :-1] = np.nan
    errors[:, _is_null(problem, result["path"]), :-1] = np.nan

    mean, _ = summarise(errors, result["held_out"], np.nan)
    best = -1 - np.where(np.isnan(mean), np.inf, mean)[:, ::-1].argmin(axis=1)  # Ties go to 1.
    result["errors_by_gamma"], result["errors"] = errors, errors[:, np.arange(m), best]
    return np.array([GAMMAS[place] for place in best])


def largest_gamma(means: Doubles, limit: float) -> float:
    """Return the largest gamma whose error is within a limit, or is the least if that is NaN."""
    return GAMMAS[np.flatnonzero(means <= np.fmax(limit, np.nanmin(means)))[-1]]


def _trained_columns(problem: Problem, splits: Splits) -> list[NDArray[np.bool_]]:
    """Mark all but the levels that each fold lacks. It takes factors whose rows are in memory."""
    data = problem.data
    if not (isinstance(data, Rows) and isinstance(data.labels, Layout)):
        return []
    assert isinstance(data.X, Stacked)
    has_weight = data.unit_weights > 0
    trainings = (sides_of(splits, fold)[0] for fold in range(count_folds(splits)))
    return [data.X.occurs_in(rows[has_weight[rows]]) for rows in trainings]


def _is_null(problem: Problem, path: Fits) -> NDArray[np.bool_]:
    """Tell at which points every penalised coefficient is zero."""
    factors, ends = problem.penalty.factors, path["indptr"]
    if factors is not None:
        ends = np.append(0, np.cumsum(factors[path["indices"] % len(factors)] > 0))[ends]
    return np.diff(ends) < 1


def _scored_at(
    gamma: float, problem: Problem, splits: Splits, result: Validation, error: Error, bar: Progress
) -> Doubles:
    blended = result.copy()
    blended["errors"] = np.full_like(result["errors"], np.nan)
    blended["fold_paths"] = [
        blend_fits(path, problem.data.n_columns, gamma) for path in result["fold_paths"]
    ]
    score_folds(problem, splits, blended, error, bar)
    return blended["errors"]
