"""Outlines: putting them on a common parameter, and aligning them."""

from fda_engine.shapes.outlines import by_arc_length, spline_through
from fda_engine.shapes.procrustes import Procrustes, best_starts, procrustes

__all__ = ["Procrustes", "best_starts", "by_arc_length", "procrustes", "spline_through"]
