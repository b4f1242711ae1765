"""Degenerate and badly scaled problems reach the optimum at default settings, with no warning."""

import numpy as np
import pytest
from certified import assert_close, certified_model, certified_path, excess_objective
from oracle import exact_fit
from problems import STORAGES, VARIANTS, correlated, duplicated, one_hot, patchy, polynomial, posed
from reference import Problem
from scipy import sparse

import regfast

both_shapes = pytest.mark.parametrize("shape", [(70, 9), (16, 40)], ids=["tall", "wide"])
both_storages = pytest.mark.parametrize("storage", ["C", "sparse"])


def assert_as_good_as_oracle(problem, alpha):
    model = certified_model(problem, alpha)
    assert abs(excess_objective(problem, alpha, model.coef_, model.intercept_)) <= 1e-9
    return model


def assert_same_as_oracle(problem, alpha, limit=1e-9):
    assert_close(certified_model(problem, alpha).coef_, exact_fit(problem, alpha)[0], limit)


@pytest.mark.parametrize("rho", [0.999, 1 - 1e-7, 1 - 1e-13])
@pytest.mark.parametrize("alpha", [1e-3, 1e-9])
@both_shapes
def test_nearly_identical_columns(shape, alpha, rho):
    assert_as_good_as_oracle(Problem(*correlated(*shape, rho, noise=0.01)), alpha)


@pytest.mark.parametrize("alpha", [1e-3, 1e-8, 0.0])
@pytest.mark.parametrize("interval", [(0, 1), (0, 100), (-3, 5)], ids=str)
@pytest.mark.parametrize("degree", [4, 7, 10, 13])
def test_raw_polynomials(degree, interval, alpha):
    assert_as_good_as_oracle(Problem(*polynomial(degree, *interval)), alpha)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("weights", ["equal", "zeros"])
def test_path_over_raw_polynomials_far_from_zero(weights, l1_ratio, storage):
    X, y = polynomial(8, 10, 20)
    problem = posed(STORAGES[storage](X), y, weights=weights, l1_ratio=l1_ratio)
    path = certified_path(problem, alphas=[1e3, 1.0, 1e-3, 1e-6])
    for point in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert abs(excess_objective(problem, *point)) <= 1e-9


DEPENDENT = {
    "duplicates": lambda: duplicated(60, 8),
    "wide duplicates": lambda: duplicated(12, 20),
    "one-hot blocks": lambda: one_hot(90, [2, 3, 5, 8]),
    "wide one-hot blocks": lambda: one_hot(14, [2, 4, 9, 20]),
    "support of size n": lambda: correlated(14, 40, noise=1.0),
    "square": lambda: correlated(20, 20, noise=1.0),
}


@both_storages
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("data", DEPENDENT)
def test_dependent_columns_along_a_path_to_zero(data, variant, storage):
    X, y = DEPENDENT[data]()
    problem = posed(STORAGES[storage](X), y, **VARIANTS[variant])
    certified_path(problem, alphas=np.append(np.geomspace(10, 1e-14, 31), 0))


@pytest.mark.parametrize("alpha", [1e-2, 1e-7, 1e-300, 0.0])
@pytest.mark.parametrize("factors", ["equal", "zeros"])
@pytest.mark.parametrize("data", DEPENDENT)
def test_dependent_columns_from_a_cold_start(data, factors, alpha):
    assert_as_good_as_oracle(posed(*DEPENDENT[data](), factors=factors), alpha)


@pytest.mark.parametrize("alpha", [1e-5, 1e-9])
@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_a_tiny_alpha_picks_the_interpolant_of_least_l1_norm(noise, alpha):
    assert_same_as_oracle(Problem(*correlated(25, 70, noise=noise)), alpha, 1e-7)


@both_shapes
def test_more_unpenalised_columns_than_their_rank(shape):
    X, y = duplicated(*shape)
    factors = (np.arange(X.shape[1]) % 4 == 3).astype(float)
    assert_as_good_as_oracle(Problem(X, y, penalty_factor=factors), 0.01)


@both_shapes
def test_nothing_is_penalised(shape):
    problem = Problem(*correlated(*shape), penalty_factor=np.zeros(shape[1]))
    assert_as_good_as_oracle(problem, 1.0)


@both_shapes
@pytest.mark.parametrize("l1_ratio", [0.0, 0.99])
def test_an_l2_term_shares_a_coefficient_equally_among_copies(l1_ratio, shape):
    X, y = correlated(*shape)
    X = np.hstack([X, X])
    first, second = np.split(certified_model(Problem(X, y, l1_ratio), 1e-3).coef_, 2)
    assert first.any()
    assert_close(first, second, 1e-8)


@both_shapes
@both_storages
@pytest.mark.parametrize("alpha", [0.05, 0.0])
@pytest.mark.parametrize("standardize", [False, True])
def test_constant_columns_get_no_coefficient(standardize, alpha, storage, shape):
    X, y = correlated(*shape)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    X[:, :4] = 0.0, 0.1, -1e9 / 3, 0.7
    weights[0], X[0, 3] = 0, 5
    problem = Problem(STORAGES[storage](X), y, sample_weight=weights, standardize=standardize)
    assert not certified_model(problem, alpha).coef_[:4].any()


