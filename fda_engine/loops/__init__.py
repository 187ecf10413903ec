"""The few loops that cannot be vectorised, compiled by Numba.

Importing one loads it from Numba's cache, or compiles it if it is not there. That takes a moment, so the
engine imports each only where it is needed, and a worker calls `load` before its first job.
"""

from importlib import import_module
from pkgutil import iter_modules


def load() -> None:
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
