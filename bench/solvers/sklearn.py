"""scikit-learn."""

from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, Ridge, RidgeCV, enet_path
from sklearn.svm import LinearSVC

from ..folds import FOLDS
from ..problem import Call, Problem
from .conventions import centred_path_call, estimator_call, svm_call


def path(problem: Problem) -> Call:
    return centred_path_call(problem, enet_path)


def lasso(problem: Problem) -> Call:
    return estimator_call(problem, lambda: Lasso(alpha=problem.alphas[0]))


def lasso_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: LassoCV(alphas=problem.alphas, cv=FOLDS))


def ridge(problem: Problem) -> Call:
    return estimator_call(problem, lambda: Ridge(alpha=problem.alphas[0]))


def ridge_cv(problem: Problem) -> Call:
    return estimator_call(problem, lambda: RidgeCV(alphas=problem.alphas))


def logistic(problem: Problem) -> Call:
    return estimator_call(problem, lambda: LogisticRegression(C=1 / problem.alphas[0]))


def squared_hinge(problem: Problem) -> Call:
    return svm_call(problem, LinearSVC, "squared_hinge")


def hinge(problem: Problem) -> Call:
    return svm_call(problem, LinearSVC, "hinge")
