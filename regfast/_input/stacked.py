"""A matrix of dense columns, sparse columns and factors side by side, each stored as it came."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regfast._base.specs import Codes
from regfast._base.types import Compressed, Doubles, Integers, Matrix
from regfast._input.arrays import float_type

Part: TypeAlias = "Matrix | Codes"

# Products take this many values at a time, so that what they gather and widen stays in cache.
_BLOCK_VALUES = 1 << 17


class Stacked:
    """Finite parts of the same rows. A sparse one is canonical CSC.

    `dtype` is float32 if there are floats and all of them are, and `size` counts what is stored.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = tuple(parts)
        stored = [part.codes if isinstance(part, Codes) else part for part in parts]
        widths = (part.n_levels if isinstance(part, Codes) else part.shape[1] for part in parts)
        self._edges = [0, *accumulate(widths)]
        self.shape = int(stored[0].shape[0]), self._edges[-1]
        self.size = sum(int(each.size) for each in stored)
        dtypes = {part.dtype for part in parts if not isinstance(part, Codes)}
        self.dtype: np.dtype[Any] = float_type(np.result_type(*dtypes or [np.float64]))

    def spans(self) -> Iterator[tuple[slice, Part]]:
        """Yield each part after the columns that it stands for."""
        return zip((slice(*ends) for ends in pairwise(self._edges)), self.parts, strict=True)

    def __getitem__(self, rows: Integers) -> Stacked:
        """Return some of the rows."""
        return Stacked([_rows_of(part, rows) for part in self.parts])

    def __matmul__(self, coefs: Doubles) -> Doubles:
        """Return the product with a vector or a matrix. A factor looks its coefficients up."""
        product = np.zeros((self.shape[0], *coefs.shape[1:]))
        for span, part in self.spans():
            own = np.ascontiguousarray(coefs[span])
            if isinstance(part, Codes):
                for rows in self._blocks(own[0].size):
                    product[rows] += own.take(part.codes[rows], axis=0)
            elif isinstance(part, np.ndarray):
                for rows in self._blocks(len(own) + own[0].size):
                    product[rows] += part[rows] @ own
            else:
                product += part @ own
        return product

    def column_dots(self, vectors: Doubles) -> Doubles:
        """Return the (p, k) products of the columns with (n, k) vectors."""
        dots = np.zeros((self.shape[1], vectors.shape[1]))
        for span, part in self.spans():
            if isinstance(part, Codes):
                dots[span].T[:] = [np.bincount(part.codes, v, part.n_levels) for v in vectors.T]
            elif isinstance(part, np.ndarray):
                for rows in self._blocks(part.shape[1]):
                    dots[span] += part[rows].T @ vectors[rows]
            else:
                dots[span] = part.T @ vectors
        return dots

    def occurs_in(self, rows: Integers) -> NDArray[np.bool_]:
        """Mark every column but those of the levels that some rows lack."""
        occurs = np.ones(self.shape[1], bool)
        for span, part in self.spans():
            if isinstance(part, Codes):
                occurs[span] = np.bincount(part.codes[rows], minlength=part.n_levels) > 0
        return occurs

    def merged(self) -> Matrix:
        """Return one dense or one sparse matrix, whichever is smaller. This expands the factors."""
        parts = [self._dummies(part) if isinstance(part, Codes) else part for part in self.parts]
        width = self.dtype.itemsize
        if self.size * (width + 4) < self.shape[0] * self.shape[1] * width:
            return sparse.csc_array(sparse.hstack(list(map(sparse.csc_array, parts)), "csc"))
        return np.hstack([p if isinstance(p, np.ndarray) else p.toarray() for p in parts])

    def _dummies(self, factor: Codes) -> Compressed:
        n = self.shape[0]
        entries = np.ones(n, self.dtype), factor.codes.astype(np.int32), np.arange(n + 1)
        return sparse.csr_array(entries, (n, factor.n_levels))

    def _blocks(self, width: int) -> Iterator[slice]:
        step = max(32, _BLOCK_VALUES // width)
        return (slice(first, first + step) for first in range(0, self.shape[0], step))


def merged(X: Matrix | Stacked) -> Matrix:
    """Return X in one storage. It is for a sample of the rows, or for a matrix without factors."""
    return X.merged() if isinstance(X, Stacked) else X


def _rows_of(part: Part, rows: Integers) -> Part:
    if isinstance(part, Codes):
        return Codes(part.codes[rows], part.n_levels)
    return part[rows] if isinstance(part, np.ndarray) else part[rows].sorted_indices()
