"""A drop-in for scikit-learn's `LogisticRegression`, and what `LogisticRegressionCV` shares."""

import functools
import math
from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np

from regfast._base import phrases
from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Floats, Integers
from regfast._base.warnings import warn
from regfast._engine.dataset import Dataset, Rows
from regfast._engine.fits import models, rounded_models
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._input.classes import Classes, log_probabilities, number_classes, probabilities
from regfast._input.parameters import BOOLEAN, NONE, RULES, either, integer, options, real
from regfast._sklearn.callbacks import WithCallbacks
from regfast._sklearn.classifier import CostClassifier, alphas_for, class_factors, weigh_rows
from regfast._sklearn.drop_in import (
    DEFAULT_SOLVER,
    SOLVERS,
    as_vector,
    default,
    progress_bar,
    solver_name,
    warm_start,
    with_vector,
)
from regfast._sklearn.estimator import Grouped, estimator, parameters
from regfast._sklearn.routing import check_keywords
from regfast._stream.census import take_census, weigh_by_class
from regfast._stream.chunks import Chunks
from regfast._stream.lazy_prediction import row_wise
from regfast._stream.passes import read_passes
from regfast._stream.sources import Source

# scikit-learn's word for a parameter that is left unset. Each such parameter stays in regfast.
UNSET = options("deprecated")
PENALTY_NAMES = options("l1", "l2", "elasticnet", "deprecated")
_DEFAULT_C = default(1.0, since_1_10="deprecated")
# The names that settle l1_ratio.
_L1_RATIOS: dict[str | None, float] = {"l1": 1.0, "l2": 0.0, None: 0.0}


@parameters(
    dual=either(BOOLEAN, UNSET),
    intercept_scaling=either(RULES["intercept_scaling"], UNSET),
    max_iter=integer(0),
    solver=options(*SOLVERS, "liblinear", "sag", "saga"),
)
class LogisticModel(WithCallbacks, CostClassifier, Grouped):
    """A binomial model of two classes, or a multinomial one of more.

    Parameters
    ----------
    dual : bool
        Has no effect: the solver picks its own method.
    fit_intercept : bool
        Fit an intercept, which only `solver="liblinear"` penalises. Otherwise it is 0.
    intercept_scaling : float
        For `solver="liblinear"`, the value of the constant column, which is 1 unless set. A larger
        one penalises the intercept less.
    class_weight : dict or "balanced"
        A factor on the weights of each class's rows. "balanced" makes their totals equal.
    solver : str
        "auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky", "sag" and
        "saga" all take every penalty, and give the same fit. "liblinear" is another objective: it
        takes two classes, and its intercept is the penalised coefficient of a constant column.
    max_iter : int
        The most checks of all columns. Between two come up to `max_iter / 5` Newton steps: at
        least 1, and at most 50. Zero fits only the intercept.

    Attributes
    ----------
    kkt_ : float
        The worst relative violation of a column's optimality (KKT) condition.
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    """

    _: KW_ONLY
    dual: bool | str = default(False, since_1_10="deprecated")
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float | str = default(1.0, since_1_10="deprecated")
    class_weight: Data = None
    random_state: int | np.random.RandomState | None = None
    solver: str = DEFAULT_SOLVER
    max_iter: int = 100
    verbose: bool | int = 0
    n_jobs: int | None = None

    kkt_: float = field(init=False)
    n_iter_: Integers = field(init=False)
    solver_: str = field(init=False)

    @row_wise
    def predict_proba(self, X: Data) -> Floats:
        """Predict the probability of each class.

        Returns
        -------
        ndarray of shape (n, K)
            One column a class, in the order of `classes_`.
        """
        return probabilities(self._linear_predictor(X))

    @row_wise
    def predict_log_proba(self, X: Data) -> Floats:
        """Predict the logarithm of each class's probability.

        Returns
        -------
        ndarray of shape (n, K)
            One column a class. The values stay finite where a probability underflows.
        """
        return log_probabilities(self._linear_predictor(X))

    def _read_rows(self, rows: Rows) -> Rows:
        """Number the classes, and weight them."""
        (numbers, classes), weights = number_classes(as_vector(rows.y), rows.n_rows), rows.weights
        if self.solver == "liblinear" and len(classes) > 2:
            raise ValueError(
                f"y has {len(classes)} classes, but solver='liblinear' is an objective for two. "
                f"{phrases.BINARY_ONLY} Any other solver fits a multinomial model, under any "
                "penalty. For one model a class, use OneVsRestClassifier."
            )
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, numbers, classes, weights)
            weights = weigh_rows(factors, numbers, weights)
        return Rows(rows.X, numbers, weights, labels=rows.labels, classes=classes, given=rows.given)

    def _pose_classes(self, data: Dataset, penalty: PenaltySpec) -> Problem:
        assert data.classes is not None
        family = _family_of(data.classes)
        scaling = 1.0 if UNSET.accepts(self.intercept_scaling) else float(self.intercept_scaling)
        return self._pose(data, penalty, family, scaling if self.solver == "liblinear" else 0.0)

    def _under_penalty(self, name: str, l1_ratios: list[float]) -> list[float]:
        """Return the values of the parameter `name`, unless `penalty` settles them."""
        if (settled := _L1_RATIOS.get(self.penalty)) is not None:
            if any(l1_ratios) and set(l1_ratios) != {settled}:
                advice = f"To use {name}, leave penalty unset."
                warn(f"penalty={self.penalty!r} overrides {name}. {advice}")
            return [settled] * len(l1_ratios)
        if self.penalty == "elasticnet" and not any(l1_ratios):
            warn(
                f"penalty='elasticnet' with {name} at 0, the default, is a pure L2 penalty. Set "
                f"{name} above 0 for a mixture, or leave penalty unset."
            )
        return l1_ratios

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.solver != "liblinear"
        return tags


