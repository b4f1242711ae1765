"""Calls in scikit-learn's style, which several libraries share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..problem import Answer, Call, Problem


def estimator_call(problem: Problem, build: Callable[[], Any]) -> Call:
    """Construct a new estimator and fit it."""

    def read(model: Any) -> Answer:
        chosen = getattr(model, "alpha_", None)
        return Answer(model.coef_[None], np.array([model.intercept_]), chosen)

    return Call(lambda: build().fit(problem.X, problem.y), read)


def svm_call(problem: Problem, kind: Callable[..., Any], loss: str) -> Call:
    """Fit a `LinearSVC`. Sparse X is made CSR off the clock, since liblinear reads nothing else."""
    by_rows = replace(problem, X=problem.X.tocsr()) if problem.is_sparse else problem
    penalty, C = "l1" if problem.l1_ratio else "l2", 1 / problem.alphas[0]
    return estimator_call(by_rows, lambda: kind(penalty, loss, C=C, random_state=0))


def centred_path_call(problem: Problem, path: Callable[..., tuple]) -> Call:
    """Call a path function that fits no intercept, on the centred problem.

    Dense X is centred already. Sparse X is centred implicitly, by the keywords that the library's
    own estimators pass. The means are computed off the clock, in the library's favour.
    """
    X, y = problem.X, problem.y
    means = np.asarray(X.mean(axis=0)).ravel()
    centring = {"X_offset": means, "X_scale": np.ones_like(means)} if problem.is_sparse else {}
    centred = y - y.mean()
    return Call(
        lambda: path(X, centred, alphas=problem.alphas, l1_ratio=problem.l1_ratio, **centring),
        lambda result: Answer(result[1].T, y.mean() - means @ result[1]),
    )
