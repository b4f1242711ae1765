"""A GLM of Dask input. A pass over the chunks gives a Newton step, or a step for many alphas."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from regfast import _regfast_core
from regfast._base.specs import DataSpec, LossSpec, Splits
from regfast._base.threads import with_serial_blas
from regfast._engine.dataset import Rows
from regfast._engine.families import AnyFamily, rules_for
from regfast._input.classes import MIXED_LABELS, Classes, as_label_vector, as_labels, number_classes
from regfast._input.folds import count_folds, sides_of
from regfast._input.rows import NO_WEIGHT, check_per_row
from regfast._stream.chunks import Chunk, Chunks, Step
from regfast._stream.moments import Moments, check_size, gather_parts
from regfast._stream.parts import Census
from regfast._stream.pooled import Pooled

if TYPE_CHECKING:
    from regfast._base.types import Doubles, Integers
    from regfast._regfast_core import _Sums


def take_census(chunks: Chunks) -> tuple[Chunks, Census]:
    """Make a pass to find the two classes of y, and return chunks that number them from 0."""
    check_size(chunks.n_columns)
    found = chunks.collect(_tally)
    owners = np.repeat(np.arange(len(found)), [len(labels) for labels, _, _ in found])
    if not len(owners):
        raise ValueError("X has no rows.")
    tallies = (found[k] for k in np.unique(owners))  # an empty chunk may be of another type
    labels, counts, weights = map(np.concatenate, zip(*tallies, strict=True))
    if not weights.any():
        raise ValueError(NO_WEIGHT)
    numbers, classes = number_classes(labels, len(labels), weights)
    if len(classes) > 2:
        raise ValueError(
            "y has more than 2 classes, and a multinomial model does not take Dask input. Fit one "
            "class against the rest, or call .compute() if the data fit in memory."
        )
    rows, table = numbers.astype(np.intp), np.zeros((len(found), 2), np.int64)
    table[owners, rows] = counts
    totals, order = np.bincount(rows, weights).astype(float), np.array([rows[0], 1 - rows[0]])
    numbered = chunks.then(functools.partial(_number, classes[1]))
    return numbered, Census(classes, totals, table, order)


def weigh_by_class(factors: Doubles, chunk: Chunk) -> Chunk:
    """Multiply the weight of each row by the factor of its class."""
    return chunk.reweighted(factors[chunk.y.astype(np.intp)])


def read_passes(chunks: Chunks, family: AnyFamily, classes: Classes | None) -> Passes:
    """Make the pass that checks the rows and finds their means. Classes must be numbered."""
    chunks = chunks.then(functools.partial(_check_response, family))
    passes = Passes(chunks, gather_parts(chunks.then(_as_targets)), classes)
    if check_sample := rules_for(family).check_sample:
        check_sample(passes.means[-2:-1])
    return passes


class Passes(Pooled):
    """The chunks of a GLM, and the moments of their X with y and the offset as two targets."""

    def __init__(self, chunks: Chunks, parts: list[Moments], classes: Classes | None) -> None:
        super().__init__(parts, chunks.labels, has_offset=chunks.has_offset)
        self.chunks, self.classes = chunks, classes
        self._null_sums: dict[bytes, _Sums] = {}

    def for_core(self, loss: LossSpec) -> DataSpec:
        summary = np.ascontiguousarray(self.whole["summary"][:, : self.n_columns])

        def total(function: Callable[..., Any], *arguments: Doubles) -> Any:
            work = functools.partial(_on_chunk, function, (loss, summary, *arguments))
            return self.chunks.reduce(work, _merge_sums)[1]

        sums: Callable[..., _Sums] = functools.partial(total, _newton_sums)

        def cached_sums(coefs: Doubles, move: Doubles, directions: Doubles) -> _Sums:
            """Every path asks several times for the null model, which alone has no move."""
            if move.any() or len(directions):
                return sums(coefs, move, directions)
            if coefs.tobytes() not in self._null_sums:
                self._null_sums = {coefs.tobytes(): sums(coefs, move, directions)}
            return self._null_sums[coefs.tobytes()]

        y, offset = self.means[-2:, np.newaxis, np.newaxis]
        return (
            super()
            .for_core(loss)
            ._replace(
                Y=y,
                offsets=offset if self.has_offset else None,
                sums=cached_sums,
                slopes=lambda points: total(_slopes, points)[0],
            )
        )

    def for_folds(self, loss: LossSpec, splits: Splits) -> DataSpec:
        trainings = []
        for fold in range(count_folds(splits)):
            parts, _ = sides_of(splits, fold)
            if not (total := self.total_of(parts)).total_weight:
                raise ValueError(f"The training rows of split {fold} of cv all have zero weight.")
            counts = np.bincount(parts, minlength=len(self.parts))
            chunks = self.chunks.then(functools.partial(_repeat_parts, counts))
            trainings.append(Passes(chunks, [total], self.classes).for_core(loss))
        return self.for_core(loss)._replace(part_weights=self.unit_weights, trainings=trainings)

    def sample(self, size: int) -> Rows:
        """Return at most `size` evenly spaced rows of those that have weight."""
        edges = np.cumsum([0, *self.chunks.collect(lambda chunk: len(chunk.weighted_rows))])
        ranks = np.linspace(0, edges[-1] - 1, min(edges[-1], size), dtype=np.intp)
        by_chunk = np.split(ranks, ranks.searchsorted(edges[1:-1]))
        picks: list[Step] = [
            functools.partial(_pick, own - first)
            for own, first in zip(by_chunk, edges[:-1], strict=True)
        ]
        found = self.chunks.then(picks).collect(attrgetter("X", "y", "weights", "offset"))
        X, *rest = zip(*found, strict=True)
        is_dense = all(isinstance(block, np.ndarray) for block in X)
        matrix = np.vstack(X) if is_dense else sparse.vstack(list(map(sparse.csr_array, X)))
        y, weights, offset = (None if each[0] is None else np.concatenate(each) for each in rest)
        return Rows(matrix, y, weights, offset, classes=self.classes)


def _tally(chunk: Chunk) -> tuple[Classes, Integers, Doubles]:
    """Return the first labels of a chunk, with their counts and weights. Three are too many."""
    labels = as_label_vector(chunk.y, chunk.n_rows)
    try:
        names, firsts, rows = np.unique(labels, return_index=True, return_inverse=True)
    except TypeError:
        raise ValueError(MIXED_LABELS) from None
    kept, totals = firsts.argsort()[:3], np.bincount(rows, chunk.weights).astype(float)
    return names[kept], np.bincount(rows)[kept], totals[kept]


def _number(second: Any, chunk: Chunk) -> Chunk:
    return replace(chunk, y=(as_labels(chunk.y).ravel() == second).astype(np.float64))


def _check_response(family: AnyFamily, chunk: Chunk) -> Chunk:
    n, check_y = chunk.n_rows, rules_for(family).check_y
    y = chunk.y if check_y is None else check_y(chunk.y, n, "The fit")
    offset = None if chunk.offset is None else check_per_row(chunk.offset, "offset", n)
    return replace(chunk, y=y, offset=offset)


def _as_targets(chunk: Chunk) -> Chunk:
    offset = np.zeros_like(chunk.y) if chunk.offset is None else chunk.offset
    return replace(chunk, y=np.array([chunk.y, offset]).T)


def _repeat_parts(counts: Integers, chunk: Chunk) -> Chunk:
    return chunk.reweighted(counts[chunk.parts].astype(np.float64))


def _newton_sums(*arguments: Any) -> _Sums:
    return _regfast_core.glm_sums(*arguments)


def _slopes(*arguments: Any) -> tuple[Doubles]:
    return _regfast_core.glm_slopes(*arguments)


def _on_chunk(function: Callable[..., Any], arguments: tuple[Any, ...], chunk: Chunk) -> Any:
    """Return the weight of a chunk and its sums, if it has any weight."""
    if not chunk.total_weight:
        return None
    data = chunk.for_core(arguments[0])
    return chunk.total_weight, with_serial_blas(lambda: function(data, *arguments), chunk.size)


def _merge_sums(first: Any, second: Any) -> Any:
    """Average the arrays of two sums by their weights, and take the larger step size."""
    if first is None or second is None:
        return first or second
    (weight, sums), (other_weight, other_sums) = first, second
    total = weight + other_weight
    return total, tuple(
        max(a, b) if isinstance(a, float) else weight / total * a + other_weight / total * b
        for a, b in zip(sums, other_sums, strict=True)
    )


def _pick(ranks: Integers, chunk: Chunk) -> Chunk:
    rows = chunk.weighted_rows[ranks]
    weights, offset = (
        None if each is None else each[rows] for each in (chunk.weights, chunk.offset)
    )
    return Chunk(chunk.X[rows], chunk.y[rows], weights, offset)
