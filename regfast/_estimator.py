"""What the estimators share: checking parameters, storing a fit whole, and predicting."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from regfast._features import Labels, column_labels, feature_names
from regfast._inputs import check_matrix, check_weights
from regfast._parameters import Rule, check_parameters
from regfast._prediction import check_new_rows, linear_predictor
from regfast._types import Data, Doubles, Floats, Matrix
from regfast._warnings import warn


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """The base of every estimator. A subclass gives `_rules` and `_solve`."""

    _rules: ClassVar[dict[str, Rule]]
    fit_intercept: bool
    coef_: Any
    intercept_: Any

    def _solve(
        self, X: Matrix, y: Data, weights: Doubles | None, labels: Labels, /
    ) -> dict[str, Any]:
        """Check y, fit, and return the fitted attributes without setting any. None unsets one."""
        raise NotImplementedError

    def _fit(self, X: Data, y: Data, sample_weight: Data, /, **params: Any) -> Self:
        check_parameters(type(self).__name__, self._rules, vars(self))
        matrix, labels = check_matrix(X), column_labels(X)
        names = feature_names(labels)
        weights = check_weights(sample_weight, matrix.shape[0])
        fitted = self._solve(matrix, y, weights, labels, **params)
        fitted |= {"n_features_in_": matrix.shape[1], "feature_names_in_": names}

        state = vars(self) | fitted
        for name, value in fitted.items():
            if value is None:
                del state[name]
        # One assignment, so that an error or Ctrl-C leaves either the old model or the new.
        self.__dict__ = state
        return self

    def _shaped(self, coefs: Floats, intercepts: Floats, y_ndim: int) -> dict[str, Any]:
        """Return `coef_` and `intercept_` from one row a target."""
        # As in scikit-learn, one target drops the first axis, but a column y keeps the intercept's.
        intercept = intercepts[0] if y_ndim == 1 else intercepts
        return {
            "coef_": coefs[0] if len(coefs) == 1 else coefs,
            "intercept_": intercept if self.fit_intercept else 0.0,
        }

    def _dense_coefs(self) -> Floats:
        """Return `coef_`, which `sparsify` or the user may have replaced."""
        return np.asarray(self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_)

    def _linear_predictor(self, X: Data) -> Floats:
        check_is_fitted(self)
        owner, coefs = type(self).__name__, self._dense_coefs()
        fitted_names = getattr(self, "feature_names_in_", None)
        matrix = check_new_rows(X, coefs.shape[-1], fitted_names, owner)
        names = feature_names(column_labels(X))
        if names is None and fitted_names is not None:
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
        if names is not None and fitted_names is None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
        return linear_predictor(matrix, coefs.T, self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LinearRegressor(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    """A model of one or several targets whose prediction is the linear predictor."""

    def predict(self, X: Data) -> Floats:
        """Return `X @ coef_.T + intercept_`, of shape (n,) or (n, targets)."""
        return self._linear_predictor(X)
