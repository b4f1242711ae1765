"""Settings and fixtures for the whole suite."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

pytest.register_assert_rewrite("certified")

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    # A stray ConvergenceWarning or floating-point warning is a fault.
    config.addinivalue_line("filterwarnings", "error")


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
