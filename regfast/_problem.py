"""The checked inputs of a path or of its cross-validation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from regfast._classes import Classes
from regfast._families import FAMILIES
from regfast._features import Labels, column_labels, feature_names, other_labels
from regfast._inputs import check_matrix, check_offset, check_weights
from regfast._outcome import Outcome
from regfast._penalty import Penalty, check_penalty
from regfast._types import Doubles, Matrix, Names

_PENALTY_KEYWORDS = "l1_ratio", "standardize", "penalty_factor", "lower", "upper", "positive"


class Problem(NamedTuple):
    """Everything about a fit but its alphas. `outcome` gathers how the fits of it ended."""

    X: Matrix
    y: Doubles
    weights: Doubles | None
    penalty: Penalty
    fit_intercept: bool
    max_iter: int
    outcome: Outcome
    family: str = "gaussian"
    offset: Doubles | None = None
    max_nonzero: int | None = None
    n_jobs: int | None = None
    feature_names: Names | None = None
    classes: Classes | None = None  # which y numbers from 0
    other_labels: Names | None = None
    # Unless 0, a GLM's intercept is penalised as the coefficient of a column of this value.
    intercept_scaling: float = 0.0

    @property
    def per_row(self) -> tuple[int, ...]:
        """The shape of a row's linear predictor: (K,) if each class has one, else ()."""
        if self.classes is None or not FAMILIES[self.family].per_class:
            return ()
        return (len(self.classes),)

    @property
    def default_eps(self) -> float:
        """How far an automatic grid falls. Wide data are interpolated sooner."""
        n, p = self.X.shape
        return 1e-2 if n < p else 1e-4


def pose(owner: str, given: Mapping[str, Any]) -> Problem:
    """Check the data among the arguments of `fit_path` or `cv_path`."""
    X, labels = check_matrix(given["X"]), column_labels(given["X"])
    n, p = X.shape
    weights = check_weights(given["sample_weight"], n)
    y, classes = FAMILIES[given["family"]].check_target(given["y"], n, weights, owner)
    problem = Problem(
        X,
        y,
        weights,
        penalty_from(given, p, labels),
        given["fit_intercept"],
        given["max_iter"],
        Outcome(given["tol"]),
        family=given["family"],
        max_nonzero=given["max_nonzero"],
        n_jobs=given["n_jobs"],
        feature_names=feature_names(labels),
        classes=classes,
        other_labels=other_labels(labels),
    )
    if given["offset"] is None:
        return problem
    return problem._replace(offset=check_offset(given["offset"], n, problem.per_row))


def penalty_from(given: Mapping[str, Any], n_columns: int, labels: Labels) -> Penalty:
    """Check the penalty among a function's arguments or an estimator's parameters."""
    keywords = {name: given[name] for name in _PENALTY_KEYWORDS if name in given}
    return check_penalty(n_columns, labels, **keywords)
