"""Large L2 fits, where L-BFGS must do the work, lest Newton's method hide its faults."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from support.certified import assert_close
from support.certified_glm import TIGHT_TOL, certified_glm_path
from support.problems import FAMILIES, STORAGES, documents, outcomes, posed_glm, units
from support.routes import route, traced

import regfast

every_family = pytest.mark.parametrize("family", FAMILIES)


@contextmanager
def by_gradients():
    """Single precision's rounding, which differs by instruction set, may leave one Newton step."""
    with route("quasi-Newton gradients") as counts:
        yield counts
    assert counts["Newton steps"] <= 1


def embeddings(n=700, p=270):
    """Return rows with a falling spectrum and a mean."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(p, p)))[0]
    return rng.normal(size=(n, p)) / np.sqrt(1 + np.arange(p)) @ rotation + rng.normal(size=p) / 10


def ridge_glm(X, family, **settings):
    return posed_glm(X, family, l1_ratio=0.0, **settings)


@pytest.mark.native
@every_family
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("storage", STORAGES)
def test_any_storage(storage, dtype, family):
    X = STORAGES[storage](embeddings().astype(dtype))
    with by_gradients():
        certified_glm_path(ridge_glm(X, family, weights="zeros"), alphas=[1e-2, 1e-4])


@pytest.mark.parametrize("classes", [2, 4, 5, 7, 11, 30])
@by_gradients()
def test_any_number_of_classes(classes):
    certified_glm_path(ridge_glm(embeddings(), "multinomial", classes=classes), alphas=[1e-3])


@every_family
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("unit", [1e-60, 1.0])
def test_columns_in_any_units_with_offsets_and_a_constant(unit, fit_intercept, family):
    X = embeddings()
    y, X[:, 7] = outcomes(X, family), 0
    settings = {"standardize": True, "factors": "uneven", "fit_intercept": fit_intercept}
    problem = ridge_glm(X * units(270, decades=2) * unit, family, y=y, **settings)
    with by_gradients():
        certified_glm_path(problem, alphas=[0.1])


def test_the_leading_directions_keep_the_gradients_few():
    X = embeddings(3000)
    with traced() as counts:
        certified_glm_path(ridge_glm(X, "multinomial", classes=10), alphas=[1e-5])
    assert 0 < counts["quasi-Newton gradients"] < 60


@every_family
def test_a_looser_tolerance_takes_fewer_gradients(family):
    problem, counts = ridge_glm(embeddings(), family), []
    for tol in 1e-1, 1e-4:
        with traced() as count:
            certified_glm_path(problem, tol, alphas=[1e-4])
        counts.append(count["quasi-Newton gradients"])
    assert counts[0] < 0.8 * counts[1]


@every_family
def test_newtons_method_goes_on_past_single_precision(family):
    problem = ridge_glm(embeddings(), family)
    with route("quasi-Newton gradients", "Newton steps"):
        tight = certified_glm_path(problem, TIGHT_TOL, alphas=[1e-3])
    assert_close(certified_glm_path(problem, alphas=[1e-3]).coefs, tight.coefs, 1e-4)


@pytest.mark.native
@every_family
def test_one_hot_factors_need_few_gradients(family):
    rng = np.random.default_rng(0)
    codes = [(size ** rng.random(8000)).astype(int) - 1 for size in (3, 10, 40, 300, 2000)]
    X = sparse.hstack([sparse.eye_array(each.max() + 1, format="csr")[each] for each in codes])
    problem = ridge_glm(X, family, y=outcomes(X, family, strength=0.5, effects=500))
    with route("quasi-Newton gradients", without=["Newton steps"]) as counts:
        certified_glm_path(problem, alphas=[1 / 8000])
    assert counts["quasi-Newton gradients"] < 40


@by_gradients()
def test_indicators_whose_means_only_happen_to_sum_to_one_are_no_factor():
    X = documents(1200, 2000, words=20)[0].tolil()
    X[:, :2] = np.c_[np.arange(1200) % 2, np.arange(1200) % 4 < 2]
    certified_glm_path(ridge_glm(X.tocsc(), "binomial"), alphas=[1e-3])


@pytest.mark.threads
def test_the_number_of_threads_changes_no_bit():
    problem = replace(ridge_glm(embeddings(3000), "multinomial"), standardize=True)
    one, four = (regfast.fit_path(**problem.arguments, alphas=[1e-2], n_jobs=n) for n in (1, 4))
    np.testing.assert_array_equal(one.coefs, four.coefs)


@pytest.mark.native
@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@pytest.mark.parametrize("weights", ["equal", "zeros"])
@pytest.mark.parametrize("storage", ["C", "Fortran", "sparse"])
def test_near_separation_most_gradients_read_only_the_curved_rows(storage, weights, family):
    X = embeddings(2500)
    y = outcomes(X, family, strength=99)
    problem = ridge_glm(STORAGES[storage](X), family, y=y, weights=weights)
    with route("gradients on curved rows") as counts:
        certified_glm_path(problem, alphas=[1e-7])
    assert counts["gradients on curved rows"] > counts["quasi-Newton gradients"]
    assert counts["Newton steps"] <= 1
