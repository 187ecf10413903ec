"""The part of a stored document that a request asks for, as JSON."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import orjson
from fastapi import Query
from pydantic import TypeAdapter, ValidationError

from fda_api.context import Context
from fda_methods.documents import NoSuchPathError, narrow, pick, to_json
from fda_methods.problems import ProblemError
from fda_methods.runner import as_problems
from fda_methods.vocabulary.coefficients import GridSpec, coefficient_sets, sample_on_grid
from fda_worker.admission import size
from fda_worker.packing import Packed, unpack
from fda_worker.record import JobSummary

Fields = Annotated[
    str | None,
    Query(description="Narrow the result to these dotted paths or JSON Pointers, separated by commas."),
]
GridQuery = Annotated[
    str | None,
    Query(description="Sample every function: a count, or points separated by commas (`5.0` is one point)."),
]

_GRID: TypeAdapter[GridSpec] = TypeAdapter(GridSpec)
_HEAVY_BYTES = 8 << 20


@dataclass(frozen=True)
class View:
    """With `job`, the document is given as that job's result."""

    fields: tuple[str, ...] = ()
    grid: GridSpec | None = None
    path: str | None = None
    job: JobSummary | None = None

    @classmethod
    def of(cls, fields: str | None, grid: str | None = None, path: str | None = None) -> Self:
        paths = tuple(name.strip() for name in (fields or "").split(",") if name.strip())
        return cls(paths, None if grid is None else _parse_grid(grid), path or None)

    async def render(self, packed: Packed, context: Context) -> bytes:
        """A grid or a large document may take a while; anything else is quicker than a thread."""
        limit = context.settings.max_result_bytes
        if len(packed) > _HEAVY_BYTES or self._sampled_bytes(packed, limit) > _HEAVY_BYTES:
            return await context.offload.heavy(self._render, packed, limit)
        if self.grid is not None or len(packed) > 1 << 16:
            return await context.offload.light(self._render, packed, limit)
        return self._render(packed, limit)

    def _sampled_bytes(self, packed: Packed, limit: int) -> int:
        if self.grid is None:
            return 0
        points = len(self.grid) if isinstance(self.grid, np.ndarray) else self.grid
        needed = 8 * points * sum(len(each["coefficients"]) + 1 for each in coefficient_sets(unpack(packed)))
        if needed > limit:
            detail = (
                f"grid: {points} points would make a result of {size(needed)}, and the limit is {size(limit)} "
                "(FDA_MAX_RESULT_BYTES). Ask for fewer."
            )
            raise ProblemError(422, "over-limit", detail)
        return needed

    def _render(self, packed: Packed, limit: int) -> bytes:
        document = unpack(packed)
        if self.grid is not None:
            self._sampled_bytes(packed, limit)
            with as_problems():
                sample_on_grid(document, self.grid)
        try:
            part = document if self.path is None else pick(document, self.path)
        except NoSuchPathError as error:
            raise ProblemError(404, "not-found", str(error)) from None
        try:
            part = narrow(part, self.fields) if self.fields else part
        except NoSuchPathError as error:
            kept = f" The job {self.job.id} has succeeded and is kept." if self.job else ""
            raise ProblemError(422, "invalid-parameter", f"fields: {error}{kept}") from None
        return to_json(self.job.document(part) if self.job else part)


def _parse_grid(text: str) -> GridSpec:
    try:
        points = orjson.loads(text if text.startswith("[") or text.isdecimal() else f"[{text}]")
        return _GRID.validate_python(points, strict=True)
    except (orjson.JSONDecodeError, ValidationError):
        detail = "grid: Give a count from 2 to 1000000, such as 101, or points such as 0,0.5,1."
        raise ProblemError(422, "invalid-parameter", detail) from None
