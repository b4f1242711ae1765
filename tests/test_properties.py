"""Every generated problem is solved, or is refused or warned of for a reason that holds.

A long campaign, which any other seed makes a new one:

    python -m pytest tests/test_properties.py --hypothesis-profile=long --hypothesis-seed=1
"""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.certified import DEFAULT_TOL, EXACT, certified_model, certified_path, excess_objective
from support.certified_cv import blocks, oracle_refit, refitted_errors, standard_error
from support.certified_glm import assert_no_hidden_gain
from support.certified_ridge import CLOSE, assert_small, fit_errors, fitted, fitted_path, violation
from support.generated import (
    generated,
    generated_grid,
    generated_inverse,
    generated_table,
    with_rounded_constant,
)
from support.ill_conditioned import ill_conditioned
from support.oracle import exact_ridge
from support.problems import FAMILIES
from support.separation import agrees_on_optimum
from support.strategies import one_of, tied_glms, tied_problems

import regfast

alphas = one_of(0.0, 1e-12, 1e-4, 0.1, 0.25, 0.5, 1.0, 1e6)
LARGEST_EXACT_STEP = 30  # coefficients, for the time that 150 digits take
RIDGE_ALPHAS = 0.0, 1e-30, 1e-12, 1e-4, 1.0, 1e6

pytestmark = pytest.mark.usefixtures("_serial_blas")


def seeds():
    """Draw any seed in a long campaign, and otherwise the first hundred."""
    is_long = settings.get_current_profile_name() == "long"
    return st.integers(0, 2**32) if is_long else st.sampled_from(range(100))


@pytest.mark.native
@given(seeds())
def test_any_path_of_squared_loss_is_exact(seed):
    certified_path(generated(seed, ["gaussian"]), **generated_grid(seed))


@given(tied_problems())
def test_the_automatic_path_is_optimal(problem):
    assert len(certified_path(problem, alphas=7).alphas) == 7


@given(tied_problems(), st.lists(alphas, min_size=1, max_size=5, unique=True))
def test_any_alphas_are_optimal(problem, alphas):
    path = certified_path(problem, alphas=alphas)
    np.testing.assert_array_equal(path.alphas, sorted(alphas, reverse=True))


@given(tied_problems().filter(lambda p: p.X.dtype == float and p.null_loss > 1e-9), alphas)
def test_no_model_is_better_than_the_fitted_one(problem, alpha):
    model = certified_model(problem, alpha)
    assert excess_objective(problem, alpha, model.coef_, model.intercept_) <= 1e-9


@given(tied_problems(bounds=one_of("none", "positive", "box")))
def test_the_fit_improves_as_alpha_falls(problem):
    ratio = certified_path(problem, alphas=10).deviance_ratio
    assert np.all(np.diff(ratio) >= -1e-12)
    assert ratio[0] >= -1e-12
    assert ratio[-1] <= 1 + 1e-12


