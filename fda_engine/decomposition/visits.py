"""What the times of the visits say about how to pool sparse curves."""

import numpy as np

from fda_engine.arrays import Array, subdivided
from fda_engine.basis import BSpline
from fda_engine.basis.penalty import Emphasis
from fda_engine.samples import Samples


def visit_splines(samples: Samples, size: int, order: int) -> BSpline:
    """So many even splines, and more where the visits crowd."""
    even = BSpline.uniform(samples.domain, size, order).breaks
    counts = np.histogram(samples.points, even)[0]
    parts = np.minimum(counts / counts.mean() // 2, counts).clip(1).astype(int)
    return BSpline(subdivided(even, parts), order)


def visit_spacing(samples: Samples) -> Emphasis | None:
    """How far apart the visits are about t, beside their usual spacing; or None if that varies little.

    Studies look often while things change fast. One smoothness for all t would be too rough for the rest.
    """
    edges = np.quantile(samples.points, np.linspace(0, 1, 5))
    edges += 0.02 * (np.linspace(*samples.domain, 5) - edges)  # or a tight cluster would have no width
    if np.ptp(logs := np.log(np.diff(edges))) < np.log(5):
        return None
    return lambda t: np.exp(np.interp(t, (edges[:-1] + edges[1:]) / 2, logs - logs.mean()))


def visitors(samples: Samples) -> Array:
    """How many curves are seen in both of each two tenths of the domain, among the tenths that have any.

    The tenths overlap a little, so that an edge cannot split a visit.
    """
    runs, (start, end) = samples.runs, samples.domain
    places = 10 * (runs.t - start) / (end - start) - 0.5
    seen = np.sign(runs.sums((np.abs(places[:, None] - np.arange(10)) < 0.7).astype(float)))
    seen = seen[:, np.unique(places.round().clip(0, 9).astype(int))]
    both: Array = seen.T @ seen
    return both
