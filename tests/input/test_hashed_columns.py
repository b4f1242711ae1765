"""The empty columns of hashed features change no result, and take no room beside it."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from support.problems import documents

from regfast import LinearSVC, ridge_path

X, y = documents(60, 200, words=10)
X, PLACES = X.tocsr(), 7 + 300 * np.arange(200)
HASHED = sparse.csr_array((X.data, PLACES[X.indices], X.indptr), (60, 2**16))


@pytest.mark.parametrize("storage", ["csr", "csc"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_dual_machines_keep_their_columns(loss, storage):
    labels = np.arange(60) % 3
    wide, narrow = (LinearSVC(loss=loss).fit(Z.asformat(storage), labels) for Z in (HASHED, X))
    np.testing.assert_allclose(wide.coef_[:, PLACES], narrow.coef_, atol=1e-9)
    assert not np.delete(wide.coef_, PLACES, axis=1).any()


def test_a_ridge_path_holds_little_but_its_coefficients_and_knows_its_rows():
    path = ridge_path(HASHED, y, alphas=[1.0])
    assert len(pickle.dumps(path)) < 1.1 * path.coefs.nbytes
    want = ridge_path(X, y, alphas=[1.0]).leverage(X.toarray(), 1.0)
    np.testing.assert_allclose(path.leverage(HASHED.tocsc(), 1.0), want)
    with pytest.raises(ValueError, match="column 5000 differs"):
        path.leverage(HASHED + sparse.csr_array(([1.0], ([3], [5000])), HASHED.shape), 1.0)
