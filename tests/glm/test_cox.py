"""The Cox family, against the definitions in `oracle_cox`."""

import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import oracle_cox as oracle

import regfast
from regfast import Cox, CoxRegression, cv_path, fit_path, survival


def cohort(n=60, p=4, seed=0, *, tied=True, late=True, stratified=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.7)
    time = rng.exponential(size=n) * np.exp(-X[:, 0])
    time = np.ceil(4 * time) if tied else time
    start = np.floor(8 * time * rng.uniform(-0.5, 1, n)) / 8 if late else None
    strata = rng.choice(["a", "b", "c"], n) if stratified else None
    return X, survival(time, rng.random(n) < 0.7, start=start, strata=strata)


def assert_optimal(path, X, y, weights=None, offset=0, ties="efron", l1_ratio=1, scales=1):
    weights = np.ones(len(y)) if weights is None else weights
    assert path.converged.all()
    assert not path.intercepts.any()
    for alpha, coef in zip(path.alphas, path.coefs, strict=True):
        slopes = oracle.likelihood(y, weights, X @ coef + offset, ties)[1]
        slopes = (X - X.mean(0)).T @ slopes / weights.sum() / scales / alpha
        slopes -= (1 - l1_ratio) * coef * scales
        excess = np.abs(slopes - l1_ratio * np.sign(coef)) - l1_ratio * (coef == 0)
        assert excess.max() <= 1e-4


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**20),
    shape=st.sampled_from([(8, 2), (50, 4), (90, 12), (20, 60)]),
    flags=st.tuples(*[st.booleans()] * 6),
    ties=st.sampled_from(["efron", "breslow"]),
    l1_ratio=st.sampled_from([1, 0.5, 0]),
    storage=st.sampled_from([np.array, np.asfortranarray, sparse.csc_array, sparse.csr_array]),
)
def test_any_fit_is_optimal(seed, shape, flags, ties, l1_ratio, storage):
    tied, late, stratified, weighted, has_offset, standardize = flags
    X, y = cohort(*shape, seed, tied=tied, late=late, stratified=stratified)
    rng, n = np.random.default_rng(seed + 1), len(y)
    weights = rng.exponential(size=n) * (rng.random(n) < 0.9) if weighted else np.ones(n)
    offset = rng.normal(size=n) * has_offset
    assume(weights @ y["event"] > 0)
    spreads = np.sqrt(np.cov(X.T, aweights=weights, bias=True).diagonal())
    assume(spreads.min() > 0)
    path = fit_path(
        storage(X),
        y,
        family=Cox(ties),
        alphas=[0.2, 0.05, 0.01],
        l1_ratio=l1_ratio,
        sample_weight=weights,
        offset=offset if has_offset else None,
        standardize=standardize,
    )
    assert_optimal(path, X, y, weights, offset, ties, l1_ratio, spreads if standardize else 1)

    eta, times = X @ path.coefs[-1] + offset, np.quantile(y["time"], [0, 0.3, 1], method="lower")
    stratum = y["strata"][0] if stratified else None
    curves = path.predict_survival(X[:1], times, strata=stratum, offset=offset[0])
    want = oracle.survival_curve(y, weights, eta, ties, stratum or 0, eta[0], times)
    assert_allclose(curves[0, -1], want, atol=1e-10)

    model = CoxRegression()
    model.coef_, model.intercept_ = np.ones(1), 0.0
    risks = np.round(eta, 1)
    assert_allclose(model.score(risks[:, None], y, weights), oracle.concordance(y, weights, risks))


@pytest.mark.native
@pytest.mark.parametrize("shape", [(150, 6), (30, 80)])
def test_a_whole_path_starts_where_the_first_column_enters(shape):
    X, y = cohort(*shape)
    path = fit_path(X, y, family="cox", alphas=25)
    assert_optimal(path, X, y)
    null, slopes = oracle.likelihood(y, np.ones(len(y)), np.zeros(len(y)), "efron")
    assert_allclose(path.alphas[0], np.abs(X.T @ slopes).max() / len(y))
    left, _ = oracle.likelihood(y, np.ones(len(y)), X @ path.coefs[-1], "efron")
    assert_allclose(path.deviance_ratio[-1], 1 - left / null)


