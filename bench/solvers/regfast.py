"""regfast."""

import regfast

from ..folds import FOLDS
from ..problem import Answer, Call, Problem
from .conventions import estimator_call


def path(problem: Problem) -> Call:
    X, y = problem.X, problem.y
    return Call(
        lambda: regfast.fit_path(X, y, alphas=problem.alphas, l1_ratio=problem.l1_ratio),
        lambda result: Answer(result.coefs, result.intercepts),
    )


def lasso(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.Lasso(alpha=problem.alphas[0]))


def lasso_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.LassoCV(alphas=problem.alphas, cv=FOLDS))


def ridge(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.Ridge(alpha=problem.alphas[0]))


def ridge_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.RidgeCV(alphas=problem.alphas))
