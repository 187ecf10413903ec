"""From the text of a spec to its result, wherever that runs."""

import secrets
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json
from threadpoolctl import threadpool_limits

from fda_engine import loops
from fda_engine.basis.base import check_inside
from fda_engine.errors import FitWarning, InputError
from fda_engine.resampling import Tally, resample
from fda_methods.catalogue import CATALOGUE
from fda_methods.cost import Cost
from fda_methods.documents import Document, to_document, to_json
from fda_methods.inputs import Inputs, reading
from fda_methods.method import JobSpec, Pending
from fda_methods.problems import ProblemError, suggestion
from fda_methods.schema import RECEIVED, STORED
from fda_methods.validation import explain
from fda_methods.vocabulary.coefficients import point_count, sample_on_grid


def read_json(text: bytes) -> object:
    try:
        # NaN is let through the parser so that the refusal can point at it.
        return from_json(text.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True, cache_strings="keys")
    except ValueError as error:
        raise ProblemError(422, "invalid-json", f"This is not valid JSON: {error}.") from None


def parse_spec(given: bytes | object) -> JobSpec:
    """Validate a spec, given as JSON or as a document, and draw its seed if it has none."""
    document = read_json(given) if isinstance(given, bytes) else given
    if not isinstance(document, dict):
        raise ProblemError.invalid(
            [((), 'A spec is a JSON object, such as {"method": "smooth", "data": …}.')]
        )
    name = document.get("method")
    if not isinstance(name, str) or name not in CATALOGUE:
        opening = "The spec names no method." if name is None else f"Unknown method {str(name)[:60]!r}."
        raise ProblemError.invalid(
            [(("method",), f"{opening} {suggestion(str(name or ''), list(CATALOGUE))}")]
        )
    if document.get("seed") is None:
        document = {**document, "seed": secrets.randbits(31)}
    try:
        spec: JobSpec = CATALOGUE[name].spec.model_validate(document, context=RECEIVED)
    except ValidationError as error:
        raise ProblemError.invalid(explain(error, document)) from None
    return spec


def restore_spec(document: Document) -> JobSpec:
    """The spec that `to_document` was given."""
    spec: JobSpec = CATALOGUE[document["method"]].spec.model_validate(document, context=STORED)
    return spec


def check(spec: JobSpec, inputs: Inputs | None = None) -> Cost:
    """Refuse whatever can be seen to be wrong without fitting, and estimate the rest."""
    with as_problems(), reading(inputs or Inputs()):
        work = CATALOGUE[spec.method].prepare(spec)
        if isinstance(spec.grid, np.ndarray) and work.domain:
            check_inside(work.domain, spec.grid, "grid")
    points = point_count(spec.grid, default=0)
    values = 2 * work.cost.functions * points  # at worst, each has its own copy of t
    values += work.cost.surfaces * (points + 2) ** 2
    return work.cost + Cost(seconds=5e-4, result=1000 + values) + Cost.of_passes(values, passes=4, copies=3)


class Run:
    """A job under way. If it has a `plan`, `finish` needs the tally of all its blocks."""

    def __init__(self, spec: JobSpec, inputs: Inputs | None = None) -> None:
        self.warnings: list[str] = []
        self._grid = spec.grid
        with self._watched(), reading(inputs or Inputs()):
            self._outcome = CATALOGUE[spec.method].prepare(spec).compute()
        self.plan = self._outcome.plan if isinstance(self._outcome, Pending) else None

    def finish(self, tally: Tally) -> Document:
        with self._watched():
            outcome = self._outcome
            document = to_document(outcome.finish(tally) if isinstance(outcome, Pending) else outcome)
            if self._grid is not None:
                sample_on_grid(document, self._grid)
        return document

    def complete(self, progress: Callable[[int], object] | None = None) -> Document:
        """The result, with every replicate computed here."""
        with as_problems():
            return self.finish(resample(self.plan, progress) if self.plan else {})

    @contextmanager
    def _watched(self) -> Iterator[None]:
        with as_problems(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FitWarning)
            yield
        messages = [str(each.message) for each in caught if each.category is FitWarning]
        self.warnings = list(dict.fromkeys(self.warnings + messages))


def warm_up(*, compute: bool) -> None:
    """Take every method's example through once, so that no first job pays for imports and schemas.

    It also leaves BLAS on one thread: processes share the cores several times better than threads do.
    """
    threadpool_limits(1)
    if compute:
        loops.load()
    for method in CATALOGUE.values():
        try:
            check(spec := parse_spec(to_json(method.example)))
            if compute:
                Run(spec).complete()
        except ProblemError as error:
            raise RuntimeError(f"The example of {method.name} is refused: {error}") from error


@contextmanager
def as_problems() -> Iterator[None]:
    """Turn what the engine refuses, and arithmetic that leaves the range of floats, into a 422."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            yield
    except InputError as error:
        raise ProblemError.of(error) from None
    except FloatingPointError, OverflowError:
        message = (
            "The computation left the range of floating-point numbers. "
            "Give t, the values, the weights and lambda in less extreme units."
        )
        raise ProblemError.invalid([((), message)]) from None
