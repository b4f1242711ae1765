"""Arrays, lists and data frames as NumPy floats, with no copy where they already are."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regfast._base import phrases
from regfast._base.errors import EntryError
from regfast._base.types import Data, Doubles, Floats, Numbers
from regfast._input.frames import Frame, as_frame, require_eager

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
_TEXT_AND_TIME = (str, bytes, np.datetime64, np.timedelta64)


def as_floats(values: Data, name: str) -> Floats:
    """Return aligned native floats: float32 for float32, else float64. Missing values are NaN."""
    if type(values) is np.ndarray and values.dtype in (_DOUBLE, _SINGLE) and values.flags.aligned:
        return values
    numbers = _as_numbers(values, name)
    return np.require(numbers, float_type(numbers.dtype), ["A"])


def as_stored(values: Data, name: str) -> Numbers:
    """Return booleans, integers or floats in their own type, if the core can read that in place."""
    if type(values) is np.ndarray and values.dtype in (_DOUBLE, _SINGLE) and values.flags.aligned:
        return values
    numbers = _as_numbers(values, name)
    if numbers.dtype == bool and numbers.view(np.uint8).max(initial=0) > 1:
        return np.asarray(numbers.view(np.uint8) != 0)  # images store True as 255
    if numbers.itemsize > _DOUBLE.itemsize:
        return numbers.astype(_DOUBLE)
    return np.require(numbers, numbers.dtype.newbyteorder("="), ["A"])


def as_doubles(values: Data, name: str) -> Doubles:
    """Return float64 values, contiguous in Fortran order."""
    return np.asarray(as_floats(values, name), _DOUBLE, order="F")


def as_finite_doubles(values: Data, name: str) -> Doubles:
    """Return what `as_doubles` does, and refuse a NaN or an infinity."""
    doubles = as_doubles(values, name)
    check_finite(doubles, name)
    return doubles


def check_finite(values: Numbers, name: str) -> None:
    """Refuse a NaN or an infinity."""
    finite = np.isfinite(values)
    if not finite.all():
        position = _first(~finite)
        raise non_finite_error(name, values[position], position)


def non_finite_error(name: str, value: float, position: tuple[int, ...]) -> ValueError:
    """Describe a NaN or an infinity, and where it is."""
    return _error_at(position, name, "contains NaN" if math.isnan(value) else "contains infinity")


def is_sparse(values: Data) -> bool:
    """Recognise a sparse array of SciPy, or of pydata's `sparse` without importing it."""
    is_pydata = hasattr(type(values), "asformat") and hasattr(values, "fill_value")
    return is_pydata or sparse.issparse(values)


def is_dask(values: Data) -> bool:
    """Recognise a Dask collection, or a wrapper round one, without importing Dask."""
    is_wrapper = hasattr(type(values), "__dask_graph__") and "dask" in sys.modules
    return is_wrapper and bool(sys.modules["dask"].is_dask_collection(values))


def refuse_dask(values: Data, name: str, owner: str = "This call") -> None:
    """Refuse a Dask collection, which converting to an array would pull into memory."""
    if is_dask(values):
        raise TypeError(
            f"{owner} does not take a Dask collection for {name}, and will not pull it into memory "
            "unasked. If it fits there, call .compute() on it. Given a Dask X, these fit out of "
            "memory: fit_path, cv_path, ridge_path, Lasso, ElasticNet, Ridge, their CV classes, "
            "LinearRegression, LogisticRegression, PoissonRegressor, GammaRegressor and "
            "TweedieRegressor."
        )


def _first(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def _error_at(position: tuple[int, ...], name: str, fault: str) -> ValueError:
    if len(position) in (1, 2):
        row, column, *_ = *map(int, position), None
        return EntryError(name, f"{fault} at", row, column)
    place = f" at index {', '.join(map(str, position))}" if position else ""
    return ValueError(f"{name} {fault}{place}.")


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type in which values of a dtype are fitted."""
    return _SINGLE if dtype.type is np.float32 else _DOUBLE


def _as_numbers(values: Data, name: str) -> NDArray[Any]:
    """Return an array of booleans, integers or floats."""
    refuse_dask(values[0] if isinstance(values, (list, tuple)) and values else values, name)
    if is_sparse(values):
        raise TypeError(f"{name} is sparse, but it must be dense.")
    if frame := as_frame(values):
        return frame_as_numbers(frame, name)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise _error_at(_first(np.ma.getmaskarray(values)), name, "contains a masked value")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "O":
        return _objects_as_numbers(array, name)
    if array.dtype.kind == "c":
        raise ValueError(f"{phrases.COMPLEX}: {name} has dtype {array.dtype}.")
    content = {"M": "dates", "m": "durations", "V": "records"}.get(array.dtype.kind, "strings")
    raise ValueError(f"{name} must hold numbers, but it holds {content} ({array.dtype}).")


def _objects_as_numbers(array: NDArray[Any], name: str) -> Doubles:
    """Convert Python objects, but not the text, dates and complex numbers that NumPy would."""
    for kind in set(map(type, array.flat)):
        if issubclass(kind, (complex, np.complexfloating)):
            raise ValueError(f"{phrases.COMPLEX}: {name} holds {kind.__name__} objects.")
        if issubclass(kind, _TEXT_AND_TIME):
            example = next(value for value in array.flat if type(value) is kind)
            raise ValueError(f"{name} must hold numbers, but it holds {example!r:.40}.")
        if kind.__name__ == "Moments":
            raise TypeError(
                f"{name} must hold rows. Moments go to fit_path, ridge_path or cv_path."
            )
        if kind.__name__ == "NAType":  # pandas' missing value, which float() refuses
            missing = np.reshape([type(value) is kind for value in array.flat], array.shape)
            array = np.where(missing, np.nan, array)
    try:
        return array.astype(np.float64)
    except TypeError as error:
        raise TypeError(f"{name} must hold numbers: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def frame_as_numbers(frame: Frame, name: str) -> NDArray[Any]:
    """Convert a frame of mixed types column by column, lest a date pass as a number."""
    require_eager(frame, name)
    if (block := frame.as_block()) is not None:
        return _as_numbers(block, name)
    columns = [
        _column_as_numbers(frame.column(j), f"Column {label!r} of {name}")
        for j, label in enumerate(frame.labels)
    ]
    dtype = np.result_type(*{column.dtype for column in columns})
    return np.array(columns, dtype).T


def _column_as_numbers(series: Data, name: str) -> NDArray[Any]:
    column = _as_numbers(series, name)
    if column.ndim != 1:
        raise ValueError(f"{name} must hold numbers, but it holds arrays.")
    return column
