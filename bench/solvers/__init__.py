"""One module a library, whose `SOLVERS` has an entry for each kind of job that it can do."""

import shutil
import subprocess
from importlib import import_module
from importlib.util import find_spec

from ..problem import Solver

# In running order. The peers that are usually quickest lead, and set the others' time limit.
MODULES = {
    "regfast": "regfast",
    "glmnet": "glmnet",
    "adelie": "adelie",
    "glum": "glum",
    "scikit-learn": "sklearn",
    "celer": "celer",
    "skglm": "skglm",
}
# On few cores scikit-learn's BLAS and OpenMP pools compete, so it runs on one thread and on all.
THREAD_LIMITS = {"scikit-learn": [1, None]}


def installed(library: str) -> bool:
    if library != "glmnet":
        return find_spec(MODULES[library]) is not None
    probe = ["Rscript", "-e", 'find.package("glmnet")']
    return (
        shutil.which("Rscript") is not None
        and subprocess.run(probe, capture_output=True, check=False).returncode == 0
    )


def find(libraries: list[str], solver: str) -> dict[str, Solver]:
    """The solvers of that name, for those of the libraries that have one."""
    modules = {name: import_module(f".{MODULES[name]}", __name__) for name in libraries}
    return {name: m.SOLVERS[solver] for name, m in modules.items() if solver in m.SOLVERS}
