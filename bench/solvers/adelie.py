"""adelie."""

import os

# Otherwise importing adelie pins this thread to one core, and with it every thread started later.
os.environ.setdefault("OMP_PROC_BIND", "FALSE")

import adelie
from joblib import cpu_count

from ..problem import Answer, Call, Problem


def family(problem: Problem) -> object:
    y = problem.y
    if problem.family != "cox":
        return getattr(adelie.glm, problem.family)(y)
    start, time, event = (y[name].astype(float) for name in ("start", "time", "event"))
    return adelie.glm.cox(start, time, event, strata=y["strata"].copy(), tie_method="efron")


def path(problem: Problem) -> Call:
    threads = cpu_count()
    wrap = adelie.matrix.sparse if problem.is_sparse else adelie.matrix.dense
    return Call(
        lambda: adelie.grpnet(
            wrap(problem.X, n_threads=threads),
            family(problem),
            intercept=problem.family != "cox",
            offsets=problem.offset,
            alpha=problem.l1_ratio,
            lmda_path=problem.alphas,
            early_exit=False,
            n_threads=threads,
            progress_bar=False,
        ),
        lambda state: Answer(state.betas.toarray(), state.intercepts),
    )


SOLVERS = {"path": path, "glm_path": path, "cox_path": path}
