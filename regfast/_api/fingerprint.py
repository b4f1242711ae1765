"""A few numbers a column that recognise a training set, whatever its storage and rounding."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from regfast._base.types import Doubles, Matrix
from regfast._engine.prediction import row_blocks
from regfast._input.stacked import Stacked

# Each column is projected on this many fixed random vectors. The largest projection stands in for
# the column's norm, and with four it is almost never far below it.
_PROBES = 4
# Far above the rounding to float32, and far below one changed row among 2^31.
_TOLERANCE = 1e-5

Fingerprint: TypeAlias = "Doubles | sparse.coo_array[Any, Any]"


def fingerprint(X: Matrix | Stacked, weights: Doubles | None) -> Fingerprint:
    """Return the projections of each column of X, and last those of the weights.

    They are sparse if X is, so that its empty columns take no room.
    """
    n, p = X.shape
    # NumPy never changes this generator's stream, so a pickled fingerprint stays valid.
    probes = np.random.RandomState(0).uniform(-1.0, 1.0, (n, _PROBES))
    with np.errstate(invalid="ignore", over="ignore"):  # such a matrix matches no training set
        of_weights = (np.ones(n) if weights is None else weights) @ probes
        if isinstance(X, Stacked):
            return np.vstack([X.column_dots(probes), of_weights])
        if not isinstance(X, np.ndarray):
            parts = X.T @ sparse.csc_array(probes), of_weights[np.newaxis]
            return sparse.vstack([sparse.coo_array(part) for part in parts], format="coo")
        sums = np.zeros((p, _PROBES))
        for rows in row_blocks(n, p):
            sums += X[rows].T @ probes[rows]
    return np.vstack([sums, of_weights])


def check_training_set(known: Fingerprint, X: Matrix | Stacked, weights: Doubles | None) -> None:
    """Refuse X or weights whose fingerprint is not the `known` one."""
    both = [sparse.coo_array(each) for each in (known, fingerprint(X, weights))]
    columns = np.union1d(both[0].row, both[1].row)
    expected, found = (each.tocsr()[columns].toarray() for each in both)
    allowed = _TOLERANCE * np.abs(expected).max(axis=1)
    same = np.abs(found - expected).max(axis=1) <= allowed
    if not same[:-1].all():
        raise ValueError(
            "X is not the matrix that this path was fitted on: column "
            f"{columns[same.argmin()]} differs. Pass the training rows, in the same order."
        )
    if not same[-1]:
        raise ValueError(
            "sample_weight is not what this path was fitted with. Pass the training weights, on "
            "the same scale, or None if there were none."
        )
