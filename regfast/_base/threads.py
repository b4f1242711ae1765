"""How many threads the core runs, and keeping BLAS to one while it does."""

# joblib is imported late and needs this, which cannot be imported once the main thread has ended.
import concurrent.futures.process  # noqa: F401
import ctypes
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
# Read once, as OpenMP does: Dask's LocalCluster later writes it, for its workers alone. It is a
# list, with one count for each level of nesting.
_OMP_NUM_THREADS = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()


def run_on_threads(work: Callable[[int], _Result], size: int, n_jobs: int | None) -> _Result:
    """Call the core through `work(n_threads)` on a problem of `size` stored values."""
    return with_serial_blas(lambda: work(1 if size < _TINY else thread_count(n_jobs)), size)


def with_serial_blas(work: Callable[[], _Result], size: int) -> _Result:
    """Call `work` with BLAS on one thread. Waking more for each of many small products is slow."""
    if size < _TINY:
        return work()
    ticket, counts = object(), [(write, read()) for read, write in _thread_limits().values()]
    try:
        _SERIAL_BLAS.acquire(ticket)
        for write, _ in counts:
            write(1)
        return work()
    finally:
        for write, count in counts:
            write(count)
        _SERIAL_BLAS.release(ticket)


def thread_count(n_jobs: int | None = None) -> int:
    """Resolve `n_jobs`: None and -1 are all that the process may use, -2 is one fewer."""
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MAX_THREADS)
    asked = int(_OMP_NUM_THREADS) if _OMP_NUM_THREADS.isdecimal() else 0
    caps = _cores(), _regfast_core.thread_limit(), asked
    return max(1, min(cap for cap in caps if cap > 0) + 1 + int(n_jobs or -1))


@functools.cache
def blas_libraries() -> Any:
    """Return threadpoolctl's controller of the loaded BLAS libraries, which is slow to find."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@functools.cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


@functools.cache
def _thread_limits() -> dict[str, tuple[Any, Any]]:
    """Return, by file, the C functions that read and write a BLAS's limit for the calling thread.

    Not every library has such a limit. The core is told of those that do.
    """
    limits = {}
    for library in blas_libraries().lib_controllers:
        path, c = library.filepath, library.dynlib
        # On Windows OpenMP's limit is process-wide.
        is_openmp = getattr(library, "threading_layer", "") == "openmp" and os.name == "posix"
        if library.internal_api == "mkl":
            limits[path] = c.MKL_Get_Max_Threads, c.MKL_Set_Num_Threads_Local
        elif library.internal_api == "openblas" and is_openmp:
            limits[path] = c.omp_get_max_threads, c.omp_set_num_threads
    setters = (ctypes.cast(write, ctypes.c_void_p).value for _, write in limits.values())
    _regfast_core.set_blas_setters(list(filter(None, setters)))
    return limits


class _SerialBlas:
    """Holds BLAS to one thread from the start of the first of overlapping fits to the last's end.

    It serves the libraries whose limit is process-wide. Fits are counted by ticket, so that
    releasing is right wherever Ctrl-C struck the acquiring.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tickets: set[object] = set()
        self._limiter: Any = None

    def acquire(self, ticket: object) -> None:
        with self._lock:
            self._tickets.add(ticket)
            if self._limiter is None:
                paths = {each.filepath for each in blas_libraries().lib_controllers}
                shared = blas_libraries().select(filepath=list(paths - _thread_limits().keys()))
                self._limiter = shared.limit(limits=1)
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
        _regfast_core.forget_blas_calls()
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
