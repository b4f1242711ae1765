"""Dask input as a row of tasks, each of which sees one chunk of X with its y, weights and offset.

Dask schedules and retries these tasks, and shows their progress.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from regfast._base.errors import EntryError
from regfast._base.types import Data, Doubles, Integers, Labels, Schema
from regfast._engine.dataset import Rows
from regfast._input.arrays import as_doubles, is_dask
from regfast._input.classes import as_labels
from regfast._input.labels import Layout, check_same_labels, column_labels, schema_of
from regfast._input.rows import (
    check_given,
    check_length,
    check_like,
    check_matrix,
    check_targets,
    check_weights,
)
from regfast._stream.dask_graph import (
    Blocks,
    as_blocks,
    compute,
    count_rows,
    graph_of,
    map_runs,
    new_name,
)

_Result = TypeVar("_Result")

# The results that one task merges. More would make fewer tasks, which hold more at once.
_FAN_IN = 4


@dataclass(eq=False)
class Chunk(Rows):
    """The rows of one task, which may be none or have no weight."""

    parts: Any = None  # the part of a cross-validation that each row is in, if there is one

    @property
    def weighted_rows(self) -> Integers:
        """The places of the rows that have weight."""
        return np.flatnonzero(self.unit_weights)

    def reweighted(self, factors: Doubles) -> Chunk:
        """Return the chunk with the weight of each row multiplied by its factor."""
        return replace(self, weights=factors * self.unit_weights)


Step: TypeAlias = Callable[[Chunk], Chunk]


class _MisalignedError(ValueError):
    """Chunks that were paired without knowing their sizes have different numbers of rows."""


class Chunks:
    """X as a Dask array or frame, and what comes with its rows, in Dask or in memory."""

    n_parts = 1

    def __init__(self, X: Data, y: Data, sample_weight: Data = None, offset: Data = None) -> None:
        self.y, self.has_offset = y, offset is not None
        given = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
        for name, values in given.items():
            if not (values is None or is_dask(values)):
                given[name] = as_labels(values) if name == "y" else as_doubles(values, name)
        # Optimised one by one, collections stop sharing tasks, and each reads their source anew.
        is_alone = sum(map(is_dask, given.values())) == 1
        self._constants = {name: v for name, v in given.items() if not (is_dask(v) or np.ndim(v))}
        self._inputs = {
            name: as_blocks(values, name, optimise=is_alone)
            for name, values in given.items()
            if name not in self._constants
        }
        self._shuffles = self._inputs["X"].shuffles()
        for name, blocks in list(self._inputs.items())[1:]:
            self.check_order(name, blocks)
        self._steps: tuple[Step | list[Step], ...] = ()
        if X.ndim == 1:
            raise ValueError("X is a vector, but it must have one column a feature.")
        self.n_columns = check_matrix(np.empty((0, *X.shape[1:])), allow_empty=True).shape[1]
        self.labels = column_labels(X)

    def check_order(self, name: str, blocks: Blocks | None = None) -> None:
        """Refuse rows, by default in memory, that need not come in the order of those of X."""
        if self._shuffles != (set() if blocks is None else blocks.shuffles()):
            raise ValueError(
                f"The rows of X cannot be matched with {name}. Dask's merge, shuffle, set_index "
                "and sort_values order the rows anew for each selection that is computed or made "
                "an array. Pass both as columns of one Dask frame, not as arrays, or call "
                "persist() on that frame before selecting from it."
            )

    def check_repeatable(self) -> None:
        """Refuse to tell rows by their position over several passes if that may change."""
        if any("diskshuffle" in name for name in self._shuffles):
            raise ValueError(
                "The folds of cv cannot be kept over several passes. Without a cluster, Dask's "
                "merge, shuffle, set_index and sort_values order the rows anew in every run. Pass "
                "a column of the frame as fold labels, or call persist() on the frame first."
            )

    @property
    def target_shape(self) -> tuple[int, ...]:
        """The shape of one row of y."""
        return tuple(np.shape(self.y)[1:])

    def check_y(self) -> Self:
        """Refuse what is known to be wrong with y before any pass, and return these chunks."""
        check_given(self.y)
        if "y" in self._constants:
            raise ValueError("y must have one value a row, but it is a scalar.")
        check_targets(np.empty((0, *self.target_shape)), 0)
        return self

    def with_factors(self, schema: Schema | None) -> Self:
        """Return these chunks with the factors of a schema, if there is one and X is a frame."""
        if schema is None or self.labels is None:
            return self
        changed = copy.copy(self)
        changed.labels = Layout(schema)
        changed.n_columns = len(changed.labels)
        return changed

    def then(self, step: Step | list[Step]) -> Self:
        """Return these chunks as they are after a further step: one for all, or one each."""
        changed = copy.copy(self)
        changed._steps += (step,)
        return changed

    def in_parts(self, count: int, labels: Data = None) -> Self:
        """Return these chunks in parts, by one label a row or else as a later step deals them."""
        changed = copy.copy(self)
        changed.n_parts = count
        if labels is not None:
            changed._inputs = self._inputs | {"cv": as_blocks(labels, "cv")}
        return changed

    def edges(self) -> list[int]:
        """Return the first row of each chunk, and the total. Unknown sizes cost a pass, once."""
        if unknown := {name: each for name, each in self._inputs.items() if each.sizes is None}:
            counts = map_runs(count_rows, list(unknown.values()))
            for name, sizes in zip(unknown, counts, strict=True):
                self._inputs[name] = unknown[name]._replace(sizes=sizes)
        totals = {name: sum(each.sizes or ()) for name, each in self._inputs.items()}
        check_length(range(totals.get("y", n := totals["X"])), n)
        for name, total in totals.items():
            if total != n:
                raise ValueError(f"{name} has {total} values, but X has {n} rows.")
        return [0, *accumulate(self._inputs["X"].sizes or ())]

    def reduce(
        self, work: Callable[[Chunk], _Result], merge: Callable[[_Result, _Result], _Result]
    ) -> _Result:
        """Make one pass, and merge the results of `work` in a tree that keeps their order."""
        name = new_name("chunk")
        tasks = {(name, k): task for k, task in enumerate(self._tasks(work))}
        level, join = list(tasks), functools.partial(functools.reduce, merge)
        while len(level) > _FAN_IN:
            name, starts = new_name("merge"), range(0, len(level), _FAN_IN)
            merges = {(name, k): (join, level[k : k + _FAN_IN]) for k in starts}
            tasks |= merges
            level = list(merges)
        try:
            result: _Result = compute(tasks, (join, level), self._inputs.values())
        except _MisalignedError:
            self.edges()
            return self.reduce(work, merge)
        return result

    def collect(self, work: Callable[[Chunk], _Result]) -> list[_Result]:
        """Make one pass, and return the small result of `work` on each chunk."""
        return self.reduce(lambda chunk: [work(chunk)], list.__add__)

    def map(self, work: Callable[[Chunk], NDArray[Any]], empty: NDArray[Any]) -> Any:
        """Return as a Dask array what `work` gives for each row. `empty` is that for no rows."""
        from dask.array import Array

        name, zeros = new_name("predict"), (0,) * (empty.ndim - 1)
        tasks = {(name, k, *zeros): task for k, task in enumerate(self._tasks(work))}
        sizes = tuple(self._inputs["X"].sizes or [np.nan] * len(tasks))
        graph = graph_of(name, tasks, self._inputs.values())
        return Array(graph, name, (sizes, *((size,) for size in empty.shape[1:])), meta=empty)

    def _tasks(self, work: Callable[[Chunk], Any]) -> list[Any]:
        """Return `work` on each chunk. Equally many chunks of unknown sizes are taken to match."""
        count = len(self._inputs["X"].runs)
        firsts: Sequence[int | None] = [None] * count
        if all(each.sizes is None and len(each.runs) == count for each in self._inputs.values()):
            runs = [each.runs for each in self._inputs.values()]
        else:
            *firsts, _ = edges = self.edges()
            runs = [each.cut_at(edges) for each in self._inputs.values()]
        shared = work, self.labels, self._constants, list(self._inputs)
        tasks = []
        for k, (first, *blocks) in enumerate(zip(firsts, *runs, strict=True)):
            steps = [step[k] if isinstance(step, list) else step for step in self._steps]
            tasks.append((functools.partial(_run, *shared, steps, k, first), *blocks))
        return tasks


def _run(
    work: Callable[[Chunk], _Result],
    labels: Labels,
    constants: dict[str, Any],
    names: list[str],
    steps: list[Step],
    number: int,
    first_row: int | None,
    *blocks: Data,
) -> _Result:
    """Do the work on one chunk. An error names the chunk, and counts rows from the very first."""
    sizes = dict(zip(names, map(count_rows, blocks), strict=True))
    if len(set(sizes.values())) > 1:
        raise (_MisalignedError if first_row is None else ValueError)(
            f"The Dask inputs have different numbers of rows in chunk {number}: {sizes}."
        )
    given = constants | dict(zip(names, blocks, strict=True))
    try:
        if (schema := schema_of(labels)) is None:
            check_same_labels(labels, column_labels(given["X"]))
        X = check_like(given["X"], schema, allow_empty=True)
        weights = check_weights(given["sample_weight"], X.shape[0], allow_zero=True)
        chunk = Chunk(X, given["y"], weights, given["offset"], parts=given.get("cv"))
        for step in steps:
            chunk = step(chunk)
        return work(chunk)
    except (TypeError, ValueError) as error:
        place = f"In chunk {number}" + ", counting from its first row" * (first_row is None)
        if isinstance(error, EntryError):
            error.relocate(labels, first_row=first_row or 0)
        error.args = (f"{place}: {error}",)
        raise
