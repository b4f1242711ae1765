"""The columns that the core gets: all of them, unless most are empty.

The core spends about 140 bytes a column, which dwarfs a matrix of hashed features. An empty column
has a coefficient of zero wherever its bounds allow, and no effect on any other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from regfast._base.specs import Csc, DataSpec, PenaltySpec

if TYPE_CHECKING:
    from regfast._base.types import Doubles, Floats, Integers
    from regfast._regfast_core import Fits


def drop_empty_columns(
    data: DataSpec, penalty: PenaltySpec
) -> tuple[DataSpec, PenaltySpec, Integers | None]:
    """Return what the core gets and, if that lacks some columns, the places of those kept."""
    if not isinstance(X := data.X, Csc):
        return data, penalty, None
    needed = X.indptr[1:] > X.indptr[:-1]
    needed[0] = True  # the core takes no matrix without columns
    if penalty.lower is not None:
        needed |= penalty.lower > 0
    if penalty.upper is not None:
        needed |= penalty.upper < 0
    if 2 * np.count_nonzero(needed) >= len(needed):
        return data, penalty, None
    kept = np.flatnonzero(needed)
    X = X._replace(indptr=np.append(X.indptr[kept], X.indptr[-1]), transposed=None)
    return data._replace(X=X), select_penalty(penalty, kept), kept


def drop_empty_rows(X: Floats | Csc) -> tuple[Floats | Csc, Integers | None]:
    """Do the same for a transposed matrix, if one vector of coefficients would outweigh it."""
    if not isinstance(X, Csc) or X.n_rows <= len(X.indices):
        return X, None
    kept = np.union1d(X.indices, [0])
    return Csc(X.data, kept.searchsorted(X.indices).astype(np.int32), X.indptr, len(kept)), kept


def select_penalty(penalty: PenaltySpec, kept: Integers) -> PenaltySpec:
    """Cut the factors, the bounds and the groups to the kept columns. Each keeps its weight."""
    names = "factors", "lower", "upper", "groups", "group_sizes"
    given = {name: getattr(penalty, name) for name in names}
    return penalty._replace(**{name: v[kept] for name, v in given.items() if v is not None})


def select_start(start: Doubles | None, kept: Integers | None, n_columns: int) -> Doubles | None:
    """Cut rows of coefficients to the kept columns, and any intercept that follows them."""
    if start is None or kept is None:
        return start
    return start.take(np.append(kept, np.arange(n_columns, start.shape[1])), axis=1)


def restore_columns(path: Fits, kept: Integers | None, n_columns: int) -> None:
    """Number the coefficients of a path by the user's columns, class after class."""
    if kept is not None:
        predictors, places = np.divmod(path["indices"], len(kept))
        path["indices"] = predictors * n_columns + kept[places]
        path["separators"] = kept[path["separators"]]
        path["kept"] = kept


def restore_coefs(fits: Fits, kept: Integers | None, n_columns: int) -> None:
    """Give dense coefficients a zero for each column that was dropped."""
    if kept is not None:
        coefs = np.zeros((len(fits["coefs"]), n_columns))
        coefs[:, kept] = fits["coefs"]
        fits["coefs"], fits["kept"] = coefs, kept
