"""The checks on the penalty: its strengths, its per-column factors and the bounds."""

from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Integers, Labels
from regfast._input.arrays import as_finite_doubles
from regfast._input.factor_function import FactorFunction, Given
from regfast._input.labels import check_per_column, name_column
from regfast._input.parameters import MAX_ALPHAS, InvalidParameterError


def check_penalty(
    n_columns: int,
    labels: Labels,
    l1_ratio: float,
    standardize: bool,
    penalty_factor: Data,
    lower: Data = None,
    upper: Data = None,
    *,
    positive: bool = False,
    given: Given | None = None,
) -> PenaltySpec:
    """Spread the factors and bounds over the columns. `positive` raises lower bounds to zero.

    If `penalty_factor` is a function, it is called on the `given` data.
    """
    if lower is not None:
        lower = check_per_column(lower, "lower", n_columns, labels, -np.inf)
        _require(lower < np.inf, "lower must be finite or -inf", lower, labels)
    if upper is not None:
        upper = check_per_column(upper, "upper", n_columns, labels, np.inf)
        _require(upper > -np.inf, "upper must be finite or inf", upper, labels)
        if lower is not None:
            _require(lower <= upper, "lower must not exceed upper", lower, labels)
        if positive:
            _require(upper >= 0, "upper must not be negative when positive=True", upper, labels)
    if positive:
        lower = np.zeros(n_columns) if lower is None else np.maximum(lower, 0.0)
    penalty = PenaltySpec(float(l1_ratio), bool(standardize), None, lower, upper)
    if penalty_factor is None:
        return penalty
    check = partial(_check_factors, n_columns, labels, penalty)
    if not callable(penalty_factor):
        return penalty._replace(factors=check(penalty_factor))
    function = FactorFunction(penalty_factor, given or Given(), labels, check)
    return penalty._replace(factors=function.on_all_rows(), fold_factors=function.on_folds)


def _check_factors(n_columns: int, labels: Labels, bounds: PenaltySpec, values: Data) -> Doubles:
    factors = check_per_column(values, "penalty_factor", n_columns, labels)
    _require(factors >= 0, "penalty_factor must be non-negative, or inf", factors, labels)
    for name, bound, sign in ("lower", bounds.lower, 1), ("upper", bounds.upper, -1):
        if bound is not None:
            rule = f"A penalty_factor of inf makes a coefficient 0, so {name} must allow that"
            _require(np.isfinite(factors) | (sign * bound <= 0), rule, bound, labels)
    return factors


def check_alphas(alphas: Data) -> Doubles | int:
    """Return the length of an automatic grid, or the given values in falling order."""
    if isinstance(alphas, Integral):
        return int(alphas)
    if np.ndim(alphas) == 0:
        raise ValueError("alphas must be a count or a vector of values, but it has shape ().")
    return np.sort(check_alpha_values(alphas, "alphas"))[::-1].copy()


def check_alpha_values(alphas: Data, name: str, *, allow_zero: bool = True) -> Doubles:
    """Return one or several alphas as a vector, in the order given."""
    for place, alpha in enumerate(alphas if isinstance(alphas, (list, tuple)) else ()):
        if isinstance(alpha, str):
            raise InvalidParameterError(f"{name}[{place}] must be a number, not {alpha!r}.")
    values = np.atleast_1d(as_finite_doubles(alphas, name))
    if values.ndim != 1 or not 1 <= len(values) <= MAX_ALPHAS:
        raise ValueError(
            f"{name} must be a vector of 1 to {MAX_ALPHAS} values, but it has shape {values.shape}."
        )
    valid = values >= 0 if allow_zero else values > 0
    if not valid.all():
        k, bound = valid.argmin(), "at least" if allow_zero else "above"
        raise ValueError(f"{name}[{k}] is {np.ravel(alphas)[k]}, but must be {bound} 0.")
    return values


def check_target_alphas(alpha: Data, n_targets: int) -> Doubles:
    """Return one alpha a target. A single alpha stands for all."""
    if isinstance(alpha, float) and 0 <= alpha < np.inf:  # spares a small fit a fifth of its time
        return np.full(n_targets, alpha)
    values = check_alpha_values(as_finite_doubles(alpha, "alpha").ravel(), "alpha")
    if len(values) not in (1, n_targets):
        raise ValueError(
            f"alpha must be a number or hold one a target: it holds {len(values)} for {n_targets}."
        )
    return np.full(n_targets, values)


def falling_order(alphas: Doubles) -> Integers:
    """Return the places of the alphas from the largest down, as the core takes them."""
    return np.argsort(-alphas, kind="stable")


def _require(valid: NDArray[np.bool_], rule: str, values: Doubles, labels: Labels) -> None:
    if not valid.all():
        j = int(valid.argmin())
        raise ValueError(f"{rule}, but it is {values[j]:g} for column {name_column(j, labels)}.")
