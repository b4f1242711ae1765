"""Fit a lasso path to scikit-learn's diabetes data, and see in which order the features enter."""

from sklearn.datasets import load_diabetes

import regfast

diabetes = load_diabetes(scaled=False)
path = regfast.fit_path(diabetes.data, diabetes.target, standardize=True)
print(path)

first_alpha = (path.coefs != 0).argmax(axis=0)
print("\nOrder of entry:", ", ".join(diabetes.feature_names[j] for j in first_alpha.argsort()))
