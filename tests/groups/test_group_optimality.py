"""Group, sparse-group and multi-task fits of every family meet their optimality conditions."""

import warnings

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from scipy import sparse
from support.problems import correlated
from support.reference_groups import GLMS, generated_groups, path_violation, violation

import regfast

EXACT, TOL = 1e-8, 1e-4

pytestmark = pytest.mark.usefixtures("_serial_blas")


def seeds():
    """Draw any seed in a long campaign, and otherwise the first hundred."""
    is_long = settings.get_current_profile_name() == "long"
    return st.integers(0, 2**32) if is_long else st.sampled_from(range(100))


def assert_optimal(seed, families):
    problem = generated_groups(seed, families)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = regfast.fit_path(**problem, alphas=6, eps=1e-3)
    # A group without a penalty may separate so few rows.
    may_separate = problem["family"] != "gaussian" and not problem["penalty_factor"].all()
    if may_separate and any("no finite optimum" in str(w.message) for w in caught):
        reject()
    assert not caught
    is_exact = problem["family"] == "gaussian" and not sparse.issparse(problem["X"])
    assert path_violation(problem, path) <= (EXACT if is_exact else TOL)


@pytest.mark.native
@given(seeds())
def test_any_path_of_squared_loss_is_exact(seed):
    assert_optimal(seed, ["gaussian"])


@pytest.mark.native
@given(seeds())
def test_any_path_of_a_glm_is_optimal(seed):
    assert_optimal(seed, GLMS)


@pytest.mark.parametrize(("n", "p", "size"), [(400, 60, 5), (40, 600, 200), (60, 300, 3)])
@pytest.mark.parametrize("targets", [1, 3])
def test_correlated_groups_are_exact(n, p, size, targets):
    X, y = correlated(n, p, 0.999)
    Y = y[:, None] + np.random.default_rng(0).normal(size=(n, targets))
    problem = {"X": X, "y": Y, "column_groups": np.arange(p) // size, "multi_task": True}
    path = regfast.fit_path(**problem, alphas=8)
    assert path_violation(problem, path) <= EXACT
    assert list(path.n_nonzero[:2] > 0) == [False, True]
    # The grid starts where the first group is about to enter, and the reference can tell.
    assert violation(problem, path.alphas[0] * 0.999, path.coefs[0], path.intercepts[0]) > TOL


@pytest.mark.parametrize("ratio", [1.0, 0.4])
def test_orthonormal_columns_are_thresholded_and_then_shrunk(ratio):
    rng, groups, alpha = np.random.default_rng(0), np.array([0, 1, 0, 2, 1, 0]), 0.5
    X, effects = np.linalg.qr(rng.normal(size=(30, 6)))[0] * 30**0.5, np.r_[2, 0.3, -1, 3, 0.1, 0.2]
    soft = np.sign(effects) * (np.abs(effects) - alpha * (1 - ratio)).clip(0)
    norms = np.sqrt(np.bincount(groups, soft**2)).clip(1e-300)
    want = soft * (1 - alpha * ratio * np.sqrt(np.bincount(groups)) / norms).clip(0)[groups]
    model = regfast.Lasso(alpha, column_groups=groups, group_ratio=ratio, fit_intercept=False)
    np.testing.assert_allclose(model.fit(X, X @ effects).coef_, want, rtol=1e-10)


@pytest.mark.parametrize("seed", [162, 332, 438])
def test_grouped_classes_without_an_intercept_are_optimal(seed):
    assert_optimal(seed, GLMS)


@pytest.mark.parametrize(
    ("seed", "families"), [(147, ["gaussian"]), (902, ["gaussian"]), (469, GLMS), (1401, GLMS)]
)
def test_a_group_of_more_columns_than_rows_is_optimal(seed, families):
    assert_optimal(seed, families)


def test_unpenalised_columns_of_several_targets_are_optimal():
    assert_optimal(5855, ["gaussian"])


@pytest.mark.parametrize("seed", [1138, 1154])
def test_a_small_alpha_is_reached_from_zero(seed):
    problem = generated_groups(seed, GLMS)
    [largest] = regfast.fit_path(**problem, alphas=1).alphas
    assert path_violation(problem, regfast.fit_path(**problem, alphas=[largest / 1e4])) <= TOL


def test_unpenalised_near_copies_cost_groups_no_more_digits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 12))
    X[:, 1] = X[:, 0] + 1e-6 * rng.normal(size=100)
    y = X.sum(axis=1) + rng.normal(size=100)
    grouped, lasso = (
        regfast.fit_path(X, y, penalty_factor=[0, 0] + [1] * 10, column_groups=groups).kkt.max()
        for groups in (np.arange(12) // 2, None)
    )
    assert grouped <= max(10 * lasso, EXACT)
