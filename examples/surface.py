"""Recovering a known surface

Simulated data: 200 responses y(t) = ∫β(s, t)x(s)ds plus noise, where β is a ridge along s = t.

Both penalties are chosen by leaving out whole curves, and the ridge comes back.
"""

import numpy as np

from fda_client import Client

fda, rng, t = Client(), np.random.default_rng(0), np.linspace(0, 1, 51)
truth = 10 * np.exp(-(((t[:, None] - t) / 0.2) ** 2))
x = rng.normal(size=(200, 15)) / np.arange(1, 16) @ np.cos(np.pi * np.outer(np.arange(15), t))
y = np.trapezoid(x[:, :, None] * truth, t, axis=1) + 0.5 * rng.normal(size=x.shape)

fit = fda.run(
    method="regression",
    response={"data": {"t": t, "values": y}},
    terms={"x": {"type": "integral", "covariate": {"data": {"t": t, "values": x}}}},
    intercept=False,
    grid=t,
)
fda.plot(fit, "effects", "surface_effect.png")
error = np.linalg.norm(fit.terms.x.effect.values - truth) / np.linalg.norm(truth)
print(f"the relative error of β is {error:.1%}")
