"""A drop-in for scikit-learn's `LinearRegression`: ridge at alpha = 0, and the rank of X."""

import math
from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regfast._base.specs import PenaltySpec
from regfast._base.threads import with_serial_blas
from regfast._base.types import Data, Floats
from regfast._engine.dataset import Dataset, Rows
from regfast._engine.fits import models, rounded_models
from regfast._engine.problem import Problem
from regfast._engine.rank import (
    GRAM_CONDITION,
    Factor,
    NullSpace,
    are_null,
    factor_moments,
    factor_wide,
    refactor_by_qr,
)
from regfast._engine.ridge import fit_ridge, pose_ridge
from regfast._input.penalty import check_penalty
from regfast._sklearn.estimator import LinearRegressor, estimator
from regfast._sklearn.incremental import Incremental
from regfast._stream.moments import moments_of
from regfast._stream.pooled import Pooled
from regfast._stream.sources import Source, read, with_targets

if TYPE_CHECKING:
    from regfast._regfast_core import Fits

# Up to this condition the moments give twelve digits, so the rows are not read again.
_ONE_PASS_CONDITION = 1e4
# A sparse fit is made again from a dense factor if rounding the entries of X could move its
# predictions by this share of y's spread, and X has so few columns that the factor is affordable.
_SUSPECT_ROUNDING, _MOST_DENSE_COLUMNS = 1e-4, 2048


@estimator()
class LinearRegression(LinearRegressor, Incremental):
    """Ordinary least squares, in place of scikit-learn's `LinearRegression`.

    For each target it minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i (y_i - b - x_i B)^2

    If columns depend on each other and there are no bounds, B is the minimiser of least norm.

    Parameters
    ----------
    tol : float
        The largest relative violation of a column's optimality condition, for large sparse X and
        under bounds. It cuts off no singular values: only rounding ends the rank.

    Attributes
    ----------
    rank_ : int
        The number of directions of the centred, weighted X that are more than the rounding of its
        entries. The units of the columns do not affect it. It is not set by `fit` on sparse X.
    singular_ : ndarray of shape (min(n, p),)
        The singular values of that matrix, falling. It is set whenever `rank_` is.

    Examples
    --------
    >>> from regfast import LinearRegression
    >>> model = LinearRegression().fit([[0, 0], [1, 1], [3, 3]], [1, 3, 7])
    >>> model.coef_.round(6), model.rank_
    (array([1., 1.]), 1)
    """

    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None
    positive: bool = False
    lower: Data = None
    upper: Data = None

    rank_: int = field(init=False)
    singular_: Floats = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model. The scale of `sample_weight` affects only `singular_`."""
        return self._fit(X, y, sample_weight)

    def _solve(self, source: Source, /) -> dict[str, Any]:
        given = False, None, self.lower, self.upper
        penalty = check_penalty(
            source.n_columns, source.labels, 0.0, *given, positive=self.positive
        )
        data = read(with_targets(source))
        rank = singular = None
        if isinstance(data, Rows) and not isinstance(data.X, np.ndarray):
            fits, problem = self._least_squares(data, penalty, self.fit_intercept)
            if _may_fit_rounding(fits, data):
                fits, problem, *_ = with_serial_blas(
                    lambda: self._with_rank(data, penalty), data.size
                )
        else:
            fits, problem, rank, singular = with_serial_blas(
                lambda: self._with_rank(data, penalty), data.size
            )
        problem.outcome.report()
        coefs, intercepts = rounded_models(fits, problem)
        fitted = self._shaped(coefs, intercepts, data.target_shape)
        return fitted | {
            "coef_": coefs[0] if data.target_shape else coefs[0, 0],  # even for one column of y
            "kkt_": fits["kkt"][0] if problem.width == 1 else fits["kkt"],
            "rank_": rank,
            "singular_": None if singular is None else singular.astype(coefs.dtype),
        }

    def _with_rank(
        self, data: Dataset, penalty: PenaltySpec
    ) -> tuple["Fits", Problem, int, Floats]:
        """Fit from the least that resolves the problem, and return its rank and singular values."""
        centres, solved, nulls = bool(self.fit_intercept), None, None
        if isinstance(data, Rows) and np.count_nonzero(data.unit_weights) <= data.n_columns:
            solved = self._least_squares(data, penalty, centres)  # first, since that checks X
            factor = factor_wide(data, centres)
        else:
            pooled = Pooled([moments_of(data, self.n_jobs)]) if isinstance(data, Rows) else data
            assert isinstance(pooled, Pooled)
            factor, condition, nulls = factor_moments(pooled.whole, centres)
            if not isinstance(data, Rows) or (condition <= _ONE_PASS_CONDITION and not nulls):
                solved = self._least_squares(pooled, penalty, centres)
            elif condition > GRAM_CONDITION or (
                nulls and not are_null(nulls.directions, factor, data)
            ):
                factor, nulls = refactor_by_qr(factor, data), None

        values, noise = factor.singular_values(), factor.noise(data.dtype, data.n_rows)
        rank = factor.rank(values, noise)
        if rank < factor.full_rank and isinstance(data, Rows):
            solved = None
            if nulls and rank == len(factor.matrix) and not penalty.is_bounded:
                solved = self._by_projection(factor, nulls, penalty)
            # Otherwise leave out the directions that are rounding, along which B would be vast.
            solved = solved or self._least_squares(factor.truncated(rank, noise), penalty, False)
            solved = _for_rows(*solved, factor, data)
        singular = np.zeros(min(data.n_rows, data.n_columns))
        singular[: len(values)] = values * math.sqrt(data.total_weight)
        return *(solved or self._least_squares(data, penalty, centres)), rank, singular

    def _by_projection(
        self, factor: Factor, nulls: NullSpace, penalty: PenaltySpec
    ) -> tuple["Fits", Problem] | None:
        """Fit the independent columns, and move from there to the least norm."""
        factors = np.where(factor.x.varies, 1.0, np.inf)
        factors[nulls.columns] = np.inf
        independent = penalty._replace(factors=factors)
        fits, problem = self._least_squares(factor.as_tall(), independent, False)
        coefs = nulls.least_norm(models(fits, problem)[0][0], factor.x.norms)
        if coefs is None:
            return None
        fits["coefs"] = coefs
        return fits, problem

    def _least_squares(
        self, data: Dataset, penalty: PenaltySpec, fit_intercept: bool
    ) -> tuple["Fits", Problem]:
        problem = pose_ridge(data, penalty, fit_intercept, self.tol)._replace(n_jobs=self.n_jobs)
        return fit_ridge(problem, np.zeros(problem.width)), problem


def _for_rows(fits: "Fits", problem: Problem, factor: Factor, rows: Rows) -> tuple["Fits", Problem]:
    """Give a fit to the factor the intercepts and scales of the rows."""
    coefs = models(fits, problem)[0][0]
    fits["intercepts"] = factor.y.centres - coefs @ factor.x.centres
    fits["term_sizes"], fits["target_scales"] = np.abs(coefs) @ factor.x.sizes, factor.y.norms
    return fits, problem._replace(data=rows)


def _may_fit_rounding(fits: "Fits", rows: Rows) -> bool:
    """Tell whether a tall fit has the vast terms of a dependence that rounding has blurred."""
    if rows.n_columns > min(_MOST_DENSE_COLUMNS, np.count_nonzero(rows.unit_weights) - 1):
        return False
    errors = fits["term_sizes"] * np.finfo(rows.dtype).eps
    return bool((errors > _SUSPECT_ROUNDING * fits["target_scales"]).any())
