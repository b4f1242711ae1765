"""How much of the error at the end of a path is owed to the penalty: an F test against no penalty.

However flat a curve is, and whatever holds a direction back, be it small units, an L2 term or a
near copy of a column, the fit at alpha = 0 has it. Both fits are made on a sample of the rows, so
that the test costs little beside a search. It needs more rows than coefficients, so on wide data
it takes the columns of the largest spread, which a penalty lets go first.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import special

from regfast._base.types import Doubles, Integers, Matrix
from regfast._engine.columns import select_penalty
from regfast._engine.dataset import Rows
from regfast._engine.families import rules_for
from regfast._engine.outcome import Outcome
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._input.stacked import Stacked, merged
from regfast._select.curve import ends_level
from regfast._select.waiting import MOST_ROWS, spaced_rows
from regfast._stream.passes import Passes

# With fewer rows a coefficient, the fit at alpha = 0 is slow, and classes separate by chance.
_ROWS_PER_COEFFICIENT = 5
# Enough to rank the columns by their order of magnitude.
_RANKING_ROWS = 100
# Separation removes all of the deviance, but of the training rows alone. It counts as leaving this.
_SEPARATED = 0.1
# The fits need only their deviance, which settles long before the coefficients do.
_TOL, _MAX_ITER = 1e-2, 30


def headroom(problem: Problem, alphas: Doubles, mean: Doubles, se: Doubles, level: float) -> float:
    """Estimate the share of a curve's least error that lies beyond its end. It may be negative.

    Noise passes for a gain with a chance of about `level`. A test of some columns alone is blind to
    the overfitting of the others, so it is not made once the curve has risen, nor where they are
    let go just as soon and can fit every row.
    """
    interpolates = problem.penalty.standardize and problem.data.n_rows <= _n_included(problem)
    is_telling = _is_tall(problem) or (ends_level(mean, se) and not interpolates)
    if not (is_telling and alphas[-1] < alphas[0]):
        return 0.0
    best = float(np.nanmin(mean))
    promised = mean[-1] - _owed_to_penalty(problem, alphas[-1], level) * abs(mean[-1])
    return float(best - promised) / abs(best) if best else 0.0


def _owed_to_penalty(problem: Problem, alpha: float, level: float) -> float:
    """Return the share of the deviance at `alpha` that alpha = 0 removes, beyond chance."""
    if not _most_columns(problem):
        return 0.0
    probe = _sampled(problem)._replace(
        outcome=Outcome(_TOL), max_iter=_MAX_ITER, max_nonzero=None, relaxes=False
    )
    k = _n_included(probe) * _per_column(probe)
    if not k or (freedom := probe.data.effective_rows - k - 1) < 1:
        return 0.0
    fits = solve_path(probe, np.array([alpha, 0.0]))
    last, least = (1 - fits["deviance_ratio"]).clip(0)
    least = max(least, _SEPARATED if fits["unbounded"][-1] else rules_for(problem.family).saturated)
    chance = least * k / freedom * special.fdtri(k, freedom, 1 - level)
    return float(1 - (least + chance) / last) if last > least + chance else 0.0


def _is_tall(problem: Problem) -> bool:
    return _n_included(problem) <= _most_columns(problem)


def _n_included(problem: Problem) -> int:
    return problem.data.n_columns - len(problem.penalty.excluded)


def _most_columns(problem: Problem) -> int:
    rows = min(problem.data.effective_rows, MOST_ROWS)
    return int(rows // (_ROWS_PER_COEFFICIENT * _per_column(problem)))


def _per_column(problem: Problem) -> int:
    """Count a column's coefficients. Several targets count once, as they may share their noise."""
    return 1 if problem.family == "gaussian" else problem.width


def _sampled(problem: Problem) -> Problem:
    """Cut a problem to the rows and columns of the test. Moments serve as they are."""
    data = problem.data.sample(MOST_ROWS) if isinstance(problem.data, Passes) else problem.data
    if not isinstance(data, Rows):
        return problem
    rows, X = spaced_rows(data, MOST_ROWS), data.X
    if not _is_tall(problem) or 0 < _n_included(problem) < data.n_columns:
        count = min(_most_columns(problem), _n_included(problem))
        columns = _widest(
            merged(X[spaced_rows(data, _RANKING_ROWS)]), count, problem.penalty.excluded
        )
        X = X[rows].merged()[:, columns] if isinstance(X, Stacked) else X[rows[:, None], columns]
        problem = problem._replace(penalty=select_penalty(problem.penalty, columns))
    elif len(rows) < data.n_rows:
        X = X[rows]
    y, weights, offset = (
        None if each is None else np.asfortranarray(each[rows])
        for each in (data.y, data.weights, data.offset)
    )
    return problem._replace(data=replace(data, X=X, y=y, weights=weights, offset=offset))


def _widest(X: Matrix, count: int, excluded: Integers) -> Integers:
    """Return the places of the columns whose values have the largest range."""
    ranges = X.max(axis=0).astype(np.float64) - X.min(axis=0)
    ranges = ranges if isinstance(ranges, np.ndarray) else ranges.toarray().ravel()
    order = np.argsort(-ranges, kind="stable")
    return np.sort(order[~np.isin(order, excluded)][:count])
