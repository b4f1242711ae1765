"""A drop-in for scikit-learn's `LogisticRegression`."""

import functools
import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from regfast._base.progress import Progress
from regfast._base.types import Data, Doubles
from regfast._base.warnings import warn
from regfast._engine.dataset import Dataset, Rows
from regfast._engine.fits import models, rounded_models
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._input.parameters import NONE, RULES, either, real
from regfast._sklearn.callbacks import WithCallbacks
from regfast._sklearn.cost import alphas_for
from regfast._sklearn.drop_in import progress_mode
from regfast._sklearn.estimator import estimator
from regfast._sklearn.glm import DEFAULT_SOLVER, solver_name, warm_start, with_vector
from regfast._sklearn.logistic_base import (
    DEFAULT_DUAL,
    DEFAULT_SCALING,
    LOGISTIC_RULES,
    NAMED_L1_RATIOS,
    PENALTY_NAMES,
    UNSET,
    LogisticModel,
)
from regfast._sklearn.routing import check_keywords
from regfast._sklearn.versions import default
from regfast._stream.chunks import Chunks
from regfast._stream.passes import read_passes, take_census, weigh_by_class
from regfast._stream.sources import Source

_DEFAULT_C = default(1.0, since_1_10="deprecated")


@estimator(
    **LOGISTIC_RULES,
    penalty=either(PENALTY_NAMES, NONE),
    C=either(real("(0.0, inf]", lambda value: value > 0), UNSET),
    l1_ratio=either(RULES["l1_ratio"], NONE),
)
class LogisticRegression(WithCallbacks, LogisticModel):
    """Penalised logistic or softmax regression, in place of scikit-learn's `LogisticRegression`.

    It minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i * -log P(y_i | b + x_i B)
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    Two classes share one linear predictor. With more, each has its own, under the same penalty.

    Parameters
    ----------
    penalty : "l1", "l2", "elasticnet" or None, optional
        Another spelling, which takes precedence: `l1_ratio=1`, `l1_ratio=0`, `l1_ratio` as given,
        or `alpha=0`.
    alpha : float
        The strength of the penalty. Zero is no penalty.
    C : float
        Another spelling: `1 / alpha`. Set at most one of the two.
    l1_ratio : float from 0 (ridge) to 1 (lasso)
    tol : float
        The largest violation of a column's optimality condition, relative to its L1 penalty.
    fit_intercept : bool
    intercept_scaling : float
        The value of liblinear's constant column. A larger one penalises the intercept less.
    class_weight : dict or "balanced", optional
        Factors on the weights of each class's rows. "balanced" makes their totals equal.
    solver : str
        Every name takes every penalty, and gives the same fit, but for "liblinear": it takes two
        classes, and its intercept is the penalised coefficient of a constant column.
    max_iter : int
        The most checks of all columns.
    verbose : bool or int
        Show a progress bar.
    warm_start : bool
        Start from `coef_` and `intercept_`, if there are any.
    n_jobs : int, optional
        The number of threads: by default, the cores that the process may use.
    standardize : bool
        Make s_j the weighted standard deviation of column j, not 1. The coefficients stay in
        the units of X.
    penalty_factor, lower, upper : float, array of shape (p,) or Series, optional
        The factors f_j, used as given, and the bounds. A Series is matched to columns by label.
    dual, random_state
        Checked, with no effect.

    Attributes
    ----------
    classes_ : ndarray of shape (K,)
    coef_ : ndarray of shape (1, p) for the second of two classes, else (K, p)
    intercept_ : ndarray of shape (1,) or (K,)
    kkt_ : float
        The worst violation of a column's optimality condition, on the scale of `tol`.
    n_iter_ : ndarray of shape (1,)
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose labels are strings.
    """

    _takes_dask = True

    penalty: str | None = "deprecated"
    _: KW_ONLY
    alpha: float = 1.0
    C: float | str = _DEFAULT_C
    l1_ratio: float | None = 0.0
    dual: bool | str = DEFAULT_DUAL
    tol: float = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float | str = DEFAULT_SCALING
    class_weight: Data = None
    random_state: int | np.random.RandomState | None = None
    solver: str = DEFAULT_SOLVER
    max_iter: int = 100
    verbose: bool | int = 0
    warm_start: bool = False
    n_jobs: int | None = None
    standardize: bool = False
    penalty_factor: Data = None
    lower: Data = None
    upper: Data = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Fit labels of any one type. With metadata routing, `params` go to the callbacks."""
        self._fit(X, y, sample_weight, **params)
        return self

    def _solve(self, source: Source, /, **params: Any) -> dict[str, Any]:
        check_keywords(self, "fit", None, params)
        C, l1_ratio = self._cost(), self._l1_ratio()
        penalty = self._penalty(source, l1_ratio)
        data = self._read_rows(source) if isinstance(source, Rows) else self._read_chunks(source)
        problem, alphas = self._pose(data, penalty), alphas_for([C], data)
        with Progress(progress_mode(self.verbose), type(self).__name__) as bar:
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
        weighted = self._read_rows(Rows(np.empty((2, 1)), classes, totals)).unit_weights
        if self.class_weight is not None:
            chunks = chunks.then(functools.partial(weigh_by_class, weighted / totals))
        return read_passes(chunks, "binomial", classes)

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

    def _l1_ratio(self) -> float:
        if self.penalty in NAMED_L1_RATIOS:
            if self.l1_ratio and self.l1_ratio != NAMED_L1_RATIOS[self.penalty]:
                self._warn_of_ignored("l1_ratio")
            return NAMED_L1_RATIOS[self.penalty]
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs a number as l1_ratio, not None.")
        if self.penalty == "elasticnet" and self.l1_ratio == 0:
            self._warn_of_pure_l2("l1_ratio")
        return self.l1_ratio or 0.0

    def _start(self, problem: Problem) -> Doubles | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        intercepts = self.intercept_ if self.fit_intercept else None
        return warm_start(self._dense_coefs(), intercepts, problem.width, problem.data.n_columns)
