"""The compiled core. It trusts its arguments: `regfast` validates them first.

A value in X that is not finite, or whose square is out of range, is an `EntryError`.
"""

from collections.abc import Callable
from typing import NotRequired, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from regfast._base.specs import Csc, DataSpec, FoldSpec, Hstack, LossSpec, PathSpec, PenaltySpec
from regfast._base.types import Doubles, Floats, Integers

# Called every 50 ms, on the calling thread, with the number of path points solved so far.
_Progress: TypeAlias = Callable[[int], object] | None

class Fits(TypedDict):
    """What every solver returns. The fit of target t at alpha k is number k * targets + t."""

    intercepts: Doubles  # (fits,), or (fits, K) if each of K classes has a linear predictor
    kkt: Doubles
    converged: NDArray[np.bool_]
    n_iter: NDArray[np.int64]
    term_sizes: Doubles  # the sum over columns of |coefficient| times their root mean square

    # The coefficients are dense, from ridge and the hinge, or else in CSR form. A fit has p of
    # them, or K p with class after class.
    coefs: NotRequired[Doubles]
    data: NotRequired[Doubles]
    indices: NotRequired[NDArray[np.int64]]
    indptr: NotRequired[NDArray[np.int64]]

    # From all but the hinge.
    alphas: NotRequired[Doubles]  # (m,), if the fits lie along a grid
    unresolved: NotRequired[NDArray[np.bool_]]  # moments cannot vouch for the fit or its error
    target_scales: NotRequired[Doubles]  # (targets,): the null residual's size, or 1 for a GLM

    # From paths on all rows: the weighted variance of each column that the core was given.
    variances: NotRequired[Doubles]
    kept: NotRequired[Integers]  # the places of those, which Python adds if it left some out

    # From `fit_path` and `cross_validate`.
    unbounded: NotRequired[NDArray[np.bool_]]  # the minimum is at infinity, as on separable classes
    separators: NotRequired[Integers]  # columns that put it there
    dual_gaps: NotRequired[Doubles]  # which mean nothing for a GLM
    deviance_ratio: NotRequired[Doubles]
    # Of a relaxed path: its fits without the penalty. A point that has none repeats its own fit.
    refits: NotRequired[Fits]
    has_refit: NotRequired[NDArray[np.bool_]]

    # From ridge and Landweber's iteration. Means over rows are weighted.
    penalties: NotRequired[Doubles]  # the sum of squares that alpha multiplies
    dof: NotRequired[Doubles]  # (m,): the sum of the leverages, so the intercept counts
    squares: NotRequired[Doubles]  # (m, targets): the mean squared residual
    gcv: NotRequired[Doubles]  # (m, targets): that over (1 - dof / rows)^2
    loo: NotRequired[Doubles]  # (m, targets): that of rows that are left out, if there are rows
    residuals: NotRequired[Doubles]  # (n, targets, m): y less its leave-one-out prediction
    leverages: NotRequired[Doubles]  # (n, m)
    spreads: NotRequired[Doubles]  # (m, targets + 1): the standard errors of loo and of its mean
    step: NotRequired[float]

class MomentArrays(TypedDict):
    """All that squared loss needs to know of some rows, for p columns and t targets."""

    summary: Doubles  # (3, p + t): each mean as an origin plus a shift, then each variance
    products: Doubles  # (p, p + t): the covariances of X with X and Y
    rows: int  # of positive weight
    weight: float  # their total, which is positive unless this is a part for `cross_validate`

def gather_moments(data: DataSpec, n_threads: int, /) -> MomentArrays:
    """Read the rows once."""

def merge_moments(parts: list[MomentArrays]) -> MomentArrays:
    """Return the moments of the rows of one or more parts, which have the same shapes."""

def moment_errors(moments: MomentArrays, coefs: Doubles, intercepts: Doubles) -> Doubles:
    """Return the (m, t) mean squared residuals of (m, t, p) coefficients and (m, t) intercepts."""

# Weighted means over the rows, for q coefficients and K linear predictors: one row of 1 + q + K
# (the loss, its slopes, and each predictor's curvature), and the Hessian. Last comes the most that
# the move changes a linear predictor, which is no mean.
_Sums: TypeAlias = tuple[Doubles, Doubles, float]

def glm_sums(
    data: DataSpec,
    loss: LossSpec,
    summary: Doubles,  # (3, p), of all chunks
    coefs: Doubles,  # (q,), in the core's own terms
    move: Doubles,  # (q,)
    directions: Doubles,  # (d, q): unless d is 0, the Hessian comes as its product with these
) -> _Sums:
    """Evaluate a GLM at `coefs` on a finite chunk that has some weight."""

def glm_slopes(data: DataSpec, loss: LossSpec, summary: Doubles, points: Doubles) -> tuple[Doubles]:
    """Return that first row for each of the (m, q) points, from one read of the chunk."""

