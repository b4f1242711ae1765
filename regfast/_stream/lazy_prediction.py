"""Predictions of Dask input, which stay lazy, and scores, which take one pass."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from regfast._base.types import Data, Doubles, Schema
from regfast._input.arrays import as_floats, is_dask
from regfast._input.frames import is_frame
from regfast._input.rows import check_like
from regfast._stream.chunks import Chunk, Chunks

_Method = TypeVar("_Method", bound=Callable[..., Any])


def row_wise(method: _Method) -> _Method:
    """Let a method with one result for each row of X return a Dask array for Dask input."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Data, *args: Any, **keywords: Any) -> Any:
        if is_dask(X):
            return _map(self, method.__name__, X, args, keywords)
        return method(self, X, *args, **keywords)

    return cast(_Method, dispatch)


def score_terms(
    model: Any, terms: Callable[..., Any], X: Data, y: Data, weights: Data, offset: Data = None
) -> tuple[Doubles, Doubles]:
    """Return each chunk's share of the weight, and its `terms(model, chunk)`, one row a chunk.

    Chunks without weight are left out.
    """
    chunks = Chunks(X, y, weights, offset).check_y()
    model.predict(_probe(X), **({} if offset is None else {"offset": 0.0}))
    found = chunks.collect(functools.partial(_weighted_terms, terms, _for_workers(model)))
    if not any(found):
        raise ValueError("X has no rows, or sample_weight is all zero.")
    totals, values = map(np.array, zip(*filter(None, found), strict=True))
    return totals / totals.sum(), values


def _map(model: Any, name: str, X: Data, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    offset = keywords.pop("offset", None)
    schema = getattr(model, "_schema", None)
    chunks = Chunks(X, None, offset=offset).with_factors(schema)
    # One made-up row raises at once what every chunk would, and shows the shape of a result.
    first = {} if offset is None else {"offset": np.zeros((1, *np.shape(offset)[1:]))}
    empty = getattr(model, name)(_probe(X, schema), *args, **keywords, **first)[:0]
    work = functools.partial(_apply, _for_workers(model), name, args, keywords, empty)
    return chunks.map(work, empty)


def _probe(X: Data, schema: Schema | None = None) -> Data:
    """Return a row of zeros with the columns and the precision of X."""
    if not is_frame(X):
        return np.zeros((1, X.shape[1]), X.dtype)
    if schema is not None:
        empty = check_like(X._meta, schema, allow_empty=True)
        return np.zeros((1, empty.shape[1]), empty.dtype)
    row = np.zeros((1, X.shape[1]), as_floats(X._meta, "X").dtype)
    return type(X._meta)(row, columns=X.columns)


def _for_workers(model: Any) -> Any:
    """Return the model as it is now, less its large parts and the names that the probe checked."""
    snapshot = copy.copy(model)
    for name in "_moments", "cv", "cv_results_", "feature_names_in_":
        vars(snapshot).pop(name, None)
    return snapshot


def _apply(
    model: Any, name: str, args: tuple[Any, ...], keywords: dict[str, Any], empty: Any, chunk: Chunk
) -> Any:
    if not chunk.n_rows:
        return empty
    offset = {} if chunk.offset is None else {"offset": chunk.offset}
    return getattr(model, name)(chunk.X, *args, **keywords, **offset).astype(empty.dtype)


def _weighted_terms(terms: Callable[..., Any], model: Any, chunk: Chunk) -> Any:
    return (chunk.total_weight, terms(model, chunk)) if chunk.total_weight else None
