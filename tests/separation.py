"""Whether a GLM has no finite optimum, by a linear programme."""

import numpy as np
from reference_glm import Binomial, Poisson
from scipy.optimize import linprog

# Of margins on columns of unit size, beside the programme's own tolerance of 1e-7.
CLEAR_GAIN = 1e-6


def has_no_optimum(problem, alpha):
    """Look for a direction, free of penalty and bounds, that helps some row and harms none."""
    free = alpha * problem.per_column(problem.penalty_factor, 1.0) == 0
    free &= problem.columns.size > 0
    X = problem.columns.times(np.eye(len(free))[free]).T / problem.columns.size[free]
    limits = np.isinf(problem.bounds).T[free] * [-1, 1]
    X = np.column_stack([X.astype(float), np.ones(len(X))])
    limits = np.vstack([limits, [-problem.fit_intercept, problem.fit_intercept]])

    y = problem.target.astype(float)
    if problem.family is Binomial:
        margins = (2 * y - 1)[:, None] * X
    elif problem.family is Poisson:  # The mean of a positive count may move neither way.
        margins = np.vstack([-X, X[y > 0]])
    else:
        leads = y.T[:, None, :] - np.eye(len(y))
        margins = np.einsum("ikl,ij->iklj", leads, X).reshape(y.size, -1)
        limits = np.tile(limits, (len(y), 1))
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=limits)
    return -best.fun > CLEAR_GAIN
