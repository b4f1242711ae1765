"""Out-of-fold predictions: each row's linear predictor from the fold that held it out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from regfast._input.folds import held_out_sets
from regfast._select.scoring import held_out_predictors

if TYPE_CHECKING:
    from regfast._base.specs import Splits
    from regfast._base.types import Doubles
    from regfast._engine.problem import Problem
    from regfast._regfast_core import Validation


def out_of_fold(problem: Problem, splits: Splits, result: Validation) -> Doubles:
    """Return (m, n) or (m, n, K) predictors: the mean over a row's folds, or NaN if it has none."""
    data, m = problem.rows.by_columns(), len(result["path"]["alphas"])
    totals, counts = np.zeros((m, data.n_rows, *problem.per_row)), np.zeros(data.n_rows)
    for test, path in zip(held_out_sets(splits), result["fold_paths"], strict=True):
        if len(path["alphas"]):  # a fold with nothing to score is not fitted
            rows = np.unique(test)
            counts[rows] += 1
            for total, eta in zip(totals, held_out_predictors(data, rows, path), strict=True):
                total[rows] += eta
    totals /= np.where(counts > 0, counts, np.nan).reshape(-1, *[1] * len(problem.per_row))
    return totals
