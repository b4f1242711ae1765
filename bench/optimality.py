"""How far an answer is from the optimum, computed with NumPy and no code of any solver."""

from functools import partial

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from .problem import Answer, Problem

MEANS = {
    "gaussian": np.asarray,
    "binomial": expit,
    "multinomial": partial(softmax, axis=-1),
    "poisson": np.exp,
}


def slopes(problem: Problem, answer: Answer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, and the mean loss's downhill slopes by them and by the intercepts.

    The first two are (columns, alphas, predictors), and the last is (alphas, predictors).
    """
    (n, p), m = problem.X.shape, len(answer.coefs)
    coefs = answer.coefs.reshape(-1, p).T
    offset = 0 if problem.offset is None else problem.offset[:, None]
    predictors = problem.X @ coefs + (answer.intercepts.ravel() + offset)
    residuals = problem.outcomes[:, None] - MEANS[problem.family](predictors.reshape(n, m, -1))
    by_column = problem.X.T @ residuals.reshape(n, -1) / n
    return coefs.reshape(p, m, -1), by_column.reshape(p, m, -1), residuals.mean(axis=0)


def l1_violation(problem: Problem, answer: Answer) -> float:
    """The worst KKT violation over all columns and alphas, relative to the L1 penalty.

    With r the residual and g = X'r / n - l2 b, the optimum has g = l1 sign(b) where b is not zero,
    |g| <= l1 elsewhere, and mean(r) = 0. A NaN in the answer gives NaN.
    """
    coefs, downhill, mean_residuals = slopes(problem, answer)
    l1 = problem.alphas[:, None] * problem.l1_ratio
    l2 = problem.alphas[:, None] * (1 - problem.l1_ratio)
    downhill -= l2 * coefs
    excess = np.where(coefs == 0, np.abs(downhill) - l1, np.abs(downhill - l1 * np.sign(coefs)))
    return float(np.max(np.maximum(excess.max(axis=0), np.abs(mean_residuals)) / l1))


def squared_loss_limit(problem: Problem) -> float:
    return 1e-4 if problem.is_sparse else 1e-8


def glm_limit(problem: Problem) -> float:
    return 1e-4


def l2_violation(problem: Problem, answer: Answer) -> float:
    """The largest gradient, the intercepts' included, relative to the lasso's `alpha_max`."""
    coefs, downhill, mean_residuals = slopes(problem, answer)
    downhill -= problem.alphas[:, None] / len(problem.y) * coefs
    return float(np.abs(np.append(downhill, mean_residuals)).max() / problem.alpha_max)


def ridge_limit(problem: Problem) -> float:
    return 1e-8


def scikit_learn_limit(problem: Problem) -> float:
    """The violation that scikit-learn's `LogisticRegression` leaves."""
    model = LogisticRegression(C=1 / problem.alphas[0]).fit(problem.X, problem.y)
    return l2_violation(problem, Answer(model.coef_[None], model.intercept_[None]))
