"""What the estimators share: checking parameters, storing a fit whole, and predicting."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from regfast._features import Labels, check_same_names, column_labels, feature_names
from regfast._inputs import check_matrix, check_weights
from regfast._parameters import Rule, check_parameters
from regfast._prediction import check_width, linear_predictor
from regfast._types import Data, Doubles, Floats, Matrix
from regfast._warnings import warn


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """The base of every estimator. A subclass gives `_rules` and `_solve`."""

    _rules: ClassVar[dict[str, Rule]]
    coef_: Floats
    intercept_: Any

    def _solve(self, X: Matrix, y: Data, weights: Doubles | None, labels: Labels) -> dict[str, Any]:
        """Check y, fit, and return the fitted attributes without setting any."""
        raise NotImplementedError

    def _fit(self, X: Data, y: Data, sample_weight: Data) -> Self:
        check_parameters(type(self).__name__, self._rules, vars(self))
        matrix, labels = check_matrix(X), column_labels(X)
        names = feature_names(labels)
        fitted = self._solve(matrix, y, check_weights(sample_weight, matrix.shape[0]), labels)

        state = {**vars(self), **fitted, "n_features_in_": matrix.shape[1]}
        state["feature_names_in_"] = names
        if names is None:
            del state["feature_names_in_"]
        # One assignment, so that an error or Ctrl-C leaves either the old model or the new.
        self.__dict__ = state
        return self

    def _linear_predictor(self, X: Data) -> Floats:
        check_is_fitted(self)
        owner, coefs = type(self).__name__, np.asarray(self.coef_)
        matrix, names = check_matrix(X), feature_names(column_labels(X))
        fitted_names = getattr(self, "feature_names_in_", None)
        check_same_names(fitted_names, names)
        check_width(matrix, coefs.shape[-1], owner)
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
