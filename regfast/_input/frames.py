"""The data frames of every library that narwhals reads, behind one interface.

pandas is asked directly for what narwhals lacks: repeated labels, sparse columns, the codes of
categories, and the dtypes of thousands of columns at once.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Literal, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries

from regfast._base.types import Data, Integers

Kind: TypeAlias = Literal["dense", "sparse", "text", "categories"]


class Frame:
    """A frame in memory or a lazy one, which has only `labels`. Columns go by position."""

    def __init__(self, native: Data, labels: list[Hashable], *, is_lazy: bool = False) -> None:
        self.native, self.labels, self.is_lazy = native, labels, is_lazy

    @property
    def n_rows(self) -> int:
        return len(self._table)

    @cached_property
    def dtypes(self) -> list[Any]:
        """The dtype of each column: pandas' own, or else that of narwhals."""
        return list(self.native.dtypes) if self._is_pandas else self._table.schema.dtypes()

    @cached_property
    def kinds(self) -> list[Kind]:
        """How each column is stored. "dense" is all that is nothing else, be it numbers or not."""
        if not self._is_pandas:
            kinds = {kind: _kind_of(kind) for kind in set(map(type, self.dtypes))}
            return [kinds[type(dtype)] for dtype in self.dtypes]
        return [self._pandas_kind(j, dtype) for j, dtype in enumerate(self.dtypes)]

    def is_byte(self, dtype: Any) -> bool:
        """Tell whether one of `dtypes` is int8, uint8 or boolean."""
        if self._is_pandas:
            return isinstance(dtype, np.dtype) and dtype.itemsize == 1
        return isinstance(dtype, (nw.Int8, nw.UInt8, nw.Boolean))

    def column(self, j: int) -> Data:
        """Return a column as its own library holds it."""
        if self._is_pandas:
            return self.native.iloc[:, j]
        return self._table.get_column(self.labels[j]).to_native()

    def run(self, start: int, stop: int) -> Frame:
        """Return some consecutive columns."""
        if stop - start == len(self.labels):
            return self
        if self._is_pandas:
            return Frame(self.native.iloc[:, start:stop], self.labels[start:stop])
        return Frame(self._table[:, start:stop].to_native(), self.labels[start:stop])

    def as_block(self) -> Any:
        """Return columns that all have one type of number as an array, or else None."""
        if not self.dtypes:
            return np.empty((self.n_rows, 0))
        dtype = self.dtypes[0]
        if self._is_pandas:
            is_number = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        else:
            is_number = dtype.is_float() or dtype.is_integer()
        types = set(self.dtypes if self._is_pandas else map(type, self.dtypes))
        return self._table.to_numpy() if is_number and len(types) == 1 else None

    def factorize(self, j: int) -> tuple[Integers, list[Any], bool]:
        """Return a column's codes, the values that they number, and whether those have an order.

        A missing value has the code -1. Some of the values may not occur.
        """
        column = self.column(j)
        if self._is_pandas and hasattr(column, "cat"):
            return np.asarray(column.cat.codes), column.cat.categories.tolist(), True
        if self._is_pandas and _dtype_of(column) != nw.Categorical:
            codes, values = column.factorize()
            return np.asarray(codes), values.tolist(), False
        if self._is_pandas:  # which holds an Arrow dictionary
            column = column.array.__arrow_array__()
        series = nw.from_native(_without_views(column), series_only=True)
        # A polars Categorical shares its categories with other columns, and sorts as text does.
        is_dictionary = series.dtype == nw.Categorical and not series.implementation.is_polars()
        if is_enum := series.dtype == nw.Enum:
            values = list(series.dtype.categories)
        else:
            found = series.cat.get_categories() if is_dictionary else series.unique()
            values = found.drop_nulls().to_list()
        is_ordered = is_dictionary or is_enum
        if not values:
            return np.full(len(series), -1), values, is_ordered
        codes = series.replace_strict(values, range(len(values)), return_dtype=nw.Int32)
        return codes.fill_null(-1).to_numpy(), values, is_ordered

    @cached_property
    def _is_pandas(self) -> bool:
        return libraries.is_pandas_like_dataframe(self.native)

    @cached_property
    def _table(self) -> Data:
        return self.native if self._is_pandas else nw.from_native(self.native)

    def _pandas_kind(self, j: int, dtype: Any) -> Kind:
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return "dense"
        if not hasattr(dtype, "fill_value"):
            return _kind_of(type(_dtype_of(self.column(j))))
        fill = np.asarray(dtype.fill_value)
        if dtype.kind not in "biuf" or fill.dtype.kind not in "biuf":
            return "dense"
        if np.isnan(fill) and self.column(j).sparse.npoints < self.n_rows:
            raise ValueError(
                f"Column {self.labels[j]!r} of X contains NaN, as the fill value of its sparse "
                "dtype. If those entries mean zero, give it the fill value 0."
            )
        return "dense" if fill else "sparse"


def as_frame(values: Data) -> Frame | None:
    """Return a frame, of any subclass and in any wrapper, or None for anything else."""
    # Narwhals takes longer than a small fit to turn down the rest. A wrapper lends its __class__.
    if not hasattr(values.__class__, "columns"):
        return None
    if hasattr(type(values), "divisions"):  # Dask, for which narwhals would need a plugin
        return Frame(values, list(values.columns), is_lazy=True) if values.ndim == 2 else None
    if libraries.is_narwhals_dataframe(values) or libraries.is_narwhals_lazyframe(values):
        values = values.to_native()
    if libraries.is_pandas_like_dataframe(values):
        return Frame(values, values.columns.tolist())
    if (arrow := libraries.get_pyarrow()) and isinstance(values, arrow.RecordBatch):
        values = arrow.table(values)
    table = nw.from_native(values, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        return Frame(values, list(table.collect_schema()), is_lazy=True)
    if not isinstance(table, nw.DataFrame):
        return None
    frame = Frame(values, list(table.columns))
    frame._table = table
    return frame


def is_frame(values: Data) -> bool:
    """Recognise what `as_frame` reads."""
    return as_frame(values) is not None


def require_eager(frame: Frame, name: str) -> None:
    """Refuse a query that has yet to be run."""
    if frame.is_lazy:
        kind = type(frame.native).__name__
        raise TypeError(f"{name} is a {kind}. Collect it into a data frame first.")


def _without_views(column: Data) -> Data:
    """Return a column in which Arrow can look values up, as it cannot in the text of polars."""
    if not (libraries.is_pyarrow_chunked_array(column) and "string_view" in str(column.type)):
        return column
    arrow = libraries.get_pyarrow()
    if arrow.types.is_dictionary(column.type):
        return column.cast(arrow.dictionary(arrow.int32(), arrow.large_string()))
    return column.cast(arrow.large_string())


def _dtype_of(column: Data) -> Any:
    return nw.from_native(column, series_only=True).dtype


def _kind_of(dtype: type) -> Kind:
    if issubclass(dtype, nw.String):
        return "text"
    return "categories" if issubclass(dtype, (nw.Categorical, nw.Enum)) else "dense"
