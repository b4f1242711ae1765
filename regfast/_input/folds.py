"""The folds of a cross-validation: every spelling of `cv`, as the core reads it."""

from collections.abc import Callable, Iterable, Iterator, Sized
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regfast._base.specs import Pair, RowLabels, Splits
from regfast._base.types import Data, Doubles, Integers
from regfast._input.arrays import is_dask, refuse_dask
from regfast._input.frames import is_frame

DEFAULT_FOLDS = 5


def check_cv(
    cv: Any,
    X: Data,
    y: Doubles,
    deal: Callable[[Doubles, int], RowLabels] | None,
    keywords: dict[str, Any],
    random_state: Any = None,
) -> Splits:
    """Read a count, a splitter that takes the `keywords`, splits, or fold labels.

    A count gives consecutive folds, unless `deal` makes others from y.
    """
    kind, cv = read_cv(cv, keywords, random_state)
    if kind == "count":
        check_count(cv, len(y))
        folds = consecutive_folds(len(y), cv) if deal is None else deal(y, cv)
        if random_state is None:
            return folds
        return shuffle_folds(folds, None if deal is None else y, random_state)
    if kind == "labels":
        return _check_labels(cv, len(y))
    pairs = cv.split(X, y, **keywords) if kind == "splitter" else cv
    return _compact(check_pairs(pairs, len(y)), len(y))


def read_cv(cv: Any, keywords: dict[str, Any], random_state: Any = None) -> tuple[str, Any]:
    """Return "splitter", "count", "labels" or "pairs", and `cv` with its default filled in."""
    if isinstance(cv, type):
        raise TypeError(f"cv is the class {cv.__name__}. Pass an instance: cv={cv.__name__}().")
    if is_frame(cv) or getattr(cv, "shape", ())[1:] == (1,):
        raise ValueError(
            f"cv is a table of shape {cv.shape}, but fold labels must be a vector. Pass one column."
        )
    if random_state is not None and not isinstance(cv, Integral | None):
        raise ValueError(
            "random_state would be ignored, since it shuffles only a count of folds. Pass a count "
            "as cv, or give a splitter its own random_state."
        )
    for name, value in keywords.items():
        refuse_dask(value, name, "A splitter")
    if hasattr(cv, "split") and not is_dask(cv):
        return "splitter", cv
    if keywords:
        raise ValueError(
            f"{' and '.join(keywords)} would be ignored, since cv is not a splitter. Pass one such "
            "as sklearn.model_selection.GroupKFold(5), or pass fold labels as cv."
        )
    if cv is None or isinstance(cv, Integral):
        return "count", DEFAULT_FOLDS if cv is None else int(cv)
    return "labels" if _holds_labels(cv) else "pairs", cv


def check_count(count: int, n_rows: int) -> None:
    """Refuse more folds than rows."""
    if count > n_rows:
        raise ValueError(f"cv asks for {count} folds, but there are only n_samples={n_rows}.")


