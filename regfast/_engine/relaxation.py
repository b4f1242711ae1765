"""The relaxed lasso: the model at gamma is `gamma * penalised + (1 - gamma) * refit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from regfast._engine.families import rules_for
from regfast._input.labels import Layout

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from regfast._base.types import Doubles
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits

# Those that cross-validation tries, as glmnet does.
GAMMAS = 0.0, 0.25, 0.5, 0.75, 1.0


def blend(penalised: Any, refit: Any, gamma: Doubles | float) -> Any:
    """Mix dense or sparse arrays, row by row if gamma is a vector. Equal entries stay exact."""
    shares = np.reshape(gamma, (-1, *[1] * (refit.ndim - 1))) if np.ndim(gamma) else float(gamma)
    return refit + (penalised - refit) * shares


def blend_fits(fits: Fits, n_columns: int, gamma: Doubles | float) -> Fits:
    """Return a relaxed path with the coefficients and intercepts of a gamma. Unfitted, it stays."""
    if "refits" not in fits:
        return fits
    refits = fits["refits"]
    coefs = blend(_coefs(fits, n_columns), _coefs(refits, n_columns), gamma)
    return _with_models(fits, coefs, blend(fits["intercepts"], refits["intercepts"], gamma))


def align_refits(problem: Problem, fits: Fits, has_rows: NDArray[np.bool_]) -> Fits:
    """Return a relaxed path whose refits, among their optima, are nearest to the penalised fits.

    A constant can pass from all the levels of a factor to the intercept without changing a fitted
    value, and the core leaves it anywhere. `has_rows` marks the levels that were trained on.
    """
    if "refits" not in fits or not (levels := _free_levels(problem, has_rows)).nnz:
        return fits
    refits, (p, n_factors), m = fits["refits"], levels.shape, len(fits["alphas"])
    penalised, refit = _coefs(fits, p), _coefs(refits, p)
    points, cells = penalised.nonzero()
    support = sparse.coo_array((np.ones(len(points), bool), (points, cells % p)), (m, p)).tocsr()
    sizes = levels.sum(axis=0)
    is_whole = (support @ levels).toarray() == sizes

    gaps = ((refit - penalised).reshape((-1, p)) @ levels).toarray().reshape(m, -1, n_factors)
    shifts = gaps * (is_whole / sizes)[:, np.newaxis]
    if rules_for(problem.family).per_class:  # The intercepts of classes must still sum to zero.
        shifts -= shifts.mean(axis=1, keepdims=True)
    moves = (sparse.csr_array(shifts.reshape(-1, n_factors)) @ levels.T).reshape(refit.shape)
    intercepts = refits["intercepts"]
    if not rules_for(problem.family).is_survival:
        intercepts = intercepts + shifts.sum(axis=2).reshape(intercepts.shape)
    return fits | {"refits": _with_models(refits, refit - moves, intercepts)}


def _free_levels(problem: Problem, has_rows: NDArray[np.bool_]) -> Any:
    """Return a sparse indicator of its levels for each factor whose constant is free to move."""
    layout, penalty = problem.data.labels, problem.penalty
    if not (isinstance(layout, Layout) and problem.loss.fit_intercept):
        return sparse.csr_array((0, 0))
    sources = np.array(layout.sources)
    is_free = np.array([levels is not None for _, levels in layout.schema])
    for bound in penalty.lower, penalty.upper:
        if bound is not None:
            is_free[sources[np.isfinite(bound)]] = False
    columns = np.flatnonzero(is_free[sources] & has_rows)
    factors, owners = np.unique(sources[columns], return_inverse=True)
    return sparse.csr_array((np.ones(len(columns)), (columns, owners)), (len(layout), len(factors)))


def _coefs(fits: Fits, n_columns: int) -> Any:
    shape = len(fits["alphas"]), n_columns * fits["intercepts"][0].size
    return sparse.csr_array((fits["data"], fits["indices"], fits["indptr"]), shape)


def _with_models(fits: Fits, coefs: Any, intercepts: Doubles) -> Fits:
    coefs, new = coefs.tocsr().sorted_indices(), fits.copy()
    new["data"], new["indices"], new["indptr"] = coefs.data, coefs.indices, coefs.indptr
    new["intercepts"] = intercepts
    return new
