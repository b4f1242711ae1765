"""The rows of Dask collections and of arrays in memory, as runs that can be cut to match.

A run is written in Dask's graph language: a key, an array, or a tuple that calls its first item.
Graphs are built from these directly, since `dask.delayed` would take time quadratic in the chunks.
"""

from __future__ import annotations

import math
import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regfast._base.types import Data
from regfast._input.arrays import is_dask, is_sparse
from regfast._input.sparse import as_compressed

# Dask's names for the tasks that move a frame's rows between partitions. Those that merely index
# an array, such as "shuffle-split", keep an order that the user gave.
_SHUFFLE = re.compile("(disk|task|simple)shuffle|shuffle-barrier|broadcastjoin")


class Blocks(NamedTuple):
    """Consecutive runs of rows, their lengths if known, and what holds the graph of their keys."""

    runs: Sequence[Any]
    sizes: Sequence[int] | None
    owner: Any = None

    def shuffles(self) -> set[str]:
        """Name the shuffles behind these rows. Rows are in one order if they share them all.

        Dask plans a shuffle anew for each selection of columns that it optimises, and ties then
        come out in another order.
        """
        keys = () if self.owner is None else self.owner.__dask_graph__()
        names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
        return set(filter(_SHUFFLE.search, names))

    def cut_at(self, edges: list[int]) -> Sequence[Any]:
        """Return the runs from each of the edges to the next. The sizes must be known."""
        own = [0, *accumulate(self.sizes or ())]
        if self.owner is None:
            return [self.runs[0][start:stop] for start, stop in pairwise(edges)]
        if own == edges:
            return self.runs
        firsts = np.searchsorted(own[:-1], edges[:-1], "right") - 1
        ends = np.maximum(np.searchsorted(own, edges[1:]), firsts + 1)
        return [
            (_join, self.runs[first:end], start - own[first], stop - own[first])
            for first, end, (start, stop) in zip(firsts, ends, pairwise(edges), strict=True)
        ]


def as_blocks(values: Data, name: str, *, optimise: bool = False) -> Blocks:
    """Return the rows of a Dask array, frame or series, or of a NumPy array."""
    if not is_dask(values):
        return Blocks([values], [len(values)])
    from dask.task_spec import TaskRef  # a bare key would pass for data once it is persisted

    is_table, is_array = (hasattr(type(values), each) for each in ("divisions", "numblocks"))
    if not ((is_table or is_array) and values.ndim in (1, 2)):
        raise TypeError(
            f"{name} must be a Dask frame, series, or array of 1 or 2 dimensions, but it is "
            f"{values!r:.80}."
        )
    if is_table:
        # Dask's optimiser fails on most selections from a frame that `categorize` made.
        is_safe = all(type(step).__name__ != "Categorize" for step in values.expr.walk())
        partitions = values.to_delayed(optimize_graph=optimise and is_safe)
        return Blocks([TaskRef(each.key) for each in partitions], None, partitions[0])
    if math.isnan(sum(values.shape[1:])):
        raise ValueError(f"{name} has columns of unknown number. Call compute_chunk_sizes().")
    grid = values.to_delayed(optimize_graph=optimise).reshape(values.numblocks[0], -1)
    runs = [
        (_side_by_side, [TaskRef(each.key) for each in row])
        if row[1:].size
        else TaskRef(row[0].key)
        for row in grid
    ]
    if name != "X":
        runs = [(_dense, run) for run in runs]
    return Blocks(runs, None if math.isnan(values.shape[0]) else values.chunks[0], grid[0, 0])


def new_name(job: str) -> str:
    """Return a name for a layer of tasks, whose start Dask's dashboard shows."""
    return f"regfast-{job}-{uuid.uuid4().hex}"


def graph_of(name: str, tasks: dict[Any, Any], inputs: Iterable[Blocks]) -> Any:
    """Return the graph of some tasks, with that of the runs that they use."""
    from dask.highlevelgraph import HighLevelGraph

    owners = [each.owner for each in inputs if each.owner is not None]
    return HighLevelGraph.from_collections(name, tasks, owners)


def compute(tasks: dict[Any, Any], result: Any, inputs: Iterable[Blocks]) -> Any:
    """Run some tasks on Dask's current scheduler, and return a run that is written with them."""
    from dask.delayed import Delayed

    name = new_name("result")
    return Delayed(name, graph_of(name, tasks | {name: result}, inputs)).compute()


def map_runs(function: Callable[[Data], Any], inputs: list[Blocks]) -> list[list[Any]]:
    """Return a small result of each run of each input, from one pass over them all."""
    name = new_name("scan")
    keys = [[(name, j, k) for k in range(len(each.runs))] for j, each in enumerate(inputs)]
    tasks = {key: (function, inputs[key[1]].runs[key[2]]) for row in keys for key in row}
    results: list[list[Any]] = compute(tasks, (list, keys), inputs)
    return results


def count_rows(block: Data) -> int:
    """Return the length of a block, which `len` refuses for a sparse one."""
    return int(block.shape[0])


def _join(blocks: list[Data], start: int, stop: int) -> Data:
    arrays = list(map(np.asanyarray, blocks))
    return (_stack_for(arrays).concatenate(arrays) if arrays[1:] else arrays[0])[start:stop]


def _dense(block: Data) -> Data:
    """Fill in what comes with X, which is sparse if it was cut from the same array."""
    return np.asarray(block.todense()) if is_sparse(block) else block


def _side_by_side(blocks: list[Data]) -> Data:
    if any(map(is_sparse, blocks)):
        checked = (as_compressed(each) if is_sparse(each) else each for each in blocks)
        return sparse.hstack(list(map(sparse.csc_array, checked)))
    return _stack_for(blocks).concatenate(blocks, axis=1)


def _stack_for(blocks: list[Data]) -> Any:
    """NumPy's own `concatenate` would drop a mask, and pass what it hides for data."""
    return np.ma if any(map(np.ma.isMaskedArray, blocks)) else np
