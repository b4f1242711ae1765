"""Group penalties in NumPy: problems from a seed, and their optimality conditions.

Coefficients are (K, p) and predictors are (n, K), whatever the family.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from support import oracle_cox
from support.generated import ENTRIES
from support.problems import STORAGES, WEIGHTS, outcomes, response, units

import regfast

# Minus the derivative of a row's loss.
SLOPES = {
    "gaussian": lambda y, eta: y - eta,
    "binomial": lambda y, eta: y - expit(eta),
    "multinomial": lambda y, eta: (y == np.unique(y)) - softmax(eta, axis=1),
    "poisson": lambda y, eta: y - np.exp(eta),
    "gamma": lambda y, eta: y * np.exp(-eta) - 1,
    regfast.Tweedie(1.5): lambda y, eta: y * np.exp(-eta / 2) - np.exp(eta / 2),
    regfast.NegativeBinomial(2): lambda y, eta: 2 * (y - np.exp(eta)) / (2 + np.exp(eta)),
}
GLMS = [*SLOPES, "cox"][1:]
# The slopes of a model that is rounded to double precision are off by this share of their terms.
ROUNDING = 1e-13

LAYOUTS = {
    "runs": lambda p, rng: np.arange(p) // rng.integers(2, 6),
    "scattered": lambda p, rng: rng.integers(p // 3 + 1, size=p),
    "single": lambda p, rng: rng.permutation(p),
    "one large": lambda p, rng: np.arange(p) * (rng.random(p) < 0.3),
    "all in one": lambda p, rng: np.zeros(p, int),
}


def row_slopes(family, y, weights, eta):
    if family == "cox":
        return oracle_cox.likelihood(y, weights, eta[:, 0], "efron")[1][:, None]
    return weights[:, None] * SLOPES[family](y.reshape(len(y), -1), eta)


def violation(problem, alpha, coef, intercept):
    """Return the worst distance of a group's slopes from its subdifferential, over its penalty.

    `problem` holds keywords of `fit_path`. What has no penalty is held to the largest slope that a
    column of its size could have.
    """
    X, y, get = problem["X"], problem["y"], problem.get
    X = (X.toarray() if sparse.issparse(X) else X).astype(float)
    (n, p), coef = X.shape, np.atleast_2d(coef).astype(float)
    weights = np.ones(n) if get("sample_weight") is None else problem["sample_weight"]
    X, y, weights = (each[weights > 0] for each in (X, y, weights))
    weights, family = weights / weights.sum(), get("family", "gaussian")
    slopes = row_slopes(family, y, weights, X @ coef.T + intercept)
    at_zero = row_slopes(family, y, weights, np.zeros((len(X), len(coef))))
    reach = np.abs(at_zero).sum() + np.abs(slopes).sum() or 1.0
    has_intercept = get("fit_intercept", True)
    spreads = np.sqrt(
        weights @ (X - X[weights.argmax()] - weights @ (X - X[weights.argmax()])) ** 2
    )
    scales = np.where(spreads > 0, spreads, 1) if get("standardize") else np.ones(p)
    sizes = np.abs(X).max(axis=0) / scales
    floors = ROUNDING * sizes * (reach + (np.abs(X) @ np.abs(coef.T)).max())

    l1_ratio, ratio, scaled = get("l1_ratio", 1.0), get("group_ratio", 1.0), coef * scales
    factors = alpha * (np.ones(p) if get("penalty_factor") is None else problem["penalty_factor"])
    downhill = slopes.T @ X / scales - factors * (1 - l1_ratio) * scaled
    if get("lower") is not None:
        assert coef.min() >= 0
        downhill = np.where(coef == 0, downhill.clip(0), downhill)
    own = factors * l1_ratio * (1 - ratio)
    excess = np.where(
        coef == 0, downhill - downhill.clip(-own, own), downhill - own * np.sign(coef)
    )

    worst = np.abs(slopes.sum(axis=0)).max() / reach if has_intercept else 0.0
    groups = np.arange(p) if get("column_groups") is None else np.asarray(get("column_groups"))
    for label in np.unique(groups):
        columns = np.flatnonzero(groups == label)
        level = factors[columns[0]] * l1_ratio * ratio * np.sqrt(len(columns))
        unit = level + own[columns[0]] or reach * sizes[columns].max() or 1.0
        for rows in [slice(None)] if get("multi_task") else range(len(coef)):
            values, pull = scaled[rows, columns], excess[rows, columns]
            if size := np.linalg.norm(values):
                distance = np.linalg.norm(pull - level * values / size)
            else:
                distance = np.linalg.norm(pull) - level
            worst = max(worst, (distance - np.linalg.norm(floors[columns])) / unit)
    return worst


def path_violation(problem, path):
    return max(
        map(violation, [problem] * len(path.alphas), path.alphas, path.coefs, path.intercepts)
    )


def generated_groups(seed, families):
    """Return the keywords of `fit_path` for a problem with groups, several targets or both."""
    rng = np.random.default_rng([seed, 6])

    def pick(*options):
        return options[rng.integers(len(options))]

    family = pick(*families)
    n, p = rng.integers(6, pick(15, 60)), rng.integers(1, pick(13, 40, 120))
    X = pick(*ENTRIES.values())(n, p, rng).astype(float)
    X[rng.random((n, p)) >= pick(1.0, 1.0, 0.3)] = 0
    groups = pick(*LAYOUTS.values())(p, rng)
    extra = pick(None, "factor", "copy")
    if extra:
        block = (
            np.eye(4)[rng.integers(4, size=n)] if extra == "factor" else X[:, groups == groups[0]]
        )
        X, groups = np.hstack([X, block]), np.append(groups, [groups.max() + 1] * block.shape[1])

    multi_task = family in ("gaussian", "multinomial") and pick(True, False)
    if family == "gaussian":
        targets = [response(X, rng, noise=pick(0.0, 0.3, 10.0)) for _ in range(pick(1, 2, 5))]
        y = np.transpose(targets) if multi_task else targets[0]
    else:
        y = outcomes(X, family if family in ("binomial", "multinomial") else "poisson", seed=seed)
        if family == "gamma":
            y = y + rng.gamma(2, size=n)
        elif family == "cox":
            y = regfast.survival(y + 1.0, (rng.random(n) < 0.7) | (y == y.min()))
    weights = pick(*WEIGHTS.values())(n, rng)
    if weights is not None and family != "gaussian":
        weights[:3] += 1  # Every class keeps some weight.
    factors = rng.lognormal(size=groups.max() + 1) ** pick(0, 1)
    factors[groups[-1]] *= pick(1, 1, 0)
    is_alone = multi_task and pick(True, False, False)
    X = (X + pick(0, 0, 4)) * units(X.shape[1], pick(0, 0, 3), seed=rng)
    return {
        "X": pick(*STORAGES.values())(X),
        "y": y,
        "family": family,
        "column_groups": None if is_alone else groups,
        "group_ratio": pick(1.0, 1.0, 0.95, 0.5, 0.05),
        "multi_task": multi_task,
        "l1_ratio": pick(1.0, 1.0, 0.999, 0.5),
        "sample_weight": weights,
        "penalty_factor": factors[groups],
        "lower": pick(None, None, 0.0),
        "fit_intercept": pick(True, True, False),
        "standardize": pick(True, False),
    }
