"""Sparse input of every format, checked and converted.

SciPy's conversions trust the index arrays and write out of bounds when they are wrong, and its
cached flags go stale when a user edits a matrix. So the arrays are checked first, and then wrapped
in a new object, which shares their memory and none of the flags.
"""

from __future__ import annotations

from itertools import chain
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regfast._base.specs import Codes, Csc, Hstack
from regfast._base.types import Compressed, Data, Floats, Integers, Matrix
from regfast._input.arrays import as_floats, non_finite_error
from regfast._input.stacked import Stacked


def as_compressed(X: Data) -> Compressed:
    """Return a well-formed CSR or CSC array of floats. It may have repeated or unsorted entries."""
    matrix = _compress(X if sparse.issparse(X) else _from_pydata(X))
    if matrix.dtype.kind == "f":
        return matrix
    # Repeated entries add in their own type, as in `toarray`: True and True is True.
    matrix = _canonical(matrix, is_shared=True)
    matrix.data = as_floats(matrix.data, "X")
    return matrix


@overload
def core_matrix(X: Matrix) -> Floats | Csc: ...
@overload
def core_matrix(X: Stacked) -> Hstack: ...
def core_matrix(X: Matrix | Stacked) -> Floats | Csc | Hstack:
    """Return a matrix as the core reads it."""
    if isinstance(X, np.ndarray):
        return X
    if isinstance(X, Stacked):
        return Hstack(tuple(p if isinstance(p, Codes) else core_matrix(p) for p in X.parts))
    columns = _arrays_of(_canonical(X.tocsc(), is_shared=X.format == "csc"), X.shape[0])
    if X.format == "csr" and X.indices.dtype == np.int32 and X.has_canonical_format:
        return columns._replace(transposed=_arrays_of(X, X.shape[1]))
    return columns


def _arrays_of(X: Compressed, length: int) -> Csc:
    return Csc(X.data, np.asarray(X.indices, np.int32), np.asarray(X.indptr, np.int64), length)


def check_stored_values(X: Compressed, name: str) -> None:
    """Refuse a NaN or an infinity."""
    finite = np.isfinite(X.data)
    if not finite.all():
        entry = int(finite.argmin())
        major, minor = int(np.searchsorted(X.indptr, entry, "right")) - 1, int(X.indices[entry])
        position = (major, minor) if X.format == "csr" else (minor, major)
        raise non_finite_error(name, X.data[entry], position)


def _compress(X: Data) -> Compressed:
    match X.format:
        case "csc":
            return sparse.csc_array(_compressed_arrays(X, *X.shape[::-1]), shape=X.shape)
        case "csr":
            return sparse.csr_array(_compressed_arrays(X, *X.shape), shape=X.shape)
        case "bsr":
            return _from_blocks(X)
        case "dia":
            return _from_diagonals(X)
        case "lil":
            return _from_lists(X)
        case "coo":
            return _from_entries(X.data, X.row, X.col, X.shape)
        case _:
            return _compress(X.tocoo())


def _canonical(X: Compressed, *, is_shared: bool) -> Compressed:
    """Sort the entries and sum any repeats, on a copy if the arrays may be the user's."""
    if not X.has_canonical_format:
        X = X.copy() if is_shared else X
        X.sum_duplicates()
    return X


def _from_pydata(X: Data) -> Data:
    if X.fill_value != 0:
        raise ValueError(
            f"X is a sparse array whose fill value is {X.fill_value}, but only 0 can stay sparse. "
            "Convert it with todense(). To centre the columns, rely on the intercept."
        )
    entries = X.asformat("coo")
    return sparse.coo_array((_values(entries.data, 1), tuple(entries.coords)), shape=X.shape)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(f"X is not a valid sparse matrix: {fault}.")


def _values(data: Data, ndim: int) -> NDArray[Any]:
    """Return floats or, until their repeats are summed, booleans and integers."""
    is_whole = type(data) is np.ndarray and data.dtype.kind in "biu"
    numbers = data if is_whole else as_floats(data, "X")
    values: NDArray[Any] = np.require(numbers, numbers.dtype.newbyteorder("="), ["C", "A"])
    _require(values.ndim == ndim, f"its data has {values.ndim} dimensions, not {ndim}")
    return values


def _indices(indices: Data, name: str, low: int, high: int) -> Integers:
    """Return a contiguous vector of int32 or int64 whose entries are from `low` to `high`."""
    array = np.asarray(indices)
    _require(array.ndim == 1, f"its {name} must be a vector")
    if array.size:
        _require(array.dtype.kind in "iu", f"its {name} must be integers")
        for index in int(array.min()), int(array.max()):
            _require(
                low <= index <= high,
                f"{index} in its {name} is out of range ({low} to {high})",
            )
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])


def _compressed_arrays(
    X: Data, n_major: int, n_minor: int, data_ndim: int = 1
) -> tuple[NDArray[Any], Integers, Integers]:
    data = _values(X.data, data_ndim)
    _require(np.shape(X.indices) == (len(data),), "its indices and data differ in length")
    indptr = _indices(X.indptr, "indptr", 0, len(data))
    _require(len(indptr) == n_major + 1, f"its indptr has length {len(indptr)}, not {n_major + 1}")
    _require(indptr[0] == 0, "its indptr does not start at 0")
    _require((indptr[:-1] <= indptr[1:]).all(), "its indptr decreases")
    stored = indptr[-1]
    return data[:stored], _indices(X.indices[:stored], "indices", 0, n_minor - 1), indptr


def _from_blocks(X: Data) -> Compressed:
    _require(np.ndim(X.data) == 3 and all(X.data.shape[1:]), "its data is not a stack of blocks")
    (n_rows, n_columns), (height, width) = X.shape, X.data.shape[1:]
    _require(n_rows % height == 0 and n_columns % width == 0, "its blocks do not tile its shape")
    arrays = _compressed_arrays(X, n_rows // height, n_columns // width, data_ndim=3)
    return sparse.bsr_array(arrays, shape=X.shape).tocsr()


def _from_diagonals(X: Data) -> Compressed:
    data = _values(X.data, 2)
    offsets = _indices(X.offsets, "offsets", -(2**31), 2**31 - 1)
    _require(len(offsets) == len(data), "its offsets and data differ in length")
    _require(len(np.unique(offsets)) == len(offsets), "its offsets repeat")
    inside = (-X.shape[0] < offsets) & (offsets < X.shape[1])
    return sparse.dia_array((data[inside], offsets[inside]), shape=X.shape).tocsc()


def _from_lists(X: Data) -> Compressed:
    lengths = list(map(len, X.rows))
    _require(lengths == list(map(len, X.data)), "its rows and data differ in length")
    data = np.array(list(chain.from_iterable(X.data)), X.dtype)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return _from_entries(data, rows, list(chain.from_iterable(X.rows)), X.shape)


def _from_entries(data: Data, rows: Data, columns: Data, shape: Any) -> Compressed:
    data = _values(data, 1)
    rows = _indices(rows, "row indices", 0, shape[0] - 1)
    columns = _indices(columns, "column indices", 0, shape[1] - 1)
    _require(len(rows) == len(columns) == len(data), "its indices and data differ in length")
    return sparse.coo_array((data, (rows, columns)), shape=shape).tocsc()
