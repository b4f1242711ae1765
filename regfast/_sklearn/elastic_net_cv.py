"""Drop-ins for scikit-learn's `ElasticNetCV` and `LassoCV`."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np

from regfast._api.cv_result import CVPath, make_cv_path
from regfast._base.specs import FoldSpec
from regfast._base.types import Data, Doubles, Floats
from regfast._engine.dataset import Rows
from regfast._engine.fits import in_single_range
from regfast._engine.solve import validate_paths
from regfast._input.parameters import ARRAY, RULES, either
from regfast._input.penalty import check_alphas
from regfast._select.curve import check_standard_error, choose, degrees_of_freedom
from regfast._select.cv_grid import check_grid_end, stretch_grid
from regfast._select.unseen import read_folds
from regfast._sklearn.drop_in import check_l1_ratios, check_precompute, progress_bar, with_vector
from regfast._sklearn.estimator import Grouped, LinearRegressor, estimator, parameters
from regfast._sklearn.path_functions import enet_path, lasso_path
from regfast._sklearn.routing import Splitting
from regfast._stream.sources import Source, describe_cv, with_response, with_targets


@parameters()
class ChosenPenalty(Splitting, LinearRegressor, Grouped):
    """Cross-validates a path for each l1_ratio, and keeps the best point of the best path.

    Parameters
    ----------
    l1_ratio : float or array-like
        The candidates for the L1 share of the penalty, from 0 (ridge) to 1 (lasso). The one that
        reaches the least error wins, and the first of any that tie.
    eps : float
        The last alpha of an automatic grid over its first. The fit warns if the error is still
        falling materially at that end, or useful columns have yet to enter. At an l1_ratio of 0
        the grid is stretched further down instead.
    alphas : int or array-like
        The candidates, or the length of a geometric grid that starts where no column is in.
    cv : int, splitter, iterable of (train, test) pairs, or array-like of shape (n,)
        The folds: their number, a scikit-learn splitter, the rows of each, or a fold label a row.
        None is 5 consecutive folds. Each fold counts alike in the mean of the squared errors.

    Attributes
    ----------
    alpha_ : float
        The alpha that `rule` chose.
    alphas_ : ndarray of shape (m,) or (l1_ratios, m)
        The candidates, falling. Several automatic grids have a row each.
    mse_path_ : ndarray of shape (l1_ratios, m, folds), without any axis of length 1
        The held-out mean squared errors, averaged over any targets. A fold whose test rows have
        no weight has NaN, and does not count.
    cv_path_ : CVPath
        The errors, summed over any targets, and the models along the path that won.
    kkt_ : float
        The worst relative violation of an optimality (KKT) condition at `alpha_`.
    dual_gap_ : float
        The duality gap at `alpha_`, which bounds how far the objective is above its minimum.
    n_iter_ : int
        The checks of all columns along the path on all rows, down to `alpha_`.
    """

    _takes_dask = True

    _: KW_ONLY
    eps: float = 1e-3
    alphas: Data = 100
    fit_intercept: bool = True
    max_iter: int = 1000
    tol: float = 1e-4
    copy_X: bool = True
    cv: Any = None
    verbose: bool | int = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    selection: str = "cyclic"
    rule: str = "min"

    alpha_: float = field(init=False)
    alphas_: Doubles = field(init=False)
    mse_path_: Floats = field(init=False)
    cv_path_: CVPath = field(init=False)
    kkt_: float = field(init=False)
    dual_gap_: float = field(init=False)
    n_iter_: int = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty by cross-validation, and keep its fit on all rows.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K)
            The target or, in a multi-task model, one column for each of K targets.
        **params : dict
            Keywords for the splitter, such as `groups`. They need metadata routing.
        """
        return self._fit(X, y, sample_weight, **params)

    def _solve(self, source: Source, /, **params: Any) -> dict[str, Any]:
        y_type = getattr(source.y, "dtype", None) if isinstance(source, Rows) else None
        source = self._check_data(with_targets(source))
        penalty, grid = self._penalty(source, 1.0), check_alphas(self.alphas)
        l1_ratios = check_l1_ratios(getattr(self, "l1_ratio", 1.0), "l1_ratio")
        X, weights = (source.X, source.weights) if isinstance(source, Rows) else (None, None)
        data, splits = read_folds(
            source, "gaussian", self.cv, X, self._route(weights, params).split
        )
        problem = self._pose(data, penalty)
        with progress_bar(self.verbose, type(self).__name__) as bar:
            results = validate_paths(problem, FoldSpec(splits, l1_ratios), grid, self.eps, bar)
            if isinstance(grid, int):
                # scikit-learn has no automatic grid for ridge, so this one need not end at eps.
                for ridge in np.flatnonzero(l1_ratios == 0):
                    results[ridge] = stretch_grid(
                        results[ridge], problem.at_l1_ratio(0), splits, bar
                    )

        alike = np.sign(results[0]["held_out"])
        dof = degrees_of_freedom(splits, alike, data.unit_weights)
        if self.rule == "1se":
            check_standard_error(dof)
        folds = describe_cv(source, "gaussian", self.cv)
        curves = [make_cv_path(problem, result, alike, dof, "mse", folds) for result in results]
        winner = int(np.argmin([np.nanmin(curve.mean) for curve in curves]))
        l1_ratio, curve, path = l1_ratios[winner], curves[winner], results[winner]["path"]
        problem.outcome.report()
        if isinstance(grid, int):
            if l1_ratio > 0:
                check_grid_end(problem.at_l1_ratio(l1_ratio), path, curve.mean, curve.se, self.eps)
            grid = np.array([each.alphas for each in curves]) if curves[1:] else curve.alphas.copy()

        k = int(choose(curve.alphas, curve.mean, curve.se, self.rule))
        coefs = curve.path.sparse_coefs[k : k + 1].toarray().reshape(1, problem.width, -1)
        errors = np.squeeze([each.fold_errors for each in curves]) / problem.width
        if coefs.dtype == y_type == np.float32 and in_single_range(errors):
            errors = errors.astype(np.float32)
        return {
            **self._shaped(coefs, curve.path.intercepts[k].reshape(1, -1), problem.per_row),
            "alpha_": curve.alphas[k],
            "l1_ratio_": l1_ratio if hasattr(self, "l1_ratio") else None,
            "alphas_": grid,
            "mse_path_": errors,
            "cv_path_": curve,
            "kkt_": curve.path.kkt[k],
            "dual_gap_": coefs.dtype.type(path["dual_gaps"][k]),
            "n_iter_": int(path["n_iter"][: k + 1].sum()),
        }

    def _check_data(self, source: Source) -> Source:
        raise NotImplementedError


