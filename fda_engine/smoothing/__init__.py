"""From samples to functions."""

from fda_engine.smoothing.automatic import smooth_automatically
from fda_engine.smoothing.least_squares import Smooth, smooth

__all__ = ["Smooth", "smooth", "smooth_automatically"]
