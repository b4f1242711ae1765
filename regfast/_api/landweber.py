"""Early stopping: the iterates of gradient descent on least squares, in closed form."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from regfast._api.display import Summary, summarise_points
from regfast._api.filter_path import FilterPath
from regfast._api.grid import Points, locate
from regfast._base.docstrings import documented
from regfast._base.glossary import READING
from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Floats, Integers
from regfast._engine.dataset import check_rows
from regfast._engine.ridge import descend, pose_ridge
from regfast._input.arrays import as_finite_doubles
from regfast._input.labels import feature_names
from regfast._input.parameters import MAX_ALPHAS, MAX_COUNT, public
from regfast._stream.sources import read, with_targets

if TYPE_CHECKING:
    from pandas import DataFrame

# Of the default counts. Those below 10 are whole numbers, and so a little further apart.
_DEFAULT_LENGTH = 100
# The most coefficients in a result: 8 GB of them.
MAX_COEFS = 10**9


@documented(methods=READING)
@dataclass(frozen=True, eq=False, repr=False)
class LandweberPath(FilterPath):
    """The models after m rising counts of iterations, as `landweber_path` returns them.

    Shapes are for a vector y. If y is a matrix, all but `iterations` and `dof` have the targets as
    their second axis.

    Attributes
    ----------
    iterations : ndarray of int, of shape (m,)
        The counts of iterations.
    step : float
        The step that was used.
    coefs : ndarray of shape (m, p)
        The coefficients, in the units of X.
    intercepts : ndarray of shape (m,)
        The intercepts, or zeros without `fit_intercept`.
    dof : ndarray of shape (m,)
        The effective degrees of freedom: the trace of the hat matrix, so the intercept counts.
    mse : ndarray of shape (m,)
        The weighted mean of the squared residuals.
    gcv : ndarray of shape (m,)
        `mse` over (1 - dof / n)^2.
    penalties : ndarray of shape (m,)
        The sum of the squared coefficients, standardised if the fit is.
    feature_names : ndarray of str, or None
        The column names of X, if it was a data frame whose labels are strings.
    n_features : int
        The number of columns of X, p.
    """

    __module__ = "regfast"

    iterations: Integers
    step: float

    def select(self, rule: str = "gcv", *, noise_std: float | None = None) -> int:
        """Return the one of `iterations` that a rule picks. Ties go to the smaller count.

        Parameters
        ----------
        rule : {"gcv", "lcurve", "discrepancy"}
            The least `gcv`, the corner of the L-curve, or the residual that matches `noise_std`, as
            in `RidgePath.select`.

        Returns
        -------
        int
        """
        return int(self.iterations[self._choose(rule, noise_std, gcv=self.gcv)])

    def coef(self, iteration: Data = None) -> Floats:
        """Return the coefficients, in the units of X.

        Returns
        -------
        ndarray of shape (p,) or (targets, p)
            Several iterations add a first axis.
        """
        return self._at(self._locate("coef", iteration)).coef()

    def intercept(self, iteration: Data = None) -> Any:
        """Return the intercept.

        Returns
        -------
        float, or ndarray of shape (targets,)
            Several iterations add a first axis.
        """
        return self._at(self._locate("intercept", iteration)).intercept()

    def table(self, iteration: Data = None, *, nonzero: bool = True) -> DataFrame:
        """Return the intercept and the coefficients by name. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            As from `Path.table`.
        """
        return self._at(self._locate("table", iteration)).table("LandweberPath.table", nonzero)

    def predict(self, X: Data, iteration: Data = None) -> Floats:
        """Return `intercept + X @ coef`.

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
            Several iterations add a last axis.
        """
        return self._predict(X, self._locate("predict", iteration))

    def _locate(self, method: str, iteration: Data) -> Points:
        return locate(f"LandweberPath.{method}", "iteration", self.iterations, iteration)

    def _summary(self) -> Summary:
        m = len(self.iterations)
        return summarise_points(
            [f"iterates: {m}", f"features: {self.n_features}", f"step: {self.step:.4g}"],
            m,
            iterations=(self.iterations, 17, "d"),
            dof=(self.dof, 10, "z.2f"),
            mse=(self._mean(self.mse), 12, ".6g"),
            gcv=(self._mean(self.gcv), 12, ".6g"),
        )

    def _parameter(self) -> tuple[str, Integers]:
        return "iterations", self.iterations


@public()
@documented()
def landweber_path(
    X: Data,
    y: Data,
    *,
    iterations: Data = None,
    step: float | None = None,
    sample_weight: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
) -> LandweberPath:
    """Regularise least squares by stopping gradient descent early, from one decomposition.

    From B = 0, with X and y centred if there is an intercept, each iteration is::

        B += step * X.T @ (w * (y - X @ B))

    No iteration is run, so a count of a billion costs no more than a count of one.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n, p)
        The smaller of n and p may be at most 20,000. Text and categorical columns are factors, as
        in `fit_path`.
    iterations : int or array, optional
        A number k, for iterates 1 to k, or whole numbers from 0 to 1e15, in any order. The default
        is 100 counts from 1 to 1e15, about evenly spaced on a log scale. The result may hold
        at most 1e9 coefficients.
    step : float, optional
        The default is one over the largest squared singular value of the centred X, with its rows
        times the roots of their weights. From twice that, descent diverges and is refused.
    standardize : bool
        Descend on columns of unit weighted variance. The coefficients stay in the units of X.

    Returns
    -------
    LandweberPath
        The fit, its degrees of freedom and its errors after each count.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import landweber_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = landweber_path(X, y, iterations=[1, 10, 1000])
    >>> path.select("gcv")
    10
    """
    data = read(with_targets(check_rows(X, y, sample_weight, with_factors=True)))
    feature_names(data.labels)  # which refuses a mix of strings and other labels
    counts = _check_iterations(iterations)
    if (size := len(counts) * math.prod(data.target_shape) * data.n_columns) > MAX_COEFS:
        raise ValueError(
            f"{len(counts)} iterates would hold {size:,} coefficients, but the limit is "
            f"{MAX_COEFS:,}. Pass as iterations an array of the few counts that you need."
        )
    problem = pose_ridge(data, PenaltySpec(0.0, bool(standardize)), fit_intercept)
    path = descend(problem, counts, None if step is None else float(step))
    return LandweberPath._of(
        problem, path, y, iterations=counts.astype(np.int64), step=path["step"]
    )


def _check_iterations(iterations: Data) -> Doubles:
    """Return the counts in rising order."""
    if iterations is None:
        tail = np.geomspace(10, MAX_COUNT, _DEFAULT_LENGTH - 5).round()
        return np.concatenate([[1, 2, 3, 5, 7], tail])
    if isinstance(iterations, Integral):
        return np.arange(1.0, int(iterations) + 1)
    counts = as_finite_doubles(iterations, "iterations")
    if counts.ndim != 1 or not 1 <= len(counts) <= MAX_ALPHAS:
        raise ValueError(
            f"iterations must be an int or a vector of 1 to {MAX_ALPHAS} counts, but it has shape "
            f"{counts.shape}."
        )
    valid = (counts >= 0) & (counts <= MAX_COUNT) & (counts == counts.round())
    if not valid.all():
        k = valid.argmin()
        raise ValueError(
            f"iterations[{k}] is {counts[k]}, but must be a whole number from 0 to {MAX_COUNT:.0e}."
        )
    return np.sort(counts)
