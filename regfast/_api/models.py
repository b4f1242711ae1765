"""Some models of any kind of path, as arrays or as a table by name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regfast._api.grid import Points
from regfast._base.types import Data, Doubles, Floats, Integers, Names
from regfast._input.labels import column_labels
from regfast._input.parameters import check_named

if TYPE_CHECKING:
    from pandas import DataFrame

INTERCEPT = "(intercept)"


class Legend(NamedTuple):
    """What the coefficients of a path stand for. A model has K p of them, class after class."""

    n_features: int
    labels: Names | None  # of the columns, as text
    # Of the training rows, for the `kept` columns or else for all. The others are empty.
    variances: Doubles | None
    kept: Integers | None = None
    # If there are K predictors: "class" or "target", and the label of each.
    predictor: str = "target"
    predictors: NDArray[Any] | None = None
    groups: Integers | None = None  # each column's place in `group_labels`
    group_labels: Names | None = None

    def name(self, column: int) -> str:
        """Return the label of a column, or make one from its number."""
        return f"x{column}" if self.labels is None else str(self.labels[column])

    def spreads(self, columns: Integers) -> Doubles:
        """Return the standard deviations of some columns, or NaN if the path does not hold them."""
        if self.variances is None:
            return np.full(len(columns), np.nan)
        places, is_kept = columns, np.True_
        if self.kept is not None:
            places = self.kept.searchsorted(columns).clip(max=len(self.kept) - 1)
            is_kept = self.kept[places] == columns
        return np.sqrt(np.where(is_kept, self.variances[places].clip(0), 0.0))


class Models(NamedTuple):
    """The models at k places on a path."""

    points: Points
    coefs: Any  # (k, K p), dense or CSR
    intercepts: Floats  # (k,) or (k, K)
    legend: Legend

    def coef(self) -> Floats:
        """Return the coefficients in a new dense array."""
        dense = self.coefs.copy() if isinstance(self.coefs, np.ndarray) else self.coefs.toarray()
        shaped: Floats = dense.reshape(*self.intercepts.shape, self.legend.n_features)
        return shaped[0] if self.points.is_single else shaped

    def intercept(self) -> Any:
        """Return the intercepts in a new array, or a lone one as a number."""
        return self.intercepts.copy()[0 if self.points.is_single else slice(None)]

    def table(self, owner: str, nonzero: bool) -> DataFrame:
        """Return a row a coefficient: by place, then by column, then by class or target."""
        from pandas import DataFrame, Index

        check_named(owner, nonzero=nonzero)
        legend = self.legend
        places, columns, predictors, values = self._entries(nonzero)
        is_slope = columns >= 0
        table: dict[str, Any] = {}
        if not self.points.is_single:
            table[self.points.name] = self.points.values[places]
        if legend.predictors is not None:
            table[legend.predictor] = legend.predictors[predictors]
        if legend.groups is not None and legend.group_labels is not None:
            labels = legend.group_labels[legend.groups[columns]].astype(object)
            table["group"] = np.where(is_slope, labels, np.array(None))
        table["coef"] = values
        table["coef_per_sd"] = np.where(is_slope, values * legend.spreads(columns), np.nan)
        names = [legend.name(j) if j >= 0 else INTERCEPT for j in columns.tolist()]
        return DataFrame(table, Index(names, name="name"))

    def _entries(self, nonzero: bool) -> tuple[Integers, Integers, Integers, Floats]:
        """Return each row's place, column, predictor and value. An intercept's column is -1."""
        if nonzero:
            stored = sparse.coo_array(self.coefs)
            places, cells, values = stored.row, stored.col, stored.data
        else:
            values = self.coef().ravel()
            places, cells = np.divmod(np.arange(len(values)), self.coefs.shape[1])
        predictors, columns = np.divmod(cells, self.legend.n_features)
        own = np.indices(self.intercepts.reshape(len(self.intercepts), -1).shape).reshape(2, -1)
        places, predictors = np.append(own[0], places), np.append(own[1], predictors)
        columns = np.append(np.full(self.intercepts.size, -1), columns)
        values = np.append(self.intercepts, values)
        order = np.lexsort((predictors, columns, places))
        return places[order], columns[order], predictors[order], values[order]


def target_names(y: Data) -> Names | None:
    """Return the labels of the columns of y as text, if it is a frame."""
    labels = column_labels(y)
    return None if labels is None else np.array(list(map(str, labels)), dtype=object)


def target_labels(intercepts: Floats, names: Names | None) -> NDArray[Any] | None:
    """Return the names or else the numbers of the targets, if a path has an axis for them."""
    if intercepts.ndim == 1:
        return None
    return np.arange(intercepts.shape[1]) if names is None else names
