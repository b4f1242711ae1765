"""Class labels of any type as numbers, and the classes and probabilities that scores stand for.

Scores have the classes along their last axis. A single score is the log odds of the second of two.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regfast._base import phrases
from regfast._base.types import Data, Doubles, Floats, Integers
from regfast._input.arrays import check_finite, is_sparse, refuse_dask
from regfast._input.rows import check_given, check_length

Classes: TypeAlias = NDArray[Any]
MIXED_LABELS = "The labels in y are of mixed types, or some are missing."


def as_labels(y: Data) -> NDArray[Any]:
    """Return y as an array of any type."""
    if type(y) is np.ndarray:
        return y
    check_given(y)
    refuse_dask(y, "y")
    if is_sparse(y):
        raise TypeError("y is sparse, but it must be dense.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError("y contains a masked value.")
    labels = np.asarray(y)
    if labels.dtype.kind == "U" and isinstance(y, (list, tuple)):
        # NumPy would spell a NaN or a number among strings as text.
        objects = np.asarray(y, dtype=object)
        if not all(issubclass(kind, str) for kind in set(map(type, objects.flat))):
            return objects
    return labels


def as_label_vector(y: Data, n_rows: int) -> NDArray[Any]:
    """Return one label a row, and refuse a NaN or an infinity."""
    labels = as_labels(y)
    if labels.ndim == 0 or labels.shape[1:] not in ((), (1,)):
        raise ValueError(f"y must be a vector of labels, but it has shape {labels.shape}.")
    check_length(labels, n_rows)
    if labels.dtype.kind == "f":
        check_finite(labels.ravel(), "y")
    return labels.ravel()


def number_labels(y: Data, n_rows: int) -> tuple[Doubles, Classes]:
    """Return the number of each row's class, from 0, and the sorted classes."""
    labels = as_label_vector(y, n_rows)
    if labels.dtype.kind == "c":
        raise ValueError(f"{phrases.COMPLEX}: y has dtype {labels.dtype}.")
    try:
        numbers, classes = _number_two(labels) or _number_many(labels)
    except TypeError:
        raise ValueError(MIXED_LABELS) from None
    _check_discrete(classes)
    return numbers, classes


def number_classes(y: Data, n_rows: int, weights: Doubles | None = None) -> tuple[Doubles, Classes]:
    """Do as `number_labels` for a model that needs two classes, with weight if any is given."""
    numbers, classes = number_labels(y, n_rows)
    weighted = numbers if weights is None else numbers[weights > 0]
    if len(classes) == 1 or (weights is not None and weighted.min() == weighted.max()):
        rows = "y holds" if len(classes) == 1 else "the rows with positive weight hold"
        raise ValueError(
            f"A classifier needs two classes, but {rows} only one class: "
            f"{classes.tolist()[int(weighted[0])]!r}."
        )
    return numbers, classes


def number_among(y: Data, n_rows: int, classes: Classes) -> Integers:
    """Return the place of each row's label in `classes`. Any others are numbered after those."""
    numbers, labels = number_labels(y, n_rows)
    places = find_classes(labels, classes)
    unseen = places < 0
    try:
        sorted(map(_comparable, [classes[0], *labels[unseen]]))
    except TypeError:
        raise ValueError(
            f"y holds labels such as {labels[unseen][0]!r}, but the model's classes are of another "
            f"type, such as {classes[0]!r}."
        ) from None
    places[unseen] = len(classes) + np.arange(unseen.sum())
    return places[numbers.astype(np.intp)]


def find_classes(labels: Iterable[Any], classes: Classes) -> Integers:
    """Return the place in `classes` of each of a few labels, or -1."""
    known = list(map(_comparable, classes))  # not a dict: equal dates can differ in their hashes
    places = [known.index(label) if label in known else -1 for label in map(_comparable, labels)]
    return np.array(places, np.intp)


def best_classes(scores: Floats) -> Integers:
    """Return the number of the winning class."""
    if scores.shape[-1] == 1:
        return (scores[..., 0] > 0).astype(np.intp)
    return np.asarray(scores.argmax(axis=-1))


def probabilities(scores: Floats) -> Floats:
    """Return the probability of each class."""
    odds = np.exp(_against_best(scores))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def log_probabilities(scores: Floats) -> Floats:
    """Return their logarithms, which stay finite where a probability underflows."""
    gaps = _against_best(scores)
    return np.asarray(gaps - np.logaddexp.reduce(gaps, axis=-1, keepdims=True))


def _against_best(scores: Floats) -> Floats:
    """Return the log odds of each class against the likeliest."""
    if scores.shape[-1] == 1:
        return np.asarray(np.minimum(np.concatenate([-scores, scores], axis=-1), 0))
    return np.asarray(scores - scores.max(axis=-1, keepdims=True))


def _comparable(label: Any) -> Any:
    """Return a label in the form that equals its other spellings: NumPy's for a time."""
    if type(label) is date or (type(label) is datetime and label.tzinfo is None):
        return np.datetime64(label)
    if type(label) is timedelta:
        return np.timedelta64(label)
    return label.item() if isinstance(label, np.generic) and label.dtype.kind not in "mM" else label


def _number_two(labels: NDArray[Any]) -> tuple[Doubles, Classes] | None:
    """Number exactly two classes by comparing, which is several times faster than sorting."""
    is_first = labels == labels[:1]
    other = int(is_first.argmin())
    is_other = labels == labels[other : other + 1]
    if not (is_first ^ is_other).all():
        return None
    if labels[0] < labels[other]:
        return is_other.astype(np.float64), labels[[0, other]]
    return is_first.astype(np.float64), labels[[other, 0]]


def _number_many(labels: NDArray[Any]) -> tuple[Doubles, Classes]:
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() <= len(labels):
        small = labels.astype(np.intp, copy=False)  # which a table numbers without a search
        is_class = np.bincount(small) > 0
        return (is_class.cumsum() - 1.0)[small], np.flatnonzero(is_class).astype(labels.dtype)
    if labels.dtype.kind not in "OT":  # NumPy cannot search among long variable-width strings
        classes = np.unique(labels)
        return classes.searchsorted(labels).astype(np.float64), classes
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    numbers = np.fromiter(map(places.__getitem__, labels), np.float64, len(labels))
    return numbers, np.fromiter(places, object, len(places)).astype(labels.dtype)


def _check_discrete(classes: Classes) -> None:
    if (classes != classes).any() or any(label is None for label in classes):
        raise ValueError("Some labels in y are missing.")
    for label in classes.tolist():
        if isinstance(label, (float, np.floating)) and not float(label).is_integer():
            raise ValueError(f"y must hold classes, but it looks continuous: it holds {label}.")
