"""From a frame of motor policies to a tariff: the group lasso keeps or drops each factor whole."""

import numpy as np
import pandas as pd
from matplotlib import pyplot

import regfast

rng, n = np.random.default_rng(0), 50_000
bands = {"bins": [17, 24, 34, 59, 79], "labels": ["18-24", "25-34", "35-59", "60-79"]}
policies = pd.DataFrame({"age": pd.cut(rng.integers(18, 80, n), **bands)})
policies["zone"] = rng.choice(["city", "suburb", "town", "village"], n)
policies["fuel"] = rng.choice(["diesel", "electric", "petrol"], n)
policies["colour"] = rng.choice(["black", "blue", "red", "silver", "white"], n)
years = rng.uniform(0.1, 1, n)
by_age = np.array([2.0, 1.3, 0.9, 1.1])[policies.age.cat.codes]
by_zone = policies.zone.map({"city": 1.5, "suburb": 1.1, "town": 1.0, "village": 0.7})
claims = rng.poisson(0.2 * years * by_age * by_zone)  # fuel and colour have no effect

result = regfast.cv_path(
    policies, claims, family="poisson", offset=np.log(years), column_groups=policies.columns
)
tariff = result.table("1se").assign(multiplier=lambda table: np.exp(table.coef))
print(tariff[["group", "coef", "multiplier"]].round(2))

figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
result.path.plot(left)
levels = tariff.drop("(intercept)")[::-1]
right.barh(levels.index, levels.multiplier - 1, left=1)
right.set(xlabel="claim rate, as a multiple of the base rate")

if __name__ == "__main__":
    pyplot.show()
