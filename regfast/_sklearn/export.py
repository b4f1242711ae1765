"""Our estimators as scikit-learn's own, for the tools that know a model by its class."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.base import BaseEstimator
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.validation import check_is_fitted

from regfast._base.docstrings import documented
from regfast._sklearn.offsets import OffsetScorer

# Those that scikit-learn's classes have too, with the same meaning.
_ATTRIBUTES = """
    coef_ intercept_ classes_ n_features_in_ feature_names_in_ n_iter_ solver_ dual_gap_ rank_
    singular_ alpha_ alphas_ l1_ratio_ l1_ratios_ mse_path_ best_score_ cv_results_ C_ Cs_ scores_
    coefs_paths_
""".split()  # noqa: SIM905
_OTHER_COUNTERPARTS = {
    "LinearSVC": svm.LinearSVC,
    "DropoutRegressor": linear_model.LinearRegression,
}
_GLMS = linear_model.PoissonRegressor, linear_model.GammaRegressor, linear_model.TweedieRegressor


@documented()
def to_sklearn(estimator: Any) -> Any:
    """Copy a fitted estimator, with scikit-learn's class in place of each of regfast's within it.

    The copy predicts as the original does, and needs no regfast. It is not for fitting again:
    parameters that scikit-learn lacks are left out. A model that was fitted with an offset has no
    counterpart, nor has `CoxRegression`, and either is a ValueError.

    Parameters
    ----------
    estimator : estimator
        One of regfast's, or one that holds some at any depth, such as a `Pipeline` or a search.

    Returns
    -------
    estimator
        The copy, which shares no arrays with the original.

    Examples
    --------
    >>> from regfast import Ridge, to_sklearn
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> pipeline = make_pipeline(StandardScaler(), Ridge()).fit([[0], [1], [3]], [0, 1, 2])
    >>> type(to_sklearn(pipeline)[-1]).__module__
    'sklearn.linear_model._ridge'
    """
    if not hasattr(estimator, "fit") or isinstance(estimator, type):
        raise TypeError(f"to_sklearn takes a fitted estimator, not {type(estimator).__name__}.")
    check_is_fitted(estimator)
    # `deepcopy` takes what its memo holds for an object to be the copy of it.
    memo: dict[int, Any] = {}
    _substitute(estimator, memo, set())
    return copy.deepcopy(estimator, memo)


to_sklearn.__module__ = "regfast"


def _public_class(thing: object) -> Any:
    """Return the class of ours from which an estimator derives, or None."""
    return next((cls for cls in type(thing).__mro__ if cls.__module__ == "regfast"), None)


def _substitute(thing: Any, memo: dict[int, Any], seen: set[int]) -> None:
    """Convert our estimators among containers, other estimators and scikit-learn's own objects."""
    if id(thing) in seen:
        return
    seen.add(id(thing))
    parts: Any = ()
    if isinstance(thing, BaseEstimator) and _public_class(thing):
        memo[id(thing)] = _convert(thing)
    elif isinstance(thing, OffsetScorer):  # No model that converts takes an offset.
        memo[id(thing)] = copy.deepcopy(thing.scorer)
    elif isinstance(thing, dict):
        parts = thing.values()
    elif isinstance(thing, (list, tuple)):
        parts = thing
    elif isinstance(thing, np.ndarray):
        parts = np.asarray(thing).flat if thing.dtype == object else ()
    elif isinstance(thing, BaseEstimator) or type(thing).__module__.startswith("sklearn."):
        parts = getattr(thing, "__dict__", {}).values()
    for part in parts:
        _substitute(part, memo, seen)
    if isinstance(thing, np.ma.MaskedArray):  # as in `cv_results_`. Its own copy ignores the memo.
        memo[id(thing)] = np.ma.array(copy.deepcopy(thing.data, memo), mask=thing.mask.copy())


