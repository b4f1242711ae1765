"""scikit-learn's callbacks, which see a fit as one task: the core does not pause between steps."""

from typing import TYPE_CHECKING, Any, Self

from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from regfast._base.types import Data
from regfast._sklearn.drop_in import SKLEARN
from regfast._sklearn.estimator import LinearModel
from regfast._sklearn.routing import check_keywords

if TYPE_CHECKING or SKLEARN >= (1, 9):
    from sklearn.callback import CallbackSupportMixin, with_callbacks

    class WithCallbacks(CallbackSupportMixin, LinearModel):  # type: ignore[misc]
        """An estimator that tells its callbacks when a fit begins and ends."""

        def _fit(
            self, X: Data, y: Data, sample_weight: Data, offset: Data = None, /, **params: Any
        ) -> Self:
            # The mixin and `clone` keep callbacks here. A task would slow a small fit by a sixth.
            if params or hasattr(self, "_skl_callbacks"):
                self._fit_as_task(X, y, sample_weight, params)
                return self
            return super()._fit(X, y, sample_weight)

        @with_callbacks  # type: ignore[untyped-decorator]
        def _fit_as_task(self, X: Data, y: Data, sample_weight: Data, params: Any) -> None:
            at_begin = at_end = check_keywords(self, "fit", sample_weight, params) or None
            if at_begin and SKLEARN >= (1, 10) and get_config()["enable_metadata_routing"]:
                routed = process_routing(self, "fit", **at_begin).callback
                at_begin, at_end = routed.on_fit_task_begin, routed.on_fit_task_end
            context = self._init_callback_context()  # the mixin's documented call for subclasses
            task = {"estimator": self, "X": X, "y": y}
            context.call_on_fit_task_begin(**task, metadata=at_begin)
            super()._fit(X, y, sample_weight, **params)
            context.call_on_fit_task_end(**task, metadata=at_end, reconstruction_attributes={})

else:

    class WithCallbacks(LinearModel):
        """This version of scikit-learn has no callbacks."""
