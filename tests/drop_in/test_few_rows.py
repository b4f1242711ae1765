"""One row, or a few sparse ones, are predicted without a copy of the coefficients."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import regfast

COLUMNS = 50_000


def model_with(classes, dtype, is_sparsified):
    rng, model = np.random.default_rng(0), regfast.LogisticRegression()
    shape = (1 if classes == 2 else classes, COLUMNS)
    coef = (rng.normal(size=shape) * (rng.random(shape) < 0.05)).astype(dtype)
    model.coef_, model.intercept_ = coef, rng.normal(size=len(coef))
    model.classes_, model.n_features_in_ = np.arange(classes), COLUMNS
    return model.sparsify() if is_sparsified else model, coef


@pytest.mark.parametrize("is_sparsified", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("classes", [2, 20])
@pytest.mark.parametrize("lengths", [[300], [0], [0, 200, 0, 0, 100, 0], [30_000, 30_000]])
def test_rows_that_are_short_or_empty_or_repeat_entries(lengths, classes, dtype, is_sparsified):
    (model, coef), rng = model_with(classes, dtype, is_sparsified), np.random.default_rng(1)
    entries = rng.normal(size=sum(lengths)), rng.integers(COLUMNS, size=sum(lengths))
    X = sparse.csr_array((*entries, np.cumsum([0, *lengths])), (len(lengths), COLUMNS))
    want = X.toarray() @ coef.T.astype(float) + model.intercept_
    for rows in X, X.tocsc(), X.toarray():
        got = model.decision_function(rows).reshape(want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-11)


@pytest.mark.parametrize("is_sparsified", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("is_dense", [False, True])
def test_one_row_copies_no_coefficients(dtype, is_sparsified, is_dense):
    model, coef = model_with(20, dtype, is_sparsified)
    row = sparse.random(1, COLUMNS, density=0.002, format="csr", random_state=0)
    row = row.toarray() if is_dense else row
    tracemalloc.start()
    model.predict(row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < coef.nbytes / 4


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.asfortranarray,
        lambda coef: coef[::-1, ::-1],
        sparse.csr_array,
        sparse.csc_array,
    ],
)
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (3, 37), (70, 5)])
def test_one_row_is_predicted_as_among_others_and_follows_an_edit(dtype, form, shape):
    rng, model = np.random.default_rng(2), regfast.LogisticRegression()
    model.coef_ = form(rng.normal(size=shape).astype(dtype))
    model.intercept_, model.classes_ = np.zeros(shape[0], dtype), np.arange(max(2, shape[0]))
    X = rng.normal(size=(4, shape[1])).astype(dtype, order="F")
    for rows in X, sparse.csr_array(X), sparse.csc_array(X):
        want = model.decision_function(rows)[:1]
        np.testing.assert_allclose(model.decision_function(rows[:1]), want, 1e-12, strict=True)
        model.coef_ *= 2
        np.testing.assert_allclose(model.decision_function(rows[:1]), 2 * want, 1e-12, strict=True)
