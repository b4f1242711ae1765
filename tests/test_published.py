"""Published results, and optimal paths on real data. Skipped where the data sets are missing."""

import numpy as np
import pytest
from certified import DEFAULT_TOL, certified_path
from reference import Problem
from scipy import sparse

import regfast


@pytest.mark.parametrize(
    ("alpha", "intercept", "coef", "test_error"),
    [
        (0.2091, 2.468, [0.533, 0.169, 0, 0.002, 0.094, 0, 0, 0], 0.479),
        (0.0, 2.465, [0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], 0.521),
    ],
    ids=["lasso", "least squares"],
)
def test_prostate_table_in_elements_of_statistical_learning(
    real_data, alpha, intercept, coef, test_error
):
    data = real_data("prostate")
    X, y, train = data["X"], data["y"], data["train"].astype(bool)
    X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    model = regfast.Lasso(alpha, standardize=True).fit(X[train], y[train])
    error = np.mean((y[~train] - model.predict(X[~train])) ** 2)
    got = [model.intercept_, *model.coef_, error]
    assert got == pytest.approx([intercept, *coef, test_error], abs=5e-4)
    np.testing.assert_array_equal(model.coef_ == 0, np.equal(coef, 0))


def test_longley_has_nists_certified_coefficients(real_data):
    data = real_data("longley")
    model = regfast.Lasso(0.0).fit(data["X"], data["y"])
    np.testing.assert_allclose(model.coef_, data["certified_coef"], rtol=1e-9)
    np.testing.assert_allclose(model.intercept_, data["certified_intercept"], rtol=1e-9)


def test_riboflavin_has_the_grid_and_supports_of_converged_glmnet(real_data):
    data = real_data("riboflavin")
    path = certified_path(Problem(data["X"], data["y"], standardize=True))
    assert path.alphas[[0, 41, 59]] == pytest.approx([0.59341625, 0.08812043, 0.03814523], abs=1e-8)
    assert list(path.n_nonzero[[41, 59]]) == [27, 41]


def test_riboflavin_has_the_cross_validation_of_converged_glmnet(real_data):
    data = real_data("riboflavin")
    folds = np.arange(len(data["y"])) % 10
    result = regfast.cv_path(data["X"], data["y"], cv=folds, eps=0.01, standardize=True)
    assert (result.alpha_min, result.alpha_1se) == tuple(result.alphas[[59, 41]])
    assert result.alphas[[0, 59, 41]] == pytest.approx(
        [0.59341625, 0.03814523, 0.08812043], abs=1e-8
    )
    # glmnet's fits stop at a threshold of 1e-15 on squared steps, which leaves it about six digits.
    assert [result.mean[59], result.se[59]] == pytest.approx([0.20306467, 0.062225983], rel=1e-6)
    assert list(result.path.n_nonzero[[59, 41]]) == [41, 27]


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", ["ames", "chicago", "gasoline", "golub", "hitters", "tecator"])
def test_dense_paths_are_exact(real_data, name, standardize):
    data = real_data(name)
    certified_path(Problem(data["X"], data["y"], standardize=standardize), alphas=20, eps=1e-5)


@pytest.mark.parametrize("name", ["imdb", "sms_spam"])
def test_sparse_paths_meet_the_tolerance(real_data, name):
    data = real_data(name)
    X = sparse.csc_array((data["data"], data["indices"], data["indptr"]), shape=data["shape"])
    certified_path(Problem(X.astype(float), data["y"]), DEFAULT_TOL, alphas=15)
