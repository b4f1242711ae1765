"""Ridge on problems large enough for panels, threads and conjugate gradients."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse
from support.certified import DEFAULT_TOL, EXACT, assert_close
from support.certified_ridge import CLOSE, fitted, fitted_path, ridge_problem, violation
from support.problems import STORAGES, correlated, documents, polynomial, units
from support.routes import route

import regfast

SETTINGS = {
    "plain": {},
    "weighted": {"weights": "zeros", "factors": "zeros", "standardize": True},
}


def hat_diagonal(problem, alpha):
    """Return the leverages by LAPACK's QR of X stacked on the penalty."""
    n, p = problem.X.shape
    roots = np.sqrt(np.ones(n) if problem.sample_weight is None else problem.sample_weight)
    penalty = np.eye(p, p + 1) * np.sqrt(alpha * problem.ridge_factors.astype(float))[:, None]
    stacked = np.vstack([roots[:, None] * np.column_stack([problem.X, np.ones(n)]), penalty])
    return np.sum(np.linalg.qr(stacked)[0][:n] ** 2, axis=1)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", [(1301, 35), (67, 530)], ids=["tall", "wide"])
def test_dense_paths_of_many_panels(shape, settings):
    problem = ridge_problem(*correlated(*shape), **SETTINGS[settings])
    alphas = [300.0, 1.0]
    diagonals = [hat_diagonal(problem, alpha) for alpha in alphas]
    for store in STORAGES.values():
        stored = replace(problem, X=store(problem.X))
        path = fitted_path(stored, alphas)
        for k, (alpha, leverages) in enumerate(zip(alphas, diagonals, strict=True)):
            assert violation(problem, alpha, path.coefs[k], path.intercepts[k]) <= EXACT
            assert_close(path.leverage(stored.X, alpha, problem.sample_weight), leverages)
            residuals = problem.y - path.intercepts[k] - problem.X @ path.coefs[k]
            loo = np.average((residuals / (1 - leverages)) ** 2, weights=problem.sample_weight)
            assert [path.loo[k], path.dof[k]] == pytest.approx([loo, leverages.sum()], rel=CLOSE)


@pytest.mark.parametrize("storage", ["C", "Fortran"])
def test_tall_float32_with_a_large_mean(storage):
    X, y = correlated(200_000, 3)
    X = STORAGES[storage]((X + 1e4).astype(np.float32))
    centred = X - X.mean(axis=0, dtype=float)
    coef = np.linalg.solve(centred.T @ centred + np.eye(3), centred.T @ (y - y.mean()))
    for model in regfast.Ridge(1.0), regfast.RidgeCV([1.0]):
        assert_close(model.fit(X, y).coef_, coef, np.finfo(np.float32).eps)


@cache
def large_sparse(shape):
    return documents(*{"tall": (9000, 5000), "wide": (5000, 12_000)}[shape], words=12, noise=1.0)


def gradient(problem, alpha, coef, intercept):
    ridge = alpha / problem.total_weight * problem.ridge_factors
    return problem.columns.transposed_times(problem.slopes(coef, intercept)) + ridge * coef


@pytest.mark.native
@pytest.mark.parametrize("decades", [0, 8], ids=["like units", "mixed units"])
@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_conjugate_gradients(shape, settings, decades):
    X, y = large_sparse(shape)
    scales = np.ones(X.shape[1])
    scales[::100] = units(len(scales[::100]), decades)
    problem = ridge_problem(X @ sparse.diags_array(scales), y, **SETTINGS[settings])
    with route("ridge.conjugate_gradients", without=["ridge.primal", "ridge.dual"]):
        model = fitted(regfast.Ridge, problem, alpha=10.0)
    fit = 10.0, model.coef_, model.intercept_
    alpha_max = np.abs(gradient(problem, 0, np.zeros(X.shape[1]), problem.null_predictor)).max()
    assert np.abs(gradient(problem, *fit)).max() <= 1e-8 * alpha_max
    assert violation(problem, *fit) <= DEFAULT_TOL  # This one sees the columns in small units.


THREADED = {
    "tall": partial(correlated, 20_000, 50),
    "wide": partial(correlated, 120, 5000),
    "ill-conditioned": partial(polynomial, 13, 0, 100, n=20_000),
    "sparse": partial(documents, 6000, 200),
}


def assert_same_bits_on_any_cores(compute, monkeypatch):
    def on(cores):
        monkeypatch.setattr(regfast._base.threads, "thread_count", lambda n_jobs: cores)
        return np.hstack([np.ravel(part) for part in compute()])

    alone = on(1)
    for cores in 2, 5:
        np.testing.assert_array_equal(on(cores), alone)


@pytest.mark.native
@pytest.mark.threads
@pytest.mark.parametrize("data", THREADED)
def test_the_thread_count_changes_no_bit(data, monkeypatch):
    problem = ridge_problem(*THREADED[data](), weights="uneven")

    def compute():
        model, path = fitted(regfast.Ridge, problem), fitted_path(problem, 20)
        return model.coef_, model.intercept_, path.alphas, path.coefs, path.dof, path.loo, path.gcv

    assert_same_bits_on_any_cores(compute, monkeypatch)


@pytest.mark.threads
@pytest.mark.parametrize("targets", [2, 7, 45])
@pytest.mark.parametrize("storage", ["C", "Fortran", "sparse"])
@pytest.mark.parametrize("shape", [(2100, 130), (140, 2100)], ids=["tall", "wide"])
def test_products_with_blocks_of_targets(shape, storage, targets, monkeypatch):
    """A near copy and a huge column make both sides refine, by products with X and X.T."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * (rng.random(shape) < 0.2)
    X[:, 0] += 1e3
    X[:, 1] = X[:, 2] + 1e-4 * X[:, 1]
    X[:, 3] *= 1e5
    Y = rng.normal(size=(len(X), targets))
    # Unless the huge column comes first, LAPACK's own error is as large as the tolerance.
    U, s, Vt = np.linalg.svd(np.roll(X - X.mean(axis=0), -3, axis=1), full_matrices=False)
    fits = U * (s**2 / (s**2 + 1e-6)) @ (U.T @ (Y - Y.mean(axis=0))) + Y.mean(axis=0)
    stored = STORAGES[storage](X)
    with route("ridge.primal.refinement" if len(Vt) == shape[1] else "ridge.dual.heavy_columns"):
        model = regfast.Ridge(1e-6).fit(stored, Y)
    np.testing.assert_allclose(X @ model.coef_.T + model.intercept_, fits, atol=1e-8)
    assert_same_bits_on_any_cores(lambda: [regfast.Ridge(1e-6).fit(stored, Y).coef_], monkeypatch)


@pytest.mark.threads
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_the_thread_count_changes_no_bit_of_conjugate_gradients(shape, monkeypatch):
    X, y = large_sparse(shape)
    assert_same_bits_on_any_cores(lambda: [regfast.Ridge().fit(X, y).coef_], monkeypatch)
