"""The accumulator of all that squared loss needs to know of some rows."""

from __future__ import annotations

import copy
import math
from typing import TYPE_CHECKING, Self

import numpy as np

from regfast import _regfast_core
from regfast._base.docstrings import documented
from regfast._base.errors import EntryError
from regfast._base.specs import DataSpec
from regfast._base.threads import run_on_threads
from regfast._base.types import Data, Doubles, Labels, Matrix, Names
from regfast._engine.dataset import Rows
from regfast._engine.prediction import check_finite_matrix
from regfast._input.arrays import is_dask
from regfast._input.labels import check_same_labels, check_width, column_labels, feature_names
from regfast._input.rows import as_columns, check_matrix, check_targets, check_weights
from regfast._input.sparse import core_matrix
from regfast._input.stacked import Stacked
from regfast._stream.chunks import Chunk, Chunks

if TYPE_CHECKING:
    from regfast._regfast_core import MomentArrays

# At this many columns the moments take 3.2 GB, and merging or fitting takes a few copies.
MAX_FEATURES = 20_000


@documented()
class Moments:
    """The means and covariances of some rows: enough for exact lasso, elastic net and ridge.

    It starts empty, `update` adds rows, and `a + b` or `sum` merges without changing either side.
    `fit_path` and `ridge_path` take one in place of X and y, and `cv_path` takes a list, one a
    fold. It holds about 8 p^2 bytes however many rows it has seen, and p may be at most 20,000.

    Attributes
    ----------
    n_samples : int
        The rows so far, with or without weight.
    total_weight : float
        The sum of their weights.
    n_features : int or None
        The number of columns of X, once a chunk has shown it.
    feature_names : ndarray of str, or None
        The column names of X, if a chunk was a data frame whose labels are strings.
    n_targets : int or None
        The number of columns of y, once a chunk has shown it.

    Examples
    --------
    >>> from regfast import Moments, fit_path
    >>> moments = Moments().update([[0.0], [1.0]], [1.0, 3.0]).update([[2.0]], [5.0])
    >>> fit_path(moments, alphas=[0.0]).coefs.round(6).tolist()
    [[2.0]]
    """

    __module__ = "regfast"

    n_samples: int
    n_features: int | None

    def __init__(self) -> None:
        self.n_samples, self.n_features = 0, None
        self._target_shape: tuple[int, ...] = ()  # of one row of y
        self._labels: Labels = None
        self._target_labels: Labels = None
        self._is_single = True  # whether every row of X was float32
        # None until a row has weight. They are never written to, so copies may share them.
        self._arrays: MomentArrays | None = None

    @property
    def total_weight(self) -> float:
        """The sum of the weights of the rows so far."""
        return 0.0 if self._arrays is None else self._arrays["weight"]

    @property
    def n_targets(self) -> int | None:
        """The number of columns of y."""
        return None if self.n_features is None else math.prod(self._target_shape)

    @property
    def feature_names(self) -> Names | None:
        """The column names of X."""
        return feature_names(self._labels)

    def update(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add a chunk of rows, and return this object. An error leaves it as it was.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n, p), or a Dask array or frame
            It must have the columns of earlier chunks, in their order. It may have no rows.
        sample_weight : array of shape (n,), optional
            On the same scale in every chunk. They may all be zero.
        """
        self.__dict__ = vars(with_rows(self, X, y, sample_weight, "Moments"))
        return self

    def __add__(self, other: Moments) -> Moments:
        if not isinstance(other, Moments):
            return NotImplemented
        return _merged(self, other, "Moments")

    def __radd__(self, zero: int) -> Moments:
        """Let `sum` start from 0."""
        if not (isinstance(zero, int) and zero == 0):
            return NotImplemented
        return copy.copy(self)

    def __repr__(self) -> str:
        if self.n_features is None:
            return "Moments(empty)"
        return (
            f"Moments(rows: {self.n_samples}, weight: {self.total_weight:.6g}, "
            f"features: {self.n_features}, targets: {self.n_targets})"
        )


def check_size(n_columns: int, n_parts: int = 1) -> None:
    """Refuse moments that would take more memory than those of `MAX_FEATURES` columns."""
    most = math.isqrt(MAX_FEATURES**2 // n_parts)
    if n_columns > most:
        parts = f" in {n_parts} parts for cross-validation" if n_parts > 1 else ""
        raise ValueError(
            f"The moments of {n_columns:,} columns{parts} would take "
            f"{8e-9 * n_parts * n_columns**2:,.1f} GB, and a fit needs a few copies. The limit"
            f"{parts} is {most:,} columns. Data in memory, passed to fit or fit_path, has no such "
            "limit."
        )


def with_rows(moments: Moments, X: Data, y: Data, sample_weight: Data, owner: str) -> Moments:
    """Return new moments that include a further chunk. `owner` is for messages."""
    if is_dask(X):
        chunks = Chunks(X, y, sample_weight).check_y()
        moments = _merged(moments, _layout(chunks.n_columns, chunks.target_shape, X, y), owner)
        [more] = gather_parts(chunks)
        return _merged(moments, more, owner)
    matrix = check_matrix(X, allow_empty=True)
    targets = check_targets(y, matrix.shape[0])
    weights = check_weights(sample_weight, matrix.shape[0], allow_zero=True)
    moments = _merged(moments, _layout(matrix.shape[1], targets.shape[1:], X, y), owner)
    try:
        return _merged(moments, _gather(matrix, targets, weights, None), owner)
    except EntryError as error:
        error.relocate(moments._labels)
        raise


def moments_of(rows: Rows, n_jobs: int | None) -> Moments:
    """Return the moments of rows whose y has been checked."""
    try:
        return _gather(rows.X, rows.y, rows.weights, n_jobs)
    except EntryError as error:
        error.relocate(rows.labels)
        raise


def gather_parts(chunks: Chunks) -> list[Moments]:
    """Read Dask input once, and return the moments of each part of its rows."""
    check_size(chunks.n_columns, chunks.n_parts)
    parts = chunks.reduce(_gather_chunk, _merge_parts)
    return [parts.get(part, Moments()) for part in range(chunks.n_parts)]


def _layout(
    n_columns: int, target_shape: tuple[int, ...], X: Data = None, y: Data = None
) -> Moments:
    """Return moments without rows that have the shapes of a chunk, and the labels of X and y."""
    check_size(n_columns)
    moments = Moments()
    moments.n_features, moments._target_shape = n_columns, target_shape
    moments._labels, moments._target_labels = column_labels(X), column_labels(y)
    feature_names(moments._labels)  # which refuses a mix of strings and other labels
    return moments


def _gather(
    X: Matrix | Stacked, y: Doubles, weights: Doubles | None, n_jobs: int | None
) -> Moments:
    moments = _layout(X.shape[1], y.shape[1:])
    moments.n_samples, moments._is_single = len(y), X.dtype == np.float32 or not len(y)
    if not (len(y) if weights is None else weights.any()):
        check_finite_matrix(X)
        return moments
    data = DataSpec(as_columns(y), core_matrix(X), weights)
    moments._arrays = run_on_threads(
        lambda n_threads: _regfast_core.gather_moments(data, n_threads), X.size, n_jobs
    )
    _check_total(moments.total_weight)
    return moments


def _check_total(weight: float) -> None:
    if not math.isfinite(weight):
        raise ValueError("The sum of sample_weight is beyond double precision. Rescale it.")


def _merged(first: Moments, second: Moments, owner: str) -> Moments:
    if first.n_features is None or second.n_features is None:
        return copy.copy(second if first.n_features is None else first)
    check_same_labels(first._labels, second._labels)
    check_width(second.n_features, first.n_features, owner)
    if first.n_targets != second.n_targets:
        raise ValueError(f"y has {second.n_targets} target(s), but earlier had {first.n_targets}.")
    earlier, later = first._target_labels, second._target_labels
    if earlier and later and earlier != later:
        raise ValueError(f"y has the columns {later}, but earlier had {earlier}.")
    _check_total(first.total_weight + second.total_weight)

    merged = copy.copy(first)
    merged.n_samples += second.n_samples
    merged._labels, merged._target_labels = first._labels or second._labels, earlier or later
    merged._is_single &= second._is_single
    if first._arrays is None or second._arrays is None:
        merged._arrays = first._arrays or second._arrays
    else:
        merged._arrays = _regfast_core.merge_moments([first._arrays, second._arrays])
    return merged


def _gather_chunk(chunk: Chunk) -> dict[int, Moments]:
    """Use one thread, since Dask runs a task on each core."""
    X, y, weights = chunk.X, check_targets(chunk.y, chunk.n_rows), chunk.weights
    present = [0] if chunk.parts is None else np.flatnonzero(np.bincount(chunk.parts)).tolist()
    if len(present) == 1:
        return {present[0]: _gather(X, y, weights, 1)}
    check_finite_matrix(X)  # while its rows still have their numbers
    by_rows = X if isinstance(X, (np.ndarray, Stacked)) else X.tocsr()
    parts = {}
    for part in present:
        rows = np.flatnonzero(chunk.parts == part)
        shares = None if weights is None else weights[rows]
        parts[part] = _gather(by_rows[rows], np.asfortranarray(y[rows]), shares, 1)
    return parts


def _merge_parts(first: dict[int, Moments], second: dict[int, Moments]) -> dict[int, Moments]:
    both = {part: first[part] + second[part] for part in first.keys() & second.keys()}
    return first | second | both
