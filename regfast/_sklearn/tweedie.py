"""Drop-ins for scikit-learn's `PoissonRegressor`, `GammaRegressor` and `TweedieRegressor`."""

import math
from dataclasses import KW_ONLY, field
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import boxcox, kl_div
from sklearn.base import RegressorMixin

from regfast._base.types import Data, Doubles, Floats
from regfast._engine.dataset import Dataset
from regfast._engine.distributions import AnyTweedie, IdentityTweedie
from regfast._engine.families import AnyFamily, rules_for
from regfast._engine.fits import rounded_models
from regfast._engine.solve import solve_path
from regfast._input.arrays import is_dask
from regfast._input.parameters import options, real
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
from regfast._sklearn.estimator import Grouped, estimator, parameters
from regfast._sklearn.offsets import WithOffset
from regfast._stream.chunks import Chunk
from regfast._stream.lazy_prediction import row_wise, score_terms
from regfast._stream.sources import Source, read, with_response


@parameters(solver=options(*SOLVERS))
class GeneralizedRegressor(RegressorMixin, WithOffset, Grouped):  # type: ignore[misc]
    """A model whose loss is half a Tweedie deviance. A subclass gives its power and link.

    Parameters
    ----------
    solver : {"auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"}
        Has no effect: every name takes every penalty, and gives the same fit.

    Attributes
    ----------
    coef_ : ndarray of shape (p,)
        The coefficients of the linear predictor, in the units of X.
    intercept_ : float
        Its intercept, or 0.0 without `fit_intercept`.
    kkt_ : float
        The worst relative violation of a column's optimality (KKT) condition.
    n_iter_ : int
        The checks of all columns.
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    has_offset_ : bool
        Whether the fit had an offset, so that predictions and `score` need one.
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

    kkt_: float = field(init=False)
    n_iter_: int = field(init=False)
    solver_: str = field(init=False)
    has_offset_: bool = field(init=False)

    @property
    def _power(self) -> float:
        raise NotImplementedError

    @property
    def _family(self) -> AnyFamily:
        """The family by which y is checked."""
        raise NotImplementedError

    @property
    def _has_log_link(self) -> bool:
        return True

    def fit(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> Self:
        """Fit the model. For totals over unequal exposures, `offset` is their logarithm.

        Parameters
        ----------
        y : array-like of shape (n,)
            The count or amount of each row.
        """
        return self._fit(X, y, sample_weight, offset)

    @row_wise
    def predict(self, X: Data, *, offset: Data = None) -> Floats:
        """Predict the mean of y.

        Returns
        -------
        ndarray of shape (n,)
            `offset + intercept_ + X @ coef_` or, under a log link, its exponential.
        """
        eta = self._plus_offset(self._linear_predictor(X), offset)
        return np.exp(eta) if self._has_log_link else eta

    def score(self, X: Data, y: Data, sample_weight: Data = None, *, offset: Data = None) -> float:
        """Measure the share of the deviance that the model explains.

        Parameters
        ----------
        y : array-like of shape (n,)
            The count or amount of each row.

        Returns
        -------
        float
            D squared, against a model with only an intercept and, under a log link, the offset.
        """
        if is_dask(X):
            shares, terms = score_terms(self, _chunk_terms, X, y, sample_weight, offset)
        else:
            shares, terms = np.ones(1), np.array([self._deviances(X, y, sample_weight, offset)])
        left, within, levels, masses, tops = terms.T
        # The null deviance of all chunks is that within each, plus that of their null models.
        between = _fit_null(self._power, levels, shares * masses, tops).deviance
        left, total = shares @ left, shares @ within + shares @ masses * between
        return float(1 - left / total) if total else float(left == 0)

    def _coefs_by_predictor(self) -> Floats:
        coefs = np.asarray(super()._coefs_by_predictor())
        if coefs.size != coefs.shape[-1]:
            raise ValueError(f"coef_ must be a vector or one row, but it has shape {coefs.shape}.")
        return coefs.ravel()

    def _deviances(self, X: Data, y: Data, sample_weight: Data, offset: Data) -> list[float]:
        """Return half the model's mean deviance, and then the fields of the null model."""
        means = self.predict(X, offset=offset)
        n, check_y = len(means), rules_for(self._family).check_y
        assert check_y is not None
        y, weights = check_y(y, n, type(self).__name__), check_weights(sample_weight, n)
        is_exposure = offset is not None and self._has_log_link
        offsets = check_per_row(offset if is_exposure else 0.0, "offset", n)
        left = weighted_mean(_half_deviance(self._power, y, means), weights)
        return [left, *_fit_null(self._power, y, weights, offsets)]

    def _family_for(self, data: Dataset) -> AnyFamily:
        """Return the family to fit, once the data are read."""
        return self._family

    def _solve(self, source: Source, /) -> dict[str, Any]:
        owner, start = type(self).__name__, None
        source = with_response(with_vector(source), self._family, owner)
        penalty = self._penalty(source, self.l1_ratio)
        if self.warm_start and hasattr(self, "coef_"):
            intercept = self.intercept_ if self.fit_intercept else None
            start = warm_start(self.coef_, intercept, 1, source.n_columns)
            if self._family == "gaussian":  # whose intercept needs no start
                start = start[:, :-1]
        data = read(source, self._family)
        problem = self._pose(data, penalty, self._family_for(data))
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
        tags.target_tags.positive_only = self._power > 0
        return tags