@parameters()
class _OneTarget(ChosenPenalty):
    """A search whose y is a vector.

    Attributes
    ----------
    coef_ : ndarray of shape (p,)
        The coefficients at `alpha_`, in the units of X.
    intercept_ : float
        The intercept at `alpha_`, or 0.0 without `fit_intercept`.
    """

    _: KW_ONLY
    precompute: Data = "auto"
    positive: bool = False

    def _check_data(self, source: Source) -> Source:
        owner = type(self).__name__
        if source.target_shape > (1,):
            raise ValueError(
                f"{owner} takes one target, but y has {source.target_shape[0]} columns. Fit one "
                f"model a column, or use MultiTask{owner}."
            )
        source = with_vector(source)
        check_precompute(self.precompute, source, fit_intercept=self.fit_intercept)
        return with_response(source, "gaussian", owner)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


@estimator(l1_ratio=either(RULES["l1_ratio"], ARRAY))
class ElasticNetCV(_OneTarget):
    """`ElasticNet` with a cross-validated penalty, in place of scikit-learn's `ElasticNetCV`.

    It fits one target, with the objective of `ElasticNet`.

    Attributes
    ----------
    l1_ratio_ : float
        The candidate whose path reached the least error.

    See Also
    --------
    cv_path : The same search for any family, with a choice of scores.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import ElasticNetCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ElasticNetCV(l1_ratio=[0.5, 1.0], standardize=True).fit(X, y)
    >>> model.mse_path_.shape
    (2, 100, 5)
    """

    path = staticmethod(enet_path)

    _: KW_ONLY
    l1_ratio: Data = 0.5
    verbose: bool | int = 0

    l1_ratio_: float = field(init=False)


@estimator()
class LassoCV(_OneTarget):
    """`Lasso` with a cross-validated alpha, in place of scikit-learn's `LassoCV`.

    It fits one target, with the objective of `Lasso`. This is `ElasticNetCV` at `l1_ratio=1`.

    See Also
    --------
    cv_path : The same search for any family, with a choice of scores.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import LassoCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> LassoCV(rule="1se").fit(X, y).coef_.nonzero()[0].tolist()
    [1, 2, 3, 6, 8, 9]
    """

    path = staticmethod(lasso_path)
