"""What the core is told about a fit. It reads these structs by the names of their fields."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regfast._base.types import Doubles, Floats, Names

if TYPE_CHECKING:
    from regfast._regfast_core import Ends, MomentArrays, _Sums

# The core counts in 32 bits, and no fit comes near.
MAX_ITER = 2**31 - 1

RowLabels: TypeAlias = NDArray[np.int32]
Pair: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]
# The fold that holds out each row, from 0 and each in use, or the (train, test) rows of splits that
# are no partition. Those are in range and in any order, and a repeated row counts again.
Splits: TypeAlias = RowLabels | list[Pair]


class Csc(NamedTuple):
    """A sparse matrix as contiguous arrays. Indices are in range, and rise within a column."""

    data: Floats
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    n_rows: int
    transposed: Csc | None = None  # spares the core a copy by rows


class Codes(NamedTuple):
    """A factor, which stands for one 0/1 column a level."""

    codes: NDArray[np.uint8] | NDArray[np.int32]  # contiguous, each from 0 to n_levels - 1
    n_levels: int


class Hstack(NamedTuple):
    """Matrices of the same rows, side by side. The core views each in place."""

    parts: tuple[Floats | Csc | Codes, ...]  # an array is 2-D, and may have any strides


class DataSpec(NamedTuple):
    """Rows in memory, or what stands for rows that are not."""

    # Finite, in Fortran order. Squared loss has a column a target. Any other loss has one target,
    # and a column for each number that it needs of a row, such as a time and an event.
    Y: Doubles
    X: Floats | Csc | Hstack | None = None  # an array may have any strides
    weights: Doubles | None = None  # non-negative, not all zero, on any scale
    offsets: Doubles | None = None  # (n, linear predictors); squared loss takes none
    # In place of X: the moments of all rows, or of the parts that folds list. Y has no rows.
    moments: Sequence[MomentArrays] = ()
    is_single: bool = False  # whether those rows were float32
    # For a GLM, beside the moments: what `glm_sums` and `glm_slopes` give, over all chunks. They
    # are called on the calling thread. Y, the weights and the offsets are a few rows of means.
    sums: Callable[[Doubles, Doubles, Doubles], _Sums] | None = None
    slopes: Callable[[Doubles], Doubles] | None = None
    # To cross-validate without X: the weight of each part and, beside `sums`, each training set.
    part_weights: Doubles | None = None
    trainings: Sequence[DataSpec] = ()


class LossSpec(NamedTuple):
    """The loss, as a function of the coefficients and the intercept."""

    name: str  # "gaussian", or one that src/cpp/loss registers
    fit_intercept: bool
    n_classes: int = 0  # which y numbers from 0
    parameters: Mapping[str, float] = {}
    # Unless 0, a GLM's intercept is penalised as the coefficient of a column of this value.
    intercept_scaling: float = 0.0


class PenaltySpec(NamedTuple):
    """All of the penalty but alpha. None means factors of one, or no bound."""

    l1_ratio: float
    standardize: bool = False  # inside each fold, if there are folds
    factors: Doubles | None = None  # (p,), the same for every class, as are the bounds
    lower: Doubles | None = None
    upper: Doubles | None = None
    about_zero: bool = False  # standardise by the root mean square, as dropout does
    # For ridge paths, a finite (k, p) matrix L: the penalty is |L diag(s sqrt(f)) b|^2.
    matrix: Floats | Csc | None = None
    # Each column's group, numbered from 0, and the columns that the user put in that group. A
    # grouped column has its group's factor, and no bound but 0.
    groups: NDArray[np.int64] | None = None
    group_sizes: Doubles | None = None
    group_labels: Names | None = None  # by number, for the results
    group_ratio: float = 1.0
    multi_task: bool = False  # Several targets are then one path, laid out as classes are.
    # Each fold's own factors, if they are a function of the training rows.
    fold_factors: Callable[[Splits], list[Doubles]] | None = None

    @property
    def is_bounded(self) -> bool:
        """Whether the coefficients have bounds, so that not even ridge is linear in y."""
        return self.lower is not None or self.upper is not None

    @property
    def excluded(self) -> NDArray[np.intp]:
        """The columns whose factors are infinite, and whose coefficients are therefore zero."""
        return (
            np.empty(0, np.intp) if self.factors is None else np.flatnonzero(np.isinf(self.factors))
        )


class PathSpec(NamedTuple):
    """Which points to solve, and how closely."""

    grid: Doubles | int  # alphas that do not rise, or the length of an automatic grid
    tol: float
    max_iter: int
    eps: float  # an automatic grid's last alpha over its first
    is_open: bool  # whether an L2 term may take it further down
    max_nonzero: int  # over all classes: the path ends before the first point with more
    relaxes: bool = False  # whether each support is also fitted without the penalty


class RidgeScoring(NamedTuple):
    """How the folds of ridge are scored: by default, by the mean squared error of each target."""

    batch: int  # the most alphas whose coefficients are held at once
    weights: Doubles | None = None  # of the rows, in the errors
    by_class: bool = False  # by the share of rows whose class, the largest target, is missed
    # The errors of a batch, from its fold, the place of its first alpha, and the (fits, p)
    # coefficients and the intercepts of its fits. It is called on the calling thread.
    custom: Callable[[int, int, Doubles, Doubles], Doubles] | None = None


class FoldSpec(NamedTuple):
    """What to cross-validate, and what to keep."""

    splits: Splits  # a training set without weight is a ValueError
    l1_ratios: Doubles  # one validation for each
    # Whether the penalty stands beside the sum of the losses, so that the alphas of a fold are
    # those of all rows, divided by its share of their weight.
    sums_losses: bool = False
    fits_whole: bool = True  # the path on all rows, which decides an automatic grid
    is_scored: bool = True  # if so, a fold with nothing to test is not fitted
    keeps_fold_coefs: bool = False
    starts: Ends | None = None  # of a validation that this one continues
    ridge: RidgeScoring | None = None  # to fit by ridge's decompositions
    penalties: Sequence[PenaltySpec] = ()  # one for each fold, if its factors are its own
    gammas: Sequence[float] = ()  # at which to score a relaxed path, besides 1
