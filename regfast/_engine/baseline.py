"""The baseline hazard of a Cox model, and the survival curves that follow from it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from regfast import _regfast_core
from regfast._base.specs import DataSpec
from regfast._base.types import Data, Doubles, Floats, Integers
from regfast._input.arrays import as_finite_doubles
from regfast._input.survival import number_strata

if TYPE_CHECKING:
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits


class Baseline(TypedDict):
    """The jumps of the cumulative hazard at eta = 0, by stratum and then by time."""

    labels: NDArray[Any] | None  # which `strata` numbers
    strata: Doubles
    times: Doubles
    log_hazards: Doubles  # a row for each alpha


def fit_baseline(problem: Problem, fits: Fits) -> Baseline:
    """Estimate it as Breslow did, with Efron's allowance for ties if the fit made it."""
    loss = problem.loss
    data = problem.data.for_core(loss)
    strata, times, log_hazards = problem.call_core(
        lambda n_threads: _regfast_core.baseline_hazards(data, loss, fits, n_threads), 1
    )
    return Baseline(labels=problem.rows.strata, strata=strata, times=times, log_hazards=log_hazards)


def martingale_residuals(problem: Problem, rows: Integers, eta: Doubles) -> Doubles:
    """Return events less expected events among some rows with weight, for each column of eta."""
    data = problem.rows
    weights = None if data.weights is None else data.weights[rows]
    return _regfast_core.martingale_residuals(DataSpec(data.y[rows], eta, weights), problem.loss).T


def survival_curves(baseline: Baseline, eta: Floats, times: Data, strata: Data) -> Doubles:
    """Return (n, m, *times.shape) chances of outliving the times, from (n, m) predictors."""
    when = as_finite_doubles(times, "times")
    if when.ndim > 1:
        raise ValueError(f"times must be a number or a vector, but it has shape {when.shape}.")
    numbers = number_strata(strata, baseline["labels"], len(eta))
    present, places = np.unique(numbers, return_inverse=True)
    logs = np.empty((len(present), eta.shape[1], when.size))
    for stratum, out in zip(present, logs, strict=True):
        own = slice(*np.searchsorted(baseline["strata"], [stratum, stratum + 1]))
        jumps = np.insert(baseline["log_hazards"][:, own], 0, -np.inf, axis=1)
        passed = np.searchsorted(baseline["times"][own], when.ravel(), side="right")
        out[:] = np.logaddexp.accumulate(jumps, axis=1)[:, passed]
    with np.errstate(over="ignore"):
        curves: Doubles = np.exp(-np.exp(logs[places] + eta[..., np.newaxis]))
    return curves.reshape(*eta.shape, *when.shape)
