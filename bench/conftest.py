"""The command line of the benchmarks, and the output of their report."""

import os
from pathlib import Path

import pytest

from .report import Report
from .rows import HEAVY_GROUPS, SWEEPS
from .solvers import MODULES, installed

REPORT = pytest.StashKey[Report]()
LIBRARIES = pytest.StashKey[list[str]]()
BLAS_OVERRIDES = "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"


def pytest_addoption(parser):
    add = parser.getgroup("bench", "regfast benchmarks").addoption
    add("--data", type=Path, metavar="FOLDER", help="add the .npz data sets in this folder")
    add("--targets", action="store_true", help="run only the rows that have a speed target")
    add("--heavy", choices=HEAVY_GROUPS, help="run this group of full-size rows instead")
    add("--sweep", action="store_true", help="time a grid of generated shapes instead")
    add("--l2-sweep", action="store_true", help="time a grid of L2 logistic regressions instead")
    add("--layouts", action="store_true", help="measure memory in every layout of X")
    add("--growth", action="store_true", help="add the rows with ten times the data")
    add("--solvers", help=f"some of {','.join(MODULES)} (default: all that are installed)")
    add("--rounds", type=int, help="turns of each solver after its first call")
    add("--patience", type=float, metavar="SECONDS", help="time for an outpaced peer")
    add("--gigabytes", type=float, default=1, metavar="GB", help="size of the out-of-core row")
    add("--markdown", type=Path, metavar="FILE", help="write the tables to this file")
    add("--chart", type=Path, metavar="FILE", help="draw the times in this .png, .svg or .pdf")


def choose_libraries(names):
    if names is None:
        return [name for name in MODULES if name == "regfast" or installed(name)]
    chosen = [name.strip() for name in names.split(",")]
    for name in chosen:
        if name not in MODULES:
            raise pytest.UsageError(f"--solvers: {name!r} is not one of {', '.join(MODULES)}")
        if not installed(name):
            raise pytest.UsageError(f"--solvers: {name} is not installed")
    return [name for name in MODULES if name in chosen]


def choose_group(option):
    chosen = [group for group in [option.heavy, *filter(vars(option).get, SWEEPS)] if group]
    if len(chosen) > 1:
        raise pytest.UsageError("choose one of --heavy, --sweep and --l2-sweep")
    return chosen[0] if chosen else "light"


def default_pace(option):
    """The rounds and the patience: enough for the slowest peer where a ratio has a target."""
    if option.heavy:
        return 2, 4.0
    if option.group in SWEEPS:
        return 2, 0.5
    return (4, 2.0) if option.targets or option.data else (2, 0.3)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    option = config.option
    option.group = choose_group(option)
    for name, default in zip(("rounds", "patience"), default_pace(option), strict=True):
        if getattr(option, name) is None:
            setattr(option, name, default)
    if option.data and not any(option.data.glob("*.npz")):
        raise pytest.UsageError(f"--data: there is no .npz file in {option.data}")
    if not (option.rounds > 0 and option.patience > 0 and option.gigabytes > 0):
        raise pytest.UsageError("--rounds, --patience and --gigabytes must be positive")
    for file in filter(None, [option.markdown, option.chart]):
        if not file.parent.is_dir():
            raise pytest.UsageError(f"cannot write {file}: its folder does not exist")
    if option.chart and option.chart.suffix not in {".png", ".svg", ".pdf"}:
        raise pytest.UsageError("--chart: the file's name must end in .png, .svg or .pdf")
    config.stash[LIBRARIES] = choose_libraries(option.solvers)
    config.stash[REPORT] = Report()
    # pytest-benchmark's own table has no peers in it, so it is only of use to compare runs.
    option.benchmark_quiet = not option.benchmark_compare


@pytest.fixture
def libraries(pytestconfig):
    return pytestconfig.stash[LIBRARIES]


@pytest.fixture
def report(pytestconfig):
    return pytestconfig.stash[REPORT]


def pytest_terminal_summary(terminalreporter, config):
    report = config.stash[REPORT]
    text = "\n".join(report.lines())
    terminalreporter.write_line(f"\n{text}")
    if report.speed and (overrides := [name for name in BLAS_OVERRIDES if name in os.environ]):
        terminalreporter.write_line(f"Unset {' and '.join(overrides)}: the peers may be held back.")
    if config.option.markdown and text:
        config.option.markdown.write_text(text, encoding="utf-8")
    if config.option.chart and report.speed:
        from .chart import draw  # only this option needs matplotlib

        draw(report.speed).savefig(config.option.chart, dpi=150)
