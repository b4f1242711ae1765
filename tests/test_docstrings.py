"""What `help` and editors show: every public parameter and attribute, and no others."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import regfast
from regfast._base.docstrings import documented
from regfast._base.glossary import GLOSSARY, READING

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(regfast, name) for name in regfast.__all__}
CLASSES = {name: each for name, each in PUBLIC.items() if isinstance(each, type)}
ESTIMATORS = [name for name, each in CLASSES.items() if issubclass(each, BaseEstimator)]
RESULTS = [name for name in CLASSES if name.endswith("Path")]  # which users never construct
METHODS = {
    f"{owner}.{name}": method
    for owner, cls in CLASSES.items()
    for name, method in inspect.getmembers(cls, inspect.isfunction)
    if not name.startswith("_") and method.__module__.startswith("regfast")
}
CALLABLES = {name: each for name, each in (PUBLIC | METHODS).items() if name not in RESULTS}


def entries(docstring, heading):
    """Return the type and the description of each name in a section."""
    lines = inspect.cleandoc(docstring).splitlines()
    found, names = {}, []
    for k in range(lines.index(heading) + 2, len(lines)) if heading in lines else []:
        if "".join(lines[k + 1 : k + 2]).startswith("---"):
            break
        if lines[k][:1].strip():
            head, _, kind = lines[k].partition(" : ")
            names = head.split(", ")
            found |= {name: [kind, ""] for name in names}
        else:
            for name in names:
                found[name][1] += lines[k].strip()
    return found


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return {re.match(r"\**\w+", str(each))[0]: each for each in listed if each.name != "self"}


def declared(cls):
    """Return the public names that an editor finds on a class, other than its methods."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("regfast")]
    names = {name for base in bases for name in inspect.get_annotations(base)}
    names |= {k for base in bases for k, v in vars(base).items() if inspect.isdatadescriptor(v)}
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("name", CALLABLES)
def test_parameters_and_results_are_described(name):
    function = CALLABLES[name]
    described, real = entries(function.__doc__, "Parameters"), parameters(function)
    assert list(described) == list(real)
    for parameter, (kind, text) in described.items():
        kind, _, default = kind.partition(", default=")
        assert kind, parameter
        assert text.endswith("."), parameter
        want = real[parameter].default
        assert default == ("" if want is inspect.Parameter.empty else repr(want))
    if name not in CLASSES and inspect.signature(function).return_annotation not in (None, "None"):
        assert entries(function.__doc__, "Returns")


@pytest.mark.parametrize("glossary", [GLOSSARY, READING], ids=["fitting", "reading"])
def test_every_entry_of_a_glossary_is_used(glossary):
    used = [entries(each.__doc__, "Parameters") for each in CALLABLES.values()]
    for name, (_, text) in entries(f"\nTerms\n-----\n{glossary}", "Terms").items():
        assert any(each[name][1] == text for each in used if name in each), name


def fit_with_every_attribute(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    y, name = np.exp(X["a"] / 2 + rng.normal(size=30) / 2).to_numpy(), type(model).__name__
    if "store_cv_results" in model.get_params():
        model.set_params(store_cv_results=True)
    if is_classifier(model):
        y = y > np.median(y)
    elif name.startswith("MultiTask"):
        y = np.column_stack([y, -y])
    elif name.startswith("Cox"):
        y = regfast.survival(y, np.ones(30))
    return model.fit(X, y)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_fitted_attributes_are_declared_described_and_set_only_by_a_fit(name):
    model = PUBLIC[name]()
    names = {each for each in declared(type(model)) if each.endswith("_")}
    described = entries(model.__doc__, "Attributes")
    assert set(described) == names
    assert all(kind and text for kind, text in described.values())

    assert [each for each in names if hasattr(model, each)] == []
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    fit_with_every_attribute(model)
    assert {each for each in dir(model) if re.fullmatch(r"[^_].*_", each)} == names
    assert all(hasattr(model, each) for each in names)


@pytest.mark.parametrize("name", [*RESULTS, "Moments"])
def test_attributes_of_results_are_described(name):
    described = entries(PUBLIC[name].__doc__, "Attributes")
    assert set(described) == declared(PUBLIC[name])
    assert not entries(PUBLIC[name].__doc__, "Parameters")
    assert [each for each, (kind, text) in described.items() if not (kind and text)] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in PUBLIC[name].__doc__])
def test_examples_run(name):
    test = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_editors_see_every_name_that_loads_on_first_use():
    tree = ast.parse(Path(regfast.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {alias.name: node.module for node in imports for alias in node.names}
    assert seen.keys() >= PUBLIC.keys()
    assert seen.items() >= regfast._DROP_INS.items()


def test_functions_and_methods_show_their_source():
    for function in {each for each in CALLABLES.values() if not isinstance(each, type)}:
        assert f"def {function.__name__}(" in inspect.getsource(function)


def test_an_entry_of_its_own_wins_and_one_for_no_parameter_stays():
    @documented(regfast.Ridge)
    def function(alpha, tol=0.5, unknown=None):
        """Do nothing.

        Parameters
        ----------
        tol, gone : float, default=1
            Its own.
        """

    _, text = entries(regfast.Ridge.__doc__, "Parameters")["alpha"]
    assert entries(function.__doc__, "Parameters") == {
        "alpha": ["float or array-like of shape (K,)", text],
        "tol": ["float, default=0.5", "Its own."],
        "gone": ["float", "Its own."],
    }


def test_it_imports_without_docstrings():
    script = "import regfast; print(regfast.fit_path.__doc__)"
    printed = subprocess.check_output([sys.executable, "-OO", "-c", script], cwd=ROOT, text=True)
    assert printed == "None\n"
