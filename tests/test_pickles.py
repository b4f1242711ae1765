"""What any release has pickled still opens, and gives the outputs that it gave then.

For a new release, set `__version__`, add any new class to `pickles/write.py`, and commit the file
that `python -m tests.pickles.write` makes. The files of earlier releases never change.
"""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from support.certified import assert_close

import regfast

FOLDER = Path(__file__).with_name("pickles")
PLAIN_DATA = {"ndarray", "dtype", "_reconstruct", "scalar", "csc_array", "csr_array", "csr_matrix"}


class PlainUnpickler(pickle.Unpickler):
    """Opens only public classes and arrays, so that no private module is tied to its name."""

    def find_class(self, module, name):
        if module == "regfast":
            assert name in regfast.__all__
        else:
            assert module.startswith(("numpy", "scipy.sparse")), (module, name)
            assert name in PLAIN_DATA
        return super().find_class(module, name)


def load(path):
    with path.open("rb") as file:
        stored = PlainUnpickler(file).load()
    return stored | {"X": pd.DataFrame(stored["columns"])}


@pytest.fixture(params=sorted(FOLDER.glob("*.pickle")), ids=lambda path: path.stem)
def stored(request):
    return load(request.param)


def test_this_release_has_stored_every_public_class():
    stored = load(FOLDER / f"{regfast.__version__}.pickle")
    objects = [stored["moments"], *(fit for fit, _ in stored["fits"].values())]
    objects += [fit.family for fit in objects if not isinstance(getattr(fit, "family", ""), str)]
    public = [getattr(regfast, name) for name in regfast.__all__]
    assert set(map(type, objects)) == {each for each in public if isinstance(each, type)}


def test_fits_predict_and_print(stored):
    for name, (fit, outputs) in stored["fits"].items():
        assert type(fit).__name__ in repr(fit)
        assert "predict" in outputs
        for method, want in outputs.items():
            got = getattr(fit, method)(stored["X"][:4])
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=1e-12, strict=True, err_msg=name)
            else:
                np.testing.assert_array_equal(got, want, strict=True, err_msg=name)


@pytest.mark.parametrize("name", ["LogisticRegression", "LogisticRegressionCV", "Lasso", "RidgeCV"])
def test_estimators_clone_and_refit(stored, name):
    (model, outputs), y = stored["fits"][name], stored["y"]
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [-1, 1])]
    target = {"LogisticRegression": labels, "LogisticRegressionCV": y > 0}.get(name, y)
    method = "decision_function" if "decision_function" in outputs else "predict"
    for each in clone(model), model:
        got = getattr(each.fit(stored["X"], target), method)(stored["X"][:4])
        np.testing.assert_allclose(got, outputs[method], rtol=1e-3)  # both stop at `tol`


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.pickle"))[1:], ids=lambda path: path.stem)
def test_levels_and_refits_are_kept(file):
    """Every release but the first has them."""
    columns, path, want = load(file)["factors"]
    backwards = pd.DataFrame(columns)[::-1]
    np.testing.assert_allclose(path.predict(backwards, gamma=0.5), want[::-1], rtol=1e-12)


def test_moments_take_more_rows(stored):
    X, y = stored["X"], stored["y"]
    want = regfast.Lasso(0.1).fit(pd.concat([X, X[:9]]), np.append(y, -y[:9])).coef_
    assert_close(stored["fits"]["partial fit"][0].partial_fit(X[:9], -y[:9]).coef_, want)
    moments = stored["moments"].update(X[:9], -y[:9])
    assert_close(regfast.fit_path(moments, alphas=[0.1]).coefs[0], want)


def test_public_functions_inside_a_parameter_open():
    """Release 0.1.0 stored a `RidgeCV` whose `scoring` has each function as a keyword, by name."""
    script = """
import pickle, sys
functions = pickle.load(sys.stdin.buffer).scoring.keywords
import regfast
print(*(name for name, function in functions.items() if function is getattr(regfast, name)))
"""
    stored = (FOLDER / "functions" / "0.1.0.pickle").read_bytes()
    # In a new process, so that the pickle is what imports regfast.
    found = subprocess.check_output(
        [sys.executable, "-c", script], input=stored, cwd=FOLDER.parents[1]
    )
    assert found.decode().split() == [
        "cv_path",
        "difference_matrix",
        "enet_path",
        "fit_path",
        "landweber_path",
        "lasso_path",
        "ridge_path",
        "ridge_regression",
        "show_config",
    ]


@pytest.mark.parametrize("name", regfast.__all__)
def test_a_public_name_is_pickled_without_its_private_module(name):
    assert b"regfast._" not in pickle.dumps(getattr(regfast, name))


def test_paths_answer_by_name_without_what_they_did_not_store(stored):
    results = [fit for fit, _ in stored["fits"].values() if hasattr(fit, "table")]
    assert len(set(map(type, results))) == 4
    for result in results:
        table = result.table(nonzero=False)
        assert list(table.index.unique()) == ["(intercept)", *stored["X"].columns]
        slopes = np.sort(table["coef"].drop("(intercept)"))
        np.testing.assert_array_equal(slopes, np.sort(result.coef(), axis=None))
        assert type(result).__name__ in result._repr_html_()
        if table["coef_per_sd"].isna().all():
            with pytest.raises(ValueError, match="does not hold the columns' standard deviations"):
                getattr(result, "path", result).plot(standardize=True)
