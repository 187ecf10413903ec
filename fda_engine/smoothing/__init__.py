"""From samples to functions."""

from fda_engine.smoothing.automatic import smooth_automatically
from fda_engine.smoothing.constrained import ConstrainedSmooth, smooth_constrained
from fda_engine.smoothing.least_squares import smooth
from fda_engine.smoothing.result import Smooth

__all__ = ["ConstrainedSmooth", "Smooth", "smooth", "smooth_automatically", "smooth_constrained"]
