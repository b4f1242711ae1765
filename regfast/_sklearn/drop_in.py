"""What only scikit-learn's interface has: its versions, solver names, starts and Gram matrices."""

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.exceptions import DataConversionWarning

from regfast._base import phrases
from regfast._base.progress import Progress
from regfast._base.types import Data, Doubles
from regfast._base.warnings import warn
from regfast._engine.dataset import Rows
from regfast._input.arrays import as_finite_doubles, as_floats
from regfast._input.classes import as_labels
from regfast._stream.sources import Source

# The drop-ins follow the installed version wherever the versions differ.
SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))
# Loose enough for a Gram matrix that was summed in float32.
_GRAM_TOLERANCE = 1e-3


def default(before: Any, *, since_1_10: Any) -> Any:
    """Return the default that a parameter has in the installed version."""
    return since_1_10 if SKLEARN >= (1, 10) else before


SOLVERS = "auto", "lbfgs", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"
DEFAULT_SOLVER = default("lbfgs", since_1_10="auto")


def solver_name(solver: str, l1_ratio: float, source: Source) -> str:
    """Return `solver_`: for "auto", the name that scikit-learn would report."""
    if solver != "auto":
        return solver
    is_wide = isinstance(source, Rows) and source.n_rows < source.n_columns
    return "lbfgs" if l1_ratio == 0 else "newton-cd" if is_wide else "newton-cd-gram"


def as_vector(y: Data) -> NDArray[Any]:
    """Return y as an array. As in scikit-learn, a single column gives a warning."""
    values = as_labels(y)
    if values.shape[1:] == (1,):
        warn(f"{phrases.COLUMN_Y}. Pass y.ravel().", DataConversionWarning)
    return values


def with_vector(source: Source) -> Source:
    """Do as `as_vector` does to the y of a source."""
    if isinstance(source, Rows):
        return replace(source, y=as_vector(source.y))
    as_vector(np.empty((0, *source.target_shape)))
    return source


def progress_bar(verbose: bool | int, title: str) -> Progress:
    """Return the bar that `verbose` stands for."""
    return Progress(True if verbose else "auto", title)


def check_l1_ratios(l1_ratios: Data, name: str) -> Doubles:
    """Return the candidates of a cross-validation as a vector."""
    values = np.atleast_1d(as_finite_doubles(l1_ratios, name))
    if values.ndim != 1 or not values.size or values.min() < 0 or values.max() > 1:
        raise ValueError(f"{name} must be one or more numbers from 0 to 1, not {values}.")
    return values


def check_start(coefs: Data, name: str, n_targets: int, n_columns: int) -> Doubles:
    """Return starting coefficients as the core reads them, one row a target."""
    start = np.atleast_2d(as_finite_doubles(coefs, name))
    if start.shape != (n_targets, n_columns):
        raise ValueError(
            f"{name} has shape {np.shape(coefs)}, so it cannot start a fit of {n_targets} "
            f"target(s) on {n_columns} features."
        )
    return np.ascontiguousarray(start)


def warm_start(coefs: Data, intercepts: Data | None, width: int, p: int) -> Doubles:
    """Return an earlier fit as the core starts from it: coefficients, then any intercept."""
    start = np.zeros((width, p + 1))
    start[:, :p] = check_start(coefs, "coef_ (warm_start)", width, p)
    if intercepts is not None:
        start[:, p] = as_finite_doubles(intercepts, "intercept_ (warm_start)")
    return start


def check_precompute(precompute: Data, source: Source, *, fit_intercept: bool) -> None:
    """Spot-check a Gram matrix against X.

    The solver never reads it. A user who passes another matrix means another problem, though,
    and must not get the answer to this one in silence.
    """
    if isinstance(precompute, (bool, np.bool_, str)):
        return
    if not isinstance(source, Rows):
        raise ValueError("precompute cannot be a Gram matrix in partial_fit or with Dask input.")
    gram, p = as_floats(precompute, "precompute"), source.n_columns
    if gram.shape != (p, p):
        raise ValueError(
            f"precompute has shape {gram.shape}, but the Gram matrix of X is {(p, p)}."
        )
    ends, weights = source.matrix[:, [0, p - 1]], source.weights
    pair = np.asarray(ends if isinstance(ends, np.ndarray) else ends.toarray(), np.float64)
    if not np.isfinite(pair).all():
        return  # for the core to report, with its position
    centred = pair - np.average(pair, axis=0, weights=weights) if fit_intercept else pair
    if not any(_is_product(gram[0, -1], columns, weights) for columns in (centred, pair)):
        raise ValueError(f"precompute is not the Gram matrix of X: entry (0, {p - 1}) differs.")


def _is_product(entry: float, pair: Doubles, weights: Doubles | None) -> bool:
    product = np.average(pair.prod(axis=1), weights=weights)
    size = np.sqrt(np.average(pair**2, axis=0, weights=weights)).prod()
    return bool(abs(entry / len(pair) - product) <= _GRAM_TOLERANCE * size)
