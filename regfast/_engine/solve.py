"""Paths of every family: the calls into the core."""

from __future__ import annotations

from typing import TYPE_CHECKING

from regfast import _regfast_core
from regfast._engine.columns import (
    drop_empty_columns,
    restore_columns,
    select_penalty,
    select_start,
)
from regfast._engine.families import rules_for
from regfast._input.folds import count_folds
from regfast._input.groups import with_penalty_factors

if TYPE_CHECKING:
    from regfast._base.progress import Progress
    from regfast._base.specs import FoldSpec
    from regfast._base.types import Doubles, Integers
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits, Validation


def solve_path(
    problem: Problem,
    alphas: Doubles | int,
    eps: float | None = None,
    bar: Progress | None = None,
    *,
    start: Doubles | None = None,
) -> Fits:
    """Fit a path, and record it in the problem's outcome. Separate targets need given alphas.

    `start` has a row of coefficients for each target. A GLM has one target, and a row for each
    linear predictor, which ends with the intercept.
    """
    loss, path, width = problem.loss, problem.path(alphas, eps), problem.width
    data, penalty, kept = drop_empty_columns(problem.data.for_core(loss), problem.penalty)
    start = select_start(start, kept, problem.data.n_columns)
    n_targets = 1 if problem.per_row else width
    progress = bar.expect(n_targets * _length(alphas)) if bar else None

    def work(n_threads: int) -> Fits:
        return _regfast_core.fit_path(data, loss, penalty, path, start, progress, n_threads)

    fits = problem.call_core(work, width, kept)
    check_not_empty(fits)
    _finish(problem, fits, kept)
    return fits


def validate_paths(
    problem: Problem,
    folds: FoldSpec,
    alphas: Doubles | int,
    eps: float | None = None,
    bar: Progress | None = None,
) -> list[Validation]:
    """Cross-validate a path for each l1_ratio, and record every fit in the problem's outcome."""
    loss, path = problem.loss, problem.path(alphas, eps)
    data, penalty, kept = problem.data.for_folds(loss, folds.splits), problem.penalty, None
    if not (folds.ridge and folds.ridge.custom):  # which reads every column's coefficient
        data, penalty, kept = drop_empty_columns(data, penalty)
    if on_folds := penalty.fold_factors:
        own = [
            with_penalty_factors(problem.penalty, factors, problem.data.labels)
            for factors in on_folds(folds.splits)
        ]
        folds = folds._replace(
            penalties=own if kept is None else [select_penalty(each, kept) for each in own]
        )
    n_paths = (count_folds(folds.splits) + folds.fits_whole) * len(folds.l1_ratios)
    progress = bar.expect(n_paths * _length(alphas)) if bar else None

    def work(n_threads: int) -> list[Validation]:
        return _regfast_core.cross_validate(data, loss, penalty, path, folds, progress, n_threads)

    results = problem.call_core(work, n_paths * problem.width, kept)
    for result in results:
        for fits in result["path"], *result["fold_paths"]:
            _finish(problem, fits, kept)
    return results


def check_not_empty(path: Fits) -> None:
    """Refuse a path that `max_nonzero` ended before its first point."""
    if not len(path["alphas"]):
        raise ValueError(
            "The path is empty: the fit at the first alpha already has more than max_nonzero "
            "nonzero coefficients. Raise max_nonzero or start from a larger alpha."
        )


def _finish(problem: Problem, fits: Fits, kept: Integers | None) -> None:
    """Put the core's fits in the user's terms, and record them."""
    restore_columns(fits, kept, problem.data.n_columns)
    if problem.per_row == (1,):
        fits["intercepts"] = fits["intercepts"].reshape(-1, 1)
    if rules_for(problem.family).is_survival:
        fits["intercepts"].fill(0)
    problem.record(fits)
    if "refits" in fits:
        # A point without a refit repeats its penalised fit, whose faults have just been counted.
        refits, has_refit = fits["refits"], fits["has_refit"]
        refits["converged"] |= ~has_refit
        refits["unresolved"] &= has_refit
        refits["unbounded"].fill(False)
        _finish(problem, refits, kept)


def _length(alphas: Doubles | int) -> int:
    return alphas if isinstance(alphas, int) else len(alphas)
