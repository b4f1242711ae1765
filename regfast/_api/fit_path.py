"""The function that fits a regularisation path."""

from __future__ import annotations

from regfast._api.models import target_names
from regfast._api.path import Path, make_path
from regfast._base.docstrings import documented
from regfast._base.progress import Progress
from regfast._base.types import Data
from regfast._engine.families import ANY_FAMILY, AnyFamily
from regfast._engine.outcome import Outcome
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._engine.trials import read_trials
from regfast._input.factor_function import Given
from regfast._input.groups import with_groups
from regfast._input.parameters import FRACTION, NONE, either, public
from regfast._input.penalty import check_alphas, check_penalty
from regfast._stream.sources import open_source, read, with_response


@public(family=ANY_FAMILY, eps=either(NONE, FRACTION))
@documented()
def fit_path(
    X: Data,
    y: Data = None,
    *,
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
) -> Path:
    """Fit the lasso or the elastic net at each of a falling sequence of alphas.

    Each point minimises, over the intercept b and coefficients B with `lower <= B <= upper`::

        sum_i w_i loss(y_i, offset_i + b + x_i B) / sum_i w_i
        + alpha * sum_j f_j * (l1_ratio * |s_j B_j| + (1 - l1_ratio) / 2 * (s_j B_j)^2)

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n, p)
        One row a sample and one column a feature. It may also be a Dask array or frame, which stays
        out of memory, or `Moments` in place of X and y. A text or categorical column stands for
        one 0/1 column a level, named as in "zone[north]". A value that is given for that column,
        such as its penalty factor or its group, covers all its levels.
    y : array of shape (n,), or (n, K) with `multi_task`
        Numbers, labels of any one type, or counts and amounts that are not negative. If binomial,
        it may be an (n, 2) array of failures and successes. A Cox model takes `survival(...)`.
    family : "gaussian", "binomial", "multinomial", "poisson", "gamma", "cox" or a family object
        The objects are `Tweedie(power)`, `NegativeBinomial(theta)` and `Cox(ties)`.
        The loss is `(y - eta)^2 / 2`, or else the negative log-likelihood. A multinomial model has
        an intercept and coefficients for each of its K classes, all under the same penalty.
    alphas : int or array
        The values, in any order, or the length of a geometric grid that starts at the smallest
        alpha that keeps every penalised column out. A ridge grid starts where little of the fit
        is left, whatever the units of y.
    eps : float, optional
        The last alpha of that grid over the first: by default 1e-2 if n < p, else 1e-4, and
        less if an L2 term would still hold the fit back there.
    offset : array of shape (n,), or (n, K) for K classes or targets, optional
        A known term of each row's linear predictor. The path then needs one to predict.
    multi_task : bool
        Put a column's K coefficients in one group, for the multinomial family or for squared
        loss, which is then summed over the K columns of y.
    relax : bool
        Also fit each support without the penalty. The path's methods then take `gamma`.
    max_nonzero : int, optional
        End the path before the first point with more nonzero coefficients.
    progress : "auto" or bool
        Whether to show a progress bar. "auto" does after two seconds, in a terminal or notebook.

    Returns
    -------
    Path
        The model at each alpha.

    See Also
    --------
    cv_path : Also measures the held-out error, and chooses alpha.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import fit_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> path = fit_path(X, y, alphas=[1.0, 0.1])
    >>> path.n_nonzero.tolist()
    [3, 7]
    """
    given = Given(X, y, sample_weight, offset)
    family, y, sample_weight = read_trials(family, y, sample_weight)
    source = open_source("fit_path", X, y, sample_weight, offset, family=family)
    source = with_response(source, family, "fit_path", multi_task=multi_task)
    p, labels = source.n_columns, source.labels
    penalty = check_penalty(
        p, labels, l1_ratio, standardize, penalty_factor, lower, upper, given=given
    )
    penalty = with_groups(penalty, p, labels, column_groups, group_ratio, multi_task)
    grid = check_alphas(alphas)
    data, outcome = read(source, family), Outcome(tol)
    problem = Problem(data, penalty, fit_intercept, max_iter, outcome, family, n_jobs, max_nonzero)
    problem = problem._replace(relaxes=bool(relax))
    with Progress(progress, "fit_path") as bar:
        path = solve_path(problem, grid, eps, bar)
    outcome.report()
    return make_path(problem, path, target_names(y))
