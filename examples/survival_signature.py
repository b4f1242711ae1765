"""A gene signature for survival, chosen beside clinical columns that are always in the model."""

import numpy as np
import pandas as pd
from matplotlib import pyplot

import regfast

rng, n = np.random.default_rng(0), 400
patients = pd.DataFrame(rng.normal(size=(n, 500))).add_prefix("gene")
patients = patients.assign(age=rng.normal(60, 10, n), stage=rng.choice(["I", "II", "III"], n))
risk = patients.eval("0.04 * (age - 60) + 0.7 * gene7 - 0.6 * gene42 + 0.5 * gene300")
risk += patients.stage.map({"I": -0.7, "II": 0.0, "III": 0.7})
death, follow_up = rng.exponential(5 * np.exp(-risk)), rng.uniform(2, 12, n)
y = regfast.survival(np.minimum(death, follow_up), death < follow_up)

free = {"age": 0, "stage": 0, "stage[I]": np.inf}  # stage I is left out, as the reference level
result = regfast.cv_path(patients, y, family="cox", penalty_factor=free, standardize=True, eps=0.1)
signature = result.table("1se").assign(hazard_ratio=lambda table: np.exp(table.coef))
print(signature.round(2))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
result.plot(left)
years, order = np.linspace(0, 10, 200), result.predict(patients, "1se").argsort()
curves = result.predict_survival(patients.iloc[order[[40, 200, 360]]], years, "1se")
right.plot(years, curves.T, label=[f"{rank}th percentile of risk" for rank in (10, 50, 90)])
right.set(xlabel="years", ylabel="predicted survival")
right.legend()

if __name__ == "__main__":
    pyplot.show()
