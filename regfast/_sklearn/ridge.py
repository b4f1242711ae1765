"""Drop-ins for scikit-learn's `Ridge`, `RidgeClassifier` and `ridge_regression`."""

import math
from dataclasses import KW_ONLY, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from regfast._base.docstrings import documented
from regfast._base.types import Data, Doubles, Integers
from regfast._engine.dataset import Rows, check_rows
from regfast._engine.fits import rounded_models
from regfast._engine.problem import Problem
from regfast._engine.ridge import fit_ridge, pose_ridge
from regfast._input.classes import number_labels
from regfast._input.parameters import ARRAY, NON_NEGATIVE, NONE, RULES, either, public
from regfast._input.penalty import check_target_alphas
from regfast._sklearn.classifier import LinearClassifier, check_labels, weigh_classes
from regfast._sklearn.estimator import LinearRegressor, Penalised, estimator, parameters
from regfast._sklearn.incremental import Incremental
from regfast._stream.lazy_prediction import row_wise
from regfast._stream.sources import Source, read, with_targets

_SPECIAL = {"alpha": either(NON_NEGATIVE, ARRAY), "max_iter": either(NONE, RULES["max_iter"])}


class Response(NamedTuple):
    """The numbers to regress on with their X, y as a scorer sees it, and what to keep of y."""

    source: Source
    y: Data  # None if the rows are not in memory
    attributes: dict[str, Any]

    def numbered(self) -> "Response":
        """Number any labels of a type that scikit-learn's splitters and metrics may refuse."""
        if self.y is None or self.y.dtype.kind in "biufU":
            return self
        numbers, classes = number_labels(self.y, len(self.y))
        attributes = self.attributes | {"classes_": np.arange(len(classes))}
        return self._replace(y=numbers.astype(np.intp), attributes=attributes)


class RidgeModel(Penalised):
    """The base of the ridge estimators. Each joins a way to read y with a way to choose alpha.

    Attributes
    ----------
    n_iter_ : ndarray of shape (K,)
        The iterations that each target took. A direct solve counts as one.
    """

    n_iter_: Integers

    def _read(self, source: Source) -> Response:
        raise NotImplementedError

    def _finish(self, problem: Problem, response: Response, alphas: Doubles) -> dict[str, Any]:
        """Fit each target at its alpha, and return the attributes."""
        fits = fit_ridge(problem, alphas)
        problem.outcome.report()
        return {
            **response.attributes,
            **self._shaped(*rounded_models(fits, problem), response.source.target_shape),
            "kkt_": fits["kkt"][0] if len(alphas) == 1 else fits["kkt"],
            # A direct solve counts as one iteration.
            "n_iter_": np.maximum(fits["n_iter"], 1).astype(np.int32),
        }


class RidgeOnTargets(LinearRegressor, RidgeModel):
    """Reads y as one or several targets."""

    _takes_dask = True

    def _read(self, source: Source) -> Response:
        source = with_targets(source)
        return Response(source, source.y if isinstance(source, Rows) else None, {})


@parameters()
class RidgeOnClasses(LinearClassifier, RidgeModel):
    """Reads y as classes, each of which becomes a target of -1 and 1. Two classes share one.

    Parameters
    ----------
    class_weight : dict or "balanced"
        A factor on the weights of each class's rows. "balanced" is inverse to their number.

    Attributes
    ----------
    coef_ : ndarray of shape (p,) or (K, p)
        The coefficients in the units of X: a vector for the second of two classes, else a row each.
    intercept_ : ndarray of shape (1,) or (K,)
        The intercept for each of those, or 0.0 without `fit_intercept`.
    """

    # If y had one column a label, what it held where a label did not apply.
    _absent = None

    _: KW_ONLY
    class_weight: Data = None

    def _read(self, source: Source) -> Response:
        assert isinstance(source, Rows)
        y = check_labels(source.y, source.n_rows, multilabel=True)
        absent = None
        if y.ndim == 2:
            classes, members = np.arange(y.shape[1]), y.T == 1
            absent = min(0, int(y.min()))
        else:
            classes, codes = np.unique(y, return_inverse=True)
            members = codes == np.c_[np.arange(len(classes)) if len(classes) > 2 else [1]]
        targets = np.asfortranarray(np.where(members, 1.0, -1.0).T)
        attributes = {"classes_": classes, "_absent": absent}
        weights = weigh_classes(self.class_weight, y, source.weights)
        return Response(replace(source, y=targets, weights=weights), y, attributes)

    @row_wise
    def predict(self, X: Data) -> NDArray[Any]:
        """Predict the class with the highest score, or every label with a positive one.

        Returns
        -------
        ndarray of shape (n,) or (n, K)
            One of `classes_` for each row or, if y had one column a label, such a matrix.
        """
        if self._absent is None:
            return super().predict(X)
        return np.where(self.decision_function(X) > 0, 1, self._absent)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@parameters(**_SPECIAL)
