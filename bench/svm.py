"""The accuracy of a linear support vector machine: its objective beside liblinear's."""

import numpy as np
import sklearn.svm

from .problem import Answer, Problem
from .solvers.estimators import svm


def objective(problem: Problem, answer: Answer, loss: str) -> float:
    """The sum of the losses over alpha, plus the penalty, which takes in the intercepts.

    Each of several classes has its own machine, against the rest.
    """
    coefs, intercepts = answer.coefs[0], answer.intercepts[0]
    margins = (2 * problem.outcomes - 1) * (problem.X @ coefs.T + intercepts)
    shortfalls = np.maximum(1 - margins, 0)
    penalised = np.append(coefs, intercepts)
    penalty = np.abs(penalised).sum() if problem.l1_ratio else penalised @ penalised / 2
    return (shortfalls if loss == "hinge" else shortfalls**2).sum() / problem.alphas[0] + penalty


def excess_objective(problem: Problem, answer: Answer, loss: str) -> float:
    """The share by which the objective exceeds liblinear's. Below zero is better."""
    call = svm(sklearn.svm, problem, loss)
    return objective(problem, answer, loss) / objective(problem, call.read(call.run()), loss) - 1
