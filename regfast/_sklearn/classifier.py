"""What the classifiers share: checking labels, weighting classes, and predicting one."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted

from regfast._base.types import Data, Doubles, Floats, Matrix
from regfast._engine.dataset import Dataset
from regfast._input.arrays import as_doubles, is_dask, refuse_dask
from regfast._input.classes import (
    Classes,
    as_labels,
    best_classes,
    find_classes,
    number_among,
    number_labels,
)
from regfast._input.rows import check_length, check_weights
from regfast._input.sparse import as_compressed
from regfast._sklearn.drop_in import as_vector
from regfast._sklearn.estimator import LinearModel, as_csr
from regfast._stream.chunks import Chunk
from regfast._stream.lazy_prediction import row_wise, score_terms


class LinearClassifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """A model with one linear predictor a class, or a single one for the second of two.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
        The labels of the classes, sorted.
    coef_ : ndarray of shape (1, p) or (K, p)
        The coefficients in the units of X: one row for the second of two classes, else one each.
    intercept_ : ndarray of shape (1,) or (K,)
        The intercept for each row of `coef_`.
    """

    classes_: NDArray[Any]

    def _coefs_by_predictor(self) -> Matrix:
        coefs: Matrix
        if np.ndim(self.coef_) == 2 and sparse.issparse(self.coef_):
            coefs = as_compressed(self.coef_)
        else:
            coefs = np.atleast_2d(np.asarray(super()._coefs_by_predictor()))
        n_rows = coefs.shape[0]
        n_classes = len(self.classes_) if hasattr(self, "classes_") else n_rows
        if n_rows != n_classes and (n_rows, n_classes) != (1, 2):
            raise ValueError(
                f"coef_ has shape {np.shape(self.coef_)}, but it needs a row for each of the "
                f"{n_classes} in classes_. Only two classes may share one row."
            )
        return coefs

    @row_wise
    def decision_function(self, X: Data) -> Floats:
        """Score each class by its linear predictor.

        Returns
        -------
        ndarray of shape (n,) or (n, K)
            `X @ coef_.T + intercept_`. Two classes share one score, positive for the second.
        """
        scores = self._linear_predictor(X)
        return scores[:, 0] if scores.shape[1:] == (1,) else scores

    @row_wise
    def predict(self, X: Data) -> NDArray[Any]:
        """Predict the class with the highest score.

        Returns
        -------
        ndarray of shape (n,)
            One of `classes_` for each row.
        """
        scores = self.decision_function(X)
        # Clipping serves a fit that saw a single class.
        return np.take(self.classes_, best_classes(scores.reshape(len(scores), -1)), mode="clip")

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Measure the accuracy of `predict`.

        Parameters
        ----------
        y : array-like of shape (n,)
            The class of each row, as labels of any one type that sorts.

        Returns
        -------
        float
            The weighted share of the rows that it gets right.
        """
        if is_dask(X):
            shares, scores = score_terms(self, _accuracy, X, y, sample_weight)
            return float(shares @ scores)
        refuse_dask(y, "y")
        refuse_dask(sample_weight, "sample_weight")
        predicted = self.predict(X)
        if predicted.ndim == 1:  # scikit-learn's metrics refuse most types of label
            y, predicted = (number_among(v, len(predicted), self.classes_) for v in (y, predicted))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