class _GivenAlpha(RidgeModel):
    """Fits at the alpha that the user gives.

    Parameters
    ----------
    alpha : float or array-like of shape (K,)
        The strength of the penalty, for all targets or for each. Zero is least squares.
    max_iter : int
        The most steps of conjugate gradients or, under bounds, checks of all columns. None is ten
        times the smaller side of X, and at least 1,000. A direct solve ignores it.
    tol : float
        The most by which a column may violate its optimality (KKT) condition, on a scale that is
        free of units. A direct solve is exact to rounding.
    solver : {"auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"}
        Has no effect: the method follows from the shape and storage of X.

    Attributes
    ----------
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    """

    alpha: Data = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: int | np.random.RandomState | None = None

    solver_: str = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model. Scaling `sample_weight` up weakens the penalty, as more rows would.

        Parameters
        ----------
        y : array-like of shape (n,) or (n, K)
            One or several targets. For a classifier, one class a row or one 0/1 column a label.
        """
        return self._fit(X, y, sample_weight)

    def _solve(self, source: Source, /) -> dict[str, Any]:
        response, penalty = self._read(source), self._penalty(source, 0.0)
        alphas = check_target_alphas(self.alpha, math.prod(response.source.target_shape))
        data = read(response.source)
        problem = pose_ridge(data, penalty, self.fit_intercept, self.tol, self.max_iter)
        fitted = self._finish(problem, response, alphas)
        is_sparse = isinstance(data, Rows) and not isinstance(data.X, np.ndarray)
        usual = "lbfgs" if self.positive else "sparse_cg" if is_sparse else "cholesky"
        return fitted | {"solver_": usual if self.solver == "auto" else self.solver}


@estimator()
class Ridge(RidgeOnTargets, _GivenAlpha, Incremental):
    """Least squares with an L2 penalty, in place of scikit-learn's `Ridge`.

    For each target it minimises, over b and B with `lower <= B <= upper`::

        sum_i w_i (y_i - b - x_i B)^2 + alpha * sum_j f_j * (s_j B_j)^2

    See Also
    --------
    RidgeCV : Chooses alpha by leave-one-out or on folds.
    ridge_path : Fits many alphas from one decomposition.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from regfast import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> round(Ridge(alpha=0.1).fit(X, y).score(X, y), 2)
    0.51
    """


@estimator()
class RidgeClassifier(RidgeOnClasses, _GivenAlpha):
    """Ridge regression on classes coded as -1 and 1, in place of scikit-learn's `RidgeClassifier`.

    Each class is a target of `Ridge`, and two classes share one. y holds one class a row, or one
    column a label, with 1 where it applies.

    See Also
    --------
    RidgeClassifierCV : Chooses alpha by leave-one-out or on folds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regfast import RidgeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> RidgeClassifier().fit(X, y).predict(X[[0, -1]]).tolist()
    [0, 2]
    """


@public(**_SPECIAL)
@documented(Ridge)
def ridge_regression(
    X: Data,
    y: Data,
    alpha: Data,
    *,
    sample_weight: Data = None,
    solver: str = "auto",
    max_iter: int | None = None,
    tol: float = 1e-4,
    verbose: int = 0,
    positive: bool = False,
    random_state: int | np.random.RandomState | None = None,
    return_n_iter: bool = False,
    return_intercept: bool = False,
    check_input: bool = True,
    standardize: bool = False,
    penalty_factor: Data = None,
    lower: Data = None,
    upper: Data = None,
) -> Any:
    """Return the coefficients of `Ridge`, in place of scikit-learn's `ridge_regression`.

    Parameters
    ----------
    verbose : int
        Has no effect.
    return_n_iter : bool
        Return `n_iter` too.
    return_intercept : bool
        Fit an intercept and return it. Otherwise the model has none.

    Returns
    -------
    coef : ndarray of shape (p,) or (K, p)
        The coefficients, with a row for each target if there are several.
    n_iter : ndarray of shape (K,)
        The iterations that each target took, only with `return_n_iter`.
    intercept : float or ndarray of shape (K,)
        The intercept of each target, only with `return_intercept`.

    Examples
    --------
    >>> from regfast import ridge_regression
    >>> ridge_regression([[1.0], [2.0]], [2.0, 4.0], alpha=5.0).round(6).tolist()
    [1.0]
    """
    model = Ridge(
        alpha,
        fit_intercept=return_intercept,
        max_iter=max_iter,
        tol=tol,
        positive=positive,
        standardize=standardize,
        penalty_factor=penalty_factor,
        lower=lower,
        upper=upper,
    )
    fitted = model._solve(check_rows(X, y, sample_weight))
    extras = [fitted["n_iter_"]] if return_n_iter else []
    if return_intercept:
        extras.append(np.squeeze(fitted["intercept_"])[()])
    return (fitted["coef_"], *extras) if extras else fitted["coef_"]