@pytest.mark.native
@pytest.mark.parametrize("gap", [40, 2000])
def test_late_rows_of_huge_risk_leave_earlier_risk_sets_alone(gap):
    X, y = cohort(120, stratified=False)
    era = np.arange(len(y)) % 3
    y = survival(y["time"] + 1e3 * era, y["event"], start=y["start"] + 1e3 * era)
    options = {"family": "cox", "alphas": [0.01], "tol": 1e-9}
    shifted = fit_path(X, y, offset=gap * (era == 1), **options)
    assert_allclose(shifted.coefs, fit_path(X, y, **options).coefs, atol=1e-8)


def test_the_origin_of_a_column_changes_nothing():
    X, y = cohort()
    plain, moved = (CoxRegression(tol=1e-8).fit(X + shift, y) for shift in (0, 1e6))
    assert_allclose(moved.coef_, plain.coef_, atol=1e-7)
    assert_allclose(
        moved.predict_survival(X + 1e6, [1, 3], strata=y["strata"]),
        plain.predict_survival(X, [1, 3], strata=y["strata"]),
        atol=1e-6,
    )


@pytest.mark.native
@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("scoring", ["deviance", "concordance"])
def test_held_out_errors(ties, scoring):
    X, y = cohort(90)
    rng, folds = np.random.default_rng(1), np.arange(90) % 3
    y["event"][folds == 2] = False
    weights, offset = rng.exponential(size=90), rng.normal(size=90)
    options = {"family": Cox(ties), "alphas": [0.02], "offset": offset, "tol": 1e-9}
    result = cv_path(X, y, cv=folds, scoring=scoring, sample_weight=weights, **options)
    for fold, error in enumerate(result.fold_errors[0]):
        train, test = weights * (folds != fold), weights * (folds == fold)
        eta = X @ fit_path(X, y, sample_weight=train, **options).coefs[0] + offset
        whole, trained = (oracle.likelihood(y, each, eta, ties)[0] for each in (weights, train))
        deviance, discordance = (whole - trained) / test.sum(), 1 - oracle.concordance(y, test, eta)
        assert_allclose(error, deviance if scoring == "deviance" else discordance, 1e-6)


def test_groups_and_a_scoring_of_the_users():
    X, y = cohort()
    subjects, seen = np.arange(60) // 3, []

    def scoring(records, risks):
        seen.append(records)
        return 1 - oracle.concordance(records, np.ones(len(risks)), risks)

    options = {"family": "cox", "alphas": [0.02], "cv": GroupKFold(2), "groups": subjects}
    own, named = (cv_path(X, y, scoring=each, **options) for each in (scoring, "concordance"))
    assert_allclose(own.fold_errors, named.fold_errors)
    assert_array_equal(seen[0], y[next(GroupKFold(2).split(X, y, subjects))[1]])


def test_a_splitter_stratifies_by_the_events():
    X, y = cohort()
    subjects, splitter = np.arange(60) // 3, StratifiedGroupKFold(3)
    options = {"family": "cox", "alphas": [0.02]}
    got = cv_path(X, y, cv=splitter, groups=subjects, **options)
    want = cv_path(X, y, cv=list(splitter.split(X, y["event"], subjects)), **options)
    assert_array_equal(got.fold_errors, want.fold_errors)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("n", [300, 30_001])
@pytest.mark.parametrize("strata", [1, 7])
def test_every_row_has_its_event_at_once(ties, n, strata):
    X = np.random.default_rng(0).normal(3, size=(n, 5))
    y = survival(np.ones(n), np.ones(n), strata=np.arange(n) % strata)
    path = fit_path(X, y, family=Cox(ties=ties), alphas=3)
    assert path.converged.all()
    assert not path.coefs.any()


@pytest.mark.parametrize("case", ["time 0", "all tied", "eventless stratum"])
def test_odd_samples(case):
    X, y = cohort(late=False)
    if case == "eventless stratum":
        y["event"][y["strata"] == "b"] = False
    else:
        y["time"][:: 1 if case == "all tied" else 4] = 0
    path = fit_path(X, y, family="cox", alphas=4)
    assert_optimal(path, X, y)
    curves = path.predict_survival(X, [-1, 0], path.alphas[-1], strata="b")
    assert (curves[:, 0] == 1).all()
    assert (curves[:, 1] == 1).all() == (case == "eventless stratum")


