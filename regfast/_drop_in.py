"""The checks on arrays that only scikit-learn's signatures have: a start and a Gram matrix."""

import numpy as np

from regfast._arrays import as_finite_doubles, as_floats
from regfast._types import Data, Doubles, Matrix

# Loose enough for a Gram matrix that was summed in float32.
_GRAM_TOLERANCE = 1e-3


def check_start(coefs: Data, name: str, n_targets: int, n_columns: int) -> Doubles:
    """Return starting coefficients as the core reads them, one row a target."""
    start = np.atleast_2d(as_finite_doubles(coefs, name))
    if start.shape != (n_targets, n_columns):
        raise ValueError(
            f"{name} has shape {np.shape(coefs)}, so it cannot start a fit of {n_targets} "
            f"target(s) on {n_columns} features."
        )
    return np.ascontiguousarray(start)


def check_precompute(precompute: Data, X: Matrix, weights: Doubles | None) -> None:
    """Spot-check a Gram matrix against X, centred or not.

    The solver never reads it. A user who passes another matrix means another problem, though,
    and must not get the answer to this one.
    """
    if isinstance(precompute, (bool, np.bool_, str)):
        return
    gram, (n, p) = as_floats(precompute, "precompute"), X.shape
    fault = "Gram matrix passed in via 'precompute' parameter did not pass validation"
    if gram.shape != (p, p):
        raise ValueError(f"{fault}: its shape is {gram.shape}, not {(p, p)}.")
    ends = X[:, [0, p - 1]]
    pair = np.asarray(ends if isinstance(ends, np.ndarray) else ends.toarray(), np.float64)
    for columns in pair, pair - np.average(pair, axis=0, weights=weights):
        product = n * np.average(columns.prod(axis=1), weights=weights)
        size = n * np.sqrt(np.average(columns**2, axis=0, weights=weights)).prod()
        # A NaN passes, for the core to report with its position.
        if not abs(gram[0, -1] - product) > _GRAM_TOLERANCE * size:
            return
    raise ValueError(f"{fault}: its entry (0, {p - 1}) is not the product of those columns of X.")
