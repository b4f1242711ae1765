"""What the estimators share: their parameters, storing a fit whole, and predicting."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, MISSING, Field, dataclass, field, fields, make_dataclass
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from regfast._base.docstrings import documented
from regfast._base.specs import PenaltySpec
from regfast._base.types import Data, Doubles, Floats, Matrix, Names
from regfast._base.warnings import warn
from regfast._engine.dataset import Dataset, Rows, check_rows
from regfast._engine.families import AnyFamily
from regfast._engine.outcome import Outcome
from regfast._engine.prediction import check_new_rows, linear_predictor, row_predictor
from regfast._engine.problem import Problem
from regfast._input.arrays import as_floats, check_finite, is_dask, refuse_dask
from regfast._input.groups import with_groups
from regfast._input.labels import column_labels, feature_names
from regfast._input.parameters import Rule, check_parameters, rules_of
from regfast._input.penalty import check_penalty
from regfast._input.rows import as_columns, check_targets
from regfast._select.metrics import explained_share
from regfast._stream.chunks import Chunk, Chunks
from regfast._stream.lazy_prediction import row_wise, score_terms
from regfast._stream.sources import Source

_Model = TypeVar("_Model", bound="LinearModel")
PerTarget: TypeAlias = Any  # a number for one target, and one each for several


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def parameters(**special: Rule) -> Callable[[type[_Model]], type[_Model]]:
    """Give a class a constructor of the parameters that it lists, then those that its bases do.

    They are listed as in a dataclass. Each is checked by its `special` rule, or else by the one
    that its name has. A fitted attribute is listed as `name_: type = field(init=False)`, which
    only editors and type checkers see.
    """

    def decorate(cls: Any) -> Any:
        own = fields(dataclass(cls, init=False, repr=False, eq=False, match_args=False))
        # Dask would hash a dataclass by its fields, and miss its fit.
        del cls.__dataclass_fields__, cls.__dataclass_params__
        listed, rules = {each.name: each for each in own if not each.name.endswith("_")}, special
        for base in map(vars, cls.__mro__[1:]):
            listed |= {k: v for k, v in base.get("_parameters", {}).items() if k not in listed}
            rules = base.get("_rules", {}) | rules
        signature = [(name, each.type, each) for name, each in listed.items()]
        cls.__init__ = vars(make_dataclass(cls.__name__, signature))["__init__"]
        cls._parameters, cls._rules = listed, rules_of(cls, **rules) | rules
        return cls

    return decorate


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def estimator(**special: Rule) -> Callable[[type[_Model]], type[_Model]]:
    """Do as `parameters` does for a public class, and complete its docstring from its bases'."""

    def decorate(cls: type[_Model]) -> type[_Model]:
        cls.__module__ = "regfast"  # for pickles, which must outlast any private module
        return documented()(parameters(**special)(cls))

    return decorate


def as_csr(coefs: Data) -> Any:
    """Return coefficients in CSR form, of the kind that scikit-learn is set to give."""
    as_array = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if as_array else sparse.csr_matrix)(coefs)


