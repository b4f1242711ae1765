"""The estimators as drop-ins: scikit-learn's interface, answers and tools."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support.versions import IS_OLD, new_oracle

import regfast
from regfast import (
    DropoutRegressor,
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
    LogisticRegressionCV,
    MultiTaskElasticNet,
    MultiTaskElasticNetCV,
    MultiTaskLasso,
    MultiTaskLassoCV,
    PoissonRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    TweedieRegressor,
)

X, y = load_diabetes(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcdefghij"))
EXACT = {"tol": 1e-13, "max_iter": 100_000}


@parametrize_with_checks(
    [
        Lasso(),
        ElasticNet(),
        ElasticNet(0.1, standardize=True, lower=-50.0),
        LassoCV(),
        ElasticNetCV(l1_ratio=[0.5, 1.0], cv=3, rule="1se", standardize=True),
        MultiTaskLasso(),
        MultiTaskElasticNet(),
        MultiTaskLassoCV(alphas=10, cv=3),
        MultiTaskElasticNetCV(alphas=10, cv=3),
        LinearRegression(),
        LinearRegression(positive=True),
        Ridge(),
        Ridge(standardize=True, lower=-50.0),
        RidgeCV(),
        RidgeCV(cv=2, rule="1se"),
        RidgeClassifier(),
        RidgeClassifierCV(),
        DropoutRegressor(),
        LogisticRegression(),
        LogisticRegression(l1_ratio=0.5, standardize=True, lower=-50.0),
        LogisticRegression(solver="liblinear"),
        LogisticRegressionCV(Cs=3, cv=3, use_legacy_attributes=False),
        PoissonRegressor(),
        GammaRegressor(),
        TweedieRegressor(),
        TweedieRegressor(power=1.5),
        LinearSVC(),
        LinearSVC(penalty="l1"),
        LinearSVC(loss="hinge"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    is_binary = getattr(estimator, "solver", None) == "liblinear"
    if IS_OLD and is_binary and "sample_weight_equivalence" in check.func.__name__:
        pytest.skip("this version of the check merges different classes for its two fits")
    if check.func.__name__ == "check_classifiers_one_label_sample_weights":
        warnings.filterwarnings("ignore", "In every fold the training rows hold one class")
    if check.func.__name__ == "check_regressor_multioutput":  # whose y has no noise
        warnings.filterwarnings("ignore", "At the smallest alpha.* error is still falling")
    check(estimator)


@pytest.mark.parametrize(
    "name", [name for name in linear_model.__all__ if name in regfast.__all__ and name[0].isupper()]
)
def test_column_names_are_checked_as_in_scikit_learn(name):
    check_dataframe_column_names_consistency(name, getattr(regfast, name)())


@pytest.mark.parametrize("name", sorted(set(regfast.__all__) & set(linear_model.__all__)))
@new_oracle
def test_signature_extends_scikit_learns(name):
    ours, theirs = (
        {p.name: (p.kind, p.default) for p in inspect.signature(function).parameters.values()}
        for function in (getattr(regfast, name), getattr(linear_model, name))
    )
    added = {"standardize", "penalty_factor", "lower", "upper"}
    if "ridge" not in name.lower():
        added |= {"column_groups", "group_ratio"}
    if name == "LinearRegression":  # which has no penalty to shape
        added = {"lower", "upper"}
    if name.endswith("CV"):
        added |= {"rule", "positive"} if name.startswith("Ridge") else {"rule"}
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        added |= {"l1_ratio"}
    if name == "LogisticRegression":  # each is in one of scikit-learn 1.9 and 1.10
        added |= {"alpha", "n_jobs", "penalty"}
    if name == "LogisticRegressionCV":
        added |= {"alphas", "penalty"}
    assert ours.keys() == theirs.keys() | added
    assert {key: ours[key] for key in theirs} == theirs


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("target", [y, y[:, None], np.c_[y, -y / 2]], ids=["1d", "column", "two"])
def test_attributes_have_scikit_learns_types_and_shapes(dtype, fit_intercept, target):
    data = X.astype(dtype)
    ours, theirs = (
        library.Lasso(0.1, fit_intercept=fit_intercept).fit(data, target)
        for library in (regfast, linear_model)
    )
    pairs = [(ours.predict(data), theirs.predict(data))]
    for name in "coef_", "intercept_", "dual_gap_", "n_iter_", "n_features_in_":
        pairs.append((getattr(ours, name), getattr(theirs, name)))
    for got, want in pairs:
        assert type(got) is type(want)
        assert np.shape(got) == np.shape(want)
        assert np.asarray(got).dtype == np.asarray(want).dtype
    assert np.shape(ours.kkt_) == np.shape(ours.dual_gap_)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"fit_intercept": False}])
def test_answers_are_scikit_learns(storage, options):
    weights, targets = np.arange(len(y)) % 4, np.c_[y, y[::-1] + 900 * X[:, 0]]
    ours = ElasticNet(0.02, l1_ratio=0.9, **options).fit(storage(X), targets, weights)
    theirs = linear_model.ElasticNet(0.02, l1_ratio=0.9, **options, **EXACT)
    theirs.fit(X, targets, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.predict(storage(X)), theirs.predict(X), atol=1e-6)


def test_works_in_a_searched_pipeline():
    def search(model):
        grid = {"lasso__alpha": [0.1, 1.0, 10.0]}
        return GridSearchCV(make_pipeline(StandardScaler(), model), grid).fit(X, y).cv_results_

    got, want = search(Lasso()), search(linear_model.Lasso(**EXACT))
    assert_allclose(got["mean_test_score"], want["mean_test_score"])


@pytest.mark.parametrize(
    "model",
    [
        Lasso(0.1, upper=np.full(10, 300.0)),
        LassoCV(),
        Ridge(),
        RidgeCV(cv=3),
        DropoutRegressor(),
        RidgeClassifier(),
        LogisticRegression(),
        LogisticRegressionCV(Cs=2),
        PoissonRegressor(),
    ],
)
def test_pickle_names_no_private_module(model):
    target = y > 140 if is_classifier(model) else y
    model = clone(model).fit(FRAME, target)
    pickled = pickle.dumps(model)
    assert b"regfast._" not in pickled
    assert_array_equal(pickle.loads(pickled).predict(FRAME), model.predict(FRAME))
    assert_array_equal(clone(model).fit(FRAME, target).coef_, model.coef_)


@new_oracle
def test_sparse_coef_follows_scikit_learns_setting():
    model = Lasso().fit(X, y)
    assert_array_equal(model.sparse_coef_.toarray(), [model.coef_])
    for interface, kind in ("spmatrix", sparse.csr_matrix), ("sparray", sparse.csr_array):
        with sklearn.config_context(sparse_interface=interface):
            assert type(model.sparse_coef_) is kind


def test_only_sample_weight_is_routed():
    assert Lasso().get_metadata_routing().fit.requests == {"sample_weight": None}


def test_warm_start_from_the_optimum_takes_no_iteration():
    model = Lasso(0.1, warm_start=True).fit(X, y)
    assert model.n_iter_ > 0
    assert model.fit(X, y).n_iter_ == 0
    with pytest.raises(ValueError, match=r"warm_start.* \(10,\).* 4 features"):
        model.fit(X[:, :4], y)


def test_positive_raises_only_negative_lower_bounds():
    lower = np.r_[5.0, np.full(9, -100.0)]
    got = Lasso(0.1, positive=True, lower=lower).fit(X, y).coef_
    assert_array_equal(got, Lasso(0.1, lower=np.maximum(lower, 0)).fit(X, y).coef_)
    assert got[0] >= 5
    assert got.min() == 0


def test_one_warning_for_all_targets_points_at_the_caller():
    rng = np.random.default_rng(0)
    with pytest.warns(ConvergenceWarning, match="3 of 3 fits") as caught:
        Lasso(1e-4, max_iter=1).fit(rng.normal(size=(60, 300)), rng.normal(size=(60, 3)))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("fault", [np.nan, 1.0], ids=["error", "warning as error"])
def test_failed_fit_changes_nothing(fitted, fault):
    model = Lasso().fit(FRAME, y) if fitted else Lasso()
    before = dict(vars(model.set_params(alpha=1e-4, max_iter=1)))
    wide = np.random.default_rng(0).normal(size=(60, 300))
    wide[0, 0] = fault
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((ValueError, ConvergenceWarning)),
    ):
        model.fit(wide, y[:60])
    assert vars(model).keys() == before.keys()
    assert all(getattr(model, name) is value for name, value in before.items())


def test_feature_names_follow_the_last_fit():
    model = Lasso().fit(FRAME, y)
    with pytest.warns(UserWarning, match="X has no names, so they go by position"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted on unnamed columns"):
        model.predict(FRAME)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize(
    ("x_shift", "y_scale", "y_shift", "coef_type", "intercept_type"),
    [
        (0, 1, 0, np.float32, np.float32),
        (0, 1, 1e9, np.float32, np.float64),
        (1e3, 1, 0, np.float64, np.float64),
        (0, 1e60, 0, np.float64, np.float64),
        (0, 1e-60, 0, np.float64, np.float64),
    ],
)
def test_float32_never_costs_accuracy(
    storage, x_shift, y_scale, y_shift, coef_type, intercept_type
):
    single, target = (X + x_shift).astype(np.float32), y * y_scale + y_shift
    double = single.astype(np.float64)
    model = Lasso(0.1 * y_scale).fit(storage(single), target)
    assert (model.coef_.dtype, model.intercept_.dtype) == (coef_type, intercept_type)
    want = Lasso(0.1 * y_scale).fit(double, target).predict(double)
    assert_allclose(model.predict(storage(single)), want, rtol=0, atol=1e-4 * target.std())


def test_gram_matrix_must_belong_to_x():
    shifted = X + 1
    want = Lasso().fit(shifted, y).coef_
    assert_array_equal(Lasso(precompute=X.T @ X).fit(shifted, y).coef_, want)
    assert_array_equal(Lasso(precompute=shifted.T @ shifted).fit(shifted, y).coef_, want)
    for gram in np.eye(10), np.eye(3):
        with pytest.raises(ValueError, match=r"precompute .* Gram matrix of X"):
            Lasso(precompute=gram).fit(shifted, y)


def scattered(data, places, width):
    """Spread the columns of dense data over a sparse matrix whose other columns are empty."""
    entries = sparse.coo_array(data)
    return sparse.csr_array((entries.data, (entries.row, places[entries.col])), (len(data), width))


@pytest.mark.parametrize("model", [Lasso(0.1, warm_start=True), LassoCV(alphas=[1.0, 0.1])])
def test_empty_columns_change_nothing(model):
    places = 5 + 9 * np.arange(10)
    wide = scattered(X, places, 100)
    lower, upper = np.full(100, -200.0), np.full(100, 400.0)
    lower[3], upper[99] = 2.0, -3.0
    model = clone(model).set_params(
        lower=lower, upper=upper, penalty_factor=np.linspace(0.5, 2, 100)
    )
    want = clone(model).fit(wide.toarray(), y).coef_
    assert (want[3], want[99]) == (2, -3)
    for _ in "cold", "warm":
        assert_allclose(model.fit(wide, y).coef_, want, atol=1e-6)


def test_a_fault_among_empty_columns_is_reported_at_its_own_column():
    faulty = X.copy()
    faulty[7, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 23"):
        Lasso().fit(scattered(faulty, 5 + 9 * np.arange(10), 100), y)
