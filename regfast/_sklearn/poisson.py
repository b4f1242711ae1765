"""A drop-in for scikit-learn's `PoissonRegressor`."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.special import kl_div
from sklearn.base import RegressorMixin

from regfast._base.types import Data, Floats
from regfast._engine.families import check_counts
from regfast._engine.fits import rounded_models
from regfast._engine.solve import solve_path
from regfast._input.arrays import is_dask
from regfast._input.parameters import options
from regfast._input.rows import check_per_row, check_weights
from regfast._select.metrics import weighted_mean
from regfast._sklearn.drop_in import (
    DEFAULT_SOLVER,
    SOLVERS,
    progress_bar,
    solver_name,
    warm_start,
    with_vector,
)
from regfast._sklearn.estimator import Penalised, estimator
from regfast._stream.chunks import Chunk
from regfast._stream.lazy_prediction import row_wise, score_terms
from regfast._stream.sources import Source, read, with_response


@estimator(solver=options(*SOLVERS))
class PoissonRegressor(RegressorMixin, Penalised):  # type: ignore[misc]
    """A log-linear model of counts, in place of scikit-learn's `PoissonRegressor`.

    With `eta_i = offset_i + b + x_i B`, it minimises over b and B with `lower <= B <= upper`::

        sum_i w_i (exp(eta_i) - y_i eta_i) / sum_i w_i
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    `ElasticNet` describes the parameters that are not below.

    Parameters
    ----------
    l1_ratio : float from 0 (ridge) to 1 (lasso)
    solver : str
        Checked, with no effect.
    verbose : bool or int
        Show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (p,)
    intercept_ : float
    kkt_ : float
        The worst violation of a column's optimality condition, on the scale of `tol`.
    n_iter_ : int
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    has_offset_ : bool
        Whether the fit had an offset, so that `predict` and `score` need one.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose labels are strings.
    """

    _takes_dask = True

    _: KW_ONLY
    alpha: float = 1.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    solver: str = DEFAULT_SOLVER
    max_iter: int = 100
    tol: float = 1e-4
    warm_start: bool = False
    verbose: bool | int = 0

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Fit counts or rates. For counts over unequal exposures, `offset` is their logarithm."""
        return self._fit(X, y, sample_weight, offset)

    @row_wise
    def predict(self, X: Data, *, offset: Data = None) -> Floats:
        """Return the expected count, `exp(offset + intercept_ + X @ coef_)`."""
        eta = self._linear_predictor(X)
        if offset is not None:
            eta = eta + check_per_row(offset, "offset", len(eta))
        elif getattr(self, "has_offset_", False):
            raise ValueError(
                "This model was fitted with an offset, so it needs one to predict. "
                "offset=0 gives the rate for a unit of exposure."
            )
        return np.exp(eta)

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """Return D squared: the share explained of the deviance of an intercept and the offset."""
        if is_dask(X):
            shares, terms = score_terms(self, _chunk_terms, X, y, sample_weight, offset)
        else:
            shares, terms = np.ones(1), np.array([self._deviances(X, y, sample_weight, offset)])
        left, within, counts, log_exposures = terms.T
        # The null deviance of all chunks is that within each, plus that of their mean counts.
        exposures = np.exp(log_exposures - log_exposures.max())
        between = kl_div(counts, exposures / (shares @ exposures) * (shares @ counts))
        left, total = shares @ left, shares @ (within + between)
        return float(1 - left / total) if total else float(left == 0)

    def _coefs_by_predictor(self) -> Floats:
        coefs = np.asarray(super()._coefs_by_predictor())
        if coefs.size != coefs.shape[-1]:
            raise ValueError(f"coef_ must be a vector or one row, but it has shape {coefs.shape}.")
        return coefs.ravel()

    def _deviances(self, X: Data, y: Data, sample_weight: Data, offset: Data) -> list[float]:
        """Return half the model's and the null deviance, the mean count, and log mean exposure."""
        means = self.predict(X, offset=offset)
        n = len(means)
        counts = check_counts(y, n, type(self).__name__)
        weights = check_weights(sample_weight, n)
        offsets = check_per_row(0.0 if offset is None else offset, "offset", n)
        exposures = np.exp(offsets - offsets.max())
        count, exposure = weighted_mean(counts, weights), weighted_mean(exposures, weights)
        null = exposures * count / exposure
        left, total = (weighted_mean(kl_div(counts, each), weights) for each in (means, null))
        return [left, total, count, offsets.max() + np.log(exposure)]

    def _solve(self, source: Source, /) -> dict[str, Any]:
        owner, start = type(self).__name__, None
        source = with_response(with_vector(source), "poisson", owner)
        penalty = self._penalty(source, self.l1_ratio)
        if self.warm_start and hasattr(self, "coef_"):
            intercept = self.intercept_ if self.fit_intercept else None
            start = warm_start(self.coef_, intercept, 1, source.n_columns)
        problem = self._pose(read(source, "poisson"), penalty, "poisson")
        with progress_bar(self.verbose, owner) as bar:
            path = solve_path(problem, np.array([self.alpha], np.float64), bar=bar, start=start)
        problem.outcome.report()
        return {
            **self._shaped(*rounded_models(path, problem)),
            "kkt_": path["kkt"][0],
            "n_iter_": path["n_iter"].item(),
            "solver_": solver_name(self.solver, self.l1_ratio, source),
            "has_offset_": problem.data.has_offset,
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _chunk_terms(model: PoissonRegressor, chunk: Chunk) -> list[float]:
    return model._deviances(chunk.X, chunk.y, chunk.weights, chunk.offset)