@estimator()
class PoissonRegressor(GeneralizedRegressor):
    """A log-linear model of counts, in place of scikit-learn's `PoissonRegressor`.

    With `eta_i = offset_i + b + x_i B`, it minimises over b and B with `lower <= B <= upper`::

        sum_i w_i (exp(eta_i) - y_i eta_i) / sum_i w_i
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    y holds counts or rates, none of them negative.

    Examples
    --------
    >>> import numpy as np
    >>> from regfast import PoissonRegressor
    >>> X, claims, years = [[0.0], [1.0]], [2, 12], [2.0, 4.0]
    >>> model = PoissonRegressor(alpha=0.0).fit(X, claims, offset=np.log(years))
    >>> model.predict(X, offset=0).round(2).tolist()
    [1.0, 3.0]
    """

    _power = 1.0
    _family = "poisson"


@estimator()
class GammaRegressor(GeneralizedRegressor):
    """A log-linear model of positive amounts, in place of scikit-learn's `GammaRegressor`.

    Its objective is that of `PoissonRegressor`, with the loss `y exp(-eta) + eta`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import GammaRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(GammaRegressor(alpha=0.01, standardize=True).fit(X, y).score(X, y), 2)
    0.48
    """

    _power = 2.0
    _family = "gamma"


@estimator(power=real("(-inf, inf)", math.isfinite), link=options("auto", "identity", "log"))
class TweedieRegressor(GeneralizedRegressor):
    """A model with the variance `mu ** power`, in place of scikit-learn's `TweedieRegressor`.

    Its objective is that of `PoissonRegressor`, with half the Tweedie deviance as the loss.

    Parameters
    ----------
    power : float
        0 is normal, 1 Poisson, 2 Gamma and 3 inverse Gaussian. Above 0, y cannot be negative, and
        from 2 on it must be positive.
    link : {"auto", "identity", "log"}
        The function of the mean that is linear in X. "auto" is the logarithm for a positive power,
        and otherwise the identity.

    Examples
    --------
    >>> from regfast import TweedieRegressor
    >>> X, cost = [[0.0], [0.0], [1.0], [1.0]], [0.0, 20.0, 0.0, 80.0]
    >>> TweedieRegressor(power=1.5, alpha=0.0).fit(X, cost).predict([[0], [1]]).round().tolist()
    [10.0, 40.0]
    """

    _: KW_ONLY
    power: float = 0.0
    link: str = "auto"

    @property
    def _power(self) -> float:
        # Tags are read before the parameters are checked.
        return float(self.power) if isinstance(self.power, Real) else math.nan

    @property
    def _has_log_link(self) -> bool:
        return self.link == "log" or (self.link == "auto" and self._power > 0)

    @property
    def _family(self) -> AnyFamily:
        return AnyTweedie(self._power) if self._has_log_link or self._power else "gaussian"

    def _family_for(self, data: Dataset) -> AnyFamily:
        if self._family == "gaussian":
            return self._family
        mean = weighted_mean(data.unit_means, data.unit_weights)
        if mean <= 0 and self.fit_intercept:
            raise ValueError(
                f"With power={self.power} and link={self.link!r} every prediction is positive, "
                f"but the mean of y is {mean:g}."
            )
        if self._has_log_link:
            return self._family
        if not self.fit_intercept:
            raise ValueError(
                f"With power={self.power} the identity link needs fit_intercept=True, since the "
                "deviance is not defined at coefficients of zero. Or use link='log'."
            )
        return IdentityTweedie(self._power, mean)


class _NullModel(NamedTuple):
    """The best means of the form `level * exp(offset - top)`."""

    deviance: float  # half the mean
    level: float
    mass: float  # the weight that these rows have as one row, with y = level and offset = top
    top: float


def _fit_null(power: float, y: Doubles, weights: Doubles | None, offsets: Doubles) -> _NullModel:
    exposures = np.exp(offsets - offsets.max())
    mass = weighted_mean(exposures ** (2 - power), weights)
    level = weighted_mean(y * exposures ** (1 - power), weights) / mass
    deviance = weighted_mean(_half_deviance(power, y, level * exposures), weights)
    return _NullModel(deviance, level, mass, offsets.max())


def _half_deviance(power: float, y: Doubles, means: Floats) -> Doubles:
    if power == 0:
        return np.square(y - means) / 2
    if power == 1:
        return np.asarray(kl_div(y, np.maximum(means, 0)))
    means = np.maximum(means, 1e-100, dtype=np.float64)  # a chunk of zeros has a mean of zero
    ratios = y / means
    positive = np.maximum(ratios, 0)
    first = ratios * boxcox(np.where(y == 0, 1, positive), 1 - power)
    return np.asarray(means ** (2 - power) * (first - boxcox(positive, 2 - power)))


def _chunk_terms(model: GeneralizedRegressor, chunk: Chunk) -> list[float]:
    return model._deviances(chunk.X, chunk.y, chunk.weights, chunk.offset)
