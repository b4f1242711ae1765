"""The compiled core. It trusts its arguments: `regfast` validates them first."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

_Doubles: TypeAlias = NDArray[np.float64]
_Values: TypeAlias = NDArray[np.floating[Any]]

# Aligned, native float32 or float64 values with any strides, or a CSC matrix as contiguous
# (data, indices, indptr, n_rows) whose indices are in range and rise strictly in each column.
_Matrix: TypeAlias = _Values | tuple[_Values, NDArray[np.int32], NDArray[np.int64], int]

# Called every 50 ms, on the calling thread, with the number of path points solved so far.
_Progress: TypeAlias = Callable[[int], object] | None

# A GLM: "binomial" (y is 0 or 1), "multinomial" (y numbers the classes from 0) or "poisson"; the
# number of classes; and finite offsets, (n, K) in Fortran order. K is 1 unless multinomial.
_Family: TypeAlias = tuple[str, int, _Doubles | None]

class PathArrays(TypedDict):
    """The m points of one path. `data`, `indices` and `indptr` hold the (m, p) CSR coefficients."""

    alphas: _Doubles
    data: _Doubles
    indices: NDArray[np.int64]
    indptr: NDArray[np.int64]
    intercepts: _Doubles  # (m,), or (m, K) with K p coefficients a point, class after class
    unbounded: NDArray[np.bool_]  # the minimum is at infinity, as on separable classes
    kkt: _Doubles
    dual_gaps: _Doubles
    converged: NDArray[np.bool_]
    n_iter: NDArray[np.int64]
    deviance_ratio: _Doubles
    # The sum over columns of |coefficient| times the column's root mean square, at each point.
    term_sizes: _Doubles
    # The root mean square residual of the model without coefficients.
    target_scale: float

def gaussian_paths(
    X: _Matrix,
    Y: _Doubles,  # (n, targets), Fortran order, finite
    weights: _Doubles | None,  # (n,), contiguous, non-negative, not all zero, on any scale
    fit_intercept: bool,
    l1_ratio: float,
    standardize: bool,
    penalty_factor: _Doubles | None,  # (p,), contiguous, as are the bounds
    lower: _Doubles | None,
    upper: _Doubles | None,
    alphas: _Doubles | int,  # values that do not rise, or the length of an automatic grid
    eps: float,
    start: _Doubles | None,  # (targets, p), C order, finite
    max_nonzero: int,  # the path ends before the first point with more
    tol: float,
    max_iter: int,
    progress: _Progress,
    n_threads: int,
) -> list[PathArrays]:
    """Fit one path a target. A NaN or infinity in X is a ValueError with its row and column."""

def glm_path(
    X: _Matrix,
    Y: _Doubles,  # (n, 1)
    weights: _Doubles | None,
    family: _Family,
    fit_intercept: bool,
    l1_ratio: float,
    standardize: bool,
    penalty_factor: _Doubles | None,  # (p,), the same for every class, as are the bounds
    lower: _Doubles | None,
    upper: _Doubles | None,
    alphas: _Doubles | int,
    eps: float,
    start: _Doubles | None,  # (K, p + 1), C order: coefficients, then the intercept
    max_nonzero: int,  # over all classes; K (p + 1) or more sets no limit
    tol: float,
    max_iter: int,
    progress: _Progress,
    n_threads: int,
) -> PathArrays:
    """Fit a GLM's path. Its `target_scale` is 1, and its `dual_gaps` mean nothing."""

class Validation(TypedDict):
    """The cross-validation of one l1_ratio."""

    path: PathArrays  # on all rows
    fold_paths: list[PathArrays]  # on each training set; without coefficients unless asked for
    errors: _Doubles  # (m, folds): the weighted mean deviance; NaN where no weight is held out
    held_out: _Doubles  # (folds,): each test set's share of the total weight

def cross_validate(
    X: _Matrix,
    Y: _Doubles,  # (n, 1)
    weights: _Doubles | None,
    # One label a row from 0 to folds - 1, each in use; or (train, test) rows, in range and in any
    # order, where a repeated row counts again. A training set without weight is a ValueError.
    folds: NDArray[np.int32] | list[tuple[NDArray[np.int64], NDArray[np.int64]]],
    family: _Family | None,  # None is squared loss
    fit_intercept: bool,
    l1_ratios: _Doubles,
    standardize: bool,  # inside each fold
    penalty_factor: _Doubles | None,
    lower: _Doubles | None,
    upper: _Doubles | None,
    alphas: _Doubles | int,  # an automatic grid comes from all rows, for each l1_ratio
    eps: float,
    max_nonzero: int,  # the path on all rows decides where the grid ends
    tol: float,
    max_iter: int,
    with_fold_coefs: bool,
    progress: _Progress,  # it counts to m * (folds + 1) * len(l1_ratios)
    n_threads: int,
) -> list[Validation]:
    """Fit a path on all rows and on each training set, for each l1_ratio."""

def instruction_set() -> str:
    """Name the kernels in use. REGFAST_SIMD in the environment forces a set at import."""

def instruction_sets() -> list[str]:
    """Name the sets that this processor can run, from "baseline" to the best."""

def thread_limit() -> int:
    """Return the cap that threadpoolctl has set, or 0 for none."""

class RidgeArrays(TypedDict):
    """Ridge fits, one row each. Coefficients are dense, and the rest is as in `PathArrays`."""

    coefs: _Doubles  # (fits, p)
    intercepts: _Doubles
    kkt: _Doubles
    converged: NDArray[np.bool_]
    n_iter: NDArray[np.int64]
    term_sizes: _Doubles
    target_scales: _Doubles  # (targets,)

class RidgePathArrays(TypedDict):
    """Means over rows are weighted. A part that was not asked for is None."""

    alphas: _Doubles  # (m,)
    fits: RidgeArrays | None  # the fit of target t at alpha k is row k * targets + t
    dof: _Doubles | None  # (m,): the sum of the leverages, so the intercept counts
    loo: _Doubles | None  # (m, targets): the mean squared leave-one-out residual
    gcv: _Doubles | None  # (m, targets): the mean squared residual over (1 - dof / rows)^2
    residuals: _Doubles | None  # (n, targets, m): y less its leave-one-out prediction
    leverages: _Doubles | None  # (n, m)
    spreads: _Doubles | None  # (m, targets + 1): the standard errors of loo and of its mean

def ridge_fits(
    X: _Matrix,
    Y: _Doubles,
    weights: _Doubles | None,
    fit_intercept: bool,
    standardize: bool,
    penalty_factor: _Doubles | None,
    alphas: _Doubles,  # one a target, beside the weighted mean of squared residuals, not their sum
    tol: float,
    max_iter: int,  # of conjugate gradients
    n_threads: int,
) -> RidgeArrays:
    """Fit each target at its own alpha. Where the optimum is not unique, take the least penalty."""

def ridge_path(
    X: _Matrix,
    Y: _Doubles,
    weights: _Doubles | None,
    fit_intercept: bool,
    standardize: bool,
    penalty_factor: _Doubles | None,
    alphas: _Doubles | int,  # values that do not rise, or the length of an automatic grid
    with_fits: bool,
    with_errors: bool,  # dof, loo and gcv
    with_residuals: bool,  # these three need with_errors
    with_leverages: bool,
    with_spreads: bool,
    tol: float,  # fits alone, at given alphas, may use conjugate gradients
    max_iter: int,
    n_threads: int,
) -> RidgePathArrays:
    """Fit every target at every alpha, as a rule from one decomposition of the smaller side."""
