"""`to_sklearn`: the same predictions from scikit-learn's classes, in ONNX and through skops."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support.versions import IS_1_10, new_oracle

import regfast
from regfast import Lasso, LogisticRegression, RidgeClassifier, to_sklearn

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 4)).astype(np.float32)
y = X @ [1.0, -1.0, 0.5, 0.0] + rng.normal(size=60)
Y, AMOUNTS = np.c_[y, rng.normal(size=60)], np.exp(y / 2)
TWO, THREE = (y > 0).astype(int), np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])]
METHODS = "predict", "predict_proba", "decision_function"
SEARCH = {"alphas": [1.0, 0.1, 0.0], "cv": 2}

CASES = {
    "Lasso": (Lasso(0.1, standardize=True, lower=-0.5), y),
    "ElasticNet": (regfast.ElasticNet(0.1, column_groups=[0, 0, 1, 1]), y),
    "LassoCV": (regfast.LassoCV(**SEARCH, rule="1se"), y),
    "ElasticNetCV": (regfast.ElasticNetCV(**SEARCH), y),
    "MultiTaskLasso": (regfast.MultiTaskLasso(0.1), Y),
    "MultiTaskElasticNet": (regfast.MultiTaskElasticNet(0.1), Y),
    "MultiTaskLassoCV": (regfast.MultiTaskLassoCV(**SEARCH), Y),
    "MultiTaskElasticNetCV": (regfast.MultiTaskElasticNetCV(**SEARCH), Y),
    "LinearRegression": (regfast.LinearRegression(), y),
    "LinearRegression dropout": (regfast.DropoutRegressor(), y),
    "Ridge": (regfast.Ridge(fit_intercept=False), Y),
    "RidgeCV": (regfast.RidgeCV(), y),
    "RidgeClassifier": (RidgeClassifier(), TWO),
    "RidgeClassifierCV": (regfast.RidgeClassifierCV(), THREE),
    "LogisticRegression": (LogisticRegression(alpha=2.0, l1_ratio=1), TWO),
    "LogisticRegression softmax": (LogisticRegression(), THREE),
    "LogisticRegressionCV": (regfast.LogisticRegressionCV(alphas=3, cv=2), THREE),
    "LinearSVC": (regfast.LinearSVC(fit_intercept=False), THREE),
    "PoissonRegressor": (regfast.PoissonRegressor(alpha=0.1, l1_ratio=0.5), AMOUNTS),
    "GammaRegressor": (regfast.GammaRegressor(), AMOUNTS),
    "TweedieRegressor": (regfast.TweedieRegressor(power=1.5), AMOUNTS),
    "TweedieRegressor identity": (regfast.TweedieRegressor(), y),
}


@functools.cache
def fitted(case):
    model, target = CASES[case]
    return clone(model).fit(X, target)


def assert_same(got, want):
    assert got.shape == want.shape
    if want.dtype.kind == "f":
        assert_allclose(got, want, rtol=1e-5, atol=1e-5)
    else:
        assert_array_equal(got, want)


def assert_stands_in(plain, model, rows=X):
    for method in filter(functools.partial(hasattr, model), METHODS):
        assert_same(getattr(plain, method)(rows), getattr(model, method)(rows))


def test_every_estimator_has_a_case():
    estimators = {name for name in regfast.__all__ if hasattr(getattr(regfast, name), "fit")}
    assert estimators - {type(model).__name__ for model, _ in CASES.values()} == {"CoxRegression"}


@new_oracle
@pytest.mark.parametrize("case", CASES)
def test_the_counterpart_predicts_alike_and_needs_no_regfast(case):
    model, target = fitted(case), CASES[case][1]
    stored = pickle.dumps(model.to_sklearn())
    assert b"regfast" not in stored
    plain = pickle.loads(stored)
    assert type(plain).__name__ == case.split()[0]
    assert_stands_in(plain, model)
    assert plain.score(X, target) == pytest.approx(model.score(X, target), abs=1e-5)
    assert not np.shares_memory(model.to_sklearn().coef_, model.coef_)


@pytest.mark.parametrize("case", CASES)
def test_skops_trusts_it_as_it_does_scikit_learns_own(case):
    io, plain, trusted = pytest.importorskip("skops.io"), fitted(case).to_sklearn(), []
    if case.startswith("Tweedie"):  # whose loss skops does not know, whoever fitted it
        trusted = io.get_untrusted_types(data=io.dumps(clone(plain).fit(X, AMOUNTS)))
    assert_stands_in(io.loads(io.dumps(plain), trusted=trusted), fitted(case))


def run_in_onnx(plain):
    # skl2onnx 1.20 imports a class that scikit-learn 1.10 has removed.
    absent = ImportError if IS_1_10 else ModuleNotFoundError
    graph = pytest.importorskip("skl2onnx", exc_type=absent).to_onnx(plain, X[:1])
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])
    return session.run(None, {"X": X})


@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_predicts_alike(case):
    model = fitted(case)
    outputs, want = run_in_onnx(model.to_sklearn()), model.predict(X)
    assert_same(outputs[0].reshape(want.shape), want)
    if hasattr(model, "predict_proba"):
        got = np.array([[row[label] for label in model.classes_] for row in outputs[1]])
        assert_same(got, model.predict_proba(X))


def test_a_pipeline_converts_in_one_call_and_stays_as_it_was():
    steps = StandardScaler(), SelectFromModel(Lasso(0.1)), regfast.PoissonRegressor()
    pipeline = make_pipeline(*steps).fit(X, AMOUNTS)
    plain = to_sklearn(pipeline)
    assert type(pipeline[-1]) is regfast.PoissonRegressor
    assert b"regfast" not in pickle.dumps(plain)
    assert_stands_in(plain, pipeline)


def test_a_converted_pipeline_runs_in_onnxruntime():
    pipeline = make_pipeline(StandardScaler(), Lasso(0.1)).fit(X, y)
    assert_same(run_in_onnx(to_sklearn(pipeline))[0].ravel(), pipeline.predict(X))


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(make_pipeline(Lasso()), {"lasso": [Lasso(0.1), regfast.Ridge()]}, cv=2),
        TransformedTargetRegressor(Lasso(0.1), transformer=StandardScaler()),
        OneVsRestClassifier(LogisticRegression()),
        CalibratedClassifierCV(regfast.LinearSVC(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_are_found_at_any_depth(model):
    plain = to_sklearn(model.fit(X, THREE if is_classifier(model) else y))
    assert b"regfast" not in pickle.dumps(plain)
    assert_stands_in(plain, model)


def test_an_offset_scorer_becomes_the_scorer_that_it_wraps():
    scoring = regfast.offset_scorer("neg_mean_absolute_error")
    search = GridSearchCV(regfast.RidgeCV(scoring=scoring), {}, scoring=scoring, cv=2).fit(X, y)
    plain = to_sklearn(search)
    assert b"regfast" not in pickle.dumps(plain)
    assert_allclose(plain.score(X, y), -abs(search.predict(X) - y).mean(), rtol=1e-6)


def test_what_cannot_be_pickled_converts():
    search = regfast.LassoCV(alphas=[0.1, 0.0], cv=KFold(2).split(X))
    pipeline = make_pipeline(FunctionTransformer(lambda rows: 2 * rows), search).fit(X, y)
    assert_stands_in(to_sklearn(pipeline), pipeline)


def test_column_names_carry_over():
    frame = pd.DataFrame(X, columns=list("abcd"))
    plain = Lasso(0.1).partial_fit(frame, y).to_sklearn()
    with pytest.raises(ValueError, match="feature names"):
        plain.predict(frame[list("dcba")])


def test_sparse_and_assigned_coefficients_become_arrays():
    model = LogisticRegression(l1_ratio=1).fit(X, THREE).sparsify()
    assert isinstance(model.to_sklearn().coef_, np.ndarray)
    assert_stands_in(model.to_sklearn(), model)
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = [1, 2, 0, -1], 0.5, ["no", "yes"]
    assert_stands_in(model.to_sklearn(), model)


def test_several_labels_a_row_carry_over():
    model = RidgeClassifier().fit(X, (Y > 0).astype(int))
    assert_stands_in(model.to_sklearn(), model)
    with pytest.raises(ValueError, match="Fit a y of 0 and 1"):
        RidgeClassifier().fit(X, np.where(Y > 0, 1, -1)).to_sklearn()


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_an_offset_is_refused_with_advice_that_holds(power):
    exposure, model = np.linspace(0.5, 2, len(y)), regfast.TweedieRegressor(power=power, alpha=0)
    counts = clone(model).fit(X.astype(float), AMOUNTS, offset=np.log(exposure))
    with pytest.raises(ValueError, match=r"offset.*sample_weight=exposure \*\* \(2 - power\)"):
        counts.to_sklearn()
    rates = model.fit(X.astype(float), AMOUNTS / exposure, exposure ** (2 - power)).to_sklearn()
    assert_same(rates.predict(X), counts.predict(X, offset=0))


def test_a_subclass_converts_unless_it_predicts_otherwise():
    class Renamed(Lasso):
        pass

    class Clipped(Lasso):
        def predict(self, X):
            return super().predict(X).clip(0)

    assert type(Renamed().fit(X, y).to_sklearn()).__name__ == "Lasso"
    with pytest.raises(ValueError, match="Clipped has its own predict"):
        Clipped().fit(X, y).to_sklearn()


def test_other_refusals_name_their_cause():
    with pytest.raises(ValueError, match="no counterpart of CoxRegression"):
        regfast.CoxRegression().fit(X, regfast.survival(AMOUNTS, TWO)).to_sklearn()
    with pytest.raises(NotFittedError):
        Lasso().to_sklearn()
    with pytest.raises(NotFittedError):
        to_sklearn(make_pipeline(Lasso()))
    with pytest.raises(TypeError, match="takes a fitted estimator, not Path"):
        to_sklearn(regfast.fit_path(X, y, alphas=2))


def test_a_selector_keeps_its_columns_where_scikit_learn_has_no_penalty_parameter():
    selector = SelectFromModel(LogisticRegression(penalty="l1")).fit(X, TWO)
    assert_array_equal(to_sklearn(selector).get_support(), selector.get_support())


@new_oracle
@pytest.mark.parametrize("penalty", [None, "l1"])
def test_a_penalty_by_name_survives_a_refit(penalty):
    model = LogisticRegression(penalty=penalty, tol=1e-8, max_iter=1000).fit(X, TWO)
    again = LogisticRegression(**model.to_sklearn().get_params()).fit(X, TWO)
    assert_allclose(again.coef_, model.coef_, atol=1e-6)
