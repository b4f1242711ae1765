"""The data sets: generated, bundled with scikit-learn, or read from a folder of .npz files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits
from sklearn.feature_extraction.text import TfidfTransformer

Matrix = np.ndarray | sparse.csc_matrix
Data = tuple[Matrix, np.ndarray]

SIGNAL_TO_NOISE = 3.0


def standardize(X: np.ndarray) -> np.ndarray:
    """A copy of X with columns of mean 0 and variance 1, less the constant ones."""
    X = np.asfortranarray(X[:, np.ptp(X, axis=0) > 0], dtype=np.float64)
    X -= X.mean(axis=0)
    X /= X.std(axis=0)
    return X


def tfidf(counts: sparse.csc_matrix) -> sparse.csc_matrix:
    return sparse.csc_matrix(TfidfTransformer().fit_transform(counts), dtype=np.float64)


def respond(columns: Matrix, rng: np.random.Generator) -> np.ndarray:
    """A noisy response on which each of the columns has a Gaussian effect."""
    signal = columns @ rng.standard_normal(columns.shape[1])
    return signal + rng.normal(scale=signal.std() / SIGNAL_TO_NOISE, size=len(signal))


def autoregressive(n: int, p: int, correlation: float, effects: int) -> Data:
    """Gaussian columns, each correlated with the one before."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((p, n)).T
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    X = standardize(X)
    return X, respond(X[:, rng.choice(p, effects, replace=False)], rng)


def documents(n: int, p: int, words: int, effects: int) -> Data:
    """Documents of equal length whose words follow Zipf's law. Common words carry the effects."""
    rng = np.random.default_rng(0)
    frequency = 1 / np.arange(1, p + 1)
    frequency /= frequency.sum()
    entries = np.repeat(np.arange(n), words), rng.choice(p, n * words, p=frequency)
    X = tfidf(sparse.csc_matrix((np.ones(n * words), entries), shape=(n, p)))
    return X, respond(X[:, rng.choice(p, effects, replace=False, p=frequency)], rng)


def diabetes() -> Data:
    X, y = load_diabetes(return_X_y=True)
    return standardize(X), y


def digits() -> Data:
    X, y = load_digits(return_X_y=True)
    return standardize(X), y


def columns(arrays: Mapping[str, np.ndarray]) -> Matrix:
    """A file holds either X or the data, indices, indptr and shape of CSC word counts."""
    if "X" in arrays:
        return standardize(arrays["X"])
    parts = arrays["data"], arrays["indices"], arrays["indptr"]
    return tfidf(sparse.csc_matrix(parts, shape=arrays["shape"]))


BUILT_IN: dict[str, Callable[[], Data]] = {
    "diabetes": diabetes,
    "short": partial(autoregressive, 80, 4_000, correlation=0.6, effects=20),
    "wide": partial(autoregressive, 500, 20_000, correlation=0.6, effects=50),
    "square": partial(autoregressive, 3_000, 1_500, correlation=0.9, effects=150),
    "tall": partial(autoregressive, 50_000, 100, correlation=0.6, effects=30),
    "text": partial(documents, 2_000, 20_000, words=60, effects=100),
    "medium": partial(autoregressive, 10_000, 50, correlation=0.6, effects=15),
    "digits": digits,
}


# Shapes, correlations, densities and supports between and beyond those, to find where a peer wins.
SWEEP: dict[str, Callable[[], Data]] = {
    f"{n}x{p}_r{correlation}_k{effects}": partial(autoregressive, n, p, correlation, effects)
    for n, p in [(100, 100), (200, 10_000), (1_000, 1_000), (1_000, 4_000), (20_000, 500)]
    for correlation, effects in [(0, 5), (0, min(n, p) // 2), (0.95, 50)]
} | {
    f"{n}x{p}_w{words}_k{effects}": partial(documents, n, p, words, effects)
    for n, p, words in [(1_000, 50_000, 10), (3_000, 3_000, 100), (30_000, 1_000, 20)]
    for effects in (5, 500)
}


def files(folder: Path | str | None) -> dict[str, Path]:
    """The sets by name. One named like a built-in set keeps its suffix, so both are there."""
    found = sorted(Path(folder).glob("*.npz")) if folder else []
    return {file.name if file.stem in BUILT_IN else file.stem: file for file in found}
