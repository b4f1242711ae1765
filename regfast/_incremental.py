"""`partial_fit` for squared loss, which keeps the moments of the rows so far."""

from typing import Any, Self

from regfast._estimator import LinearModel
from regfast._moments import Moments, with_rows
from regfast._parameters import check_parameters
from regfast._pooled import Pooled
from regfast._types import Data
from regfast._warnings import warn


class Incremental(LinearModel):
    """An estimator whose `_solve` takes moments."""

    _takes_dask = True

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Add a chunk of rows, and give exactly the fit on all rows so far.

        The model keeps their `Moments`, a p x p matrix, until the next `fit`. An error leaves it
        as it was. Until a row has weight there is nothing to fit, and the call changes nothing.
        """
        owner, earlier = type(self).__name__, getattr(self, "_moments", None)
        check_parameters(owner, self._rules, vars(self))
        moments = with_rows(earlier or Moments(), X, y, sample_weight, owner)
        if not moments.total_weight:
            return self
        if earlier is None and hasattr(self, "coef_"):
            warn(
                f"{owner}.partial_fit starts afresh after fit, so the earlier rows are not "
                "included. To include them, pass them to partial_fit in place of fit."
            )
        fitted = self._solve_source(Pooled([moments]), **self._resuming(earlier is not None))
        return self._store(fitted | {"_moments": moments})

    def _resuming(self, is_resumed: bool) -> dict[str, Any]:
        """Return the keywords that tell `_solve` whether `coef_` is a fit of the earlier rows."""
        return {}
