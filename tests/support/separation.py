"""Whether a GLM has no finite optimum: by a linear programme, and to 150 digits."""

from decimal import Decimal, localcontext

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from support.oracle import DIGITS, RIDGE, decimals, minimise
from support.reference_glm import Binomial, Poisson

# Of margins on columns of unit size, beside the programme's own tolerance of 1e-7.
CLEAR_GAIN = 1e-6


def free_directions(problem, alpha, X):
    """Return what each unpenalised coefficient does to each margin, and how far it may go."""
    free = alpha * problem.per_column(problem.penalty_factor, 1.0) == 0
    free &= problem.columns.size > 0
    limits = np.isinf(problem.bounds).T[free] * [-1, 1]
    X = np.column_stack([X[:, free], np.ones(len(X))])
    limits = np.vstack([limits, [-problem.fit_intercept, problem.fit_intercept]])

    y = problem.target.astype(float)
    if problem.family is Binomial:
        return (2 * y - 1)[:, None] * X, limits
    if problem.family is Poisson:  # The mean of a positive count may move neither way.
        return np.vstack([-X, X[y > 0]]), limits
    leads = y.T[:, None, :] - np.eye(len(y))
    margins = np.einsum("ikl,ij->iklj", leads, X).reshape(y.size, -1)
    return margins, np.tile(limits, (len(y), 1))


def seems_to_have_no_optimum(problem, alpha):
    """Look for a direction, free of penalty and bounds, that helps some row and harms none."""
    size = np.where(problem.columns.size > 0, problem.columns.size, 1)
    X = problem.columns.toarray() / size
    margins, limits = free_directions(problem, alpha, X)
    best = linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=limits)
    return -best.fun > CLEAR_GAIN


def has_no_optimum(problem, alpha):
    """There is no such direction if positive weights on the margins leave none with a slope.

    That is Stiemke's lemma, and the least slope is a least-squares problem with bounds.
    """
    X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
    margins, limits = free_directions(problem, alpha, X[problem.rows].astype(float))
    sizes = np.abs(margins).max(axis=0)
    closed = np.vstack([np.diag(1.0 - limits[:, 1]) * -1, np.diag(1.0 + limits[:, 0])])
    closed = closed[closed.any(axis=1)]
    with localcontext(prec=DIGITS):
        scaled = decimals(margins[margins.any(axis=1)]) / decimals(np.where(sizes > 0, sizes, 1))
        rows, pull = np.vstack([scaled, decimals(closed)]), scaled.sum(axis=0)
        zeros = decimals(np.zeros(len(rows)))
        hessian = rows @ rows.T + np.diag(zeros + RIDGE**2)
        extra = minimise(hessian, -rows @ pull, zeros, zeros, zeros + Decimal("inf"))
        return np.abs(pull + extra @ rows).max(initial=0) > 1e-30


def agrees_on_optimum(problem, alpha, has_none):
    """Check a verdict. Ill-conditioned columns can mislead the programme, which is far quicker."""
    checks = seems_to_have_no_optimum, has_no_optimum
    return any(check(problem, alpha) == has_none for check in checks)
