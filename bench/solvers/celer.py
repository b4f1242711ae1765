"""celer."""

from functools import partial

import celer

from ..problem import Call, Problem
from .centred_path import centred_path_call
from .estimators import lasso


def path(problem: Problem) -> Call:
    return centred_path_call(problem, partial(celer.celer_path, pb="lasso"))


SOLVERS = {"path": path, "lasso": partial(lasso, celer)}
