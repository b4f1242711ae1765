"""The checks on groups of columns: their labels, and the factors and bounds that they allow."""

from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Integers, Labels, Names
from regfast._input.labels import (
    by_name,
    column_counts,
    column_order,
    describe_columns,
    name_column,
)


@dataclass(frozen=True)
class _Alone:
    """The group of a column that a mapping leaves out, which no label of the user's can join."""

    place: int
    label: Hashable


def with_groups(
    penalty: PenaltySpec,
    n_columns: int,
    labels: Labels,
    column_groups: Data,
    group_ratio: float,
    multi_task: bool,
) -> PenaltySpec:
    """Return the penalty with its groups, numbered in the order of their first columns."""
    penalty = penalty._replace(group_ratio=float(group_ratio), multi_task=bool(multi_task))
    if column_groups is not None:
        given = _by_column(column_groups, n_columns, labels)
        numbers = _number(given)
        groups = np.fromiter(map(numbers.__getitem__, given), np.int64, n_columns)
        names = (each.label if isinstance(each, _Alone) else each for each in numbers)
        penalty = penalty._replace(
            groups=groups, group_labels=np.fromiter(names, object, len(numbers))
        )
    return with_penalty_factors(penalty, penalty.factors, labels)


def with_penalty_factors(
    penalty: PenaltySpec, factors: Doubles | None, labels: Labels
) -> PenaltySpec:
    """Return the penalty with factors that its groups allow. An excluded column is in none."""
    penalty = penalty._replace(factors=factors)
    if (groups := penalty.groups) is not None and penalty.group_labels is not None:
        if factors is not None:
            _check_factors(factors, groups, penalty.group_labels, labels)
        sizes = np.bincount(groups, None if factors is None else np.isfinite(factors))
        penalty = penalty._replace(group_sizes=sizes[groups].astype(np.float64))
    if groups is not None or penalty.multi_task:
        _check_bounds(penalty, labels)
    return penalty


def _by_column(column_groups: Data, n_columns: int, labels: Labels) -> list[Any]:
    """Return the label of each column's group. A mapping or a pandas Series goes by column name."""
    if isinstance(column_groups, Mapping):
        alone = [_Alone(*each) for each in enumerate(labels or range(n_columns))]
        return by_name(column_groups, "column_groups", labels, alone)
    if isinstance(column_groups, Set) or getattr(column_groups, "ndim", 1) != 1:
        raise ValueError("column_groups must be a vector of labels, in the order of the columns.")
    given: list[Any] = (
        np.asanyarray(column_groups, object).tolist()  # A masked label becomes None.
        if hasattr(column_groups, "__array__")
        else list(column_groups)
    )
    if len(given) not in column_counts(n_columns, labels):
        raise ValueError(
            "column_groups must hold a label for each of the "
            f"{describe_columns(n_columns, labels)}, but it holds {len(given)}."
        )
    places = column_order(column_groups, "column_groups", len(given), labels)
    return [given[place] for place in places.tolist()]


def _number(given: list[Any]) -> dict[Any, int]:
    try:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(given))}
    except TypeError as error:
        raise ValueError(
            f"column_groups must hold one label a column, such as a string or a number: {error}."
        ) from None
    for label in numbers:
        # A NaN differs from itself, and pandas' NA will not say.
        if label is None or not isinstance(same := label == label, (bool, np.bool_)) or not same:
            raise ValueError(
                f"column_groups has a missing label, {label!r}. A column that stands alone needs "
                "a label of its own."
            )
    return numbers


def _check_factors(factors: Doubles, groups: Integers, names: Names, labels: Labels) -> None:
    columns = np.flatnonzero(np.isfinite(factors))
    _, firsts, places = np.unique(groups[columns], return_index=True, return_inverse=True)
    firsts = columns[firsts][places]
    if (differs := factors[columns] != factors[firsts]).any():
        first, j = firsts[differs.argmax()], columns[differs.argmax()]
        raise ValueError(
            f"penalty_factor must be the same within a group, but in group {names[groups[j]]!r} it "
            f"is {factors[first]} for column {name_column(first, labels)} and {factors[j]} for "
            f"column {name_column(j, labels)}."
        )


def _check_bounds(penalty: PenaltySpec, labels: Labels) -> None:
    """Only on a cone is the proximal step of a norm a projection and then a shrinkage."""
    factors = 1.0 if penalty.factors is None else penalty.factors
    is_penalised = (factors > 0) & np.isfinite(factors)
    for name, bound in ("lower", penalty.lower), ("upper", penalty.upper):
        if bound is not None and (bad := np.isfinite(bound) & (bound != 0) & is_penalised).any():
            raise ValueError(
                "With column_groups or a multi-task penalty, the bounds of a penalised column "
                f"must be 0 or infinite, but {name} is {bound[bad.argmax()]:g} for column "
                f"{name_column(int(bad.argmax()), labels)}."
            )
