"""The linear predictor of every model, summed in double precision."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from regfast import _regfast_core
from regfast._base.errors import EntryError
from regfast._base.specs import Csc
from regfast._base.types import (
    Compressed,
    Data,
    Doubles,
    Floats,
    Integers,
    Labels,
    Matrix,
    Names,
    Numbers,
    Schema,
)
from regfast._input.arrays import check_finite, float_type
from regfast._input.labels import (
    check_same_names,
    check_width,
    column_labels,
    feature_names,
    other_labels,
)
from regfast._input.rows import check_like, check_matrix, check_parts
from regfast._input.sparse import check_stored_values
from regfast._input.stacked import Stacked

# Dense X is checked and widened this many values at a time, so that each block stays in cache.
_BLOCK_VALUES = 1 << 17
# Shorter blocks of a Fortran-order matrix would use little of each cache line that they load.
_MIN_BLOCK_ROWS = 32


def check_new_rows(X: Data, n_features: int, names: Names | None, owner: str) -> Matrix:
    """Return X as a matrix, and refuse other columns than those that a model was fitted on."""
    matrix = check_matrix(X)
    check_same_names(names, feature_names(column_labels(X)))
    check_width(matrix.shape[1], n_features, owner)
    return matrix


def check_new_table(
    X: Data,
    owner: str,
    n_features: int,
    names: Names | None,
    others: Names | None,
    schema: Schema | None,
) -> Matrix | Stacked:
    """Do the same for a model that may have factors, whose levels are matched by value."""
    if schema is None:
        matrix, labels = check_parts(X), column_labels(X)
        check_same_names(names, feature_names(labels))
        if others is not None:
            check_same_names(others, other_labels(labels))
    elif isinstance(X, np.ndarray) and X.shape[1:] == (len(schema),) != (n_features,):
        raise TypeError(
            f"{owner} was fitted on a frame with factors, so X must be a frame too, or else have "
            f"a column for each of the {n_features} feature_names."
        )
    else:
        matrix = check_like(X, schema)
    check_width(matrix.shape[1], n_features, owner)
    return matrix


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Split rows of `width` values into blocks that stay in cache."""
    step = max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // width)
    return (slice(first, first + step) for first in range(0, n_rows, step))


def linear_predictor(
    X: Matrix | Stacked,
    coefs: Matrix,
    intercepts: Floats | float,
    names: Names | None = None,
    columns: Integers | None = None,
) -> Floats:
    """Return `X[:, columns] @ coefs + intercepts`, as float32 only if all three are.

    All of X must be finite, whichever columns are used. `names` are for that error.
    """
    if isinstance(X, np.ndarray) and X.itemsize == 1:
        product = _byte_product(X, _dense_doubles(coefs), columns)
    elif isinstance(X, np.ndarray):
        weights = _dense_doubles(coefs)
        product = np.empty((len(X), *coefs.shape[1:]))
        for rows in row_blocks(*X.shape):
            block = X[rows]
            _check_block(block, rows.start, names)
            used = block if columns is None else block[:, columns]
            product[rows] = used @ weights
    elif isinstance(X, Stacked):
        weights = np.zeros((X.shape[1], *coefs.shape[1:]))
        weights[slice(None) if columns is None else columns] = _dense_doubles(coefs)
        product = X @ weights
    else:
        _check_block(X, 0, names)
        product = _sparse_product(X if columns is None else X[:, columns], coefs)
    product += intercepts
    return product.astype(_result_type(X, coefs, intercepts), copy=False)


def row_predictor(
    X: Matrix, coefs: Matrix, intercepts: Floats | float, names: Names | None
) -> Floats:
    """Return what `linear_predictor` does for one row and `coefs.T`, which it reads as they lie."""
    _check_block(X, 0, names)
    product = _row_product(X, coefs).reshape(1, *coefs.shape[:-1]) + intercepts
    return product.astype(_result_type(X, coefs, intercepts), copy=False)


def _result_type(X: Matrix | Stacked, coefs: Matrix, intercepts: Floats | float) -> np.dtype[Any]:
    return np.result_type(float_type(X.dtype), coefs.dtype, intercepts)


def _byte_product(X: Numbers, coefs: Doubles, columns: Integers | None) -> Doubles:
    """NumPy would widen the bytes, so the core multiplies them."""
    vectors = np.ascontiguousarray(np.atleast_2d(coefs.T))
    product = np.zeros((len(X), len(vectors)))
    # Only a choice of columns is copied, and so needs blocks of rows.
    for rows in [slice(None)] if columns is None else row_blocks(len(X), 1 + len(columns) // 8):
        used = X if columns is None else X[rows, columns]
        if used.size:
            product[rows] = _regfast_core.column_dots(used.T, vectors).T
    return product.reshape(len(X), *coefs.shape[1:])


def _row_product(X: Matrix, coefs: Matrix) -> Doubles:
    """NumPy and SciPy would widen float32 coefficients whole, so the core multiplies those."""
    if isinstance(X, np.ndarray):
        row = np.asarray(X[0], np.float64)
    else:
        X = X.tocsr()
        if isinstance(coefs, np.ndarray):
            return np.asarray(coefs[..., X.indices] @ X.data.astype(np.float64))
        row = np.asarray(np.bincount(X.indices, X.data, X.shape[1]), np.float64)
    if not isinstance(coefs, np.ndarray):
        stored = coefs.tocsr()
        places = np.asarray(stored.indices, np.int32), np.asarray(stored.indptr, np.int64)
        return _regfast_core.column_dots(Csc(stored.data, *places, len(row)), row[None]).ravel()
    if coefs.dtype == np.float32:
        return _regfast_core.column_dots(np.atleast_2d(coefs).T, row[None]).ravel()
    return np.asarray(coefs @ row)


def _sparse_product(X: Compressed, coefs: Matrix) -> Doubles:
    """Return `X @ coefs`. A few short rows read only the coefficients that they meet."""
    if X.format == "csr" and len(X.data) < coefs.shape[0]:
        # A column for each entry keeps the order of every sum, and so its last bit.
        coefs = coefs[X.indices]
        places = np.arange(len(X.data), dtype=X.indptr.dtype)
        X = type(X)((X.data, places, X.indptr), shape=(X.shape[0], len(places)))
    return np.asarray(X @ _dense_doubles(coefs))


def _dense_doubles(coefs: Matrix) -> Doubles:
    return np.asarray(coefs if isinstance(coefs, np.ndarray) else coefs.toarray(), np.float64)


def check_finite_matrix(X: Matrix | Stacked, labels: Labels = None) -> None:
    """Refuse a NaN or an infinity in X, without a mask of its size."""
    if isinstance(X, np.ndarray):
        for rows in row_blocks(*X.shape):
            _check_block(X[rows], rows.start, labels)
    elif not isinstance(X, Stacked):  # which was checked as it was read
        _check_block(X, 0, labels)


def _check_block(X: Matrix, first_row: int, labels: Labels | Names) -> None:
    try:
        if isinstance(X, np.ndarray):
            check_finite(X, "X")
        else:
            check_stored_values(X, "X")
    except EntryError as error:
        error.relocate(labels, first_row=first_row)
        raise
