"""The folds of a cross-validated lasso, and how good regfast's choice of alpha is on them."""

from dataclasses import replace

import numpy as np
from sklearn.model_selection import KFold

from .optimality import l1_violation, squared_loss_limit
from .problem import Problem, Solver

FOLDS = 5
# Equally optimal fits of dependent columns may predict new rows differently, so this is not zero.
REGRET_LIMIT = 1e-4


def fold_labels(n: int) -> np.ndarray:
    """Each row's fold, from 0: the blocks that scikit-learn makes of a count."""
    sizes = [len(test) for _, test in KFold(FOLDS).split(np.arange(n))]
    return np.repeat(np.arange(FOLDS), sizes)


def held_out_errors(problem: Problem, test: np.ndarray, path: Solver) -> np.ndarray:
    """Each alpha's error on some rows, of a path on a copy of the rest that is checked optimal."""
    training = replace(problem, X=problem.X[~test], y=problem.y[~test])
    call = path(training)
    answer = call.read(call.run())
    violation = l1_violation(training, answer)
    if not violation <= squared_loss_limit(training):
        raise RuntimeError(f"the path of a fold has a KKT violation of {violation:.1e}")
    residuals = problem.y[test, None] - answer.intercepts - problem.X[test] @ answer.coefs.T
    return np.mean(residuals**2, axis=0)


def regret(problem: Problem, chosen: float, path: Solver) -> float:
    """How far the mean fold error at the chosen alpha is above the least, as a share of that."""
    labels = fold_labels(len(problem.y))
    errors = sum(held_out_errors(problem, labels == fold, path) for fold in range(FOLDS))
    return float(errors[np.abs(problem.alphas - chosen).argmin()] / errors.min() - 1)
