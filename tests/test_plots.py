"""The plots show the numbers of their result, with names that can be read."""

import io
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.problems import correlated

import regfast

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")

X, y = correlated(60, 25, effects=12)
LONG = [f"the reading of the left-hand sensor at station {j}" for j in range(25)]
GRADES = np.array(["low", "$mid$", "high"])[np.digitize(y, np.quantile(y, [0.3, 0.7]))]

RESULTS = {
    "lasso": lambda: regfast.fit_path(X, y),
    "wide": lambda: regfast.fit_path(*correlated(40, 2000)),
    "down to zero": lambda: regfast.fit_path(X, y, alphas=[2, 0.3, 0.02, 0]),
    "one alpha": lambda: regfast.fit_path(X, y, alphas=[0.1]),
    "least squares": lambda: regfast.fit_path(X, y, alphas=[0.0]),
    "all zero": lambda: regfast.fit_path(X, y, alphas=[500, 300]),
    "long names": lambda: regfast.fit_path(pd.DataFrame(X, columns=LONG), y),
    "ridge": lambda: regfast.ridge_path(X, np.column_stack([y, y + 1e-3 * X[:, 0]])),
    "classes": lambda: regfast.fit_path(X, GRADES, family="multinomial", eps=0.05),
    "cv": lambda: regfast.cv_path(X, y),
    "cv down to zero": lambda: regfast.cv_path(X, y, alphas=[2, 0.3, 0.02, 0]),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def names(ax):
    return [text for text in ax.texts if text.get_text()]


def named_curves(ax):
    """Pair each name with the curve of its colour."""
    curves = {line.get_color(): line.get_xydata() for line in ax.lines}
    return {text.get_text(): curves[text.get_color()] for text in names(ax)}


def assert_apart(texts):
    boxes = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("small", [False, True], ids=["own figure", "small axes"])
@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_labels_are_apart_and_every_alpha_is_in_view(make, small):
    result, given = make(), pyplot.subplots(figsize=(3.5, 2))[1] if small else None
    ax = result.plot(given)
    assert pyplot.gcf().axes == [given or ax] == [ax]
    ax.figure.draw_without_rendering()

    [top] = ax.child_axes
    for texts in names(ax), ax.get_xticklabels(), top.get_xticklabels():
        assert_apart(texts)
    for text in names(ax):
        assert all(ax.bbox.contains(*corner) for corner in text.get_window_extent().corners())
    left, right = ax.get_xlim()
    assert left > result.alphas[0] >= result.alphas[-1] > right
    points = np.column_stack([result.alphas, np.zeros_like(result.alphas)])
    above, below = (axes.get_xaxis_transform().transform(points)[:, 0] for axes in (top, ax))
    np.testing.assert_allclose(above, below)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_path_names_the_largest_effects_and_draws_the_rest(standardize):
    scaled = X * np.geomspace(1, 1e3, 25)
    path = regfast.fit_path(scaled, y, eps=0.03, standardize=True)
    ax, reach = path.plot(standardize=standardize), np.abs(path.coefs).max(axis=0)
    largest = np.argsort(reach * scaled.std(axis=0))[-10:]
    curves = path.coefs * (scaled.std(axis=0) if standardize else 1)
    assert set(largest) != set(reach.argsort()[-10:])
    got = named_curves(ax)
    assert set(got) == {f"x{j}" for j in largest}
    for j in largest:
        want = np.column_stack([path.alphas, curves[:, j]])
        np.testing.assert_allclose(got[f"x{j}"], want, rtol=1e-13 * standardize)
    assert ax.get_ylabel() == "coefficient" + " per SD" * standardize
    assert 10 + len(ax.collections[-1].get_segments()) == np.count_nonzero(reach) < 25
    assert ax.get_xscale() == "log"


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("lasso", lambda path: path.n_nonzero),
        ("ridge", lambda path: path.dof.round(1)),
        ("cv", lambda result: result.path.n_nonzero),
    ],
)
def test_the_top_gives_the_size_of_the_model(name, sizes):
    result = RESULTS[name]()
    [top] = result.plot().child_axes
    want = dict(zip(result.alphas, sizes(result), strict=True))
    got = [float(label.get_text()) for label in top.get_xticklabels()]
    assert got == [want[alpha] for alpha in top.get_xticks()]
    assert len(got) > 3


