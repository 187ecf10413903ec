"""Compiling a function once, for the types in its annotations."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, cast, get_type_hints

import numba
import numpy as np

from fda_engine.arrays import Array, Indices

Places = Annotated[Indices, numba.types.Array(numba.int64, 1, "C", readonly=True)]
Table = Annotated[Indices, numba.types.Array(numba.int64, 2, "C", readonly=True)]
Vector = Annotated[Array, numba.types.Array(numba.float64, 1, "C", readonly=True)]
Matrix = Annotated[Array, numba.types.Array(numba.float64, 2, "C", readonly=True)]
Writable = Annotated[Array, numba.types.Array(numba.float64, 2, "C")]
Stack = Annotated[Array, numba.types.Array(numba.float64, 3, "C", readonly=True)]

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},  # enough for SIMD; NaN and infinity keep their meaning
}


def compiled[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
    native: Any = numba.njit(signature, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return native(*(np.ascontiguousarray(each) if np.ndim(each) else each for each in arguments))

    return cast("Callable[P, T]", call)


def inner[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A function that only compiled ones call."""
    return cast("Callable[P, T]", numba.njit(**_OPTIONS)(function))
