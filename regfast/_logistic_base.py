"""What the logistic estimators share: scikit-learn's objective as a `Problem`, and probabilities.

scikit-learn minimises `C * sum_i w_i loss_i + penalty`, so alpha is `1 / (C * sum_i w_i)`.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from regfast._classes import Classes, log_probabilities, number_classes, probabilities
from regfast._classifier import LinearClassifier, class_factors
from regfast._glm import as_vector
from regfast._outcome import Outcome
from regfast._parameters import integer, options
from regfast._problem import Problem, penalty_from
from regfast._types import Data, Doubles, Floats, Matrix
from regfast._warnings import warn

if TYPE_CHECKING:
    from regfast._features import Labels

LOGISTIC_RULES = {
    "max_iter": integer(0),
    "solver": options("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
}
PENALTY_NAMES = options("l1", "l2", "elasticnet", "deprecated")
# The names that settle l1_ratio.
NAMED_L1_RATIOS: dict[str | None, float] = {"l1": 1.0, "l2": 0.0, None: 0.0}


class LogisticModel(LinearClassifier):
    """A binomial model of two classes, or a multinomial one of more."""

    penalty: str | None
    class_weight: Data
    solver: str
    intercept_scaling: float
    max_iter: int
    tol: float
    verbose: bool | int
    n_jobs: int | None

    def predict_proba(self, X: Data) -> Floats:
        """Return the (n, classes) probabilities, in the order of `classes_`."""
        return probabilities(self._linear_predictor(X))

    def predict_log_proba(self, X: Data) -> Floats:
        """Return their logarithms, which stay finite where a probability underflows."""
        return log_probabilities(self._linear_predictor(X))

    def sparsify(self) -> Self:
        """Store `coef_` in CSR form, of the kind that scikit-learn is set to give."""
        check_is_fitted(self)
        as_array = get_config().get("sparse_interface") == "sparray"
        self.coef_ = (sparse.csr_array if as_array else sparse.csr_matrix)(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        check_is_fitted(self)
        self.coef_ = self._dense_coefs()
        return self

    def _pose(
        self, X: Matrix, y: Data, weights: Doubles | None, labels: Labels, l1_ratio: float
    ) -> Problem:
        n, p = X.shape
        numbers, classes = number_classes(as_vector(y), n, weights)
        if self.solver == "liblinear" and len(classes) > 2:
            raise ValueError(
                "The 'liblinear' solver does not support multiclass classification (n_classes >= "
                "3). Only binary classification is supported. Any other solver fits a multinomial "
                "model, under any penalty. For one model a class, use OneVsRestClassifier."
            )
        if self.class_weight is not None:
            weights = _weigh_classes(self.class_weight, numbers, classes, weights)
        return Problem(
            X,
            numbers,
            weights,
            penalty_from(vars(self) | {"l1_ratio": l1_ratio}, p, labels),
            self.fit_intercept,
            self.max_iter,
            Outcome(self.tol),
            family="binomial" if len(classes) == 2 else "multinomial",
            n_jobs=self.n_jobs,
            classes=classes,
            intercept_scaling=float(self.intercept_scaling) if self.solver == "liblinear" else 0.0,
        )

    def _warn_of_ignored(self, name: str) -> None:
        warn(
            f"{name} parameter is only used when penalty is 'elasticnet'. "
            f"Got (penalty={self.penalty})"
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.solver != "liblinear"
        return tags


def alphas_for(Cs: list[float], problem: Problem) -> Doubles:
    """Return the alphas that the values of C stand for, on the rows and weights of a problem."""
    weights = problem.weights
    heaviest = 1.0 if weights is None else float(weights.max())
    count = len(problem.y) if weights is None else float((weights / heaviest).sum())
    alphas = [1 / count / C / heaviest for C in Cs]
    if max(alphas) == math.inf:
        raise ValueError(f"C={min(Cs):g} times the total weight is too small for double precision.")
    return np.array(alphas)


def _weigh_classes(
    class_weight: Data, numbers: Doubles, classes: Classes, weights: Doubles | None
) -> Doubles:
    """Return each row's weight times its class's."""
    rows, factors = numbers.astype(np.intp), class_factors(class_weight, numbers, classes, weights)
    weighted: Doubles = factors[rows] if weights is None else factors[rows] * weights
    if not np.isfinite(weighted).all():
        raise ValueError("class_weight times sample_weight must be finite.")
    if np.count_nonzero(np.bincount(rows, weighted)) < 2:
        raise ValueError("class_weight must leave at least 2 classes with positive weight.")
    return weighted
