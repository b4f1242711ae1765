"""The slopes of Efron's log partial likelihood, computed with NumPy and no code of any solver."""

import numpy as np

RECORD = np.dtype([("time", float), ("event", bool), ("start", float), ("strata", int)])


def records(
    time: np.ndarray, event: np.ndarray, start: object = -1, strata: object = 0
) -> np.ndarray:
    """The y of a Cox model. Times are not negative."""
    y = np.empty(len(time), RECORD)
    y["time"], y["event"], y["start"], y["strata"] = time, event, start, strata
    return y


def martingale_residuals(y: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    """Events less expected events, with a column for each column of predictors."""
    residuals = np.empty_like(predictors)
    for stratum in np.unique(y["strata"]):
        own = y["strata"] == stratum
        residuals[own] = of_stratum(y[own], np.exp(predictors[own] - predictors[own].max(axis=0)))
    return residuals


def of_stratum(y: np.ndarray, risks: np.ndarray) -> np.ndarray:
    deaths = np.flatnonzero(y["event"])[np.argsort(y["time"][y["event"]])]
    times = y["time"][deaths]
    entered, left = (np.searchsorted(times, y[name], "right") for name in ("start", "time"))
    changes = np.zeros((len(times) + 1, risks.shape[1]))
    np.add.at(changes, left, risks)
    np.subtract.at(changes, entered, risks)
    # Summed from the last time back, so that without late entries nothing cancels.
    at_risk = changes[:0:-1].cumsum(axis=0)[::-1]
    # Each death has a factor, from which a share of the deaths at its time is gone.
    _, first, tie, counts = np.unique(times, True, True, True)
    gone = ((np.arange(len(times)) - first[tie]) / counts[tie])[:, None]
    hazards = 1 / (at_risk - gone * np.add.reduceat(risks[deaths], first)[tie])
    cumulative = np.insert(hazards.cumsum(axis=0), 0, 0, axis=0)
    exposures = cumulative[left] - cumulative[entered]
    exposures[deaths] -= np.add.reduceat(gone * hazards, first)[tie]
    return y["event"][:, None] - risks * exposures
