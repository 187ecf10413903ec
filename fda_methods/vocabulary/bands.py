"""Bands, as specs ask for them and results report them."""

from typing import Annotated, Literal, Self

from pydantic import Field

from fda_engine.arrays import Array
from fda_engine.errors import InputError
from fda_engine.resampling import bootstrap
from fda_engine.resampling.quantiles import EXACT_COUNT
from fda_methods.cost import ELEMENTS, Cost
from fda_methods.schema import WHOLE, Matrix, Result, Spec, Vector

Level = Annotated[float, Field(gt=0, lt=1)]


class BootstrapOptions(Spec):
    count: Annotated[int, Field(ge=2, le=1_000_000), WHOLE] = 1000
    level: Level = 0.95
    points: Annotated[int, Field(ge=2, le=100_000), WHOLE] = 101
    scheme: Literal["pairs", "residual", "wild"] = "pairs"
    """Resample whole observations; resample residuals; or flip the residuals' signs."""

    def cost(self, rows: int, seconds_each: float) -> Cost:
        """For bands with so many rows of `points`."""
        values = rows * self.points
        maxima = rows * (4 * (1 - self.level) * self.count + 8 if self.count <= EXACT_COUNT else 3072)
        return Cost(
            seconds=self.count * (seconds_each + 5 * values / ELEMENTS),
            memory=16 * values + 2 * maxima + 4e6,
            result=5 * values,
            replicates=self.count,
            tallies=16 * (2 * values + maxima),
        )


def check_one_kind(options: BootstrapOptions | None, level: float | None) -> None:
    if options and level is not None:
        raise InputError(
            "level alone asks for analytic bands. With a bootstrap, put it inside that.", "level"
        )


class Band(Result):
    """Each array is [function][point]; for a surface, [s][t]; for numbers, [number][0]."""

    level: float
    s: Vector | None = None
    t: Vector | None = None
    standard_error: Matrix
    lower: Matrix
    upper: Matrix
    simultaneous_lower: Matrix | None = None
    """From a bootstrap: it holds for a whole function, or a whole surface, at once."""
    simultaneous_upper: Matrix | None = None

    @classmethod
    def of(cls, band: bootstrap.Band, level: float, t: Array | None, s: Array | None = None) -> Self:
        return cls(level=level, s=s, t=t, **vars(band))
