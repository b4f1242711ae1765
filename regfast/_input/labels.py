"""The labels of a frame's columns, and the checks that keep values with their columns."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from regfast._base import phrases
from regfast._base.types import Data, Doubles, Integers, Labels, Names, Schema
from regfast._input.arrays import as_doubles
from regfast._input.frames import as_frame

# A message lists this many names at most.
_LISTED = 5


class Layout(list[Hashable]):
    """The labels of the matrix of a frame with factors, where a level is named "zone[north]"."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(
            name
            for label, levels in schema
            for name in ([str(label)] if levels is None else (f"{label}[{v}]" for v in levels))
        )
        self.schema = schema
        if len(set(self)) < len(self):
            raise ValueError(
                f"X has several columns or levels named {Counter(self).most_common(1)[0][0]!r}. "
                "Rename them."
            )

    @property
    def sources(self) -> list[int]:
        """The place in the frame of each column of the matrix."""
        return [j for j, (_, levels) in enumerate(self.schema) for _ in levels or [None]]


def schema_of(labels: Labels) -> Schema | None:
    """Return what a result keeps in order to read frames as its fit did, if that had factors."""
    return labels.schema if isinstance(labels, Layout) else None


def column_labels(X: Data) -> Labels:
    """Return the labels of a frame, or None for anything else."""
    return frame.labels if (frame := as_frame(X)) else None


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


def check_per_column(
    values: Data, name: str, n_columns: int, labels: Labels, default: float = 1.0
) -> Doubles:
    """Return one number a column. A scalar stands for all, and a mapping or Series goes by name."""
    if isinstance(values, Mapping):
        values = by_name(values, name, labels, [default] * n_columns)
    vector = as_doubles(values, name)
    if vector.ndim == 0:
        return np.full(n_columns, vector)
    if vector.ndim > 1 or len(vector) not in column_counts(n_columns, labels):
        raise ValueError(
            f"{name} must be a number or hold one for each of the "
            f"{describe_columns(n_columns, labels)}, but it has shape {vector.shape}."
        )
    return vector[column_order(values, name, len(vector), labels)]


def column_counts(n_columns: int, labels: Labels) -> set[int]:
    """Return how many values an argument with one a column may have."""
    return {n_columns, len(labels.schema)} if isinstance(labels, Layout) else {n_columns}


def describe_columns(n_columns: int, labels: Labels) -> str:
    """Put those counts in words."""
    if (schema := schema_of(labels)) is None:
        return f"{n_columns} columns of X"
    return f"{len(schema)} columns of X, or the {n_columns} that their levels make"


def name_column(j: int, labels: Labels) -> str:
    """Put a column in a message: by its name if it has one, or else by its number."""
    return repr(labels[j] if labels and isinstance(labels[j], str) else int(j))


def by_name(
    values: Mapping[Any, Any], name: str, labels: Labels, defaults: Sequence[Any]
) -> list[Any]:
    """Return each column's value: under its own label, or else its factor's, or else the default.

    Columns without labels go by their numbers.
    """
    keys = [labels or range(len(defaults))]
    if isinstance(labels, Layout):
        keys.insert(0, [labels.schema[j][0] for j in labels.sources])
    known, spread = set().union(*keys), list(defaults)
    # A mapping of every column may come from a larger table. Elsewhere a stray key is a slip.
    is_complete = not isinstance(labels, Layout) and all(key in values for key in known)
    if not is_complete and (unknown := [key for key in values if key not in known]):
        examples = list(dict.fromkeys(keys[0]))[:_LISTED]
        raise ValueError(
            f"{name} names {unknown[0]!r}, which is no column or level of X. Its columns go by "
            f"{'number' if labels is None else 'label'}, such as {examples}."
        )
    for own in keys:
        spread = [values.get(key, v) for key, v in zip(own, spread, strict=True)]
    return spread


def column_order(values: Data, name: str, length: int, labels: Labels) -> Integers:
    """Index a vector by the columns of the matrix. A factor's value serves all its levels."""
    sources = np.arange(length)
    if isinstance(labels, Layout) and length == len(labels.schema):
        sources, labels = np.array(labels.sources), [label for label, _ in labels.schema]
    if hasattr(values, "iloc"):
        return np.array(_label_order(values, name, labels))[sources]
    return sources


def _label_order(series: Data, name: str, labels: Labels) -> list[int]:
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
