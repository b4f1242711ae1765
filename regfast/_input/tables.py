"""A frame as the matrix of a fit, in which each run of like columns keeps its storage."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from scipy import sparse

from regfast._base.errors import EntryError
from regfast._base.specs import Codes
from regfast._base.types import Compressed, Labels, Levels, Matrix, Schema
from regfast._input.arrays import as_floats, as_stored, check_finite, float_type, frame_as_numbers
from regfast._input.factors import learn_factor, match_factor
from regfast._input.frames import Frame
from regfast._input.labels import Layout, check_same_labels, feature_names
from regfast._input.sparse import as_compressed, check_stored_values
from regfast._input.stacked import Part, Stacked

# This many byte columns in a row stay bytes beside wider types. Fewer would only cut the matrix up.
_FEWEST_BYTES = 32


def learn_table(frame: Frame) -> tuple[Matrix | Stacked, Labels]:
    """Return the matrix and the labels of its columns, with text and categories as factors."""
    found = [j for j, kind in enumerate(frame.kinds) if kind in ("text", "categories")]
    if not found:
        return _assemble(frame, {}, frame.labels), frame.labels
    feature_names(frame.labels)  # which refuses a mix of strings and other labels
    codes: dict[int, Codes] = {}
    levels: dict[int, Levels] = {}
    for j in found:
        codes[j], levels[j] = learn_factor(frame, j)
    layout = Layout(tuple((label, levels.get(j)) for j, label in enumerate(frame.labels)))
    return _assemble(frame, codes, layout), layout


def match_table(frame: Frame, schema: Schema | None) -> Matrix | Stacked:
    """Return the matrix of a frame with the factors of a schema, and numbers elsewhere."""
    if schema is None:
        return _assemble(frame, {}, frame.labels)
    check_same_labels([label for label, _ in schema], frame.labels)
    codes = {j: match_factor(frame, j, own) for j, (_, own) in enumerate(schema) if own is not None}
    return _assemble(frame, codes, Layout(schema))


def _assemble(frame: Frame, factors: dict[int, Codes], labels: Labels) -> Matrix | Stacked:
    parts = list(_parts(frame, factors))
    numbers = [part for part in parts if not isinstance(part, Codes)]
    if len(parts) == 1 and numbers:
        return numbers[0]
    # As in one array, booleans and small integers beside float32 are float32.
    dtype = float_type(np.result_type(*{part.dtype for part in numbers} or [np.float64]))
    matrix = Stacked([_for_core(part, dtype) for part in parts])
    for span, part in matrix.spans():
        try:
            if isinstance(part, np.ndarray):
                _check_dense(part)
            elif not isinstance(part, Codes):
                check_stored_values(part, "X")
        except EntryError as error:
            error.relocate(labels, kept=np.arange(span.start, span.stop))
            raise
    return matrix


def _parts(frame: Frame, factors: dict[int, Codes]) -> Iterator[Part]:
    """Yield each factor, and each run of dense or of sparse numbers in its own dtype."""
    start = 0
    keys: list[int | str] = list(_storages(frame))
    for j in factors:
        keys[j] = j
    for _, run in groupby(keys):
        stop = start + len(list(run))
        if start in factors:
            yield factors[start]
        elif frame.kinds[start] == "sparse":
            yield _sparse_run(frame, start, stop)
        else:
            yield frame_as_numbers(frame.run(start, stop), "X")
        start = stop


def _storages(frame: Frame) -> Iterator[str]:
    """Yield how each column is to be stored, if it is no factor."""
    stored = (
        "sparse" if kind == "sparse" else "bytes" if frame.is_byte(dtype) else "dense"
        for kind, dtype in zip(frame.kinds, frame.dtypes, strict=True)
    )
    for storage, run in groupby(stored):
        count = len(list(run))
        yield from ["dense" if storage == "bytes" and count < _FEWEST_BYTES else storage] * count


def _sparse_run(frame: Frame, start: int, stop: int) -> Compressed:
    columns = [frame.column(j).array for j in range(start, stop)]
    data = np.concatenate([column.sp_values for column in columns])
    indices = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    indptr = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((data, indices, indptr), (frame.n_rows, len(columns)))


def _for_core(part: Part, dtype: np.dtype[np.floating]) -> Part:
    if isinstance(part, Codes):
        return part
    if isinstance(part, np.ndarray) and part.itemsize == 1:
        return as_stored(part, "X")
    part = part if part.dtype == np.float32 else part.astype(dtype, copy=False)
    return as_floats(part, "X") if isinstance(part, np.ndarray) else as_compressed(part)


def _check_dense(part: np.ndarray) -> None:
    """Build a mask of the part's size only once its extremes show that there is a fault."""
    if part.size and not np.isfinite([part.min(), part.max()]).all():
        check_finite(part, "X")
