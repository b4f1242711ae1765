"""R's glmnet, in one R process that does its own timing. glmnet.R is the other end."""

import atexit
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..folds import fold_labels
from ..problem import Answer, Call, Problem


class Session:
    """Commands and replies are lines on pipes. Arrays are files of doubles, in column order."""

    def __init__(self) -> None:
        self.folder = TemporaryDirectory()
        self.process = subprocess.Popen(
            ["Rscript", "--vanilla", Path(__file__).with_suffix(".R")],
            cwd=self.folder.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        atexit.register(self.close)

    def close(self) -> None:
        self.process.communicate()
        self.folder.cleanup()

    def ask(self, command: str) -> float:
        print(command, file=self.process.stdin, flush=True)
        try:
            reply = self.process.stdout.readline()
        except TimeoutError:  # R would go on, take a core, and answer the wrong question
            self.process.kill()
            session.cache_clear()
            raise
        try:
            return float(reply)
        except ValueError:
            raise RuntimeError(f"R could not run {command}: {reply.strip()}") from None

    def put(self, **arrays: object) -> None:
        for name, array in arrays.items():
            np.asarray(array, dtype=np.float64).ravel("F").tofile(Path(self.folder.name, name))

    def get(self, name: str) -> np.ndarray:
        return np.fromfile(Path(self.folder.name, name))


session = cache(Session)


class RCall(Call):
    """A call whose `run` returns the seconds that R measured."""

    def timed(self) -> tuple[float, None]:
        return self.run(), None


def send(problem: Problem) -> Session:
    r, X = session(), problem.X
    r.put(y=problem.y, shape=X.shape)
    if problem.is_sparse:
        r.put(values=X.data, indices=X.indices, indptr=X.indptr)
        r.ask("load_sparse()")
    else:
        r.put(values=X)
        r.ask("load_dense()")
    return r


def receive(r: Session) -> Answer:
    count = int(r.ask("save_fit()"))
    return Answer(r.get("coefs").reshape(count, -1), r.get("intercepts").reshape(count, -1))


def path(problem: Problem) -> Call:
    # glmnet scales y to unit variance, which in effect divides the L2 penalty by y's standard
    # deviation. Asking for that much more of it poses the same problem as the others solve.
    l1, l2 = problem.l1_ratio, (1 - problem.l1_ratio) * problem.y.std()
    r = send(problem)
    r.put(lambdas=problem.alphas * (l1 + l2), mixing=l1 / (l1 + l2))
    return RCall(lambda: r.ask("time_path()"), lambda _: receive(r))


def glm_path(problem: Problem) -> Call:
    r = send(problem)
    r.put(lambdas=problem.alphas, offset=[] if problem.offset is None else problem.offset)
    return RCall(lambda: r.ask(f"time_glm_path('{problem.family}')"), lambda _: receive(r))


def multi_task_path(problem: Problem) -> Call:
    r = send(replace(problem, y=problem.outcomes))
    r.put(lambdas=problem.alphas)
    family = "mgaussian" if problem.family == "gaussian" else problem.family
    return RCall(lambda: r.ask(f"time_multi_task_path('{family}')"), lambda _: receive(r))


def cox_path(problem: Problem) -> Call:
    y = problem.y
    # glmnet takes no time of 0 and no negative start.
    r = send(replace(problem, y=y["time"] + 1))
    r.put(lambdas=problem.alphas, start=y["start"] + 1, event=y["event"], strata=y["strata"] + 1)
    return RCall(lambda: r.ask("time_cox_path()"), lambda _: receive(r))


def glm_cv_path(problem: Problem) -> Call:
    r = send(problem)
    r.put(lambdas=problem.alphas, folds=1 + fold_labels(len(problem.y)))

    def read(_: None) -> Answer:
        best = int(r.ask("keep_path_of_cv()")) - 1
        coefs, intercepts, *_ = receive(r)
        if problem.family != "gaussian":
            return Answer(coefs, intercepts)
        # The rivals are `LassoCV` estimators, which keep only the fit at their choice.
        return Answer(coefs[[best]], intercepts[[best]], problem.alphas[best])

    return RCall(lambda: r.ask(f"time_cv('{problem.family}')"), read)


SOLVERS = {
    "path": path,
    "glm_path": glm_path,
    "multinomial_path": glm_path,
    "multi_task_path": multi_task_path,
    "cox_path": cox_path,
    "lasso_cv": glm_cv_path,
    "glm_cv_path": glm_cv_path,
}
