"""What users pass as data, from the checks that need no pass over it to a `Dataset`.

A source knows its columns before it is read, so that every mistake in the parameters of a fit is
refused before any pass over Dask input.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from regfast._base.specs import Splits
from regfast._base.types import Data
from regfast._engine.dataset import Dataset, Rows, check_rows
from regfast._engine.families import AnyFamily, rules_for
from regfast._input.arrays import is_dask
from regfast._input.folds import DEFAULT_FOLDS, check_cv, read_cv, stratified_folds
from regfast._input.labels import feature_names
from regfast._input.rows import check_offset, check_targets, refuse_several_targets
from regfast._input.survival import check_survival, require_event
from regfast._stream.census import Census, check_classes, take_census
from regfast._stream.chunks import Chunk, Chunks
from regfast._stream.levels import find_schema
from regfast._stream.moments import Moments, gather_parts
from regfast._stream.parts import divide
from regfast._stream.passes import ClassPasses, read_passes
from regfast._stream.pooled import Pooled

Source: TypeAlias = Rows | Pooled | Chunks

_NOT_WITH_MOMENTS = {
    "y": "they hold y already",
    "sample_weight": "pass it to Moments.update",
    "offset": "subtract it from y before Moments.update",
    "groups": "gather one Moments for each fold",
}


def open_source(
    owner: str,
    X: Data,
    y: Data,
    sample_weight: Data,
    offset: Data = None,
    groups: Data = None,
    *,
    family: AnyFamily = "gaussian",
    in_folds: bool = False,
) -> Source:
    """Return the data of an array function: rows in memory, Dask input or moments."""
    source: Source
    if is_dask(X):
        if rules_for(family).is_survival:
            raise ValueError(
                "A Cox model does not take Dask input, since each risk set spans the chunks. Call "
                ".compute() if the data fit in memory."
            )
        source = Chunks(X, y, sample_weight, offset).check_y().with_factors(find_schema(X))
        if rules_for(family).per_class:
            check_classes(2, source.n_columns)
    elif any(
        isinstance(each, Moments) for each in (X[:2] if isinstance(X, (list, tuple)) else [X])
    ):
        unused = {"y": y, "sample_weight": sample_weight, "offset": offset, "groups": groups}
        source = _open_moments(owner, X, family, in_folds, unused)
    else:
        source = check_rows(X, y, sample_weight, offset, with_factors=True)
    feature_names(source.labels)  # which refuses a mix of strings and other labels
    return source


def with_targets(source: Source) -> Source:
    """Check that y is one or several columns of numbers. Chunks are checked as they are read."""
    if not isinstance(source, Rows):
        return source
    y = check_targets(source.y, source.n_rows)
    return Rows(source.X, y, source.weights, labels=source.labels, given=source.given)


def with_response(
    source: Source, family: AnyFamily, owner: str, *, multi_task: bool = False
) -> Source:
    """Check y and the offset for one model of a family. Chunks are checked as they are read."""
    if multi_task and not rules_for(family).per_class:
        return _with_joint_targets(source, family)
    if not isinstance(source, Rows):
        refuse_several_targets(source.target_shape, owner)
        return source
    rules, n, offset = rules_for(family), source.n_rows, source.offset
    classes = strata = None
    if rules.is_survival:
        y, strata = check_survival(source.y, n, owner)
        require_event(y, source.weights)
    elif "event" in (getattr(getattr(source.y, "dtype", None), "names", None) or ()):
        raise ValueError("y holds survival times, so the fit needs family='cox' or CoxRegression.")
    else:
        y, classes = rules.check_target(source.y, n, source.weights, owner)
    if offset is not None:
        offset = check_offset(offset, n, rules.per_row(classes))
    return replace(source, y=y, offset=offset, classes=classes, strata=strata)


def read(source: Source, family: AnyFamily = "gaussian") -> Dataset:
    """Return the data to fit, after any passes that Dask input needs."""
    if not isinstance(source, Chunks):
        return source
    chunks, census = _numbered(source, family)
    return _read_chunks(chunks, family, census)


def read_split(
    source: Source,
    family: AnyFamily,
    cv: Any,
    X: Data,
    keywords: dict[str, Any],
    random_state: Any = None,
) -> tuple[Dataset, Splits]:
    """Do as `read` does, and split the units. A splitter of rows gets X as the user gave it."""
    classes_of = rules_for(family).fold_classes
    if isinstance(source, Rows):
        if classes_of is None:
            return source, check_cv(cv, X, source.y, None, keywords, random_state)
        return source, check_cv(
            cv, X, classes_of(source.y), stratified_folds, keywords, random_state
        )
    if isinstance(source, Pooled):
        if random_state is not None:
            raise ValueError("random_state cannot shuffle Moments, since they hold no rows.")
        return source, _split_moments(len(source.parts), cv)
    if family != "gaussian" and not is_dask(cv):
        source.check_repeatable()
    chunks, census = _numbered(source, family)
    if classes_of and not census and isinstance(cv, Integral | None):  # counts, which are in memory
        classes = classes_of(np.ravel(source.y))
        cv, random_state = check_cv(cv, X, classes, stratified_folds, keywords, random_state), None
    chunks, splits = divide(chunks, cv, keywords, census, random_state)
    data = _read_chunks(chunks, family, census)
    return data, data.in_cells(splits) if isinstance(data, ClassPasses) else splits


def describe_cv(source: Source, family: AnyFamily, cv: Any, *, is_shuffled: bool = False) -> str:
    """Say in a few words how `read_split` cuts the folds."""
    kind, _ = read_cv(cv, {})
    if kind == "splitter":
        return f"by {type(cv).__name__}{', shuffled' if getattr(cv, 'shuffle', False) else ''}"
    if kind != "count":
        return "by the labels given as cv" if kind == "labels" else "the splits given as cv"
    if isinstance(source, Pooled):
        return "one for each Moments"
    if rules_for(family).fold_classes:
        return f"stratified, {'shuffled' if is_shuffled else 'not shuffled'}"
    return "shuffled" if is_shuffled else "consecutive rows, not shuffled"


def _with_joint_targets(source: Source, family: AnyFamily) -> Source:
    if family != "gaussian":
        raise ValueError(
            "multi_task=True needs several targets under squared loss, or family='multinomial'. "
            f"A model of family={family!r} has one coefficient a column."
        )
    if not isinstance(source, Rows):
        return source
    y, offset = check_targets(source.y, source.n_rows), source.offset
    offset = None if offset is None else check_offset(offset, len(y), y.shape[1:])
    return replace(source, y=y, offset=offset)


def _open_moments(
    owner: str, X: Data, family: AnyFamily, in_folds: bool, unused: dict[str, Data]
) -> Pooled:
    is_list = not isinstance(X, Moments)
    if is_list and not in_folds:
        raise TypeError(f"{owner} takes one Moments, not a list. Pass their sum.")
    if in_folds and not (is_list and X[1:] and all(isinstance(each, Moments) for each in X)):
        raise TypeError(f"{owner} takes a list of 2 or more Moments, one a fold, and nothing else.")
    if family != "gaussian":
        raise ValueError(
            f"Moments serve squared loss alone, and family={family!r} needs the rows. Pass X and "
            f"y{'' if rules_for(family).is_survival else ', which may be Dask collections'}."
        )
    for name, advice in _NOT_WITH_MOMENTS.items():
        if unused[name] is not None:
            raise ValueError(f"{owner} takes no {name} with Moments: {advice}.")
    parts = list(X) if is_list else [X]
    # A shallow copy shares the arrays of its original.
    held = [id(part._arrays) for part in parts if part.total_weight]
    if len(set(held)) < len(held):
        raise ValueError(
            "The list X holds the same Moments more than once, so a fold would be tested on its "
            "own training rows. [Moments()] * 5 is one object: use [Moments() for _ in range(5)]."
        )
    return Pooled(parts)


def _split_moments(n_parts: int, cv: Any) -> Splits:
    if cv is None or isinstance(cv, Integral):
        if cv not in (None, DEFAULT_FOLDS, n_parts):
            raise ValueError(f"cv asks for {cv} folds, but each of the {n_parts} Moments is one.")
        cv = n_parts
    rows = np.zeros(n_parts)
    return check_cv(cv, rows[:, np.newaxis], rows, None, {})


def _numbered(chunks: Chunks, family: AnyFamily) -> tuple[Chunks, Census | None]:
    if rules_for(family).check_y is not None:
        return chunks, None
    chunks, census = take_census(chunks)
    rules_for(family).check_classes(census.classes)
    return chunks, census


def _read_chunks(chunks: Chunks, family: AnyFamily, census: Census | None) -> Dataset:
    if family != "gaussian":
        return read_passes(chunks, family, census.classes if census else None)
    parts = gather_parts(chunks.then(_less_offset) if chunks.has_offset else chunks)
    return Pooled(parts, chunks.labels, has_offset=chunks.has_offset)


def _less_offset(chunk: Chunk) -> Chunk:
    y = check_targets(chunk.y, chunk.n_rows)
    is_vector = y.size == len(y) and np.ndim(chunk.offset) < 2
    offset = check_offset(chunk.offset, len(y), () if is_vector else y.shape[1:])
    return replace(chunk, y=y - offset.reshape(y.shape))
