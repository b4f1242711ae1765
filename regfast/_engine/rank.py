"""The singular values and the numerical rank of a least-squares problem.

Let A and Y be the rows, centred if there is an intercept, each times the root of its share of the
weight. A `Factor` is a short F and Z with F'F = A'A and F'Z = A'Y, which pose the same problem.

The rank is judged with every column over its own rounding error, so that units do not matter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from regfast._engine.dataset import Rows
from regfast._engine.prediction import row_blocks
from regfast._input.rows import as_columns

if TYPE_CHECKING:
    from regfast._base.types import Doubles, Floats, Integers
    from regfast._regfast_core import MomentArrays

_EPSILON = float(np.finfo(np.float64).eps)
# The relative error of a factorisation, as the core takes it where it ends a rank.
_FACTOR_ERROR = 500 * _EPSILON
# That of the entries of X, in units of their type's epsilon: enough for a few operations.
_ENTRY_ERROR = 2
# Up to this condition of a Gram matrix, its eigenvalues have eight digits.
GRAM_CONDITION = 1e8
# By how much the least norm may enlarge the terms of a prediction. More comes of errors in the
# null directions, which columns in tiny units magnify.
_MOST_GROWTH = 100
# Reflections that LAPACK applies as one block.
_REFLECTIONS = 16


class Columns(NamedTuple):
    """Some columns as A or Y has them: what was taken from each, and the norm that is left."""

    centres: Doubles
    norms: Doubles

    @property
    def sizes(self) -> Doubles:
        """The root mean squares before centring."""
        return np.hypot(self.centres, self.norms)

    @property
    def varies(self) -> Any:
        """Which columns are more than the rounding of a constant."""
        return self.norms > _ENTRY_ERROR * _EPSILON * self.sizes


class Factor(NamedTuple):
    """F and Z, with what centring took away."""

    matrix: Doubles
    targets: Doubles
    x: Columns
    y: Columns
    full_rank: int  # the most that the number of rows and of varying columns allows

    def singular_values(self) -> Doubles:
        """Return the singular values of A, without those that must be zero."""
        count = min(self.full_rank, len(self.matrix))
        return _singular_values(self.matrix[:, self.x.varies], count)

    def noise(self, dtype: np.dtype[Any], n_rows: int) -> Doubles:
        """Return the rounding in each varying column: that of its entries, or of the factor."""
        sizes, norms = self.x.sizes[self.x.varies], self.x.norms[self.x.varies]
        epsilon = float(np.finfo(np.float32).eps) if dtype == np.float32 else _EPSILON
        # Independent errors in n x p entries have a norm of about sqrt(n) + sqrt(p).
        of_entries = _ENTRY_ERROR * epsilon * (1 + math.sqrt(len(sizes) / n_rows)) * sizes
        return np.asarray(np.maximum(of_entries, _FACTOR_ERROR * math.sqrt(len(sizes)) * norms))

    def rank(self, singular_values: Doubles, noise: Doubles) -> int:
        """Count the directions of A that rise above the noise."""
        count = len(singular_values)
        if not count or singular_values[-1] > noise.max():
            return count
        ratios = _singular_values(self.matrix[:, self.x.varies] / noise, count)
        return int((ratios > 1).sum())

    def as_tall(self) -> Rows:
        """Return the problem as rows with no intercept, and two of zeros.

        That makes it tall in its independent columns, which the core solves ten times faster.
        """
        matrix, targets = (np.pad(part, ((0, 2), (0, 0))) for part in (self.matrix, self.targets))
        return Rows(matrix, np.asfortranarray(targets))

    def truncated(self, rank: int, noise: Doubles) -> Rows:
        """Return the problem in those directions alone, as rows with no intercept."""
        matrix, targets = self.matrix * self.x.varies, self.targets
        if rank < len(matrix):
            directions = linalg.svd(matrix[:, self.x.varies] / noise, full_matrices=False)[0]
            kept = directions.T[:rank] if rank else np.zeros((1, len(directions)))
            matrix, targets = kept @ matrix, kept @ targets
        return Rows(matrix, np.asfortranarray(targets))


class NullSpace(NamedTuple):
    """The columns that depend on the others, and for each a direction that F maps to zero."""

    columns: Integers
    directions: Doubles  # (p, columns)

    def least_norm(self, coefs: Doubles, norms: Doubles) -> Doubles | None:
        """Project each row of coefficients off these directions, unless that spoils its fit."""
        basis = self.directions / np.abs(self.directions).max(axis=0)
        least: Doubles = coefs - (basis @ linalg.lstsq(basis, coefs.T)[0]).T
        is_tame = np.abs(least) @ norms <= _MOST_GROWTH * np.abs(coefs) @ norms
        return least if is_tame.all() else None


def factor_moments(moments: MomentArrays, centres: bool) -> tuple[Factor, float, NullSpace | None]:
    """Factor the Gram matrix, as far as it tells each column from those before it.

    Also return the condition of that part once its diagonal is scaled to one, and what it left out.
    """
    origins, shifts, variances = moments["summary"]
    means, products, p = origins + shifts, moments["products"], len(moments["products"])
    norms = np.sqrt(variances.clip(0))
    if not centres:
        products, norms = products + np.outer(means[:p], means), np.hypot(norms, means)
    x, y = (Columns(means[part] * centres, norms[part]) for part in (slice(p), slice(p, None)))
    kept = np.flatnonzero(x.varies)
    if not len(kept):
        return Factor(np.zeros((0, p)), np.zeros((0, len(y.norms))), x, y, 0), 1.0, None
    gram = products[np.ix_(kept, kept)] / norms[kept] / norms[kept, np.newaxis]
    upper, pivots, rank, _ = lapack.dpstrf(gram, tol=_FACTOR_ERROR)
    upper, order = np.triu(upper[:rank]), kept[pivots - 1]
    triangle, scales = upper[:, :rank], norms[order, np.newaxis]

    matrix, nulls = np.zeros((rank, p)), np.zeros((p, len(kept) - rank))
    matrix[:, order] = upper * scales.T
    targets = linalg.solve_triangular(triangle, (products[order, p:] / scales)[:rank], trans="T")
    combinations = linalg.solve_triangular(triangle, upper[:, rank:])
    combinations[np.abs(combinations) < _FACTOR_ERROR] = 0  # or small units would magnify them
    nulls[order] = np.vstack([combinations, -np.eye(len(kept) - rank)]) / scales
    condition = 1 / lapack.dpocon(triangle, np.linalg.norm(gram, 1))[0]
    full_rank = min(len(kept), moments["rows"] - centres)
    null_space = NullSpace(order[rank:], nulls) if nulls.size else None
    return Factor(matrix, targets, x, y, full_rank), condition, null_space


def are_null(directions: Doubles, factor: Factor, rows: Rows) -> bool:
    """Tell whether A is only rounding along these. Moments leave that in doubt by its root."""
    shares, squares = rows.unit_weights / rows.total_weight, np.zeros(directions.shape[1])
    shifts, noise = factor.x.centres @ directions, factor.noise(rows.dtype, rows.n_rows)
    for block, X in _dense_blocks(rows):
        squares += shares[block] @ np.square(X @ directions - shifts)
    return bool((squares <= np.square(directions[factor.x.varies].T * noise).sum(axis=1)).all())


def refactor_by_qr(factor: Factor, rows: Rows) -> Factor:
    """Return the factor from the rows themselves, without squaring their condition."""
    Y, p = as_columns(rows.y), rows.n_columns
    roots = np.sqrt(rows.unit_weights / rows.total_weight)[:, np.newaxis]
    upper, targets = np.zeros((p, p), order="F"), np.zeros((p, Y.shape[1]), order="F")
    for block, X in _dense_blocks(rows):
        A = (X - factor.x.centres) * roots[block]
        upper, vectors, steps, _ = lapack.dtpqrt(0, min(p, _REFLECTIONS), upper, A, 1, 1)
        centred = (Y[block] - factor.y.centres) * roots[block]
        targets = lapack.dtpmqrt(0, vectors, steps, targets, centred, trans="T")[0]
    return factor._replace(matrix=upper, targets=targets)


def factor_wide(rows: Rows, centres: bool) -> Factor:
    """Return A and Y themselves."""
    kept = np.flatnonzero(rows.unit_weights)
    shares = rows.unit_weights[kept] / rows.total_weight

    def weigh(values: Any) -> tuple[Doubles, Columns]:
        values, means = values[kept].astype(np.float64, copy=False), np.zeros(values.shape[1])
        for _ in range(2 * centres):  # the second round takes out the rounding of the first
            shifts = shares @ values
            values -= shifts
            means += shifts
        values *= np.sqrt(shares)[:, np.newaxis]
        return values, Columns(means, np.sqrt(np.einsum("ij,ij->j", values, values)))

    (matrix, x), (targets, y) = weigh(rows.X), weigh(as_columns(rows.y))
    return Factor(matrix, targets, x, y, min(int(x.varies.sum()), len(kept) - centres))


def _dense_blocks(rows: Rows) -> Iterator[tuple[slice, Floats]]:
    X: Any = rows.X
    is_dense = isinstance(X, np.ndarray)
    X = X if is_dense else X.tocsr()
    for block in row_blocks(*X.shape):
        yield block, X[block] if is_dense else X[block].toarray()


def _singular_values(matrix: Doubles, count: int) -> Doubles:
    """Return the largest, from the smaller Gram matrix if it resolves them: that is far quicker."""
    if not count:
        return np.zeros(0)
    scale = max(matrix.max(), -matrix.min())
    matrix = matrix / scale
    tall = matrix.T if len(matrix) < matrix.shape[1] else matrix
    # By interlacing, the first eigenvalue is at least the first diagonal entry in falling order,
    # and the k-th is at most the sum of those from the k-th on.
    diagonal = np.sort(np.einsum("ij,ij->j", matrix, matrix))[::-1]
    if diagonal[count - 1 :].sum() * GRAM_CONDITION > diagonal[0]:
        squares = np.linalg.eigvalsh(tall.T @ tall)[::-1][:count]
        if squares[-1] * GRAM_CONDITION > squares[0]:
            return np.asarray(scale * np.sqrt(squares))
    return np.asarray(scale * linalg.svdvals(tall)[:count])
