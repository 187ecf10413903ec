"""Test items

Simulated data: 2,000 people answer 20 items, and can guess. One item is harder for one group.

Smooth item curves bend where a logistic curve cannot, at the floor that guessing makes. Comparing the groups
at equal ability singles out the unfair item.
"""

import numpy as np

from fda_client import Client

fda, rng, groups = Client(), np.random.default_rng(0), np.arange(2000) % 2
ability, difficulty = rng.normal(size=(2000, 1)), np.tile(np.linspace(-1.5, 1.5, 20), (2000, 1))
difficulty[groups == 1, 9] += 1
answers = rng.random((2000, 20)) < 0.2 + 0.8 / (1 + np.exp(-2 * (ability - difficulty)))

fit = fda.run(method="item_response", responses=answers.astype(float), groups=groups)
fda.plot(fit, "items", "items_curves.png")
modes = fda.run(method="fpca", data=fit.log_odds, components=2)
unfair = fit["items"][fit.differential_functioning.areas.argmax()]
print(
    f"the groups differ most on {unfair}; two components hold {modes.explained.sum():.0%} of the items' variation"
)
