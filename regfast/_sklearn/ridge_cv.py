"""Drop-ins for scikit-learn's `RidgeCV` and `RidgeClassifierCV`."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np

from regfast._base.specs import Splits
from regfast._base.types import Data, Floats
from regfast._base.warnings import warn
from regfast._engine.dataset import Dataset, Rows
from regfast._engine.fits import in_single_range
from regfast._engine.problem import Problem
from regfast._engine.ridge import pose_ridge
from regfast._input.parameters import ARRAY, NON_NEGATIVE, either
from regfast._input.penalty import check_alpha_values
from regfast._select.curve import choose
from regfast._sklearn.estimator import PerTarget, estimator, parameters
from regfast._sklearn.ridge import RidgeModel, RidgeOnClasses, RidgeOnTargets
from regfast._sklearn.ridge_search import REGRESSION_METRICS, RidgeSearch
from regfast._sklearn.routing import CrossValidated
from regfast._stream.sources import Source, read_split


@parameters(alphas=either(NON_NEGATIVE, ARRAY))
class _ChosenAlpha(CrossValidated, RidgeModel):
    """Scores each of the alphas, and fits all rows at the best.

    Parameters
    ----------
    alphas : float or array-like
        The candidates. Of those that tie, the first wins. Zero needs an explicit `cv`.
    scoring : str or callable
        A scikit-learn scorer or its name. None is minus the squared error for leave-one-out, and
        on folds R squared or, for classes, accuracy.
    cv : int, splitter, iterable of (train, test) pairs, or array-like of shape (n,)
        The folds: their number, a scikit-learn splitter, the rows of each, or a fold label a row.
        None is exact leave-one-out, which standardises by all rows. It is refused with `positive`,
        bounds, or a function as `penalty_factor`.
    store_cv_results : bool
        Keep `cv_results_`. Only for `cv=None`.

    Attributes
    ----------
    alpha_ : float or ndarray of shape (K,)
        The alpha that `rule` chose. It is an array only if each target has its own.
    best_score_ : float or ndarray of shape (K,)
        The held-out score at `alpha_`.
    cv_results_ : ndarray of shape (n, m) or (n, K, m)
        Each row's weight times its squared leave-one-out residual or, with `scoring`, its
        leave-one-out prediction. It is set only with `store_cv_results`.
    """

    alpha_per_target = False  # a parameter of the regressor alone

    alphas: Data = (0.1, 1.0, 10.0)
    _: KW_ONLY
    fit_intercept: bool = True
    scoring: Any = None
    cv: Any = None
    store_cv_results: bool = False
    rule: str = "min"
    positive: bool = False

    alpha_: PerTarget = field(init=False)
    best_score_: PerTarget = field(init=False)
    cv_results_: Floats = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose alpha by cross-validation, and fit all rows at it.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K)
            One or several targets. For a classifier, one class a row or one 0/1 column a label.
        **params : dict
            Keywords for the splitter and the scorer, such as `groups`. They need metadata routing.
        """
        return self._fit(X, y, sample_weight, given=X, metadata=params)

    def _solve(self, source: Source, /, **params: Any) -> dict[str, Any]:
        alphas = check_alpha_values(self.alphas, "alphas", allow_zero=self.cv is not None)
        response, penalty = self._read(source), self._penalty(source, 0.0)
        source, record = response.source, None
        metadata = self._route(
            source.weights if isinstance(source, Rows) else None, params["metadata"]
        )
        if self.cv is not None and self.store_cv_results:
            raise ValueError("store_cv_results keeps leave-one-out errors, so it needs cv=None.")
        if isinstance(source, Rows):
            data: Dataset = source.by_columns()
        else:
            data, splits = self._pool(source, metadata.split)
        problem = pose_ridge(data, penalty, self.fit_intercept)
        n, n_targets = data.n_rows, problem.width
        per_target = self.alpha_per_target and n_targets > 1
        frame = None if data.labels is None else params["given"]
        numbered = response.numbered()
        scored = response if callable(self.scoring) else numbered
        search = RidgeSearch(problem, scored, alphas, per_target, metadata, frame)

        if self.cv is None:
            self._check_closed_form(problem)
            record = np.empty((n, n_targets, len(alphas))) if self.store_cv_results else None
            if self.scoring is None:
                scores, se = search.by_squared_error(self.rule == "1se", record)
            else:
                scores, se = search.by_scorer(self._scorer(), record)
        else:
            if isinstance(source, Rows):
                splits = self._splits(source.matrix, numbered.y, source.weights, metadata)
            scores, se = search.on_folds(splits, self._metric(), self._scorer(), self.rule)

        if np.isnan(scores).all(axis=0).any():
            warn(
                "The score is NaN at every alpha, so the first alpha is used. R squared needs two "
                "test rows in each fold: try scoring='neg_mean_squared_error', or cv=None."
            )
        chosen = choose(alphas, -scores, se, self.rule)
        best_scores = scores[chosen, np.arange(len(chosen))]
        fitted = self._finish(problem, response, np.full(n_targets, alphas[chosen]))
        if record is not None:
            is_single = np.result_type(fitted["coef_"], fitted["intercept_"]) == np.float32
            dtype = np.float32 if is_single and in_single_range(record) else np.float64
            record = record.reshape(n, *source.target_shape, -1).astype(dtype, copy=False)
        return fitted | {
            "alpha_": alphas[chosen] if per_target else alphas[chosen].item(),
            "best_score_": best_scores if per_target else best_scores[0],
            "cv_results_": record,
        }

    def _pool(self, source: Source, keywords: dict[str, Any]) -> tuple[Dataset, Splits]:
        if self.cv is None:
            raise ValueError(
                "Leave-one-out needs the rows in memory. With Dask input, pass folds, such as cv=5."
            )
        if self._metric() not in REGRESSION_METRICS:
            raise ValueError(
                f"scoring={self.scoring!r} needs the rows of each fold in memory. With Dask input, "
                f"use {' or '.join(map(repr, REGRESSION_METRICS))}."
            )
        return read_split(source, "gaussian", self.cv, None, keywords)

    def _check_closed_form(self, problem: Problem) -> None:
        if problem.penalty.is_bounded:
            raise ValueError(
                "Leave-one-out has no closed form under positive, lower or upper, so these need "
                "an explicit cv, such as cv=5."
            )
        if problem.penalty.fold_factors:
            raise ValueError(
                "Leave-one-out cannot call penalty_factor without each row in turn, so a function "
                "needs an explicit cv, such as cv=5."
            )
        if self.rule == "1se" and self.scoring is not None:
            raise ValueError(
                "With cv=None a scorer gives one score for all rows, and no standard error. "
                "rule='1se' needs scoring=None or an explicit cv, such as cv=5."
            )
        if np.count_nonzero(problem.data.unit_weights) < 2:
            raise ValueError("Leave-one-out needs 2 rows with weight, but there is only 1 sample.")


