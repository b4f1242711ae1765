"""The columns that a path has yet to let in, although they would improve its last model.

A cross-validated curve cannot show them: it is flat until alpha is small enough for them to enter,
as when their units are small or one effect dwarfs theirs. The residuals can. Those of the last two
points are continued to alpha = 0, which takes out what is only shrinkage, and each absent column
gets a score test against them, with a sandwich variance that discounts rare values and outliers.
Moments have no rows to build that from, so their test takes the residuals to have one variance.

An L2 term holds a column back without keeping it at zero, so under one every column is tested.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse, special

from regfast._base.threads import with_serial_blas
from regfast._engine.baseline import martingale_residuals
from regfast._engine.families import rules_for
from regfast._engine.prediction import row_blocks
from regfast._input.stacked import Stacked
from regfast._stream.passes import Passes
from regfast._stream.pooled import Pooled

if TYPE_CHECKING:
    from collections.abc import Iterator

    from regfast._base.types import Compressed, Data, Doubles, Integers, Matrix
    from regfast._engine.dataset import Rows
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits

# Enough to tell a column that explains half a percent of the residuals from chance.
MOST_ROWS = 5000
# Units are to blame if a waiting column's spread is under this share of one in the model.
_SMALL_UNITS = 0.1


class Waiting(NamedTuple):
    """What the columns that pass the test have to offer."""

    share: float = 0.0  # the sum of the shares of the squared residuals that each explains alone
    in_small_units: bool = False  # whether standardising would let the best of them in sooner


class _Scores(NamedTuple):
    """The terms of the test, for some columns, with one column a linear predictor."""

    columns: Integers
    coefs: Doubles  # of the last model
    scores: Doubles
    variances: Doubles
    spreads: Doubles  # (columns,)
    error: float  # the mean squared residual of the last model


def waiting_columns(problem: Problem, path: Fits, level: float) -> Waiting:
    """Test the columns absent from a path's end. Noise passes with a chance of about `level`."""
    return with_serial_blas(lambda: _test(problem, path, level), problem.data.size)


def spaced_rows(data: Rows, size: int) -> Integers:
    """Return the places of at most `size` evenly spaced rows of those that have weight."""
    rows = np.arange(data.n_rows) if data.weights is None else np.flatnonzero(data.weights)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), size), dtype=np.intp)]


def _test(problem: Problem, path: Fits, level: float) -> Waiting:
    if len(path["alphas"]) < 2 or not path["alphas"][-1] < path["alphas"][-2]:
        return Waiting()
    shape = len(path["alphas"]), problem.data.n_columns * path["intercepts"][-1].size
    ends = sparse.csr_array((path["data"], path["indices"], path["indptr"]), shape)[-2:]
    has_l2 = problem.penalty.l1_ratio < 1
    if ends[-1:].nnz == shape[1] and not has_l2:
        return Waiting()

    # A constant column or an exact fit gives NaN, which fails the test.
    with np.errstate(all="ignore"):
        if isinstance(data := problem.data, Passes):
            terms = _from_rows(problem._replace(data=data.sample(MOST_ROWS)), path, ends)
        elif isinstance(data, Pooled):
            terms = _from_moments(data, path, ends.toarray(), problem.fit_intercept)
        else:
            terms = _from_rows(problem, path, ends)
        columns, coefs, scores, variances, spreads, error = terms
        tested = (coefs == 0) | has_l2
        tested[np.isin(columns, problem.penalty.excluded)] = False
        passes = tested & (scores**2 > variances * special.chdtri(1, level / tested.sum()))
        for bound, sign in (problem.penalty.lower, -1), (problem.penalty.upper, 1):
            if bound is not None:
                passes &= (bound[columns, np.newaxis] != coefs) | (sign * scores < 0)
        shares = (scores / spreads[:, np.newaxis]) ** 2 / error
        shares = np.where(passes & np.isfinite(shares), shares, 0).sum(axis=1)
    if not shares.any():
        return Waiting()
    widest = spreads[coefs.any(axis=1)].max(initial=0)
    is_small = spreads[shares.argmax()] < _SMALL_UNITS * widest
    return Waiting(float(shares.sum()), bool(is_small) and not problem.penalty.standardize)


