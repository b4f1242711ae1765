"""How far an answer is from the optimum, computed with NumPy and no code of any solver."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, softmax

from .partial_likelihood import martingale_residuals
from .problem import Answer, Problem
from .responses import MEAN_OVER_VARIANCE

MEANS = {
    "gaussian": np.asarray,
    "binomial": expit,
    "multinomial": partial(softmax, axis=-1),
    **dict.fromkeys(["poisson", *MEAN_OVER_VARIANCE], np.exp),
}


def slopes(problem: Problem, answer: Answer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, and the mean loss's downhill slopes by them and by the intercepts.

    The first two are (columns, alphas, predictors), and the last is (alphas, predictors).
    """
    (n, p), m = problem.X.shape, len(answer.coefs)
    coefs = answer.coefs.reshape(-1, p).T.astype(np.float64, copy=False)
    offset = 0 if problem.offset is None else problem.offset[:, None]
    predictors = problem.X @ coefs + (answer.intercepts.ravel() + offset)
    if problem.family == "cox":
        residuals = martingale_residuals(problem.y, predictors)[..., None]
    else:
        means = MEANS[problem.family](predictors.reshape(n, m, -1))
        residuals = problem.outcomes[:, None] - means
    if problem.family in MEAN_OVER_VARIANCE:
        residuals *= MEAN_OVER_VARIANCE[problem.family](means)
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


def group_violation(problem: Problem, answer: Answer) -> float:
    """The same for the group lasso, in the Euclidean norm over each group of k columns.

    With l1 = alpha sqrt(k), the optimum has g = l1 b / |b| where b is not zero, else |g| <= l1.
    """
    coefs, downhill, mean_residuals = slopes(problem, answer)
    levels = np.outer(np.sqrt(np.bincount(problem.groups)), problem.alphas)
    sizes = problem.group_norms(coefs)
    pull = coefs * (levels / np.where(sizes > 0, sizes, 1))[problem.groups, :, None]
    excess = problem.group_norms(downhill - pull) / levels - (sizes == 0)
    return float(np.maximum(excess.max(), np.abs(mean_residuals.T / problem.alphas).max()))


def squared_loss_limit(problem: Problem) -> float:
    return 1e-4 if problem.is_sparse else 1e-8


def l2_violation(problem: Problem, answer: Answer) -> float:
    """The largest gradient, the intercepts' included, relative to the lasso's `alpha_max`."""
    coefs, downhill, mean_residuals = slopes(problem, answer)
    downhill -= problem.alphas[:, None] / len(problem.y) * coefs
    return float(np.abs(np.append(downhill, mean_residuals)).max() / problem.alpha_max)


def ridge_classifier_violation(problem: Problem, answer: Answer) -> float:
    return l2_violation(replace(problem, y=2 * problem.outcomes - 1, family="gaussian"), answer)


def relative_error(problem: Problem, answer: Answer) -> float:
    """The gradient's norm over the penalty's pull, or the intercepts' `l2_violation` if more.

    The penalty makes the objective strongly convex, so the first bounds the relative error of the
    coefficients. It is taken on centred columns, which leaves the intercepts' error to the second.
    """
    coefs, downhill, mean_residuals = slopes(problem, answer)
    means = np.asarray(problem.X.mean(axis=0, dtype=np.float64)).reshape(-1, 1, 1)
    pull = problem.alphas[:, None] / len(problem.y) * coefs
    error = np.linalg.norm(downhill - means * mean_residuals - pull) / np.linalg.norm(pull)
    return float(np.maximum(error, np.abs(mean_residuals).max() / problem.alpha_max))


def mislabelled(problem: Problem, answer: Answer) -> float:
    """The share of the predicted labels that the model's own coefficients do not give."""
    scores = problem.X[: len(answer.labels)] @ answer.coefs[0].T + answer.intercepts
    labels = scores.argmax(axis=1) if problem.family == "multinomial" else scores.ravel() > 0
    return float(np.mean(labels != answer.labels))
