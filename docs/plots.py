"""Draws the manual's pictures of paths. From the root of a checkout: python docs/plots.py"""

from pathlib import Path

from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer, load_diabetes

import regfast

X, y = load_diabetes(return_X_y=True, as_frame=True)
cv = regfast.cv_path(X, y, cv=10, eps=1e-3, standardize=True)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
cv.path.plot(left)
cv.plot(right)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=90)

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
cv = regfast.cv_path(X, y, family="binomial", scoring="accuracy", eps=0.01, standardize=True)

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
cv.path.plot(left, standardize=True, against="deviance")
cv.plot(right)
figure.savefig(Path(__file__).with_name("results.png"), dpi=90)
