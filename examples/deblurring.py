"""Recover a blurred, noisy signal by Tikhonov regularisation, and by stopping descent early."""

import numpy as np
from matplotlib import pyplot

import regfast

t, noise_std = np.linspace(0, 1, 200), 0.002
truth = sum(
    height * np.exp(-(((t - centre) / width) ** 2))
    for height, centre, width in [(1, 0.24, 0.05), (0.8, 0.39, 0.05), (0.5, 0.72, 0.09)]
)
blur = np.exp(-(((t[:, None] - t) / 0.08) ** 2))
blur /= blur[100].sum()
y = blur @ truth + np.random.default_rng(0).normal(scale=noise_std, size=len(t))

slopes = regfast.difference_matrix(len(t), order=1)
tikhonov = regfast.ridge_path(blur, y, penalty_matrix=slopes, fit_intercept=False)
alpha = tikhonov.select("lcurve")
smooth = tikhonov.coef(alpha)

descent = regfast.landweber_path(blur, y, fit_intercept=False)
count = descent.select("discrepancy", noise_std=noise_std)
stopped = descent.coef(count)

figure, (left, right) = pyplot.subplots(
    1, 2, figsize=(10, 3.6), width_ratios=[2, 1], layout="constrained"
)
left.fill_between(t, truth, color="0.88", label="truth")
for name, signal, style in [
    ("blurred data", y, {"color": "k", "marker": ".", "markersize": 2, "linestyle": ""}),
    ("Tikhonov at the corner", smooth, {}),
    (f"{count} iterations", stopped, {}),
]:
    label = f"{name}: error {np.linalg.norm(signal - truth) / np.linalg.norm(truth):.0%}"
    print(label)
    left.plot(t, signal, label=label, **style)
left.set_xlabel("t")
left.legend()
tikhonov.plot_lcurve(right)

if __name__ == "__main__":
    pyplot.show()
