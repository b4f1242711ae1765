"""Text and categorical columns: the levels that a fit finds in them, and their codes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from regfast._base.errors import EntryError
from regfast._base.specs import Codes
from regfast._base.types import Integers, Levels
from regfast._input.frames import Frame

_NUMBER = re.compile(r"[-+$€£¥\s]*[.,]?\d[\d.,]*([eE][-+]?\d+)?[%$€£¥\s]*")
# Text is no factor if more than this share of its levels are numbers. The rest are then such as
# "n/a", while "1", "2", "3" and "4+" still pass.
_MOST_NUMBERS = 0.75
# Nor if it has more levels than this for each row. Draws from as many levels as rows give 0.63.
_MOST_DISTINCT = 0.8
_DECLARE = (
    "If it is a factor, declare it: astype('category') in pandas, cast(pl.Categorical) in polars "
    "or dictionary_encode() in Arrow."
)


def learn_factor(frame: Frame, j: int) -> tuple[Codes, Levels]:
    """Return a column's codes and the levels that occur, in its categories' order or sorted."""
    codes, values, is_ordered = frame.factorize(j)
    subject = _subject(frame, j)
    _refuse_missing(codes, subject)
    found = _occurring(codes, values)
    if frame.kinds[j] == "text":
        _check_text(found, len(codes), subject)
    levels = tuple(map(_plain, found if is_ordered else sorted(found)))
    return _recode(codes, values, levels, subject), levels


def match_factor(frame: Frame, j: int, levels: Levels) -> Codes:
    """Return the codes of a column of any type, whose values must be among the levels."""
    codes, values, _ = frame.factorize(j)
    _refuse_missing(codes, _subject(frame, j))
    return _recode(codes, values, levels, _subject(frame, j))


def levels_in(frame: Frame, j: int, *, only_occurring: bool) -> Levels:
    """Return the categories of a column, in their order."""
    codes, values, _ = frame.factorize(j)
    return tuple(map(_plain, _occurring(codes[codes >= 0], values) if only_occurring else values))


def levels_among(frame: Frame, j: int, levels: Levels) -> Levels:
    """Return those of a fit's levels that occur in a column."""
    return tuple(_occurring(match_factor(frame, j, levels).codes, levels))


def _subject(frame: Frame, j: int) -> str:
    return f"Column {frame.labels[j]!r} of X"


def _occurring(codes: Integers, values: Sequence[Any]) -> list[Any]:
    return [values[code] for code in np.flatnonzero(np.bincount(codes)).tolist()]


def _plain(value: Any) -> Any:
    """Return a level as a built-in type. Others, such as intervals and dates, go by their text."""
    value = value.item() if isinstance(value, (np.number, np.bool_, np.str_)) else value
    return value if type(value) in (str, int, float, bool) else str(value)


def _refuse_missing(codes: Integers, subject: str) -> None:
    if codes.size and codes[row := int(codes.argmin())] < 0:
        advice = ". Drop such rows, or fill them with a level of their own."
        raise EntryError(subject, "has a missing value (None or NaN) at", row, advice=advice)


def _check_text(found: list[Any], n_rows: int, subject: str) -> None:
    if others := [value for value in found if not isinstance(value, str)]:
        raise ValueError(f"{subject} mixes text with other values, such as {others[0]!r:.40}.")
    if len(numbers := list(filter(_NUMBER.fullmatch, found))) > _MOST_NUMBERS * len(found):
        raise ValueError(
            f"{subject} holds numbers as text, such as {numbers[0]!r:.40}. To fit one slope, "
            f"convert it to numbers. {_DECLARE}"
        )
    if len(found) > max(_MOST_DISTINCT * n_rows, 1):
        raise ValueError(
            f"{subject} has {len(found)} distinct values in {n_rows} rows, such as "
            f"{found[0]!r:.40}. If it is an identifier or free text, drop it. {_DECLARE}"
        )


def _recode(codes: Integers, values: Sequence[Any], levels: Levels, subject: str) -> Codes:
    """Number by `levels` what `codes` number by `values`, in the fewest bytes."""
    known = {level: place for place, level in enumerate(levels)}
    places = np.array([known.get(_plain(value), -1) for value in values], np.int32)
    if (places < 0).any() and (unseen := (places < 0)[codes]).any():
        row = int(unseen.argmax())
        fault = f"has the level {values[codes[row]]!r:.60}, which the fit did not see, at"
        raise EntryError(subject, fault, row)
    narrow: Any = places.astype(np.uint8) if len(levels) <= 256 else places
    return Codes(narrow[codes], len(levels))
