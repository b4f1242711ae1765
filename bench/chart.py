"""The speed table as a picture: each solver's time beside its distance from the optimum."""

import numpy as np
from matplotlib.figure import Figure

from .report import SpeedRow, ratio_text
from .solvers import MODULES

# Safe for colour-blind readers.
COLOURS = "#d55e00", "#0072b2", "#009e73", "#555555", "#cc79a7", "#56b4e9", "#e69f00"
MARKERS = "os^DvpX"


def draw(rows: list[SpeedRow]) -> Figure:
    figure = Figure(figsize=(11, 2 + 0.3 * len(rows)), layout="constrained")
    time, violation = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    for name, colour, marker in zip(MODULES, COLOURS, MARKERS, strict=True):
        scores = {i: row.scores[name] for i, row in enumerate(rows) if name in row.scores}
        done = {i: score for i, score in scores.items() if score.finished}
        if not done:
            continue
        style = {"color": colour, "marker": marker, "alpha": 0.85, "zorder": 2}
        style["s"] = 70 if name == "regfast" else 30
        time.scatter([score.seconds for score in done.values()], list(done), label=name, **style)
        floor = np.finfo(float).eps  # a log scale cannot show an exact zero
        violation.scatter([max(s.violation, floor) for s in done.values()], list(done), **style)

    positions = range(len(rows))
    time.set_yticks(positions, [f"{row.job}, {row.data}" for row in rows], parse_math=False)
    time.set_ylim(len(rows) - 0.5, -0.5)
    time.set_xlabel("Seconds (a peer that was stopped is not shown)")
    violation.set_xlabel("Worst relative KKT violation")
    ratios = time.secondary_yaxis("right")
    ratios.set_yticks(positions, [ratio_text(row) for row in rows])
    ratios.set_ylabel("Ratio to the fastest peer")
    for axes in time, violation:
        axes.set_xscale("log")
        axes.grid(color="0.9")
        axes.set_axisbelow(True)
    violation.locator_params(axis="x", numticks=6)
    figure.legend(loc="outside upper center", ncols=len(MODULES), frameon=False)
    return figure
