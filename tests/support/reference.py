"""The problem that regfast solves, sharing no code with it.

    minimise  sum_i w_i loss(y_i, b + x_i B) / sum_i w_i
              + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)
    over      lower <= B <= upper

This is squared loss. `reference_glm.py` adds the other families. Sums that cancel, which are the
residuals and the gradient, are taken beyond double precision by `precise.py`, and then rounded.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from support.precise import Entries, Precise, head_bits, split, two_sum

# How many units in the last place a sum of many terms may be off by.
ROUNDINGS = 64
# The relative error allowed to this reference where it cancels the mean of y.
OWN_EPS = 2.0**-63


def precision(values):
    """Return the relative error of values computed in double and then stored in their own type."""
    return ROUNDINGS * np.finfo(float).eps + np.finfo(np.result_type(values)).eps


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


class Gaussian:
    """Squared loss."""


class Columns:
    """X less its weighted means if `centre`, with no digit lost to a large mean."""

    def __init__(self, X, weights, centre):
        stored = np.finfo(np.float32 if X.dtype == np.float32 else float).eps
        entries = Entries(X)
        X, values, columns = entries.X, entries.values, entries.columns

        def column_sums(weights, values):
            return entries.matrix(values).T @ weights

        # Only a column without zeros can have a mean that dwarfs its spread.
        full = column_sums(np.ones(len(weights)), 1.0 * (values != 0)) == len(weights)
        shift = np.where(full, dense(X[[weights.argmax()]])[0], 0)
        shifted = values - shift[columns]
        rest = column_sums(weights, shifted)
        variance = column_sums(weights, (shifted - rest[columns]) ** 2)
        if entries.is_sparse:
            parts, ones = split(weights, head_bits(len(weights))), np.ones_like(values)
            weight_of_zeros = sum(part.sum() - column_sums(part, ones) for part in parts)
            variance += np.where(full, 0, weight_of_zeros.clip(0)) * rest**2

        self.deviation = np.sqrt(variance)
        size = np.abs(shift + rest)
        noise = np.minimum(max(float(stored), 1e-12) * size, 1 / 8)
        rounding = np.maximum(noise, 4 * np.finfo(float).eps * size)
        self.is_rounded_constant = (self.deviation > 0) & (self.deviation <= rounding)
        for j in np.flatnonzero(self.is_rounded_constant):
            distances = np.abs(dense(X[:, [j]])[weights > 0] - shift[j] - rest[j])
            self.is_rounded_constant[j] = distances.max() < 4 * rounding[j]
        self.size = self.deviation if centre else np.hypot(self.deviation, shift + rest)
        self._shift, self._rest = shift * centre, rest * centre
        self.mean, self._entries = self._shift + self._rest, entries

    @cached_property
    def _shifted(self):
        return Precise(self._entries, self._shift)

    @cached_property
    def _origin(self):
        return Precise(Entries(self._shift[None]), 0 * self._shift)

    def toarray(self):
        return dense(self._entries.X) - self._shift - self._rest

    def affine(self, coef, intercept, offset):
        """Return X B + b + offset on the columns as given, rounded only once all has cancelled.

        `coef` is a vector, or has one in each row.
        """
        high, low = self._origin.times(coef)
        level, error = two_sum(high, np.asarray(intercept, float)[..., None])
        level, below_level = two_sum(level, error + low)
        high, low = self._shifted.times(coef)
        total, error = two_sum(high, level)
        return (total + offset) + (error + low + below_level)

    def transposed_times(self, vector):
        high, low = self._shifted.transposed_times(vector)
        return high + low - self._rest * vector.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Problem:
    """Data and settings, named as in `regfast.fit_path`."""

    X: object
    y: np.ndarray
    l1_ratio: float = 1.0
    sample_weight: np.ndarray | None = None
    fit_intercept: bool = True
    standardize: bool = False
    penalty_factor: np.ndarray | None = None
    lower: np.ndarray | float | None = None
    upper: np.ndarray | float | None = None
    family: type = Gaussian

    @property
    def arguments(self):
        """The keywords that pose this problem to `fit_path`."""
        named = {field.name: getattr(self, field.name) for field in fields(self)}
        return named | {"family": self.family.__name__.lower()}

    def per_column(self, value, default):
        return np.broadcast_to(default if value is None else value, self.X.shape[1]).astype(float)

    @cached_property
    def bounds(self):
        """Beside an intercept, a column that is constant but for rounding is held at rest."""
        lower, upper = self.per_column(self.lower, -np.inf), self.per_column(self.upper, np.inf)
        is_held, rest = (
            self.fit_intercept & self.columns.is_rounded_constant,
            np.clip(0, lower, upper),
        )
        return np.where(is_held, rest, lower), np.where(is_held, rest, upper)

    @cached_property
    def rows(self):
        """The rows that have weight. The others are no part of the problem."""
        weighted = self.sample_weight is not None
        return np.flatnonzero(self.sample_weight) if weighted else np.arange(len(self.y))

    @cached_property
    def weights(self):
        given = np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        weights = np.asarray(given, float)[self.rows]
        weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # or their sum may overflow
        return weights / weights.sum()

    @cached_property
    def target(self):
        return np.asarray(self.y, float)[self.rows]

    @cached_property
    def columns(self):
        X = sparse.csr_array(self.X) if sparse.issparse(self.X) else self.X
        return Columns(X[self.rows], self.weights, centre=self.fit_intercept)

    @cached_property
    def null_predictor(self):
        return self.weights @ self.target if self.fit_intercept else 0.0

    @cached_property
    def null_residuals(self):
        if not self.fit_intercept:
            return self.target
        shifted = self.target - self.target[self.weights.argmax()]
        return shifted - self.weights @ shifted

    @cached_property
    def null_loss(self):
        return self.weights @ self.null_residuals**2 / 2

    @cached_property
    def null_slope(self):
        """The root mean square residual of the model without coefficients."""
        return np.sqrt(2 * self.null_loss)

    @cached_property
    def total_weight(self):
        """`Ridge`'s alpha over the alpha of this objective."""
        return len(self.y) if self.sample_weight is None else float(np.sum(self.sample_weight))

    @cached_property
    def ridge_factors(self):
        """Each column's weight on B^2 / 2 at alpha = 1, were there no L1 penalty."""
        return replace(self, l1_ratio=0.0).penalties(1.0)[1]

    def penalties(self, alpha):
        """Return each column's weights on |B| and on B^2 / 2."""
        deviation = self.columns.deviation * ~self.columns.is_rounded_constant
        scale = np.where(self.standardize & (deviation > 0), deviation, 1)
        strength = float(alpha) * self.per_column(self.penalty_factor, 1.0)
        return strength * self.l1_ratio * scale, strength * (1 - self.l1_ratio) * scale**2

    def residuals(self, coef, intercept):
        return -self.columns.affine(coef, intercept, -self.target)

    def loss(self, coef, intercept):
        return self.weights @ self.residuals(coef, intercept) ** 2 / 2

    def penalty(self, alpha, coef):
        l1, l2 = self.penalties(alpha)
        return np.sum(l1 * np.abs(coef) + l2 * coef * coef / 2)

    def objective(self, alpha, coef, intercept):
        return self.loss(coef, intercept) + self.penalty(alpha, coef)

    def slopes(self, coef, intercept):
        """Return the derivatives of the mean loss by each row's linear predictor."""
        return -self.weights * self.residuals(coef, intercept)

    def rounding(self, coef):
        """Return how far rounding moves the centred predictor, at the precision of `coef`."""
        terms = self.null_slope + self.columns.size @ np.abs(coef)
        own_error = ROUNDINGS * OWN_EPS * abs(self.null_predictor)
        return precision(coef) * terms + own_error

    def residual_rounding(self, coef, intercept):
        """Return how far rounding moves the residuals that the columns are multiplied by."""
        return self.rounding(coef)

    def violations(self, alpha, coef, intercept):
        """Return each column's distance from its optimality condition, beyond rounding.

        It is relative to the column's L1 penalty or, where there is none, to the largest gradient
        that a column of its size could have at the null model. Outside its bounds it is infinite.
        """
        l1, l2 = self.penalties(alpha)
        lower, upper = (bound.astype(coef.dtype) for bound in self.bounds)
        gradient = self.columns.transposed_times(self.slopes(coef, intercept)) + l2 * coef

        # The rates at which the objective falls as a coefficient goes up, and as it goes down.
        up = np.where(coef < upper, -gradient - np.where(coef >= 0, l1, -l1), 0)
        down = np.where(coef > lower, gradient - np.where(coef <= 0, l1, -l1), 0)
        floor = self.columns.size * self.residual_rounding(coef, intercept)
        floor = floor + precision(coef) * l2 * np.abs(coef)
        excess = np.maximum(np.maximum(up, down) - floor, 0)

        scale = np.where(l1 > 0, l1, self.columns.size * self.null_slope)
        with np.errstate(divide="ignore", invalid="ignore"):
            relative = np.where(excess == 0, 0, excess / scale)
        return np.where((lower <= coef) & (coef <= upper), relative, np.inf)

    def intercept_violation(self, coef, intercept):
        """Return the mean residual beyond rounding, relative to the null model's residuals."""
        if not self.fit_intercept:
            return 0.0 if intercept == 0 else np.inf
        terms = abs(self.null_predictor) + np.abs(self.columns.mean) @ np.abs(coef)
        floor = self.rounding(coef) + max(precision(coef), precision(intercept)) * terms
        excess = abs(self.slopes(coef, intercept).sum()) - floor
        with np.errstate(divide="ignore"):
            return 0.0 if excess <= 0 else float(excess / self.null_slope)

    def violation(self, alpha, coef, intercept):
        """Return the worst relative violation, the intercept's included."""
        by_column = self.violations(alpha, coef, intercept)
        return np.append(by_column, self.intercept_violation(coef, intercept)).max()


def lasso_gap(problem, alpha, coef, intercept):
    """Return an unbounded lasso's duality gap at the residual, shrunk until it is feasible."""
    slopes = problem.slopes(coef, intercept)
    l1, _ = problem.penalties(alpha)
    dual = slopes / max(1, np.max(np.abs(problem.columns.transposed_times(slopes)) / l1))
    bound = -dual @ problem.null_residuals - dual @ (dual / problem.weights) / 2
    return float(problem.objective(alpha, coef, intercept) - bound)
