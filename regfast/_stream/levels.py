"""The levels that occur in the categorical columns of a Dask frame."""

from regfast._base.types import Data, Levels, Schema
from regfast._input.factors import levels_in
from regfast._input.frames import Frame, is_frame
from regfast._input.labels import feature_names
from regfast._stream.dask_graph import as_blocks, map_runs


def find_schema(X: Data) -> Schema | None:
    """Return the schema of a frame with factors, after a pass to find their levels."""
    if not is_frame(X):
        return None
    meta = Frame(X._meta, list(X.columns))
    places = [j for j, kind in enumerate(meta.kinds) if kind in ("text", "categories")]
    if not places:
        return None
    feature_names(meta.labels)  # which refuses a mix of strings and other labels
    labels = [meta.labels[j] for j in places]
    for j, label in zip(places, labels, strict=True):
        if not (hasattr(meta.column(j), "cat") and X[label].cat.known):
            raise ValueError(
                f"Column {label!r} of X holds text or unknown categories, but a Dask frame needs "
                f"known ones. Pass X.categorize(columns={labels})."
            )
    [found] = map_runs(_occurring, [as_blocks(X[labels], "X", optimise=True)])
    levels = {}
    for j, by_chunk in zip(places, zip(*found, strict=True), strict=True):
        seen = set().union(*by_chunk)
        levels[j] = tuple(v for v in levels_in(meta, j, only_occurring=False) if v in seen)
        if not levels[j]:
            raise ValueError(f"Column {meta.labels[j]!r} of X has no rows, or only missing values.")
    return tuple((label, levels.get(j)) for j, label in enumerate(meta.labels))


def _occurring(partition: Data) -> list[Levels]:
    frame = Frame(partition, list(partition.columns))
    return [levels_in(frame, j, only_occurring=True) for j in range(len(frame.labels))]
