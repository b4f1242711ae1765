"""Pictures of paths. A model grows as it is read, so alpha falls from left to right.

The functions that take alphas also take the rising counts of early stopping.
matplotlib is optional, and is imported only when something is drawn.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy

from regfast._base.types import Doubles, Floats, Integers
from regfast._input.parameters import check_named, check_parameters, options

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

    from regfast._api.cv_result import CVPath
    from regfast._api.filter_path import FilterPath
    from regfast._api.models import Legend
    from regfast._api.path import Path
    from regfast._select.choice import LCurve

PER_SD = " per SD"
MARGIN = 0.03  # of the width of the axes, at each side
MOST_NAMED = 10  # the length of matplotlib's cycle of colours
LONGEST_NAME = 28  # in characters
NAME_SHARE = 0.4  # of the width of the axes: the most that names may take from the curves
# In points.
LINE_PITCH = 13  # from one name to the next
LEADER = 16  # from the end of a curve to its name
TICK_PITCH = 55  # between the model sizes along the top


class Abscissa(NamedTuple):
    """What runs along the bottom, with a value for each point of a path."""

    title: str
    values: Doubles
    is_log: bool = True


def plot_path(path: Path, ax: Axes | None, standardize: bool, against: str, gamma: float) -> Axes:
    """Draw the coefficients that are ever nonzero, under their count, or the norms of groups."""
    legend = path._legend()
    _check_options("Path.plot", legend, standardize, against, "alpha")
    x = Abscissa("alpha", path.alphas) if against == "alpha" else _explained(path.deviance_ratio)
    coefs = path._models("plot", None, False, gamma).coefs
    ax, effects = _axes(ax), coefs.copy()
    effects.data = effects.data * _scales(legend, effects.indices)
    counts, counted = np.diff(coefs.indptr), "nonzero coefficients"
    if is_grouped := path.group_labels is not None or path.multi_task:
        coefs, effects = path._group_norms(coefs), path._group_norms(effects)
        counts = np.diff(coefs.indptr)
        counted = f"active {'features' if path.group_labels is None else 'groups'}"
    used = np.unique(coefs.indices)

    def name(j: int) -> str:
        if path.group_labels is not None:
            return str(path.group_labels[used[j]])
        return legend.name(used[j]) if is_grouped else _name(legend, used[j])

    sizes = effects[:, used].toarray()
    _draw_curves(ax, x, sizes if standardize else coefs[:, used].toarray(), sizes, name)
    _draw_sizes(ax, x, counts, "d", counted)
    noun = "norm of the coefficients" if is_grouped else "coefficient"
    ax.set_ylabel(noun + PER_SD * bool(standardize))
    return ax


def plot_filter_path(path: FilterPath, ax: Axes | None, standardize: bool, against: str) -> Axes:
    """Draw the coefficients of every target, under the degrees of freedom."""
    legend, (title, values) = path._legend(), path._parameter()
    _check_options(f"{type(path).__name__}.plot", legend, standardize, against, title)
    x = Abscissa(title, values.astype(np.float64)) if against == title else _explained(path._r2())
    ax, coefs = _axes(ax), path.coefs.reshape(len(values), -1)
    effects = coefs * _scales(legend, np.arange(coefs.shape[1]))
    _draw_curves(ax, x, effects if standardize else coefs, effects, partial(_name, legend))
    _draw_sizes(ax, x, path.dof, ".1f", "degrees of freedom")
    ax.set_ylabel("coefficient" + PER_SD * bool(standardize))
    return ax


def plot_cv_path(cv_path: CVPath, ax: Axes | None = None) -> Axes:
    """Draw the mean error or score with bars of one standard error, and mark both chosen alphas."""
    ax, alphas = _axes(ax), cv_path.alphas
    mean = cv_path._shown(cv_path.mean)
    ax.errorbar(alphas, mean, cv_path.se, fmt="o", ms=3, ecolor="0.75", elinewidth=1, capsize=1)
    if is_relaxed := cv_path.gammas is not None:
        _draw_gammas(ax, cv_path)
    for rule, style in ("1se", ":"), ("min", "--"):
        alpha, gamma = cv_path._chosen("plot", rule, None)
        label = f"alpha_{rule} = {alpha:.4g}" + f", gamma = {gamma:g}" * is_relaxed
        ax.axvline(alpha, color="0.3", linestyle=style, linewidth=1, label=label)
    ax.legend(loc="best", fontsize="small", framealpha=1)
    ax.set_ylabel(f"cross-validated {cv_path.scoring}", parse_math=False, usetex=False)
    _draw_abscissa(ax, x := Abscissa("alpha", alphas), spare=0)
    _draw_sizes(ax, x, cv_path.path.n_nonzero, "d", "nonzero coefficients")
    return ax


def plot_lcurve(curve: LCurve, ax: Axes | None = None) -> Axes:
    """Draw the two norms on log scales, and mark the corner."""
    ax, corner = _axes(ax), curve.corner()
    points = np.sqrt([curve.mse, curve.penalties])
    ax.loglog(*points[:, curve.distinct()], marker=".", markersize=4, linewidth=1)
    if corner is not None:
        value = curve.values[corner].item()
        label = f"corner: {curve.name} = {value:{',' if isinstance(value, int) else '.3g'}}"
        ax.plot(*points[:, corner], "o", color="C3", fillstyle="none", markersize=10, label=label)
        ax.legend(loc="best", fontsize="small", framealpha=1)
    low, high = ax.get_xlim()
    if high < 30 * low:  # where matplotlib's own labels would run into each other
        ticks = np.geomspace(low, high, 9)[1::2]
        digits = 2 + max(0, int(-np.log10(ticks[1] / ticks[0] - 1) + 0.5))
        labels = [f"{tick:.{digits}g}" for tick in ticks]
        ax.set_xticks(list(map(float, labels)), labels=labels)
        ax.set_xticks([], minor=True)
    ax.set(xlabel="root mean square residual", ylabel="root of the penalty")
    return ax


def _draw_gammas(ax: Axes, cv_path: CVPath) -> None:
    """Add a line for each gamma. A refit's error can be vast, so they leave the view as it is."""
    assert cv_path.gammas is not None
    assert cv_path.mean_by_gamma is not None
    curves = cv_path._shown(cv_path.mean_by_gamma)
    ax.plot(cv_path.alphas, curves[:, -1], color="0.2", linewidth=1, label="gamma = 1")
    ax.set_ylim(*ax.get_ylim())
    for k, gamma in reversed(list(enumerate(cv_path.gammas[:-1]))):
        ax.plot(cv_path.alphas, curves[:, k], f"C{k + 1}", linewidth=1, label=f"gamma = {gamma:g}")


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            'Plots need matplotlib. In a clone of regfast, run: pip install ".[plot]"',
            name=error.name,
        ) from error
    return pyplot.figure(layout="constrained").add_subplot()


