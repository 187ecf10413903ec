"""Simulated curves of any size."""

from dataclasses import dataclass

import numpy as np

DAYS = np.arange(365) + 0.5
SIZES = {
    "30 × 100": (30, 100, False),
    "300 × 100": (300, 100, False),
    "3,000 × 100": (3000, 100, False),
    "300 × 1,000": (300, 1000, False),
    "ragged": (300, 100, True),
}
SMALL, USUAL, *_ = SIZES


@dataclass(frozen=True)
class Observed:
    """`values` are [curve, point]. So is `t`, if each curve has its own points."""

    t: np.ndarray
    values: np.ndarray
    truth: np.ndarray | None = None

    def __getitem__(self, rows):
        return Observed(self.t[rows] if self.ragged else self.t, self.values[rows].copy())

    @property
    def ragged(self):
        return self.t.ndim > 1

    @property
    def domain(self):
        return float(self.t.min()), float(self.t.max())

    @property
    def points(self):
        """Where functions are compared."""
        return np.linspace(*self.domain, 101)

    def each(self):
        return zip(np.broadcast_to(self.t, self.values.shape), self.values, strict=True)

    def block(self, **steps):
        if self.ragged:
            return {"data": {"curves": [{"t": t, "values": row} for t, row in self.each()]}, **steps}
        return {"data": {"t": self.t, "values": self.values}, **steps}


class Sample:
    """Bumps that differ in height and timing, with noise."""

    def __init__(self, seed, count, points, ragged):
        self.rng, self.count, self.point_count = np.random.default_rng(seed), count, points
        self.peaks, self.heights = self.rng.uniform(0.35, 0.65, count), self.rng.uniform(1, 2, count)
        self.labels = (self.rng.random(count) < 0.7 * self.heights - 0.55).astype(int)
        self.response = self.heights + 3 * self.peaks + self.rng.normal(0, 0.1, count)
        self.t = np.linspace(0, 1, points)
        if ragged:
            self.t = np.sort(self.rng.random((count, points)))
            self.t[:, [0, -1]] = 0, 1
        self.x, self.y = self.bumps(), self.bumps(lag=0.1)

    def bumps(self, slope=0.0, lag=0.0, noise=0.03):
        truth = self.heights[:, None] * np.exp(-(((self.t - lag - self.peaks[:, None]) / 0.15) ** 2))
        truth += 0.2 + slope * self.t
        return Observed(self.t, (truth + noise * self.rng.normal(size=truth.shape)).round(6), truth)


def seasonal(count):
    """Daily values with eight harmonics of falling size, and noise."""
    rng = np.random.default_rng(count)
    waves = np.exp(2j * np.pi * np.outer(np.arange(1, 9), DAYS) / 365) / np.arange(1, 9)[:, None] ** 1.5
    signal = rng.normal(size=(count, 8)) @ waves.real + 0.7 * rng.normal(size=(count, 8)) @ waves.imag
    return Observed(DAYS, (10 + 5 * signal + rng.normal(size=signal.shape)).round(4))
