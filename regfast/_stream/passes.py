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
from regfast._input.classes import Classes
from regfast._input.folds import count_folds, sides_of
from regfast._input.rows import check_offset
from regfast._input.stacked import merged
from regfast._stream.chunks import Chunk, Chunks, Step
from regfast._stream.moments import Moments, gather_parts
from regfast._stream.pooled import Pooled

if TYPE_CHECKING:
    from regfast._base.types import Doubles, Integers
    from regfast._regfast_core import _Sums


def read_passes(chunks: Chunks, family: AnyFamily, classes: Classes | None) -> Passes:
    """Make the pass that checks the rows and finds their means. Classes must be numbered."""
    per_row = rules_for(family).per_row(classes)
    chunks = chunks.then(functools.partial(_check_response, family, per_row))
    parts = gather_parts(chunks.then(functools.partial(_as_targets, per_row)))
    if per_row:
        return ClassPasses(chunks.then(functools.partial(_into_cells, per_row[0])), parts, classes)
    passes = Passes(chunks, parts, classes)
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

        y, weights, offsets = self._mean_rows()
        return (
            super()
            .for_core(loss)
            ._replace(
                Y=y,
                weights=weights,
                offsets=offsets if self.has_offset else None,
                sums=cached_sums,
                slopes=lambda points: total(_slopes, points)[0],
            )
        )

    def for_folds(self, loss: LossSpec, splits: Splits) -> DataSpec:
        trainings = []
        for fold in range(count_folds(splits)):
            units, _ = sides_of(splits, fold)
            if not (total := self.total_of(units)).total_weight:
                raise ValueError(f"The training rows of split {fold} of cv all have zero weight.")
            counts = np.bincount(units, minlength=len(self.unit_weights))
            chunks = self.chunks.then(functools.partial(_repeat_parts, counts))
            trainings.append(type(self)(chunks, [total], self.classes).for_core(loss))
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

    def _mean_rows(self) -> tuple[Doubles, Doubles | None, Doubles]:
        """Return y, the weights and the offsets of the few rows that stand for all in the core."""
        y, offset = self.means[-2:, np.newaxis, np.newaxis]
        return y, None, offset


class ClassPasses(Passes):
    """The same with a predictor a class: the targets are K indicators and K offsets.

    Its units are *cells*, the rows of one class in one part, so that a fold can leave a class
    that it never trained on out of its scores. Cell `K * part + k` holds class k.
    """

    def __init__(self, chunks: Chunks, parts: list[Moments], classes: Classes | None) -> None:
        super().__init__(chunks, parts, classes)
        self._n_classes = self.target_shape[0] // 2
        indicators = slice(self.n_columns, -self._n_classes)
        shares = np.array([part["summary"][:2, indicators].sum(axis=0) for part in self._units()])
        self._cell_weights = self.unit_weights[:, np.newaxis] * shares.clip(0)
        self.unit_weights = self._cell_weights.ravel()

    @property
    def unit_means(self) -> Doubles:
        return np.tile(np.arange(self._n_classes, dtype=np.float64), len(self.parts))

    def in_cells(self, splits: Splits) -> Splits:
        """Return splits of the parts as splits of their cells."""
        if isinstance(splits, np.ndarray):
            return splits.repeat(self._n_classes)
        cells = np.arange(len(self.unit_weights)).reshape(self._cell_weights.shape)
        return [(cells[train].ravel(), cells[test].ravel()) for train, test in splits]

    def total_of(self, parts: Integers) -> Moments:
        """Take the cells of whole parts, as the training side of a split lists them."""
        owners, classes = np.divmod(parts, self._n_classes)
        return super().total_of(owners[classes == 0])

    def _mean_rows(self) -> tuple[Doubles, Doubles | None, Doubles]:
        count = self._n_classes
        y = np.arange(count, dtype=np.float64)[:, np.newaxis]
        offsets = np.asfortranarray(np.tile(self.means[-count:], (count, 1)))
        return y, self._cell_weights.sum(axis=0), offsets


def _check_response(family: AnyFamily, per_row: tuple[int, ...], chunk: Chunk) -> Chunk:
    n, check_y = chunk.n_rows, rules_for(family).check_y
    y = chunk.y if check_y is None else check_y(chunk.y, n, "The fit")
    offset = None if chunk.offset is None else check_offset(chunk.offset, n, per_row)
    return replace(chunk, y=y, offset=offset)


def _as_targets(per_row: tuple[int, ...], chunk: Chunk) -> Chunk:
    y = chunk.y[:, np.newaxis] == np.arange(*per_row) if per_row else chunk.y
    offset = np.zeros(y.shape) if chunk.offset is None else chunk.offset
    return replace(chunk, y=np.vstack([y.T, offset.T]).T)


def _into_cells(n_classes: int, chunk: Chunk) -> Chunk:
    if chunk.parts is None:
        return chunk
    return replace(chunk, parts=n_classes * chunk.parts.astype(np.intp) + chunk.y.astype(np.intp))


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
    return Chunk(merged(chunk.X[rows]), chunk.y[rows], weights, offset)