def _check_options(owner: str, legend: Legend, standardize: bool, against: str, own: str) -> None:
    check_named(owner, standardize=standardize)
    check_parameters(owner, {"against": options(own, "deviance")}, {"against": against})
    if standardize and legend.variances is None:
        raise ValueError("This path does not hold the columns' standard deviations. Fit it again.")


def _explained(shares: Doubles) -> Abscissa:
    return Abscissa("share of the deviance explained", shares, is_log=False)


def _scales(legend: Legend, places: Integers) -> Doubles:
    """Return what frees some coefficients of their columns' units, or 1 where that is unknown."""
    return np.nan_to_num(legend.spreads(places % legend.n_features), nan=1.0)


def _name(legend: Legend, place: int) -> str:
    """Name a coefficient by its column, after the name of its class or target if it has one."""
    k, column = divmod(place, legend.n_features)
    if legend.predictors is None:
        return legend.name(column)
    is_numbered = legend.predictor == "target" and legend.predictors.dtype.kind == "i"
    return f"{'y' * is_numbered}{legend.predictors[k]}: {legend.name(column)}"


def _points(ax: Axes, pixels: float) -> float:
    return pixels * 72 / ax.figure.dpi


def _draw_curves(
    ax: Axes, x: Abscissa, curves: Floats, effects: Floats, name: Callable[[int], str]
) -> None:
    """Draw a curve a column: in colour and with names, those whose `effects` are ever largest."""
    from matplotlib.collections import LineCollection

    order = np.argsort(-np.abs(effects).max(axis=0), kind="stable")
    order = order[np.count_nonzero(curves, axis=0)[order] > 0]
    count = min(MOST_NAMED, int(_points(ax, ax.bbox.height) / LINE_PITCH))
    leading, rest, along = order[:count], order[count:], x.values

    ax.hlines(0, along[0], along[-1], color="0.4", linewidth=0.6)
    if len(along) > 1:
        lines = [np.column_stack([along, curves[:, j]]) for j in rest]
        ax.add_collection(LineCollection(lines, colors="0.8", linewidths=0.6, zorder=1))
    else:
        ax.plot(along.repeat(len(rest)), curves[0, rest], ".", color="0.8")
    labels = []
    for j in leading:
        [line] = ax.plot(along, curves[:, j], marker="o" if len(along) == 1 else "")
        text = " ".join(name(j).split())
        labels.append(_label(ax, text, (along[-1], curves[-1, j]), line.get_color()))

    widest = max((label.get_window_extent().width for label in labels), default=0)
    spare = _points(ax, widest) + LEADER if labels else 0
    _draw_abscissa(ax, x, spare / _points(ax, ax.bbox.width))
    _spread(ax, labels)