class LinearModel(BaseEstimator):  # type: ignore[misc]
    """The base of every estimator. A subclass is an `@estimator` that gives `_solve`.

    Attributes
    ----------
    coef_ : ndarray of shape (p,) or (K, p)
        The coefficients B in the units of X, with a row for each target if there are several.
    intercept_ : float or ndarray of shape (K,)
        The intercept b of each target, or 0.0 without `fit_intercept`.
    kkt_ : float or ndarray of shape (K,)
        The worst relative violation of a column's optimality (KKT) condition, for each target.
    n_features_in_ : int
        The number of columns of X, p.
    feature_names_in_ : ndarray of shape (p,)
        Their names. It is set only if X was a data frame whose labels are strings.
    """

    _parameters: ClassVar[dict[str, Field[Any]]]
    _rules: ClassVar[dict[str, Rule]]
    _takes_dask: ClassVar[bool] = False  # otherwise the source of `_solve` is always `Rows`
    fit_intercept: bool

    coef_: Floats
    intercept_: PerTarget
    kkt_: PerTarget
    n_features_in_: int
    feature_names_in_: Names

    def _solve(self, source: Source, /) -> dict[str, Any]:
        """Check y, fit, and return the fitted attributes without setting any. None unsets one."""
        raise NotImplementedError

    def _fit(
        self, X: Data, y: Data, sample_weight: Data, offset: Data = None, /, **params: Any
    ) -> Self:
        check_parameters(type(self).__name__, self._rules, vars(self))
        source: Source
        if self._takes_dask and is_dask(X):
            source = Chunks(X, y, sample_weight, offset).check_y()
        else:
            refuse_dask(X, "X", type(self).__name__)
            source = check_rows(X, y, sample_weight, offset)
        return self._store(self._attributes(source, **params))

    def _attributes(self, source: Source, /, **params: Any) -> dict[str, Any]:
        """Return what `_solve` does, and the attributes that describe X."""
        names = feature_names(source.labels)
        fitted = self._solve(source, **params)
        return fitted | {"n_features_in_": source.n_columns, "feature_names_in_": names}

    def _pose(
        self,
        data: Dataset,
        penalty: PenaltySpec,
        family: AnyFamily = "gaussian",
        scaling: float = 0.0,
    ) -> Problem:
        """Return a problem for an estimator with `tol` and `max_iter`, and perhaps `n_jobs`."""
        settings = self.fit_intercept, self.max_iter, Outcome(self.tol)
        n_jobs = getattr(self, "n_jobs", None)
        return Problem(data, penalty, *settings, family, intercept_scaling=scaling, n_jobs=n_jobs)

    def _store(self, fitted: dict[str, Any]) -> Self:
        """Set the attributes of a fit. Only `partial_fit` includes moments, so others drop them."""
        fitted = {"_moments": None} | fitted
        state = vars(self) | fitted
        for name, value in fitted.items():
            if value is None:
                del state[name]
        # One assignment, so that an error or Ctrl-C leaves either the old model or the new.
        self.__dict__ = state
        return self

    def _shaped(
        self, coefs: Floats, intercepts: Floats, target_shape: tuple[int, ...] = ()
    ) -> dict[str, Any]:
        """Return `coef_` and `intercept_` from the `models` at one alpha."""
        # As in scikit-learn, one target drops the first axis, but a column y keeps the intercept's.
        intercept = intercepts[0] if target_shape else intercepts[0, 0]
        return {
            "coef_": coefs[0, 0] if intercepts.size == 1 else coefs[0],
            "intercept_": intercept if self.fit_intercept else 0.0,
        }

    def _dense_coefs(self) -> Floats:
        """Return `coef_`, which `sparsify` or the user may have replaced."""
        coefs = self.coef_.toarray() if hasattr(self.coef_, "toarray") else self.coef_
        return as_floats(coefs, "coef_")

    def _coefs_by_predictor(self) -> Matrix:
        """Return `coef_` as (predictors, p), or as (p,) for a model that predicts a vector."""
        coefs = self._dense_coefs()
        if coefs.ndim > 2 or not coefs.size:
            raise ValueError(f"coef_ must be a vector or a matrix, but it has shape {coefs.shape}.")
        return coefs if coefs.ndim else coefs[np.newaxis]

    def _intercepts(self, n_predictors: int) -> Floats | float:
        """Return `intercept_`, which the user may have replaced, as a number or a vector."""
        if isinstance(self.intercept_, float):  # as an array, 0.0 would widen float32 predictions
            return self.intercept_
        intercepts = as_floats(self.intercept_, "intercept_")
        if intercepts.size not in (1, n_predictors):
            raise ValueError(
                f"intercept_ has shape {intercepts.shape}, but it must be one number, or one for "
                f"each of the {n_predictors} row(s) of coef_."
            )
        return intercepts.ravel()

    def _linear_predictor(self, X: Data) -> Floats:
        if not hasattr(self, "coef_"):  # the full check takes as long as predicting a row
            check_is_fitted(self, "coef_")
        owner, coefs = type(self).__name__, self._coefs_by_predictor()
        intercepts = self._intercepts(math.prod(coefs.shape[:-1]))
        fitted_names = getattr(self, "feature_names_in_", None)
        matrix = check_new_rows(X, coefs.shape[-1], fitted_names, owner)
        names = feature_names(column_labels(X))
        if names is None and fitted_names is not None:
            warn(f"{owner} was fitted on named columns and X has no names, so they go by position.")
        if names is not None and fitted_names is None:
            warn(f"{owner} was fitted on unnamed columns, so those of X go by position.")
        if matrix.shape[0] == 1:
            eta = row_predictor(matrix, coefs, intercepts, names)
        else:
            eta = linear_predictor(matrix, coefs.T, intercepts, names)
        if np.isnan(eta).any():  # which is quicker to tell than it is for a wide coef_
            check_finite(self._dense_coefs(), "coef_")
            check_finite(np.asarray(intercepts), "intercept_")
        return eta

    def to_sklearn(self) -> Any:
        """Convert the fitted model, for tools such as ONNX, skops and MLflow.

        A model that was fitted with an offset has no counterpart, nor has `CoxRegression`, and
        either is a ValueError. `regfast.to_sklearn` converts a whole `Pipeline`.

        Returns
        -------
        estimator
            scikit-learn's class of the same name, with the same predictions. Fitting it again
            gives another model if this one used parameters that scikit-learn lacks.
        """
        from regfast._sklearn.export import to_sklearn  # which loads all of scikit-learn's models

        return to_sklearn(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. A parameter that the release which wrote the pickle lacked has its default."""
        defaults = {k: v.default for k, v in self._parameters.items() if v.default is not MISSING}
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@parameters()
class Penalised(LinearModel):
    """An estimator with the parameters by which regfast shapes a penalty."""

    _: KW_ONLY
    standardize: bool = False
    penalty_factor: Data = None
    lower: Data = None
    upper: Data = None

    def _penalty(self, source: Source, l1_ratio: float) -> PenaltySpec:
        """Check those parameters, and `positive` if the estimator has it."""
        shaping = l1_ratio, self.standardize, self.penalty_factor, self.lower, self.upper
        given = source.given if isinstance(source, Rows) else None
        positive = getattr(self, "positive", False)
        return check_penalty(
            source.n_columns, source.labels, *shaping, positive=positive, given=given
        )


@parameters()
class Grouped(Penalised):
    """An estimator whose L1 term may select groups of columns."""

    _is_multi_task: ClassVar[bool] = False

    _: KW_ONLY
    column_groups: Data = None
    group_ratio: float = 1.0

    def _penalty(self, source: Source, l1_ratio: float) -> PenaltySpec:
        if self.column_groups is not None and l1_ratio == 0:
            warn("column_groups shapes the L1 term, so it has no effect at an l1_ratio of 0.")
        penalty = super()._penalty(source, l1_ratio)
        grouping = self.column_groups, self.group_ratio, self._is_multi_task
        return with_groups(penalty, source.n_columns, source.labels, *grouping)


class LinearRegressor(MultiOutputMixin, RegressorMixin, LinearModel):  # type: ignore[misc]
    """A model of one or several targets whose prediction is the linear predictor."""

    @row_wise
    def predict(self, X: Data) -> Floats:
        """Predict the targets.

        Returns
        -------
        ndarray of shape (n,) or (n, K)
            `X @ coef_.T + intercept_`. Dask input gives a lazy array.
        """
        return self._linear_predictor(X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Measure the share of the variance of y that the predictions explain.

        Returns
        -------
        float
            R squared, or its plain mean over several targets.
        """
        if not is_dask(X):
            refuse_dask(y, "y")
            refuse_dask(sample_weight, "sample_weight")
            return float(super().score(X, y, sample_weight))
        shares, terms = score_terms(self, _squared_terms, X, y, sample_weight)
        errors, means, variances, rows = terms.swapaxes(0, 1)
        gaps = means - means[0]  # so that a constant has a variance of exactly zero
        total = shares @ (variances + np.square(gaps - shares @ gaps))
        return float(explained_share(shares @ errors, total, rows[:, 0].sum()).mean())


def _squared_terms(model: LinearRegressor, chunk: Chunk) -> Doubles:
    """Return the mean squared residual, mean, variance and row count of each target."""
    predictions = model.predict(chunk.X).reshape(chunk.X.shape[0], -1)
    Y = as_columns(check_targets(chunk.y, len(predictions)))
    if Y.shape != predictions.shape:
        raise ValueError(f"y has {Y.shape[1]} target(s), but the model has {predictions.shape[1]}.")
    origin = Y[0 if chunk.weights is None else chunk.weights.argmax()]
    shift = np.average(Y - origin, 0, chunk.weights)
    error, variance = (
        np.average(v**2, 0, chunk.weights) for v in (Y - predictions, Y - origin - shift)
    )
    return np.array([error, origin + shift, variance, np.full(len(origin), len(Y))])
