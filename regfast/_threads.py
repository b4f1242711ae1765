"""How many threads the core runs, and keeping BLAS to one while it does."""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import threadpoolctl

from regfast import _regfast_core

_Result = TypeVar("_Result")

# Below this many stored values a fit costs less than arranging its threads.
_TINY = 20_000
# More than any machine gains from, and few enough for any to start.
_MAX_THREADS = 1024


def run_on_threads(work: Callable[[int], _Result], size: int, n_jobs: int | None) -> _Result:
    """Call the core through `work(n_threads)` on a problem of `size` stored values."""
    return with_serial_blas(lambda: work(1 if size < _TINY else thread_count(n_jobs)), size)


def with_serial_blas(work: Callable[[], _Result], size: int) -> _Result:
    """Call `work` with BLAS on one thread. Waking more for each of many small products is slow."""
    if size < _TINY:
        return work()
    ticket = object()
    try:
        _SERIAL_BLAS.acquire(ticket)
        return work()
    finally:
        _SERIAL_BLAS.release(ticket)


def thread_count(n_jobs: int | None = None) -> int:
    """Resolve `n_jobs`: None and -1 are all that the process may use, -2 is one fewer."""
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MAX_THREADS)
    # OpenMP takes a list, with one count for each level of nesting.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    caps = _cores(), _regfast_core.thread_limit(), int(outermost) if outermost.isdecimal() else 0
    return max(1, min(cap for cap in caps if cap > 0) + 1 + int(n_jobs or -1))


@functools.cache
def blas_libraries() -> Any:
    """Return threadpoolctl's controller of the loaded BLAS libraries, which is slow to find."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@functools.cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


class _SerialBlas:
    """Holds BLAS to one thread from the start of the first of overlapping fits to the last's end.

    The limit is process-wide. Fits are counted by ticket, so that releasing is right wherever
    Ctrl-C struck the acquiring.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tickets: set[object] = set()
        self._limiter: Any = None

    def acquire(self, ticket: object) -> None:
        with self._lock:
            self._tickets.add(ticket)
            if self._limiter is None:
                self._limiter = blas_libraries().limit(limits=1)
                self._hand_over()

    def release(self, ticket: object) -> None:
        with self._lock:
            self._tickets.discard(ticket)
            if self._limiter is not None and not self._tickets:
                self._limiter.restore_original_limits()
                self._limiter = None
                self._hand_over()

    def reset_in_child(self) -> None:
        """Forget the parent's fits, whose threads did not survive the fork."""
        self._lock = threading.Lock()
        self._tickets.clear()
        self.release(None)

    @staticmethod
    def _hand_over() -> None:
        # threadpoolctl reserves OpenBLAS for the thread that last set it, until that thread leaves
        # a `with` block. Our next change may come from another thread.
        with blas_libraries().limit(limits=None):
            pass


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets `threadpoolctl.threadpool_limits` cap the core's threads."""

    user_api = internal_api = "regfast"
    filename_prefixes = ("_regfast_core",)
    check_symbols = ("regfast_get_thread_limit", "regfast_set_thread_limit")

    def get_num_threads(self) -> int:
        return int(self.dynlib.regfast_get_thread_limit()) or _cores()

    def set_num_threads(self, num_threads: int) -> None:
        self.dynlib.regfast_set_thread_limit(0 if num_threads == _cores() else num_threads)

    def get_version(self) -> str:
        from regfast import __version__

        return __version__


_SERIAL_BLAS = _SerialBlas()
threadpoolctl.register(_Controller)
if os.name == "posix":
    os.register_at_fork(after_in_child=_SERIAL_BLAS.reset_in_child)
