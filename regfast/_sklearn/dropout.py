"""Dropout on a linear model, which in expectation is ridge."""

from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np

from regfast._base.specs import PenaltySpec
from regfast._base.types import Data
from regfast._engine.dataset import Rows
from regfast._engine.fits import rounded_models
from regfast._engine.ridge import fit_ridge, pose_ridge
from regfast._input.parameters import real
from regfast._sklearn.estimator import LinearRegressor, estimator
from regfast._stream.sources import Source, with_targets


@estimator(rate=real("[0.0, 1.0)", lambda value: 0 <= value < 1))
class DropoutRegressor(LinearRegressor):
    """Least squares under dropout or DropConnect, solved exactly and with no random masks.

    Drop each input, or each coefficient, with probability `rate`, and scale the rest by
    1 / (1 - rate). Either way the expected loss, which this minimises for each target, is::

        sum_i w_i (y_i - b - x_i B)^2 + rate / (1 - rate) * sum_j B_j^2 * sum_i w_i x_ij^2

    The fit does not depend on the units of a column. It does depend on its origin, since that is
    what a dropped value becomes: centre X first if its zeros mean nothing.

    Parameters
    ----------
    rate : float
        The chance that an input is dropped: at least 0, which is least squares, and below 1.
    fit_intercept : bool
        Fit an intercept b, which is never dropped. Otherwise b is 0.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import DropoutRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(DropoutRegressor(rate=0.5).fit(X, y).score(X, y), 2)
    0.45
    """

    rate: float = 0.2
    _: KW_ONLY
    fit_intercept: bool = True

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model. The scale of `sample_weight` does not matter."""
        return self._fit(X, y, sample_weight)

    def _solve(self, source: Source, /) -> dict[str, Any]:
        data, rate = with_targets(source), float(self.rate)
        assert isinstance(data, Rows)
        if data.weights is not None:
            data = replace(data, weights=data.weights / data.weights.max())  # for a finite sum
        penalty = PenaltySpec(0.0, standardize=True, about_zero=True)
        problem = pose_ridge(data, penalty, self.fit_intercept)
        fits = fit_ridge(problem, np.full(problem.width, rate / (1 - rate) * data.total_weight))
        problem.outcome.report()
        kkt = fits["kkt"][0] if problem.width == 1 else fits["kkt"]
        return self._shaped(*rounded_models(fits, problem), data.target_shape) | {"kkt_": kkt}
