"""Linear differential equations that curves satisfy."""

from fda_engine.dynamics.equation import Equation, estimate_equation
from fda_engine.dynamics.solutions import System

__all__ = ["Equation", "System", "estimate_equation"]
