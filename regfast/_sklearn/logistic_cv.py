"""A drop-in for scikit-learn's `LogisticRegressionCV`."""

from dataclasses import KW_ONLY, field
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils.metadata_routing import UNUSED, MethodMapping, process_routing

from regfast._base.types import Data, Doubles
from regfast._engine.dataset import Rows
from regfast._input.arrays import as_doubles, is_dask, refuse_dask
from regfast._input.classes import Classes
from regfast._input.parameters import ARRAY, BOOLEAN, NONE, RULES, either, options
from regfast._input.penalty import check_alpha_values
from regfast._input.rows import check_weights
from regfast._sklearn.drop_in import (
    SKLEARN,
    check_l1_ratios,
    default,
    progress_bar,
    solver_name,
)
from regfast._sklearn.estimator import estimator
from regfast._sklearn.logistic import PENALTY_NAMES, UNSET, LogisticModel
from regfast._sklearn.logistic_scores import named_score
from regfast._sklearn.logistic_search import LogisticSearch, Scoring
from regfast._sklearn.routing import CrossValidated, check_keywords
from regfast._stream.sources import Source

_DEFAULT_LENGTH = 10
_DEFAULT_CS = default(_DEFAULT_LENGTH, since_1_10="deprecated")


@estimator(
    Cs=either(RULES["alphas"], UNSET),
    l1_ratios=either(ARRAY, NONE, options("warn")),
    penalty=PENALTY_NAMES,
    use_legacy_attributes=either(BOOLEAN, options("warn", "deprecated")),
)
class LogisticRegressionCV(CrossValidated, LogisticModel):
    """`LogisticRegression` with a cross-validated penalty, in place of scikit-learn's class.

    It has the objective of `LogisticRegression`. The defaults are those of the installed
    scikit-learn, where "warn" and "deprecated" mean unset. None of them warns.

    Parameters
    ----------
    alphas : int or array-like
        The candidate strengths of the penalty, or the length of a geometric grid from 1e4 to 1e-4.
    Cs : int or array-like
        Another spelling: their reciprocals, or that length. Set at most one of the two.
    l1_ratios : array-like
        The candidates for the L1 share of the penalty, from 0 (ridge) to 1 (lasso). Unset, it is 0.
    cv : int, splitter, iterable of (train, test) pairs, or array-like of shape (n,)
        The folds: their number, a scikit-learn splitter, the rows of each, or a fold label a row.
        A number is stratified and not shuffled, and None is 5.
    penalty : {"l1", "l2", "elasticnet"}
        Another spelling, which takes precedence: an L1 share of 1, of 0, or as in `l1_ratios`.
    scoring : str or callable
        A scikit-learn scorer or its name, which `score` uses too. Unset, it is accuracy.
    refit : bool
        Fit all rows at the best candidate. If False, average the best model of each fold, which
        `rule="1se"` cannot do.
    use_legacy_attributes : bool
        True, the default before scikit-learn 1.10, lays the attributes out by class: `alpha_`, `C_`
        and `l1_ratio_` repeat for each row of `coef_`, `scores_` and `coefs_paths_` are dicts by
        label, `n_iter_` has a first axis of length 1, and the axes are (folds, Cs), then l1_ratios
        if that is an array. The shapes below are those for False.

    Attributes
    ----------
    alpha_ : float
        The chosen strength of the penalty.
    C_ : float
        Its reciprocal.
    l1_ratio_ : float
        The chosen L1 share.
    alphas_ : ndarray of shape (m,)
        The candidate strengths.
    Cs_ : ndarray of shape (m,)
        Their reciprocals.
    l1_ratios_ : ndarray of shape (l1_ratios,)
        The candidate L1 shares, or `[None]` if `l1_ratios` is not an array.
    scores_ : ndarray of shape (folds, l1_ratios, m)
        The held-out score of each candidate. Higher is better.
    coefs_paths_ : ndarray of shape (folds, l1_ratios, m, rows of coef_, p + fit_intercept)
        Each fold's coefficients at each candidate, followed by any intercept.
    n_iter_ : ndarray of shape (folds, l1_ratios, m)
        The checks of all columns in each of those fits.
    kkt_ : float
        The worst relative violation of an optimality (KKT) condition in the fit on all rows or,
        without one, in the averaged models.

    See Also
    --------
    cv_path : Searches a grid made from the data, and keeps the path sparse.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from regfast import LogisticRegressionCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegressionCV(Cs=[0.01, 1.0], use_legacy_attributes=False)
    >>> model.fit(X, y).C_
    1.0
    """

    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}

    _: KW_ONLY
    alphas: Data = _DEFAULT_LENGTH
    Cs: Data = _DEFAULT_CS
    l1_ratios: Data = default("warn", since_1_10=(0.0,))
    cv: Any = None
    penalty: str = "deprecated"
    scoring: Any = "warn"
    refit: bool = True
    use_legacy_attributes: bool | str = default("warn", since_1_10="deprecated")
    rule: str = "min"

    alphas_: Doubles = field(init=False)
    Cs_: Doubles = field(init=False)
    l1_ratios_: NDArray[Any] = field(init=False)
    # The types of these depend on `use_legacy_attributes`.
    alpha_: Any = field(init=False)
    C_: Any = field(init=False)
    l1_ratio_: Any = field(init=False)
    scores_: Any = field(init=False)
    coefs_paths_: Any = field(init=False)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty by cross-validation, and fit.

        Parameters
        ----------
        y : array-like of shape (n,)
            The class of each row, as labels of any one type that sorts.
        **params : dict
            Keywords for the splitter and the scorer, such as `groups`. They need metadata routing.
        """
        return self._fit(X, y, sample_weight, **params)

    def score(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> float:
        """Score the model as the search did.

        Parameters
        ----------
        y : array-like of shape (n,)
            The class of each row, as labels of any one type that sorts.
        **params : dict
            Keywords for the scorer. They need metadata routing.

        Returns
        -------
        float
            The score that `scoring` names.
        """
        keywords = check_keywords(self, "score", sample_weight, params)
        if get_config()["enable_metadata_routing"]:
            keywords = process_routing(self, "score", **keywords).scorer.score
        metric, scorer = self._metric(), self._scorer()
        if is_dask(X) and metric == "accuracy":
            return super().score(X, y, keywords.get("sample_weight"))
        for name, values in {"X": X, "y": y, **keywords}.items():
            refuse_dask(values, name, f"The scoring {metric!r}")
        if not isinstance(metric, str):
            return float(scorer(self, X, y, **keywords))
        eta = self._linear_predictor(X)
        if "sample_weight" in keywords:
            keywords = {**keywords, "sample_weight": check_weights(sample_weight, len(eta))}
        return named_score(metric, scorer, y, len(eta), self.classes_, keywords)(eta)

    def get_metadata_routing(self) -> Any:
        """Say where the keywords of `fit` and `score` go.

        Returns
        -------
        MetadataRouter
            The routes from `fit` to the splitter, and from both to the scorer.
        """
        routes = MethodMapping().add(caller="fit", callee="score")
        routes.add(caller="score", callee="score")
        return super().get_metadata_routing().add(scorer=self._scorer(), method_mapping=routes)

    def _metric(self) -> Any:
        return "accuracy" if self.scoring in (None, "warn") else self.scoring

    def _solve(self, source: Source, /, **params: Any) -> dict[str, Any]:
        if self.rule == "1se" and not self.refit:
            raise ValueError("rule='1se' chooses one C for all folds, so it needs refit=True.")
        (name, grid), l1_ratios = self._grid(), self._l1_ratios()
        alphas, Cs = _both_spellings(name, grid)
        assert isinstance(source, Rows)
        X, weights, data = source.matrix, source.weights, self._read_rows(source)
        problem = self._pose_classes(data, self._penalty(source, l1_ratios.max()))
        # From scikit-learn 1.10 on, `class_weight` weights the scores too.
        metadata = self._route(data.weights if SKLEARN >= (1, 10) else weights, params)
        assert data.classes is not None
        numbers = data.y.astype(np.intp)
        # scikit-learn's splitters refuse most other types of label.
        truth = data.classes[numbers] if data.classes.dtype.kind in "biufU" else numbers
        splits = self._splits(X, truth, data.weights, metadata)
        scoring = Scoring(self._metric(), self._scorer(), X, metadata)

        with progress_bar(self.verbose, type(self).__name__) as bar:
            search = LogisticSearch(problem, splits, Cs, l1_ratios, scoring, bar)
            if self.refit:
                fitted, places = search.refit(self.rule, bar)
            else:
                fitted, places = search.average()
        problem.outcome.report()

        alpha, C = _both_spellings(name, grid[places].mean())
        fitted |= {
            "classes_": data.classes,
            "alpha_": float(alpha),
            "C_": float(C),
            "alphas_": alphas,
            "Cs_": Cs,
            "l1_ratios_": l1_ratios if self._has_l1_ratios else np.array([None]),
            "scores_": search.scores,
            "coefs_paths_": search.paths,
            "n_iter_": search.n_iter,
            "solver_": solver_name(self.solver, l1_ratios.max(), source),
        }
        if self.use_legacy_attributes in (True, "warn"):
            fitted |= self._by_class(fitted, data.classes)
        return fitted

    def _grid(self) -> tuple[str, Doubles]:
        """Return the parameter that holds the candidates, and their values in its spelling."""
        has_alphas = ARRAY.accepts(self.alphas) or self.alphas != _DEFAULT_LENGTH
        if has_alphas and (ARRAY.accepts(self.Cs) or self.Cs not in (_DEFAULT_CS, "deprecated")):
            raise ValueError("alphas and Cs both set the candidates. Give one.")
        if not (has_alphas or UNSET.accepts(self.Cs)):
            return "Cs", _check_Cs(self.Cs)
        if isinstance(self.alphas, Integral):
            return "alphas", np.logspace(4, -4, int(self.alphas))
        return "alphas", check_alpha_values(self.alphas, "alphas").copy()

    @property
    def _has_l1_ratios(self) -> bool:
        return ARRAY.accepts(self.l1_ratios)

    def _l1_ratios(self) -> Doubles:
        if self.penalty == "elasticnet" and not self._has_l1_ratios:
            raise ValueError("penalty='elasticnet' needs the candidates in l1_ratios.")
        given = check_l1_ratios(self.l1_ratios if self._has_l1_ratios else 0.0, "l1_ratios")
        return np.array(self._under_penalty("l1_ratios", given.tolist()))

    def _by_class(self, fitted: dict[str, Any], classes: Classes) -> dict[str, Any]:
        """Return the attributes that `use_legacy_attributes` lays out otherwise."""

        def reordered(values: Doubles) -> Doubles:
            return values.swapaxes(1, 2) if self._has_l1_ratios else values[:, 0]

        keys, paths = classes[-len(fitted["coef_"]) :], reordered(fitted["coefs_paths_"])
        is_unset = self.refit and not self._has_l1_ratios
        return {
            "alpha_": np.full(len(keys), fitted["alpha_"]),
            "C_": np.full(len(keys), fitted["C_"]),
            "l1_ratio_": np.full(len(keys), None if is_unset else fitted["l1_ratio_"]),
            "scores_": {key: reordered(fitted["scores_"]).copy() for key in keys},
            "coefs_paths_": {key: paths[..., k, :] for k, key in enumerate(keys)},
            "n_iter_": reordered(fitted["n_iter_"])[np.newaxis],
        }


def _check_Cs(Cs: Data) -> Doubles:
    if isinstance(Cs, Integral):
        return np.logspace(-4, 4, int(Cs))
    values = as_doubles(Cs, "Cs")
    if values.ndim != 1 or not values.size or not (values > 0).all():
        raise ValueError(f"Cs must be a count or a vector of positive numbers, not {values}.")
    return values.copy()


def _both_spellings(name: str, values: Any) -> tuple[Any, Any]:
    """Return values of the parameter `name` as alphas and as Cs."""
    with np.errstate(divide="ignore", over="ignore"):
        inverses = 1 / np.abs(values)  # an alpha of -0.0 is no penalty either
    return (values, inverses) if name == "alphas" else (inverses, values)
