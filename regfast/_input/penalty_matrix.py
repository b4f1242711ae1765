"""The matrix L of the penalty |L b|^2: the usual ones, and the checks on any."""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from regfast._base.docstrings import documented
from regfast._base.types import Compressed, Data, Labels, Matrix
from regfast._input.arrays import as_finite_doubles
from regfast._input.labels import column_labels, match_labels
from regfast._input.parameters import integer, public
from regfast._input.rows import MAX_DIMENSION
from regfast._input.sparse import as_compressed, check_stored_values

# The core holds several p x p matrices, and each takes 800 MB at this size.
MAX_COLUMNS = 10_000
# Beyond this, the binomial coefficients are not exact in double precision.
MAX_ORDER = 56
# As for X. Much below this, L'L underflows and would penalise nothing.
_LEAST_SIZE = 1e-140


@public(p=integer(1, MAX_DIMENSION), order=integer(0, MAX_ORDER))
@documented()
def difference_matrix(p: int, order: int = 1) -> sparse.csr_array:
    """Return the sparse (p - order, p) matrix L for which `L @ b` is `np.diff(b, order)`.

    As the `penalty_matrix` of `ridge_path`, it leaves polynomials of degree below `order`
    unpenalised: order 1 favours flat coefficients, and order 2 straight ones. Order 0 is the
    identity.

    Parameters
    ----------
    p : int
        The number of coefficients.
    order : int
        How many times they are differenced: below p, and at most 56.

    Returns
    -------
    scipy.sparse.csr_array of shape (p - order, p)
        One row a difference.

    Examples
    --------
    >>> from regfast import difference_matrix
    >>> difference_matrix(3, order=2).toarray().tolist()
    [[1.0, -2.0, 1.0]]
    """
    p, order = int(p), int(order)
    if order >= p:
        raise ValueError(f"order must be less than p: {p} values have no differences of {order=}.")
    stencil = [(-1.0) ** (order - k) * math.comb(order, k) for k in range(order + 1)]
    # `diags_array` calls NumPy's hashed `unique`, which aborts if Python exits under it.
    n, width = p - order, order + 1
    dtype = np.int32 if n * width <= MAX_DIMENSION else np.int64
    rows = np.arange(n + 1).astype(dtype)
    columns = np.add.outer(rows[:n], np.arange(width).astype(dtype))
    return sparse.csr_array((np.tile(stencil, n), columns.ravel(), rows * width), (n, p))


def check_penalty_matrix(values: Data, n_columns: int, labels: Labels) -> Matrix | None:
    """Return a finite copy in doubles, sparse if it came so, with its columns in X's order."""
    if values is None:
        return None
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"With a penalty_matrix, X may have at most {MAX_COLUMNS} columns, because the work is "
            f"on p x p matrices. It has {n_columns}."
        )
    matrix: Matrix
    if sparse.issparse(values):
        matrix = _check_sparse(values, n_columns)
    else:
        dense = as_finite_doubles(values, "penalty_matrix")
        _check_shape(dense.shape, n_columns)
        matrix = dense[:, _places(column_labels(values), labels, n_columns)]
    if 0 < max(matrix.max(), -matrix.min()) < _LEAST_SIZE:
        raise ValueError(f"penalty_matrix is too small: the limit is {_LEAST_SIZE}. Rescale it.")
    return matrix


def _check_shape(shape: tuple[int, ...], n_columns: int) -> None:
    if shape[1:] != (n_columns,) or not 1 <= shape[0] <= MAX_DIMENSION:
        raise ValueError(
            f"penalty_matrix must have the shape (k, {n_columns}), with a column for each of X and "
            f"k from 1 to {MAX_DIMENSION}, but it has shape {shape}."
        )


def _check_sparse(values: Data, n_columns: int) -> Compressed:
    _check_shape(values.shape, n_columns)
    try:
        matrix = as_compressed(values).astype(np.float64)
    except ValueError as error:
        raise ValueError(str(error).replace("X ", "penalty_matrix ", 1)) from None
    check_stored_values(matrix, "penalty_matrix")
    return matrix.tocsc()


def _places(own: Labels, labels: Labels, n_columns: int) -> list[int]:
    """Match the columns of two frames by label. Default labels, or none, go by position."""
    in_order = list(range(n_columns))
    if own is None or labels is None:
        return in_order
    if (places := match_labels(own, labels)) or labels == in_order:
        return places or in_order
    raise ValueError(
        "penalty_matrix is a data frame whose labels do not match the columns of X. To go by "
        "position, pass penalty_matrix.to_numpy()."
    )
