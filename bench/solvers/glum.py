"""glum."""

import glum

from ..problem import Answer, Call, Problem
from ..responses import POWER, THETA

FAMILIES = {
    "gamma": glum.GammaDistribution(),
    "tweedie": glum.TweedieDistribution(POWER),
    "negative_binomial": glum.NegativeBinomialDistribution(1 / THETA),
}


def path(problem: Problem) -> Call:
    model = glum.GeneralizedLinearRegressor(
        family=FAMILIES[problem.family],
        link="log",
        l1_ratio=problem.l1_ratio,
        alpha=list(problem.alphas),
        alpha_search=True,
    )
    return Call(
        lambda: model.fit(problem.X, problem.y),
        lambda fit: Answer(fit.coef_path_, fit.intercept_path_),
    )


SOLVERS = {"dispersion_path": path}
