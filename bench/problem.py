"""What a solver is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .generators import Matrix
from .partial_likelihood import martingale_residuals
from .responses import MEAN_OVER_VARIANCE, Family


@dataclass(frozen=True)
class Problem:
    """A penalised fit with a free intercept at each of the falling alphas, or at the best of them.

    Where `l1_ratio` is 0, and for a support vector machine, the alphas are `Ridge`'s or are 1 / C.
    """

    X: Matrix
    y: np.ndarray
    alphas: np.ndarray
    l1_ratio: float
    family: Family = "gaussian"
    offset: np.ndarray | None = None  # of a Poisson model
    groups: np.ndarray | None = None  # of the group lasso: runs of columns, numbered from 0
    multi_task: bool = False  # whether a group spans the targets or classes
    held: Any = None  # X in a compact form, for regfast

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def outcomes(self) -> np.ndarray:
        """y with a column for each linear predictor: for several classes, their indicators."""
        y = self.y.reshape(len(self.y), -1)
        return (y == np.unique(y)).astype(np.float64) if self.family == "multinomial" else y

    @property
    def alpha_max(self) -> float:
        """The smallest alpha at which all of the lasso's coefficients are zero."""
        if self.family == "cox":
            residuals = martingale_residuals(self.y, np.zeros((len(self.y), 1)))
            return np.abs(self.X.T @ residuals).max() / len(self.y)
        outcomes = self.outcomes
        exposure = np.ones(len(self.y)) if self.offset is None else np.exp(self.offset)
        null_means = np.outer(exposure / exposure.mean(), outcomes.mean(axis=0))
        residuals = outcomes - null_means
        if self.family in MEAN_OVER_VARIANCE:
            residuals *= MEAN_OVER_VARIANCE[self.family](null_means)
        slopes = np.abs(self.X.T @ residuals) / len(self.y)
        if self.groups is None:
            return slopes.max()
        return (self.group_norms(slopes) / np.sqrt(np.bincount(self.groups))).max()

    def group_norms(self, values: np.ndarray) -> np.ndarray:
        """Reduce (columns, ..., predictors) values to (groups, ...)."""
        starts = np.unique(self.groups, return_index=True)[1]
        return np.sqrt(np.add.reduceat(np.square(values).sum(axis=-1), starts))


class Answer(NamedTuple):
    coefs: np.ndarray  # (alphas, columns), or (alphas, classes, columns)
    intercepts: np.ndarray  # (alphas,), or (alphas, classes)
    chosen: float | None = None  # by cross-validation, which answers with the fit there alone
    labels: np.ndarray | None = None  # predicted for the first rows of X


@dataclass
class Call:
    """A library's public call, which is timed, and the reading of its result, which is not."""

    run: Callable[[], Any]
    read: Callable[[Any], Answer]

    def timed(self) -> tuple[float, Any]:
        start = perf_counter()
        result = self.run()
        return perf_counter() - start, result


Solver = Callable[[Problem], Call]
