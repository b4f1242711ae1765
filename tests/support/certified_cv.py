"""Cross-validations that are returned only once they agree with refits on copies of the folds."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from support.certified import certified_path
from support.oracle import exact_fit

import regfast


def take(problem, rows):
    """Return the problem on a copy of some rows, in double precision."""
    X = sparse.csr_array(problem.X) if sparse.issparse(problem.X) else problem.X
    weights = None if problem.sample_weight is None else problem.sample_weight[rows]
    return replace(problem, X=X[rows].astype(float), y=problem.y[rows], sample_weight=weights)


def certified_refit(problem, alphas):
    return certified_path(problem, alphas=alphas, tol=1e-10).coefs


def oracle_refit(problem, alphas):
    return np.array([exact_fit(problem, alpha)[0] for alpha in alphas])


def residuals(training, held_out, coefs):
    """Return the (alphas, rows) residuals, less what rounding the intercepts adds to them."""
    intercepts = training.null_predictor - coefs @ training.columns.mean
    bias = training.residuals(coefs, intercepts) @ training.weights * training.fit_intercept
    return held_out.residuals(coefs, intercepts) - bias[:, None]


def refitted_errors(problem, splits, alphas, refit=certified_refit, loss=np.square):
    """Return the (alphas, folds) weighted mean losses."""
    errors = []
    for train, test in splits:
        training, held_out = take(problem, train), take(problem, test)
        losses = loss(residuals(training, held_out, refit(training, alphas)))
        errors.append(losses @ held_out.weights)
    return np.transpose(errors)


def certified_cv(problem, splits, limit=1e-8, refit=certified_refit, **settings):
    """Cross-validate, and check each error relative to itself, and the path on all rows.

    The splits are also what `cv_path` gets, unless the settings spell them otherwise as `cv`.
    """
    splits = list(splits)
    settings = {"cv": splits, "alphas": 6, "eps": 0.02, "tol": 1e-10} | settings
    result = regfast.cv_path(**problem.arguments, **settings)
    want = refitted_errors(problem, splits, result.alphas, refit)
    np.testing.assert_allclose(result.fold_errors, want, rtol=limit)
    for point in zip(result.alphas, result.path.coefs, result.path.intercepts, strict=True):
        assert problem.violation(*point) <= 1e-8
    return result


def blocks(n, folds=4):
    """Return the unshuffled splits that a count of folds stands for."""
    rows = np.arange(n)
    return [(np.delete(rows, test), test) for test in np.array_split(rows, folds)]


def standard_error(errors, splits, weights):
    """Scale the spread of the folds by their covariances, if a row's variance is 1 / its weight."""
    counts = np.array([np.bincount(test, minlength=len(weights)) for _, test in splits])
    totals = counts @ weights
    covariances = (counts * weights) @ counts.T / np.outer(totals, totals)
    shares = totals / totals.sum()
    of_mean = shares @ covariances @ shares
    expected_spread = shares @ np.diag(covariances) - of_mean
    spread = (errors - (errors @ shares)[:, None]) ** 2 @ shares
    return (
        np.sqrt(spread * of_mean / expected_spread) if expected_spread > 1e-9 * of_mean else np.nan
    )
