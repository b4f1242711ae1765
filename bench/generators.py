"""Generated data of each kind that users fit. The same arguments give the same data."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.special import expit
from scipy.stats import ortho_group
from sklearn.feature_extraction.text import TfidfTransformer

from .responses import Response

Matrix = np.ndarray | sparse.csc_matrix | sparse.csr_matrix
Data = tuple[Matrix, np.ndarray | Response]  # a job adapts a bare y to its family

SIGNAL_TO_NOISE = 3.0


def standardize(X: np.ndarray) -> np.ndarray:
    """A copy of X with columns of mean 0 and variance 1, less the constant ones."""
    X = np.asfortranarray(X[:, np.ptp(X, axis=0) > 0], dtype=np.float64)
    X -= X.mean(axis=0)
    X /= X.std(axis=0)
    return X


def tfidf(counts: sparse.csc_matrix) -> sparse.csc_matrix:
    return sparse.csc_matrix(TfidfTransformer().fit_transform(counts), dtype=np.float64)


def tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csc_matrix:
    return sparse.csc_matrix((np.ones(len(rows)), (rows, columns)), shape=shape)


def one_hot(factors: Iterable[np.ndarray]) -> sparse.csc_matrix:
    """A column for each level of each factor, whose levels are numbered from 0."""
    blocks = [tally(np.arange(len(f)), f, (len(f), int(f.max()) + 1)) for f in factors]
    return sparse.hstack(blocks, format="csc")


def zipf(count: int) -> np.ndarray:
    frequency = 1 / np.arange(1, count + 1)
    return frequency / frequency.sum()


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


def genotypes(n: int, p: int, effects: int) -> Data:
    """Counts of 0, 1 or 2 of an allele, correlated with those of the markers beside it."""
    latent, _ = autoregressive(2 * n, p, correlation=0.95, effects=1)
    rng = np.random.default_rng(1)
    alleles = latent > rng.uniform(0, 1.5, p)
    X = np.add(alleles[:n], alleles[n:], dtype=np.float64)
    return X, respond(X[:, rng.choice(p, effects, replace=False)], rng)


def voxels(n: int, p: int, targets: int) -> Data:
    """An encoding model: every column affects every target, and some targets are mostly noise."""
    X, _ = autoregressive(n, p, correlation=0.5, effects=1)
    rng = np.random.default_rng(1)
    effects = rng.normal(scale=np.linspace(0.05, 1, targets) / np.sqrt(p), size=(p, targets))
    return X, Response(rng.normal(X @ effects))


def clusters(n: int, p: int, classes: int, separation: float = 4) -> Data:
    """Gaussian classes whose centres lie `separation` standard deviations from the origin.

    As in a network's embeddings, variance falls as 1 / k along axes that are not the columns.
    """
    rng = np.random.default_rng(0)
    labels = rng.permutation(n) % classes
    centres = rng.standard_normal((classes, p))
    centres *= separation / np.linalg.norm(centres, axis=1, keepdims=True)
    axes = np.sqrt(zipf(p))[:, None] * ortho_group.rvs(p, random_state=rng)
    return standardize(rng.normal(centres[labels]) @ axes), Response(labels.astype(np.float64))


def embeddings(n: int, p: int, classes: int, unit_length: bool = True) -> Data:
    """float32 clusters. Without unit length, a fit at C=1 nearly separates the classes."""
    X, response = clusters(n, p, classes)
    if unit_length:
        X += np.linspace(-1, 1, p)  # real embeddings share a direction
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float32), response


def documents(n: int, p: int, words: int, effects: int) -> Data:
    """Documents of equal length whose words follow Zipf's law. Common words carry the effects."""
    rng = np.random.default_rng(0)
    X = tfidf(tally(np.repeat(np.arange(n), words), rng.choice(p, n * words, p=zipf(p)), (n, p)))
    return X, respond(X[:, rng.choice(p, effects, replace=False, p=zipf(p))], rng)


def topics(n: int, p: int, classes: int, words: int, topical: float) -> Data:
    """Documents of varied length, a share of whose words are ranked in their class's own order."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(n) % classes
    rows = np.repeat(np.arange(n), rng.negative_binomial(2, 2 / (2 + words), n))
    ranks = rng.choice(p, len(rows), p=zipf(p))
    orders = np.array([rng.permutation(p) for _ in range(classes)])
    columns = np.where(rng.random(len(rows)) < topical, orders[labels[rows], ranks], ranks)
    return tfidf(tally(rows, columns, (n, p))), Response(labels.astype(np.float64))


def categorical(
    n: int, levels: Iterable[int], rng: np.random.Generator
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """One-hot factors whose levels follow Zipf's law, and the sum of a small effect of each."""
    X = one_hot(rng.choice(count, n, p=zipf(count)) for count in levels)
    score = X @ rng.normal(scale=0.3, size=X.shape[1])
    return X, score - score.mean()


def clicks(n: int, most_levels: int) -> Data:
    """Twenty factors, from two levels up to very many, and a rare label."""
    rng = np.random.default_rng(0)
    X, score = categorical(n, np.geomspace(2, most_levels, 20, dtype=int), rng)
    return X, Response(rng.binomial(1, expit(score - 3)).astype(np.float64))


def ratings(n: int) -> Data:
    """The rating factors of `policies`, with a score from which each family draws its response."""
    return categorical(n, [2, 6, 10, 12, 20, 80, 85, 115], np.random.default_rng(0))


def policies(n: int) -> Data:
    """Eight rating factors, and about one claim in ten years of exposure."""
    rng = np.random.default_rng(0)
    X, score = categorical(n, [2, 6, 10, 12, 20, 80, 85, 115], rng)
    exposure = rng.uniform(0.05, 1, n)
    claims = rng.poisson(exposure * np.exp(score - 2.5))
    return X, Response(claims.astype(np.float64), np.log(exposure))
