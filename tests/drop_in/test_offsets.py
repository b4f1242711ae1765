"""Offsets in scikit-learn's searches and pipelines."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import get_scorer, mean_absolute_error, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.versions import new_oracle

import regfast
from regfast import PoissonRegressor, offset_scorer

rng = np.random.default_rng(0)
X, OFFSET, WEIGHTS = rng.normal(size=(90, 3)), rng.normal(size=90), rng.uniform(1, 2, 90)
COUNTS = rng.poisson(np.exp(OFFSET + X[:, 0]))
FOLDS = KFold(3)
MODELS = {
    "Poisson": (PoissonRegressor(), COUNTS),
    "Gamma": (regfast.GammaRegressor(), np.exp(OFFSET + X[:, 0]) * WEIGHTS),
    "Tweedie": (regfast.TweedieRegressor(power=1.5), COUNTS),
    "Cox": (regfast.CoxRegression(), regfast.survival(1 / (COUNTS + WEIGHTS), COUNTS > 0)),
}


@pytest.fixture
def _routing():
    with config_context(enable_metadata_routing=True):
        yield


def by_hand(model, y, score, scales=False):
    """Each fold's `score(fitted, X, rows)`."""
    for train, test in FOLDS.split(X):
        Z = StandardScaler().fit(X[train]).transform(X) if scales else X
        yield score(clone(model).fit(Z[train], y[train], offset=OFFSET[train]), Z[test], test)


@pytest.mark.usefixtures("_routing")
@pytest.mark.parametrize("scales", [False, pytest.param(True, marks=new_oracle)])
@pytest.mark.parametrize("name", MODELS)
def test_the_offset_reaches_fit_and_score_unasked(name, scales):
    model, y = MODELS[name]
    want = by_hand(
        model, y, lambda fit, Z, rows: fit.score(Z, y[rows], offset=OFFSET[rows]), scales
    )
    whole = make_pipeline(StandardScaler(), model) if scales else model
    assert_allclose(cross_val_score(whole, X, y, cv=FOLDS, params={"offset": OFFSET}), list(want))


@pytest.mark.usefixtures("_routing")
@pytest.mark.parametrize("name", MODELS)
def test_a_search_chooses_by_the_scores(name):
    model, y = MODELS[name]
    search = GridSearchCV(model, {"alpha": [100.0, 0.01]}, cv=FOLDS).fit(X, y, offset=OFFSET)
    assert search.best_params_ == {"alpha": 0.01}
    assert search.score(X, y, offset=OFFSET) == search.best_estimator_.score(X, y, offset=OFFSET)


@pytest.mark.usefixtures("_routing")
def test_named_scorers_get_the_offset_through_a_pipeline():
    metrics = {
        "mean_poisson_deviance": mean_poisson_deviance,
        "mean_absolute_error": mean_absolute_error,
    }
    scoring = {name: offset_scorer(f"neg_{name}") for name in metrics}
    pipeline = make_pipeline(StandardScaler(), PoissonRegressor())
    search = GridSearchCV(pipeline, {}, scoring=scoring, refit=False, cv=FOLDS)
    stored = pickle.dumps(search)
    assert b"regfast._" not in stored
    results = pickle.loads(stored).fit(X, COUNTS, offset=OFFSET).cv_results_
    for name, metric in metrics.items():

        def error(fit, Z, rows, metric=metric):
            return metric(COUNTS[rows], fit.predict(Z, offset=OFFSET[rows]))

        want = np.mean(list(by_hand(PoissonRegressor(), COUNTS, error, scales=True)))
        assert_allclose(results[f"mean_test_{name}"], -want)


@pytest.mark.usefixtures("_routing")
def test_a_wrapped_scorer_keeps_its_weights():
    def error(fit, Z, rows):
        means = fit.predict(Z, offset=OFFSET[rows])
        return -mean_poisson_deviance(COUNTS[rows], means, sample_weight=WEIGHTS[rows])

    scorer = get_scorer("neg_mean_poisson_deviance").set_score_request(sample_weight=True)
    model = PoissonRegressor().set_fit_request(sample_weight=False)
    params = {"offset": OFFSET, "sample_weight": WEIGHTS}
    got = cross_val_score(model, X, COUNTS, cv=FOLDS, scoring=offset_scorer(scorer), params=params)
    assert_allclose(got, list(by_hand(model, COUNTS, error)))


@pytest.mark.usefixtures("_routing")
def test_a_search_is_scored_with_the_offset_in_nested_folds():
    scoring, params = offset_scorer("neg_mean_poisson_deviance"), {"offset": OFFSET}
    got, want = (
        cross_val_score(model, X, COUNTS, cv=FOLDS, scoring=scoring, params=params)
        for model in (GridSearchCV(PoissonRegressor(), {}, cv=2), PoissonRegressor())
    )
    assert_allclose(got, want)


@new_oracle
def test_without_routing_a_wrapped_scorer_gets_the_weights_as_a_bare_one_does():
    got, want = (
        GridSearchCV(PoissonRegressor(), {}, scoring=scoring).fit(X, COUNTS, sample_weight=WEIGHTS)
        for scoring in (offset_scorer("r2"), "r2")
    )
    assert got.best_score_ == want.best_score_


@pytest.mark.parametrize("name", ["Poisson", "Cox"])
def test_without_routing_the_error_says_how_to_turn_it_on(name):
    model, y = MODELS[name]
    with pytest.raises(ValueError, match=r"set_config\(enable_metadata_routing=True\)"):
        GridSearchCV(model, {}, cv=FOLDS, error_score="raise").fit(X, y, offset=OFFSET)


@pytest.mark.usefixtures("_routing")
def test_a_bare_name_is_told_to_be_wrapped():
    search = GridSearchCV(PoissonRegressor(), {}, scoring="r2", error_score="raise")
    with pytest.raises(ValueError, match=r"cross_val_score, either .*regfast\.offset_scorer"):
        search.fit(X, COUNTS, offset=OFFSET)


def test_a_list_of_names_is_refused():
    with pytest.raises(TypeError, match="a dict with an offset_scorer for each"):
        offset_scorer(["r2"])
