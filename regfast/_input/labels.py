"""The labels of a frame's columns, and the checks that keep values with their columns."""

from collections.abc import Hashable, Sequence

import numpy as np

from regfast._base import phrases
from regfast._base.types import Data, Doubles, Labels, Names
from regfast._input.arrays import as_doubles, is_frame

# A message lists this many names at most.
_LISTED = 5


def column_labels(X: Data) -> Labels:
    """Return the labels of a pandas, polars or Arrow table, or None for anything else."""
    if type(X) is np.ndarray:
        return None
    if is_frame(X):
        return list(np.asarray(X.columns, dtype=object))
    return list(X.column_names) if hasattr(X, "column_names") else None


def feature_names(labels: Labels) -> Names | None:
    """Return the labels if they are strings. As in scikit-learn, other labels are not names."""
    if labels is None:
        return None
    is_string = {isinstance(label, str) for label in labels}
    if len(is_string) > 1:
        raise TypeError(
            "The column labels of X mix strings with other types. To use them all as names, set "
            "X.columns = X.columns.astype(str)."
        )
    return np.array(labels, dtype=object) if True in is_string else None


def other_labels(labels: Labels) -> Names | None:
    """Return the labels that are not names as text, which is enough to tell their order."""
    if labels is None or feature_names(labels) is not None:
        return None
    return np.array([str(label) for label in labels], dtype=object)


def check_same_names(fitted: Names | None, given: Names | None) -> None:
    """Refuse columns that are named otherwise, or come in another order, than in the fit."""
    if fitted is None or given is None or np.array_equal(fitted, given):
        return
    faults = _listing(phrases.NAMES_UNSEEN, set(given) - set(fitted))
    faults += _listing(phrases.NAMES_MISSING, set(fitted) - set(given))
    raise ValueError(f"{phrases.NAMES_DIFFER}\n{faults or phrases.NAMES_REORDERED}")


def check_same_labels(earlier: Labels, later: Labels) -> None:
    """Do as `check_same_names` for labels of any type."""
    if earlier is not None and later is not None:
        check_same_names(*(np.array(list(map(str, each)), object) for each in (earlier, later)))


def check_width(n_columns: int, expected: int, owner: str) -> None:
    """Refuse another number of columns than in the fit."""
    if n_columns != expected:
        fault = phrases.WRONG_WIDTH.format(given=n_columns, owner=owner, expected=expected)
        raise ValueError(f"{fault}.")


def check_per_column(values: Data, name: str, n_columns: int, labels: Labels) -> Doubles:
    """Return one number a column. A scalar stands for all, and a pandas Series goes by label."""
    vector = as_doubles(values, name)
    if vector.ndim == 0:
        return np.full(n_columns, vector)
    if vector.shape != (n_columns,):
        raise ValueError(
            f"{name} must be a number or hold one for each of the {n_columns} columns of X, "
            f"but it has shape {vector.shape}."
        )
    return vector[label_order(values, name, labels)] if hasattr(values, "iloc") else vector


def label_order(series: Data, name: str, labels: Labels) -> list[int]:
    """Return the place of each column of X in a pandas Series with one value a column."""
    index, labels = list(series.index), list(labels or range(len(series)))
    if (places := match_labels(index, labels)) is None:
        raise ValueError(
            f"{name} is a Series whose labels {index[:_LISTED]} do not match the columns of X, "
            f"{labels[:_LISTED]}. To go by position, pass {name}.to_numpy()."
        )
    return places


def match_labels(own: Sequence[Hashable], labels: Sequence[Hashable]) -> list[int] | None:
    """Return where each of `labels` is in `own`, if they match. Default labels go by position."""
    in_order = list(range(len(own)))
    position = {label: place for place, label in enumerate(own)}
    if len(position) == len(own) and position.keys() == set(labels):
        return [position[label] for label in labels]
    return in_order if own in (in_order, labels) else None


def _listing(title: str, names: set[str]) -> str:
    lines = sorted(names)[:_LISTED] + ["..."] * (len(names) > _LISTED)
    return f"{title}:\n" + "".join(f"- {line}\n" for line in lines) if names else ""
