"""Free-threaded Python stays so, and nothing that regfast makes on first use needs the GIL."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support.process import PATIENCE_SECONDS

pytestmark = [
    pytest.mark.threads,
    pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL"),
]

FIRST_FITS = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
sys.path.append(sys.argv[1])
from support.problems import correlated
from support.process import blas_threads
from support.workloads import FITS

data, fits, threads = correlated(2500, 20), 2 * list(FITS.values()), blas_threads()
start = threading.Barrier(len(fits))

def first_fit(fit):
    start.wait()
    return fit(*data)

with ThreadPoolExecutor(len(fits)) as pool:
    results = list(pool.map(first_fit, fits))
for fit, got in zip(fits, results):
    np.testing.assert_array_equal(got, fit(*data))
assert blas_threads() == threads
assert not sys._is_gil_enabled()
"""


def test_the_first_fits_of_a_process_may_all_start_at_once():
    command = [sys.executable, "-P", "-W", "error", "-c", FIRST_FITS, Path(__file__).parents[1]]
    run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert run.returncode == 0, run.stderr
