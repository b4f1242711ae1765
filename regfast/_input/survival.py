"""Survival data: the records that users pass as y, and the four columns that the core reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from regfast._base.docstrings import documented
from regfast._base.errors import EntryError
from regfast._base.types import Data, Doubles, Integers
from regfast._input.arrays import as_finite_doubles, refuse_dask
from regfast._input.labels import column_labels
from regfast._input.rows import check_given, check_length

TIME, EVENT, START, STRATUM = range(4)


@documented()
def survival(time: Data, event: Data, *, start: Data = None, strata: Data = None) -> NDArray[Any]:
    """Return the y of a Cox model, as a structured array with a field for each argument given.

    Parameters
    ----------
    time : array of shape (n,)
        When each row had its event or was censored.
    event : array of shape (n,)
        True or 1 for an event, and False or 0 for a censored row.
    start : array of shape (n,), optional
        A row is at risk in (start, time]. By default it is from the beginning.
    strata : array of shape (n,), optional
        Labels. Each stratum has a baseline hazard of its own.

    Returns
    -------
    structured ndarray of shape (n,)
        One record a row, which splitters can index.

    Examples
    --------
    >>> from regfast import survival
    >>> survival([3.0, 5.0], [1, 0])["event"].tolist()
    [True, False]
    """
    given = {"time": time, "event": event, "start": start, "strata": strata}
    fields = {
        name: _check_labels(values) if name == "strata" else _check_numbers(values, name)
        for name, values in given.items()
        if values is not None or name in ("time", "event")
    }
    for name, values in fields.items():
        if values.ndim != 1:
            raise ValueError(f"{name} must be a vector, but it has shape {values.shape}.")
        if len(values) != len(fields["time"]):
            raise ValueError(f"time has {len(fields['time'])} rows, but {name} has {len(values)}.")
    time, event = fields["time"], fields["event"]
    for row in np.flatnonzero((event != 0) & (event != 1))[:1].tolist():
        raise EntryError("event", f"must be 1 or 0 (censored), but is {event[row]:g} at", row)
    for row in np.flatnonzero(fields.get("start", -np.inf) >= time)[:1].tolist():
        fault = f"must be before time, but is {fields['start'][row]:g} for {time[row]:g} at"
        raise EntryError("start", fault, row)
    fields["event"] = event == 1
    records = np.empty(len(time), [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        records[name] = values
    return records


survival.__module__ = "regfast"  # for pickles


def check_survival(y: Data, n_rows: int, owner: str) -> tuple[Doubles, NDArray[Any] | None]:
    """Return the columns TIME, EVENT, START and STRATUM, and any labels that the last numbers."""
    check_given(y)
    refuse_dask(y, "y", owner)
    names: Any = column_labels(y) or getattr(getattr(y, "dtype", None), "names", None)
    if names and {"time", "event"} <= set(names) <= {"time", "event", "start", "strata"}:
        records = survival(**{name: y[name] for name in names})
    elif names and len(names) == 2 and np.asarray(y[names[0]]).dtype == np.bool_:
        records = survival(y[names[1]], y[names[0]])  # as scikit-survival has it
    else:
        raise ValueError(
            f"For a Cox model, {owner} needs y = regfast.survival(time, event), or the "
            "(event, time) records of scikit-survival."
        )
    check_length(records, n_rows)
    columns, labels = np.zeros((n_rows, 4), order="F"), None
    columns[:, TIME], columns[:, EVENT] = records["time"], records["event"]
    present = records.dtype.names or ()
    columns[:, START] = records["start"] if "start" in present else -np.inf
    if "strata" in present:
        labels, columns[:, STRATUM] = np.unique(records["strata"], return_inverse=True)
    return columns, labels


def require_event(y: Doubles, weights: Doubles | None) -> None:
    """Refuse a sample that has no partial likelihood."""
    if not (y[:, EVENT] if weights is None else y[weights > 0, EVENT]).any():
        raise ValueError("A Cox fit needs an event, but every row that has weight is censored.")


def as_records(y: Doubles, labels: NDArray[Any] | None) -> NDArray[Any]:
    """Undo `check_survival`."""
    start = y[:, START] if np.isfinite(y[:, START]).all() else None
    strata = None if labels is None else labels[y[:, STRATUM].astype(np.intp)]
    return survival(y[:, TIME], y[:, EVENT], start=start, strata=strata)


def number_strata(strata: Data, labels: NDArray[Any] | None, n_rows: int) -> Integers:
    """Return the place of each new row's stratum among those of a fit. One label serves for all."""
    if labels is None:
        if strata is not None:
            raise ValueError("This model was fitted without strata, so it takes none to predict.")
        return np.zeros(n_rows, np.int64)
    if strata is None:
        raise ValueError("This model was fitted with strata, so it needs them to predict survival.")
    given = _check_labels(strata)
    if given.shape not in ((), (n_rows,)):
        raise ValueError(f"strata has shape {given.shape}, but X has {n_rows} rows.")
    known = {label: k for k, label in enumerate(labels.tolist())}
    wanted = np.broadcast_to(given, n_rows).tolist()
    places = np.array([known.get(label, -1) for label in wanted], np.int64)
    for row in np.flatnonzero(places < 0)[:1].tolist():
        raise EntryError("strata", f"has {wanted[row]!r}, which the fit did not see, at", row)
    return places


def _check_numbers(values: Data, name: str) -> Doubles:
    refuse_dask(values, name, "survival")
    if getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M"):
        raise TypeError(f"{name} holds dates or durations. Pass numbers, such as days since entry.")
    return as_finite_doubles(values, name)


def _check_labels(strata: Data) -> NDArray[Any]:
    refuse_dask(strata, "strata", "survival")
    # NumPy would read a NaN in a list of strings as the label "nan".
    labels = np.asarray(strata, object if isinstance(strata, (list, tuple)) else None)
    if labels.dtype != object:
        is_missing = labels != labels
    else:
        # pandas' NA is neither equal nor unequal to itself.
        is_missing = np.array([x is None or str(x == x) != "True" for x in labels.flat])
    for row in np.flatnonzero(is_missing)[:1].tolist():
        raise EntryError("strata", "has a missing value at", row)
    return np.array(labels.tolist()) if labels.dtype.kind in "OT" else labels
