"""Muscle activity and motion

Simulated data: in 60 trials, a lip's acceleration follows the muscle activity of about 80 ms before.

Only the past can act, so the effect is historical. If it is also the same at all times it is one function
of the delay, whose peak is the latency.
"""

import numpy as np

from fda_client import Client

fda, rng, t = Client(), np.random.default_rng(0), np.arange(0.0, 601, 5)
activity = rng.normal(size=(60, 30)) @ np.exp(-(((np.linspace(0, 600, 30)[:, None] - t) / 20) ** 2))
delays = t - t[:, None]
response = np.where(delays >= 0, np.exp(-(((delays - 80) / 30) ** 2)), 0)
motion = np.trapezoid(activity[:, :, None] * response, t, axis=1) + 10 * rng.normal(size=activity.shape)

term = {"type": "historical", "covariate": {"data": {"t": t, "values": activity}}, "lag": 200}
free, stationary = (
    fda.run(
        method="regression",
        response={"data": {"t": t, "values": motion}},
        terms={"activity": each},
        intercept=False,
    )
    for each in (term, {**term, "stationary": True})
)
fda.plot(free, "effects", "muscle_surface.png")
fda.plot(stationary, "effects", "muscle_delay.png")
latency = stationary.terms.activity.effect(np.arange(200)).argmax()
print(f"the latency is {latency} ms")
