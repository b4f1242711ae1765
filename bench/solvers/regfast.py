"""regfast."""

import regfast

from ..folds import FOLDS
from ..problem import Answer, Call, Problem
from .conventions import estimator_call, svm_call


def path(problem: Problem) -> Call:
    names = "family", "offset", "alphas", "l1_ratio"
    settings = {name: getattr(problem, name) for name in names}
    return Call(
        lambda: regfast.fit_path(problem.X, problem.y, **settings),
        lambda result: Answer(result.coefs, result.intercepts),
    )


glm_path = multinomial_path = path


def lasso(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.Lasso(alpha=problem.alphas[0]))


def lasso_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.LassoCV(alphas=problem.alphas, cv=FOLDS))


def ridge(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.Ridge(alpha=problem.alphas[0]))


def ridge_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.RidgeCV(alphas=problem.alphas))


def logistic(problem: Problem) -> Call:
    return estimator_call(problem, lambda: regfast.LogisticRegression(C=1 / problem.alphas[0]))


def squared_hinge(problem: Problem) -> Call:
    return svm_call(problem, regfast.LinearSVC, "squared_hinge")


def hinge(problem: Problem) -> Call:
    return svm_call(problem, regfast.LinearSVC, "hinge")
