"""Data as users hold it gives the clean array's answer, or an error that names the cause."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from regfast import ElasticNet, Lasso, fit_path

rng = np.random.default_rng(0)
X = rng.integers(0, 4, (30, 4)).astype(float)  # exact in every type
y = X @ [3.0, -2.0, 1.0, 0.5] + rng.normal(size=30)
NAMES = list("abcd")
FRAME, POLARS = pd.DataFrame(X, columns=NAMES), pl.DataFrame(X, NAMES)
FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]


def fit(X=X, y=y, **options):
    return fit_path(X, y, **{"alphas": [0.1]} | options)


def spoiled(array, value, dtype=float):
    copy = array.astype(dtype)
    copy[(3, 2)[: array.ndim]] = value
    return copy


def unaligned(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


HOLDERS = {
    "list": X.tolist(),
    "int8": X.astype(np.int8),
    "float16": X.astype(np.float16),
    "longdouble": X.astype(np.longdouble),
    "object": spoiled(X, Decimal(X[3, 2]), object),
    "byte-swapped": X.astype(X.dtype.newbyteorder()),
    "unaligned": unaligned(X),
    "reversed strides": X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": np.broadcast_to(X, X.shape),
    "matrix": X.view(np.matrix),
    "nothing masked": np.ma.masked_invalid(X),
    "pandas": FRAME,
    "pandas mixed": FRAME.astype({"a": int, "b": np.float32, "c": object}),
    "pandas nullable": FRAME.astype({"a": "Int64", "b": "Float64"}),
    "pandas all nullable": FRAME.astype("Float64"),
    "pandas sparse": FRAME.astype(pd.SparseDtype(float, 0)),
    "pandas sparse, filled with one": FRAME.astype(pd.SparseDtype(float, 1)),
    "pandas partly sparse": FRAME.astype({"a": pd.SparseDtype(float, 0)}),
    "polars": POLARS,
    "polars mixed": POLARS.cast({"a": pl.Int32, "b": pl.Float32}),
    "sparse int8": sparse.csr_array(X.astype(np.int8)),
    **{f"{name}_array": getattr(sparse, f"{name}_array")(X) for name in FORMATS},
    **{f"{name}_matrix": getattr(sparse, f"{name}_matrix")(X) for name in FORMATS},
}


@pytest.mark.parametrize("data", HOLDERS.values(), ids=HOLDERS)
def test_holder_gives_the_same_answer(data):
    got, want = fit(data), fit()
    assert_allclose(got.coefs, want.coefs, rtol=1e-10, strict=True)
    assert_allclose(want.predict(data), want.predict(X), rtol=1e-10, strict=True)


@pytest.mark.parametrize(
    "hold", [list, pd.Series, pl.Series, pd.DataFrame, unaligned, lambda v: v.repeat(2)[::2]]
)
def test_targets_may_be_held_in_any_way(hold):
    assert_array_equal(fit(y=hold(y)).coefs, fit().coefs)


def test_float32_survives_conversion():
    swapped = X.astype(np.dtype(np.float32).newbyteorder())
    for data in swapped, FRAME.astype(np.float32), POLARS.cast(pl.Float32):
        assert fit(data).coefs.dtype == np.float32


def test_sparse_frame_stays_sparse(monkeypatch):
    frame = HOLDERS["pandas sparse"].assign(e=pd.arrays.SparseArray(y > 5))
    monkeypatch.setattr(pd.arrays.SparseArray, "__array__", None)
    path = fit(frame)
    assert path.feature_names.tolist() == [*NAMES, "e"]
    assert_allclose(path.coefs, fit(np.c_[X, y > 5]).coefs, rtol=1e-10)


WITH_NAN = pd.DataFrame(spoiled(X, np.nan), columns=NAMES)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (spoiled(X, np.nan), "NaN.*row 3, column 2"),
        (spoiled(X, -np.inf, np.float32), "inf.*row 3, column 2"),
        (spoiled(X, None, object), "NaN.*row 3, column 2"),
        (spoiled(X, pd.NA, object), "NaN.*row 3, column 2"),
        (sparse.csr_array(spoiled(X, np.nan)), "NaN.*row 3, column 2"),
        (WITH_NAN.astype("Int64"), "NaN.*row 3, column 2"),
        (WITH_NAN.clip(0, 1).astype("boolean"), "NaN.*row 3, column 2"),
        (WITH_NAN.astype(pd.SparseDtype(float, np.nan)), "NaN, as the fill value"),
        (pl.DataFrame(spoiled(X, np.nan)).fill_nan(None), "NaN.*row 3, column 2"),
        (np.ma.masked_invalid(spoiled(X, np.nan)), "masked value at row 3, column 2"),
        (X + 1j, "Complex data"),
        (sparse.csc_array(X + 1j), "Complex data"),
        (spoiled(X, np.complex128(1j), object), "Complex data"),
        (X.astype(str), "X must hold numbers.*strings"),
        (spoiled(X, "1.5", object), "X must hold numbers.*'1.5'"),
        (spoiled(X, {}, object), "X must hold numbers.*dict"),
        (X.astype("datetime64[D]"), "X must hold numbers.*dates"),
        (FRAME.assign(b=["red", *X[1:, 1]]), "Column 'b' of X.*'red'"),
        (FRAME.assign(b=pd.Timestamp(0)), "Column 'b' of X.*dates"),
        (POLARS.with_columns(b=pl.date(2020, 1, 1)), "Column 'b' of X.*dates"),
        (POLARS.with_columns(b=pl.concat_arr("a", "b")), "Column 'b' of X.*arrays"),
        (POLARS.lazy(), "LazyFrame. Collect it"),
        (FRAME.rename(columns={"a": 0}), "mix strings with other types"),
        ([[1, 2], [3]], "X is not a rectangular array"),
        (X[:, 0], "X must have two dimensions"),
        (sparse.coo_array(y), "X must have two dimensions"),
        (X[:0], "X has no rows"),
        (FRAME[[]], "0 feature"),
        (sparse.coo_array((2**31, 1)), "limit is 2147483647"),
        (np.broadcast_to(np.int8(1), (2**31, 1000)), "limit is 2147483647"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_bad_x_is_refused(data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": spoiled(y, np.nan)}, "y contains NaN at index 3"),
        ({"y": y[1:]}, "X has 30 rows, but y has 29"),
        ({"y": 1.0}, "y must be a vector"),
        ({"y": np.c_[y, y]}, "one target"),
        ({"y": sparse.csc_array(y[:, None])}, "y is sparse"),
        ({"sample_weight": spoiled(np.ones(30), -1)}, "sample_weight cannot be negative.*index 3"),
        ({"sample_weight": spoiled(np.ones(30), np.inf)}, "sample_weight contains infinity"),
        ({"sample_weight": 0}, "sample_weight is all zero"),
        ({"offset": y[1:]}, r"offset has shape \(29,\)"),
        ({"alphas": [1, -1]}, r"alphas\[1\]"),
        ({"alphas": [np.nan]}, "alphas contains NaN"),
        ({"alphas": []}, "alphas must be"),
        ({"penalty_factor": [1, 1, -1, 1]}, "penalty_factor.*column 2"),
        ({"penalty_factor": np.nan}, "penalty_factor must be non-negative"),
        ({"penalty_factor": [1, 1]}, "penalty_factor.*4 columns"),
        ({"lower": np.nan}, "lower must be finite or -inf"),
        ({"upper": -np.inf}, "upper must be finite or inf"),
        ({"lower": [0, 2, 0, 0], "upper": 1}, "lower must not exceed upper.*column 1"),
    ],
)
def test_bad_array_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(**options)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("alphas", 0),
        ("alphas", 0.5),
        ("alphas", 10**12),
        ("eps", 0),
        ("eps", 2),
        ("family", "cauchy"),
        ("l1_ratio", 1.5),
        ("max_iter", 1.5),
        ("max_nonzero", -1),
        ("n_jobs", 0),
        ("penalty_factor", "a"),
        ("tol", np.nan),
    ],
)
def test_bad_parameter_is_refused(name, value):
    with pytest.raises(ValueError, match=f"fit_path's '{name}' parameter must be"):
        fit(**{name: value})


@pytest.mark.parametrize("name", ElasticNet().get_params())
def test_every_estimator_parameter_is_checked(name):
    with pytest.raises(ValueError, match=f"ElasticNet's '{name}' parameter must be"):
        ElasticNet(**{name: "nonsense"}).fit(X, y)


def test_numpy_scalars_and_huge_limits_are_accepted():
    got = fit(l1_ratio=np.int8(1), fit_intercept=np.True_, max_iter=10**30, max_nonzero=10**30)
    assert_array_equal(got.coefs, fit().coefs)


def test_positive_needs_room_below_upper():
    with pytest.raises(ValueError, match="upper must not be negative when positive"):
        Lasso(positive=True, upper=-1).fit(X, y)


@pytest.mark.parametrize("name", ["penalty_factor", "lower", "upper"])
def test_per_column_values_find_their_columns(name):
    def coefs(data, values):
        return fit(data, **{name: values}).coefs

    values = [0.5, 0.0, 2.0, 4.0]
    labelled, want = pd.Series(values, NAMES).iloc[[2, 0, 3, 1]], coefs(X, values)
    assert_allclose(coefs(FRAME, labelled), want)
    assert_allclose(coefs(POLARS, labelled), want)
    assert_allclose(coefs(FRAME, pd.Series(values)), want)
    assert_allclose(coefs(X, pd.Series(values).sort_values()), want)
    assert_array_equal(coefs(X, 0.5), coefs(X, [0.5] * 4))
    for data in X, FRAME.rename(columns={"a": "z"}):
        with pytest.raises(ValueError, match=f"{name} is a Series whose labels"):
            coefs(data, labelled)


@pytest.mark.parametrize("kind", [sparse.csc_array, sparse.csr_array])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_repeats_are_summed_on_a_copy_whatever_the_flags_say(kind, index_type):
    S = kind(X)
    assert S.has_canonical_format
    S.data = S.data.repeat(2) / 2
    S.indices, S.indptr = S.indices.repeat(2).astype(index_type), 2 * S.indptr.astype(index_type)
    before = pickle.dumps(S)
    assert_allclose(fit(S).coefs, fit().coefs, rtol=1e-10)
    assert pickle.dumps(S) == before


def test_repeated_small_integers_wrap_round_as_in_scipy():
    rows, columns = np.nonzero(X)
    entries = np.tile(40 * X[rows, columns], 2).astype(np.int8)
    S = sparse.coo_array((entries, (np.tile(rows, 2), np.tile(columns, 2))), X.shape)
    assert_allclose(fit(S).coefs, fit((80 * X).astype(int).astype(np.int8)).coefs, rtol=1e-10)


@pytest.mark.native
@pytest.mark.parametrize(
    ("format", "attribute", "damage"),
    [
        *(
            (format, attribute, damage)
            for format in ("bsr", "csc", "csr")
            for attribute, damage in [
                ("indices", lambda indices: indices + 1),
                ("indices", lambda indices: indices - 1),
                ("indices", lambda indices: indices + 0.5),
                ("indices", lambda indices: indices.astype(np.int64) + 2**32),
                ("indptr", lambda indptr: indptr[:-1]),
                ("indptr", lambda indptr: indptr * 2),
                ("indptr", lambda indptr: np.r_[0, indptr[:0:-1]]),
                ("data", lambda data: data[1:]),
            ]
        ),
        ("coo", "row", lambda rows: rows + 1),
        ("coo", "col", lambda columns: columns - 1),
        ("coo", "data", lambda data: data[1:]),
        ("dia", "offsets", lambda offsets: offsets[1:]),
        ("dia", "offsets", np.zeros_like),
        ("lil", "rows", lambda rows: [[j + 1 for j in row] for row in rows]),
        ("lil", "data", lambda rows: [row[1:] for row in rows]),
    ],
)
def test_malformed_sparse_matrix_is_refused(format, attribute, damage):
    S = sparse.coo_array(X).asformat(format)
    setattr(S, attribute, damage(getattr(S, attribute)))
    for use in fit, fit().predict:
        with pytest.raises(ValueError, match="X is not a valid sparse matrix"):
            use(S)