class CostClassifier(LinearClassifier):
    """A classifier that minimises `C * sum_i w_i loss_i + penalty`, and may be stored sparse."""

    def sparsify(self) -> Self:
        """Store `coef_` in CSR form, of the kind that scikit-learn is set to give."""
        check_is_fitted(self)
        self.coef_ = as_csr(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        check_is_fitted(self)
        self.coef_ = self._dense_coefs()
        return self


def alphas_for(Cs: list[float], data: Dataset) -> Doubles:
    """Return the alpha that each C stands for: `1 / (C * sum_i w_i)`."""
    count, heaviest = data.total_weight, 1.0
    if count != data.n_rows:  # the total of uneven weights may overflow
        heaviest = float(data.unit_weights.max())
        count = float((data.unit_weights / heaviest).sum())
    alphas = [1 / count / C / heaviest for C in Cs]
    if max(alphas) == math.inf:
        raise ValueError(f"C={min(Cs):g} times the total weight is too small for double precision.")
    return np.array(alphas)


def _accuracy(model: LinearClassifier, chunk: Chunk) -> float:
    return model.score(chunk.X, chunk.y, chunk.weights)


def check_labels(y: Data, n_rows: int, *, multilabel: bool) -> NDArray[Any]:
    """Return one label a row or, if `multilabel` allows it, a matrix with 1 where a label holds."""
    is_sparse = sparse.issparse(y)
    labels = as_labels(y.toarray() if is_sparse else y)
    if multilabel and labels.ndim == 2 and labels.shape[1] > 1:
        labels = np.asarray(check_array(labels, input_name="y"))
        if is_multilabel(labels):
            check_length(labels, n_rows)
            if not (np.isin(labels, (0, 1)).all() or np.isin(labels, (-1, 1)).all()):
                raise ValueError("A y with one column a label must hold only 0 and 1, or -1 and 1.")
            return labels
    numbers, classes = number_labels(as_vector(labels), n_rows)
    return classes[numbers.astype(np.intp)]


def class_factors(
    class_weight: Data, numbers: Doubles, classes: Classes, weights: Doubles | None
) -> Doubles:
    """Return the weight of each class. "balanced" gives those that have weight equal totals."""
    if class_weight == "balanced":
        totals = np.bincount(numbers.astype(np.intp), weights)
        return np.asarray(totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, dict):
        raise ValueError("With one label a row, class_weight must be a dict or 'balanced'.")
    places = find_classes(class_weight, classes)
    is_class = places >= 0
    unweighted = np.delete(classes, places[is_class])
    # A spare key may be a class that these rows lack. Beside a class with no key, it is a slip.
    if len(unweighted) and not is_class.all():
        raise ValueError(
            f"class_weight's key {list(class_weight)[is_class.argmin()]!r} is not a class, and it "
            f"has no key for {unweighted.tolist()}."
        )
    factors = np.ones(len(classes))
    factors[places[is_class]] = as_doubles(list(class_weight.values()), "class_weight")[is_class]
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("class_weight must be finite and non-negative.")
    return factors


def weigh_rows(factors: Doubles, numbers: Doubles, weights: Doubles | None) -> Doubles:
    """Return each row's weight times the factor of its class."""
    rows = numbers.astype(np.intp)
    with np.errstate(over="ignore"):
        weighted: Doubles = factors[rows] if weights is None else factors[rows] * weights
    if not np.isfinite(weighted).all():
        raise ValueError("class_weight times sample_weight must be finite.")
    before, after = (int(np.count_nonzero(np.bincount(rows, w))) for w in (weights, weighted))
    if after < min(before, 2):
        raise ValueError("class_weight must leave at least 2 classes with positive weight.")
    return weighted


def weigh_classes(
    class_weight: Data, labels: NDArray[Any], weights: Doubles | None
) -> Doubles | None:
    """Return the weight of each row, times that of its class."""
    if not class_weight:
        return weights
    if labels.ndim == 2:
        factors = compute_sample_weight(class_weight, labels)
    else:
        numbers, classes = number_labels(labels, len(labels))
        rows = numbers.astype(np.intp)
        # As in scikit-learn's ridge, "balanced" counts rows. A class without weight has none.
        counted = None if weights is None else np.sign(np.bincount(rows, weights))[rows]
        factors = class_factors(class_weight, numbers, classes, counted)[rows]
    if not (np.isfinite(factors) & (factors >= 0)).all() or not factors.any():
        raise ValueError("class_weight must be finite, non-negative and not all zero.")
    return check_weights(factors if weights is None else factors * weights, len(labels))
