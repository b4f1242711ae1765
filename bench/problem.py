"""What a solver is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .datasets import Matrix


@dataclass(frozen=True)
class Problem:
    """A penalised fit with a free intercept at each of the falling alphas, or at the best of them.

    Dense X is centred. Where `l1_ratio` is 0 the alphas are on `Ridge`'s scale.
    """

    X: Matrix
    y: np.ndarray
    alphas: np.ndarray
    l1_ratio: float

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def alpha_max(self) -> float:
        """The smallest alpha at which all of the lasso's coefficients are zero."""
        return np.abs(self.X.T @ (self.y - self.y.mean())).max() / len(self.y)


class Answer(NamedTuple):
    coefs: np.ndarray  # (alphas, columns)
    intercepts: np.ndarray  # (alphas,)
    chosen: float | None = None  # by cross-validation, which answers with the fit there alone


@dataclass
class Call:
    """A library's public call, which is timed, and the reading of its result, which is not."""

    run: Callable[[], Any]
    read: Callable[[Any], Answer]

    def timed(self) -> tuple[float, Any]:
        start = perf_counter()
        result = self.run()
        return perf_counter() - start, result


Solver = Callable[[Problem], Call]
