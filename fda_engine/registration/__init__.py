"""Aligning curves in time: registered curve i is xᵢ(hᵢ(t)).

Each way of finding warps takes the dimensions of the curves, which share them, and gives a `Warping`.
"""

from fda_engine.registration.continuous import continuous_warping
from fda_engine.registration.decomposition import Decomposition, decompose
from fda_engine.registration.elastic import elastic_distances, elastic_warping
from fda_engine.registration.landmark import landmark_warping
from fda_engine.registration.shift import shift_warping
from fda_engine.registration.warping import Warping

__all__ = [
    "Decomposition",
    "Warping",
    "continuous_warping",
    "decompose",
    "elastic_distances",
    "elastic_warping",
    "landmark_warping",
    "shift_warping",
]
