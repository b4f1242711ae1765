"""Properties of small generated problems, whose few distinct values make ties the rule."""

import numpy as np
from certified import certified_model, certified_path, excess_objective
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from problems import BOUNDS, FACTORS, STORAGES, WEIGHTS, posed


def one_of(options):
    return st.sampled_from(list(options))


@st.composite
def problems(draw, bounds=BOUNDS):
    n, p = draw(st.integers(1, 12)), draw(st.integers(1, 12))
    X = draw(arrays(draw(one_of(["float64", "float32"])), (n, p), elements=st.integers(-2, 2)))
    y = draw(arrays(float, n, elements=st.integers(-4, 4), fill=st.nothing()))
    return posed(
        STORAGES[draw(one_of(STORAGES))](X),
        y,
        weights=draw(one_of(WEIGHTS)),
        factors=draw(one_of(FACTORS)),
        bounds=draw(one_of(bounds)),
        seed=draw(st.integers(0, 100)),
        l1_ratio=draw(one_of([1.0, 0.999, 0.5, 0.0])),
        fit_intercept=draw(st.booleans()),
        standardize=draw(st.booleans()),
    )


alphas = one_of([0.0, 1e-12, 1e-4, 0.1, 0.25, 0.5, 1.0, 1e6])


@given(problems())
def test_the_automatic_path_is_optimal(problem):
    assert len(certified_path(problem, alphas=7).alphas) == 7


@given(problems(), st.lists(alphas, min_size=1, max_size=5, unique=True))
def test_any_alphas_are_optimal(problem, alphas):
    path = certified_path(problem, alphas=alphas)
    np.testing.assert_array_equal(path.alphas, sorted(alphas, reverse=True))


@given(problems().filter(lambda p: p.X.dtype == float and p.null_loss > 1e-9), alphas)
def test_no_model_is_better_than_the_fitted_one(problem, alpha):
    model = certified_model(problem, alpha)
    assert excess_objective(problem, alpha, model.coef_, model.intercept_) <= 1e-9


@given(problems(bounds=["none", "positive", "box"]))
def test_the_fit_improves_as_alpha_falls(problem):
    ratio = certified_path(problem, alphas=10).deviance_ratio
    assert np.all(np.diff(ratio) >= -1e-12)
    assert ratio[0] >= -1e-12
    assert ratio[-1] <= 1 + 1e-12