def fit_path(
    data: DataSpec,
    loss: LossSpec,
    penalty: PenaltySpec,
    path: PathSpec,
    # Finite, with a row of p coefficients for each target or, for a GLM, a row for each linear
    # predictor, which ends with the intercept.
    start: Doubles | None,
    progress: _Progress,
    n_threads: int,
) -> Fits:
    """Fit a path. Several targets need given alphas, and no limit on the nonzero coefficients."""

class Ends:
    """Where the paths of a validation ended, in the core's own terms."""

class Validation(TypedDict):
    """The cross-validation of one l1_ratio."""

    path: Fits  # on all rows
    fold_paths: list[Fits]  # on each training set; without coefficients unless asked for
    # (folds, m): the weighted mean deviance, or NaN where none was found. Ridge has its own errors,
    # and may have several for each alpha.
    errors: Doubles
    relaxed_errors: Doubles  # (folds, gammas * m): the same at each of the spec's gammas in turn
    errors_by_gamma: NotRequired[Doubles]  # (folds, m, all gammas), which Python adds
    held_out: Doubles  # (folds,): each test set's share of the total weight
    ends: Ends
    out_of_fold: NotRequired[Doubles]  # (m, n) or (m, n, K) linear predictors, which Python adds

def cross_validate(
    data: DataSpec,
    loss: LossSpec,
    penalty: PenaltySpec,
    path: PathSpec,
    folds: FoldSpec,
    progress: _Progress,  # it counts the points of every path
    n_threads: int,
) -> list[Validation]:
    """Fit a path on all rows and on each training set, for each l1_ratio."""

def predictors(
    X: Floats | Csc | Hstack, rows: Integers, fits: Fits, first: int, count: int
) -> Doubles:
    """Return the (count, rows, K) linear predictors of rising rows, at some points of a path."""

def column_dots(X: Floats | Csc, vectors: Doubles) -> Doubles:
    """Return `vectors @ X`, summed in double precision from X as it lies."""

def mean_deviance(data: DataSpec, loss: LossSpec) -> float:
    """Return the weighted mean deviance of a GLM whose (n, K) linear predictors are `data.X`."""

def instruction_set() -> str:
    """Name the kernels in use. REGFAST_SIMD in the environment forces a set at import."""

def instruction_sets() -> list[str]:
    """Name the sets that this processor can run, from "baseline" to the best."""

def set_blas_setters(addresses: list[int], /) -> None:
    """Give the C functions with which each new worker thread holds BLAS to one thread."""

def forget_blas_calls() -> None:
    """In a forked child, do not wait at exit for the calls of the parent's threads."""

def thread_limit() -> int:
    """Return the cap that threadpoolctl has set, or 0 for none."""

def ridge_fits(
    data: DataSpec, loss: LossSpec, penalty: PenaltySpec, path: PathSpec, n_threads: int
) -> Fits:
    """Fit each target at its own alpha of the grid. Of several optima, take the least penalty."""

def ridge_path(
    data: DataSpec,
    loss: LossSpec,
    penalty: PenaltySpec,
    path: PathSpec,  # fits alone, at given alphas, may use conjugate gradients
    with_fits: bool = False,
    with_errors: bool = False,  # dof, squares, loo and gcv
    with_residuals: bool = False,  # these three need with_errors, and the rows
    with_leverages: bool = False,
    with_spreads: bool = False,
    n_threads: int = 1,
) -> Fits:
    """Fit every target at every alpha, as a rule from one decomposition of the smaller side.

    With a penalty matrix the work is on p x p matrices whatever n is, and a null direction that it
    shares with X is a ValueError.
    """

def landweber_path(
    data: DataSpec,
    loss: LossSpec,
    penalty: PenaltySpec,
    path: PathSpec,  # its grid counts iterations: whole numbers from 0 that do not fall
    step: float,  # on half the weighted mean of squared residuals; 0 for the default
    n_threads: int,
) -> Fits:
    """Descend from zero. A step at which that diverges is a ValueError."""

def hinge_fits(
    rows: Floats
    | Csc,  # the transpose of X, so CSR for sparse data; finite, and checked by the caller
    bounds: Doubles,  # (machines, n), C order: C times a row's weight, negated for the other class
    is_squared: bool,
    intercept_scaling: float,  # 0 for no intercept
    tol: float,
    max_iter: int,
    n_threads: int,
) -> Fits:
    """Minimise |b|^2 / 2 + sum_i |bounds_i| max(0, 1 - sign(bounds_i) x_i b), or its square.

    `kkt` is the worst violation of a row's optimality condition, in units of the margin.
    """

def baseline_hazards(
    data: DataSpec, loss: LossSpec, fits: Fits, n_threads: int
) -> tuple[Doubles, Doubles, Doubles]:
    """Return the strata and times of a Cox model's events, and each fit's log hazards there."""

def martingale_residuals(data: DataSpec, loss: LossSpec) -> Doubles:
    """Return a row for each column of X, which holds linear predictors. Weights are positive."""

def concordance(data: DataSpec) -> float:
    """Return Harrell's concordance of the one column of X, or NaN if no pair can be compared."""
