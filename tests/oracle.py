"""The exact optimum of a small squared-loss problem, by an active set in 150-digit arithmetic.

Each coefficient either rests on a kink (zero or a bound) or moves between two of them, where the
objective is quadratic. A ridge far below double precision makes every such piece strictly convex.
"""

from decimal import Decimal, localcontext

import numpy as np
from scipy import sparse

DIGITS = 150
RIDGE = Decimal("1e-50")
NEGLIGIBLE = Decimal("1e-80")


def exact_fit(problem, alpha):
    """Return the optimal coefficients and intercept, rounded to double."""
    with localcontext() as context:
        context.prec = DIGITS
        X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
        X, y, weights = map(decimals, (X[problem.rows], problem.target, problem.weights))
        weights /= weights.sum()
        x_mean, y_mean = (problem.fit_intercept * (weights @ values) for values in (X, y))
        X, y = X - x_mean, y - y_mean

        l1, l2 = map(decimals, problem.penalties(alpha))
        hessian = (X.T * weights) @ X
        hessian += np.diag(l2 + RIDGE * hessian.diagonal() + NEGLIGIBLE**2)
        bounds = map(decimals, problem.bounds)
        coef = minimise(hessian, (weights * y) @ X, l1, *bounds).astype(float)
        return coef, float(y_mean - x_mean @ decimals(coef))


def decimals(values):
    return np.frompyfunc(Decimal, 1, 1)(np.asarray(values, float))


def minimise(hessian, linear, l1, lower, upper):
    """Minimise B'HB / 2 - linear'B + l1'|B| within the bounds."""
    zero = Decimal(0)
    coef = np.minimum(np.maximum(zero, lower), upper)
    negligible = NEGLIGIBLE * (np.abs(linear) + np.abs(hessian) @ np.abs(coef)).max()
    signs = {}  # The side of zero on which each moving coefficient is.
    while True:
        gradient = hessian @ coef - linear
        up = np.where(coef < upper, -gradient - np.where(coef >= 0, l1, -l1), zero)
        down = np.where(coef > lower, gradient - np.where(coef <= 0, l1, -l1), zero)
        gain = np.maximum(up, down)
        gain[list(signs)] = zero
        j = gain.argmax()
        if gain[j] <= negligible:
            return coef
        signs[j] = 1 if (coef[j] or up[j] - down[j]) > 0 else -1

        while signs:
            moving, sign = list(signs), np.array(list(signs.values()), object)
            downhill = linear[moving] - hessian[moving] @ coef - sign * l1[moving]
            goal = coef[moving] + solve(hessian[np.ix_(moving, moving)], downhill)
            low = np.where(sign > 0, np.maximum(lower[moving], zero), lower[moving])
            high = np.where(sign < 0, np.minimum(upper[moving], zero), upper[moving])
            kink, step = np.minimum(np.maximum(goal, low), high), goal - coef[moving]
            blocked = np.flatnonzero(kink != goal)
            if not blocked.size:
                coef[moving] = goal
                break
            length, k = min(((kink[k] - coef[moving[k]]) / step[k], k) for k in blocked)
            coef[moving] += length * step
            coef[moving[k]] = kink[k]
            del signs[moving[k]]


def solve(matrix, vector):
    """Solve a positive definite system by Gauss-Jordan elimination."""
    system = np.column_stack([matrix, vector])
    for k in range(len(vector)):
        pivot_row = system[k, k:] / system[k, k]
        system[:, k:] -= np.outer(system[:, k], pivot_row)
        system[k, k:] = pivot_row
    return system[:, -1]
