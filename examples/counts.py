"""Yearly counts

Simulated data: offences by 400 people at each age from 11 to 35, from rates that differ in level and in
persistence.

Square roots steady the variance. The counts are left as they are, and the smoothing goes into the mean and
the components, each with λ by cross-validation.
"""

import numpy as np

from fda_client import Client

fda, rng, ages = Client(), np.random.default_rng(0), np.arange(11.0, 36)
level, persistence = rng.normal(size=(2, 400, 1))
rates = np.exp(0.8 - (np.log(ages / 18) / 0.45) ** 2 + 0.7 * level + 0.08 * persistence * (ages - 20))
counts = {"data": {"t": ages, "values": rng.poisson(rates)}, "transform": "sqrt"}

summary = fda.run(method="describe", **counts, mean_penalty={}, grid=ages)
modes = fda.run(method="fpca", **counts, components=2, component_penalty={})
fda.plot(modes, "modes", "counts_modes.png")
peak = ages[summary.mean.values.argmax()]
agreement = abs(np.corrcoef(modes.scores[:, 1], persistence[:, 0])[0, 1])
print(f"the mean peaks at {peak:.0f}; the second score has correlation {agreement:.2f} with persistence")
