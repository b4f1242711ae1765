"""What the classifiers share: checking labels, weighting classes, and predicting one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets, is_multilabel

from regfast._classes import best_classes
from regfast._estimator import LinearModel
from regfast._inputs import check_given, check_length, check_weights
from regfast._types import Data, Doubles, Floats


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """A model with one linear predictor a class, or a single one for the second of two."""

    classes_: NDArray[Any]

    def decision_function(self, X: Data) -> Floats:
        """Return `X @ coef_.T + intercept_`: (n,) for two classes, else (n, classes)."""
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    def predict(self, X: Data) -> NDArray[Any]:
        """Return the class with the highest score."""
        scores = self.decision_function(X)
        # Clipping serves a fit that saw a single class.
        return self.classes_.take(best_classes(scores.reshape(len(scores), -1)), mode="clip")


def check_labels(y: Data, n_rows: int, *, multilabel: bool) -> NDArray[Any]:
    """Return one label a row or, if `multilabel` allows it, a matrix with 1 where a label holds."""
    check_given(y)
    is_sparse = sparse.issparse(y)
    y = check_array(y, accept_sparse="csr", dtype=None, ensure_2d=False, input_name="y")
    labels: NDArray[Any] = y.toarray() if is_sparse else y
    check_length(labels, n_rows)
    if multilabel and is_multilabel(labels):
        if not (np.isin(labels, (0, 1)).all() or np.isin(labels, (-1, 1)).all()):
            raise ValueError("A y with one column a label must hold only 0 and 1, or -1 and 1.")
        return labels
    labels = column_or_1d(labels, warn=True)
    check_classification_targets(labels)
    return labels


def weigh_classes(
    class_weight: Data, labels: NDArray[Any], weights: Doubles | None
) -> Doubles | None:
    """Return the weight of each row, times that of its class."""
    if not class_weight:
        return weights
    factors = compute_sample_weight(class_weight, labels)
    if not (np.isfinite(factors) & (factors >= 0)).all() or not factors.any():
        raise ValueError("class_weight must be finite, non-negative and not all zero.")
    return check_weights(factors if weights is None else factors * weights, len(labels))
