"""A problem of any shape, rank, scale, offset, sparsity, weights and bounds, from one seed.

Hypothesis draws other examples whenever it or the code under test changes. A seed names the same
problem for good, so a failure can be passed on as a number.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from support.ill_posed import FADING, PROBLEMS, observed
from support.problems import (
    BOUNDS,
    FACTORS,
    STORAGES,
    WEIGHTS,
    correlated,
    outcomes,
    posed,
    posed_glm,
    response,
    spectrum,
    units,
)


def low_rank(n, p, rng):
    rank = rng.integers(1, min(n, p) + 1)
    return rng.integers(-3, 4, (n, rank)) @ rng.integers(-1, 2, (rank, p))


ENTRIES = {
    "ties": lambda n, p, rng: rng.integers(-2, 3, (n, p)),
    "normal": lambda n, p, rng: rng.normal(size=(n, p)),
    "correlated": lambda n, p, rng: correlated(n, p, 0.99, seed=rng)[0],
    "heavy tails": lambda n, p, rng: rng.standard_cauchy((n, p)),
    "one-hot": lambda n, p, rng: np.eye(p)[rng.integers(p, size=n)],
    "low rank": low_rank,
    "nearly low rank": lambda n, p, rng: spectrum(n, p, 1e6, seed=rng)[0],
    "repeated rows": lambda n, p, rng: rng.normal(size=(n, p))[rng.integers(n // 2 + 1, size=n)],
    "repeated columns": lambda n, p, rng: rng.normal(size=(n, p))[:, rng.integers(p, size=p)],
}


def generated(seed, families, **fixed):
    """Draw plain columns and a target for them, and then put both in other units and origins."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    family = pick(*families)
    n, p = (rng.integers(1, pick(13, 150 if family == "gaussian" else 60)) for _ in range(2))
    n = n if family == "gaussian" else max(n, 4)
    plain = pick(*ENTRIES.values())(n, p, rng).astype(float)
    plain[rng.random((n, p)) >= pick(1.0, 0.5, 0.1)] = 0

    origins = pick(0, 0, 2**3, 2**10, 2**23) * rng.integers(-1, 2, p)
    scales = 2.0 ** pick(0, 0, -10, 10, -50, 50) * units(p, pick(0, 3, 10), seed=rng)
    X = pick(*STORAGES.values())(((plain + origins) * scales).astype(pick("f8", "f4")))

    settings = {
        "weights": pick(*WEIGHTS),
        "factors": pick(*FACTORS),
        "bounds": pick(*BOUNDS),
        "l1_ratio": pick(1.0, 0.999, 0.5, 0.0),
        "fit_intercept": pick(True, False),
        "standardize": pick(True, False),
        "seed": seed,
    } | fixed
    if family == "gaussian":
        y = response(plain, rng, noise=pick(0.0, 0.3, 10.0))
        problem = posed(X, (y + pick(0, 2**27)) * 2.0 ** pick(0, -30, 30), **settings)
    else:
        y = outcomes(plain, family, classes=pick(2, 3, 4), strength=pick(0.0, 1.0, 4.0), seed=seed)
        problem = posed_glm(X, family, y, offsets=pick(True, False), **settings)

    # Bounds follow the units, or a GLM might have no point at which its mean is finite.
    sizes = np.where(problem.columns.size > 0, problem.columns.size, scales * (1 + abs(origins)))
    unit = 2 ** np.round(np.log2((problem.null_slope or 1) / sizes / p)).astype(float)
    lower, upper = (None if b is None else b * unit for b in (problem.lower, problem.upper))
    weights = problem.sample_weight
    if weights is not None:
        weights = weights ** pick(1, 4) * pick(1.0, 1e-12, 1e12)
    return replace(problem, lower=lower, upper=upper, sample_weight=weights)


