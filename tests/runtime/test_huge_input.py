"""Values that lie more than 2^31 elements into X count like any others.

The test on a real array takes 10 GB and some minutes, so it runs only when asked for:

    REGFAST_HUGE=1 python -m pytest tests/runtime/test_huge_input.py
"""

import os

import numpy as np
import pytest
from support.certified import assert_close
from support.problems import correlated
from support.workloads import FITS

import regfast


@pytest.mark.native
@pytest.mark.skipif(os.name != "posix", reason="needs files with holes")
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(300, 20), (20, 300), (3, 3)], ids=str)
def test_rows_or_columns_that_lie_far_apart(shape, order, tmp_path):
    X, y = correlated(*shape)
    X = X.astype("f4", order=order)
    lines, length = shape if order == "C" else shape[::-1]
    # The last line is past 2^32 elements, and with three lines one step is past 2^31.
    step = 2**32 // (lines - 1) + 1
    file = np.memmap(tmp_path / "X", "f4", "w+", shape=step * (lines - 1) + length)
    (tmp_path / "X").unlink()
    spread = np.lib.stride_tricks.as_strided(file, (lines, length), (4 * step, 4))
    view = spread if order == "C" else spread.T
    view[...] = X
    for name, fit in FITS.items():
        if len(X) > 3 or name != "binomial folds":
            np.testing.assert_allclose(fit(view, y), fit(X, y), rtol=1e-6, err_msg=name)


@pytest.mark.skipif("REGFAST_HUGE" not in os.environ, reason="takes 10 GB")
@pytest.mark.parametrize("order", ["C", "F"])
def test_more_than_two_to_the_31_elements(order):
    """One block of rows is repeated up to a last that differs, which weights can stand for."""
    block, p, repeats, folds = 1000, 128, 3400, 5
    rows, y = correlated(2 * block, p, noise=1.0)
    rows[:block, -1] = 0  # Only the last rows of the last column say anything of its coefficient.
    y[block:] += 20 * rows[block:, -1]
    rows[:, -1] *= 100
    rows = rows.astype("f4")

    X = np.empty((block * repeats * folds, p), "f4", order)
    assert X[:-block].size > 2**31
    assert X[:, :-1].size > 2**31
    for first in range(0, len(X), block):
        X[first : first + block] = rows[:block]
    X[-block:] = rows[block:]
    long_y = np.append(np.tile(y[:block], repeats * folds - 1), y[block:])

    short = np.append(np.tile(np.arange(block), folds), np.arange(block, 2 * block))
    weights = np.repeat([repeats] * (folds - 1) + [repeats - 1, 1], block)
    fold = np.minimum(np.arange(len(short)) // block, folds - 1)
    splits = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]

    def compare(model, target=lambda y: y, attribute="coef_", **settings):
        got = getattr(model.fit(X, target(long_y)), attribute)
        last = model.coef_[..., -1]
        model.set_params(**settings).fit(rows[short], target(y[short]), sample_weight=weights)
        assert_close(got, getattr(model, attribute), 1e-6)
        assert last != 0
        np.testing.assert_allclose(last, model.coef_[..., -1], rtol=1e-5)

    compare(regfast.Lasso(0.01))
    compare(regfast.Ridge())
    compare(regfast.LassoCV(alphas=[0.05, 0.01], cv=folds), attribute="mse_path_", cv=splits)
    compare(regfast.LogisticRegression(tol=1e-9), lambda y: y > 2)
