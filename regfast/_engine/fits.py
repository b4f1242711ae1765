"""The core's `Fits` as models: their coefficients, and the precision to store them in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

if TYPE_CHECKING:
    from regfast._base.types import Doubles
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Fits

# Results are float32 only if rounding moves predictions by less than this share of y's spread.
_ROUNDING_BUDGET = 1e-4
_SINGLE = np.finfo(np.float32)
# The fields that describe the data, and not each fit.
_CONSTANT = "target_scales", "variances", "kept"


def models(fits: Fits, problem: Problem) -> tuple[Doubles, Doubles]:
    """Return dense (m, width, p) coefficients and (m, width) intercepts."""
    width, p = problem.width, problem.data.n_columns
    intercepts = fits["intercepts"].reshape(-1, width)
    if "coefs" in fits:
        return fits["coefs"].reshape(-1, width, p), intercepts
    coefs, indptr = np.zeros((len(intercepts), width, p)), fits["indptr"]
    if len(indptr) == 2:  # a single fit, for which the general way would take a tenth of the time
        coefs.put(fits["indices"], fits["data"])
    else:
        starts = np.arange(len(indptr) - 1) * (p * fits["intercepts"][:1].size)
        coefs.put(starts.repeat(np.diff(indptr)) + fits["indices"], fits["data"])
    return coefs, intercepts


def rounded_models(fits: Fits, problem: Problem) -> tuple[Any, Any]:
    """Return what `models` does, in the precision of X if accuracy allows."""
    coefs, intercepts = models(fits, problem)
    coef_type, intercept_type = result_types(fits, problem)
    return coefs.astype(coef_type, copy=False), intercepts.astype(intercept_type, copy=False)


def result_types(fits: Fits, problem: Problem) -> tuple[type[Any], type[Any]]:
    """Choose the types of the coefficients and the intercepts: that of X, if accuracy allows."""
    coefs_fit = (
        problem.data.dtype == np.float32
        and _rounds_harmlessly(fits["term_sizes"], fits["target_scales"])
        and in_single_range(fits["coefs"] if "coefs" in fits else fits["data"])
        and np.max(fits.get("dual_gaps", 0.0)) <= float(_SINGLE.max)  # it shares their type
    )
    if not coefs_fit:
        return np.float64, np.float64
    intercepts_fit = _rounds_harmlessly(fits["intercepts"], fits["target_scales"])
    return np.float32, np.float32 if intercepts_fit else np.float64


def in_single_range(values: Doubles) -> bool:
    """Tell whether float32 holds every value without overflow or underflow."""
    sizes = np.abs(values)
    smallest, largest = sizes.min(initial=1.0, where=sizes > 0), sizes.max(initial=1.0)
    return bool(float(_SINGLE.smallest_normal) <= smallest and largest <= float(_SINGLE.max))


def join_paths(first: Fits, second: Fits) -> Fits:
    """Continue a path with one of the same problem at smaller alphas."""
    rest = second.copy()
    rest["indptr"] = second["indptr"][1:] + first["indptr"][-1]
    names = [name for name in first if name not in (*_CONSTANT, "refits")]
    joined = first | concatenate([first, rest], names)
    if "refits" in first:
        joined["refits"] = join_paths(first["refits"], second["refits"])
    return joined


def concatenate(parts: Sequence[Any], names: Sequence[str], order: Any = slice(None)) -> Fits:
    """Return the named fields of several `Fits` end to end, or then taken in another `order`."""
    joined = {name: np.concatenate([part[name] for part in parts])[order] for name in names}
    return cast("Fits", joined)


def _rounds_harmlessly(terms: Doubles, scales: Doubles) -> bool:
    sizes = np.abs(terms).reshape(-1, len(scales))
    errors = sizes * (float(_SINGLE.eps) / 2)
    return bool(sizes.max() <= float(_SINGLE.max) and (errors <= _ROUNDING_BUDGET * scales).all())
