"""Frames of any library keep their names, and their factors fit as hand-made dummies do."""

import pickle
import tracemalloc

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regfast
from regfast import Lasso, Ridge, cv_path, fit_path, landweber_path, ridge_path

rng = np.random.default_rng(0)
N, ZONES = 120, ["north", "east", "south"]
FRAME = pd.DataFrame(
    {
        "age": rng.normal(40, 10, N),
        "zone": pd.Categorical(rng.choice(ZONES, N), ["north", "west", "east", "south"]),
        "cars": rng.integers(0, 4, N),
        "owner": rng.random(N) < 0.5,
        "fuel": rng.choice(["oil", "gas"], N),
    }
)
NAMES = ["age", *(f"zone[{zone}]" for zone in ZONES), "cars", "owner", "fuel[gas]", "fuel[oil]"]
SOURCES = [name.partition("[")[0] for name in NAMES]
X = np.column_stack(
    [
        FRAME.age,
        *(FRAME.zone == zone for zone in ZONES),
        FRAME.cars,
        FRAME.owner,
        *(FRAME.fuel == fuel for fuel in ("gas", "oil")),
    ]
).astype(float)
ETA = X @ [0.02, 0.6, 0, -0.5, 0.2, 0, 0.4, 0] - 1
y, COUNTS, WEIGHTS = ETA + rng.normal(size=N) / 3, rng.poisson(np.exp(ETA)), rng.random(N)
# An L2 term makes the coefficients of a full set of levels unique.
TIGHT = {"l1_ratio": 0.5, "alphas": [0.1, 0.01], "tol": 1e-10}
ARROW = pa.table(FRAME)
POLARS = pl.from_arrow(ARROW).cast({"zone": pl.Enum(FRAME.zone.cat.categories.tolist())})


class Subclass(pd.DataFrame):
    pass


class Proxy:
    """Passes for the frame that it holds, as formulaic's model matrix does."""

    def __init__(self, frame):
        self.frame = frame

    __class__ = property(lambda self: type(self.frame))

    def __getattr__(self, name):
        return getattr(self.frame, name)

    def __len__(self):
        return len(self.frame)


HOLDERS = {
    "pandas": FRAME,
    "objects": FRAME.astype({"fuel": object, "cars": object}),
    "nullable": FRAME.convert_dtypes(),
    "Arrow-backed": ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "sparse": FRAME.astype({"cars": pd.SparseDtype(int, 0), "owner": pd.SparseDtype(bool)}),
    "subclass": Subclass(FRAME),
    "proxy": Proxy(FRAME),
    "polars": POLARS,
    "polars Categorical": POLARS.cast({"fuel": pl.Categorical}),
    "Arrow": ARROW,
    "Arrow in chunks": pa.concat_tables([ARROW[:50], ARROW[50:]]),
    "Arrow from polars": pa.table(POLARS),
    "Arrow batch": ARROW.to_batches()[0],
}
RESPONSES = {
    "gaussian": {"y": y, "offset": WEIGHTS},
    "multi-task": {"y": np.c_[y, COUNTS], "multi_task": True},
    "binomial": {"y": y > 0.3, "family": "binomial"},
    "multinomial": {"y": COUNTS.clip(0, 2), "family": "multinomial"},
    "poisson": {"y": COUNTS, "family": "poisson"},
    "gamma": {"y": np.exp(y), "family": "gamma"},
    "cox": {"y": regfast.survival(np.exp(-y), COUNTS > 0), "family": "cox"},
}


def assert_same(got, want):
    assert_allclose(got, want, rtol=1e-6, atol=1e-7, strict=True)


@pytest.mark.native
@pytest.mark.parametrize("frame", HOLDERS.values(), ids=HOLDERS)
def test_factors_equal_dummies_in_every_library(frame):
    got, want = fit_path(frame, y, **TIGHT), fit_path(X, y, **TIGHT)
    assert got.feature_names.tolist() == NAMES
    assert_same(got.coefs, want.coefs)
    for new in frame, FRAME, X:
        assert_same(got.predict(new), want.predict(X))


