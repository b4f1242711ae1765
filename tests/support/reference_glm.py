"""The binomial, multinomial and Poisson problems, on the terms of `reference.py`.

Each loss is half the deviance. For K classes, coefficients are (K, p) and predictors are (K, n).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit
from support.reference import Problem, precision


class Binomial:
    """y is 0 or 1."""

    mean = staticmethod(expit)

    @staticmethod
    def loss(y, eta):
        return np.logaddexp(0, (1 - 2 * y) * eta)

    @staticmethod
    def slope(y, eta):
        return (1 - 2 * y) * expit((1 - 2 * y) * eta)

    @staticmethod
    def curvature(eta):
        return expit(eta) * expit(-eta)


class Multinomial:
    """y holds the indicators of the classes."""

    @staticmethod
    def mean(eta):
        return np.exp(eta - np.logaddexp.reduce(eta))

    @staticmethod
    def loss(y, eta):
        return np.logaddexp.reduce(eta - (y * eta).sum(axis=0))

    @classmethod
    def slope(cls, y, eta):
        others = (1 - y) * cls.mean(eta)
        return others - y * others.sum(axis=0)

    @classmethod
    def curvature(cls, eta):
        """The diagonal of each row's Hessian."""
        return cls.mean(eta) * (1 - cls.mean(eta))


class Poisson:
    """y is not negative."""

    mean = curvature = staticmethod(np.exp)

    @staticmethod
    def loss(y, eta):
        excess = eta - np.log(np.where(y > 0, y, 1))
        return np.where(y > 0, y * (np.expm1(excess) - excess), np.exp(eta))

    @staticmethod
    def slope(y, eta):
        return np.exp(eta) - y


@dataclass(frozen=True, eq=False)
class GlmProblem(Problem):
    """Data and settings, named as in `regfast.fit_path`."""

    offset: np.ndarray | None = None

    @cached_property
    def target(self):
        y = np.asarray(self.y)
        y = y == np.unique(y)[:, None] if self.family is Multinomial else y
        return y.astype(float)[..., self.rows]

    @cached_property
    def shifts(self):
        """The offsets, shaped like the predictors."""
        return 0 * self.target if self.offset is None else self.offset[self.rows].T

    def root_mean_square(self, values):
        largest = np.abs(values).max() or 1.0  # whose square may overflow
        return largest * np.sqrt(np.mean((values / largest) ** 2 @ self.weights))

    @cached_property
    def null_slope(self):
        """The root mean square residual of the model without coefficients or offsets."""
        mean = (self.target @ self.weights)[..., None]
        centre = mean if self.fit_intercept else self.family.mean(0 * mean)
        return self.root_mean_square(self.target - centre) or self.root_mean_square(self.target)

    def predictor(self, coef, intercept):
        return self.columns.affine(coef, intercept, self.shifts)

    def loss(self, coef, intercept):
        return self.weights @ self.family.loss(self.target, self.predictor(coef, intercept))

    def slopes(self, coef, intercept):
        return self.weights * self.family.slope(self.target, self.predictor(coef, intercept))

    def residual_rounding(self, coef, intercept):
        eta = self.predictor(coef, intercept)
        terms = np.max(np.abs(coef) @ (self.columns.size + np.abs(self.columns.mean)))
        moved = precision(coef) * terms + precision(intercept) * np.max(np.abs(intercept))
        moved = moved + precision(1.0) * (1 + np.abs(eta) + np.abs(self.shifts))
        own_error = precision(1.0) * self.null_slope
        return self.root_mean_square(self.family.curvature(eta) * moved) + own_error

    def violation(self, alpha, coef, intercept):
        """Return the worst relative violation.

        An intercept's slope is relative to the least L1 penalty, if that is the stricter scale.
        """
        if not self.fit_intercept:
            return np.inf if np.any(intercept) else self.violations(alpha, coef, intercept).max()
        l1, (lower, upper) = self.penalties(alpha)[0], self.bounds
        counts = (l1 > 0) & (lower < upper) & (self.columns.size > 0)
        scale = np.min(l1[counts], initial=self.null_slope)
        slope = np.abs(self.slopes(coef, intercept).sum(axis=-1)).max()
        excess = float((slope - self.residual_rounding(coef, intercept)) / scale)
        return np.append(self.violations(alpha, coef, intercept), excess).max()