def assert_optimal_or_warned(problem, grid):
    """Return the path, and the one warning that there must be if it has not converged."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = regfast.fit_path(**problem.arguments, **grid)
    assert len(caught) == (not path.converged.all())
    for k, point in enumerate(zip(path.alphas, path.coefs, path.intercepts, strict=True)):
        assert not path.converged[k] or problem.violation(*point) <= DEFAULT_TOL
    return path, "".join(str(each.message) for each in caught)


def assert_solved(problem, grid):
    """Require the optimum at every alpha that has one, and at the others a warning that says so."""
    path, message = assert_optimal_or_warned(problem, grid)
    assert "fell short" not in message
    for alpha, converged in zip(path.alphas[[0, -1]], path.converged[[0, -1]], strict=True):
        assert agrees_on_optimum(problem, alpha, has_none=not converged)
    if path.converged[-1] and path.coefs[-1].size <= LARGEST_EXACT_STEP:
        assert_no_hidden_gain(problem, path.alphas[-1], path.coefs[-1], path.intercepts[-1])


# The fit is optimal to within rounding, but its path has left the separating rows without slopes.
UNSEEN_SEPARATION = 64


@pytest.mark.native
@given(seeds())
def test_any_glm_is_solved(seed):
    assume(seed != UNSEEN_SEPARATION)
    assert_solved(generated(seed, FAMILIES), generated_grid(seed))


@pytest.mark.xfail(strict=True, reason="No warning that the last alpha has no finite optimum.")
def test_the_glm_whose_separation_is_unseen():
    assert_solved(generated(UNSEEN_SEPARATION, FAMILIES), generated_grid(UNSEEN_SEPARATION))


@given(seeds())
def test_any_glm_on_ill_conditioned_columns_is_solved(seed):
    assert_solved(ill_conditioned(seed, FAMILIES), generated_grid(seed))


@given(seeds())
def test_any_penalised_glm_is_optimal(seed):
    problem = generated(seed, FAMILIES, fit_intercept=True, bounds="none", factors="uneven")
    # The reference holds the intercept to the L1 penalty, which on tiny columns is mere rounding.
    assume(problem.columns.size.max() > 1e-6)
    assert assert_optimal_or_warned(problem, {"alphas": 2 + seed % 6})[1] == ""


@pytest.mark.native
@given(seeds())
def test_any_path_on_factors_and_bytes_is_optimal_for_their_matrix(seed):
    frame, problem = generated_table(seed, ["gaussian", *FAMILIES], factors="uneven")
    path = regfast.fit_path(**problem.arguments | {"X": frame}, alphas=2 + seed % 6)
    limit = EXACT if path.family == "gaussian" else DEFAULT_TOL
    for point in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        assert problem.violation(*point) <= limit
    want = path.intercepts + np.tensordot(problem.X, path.coefs, (1, -1))
    got = path.decision_function(frame, offset=np.zeros_like(want[:, 0]))
    np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9)


@given(tied_glms(), st.lists(one_of(1e-6, 1e-3, 0.1, 0.5, 1e6), min_size=1, unique=True))
def test_a_glm_among_ties_is_optimal(problem, alphas):
    certified_path(problem, DEFAULT_TOL, alphas=alphas)


def ridge_fits(problem, alpha):
    """Return the path at one alpha, and the coefficients and intercepts of it and of `Ridge`."""
    path, model = fitted_path(problem, [alpha]), fitted(regfast.Ridge, problem, alpha=alpha)
    return path, [(path.coefs[0], path.intercepts[0]), (model.coef_, model.intercept_)]


@pytest.mark.native
@given(seeds())
def test_any_ridge_is_exact(seed):
    problem = generated(seed, ["gaussian"], bounds="none", l1_ratio=0.0)
    alpha = RIDGE_ALPHAS[seed % len(RIDGE_ALPHAS)]
    for fit in ridge_fits(problem, alpha)[1]:
        assert violation(problem, alpha, *fit) <= EXACT


@given(seeds())
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_no_alpha_spoils_an_ordinary_one_of_an_ill_posed_problem(seed):
    problem, alpha = generated_inverse(seed)
    path = fitted_path(problem, alpha * np.geomspace(1, 1e-60, 1 + seed % 20))
    assert path.converged[0]
    exact = exact_ridge(problem, alpha)
    assert_small(fit_errors(problem, path.coefs[0], path.intercepts[0], exact), CLOSE, alpha)


@given(seeds())
def test_a_column_that_is_constant_but_for_rounding_has_no_effect(seed):
    plain = generated(seed, ["gaussian"], bounds="none", fit_intercept=True)
    column, problem = with_rounded_constant(plain, seed)
    assert not certified_path(problem, **generated_grid(seed)).coefs[:, column].any()
    problem, alpha = replace(problem, l1_ratio=0.0), RIDGE_ALPHAS[seed % len(RIDGE_ALPHAS)]
    for coef, intercept in ridge_fits(problem, alpha)[1]:
        assert coef[column] == 0
        assert violation(problem, alpha, coef, intercept) <= EXACT


@given(tied_problems(bounds=st.just("none"), l1_ratio=st.just(0.0)), one_of(*RIDGE_ALPHAS))
def test_ridge_among_ties_has_the_oracles_fit(problem, alpha):
    exact, (path, fits) = exact_ridge(problem, alpha), ridge_fits(problem, alpha)
    # Columns that are unpenalised and dependent may share their effect in any way.
    unique = problem.ridge_factors > 0
    for coef, intercept in fits:
        assert violation(problem, alpha, coef, intercept) <= EXACT
        limit = (CLOSE + np.finfo(coef.dtype).eps) * max(1, np.abs(exact.coef).max())
        np.testing.assert_allclose(coef[unique], exact.coef[unique], rtol=0, atol=limit)
    assert path.dof[0] == pytest.approx(exact.dof, abs=CLOSE)


@st.composite
def validations(draw):
    """Draw a problem and any lists of its rows. An L2 term makes each fit unique."""
    positive, l1_ratio = one_of("equal", "uneven"), one_of(0.9, 0.5, 0.0)
    kinds = {"weights": positive, "factors": positive, "l1_ratio": l1_ratio}
    problem = draw(tied_problems(rows=(2, 24), columns=(1, 6), **kinds))
    n = len(problem.y)
    rows = st.lists(st.integers(0, n - 1), min_size=1, max_size=2 * n).map(np.array)
    partitions = st.integers(2, min(n, 4)).map(lambda folds: blocks(n, folds))
    return problem, draw(partitions | st.lists(st.tuples(rows, rows), min_size=2, max_size=3))


@given(validations())
def test_any_splits_give_the_oracles_errors(validation):
    (problem, splits), alphas = validation, [1.0, 0.25, 0.01]
    result = regfast.cv_path(**problem.arguments, cv=splits, alphas=alphas)
    want = refitted_errors(problem, splits, alphas, oracle_refit)
    # The data are small whole numbers, so an error that is exactly zero has a scale.
    np.testing.assert_allclose(result.fold_errors, want, rtol=1e-8, atol=1e-20)
    weights = np.ones(len(problem.y)) if problem.sample_weight is None else problem.sample_weight
    se = standard_error(result.fold_errors, splits, weights)
    np.testing.assert_allclose(result.se, se, rtol=1e-6, atol=1e-12)


@given(seeds(), one_of(*FAMILIES))
def test_a_fold_counts_only_if_it_trains_on_an_outcome_that_it_tests(seed, family):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(12, 2)), np.r_[0, 1, rng.choice(3, 10, p=[0.7, 0.2, 0.1])]
    y = y % 2 if family == "binomial" else y
    splits = [(range(12), range(12)), *(np.split(rng.permutation(12), [4]) for _ in range(3))]
    counted, is_whole = [], True
    for train, test in splits:
        seen = set(y[train])
        scorable = np.isin(y[test], [*seen]) & (len(seen) > 1)
        scorable = np.full(len(test), seen != {0}) if family == "poisson" else scorable
        counted.append(scorable.any())
        is_whole &= scorable.all()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = regfast.cv_path(X, y, family=family, cv=splits, alphas=[0.1])
    assert len(caught) == (not is_whole)
    np.testing.assert_array_equal(np.isfinite(result.fold_errors[0]), counted)


@given(seeds(), one_of(2.0**-40, 2.0**40))
def test_a_ridge_grid_takes_no_notice_of_the_units_of_y(seed, unit):
    problem = generated(seed, ["gaussian"], bounds="none", l1_ratio=0.0)
    scaled = replace(problem, y=unit * problem.y)
    want = regfast.fit_path(**problem.arguments, alphas=3).alphas
    np.testing.assert_allclose(certified_path(scaled, alphas=3).alphas, want, rtol=1e-9)


@pytest.mark.native
@given(seeds(), one_of(0.0, 0.5, 1.0))
def test_an_automatic_grid_reaches_the_error_of_least_squares(seed, l1_ratio):
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(200, 3))
    y, X = Z[:, 1] + 0.3 * rng.normal(size=200), Z * 10.0 ** rng.integers(-6, 7, 3)
    X[:, 1] = X[:, 0] + Z[:, 1] * X[:, 0].std() * 10.0 ** -rng.integers(8)
    folds = np.arange(200) % 4
    fits = [np.linalg.lstsq(Z[folds != k], y[folds != k])[0] for k in range(4)]
    want = np.mean((y - np.sum(Z * np.array(fits)[folds], axis=1)) ** 2)
    assert regfast.cv_path(X, y, l1_ratio=l1_ratio, cv=folds, alphas=20).mean.min() < 1.1 * want


@given(seeds(), one_of(np.nan, np.inf, -np.inf), st.data())
def test_a_value_that_is_not_finite_is_refused_with_its_position(seed, value, data):
    problem = generated(seed, ["gaussian", *FAMILIES])
    row, column = (data.draw(st.integers(0, size - 1)) for size in problem.X.shape)
    X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.tolil()
    X[row, column] = value
    with pytest.raises(ValueError, match=rf"\bX\b.*row {row}, column {column}\b"):
        regfast.fit_path(**replace(problem, X=X).arguments, alphas=3)
