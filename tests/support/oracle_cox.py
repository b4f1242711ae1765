"""Cox's model from its definitions, one risk set at a time. It shares nothing with the core."""

import numpy as np
from scipy.special import logsumexp


def risk_sets(y, weights):
    """Yield the stratum, time, rows at risk and deaths of each event time."""
    names = y.dtype.names
    strata = y["strata"] if "strata" in names else np.zeros(len(y))
    start = y["start"] if "start" in names else -np.inf
    for stratum in np.unique(strata):
        own = (strata == stratum) & (weights > 0)
        for time in np.unique(y["time"][own & y["event"]]):
            at_risk = own & (start < time) & (time <= y["time"])
            yield stratum, time, at_risk, at_risk & y["event"] & (y["time"] == time)


def factors(y, weights, eta, ties):
    """Yield the stratum, time, deaths, weight, and rows' log risks of each factor."""
    for stratum, time, at_risk, dead in risk_sets(y, weights):
        for k in range(dead.sum()):
            counted = weights * at_risk * (1 - dead * (ties == "efron") * k / dead.sum())
            with np.errstate(divide="ignore"):
                yield stratum, time, dead, weights[dead].mean(), np.log(counted) + eta


def likelihood(y, weights, eta, ties):
    """Return the weighted deviance, and the slope of the log likelihood in each predictor."""
    deviance, slopes = -2 * (weights * y["event"]) @ eta, weights * y["event"]
    for _, _, dead, weight, logs in factors(y, weights, eta, ties):
        total = np.logaddexp.reduce(logs)
        deviance += 2 * weight * (total - np.log(np.exp(logs[dead] - eta[dead]).sum()))
        slopes = slopes - weight * np.exp(logs - total)
    return deviance, slopes


def survival_curve(y, weights, eta, ties, stratum, new_eta, times):
    hazard = np.zeros(len(times))
    for own, time, _, weight, logs in factors(y, weights, eta, ties):
        if own == stratum:
            hazard += (times >= time) * weight * np.exp(new_eta - logsumexp(logs))
    return np.exp(-hazard)


def concordance(y, weights, eta):
    right = pairs = 0.0
    for _, _, at_risk, dead in risk_sets(y, weights):
        alive = at_risk & ~dead
        products = np.outer(weights[dead], weights[alive])
        right += (products * (1 + np.sign(eta[dead, None] - eta[alive])) / 2).sum()
        pairs += products.sum()
    return right / pairs if pairs else np.nan
