"""Ways to put a data set's columns in groups. Each gives X and its groups, which are runs."""

from collections.abc import Callable

import numpy as np

from .generators import Matrix

Grouping = Callable[[Matrix], tuple[Matrix, np.ndarray]]


def singles(X: Matrix) -> tuple[Matrix, np.ndarray]:
    return X, np.arange(X.shape[1])


def fives(X: Matrix) -> tuple[Matrix, np.ndarray]:
    return X, np.arange(X.shape[1]) // 5


def cubics(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An additive model: three orthogonal polynomials of unit variance in place of each column."""
    n, p = X.shape
    bases = np.linalg.qr(np.polynomial.polynomial.polyvander(X.T, 3)).Q[..., 1:]
    return np.sqrt(n) * bases.swapaxes(0, 1).reshape(n, -1), np.arange(p).repeat(3)


def factors(X: Matrix) -> tuple[Matrix, np.ndarray]:
    """The levels of a one-hot factor hold one entry a row between them."""
    return X, np.unique(X.tocsc().indptr[:-1] // X.shape[0], return_inverse=True)[1]
