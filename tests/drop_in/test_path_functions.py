"""lasso_path and enet_path as drop-ins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from support.versions import with_new_oracle

import regfast

X, y = load_diabetes(return_X_y=True)


@pytest.fixture(params=["lasso_path", "enet_path"])
def path(request):
    return getattr(regfast, request.param)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize(
    "options",
    [
        {},
        with_new_oracle({"alphas": 7, "eps": 0.1}),
        {"alphas": [0.1, 1.0, 0.01]},
        {"positive": True},
    ],
    ids=str,
)
def test_answers_are_scikit_learns(path, storage, options):
    alphas, coefs, gaps = path(storage(X), y, **options)
    want = getattr(linear_model, path.__name__)(X, y, tol=1e-14, max_iter=100_000, **options)
    assert_allclose(alphas, want[0])
    assert_allclose(coefs, want[1], atol=1e-5)
    assert gaps.shape == alphas.shape
    assert np.abs(gaps).max() <= 1e-8 * np.mean(y**2)


def test_float32_gives_float32_coefficients(path):
    assert path(X.astype(np.float32), y, alphas=3)[1].dtype == np.float32


def test_column_target_adds_an_axis(path):
    assert_array_equal(path(X, y[:, None], alphas=3)[1], [path(X, y, alphas=3)[1]])


def test_several_targets_share_the_multi_task_penalty(path):
    Y = np.c_[y, y[::-1]]
    alphas, coefs, gaps = path(X, Y, alphas=3)
    l1_ratio = 1.0 if path.__name__ == "lasso_path" else 0.5
    settings = {"l1_ratio": l1_ratio, "multi_task": True, "fit_intercept": False, "eps": 1e-3}
    want = regfast.fit_path(X, Y, alphas=3, **settings)
    assert_array_equal(alphas, want.alphas)
    assert_array_equal(coefs, want.coefs.transpose(1, 2, 0))
    assert gaps.shape == (3,)
    assert path(X, Y, alphas=alphas[1:2], coef_init=coefs[..., 1], return_n_iter=True)[3] == [0]


def test_coef_init_is_the_start_and_is_kept(path):
    _, coefs, _, cold = path(X, y, alphas=[0.1], return_n_iter=True)
    start = coefs[:, 0].copy()
    *_, warm = path(X, y, alphas=[0.1, 0.01], coef_init=start, return_n_iter=True)
    assert cold[0] > warm[0] == 0
    assert_array_equal(start, coefs[:, 0])
    with pytest.raises(ValueError, match=r"coef_init has shape \(3,\)"):
        path(X, y, coef_init=start[:3])


def test_extra_keywords_mean_what_they_do_in_fit_path():
    options = {
        "alphas": 5,
        "eps": 0.01,
        "l1_ratio": 0.8,
        "sample_weight": np.arange(len(y)) % 3,
        "standardize": True,
        "penalty_factor": np.arange(10),
        "lower": -50,
        "upper": 200,
    }
    want = regfast.fit_path(X, y, fit_intercept=False, **options)
    assert_array_equal(regfast.enet_path(X, y, **options)[1].T, want.coefs)


@pytest.mark.parametrize(("options", "length"), [({"n_alphas": 4}, 4), ({"alphas": None}, 100)])
def test_other_spellings_of_the_length(path, options, length):
    assert len(path(X, y, **options)[0]) == length


def test_early_stopping_changes_nothing(path):
    assert_array_equal(path(X, y, early_stopping=False)[1], path(X, y)[1])


def test_params_are_checked(path):
    with pytest.raises(ValueError, match=r"does not take .*fit_intercept"):
        path(X, y, fit_intercept=True)
    with pytest.raises(ValueError, match=f"{path.__name__}'s 'tol' parameter"):
        path(X, y, tol=-1)
