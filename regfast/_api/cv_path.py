"""The function that cross-validates a regularisation path."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from regfast._api.cv_result import CVPath, make_cv_path, with_gammas
from regfast._api.fit_path import fit_path
from regfast._api.models import target_names
from regfast._base.docstrings import documented
from regfast._base.progress import Progress
from regfast._base.types import Data
from regfast._engine.dataset import Rows
from regfast._engine.families import ANY_FAMILY, AnyFamily, rules_for
from regfast._engine.outcome import Outcome
from regfast._engine.problem import Problem
from regfast._engine.solve import check_not_empty
from regfast._engine.trials import read_trials
from regfast._input.factor_function import Given
from regfast._input.groups import with_groups
from regfast._input.parameters import (
    CALLABLE,
    FRACTION,
    GENERATOR,
    NONE,
    RULES,
    either,
    options,
    public,
)
from regfast._input.penalty import check_alphas, check_penalty
from regfast._select.curve import degrees_of_freedom
from regfast._select.cv_grid import extend_grid, validate_grid
from regfast._select.metrics import METRICS
from regfast._select.scoring import check_scoring, check_without_rows
from regfast._select.unseen import read_folds
from regfast._stream.sources import describe_cv, open_source, with_response


@public(
    family=ANY_FAMILY,
    eps=either(NONE, FRACTION),
    scoring=either(NONE, options(*METRICS), CALLABLE),
    random_state=either(RULES["random_state"], GENERATOR),
)
@documented(fit_path)
def cv_path(
    X: Data,
    y: Data = None,
    *,
    cv: Any = 5,
    groups: Data = None,
    random_state: Any = None,
    scoring: str | Callable[..., Any] | None = None,
    keep: bool = False,
    family: AnyFamily = "gaussian",
    l1_ratio: float = 1.0,
    alphas: Data = 100,
    eps: float | None = None,
    sample_weight: Data = None,
    offset: Data = None,
    fit_intercept: bool = True,
    standardize: bool = False,
    penalty_factor: Data = None,
    lower: Data = None,
    upper: Data = None,
    column_groups: Data = None,
    group_ratio: float = 1.0,
    multi_task: bool = False,
    relax: bool = False,
    max_nonzero: int | None = None,
    tol: float = 1e-4,
    max_iter: int = 1000,
    n_jobs: int | None = None,
    progress: bool | str = "auto",
) -> CVPath:
    """Fit a path on all rows, and measure its error at each alpha by cross-validation.

    The objective is that of `fit_path`. The mean and the standard error weight each fold by the
    weight of its test rows.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n, p)
        One row a sample and one column a feature. It may also be a Dask array or frame, or a list
        of `Moments` in place of X and y. Each of those is one fold, unless `cv` splits the list in
        another way than by a count. Text and categorical columns are factors, as in `fit_path`.
    cv : int, splitter, iterable of (train, test) pairs, or array of shape (n,)
        A count of consecutive folds, a scikit-learn splitter, its splits, or one fold label a
        row. A count stratifies classes, and a Cox model's events.
    groups : array of shape (n,), optional
        A label for each row, which is passed to the splitter. See `column_groups` for columns.
    random_state : int, RandomState or Generator, optional
        Shuffles a count of folds, as `KFold` or `StratifiedKFold` does with `shuffle=True`.
    scoring : str or callable, optional
        "deviance", which is the default and for squared loss is called "mse"; "mse" or "mae", of
        the mean response or the probabilities; for classes "accuracy" or "roc_auc", stored as 1
        minus the score. A Cox model takes "concordance", which is stored likewise.
        A callable returns a loss from `(y, predictions)` on a fold's test rows, and also gets
        their weights as `sample_weight` if the fit has any. For classes it gets the labels, and
        the probability of the second class (binomial) or of each (multinomial).
    keep : bool
        Store the out-of-fold linear predictors as `held_out`. The rows must be in memory.
    eps : float, optional
        The last alpha of an automatic grid over its first. By default the grid starts as that of
        `fit_path`, and grows while the error still falls or a smaller penalty promises a lower one.
    multi_task : bool
        Put a column's K coefficients in one group, for the multinomial family or for K columns of y
        under squared loss. A row's "mse" or "mae" is then the sum over its targets.
    relax : bool
        Also fit each support without the penalty, and choose the gamma that blends the two fits.
    max_nonzero : int, optional
        End the grid before the fit on all rows has more nonzero coefficients than this.

    Returns
    -------
    CVPath
        The errors, the chosen alphas and the path on all rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import cv_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = cv_path(X, y, cv=10)
    >>> result.predict(X, rule="1se").shape
    (442,)
    """
    given = Given(X, y, sample_weight, offset)
    family, y, sample_weight = read_trials(family, y, sample_weight)
    source = open_source(
        "cv_path", X, y, sample_weight, offset, groups, family=family, in_folds=True
    )
    source = with_response(source, family, "cv_path", multi_task=multi_task)
    p, labels = source.n_columns, source.labels
    penalty = check_penalty(
        p, labels, l1_ratio, standardize, penalty_factor, lower, upper, given=given
    )
    penalty = with_groups(penalty, p, labels, column_groups, group_ratio, multi_task)
    grid = check_alphas(alphas)
    scoring = rules_for(family).deviance_names[0] if scoring is None else scoring
    if not isinstance(source, Rows):
        check_without_rows(scoring, family)
        if keep:
            raise ValueError("keep=True needs the rows in memory, not Moments or Dask input.")
    keywords = {} if groups is None else {"groups": groups}
    data, splits = read_folds(source, family, cv, X, keywords, random_state)
    outcome = Outcome(tol)
    problem = Problem(data, penalty, fit_intercept, max_iter, outcome, family, n_jobs, max_nonzero)
    problem = problem._replace(relaxes=bool(relax))
    error = check_scoring(scoring, problem)

    with Progress(progress, "cv_path") as bar:
        result = validate_grid(problem, splits, error, grid, eps, bar, keep=bool(keep))
        check_not_empty(result["path"])
        dof = degrees_of_freedom(splits, result["held_out"], data.unit_weights)
        if eps is None and isinstance(grid, int):
            extend_grid(result, problem, splits, error, grid, dof, bar)
    folds = describe_cv(source, family, cv, is_shuffled=random_state is not None)
    validated = make_cv_path(
        problem, result, result["held_out"], dof, scoring, folds, target_names(y)
    )
    outcome.report()
    return with_gammas(validated, result, dof) if relax else validated
