"""How far an answer is from the optimum, computed with NumPy and no code of any solver."""

import numpy as np

from .problem import Answer, Problem


def squared_loss_violation(problem: Problem, answer: Answer) -> float:
    """The worst KKT violation over all columns and alphas, relative to the L1 penalty.

    With r the residual and g = X'r / n - l2 b, the optimum has g = l1 sign(b) where b is not zero,
    |g| <= l1 elsewhere, and mean(r) = 0. A NaN in the answer gives NaN.
    """
    X, y = problem.X, problem.y
    coefs = answer.coefs.T
    l1 = problem.alphas * problem.l1_ratio
    l2 = problem.alphas * (1 - problem.l1_ratio)
    residuals = y[:, None] - answer.intercepts - X @ coefs
    slopes = X.T @ residuals / len(y) - l2 * coefs
    excess = np.where(coefs == 0, np.abs(slopes) - l1, np.abs(slopes - l1 * np.sign(coefs)))
    return float(np.max(np.maximum(excess.max(axis=0), np.abs(residuals.mean(axis=0))) / l1))


def squared_loss_limit(problem: Problem) -> float:
    return 1e-4 if problem.is_sparse else 1e-8


def ridge_violation(problem: Problem, answer: Answer) -> float:
    """The largest gradient, the intercept's included, relative to the lasso's `alpha_max`."""
    X, y = problem.X, problem.y
    coefs = answer.coefs.T
    residuals = y[:, None] - answer.intercepts - X @ coefs
    gradients = np.vstack([X.T @ residuals - problem.alphas * coefs, residuals.sum(axis=0)])
    return float(np.abs(gradients).max() / (len(y) * problem.alpha_max))


def ridge_limit(problem: Problem) -> float:
    return 1e-8