@pytest.mark.parametrize("case", ["no events in a level", "the order of the times"])
def test_no_finite_optimum(case):
    X, y = cohort(tied=False, late=False, stratified=False)
    X[:, 1] = -y["time"] if case == "the order of the times" else ~y["event"] & (X[:, 1] > 0)
    with pytest.warns(ConvergenceWarning, match="then at risk"):
        assert not fit_path(X, y, family="cox", alphas=[0]).converged.any()


def test_the_grid_grows_for_a_column_in_small_units():
    X, y = cohort(300, tied=False)
    X[:, 0] *= 1e-6
    result = cv_path(X, y, family="cox", alphas=20)
    assert len(result.alphas) > 20
    assert result.path.coefs[result.alphas == result.alpha_min, 0] > 5e5
    assert result.path.predict_survival(X, 1, strata="a").shape == (300, len(result.alphas))


def test_bounds_and_factors():
    X, y = cohort()
    free = fit_path(X[:, :1], y, family="cox", alphas=[0]).coefs[0, 0]
    options = {"family": "cox", "alphas": [9], "penalty_factor": [0, 1, 1, 1]}
    assert_allclose(fit_path(X, y, **options).coefs, [[free, 0, 0, 0]], 1e-4)
    assert_allclose(fit_path(X, y, upper=free / 2, **options).coefs, [[free / 2, 0, 0, 0]])


def test_y_as_users_hold_it():
    pd = pytest.importorskip("pandas")
    X, y = cohort(late=False, stratified=False)
    want = CoxRegression().fit(X, y).coef_
    records = np.rec.fromarrays([y["event"], y["time"]], names=["status", "days"])
    for each in records, pd.DataFrame(y), survival(list(y["time"]), pd.Series(y["event"] * 1)):
        assert_array_equal(CoxRegression().fit(X, each).coef_, want)
    with pytest.raises(ValueError, match="strata has a missing value at index 1"):
        survival([1, 2], [1, 1], strata=pd.Series(["a", None], dtype="string"))


def test_mistakes():
    X, y = cohort()
    path = fit_path(X, y, family="cox", alphas=2)
    for message, call in {
        "needs an event": lambda: fit_path(X, y, family="cox", sample_weight=~y["event"]),
        "before time.*index 1": lambda: survival([1, 2], [1, 1], start=[0, 2]),
        "event must be 1 or 0.*index 0": lambda: survival([1, 2], [2, 1]),
        "missing value at index 1": lambda: survival([1, 2], [1, 1], strata=["a", np.nan]),
        "time has 2 rows, but event has 1": lambda: survival([1, 2], [1]),
        "'d', which the fit did not see": lambda: path.predict_survival(X, [1], strata="d"),
        "fitted with strata": lambda: path.predict_survival(X, [1]),
        "needs y = regfast.survival": lambda: fit_path(X, y["time"], family="cox"),
        "needs family='cox'": lambda: fit_path(X, y),
        "needs a Cox model": lambda: fit_path(X, y["time"]).predict_survival(X, [1]),
        "ties": lambda: Cox("exact"),
        "needs the rows": lambda: fit_path(regfast.Moments().update(X, y["time"]), family="cox"),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_dask_is_refused():
    X, y = cohort()
    with pytest.raises(ValueError, match="does not take Dask input"):
        fit_path(pytest.importorskip("dask.array").from_array(X), y, family="cox")


def test_a_search_over_a_pipeline_and_its_pickle():
    X, y = cohort(150, stratified=False)
    pipeline = make_pipeline(StandardScaler(), CoxRegression(warm_start=True))
    search = GridSearchCV(pipeline, {"coxregression__alpha": [9, 0.02]}, cv=3).fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == 0.5 < search.best_score_
    model = search.best_estimator_[-1].fit(X, y)
    assert_allclose(model.predict(X), X @ model.coef_)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_survival(X, [2]), model.predict_survival(X, [2]))


def test_results_pickle_and_plot():
    X, y = cohort()
    result = cv_path(X, y, family=Cox("breslow"), scoring="concordance", alphas=10)
    stored = pickle.dumps(result)
    assert b"regfast._" not in stored
    copy = pickle.loads(stored)
    assert copy.path.family == Cox("breslow")
    curves = result.path.predict_survival(X, [2], result.alpha_min, strata="a")
    assert_array_equal(copy.predict_survival(X, [2], strata="a"), curves)
    figure = pytest.importorskip("matplotlib.figure").Figure()
    assert "concordance" in copy.plot(figure.add_subplot()).get_ylabel()
    assert copy.path.plot(figure.add_subplot()).lines
