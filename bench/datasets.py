"""The data sets: generated, bundled with scikit-learn, or read from a folder of .npz files."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits

from .generators import (
    Data,
    Matrix,
    autoregressive,
    clicks,
    clusters,
    documents,
    embeddings,
    genotypes,
    one_hot,
    policies,
    ratings,
    standardize,
    tfidf,
    topics,
    voxels,
)
from .responses import Family, Response, held

MOST_LEVELS = 256  # a coded column with more is a measurement, not a factor


def diabetes() -> Data:
    X, y = load_diabetes(return_X_y=True)
    return standardize(X), y


def digits() -> Data:
    X, y = load_digits(return_X_y=True)
    return standardize(X), y


BUILT_IN: dict[str, Callable[[], Data]] = {
    "diabetes": diabetes,
    "short": partial(autoregressive, 80, 4_000, correlation=0.6, effects=20),
    "wide": partial(autoregressive, 500, 20_000, correlation=0.6, effects=50),
    "square": partial(autoregressive, 3_000, 1_500, correlation=0.9, effects=150),
    "tall": partial(autoregressive, 50_000, 100, correlation=0.6, effects=30),
    "text": partial(documents, 2_000, 20_000, words=60, effects=100),
    "medium": partial(autoregressive, 10_000, 50, correlation=0.6, effects=15),
    "small": partial(autoregressive, 300, 30, correlation=0.6, effects=10),
    "digits": digits,
    "probe": partial(embeddings, 4_000, 256, classes=20),
    "topics": partial(topics, 3_000, 10_000, classes=10, words=80, topical=0.15),
    "clicks": partial(clicks, 30_000, most_levels=5_000),
    "policies": partial(policies, 20_000),
    "voxels": partial(voxels, 200, 1_000, targets=200),
}

HEAVY: dict[str, Callable[[], Data]] = {
    "probe_2": partial(embeddings, 50_000, 768, classes=2),
    "probe_10": partial(embeddings, 5_000, 384, classes=10),
    "probe_100": partial(embeddings, 20_000, 384, classes=100),
    "separable_768": partial(embeddings, 20_000, 768, classes=10, unit_length=False),
    "separable_2048": partial(embeddings, 10_000, 2_048, classes=10, unit_length=False),
    "clusters_50": partial(clusters, 3_000, 100, classes=50),
    "topics_2": partial(topics, 5_000, 22_000, classes=2, words=200, topical=0.02),
    "topics_20": partial(topics, 11_000, 18_000, classes=20, words=80, topical=0.15),
    "clicks_500k": partial(clicks, 500_000, most_levels=70_000),
    "policies_680k": partial(policies, 680_000),
    "ratings_25k": partial(ratings, 25_000),
    "ratings_68k": partial(ratings, 68_000),
    "voxels_20": partial(voxels, 500, 100, targets=20),
    "voxels_1000": partial(voxels, 600, 4_000, targets=1_000),
    "voxels_2000": partial(voxels, 600, 4_000, targets=2_000),
    "genotypes": partial(genotypes, 2_000, 10_000, effects=300),
    "effects_30": partial(autoregressive, 30_000, 100, correlation=0.5, effects=30),
    "effects_250": partial(autoregressive, 20_000, 500, correlation=0.3, effects=250),
    "effects_500": partial(autoregressive, 1_000, 4_000, correlation=0, effects=500),
    "effects_1000": partial(autoregressive, 4_000, 10_000, correlation=0.3, effects=1_000),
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

# The same for L2 logistic regression, with classes that overlap and that are nearly separable.
L2_SWEEP: dict[str, partial[Data]] = {
    f"{n}x{p}_c{classes}_s{separation}": partial(
        clusters, n, p, classes=classes, separation=separation
    )
    for n, p, counts in [
        (300, 1_500, [2, 10]),
        (1_000, 20, [2, 10]),
        (1_000, 1_000, [2]),
        (3_000, 100, [50]),
        (4_000, 400, [2, 10]),
        (10_000, 1_000, [2]),
        (30_000, 50, [2, 4]),
    ]
    for classes in counts
    for separation in (1, 4)
} | {
    f"{n}x{p}_c{classes}_t{topical}": partial(
        topics, n, p, classes=classes, words=50, topical=topical
    )
    for n, p, counts in [(1_000, 20_000, [2, 5]), (4_000, 3_000, [2, 20]), (30_000, 2_000, [2])]
    for classes in counts
    for topical in (0.03, 0.3)
}

GENERATED = BUILT_IN | HEAVY | SWEEP | L2_SWEEP


def files(folder: Path | str | None) -> dict[str, Path]:
    """The sets by name. One named like a built-in set keeps its suffix, so both are there."""
    found = sorted(Path(folder).glob("*.npz")) if folder else []
    return {file.name if file.stem in GENERATED else file.stem: file for file in found}


def columns(arrays: Mapping[str, np.ndarray]) -> Matrix:
    """A file holds X, or the parts of a CSC matrix of word counts, or the codes of factors."""
    if "X" in arrays:
        X = arrays["X"]
        return X.astype(np.float64) if X.dtype == np.int8 else standardize(X)
    if "indptr" in arrays:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        return tfidf(sparse.csc_matrix(parts, shape=arrays["shape"]))
    factors = (arrays[f"{name}_codes"] for name in arrays["feature_names"])
    return one_hot(codes for codes in factors if codes.max() < MOST_LEVELS)


def suits(file: Path, family: Family) -> bool:
    with np.load(file, allow_pickle=False) as arrays:
        return held(family, arrays) is not None


def read(file: Path, family: Family, multi_task: bool = False) -> Data:
    with np.load(file, allow_pickle=False) as arrays:
        if multi_task and family == "gaussian":
            return columns(arrays), Response(arrays["Y"].astype(np.float64))
        response = held(family, arrays)
        if response is None:
            raise ValueError(f"{file.stem} has no {family} response")
        return columns(arrays), response