def _from_moments(moments: Pooled, path: Fits, ends: Doubles, centre: bool) -> _Scores:
    p, (larger, smaller) = moments.n_columns, path["alphas"][-2:]
    before, last = ends.reshape(2, -1, p)
    unshrunk = last + (last - before) * (smaller / (larger - smaller))
    products, squares = moments.whole["products"], moments.variances[:p, np.newaxis]
    scores, coefs = products[:, p:] - products[:, :p] @ unshrunk.T, np.array([last, unshrunk])
    levels = moments.means[p:] - coefs @ moments.means[:p]
    if not centre:
        means = moments.means[:p, np.newaxis]
        scores, squares = scores + means * levels[1], squares + means**2
    errors, noises = moments.errors(coefs, levels * centre)
    variances = squares * noises / min(moments.whole["rows"], MOST_ROWS)
    return _Scores(np.arange(p), last.T, scores, variances, np.sqrt(squares[:, 0]), errors.sum())


def _from_rows(problem: Problem, path: Fits, ends: Compressed) -> _Scores:
    data = problem.rows
    rows, p = spaced_rows(data, MOST_ROWS), data.n_columns
    weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
    weights = weights / weights.max()
    weights /= weights.sum()
    X, places, columns = _sample(data.X, rows)
    coefs = ends.reshape((-1, p)).tocsr()[:, columns].toarray().T
    eta = np.concatenate([block @ coefs for _, block in _blocks(X, places)])
    last, unshrunk = _residuals(problem, path, rows, eta)
    if centre := problem.loss.fit_intercept:
        unshrunk -= weights @ unshrunk
    terms = _score(X, places, weights, unshrunk, centre)
    return _Scores(columns, coefs[:, -last.shape[1] :], *terms, (weights @ last**2).sum())


def _sample(X: Matrix | Stacked, rows: Integers) -> tuple[Matrix, Integers, Integers]:
    """Return a matrix that holds the rows, their places in it, and the columns that it keeps."""
    if isinstance(X, Stacked):
        X, rows = X[rows].merged(), np.arange(len(rows))
    if isinstance(X, np.ndarray):
        return X, rows, np.arange(X.shape[1])
    sample = sparse.csr_array(X[rows])
    columns, places = np.unique(sample.indices, return_inverse=True)
    entries = sample.data.astype(np.float64, copy=False), places, sample.indptr
    return sparse.csr_array(entries, (len(rows), len(columns))), np.arange(len(rows)), columns


def _blocks(X: Matrix, rows: Integers) -> Iterator[tuple[slice, Data]]:
    if isinstance(X, np.ndarray):
        for part in row_blocks(len(rows), X.shape[1]):
            yield part, X[rows[part]].astype(np.float64, copy=False)
    else:
        yield slice(None), X


def _residuals(
    problem: Problem, path: Fits, rows: Integers, products: Doubles
) -> tuple[Doubles, Doubles]:
    """Return the (rows, predictors) residuals at the last alpha, and continued to alpha = 0."""
    eta = products.reshape(len(rows), 2, *problem.per_row) + path["intercepts"][-2:]
    if problem.rows.offset is not None:
        eta += problem.rows.offset[rows, np.newaxis]
    before, last = _row_slopes(problem, rows, eta).reshape(len(rows), 2, -1).swapaxes(0, 1)
    larger, smaller = path["alphas"][-2:]
    return last, last + (last - before) * (smaller / (larger - smaller))


def _row_slopes(problem: Problem, rows: Integers, eta: Doubles) -> Doubles:
    """Return the downhill slope of the loss in each linear predictor, for a unit of weight."""
    family = rules_for(problem.family)
    if family.is_survival:
        return martingale_residuals(problem, rows, eta)
    y = problem.rows.y[rows, np.newaxis]
    if family.per_class:
        y = y[..., np.newaxis] == np.arange(*problem.per_row)
    means = family.mean_response(eta)
    residuals: Doubles = y - means
    if family.mean_over_variance:
        residuals *= family.mean_over_variance(means)
    return residuals


def _score(
    X: Matrix, rows: Integers, weights: Doubles, residuals: Doubles, centre: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """Return each column's weighted products with the residuals, their variances and its spread."""
    terms = weights[:, np.newaxis] * residuals
    factors = np.column_stack([weights, terms, terms**2])
    first, second = np.zeros((2, X.shape[1], factors.shape[1]))
    for part, block in _blocks(X, rows):
        # Without the shift, a large mean would cancel below.
        values = block - X[rows[0]] if centre and isinstance(X, np.ndarray) else block
        first += values.T @ factors[part]
        second += (values**2).T @ factors[part]
    means = first[:, :1] * centre
    squares = second - 2 * means * first + means**2 * factors.sum(axis=0)
    k = 1 + terms.shape[1]
    return first[:, 1:k], squares[:, k:], np.sqrt(squares[:, 0].clip(0))
