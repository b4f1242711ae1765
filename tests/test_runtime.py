"""Fits share a process well: with Python threads and forked children."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from problems import correlated, documents
from threadpoolctl import threadpool_info
from workloads import FITS, with_nan

import regfast

# Only a hang waits this long.
PATIENCE_SECONDS = 60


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


def threaded_fit(data):
    return regfast.fit_path(*data, alphas=15, eps=0.03, n_jobs=2).coefs


@pytest.fixture(scope="module")
def solved():
    data = [correlated(20_000, 60), correlated(150, 8000), documents(2000, 6000), correlated(30, 5)]
    return data, [threaded_fit(each) for each in data]


@pytest.mark.threads
def test_fits_from_several_threads_match_fits_in_turn(solved):
    data, answers = solved
    threads = blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for got, want in zip(pool.map(threaded_fit, 3 * data), 3 * answers, strict=True):
            np.testing.assert_array_equal(got, want)
    assert blas_threads() == threads


@pytest.mark.threads
def test_many_threads_that_share_data_and_meet_errors_get_the_results_of_one():
    def outcome(job):
        fit, X, y = job
        try:
            return fit(X, y)
        except ValueError as error:
            return str(error)

    # Each is large enough to hold BLAS to one thread, whose sums could otherwise differ.
    data = [correlated(2500, 20), correlated(100, 220), documents(1500, 150)]
    data.append((with_nan(data[0][0]), data[0][1]))
    jobs = [(fit, *each) for each in data for fit in FITS.values()]
    answers, threads = list(map(outcome, jobs)), blas_threads()
    assert sum(isinstance(answer, str) for answer in answers) == len(FITS)
    order = np.random.default_rng(0).permutation(3 * len(jobs)) % len(jobs)
    with ThreadPoolExecutor(16) as pool:
        for k, got in zip(order, pool.map(outcome, [jobs[k] for k in order]), strict=True):
            np.testing.assert_array_equal(got, answers[k])
    assert blas_threads() == threads


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_repeats_its_parents_threaded_fits(solved):
    data, answers = solved
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results = pool.map_async(threaded_fit, data).get(PATIENCE_SECONDS)
    for got, want in zip(results, answers, strict=True):
        np.testing.assert_array_equal(got, want)