def _family_of(classes: Classes) -> str:
    return "binomial" if len(classes) == 2 else "multinomial"


@estimator(
    penalty=either(PENALTY_NAMES, NONE),
    C=either(real("(0.0, inf]", lambda value: value > 0), UNSET),
    l1_ratio=either(RULES["l1_ratio"], NONE),
)
class LogisticRegression(LogisticModel):
    """Penalised logistic or softmax regression, in place of scikit-learn's `LogisticRegression`.

    It minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i * -log P(y_i | b + x_i B)
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    Two classes share one linear predictor. With more, each has its own, under the same penalty.

    Parameters
    ----------
    penalty : {"l1", "l2", "elasticnet"} or None
        Another spelling, which takes precedence: `l1_ratio=1`, `l1_ratio=0`, `l1_ratio` as given,
        or `alpha=0`. The default leaves it unset.
    alpha : float
        The strength of the penalty, against the sum of the losses. Zero is no penalty.
    C : float
        Another spelling: `1 / alpha`. Set at most one of the two.

    Attributes
    ----------
    n_iter_ : ndarray of shape (1,)
        The checks of all columns.

    See Also
    --------
    LogisticRegressionCV : Chooses the penalty by cross-validation.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regfast import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegression(l1_ratio=1.0, standardize=True).fit(X, y)
    >>> model.predict_proba(X[:1]).round(2).tolist()
    [[0.99, 0.01, 0.0]]
    """

    _takes_dask = True

    penalty: str | None = "deprecated"
    _: KW_ONLY
    alpha: float = 1.0
    C: float | str = _DEFAULT_C
    l1_ratio: float | None = 0.0
    warm_start: bool = False

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Fit the model. Scaling `sample_weight` up weakens the penalty, as more rows would.

        Parameters
        ----------
        y : array-like of shape (n,)
            The class of each row, as labels of any one type that sorts.
        **params : dict
            Keywords for the callbacks. They need metadata routing and scikit-learn 1.10.
        """
        return self._fit(X, y, sample_weight, **params)

    def _solve(self, source: Source, /, **params: Any) -> dict[str, Any]:
        check_keywords(self, "fit", None, params)
        C = self._cost()
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs a number as l1_ratio, not None.")
        [l1_ratio] = self._under_penalty("l1_ratio", [self.l1_ratio or 0.0])
        penalty = self._penalty(source, l1_ratio)
        data = self._read_rows(source) if isinstance(source, Rows) else self._read_chunks(source)
        problem, alphas = self._pose_classes(data, penalty), alphas_for([C], data)
        with progress_bar(self.verbose, type(self).__name__) as bar:
            path = solve_path(problem, alphas, bar=bar, start=self._start(problem))
        problem.outcome.report()

        is_double = self.solver == "liblinear"  # as in scikit-learn, whatever X is
        [coefs], [intercepts] = (models if is_double else rounded_models)(path, problem)
        return {
            "classes_": data.classes,
            "coef_": coefs,
            "intercept_": intercepts,
            "kkt_": path["kkt"][0],
            "n_iter_": path["n_iter"].astype(np.int32),
            "solver_": solver_name(self.solver, l1_ratio * math.isfinite(C), source),
        }

    def _read_chunks(self, source: Source) -> Dataset:
        """Find the classes, and weight them as one row a class with that class's total would be."""
        assert isinstance(source, Chunks)
        with_vector(source)
        chunks, (classes, totals, _, _) = take_census(source)
        weighted = self._read_rows(Rows(np.empty((len(classes), 1)), classes, totals)).unit_weights
        if self.class_weight is not None:
            factors = weighted / np.where(totals > 0, totals, 1)
            chunks = chunks.then(functools.partial(weigh_by_class, factors))
        return read_passes(chunks, _family_of(classes), classes)

    def _cost(self) -> float:
        """Return the C that `alpha`, `C` and `penalty` spell between them."""
        if self.C in (_DEFAULT_C, "deprecated"):
            name, C = "alpha", 1 / float(self.alpha) if self.alpha else math.inf
        elif self.alpha == 1:
            name, C = "C", float(self.C)
        else:
            raise ValueError(f"alpha={self.alpha} and C={self.C} both set the penalty. Give one.")
        if self.penalty is None and C not in (1, math.inf):
            warn(f"penalty=None means no penalty, so {name}={getattr(self, name)} has no effect.")
        return math.inf if self.penalty is None else C

    def _start(self, problem: Problem) -> Doubles | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        intercepts = self.intercept_ if self.fit_intercept else None
        return warm_start(self._dense_coefs(), intercepts, problem.width, problem.data.n_columns)
