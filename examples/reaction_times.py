"""Reaction times

Simulated data: 70 reaction times, in seconds, from each of 30 children, who differ in how often they lapse.

Each child gets a density. Densities are constrained and their logarithms are not, so the components are
those of the log-densities, and the first orders the children by their lapses.
"""

import numpy as np

from fda_client import Client

fda, rng = Client(), np.random.default_rng(0)
lapses = np.linspace(0.1, 0.7, 30)
times = rng.normal(0.5, 0.06, (30, 70)) + (rng.random((30, 70)) < lapses[:, None]) * rng.gamma(
    4, 0.1, (30, 70)
)

densities = fda.submit(method="density", data=times.ravel(), groups=np.repeat(np.arange(1, 31), 70))
fda.plot(densities, "fit", "reaction_times_densities.png")
modes = fda.run(method="fpca", data=densities.field("log_densities"), window=[0.4, 1], components=2)
fda.plot(modes, "modes", "reaction_times_modes.png")
agreement = abs(np.corrcoef(modes.scores[:, 0], lapses)[0, 1])
print(f"the first score has correlation {agreement:.2f} with the chance of a lapse")
