"""The jobs that are timed. A job on a data set is one row of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import sparse

from .datasets import BUILT_IN, Matrix, catalogue
from .optimality import squared_loss_limit, squared_loss_violation
from .problem import Answer, Problem


def whole_path(alpha_max: float, n: int, p: int) -> np.ndarray:
    return alpha_max * np.geomspace(1, 1e-2 if n < p else 1e-3, 100)


def single_alpha(alpha_max: float, n: int, p: int) -> np.ndarray:
    return np.array([alpha_max / 50])


@dataclass(frozen=True)
class Job:
    solver: str  # a library takes part if its module in solvers/ has a function of this name
    grid: Callable[[float, int, int], np.ndarray]
    order: Literal["C", "F"]  # of dense X
    targets: dict[str, float]  # by data set: the least ratio that regfast aims for
    built_in: tuple[str, ...] = tuple(BUILT_IN)  # the sets it runs on, besides those of a folder
    l1_ratio: float = 1.0
    violation: Callable[[Problem, Answer], float] = squared_loss_violation
    limit: Callable[[Problem], float] = squared_loss_limit

    def pose(self, X: Matrix, y: np.ndarray) -> Problem:
        alpha_max = np.abs(X.T @ (y - y.mean())).max() / (len(y) * self.l1_ratio)
        X = X if sparse.issparse(X) else np.asarray(X, order=self.order)
        return Problem(X, y, self.grid(alpha_max, *X.shape), self.l1_ratio)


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
