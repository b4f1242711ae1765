"""A drop-in for scikit-learn's `LinearSVC`."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from regfast import _regfast_core
from regfast._base.progress import Progress
from regfast._base.specs import MAX_ITER, PenaltySpec
from regfast._base.threads import run_on_threads
from regfast._base.types import Data, Doubles
from regfast._engine.columns import drop_empty_rows, restore_coefs
from regfast._engine.dataset import Rows
from regfast._engine.fits import concatenate, models
from regfast._engine.outcome import Outcome
from regfast._engine.prediction import check_finite_matrix
from regfast._engine.solve import solve_path
from regfast._input.classes import number_classes
from regfast._input.parameters import BOOLEAN, POSITIVE, either, integer, options
from regfast._input.sparse import core_matrix
from regfast._sklearn.classifier import CostClassifier, alphas_for, class_factors, weigh_rows
from regfast._sklearn.drop_in import as_vector, progress_bar
from regfast._sklearn.estimator import estimator
from regfast._stream.sources import Source

if TYPE_CHECKING:
    from regfast._regfast_core import Fits

# The rows as one machine sees them: which are of its class, and the weights of all.
_OneVsRest = tuple[NDArray[np.bool_], Doubles | None]


@estimator(
    penalty=options("l1", "l2"),
    loss=options("hinge", "squared_hinge"),
    dual=either(BOOLEAN, options("auto")),
    C=POSITIVE,
    multi_class=options("ovr", "crammer_singer"),
    max_iter=integer(0),
)
class LinearSVC(CostClassifier):
    """A linear support vector classifier, in place of scikit-learn's `LinearSVC`.

    With y_i as 1 for a class and -1 for the rest, it minimises over b and B::

        C * sum_i w_i * loss(y_i * (b + x_i B)) + penalty(B) + penalty(b / intercept_scaling)

    Two classes share one machine, for the second. With more, each has its own.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        Half the sum of squares, or the sum of absolute values, which needs the squared hinge.
    loss : {"squared_hinge", "hinge"}
        The hinge of a margin m is `max(0, 1 - m)`.
    dual : bool or "auto"
        Has no effect: the method follows from the loss, the penalty and X.
    tol : float
        The largest violation of an optimality condition: a column's, relative to its L1 penalty,
        or where the dual is solved a row's, in units of the margin.
    C : float
        The inverse strength of the penalty.
    multi_class : {"ovr"}
        Each class against the rest. "crammer_singer" is refused.
    fit_intercept : bool
        Add a constant column, whose penalised coefficient gives the intercept.
    intercept_scaling : float
        The value of the constant column. A larger one penalises the intercept less.
    class_weight : dict or "balanced"
        A factor on the weights of each class's rows. "balanced" makes their totals equal. With
        more than two classes, a factor applies only in its class's own machine.
    max_iter : int
        The most checks of all columns or, where the dual is solved, of all rows.

    Attributes
    ----------
    intercept_ : ndarray of shape (1,) or (K,)
        The intercept of each machine, or 0.0 without `fit_intercept`.
    kkt_ : float
        The worst violation of any machine, on the scale of `tol`.
    n_iter_ : int
        The most checks that any machine took.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regfast import LinearSVC
    >>> X, y = load_iris(return_X_y=True)
    >>> round(LinearSVC().fit(X, y).score(X, y), 2)
    0.97
    """

    penalty: str = "l2"
    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: bool | str = "auto"
    tol: float = 1e-4
    C: float = 1.0
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    class_weight: Data = None
    verbose: bool | int = 0
    random_state: int | np.random.RandomState | None = None
    max_iter: int = 1000

    kkt_: float = field(init=False)
    n_iter_: int = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the machines. Scaling `sample_weight` up weakens the penalty, as more rows would.

        Parameters
        ----------
        y : array-like of shape (n,)
            The class of each row, as labels of any one type that sorts.
        """
        return self._fit(X, y, sample_weight)

    def _solve(self, source: Source, /) -> dict[str, Any]:
        self._check_combination()
        assert isinstance(source, Rows)
        X, (numbers, classes) = source.X, number_classes(as_vector(source.y), source.n_rows)
        weighted = source.weights
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, numbers, classes, source.weights)
            weighted = weigh_rows(factors, numbers, source.weights)
        tasks = _one_vs_rest(numbers, len(classes), weighted, source.weights)
        outcome = Outcome(self.tol)
        # For wide sparse X the dual is the smaller problem.
        is_text_like = not isinstance(X, np.ndarray) and X.shape[0] < X.shape[1]
        is_dual = self.loss == "hinge" or (self.penalty == "l2" and is_text_like)
        solve = self._fit_dual if is_dual else self._fit_primal
        with progress_bar(self.verbose, type(self).__name__) as bar:
            machines = solve(source, tasks, outcome, bar)
        outcome.report()
        return {
            "classes_": classes,
            "coef_": machines["coefs"],
            "intercept_": machines["intercepts"] if self.fit_intercept else 0.0,
            "kkt_": machines["kkt"].max(),
            "n_iter_": int(machines["n_iter"].max()),
        }

    def _check_combination(self) -> None:
        if self.multi_class == "crammer_singer":
            raise ValueError(
                "multi_class='crammer_singer' is not supported. Use 'ovr', or LogisticRegression "
                "for one joint model of all classes."
            )
        if self.penalty == "l1" and self.loss == "hinge":
            raise ValueError(
                "penalty='l1' needs loss='squared_hinge'. The plain hinge takes only penalty='l2'."
            )

    @property
    def _constant(self) -> float:
        """The value of the column whose coefficient gives the intercept, or 0 for none."""
        return float(self.intercept_scaling) if self.fit_intercept else 0.0

    def _fit_primal(
        self, rows: Rows, tasks: Iterable[_OneVsRest], outcome: Outcome, bar: Progress
    ) -> "Fits":
        if not isinstance(X := rows.matrix, np.ndarray):  # once, for all machines
            X = X.tocsc(copy=not X.has_canonical_format)
            X.sum_duplicates()
        penalty, machines = PenaltySpec(float(self.penalty == "l1")), []
        for is_member, weights in tasks:
            data = Rows(X, is_member.astype(np.float64), weights, labels=rows.labels)
            problem = self._pose(data, penalty, "squared_hinge", self._constant)
            problem = problem._replace(outcome=outcome)  # for one warning about all machines
            machines.append(fit := solve_path(problem, alphas_for([float(self.C)], data), bar=bar))
            fit["coefs"] = models(fit, problem)[0][0]
        return concatenate(machines, ("coefs", "intercepts", "kkt", "n_iter"))

    def _fit_dual(
        self, rows: Rows, tasks: Iterable[_OneVsRest], outcome: Outcome, bar: Progress
    ) -> "Fits":
        check_finite_matrix(rows.X, rows.labels)
        bounds = np.array([_signed_costs(float(self.C), *task) for task in tasks])
        transposed, kept = drop_empty_rows(core_matrix(rows.matrix.T))

        def work(n_threads: int) -> "Fits":
            return _regfast_core.hinge_fits(
                transposed,
                bounds,
                is_squared=self.loss == "squared_hinge",
                intercept_scaling=self._constant,
                tol=outcome.tol,
                max_iter=min(int(self.max_iter), MAX_ITER),
                n_threads=n_threads,
            )

        bar.expect(len(bounds))
        fits = run_on_threads(work, rows.size * len(bounds), None)
        restore_coefs(fits, kept, rows.n_columns)
        outcome.record(fits)
        return fits


def _one_vs_rest(
    numbers: Doubles, n_classes: int, weighted: Doubles | None, weights: Doubles | None
) -> Iterator[_OneVsRest]:
    """Pose each machine. As in liblinear, a rest of several classes has no class weights."""
    of_rest = 1.0 if weights is None else weights
    for k in range(n_classes) if n_classes > 2 else [1]:
        is_member = numbers == k
        if n_classes == 2 or weighted is None:
            yield is_member, weighted
        else:
            yield is_member, np.where(is_member, weighted, of_rest)


def _signed_costs(C: float, is_member: NDArray[np.bool_], weights: Doubles | None) -> Doubles:
    """Return C times each row's weight, negated for the rest."""
    costs = np.where(is_member, C, -C)
    with np.errstate(over="ignore"):
        if weights is not None:
            costs *= weights
        total = float(np.abs(costs).sum())
    if not (0 < total < math.inf and 1 / total < math.inf):
        raise ValueError(f"C={C:g} times the total weight is beyond double precision.")
    return costs
