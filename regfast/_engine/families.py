"""All that the Python layer needs to know about a family, in one table.

A new family is one entry here, under the name that src/cpp/loss registers. If it has
parameters, users give it as a subclass of `Parametric`.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regfast._base.docstrings import documented
from regfast._base.errors import EntryError
from regfast._base.types import Data, Doubles, Floats
from regfast._input.classes import Classes, number_classes, probabilities
from regfast._input.parameters import Rule, check_parameters, either, options
from regfast._input.rows import check_single_target
from regfast._input.survival import EVENT

# From the y of a fold's training rows and of its test rows: which of the latter can rank its fits.
Scorable: TypeAlias = Callable[[Doubles, Doubles], NDArray[np.bool_]]


class Family(NamedTuple):
    """How to read a target, predict it, score predictions and deal the rows into folds."""

    # From y, the row count and the caller's name: y as the core reads it, in any chunk of rows.
    # None if y holds classes or strata, which can be numbered only once all are known.
    check_y: Callable[[Data, int, str], Doubles] | None
    mean_response: Callable[[Floats], Floats]  # from the linear predictor
    deviance_names: tuple[str, ...]  # the scorings that the core answers; the first is the default
    other_scorings: tuple[str, ...]
    # From y, the classes that folds are stratified by. Without them a count is consecutive.
    fold_classes: Callable[[Doubles], Doubles] | None = None
    is_scorable: Scorable | None = None  # unless every test row is
    per_class: bool = False  # whether each class has a linear predictor of its own
    why_unbounded: str = ""  # what puts the minimum at infinity
    # A fit that leaves less than this share of the null deviance has nothing more to explain.
    saturated: float = 1e-6
    # Refuses a sample that has no fit, from the y of its rows that have weight, or from their mean.
    check_sample: Callable[[Doubles], None] | None = None
    # Whether y holds survival times. The loss then couples the rows, and has no intercept.
    is_survival: bool = False
    # From the mean, what turns `y - mean` into the loss's slope, unless the link is canonical.
    mean_over_variance: Callable[[Floats], Floats] | None = None

    def per_row(self, classes: Classes | None) -> tuple[int, ...]:
        """Return the shape of a row's linear predictor: (K,) if each class has one, else ()."""
        return (len(classes),) if self.per_class and classes is not None else ()

    def check_target(
        self, y: Data, n_rows: int, weights: Doubles | None, owner: str
    ) -> tuple[Doubles, Classes | None]:
        """Return the y of all rows as the core reads it, and any classes that it numbers."""
        if self.check_y is not None:
            values = self.check_y(y, n_rows, owner)
            if self.check_sample is not None:
                self.check_sample(values if weights is None else values[weights > 0])
            return values, None
        numbers, classes = number_classes(y, n_rows, weights)
        self.check_classes(classes)
        return numbers, classes

    def check_classes(self, classes: Classes) -> None:
        """Refuse more classes than the family can tell apart."""
        if len(classes) > 2 and not self.per_class:
            raise ValueError(
                f"family='binomial' takes 2 classes, but y has {len(classes)}. "
                "Use family='multinomial'."
            )


@dataclass(frozen=True)
class Parametric:
    """A family with parameters, which are the fields of a subclass."""

    name: ClassVar[str]  # in `FAMILIES` and in the core

    @property
    def _rules(self) -> Family:
        return FAMILIES[self.name]

    @property
    def _parameters(self) -> dict[str, float]:
        """The parameters as the core reads them."""
        return asdict(self)


TIES = options("efron", "breslow")


@documented()
@dataclass(frozen=True)
class Cox(Parametric):
    """The proportional hazards family, for `y = regfast.survival(time, event)`.

    Parameters
    ----------
    ties : "efron" or "breslow"
        How the partial likelihood treats events at the same time.

    Examples
    --------
    >>> from regfast import Cox, fit_path, survival
    >>> X, y = [[2.0], [0.0], [1.0], [-1.0]], survival([3, 5, 5, 9], [1, 1, 1, 0])
    >>> fit_path(X, y, family=Cox(ties="breslow"), alphas=[0.1]).coefs.shape
    (1, 1)
    """

    __module__ = "regfast"
    name = "cox"

    ties: str = "efron"

    def __post_init__(self) -> None:
        check_parameters("Cox", {"ties": TIES}, vars(self))

    @property
    def _parameters(self) -> dict[str, float]:
        return {self.ties: 1.0}


AnyFamily: TypeAlias = str | Parametric