def _label(ax: Axes, name: str, end: tuple[float, float], colour: object) -> Annotation:
    """Name a curve in plain text. A long name loses its middle, as names differ at their ends."""
    label = ax.annotate(
        name,
        end,
        xytext=(LEADER, 0),
        textcoords=("offset points", "axes fraction"),
        color=colour,
        fontsize=9,
        verticalalignment="center",
        parse_math=False,
        usetex=False,
        in_layout=False,
        annotation_clip=False,  # or it has no width until the limits are set
        clip_on=True,
    )
    for length in range(min(len(name), LONGEST_NAME), 2, -1):
        if length < len(name):
            label.set_text(f"{name[: length // 2]}…{name[-((length - 1) // 2) :]}")
        if label.get_window_extent().width <= NAME_SHARE * ax.bbox.width:
            break
    return label


def _spread(ax: Axes, labels: list[Annotation]) -> None:
    """Put the labels as near the ends of their curves as they can be while a line apart.

    Less k lines from the k-th lowest, that asks only for rising heights: an isotonic regression.
    """
    if not labels:
        return
    labels = sorted(labels, key=lambda label: label.xy[1])
    bottom, top = ax.get_ylim()
    wanted = (np.array([label.xy[1] for label in labels]) - bottom) / (top - bottom)
    line = LINE_PITCH / _points(ax, ax.bbox.height)
    steps = line * np.arange(len(labels))
    heights = scipy.optimize.isotonic_regression(wanted - steps).x
    heights = heights.clip(line / 2, 1 - line / 2 - steps[-1]) + steps
    for label, height in zip(labels, heights, strict=True):
        label.set_y(height)
        style = {"arrowstyle": "-", "color": label.get_color(), "linewidth": 0.5, "shrinkA": 2}
        ax.annotate("", label.xy, label.xyann, textcoords=label.anncoords, arrowprops=style)


def _set_scale(ax: Axes, x: Abscissa) -> None:
    """Use a log scale where it is wanted. If the path reaches zero, that step is linear."""
    if not x.is_log:
        return
    if x.values.min() > 0:
        ax.set_xscale("log")
    else:
        positive = x.values[x.values > 0]
        decade = 10 ** np.floor(np.log10(positive.min())) if len(positive) else 1.0
        ax.set_xscale("symlog", linthresh=decade)


def _draw_abscissa(ax: Axes, x: Abscissa, spare: float) -> None:
    """Lay the values along the bottom, and keep a share of the width spare to their right."""
    _set_scale(ax, x)
    ends = x.values[[0, -1]] if x.is_log else np.array([x.values.min(), x.values.max()])
    scale = ax.xaxis.get_transform()
    first, last = scale.transform(ends)
    width = (first - last or 1) / (1 - 2 * MARGIN - min(spare, 0.8))
    left = (first + MARGIN * width) if first != last else (first + 0.5 + MARGIN * width)
    ax.set_xlim(*scale.inverted().transform(np.array([left, left - width])))
    ax.set_xlabel(x.title)

    major, minor = (
        [tick for tick in ax.get_xticks(minor=minor) if ends.min() <= tick <= ends.max()]
        for minor in (False, True)
    )
    if len(major) > 1:
        ax.set_xticks(major)
        ax.set_xticks(minor, labels=[""] * len(minor), minor=True)
    else:
        ax.set_xticks(np.unique(ends), labels=[f"{end:.3g}" for end in np.unique(ends)])
        ax.set_xticks([], minor=True)


def _draw_sizes(ax: Axes, x: Abscissa, sizes: Integers | Doubles, form: str, title: str) -> None:
    """Write the size of the model above the last point, and above others as there is room."""
    m = len(x.values)
    pixels = ax.get_xaxis_transform().transform(np.column_stack([x.values, np.ones(m)]))
    shown = [m - 1]
    for k in reversed(range(m)):
        if _points(ax, pixels[shown[-1], 0] - pixels[k, 0]) >= TICK_PITCH:
            shown.append(k)
    top = ax.secondary_xaxis("top")
    _set_scale(top, x)  # type: ignore[arg-type]
    top.set_xticks(x.values[shown], labels=[format(size, form) for size in sizes[shown]])
    top.set_xticks([], minor=True)
    top.set_xlabel(title)
