"""Store a fitted object of every public class, with its outputs, as this release's pickle."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import regfast

METHODS = "predict", "predict_proba", "decision_function"

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(40, 3)), columns=["age", "dose", "mass"])
y = X.to_numpy() @ [2.0, -1.0, 0.0] + rng.normal(size=40)
counts = rng.poisson(np.exp(y / 4))
deaths = regfast.survival(np.exp(-y), counts > 0)
Y = np.column_stack([y, counts])
labels = np.array(["low", "middle", "high"])[np.digitize(y, [-1, 1])]

fits = {
    "lasso path": regfast.fit_path(X, y, alphas=3),
    "multinomial path": regfast.fit_path(X, labels, family="multinomial", alphas=3),
    "lasso folds": regfast.cv_path(X, y, alphas=3, cv=2),
    "binomial folds": regfast.cv_path(X, y > 0, family="binomial", alphas=3, cv=2),
    "Tweedie path": regfast.fit_path(X, counts, family=regfast.Tweedie(1.5), alphas=3),
    "overdispersed path": regfast.fit_path(X, counts, family=regfast.NegativeBinomial(2), alphas=3),
    "Cox path": regfast.fit_path(X, deaths, family=regfast.Cox("breslow"), alphas=3),
    "group path": regfast.fit_path(X, y, alphas=3, column_groups=["who", "drug", "who"]),
    "multi-task folds": regfast.cv_path(X, Y, alphas=3, cv=2, multi_task=True),
    "relaxed folds": regfast.cv_path(X, y, alphas=3, cv=2, relax=True, keep=True, random_state=0),
    "ridge path": regfast.ridge_path(X, y, alphas=3),
    "Tikhonov": regfast.ridge_path(X, y, alphas=3, penalty_matrix=regfast.difference_matrix(3)),
    "Landweber": regfast.landweber_path(X, y, iterations=[1, 10]),
    "partial fit": regfast.Lasso(0.1).partial_fit(X, y),
    "sparsified": regfast.LogisticRegression(l1_ratio=1.0).fit(X, labels).sparsify(),
}
for model, target in [
    (regfast.CoxRegression(), deaths),
    (regfast.DropoutRegressor(), y),
    (regfast.ElasticNet(0.1), y),
    (regfast.ElasticNetCV(alphas=3, cv=2), y),
    (regfast.GammaRegressor(alpha=0.1), counts + 1),
    (regfast.Lasso(0.1), y),
    (regfast.LassoCV(alphas=3, cv=2), y),
    (regfast.LinearRegression(), y),
    (regfast.LinearSVC(), labels),
    (regfast.LogisticRegression(), labels),
    (regfast.LogisticRegressionCV(Cs=3, cv=2), y > 0),
    (regfast.MultiTaskElasticNet(0.1), Y),
    (regfast.MultiTaskElasticNetCV(alphas=3, cv=2), Y),
    (regfast.MultiTaskLasso(0.1), Y),
    (regfast.MultiTaskLassoCV(alphas=3, cv=2), Y),
    (regfast.PoissonRegressor(alpha=0.1), counts),
    (regfast.Ridge(), y),
    (regfast.RidgeCV(), y),
    (regfast.RidgeClassifier(), labels),
    (regfast.RidgeClassifierCV(), labels),
    (regfast.TweedieRegressor(power=1.5, alpha=0.1), counts),
]:
    fits[type(model).__name__] = model.fit(X, target)


def outputs(fit):
    has_classes = getattr(getattr(fit, "path", fit), "classes", True) is not None
    methods = METHODS if has_classes else ["predict"]
    return {name: getattr(fit, name)(X[:4]) for name in methods if hasattr(fit, name)}


table = {"dose": X["dose"].to_numpy(), "level": labels}
with_factor = regfast.fit_path(pd.DataFrame(table), counts, alphas=3, relax=True)

stored = {
    "factors": (table, with_factor, with_factor.predict(pd.DataFrame(table), gamma=0.5)),
    "columns": {name: column.to_numpy() for name, column in X.items()},
    "y": y,
    "fits": {name: (fit, outputs(fit)) for name, fit in fits.items()},
    "moments": regfast.Moments().update(X, y),
}
# Never over the file of a release. Protocol 4 has NumPy write arrays that all its versions read.
with Path(__file__).with_name(f"{regfast.__version__}.pickle").open("xb") as file:
    pickle.dump(stored, file, protocol=4)
