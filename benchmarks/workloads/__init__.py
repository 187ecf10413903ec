"""Importing these fills `VARIANTS` and `FIXED`, in the order of the tables."""

from importlib import import_module

for family in ("smoothing", "description", "variation", "registration", "models", "exploration"):
    import_module(f"{__name__}.{family}")
