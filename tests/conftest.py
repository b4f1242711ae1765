"""Settings and fixtures for the whole suite."""

import os
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

pytest.register_assert_rewrite("support")
# onnxruntime reports its use over the network, unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("quick", derandomize=True, database=None, deadline=None)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=5000, print_blob=True
)
settings.load_profile("quick")


def pytest_configure(config):
    # A stray ConvergenceWarning or floating-point warning is a fault.
    config.addinivalue_line("filterwarnings", "error")


def pytest_ignore_collect(collection_path, config):
    """Under `-m native` or `-m threads`, import only the files that have such tests.

    The others need the checkout, or libraries that a sanitizer or a platform cannot load.
    """
    marker = config.option.markexpr
    if marker not in ("native", "threads") or not collection_path.match("test_*.py"):
        return None
    source = collection_path.read_text(encoding="utf-8")
    if sysconfig.get_config_var("Py_GIL_DISABLED") and "import polars" in source:
        return True  # polars has no wheels for it
    return None if f"mark.{marker}" in source else True


@pytest.fixture
def real_data():
    """Load a data set from the folder that REGFAST_DATA names, or skip the test without it."""
    beside_checkout = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("REGFAST_DATA", beside_checkout))

    def load(name):
        file = folder / f"{name}.npz"
        if not file.exists():
            pytest.skip(f"{file.name} is not in REGFAST_DATA")
        with np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)

    return load


@pytest.fixture(scope="module")
def _serial_blas():
    """BLAS's threads only slow down an oracle's many small decompositions."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture
def _dask_in_this_thread():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield
