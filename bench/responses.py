"""A response for each family: the one that a data set holds, or one that is drawn for it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from .partial_likelihood import records

Family = Literal[
    "gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "negative_binomial", "cox"
]

POWER = 1.5  # of every Tweedie row
THETA = 1.2  # of every negative binomial row
# Under a log link, a residual counts in the slope by the mean over the variance.
MEAN_OVER_VARIANCE = {
    "gamma": lambda mean: 1 / mean,
    "tweedie": lambda mean: mean ** (1 - POWER),
    "negative_binomial": lambda mean: THETA / (THETA + mean),
}

MOST_CLASSES = 20  # whole numbers with more distinct values are taken for counts
DRAWN_CLASSES = 4


class Response(NamedTuple):
    y: np.ndarray  # classes are numbered from 0, and several targets have a column each
    offset: np.ndarray | None = None


def held(family: Family, arrays: Mapping[str, np.ndarray]) -> Response | None:
    """The response among a data set's arrays that suits the family, if there is one."""
    if family == "poisson" and "claim_count" in arrays:
        return Response(arrays["claim_count"].astype(np.float64), np.log(arrays["exposure"]))
    y = arrays["y"].astype(np.float64)
    if family == "cox" and "event" in arrays:
        given = {name: arrays[name] for name in ("event", "start", "strata") if name in arrays}
        return Response(records(y, **given))
    if "Exposure_codes" in arrays:
        exposure = arrays["Exposure_levels"][arrays["Exposure_codes"]]
        return Response(y, np.log(exposure)) if family == "poisson" else None
    values, labels = np.unique(y, return_inverse=True)
    is_whole = np.array_equal(values, np.round(values))
    suits = {
        "gaussian": True,
        "binomial": len(values) == 2,
        "multinomial": is_whole and 2 < len(values) <= MOST_CLASSES,
        "poisson": is_whole and len(values) > MOST_CLASSES and values[0] >= 0,
    }
    suits["negative_binomial"] = suits["poisson"]
    if not suits.get(family):
        return None
    return Response(labels.astype(np.float64) if family in ("binomial", "multinomial") else y)


def drawn(family: Family, y: np.ndarray) -> Response:
    """Labels, counts or amounts whose distribution depends on a continuous response."""
    rng, score = np.random.default_rng(1), (y - y.mean()) / y.std()
    if family == "poisson":
        exposure = rng.uniform(0.1, 1, len(y))
        counts = rng.poisson(exposure * np.exp(score / 2))
        return Response(counts.astype(np.float64), np.log(exposure))
    if family == "negative_binomial":
        counts = rng.negative_binomial(THETA, THETA / (THETA + 5 * np.exp(score / 2)))
        return Response(counts.astype(np.float64))
    if family in ("gamma", "tweedie"):
        has_claim = rng.random(len(y)) < (0.05 if family == "tweedie" else 1)
        return Response(has_claim * rng.lognormal(7 + score / 2))
    if family == "cox":
        days, followed = np.ceil(365 * rng.exponential([np.exp(-score), np.full(len(y), 2)]))
        return Response(records(np.minimum(days, followed), days <= followed))
    if family == "binomial":
        return Response((rng.random(len(y)) < expit(3 * score)).astype(np.float64))
    ranks = (3 * score + rng.logistic(size=len(y))).argsort().argsort()
    return Response((ranks * DRAWN_CLASSES // len(y)).astype(np.float64))


def held_or_drawn(family: Family, y: np.ndarray) -> Response:
    return held(family, {"y": y}) or drawn(family, y)
