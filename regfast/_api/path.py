"""A fitted regularisation path, and how it is made from the core's arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from regfast._api.display import Summarised, Summary, summarise_alphas
from regfast._api.grid import locate
from regfast._api.models import Legend, Models, target_labels
from regfast._api.plots import plot_path
from regfast._api.refits import Refits, make_refits
from regfast._base.docstrings import documented
from regfast._base.glossary import READING
from regfast._base.types import Data, Doubles, Floats, Integers, Names, Schema
from regfast._base.warnings import warn_of_convergence
from regfast._engine.baseline import Baseline, fit_baseline, survival_curves
from regfast._engine.families import AnyFamily, rules_for
from regfast._engine.fits import result_types
from regfast._engine.prediction import check_new_table, linear_predictor
from regfast._engine.problem import Problem
from regfast._engine.relaxation import GAMMAS, blend
from regfast._engine.trials import Trials
from regfast._input.arrays import refuse_dask
from regfast._input.classes import Classes, best_classes, probabilities
from regfast._input.labels import feature_names, other_labels, schema_of
from regfast._input.parameters import check_named
from regfast._input.rows import check_offset
from regfast._stream.lazy_prediction import row_wise

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

    from regfast._regfast_core import Fits


@documented(methods=READING)
@dataclass(frozen=True, eq=False, repr=False)
class Path(Summarised):
    """The models along a path of m falling alphas, as `fit_path` returns them.

    Attributes
    ----------
    alphas : ndarray of shape (m,)
        The strengths of the penalty.
    coefs : ndarray of shape (m, p), or (m, K, p) for K classes or targets
        The coefficients in the units of X, built anew on each access.
    sparse_coefs : scipy.sparse.csr_array of shape (m, p) or (m, K p)
        The same without their zeros, class after class.
    n_nonzero : ndarray of shape (m,)
        The number of nonzero coefficients, over all classes or targets.
    intercepts : ndarray of shape (m,), or (m, K) for K classes or targets
        The intercepts, or zeros without `fit_intercept`.
    kkt : ndarray of shape (m,)
        The worst violation of a column's optimality condition, relative to its L1 penalty.
    converged : ndarray of bool, of shape (m,)
        False where the fit fell short of `tol`, has no finite optimum, or is beyond what
        moments resolve.
    deviance_ratio : ndarray of shape (m,)
        The share of the null model's deviance that is explained on the training rows: for squared
        loss, R squared.
    n_features : int
        The number of columns, p.
    feature_names : ndarray of str, or None
        The column names of X, if it was a data frame whose labels are strings.
    has_offset : bool
        Whether the fit had an offset, so that predictions need one.
    family : str or object
        As it was given.
    classes : ndarray of shape (K,), or None
        The sorted labels, if y held classes. Binomial coefficients are those of the second.
    group_labels : ndarray of shape (G,), or None
        The labels in `column_groups`, in the order of their first columns.
    multi_task : bool
        Whether a column's K coefficients were penalised as one group.
    group_norms : ndarray of shape (m, G)
        The Euclidean norm of each group's coefficients.
    has_refit : ndarray of bool, of shape (m,), or None
        With `relax=True`, where the support has an unpenalised refit. It has none if it has more
        columns than the rows can determine, or if the optimum on it is at infinity.
    """

    __module__ = "regfast"

    alphas: Doubles
    intercepts: Floats
    kkt: Doubles
    converged: NDArray[np.bool_]
    deviance_ratio: Doubles
    n_features: int
    feature_names: Names | None
    has_offset: bool
    family: AnyFamily
    classes: Classes | None
    _other_labels: Names | None  # a frame's labels as text, if they were not strings
    # The coefficients in CSR form.
    _data: Floats
    _indices: Integers
    _indptr: Integers
    _baseline: Baseline | None = None  # of a Cox model
    group_labels: Names | None = None
    multi_task: bool = False
    _groups: Integers | None = None  # each column's place in `group_labels`
    _schema: Schema | None = None
    _target_names: Names | None = None
    # Of the columns that the core saw: those in `_kept`, or else all.
    _variances: Doubles | None = None
    _kept: Integers | None = None
    has_refit: NDArray[np.bool_] | None = None
    _refits: Refits | None = None

    @property
    def coefs(self) -> Floats:
        """The coefficients as a dense (m, p) or (m, K, p) array, built anew on each access."""
        return self.sparse_coefs.toarray().reshape(*self.intercepts.shape, self.n_features)

    @property
    def sparse_coefs(self) -> sparse.csr_array[Any, tuple[int, int]]:
        """The coefficients as a sparse (m, p) array, or (m, K p) with class after class."""
        shape = len(self.alphas), math.prod(self.intercepts.shape[1:]) * self.n_features
        return sparse.csr_array((self._data, self._indices, self._indptr), shape, copy=True)

    @property
    def n_nonzero(self) -> Integers:
        """The number of nonzero coefficients at each alpha, over all classes."""
        return np.diff(self._indptr)

    @property
    def group_norms(self) -> Doubles:
        """The (m, G) Euclidean norms of the groups' coefficients, over all classes or targets.

        Without `column_groups`, each column is a group.
        """
        return self._group_norms(self.sparse_coefs).toarray()

    def coef(self, alpha: Data = None, *, gamma: float = 1.0, interpolate: bool = False) -> Floats:
        """Return the coefficients, in the units of X.

        Returns
        -------
        ndarray of shape (p,), or (K, p) for K classes or targets
            Several alphas add a first axis.
        """
        return self._models("coef", alpha, interpolate, gamma).coef()

    def intercept(
        self, alpha: Data = None, *, gamma: float = 1.0, interpolate: bool = False
    ) -> Any:
        """Return the intercept.

        Returns
        -------
        float, or ndarray of shape (K,) for K classes or targets
            Several alphas add a first axis.
        """
        return self._models("intercept", alpha, interpolate, gamma).intercept()

    def table(
        self,
        alpha: Data = None,
        *,
        gamma: float = 1.0,
        interpolate: bool = False,
        nonzero: bool = True,
    ) -> DataFrame:
        """Return the intercept and the coefficients by name. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            Indexed by name, from "(intercept)" on. Its columns are "coef" and "coef_per_sd", which
            is that times the column's weighted standard deviation on the training rows. Before
            them come "alpha", "class" or "target", and "group", if there are several.
        """
        return self._models("table", alpha, interpolate, gamma).table("Path.table", nonzero)

    def active_groups(self, alpha: Data, *, interpolate: bool = False) -> Any:
        """Return the labels of the groups that have a nonzero coefficient.

        Returns
        -------
        ndarray, or a list with one for each of several alphas
            Without `column_groups`, the names of the columns, or else their numbers.
        """
        models = self._models("active_groups", alpha, interpolate)
        norms = self._group_norms(models.coefs)
        labels = self.feature_names if self.group_labels is None else self.group_labels
        active = norms.indices if labels is None else labels[norms.indices]
        return active if models.points.is_single else np.split(active, norms.indptr[1:-1])

    @row_wise
    def predict(
        self,
        X: Data,
        alpha: Data = None,
        *,
        offset: Data = None,
        gamma: float = 1.0,
        interpolate: bool = False,
    ) -> NDArray[Any]:
        """Return the mean response, the likeliest label, or a Cox model's relative risk.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for several alphas
            K targets add a last axis.
        """
        eta = self.decision_function(X, alpha, offset=offset, gamma=gamma, interpolate=interpolate)
        if self.classes is None:
            return rules_for(self.family).mean_response(eta)
        return self.classes[best_classes(self._by_class(eta))]

    @row_wise
    def predict_proba(
        self,
        X: Data,
        alpha: Data = None,
        *,
        offset: Data = None,
        gamma: float = 1.0,
        interpolate: bool = False,
    ) -> Floats:
        """Return the probabilities of `classes`.

        Returns
        -------
        ndarray of shape (n, K), or (n, k, K) for several alphas
        """
        if self.classes is None:
            raise ValueError(f"predict_proba needs classes, but the family is {self.family!r}.")
        eta = self.decision_function(X, alpha, offset=offset, gamma=gamma, interpolate=interpolate)
        return probabilities(self._by_class(eta))

    @row_wise
    def decision_function(
        self,
        X: Data,
        alpha: Data = None,
        *,
        offset: Data = None,
        gamma: float = 1.0,
        interpolate: bool = False,
    ) -> Floats:
        """Return the linear predictor, `offset + intercept + X @ coef`.

        Returns
        -------
        ndarray of shape (n,), or (n, k) for several alphas
            A multinomial or multi-task path adds a last axis of length K.
        """
        models = self._models("predict", alpha, interpolate, gamma)
        eta = self._predictors(models, X, offset)
        return eta[:, 0] if models.points.is_single else eta

    def predict_survival(
        self,
        X: Data,
        times: Data,
        alpha: Data = None,
        *,
        strata: Data = None,
        offset: Data = None,
        gamma: float = 1.0,
        interpolate: bool = False,
    ) -> Doubles:
        """Return the chances of outliving some times, under a Cox model.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n, p)
            Rows with the columns of the fit, in memory.

        Returns
        -------
        ndarray of shape (n, T), or (n, k, T) for several alphas
        """
        if self._baseline is None:
            raise ValueError(
                f"predict_survival needs a Cox model, but the family is {self.family!r}."
            )
        refuse_dask(X, "X", "predict_survival")
        models = self._models("predict_survival", alpha, interpolate, gamma)
        baseline = self._baseline.copy()
        by_gamma = {1.0: baseline["log_hazards"]} | (
            self._refits["log_hazards"] if self._refits else {}
        )
        if gamma not in by_gamma:
            raise ValueError(
                f"predict_survival needs a gamma in {GAMMAS}, for which the path holds a baseline "
                f"hazard, not {gamma}."
            )
        baseline["log_hazards"] = models.points.take(by_gamma[gamma])
        curves = survival_curves(baseline, self._predictors(models, X, offset), times, strata)
        return curves[:, 0] if models.points.is_single else curves

    def plot(
        self,
        ax: Axes | None = None,
        *,
        standardize: bool = False,
        against: str = "alpha",
        gamma: float = 1.0,
    ) -> Axes:
        """Draw the coefficients, or the norms of groups. This needs matplotlib.

        The ten whose effects per standard deviation are ever largest have a colour and a name.

        Parameters
        ----------
        against : {"alpha", "deviance"}
            What runs along the bottom: `alphas` on a log scale, or `deviance_ratio`.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_path(self, ax, standardize, against, gamma)

    def _models(self, method: str, alpha: Data, interpolate: bool, gamma: float = 1.0) -> Models:
        """Turn what a method was asked into coefficients. Every method reads the path here."""
        points = locate(f"Path.{method}", "alpha", self.alphas, alpha, interpolate)
        coefs, intercepts = self._relaxed(method, gamma)
        if gamma < 1 and self.has_refit is not None:
            _warn_without_refit(points.values[points.take(1.0 - self.has_refit) > 0], gamma)
        return Models(points, points.take(coefs), points.take(intercepts), self._legend())

    def _relaxed(self, method: str, gamma: float) -> tuple[Any, Floats]:
        """Return the CSR coefficients and the intercepts of all points at a gamma."""
        check_named(f"Path.{method}", gamma=gamma)
        coefs = self.sparse_coefs
        if gamma == 1:
            return coefs, self.intercepts
        if self._refits is None:
            raise ValueError(f"gamma={gamma} needs a path that was fitted with relax=True.")
        refits = sparse.csr_array(self._refits["csr"], coefs.shape)
        return blend(coefs, refits, gamma), blend(
            self.intercepts, self._refits["intercepts"], gamma
        )

    def _legend(self) -> Legend:
        by_class = self.classes is not None and self.intercepts.ndim > 1
        return Legend(
            self.n_features,
            self._other_labels if self.feature_names is None else self.feature_names,
            self._variances,
            self._kept,
            "class" if by_class else "target",
            self.classes if by_class else target_labels(self.intercepts, self._target_names),
            self._groups,
            self.group_labels,
        )

    def _predictors(self, models: Models, X: Data, offset: Data) -> Floats:
        """Return the (n, k) or (n, k, K) linear predictors of k models."""
        if self.has_offset and offset is None:
            raise ValueError("This path was fitted with an offset, so it needs one to predict.")
        columns = self.n_features, self.feature_names, self._other_labels, self._schema
        matrix = check_new_table(X, "Path", *columns)

        intercepts = models.intercepts
        coefs = models.coefs.reshape((intercepts.size, self.n_features)).tocsr()
        used = np.unique(coefs.indices)
        weights = coefs[:, used].toarray().T
        eta = linear_predictor(matrix, weights, intercepts.ravel(), self.feature_names, used)
        eta = eta.reshape(len(eta), *intercepts.shape)
        if offset is None:
            return eta
        return eta + check_offset(offset, len(eta), intercepts.shape[1:])[:, np.newaxis]

    def _group_norms(self, coefs: Any) -> sparse.csr_array[Any, tuple[int, int]]:
        """Return the norms of the groups in each row of some CSR coefficients."""
        m, columns = coefs.shape[0], coefs.indices % self.n_features
        count = self.n_features if self.group_labels is None else len(self.group_labels)
        groups = columns if self._groups is None else self._groups[columns]
        cells, places = np.unique(
            np.arange(m).repeat(np.diff(coefs.indptr)) * count + groups, return_inverse=True
        )
        norms = np.zeros(len(cells))
        np.hypot.at(norms, places, coefs.data)
        return sparse.csr_array((norms, np.divmod(cells, count)), (m, count))

    def _by_class(self, eta: Floats) -> Floats:
        return eta if rules_for(self.family).per_class else eta[..., np.newaxis]

    def _summary(self) -> Summary:
        facts = [] if self.family == "gaussian" else [f"family: {self.family}"]
        if self.classes is not None:
            facts.append(f"classes: {len(self.classes)}")
        elif self.intercepts.ndim > 1:
            facts.append(f"targets: {self.intercepts.shape[1]}")
        if self.group_labels is not None:
            facts.append(f"groups: {len(self.group_labels)}")
        if self.has_refit is not None:
            facts.append(f"refits: {np.count_nonzero(self.has_refit)}")
        return summarise_alphas(
            self,
            *facts,
            n_nonzero=(self.n_nonzero, 10, "d"),
            deviance_ratio=(self.deviance_ratio, 15, "z.4f"),
        )


