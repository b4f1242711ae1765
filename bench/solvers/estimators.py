"""The jobs of scikit-learn's estimators, for any library that has classes of the same names."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from ..folds import FOLDS
from ..problem import Answer, Call, Problem, Solver


def read(model: Any) -> Answer:
    chosen = 1 / np.ravel(model.C_)[0] if hasattr(model, "C_") else getattr(model, "alpha_", None)
    return Answer(model.coef_[None], np.array([model.intercept_]), chosen)


def fit(problem: Problem, kind: Callable[..., Any], **parameters: Any) -> Call:
    """Construct a new estimator and fit it."""
    return Call(lambda: kind(**parameters).fit(problem.X, problem.y), read)


def lasso(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.Lasso, alpha=problem.alphas[0])


def lasso_cv(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.LassoCV, alphas=problem.alphas, cv=FOLDS)


def least_squares(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.LinearRegression)


def ridge(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.Ridge, alpha=problem.alphas[0])


def ridge_cv(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.RidgeCV, alphas=problem.alphas)


def ridge_folds(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.RidgeCV, alphas=problem.alphas, cv=FOLDS)


def ridge_classifier(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.RidgeClassifier, alpha=problem.alphas[0])


def logistic(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.LogisticRegression, C=1 / problem.alphas[0])


def logistic_cv(library: ModuleType, problem: Problem) -> Call:
    return fit(problem, library.LogisticRegressionCV, Cs=1 / problem.alphas, cv=FOLDS)


def l1_logistic(library: ModuleType, problem: Problem, **options: Any) -> Call:
    C = 1 / (len(problem.y) * problem.alphas[0])
    return fit(problem, library.LogisticRegression, C=C, l1_ratio=problem.l1_ratio, **options)


def predict(library: ModuleType, problem: Problem) -> Call:
    """Predict the first row, with a model that is fitted off the clock."""
    model, row = logistic(library, problem).run(), problem.X[:1]
    return Call(lambda: model.predict(row), lambda labels: read(model)._replace(labels=labels))


def svm(library: ModuleType, problem: Problem, loss: str) -> Call:
    penalty, C = "l1" if problem.l1_ratio else "l2", 1 / problem.alphas[0]
    return fit(problem, library.LinearSVC, penalty=penalty, loss=loss, C=C, random_state=0)


def drop_ins(linear_models: ModuleType, machines: ModuleType) -> dict[str, Solver]:
    """The solvers that regfast and scikit-learn run with the same parameters."""
    ridges = least_squares, ridge, ridge_cv, ridge_folds, ridge_classifier
    jobs = lasso, lasso_cv, *ridges, logistic, logistic_cv, predict
    return {job.__name__: partial(job, linear_models) for job in jobs} | {
        loss: partial(svm, machines, loss=loss) for loss in ("hinge", "squared_hinge")
    }
