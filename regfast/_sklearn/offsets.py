"""Offsets in scikit-learn's searches, where they travel as metadata."""

import copy
import functools
import inspect
from typing import Any, ClassVar

from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from regfast._base.docstrings import documented
from regfast._base.types import Data, Floats
from regfast._input.rows import check_per_row
from regfast._sklearn.estimator import LinearModel


class WithOffset(LinearModel):
    """An estimator that takes an offset. No model is right without its own, so it asks for it."""

    __metadata_request__fit: ClassVar = {"offset": True}
    __metadata_request__predict: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}

    def _plus_offset(self, eta: Floats, offset: Data) -> Floats:
        if offset is not None:
            return eta + check_per_row(offset, "offset", len(eta))
        if not getattr(self, "has_offset_", False):
            return eta
        routing = "call sklearn.set_config(enable_metadata_routing=True), and "
        if get_config()["enable_metadata_routing"]:
            routing = ""
        raise ValueError(
            "This model was fitted with an offset, so it needs one to predict. offset=0 gives the "
            f"prediction for a unit of exposure. In a search or cross_val_score, {routing}either "
            "leave scoring unset or wrap it, as in "
            "scoring=regfast.offset_scorer('neg_mean_poisson_deviance')."
        )


@documented()
def offset_scorer(scoring: Any) -> Any:
    """Make a scorer that predicts with the offset of the rows that it scores.

    scikit-learn's own scorers call `predict(X)`, which a model with an offset refuses. A search
    hands this one the offset if `sklearn.set_config(enable_metadata_routing=True)` is in force.

    Parameters
    ----------
    scoring : str or callable
        The name of a scikit-learn scorer, or a scorer. Any metadata that it requests reach it.

    Returns
    -------
    callable
        A scorer, called as `scorer(estimator, X, y, offset=offset)`.

    Examples
    --------
    >>> from regfast import PoissonRegressor, offset_scorer
    >>> X, y, offset = [[0], [1], [2]], [1, 4, 5], [0.0, 0.7, 0.7]
    >>> model = PoissonRegressor().fit(X, y, offset=offset)
    >>> offset_scorer("neg_mean_poisson_deviance")(model, X, y, offset=offset) > -1
    True
    """
    if not (isinstance(scoring, str) or callable(scoring)):
        raise TypeError(
            f"offset_scorer takes one scorer or its name, not {scoring!r}. For several, give the "
            "search a dict with an offset_scorer for each."
        )
    return OffsetScorer(get_scorer(scoring))


offset_scorer.__module__ = "regfast"


class OffsetScorer:
    """Gives another scorer a model whose `predict` has the offset already."""

    def __init__(self, scorer: Any) -> None:
        self.scorer = scorer

    def __call__(self, model: Any, X: Data, y: Data, *, offset: Data = None, **params: Any) -> Any:
        if offset is not None:
            model = getattr(model, "best_estimator_", model)  # a search's `predict` takes only X
            predict, model = model.predict, copy.copy(model)
            model.predict = functools.wraps(predict)(functools.partial(predict, offset=offset))
        return self.scorer(model, X, y, **params)

    def _accept_sample_weight(self) -> bool:
        """Tell a search without routing whether to pass its weights on."""
        if hasattr(self.scorer, "_accept_sample_weight"):
            return bool(self.scorer._accept_sample_weight())
        return "sample_weight" in inspect.signature(self.scorer).parameters

    def get_metadata_routing(self) -> Any:
        request = copy.deepcopy(get_routing_for_object(self.scorer))
        request.score.add_request(param="offset", alias=True)
        return request

    def __reduce__(self) -> tuple[Any, ...]:
        return offset_scorer, (self.scorer,)  # a pickle must name nothing private

    def __repr__(self) -> str:
        return f"offset_scorer({self.scorer!r})"
