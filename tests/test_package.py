"""The package as a whole: its names, what it imports and its report."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn import linear_model
from threadpoolctl import threadpool_limits

import regfast
from regfast import _regfast_core

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", regfast.__all__)
def test_public_names_are_listed_and_documented(name):
    assert name in dir(regfast)
    assert getattr(regfast, name).__doc__
    assert f"`{name}`" in (ROOT / "docs" / "reference.md").read_text()


def test_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'Lassoo'"):
        _ = regfast.Lassoo


def test_a_name_that_only_scikit_learn_has_says_where_it_is():
    lacking = set(linear_model.__all__) - set(regfast.__all__)
    assert lacking
    for name in lacking:
        advice = f"from sklearn.linear_model import {name}$"
        with pytest.raises(ImportError, match=advice):
            exec(f"from regfast import Lasso, {name}")
        with pytest.raises(AttributeError, match=advice):
            getattr(regfast, name)


def test_threads_load_scikit_learn_one_at_a_time():
    script = """
import sys, threading, time, regfast
from concurrent.futures import ThreadPoolExecutor
importers = set()

def watch(event, args):
    if event == "import" and args[0] in ("sklearn", "sklearn.base", "sklearn.exceptions"):
        importers.add(threading.get_ident())
        time.sleep(0.1)

sys.addaudithook(watch)
with ThreadPoolExecutor(32) as pool:
    warned = pool.submit(regfast._base.warnings.warn_of_convergence, "short")
    list(pool.map(lambda name: getattr(regfast, name), regfast.__all__))
    warned.result()
print(len(importers))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "1\n"


def test_array_api_imports_no_heavy_library():
    script = """
import sys, regfast
regfast.fit_path([[0], [1], [3]], [0, 1, 2]).predict([[2]])
regfast.cv_path([[0], [1], [3]], [0, 1, 2], cv=3, scoring="mae").predict([[2]])
regfast.cv_path([[0], [1], [3], [2]], list("abab"), family="binomial", cv=2, scoring="roc_auc")
regfast.ridge_path([[0], [1], [3]], [0, 1, 2]).leverage([[0], [1], [3]], 1.0)
regfast.fit_path(regfast.Moments().update([[0], [1], [3]], [0, 1, 2]))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert {"dask", "joblib", "matplotlib", "pandas", "polars", "sklearn", "tqdm"} & set(
        loaded
    ) == set()


def test_show_config_reports_what_is_in_use(capsys):
    with threadpool_limits(1, user_api="regfast"):
        regfast.show_config()
    report = dict(re.findall(r"(.+?): +(.+)", capsys.readouterr().out))
    assert report["regfast"] == regfast.__version__
    assert report["instruction set"].split()[0] == _regfast_core.instruction_set()
    assert report["BLAS"].startswith("SciPy's")
    assert report["threads"] == "1"
