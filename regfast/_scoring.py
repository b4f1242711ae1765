"""The losses that the core does not compute, from the predictions of each fold's path."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from regfast._families import FAMILIES
from regfast._folds import Splits, held_out_rows
from regfast._prediction import row_blocks

if TYPE_CHECKING:
    from regfast._problem import Problem
    from regfast._regfast_core import PathArrays
    from regfast._types import Doubles, Integers, Matrix

Loss: TypeAlias = Callable[..., Any]

# The predictions or coefficients held at once. Each further batch of alphas reads the rows again.
_BATCH_VALUES = 1 << 20
_MIN_BATCH = 8


def _mean_absolute_error(
    y: Doubles, predictions: Doubles, sample_weight: Doubles | None = None
) -> float:
    shares = None if sample_weight is None else sample_weight / sample_weight.max()
    return float(np.average(np.abs(y - predictions), weights=shares))


_LOSSES = {"mae": _mean_absolute_error}


def check_loss(scoring: str | Loss, problem: Problem) -> Loss | None:
    """Return the function that scores predictions, or None if the core's deviance is the score."""
    if isinstance(scoring, str):
        return None if scoring in FAMILIES[problem.family].deviance_names else _LOSSES[scoring]
    keywords = {} if problem.weights is None else {"sample_weight": None}
    try:
        inspect.signature(scoring).bind(None, None, **keywords)
    except TypeError as error:
        call = f"scoring(y, predictions{', sample_weight=weights' if keywords else ''})"
        raise TypeError(f"scoring must accept the call {call}: {error}.") from None
    return scoring


def score_folds(problem: Problem, splits: Splits, paths: list[PathArrays], loss: Loss) -> Doubles:
    """Return the (m, folds) losses on the held-out rows: NaN for a fold where none has weight."""
    errors = np.full((len(paths[0]["alphas"]), len(paths)), np.nan)
    for fold, path in enumerate(paths):
        rows = held_out_rows(splits, fold)
        if problem.weights is None or problem.weights[rows].any():
            errors[:, fold] = _score_path(problem, rows, path, loss)
    return errors


def _score_path(problem: Problem, rows: Integers, path: PathArrays, loss: Loss) -> list[float]:
    m, losses = len(path["alphas"]), []
    used, places = np.unique(path["indices"], return_inverse=True)
    coefs = sparse.csr_array((path["data"], places, path["indptr"]), (m, len(used)))
    size = max(_MIN_BATCH, _BATCH_VALUES // max(len(rows), len(used)))
    for first in range(0, m, size):
        batch = slice(first, first + size)
        eta = _product(problem.X, rows, used, np.asarray(coefs[batch].toarray(), np.float64))
        eta += path["intercepts"][batch, np.newaxis]
        if problem.offset is not None:
            eta += problem.offset[rows]
        for predictions in FAMILIES[problem.family].mean_response(eta):
            # Each call gets arrays of its own, which it may overwrite.
            keywords = {} if problem.weights is None else {"sample_weight": problem.weights[rows]}
            losses.append(_as_number(loss(problem.y[rows], predictions, **keywords)))
    return losses


def _product(X: Matrix, rows: Integers, columns: Integers, coefs: Doubles) -> Doubles:
    """Return `coefs @ X[rows, columns].T`, copying a block of dense rows at a time."""
    if not isinstance(X, np.ndarray):
        test = X[rows][:, columns] if X.format == "csr" else X[:, columns][rows]
        return np.ascontiguousarray((test @ coefs.T).T)
    product = np.empty((len(coefs), len(rows)))
    for block in row_blocks(len(rows), len(columns) + len(coefs)):
        product[:, block] = coefs @ X[np.ix_(rows[block], columns)].T
    return product


def _as_number(loss: Any) -> float:
    if np.ndim(loss) or np.asarray(loss).dtype.kind not in "biuf":
        raise TypeError(f"scoring must return one number for a fold, not {loss!r:.60}.")
    return float(loss)
