"""The README and the docs: their code runs, and their links lead somewhere."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from support.problems import correlated

import regfast

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "bench" / "README.md"])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


def code_of(page):
    return re.findall(r"```python\n(.*?)```", text_of(page), re.S)


def prose_of(page):
    return re.sub(r"```.*?```", "", text_of(page), flags=re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def names_left_to_the_reader(page):
    """What a page's code takes for granted. Most pages define all that they use."""
    X, y = correlated(60, 25)
    data = {"np": np, "regfast": regfast, "X": X, "y": y}
    glmnet = {"X_new": X, "folds": np.arange(60) % 5, "w": np.ones(60), "a": 0.5}
    return {
        "bench/README.md": data,
        "docs/glmnet.md": data | glmnet | {"lambdas": np.array([1.0, 0.1])},
    }.get(name_of(page), {})


@pytest.fixture
def _blank_surroundings(tmp_path, monkeypatch):
    """Let the code write files and draw figures, and leave neither behind."""
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    (tmp_path / "sets").mkdir()
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.usefixtures("_blank_surroundings")
@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=name_of)
def test_code_runs(page):
    namespace = names_left_to_the_reader(page)
    for block in code_of(page):
        exec(block, namespace)


def test_relative_links_resolve():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page))
    ]
    assert links
    broken = []
    for page, link in links:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_example_prints_a_converged_path(capsys):
    runpy.run_path(ROOT / "docs" / "example.py")
    printed = capsys.readouterr().out
    assert "all converged" in printed
    assert "Order of entry: bmi, s5, bp, s3" in printed
