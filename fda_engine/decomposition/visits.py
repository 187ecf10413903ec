"""What the times of the visits say about how to pool sparse curves."""

import numpy as np

from fda_engine.arrays import Array, indicators
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Emphasis
from fda_engine.samples import Samples


def visit_splines(samples: Samples, size: int, order: int) -> BSpline:
    """With breaks that crowd where the visits do."""
    return BSpline(_edges(samples, size - order + 1, evenness=0.1), order)


def visit_spacing(samples: Samples) -> Emphasis | None:
    """How far apart the visits are about t, beside their usual spacing; or None if that varies little.

    Studies look often while things change fast. One smoothness for all t would be too rough for the rest.
    """
    edges = _edges(samples, 4, evenness=0.02)
    if np.ptp(logs := np.log(np.diff(edges))) < np.log(5):
        return None
    return lambda t: np.exp(np.interp(t, (edges[:-1] + edges[1:]) / 2, logs - logs.mean()))


def visitors(samples: Samples) -> Array:
    """How many curves are seen in both of each two tenths of the domain, among the tenths that have any."""
    runs, (start, end) = samples.runs, samples.domain
    tenths = np.searchsorted(np.linspace(start, end, 11)[1:-1], runs.t)
    seen = np.sign(runs.sums(indicators(tenths, 10)))[:, np.unique(tenths)]
    both: Array = seen.T @ seen
    return both


def _edges(samples: Samples, count: int, evenness: float) -> Array:
    """Of stretches with equally many times. A share of even spacing keeps them apart in a tight cluster."""
    edges = np.quantile(samples.points, np.linspace(0, 1, count + 1))
    spaced: Array = edges + evenness * (np.linspace(*samples.domain, count + 1) - edges)
    return spaced
