"""The example scripts run, and show what the docs say that they do."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.base import clone

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("agg")
pyplot = pytest.importorskip("matplotlib.pyplot")

ROOT = Path(__file__).parents[1]


def overfitting(errors, chosen_error, **_):
    assert chosen_error < errors[-1] / 2


def three_penalties(models, truth, **_):
    lasso, net, ridge = (model.coef_ != 0 for model in models.values())
    assert lasso.sum() < net.sum() < ridge.sum() == 50
    assert net[truth != 0].all()
    assert not lasso[truth != 0].all()


def sparse_logistic(counts, **_):
    assert counts[0] > counts[len(counts) // 2] > counts[-1] == 0


def deblurring(y, smooth, stopped, truth, **_):
    blurred, *recovered = np.linalg.norm([y, smooth, stopped] - truth, axis=1)
    assert max(recovered) < blurred / 2


def pipeline(search, best, X, y, **_):
    theirs = linear_model.ElasticNet(best.alpha, l1_ratio=best.l1_ratio, tol=1e-10)
    swapped = clone(search.best_estimator_).set_params(elasticnet=theirs)
    assert_allclose(search.predict(X), swapped.fit(X, y).predict(X), rtol=1e-6)


def insurance(tariff, **_):
    assert set(tariff.group.dropna()) == {"age", "zone"}
    assert tariff.multiplier["zone[city]"] > 1 > tariff.multiplier["zone[village]"]


def survival_signature(signature, **_):
    genes = signature.coef.filter(like="gene").abs()
    assert set(genes.index[genes > 0.1]) == {"gene7", "gene42", "gene300"}
    assert {"age", "stage[II]", "stage[III]"} <= set(signature.index)


CLAIMS = {
    claim.__name__: claim
    for claim in (
        overfitting,
        three_penalties,
        sparse_logistic,
        deblurring,
        pipeline,
        insurance,
        survival_signature,
    )
}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example(script):
    names = runpy.run_path(script)
    names["figure"].draw_without_rendering()
    pyplot.close(names["figure"])
    CLAIMS[script.stem](**names)
    assert f"(examples/{script.stem}.png)" in (ROOT / "docs" / "choosing.md").read_text()
    assert (ROOT / "docs" / "examples" / f"{script.stem}.png").stat().st_size < 60_000
