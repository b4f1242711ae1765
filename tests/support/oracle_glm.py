"""The optimum of a small GLM by general-purpose methods, on centred columns of unit size."""

from decimal import localcontext

import numpy as np
from scipy import linalg, optimize, sparse
from support.oracle import DIGITS, NEGLIGIBLE, RIDGE, decimals, minimise
from support.reference_glm import Multinomial
from threadpoolctl import ThreadpoolController

# The products here are so small that BLAS threads only get in each other's way.
on_one_thread = ThreadpoolController().wrap(limits=1)


class Scaled:
    """The smooth part of the objective. Its variables have a row a predictor, intercept last."""

    def __init__(self, problem, alpha):
        size = problem.columns.size
        self.problem, self.size = problem, np.where(size > 0, size, 1)
        X = problem.columns.toarray() / self.size
        self.X = np.column_stack([X, np.full(len(X), problem.fit_intercept)])
        l1, l2 = problem.penalties(alpha)
        self.l1, self.l2 = np.append(l1 / self.size, 0), np.append(l2 / self.size**2, 0)
        given = problem.target, problem.weights, problem.shifts
        self.y, self.weights, self.shifts = (values.astype(float) for values in given)
        self.zero = np.zeros((*self.y.shape[:-1], len(self.l1)))

    def value_and_gradient(self, beta):
        family, eta = self.problem.family, beta @ self.X.T + self.shifts
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may be far too long.
            value = self.weights @ family.loss(self.y, eta) + np.sum(self.l2 * beta**2) / 2
            return value, (self.weights * family.slope(self.y, eta)) @ self.X + self.l2 * beta

    def hessian(self, beta):
        family, eta = self.problem.family, beta @ self.X.T + self.shifts
        if family is Multinomial:
            mean = family.mean(eta)
            by_row = mean * (np.eye(len(mean))[..., None] - mean[:, None])
        else:
            by_row = family.curvature(eta)[None, None]
        blocks = [[self.X.T * (self.weights * h) @ self.X for h in row] for row in by_row]
        return np.block(blocks) + np.diag((self.zero + self.l2).ravel())

    def in_users_units(self, beta):
        coef = beta[..., :-1] / self.size
        return coef, beta[..., -1] - coef @ self.problem.columns.mean


@on_one_thread
def newton_fit(problem, alpha):
    """Return the coefficients and intercepts by damped Newton, with no L1 penalty or bounds."""
    scaled = Scaled(problem, alpha)
    beta = scaled.zero
    for _ in range(200):
        value, gradient = scaled.value_and_gradient(beta)
        step = (linalg.pinvh(scaled.hessian(beta)) @ gradient.ravel()).reshape(beta.shape)
        if np.sum(step * gradient) <= 1e-13 * value:
            return scaled.in_users_units(beta - step)
        while not scaled.value_and_gradient(beta - step)[0] <= value:
            step /= 2
        beta = beta - step
    raise RuntimeError("the oracle did not converge")


@on_one_thread
def quasi_newton_fit(problem, alpha):
    """Return the coefficients and intercepts by L-BFGS-B on their positive and negative parts."""
    scaled = Scaled(problem, alpha)

    def objective(flat):
        up, down = flat.reshape(2, *scaled.zero.shape)
        value, gradient = scaled.value_and_gradient(up - down)
        gradients = np.append(scaled.l1 + gradient, scaled.l1 - gradient)
        return value + np.sum(scaled.l1 * (up + down)), gradients

    lower = scaled.zero + np.append(problem.bounds[0] * scaled.size, -np.inf)
    upper = scaled.zero + np.append(problem.bounds[1] * scaled.size, np.inf)
    box = optimize.Bounds(np.append(lower, -upper).clip(0), np.append(upper, -lower).clip(0))
    options = {"ftol": 0, "gtol": 1e-9, "maxiter": 5000}
    result = optimize.minimize(objective, box.lb, jac=True, bounds=box, options=options)
    up, down = result.x.reshape(2, *scaled.zero.shape)
    return scaled.in_users_units(up - down)


def better_objective(problem, alpha, coef, intercept):
    """Return the least objective along a proximal Newton step that is solved to 150 digits.

    No conditioning can hide a gain from that step, since its points are never rounded to double.
    """
    family, eta = problem.family, problem.predictor(coef, intercept)
    start = np.append(np.reshape(coef, (-1, coef.shape[-1])), np.reshape(intercept, (-1, 1)), 1)
    if family is Multinomial:
        mean = family.mean(eta)
        by_row = -mean * mean[:, None] * (1 - np.eye(len(mean))[..., None])
    else:
        by_row = family.curvature(eta)[None, None]
    free = np.inf if problem.fit_intercept else 0

    def for_all(of_columns, of_intercept):
        return decimals(np.tile(np.append(of_columns, of_intercept), len(start)))

    with localcontext(prec=DIGITS):
        X = problem.X.toarray() if sparse.issparse(problem.X) else problem.X
        X = decimals(np.column_stack([X, np.ones(len(X))])[problem.rows])
        by_row, point = decimals(problem.weights * by_row), decimals(start).ravel()
        slopes = decimals(problem.slopes(coef, intercept))
        if family is Multinomial:  # To the last digit, moving all classes alike changes nothing.
            by_row[np.diag_indices(len(by_row))] = -by_row.sum(axis=0)
            slopes -= decimals(problem.target) * slopes.sum(axis=0)
        hessian = np.block([[X.T * h @ X for h in row] for row in by_row])
        hessian += np.diag(RIDGE * hessian.diagonal() + NEGLIGIBLE**2)
        linear = hessian @ point - (slopes @ X).ravel()
        l1, l2 = (for_all(weights, 0) for weights in problem.penalties(alpha))
        bounds = map(for_all, problem.bounds, (-free, free))
        step = minimise(hessian + np.diag(l2), linear, l1, *bounds) - point
        step = step.reshape(start.shape)
        move = (step @ X.T).astype(float).reshape(eta.shape)
        step = step[:, :-1].astype(float).reshape(coef.shape)

    def objective(length):
        loss = problem.weights @ family.loss(problem.target, eta + length * move)
        return loss + problem.penalty(alpha, coef + length * step)

    with np.errstate(all="ignore"):  # The step may be far too long.
        return np.nan_to_num([objective(4.0**-k) for k in range(12)], nan=np.inf).min()
