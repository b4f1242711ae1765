"""The linear predictor of every model, summed in double precision."""

import numpy as np

from regfast._arrays import check_finite, non_finite_error
from regfast._types import Compressed, Floats, Integers, Matrix

# Dense X is checked and widened this many values at a time, so that each block stays in cache.
_BLOCK_VALUES = 1 << 17
# Shorter blocks of a Fortran-order matrix would use little of each cache line that they load.
_MIN_BLOCK_ROWS = 32


def check_width(X: Matrix, n_features: int, owner: str) -> None:
    """Refuse a matrix with another number of columns than the model's."""
    if X.shape[1] != n_features:
        raise ValueError(
            f"X has {X.shape[1]} features, but {owner} is expecting {n_features} features as input."
        )


def linear_predictor(
    X: Matrix, coefs: Floats, intercepts: Floats | float, columns: Integers | None = None
) -> Floats:
    """Return `X[:, columns] @ coefs + intercepts`, as float32 only if all three are.

    All of X must be finite, whichever columns are used.
    """
    weights = coefs.astype(np.float64, copy=False)
    if isinstance(X, np.ndarray):
        product = np.empty((len(X), *coefs.shape[1:]))
        step = max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // X.shape[1])
        for first in range(0, len(X), step):
            block = X[first : first + step]
            check_finite(block, "X", first)
            used = block if columns is None else block[:, columns]
            product[first : first + step] = used @ weights
    else:
        _check_stored_values(X)
        product = (X if columns is None else X[:, columns]) @ weights
    product += intercepts
    return product.astype(np.result_type(X.dtype, coefs, intercepts), copy=False)


def _check_stored_values(X: Compressed) -> None:
    finite = np.isfinite(X.data)
    if not finite.all():
        entry = int(finite.argmin())
        major, minor = int(np.searchsorted(X.indptr, entry, "right")) - 1, int(X.indices[entry])
        position = (major, minor) if X.format == "csr" else (minor, major)
        raise non_finite_error("X", X.data[entry], position)
