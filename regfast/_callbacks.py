"""scikit-learn's callbacks, which see a fit as one task: the core does not pause between steps.

`sklearn.callback` is new in 1.9, so its mixin is not a base class, and only those who set a
callback import it.
"""

from typing import Any, Self

from regfast._estimator import LinearModel
from regfast._types import Data


class WithCallbacks(LinearModel):
    """An estimator that tells its callbacks when a fit begins and ends."""

    def set_callbacks(self, *callbacks: Any) -> Self:
        """Set the `sklearn.callback.FitCallback` objects of later fits. With none, remove them."""
        from sklearn.callback import CallbackSupportMixin

        CallbackSupportMixin.set_callbacks(self, *callbacks)
        return self

    def _fit(self, X: Data, y: Data, sample_weight: Data, /, **params: Any) -> Self:
        if not hasattr(self, "_skl_callbacks"):  # where the mixin keeps them, and `clone` too
            return super()._fit(X, y, sample_weight, **params)
        from sklearn.callback import with_callbacks

        with_callbacks(WithCallbacks._fit_as_task)(self, X, y, sample_weight, params)
        return self

    def _fit_as_task(self, X: Data, y: Data, sample_weight: Data, params: dict[str, Any]) -> None:
        from sklearn.callback import CallbackSupportMixin

        context = CallbackSupportMixin._init_callback_context(self)
        metadata = None if sample_weight is None else {"sample_weight": sample_weight}
        task = {"estimator": self, "X": X, "y": y, "metadata": metadata}
        context.call_on_fit_task_begin(**task)
        super()._fit(X, y, sample_weight, **params)
        context.call_on_fit_task_end(**task, reconstruction_attributes={})
