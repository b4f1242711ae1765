"""skglm."""

from functools import partial

import skglm

from ..problem import Answer, Call, Problem
from .estimators import lasso


def path(problem: Problem) -> Call:
    model = skglm.Lasso() if problem.l1_ratio == 1 else skglm.ElasticNet(l1_ratio=problem.l1_ratio)
    return Call(
        lambda: model.path(problem.X, problem.y, problem.alphas)[1],
        lambda weights: Answer(weights[:-1].T, weights[-1]),
    )


SOLVERS = {"path": path, "lasso": partial(lasso, skglm)}
