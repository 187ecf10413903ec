"""What every basis offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, lru_cache, wraps
from typing import Concatenate

import numpy as np

from fda_engine.arrays import Array, Interval, blocks
from fda_engine.errors import InputError, span


class Basis(ABC):
    """`size` functions on `domain`.

    Between `breaks` each is a polynomial of at most `degree` times exp(zt) with |z| ≤ `rate`,
    which is all that quadrature needs to know.
    """

    degree: int = 0
    rate: float = 0.0
    period: float | None = None
    highest_derivative: int = 100

    def __init__(self, domain: Interval, size: int) -> None:
        if not domain[0] < domain[1]:
            raise InputError(f"The domain {span(domain)} is empty: it must run from low to high.", "domain")
        self.domain = (float(domain[0]), float(domain[1]))
        self.length = self.domain[1] - self.domain[0]
        self.size = size
        self.breaks: Array = np.array(self.domain)

    @abstractmethod
    def design(self, t: Array, derivative: int = 0) -> Array:
        """The functions' derivatives at `t`, as [point, function]."""

    @abstractmethod
    def differentiate(self, coefficients: Array, derivative: int) -> tuple[Basis, Array]:
        """The basis and coefficients that hold the derivative exactly."""

    @property
    def magnitudes(self) -> Array:
        """The relative sizes of the functions, so that solvers can tell small from absent."""
        return np.ones(self.size)

    @property
    def resolution(self) -> int:
        """How many equally spaced points show every feature that the functions can have."""
        return 8 * self.size + 1

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return type(self), *(
            (each + 0).tobytes() if isinstance(each, np.ndarray) else each for each in vars(self).values()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Basis) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def check_derivative(self, derivative: int, *field: str) -> None:  # noqa: B027 (most bases allow any)
        """Refuse a derivative that the functions do not have."""

    def expand(self, coefficients: Array, t: Array) -> Array:
        """Every curve at the same points, as [curve, point]."""
        values = np.empty((len(coefficients), len(t)))
        for block in blocks(len(t), self.size):
            np.matmul(coefficients, self.design(t[block]).T, out=values[:, block])
        return values

    def expand_each(self, coefficients: Array, t: Array) -> Array:
        """Each curve at its own row of `t`."""
        values = np.empty(t.shape)
        for block in blocks(len(t), t.shape[1] * self.size):
            design = self.design(t[block].ravel()).reshape(*t[block].shape, self.size)
            values[block] = np.vecdot(design, coefficients[block, None, :])
        return values


def remembered[**P, T](function: Callable[Concatenate[Basis, P], T]) -> Callable[Concatenate[Basis, P], T]:
    """For what follows from a basis alone: a few answers for small ones are kept, so none may be altered."""
    cached: Callable[..., T] = lru_cache(16)(function)

    @wraps(function)
    def call(basis: Basis, /, *arguments: P.args, **options: P.kwargs) -> T:
        return (cached if basis.size <= 256 and len(basis.breaks) <= 1025 else function)(
            basis, *arguments, **options
        )

    return call


def covers(outer: Interval, inner: Interval) -> bool:
    """Whether `inner` lies in `outer`, forgiving the rounding of ends that were computed."""
    slack = 1e-10 * (outer[1] - outer[0])
    return outer[0] - slack <= inner[0] and inner[1] <= outer[1] + slack


def check_inside(domain: Interval, t: Array, *field: str) -> None:
    for point in (float(t.min()), float(t.max())):
        if not covers(domain, (point, point)):
            raise InputError(
                f"The point t = {point:.15g} lies outside the domain {span(domain)}. "
                "Widen the domain or leave the point out; nothing is extrapolated.",
                *field,
            )


def check_covers(domain: Interval, other: Interval, whose: str, *field: str) -> None:
    if not covers(domain, other):
        raise InputError(
            f"The domain {span(domain)} does not cover {whose}, {span(other)}. "
            "Give both the same domain, in the same units of t.",
            *field,
        )