@estimator()
class RidgeCV(RidgeOnTargets, _ChosenAlpha):
    """`Ridge` with alpha chosen by cross-validation, in place of scikit-learn's `RidgeCV`.

    It has the objective of `Ridge`. One decomposition, or one a fold, serves every alpha.

    Parameters
    ----------
    gcv_mode : {"auto", "svd", "eigen"}
        Has no effect: the decomposition follows from the shape of X.
    alpha_per_target : bool
        Choose an alpha for each column of y.

    See Also
    --------
    ridge_path : Keeps the fit and the errors at every alpha, on a grid made from the data.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import RidgeCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> RidgeCV(alphas=[0.01, 0.1, 1.0]).fit(X, y).alpha_
    0.01
    """

    _: KW_ONLY
    gcv_mode: str | None = None
    alpha_per_target: bool = False


@estimator()
class RidgeClassifierCV(RidgeOnClasses, _ChosenAlpha):
    """`RidgeClassifier` with a cross-validated alpha, in place of scikit-learn's class.

    Leave-one-out scores the squared error of the codes -1 and 1 by default. A number of folds is
    stratified. `class_weight` is worked out on all rows, and weights the scores too.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regfast import RidgeClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> RidgeClassifierCV(alphas=[0.1, 1.0, 10.0]).fit(X, y).alpha_
    1.0
    """
