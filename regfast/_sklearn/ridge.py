"""Drop-ins for scikit-learn's `Ridge`, `RidgeClassifier` and `ridge_regression`."""

import math
from dataclasses import KW_ONLY, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from regfast._base.types import Data, Doubles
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
    """The base of the ridge estimators. Each joins a way to read y with a way to choose alpha."""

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
    """Reads y as classes, each of which becomes a target of -1 and 1. Two classes share one."""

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
        """Return the best class or, if y had one column a label, such a matrix."""
        if self._absent is None:
            return super().predict(X)
        return np.where(self.decision_function(X) > 0, 1, self._absent)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@parameters(**_SPECIAL)
class _GivenAlpha(RidgeModel):
    """Fits at the alpha that the user gives."""

    alpha: Data = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    copy_X: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    solver: str = "auto"
    positive: bool = False
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Fit the model. Scaling `sample_weight` up weakens the penalty, as more rows would."""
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

    Parameters
    ----------
    alpha : float or array of shape (targets,)
        The strength of the penalty. Zero is least squares.
    fit_intercept : bool
    max_iter : int, optional
        The most steps of conjugate gradients or, under bounds, checks of all columns.
    tol : float
        The largest relative violation of a column's optimality condition.
    positive : bool
        Allow no negative coefficients.
    standardize : bool
        Make s_j the weighted standard deviation of column j, not 1. The coefficients stay in
        the units of X.
    penalty_factor, lower, upper : float, array of shape (p,) or Series, optional
        The factors f_j, used as given, and the bounds. A Series is matched to columns by label.
    solver, copy_X, random_state
        Checked, with no effect: the library picks its method, and never writes to its input.

    Attributes
    ----------
    coef_ : ndarray of shape (p,) or (targets, p)
    intercept_ : float or ndarray of shape (targets,)
    kkt_ : float or ndarray of shape (targets,)
        The worst violation of a column's optimality condition, on the scale of `tol`.
    n_iter_ : ndarray of shape (targets,)
    solver_ : str
        `solver`, or for "auto" the name that scikit-learn would report.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X was a data frame whose labels are strings.
    """


@estimator()
class RidgeClassifier(RidgeOnClasses, _GivenAlpha):
    """Ridge regression on classes coded as -1 and 1, in place of scikit-learn's `RidgeClassifier`.

    y holds one class a row, or one column a label, with 1 where it applies. The other parameters
    and attributes are those of `Ridge`, with one target a class, or a single one for two classes.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        A factor on the weights of each class. "balanced" is inverse to its number of rows.

    Attributes
    ----------
    classes_ : ndarray
    """


@public(**_SPECIAL)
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

    `Ridge` describes the parameters that are not below.

    Parameters
    ----------
    return_n_iter : bool
    return_intercept : bool
        Fit an intercept and return it. Otherwise the model has none.
    verbose, check_input
        Checked, with no effect.

    Returns
    -------
    coef : ndarray of shape (p,) or (targets, p)
    n_iter : ndarray of shape (targets,), if `return_n_iter`
    intercept : float or ndarray of shape (targets,), if `return_intercept`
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
