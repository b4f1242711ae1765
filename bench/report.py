"""The results as tables, which read as plain text and as Markdown."""

import math
import re
from dataclasses import dataclass, field
from statistics import geometric_mean

from .race import Score, fastest
from .solvers import MODULES


@dataclass
class SpeedRow:
    job: str
    data: str
    shape: tuple[int, int]
    scores: dict[str, Score]
    target: float | None
    limit: float

    @property
    def inaccurate(self) -> bool:
        return "regfast" in self.scores and not self.scores["regfast"].violation <= self.limit

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over regfast's, if both count."""
        seconds, peer = fastest(self.scores)
        if not peer or "regfast" not in self.scores or self.inaccurate:
            return None
        return seconds / self.scores["regfast"].seconds


@dataclass
class MemoryRow:
    job: str
    data: str
    shape: tuple[int, int]
    matrix_bytes: int
    extra_bytes: int
    limit_bytes: int


@dataclass
class GrowthRow:
    job: str
    data: str
    shape: tuple[int, int]  # of the larger problem
    time: float
    memory: float

    LIMIT = 12


@dataclass
class OutOfCoreRow:
    shape: tuple[int, int]
    seconds: float
    floor_seconds: float  # to generate the chunks and multiply each by its transpose
    peak_bytes: int
    violation: float
    driver_seconds: dict[str, float]  # to cross-validate from moments, by the number of columns

    TARGET_RATIO, LIMIT_BYTES, LIMIT_VIOLATION = 1.3, 2e9, 1e-8


@dataclass
class Report:
    speed: list[SpeedRow] = field(default_factory=list)
    memory: list[MemoryRow] = field(default_factory=list)
    growth: list[GrowthRow] = field(default_factory=list)
    out_of_core: list[OutOfCoreRow] = field(default_factory=list)

    def lines(self) -> list[str]:
        return (
            speed_table(self.speed)
            + memory_table(self.memory)
            + growth_table(self.growth)
            + out_of_core_table(self.out_of_core)
        )


def escape(text: str) -> str:
    """Names of files and messages of peers are not markup. An underscore within a word is safe."""
    return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def table(caption: str, rows: list[dict[str, str]]) -> list[str]:
    """The first two columns are names and align left. The rest align right."""
    if not rows:
        return []
    widths = {key: max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]}
    names = list(widths)[:2]

    def line(row: dict[str, str]) -> str:
        cells = ((row[k].ljust if k in names else row[k].rjust)(w) for k, w in widths.items())
        return f"| {' | '.join(cells)} |"

    rule = {key: "-" * (w - 1) + ("-" if key in names else ":") for key, w in widths.items()}
    return [caption, "", *map(line, [{key: key for key in widths}, rule, *rows]), ""]


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def label(row: SpeedRow | MemoryRow | GrowthRow) -> dict[str, str]:
    return {"job": row.job, "data": escape(row.data), "shape": "{} x {}".format(*row.shape)}


def score_cell(score: Score | None) -> str:
    if score is None:
        return ""
    if score.finished:
        return f"{duration(score.seconds)} ({score.violation:.0e})"
    return "failed" if score.error else f"over {duration(score.seconds)}"


def ratio_text(row: SpeedRow) -> str:
    """Rounded down, so that a near miss never reads as the target."""
    if row.inaccurate:
        return "INACCURATE"
    if row.ratio is not None:
        return f"{math.floor(row.ratio * 100) / 100:.2f}"
    stopped = [s.seconds for s in row.scores.values() if not (s.finished or s.error)]
    if stopped and "regfast" in row.scores:
        return f"over {math.floor(min(stopped) / row.scores['regfast'].seconds)}"
    return ""


def verdict(row: SpeedRow) -> dict[str, str]:
    missed = row.ratio is not None and row.target is not None and row.ratio < row.target
    return {
        "fastest peer": fastest(row.scores)[1],
        "ratio": ratio_text(row),
        "target": "" if row.target is None else f"{'missed ' * missed}{row.target:g}",
    }


def speed_table(rows: list[SpeedRow]) -> list[str]:
    libraries = [name for name in MODULES if any(name in row.scores for row in rows)]
    cells = [
        label(row) | verdict(row) | {name: score_cell(row.scores.get(name)) for name in libraries}
        for row in rows
    ]
    errors = [
        f"- {name} failed {row.job} on {escape(row.data)}: {escape(score.error)}"
        for row in rows
        for name, score in row.scores.items()
        if score.error
    ]
    caption = (
        "Best time (worst KKT violation). The ratio is the fastest peer's time over regfast's."
    )
    if ratios := [row.ratio for row in rows if row.ratio is not None]:
        caption += f" The geometric mean of {len(ratios)} ratios is {geometric_mean(ratios):.1f}."
    return table(caption, cells) + ([*errors, ""] if errors else [])


def memory_table(rows: list[MemoryRow]) -> list[str]:
    cells = [
        label(row)
        | {
            "X": f"{row.matrix_bytes / 1e6:.1f}",
            "extra": f"{row.extra_bytes / 1e6:.1f}",
            "limit": f"{'OVER ' * (row.extra_bytes > row.limit_bytes)}{row.limit_bytes / 1e6:.1f}",
        }
        for row in rows
    ]
    return table("Peak resident memory of regfast beyond X and the result, in MB.", cells)


def growth_table(rows: list[GrowthRow]) -> list[str]:
    def cell(growth: float) -> str:
        return f"{'OVER ' * (growth > GrowthRow.LIMIT)}{growth:.1f}"

    cells = [label(row) | {"time": cell(row.time), "memory": cell(row.memory)} for row in rows]
    return table(f"Growth from a tenth of the size. The limit is {GrowthRow.LIMIT}.", cells)


def out_of_core_table(rows: list[OutOfCoreRow]) -> list[str]:
    def cells(row: OutOfCoreRow) -> dict[str, str]:
        (n, p), ratio = row.shape, row.seconds / row.floor_seconds
        return {
            "job": "LassoCV",
            "data": f"{n} x {p}, {8e-9 * n * p:.1f} GB",
            "regfast": f"{duration(row.seconds)} ({row.violation:.0e})",
            "floor": duration(row.floor_seconds),
            "ratio": f"{math.ceil(ratio * 100) / 100:.2f}",
            "target": f"{'missed ' * (ratio > row.TARGET_RATIO)}{row.TARGET_RATIO:g}",
            "peak": f"{'OVER ' * (row.peak_bytes > row.LIMIT_BYTES)}{row.peak_bytes / 1e9:.2f} GB",
        } | {f"driver, p={p}": duration(seconds) for p, seconds in row.driver_seconds.items()}

    caption = (
        "Out of core on Dask. The floor generates each chunk and multiplies it by its transpose."
    )
    return table(caption, list(map(cells, rows)))