@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("response", RESPONSES.values(), ids=RESPONSES)
def test_every_family_cross_validates_factors(response, is_grouped):
    options = TIGHT | response | {"sample_weight": WEIGHTS, "standardize": is_grouped, "cv": 3}
    got = cv_path(HOLDERS["sparse"], column_groups=FRAME.columns if is_grouped else None, **options)
    want = cv_path(X, column_groups=SOURCES if is_grouped else None, **options)
    got, offset = pickle.loads(pickle.dumps(got)), response.get("offset")
    assert_same(got.fold_errors, want.fold_errors)
    assert_same(got.path.coefs, want.path.coefs)
    numbers = [each.table(nonzero=False)[["coef", "coef_per_sd"]] for each in (got, want)]
    assert_same(*(each.to_numpy() for each in numbers))
    assert_same(got.predict(FRAME, offset=offset), want.predict(X, offset=offset))
    if response.get("family") == "cox":
        assert_same(got.predict_survival(FRAME, [1, 2]), want.predict_survival(X, [1, 2]))


@pytest.mark.parametrize("n_rows", [N, 24])
def test_an_automatic_grid_ends_where_that_of_dummies_does(n_rows):
    frame, dummies = FRAME.assign(age=FRAME.age * 1e3), X * [1e3, *[1] * 7]
    options = {"y": y[:n_rows], "alphas": 10, "scoring": "mae", "l1_ratio": 0.9, "tol": 1e-10}
    got, want = (cv_path(each[:n_rows], **options) for each in (frame, dummies))
    assert_same(got.alphas, want.alphas)
    assert_same(got.mean, want.mean)


@pytest.mark.parametrize("n_rows", [N, 7])
def test_ridge_and_early_stopping_take_factors(n_rows):
    rows = np.r_[[X[:, j].argmax() for j in (1, 2, 3, 6, 7)], 50:N][:n_rows]
    frame, dummies, targets = HOLDERS["sparse"].iloc[rows], X[rows], np.c_[y, COUNTS][rows]
    got, want = (ridge_path(each, targets, alphas=[9, 1]) for each in (frame, dummies))
    assert_same(got.loo, want.loo)
    assert_same(got.predict(FRAME), want.predict(X))
    assert_same(got.leverage(frame, 1.0), want.leverage(dummies, 1.0))
    with pytest.raises(ValueError, match="not the matrix that this path was fitted on"):
        got.leverage(frame.assign(fuel="oil"), 1.0)
    got, want = (landweber_path(each, targets, iterations=[1, 9]) for each in (frame, dummies))
    assert_same(got.predict(FRAME), want.predict(X))


@pytest.mark.parametrize("name", ["gaussian", "poisson"])
def test_dask_frames_with_known_categories(name):
    frame = dd.from_pandas(FRAME.astype({"fuel": "category"}), npartitions=3)
    options = TIGHT | RESPONSES[name] | {"offset": None, "cv": np.arange(N) % 2}
    got, want = (cv_path(each, **options) for each in (frame, X))
    assert got.path.feature_names.tolist() == NAMES
    assert_same(got.mean, want.mean)
    text = dd.from_pandas(FRAME, npartitions=2)
    assert_same(got.predict(text).compute(), want.predict(X))
    with pytest.raises(ValueError, match=r"Column 'fuel' of X.*categorize"):
        fit_path(text, y)
    with pytest.raises(ValueError, match="same order"):
        got.predict(text[FRAME.columns[::-1].tolist()])


