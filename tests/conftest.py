"""Settings and fixtures for the whole suite."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

pytest.register_assert_rewrite("certified", "certified_cv")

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


@pytest.fixture
def ctrl_c_soon():
    """Raise KeyboardInterrupt from a signal once the process has computed for a moment more."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs interval timers")
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield lambda: signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)