def _warn_without_refit(alphas: Doubles | Integers, gamma: float) -> None:
    if len(alphas):
        warn_of_convergence(
            f"There is no refit at {len(alphas)} of these alphas, of which the largest is "
            f"{alphas.max():.4g}, so the penalised fit stands in for gamma={gamma}. The support "
            "has more columns than the rows can determine, or so many that the optimum is at "
            "infinity, as when they separate the classes. See has_refit, and use a larger alpha."
        )


def make_path(problem: Problem, path: Fits, targets: Names | None = None) -> Path:
    """Wrap the core's arrays, in the precision that X calls for."""
    coef_type, intercept_type = result_types(path, problem)
    has_trials = isinstance(problem.family, Trials)
    return Path(
        alphas=path["alphas"],
        intercepts=path["intercepts"].astype(intercept_type, copy=False),
        kkt=path["kkt"],
        converged=path["converged"] & ~path["unbounded"] & path.get("refits", path)["converged"],
        deviance_ratio=path["deviance_ratio"],
        n_features=problem.data.n_columns,
        feature_names=feature_names(problem.data.labels),
        has_offset=problem.data.has_offset,
        family="binomial" if has_trials else problem.family,
        classes=np.arange(2) if has_trials else problem.data.classes,
        _other_labels=other_labels(problem.data.labels),
        _data=path["data"].astype(coef_type, copy=False),
        _indices=path["indices"],
        _indptr=path["indptr"],
        _baseline=fit_baseline(problem, path) if rules_for(problem.family).is_survival else None,
        group_labels=problem.penalty.group_labels,
        multi_task=problem.penalty.multi_task,
        _groups=problem.penalty.groups,
        _schema=schema_of(problem.data.labels),
        _target_names=targets,
        _variances=path.get("variances"),
        _kept=path.get("kept"),
        has_refit=path.get("has_refit"),
        _refits=make_refits(problem, path) if "refits" in path else None,
    )
