"""What the cross-validated estimators share: splitter, scorer, and the metadata that each gets."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from regfast._base.specs import Splits
from regfast._base.types import Data, Doubles, Integers, Matrix
from regfast._base.warnings import warn
from regfast._engine.families import is_of_trained_class
from regfast._input.folds import check_cv
from regfast._input.parameters import ARRAY
from regfast._select.unseen import leave_out_unseen
from regfast._sklearn.estimator import LinearModel


class Metadata(NamedTuple):
    """The keywords for the splitter's `split` and for the scorer."""

    split: dict[str, Any]
    score: dict[str, Any]

    def for_scoring(self, rows: Integers, n_rows: int) -> dict[str, Any]:
        """Return the scorer's keywords, with those that have one entry a row cut to `rows`."""
        return {
            name: np.asarray(value)[rows]
            if ARRAY.accepts(value) and np.shape(value)[:1] == (n_rows,)
            else value
            for name, value in self.score.items()
        }


class Splitting(LinearModel):
    """An estimator with `cv`, which takes part in scikit-learn's metadata routing."""

    cv: Any

    def get_metadata_routing(self) -> Any:
        """Say where the keywords of `fit` go.

        Returns
        -------
        MetadataRouter
            The routes to the splitter.
        """
        router = super().get_metadata_routing()
        if not isinstance(router, MetadataRouter):  # it is one where callbacks take metadata
            router = MetadataRouter(owner=self).add_self_request(self)
        to_split = MethodMapping().add(caller="fit", callee="split")
        return router.add(splitter=self.cv, method_mapping=to_split)

    def _route(self, weights: Doubles | None, params: dict[str, Any]) -> Metadata:
        """Share out the keywords of `fit`. Without routing, the scorer gets the weights."""
        keywords = check_keywords(self, "fit", weights, params)
        if not get_config()["enable_metadata_routing"]:
            return Metadata({}, keywords)
        routed = process_routing(self, "fit", **keywords)
        return Metadata(routed.splitter.split, routed.get("scorer", {}).get("score", {}))


class CrossValidated(Splitting):
    """An estimator with `scoring` too."""

    scoring: Any

    def get_metadata_routing(self) -> Any:
        """Say where the keywords of `fit` go.

        Returns
        -------
        MetadataRouter
            The routes to the splitter and the scorer.
        """
        to_score = MethodMapping().add(caller="fit", callee="score")
        return super().get_metadata_routing().add(scorer=self._scorer(), method_mapping=to_score)

    def _metric(self) -> Any:
        """Return `scoring`, or the name of the default."""
        if self.scoring is not None:
            return self.scoring
        return "accuracy" if is_classifier(self) else "r2"

    def _scorer(self) -> Any:
        scorer = check_scoring(scoring=self._metric())
        if self._metric() is not self.scoring and get_config()["enable_metadata_routing"]:
            scorer.set_score_request(sample_weight=True)
        return scorer

    def _splits(self, X: Matrix, y: Data, weights: Doubles | None, metadata: Metadata) -> Splits:
        """Split the rows. A count means scikit-learn's splitter, with its checks of the classes."""
        cv, classifies = self.cv, is_classifier(self)
        if cv is None or isinstance(cv, Integral):
            cv = model_selection.check_cv(cv, y, classifier=classifies)
        splits = check_cv(cv, X, y, None, metadata.split)
        if not (classifies and y.ndim == 1):
            return splits
        numbers = np.unique(y, return_inverse=True)[1].astype(np.float64)
        return leave_out_unseen(splits, numbers, weights, is_of_trained_class)


def check_keywords(
    model: LinearModel, method: str, weights: Data, params: dict[str, Any]
) -> dict[str, Any]:
    """Return all the metadata that a method was given. Only weights need no routing."""
    if params:
        call = f"{type(model).__name__}.{method}"
        refusal = f"{call} takes {sorted(params)} only as metadata to route"
        if not isinstance(model.get_metadata_routing(), MetadataRouter):
            raise TypeError(f"{refusal} to callbacks, which needs scikit-learn 1.10.")
        if not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"{refusal}, which needs sklearn.set_config(enable_metadata_routing=True)."
            )
    return params if weights is None else params | {"sample_weight": weights}


def on_predictors(model: LinearModel) -> LinearModel:
    """Make a new model stand in for a fitted one before a scorer: its X is its linear predictor."""
    return model._store({"_linear_predictor": lambda eta: eta})


def call_scorer(scorer: Any, model: Any, X: Data, y: Data, keywords: dict[str, Any]) -> float:
    """Score a model. As in scikit-learn's searches, a scorer that takes no weights gets none."""
    try:
        return float(scorer(model, X, y, **keywords))
    except TypeError as error:
        if "unexpected keyword argument 'sample_weight'" not in str(error):
            raise
    warn(f"{scorer} takes no sample_weight, so its scores are unweighted.")
    return float(scorer(model, X, y, **{k: v for k, v in keywords.items() if k != "sample_weight"}))
