"""Cox regression as a scikit-learn estimator."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np

from regfast._base.types import Data, Doubles, Floats
from regfast._engine.baseline import Baseline, fit_baseline, survival_curves
from regfast._engine.families import TIES, Cox
from regfast._engine.fits import rounded_models
from regfast._engine.outcome import Outcome
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._input.arrays import refuse_dask
from regfast._input.rows import check_weights
from regfast._input.survival import check_survival
from regfast._select.metrics import concordance
from regfast._sklearn.drop_in import warm_start
from regfast._sklearn.estimator import Grouped, estimator
from regfast._sklearn.offsets import WithOffset
from regfast._stream.sources import Source, with_response


@estimator(ties=TIES)
class CoxRegression(WithOffset, Grouped):
    """A proportional hazards model of `y = regfast.survival(time, event)`.

    With `eta_i = offset_i + x_i B`, it minimises over B with `lower <= B <= upper`::

        -log partial likelihood(eta) / sum_i w_i
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    Parameters
    ----------
    ties : {"efron", "breslow"}
        How the likelihood treats events at the same time.

    Attributes
    ----------
    coef_ : ndarray of shape (p,)
        The log hazard ratios, for one unit of each column.
    intercept_ : float
        Always 0, since the baseline hazard takes its place.
    kkt_ : float
        The worst relative violation of a column's optimality (KKT) condition.
    n_iter_ : int
        The checks of all columns.
    has_offset_ : bool
        Whether the fit had an offset, so that predictions and `score` need one.

    Examples
    --------
    >>> from regfast import CoxRegression, survival
    >>> X, y = [[2.0], [0.0], [1.0], [-1.0]], survival([3, 5, 8, 9], [1, 1, 1, 0])
    >>> CoxRegression().fit(X, y).predict_survival(X, [4, 8]).shape
    (4, 2)
    """

    _: KW_ONLY
    alpha: float = 0.01
    l1_ratio: float = 1.0
    ties: str = "efron"
    max_iter: int = 1000
    tol: float = 1e-4
    warm_start: bool = False

    kkt_: float = field(init=False)
    n_iter_: int = field(init=False)
    has_offset_: bool = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Fit the coefficients, and the baseline hazard of each stratum.

        Parameters
        ----------
        y : structured array of shape (n,)
            The times and events, from `regfast.survival` or in scikit-survival's form.
        """
        return self._fit(X, y, sample_weight, offset)

    def predict(self, X: Data, *, offset: Data = None) -> Floats:
        """Predict the log relative risk.

        Returns
        -------
        ndarray of shape (n,)
            `offset + X @ coef_`. A higher value means an earlier event.
        """
        refuse_dask(X, "X", type(self).__name__)
        return self._plus_offset(self._linear_predictor(X), offset)

    def predict_survival(
        self, X: Data, times: Data, *, strata: Data = None, offset: Data = None
    ) -> Doubles:
        """Predict survival curves.

        Parameters
        ----------
        times : array-like of shape (T,)
            The times at which to read the curves.
        strata : array-like of shape (n,)
            The stratum of each row, if the fit had strata.

        Returns
        -------
        ndarray of shape (n, T)
            Each row's chance of outliving each of the times.
        """
        eta = self.predict(X, offset=offset)[:, np.newaxis]
        baseline: Baseline = vars(self)["_baseline"]
        return survival_curves(baseline, eta, times, strata)[:, 0]

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """Measure how well the predicted risks order the events.

        Parameters
        ----------
        y : structured array of shape (n,)
            The times and events, from `regfast.survival` or in scikit-survival's form.

        Returns
        -------
        float
            Harrell's concordance, or NaN if no row outlives another's event.
        """
        eta = self.predict(X, offset=offset)
        weights = check_weights(sample_weight, len(eta))
        return concordance(check_survival(y, len(eta), type(self).__name__)[0], eta, weights)

    def _solve(self, source: Source, /) -> dict[str, Any]:
        family, start = Cox(ties=self.ties), None
        data: Any = with_response(source, family, type(self).__name__)
        penalty = self._penalty(data, self.l1_ratio)
        if self.warm_start and hasattr(self, "coef_"):
            start = warm_start(self.coef_, None, 1, data.n_columns)
        problem = Problem(data, penalty, False, self.max_iter, Outcome(self.tol), family)
        path = solve_path(problem, np.array([self.alpha], np.float64), start=start)
        problem.outcome.report()
        return {
            "coef_": rounded_models(path, problem)[0][0, 0],
            "intercept_": 0.0,
            "kkt_": path["kkt"][0],
            "n_iter_": path["n_iter"].item(),
            "has_offset_": data.has_offset,
            "_baseline": fit_baseline(problem, path),
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
