"""Outliers as curves less deep than a bootstrap expects (Febrero and others 2008, Environmetrics 19)."""

import numpy as np

from fda_engine.arrays import Array, Mask
from fda_engine.curves import Curves
from fda_engine.decomposition.space import Elements
from fda_engine.exploration.depth import Depth, deepest_first
from fda_engine.exploration.outliers import Detection
from fda_engine.resampling import Plan, Tally

_QUANTILE = 0.01


class CutoffPlan(Plan):
    """Each resample gives the 1% quantile of its depths, and the cut-off is their median.

    Curves are drawn in proportion to their depth if there is no `trim`, and else evenly from the deepest.
    Normal noise with `smoothing` times the sample's covariance is added to each.
    """

    def __init__(
        self, data: Elements, depth: Depth, trim: float | None, smoothing: float, count: int, seed: int
    ) -> None:
        super().__init__(count, seed, block_size=int(np.clip(4000 // data.size, 1, 20)))
        self._data, self._depth, self.depths = data, depth, depth(data)
        order = deepest_first(self.depths)
        self._values = np.hstack([each.coefficients for each in data.dimensions])[order]
        chances = (
            self.depths[order]
            if trim is None
            else 1.0 * (np.arange(data.size) < data.size - int(trim * data.size + 1e-9))
        )
        self._chances = chances / chances.sum()
        centered = (self._values - self._values.mean(axis=0)) * np.sqrt(smoothing / (data.size - 1))
        if len(centered) > centered.shape[1]:
            values, vectors = np.linalg.eigh(centered.T @ centered)
            centered = vectors * np.sqrt(values.clip(0)) @ vectors.T * (np.ptp(centered, axis=0) > 0)
        self._root = centered

    def empty(self) -> Tally:
        return {"quantiles": np.zeros(self.count)}

    def add(self, tally: Tally, block: int) -> None:
        rng, size, dimensions = self.generator(block), self._data.size, self._data.dimensions
        for draw in range(self.size_of(block)):
            values = (
                self._values[rng.choice(size, size, p=self._chances)]
                + rng.normal(size=(size, len(self._root))) @ self._root
            )
            parts = np.split(values, np.cumsum([each.basis.size for each in dimensions])[:-1], axis=1)
            resample = Elements.of(
                [Curves(each.basis, part) for each, part in zip(dimensions, parts, strict=True)]
            )
            tally["quantiles"][block * self.block_size + draw] = np.quantile(self._depth(resample), _QUANTILE)

    def combine(self, first: Tally, second: Tally) -> Tally:
        return {"quantiles": first["quantiles"] + second["quantiles"]}

    def conclude(self, tally: Tally) -> Detection:
        """Those below the cut-off are removed and the depths found again, so that one cannot mask another.

        It stops when none is left below, or a fifth are gone. A score is a curve's last depth.
        """
        cutoff, size = float(np.median(tally["quantiles"])), self._data.size
        scores: Array = self.depths.copy()
        flagged: Mask = np.zeros(size, dtype=bool)
        while (below := ~flagged & (scores < cutoff * (1 - 1e-9))).any():
            room = max(1, size // 5) - flagged.sum()
            flagged[np.flatnonzero(below)[np.argsort(scores[below], kind="stable")[:room]]] = True
            if below.sum() >= room:
                break
            scores[~flagged] = self._depth(self._data.take(np.flatnonzero(~flagged)))
        return Detection(flagged, scores, cutoff)
