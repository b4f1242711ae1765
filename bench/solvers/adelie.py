"""adelie."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

# Otherwise importing adelie pins this thread to one core, and with it every thread started later.
os.environ.setdefault("OMP_PROC_BIND", "FALSE")

import adelie
import numpy as np
from joblib import cpu_count

from ..problem import Answer, Call, Problem


def family(problem: Problem) -> object:
    y = problem.y
    if problem.multi_task:
        joint = adelie.glm.multigaussian if problem.family == "gaussian" else adelie.glm.multinomial
        return joint(np.ascontiguousarray(problem.outcomes))
    if problem.family != "cox":
        return getattr(adelie.glm, problem.family)(y)
    start, time, event = (y[name].astype(float) for name in ("start", "time", "event"))
    return adelie.glm.cox(start, time, event, strata=y["strata"].copy(), tie_method="efron")


def storage(problem: Problem) -> Callable[..., object]:
    """Whole factors are quickest as their codes."""
    X, groups = problem.X, problem.groups
    if not problem.is_sparse:
        return partial(adelie.matrix.dense, X)
    if groups is None or X.nnz != X.shape[0] * (groups[-1] + 1):
        return partial(adelie.matrix.sparse, X)
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    codes = X.tocsr().indices.reshape(X.shape[0], -1) - starts
    return partial(adelie.matrix.one_hot, np.asfortranarray(codes, float), sizes)


def path(problem: Problem) -> Call:
    threads, wrap, options = cpu_count(), storage(problem), {}
    if problem.groups is not None:
        _, starts, sizes = np.unique(problem.groups, return_index=True, return_counts=True)
        options = {"groups": starts, "penalty": np.sqrt(sizes)}
    # adelie takes the mean of the loss over the predictors, which vary fastest in its answer.
    width = problem.outcomes.shape[1] if problem.multi_task else 1

    def read(state: Any) -> Answer:
        coefs = state.betas.toarray().reshape(-1, problem.X.shape[1], width)
        return Answer(coefs.swapaxes(1, 2), state.intercepts)

    return Call(
        lambda: adelie.grpnet(
            wrap(n_threads=threads),
            family(problem),
            intercept=problem.family != "cox",
            offsets=problem.offset,
            alpha=problem.l1_ratio,
            lmda_path=problem.alphas / width,
            early_exit=False,
            n_threads=threads,
            progress_bar=False,
            **options,
        ),
        read,
    )


SOLVERS = dict.fromkeys(["path", "glm_path", "cox_path", "group_path", "multi_task_path"], path)
