"""The path functions of scikit-learn and celer, which fit no intercept."""

from collections.abc import Callable

import numpy as np

from ..problem import Answer, Call, Problem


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
