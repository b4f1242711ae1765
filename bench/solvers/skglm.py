"""skglm."""

from skglm import ElasticNet, Lasso

from ..problem import Answer, Call, Problem
from .conventions import estimator_call


def path(problem: Problem) -> Call:
    model = Lasso() if problem.l1_ratio == 1 else ElasticNet(l1_ratio=problem.l1_ratio)
    return Call(
        lambda: model.path(problem.X, problem.y, problem.alphas)[1],
        lambda weights: Answer(weights[:-1].T, weights[-1]),
    )


def lasso(problem: Problem) -> Call:
    return estimator_call(problem, lambda: Lasso(alpha=problem.alphas[0]))