@pytest.mark.parametrize("name", [name for name in RESULTS if not name.startswith("cv")])
def test_paths_can_be_drawn_against_the_deviance_explained(name):
    path = RESULTS[name]()
    ax = path.plot(against="deviance", standardize=True)
    if name == "ridge":
        shares = 1 - path.mse.sum(axis=1) / (y.var() + (y + 1e-3 * X[:, 0]).var())
    else:
        shares = path.deviance_ratio
    for curve in named_curves(ax).values():
        np.testing.assert_allclose(curve[:, 0], shares, atol=1e-12)
    assert min(ax.get_xlim()) < shares.min() <= shares.max() < max(ax.get_xlim())
    assert ax.get_xscale() == "linear"
    with pytest.raises(ValueError, match="'against' parameter"):
        path.plot(against="lambda")


def test_group_norms_can_be_standardised():
    path = regfast.fit_path(X[:, :4] * [1, 9, 5, 2], y, column_groups=list("aabb"), alphas=5)
    effects = path.coefs * (X[:, :4] * [1, 9, 5, 2]).std(axis=0)
    curves = named_curves(path.plot(standardize=True))
    np.testing.assert_allclose(curves["b"][:, 1], np.hypot(*effects.T[2:]))


def test_a_ridge_path_names_the_target_of_each_curve():
    path = regfast.ridge_path(pd.DataFrame(X[:, :2], columns=["a", "b"]), X[:, 2:5])
    got = {name: curve[:, 1] for name, curve in named_curves(path.plot()).items()}
    want = {f"y{k}: {'ab'[j]}": path.coefs[:, k, j] for k in range(3) for j in range(2)}
    np.testing.assert_equal(got, want)


def test_a_cross_validation_shows_its_bars_and_both_choices():
    result = regfast.cv_path(X, y)
    ax = result.plot()
    [(points, _, [bars])] = ax.containers
    np.testing.assert_array_equal(points.get_xydata().T, [result.alphas, result.mean])
    ends = np.array(bars.get_segments())[:, :, 1].T
    np.testing.assert_allclose(ends, [result.mean - result.se, result.mean + result.se])
    lines, labels = ax.get_legend_handles_labels()
    assert [line.get_xdata()[0] for line in lines] == [result.alpha_1se, result.alpha_min]
    assert [label.split()[0] for label in labels] == ["alpha_1se", "alpha_min"]


def test_names_are_plain_text():
    columns = ["$a$", r"$\frac{$", "_hidden", "a<b & c"]
    ax = regfast.fit_path(pd.DataFrame(X[:, :4], columns=columns), y).plot()
    picture = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(picture, format="svg")
    for text in *columns[:3], "a&lt;b &amp; c":
        assert f">{text}</text>" in picture.getvalue()


def test_long_names_keep_both_ends():
    shown = named_curves(RESULTS["long names"]().plot())
    assert len(shown) == 10
    assert all(name.startswith("the reading") and "…" in name for name in shown)


def test_without_matplotlib_only_a_plot_fails_and_it_names_the_extra():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import regfast;"
        "path = regfast.fit_path([[0], [1]], [0, 1]); print('fitted'); path.plot()"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert run.stdout == "fitted\n"
    assert 'pip install ".[plot]"' in run.stderr.splitlines()[-1]


def test_multinomial_curves_are_named_by_class_and_feature():
    path = RESULTS["classes"]()
    labels = names(path.plot())
    assert labels
    for label in labels:
        grade, column = label.get_text().split(": x")
        assert label.xy[1] == path.coefs[-1, list(path.classes).index(grade), int(column)]


def test_a_score_is_drawn_as_itself():
    result = regfast.cv_path(X, y > 0, family="binomial", eps=0.1, scoring="accuracy")
    ax = result.plot()
    assert ax.get_ylabel() == "cross-validated accuracy"
    np.testing.assert_array_equal(ax.containers[0][0].get_ydata(), 1 - result.mean)