def generated_table(seed, families, **fixed):
    """Return a frame of factors, bytes, floats and sparse columns, and a problem on its matrix."""
    rng = np.random.default_rng([seed, 6])

    def pick(*options):
        return options[rng.integers(len(options))]

    n, frame, blocks = rng.integers(4, pick(13, 200)), {}, []
    kinds = pick(["factor"], ["i1"], ["u1"], ["?"], ["factor", "i1", "u1", "?", "f8", "sparse"])
    for j, kind in enumerate(rng.choice(kinds, rng.integers(1, 9))):
        if kind == "factor":  # Its later levels are rare.
            column = pd.Categorical(rng.geometric(pick(0.3, 0.6, 1.0), n).clip(max=6))
        elif kind in ("f8", "sparse"):
            values = rng.normal(size=n) * (rng.random(n) < pick(1.0, 0.2))
            column = values if kind == "f8" else pd.arrays.SparseArray(values, fill_value=0)
        else:
            column = rng.integers(2 if kind == "?" else pick(3, 256), size=n).astype(kind)
        frame[f"c{j}"] = column
        blocks.append(pd.get_dummies(column) if kind == "factor" else np.asarray(column))
    X, family = np.column_stack(blocks).astype(float), pick(*families)

    settings = {
        "weights": pick(*WEIGHTS),
        "factors": pick(*FACTORS),
        "bounds": pick("none", "positive"),
        "l1_ratio": pick(1.0, 0.5, 0.0),
        "fit_intercept": pick(True, False),
        "standardize": pick(True, False),
        "seed": seed,
    } | fixed
    plain = X / np.abs(X).max(axis=0).clip(1)
    if family == "gaussian":
        return pd.DataFrame(frame), posed(X, response(plain, rng), **settings)
    y = outcomes(plain, family, classes=3, strength=1.0, seed=seed)
    return pd.DataFrame(frame), posed_glm(X, family, y, offsets=pick(True, False), **settings)


def with_rounded_constant(problem, seed):
    """Return a column, and the problem with that column constant but for its last bits."""
    rng = np.random.default_rng([seed, 4])
    X = problem.X.toarray() if sparse.issparse(problem.X) else np.array(problem.X)
    # In single precision the last bit of a larger value is a whole number, which counts as data.
    decades, steps = (6, 2) if X.dtype == np.float32 else (10, rng.choice([2, 20, 2000]))
    j, value = rng.integers(X.shape[1]), rng.normal() * 10.0 ** rng.integers(-9, decades)
    value = X.dtype.type(value)
    X[:, j] = value + np.spacing(value) * rng.integers(steps, size=len(X))
    storage = list(STORAGES.values())[rng.integers(len(STORAGES))]
    return j, replace(problem, X=storage(X))


def generated_inverse(seed):
    """Draw an ill-posed ridge problem of any shape and units, and an ordinary alpha for it."""
    rng = np.random.default_rng([seed, 5])
    operator = [*PROBLEMS, *FADING][rng.integers(len(PROBLEMS) + len(FADING))]
    X, y, *_ = observed(operator, *rng.integers(8, 25, 2), 10.0 ** rng.integers(-6, 0), seed)
    X *= 2.0 ** rng.choice([0, -40, 40])
    settings = {"weights": rng.choice(["equal", "uneven"]), "fit_intercept": bool(rng.integers(2))}
    alpha = np.linalg.norm(X, 2) ** 2 * 10.0 ** rng.integers(-5, 2)
    return posed(X, y, l1_ratio=0.0, **settings), alpha


def generated_grid(seed):
    """Return the keywords of an automatic grid, or of alphas that take no notice of the units."""
    rng = np.random.default_rng([seed, 3])
    if rng.integers(2):
        return {"alphas": int(rng.integers(2, 8)), "eps": rng.choice([None, 0.1, 1e-6])}
    return {"alphas": rng.choice([0.0, 1e-12, 1e-4, 0.1, 1.0, 1e6], rng.integers(1, 4), False)}
