"""Every point of a GLM's path is optimal, whatever the storage, weights, penalty and bounds."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support.certified import DEFAULT_TOL, assert_close
from support.certified_glm import (
    TIGHT_TOL,
    assert_newtons_fit,
    assert_objective_of_oracle,
    certified_glm_path,
)
from support.oracle_glm import newton_fit, quasi_newton_fit
from support.problems import (
    BOUNDS,
    FACTORS,
    FAMILIES,
    STORAGES,
    WEIGHTS,
    correlated,
    patchy,
    posed_glm,
)

SHAPES = {"tall": (203, 9), "wide": (75, 90)}
OPTIONS = {
    "shape": SHAPES,
    "storage": STORAGES,
    "dtype": ["float64", "float32"],
    "weights": WEIGHTS,
    "offsets": [False, True],
    "fit_intercept": [True, False],
    "standardize": [False, True],
    "factors": FACTORS,
    "bounds": BOUNDS,
    "l1_ratio": [1.0, 0.4, 0.0],
}

every_family = pytest.mark.parametrize("family", FAMILIES)


def pairwise(options):
    """Return a few combinations in which any two values of different options meet."""
    rng = np.random.default_rng(0)
    choices = {name: list(values) for name, values in options.items()}
    pool = [{name: v[rng.integers(len(v))] for name, v in choices.items()} for _ in range(500)]
    unmet, chosen = [set(combinations(case.items(), 2)) for case in pool], []
    while any(unmet):
        best = np.argmax([len(pairs) for pairs in unmet])
        chosen.append(pool[best])
        unmet = [pairs - unmet[best] for pairs in unmet]
    return chosen


def build(family, shape, storage, dtype, **rest):
    X, _ = patchy(*SHAPES[shape])
    return posed_glm(STORAGES[storage](X.astype(dtype)), family, **rest)


@pytest.mark.native
@every_family
@pytest.mark.parametrize("case", pairwise(OPTIONS), ids=lambda c: "-".join(map(str, c.values())))
def test_kinds_of_data_and_penalty(case, family):
    problem = build(family, **case)
    path = certified_glm_path(problem, alphas=4, eps=0.02)
    assert path.kkt.max() <= DEFAULT_TOL
    assert_objective_of_oracle(problem, path)


@pytest.mark.native
@every_family
@pytest.mark.parametrize("n", [3, 7, 8, 9, 17, 33, 513])
def test_lengths_around_vector_widths_and_panels(n, family):
    for p, storage, dtype in [(1, "C", "f8"), (9, "Fortran", "f4"), (35, "C", "f4")]:
        X = STORAGES[storage](correlated(n, p, seed=n)[0].astype(dtype))
        certified_glm_path(posed_glm(X, family, weights="uneven"), alphas=[0.1, 0.01])


@every_family
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4, 0.0])
def test_a_tight_tolerance_is_met(l1_ratio, shape, family):
    problem = build(family, shape, "C", float, l1_ratio=l1_ratio, weights="uneven", offsets=True)
    certified_glm_path(problem, TIGHT_TOL, alphas=5)


@every_family
@pytest.mark.parametrize("alpha", [0.0, 0.01])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_smooth_fits_are_newtons(fit_intercept, alpha, family):
    options = {"l1_ratio": 0.0, "fit_intercept": fit_intercept, "offsets": True}
    assert_newtons_fit(build(family, "tall", "C", float, weights="zeros", **options), alpha)


@every_family
@pytest.mark.parametrize("offsets", [False, True])
def test_the_grid_starts_where_the_first_column_enters(offsets, family):
    problem = build(family, "tall", "C", float, offsets=offsets, weights="uneven")
    path = certified_glm_path(problem, TIGHT_TOL, alphas=2, eps=1 - 1e-5)
    assert list(path.n_nonzero) == [0, 1]


@every_family
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("unpenalised", [1, 2, 3])
def test_the_grid_starts_with_the_unpenalised_columns_alone(unpenalised, storage, family):
    problem = build(family, "tall", storage, float)
    problem = replace(problem, penalty_factor=1.0 * (np.arange(9) >= unpenalised))
    path = certified_glm_path(problem, DEFAULT_TOL, alphas=3)
    assert not path.coefs[0][..., unpenalised:].any()


@every_family
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_deviance_ratios_compare_with_the_model_of_offsets_and_intercepts(fit_intercept, family):
    problem = build(family, "tall", "C", float, offsets=True, fit_intercept=fit_intercept)
    path = certified_glm_path(problem, TIGHT_TOL, alphas=4)
    blank = replace(problem, X=0 * problem.X)
    null_loss = blank.loss(*newton_fit(blank, 0.0))
    losses = np.array([problem.loss(*fit) for fit in zip(path.coefs, path.intercepts, strict=True)])
    assert_close(path.deviance_ratio, 1 - losses / null_loss, 1e-8)


@every_family
def test_weights_are_repeated_rows(family):
    problem = build(family, "wide", "C", float, weights="zeros", standardize=True, l1_ratio=0.5)
    rows = np.arange(len(problem.y)).repeat(problem.sample_weight.astype(int))
    repeated = replace(problem, X=problem.X[rows], y=problem.y[rows], sample_weight=None)
    got, want = (
        certified_glm_path(each, TIGHT_TOL, alphas=3, eps=0.01) for each in (problem, repeated)
    )
    assert_close(got.alphas, want.alphas)
    assert_close(got.coefs, want.coefs, 1e-6)


@every_family
def test_the_reference_accepts_the_oracles_fit_and_no_other(family):
    problem = build(family, "tall", "C", float, offsets=True, weights="uneven")
    coef, intercept = quasi_newton_fit(problem, 0.02)
    assert problem.violation(0.02, coef, intercept) < 1e-5
    assert problem.violation(0.02, 1.001 * coef, intercept) > 1e-3
    nudge = 1e-3 * np.arange(1, 1 + intercept.size).reshape(intercept.shape)
    assert problem.violation(0.02, coef, intercept + nudge) > 1e-3
