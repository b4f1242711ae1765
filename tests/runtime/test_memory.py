"""Fits give their memory back, and fail cleanly when there is none. Each test has a new process."""

import ctypes
import gc
import multiprocessing
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from support.problems import correlated, documents
from support.process import PATIENCE_SECONDS
from support.workloads import FITS, with_nan

import regfast

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and caps memory")

KB = 1024


@pytest.fixture
def in_new_process(monkeypatch):
    # OpenBLAS takes a buffer for each thread when first needed, and retries for ever if it cannot.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    # Otherwise glibc serves each fit from what the last one freed, and never meets a cap.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", str(16 * KB))
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield lambda function: pool.apply_async(function).get(3 * PATIENCE_SECONDS)


def status(field):
    """Return a number from the kernel's account of this process."""
    return int(Path("/proc/self/status").read_text().split(f"\n{field}:")[1].split()[0])


def heap_in_use():
    """Return the bytes that malloc has handed out.

    The resident size also moves by up to a megabyte as Python wanders over its own arenas.
    """

    class Counts(ctypes.Structure):
        _fields_ = [("values", ctypes.c_size_t * 10)]

    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Counts
    _, _, _, _, mapped, _, _, allocated, _, _ = mallinfo2().values
    return mapped + allocated


def raising(error, fit, *data, **settings):
    with pytest.raises(error):
        fit(*data, **settings)


def growth_over_ten_thousand_fits():
    warnings.simplefilter("error")
    X, y = correlated(24, 5)
    data = X, sparse.csr_array(X), correlated(24, 30)[0].astype("f4")
    calls = [partial(fit, each, y) for fit in FITS.values() for each in data]
    calls += [partial(raising, ValueError, fit, with_nan(X), y) for fit in FITS.values()]
    separable = regfast.LogisticRegression(C=np.inf).fit, X, X[:, 0] > 0
    calls += [partial(raising, ConvergenceWarning, *separable)]

    def sizes_after(count):
        for call in islice(cycle(calls), count):
            call()
        gc.collect()
        return np.array([heap_in_use(), sys.getallocatedblocks()])

    settled = sizes_after(1000)
    return sizes_after(10_000) - settled


def test_ten_thousand_fits_do_not_grow_the_process(in_new_process):
    heap_bytes, python_blocks = in_new_process(growth_over_ten_thousand_fits)
    assert heap_bytes < 256 * KB
    assert python_blocks < 1000


@contextmanager
def memory_to_spare(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") * KB + size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def fits_under_rising_caps():
    """Give each fit more and more room, so that one allocation after another is the one to fail."""
    failures = dict.fromkeys(FITS, 0)
    for X, y in correlated(12_000, 10), correlated(100, 220), documents(1500, 150):
        for name, fit in FITS.items():
            want, got = fit(X, y), None
            for size in 64 * KB * 2 ** np.arange(14):
                try:
                    with memory_to_spare(int(size)):
                        got = fit(X, y)
                    break
                except MemoryError:
                    failures[name] += 1
            np.testing.assert_array_equal(got, want, err_msg=name)
    return failures


def test_a_failed_allocation_is_a_memory_error_and_the_next_fit_is_right(in_new_process):
    failures = in_new_process(fits_under_rising_caps)
    assert all(failures.values()), failures
