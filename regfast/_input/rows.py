"""The checks on X and on what comes with its rows: targets, weights and offsets."""

from __future__ import annotations

from collections.abc import Sized

import numpy as np

from regfast._base import phrases
from regfast._base.errors import EntryError
from regfast._base.types import Data, Doubles, Labels, Matrix, Schema
from regfast._input.arrays import as_finite_doubles, as_stored, is_sparse, refuse_dask
from regfast._input.frames import Frame, as_frame, require_eager
from regfast._input.sparse import as_compressed
from regfast._input.stacked import Stacked, merged
from regfast._input.tables import learn_table, match_table

# BLAS and the core's sparse row indices count in 32 bits.
MAX_DIMENSION = 2**31 - 1
NO_WEIGHT = "sample_weight is all zero: at least one weight must be positive."


def check_matrix(X: Data, *, allow_empty: bool = False) -> Matrix:
    """Return X as a matrix of numbers. Whoever reads its values next must look for NaNs."""
    if not isinstance(X, np.ndarray):
        if frame := _check_frame(X, allow_empty):
            X = merged(match_table(frame, None))
        if is_sparse(X):
            _check_shape(X.shape, allow_empty)
            return as_compressed(X)
        X = as_stored(X, "X")
    _check_shape(X.shape, allow_empty)  # before an array is converted, which may copy it
    return as_stored(X, "X")


def check_table(X: Data) -> tuple[Matrix | Stacked, Labels]:
    """Do as `check_matrix`, but with factors for text and categories. Also return the labels."""
    if (frame := _check_frame(X, False)) is None:
        return check_matrix(X), None
    matrix, labels = learn_table(frame)
    return matrix if isinstance(matrix, Stacked) else check_matrix(matrix), labels


def check_parts(X: Data) -> Matrix | Stacked:
    """Do as `check_matrix`, but leave a frame's dense, sparse and byte columns each as they are."""
    if frame := _check_frame(X, False):
        X = match_table(frame, None)
    return X if isinstance(X, Stacked) else check_matrix(X)


def check_like(X: Data, schema: Schema | None, *, allow_empty: bool = False) -> Matrix | Stacked:
    """Do as `check_table` with the factors of a schema. Any other X has a column a level."""
    if isinstance(X, Stacked):
        return X
    if schema is None or (frame := _check_frame(X, allow_empty)) is None:
        return check_matrix(X, allow_empty=allow_empty)
    return match_table(frame, schema)


def check_targets(y: Data, n_rows: int) -> Doubles:
    """Return y, a vector or one column a target, as finite doubles in Fortran order."""
    check_given(y)
    targets = as_finite_doubles(y, "y")
    if targets.ndim not in (1, 2) or 0 in targets.shape[1:]:
        raise ValueError(f"y must be a vector or have one column a target, not {targets.shape}.")
    check_length(targets, n_rows)
    return targets


def as_columns(y: Doubles) -> Doubles:
    """Return a vector as one column, and a matrix as it is. It may have no rows."""
    return y[:, np.newaxis] if y.ndim == 1 else y


def check_given(y: Data) -> None:
    """Refuse a missing y."""
    if y is None:
        raise ValueError(f"The fit {phrases.NO_Y}.")


def check_length(y: Sized, n_rows: int) -> None:
    """Refuse a y with another number of rows than X."""
    if len(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(y)}.")


def check_single_target(y: Data, n_rows: int, owner: str) -> Doubles:
    """Return y as a vector of finite doubles."""
    targets = check_targets(y, n_rows)
    refuse_several_targets(targets.shape[1:], owner)
    return targets.ravel()


def refuse_several_targets(target_shape: tuple[int, ...], owner: str) -> None:
    """Refuse a y whose rows have more than one value."""
    if target_shape > (1,):
        raise ValueError(
            f"{owner} takes one target, but y has {target_shape[0]} columns. Fit one model a "
            "column or, under squared loss, choose one set of features for all with "
            "multi_task=True in fit_path or cv_path."
        )


def check_per_row(values: Data, name: str, n_rows: int) -> Doubles:
    """Return one finite number a row. A scalar stands for all rows."""
    vector = as_finite_doubles(values, name)
    if vector.ndim == 0:
        return np.full(n_rows, vector)
    if vector.shape != (n_rows,):
        raise ValueError(f"{name} has shape {vector.shape}, but X has {n_rows} rows.")
    return vector


def check_offset(offset: Data, n_rows: int, per_row: tuple[int, ...]) -> Doubles:
    """Return an offset in the shape of the linear predictor: (n,), or (n, K) in Fortran order."""
    if not per_row:
        return check_per_row(offset, "offset", n_rows)
    matrix, shape = as_finite_doubles(offset, "offset"), (n_rows, *per_row)
    if matrix.shape != shape:
        raise ValueError(
            f"offset has shape {matrix.shape}, but needs one value a row and class or target: "
            f"{shape}."
        )
    return matrix


def check_weights(sample_weight: Data, n_rows: int, *, allow_zero: bool = False) -> Doubles | None:
    """Return non-negative weights, or None for none. Only a chunk may have them all zero."""
    if sample_weight is None:
        return None
    if len(shape := getattr(sample_weight, "shape", ())) > 1:
        raise ValueError(f"sample_weight must be a number or a vector, but it has shape {shape}.")
    weights = check_per_row(sample_weight, "sample_weight", n_rows)
    if n_rows and weights[lightest := int(weights.argmin())] < 0:
        fault = f"cannot be negative, but is {weights[lightest]:g} at"
        raise EntryError("sample_weight", fault, lightest)
    if not (allow_zero or weights.any()):
        raise ValueError(NO_WEIGHT)
    return weights


def _check_frame(X: Data, allow_empty: bool) -> Frame | None:
    if is_sparse(X) or (frame := as_frame(X)) is None:
        return None
    refuse_dask(X, "X")
    require_eager(frame, "X")
    _check_shape((frame.n_rows, len(frame.labels)), allow_empty)
    return frame


def _check_shape(shape: tuple[int, ...], allow_empty: bool) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, but it has shape {shape}. {phrases.RESHAPE} to one row "
            "a sample and one column a feature."
        )
    if not (shape[0] or allow_empty):
        raise ValueError(f"X has no rows: its shape is {shape}.")
    if not shape[1]:
        raise ValueError(f"X has {phrases.NO_COLUMNS.format(shape=shape)}.")
    if max(shape) > MAX_DIMENSION:
        raise ValueError(f"X has shape {shape}, but the limit is {MAX_DIMENSION} rows or columns.")
