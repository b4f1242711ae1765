"""Targets that share the products of conjugate gradients each reach their own optimum."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from support.certified import DEFAULT_TOL, assert_close
from support.certified_ridge import fitted, ridge_problem, violation
from support.problems import documents, outcomes
from support.routes import route
from threadpoolctl import threadpool_limits

from regfast import Ridge, RidgeClassifier

SHAPES = {"tall": (7000, 5000), "wide": (5000, 7000)}


def iterating():
    return route("ridge.conjugate_gradients", without=["ridge.primal", "ridge.dual"])


def text_and_targets(shape, count):
    """Return targets in units far apart, so that no one scale suits them all."""
    X, rng = documents(*SHAPES[shape], words=8)[0], np.random.default_rng(0)
    Y = X @ rng.normal(size=(X.shape[1], count)) + rng.normal(size=(X.shape[0], count))
    return X, Y * 10.0 ** rng.integers(-6, 7, count)


def assert_optimal(problem, alphas, model):
    Y = problem.y
    coefs, intercepts = np.atleast_2d(model.coef_), np.broadcast_to(model.intercept_, Y.shape[1])
    for y, *fit in zip(Y.T, np.broadcast_to(alphas, Y.shape[1]), coefs, intercepts, strict=True):
        assert violation(replace(problem, y=y), *fit) <= DEFAULT_TOL


@pytest.mark.native
@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 9, 30])
@pytest.mark.parametrize(("shape", "storage"), [("tall", "csc"), ("wide", "csr")])
def test_any_number_of_targets_with_one_of_zeros(shape, storage, count):
    X, Y = text_and_targets(shape, count)
    Y[:, 1:2] = 0
    problem = ridge_problem(X.asformat(storage), Y, weights="zeros")
    with iterating():
        model = fitted(Ridge, problem, alpha=3.0)
    assert_optimal(problem, 3.0, model)
    assert not np.atleast_2d(model.coef_)[1:2].any()


@pytest.mark.parametrize("shape", SHAPES)
def test_an_alpha_for_each_target_beside_a_huge_mean_and_unpenalised_columns(shape):
    X, Y = text_and_targets(shape, 7)
    X = sparse.hstack([X, np.random.default_rng(1).normal(1e6, 1, (len(Y), 1))], format="csr")
    problem, alphas = ridge_problem(X, Y, factors="zeros"), np.array([3, 30, 3, 3, 30, 300, 3.0])
    with iterating():
        assert_optimal(problem, alphas, fitted(Ridge, problem, alpha=alphas))


def test_a_tiny_alpha():
    rng = np.random.default_rng(0)
    X = sparse.random_array((5000, 2500), density=0.004, format="csr", random_state=rng)
    problem = ridge_problem(X, rng.normal(size=(5000, 3)))
    with iterating():
        assert_optimal(problem, 1e-10, fitted(Ridge, problem, alpha=1e-10))


def test_each_class_is_fitted_as_it_is_alone():
    X = documents(*SHAPES["wide"], words=8)[0].tocsr()
    y = outcomes(X, "multinomial", classes=11)
    with iterating():
        model = RidgeClassifier(3.0).fit(X, y)
        alone = [Ridge(3.0).fit(X, np.where(y == k, 1.0, -1.0)).coef_ for k in range(11)]
    assert_close(model.coef_, np.array(alone), 1e-5)


@pytest.mark.threads
def test_the_number_of_threads_changes_no_bit():
    X, Y = text_and_targets("wide", 11)
    with iterating():
        many = Ridge(3.0).fit(X, Y)
        with threadpool_limits(1):
            one = Ridge(3.0).fit(X, Y)
    np.testing.assert_array_equal(one.coef_, many.coef_)
