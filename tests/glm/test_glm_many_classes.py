"""L1 fits of many classes, which are swept class by class and finished by conjugate gradients."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from support.certified_glm import certified_glm_path
from support.reference_glm import GlmProblem, Multinomial
from support.routes import route

from regfast import fit_path

N, P, K = 400, 60, 10
_rng = np.random.default_rng(0)
DENSE = _rng.normal(size=(N, P)) + 0.7 * _rng.normal(size=(N, 1))
SPARSE = sparse.csc_array(DENSE * (_rng.random((N, P)) < 0.15))
LABELS = (DENSE[:, :K] + _rng.gumbel(size=(N, K))).argmax(axis=1)
CONJUGATE = "conjugate gradients on a support"


@pytest.mark.parametrize("X", [DENSE, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({}, marks=pytest.mark.native),
        {"y": np.arange(N) % K},
        {"sample_weight": np.arange(N) % 5, "l1_ratio": 0.5},
        pytest.param({"sample_weight": 1.0 * (LABELS != 1)}, marks=pytest.mark.native),
        {"fit_intercept": False},
        {"penalty_factor": 1.0 * (np.arange(P) > 1), "lower": -0.3, "upper": 0.5},
    ],
)
def test_path_is_optimal(X, settings):
    problem = GlmProblem(X, **{"y": LABELS} | settings, family=Multinomial)
    with route(CONJUGATE):
        certified_glm_path(problem, alphas=5, eps=0.01)


def test_huge_means_change_no_coefficient():
    options = {"y": LABELS, "family": "multinomial", "alphas": 5, "eps": 0.01, "tol": 1e-6}
    with route(CONJUGATE):
        path = fit_path(DENSE + 1e7 * (np.arange(P) < 5), **options)
    assert path.coefs == pytest.approx(fit_path(DENSE, **options).coefs, abs=1e-5)


@pytest.mark.threads
def test_threads_change_no_bit():
    options = {"family": "multinomial", "alphas": 5, "eps": 0.01}
    with route(CONJUGATE):
        one, two = (fit_path(DENSE, LABELS, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert_array_equal(one.coefs, two.coefs)
    assert_array_equal(one.intercepts, two.intercepts)
