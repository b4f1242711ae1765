"""A polynomial of degree 9 overfits a noisy sine, until ridge tames it."""

import numpy as np
from matplotlib import pyplot

import regfast


def powers(x):
    return np.vander(x, 10, increasing=True)[:, 1:]


x, dense = np.linspace(-1, 1, 12), np.linspace(-1, 1, 300)
y = np.sin(np.pi * x) + np.random.default_rng(3).normal(scale=0.3, size=len(x))
truth = np.sin(np.pi * dense)

path = regfast.ridge_path(powers(x), y, alphas=[*np.geomspace(1e2, 1e-7, 91), 0])
alpha = path.select("gcv")
errors = np.mean((path.predict(powers(dense)).T - truth) ** 2, axis=1)
chosen_error = errors[path.alphas == alpha].item()
print(f"Squared error: {errors[-1]:.3f} by least squares, {chosen_error:.3f} by ridge")

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
left.plot(dense, truth, "--", color="0.5", label="truth")
left.plot(dense, path.predict(powers(dense), 0), color="C1", label="least squares")
left.plot(dense, path.predict(powers(dense), alpha), color="C0", label=f"ridge, {alpha=:.2g}")
left.plot(x, y, "ko", markersize=4, label="data")
left.set(xlabel="x", ylabel="y", xticks=[-1, 0, 1])
left.legend()

right.semilogx(path.alphas[:-1], path.mse[:-1], color="C2", label="on the data")
right.semilogx(path.alphas[:-1], errors[:-1], color="C3", label="against the truth")
right.axvline(alpha, color="0.3", linestyle=":", label="chosen by GCV")
right.set(xlabel="alpha", ylabel="mean squared error", ylim=(0, 0.5))
right.invert_xaxis()
right.legend()

if __name__ == "__main__":
    pyplot.show()
