"""The classes of Dask input, which one pass finds and every later pass numbers."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regfast._base.types import Doubles, Integers
from regfast._input.classes import (
    MIXED_LABELS,
    Classes,
    as_label_vector,
    number_among,
    number_classes,
)
from regfast._input.rows import NO_WEIGHT
from regfast._stream.chunks import Chunk, Chunks
from regfast._stream.moments import MAX_FEATURES, check_size


class Census(NamedTuple):
    """What one pass has found out about the classes of y."""

    classes: Classes
    totals: Doubles  # the weight of each class
    counts: Integers  # (chunks, classes), of rows
    order: Integers  # in which the classes appear


def take_census(chunks: Chunks) -> tuple[Chunks, Census]:
    """Make a pass to find the classes of y, and return chunks that number them from 0.

    Of more classes than `check_classes` allows, it finds only enough to be refused.
    """
    check_size(chunks.n_columns)
    most = max(2, MAX_FEATURES // (chunks.n_columns + 1))
    found = chunks.collect(functools.partial(_tally, most + 1))
    owners = np.repeat(np.arange(len(found)), [len(labels) for labels, _, _ in found])
    if not len(owners):
        raise ValueError("X has no rows.")
    tallies = (found[k] for k in np.unique(owners))  # an empty chunk may be of another type
    labels, counts, weights = map(np.concatenate, zip(*tallies, strict=True))
    if not weights.any():
        raise ValueError(NO_WEIGHT)
    numbers, classes = number_classes(labels, len(labels), weights)
    if len(classes) > 2:
        check_classes(len(classes), chunks.n_columns)
    rows, table = numbers.astype(np.intp), np.zeros((len(found), len(classes)), np.int64)
    table[owners, rows] = counts
    totals, (_, firsts) = np.bincount(rows, weights), np.unique(rows, return_index=True)
    numbered = chunks.then(functools.partial(_number, classes))
    return numbered, Census(classes, totals.astype(float), table, firsts.argsort())


def check_classes(n_classes: int, n_columns: int) -> None:
    """Refuse a multinomial model whose Hessian is larger than the largest moments."""
    if (size := n_classes * (n_columns + 1)) > MAX_FEATURES:
        raise ValueError(
            f"A multinomial model of Dask input may have {MAX_FEATURES:,} coefficients and "
            f"intercepts, since each chunk sums their whole Hessian. With {n_columns:,} columns "
            f"and at least {n_classes:,} classes it has {size:,} or more. Fit one class against "
            "the rest, or call .compute() if the data fit in memory."
        )


def weigh_by_class(factors: Doubles, chunk: Chunk) -> Chunk:
    """Multiply the weight of each row by the factor of its class."""
    return chunk.reweighted(factors[chunk.y.astype(np.intp)])


def _tally(most: int, chunk: Chunk) -> tuple[Classes, Integers, Doubles]:
    """Return the first labels of a chunk as they appear, with their counts and weights."""
    labels = as_label_vector(chunk.y, chunk.n_rows)
    try:
        names, firsts, rows = np.unique(labels, return_index=True, return_inverse=True)
    except TypeError:
        raise ValueError(MIXED_LABELS) from None
    kept, totals = firsts.argsort()[:most], np.bincount(rows, chunk.weights).astype(float)
    return names[kept], np.bincount(rows)[kept], totals[kept]


def _number(classes: Classes, chunk: Chunk) -> Chunk:
    numbers = number_among(chunk.y, chunk.n_rows, classes) if chunk.n_rows else np.empty(0)
    if (numbers >= len(classes)).any():
        raise ValueError("y holds a class that it did not before. The data change between passes.")
    return replace(chunk, y=numbers.astype(np.float64))
