"""Pictures of paths. A model grows as it is read, so alpha falls from left to right.

The functions that take alphas also take the rising counts of early stopping.
matplotlib is optional, and is imported only when something is drawn.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from regfast._base.types import Doubles, Floats, Integers
from regfast._select.metrics import error_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Annotation

    from regfast._api.cv_path import CVPath
    from regfast._api.filter_path import FilterPath
    from regfast._api.path import Path
    from regfast._select.choice import LCurve

MOST_NAMED = 10  # the length of matplotlib's cycle of colours
LONGEST_NAME = 28  # in characters
NAME_SHARE = 0.4  # of the width of the axes: the most that names may take from the curves
# In points.
LINE_PITCH = 13  # from one name to the next
LEADER = 16  # from the end of a curve to its name
TICK_PITCH = 55  # between the model sizes along the top


def plot_path(path: Path, ax: Axes | None = None) -> Axes:
    """Draw the coefficients that are ever nonzero, under their count, or the norms of groups."""
    if path.group_labels is not None or path.multi_task:
        return _plot_groups(path, _axes(ax))
    ax, coefs = _axes(ax), path.sparse_coefs
    used, classes = np.unique(coefs.indices), path.classes if path.intercepts.ndim > 1 else None
    _draw_curves(ax, path.alphas, coefs[:, used].toarray(), lambda j: _name(path, classes, used[j]))
    _draw_sizes(ax, path.alphas, path.n_nonzero, "d", "nonzero coefficients")
    return ax


def _plot_groups(path: Path, ax: Axes) -> Axes:
    norms, labels = path._group_norms(path.sparse_coefs), path.group_labels
    used = np.unique(norms.indices)

    def name(j: int) -> str:
        if labels is None:
            return _name(path, None, used[j])
        return " ".join(str(labels[used[j]]).split())

    _draw_curves(ax, path.alphas, norms[:, used].toarray(), name)
    sizes = np.diff(norms.indptr)
    _draw_sizes(ax, path.alphas, sizes, "d", f"active {'features' if labels is None else 'groups'}")
    ax.set_ylabel("norm of the coefficients")
    return ax


def plot_filter_path(
    path: FilterPath, title: str, values: Doubles | Integers, ax: Axes | None
) -> Axes:
    """Draw the coefficients of every target, under the degrees of freedom."""
    ax, grid, curves = _axes(ax), values.astype(np.float64), path.coefs.reshape(len(values), -1)
    n_targets = curves.shape[1] // path.n_features
    targets = [f"y{target}" for target in range(n_targets)] if n_targets > 1 else None
    _draw_curves(ax, grid, curves, lambda j: _name(path, targets, j))
    _draw_sizes(ax, grid, path.dof, ".1f", "degrees of freedom")
    ax.set_xlabel(title)
    return ax


def plot_cv_path(cv_path: CVPath, ax: Axes | None = None) -> Axes:
    """Draw the mean error with bars of one standard error, and mark both chosen alphas."""
    ax, alphas = _axes(ax), cv_path.alphas
    ax.errorbar(
        alphas, cv_path.mean, cv_path.se, fmt="o", ms=3, ecolor="0.75", elinewidth=1, capsize=1
    )
    for rule, alpha, style in ("1se", cv_path.alpha_1se, ":"), ("min", cv_path.alpha_min, "--"):
        label = f"alpha_{rule} = {alpha:.3g}"
        ax.axvline(alpha, color="0.3", linestyle=style, linewidth=1, label=label)
    ax.legend(loc="best", fontsize="small", framealpha=1)
    error = error_name(cv_path.scoring)
    ax.set_ylabel(f"cross-validated {error}", parse_math=False, usetex=False)
    _draw_alphas(ax, alphas, spare=0)
    _draw_sizes(ax, alphas, cv_path.path.n_nonzero, "d", "nonzero coefficients")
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


def _name(path: Path | FilterPath, predictors: Any, place: int) -> str:
    """Name a coefficient by its column, after the name of its class or target if it has one."""
    predictor, column = divmod(place, path.n_features)
    name = f"x{column}" if path.feature_names is None else path.feature_names[column]
    return " ".join((name if predictors is None else f"{predictors[predictor]}: {name}").split())


def _points(ax: Axes, pixels: float) -> float:
    return pixels * 72 / ax.figure.dpi


def _draw_curves(ax: Axes, alphas: Doubles, curves: Floats, name: Callable[[int], str]) -> None:
    """Draw a curve a column: the first to leave zero in colour and with names.

    Sizes depend on the columns' units, so they only break ties, as on a ridge path.
    """
    from matplotlib.collections import LineCollection

    reach = np.abs(curves).max(axis=0)
    order = np.lexsort((-reach, (curves != 0).argmax(axis=0)))
    order = order[reach[order] > 0]
    count = min(MOST_NAMED, int(_points(ax, ax.bbox.height) / LINE_PITCH))
    leading, rest = order[:count], order[count:]

    ax.hlines(0, alphas[0], alphas[-1], color="0.4", linewidth=0.6)
    if len(alphas) > 1:
        lines = [np.column_stack([alphas, curves[:, j]]) for j in rest]
        ax.add_collection(LineCollection(lines, colors="0.8", linewidths=0.6, zorder=1))
    else:
        ax.plot(alphas.repeat(len(rest)), curves[0, rest], ".", color="0.8")
    labels = []
    for j in leading:
        [line] = ax.plot(alphas, curves[:, j], marker="o" if len(alphas) == 1 else "")
        labels.append(_label(ax, name(j), (alphas[-1], curves[-1, j]), line.get_color()))
    ax.set_ylabel("coefficient")

    widest = max((label.get_window_extent().width for label in labels), default=0)
    spare = _points(ax, widest) + LEADER if labels else 0
    _draw_alphas(ax, alphas, spare / _points(ax, ax.bbox.width))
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


def _set_scale(ax: Axes, alphas: Doubles) -> None:
    """Use a log scale. If the path reaches zero, that step is linear."""
    if alphas.min() > 0:
        ax.set_xscale("log")
    else:
        positive = alphas[alphas > 0]
        decade = 10 ** np.floor(np.log10(positive.min())) if len(positive) else 1.0
        ax.set_xscale("symlog", linthresh=decade)


def _draw_alphas(ax: Axes, alphas: Doubles, spare: float) -> None:
    """Lay the alphas along the bottom, and keep a share of the width spare to their right."""
    _set_scale(ax, alphas)
    scale, ends = ax.xaxis.get_transform(), alphas[[0, -1]]
    first, last = scale.transform(ends)
    margin = 0.03
    width = (first - last or 1) / (1 - 2 * margin - min(spare, 0.8))
    left = (first + margin * width) if first != last else (first + 0.5 + margin * width)
    ax.set_xlim(*scale.inverted().transform(np.array([left, left - width])))
    ax.set_xlabel("alpha")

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


def _draw_sizes(
    ax: Axes, alphas: Doubles, sizes: Integers | Doubles, form: str, title: str
) -> None:
    """Write the size of the model above the last alpha, and above others as there is room."""
    pixels = ax.get_xaxis_transform().transform(np.column_stack([alphas, np.ones(len(alphas))]))
    shown = [len(alphas) - 1]
    for k in reversed(range(len(alphas))):
        if _points(ax, pixels[shown[-1], 0] - pixels[k, 0]) >= TICK_PITCH:
            shown.append(k)
    top = ax.secondary_xaxis("top")
    _set_scale(top, alphas)  # type: ignore[arg-type]
    top.set_xticks(alphas[shown], labels=[format(size, form) for size in sizes[shown]])
    top.set_xticks([], minor=True)
    top.set_xlabel(title)
