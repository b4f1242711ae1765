"""celer."""

from functools import partial

from celer import Lasso, celer_path

from ..problem import Call, Problem
from .conventions import centred_path_call, estimator_call


def path(problem: Problem) -> Call:
    return centred_path_call(problem, partial(celer_path, pb="lasso"))


def lasso(problem: Problem) -> Call:
    return estimator_call(problem, lambda: Lasso(alpha=problem.alphas[0]))