def test_columns_may_be_selected_from_a_categorized_dask_frame():
    table = FRAME.assign(y=y, fold=np.array(["a", "b"])[np.arange(N) % 2])
    frame, columns = dd.from_pandas(table, npartitions=3).categorize(), ["fuel", "age"]
    want = cv_path(table[columns], y, cv=table.fold, **TIGHT)
    for target in frame.y, y:
        got = cv_path(frame[columns], target, cv=frame.fold, **TIGHT)
        assert_same(got.mean, want.mean)
    assert_same(got.predict(frame[columns]).compute(), want.predict(table[columns]))


@pytest.mark.parametrize(
    "values",
    [
        [3, 1, 2],
        [True, False, True],
        pd.cut([1, 5, 9], 3),
        pd.to_datetime(["2020", "2022", "2021"]),
        range(300),
    ],
    ids=["integers", "booleans", "intervals", "dates", "more than a byte holds"],
)
def test_levels_go_by_value(values):
    column = pd.Series(values).repeat(3).astype("category")
    target = column.cat.codes.to_numpy() ** 2.0
    path = ridge_path(column.to_frame(0), target, alphas=[1e-9])
    assert b"pandas" not in pickle.dumps(path)
    reordered = column.cat.reorder_categories(column.cat.categories[::-1])
    for new in reordered, column.astype(object):
        assert_allclose(path.predict(new.to_frame(0)[2:], 1e-9), target[2:], atol=1e-3)


