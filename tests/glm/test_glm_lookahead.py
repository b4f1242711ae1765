"""Paths whose alphas share their passes over X, with few Newton steps to hide a fault."""

import numpy as np
import pytest
from scipy import sparse
from support.certified import DEFAULT_TOL, assert_close
from support.certified_glm import TIGHT_TOL, certified_glm_path
from support.problems import (
    FAMILIES,
    STORAGES,
    VARIANTS,
    correlated,
    documents,
    outcomes,
    patchy,
    posed_glm,
)
from support.routes import route
from support.streamed import watched

import regfast

SHARED = "passes shared by alphas", "trials of alphas"

every_family = pytest.mark.parametrize("family", FAMILIES)


def shuffled_rows(X):
    """Return CSR whose entries are in no order within a row."""
    X = sparse.csr_array(X)
    order = np.lexsort((np.random.default_rng(0).random(X.nnz), X.tocoo().row))
    return sparse.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)


BY_ROWS = {"CSR": sparse.csr_array, "unsorted CSR": shuffled_rows}
SPARSE = BY_ROWS | {"CSC": sparse.csc_array}


def tall(family, **settings):
    return posed_glm(correlated(900, 12)[0], family, **settings)


def text(family, store=sparse.csr_array, **settings):
    return posed_glm(store(documents(500, 900, words=15)[0]), family, l1_ratio=0.0, **settings)


@pytest.mark.native
@every_family
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("storage", STORAGES | BY_ROWS)
def test_any_storage_of_tall_data(storage, dtype, family):
    X = (STORAGES | BY_ROWS)[storage](patchy(701, 11)[0].astype(dtype))
    with route(*SHARED, "whole Hessian") as counts:
        certified_glm_path(posed_glm(X, family, weights="zeros", offsets=True), alphas=20)
    assert counts["Newton steps"] < 10


