"""Binomial, multinomial and Poisson fits that the reference or an oracle has found optimal."""

from support.certified import DEFAULT_TOL, assert_close, certified_path
from support.oracle_glm import better_objective, newton_fit, quasi_newton_fit

TIGHT_TOL = 1e-9


def certified_glm_path(problem, tol=DEFAULT_TOL, **settings):
    """Fit a path whose every point is within `tol` of its conditions, beyond rounding."""
    return certified_path(problem, tol, tol=tol, **settings)


def assert_objective_of_oracle(problem, path):
    """Require the oracle's objective at a path's last point. In flat valleys it falls short."""
    alpha = path.alphas[-1]
    got = problem.objective(alpha, path.coefs[-1], path.intercepts[-1])
    want = problem.objective(alpha, *quasi_newton_fit(problem, alpha))
    assert -1e-4 <= got / want - 1 <= 1e-6, f"objective {got}, but the oracle has {want}"


def assert_newtons_fit(problem, alpha, limit=1e-6):
    """Require the oracle's means, which are unique where the coefficients are not."""
    path = certified_glm_path(problem, TIGHT_TOL, alphas=[alpha])
    fits = (path.coefs[0], path.intercepts[0]), newton_fit(problem, alpha)
    assert_close(*(problem.family.mean(problem.predictor(*fit)) for fit in fits), limit)
    return path


def assert_no_hidden_gain(problem, alpha, coef, intercept):
    """Require that an exact Newton step finds nothing material to gain."""
    got = problem.objective(alpha, coef, intercept)
    best = better_objective(problem, alpha, coef, intercept)
    assert got - best <= 1e-5 * got + 1e-9 * problem.null_slope, f"{got}, but {best} is possible"
