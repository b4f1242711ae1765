"""Drop-ins for scikit-learn's `ElasticNet` and `Lasso`."""

import math
from dataclasses import KW_ONLY, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.metadata_routing import UNUSED

from regfast._base.types import Data
from regfast._engine.fits import rounded_models
from regfast._engine.solve import solve_path
from regfast._input.parameters import ARRAY, BOOLEAN, either
from regfast._sklearn.drop_in import check_precompute, check_start
from regfast._sklearn.estimator import (
    Grouped,
    LinearRegressor,
    PerTarget,
    as_csr,
    estimator,
    parameters,
)
from regfast._sklearn.incremental import Incremental
from regfast._sklearn.path_functions import enet_path
from regfast._stream.pooled import Pooled
from regfast._stream.sources import Source, read, with_targets


@parameters()
class GivenPenalty(LinearRegressor, Incremental, Grouped):
    """Least squares at one alpha.

    Attributes
    ----------
    dual_gap_ : float or ndarray of shape (K,)
        The duality gap, which bounds how far the objective is above its minimum.
    n_iter_ : int or list of int
        The checks of all columns, for each target. Zero if the start was already optimal.
    sparse_coef_ : sparse matrix of shape (K, p)
        `coef_` in CSR form.
    """

    path = staticmethod(enet_path)

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5
    fit_intercept: bool = True
    max_iter: int = 1000
    copy_X: bool = True
    tol: float = 1e-4
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None
    selection: str = "cyclic"

    dual_gap_: PerTarget = field(init=False)
    n_iter_: PerTarget = field(init=False)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` in CSR form, one row a target, of the kind that scikit-learn is set to give."""
        return as_csr(np.atleast_2d(self.coef_))

    def _solve(self, source: Source, /) -> dict[str, Any]:
        source = self._check_data(with_targets(source))
        n_targets, p = math.prod(source.target_shape), source.n_columns
        penalty = self._penalty(source, self.l1_ratio)
        # Moments come from `partial_fit`, whose `coef_` is the fit of the earlier rows.
        warm = (self.warm_start or isinstance(source, Pooled)) and hasattr(self, "coef_")
        start = check_start(self.coef_, "coef_ (warm_start)", n_targets, p) if warm else None
        problem = self._pose(read(source), penalty)
        fits = solve_path(problem, np.array([self.alpha], np.float64), start=start)
        problem.outcome.report()

        coefs, intercepts = rounded_models(fits, problem)
        each, scale = 0 if len(fits["kkt"]) == 1 else slice(None), fits["target_scales"][0]
        return {
            **self._shaped(coefs, intercepts, source.target_shape),
            "kkt_": fits["kkt"][each],
            "dual_gap_": fits["dual_gaps"].astype(coefs.dtype, copy=False)[each],
            "n_iter_": fits["n_iter"].tolist()[each],
            "eps_": self.tol * problem.data.n_rows * scale**2 if self._is_multi_task else None,
        }

    def _check_data(self, source: Source) -> Source:
        raise NotImplementedError


@estimator(precompute=either(BOOLEAN, ARRAY))
class ElasticNet(GivenPenalty):
    """Least squares with L1 and L2 penalties, in place of scikit-learn's `ElasticNet`.

    For each target it minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i (y_i - b - x_i B)^2 / (2 sum_i w_i)
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    See Also
    --------
    ElasticNetCV : Chooses alpha and l1_ratio by cross-validation.
    fit_path : Fits a whole sequence of alphas.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import ElasticNet
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ElasticNet(alpha=0.01, l1_ratio=0.9).fit(X, y)
    >>> round(model.score(X, y), 2)
    0.49
    """

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}

    alpha: float = 1.0
    _: KW_ONLY
    precompute: Data = False
    positive: bool = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Fit each column of y on its own.

        The scale of `sample_weight` does not matter.
        """
        return self._fit(X, y, sample_weight)

    def _check_data(self, source: Source) -> Source:
        check_precompute(self.precompute, source, fit_intercept=self.fit_intercept)
        return source


@estimator()
class Lasso(ElasticNet):
    """Least squares with an L1 penalty, in place of scikit-learn's `Lasso`.

    For each target it minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i (y_i - b - x_i B)^2 / (2 sum_i w_i) + alpha * sum_j f_j * |s_j B_j|

    This is `ElasticNet` at `l1_ratio=1`.

    See Also
    --------
    LassoCV : Chooses alpha by cross-validation.
    fit_path : Fits a whole sequence of alphas.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import Lasso
    >>> X, y = load_diabetes(return_X_y=True)
    >>> Lasso(alpha=1.0).fit(X, y).coef_.nonzero()[0].tolist()
    [2, 3, 8]
    """

    l1_ratio: float = field(default_factory=lambda: 1.0, init=False)
