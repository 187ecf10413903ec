"""Bone outlines

Simulated data: 80 outlines of a joint at 24 landmarks, each moved, turned and scaled at random. Half are
arthritic, with a shallower notch.

Procrustes analysis removes the pose, varimax gives components that each move one part of the outline, and
a penalised discriminant finds the notch.
"""

import numpy as np

from fda_client import Client

fda, rng = Client(), np.random.default_rng(0)
angles, arthritic = np.arange(24) * np.pi / 12, np.arange(80) % 2 == 1


def bump(center):
    return np.exp(8 * (np.cos(angles - center) - 1))


notch = rng.normal(0.55, 0.04, (80, 1)) - 0.15 * arthritic[:, None]
condyles = rng.normal(0.2, 0.08, (80, 2)) @ [bump(-0.7), bump(np.pi + 0.7)]
radii = 1 - notch * bump(-np.pi / 2) + condyles + 0.01 * rng.normal(size=(80, 24))
pose = rng.uniform(0.8, 1.2, (80, 1)) * np.exp(0.3j * rng.normal(size=(80, 1)))
points = pose * radii * np.exp(1j * angles) + rng.normal(size=(80, 1))
data = {"dimensions": {"x": {"t": angles, "values": points.real}, "y": {"t": angles, "values": points.imag}}}

aligned = fda.submit(method="shape", data=data, scale=True)
modes = fda.run(method="fpca", data=aligned, components=3, rotation="varimax")
fda.plot(modes, "outlines", "bones_modes.png")

rule = fda.run(
    method="classify", data=aligned, labels=np.where(arthritic, "arthritic", "sound"), discriminant_penalty={}
)
fda.plot(rule, "scores", "bones_scores.png")
print(f"{rule.cross_validation.error:.0%} of left-out bones are misjudged")
