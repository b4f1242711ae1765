"""Drop-ins for scikit-learn's `lasso_path` and `enet_path`."""

import math
from types import SimpleNamespace
from typing import Any

from regfast._base.docstrings import documented
from regfast._base.types import Data
from regfast._engine.dataset import check_rows
from regfast._engine.fits import rounded_models
from regfast._engine.outcome import Outcome
from regfast._engine.problem import Problem
from regfast._engine.solve import solve_path
from regfast._input.groups import with_groups
from regfast._input.parameters import NONE, RULES, check_named, either, options, public
from regfast._input.penalty import check_alphas, check_penalty
from regfast._sklearn.drop_in import check_precompute, check_start, progress_bar
from regfast._stream.sources import read, with_targets

# What `**params` may hold, and the defaults.
_PARAMS = {
    "tol": 1e-4,
    "max_iter": 1000,
    "sample_weight": None,
    "random_state": None,
    "selection": "cyclic",
    "do_screening": True,
    "early_stopping": True,
    "check_input": True,
}
_ALPHAS = either(RULES["alphas"], NONE, options("warn"))


@public(alphas=_ALPHAS)
@documented()
def enet_path(
    X: Data,
    y: Data,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Data = "warn",
    precompute: Data = "auto",
    Xy: Data = None,
    copy_X: bool = True,
    coef_init: Data = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    check_input: bool = True,
    standardize: bool = False,
    penalty_factor: Data = None,
    lower: Data = None,
    upper: Data = None,
    column_groups: Data = None,
    group_ratio: float = 1.0,
    **params: Any,
) -> tuple[Any, ...]:
    """Fit an elastic-net path with no intercept, in place of scikit-learn's `enet_path`.

    The objective is that of `fit_path`. Several targets share the multi-task penalty.

    Parameters
    ----------
    eps : float
        The last alpha of an automatic grid over its first.
    n_alphas : int
        The length of that grid, if `alphas` is unset. The default stands for 100.
    alphas : int or array-like
        The values, or the length of an automatic grid. The default, like None, leaves it unset.
    Xy : array-like of shape (p,) or (p, K)
        Has no effect: the solver forms its own products.
    coef_init : array-like of shape (p,) or (K, p)
        Where to start at the first alpha.
    return_n_iter : bool
        Return `n_iters` too.
    **params : dict
        `tol` (1e-4), `max_iter` (1000) and `sample_weight`, as in `fit_path`. `random_state`,
        `selection`, `do_screening` and `early_stopping` are accepted, and have no effect.

    Returns
    -------
    alphas : ndarray of shape (m,)
        The alphas, falling.
    coefs : ndarray of shape (p, m) or (K, p, m)
        The coefficients at each, with a first axis if y has K columns.
    dual_gaps : ndarray of shape (m,)
        The duality gap at each.
    n_iters : list of int
        The checks of all columns at each, only with `return_n_iter`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import enet_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> alphas, coefs, gaps = enet_path(X, y - y.mean(), alphas=20)
    >>> coefs.shape
    (10, 20)
    """
    return _fit("enet_path", **locals())


@public(alphas=_ALPHAS)
@documented(enet_path)
def lasso_path(
    X: Data,
    y: Data,
    *,
    eps: float = 1e-3,
    n_alphas: int | str = "deprecated",
    alphas: Data = "warn",
    precompute: Data = "auto",
    Xy: Data = None,
    copy_X: bool = True,
    coef_init: Data = None,
    verbose: bool | int = False,
    return_n_iter: bool = False,
    positive: bool = False,
    standardize: bool = False,
    penalty_factor: Data = None,
    lower: Data = None,
    upper: Data = None,
    column_groups: Data = None,
    group_ratio: float = 1.0,
    **params: Any,
) -> tuple[Any, ...]:
    """Fit a lasso path with no intercept, in place of scikit-learn's `lasso_path`.

    This is `enet_path` at `l1_ratio=1`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import lasso_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> alphas, coefs, gaps = lasso_path(X, y - y.mean(), alphas=[1.0, 0.1])
    >>> (coefs != 0).sum(axis=0).tolist()
    [3, 7]
    """
    return _fit("lasso_path", l1_ratio=1.0, **locals())


def _fit(owner: str, params: dict[str, Any], **named: Any) -> tuple[Any, ...]:
    """Fit at the `named` arguments of a call, and those in its `params`."""
    if unexpected := params.keys() - _PARAMS.keys():
        raise ValueError(f"{owner} does not take {sorted(unexpected)}.")
    check_named(owner, **{name: value for name, value in params.items() if name in RULES})
    given = SimpleNamespace(**_PARAMS | named | params)
    source = with_targets(rows := check_rows(given.X, given.y, given.sample_weight))
    check_precompute(given.precompute, source, fit_intercept=False)
    k, p, alphas = math.prod(source.target_shape), source.n_columns, given.alphas
    start = None if given.coef_init is None else check_start(given.coef_init, "coef_init", k, p)
    shaping = given.l1_ratio, given.standardize, given.penalty_factor, given.lower, given.upper
    penalty = check_penalty(p, source.labels, *shaping, positive=given.positive, given=rows.given)
    penalty = with_groups(penalty, p, source.labels, given.column_groups, given.group_ratio, k > 1)
    if alphas is None or isinstance(alphas, str):
        alphas = 100 if given.n_alphas == "deprecated" else given.n_alphas
    problem = Problem(read(source), penalty, False, given.max_iter, Outcome(given.tol))
    with progress_bar(given.verbose, owner) as bar:
        path = solve_path(problem, check_alphas(alphas), given.eps, bar, start=start)
    problem.outcome.report()
    coefs = rounded_models(path, problem)[0].transpose(1, 2, 0)
    result = path["alphas"], coefs.reshape(*source.target_shape, p, -1), path["dual_gaps"]
    return (*result, path["n_iter"].tolist()) if given.return_n_iter else result
