"""Choosing the size of a basis."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fda_engine.arrays import Indices
from fda_engine.errors import InputError, muted, warn
from fda_engine.samples import Samples
from fda_engine.smoothing.result import SizeSearch, Smooth

_EVERY_SIZE = 60
_GROWTH = 1.05


def first_sizes(allowed: Sequence[int]) -> Indices:
    """Places in `allowed`: each of the first sixty, then every twentieth part further."""
    far = _EVERY_SIZE * _GROWTH ** np.arange(np.log(len(allowed) / _EVERY_SIZE) / np.log(_GROWTH))
    return np.union1d(np.arange(min(len(allowed), _EVERY_SIZE)), np.append(far.astype(int), len(allowed) - 1))


def smooth_by_size(samples: Samples, fit: Callable[[Samples, int], Smooth], allowed: Sequence[int]) -> Smooth:
    """The fit whose size, of those `allowed`, gives the least sum of gcv; of equals, the smallest."""
    scores: dict[int, float] = {}
    stand_in = samples.condensed()

    def score(places: Indices) -> None:
        for place in sorted(set(places.tolist()) - set(scores)):
            try:
                scores[place] = float(np.sum(fit(stand_in, allowed[place]).gcv))
            except InputError:  # too large for the gaps of some curve
                scores[place] = np.nan

    def best() -> int:
        usable = {place: value for place, value in scores.items() if not np.isnan(value)}
        rounding = 1e-24 * sum(
            np.sum(panel.values**2 * panel.weights) / len(panel.t) for panel in stand_in.panels
        )
        least = min(usable.values(), default=0) * (1 + 1e-9) + rounding
        return min((place for place, value in usable.items() if value <= least), default=0)

    with muted():
        score(first_sizes(allowed))
        near = np.linspace(best() / _GROWTH, min(best() * _GROWTH, len(allowed) - 1), 21)
        score(near.round().astype(int))
    found = fit(samples, allowed[best()])
    if 0 < best() == len(allowed) - 1:
        warn(f"The search for the size ended at its limit, {allowed[-1]}. The data are nearly free of noise.")
    tried = [place for place in sorted(scores) if not np.isnan(scores[place])]
    search = SizeSearch(np.array(allowed)[tried], np.array([scores[place] for place in tried]))
    return replace(found, size_search=search)
