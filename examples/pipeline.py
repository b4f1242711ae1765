"""A scikit-learn pipeline and grid search, in which only one import has changed."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from regfast import ElasticNet  # was: from sklearn.linear_model import ElasticNet

X, y = load_diabetes(return_X_y=True)
alphas, ratios = np.geomspace(30, 0.3, 12), [0.5, 0.9, 1.0]
search = GridSearchCV(
    make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), ElasticNet()),
    {"elasticnet__alpha": alphas, "elasticnet__l1_ratio": ratios},
).fit(X, y)
best = search.best_estimator_[-1]
print(f"Best R^2: {search.best_score_:.3f}, at alpha={best.alpha:.2f}, l1_ratio={best.l1_ratio}")

figure, ax = pyplot.subplots(figsize=(6.5, 3.4), layout="constrained")
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), len(ratios))
ax.semilogx(alphas, scores, marker=".", label=[f"l1_ratio={ratio}" for ratio in ratios])
ax.plot(best.alpha, search.best_score_, "ko", fillstyle="none", markersize=10, label="best")
ax.set(xlabel="alpha", ylabel="cross-validated R²")
ax.invert_xaxis()
ax.legend()

if __name__ == "__main__":
    pyplot.show()
