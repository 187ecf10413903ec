"""How often each outlier detector flags clean curves, and planted ones. The curves are simulated."""

import numpy as np

from fda_methods.runner import Run, parse_spec

DETECTORS = ["boxplot", "depth_trimmed", "depth_weighted", "outliergram", "magnitude_shape"]
T = np.linspace(0, 1, 50)
_ROOT = np.linalg.cholesky(np.exp(-np.abs(T[:, None] - T))).T
_PLANTED = [0 * T, 0 * T + 6, 1.5 * np.sin(6 * np.pi * T), 6.0 * (np.abs(T - 0.5) < 0.05)]
COLUMNS = ["false alarms", "magnitude", "shape", "spike"]


def rates(detector, seed):
    """Of 100 curves: the share flagged when all are clean, and the shares of three planted ones that are found."""
    found = []
    for planted in _PLANTED:
        values = 4 * T + np.random.default_rng(seed).normal(size=(100, len(T))) @ _ROOT
        values[:3] += planted
        spec = {"method": "outliers", "detector": detector, "data": {"t": T, "values": values}, "seed": seed}
        flagged = Run(parse_spec(spec)).complete()["is_outlier"]
        found.append(np.mean(flagged[:3] if planted.any() else flagged))
    return found
