"""`LassoCV` on a Dask cluster. The row fails on accuracy or memory, never for time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from .report import OutOfCoreRow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")


def test_out_of_core(libraries, report, pytestconfig):
    if "regfast" not in libraries:
        pytest.skip("only regfast fits out of core")
    if pytestconfig.option.group != "light":
        pytest.skip("this row belongs to the light run")
    command = [sys.executable, "-m", "bench.out_of_core", str(pytestconfig.option.gigabytes)]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    row = OutOfCoreRow(**json.loads(printed))
    report.out_of_core.append(row)
    assert row.violation <= row.LIMIT_VIOLATION
    assert row.peak_bytes <= row.LIMIT_BYTES
