"""What ridge and early stopping share, as two filters on the singular values of X."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from regfast._api.display import Summarised
from regfast._api.grid import Points
from regfast._api.models import Legend, Models, target_labels, target_names
from regfast._api.plots import plot_filter_path, plot_lcurve
from regfast._base.types import Data, Doubles, Floats, Integers, Matrix, Names, Schema
from regfast._engine.fits import rounded_models
from regfast._engine.prediction import check_new_table, linear_predictor
from regfast._engine.problem import Problem
from regfast._input.labels import feature_names, other_labels, schema_of
from regfast._input.parameters import check_named, check_parameters, options
from regfast._input.stacked import Stacked
from regfast._select.choice import LCurve, least_error, match_noise
from regfast._stream.lazy_prediction import row_wise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from regfast._regfast_core import Fits


@dataclass(frozen=True, eq=False, repr=False)
class FilterPath(Summarised):
    """Least-squares models from the most regularised to the least. A subclass names the points."""

    coefs: Floats
    intercepts: Floats
    dof: Doubles
    mse: Doubles
    gcv: Doubles
    penalties: Doubles
    feature_names: Names | None
    _other_labels: Names | None  # a frame's labels as text, if they were not strings
    _effective_rows: float = field(default=np.inf, kw_only=True)
    _schema: Schema | None = field(default=None, kw_only=True)
    _null_rms: Doubles | None = field(default=None, kw_only=True)  # of each target's residuals
    _target_names: Names | None = field(default=None, kw_only=True)
    # Of the columns that the core saw: those in `_kept`, or else all.
    _variances: Doubles | None = field(default=None, kw_only=True)
    _kept: Integers | None = field(default=None, kw_only=True)

    @classmethod
    def _of(cls, problem: Problem, fits: Fits, y: Data, **own: Any) -> Self:
        """Wrap the core's arrays, beside the subclass's `own` fields."""
        data, (coefs, intercepts) = problem.data, rounded_models(fits, problem)
        shape = len(coefs), *data.target_shape
        return cls(
            coefs=coefs.reshape(*shape, -1),
            intercepts=intercepts.reshape(shape),
            dof=fits["dof"],
            mse=fits["squares"].reshape(shape),
            gcv=fits["gcv"].reshape(shape),
            penalties=fits["penalties"].reshape(shape),
            feature_names=feature_names(data.labels),
            _other_labels=other_labels(data.labels),
            _schema=schema_of(data.labels),
            _effective_rows=data.effective_rows,
            _null_rms=fits["target_scales"],
            _target_names=target_names(y),
            _variances=fits.get("variances"),
            _kept=fits.get("kept"),
            **own,
        )

    @property
    def n_features(self) -> int:
        """The number of columns of X."""
        return int(self.coefs.shape[-1])

    def plot(
        self, ax: Axes | None = None, *, standardize: bool = False, against: str | None = None
    ) -> Axes:
        """Draw the coefficients. This needs matplotlib.

        The ten whose effects per standard deviation are ever largest have a colour and a name.

        Parameters
        ----------
        against : {"alpha", "iterations", "deviance"}, optional
            What runs along the bottom: the path's own parameter, which is the default, or the
            share of the variance of y that is explained.

        Returns
        -------
        matplotlib.axes.Axes
        """
        against = self._parameter()[0] if against is None else against
        return plot_filter_path(self, ax, standardize, against)

    def plot_lcurve(self, ax: Axes | None = None) -> Axes:
        """Draw the penalty's norm against the residual's, and any corner. This needs matplotlib.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_lcurve(self._lcurve(), ax)

    def _parameter(self) -> tuple[str, Doubles | Integers]:
        """Return the name of what varies along the path, and its values."""
        raise NotImplementedError

    def _r2(self) -> Doubles:
        """Return the share of the null model's error that is explained, over all targets."""
        if self._null_rms is None:
            raise ValueError("This path does not hold the variance of y. Fit it again.")
        null = np.mean(self._null_rms**2)
        return 1 - self._mean(self.mse) / null if null else np.zeros(len(self.dof))

    def _lcurve(self) -> LCurve:
        mse, penalties, gcv = map(self._mean, (self.mse, self.penalties, self.gcv))
        return LCurve(*self._parameter(), mse, penalties, gcv, self._effective_rows)

    def _choose(self, rule: str, noise_std: float | None, **errors: Doubles) -> int:
        """Return the place of the point that a rule picks. Each of `errors` is a rule too."""
        owner, allowed = f"{type(self).__name__}.select", options(*errors, "lcurve", "discrepancy")
        check_parameters(owner, {"rule": allowed}, {"rule": rule})
        check_named(owner, noise_std=noise_std)
        if rule == "discrepancy":
            if noise_std is None:
                raise ValueError("The rule 'discrepancy' needs noise_std, the noise level of y.")
            return match_noise(self._lcurve(), float(noise_std))
        if noise_std is not None:
            raise ValueError(f"noise_std is for the rule 'discrepancy', not for {rule!r}.")
        if rule != "lcurve":
            return least_error(self._mean(errors[rule]), rule)
        corner = self._lcurve().corner()
        if corner is None:
            raise ValueError(
                "The L-curve has no corner at the noise level. Either the path is too short to "
                "show one, or noise never swamps the coefficients, as on well-conditioned X, or it "
                "always does. Look at plot_lcurve(), or use another rule."
            )
        return corner

    def _at(self, points: Points) -> Models:
        coefs = points.take(self.coefs.reshape(len(self.coefs), -1))
        return Models(points, coefs, points.take(self.intercepts), self._legend())

    def _legend(self) -> Legend:
        labels = self._other_labels if self.feature_names is None else self.feature_names
        targets = target_labels(self.intercepts, self._target_names)
        return Legend(self.n_features, labels, self._variances, self._kept, "target", targets)

    @row_wise
    def _predict(self, X: Data, points: Points) -> Floats:
        models = self._at(points)
        coefs, intercepts = models.coefs.reshape(-1, self.n_features), models.intercepts
        eta = linear_predictor(self._check_rows(X), coefs.T, intercepts.ravel(), self.feature_names)
        eta = eta.reshape(-1, *intercepts.shape)
        return eta[:, 0] if points.is_single else np.moveaxis(eta, 1, -1)

    def _check_rows(self, X: Data) -> Matrix | Stacked:
        columns = self.n_features, self.feature_names, self._other_labels, self._schema
        return check_new_table(X, type(self).__name__, *columns)

    def _mean(self, values: Doubles) -> Doubles:
        """Average over any several targets."""
        return np.asarray(values.reshape(len(self.dof), -1).mean(axis=1))
