"""Fits share a process well: with Python threads, signals and forked children."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from problems import correlated, documents
from threadpoolctl import threadpool_info

import regfast

# Only a hang waits this long.
PATIENCE_SECONDS = 60


def long_dense_fit():
    X, y = correlated(1200, 2400, rho=0.9, noise=1.0)
    return X, y, 1e-6


def long_sparse_fit():
    X, y = documents(20_000, 60_000, noise=1.0)
    return X, y, 1e-7


def test_python_runs_while_the_core_does():
    X, y = documents(4000, 12_000)
    core = regfast._regfast_core.gaussian_paths
    entered, events = threading.Event(), []

    def watch_calls(frame, event, function):
        if function is core:
            events.append(event)
            entered.set()

    def fit():
        sys.setprofile(watch_calls)
        regfast.fit_path(X, y, n_jobs=1)

    # With so long an interval, the fitting thread keeps the GIL until it chooses to release it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE_SECONDS)
    try:
        thread = threading.Thread(target=fit)
        thread.start()
        entered.wait(PATIENCE_SECONDS)
        events.append("python")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert events == ["c_call", "python", "c_return"]


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.mark.parametrize("long_fit", [long_dense_fit, long_sparse_fit])
def test_ctrl_c_stops_a_fit_and_leaves_the_estimator_as_it_was(long_fit, ctrl_c_soon):
    small = correlated(30, 5)
    model = regfast.Lasso(0.1, tol=1e-14, max_iter=10**9).fit(*small)
    X, y, alpha = long_fit()
    Y = np.tile(y[:, None], 200) * np.linspace(
        1, 2, 200
    )  # Far more work than any test can wait for.
    before, threads = dict(vars(model.set_params(alpha=alpha))), blas_threads()
    coef = model.coef_.copy()

    ctrl_c_soon()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)

    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())
    assert blas_threads() == threads
    np.testing.assert_array_equal(model.coef_, coef)
    np.testing.assert_array_equal(model.set_params(alpha=0.1).fit(*small).coef_, coef)


def threaded_fit(data):
    return regfast.fit_path(*data, alphas=15, eps=0.03, n_jobs=2).coefs


@pytest.fixture(scope="module")
def solved():
    data = [correlated(20_000, 60), correlated(150, 8000), documents(2000, 6000), correlated(30, 5)]
    return data, [threaded_fit(each) for each in data]


def test_fits_from_several_threads_match_fits_in_turn(solved):
    data, answers = solved
    threads = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for got, want in zip(pool.map(threaded_fit, 3 * data), 3 * answers, strict=True):
            np.testing.assert_array_equal(got, want)
    assert blas_threads() == threads


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_repeats_its_parents_threaded_fits(solved):
    data, answers = solved
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results = pool.map_async(threaded_fit, data).get(PATIENCE_SECONDS)
    for got, want in zip(results, answers, strict=True):
        np.testing.assert_array_equal(got, want)
