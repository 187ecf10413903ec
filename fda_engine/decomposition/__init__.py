"""Modes of variation."""

from fda_engine.decomposition.principal import PrincipalComponents, fpca

__all__ = ["PrincipalComponents", "fpca"]
