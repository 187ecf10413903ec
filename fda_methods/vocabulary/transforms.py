"""Transforms of the values, applied before any smoothing."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from fda_engine.arrays import Array, Mask
from fda_engine.errors import InputError, curve_name

Transform = Literal["log", "log10", "sqrt", "exp", "abs"]

_DOMAINS: dict[Transform, tuple[Callable[[Array], Mask], str]] = {
    "log": (lambda values: values <= 0, "above 0"),
    "log10": (lambda values: values <= 0, "above 0"),
    "sqrt": (lambda values: values < 0, "of 0 or more"),
    "exp": (lambda values: values > 230, "up to 230"),
}


def transformed(transform: Transform, values: Array, first_row: int = 0) -> Array:
    if transform in _DOMAINS:
        outside, allowed = _DOMAINS[transform]
        if (refused := outside(values)).any():
            row, column = np.argwhere(refused)[0]
            raise InputError(
                f"{transform} needs values {allowed}, but {curve_name(first_row + row)} has "
                f"{values[row, column]:g}. Correct the value, make it null, or use another transform.",
                "transform",
            )
    result: Array = getattr(np, transform)(values)
    return result
