"""A cycle in three dimensions

Simulated data: 40 paths of a hand whose three coordinates are springs that pull on each other, one with a
stiffness that swings through the cycle.

A coupled equation with periodic weights recovers every coefficient from noisy positions alone.
"""

import numpy as np

from fda_client import Client

fda, rng, t = Client(), np.random.default_rng(0), np.linspace(0, 2 * np.pi, 2001)
springs = np.array([[-4, 1, 0], [1, -2, 0.5], [0, 0.5, -3.0]])

(position, velocity), step, path = rng.normal(size=(2, 40, 3)), t[1], []
for now in t:
    path.append(position)
    velocity = velocity + step * position @ (springs + np.diag([np.sin(now), 0, 0]))
    position = position + step * velocity
seen = np.transpose(path[::10]) + 0.003 * rng.normal(size=(3, 40, 201))

equation = fda.run(
    method="pda",
    data={
        "dimensions": {
            axis: {"t": t[::10], "values": values} for axis, values in zip("xyz", seen, strict=True)
        }
    },
    order=2,
    coupled=True,
    weight_basis={"type": "fourier", "size": 3, "domain": [0, 2 * np.pi]},
)
fda.plot(equation, "solutions", "cycle_solutions.png")
found = np.array([equation.weights.dimensions[axis](np.pi / 2)[:3] for axis in "xyz"])
error = np.abs(found - springs - np.diag([1, 0, 0])).max()
print(f"the springs are recovered to {error:.3f}")
