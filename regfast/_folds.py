"""The folds of a cross-validation, each as weights on the rows of the shared X."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from regfast._types import Data, Doubles, Integers


class Fold(NamedTuple):
    """The weight of every row in training, and the rows to test on."""

    weights: Doubles
    test: Integers


def check_folds(
    splits: Iterable[tuple[Data, Data]], n_rows: int, weights: Doubles | None
) -> Iterator[Fold]:
    """Turn (train, test) pairs into folds, in which a row counts as often as it is listed.

    A split whose test rows have no weight says nothing, and is left out.
    """
    any_fold = False
    for number, (train, test) in enumerate(splits):
        listed = _check_rows(train, f"training rows of split {number}", n_rows)
        test = _check_rows(test, f"test rows of split {number}", n_rows)
        if weights is not None and not weights[test].any():
            continue
        counts = np.bincount(listed, minlength=n_rows).astype(np.float64)
        fold = Fold(counts if weights is None else counts * weights, test)
        if not fold.weights.any():
            raise ValueError(f"The training rows of split {number} of cv all have zero weight.")
        any_fold = True
        yield fold
    if not any_fold:
        raise ValueError(
            "cv gave no split whose test rows have weight. If it is a generator, an earlier fit "
            "may have used it up: pass a list."
        )


def _check_rows(rows: Data, name: str, n_rows: int) -> Integers:
    """Return non-negative indices, from indices or a mask as NumPy reads them."""
    indices = np.asarray(rows)
    if indices.dtype == np.bool_ and indices.shape == (n_rows,):
        indices = np.flatnonzero(indices)
    if indices.size == 0:
        raise ValueError(f"The {name} of cv are empty.")
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(f"The {name} of cv must be a vector of indices or a mask of all rows.")
    for index in int(indices.min()), int(indices.max()):
        if not -n_rows <= index < n_rows:
            raise ValueError(f"The {name} of cv include {index}, but X has {n_rows} rows.")
    return indices.astype(np.intp) % n_rows
