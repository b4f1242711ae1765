"""Gamma, Tweedie, negative binomial and binomial counts, against their textbook definitions."""

import pickle

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import linear_model
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import StratifiedKFold

from regfast import (
    GammaRegressor,
    NegativeBinomial,
    Tweedie,
    TweedieRegressor,
    cv_path,
    fit_path,
)

FAMILIES = ["gamma", Tweedie(1.5), Tweedie(3), NegativeBinomial(1.2)]


def power_of(family):
    return 2 if family == "gamma" else getattr(family, "power", 1)


def variance(family, mu):
    if isinstance(family, NegativeBinomial):
        return mu + mu**2 / family.theta
    return mu ** power_of(family)


def deviance(family, y, mu, weights=None):
    if not isinstance(family, NegativeBinomial):
        return mean_tweedie_deviance(y, mu, sample_weight=weights, power=power_of(family))
    theta = family.theta
    best, fitted = (stats.nbinom.logpmf(y, theta, theta / (theta + m)) for m in (y, mu))
    return 2 * np.average(best - fitted, weights=weights)


def draw(family, seed=0, n=200, p=5):
    """Return X, a skewed y that is often zero where it may be, weights and an offset."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.6)
    y = np.exp(X[:, 0] / 2 - X[:, -1] / 3) * rng.gamma(2, 0.5, n)
    if isinstance(family, NegativeBinomial):
        y = rng.poisson(3 * y)
    elif power_of(family) < 2:
        y *= rng.random(n) < 0.4
    return X, y, rng.uniform(0.2, 2, n), rng.normal(scale=0.3, size=n)


def violation(path, family, X, y, weights, offset, l1_ratio=1.0):
    """The worst violation of the quasi-score equations, relative to the L1 penalty."""
    mu = np.exp(X @ path.coefs.T + path.intercepts + offset[:, None])
    scores = weights[:, None] / weights.sum() * (y[:, None] - mu) * mu / variance(family, mu)
    l1, coefs = path.alphas * l1_ratio, path.coefs.T
    pull = X.T @ scores - (path.alphas - l1) * coefs
    excess = np.where(coefs == 0, np.abs(pull) - l1, np.abs(pull - l1 * np.sign(coefs)))
    return np.max(np.maximum(excess.max(axis=0), np.abs(scores.sum(axis=0))) / l1)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    family=st.just("gamma")
    | st.builds(Tweedie, st.floats(1, 4))
    | st.builds(NegativeBinomial, st.floats(-2, 6).map(lambda digits: 10**digits)),
    seed=st.integers(0, 1000),
    shape=st.sampled_from([(200, 5), (40, 60), (1200, 12)]),
    store=st.sampled_from([np.asarray, sparse.csc_array, sparse.csr_array]),
    l1_ratio=st.sampled_from([1.0, 0.3]),
)
def test_a_path_solves_the_score_equations(family, seed, shape, store, l1_ratio):
    X, y, weights, offset = draw(family, seed, *shape)
    options = {"sample_weight": weights, "offset": offset, "l1_ratio": l1_ratio}
    path = fit_path(store(X), y, family=family, alphas=12, eps=0.05, **options)
    assert path.converged.all()
    assert violation(path, family, X, y, weights, offset, l1_ratio) <= 1e-4


@pytest.mark.native
@pytest.mark.parametrize("family", [*FAMILIES, Tweedie(1), Tweedie(1.01), Tweedie(2.01)], ids=str)
def test_folds_are_scored_by_the_deviance(family):
    X, y, weights, _ = draw(family)
    options = {"family": family, "alphas": [0.1, 0.01], "tol": 1e-9}
    result = cv_path(X, y, cv=2, sample_weight=weights, **options)
    means = fit_path(X[100:], y[100:], sample_weight=weights[100:], **options).predict(X[:100])
    want = [deviance(family, y[:100], mu, weights[:100]) for mu in means.T]
    assert_allclose(result.fold_errors[:, 0], want, rtol=1e-7)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.path.family == family
    assert_array_equal(copy.predict(X), result.predict(X))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("power", [1.2, 1.9, 2, 3, 5])
def test_heavy_tailed_claims_have_one_path_in_any_currency(power, unit):
    family = Tweedie(power)
    X, y, weights, offset = draw(family, n=2000)
    y[y.argmax()] *= 100
    options = {"family": family, "sample_weight": weights, "offset": offset, "alphas": 20}
    path, scaled = fit_path(X, y, **options), fit_path(X, unit * y, **options)
    assert scaled.converged.all()
    assert violation(scaled, family, X, unit * y, weights, offset) <= 1e-4
    assert_allclose(scaled.alphas, path.alphas * unit ** (2 - power), rtol=1e-6)
    assert_allclose(scaled.coefs, path.coefs, atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_high_power_converges_on_wide_data_with_an_outlier(seed, fit_intercept):
    family = Tweedie(4)
    X, y, weights, offset = draw(family, seed, 60, 200)
    y[0] *= 100
    options = {"sample_weight": weights, "offset": offset, "fit_intercept": fit_intercept}
    path = fit_path(X, y, family=family, alphas=30, **options)
    assert path.converged.all()
    assert not fit_intercept or violation(path, family, X, y, weights, offset) <= 1e-4


@pytest.mark.xfail(strict=True, reason="Above about power 4, a vast outlier can stall the solver.")
def test_a_high_power_converges_beside_a_vast_outlier():
    X, y, _, _ = draw("gamma", n=1000)
    y *= np.random.default_rng(9).lognormal(sigma=1.5, size=len(y))
    for outlier in y.mean() * np.logspace(3, 6, 4):
        y[7] = outlier
        for power in 4, 5:
            assert fit_path(X, y, family=Tweedie(power), alphas=10).converged.all()


@pytest.mark.parametrize(
    ("family", "limit"),
    [
        (Tweedie(1 + 1e-12), "poisson"),
        (Tweedie(2 - 1e-12), "gamma"),
        (Tweedie(2 + 1e-12), "gamma"),
        (NegativeBinomial(1e14), "poisson"),
    ],
    ids=str,
)
def test_a_family_keeps_its_digits_near_a_limit(family, limit):
    X, y, _, _ = draw("gamma")
    got, want = (fit_path(X, y, family=each, alphas=5, tol=1e-9) for each in (family, limit))
    assert_allclose(got.coefs, want.coefs, atol=1e-8)
    assert_allclose(got.deviance_ratio, want.deviance_ratio, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_dask_input_gives_the_same_path(family):
    X, y, _, offset = draw(family)
    options = {"family": family, "offset": offset, "alphas": [0.05, 0.01], "tol": 1e-7}
    got, want = (fit_path(rows, y, **options) for rows in (da.from_array(X, (120, 5)), X))
    assert_allclose(got.coefs, want.coefs, atol=1e-6)


@pytest.mark.parametrize("rows", [np.asarray, lambda X: da.from_array(X, (120, 5))])
@pytest.mark.parametrize(
    ("family", "bad"), list(zip(FAMILIES, [0, -1, 0, -2], strict=True)), ids=str
)
def test_a_response_out_of_range_is_refused_by_its_row(family, bad, rows):
    X, y, _, _ = draw(family)
    y[150] = bad
    with pytest.raises(ValueError, match=f"but y is {bad} at index 150"):
        fit_path(rows(X), y, family=family)


@pytest.mark.parametrize(
    ("family", "value"), [(Tweedie, 0.5), (Tweedie, np.nan), (Tweedie, "2"), (NegativeBinomial, 0)]
)
def test_a_bad_parameter_is_refused_at_once(family, value):
    with pytest.raises(ValueError, match="parameter must be a number in"):
        family(value)


@pytest.mark.parametrize("family", [Tweedie(1.5), NegativeBinomial(2)], ids=str)
def test_a_free_column_of_zero_responses_has_no_optimum(family):
    X, y, _, _ = draw(family)
    X[:, 1] = (y == 0) & (X[:, 2] > 0)
    with pytest.warns(UserWarning, match="picks out only zero"):
        assert not fit_path(X, y, family=family, alphas=[0.0]).converged.any()
    with pytest.raises(ValueError, match="every weighted y is 0"):
        fit_path(X, 0 * y, family=family)


def test_failures_and_successes_equal_repeated_rows():
    X, _, weights, offset = draw("gamma")
    rng = np.random.default_rng(0)
    trials = rng.integers(0, 6, len(X))
    successes = rng.binomial(trials, 1 / (1 + np.exp(-X[:, 0])))
    counts = np.column_stack([trials - successes, successes])
    options = {"family": "binomial", "alphas": 5, "eps": 0.01, "standardize": True, "tol": 1e-9}
    halves = np.arange(len(X)) // 100
    got = cv_path(X, counts, cv=halves, sample_weight=weights, offset=offset, **options)
    twice = {"sample_weight": (weights[:, None] * counts).ravel(), "offset": offset.repeat(2)}
    folds = halves.repeat(2)
    want = cv_path(X.repeat(2, axis=0), np.tile([0, 1], len(X)), cv=folds, **twice, **options)
    assert_allclose(got.path.coefs, want.path.coefs, atol=1e-8)
    assert_allclose(got.predict_proba(X, offset=0), want.predict_proba(X, offset=0), atol=1e-8)
    # The deviances differ by that of the shares themselves.
    entropy = np.average(stats.entropy(counts + 1e-300, axis=1), weights=weights * trials)
    assert_allclose(got.mean + 2 * entropy, want.mean, rtol=1e-8)
    assert got.path.family == "binomial"

    with pytest.raises(ValueError, match="no successes"):
        fit_path(X, counts * [1, 0], family="binomial")
    counts[7, 1] = -1
    with pytest.raises(ValueError, match="y is -1 at row 7, column 1"):
        fit_path(X, counts.tolist(), family="binomial")


@pytest.mark.parametrize("rows", [np.asarray, lambda X: da.from_array(X, (120, 5))])
def test_a_count_of_folds_spreads_the_rows_with_successes(rows):
    X, _, _, _ = draw("gamma")
    is_hit = np.arange(len(X)) < 12
    counts = np.column_stack([np.arange(len(X)) % 4 + 1, is_hit])
    options = {"family": "binomial", "alphas": [0.01], "tol": 1e-8}
    want = cv_path(X, counts, cv=list(StratifiedKFold(2).split(X, is_hit)), **options)
    assert_allclose(cv_path(rows(X), counts, cv=2, **options).fold_errors, want.fold_errors, 1e-6)


@pytest.mark.parametrize("link", ["identity", "log"])
@pytest.mark.parametrize("power", [-1, 0, 0.5, 1, 1.5, 2, 3])
def test_tweedie_regressor_is_scikit_learns(power, link):
    X, y, weights, _ = draw("gamma")
    y = y + (3 if power > 0 else -0.3)
    options = {"power": power, "link": link, "alpha": 0.1 if power > 0 else 3}
    got = TweedieRegressor(**options).fit(X, y, weights)
    want = linear_model.TweedieRegressor(tol=1e-10, max_iter=1000, **options).fit(X, y, weights)
    assert_allclose(got.coef_, want.coef_, atol=1e-4)
    got.set_params(warm_start=True, tol=1e-9).fit(X, y, weights)
    assert_allclose(got.predict(X), want.predict(X), atol=1e-5)
    assert_allclose(got.score(X, y, weights), want.score(X, y, weights), atol=1e-5)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("power", [-1, 1.5, 3])
def test_the_identity_link_has_one_fit_in_any_currency(power, unit):
    X, y, _, _ = draw("gamma")
    model = TweedieRegressor(power=power, link="identity", alpha=0)
    want = model.fit(X, y + 3).coef_
    assert_allclose(model.fit(X, unit * (y + 3)).coef_ / unit, want, atol=1e-4)


def test_tweedie_regressor_refuses_what_has_no_start():
    X, y, _, _ = draw("gamma")
    with pytest.raises(ValueError, match="needs fit_intercept=True"):
        TweedieRegressor(power=2, link="identity", fit_intercept=False).fit(X, y)
    with pytest.raises(ValueError, match="every prediction is positive"):
        TweedieRegressor(link="log").fit(X, -y)


@pytest.mark.parametrize("family", FAMILIES[:3], ids=str)
def test_the_score_is_against_an_intercept_and_the_offset(family):
    X, y, weights, offset = draw(family)
    y[:50] *= power_of(family) >= 2  # a chunk without claims
    model = GammaRegressor() if family == "gamma" else TweedieRegressor(power=family.power)
    model.set_params(alpha=0.01, l1_ratio=0.5).fit(X, y, weights, offset=offset)
    null = fit_path(X, y, family=family, alphas=[1e9], sample_weight=weights, offset=offset)
    left, total = (
        deviance(family, y, each.predict(X, offset=offset).ravel(), weights)
        for each in (model, null)
    )
    for rows in X, da.from_array(X, (50, 5)):
        assert_allclose(model.score(rows, y, weights, offset=offset), 1 - left / total, rtol=1e-6)


@pytest.mark.parametrize("power", [0.5, 1, 1.5])
def test_the_identity_link_holds_means_at_zero(power):
    X, y, _, _ = draw(Tweedie(1.5), n=500)
    y *= X[:, 1] < 1
    model = TweedieRegressor(power=power, link="identity", alpha=0).fit(X, y)
    assert abs(model.predict(X).min()) < 1e-5 * y.mean()
    assert model.score(X, y) > 0
