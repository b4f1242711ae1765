"""Prints the peak resident bytes of one call, beyond its input and result. Needs Linux.

Run in a new process, whose heap has no freed space for the call to hide in:

    python -m bench.footprint LIBRARY JOB PICKLED_PROBLEM
"""

import pickle
import re
import subprocess
import sys
from pathlib import Path

from .jobs import JOBS
from .problem import Problem
from .race import warm_up
from .solvers import find


def peak_resident_bytes(process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def extra_bytes(library: str, job: str, file: str) -> int:
    solver = find([library], JOBS[job].solver)[library]
    with open(file, "rb") as stream:
        problem = pickle.load(stream)
    warm_up(job, solver, problem.is_sparse)
    call = solver(problem)
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak_resident_bytes()
    result = call.run()
    return max(0, peak_resident_bytes() - before - len(pickle.dumps(result)))


def measure(job: str, problem: Problem, folder: Path) -> int:
    """regfast's extra bytes, in a new process."""
    file = folder / "problem.pickle"
    file.write_bytes(pickle.dumps(problem, protocol=5))
    try:
        command = [sys.executable, "-m", "bench.footprint", "regfast", job, str(file)]
        return int(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
    finally:
        file.unlink()


if __name__ == "__main__":
    print(extra_bytes(*sys.argv[1:]))