def _convert(model: Any) -> Any:
    """Return the counterpart of one model, which may be an unfitted template in a search."""
    ours = _public_class(model)
    name = ours.__name__
    for method in "predict", "predict_proba", "decision_function":
        if getattr(type(model), method, None) is not getattr(ours, method, None):
            raise ValueError(
                f"{type(model).__name__} has its own {method}, which scikit-learn's class lacks."
            )
    kind = _OTHER_COUNTERPARTS.get(name) or getattr(linear_model, name, None)
    if kind is None:
        raise ValueError(
            f"scikit-learn has no counterpart of {name}. Its predictions are X @ coef_, plus any "
            "offset: serve those coefficients, or pickle the model."
        )
    if getattr(model, "has_offset_", False):
        raise ValueError(
            f"This {name} was fitted with an offset, which scikit-learn's cannot take, so it would "
            "predict something else. If the offset is a log exposure, fit y / exposure with "
            "sample_weight=exposure ** (2 - power), which is the exposure itself for Poisson. That "
            "model of rates converts."
        )
    plain = kind(**copy.deepcopy(_parameters(model, kind)))
    if not hasattr(model, "coef_"):
        return plain
    vars(plain).update(copy.deepcopy({k: v for k, v in vars(model).items() if k in _ATTRIBUTES}))
    # Either may have been set by hand, and the converters read only dense arrays.
    coefs = model._coefs_by_predictor()
    intercepts = copy.copy(model._intercepts(len(np.atleast_2d(model._dense_coefs()))))
    if not isinstance(model.coef_, np.ndarray):
        plain.coef_ = coefs.copy() if isinstance(coefs, np.ndarray) else coefs.toarray()
    if not isinstance(model.intercept_, (float, np.floating)):
        plain.intercept_ = intercepts
    plain.n_features_in_ = coefs.shape[-1]
    if hasattr(model, "classes_"):
        # In scikit-learn 1.6 a ridge classifier has a property of this name.
        vars(plain)["classes_"] = np.array(model.classes_)
    # `predict` reads these two, which only scikit-learn's `fit` would set.
    if kind in _GLMS:
        plain._base_loss = plain._get_loss()
    if name.startswith("RidgeClassifier"):
        plain._label_binarizer = _binarizer(model)
    return plain


def _parameters(model: Any, kind: type) -> dict[str, Any]:
    """Return the parameters that the counterpart has too, in its spelling."""
    ours, theirs = model.get_params(deep=False), inspect.signature(kind).parameters
    if kind is linear_model.LogisticRegression and "alpha" not in theirs:
        ours["C"] = model._cost()
    if kind is linear_model.LogisticRegressionCV and "alphas" not in theirs:
        ours["Cs"] = getattr(model, "Cs_", model.Cs)
    if "penalty" in ours and "penalty" not in theirs:
        if ours["penalty"] == "l1":  # which `SelectFromModel` reads for its threshold
            ours |= {"l1_ratio": 1.0, "l1_ratios": (1.0,)}
        if ours["penalty"] is None:
            ours |= {"alpha": 0.0, "C": "deprecated"}
    if isinstance(ours.get("scoring"), OffsetScorer):
        ours["scoring"] = ours["scoring"].scorer
    if isinstance(ours.get("cv"), Iterator):  # which the fit has spent, and cannot be copied
        ours["cv"] = None
    return {name: value for name, value in ours.items() if name in theirs}


def _binarizer(model: Any) -> Any:
    count = len(model.classes_)
    if model._absent not in (None, 0):
        raise ValueError(
            f"This {type(model).__name__} predicts -1 where a label does not apply, as its y had, "
            "and scikit-learn's would predict 0. Fit a y of 0 and 1."
        )
    binarizer = LabelBinarizer(neg_label=-1)
    binarizer.fit(np.arange(count) if model._absent is None else np.eye(count))
    binarizer.classes_ = np.array(model.classes_)  # of types that its `fit` may refuse
    return binarizer