def with_fuel(*first):
    return FRAME.assign(fuel=pd.Series([*first, *FRAME.fuel[len(first) :]], dtype=object))


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (with_fuel("oil", None), "Column 'fuel' of X has a missing value.* at index 1"),
        (FRAME.assign(zone=FRAME.zone.shift()), "Column 'zone' of X has a missing value"),
        (FRAME.assign(cars=FRAME.cars.astype(str)), "'cars' of X holds numbers as text.*declare"),
        (FRAME.assign(age=["n/a", *map(str, np.arange(1, N) % 9 / 2)]), "'age' of X holds numb"),
        (FRAME.assign(fuel=["-$1,200", "9 €", "12%"] * 40), "'fuel' of X holds numbers as text"),
        (FRAME.assign(id=[f"p{i % 110}" for i in range(N)]), "110 distinct values.*declare"),
        (FRAME.assign(**{"fuel[gas]": 1}), r"several columns or levels named 'fuel\[gas\]'"),
        (FRAME.assign(cars=FRAME.cars.shift()), r"NaN at row 0, column 4 \('cars'\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_column_is_refused(frame, message, hold):
    with pytest.raises(ValueError, match=message):
        fit_path(hold(frame), y)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (with_fuel("oil", "coal"), "Column 'fuel' of X has the level 'coal'.* at index 1"),
        (POLARS.with_columns(zone=pl.lit("west")), "Column 'zone' of X has the level 'west'"),
        (with_fuel(np.nan), "Column 'fuel' of X has a missing value"),
        (POLARS.with_columns(fuel=None), "Column 'fuel' of X has a missing value"),
        (FRAME.assign(age="old"), "Column 'age' of X must hold numbers"),
        (FRAME.iloc[:, ::-1], "same order"),
        (FRAME.drop(columns="zone"), "missing:\n- zone\n"),
        (FRAME.to_numpy(), "must be a frame too"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_prediction_refuses_what_the_fit_did_not_see(new, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_path(FRAME, y, alphas=2).predict(new)


def test_neither_factors_nor_sparse_columns_are_expanded():
    n, levels = 6000, 600
    frame = pd.DataFrame({"x": rng.normal(size=n), "site": pd.Categorical(np.arange(n) % levels)})
    dummies = pd.get_dummies(frame, sparse=True)
    for data, fit in (frame, fit_path), (dummies, fit_path), (dummies, Ridge().fit):
        tracemalloc.start()
        fit(data, frame.x, **{"alphas": 2} if fit is fit_path else {}).predict(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < n * levels


def test_float32_beside_factors_stays_so():
    frame = FRAME.drop(columns="cars").astype({"age": np.float32})
    path = fit_path(frame, y, alphas=2)
    assert path.coefs.dtype == path.predict(frame).dtype == np.float32


@pytest.mark.parametrize("hold", [Subclass, Proxy, pl.from_pandas, pa.table, pa.record_batch])
def test_drop_ins_keep_names_and_read_categories_as_numbers(hold):
    frame = FRAME[["age", "cars"]]
    model = Lasso(0.01).fit(hold(frame), y)
    assert model.feature_names_in_.tolist() == ["age", "cars"]
    assert_same(Lasso(0.01).fit(frame.astype({"cars": "category"}), y).coef_, model.coef_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(hold(frame.iloc[:, ::-1]))
    with pytest.raises(ValueError, match="Column 'fuel' of X must hold numbers"):
        model.fit(hold(FRAME[["age", "fuel"]]), y)


@pytest.mark.parametrize(
    ("name", "default", "a", "b"),
    [("penalty_factor", 1, 0, 9), ("lower", -np.inf, 0.5, 0.1), ("upper", np.inf, -0.5, -0.1)],
)
def test_values_find_their_columns_and_levels(name, default, a, b):
    def coefs(data, values):
        return fit_path(data, y, **TIGHT, **{name: values}).coefs

    want = coefs(X, [default, a, a, a, b, default, default, default])
    by_column = pd.Series([default, a, b, default, default], FRAME.columns)
    for values in {"cars": b, "zone": a}, by_column[::-1], by_column.tolist():
        assert_same(coefs(FRAME, values), want)
    spelt_out = [default, a, b, a, default, default, default, default]
    assert_same(coefs(FRAME, {"zone[east]": b, "zone": a}), coefs(X, spelt_out))
    assert_same(coefs(X, {1: a, 2: b, 3: a}), coefs(X, spelt_out))
    named = pd.DataFrame(X, columns=NAMES)
    got, want = (
        Lasso(0.1, **{name: v}) for v in (dict(zip(NAMES[1:4], [a, b, a], strict=True)), spelt_out)
    )
    assert_array_equal(got.fit(named, y).coef_, want.fit(named, y).coef_)
    with pytest.raises(ValueError, match=rf"{name} names 'zone\[west\]', which is no column"):
        coefs(FRAME, {"zone[west]": a})
    with pytest.raises(ValueError, match="the 5 columns of X, or the 8 that their levels make"):
        coefs(FRAME, [a, b])


def test_columns_that_a_mapping_of_groups_leaves_out_stand_alone():
    got = fit_path(FRAME, y, **TIGHT, column_groups={"zone": "age", "cars": "car", "owner": "car"})
    want = fit_path(X, y, **TIGHT, column_groups=[0, 1, 1, 1, 2, 2, 3, 4])
    assert_same(got.coefs, want.coefs)
    assert got.group_labels.tolist() == ["age", "age", "car", "fuel[gas]", "fuel[oil]"]


@pytest.mark.parametrize("frame", [FRAME, POLARS, ARROW], ids=["pandas", "polars", "Arrow"])
def test_a_reference_level_may_be_excluded_also_by_a_function(frame):
    named, factors = (
        {"zone[north]": np.inf, "fuel[gas]": np.inf},
        [1, np.inf, 1, 1, 1, 1, np.inf, 1],
    )
    got = cv_path(frame, y, **TIGHT, relax=True, penalty_factor=lambda X, y: named)
    want = cv_path(X, y, **TIGHT, relax=True, penalty_factor=factors)
    assert_same(got.predict(frame), want.predict(X))
    got, want = (
        ridge_path(data, y, alphas=[1.0], penalty_factor=f)
        for data, f in [(frame, named), (X, factors)]
    )
    assert_same(got.coefs, want.coefs)


# One row has a level of its own, which the fold that tests it has not been trained on.
RARE = FRAME.assign(zone=FRAME.zone.mask(FRAME.index == 7, "west"))


@pytest.mark.parametrize("name", RESPONSES)
def test_the_refit_of_whole_factors_is_the_optimum_nearest_to_the_penalised_fit(name):
    settings = TIGHT | RESPONSES[name] | {"relax": True, "column_groups": FRAME.columns}
    got = fit_path(FRAME, **settings)
    want = fit_path(X, **settings | {"column_groups": SOURCES})
    refit, penalised = got.coef(0.01, gamma=0), got.coef(0.01)
    for levels in slice(1, 4), slice(6, 8):
        assert np.atleast_2d(penalised)[:, levels].any(axis=0).all()
        assert_allclose((refit - penalised)[..., levels].sum(axis=-1), 0, atol=1e-8)
    offset = settings.get("offset")
    etas = [path.decision_function(X, gamma=0, offset=offset) for path in (got, want)]
    assert_same(*(eta - eta[0] * (name == "cox") for eta in etas))


@pytest.mark.parametrize("name", ["gaussian", "multi-task", "gamma"])
def test_a_relaxed_fold_predicts_a_level_that_it_lacks_whatever_the_order_of_levels(name):
    settings = TIGHT | RESPONSES[name] | {"relax": True, "column_groups": FRAME.columns}
    reordered = RARE.assign(zone=RARE.zone.cat.reorder_categories(["west", *ZONES[::-1]]))
    got, want = cv_path(reordered, **settings), cv_path(RARE, **settings, keep=True)
    assert_same(got.mean_by_gamma, want.mean_by_gamma)
    assert_same(cv_path(reordered, **settings, keep=True).held_out, want.held_out)
    plain = cv_path(RARE, **settings | {"relax": False})
    assert_same(got.mean_by_gamma[:, -1], plain.mean)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, pa.table])
def test_the_adaptive_lasso_survives_a_fold_that_lacks_a_level(hold):
    def inverse_sizes(X, y):
        with np.errstate(divide="ignore"):
            return 1 / abs(ridge_path(X, y, alphas=[1.0]).coef(1.0))

    def as_series(X, y):
        return 1 / ridge_path(X, y, alphas=[1.0]).table(1.0).coef.iloc[:0:-1].abs()

    frame = RARE.astype({"zone": str})
    dummies = pd.get_dummies(frame).to_numpy(float)
    want = cv_path(dummies, y, **TIGHT, penalty_factor=inverse_sizes).fold_errors
    for function in inverse_sizes, as_series:
        assert_same(cv_path(hold(frame), y, **TIGHT, penalty_factor=function).fold_errors, want)


@pytest.mark.parametrize(
    "faulty",
    [
        {"lower": {"zone": 1}, "upper": {"zone[east]": 0}},
        {"upper": {"zone[east]": 1}, "column_groups": FRAME.columns},
        {"penalty_factor": {"zone[east]": 2}, "column_groups": FRAME.columns},
    ],
)
def test_a_faulty_value_is_told_by_the_name_of_its_level(faulty):
    with pytest.raises(ValueError, match=r"for column 'zone\[east\]'"):
        fit_path(FRAME, y, **faulty)


@pytest.mark.parametrize("dtype", ["i1", "u1", "?"])
@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_a_run_of_bytes_stays_so_beside_floats(dtype, hold):
    rng = np.random.default_rng(0)
    snps, age = rng.integers(3, size=(10_000, 100)).astype(dtype), rng.normal(size=10_000)
    frame, doubles = hold(pd.DataFrame(snps).add_prefix("snp").assign(age=age)), np.c_[snps, age]
    y = age + snps[:, 3] + rng.normal(size=10_000)
    want = fit_path(doubles, y, **TIGHT).predict(doubles)
    tracemalloc.start()
    got = fit_path(frame, y, **TIGHT).predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < doubles.nbytes / 2
    assert_same(got, want)
    assert_same(Ridge().fit(frame, y).predict(frame), Ridge().fit(doubles, y).predict(doubles))
