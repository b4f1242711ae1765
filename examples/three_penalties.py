"""Lasso, elastic net and ridge on 60 rows of 50 variables, of which two groups of five matter."""

import numpy as np
from matplotlib import pyplot

import regfast

rng = np.random.default_rng(0)
truth = np.zeros(50)
truth[5:10], truth[30:35] = 1, -1


def sample(n):
    """Draw rows whose variables come in groups of five, with a correlation of 0.9 in each."""
    X = 0.9**0.5 * rng.normal(size=(n, 10)).repeat(5, axis=1) + 0.1**0.5 * rng.normal(size=(n, 50))
    return X, X @ truth + rng.normal(scale=2, size=n)


(X, y), (X_test, y_test) = sample(60), sample(5000)
models = {
    "lasso": regfast.LassoCV(),
    "elastic net": regfast.ElasticNetCV(l1_ratio=0.5),
    "ridge": regfast.RidgeCV(np.geomspace(1e-2, 1e3, 100)),
}

figure, axes = pyplot.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    model.fit(X, y)
    error = np.mean((model.predict(X_test) - y_test) ** 2)
    title = f"{name}: {np.count_nonzero(model.coef_)} nonzero, test error {error:.1f}"
    print(title)
    ax.stairs(truth, np.arange(51) - 0.5, fill=True, color="0.85", label="truth")
    ax.bar(range(50), model.coef_, label="estimate")
    ax.set_title(title, fontsize="medium")
    ax.set_xlabel("variable")
axes[0].set_ylabel("coefficient")
axes[-1].legend()

if __name__ == "__main__":
    pyplot.show()
