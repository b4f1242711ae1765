"""A ridge path: the function that fits one and the result that holds it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from regfast._api.display import Summary, summarise_alphas
from regfast._api.filter_path import FilterPath
from regfast._api.fingerprint import Fingerprint, check_training_set, fingerprint
from regfast._api.grid import Points, locate
from regfast._base.docstrings import documented
from regfast._base.glossary import READING
from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Floats, Matrix
from regfast._engine.dataset import Rows
from regfast._engine.ridge import pose_ridge, solve_ridge_path
from regfast._input.parameters import public
from regfast._input.penalty import check_alpha_values, check_alphas, check_penalty, falling_order
from regfast._input.penalty_matrix import check_penalty_matrix
from regfast._input.rows import check_weights
from regfast._input.sparse import core_matrix
from regfast._stream.sources import open_source, read, with_targets

if TYPE_CHECKING:
    from pandas import DataFrame

_NEEDS_ROWS = "{} needs the rows, but this path was fitted from Moments or Dask input."


@documented(methods=READING)
@dataclass(frozen=True, eq=False, repr=False)
class RidgePath(FilterPath):
    """The ridge models at m falling alphas, as `ridge_path` returns them.

    Shapes are for a vector y. If y is a matrix, all but `alphas` and `dof` have the targets as
    their second axis.

    Attributes
    ----------
    alphas : ndarray of shape (m,)
        The strengths of the penalty, on the scale of `Ridge`.
    coefs : ndarray of shape (m, p)
        The coefficients, in the units of X.
    intercepts : ndarray of shape (m,)
        The intercepts, or zeros without `fit_intercept`.
    dof : ndarray of shape (m,)
        The effective degrees of freedom: the sum of the leverages, so the intercept counts.
    loo : ndarray of shape (m,)
        The weighted mean of the squared leave-one-out residuals. Moments and Dask input give none.
    mse : ndarray of shape (m,)
        The weighted mean of the squared residuals.
    gcv : ndarray of shape (m,)
        `mse` over (1 - dof / n)^2.
    penalties : ndarray of shape (m,)
        The sum of squares that alpha multiplies.
    kkt : ndarray of shape (m,)
        The worst relative violation of a column's optimality condition.
    converged : ndarray of bool, of shape (m,)
        Whether each fit reached its optimum.
    feature_names : ndarray of str, or None
        The column names of X, if it was a data frame whose labels are strings.
    n_features : int
        The number of columns of X, p.
    """

    __module__ = "regfast"

    alphas: Doubles
    kkt: Doubles
    converged: NDArray[np.bool_]
    _loo: Doubles | None
    # What `leverage` needs to recognise the problem and to pose it again.
    _n_rows: int
    _fingerprint: Fingerprint | None
    _fit_intercept: bool
    _standardize: bool
    _penalty_factor: Doubles | None
    _penalty_matrix: Matrix | None

    @property
    def loo(self) -> Doubles:
        """The weighted mean of the squared leave-one-out residuals."""
        if self._loo is None:
            raise AttributeError(_NEEDS_ROWS.format("Leave-one-out") + " Use gcv.")
        return self._loo

    def select(self, rule: str = "loo", *, noise_std: float | None = None) -> float:
        """Return the one of `alphas` that a rule picks. Ties go to the larger alpha.

        Parameters
        ----------
        rule : {"loo", "gcv", "lcurve", "discrepancy"}
            The least `loo` or `gcv`, the corner of the L-curve, or the root of `mse` that is
            nearest to `noise_std` times 1 + 2 / sqrt(n), a margin for the luck of the sample. Each
            takes the mean over any several targets.

        Returns
        -------
        float
        """
        if rule == "loo" and self._loo is None:
            raise ValueError(_NEEDS_ROWS.format("Leave-one-out") + " Use select('gcv').")
        return float(self.alphas[self._choose(rule, noise_std, **self._errors())])

    def coef(self, alpha: Data = None, *, interpolate: bool = False) -> Floats:
        """Return the coefficients, in the units of X.

        Returns
        -------
        ndarray of shape (p,) or (targets, p)
            Several alphas add a first axis.
        """
        return self._at(self._locate("coef", alpha, interpolate)).coef()

    def intercept(self, alpha: Data = None, *, interpolate: bool = False) -> Any:
        """Return the intercept.

        Returns
        -------
        float, or ndarray of shape (targets,)
            Several alphas add a first axis.
        """
        return self._at(self._locate("intercept", alpha, interpolate)).intercept()

    def table(
        self, alpha: Data = None, *, interpolate: bool = False, nonzero: bool = True
    ) -> DataFrame:
        """Return the intercept and the coefficients by name. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            As from `Path.table`.
        """
        return self._at(self._locate("table", alpha, interpolate)).table("RidgePath.table", nonzero)

    def predict(self, X: Data, alpha: Data = None, *, interpolate: bool = False) -> Floats:
        """Return `intercept + X @ coef`.

        Returns
        -------
        ndarray of shape (n,) or (n, targets)
            Several alphas add a last axis.
        """
        return self._predict(X, self._locate("predict", alpha, interpolate))

    def leverage(self, X: Data, alpha: Data, sample_weight: Data = None) -> Doubles:
        """Return the diagonal of the hat matrix.

        The path keeps no rows, so this takes the training X and weights again, refuses any others,
        and repeats the decomposition.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n, p)
            The training rows, in the same order and any storage.
        alpha : float or array-like of shape (k,)
            The strengths of the penalty. They need not be on the path.
        sample_weight : array-like of shape (n,)
            The training weights, if there were any.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for several alphas
        """
        if self._fingerprint is None:
            raise ValueError(_NEEDS_ROWS.format("Leverage"))
        alphas = check_alpha_values(alpha, "alpha")
        matrix = self._check_rows(X)
        n = matrix.shape[0]
        if n != self._n_rows:
            raise ValueError(
                f"X has {n} rows, but this path was fitted on {self._n_rows}. Leverages belong to "
                "the training rows."
            )
        weights = check_weights(sample_weight, n)
        check_training_set(self._fingerprint, matrix, weights)

        L = None if self._penalty_matrix is None else core_matrix(self._penalty_matrix)
        penalty = PenaltySpec(0.0, self._standardize, self._penalty_factor, matrix=L)
        problem = pose_ridge(Rows(matrix, np.zeros(n), weights), penalty, self._fit_intercept)
        order = falling_order(alphas)
        leverages = solve_ridge_path(problem, alphas[order], with_leverages=True)["leverages"]
        return leverages[:, order.argsort()].reshape(n, *np.shape(alpha))

    def _locate(self, method: str, alpha: Data, interpolate: bool) -> Points:
        return locate(f"RidgePath.{method}", "alpha", self.alphas, alpha, interpolate)

    def _summary(self) -> Summary:
        errors = {name: (self._mean(each), 12, ".6g") for name, each in self._errors().items()}
        return summarise_alphas(self, dof=(self.dof, 10, "z.2f"), **errors)

    def _errors(self) -> dict[str, Doubles]:
        return ({} if self._loo is None else {"loo": self._loo}) | {"gcv": self.gcv}

    def _parameter(self) -> tuple[str, Doubles]:
        return "alpha", self.alphas


@public()
@documented()
def ridge_path(
    X: Data,
    y: Data = None,
    *,
    alphas: Data = 100,
    sample_weight: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Data = None,
    penalty_matrix: Data = None,
) -> RidgePath:
    """Fit ridge regression at many alphas, with exact leave-one-out errors, from one decomposition.

    For each target and alpha it minimises, over the intercept b and the coefficients B::

        sum_i w_i (y_i - b - x_i B)^2 + alpha * sum_j f_j * (s_j B_j)^2

    With a `penalty_matrix` L, the penalty is alpha * |L C|^2, where C_j = sqrt(f_j) * s_j * B_j.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n, p)
        The smaller of n and p may be at most 20,000. X may also be a Dask array or frame, or
        `Moments` in place of X and y, which give everything but `loo` and `leverage`.
        Text and categorical columns are factors, as in `fit_path`.
    alphas : int or array
        The values, on `Ridge`'s scale and in any order, or the length of an automatic grid.
    sample_weight : array-like of shape (n,)
        The weight w_i of each row: not negative, and not all zero. Their scale matters.
    standardize : bool
        Make s_j the weighted standard deviation of column j, not 1. The coefficients stay in
        the units of X, and leaving a row out does not change s_j.
    penalty_factor : float, array of shape (p,), mapping or Series
        The factors f_j, used as given, where inf excludes a column. A mapping or a Series goes by
        column label. A function is refused.
    penalty_matrix : array, data frame or sparse matrix of shape (k, p), optional
        L, such as a `difference_matrix`. It may have a null space, but none in common with X.
        With it, p may be at most 10,000. A frame is matched to columns by label.

    Returns
    -------
    RidgePath
        The fit, its degrees of freedom and its errors at each alpha.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import ridge_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = ridge_path(X, y)
    >>> path.coef(path.select("loo")).shape
    (10,)
    """
    source = with_targets(open_source("ridge_path", X, y, sample_weight))
    p, labels, grid = source.n_columns, source.labels, check_alphas(alphas)
    if callable(penalty_factor):
        raise ValueError(
            "ridge_path takes no function as penalty_factor, since the factors would have seen "
            "the rows that leave-one-out holds out. Use RidgeCV with a cv, or cv_path."
        )
    penalty = check_penalty(p, labels, 0.0, standardize, penalty_factor)
    if (L := check_penalty_matrix(penalty_matrix, p, labels)) is not None:
        penalty = penalty._replace(matrix=core_matrix(L))
    data = read(source)
    problem = pose_ridge(data, penalty, fit_intercept)
    path = solve_ridge_path(problem, grid, with_fits=True)
    problem.outcome.report()

    shape = len(path["alphas"]), *source.target_shape
    return RidgePath._of(
        problem,
        path,
        y,
        alphas=path["alphas"],
        kkt=path["kkt"].reshape(shape),
        converged=path["converged"].reshape(shape),
        _loo=path["loo"].reshape(shape) if "loo" in path else None,
        _n_rows=data.n_rows,
        _fingerprint=fingerprint(data.X, data.weights) if isinstance(data, Rows) else None,
        _fit_intercept=bool(fit_intercept),
        _standardize=penalty.standardize,
        _penalty_factor=None if penalty.factors is None else penalty.factors.copy(),
        _penalty_matrix=L,
    )
