"""The relaxed lasso: the model at gamma is `gamma * penalised + (1 - gamma) * refit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

if TYPE_CHECKING:
    from regfast._base.types import Doubles
    from regfast._regfast_core import Fits

# Those that cross-validation tries, as glmnet does.
GAMMAS = 0.0, 0.25, 0.5, 0.75, 1.0


def blend(penalised: Any, refit: Any, gamma: Doubles | float) -> Any:
    """Mix dense or sparse arrays, row by row if gamma is a vector. Equal entries stay exact."""
    shares = np.reshape(gamma, (-1, *[1] * (refit.ndim - 1))) if np.ndim(gamma) else float(gamma)
    return refit + (penalised - refit) * shares


def blend_fits(fits: Fits, n_columns: int, gamma: Doubles | float) -> Fits:
    """Return a relaxed path with the coefficients and intercepts of a gamma. Unfitted, it stays."""
    if "refits" not in fits:
        return fits
    ends = fits, fits["refits"]
    shape = len(fits["alphas"]), n_columns * fits["intercepts"][0].size
    matrices = (
        sparse.csr_array((end["data"], end["indices"], end["indptr"]), shape) for end in ends
    )
    coefs, blended = blend(next(matrices), next(matrices), gamma).tocsr(), fits.copy()
    coefs.sort_indices()
    blended["data"], blended["indices"], blended["indptr"] = coefs.data, coefs.indices, coefs.indptr
    blended["intercepts"] = blend(fits["intercepts"], ends[1]["intercepts"], gamma)
    return blended
