"""Times the solvers of one row in alternating turns, and checks each one's answer."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from pytest_benchmark.fixture import BenchmarkFixture
from threadpoolctl import threadpool_limits

from .generators import autoregressive, documents
from .jobs import JOBS, Job
from .problem import Call, Problem, Solver
from .solvers import THREAD_LIMITS

TURN_SECONDS = 0.03  # a quick call is repeated for this long a turn, so that it finds warm caches
OUTPACED = 3  # a peer this many times slower than the fastest cannot decide the ratio
LONGEST = 15  # times the patience: all the time that a peer gets on a row, even if it has no rival


@dataclass
class Score:
    seconds: float = math.inf  # the best time; for an unfinished call, when it was stopped
    violation: float = math.nan
    calls: int = 0
    finished: bool = False
    error: str = ""


@dataclass
class Entrant:
    """A library's call, under one limit on its threads."""

    call: Call
    threads: int | None
    score: Score

    @property
    def calls_a_turn(self) -> int:
        return math.ceil(TURN_SECONDS / self.score.seconds)

    def take_turn(self) -> None:
        with threadpool_limits(self.threads):
            settle()
            for _ in range(self.calls_a_turn):
                self.score.seconds = min(self.score.seconds, self.call.timed()[0])
                self.score.calls += 1


def settle() -> None:
    """Wait, for at most a second, until the BLAS and OpenMP threads of the last call stop spinning.

    Otherwise they would take a core from the next solver.
    """
    pause = 0.01
    for _ in range(round(1 / pause)):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError when Python next has control after that many seconds."""

    def expire(*_: object) -> None:
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds if math.isfinite(seconds) else 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@cache
def warm_up(job: str, solver: Solver, is_sparse: bool) -> None:
    """Get imports and just-in-time compilation done, on a tiny problem of the same kind."""
    data = documents(60, 20, 8, effects=3) if is_sparse else autoregressive(60, 20, 0.5, effects=3)
    solver(replace(JOBS[job], holding=None).pose(*data)).timed()


def first_call(job: Job, problem: Problem, call: Call, limit: float) -> Score:
    """Time one call and check its answer, or give up on it after `limit` seconds."""
    settle()
    start = time.perf_counter()
    try:
        with time_limit(limit):
            seconds, result = call.timed()
    except Exception:
        # Compiled code may wrap the TimeoutError in an error of its own, so go by the clock.
        if time.perf_counter() - start < limit:
            raise
        return Score(limit)
    if seconds >= limit:  # or it may swallow the error, and return what it has
        return Score(limit)
    answer = call.read(result)
    if answer.chosen is not None:
        problem = replace(problem, alphas=np.array([answer.chosen]))
    if len(answer.coefs) != len(problem.alphas):
        raise RuntimeError(f"solved {len(answer.coefs)} of {len(problem.alphas)} alphas")
    return Score(seconds, job.violation(problem, answer), calls=1, finished=True)


def fastest(scores: dict[str, Score]) -> tuple[float, str]:
    """The time and name of the fastest peer that finished."""
    peers = [(s.seconds, name) for name, s in scores.items() if s.finished and name != "regfast"]
    return min(peers, default=(math.inf, ""))


def race(
    benchmark: BenchmarkFixture,
    job: str,
    problem: Problem,
    solvers: dict[str, Solver],
    rounds: int,
    patience: float,
) -> dict[str, Score]:
    """Every solver's best score. A peer's error is part of its score, and regfast's is raised."""
    entrants: dict[str, list[Entrant]] = {name: [] for name in solvers}
    failures: dict[str, Score] = {}
    budget = LONGEST * patience

    def standings() -> dict[str, Score]:
        return failures | {
            name: min((e.score for e in tried), key=lambda s: (not s.finished, s.seconds))
            for name, tried in entrants.items()
            if tried
        }

    for name, solver in solvers.items():
        try:
            warm_up(job, solver, problem.is_sparse)
            call = solver(problem)
            for threads in THREAD_LIMITS.get(name, [None]):
                limit = min(max(patience, OUTPACED * fastest(standings())[0]), budget)
                limit = math.inf if name == "regfast" else limit
                with threadpool_limits(threads):
                    score = first_call(JOBS[job], problem, call, limit)
                entrants[name].append(Entrant(call, threads, score))
        except Exception as error:
            if name == "regfast":
                raise
            failures[name] = Score(error=f"{type(error).__name__}: {error}")
    [ours] = entrants.get("regfast", [None])
    peers = [e for tried in entrants.values() for e in tried if e.score.finished and e is not ours]

    def peers_take_turns() -> None:
        for peer in peers:
            seconds, calls = peer.score.seconds, peer.score.calls
            contends = seconds < OUTPACED * fastest(standings())[0]
            matters = contends or calls == 1  # a first call also pays for growing the heap
            if seconds * (calls + 1) < (budget if matters else patience / 2):
                peer.take_turn()

    if ours is None:
        benchmark.skipped = True
        for _ in range(rounds):
            peers_take_turns()
        return standings()

    # pytest-benchmark times regfast, so that its options to save and compare runs follow regfast.
    # The peers take their turns in its set-up hook.
    calls_a_turn = ours.calls_a_turn
    count = iter(range(rounds * calls_a_turn))

    def before_our_call() -> None:
        if next(count) % calls_a_turn == 0:
            peers_take_turns()
            settle()

    benchmark.pedantic(ours.call.run, setup=before_our_call, rounds=rounds * calls_a_turn)
    if benchmark.enabled:
        times = benchmark.stats.stats.data
        best = min(ours.score.seconds, *times)
        ours.score = replace(ours.score, seconds=best, calls=1 + len(times))
    return standings()
