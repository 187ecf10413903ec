"""Modes of variation."""

from fda_engine.decomposition.partial import PartialLeastSquares, fpls
from fda_engine.decomposition.principal import PrincipalComponents, fpca

__all__ = ["PartialLeastSquares", "PrincipalComponents", "fpca", "fpls"]
