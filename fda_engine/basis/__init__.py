"""Systems of basis functions, and the integrals and penalties that they give."""

from fda_engine.basis.base import Basis
from fda_engine.basis.exponential import Exponential
from fda_engine.basis.fourier import Fourier
from fda_engine.basis.grid import Grid
from fda_engine.basis.polynomial import Constant, Polynomial
from fda_engine.basis.spline import BSpline, PeriodicBSpline
from fda_engine.basis.wavelet import Wavelet

__all__ = [
    "BSpline",
    "Basis",
    "Constant",
    "Exponential",
    "Fourier",
    "Grid",
    "PeriodicBSpline",
    "Polynomial",
    "Wavelet",
]
