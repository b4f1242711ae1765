"""Cox regression as a scikit-learn estimator."""

from dataclasses import KW_ONLY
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
from regfast._input.rows import check_per_row, check_weights
from regfast._input.survival import check_survival
from regfast._select.metrics import concordance
from regfast._sklearn.drop_in import warm_start
from regfast._sklearn.estimator import Grouped, estimator
from regfast._stream.sources import Source, with_response


@estimator(ties=TIES)
class CoxRegression(Grouped):
    """A proportional hazards model of `y = regfast.survival(time, event)`.

    With `eta_i = offset_i + x_i B`, it minimises over B with `lower <= B <= upper`::

        -log partial likelihood(eta) / sum_i w_i
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    `ElasticNet` describes the parameters that are not below.

    Parameters
    ----------
    l1_ratio : float from 0 (ridge) to 1 (lasso)
    ties : "efron" or "breslow"
        How the likelihood treats events at the same time.

    Attributes
    ----------
    coef_ : ndarray of shape (p,)
        The log hazard ratios.
    intercept_ : float
        Always 0.
    kkt_ : float
        The worst violation of a column's optimality condition, on the scale of `tol`.
    n_iter_ : int
    has_offset_ : bool
        Whether the fit had an offset, so that predictions and `score` need one.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose labels are strings.
    """

    _: KW_ONLY
    alpha: float = 0.01
    l1_ratio: float = 1.0
    ties: str = "efron"
    max_iter: int = 1000
    tol: float = 1e-4
    warm_start: bool = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Fit the coefficients, and the baseline hazard of each stratum."""
        return self._fit(X, y, sample_weight, offset)

    def predict(self, X: Data, *, offset: Data = None) -> Floats:
        """Return the log relative risk, `offset + X @ coef_`."""
        refuse_dask(X, "X", type(self).__name__)
        eta = self._linear_predictor(X)
        if offset is not None:
            return eta + check_per_row(offset, "offset", len(eta))
        if getattr(self, "has_offset_", False):
            raise ValueError("This model was fitted with an offset, so it needs one to predict.")
        return eta

    def predict_survival(
        self, X: Data, times: Data, *, strata: Data = None, offset: Data = None
    ) -> Doubles:
        """Return each row's chance of outliving each of the times: (n, len(times))."""
        eta = self.predict(X, offset=offset)[:, np.newaxis]
        baseline: Baseline = vars(self)["_baseline"]
        return survival_curves(baseline, eta, times, strata)[:, 0]

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """Return Harrell's concordance, or NaN if no row outlives another's event."""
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
