"""As C falls, an L1 penalty takes the coefficients of a logistic model to exactly zero."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import regfast

data = load_breast_cancer()
X, y = scale(data.data), data.target
Cs = np.geomspace(0.3, 0.003, 60)
coefs = np.array([regfast.LogisticRegression(C=C, l1_ratio=1).fit(X, y).coef_[0] for C in Cs])
counts = np.count_nonzero(coefs, axis=1)
print(f"Nonzero coefficients: {counts[0]} at C={Cs[0]:g}, {counts[-1]} at C={Cs[-1]:g}")

figure, (left, right) = pyplot.subplots(
    1, 2, figsize=(10, 3.6), width_ratios=[2, 1], sharex=True, layout="constrained"
)
left.semilogx(Cs, coefs, color="0.8", linewidth=0.8)
for j in np.argsort(-np.count_nonzero(coefs, axis=0), kind="stable")[:5]:  # the last to go
    left.semilogx(Cs, coefs[:, j], label=data.feature_names[j])
left.set(xlabel="C", ylabel="coefficient of the standardised feature")
left.invert_xaxis()
left.legend()
right.step(Cs, counts, where="mid")
right.set(xlabel="C", ylabel=f"nonzero coefficients, of {X.shape[1]}")

if __name__ == "__main__":
    pyplot.show()
