"""Products with a matrix to about 70 bits, from doubles alone, and so alike on every platform.

Each factor is split into a head and a tail. Heads are short enough that their products, and every
sum of those, are exact in any order. Only the terms with a tail round, and they are smaller by
2^-bits. This is the first step of Ozaki's scheme. Bits are counted from the largest possible term.
"""

import numpy as np
from scipy import sparse


def two_sum(a, b):
    """Return the rounded sum and its exact error."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def head_bits(terms):
    """Return how long two heads may be, if so many of their products are to add up exactly."""
    return (53 - terms.bit_length()) // 2


def split(values, bits):
    """Return each vector's leading bits, counted from those of its largest entry, and the rest."""
    places = bits - np.frexp(np.abs(values).max(axis=-1, keepdims=True))[1]
    head = np.ldexp(np.rint(np.ldexp(values, places)), -places)
    return head, values - head


class Entries:
    """The stored values of a dense or sparse matrix, for the same arithmetic on either."""

    def __init__(self, X):
        self.is_sparse = sparse.issparse(X)
        if self.is_sparse:
            self.X = sparse.csc_array(X, dtype=float, copy=True)
            self.X.sum_duplicates()
            self.values = self.X.data
            self.columns = np.arange(X.shape[1]).repeat(np.diff(self.X.indptr))
        else:
            self.X = self.values = np.asarray(X, float)
            self.columns = slice(None)

    def matrix(self, values):
        """Return the matrix with other values in the same places."""
        X = self.X
        return (
            sparse.csc_array((values, X.indices, X.indptr), X.shape) if self.is_sparse else values
        )

    def largest(self, values):
        """Return the largest size in each column."""
        if not self.is_sparse:
            return np.abs(values).max(axis=0)
        largest = np.zeros(self.X.shape[1])
        np.maximum.at(largest, self.columns, np.abs(values))
        return largest


class Precise:
    """A matrix, less an origin for the stored values of each column. Products are (high, low)."""

    def __init__(self, entries, origin):
        high, low = two_sum(entries.values, -origin[entries.columns])
        largest, self._bits = entries.largest(high), head_bits(max(entries.X.shape))
        # Each column counts in a power of two of its own, and an empty one does not count.
        units = np.ldexp(1.0, np.frexp(largest)[1] - self._bits)
        self._units, units = units * (largest > 0), units[entries.columns]
        high = high / units
        head = np.rint(high)
        self._parts = entries.matrix(head), entries.matrix(high - head + low / units)
        self._transposed = [part.T for part in self._parts]

    def times(self, vectors):
        """Return the product with a vector, or with each row of a matrix."""
        return self._product(*self._parts, vectors * self._units)

    def transposed_times(self, vectors):
        high, low = self._product(*self._transposed, vectors)
        return high * self._units, low * self._units

    def _product(self, head, tail, vectors):
        leading, trailing = split(vectors, self._bits)
        return (head @ leading.T).T, (head @ trailing.T + tail @ vectors.T).T