def consecutive_folds(n_rows: int, count: int) -> RowLabels:
    """Label runs of rows, of which the first are one longer if `count` does not divide them."""
    folds = np.arange(count, dtype=np.int32)
    return np.repeat(folds, n_rows // count + (folds < n_rows % count))


def stratified_folds(y: Doubles, count: int) -> RowLabels:
    """Label runs of each class's rows, so that the folds are alike in classes and in size.

    The classes line up in order of appearance and are dealt in turn, which gives each fold its
    quota of each. These are the folds of scikit-learn's unshuffled `StratifiedKFold`.
    """
    _, first_rows, classes = np.unique(y, return_index=True, return_inverse=True)
    line = np.argsort(first_rows[classes], kind="stable")
    dealt = np.arange(len(y)) % count
    folds = np.empty(len(y), np.int32)
    folds[line] = dealt[np.lexsort((dealt, first_rows[classes[line]]))]
    return folds


def shuffle_folds(folds: RowLabels, classes: Data, random_state: Any) -> RowLabels:
    """Permute the labels, within any classes, as scikit-learn's splitters do from the same seed."""
    is_seed = isinstance(random_state, Integral)
    generator = np.random.RandomState(int(random_state)) if is_seed else random_state
    shuffled = np.empty_like(folds)
    if classes is None:
        shuffled[generator.permutation(len(folds))] = folds
        return shuffled
    for first_row in np.sort(np.unique(classes, return_index=True)[1]):
        rows = classes == classes[first_row]
        shuffled[rows] = generator.permutation(folds[rows])
    return shuffled


def count_folds(splits: Splits) -> int:
    """Return the number of splits."""
    return len(splits) if isinstance(splits, list) else int(splits.max()) + 1


def held_out_rows(splits: Splits, fold: int) -> Integers:
    """Return the test rows of one split."""
    return splits[fold][1] if isinstance(splits, list) else np.flatnonzero(splits == fold)


def held_out_sets(splits: Splits) -> Iterator[Integers]:
    """Yield the test rows of each split."""
    return (held_out_rows(splits, fold) for fold in range(count_folds(splits)))


def sides_of(splits: Splits, fold: int) -> Pair:
    """Return the training rows and the test rows of one split."""
    if isinstance(splits, list):
        return splits[fold]
    return np.flatnonzero(splits != fold), np.flatnonzero(splits == fold)


def _holds_labels(cv: Any) -> bool:
    if is_dask(cv):
        return True
    first = next(iter(cv), ()) if isinstance(cv, Sized) else ()  # type: ignore[call-overload]
    return isinstance(first, (str, bytes)) or not isinstance(first, Iterable)


def _check_labels(cv: Data, n_rows: int) -> RowLabels:
    refuse_dask(cv, "cv")
    labels = np.asarray(cv)
    if labels.shape != (n_rows,):
        raise ValueError(f"cv has {len(labels)} fold labels, but X has {n_rows} rows.")
    return number_folds(labels)[1]


def number_folds(labels: NDArray[Any]) -> tuple[NDArray[Any], RowLabels]:
    """Return the distinct fold labels in sorted order, and the place of each row's among them."""
    try:
        names, folds = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("The fold labels in cv are of mixed types, or some are missing.") from None
    if (names != names).any():
        raise ValueError("Some fold labels in cv are missing.")
    if len(names) < 2:
        raise ValueError("The fold labels in cv are all the same, which leaves no training rows.")
    return names, folds.astype(np.int32)


def _compact(pairs: Iterator[Pair], n_rows: int) -> Splits:
    """Return labels if the splits are a partition. Until one breaks it, none is kept."""
    labels, count = np.full(n_rows, -1, np.int32), 0
    for train, test in pairs:
        if not (_are_complements(train, test, n_rows) and (labels[test] < 0).all()):
            return list(chain(_as_pairs(labels, count), [(train, test)], pairs))
        labels[test] = count
        count += 1
    if not count:
        raise ValueError(
            "cv gave no split. If it is a generator, an earlier fit may have used it up: pass a "
            "list."
        )
    return labels if labels.min() >= 0 else list(_as_pairs(labels, count))


def _are_complements(train: Integers, test: Integers, n_rows: int) -> bool:
    listed = np.zeros(n_rows, np.bool_)
    listed[train] = listed[test] = True
    return len(train) + len(test) == n_rows and bool(listed.all())


def _as_pairs(labels: RowLabels, count: int) -> Iterator[Pair]:
    return (sides_of(labels, k) for k in range(count))


def check_pairs(splits: Iterable[tuple[Data, Data]], n_rows: int) -> Iterator[Pair]:
    """Yield the (train, test) rows of each split as indices that are in range."""
    for number, split in enumerate(splits):
        try:
            train, test = split
        except (TypeError, ValueError):
            raise ValueError(f"Split {number} of cv is not a (train, test) pair.") from None
        yield (
            _check_rows(train, f"training rows of split {number}", n_rows),
            _check_rows(test, f"test rows of split {number}", n_rows),
        )


def _check_rows(rows: Data, name: str, n_rows: int) -> NDArray[np.int64]:
    """Return non-negative indices, from indices, a mask or a slice as NumPy reads them."""
    if isinstance(rows, tuple) and len(rows) == 1 and np.ndim(rows[0]):  # as from np.where
        [rows] = rows
    refuse_dask(rows, f"the {name} of cv")
    indices = np.arange(n_rows)[rows] if isinstance(rows, slice) else np.asarray(rows)
    if indices.dtype == np.bool_ and indices.shape == (n_rows,):
        indices = np.flatnonzero(indices)
    if indices.size == 0:
        raise ValueError(f"The {name} of cv are empty.")
    if indices.ndim != 1 or indices.dtype.kind not in "iu":
        raise ValueError(f"The {name} of cv must be a vector of indices or a mask of all rows.")
    for index in int(indices.min()), int(indices.max()):
        if not -n_rows <= index < n_rows:
            raise ValueError(f"The {name} of cv include {index}, but X has {n_rows} rows.")
    checked = indices.astype(np.int64)
    checked[checked < 0] += n_rows
    return checked
