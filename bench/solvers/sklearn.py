"""scikit-learn."""

from functools import partial

from sklearn import linear_model, svm

from ..problem import Call, Problem
from . import estimators
from .centred_path import centred_path_call


def l1_logistic(problem: Problem) -> Call:
    solver = "liblinear" if problem.l1_ratio == 1 else "saga"
    return estimators.l1_logistic(linear_model, problem, solver=solver, random_state=0)


SOLVERS = estimators.drop_ins(linear_model, svm) | {
    "path": partial(centred_path_call, path=linear_model.enet_path),
    "l1_logistic": l1_logistic,
}