@every_family
@pytest.mark.parametrize("l1_ratio", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("variant", VARIANTS)
@route(*SHARED)
def test_any_penalty(variant, l1_ratio, family):
    certified_glm_path(tall(family, l1_ratio=l1_ratio, **VARIANTS[variant]), alphas=12)


@pytest.mark.native
@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("storage", SPARSE)
def test_any_storage_of_text_under_an_l2_penalty(storage, dtype, family):
    problem = text(family, lambda X: SPARSE[storage](X.astype(dtype)), weights="zeros")
    with route(*SHARED, without=["whole Hessian"]) as counts:
        certified_glm_path(problem, alphas=np.geomspace(0.1, 1e-3, 8))
    assert counts["trials of alphas"] > 2 * counts["passes shared by alphas"]
    assert counts["Newton steps"] < 4


@pytest.mark.native
@pytest.mark.parametrize("storage", SPARSE)
@pytest.mark.parametrize(("shape", "l1_ratio"), [((2000, 20, 3), 1.0), ((500, 900, 15), 0.0)])
@route(*SHARED)
def test_a_huge_mean_among_sparse_columns(shape, l1_ratio, storage):
    X, stamps = documents(*shape)[0], np.random.default_rng(0).normal(1e6, 1, (shape[0], 1))
    y, X = outcomes(X, "binomial"), SPARSE[storage](sparse.hstack([X, stamps]))
    certified_glm_path(posed_glm(X, "binomial", y, l1_ratio=l1_ratio), alphas=8)


GRIDS = {
    "repeated": [0.1, 0.1, 0.03, 0.03, 0.03, 0.01, 0.001, 0.001],
    "down to zero": [0.1, 0.03, 0.01, 0.003, 0.001, 0.0],
    "coarse": [1, 1e-2, 1e-4, 1e-6],
}


@every_family
@pytest.mark.parametrize("tol", [0.1, DEFAULT_TOL, TIGHT_TOL])
@pytest.mark.parametrize("grid", GRIDS)
@route(*SHARED)
def test_any_grid_and_tolerance(grid, tol, family):
    certified_glm_path(tall(family, l1_ratio=0.5), tol, alphas=GRIDS[grid])


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
@route(*SHARED)
def test_nearly_separable_classes(family):
    X = correlated(900, 12)[0]
    problem = posed_glm(X, family, outcomes(X, family, strength=50))
    certified_glm_path(problem, alphas=np.geomspace(0.1, 1e-6, 25))


@pytest.mark.native
@route(*SHARED)
def test_a_path_may_end_with_alphas_still_in_the_window():
    problem = tall("binomial")
    short, whole = (certified_glm_path(problem, alphas=40, max_nonzero=k) for k in (6, None))
    assert 3 < len(short.alphas) < len(whole.alphas)
    assert_close(short.coefs, whole.coefs[: len(short.alphas)], 1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [1, 3, 30])
@pytest.mark.parametrize("pose", [tall, text])
def test_few_iterations_claim_no_more_than_they_reach(pose, max_iter):
    problem = pose("binomial")
    with route(*SHARED):
        path = regfast.fit_path(**problem.arguments, alphas=GRIDS["repeated"], max_iter=max_iter)
    points = zip(path.alphas, path.coefs, path.intercepts, strict=True)
    violations = np.array([problem.violation(*point) for point in points])
    assert np.isfinite(violations).all()
    assert (violations[path.converged] <= DEFAULT_TOL).all()


def test_a_hundred_alphas_take_fewer_passes_than_that():
    with route(*SHARED) as counts:
        certified_glm_path(posed_glm(correlated(5000, 30)[0], "binomial"), alphas=100)
    assert counts["passes shared by alphas"] + 2 * counts["Newton steps"] + counts["Hessians"] < 100


@pytest.mark.usefixtures("_dask_in_this_thread")
def test_a_hundred_alphas_read_a_chunk_a_few_dozen_times():
    problem, reads = posed_glm(correlated(5000, 30)[0], "binomial"), []
    X = watched(problem.X, reads.append, (2000, 3000))
    with route(*SHARED):
        path = regfast.fit_path(X, problem.y, family="binomial", alphas=100)
    assert len(path.alphas) == 100
    assert reads.count(0) < 36
    for point in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert problem.violation(*point) <= DEFAULT_TOL


@pytest.mark.threads
@pytest.mark.parametrize("storage", ["dense", "text"])
@route(*SHARED)
def test_the_number_of_threads_changes_no_bit(storage):
    X = correlated(20000, 30)[0] if storage == "dense" else documents(6000, 9000)[0].tocsr()
    problem = posed_glm(X, "binomial", l1_ratio=float(storage == "dense"))
    one, two = (regfast.fit_path(**problem.arguments, alphas=8, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(one.coefs, two.coefs)


def test_a_tolerance_near_rounding_is_met_as_it_is_by_one_fit():
    X = np.ascontiguousarray(correlated(400, 12, seed=431)[0])
    settings = {"weights": "uneven", "factors": "uneven", "offsets": True, "standardize": True}
    y = outcomes(X, "multinomial", strength=30, seed=431)
    problem = posed_glm(
        X, "multinomial", y, seed=431, l1_ratio=0.01, fit_intercept=False, **settings
    )
    certified_glm_path(problem, 1e-8, alphas=[1, 1e-2, 1e-4, 1e-5, 1e-6])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_one_iteration_leaves_the_grid_finite():
    X, stamps = documents(100, 150, words=15, seed=2)[0], np.random.default_rng(0).normal(size=100)
    y, X = outcomes(X, "poisson", seed=2), sparse.hstack([X, 1e3 + stamps[:, None]], format="csc")
    settings = {"offsets": True, "factors": "zeros", "standardize": True}
    problem = posed_glm(X, "poisson", y, seed=2, l1_ratio=0.0, **settings)
    path = regfast.fit_path(**problem.arguments, alphas=20, max_iter=1, tol=0.1)
    assert np.isfinite(path.alphas).all()
