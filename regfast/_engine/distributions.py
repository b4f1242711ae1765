"""The exponential dispersion families that have a parameter."""

import math
from dataclasses import dataclass
from functools import partial

from regfast._base.docstrings import documented
from regfast._engine.families import FAMILIES, Family, Parametric, check_range
from regfast._input.parameters import POSITIVE, check_parameters, real
from regfast._input.rows import check_single_target

_POWER = real("[1.0, inf)", lambda value: 1 <= value < math.inf)


@dataclass(frozen=True)
class AnyTweedie(Parametric):
    """A Tweedie deviance with a log link, of any power, as `TweedieRegressor` allows."""

    name = "tweedie"
    power: float

    @property
    def _rules(self) -> Family:
        subject = f"A Tweedie response of power {self.power:g}"
        check_y = partial(check_range, subject, self.power < 2)
        rules = FAMILIES["tweedie" if self.power < 2 else "gamma"]
        return rules._replace(
            check_y=check_y if self.power > 0 else check_single_target,
            mean_over_variance=lambda mean: mean ** (1 - self.power),
        )


@dataclass(frozen=True)
class IdentityTweedie(AnyTweedie):
    """The same with an identity link. The solver measures its steps against a typical mean."""

    name = "identity_tweedie"
    typical_mean: float

    @property
    def _rules(self) -> Family:
        return super()._rules._replace(
            mean_response=lambda eta: eta, mean_over_variance=lambda mean: mean**-self.power
        )


@documented()
@dataclass(frozen=True)
class Tweedie(AnyTweedie):
    """The `family` with a log link and a variance in proportion to `mu ** power`.

    Parameters
    ----------
    power : float, at least 1
        1 is Poisson and 2 is Gamma. Between them y is a sum of a random number of amounts, and may
        be zero. From 2 on it must be positive.

    Examples
    --------
    >>> from regfast import Tweedie, fit_path
    >>> X, cost = [[0.0], [0.0], [1.0], [1.0]], [0.0, 20.0, 0.0, 80.0]
    >>> fit_path(X, cost, family=Tweedie(1.5), alphas=[0.0]).predict([[1.0]]).round().tolist()
    [[40.0]]
    """

    __module__ = "regfast"

    def __post_init__(self) -> None:
        check_parameters("Tweedie", {"power": _POWER}, vars(self))


@documented()
@dataclass(frozen=True)
class NegativeBinomial(Parametric):
    """The `family` of counts with a log link and the variance `mu + mu ** 2 / theta`.

    Parameters
    ----------
    theta : positive float
        It is given, not estimated. As it grows, the family tends to Poisson.

    Examples
    --------
    >>> from regfast import NegativeBinomial, fit_path
    >>> X, counts = [[0.0], [0.0], [1.0], [1.0]], [0, 2, 1, 9]
    >>> path = fit_path(X, counts, family=NegativeBinomial(2.0), alphas=[0.0])
    >>> path.predict([[1.0]]).round().tolist()
    [[5.0]]
    """

    __module__ = "regfast"

    name = "negative_binomial"
    theta: float

    def __post_init__(self) -> None:
        check_parameters("NegativeBinomial", {"theta": POSITIVE}, vars(self))

    @property
    def _rules(self) -> Family:
        return super()._rules._replace(mean_over_variance=lambda mean: 1 / (1 + mean / self.theta))
