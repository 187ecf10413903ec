"""What a job method is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from fda_engine.arrays import Interval
from fda_engine.resampling import Plan, Tally
from fda_methods.cost import Cost
from fda_methods.documents import Document, steps_of
from fda_methods.plots.plot import Plot
from fda_methods.problems import suggestion
from fda_methods.schema import WHOLE, Result, Spec, field_names
from fda_methods.vocabulary.coefficients import GridSpec

Seconds = Annotated[float, Field(gt=0, le=1e9)]


class JobSpec(Spec):
    """The fields that any spec may carry."""

    method: str
    grid: GridSpec | None = None
    """Also give every function's values: at this many equally spaced points, or at these points."""
    seed: Annotated[int, Field(ge=0, lt=2**63), WHOLE] | None = None
    """Fixes the random numbers. If absent, one is drawn and reported."""
    time_limit_seconds: Seconds | None = None
    """Fail the job once workers have spent this long on it."""
    retention_seconds: Seconds | None = None
    """Delete the job this long after it ends."""
    webhook: Annotated[str, Field(max_length=2000)] | None = None
    """A URL to call when the job ends."""


@dataclass(frozen=True)
class Pending[ResultT: Result]:
    """A result that waits for replicates. Whoever runs the job decides where those are computed."""

    plan: Plan
    finish: Callable[[Tally], ResultT]


@dataclass(frozen=True)
class Work[ResultT: Result]:
    """A job that has passed every check short of fitting. Its functions will all cover `domain`, if it has any."""

    compute: Callable[[], ResultT | Pending[ResultT]]
    cost: Cost
    domain: Interval | None


@dataclass(frozen=True)
class Method[SpecT: JobSpec]:
    """`prepare` must be quick: the API calls it to refuse early, and the worker again to compute.

    The first of `results` is the usual one; any other has the same fields, for vector-valued curves.
    """

    summary: str
    spec: type[SpecT]
    results: tuple[type[Result], ...]
    prepare: Callable[[SpecT], Work[Result]]
    example: Document
    plots: Sequence[Plot]

    @property
    def name(self) -> str:
        return str(self.example["method"])

    def lacks(self, path: str) -> str | None:
        """Why no result of this method can have `path`, as far as its first step shows."""
        first, known = steps_of(path)[0], field_names(self.results[0])
        return (
            None
            if first in known or not path
            else f"A result of {self.name} has no {first[:60]!r}. {suggestion(first, known)}"
        )


AnyMethod = Method[Any]