@both_shapes
@both_storages
def test_a_constant_column_stands_in_for_a_missing_intercept(storage, shape):
    X, y = correlated(*shape)
    X[:, 0] = 0.7
    problem = Problem(STORAGES[storage](X), y + 10, fit_intercept=False, standardize=True)
    assert_same_as_oracle(problem, 0.05)


@both_shapes
@both_storages
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_target_gives_the_null_model(value, storage, shape):
    X, y = correlated(*shape)
    path = certified_path(posed(STORAGES[storage](X), np.full_like(y, value), weights="uneven"))
    assert not path.coefs.any()
    assert_close(path.intercepts, np.full(len(path.alphas), value), 1e-15)


@both_shapes
@both_storages
def test_a_matrix_of_zeros_gives_the_null_model(storage, shape):
    _, y = correlated(*shape)
    assert not certified_path(Problem(STORAGES[storage](np.zeros(shape)), y)).coefs.any()


@both_shapes
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("variant", ["plain", "weighted"])
@pytest.mark.parametrize("offset", [1e4, 1e8, 1e12])
def test_huge_column_means(offset, variant, storage, shape):
    X, y = correlated(*shape)
    X[:, ::2] += offset
    assert_same_as_oracle(posed(STORAGES[storage](X), y, **VARIANTS[variant]), 0.02)


@both_shapes
@pytest.mark.parametrize("weight_of_gap", [1.0, 1e-12, 0.0])
def test_nearly_full_sparse_columns_with_huge_means(weight_of_gap, shape):
    X, y = correlated(*shape)
    X[:, ::2] += 1e7
    X[3, ::4] = 0
    weights = np.ones(len(y))
    weights[3] = weight_of_gap
    assert_as_good_as_oracle(Problem(sparse.csc_array(X), y, sample_weight=weights), 0.02)


@both_shapes
@both_storages
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
@pytest.mark.parametrize("standardize", [False, True])
def test_columns_in_mixed_units(standardize, l1_ratio, storage, shape):
    X, y = patchy(*shape)
    X *= np.random.default_rng(0).permutation(np.geomspace(1e-9, 1e9, shape[1]))
    problem = Problem(STORAGES[storage](X), y, l1_ratio, standardize=standardize)
    assert_as_good_as_oracle(problem, 0.02)


@both_shapes
@both_storages
def test_weights_and_factors_over_many_orders_of_magnitude(storage, shape):
    X, y = patchy(*shape)
    weights, factors = (np.geomspace(1e-8, 1e8, count) for count in shape)
    problem = Problem(STORAGES[storage](X), y, sample_weight=weights, penalty_factor=factors)
    certified_path(problem, alphas=12, eps=1e-12)


@both_shapes
@both_storages
def test_float32_columns_keep_a_target_with_a_huge_mean(storage, shape):
    X, y = correlated(*shape)
    problem = Problem(STORAGES[storage](X.astype(np.float32)), y + 1e9)
    model = certified_model(problem, 0.05)
    coef, intercept = exact_fit(problem, 0.05)
    assert_close(model.coef_, coef, 1e-6)
    assert float(model.intercept_) == pytest.approx(intercept, abs=1e-4)


@pytest.mark.parametrize("storage", ["C", "Fortran", "sparse"])
def test_float32_sums_over_many_rows_do_not_drift(storage):
    X, y = correlated(200_000, 3)
    X = (X + 1e3).astype(np.float32)
    want = certified_model(Problem(X.astype(float), y), 0.01).coef_
    assert_close(regfast.Lasso(0.01).fit(STORAGES[storage](X), y).coef_, want, 1e-6)


@both_shapes
@both_storages
@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_an_extreme_column_within_the_limits_is_fitted(unit, storage, shape):
    X, y = correlated(*shape)
    X[:, 1] = unit * (X[:, 1] + y)
    problem = Problem(STORAGES[storage](X), y, standardize=True)
    assert certified_path(problem, alphas=5).coefs[-1, 1] > 0


@both_shapes
@both_storages
@pytest.mark.parametrize(("unit", "standardize"), [(1e160, False), (1e300, True), (1e-170, True)])
def test_a_column_whose_square_is_out_of_range_is_refused(unit, standardize, storage, shape):
    X, y = correlated(*shape)
    X[:, 5] *= unit
    with pytest.raises(ValueError, match=r"(?i)column 5\b"):
        regfast.fit_path(STORAGES[storage](X), y, standardize=standardize)


@both_shapes
@both_storages
def test_a_vanishing_column_is_harmless_under_a_penalty_but_refused_without(storage, shape):
    X, y = correlated(*shape)
    X[:, 5] *= 1e-200
    X = STORAGES[storage](X)
    assert not certified_path(Problem(X, y), alphas=5).coefs[:, 5].any()
    with pytest.raises(ValueError, match=r"(?i)column 5\b"):
        regfast.fit_path(X, y, penalty_factor=(np.arange(shape[1]) != 5).astype(float))
