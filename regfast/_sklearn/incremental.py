"""`partial_fit` for squared loss, which keeps the moments of the rows so far."""

from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from regfast._base.types import Data
from regfast._input.parameters import check_parameters
from regfast._sklearn.estimator import LinearModel
from regfast._stream.moments import Moments, with_rows
from regfast._stream.pooled import Pooled

_Method = TypeVar("_Method", bound=Callable[..., Any])


class _RowsForgottenError(ValueError, AttributeError):
    """A model cannot take more rows. As with `NotFittedError`, `hasattr` then says so too."""


def _check_resumable(model: Any) -> None:
    if hasattr(model, "coef_") and not hasattr(model, "_moments"):
        raise _RowsForgottenError(
            f"{type(model).__name__}.partial_fit cannot add to a model from fit, which keeps "
            "nothing of its earlier rows. Pass those to partial_fit in place of fit or, to start "
            "afresh, use sklearn.base.clone(model)."
        )


class _WhileResumable:
    """A method that a model from `fit` lacks. scikit-learn calls whichever methods it finds."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, model: Any, owner: type) -> Any:
        _check_resumable(model)
        return self._method.__get__(model, owner)


def _while_resumable(method: _Method) -> _Method:
    return cast(_Method, _WhileResumable(method))


class Incremental(LinearModel):
    """An estimator whose `_solve` takes moments."""

    _takes_dask = True

    @_while_resumable
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add a chunk of rows, and give exactly the fit on all rows so far.

        The model keeps their `Moments`, a p x p matrix, until the next `fit`. An error leaves it
        as it was. Until a row has weight there is nothing to fit, and the call changes nothing.
        After `fit`, which keeps no moments, it raises a ValueError.
        """
        _check_resumable(self)  # the method may have been looked up before a fit
        owner, earlier = type(self).__name__, getattr(self, "_moments", None)
        check_parameters(owner, self._rules, vars(self))
        moments = with_rows(earlier or Moments(), X, y, sample_weight, owner)
        if not moments.total_weight:
            return self
        return self._store(self._attributes(Pooled([moments])) | {"_moments": moments})
