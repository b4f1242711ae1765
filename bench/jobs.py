"""The jobs that are timed. A job on a data set is one row of the table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .datasets import GENERATED, files, read
from .generators import Matrix
from .groupings import Grouping, cubics, factors, fives, singles
from .holdings import as_bytes, as_frame
from .optimality import (
    group_violation,
    l1_violation,
    l2_violation,
    mislabelled,
    relative_error,
    ridge_classifier_violation,
    squared_loss_limit,
)
from .problem import Answer, Problem
from .responses import Family, Response, held_or_drawn
from .svm import excess_objective

Grid = Callable[[Problem], np.ndarray]


def whole_path(problem: Problem, eps: float | None = None) -> np.ndarray:
    n, p = problem.X.shape
    eps = eps or (1e-2 if n < p else 1e-3)
    return problem.alpha_max / problem.l1_ratio * np.geomspace(1, eps, 100)


def falling(first: float, last: float, count: int) -> Grid:
    return lambda _: np.geomspace(first, last, count)


def only(alpha: float) -> Grid:
    return lambda _: np.array([alpha])


@dataclass(frozen=True)
class Job:
    solver: str  # a library takes part if its module in solvers/ lists this name
    grid: Grid
    family: Family = "gaussian"
    l1_ratio: float = 1.0
    order: Literal["C", "F"] = "C"  # of dense X
    storage: Literal["csc", "csr"] = "csc"  # of sparse X: the one that the peers read
    violation: Callable[[Problem, Answer], float] = l1_violation
    limit: float | None = None  # of the violation, if not that of a lasso
    dense_only: bool = False
    has_folds: bool = False
    grouping: Grouping | None = None
    multi_task: bool = False
    holding: Callable[[Matrix], Any] | None = None

    def pose(self, X: Matrix, y: np.ndarray | Response) -> Problem:
        """The problem on a data set. A bare y is made to suit the family."""
        y, offset = y if isinstance(y, Response) else held_or_drawn(self.family, y)
        if self.multi_task and self.family == "gaussian" and y.ndim == 1:
            y = np.column_stack([y, np.abs(y)])
        X, groups = self.grouping(X) if self.grouping else (X, None)
        X = X.asformat(self.storage) if sparse.issparse(X) else np.asarray(X, order=self.order)
        problem = Problem(
            X, y, np.empty(0), self.l1_ratio, self.family, offset, groups, self.multi_task
        )
        return replace(problem, alphas=self.grid(problem), held=self.holding and self.holding(X))

    def limit_on(self, problem: Problem) -> float:
        return squared_loss_limit(problem) if self.limit is None else self.limit


path = partial(Job, grid=whole_path, order="F")
glm_path = partial(path, limit=1e-4)
multinomial_path = partial(glm_path, "multinomial_path", family="multinomial")
group_path = partial(path, "group_path", violation=group_violation)
multi_task_path = partial(
    path, "multi_task_path", violation=group_violation, grouping=singles, multi_task=True
)
ridge = partial(Job, grid=only(1.0), l1_ratio=0.0, violation=l2_violation, limit=1e-8)
# On text, every library would spend its time in one huge eigendecomposition.
ridge_cv = partial(ridge, dense_only=True)
classifier = partial(Job, grid=only(1.0), family="binomial", l1_ratio=0.0, storage="csr")
logistic = partial(classifier, solver="logistic", violation=relative_error, limit=1e-3)
logistic_cv = partial(logistic, solver="logistic_cv", grid=falling(1e4, 1e-4, 10), has_folds=True)
l1_logistic = partial(
    classifier, "l1_logistic", grid=lambda problem: np.array([0.1 / len(problem.y)]), limit=1e-4
)
predict = partial(classifier, "predict", violation=mislabelled, limit=0.0)


def svm(loss: str, **fields: object) -> Job:
    return classifier(loss, violation=partial(excess_objective, loss=loss), limit=1e-12, **fields)


JOBS = {
    "lasso_path": path("path"),
    "enet_path": path("path", l1_ratio=0.5),
    "Lasso.fit": Job("lasso", lambda problem: np.array([problem.alpha_max / 50])),
    "LassoCV": Job("lasso_cv", whole_path, has_folds=True),
    "int8_path": path("path", grid=partial(whole_path, eps=0.05), holding=as_bytes),
    "LinearRegression": ridge("least_squares", grid=only(0.0)),
    "Ridge.fit": ridge("ridge"),
    "RidgeCV": ridge_cv("ridge_cv", grid=falling(1e3, 1e-3, 100)),
    "RidgeCV_folds": ridge_cv("ridge_folds", grid=falling(1e6, 1, 10), has_folds=True),
    "RidgeClassifier": classifier(
        "ridge_classifier", family="multinomial", violation=ridge_classifier_violation, limit=1e-6
    ),
    "logistic_path": glm_path("glm_path", family="binomial"),
    "logistic_cv_path": glm_path("glm_cv_path", family="binomial", has_folds=True),
    "poisson_path": glm_path("glm_path", family="poisson"),
    "frame_poisson_path": glm_path("glm_path", family="poisson", holding=as_frame),
    "gamma_path": glm_path("dispersion_path", family="gamma"),
    "tweedie_path": glm_path("dispersion_path", family="tweedie"),
    "negative_binomial_path": glm_path("dispersion_path", family="negative_binomial"),
    "cox_path": glm_path("cox_path", family="cox"),
    "multinomial_path": multinomial_path(),
    "multinomial_path_0.05": multinomial_path(grid=partial(whole_path, eps=0.05)),
    "multinomial_path_0.02": multinomial_path(grid=partial(whole_path, eps=0.02)),
    "group_path": group_path(grouping=fives),
    "additive_path": group_path(grouping=cubics),
    "additive_logistic_path": group_path(grouping=cubics, family="binomial", limit=1e-4),
    "factor_poisson_path": group_path(grouping=factors, family="poisson", limit=1e-4),
    "multi_task_path": multi_task_path(),
    "grouped_multinomial_path": multi_task_path(family="multinomial", limit=1e-4),
    "LogisticRegression": logistic(),
    "LogisticRegression_C0.01": logistic(grid=only(100.0)),
    "LogisticRegression_C100": logistic(grid=only(0.01)),
    "LogisticRegressionCV": logistic_cv(),
    "multinomial_L2": logistic(family="multinomial"),
    "multinomial_L2_C0.01": logistic(family="multinomial", grid=only(100.0)),
    "multinomial_L2_C100": logistic(family="multinomial", grid=only(0.01)),
    "multinomial_L2_CV": logistic_cv(family="multinomial"),
    "logistic_L1_C10": l1_logistic(l1_ratio=1.0),
    "logistic_enet_C10": l1_logistic(l1_ratio=0.5),
    "LinearSVC": svm("squared_hinge"),
    "LinearSVC_L1": svm("squared_hinge", l1_ratio=1.0),
    "LinearSVC_hinge": svm("hinge"),
    "LinearSVC_classes": svm("squared_hinge", family="multinomial"),
    "predict": predict(),
    "predict_classes": predict(family="multinomial"),
}


def load(job: str, data: str, folder: Path | str | None = None) -> Problem:
    """The problem of one row, exactly as the solvers get it."""
    spec = JOBS[job]
    if data in GENERATED:
        return spec.pose(*GENERATED[data]())
    return spec.pose(*read(files(folder)[data], spec.family, spec.multi_task))
