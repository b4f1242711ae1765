"""Compact forms of X that regfast reads as they are, and that its peers need widened."""

from typing import Any

import numpy as np

from .generators import Matrix


def as_frame(X: Matrix) -> Any:
    """A categorical column for each one-hot factor, of which every row has one entry."""
    import pandas as pd  # only these rows need it

    levels = X.tocsr().indices.reshape(X.shape[0], -1)
    return pd.DataFrame({f"x{j}": pd.Categorical(column) for j, column in enumerate(levels.T)})


def as_bytes(X: np.ndarray) -> np.ndarray:
    return X.astype(np.int8)
