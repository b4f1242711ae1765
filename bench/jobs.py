"""The jobs that are timed. A job on a data set is one row of the table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from .datasets import BUILT_IN, SWEEP, Matrix, columns, files
from .optimality import (
    glm_limit,
    l1_violation,
    l2_violation,
    ridge_limit,
    scikit_learn_limit,
    squared_loss_limit,
)
from .problem import Answer, Problem
from .responses import Family, Response, held, held_or_drawn
from .svm import excess_objective, rounding_limit


def whole_path(problem: Problem) -> np.ndarray:
    n, p = problem.X.shape
    return problem.alpha_max / problem.l1_ratio * np.geomspace(1, 1e-2 if n < p else 1e-3, 100)


def single_alpha(problem: Problem) -> np.ndarray:
    return np.array([problem.alpha_max / 50])


def l2_default(problem: Problem) -> np.ndarray:
    return np.array([1.0])


def ridge_grid(problem: Problem) -> np.ndarray:
    return np.geomspace(1e3, 1e-3, 100)


@dataclass(frozen=True)
class Job:
    solver: str  # a library takes part if its module in solvers/ has a function of this name
    grid: Callable[[Problem], np.ndarray]
    order: Literal["C", "F"]  # of dense X
    targets: dict[str, float]  # by data set: the least ratio that regfast aims for
    # The sets it runs on, besides those of a folder that suit its family.
    built_in: tuple[str, ...] = ("diabetes", "short", "wide", "square", "tall", "text")
    family: Family = "gaussian"
    dense_only: bool = False
    has_folds: bool = False  # then regfast's choice of alpha is checked too
    l1_ratio: float = 1.0
    violation: Callable[[Problem, Answer], float] = l1_violation
    limit: Callable[[Problem], float] = squared_loss_limit

    def pose(self, X: Matrix, y: np.ndarray) -> Problem:
        """The problem on a built-in set, whose response is made to suit the family."""
        return self.pose_as_given(X, held_or_drawn(self.family, y))

    def pose_as_given(self, X: Matrix, response: Response) -> Problem:
        X = X if sparse.issparse(X) else np.asarray(X, order=self.order)
        problem = Problem(X, response.y, np.empty(0), self.l1_ratio, self.family, response.offset)
        return replace(problem, alphas=self.grid(problem))


def svm_job(loss: str, l1_ratio: float) -> Job:
    return Job(
        solver=loss,
        grid=l2_default,
        order="C",
        targets={"car_insurance": 1, "imdb": 1},
        built_in=("medium", "text"),
        family="binomial",
        l1_ratio=l1_ratio,
        violation=partial(excess_objective, loss=loss),
        limit=rounding_limit,
    )


JOBS = {
    "lasso_path": Job(
        solver="path",
        grid=whole_path,
        order="F",
        targets={
            "riboflavin": 5,
            "golub": 5,
            "gasoline": 5,
            "ames": 12,
            "wide": 4,
            "square": 3,
            "flights": 1.4,
            "imdb": 1.5,
            "sms_spam": 3,
        },
    ),
    "enet_path": Job(
        solver="path",
        grid=whole_path,
        order="F",
        targets={"riboflavin": 4},
        built_in=("diabetes", "short"),
        l1_ratio=0.5,
    ),
    "Lasso.fit": Job(
        solver="lasso",
        grid=single_alpha,
        order="C",
        targets={"riboflavin": 15, "ames": 3, "flights": 2.5, "diabetes": 5},
    ),
    "LassoCV": Job(
        solver="lasso_cv",
        grid=whole_path,
        order="C",
        targets={"riboflavin": 8, "ames": 20, "flights": 15, "imdb": 2.5},
        built_in=("diabetes", "short", "tall"),
        has_folds=True,
    ),
    "Ridge.fit": Job(
        solver="ridge",
        grid=l2_default,
        order="C",
        targets={"flights": 1.8, "ames": 1.5, "riboflavin": 1.5},
        l1_ratio=0.0,
        violation=l2_violation,
        limit=ridge_limit,
    ),
    "RidgeCV": Job(
        solver="ridge_cv",
        grid=ridge_grid,
        order="C",
        targets={"ames": 10, "diamonds": 10},
        built_in=("diabetes", "short"),
        dense_only=True,  # on text, every library spends its time in one huge eigendecomposition
        l1_ratio=0.0,
        violation=l2_violation,
        limit=ridge_limit,
    ),
    "logistic_path": Job(
        solver="glm_path",
        grid=whole_path,
        order="F",
        targets={"golub": 4, "car_insurance": 4, "imdb": 1.5},
        built_in=("short", "medium", "text"),
        family="binomial",
        limit=glm_limit,
    ),
    "multinomial_path": Job(
        solver="multinomial_path",
        grid=whole_path,
        order="F",
        targets={"khan": 1.5},
        built_in=("short",),
        family="multinomial",
        limit=glm_limit,
    ),
    "poisson_path": Job(
        solver="glm_path",
        grid=whole_path,
        order="F",
        targets={"car_insurance": 1.5, "medium": 1.5},
        built_in=("medium",),
        family="poisson",
        limit=glm_limit,
    ),
    "LogisticRegression": Job(
        solver="logistic",
        grid=l2_default,
        order="C",
        targets={"golub": 3, "car_insurance": 1.5, "imdb": 1.2},
        built_in=("short", "tall", "text"),
        family="binomial",
        l1_ratio=0.0,
        violation=l2_violation,
        limit=scikit_learn_limit,
    ),
    "multinomial_L2": Job(
        solver="logistic",
        grid=l2_default,
        order="C",
        targets={"digits": 1.5},
        built_in=("digits",),
        family="multinomial",
        l1_ratio=0.0,
        violation=l2_violation,
        limit=scikit_learn_limit,
    ),
    "LinearSVC": svm_job("squared_hinge", l1_ratio=0.0),
    "LinearSVC_L1": svm_job("squared_hinge", l1_ratio=1.0),
    "LinearSVC_hinge": svm_job("hinge", l1_ratio=0.0),
}


def suits(file: Path, family: Family) -> bool:
    with np.load(file, allow_pickle=False) as arrays:
        return held(family, arrays) is not None


def rows(folder: Path | None, only_targets: bool = False) -> list[tuple[str, str]]:
    found = files(folder)
    return [
        (name, data)
        for name, job in JOBS.items()
        for data in [*job.built_in, *(data for data in found if suits(found[data], job.family))]
        if data in job.targets or not only_targets
    ]


def sweep_rows() -> list[tuple[str, str]]:
    jobs = "lasso_path", "enet_path", "Lasso.fit", "logistic_path", "LogisticRegression"
    return [(job, data) for job in jobs for data in SWEEP]


def load(job: str, data: str, folder: Path | str | None = None) -> Problem:
    """The problem of one row, exactly as the solvers get it."""
    spec = JOBS[job]
    if generate := (BUILT_IN | SWEEP).get(data):
        return spec.pose(*generate())
    with np.load(files(folder)[data], allow_pickle=False) as arrays:
        response = held(spec.family, arrays)
        if response is None:
            raise ValueError(f"{data} has no {spec.family} response")
        return spec.pose_as_given(columns(arrays), response)
