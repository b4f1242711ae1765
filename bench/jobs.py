"""The jobs that are timed. A job on a data set is one row of the table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from .datasets import BUILT_IN, Matrix, catalogue
from .optimality import ridge_limit, ridge_violation, squared_loss_limit, squared_loss_violation
from .problem import Answer, Problem


def whole_path(problem: Problem) -> np.ndarray:
    n, p = problem.X.shape
    return problem.alpha_max / problem.l1_ratio * np.geomspace(1, 1e-2 if n < p else 1e-3, 100)


def single_alpha(problem: Problem) -> np.ndarray:
    return np.array([problem.alpha_max / 50])


def ridge_default(problem: Problem) -> np.ndarray:
    return np.array([1.0])


def ridge_grid(problem: Problem) -> np.ndarray:
    return np.geomspace(1e3, 1e-3, 100)


@dataclass(frozen=True)
class Job:
    solver: str  # a library takes part if its module in solvers/ has a function of this name
    grid: Callable[[Problem], np.ndarray]
    order: Literal["C", "F"]  # of dense X
    targets: dict[str, float]  # by data set: the least ratio that regfast aims for
    built_in: tuple[str, ...] = tuple(BUILT_IN)  # the sets it runs on, besides those of a folder
    dense_only: bool = False
    has_folds: bool = False  # then regfast's choice of alpha is checked too
    l1_ratio: float = 1.0
    violation: Callable[[Problem, Answer], float] = squared_loss_violation
    limit: Callable[[Problem], float] = squared_loss_limit

    def pose(self, X: Matrix, y: np.ndarray) -> Problem:
        X = X if sparse.issparse(X) else np.asarray(X, order=self.order)
        problem = Problem(X, y, np.empty(0), self.l1_ratio)
        return replace(problem, alphas=self.grid(problem))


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
        grid=ridge_default,
        order="C",
        targets={"flights": 1.8, "ames": 1.5, "riboflavin": 1.5},
        l1_ratio=0.0,
        violation=ridge_violation,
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
        violation=ridge_violation,
        limit=ridge_limit,
    ),
}


def rows(folder: Path | None) -> list[tuple[str, str]]:
    return [
        (name, data)
        for name, job in JOBS.items()
        for data in catalogue(folder)
        if data in job.built_in or data not in BUILT_IN
    ]


def load(job: str, data: str, folder: Path | str | None = None) -> Problem:
    """The problem of one row, exactly as the solvers get it."""
    return JOBS[job].pose(*catalogue(folder)[data]())