def rules_for(family: AnyFamily) -> Family:
    """Look up a family as the user gave it."""
    return FAMILIES[family] if isinstance(family, str) else family._rules


def spell_out(family: AnyFamily) -> tuple[str, dict[str, float]]:
    """Return the name and the parameters by which the core knows a family."""
    return (family, {}) if isinstance(family, str) else (family.name, family._parameters)


def check_range(subject: str, may_be_zero: bool, y: Data, n_rows: int, owner: str) -> Doubles:
    """Return a vector of counts or amounts, and refuse the least if it is out of range."""
    values = check_single_target(y, n_rows, owner)
    if n_rows and (values.min() < 0 if may_be_zero else values.min() <= 0):
        fault, least = "cannot be negative" if may_be_zero else "must be positive", values.argmin()
        raise EntryError(subject, f"{fault}, but y is {values[least]:g} at", int(least))
    return values


def _require_event(needs: str, y: Doubles) -> None:
    if not y.any():
        raise ValueError(f"{needs}, but every weighted y is 0.")


def _has_both_classes(trained: Doubles, tested: Doubles) -> NDArray[np.bool_]:
    """Allow for parts of the rows, whose y is the share of the second class."""
    return np.full(len(tested), trained.max() > 0 and trained.min() < 1)


def is_of_trained_class(trained: Doubles, tested: Doubles) -> NDArray[np.bool_]:
    """Tell which test rows are of a class that is trained on, beside at least one other."""
    return np.isin(tested, trained if trained.min() < trained.max() else [])


def _has_events(trained: Doubles, tested: Doubles) -> NDArray[np.bool_]:
    return np.full(len(tested), trained.any())


_BINOMIAL = Family(
    check_y=None,
    mean_response=lambda eta: probabilities(eta[..., np.newaxis])[..., 1],
    deviance_names=("deviance",),
    other_scorings=("accuracy", "roc_auc", "mse", "mae"),
    fold_classes=lambda y: y,
    is_scorable=_has_both_classes,
    why_unbounded="the classes are separable, wholly or in part, by columns that have no penalty",
)
_POISSON = Family(
    check_y=partial(check_range, "A count", True),
    check_sample=partial(_require_event, "A Poisson fit needs a positive count"),
    mean_response=np.exp,
    deviance_names=("deviance",),
    other_scorings=("mse", "mae"),
    is_scorable=_has_events,
    why_unbounded="an unpenalised column, or a mix of them, picks out only zero counts",
)

FAMILIES = {
    "gaussian": Family(
        check_y=check_single_target,
        mean_response=lambda eta: eta,
        deviance_names=("mse", "deviance"),
        other_scorings=("mae",),
        saturated=1e-13,  # near rounding, since one effect may dwarf the others
    ),
    "binomial": _BINOMIAL,
    "multinomial": _BINOMIAL._replace(
        mean_response=probabilities, is_scorable=is_of_trained_class, per_class=True
    ),
    "poisson": _POISSON,
    "gamma": Family(
        check_y=partial(check_range, "A Gamma response", False),
        mean_over_variance=np.reciprocal,
        mean_response=np.exp,
        deviance_names=("deviance",),
        other_scorings=("mse", "mae"),
    ),
    "cox": Family(
        check_y=None,
        mean_response=np.exp,
        deviance_names=("deviance",),
        other_scorings=("concordance",),
        fold_classes=lambda y: y[:, EVENT],
        is_scorable=lambda trained, tested: _has_events(trained[:, EVENT], tested),
        why_unbounded="an unpenalised column, or a mix of them, is highest in each row that has "
        "an event, of all rows then at risk",
        is_survival=True,
    ),
}
ANY_FAMILY = either(
    options(*FAMILIES),
    Rule("a family such as regfast.Tweedie(1.5)", lambda value: isinstance(value, Parametric)),
)
# Users do not give the rest by name: an object or an estimator poses them.
FAMILIES["tweedie"] = _POISSON._replace(
    check_sample=partial(_require_event, "A Tweedie fit needs a positive amount"),
    why_unbounded="an unpenalised column, or a mix of them, picks out only zero amounts",
)
FAMILIES["negative_binomial"] = _POISSON._replace(
    check_sample=partial(_require_event, "A negative binomial fit needs a positive count")
)
FAMILIES["proportion"] = _BINOMIAL._replace(
    check_y=check_single_target,
    other_scorings=("mse", "mae"),
    fold_classes=lambda shares: np.ceil(shares) + np.floor(shares),  # none, some or all succeed
)
FAMILIES["squared_hinge"] = _BINOMIAL._replace(mean_response=lambda eta: eta)
