"""The folds of Dask input, as a few parts of its rows and splits that take each part for a row.

All rows of a part are on the same side of every split, so one pass that gathers the moments of each
part serves every fold. Each row is in the folds that it would be in if the data were in memory.
"""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from regfast._base.specs import Pair, RowLabels, Splits
from regfast._base.types import Data, Doubles, Integers
from regfast._input.arrays import is_dask
from regfast._input.folds import check_count, check_pairs, number_folds, read_cv, shuffle_folds
from regfast._stream.census import Census
from regfast._stream.chunks import Chunk, Chunks, Step
from regfast._stream.dask_graph import as_blocks, map_runs
from regfast._stream.moments import check_size

# Each part costs a p x p matrix for every chunk that it has rows in.
_MOST_PARTS = 256


def divide(
    chunks: Chunks, cv: Any, keywords: dict[str, Any], census: Census | None, random_state: Any
) -> tuple[Chunks, Splits]:
    """Read `cv` without reading X, except to count it. A census makes a count stratify."""
    kind, cv = read_cv(cv, keywords, random_state)
    if keywords or kind in ("labels", "pairs"):
        chunks.check_order("cv", as_blocks(cv, "cv") if is_dask(cv) else None)
    if kind in ("labels", "count"):
        chunks = (
            _by_labels(chunks, cv)
            if kind == "labels"
            else _by_count(chunks, cv, census, random_state)
        )
        return chunks, np.arange(chunks.n_parts, dtype=np.int32)
    n_rows = chunks.edges()[-1]
    if kind == "splitter":
        y = _Unread("y", (n_rows,)) if is_dask(chunks.y) else chunks.y
        cv = cv.split(_Unread("X", (n_rows, chunks.n_columns)), y, **keywords)
    parts, splits = _refine(check_pairs(cv, n_rows), n_rows)
    return chunks.in_parts(int(parts.max()) + 1, parts), splits


def _by_labels(chunks: Chunks, labels: Data) -> Chunks:
    if not is_dask(labels):
        names, folds = number_folds(np.asarray(labels))
        return chunks.in_parts(len(names), folds)
    blocks = as_blocks(labels, "cv", optimise=True)
    [found] = map_runs(lambda block: set(np.asarray(block).tolist()), [blocks])
    names, _ = number_folds(np.array(list(set().union(*found)), object))
    places = {name: place for place, name in enumerate(names)}
    return chunks.in_parts(len(names), labels).then(functools.partial(_look_up, places))


def _look_up(places: dict[Any, int], chunk: Chunk) -> Chunk:
    names, rows = np.unique(np.asarray(chunk.parts), return_inverse=True)
    return replace(chunk, parts=np.array([places[name] for name in names.tolist()], int)[rows])


def _by_count(chunks: Chunks, n_folds: int, census: Census | None, random_state: Any) -> Chunks:
    """Give the chunks the labels of `stratified_folds`, from counts alone, and shuffle if asked.

    With one class they are those of `consecutive_folds`.
    """
    check_size(chunks.n_columns, n_folds)
    sizes = np.diff(chunks.edges())[:, np.newaxis]
    check_count(n_folds, int(sizes.sum()))
    counts, order = (census.counts, census.order) if census else (sizes, np.zeros(1, np.intp))
    line = np.append(0, counts.sum(axis=0)[order].cumsum())
    dealt = (line[:, np.newaxis] + n_folds - 1 - np.arange(n_folds)) // n_folds
    quotas, shuffled = np.diff(dealt, axis=0), None
    if random_state is not None:  # which alone needs a label for every row in memory
        labels = np.tile(np.arange(n_folds, dtype=np.int32), len(order)).repeat(quotas.ravel())
        shuffled = shuffle_folds(
            labels, order.repeat(np.diff(line)) if census else None, random_state
        )
    ends = quotas.cumsum().reshape(quotas.shape)[order.argsort()]
    starts = line[order.argsort()] + counts.cumsum(axis=0) - counts
    steps: list[Step] = []
    for firsts, own in zip(starts, counts, strict=True):
        runs = [slice(first, first + size) for first, size in zip(firsts, own, strict=True)]
        drawn = None if shuffled is None else [shuffled[run] for run in runs]
        steps.append(functools.partial(_deal, ends, firsts, own, drawn))
    return chunks.in_parts(n_folds).then(steps)


def _deal(
    ends: Integers, firsts: Integers, own: Integers, drawn: list[RowLabels] | None, chunk: Chunk
) -> Chunk:
    """Label the rows of class c as `drawn[c]`, or else by their places in the line of all classes.

    There, the chunk's rows of that class start at `firsts[c]`, and fold k's end at `ends[c, k]`.
    """
    parts = np.empty(chunk.n_rows, np.intp)
    classes: Doubles = chunk.y if len(ends) > 1 else np.zeros(len(parts))
    for c, size in enumerate(own):
        rows = classes == c
        if rows.sum() != size:
            raise ValueError(
                f"{rows.sum()} rows were found where {size} were expected. The sizes that Dask "
                "states for the chunks are wrong, or the data change between passes."
            )
        parts[rows] = (
            drawn[c] if drawn else ends[c].searchsorted(firsts[c] + np.arange(size), "right")
        )
    return replace(chunk, parts=parts)


def _refine(pairs: Iterable[Pair], n_rows: int) -> tuple[Integers, list[Pair]]:
    """Return the coarsest parts that no split cuts, and the splits in terms of them."""
    parts = np.zeros(n_rows, np.intp)
    listings = np.zeros((0, 1), np.intp)  # how often each side of each split lists each part
    for pair in pairs:
        for rows in pair:
            counts = np.bincount(rows, minlength=n_rows)
            base = counts.max() + 1
            codes, parts = np.unique(parts * base + counts, return_inverse=True)
            listings = np.vstack([listings[:, codes // base], codes % base])
        if listings.shape[1] > _MOST_PARTS:
            raise ValueError(
                f"The splits of cv cut the rows into more than {_MOST_PARTS} parts, and Dask input "
                "needs the moments of each. Pass a count of folds, fold labels, or fewer splits."
            )
    if not len(listings):
        raise ValueError("cv gave no split. If it is a generator, pass a list.")
    sides = [np.repeat(np.arange(len(counts)), counts) for counts in listings]
    return parts.astype(np.uint8), list(zip(sides[::2], sides[1::2], strict=True))


class _Unread:
    """Stands in for Dask input before a splitter, which may ask for nothing but its shape."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self._name, self.shape = name, shape

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *_: Data, **__: Data) -> NoReturn:
        raise TypeError(
            f"The splitter reads the values of {self._name}, which is a Dask collection that "
            "regfast will not pull into memory. Pass a count of folds or fold labels as cv."
        )

    __getitem__ = __array__
