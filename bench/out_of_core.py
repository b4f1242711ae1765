"""Prints, as JSON, the time and memory of `LassoCV` on lazily generated chunks. Needs Linux.

Run in a new process, since the peak counts it with the workers that it starts:

    python -m bench.out_of_core GIGABYTES
"""

import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster

import regfast

from .footprint import peak_resident_bytes
from .report import OutOfCoreRow

COLUMNS, CHUNK_ROWS, EFFECTS, WORKERS, FOLDS = 100, 62_500, 30, 2, 5
DRIVER_COLUMNS = 100, 1000


def generate(number: int, rows: int = CHUNK_ROWS, p: int = COLUMNS) -> np.ndarray:
    """Return one chunk: p Gaussian columns, a column of ones for the check, and y."""
    table = np.random.default_rng(number).standard_normal((rows, p + 2))
    table[:, -2] = 1
    table[:, -1] += table[:, :EFFECTS] @ np.linspace(-1, 1, EFFECTS) + 3
    return table


def chunks(count: int) -> da.Array:
    shape = (CHUNK_ROWS,) * count, (COLUMNS + 2,)
    return da.map_blocks(
        lambda block_id: generate(block_id[0]), chunks=shape, meta=np.empty((0, 0))
    )


def multiply(table: da.Array) -> np.ndarray:
    width = table.shape[1]
    products = table.map_blocks(
        lambda block: (block.T @ block)[np.newaxis],
        new_axis=2,
        chunks=(1, width, width),
        meta=np.empty((0, 0, 0)),
    )
    return products.sum(axis=0).compute()


def fit(table: da.Array) -> regfast.LassoCV:
    return regfast.LassoCV(cv=FOLDS).fit(table[:, :COLUMNS], table[:, -1])


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def violation(model: regfast.LassoCV, products: np.ndarray) -> float:
    """Check the optimality conditions against NumPy's products of all the chunks."""
    slopes = products[:-1] @ np.r_[-model.coef_, -model.intercept_, 1] / products[-2, -2]
    *pulls, mean_residual = slopes / model.alpha_
    excess = np.where(model.coef_, np.abs(pulls - np.sign(model.coef_)), np.abs(pulls) - 1)
    return float(max(excess.max(), abs(mean_residual)))


def driver_seconds(p: int) -> float:
    """Time what is left after the pass, which does not depend on the number of rows."""
    tables = (generate(fold, 4 * p, p) for fold in range(FOLDS))
    folds = [regfast.Moments().update(table[:, :p], table[:, -1]) for table in tables]
    return min(timed(lambda: regfast.cv_path(folds, eps=1e-3))[0] for _ in range(3))


def measure(gigabytes: float) -> OutOfCoreRow:
    count = math.ceil(gigabytes * 1e9 / (8 * CHUNK_ROWS * COLUMNS))
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster):
        for warm_up in multiply, fit:
            warm_up(chunks(2 * WORKERS))
        floor, products = timed(multiply, chunks(count))
        seconds, model = timed(fit, chunks(count))
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        peak = sum(peak_resident_bytes(process.pid) for process in processes)
    driver = {str(p): driver_seconds(p) for p in DRIVER_COLUMNS}
    shape = count * CHUNK_ROWS, COLUMNS
    return OutOfCoreRow(shape, seconds, floor, peak, violation(model, products), driver)


if __name__ == "__main__":
    print(json.dumps(asdict(measure(float(sys.argv[1])))))
