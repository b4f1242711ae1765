"""The columns that the core gets: all of them, unless most are empty.

The core spends about 140 bytes a column, which dwarfs a matrix of hashed features. An empty column
has a coefficient of zero wherever its bounds allow, and no effect on any other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from regfast._base.specs import Codes, Csc, DataSpec, Hstack, PenaltySpec

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from regfast._base.types import Doubles, Floats, Integers
    from regfast._regfast_core import Fits, MomentArrays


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


def drop_excluded_columns(
    data: DataSpec, penalty: PenaltySpec
) -> tuple[DataSpec, PenaltySpec, Integers | None]:
    """Do the same for infinite factors. Ridge cannot hold a coefficient at zero otherwise."""
    if penalty.factors is None or (is_kept := np.isfinite(penalty.factors)).all():
        return data, penalty, None
    if not is_kept.any():
        raise ValueError("penalty_factor is inf for every column, but ridge needs at least one.")
    kept = np.flatnonzero(is_kept)
    X, L = (None if each is None else _columns(each, is_kept) for each in (data.X, penalty.matrix))
    data = data._replace(X=X, moments=[_moments(each, kept) for each in data.moments])
    return data, select_penalty(penalty, kept)._replace(matrix=L), kept


def _columns(X: Floats | Csc | Codes | Hstack, is_kept: NDArray[np.bool_]) -> Any:
    if is_kept.all():
        return X
    if isinstance(X, np.ndarray):
        return X[:, is_kept]
    if isinstance(X, Hstack):
        masks = np.split(is_kept, np.cumsum([_width(part) for part in X.parts[:-1]], dtype=np.intp))
        pairs = zip(X.parts, masks, strict=True)
        return Hstack(tuple(_columns(part, mask) for part, mask in pairs if mask.any()))
    if isinstance(X, Codes):
        rows, counts = X.codes.argsort(kind="stable"), np.bincount(X.codes, minlength=X.n_levels)
        X = Csc(np.ones(len(rows)), rows.astype(np.int32), np.append(0, counts.cumsum()), len(rows))
    lengths = np.diff(X.indptr)
    entries = np.flatnonzero(is_kept.repeat(lengths))
    indptr = np.append(0, lengths[is_kept].cumsum())
    return Csc(X.data[entries], X.indices[entries], indptr, X.n_rows)


def _width(X: Floats | Csc | Codes) -> int:
    if isinstance(X, Codes):
        return X.n_levels
    return len(X.indptr) - 1 if isinstance(X, Csc) else int(X.shape[1])


def _moments(arrays: MomentArrays, kept: Integers) -> MomentArrays:
    cut, with_targets = arrays.copy(), np.append(kept, np.arange(*arrays["products"].shape))
    cut["summary"] = arrays["summary"].take(with_targets, axis=1)
    cut["products"] = arrays["products"][np.ix_(kept, with_targets)]
    return cut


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
