"""The accuracy of a linear support vector machine: its objective beside liblinear's."""

import numpy as np
from sklearn.svm import LinearSVC

from .problem import Answer, Problem
from .solvers.conventions import svm_call


def objective(problem: Problem, answer: Answer, loss: str) -> float:
    """The sum of the losses over alpha, plus the penalty, which takes in the intercept."""
    coefs, intercept = answer.coefs.ravel(), answer.intercepts.item()
    shortfalls = np.maximum(1 - (2 * problem.y - 1) * (problem.X @ coefs + intercept), 0)
    penalised = np.append(coefs, intercept)
    penalty = np.abs(penalised).sum() if problem.l1_ratio else penalised @ penalised / 2
    return (shortfalls if loss == "hinge" else shortfalls**2).sum() / problem.alphas[0] + penalty


def excess_objective(problem: Problem, answer: Answer, loss: str) -> float:
    """The share by which the objective exceeds liblinear's. Below zero is better."""
    call = svm_call(problem, LinearSVC, loss)
    return objective(problem, answer, loss) / objective(problem, call.read(call.run()), loss) - 1


def rounding_limit(problem: Problem) -> float:
    return 1e-12
