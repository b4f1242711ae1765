"""Attributes that are set by hand, as from JSON, predict as arrays would or are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import is_classifier

import regfast

PUBLIC = [getattr(regfast, name) for name in regfast.__all__]
ESTIMATORS = [each for each in PUBLIC if hasattr(each, "fit")]
CLASSIFIERS = [each for each in ESTIMATORS if is_classifier(each())]
# As many rows as columns and classes, so that a wrong axis would broadcast.
X = np.random.default_rng(0).normal(size=(3, 3))
COEFS, INTERCEPTS = np.array([[2, -1, 0], [0, 1, 1], [-1, 0, 3]]), np.array([1, 0, -2])

FORMS = {
    "list": lambda values: values.tolist(),
    "integers": lambda values: values.astype(np.int8),
    "half": lambda values: values.astype(np.float16),
    "long": lambda values: values.astype(np.longdouble),
    "objects": lambda values: values.astype(object),
    "byte-swapped": lambda values: values.astype(np.dtype(float).newbyteorder()),
}


def assigned(estimator, coef, intercept, classes=("no", "yes")):
    model = estimator()
    model.coef_, model.intercept_ = coef, intercept
    if is_classifier(model):
        model.classes_ = list(classes)
    return model


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("coef_shape", [(3,), (1, 3)])
@pytest.mark.parametrize("intercept_shape", [(), (1,), (1, 1)])
def test_one_predictor_in_any_form(estimator, form, coef_shape, intercept_shape):
    coef, intercept = COEFS[0].reshape(coef_shape), INTERCEPTS[:1].reshape(intercept_shape)
    model, eta = assigned(estimator, form(coef), form(intercept)), X @ COEFS[0] + 1
    if is_classifier(model):
        labels = np.where(eta > 0, "yes", "no")
        assert_allclose(model.decision_function(X), eta, strict=True)
        assert_array_equal(model.predict(X), labels)
        assert model.score(X, labels) == 1
    elif estimator in (regfast.PoissonRegressor, regfast.GammaRegressor):
        assert_allclose(model.predict(X, offset=X[0]), np.exp(eta + X[0]), strict=True)
    elif estimator is regfast.TweedieRegressor:
        assert_allclose(model.predict(X, offset=X[0]), eta + X[0], strict=True)
    else:
        assert_allclose(model.predict(X), eta.reshape(3, *coef_shape[:-1]), strict=True)
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), expit(np.c_[-eta, eta]))
        assert_allclose(model.predict_log_proba(X), np.log(expit(np.c_[-eta, eta])))


@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize("form", [*FORMS.values(), sparse.csr_array])
@pytest.mark.parametrize("intercepts", [INTERCEPTS.tolist(), INTERCEPTS[:, np.newaxis]])
def test_one_predictor_a_class_in_any_form(estimator, form, intercepts):
    model, eta = assigned(estimator, form(COEFS), intercepts, "abc"), X @ COEFS.T + INTERCEPTS
    assert_allclose(model.decision_function(X), eta, strict=True)
    assert_array_equal(model.predict(X), np.array(list("abc"))[eta.argmax(axis=1)])
    if hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), softmax(eta, axis=1))


def test_a_scalar_is_the_coefficient_of_one_column():
    assert_allclose(assigned(regfast.Lasso, 2, 1).predict(X[:, :1]), 2 * X[:, 0] + 1, strict=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("coef", "intercept", "message"),
    [
        (COEFS[0], INTERCEPTS, "intercept_ has shape"),
        (COEFS[0], None, "intercept_ contains NaN"),
        (COEFS[0], "1", "intercept_ must hold numbers"),
        ([1, None, 2], 0, "coef_ contains NaN"),
        (["1", "2", "3"], 0, "coef_ must hold numbers"),
        (COEFS[np.newaxis], 0, "coef_ must be a vector or"),
        ([], 0, "coef_ must be a vector or"),
    ],
)
def test_attributes_that_make_no_model_are_refused(estimator, coef, intercept, message):
    with pytest.raises(ValueError, match=message):
        assigned(estimator, coef, intercept).predict(X)


@pytest.mark.parametrize("estimator", CLASSIFIERS)
@pytest.mark.parametrize(("coef", "classes"), [(COEFS, "ab"), (COEFS[0], "abc"), (COEFS, "abcd")])
def test_coefficients_for_other_classes_are_refused(estimator, coef, classes):
    with pytest.raises(ValueError, match="a row for each of the"):
        assigned(estimator, coef, 0.0, classes).predict(X)


def test_a_poisson_model_has_one_predictor():
    with pytest.raises(ValueError, match="a vector or one row"):
        assigned(regfast.PoissonRegressor, COEFS, 0.0).predict(X)
