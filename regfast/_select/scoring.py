"""The errors that the core does not compute, from the held-out predictions of each fold's path."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from regfast import _regfast_core
from regfast._base.threads import with_serial_blas
from regfast._base.warnings import warn
from regfast._engine.dataset import Rows
from regfast._engine.families import AnyFamily, rules_for
from regfast._input.folds import held_out_rows, held_out_sets
from regfast._input.sparse import core_matrix
from regfast._input.survival import as_records
from regfast._select.metrics import METRICS
from regfast._stream.passes import Passes

if TYPE_CHECKING:
    from regfast._base.progress import Progress
    from regfast._base.specs import Splits
    from regfast._base.types import Doubles, Floats, Integers
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits, Validation
    from regfast._stream.chunks import Chunk

# From a fold's y, linear predictors and weights. None means that these rows cannot be scored.
Error: TypeAlias = "Callable[[Doubles, Doubles, Doubles | None], float | None]"

# The predictors held at once. Each further batch of alphas reads the rows again.
_BATCH_VALUES = 1 << 19
_MIN_BATCH = 8
# Ideal predictions keep this share of a model's error, since a loss may refuse a mean of 0.
_IMPERFECTION = 1e-3


def check_scoring(scoring: str | Callable[..., Any], problem: Problem) -> Error | None:
    """Return the function that scores a fold, or None if the core scores it as it fits it."""
    if not isinstance(scoring, str):
        return _users_error(scoring, problem)
    family = rules_for(problem.family)
    if scoring not in (names := family.deviance_names + family.other_scorings):
        raise ValueError(
            f"scoring={scoring!r} does not apply to family={problem.family!r}. Use "
            f"{', '.join(map(repr, names))} or a callable."
        )
    if scoring in family.deviance_names and not isinstance(problem.data, Passes):
        return None
    return partial(METRICS[scoring].error, problem.loss)


def check_without_rows(scoring: str | Callable[..., Any], family: AnyFamily) -> None:
    """Refuse an error that Moments or Dask input cannot give."""
    rules = rules_for(family)
    means = [
        name for name in rules.other_scorings if family != "gaussian" and METRICS[name].is_mean
    ]
    if scoring not in (names := [*rules.deviance_names, *sorted(means)]):
        raise ValueError(
            f"scoring={getattr(scoring, '__name__', scoring)!r} needs the rows of each fold in "
            f"memory. With Moments or Dask input, use {' or '.join(map(repr, names))}."
        )


def held_out_predictors(data: Rows, rows: Integers, path: Fits) -> Iterator[Doubles]:
    """Yield the linear predictors of some rows at each point of a path, each in a new array."""
    X, (m, *per_row) = core_matrix(data.X), path["intercepts"].shape
    rising, places = np.unique(rows, return_inverse=True)
    offset = 0.0 if data.offset is None else data.offset[rows]
    size = max(_MIN_BATCH, _BATCH_VALUES // (len(rows) * path["intercepts"][:1].size))
    for first in range(0, m, size):
        batch = partial(_regfast_core.predictors, X, rising, path, first, min(size, m - first))
        yield from (
            eta[places].reshape(-1, *per_row) + offset for eta in with_serial_blas(batch, data.size)
        )


def score_folds(
    problem: Problem, splits: Splits, result: Validation, error: Error, bar: Progress
) -> None:
    """Put the held-out errors in `result`. A fold that has none gets NaN, and loses its weight."""
    if not (result["errors"].size and result["held_out"].any()):
        return
    if isinstance(problem.data, Passes):
        _score_chunks(problem.data, splits, result, error)
    else:
        data = problem.rows.by_columns()
        with_serial_blas(lambda: _score_rows(data, splits, result, error, bar), data.size)


def _score_rows(
    data: Rows, splits: Splits, result: Validation, error: Error, bar: Progress
) -> None:
    folds, m = np.flatnonzero(result["held_out"]).tolist(), result["errors"].shape[1]
    report = bar.expect(len(folds) * m)
    for done, fold in enumerate(folds):
        rows, errors = held_out_rows(splits, fold), []
        for each in _errors(data, rows, result["fold_paths"][fold], error):
            errors.append(each)
            if report:
                report(done * m + len(errors))
        result["errors"][fold] = np.array(errors, np.float64)
        if None in errors:
            result["held_out"][fold] = 0
            if not result["held_out"].any():
                raise ValueError(
                    "No fold can be scored: 'roc_auc' needs test rows of two classes, and "
                    "'concordance' a test row that outlives the event of another."
                )


def _score_chunks(data: Passes, splits: Splits, result: Validation, error: Error) -> None:
    """Score all folds in one pass."""
    n_units = len(data.unit_weights)
    counts = [np.bincount(units, minlength=n_units) for units in held_out_sets(splits)]
    work = partial(_chunk_errors, error, counts, result["fold_paths"])
    weights, totals = np.hsplit(data.chunks.reduce(work, operator.add), [1])
    np.divide(totals, weights, out=result["errors"], where=weights > 0)


def _chunk_errors(error: Error, counts: list[Any], paths: list[Fits], chunk: Chunk) -> Doubles:
    """Return a row a fold: the weight held out, and then that times the error at each alpha."""
    totals = np.zeros((len(paths), 1 + max(len(path["alphas"]) for path in paths)))
    weighted, data = chunk.weighted_rows, chunk.by_columns()
    for total, repeats, path in zip(totals, counts, paths, strict=True):
        if len(rows := np.repeat(weighted, repeats[chunk.parts[weighted]])):
            errors = np.array([1, *_errors(data, rows, path, error)])
            total[:] = data.unit_weights[rows].sum() * errors
    return totals


def _errors(data: Rows, rows: Integers, path: Fits, error: Error) -> Iterator[float | None]:
    for eta in held_out_predictors(data, rows, path):
        # Each call gets arrays of its own, which it may overwrite.
        yield error(data.y[rows], eta, None if data.weights is None else data.weights[rows])


def _users_error(scoring: Callable[..., Any], problem: Problem) -> Error:
    keywords = {} if problem.rows.weights is None else {"sample_weight": None}
    try:
        inspect.signature(scoring).bind(None, None, **keywords)
    except TypeError as mismatch:
        call = f"scoring(y, predictions{', sample_weight=weights' if keywords else ''})"
        raise TypeError(f"scoring must accept the call {call}: {mismatch}.") from None

    is_survival = rules_for(problem.family).is_survival
    is_first_call = not is_survival  # whose y does not tell what a perfect prediction is

    def rate(y: Doubles, predictions: Floats, weights: Doubles | None) -> float:
        truth = y if problem.data.classes is None else problem.data.classes[y.astype(np.intp)]
        if is_survival:
            truth = as_records(y, problem.rows.strata)
        return _as_number(scoring(truth, predictions, **dict.fromkeys(keywords, weights)))

    def error(y: Doubles, eta: Doubles, weights: Doubles | None) -> float:
        nonlocal is_first_call
        predictions = rules_for(problem.family).mean_response(eta)
        if not is_first_call:
            return rate(y, predictions, weights)
        is_first_call = False
        exact = y[:, np.newaxis] == np.arange(*problem.per_row) if y.ndim < eta.ndim else y
        ideal = exact + _IMPERFECTION * (predictions - exact)
        least = rate(y.copy(), ideal, None if weights is None else weights.copy())
        fitted = rate(y, predictions, weights)
        if least > fitted:
            warn(
                f"scoring gives {least:.3g} for nearly perfect predictions and {fitted:.3g} for "
                "fitted ones, but cv_path takes lower to be better, so it will choose a poor "
                "model. If scoring is a score such as r2_score, pass 1 minus it."
            )
        return fitted

    return error


def _as_number(loss: Any) -> float:
    if np.ndim(loss) or np.asarray(loss).dtype.kind not in "biuf":
        raise TypeError(f"scoring must return one number for a fold, not {loss!r:.60}.")
    return float(loss)
