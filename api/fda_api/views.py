"""The part of a stored document that a request asks for, in the format that it asks for."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import orjson
from fastapi import Query, Request, Response
from pydantic import TypeAdapter, ValidationError

from fda_api.context import Context
from fda_api.spreadsheets import to_csv
from fda_client.packing import MEDIA_TYPE, Packed, pack, unpack
from fda_methods.documents import Document, NoSuchPathError, narrow, pick, steps_of, to_json
from fda_methods.problems import ProblemError, size
from fda_methods.runner import as_problems
from fda_methods.vocabulary.coefficients import GridSpec, sample_on_grid, sampled_count
from fda_worker.record import JobSummary

Fields = Annotated[
    str | None,
    Query(description="Narrow the result to these dotted paths or JSON Pointers, separated by commas."),
]
GridQuery = Annotated[
    str | None,
    Query(description="Sample every function: a count, or points separated by commas (`5.0` is one point)."),
]

Format = Annotated[
    Literal["json", "csv"], Query(description="`csv` suits curves, surfaces, lists and tables.")
]

_GRID: TypeAdapter[GridSpec] = TypeAdapter(GridSpec)
_HEAVY_BYTES = 8 << 20
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8", "packed": MEDIA_TYPE}


@dataclass(frozen=True)
class View:
    """With `job`, the document is given as that job's result."""

    fields: tuple[str, ...] = ()
    grid: GridSpec | None = None
    path: str | None = None
    format: Literal["json", "csv", "packed"] = "json"
    job: JobSummary | None = None

    @classmethod
    def of(
        cls,
        request: Request,
        fields: str | None,
        grid: str | None = None,
        path: str | None = None,
        format: Format = "json",
    ) -> Self:
        paths = tuple(name.strip() for name in (fields or "").split(",") if name.strip())
        packed = format == "json" and not path and MEDIA_TYPE in request.headers.get("accept", "")
        return cls(
            paths, None if grid is None else _parse_grid(grid), path or None, "packed" if packed else format
        )

    async def reply(self, packed: Packed, context: Context, status: int = 200) -> Response:
        limit = context.settings.max_result_bytes
        if (
            self.format == "csv"
            or self.grid is not None
            or (self.format == "json" and len(packed) > _HEAVY_BYTES)
        ):
            body = await context.offload.heavy(self._render, packed, limit)
        elif len(packed) > 1 << 16:
            body = await context.offload.light(self._render, packed, limit)
        else:
            body = self._render(packed, limit)  # quicker than handing it to a thread
        headers = (
            {"Content-Disposition": 'attachment; filename="result.csv"'} if self.format == "csv" else None
        )
        return Response(body, status, headers, _MEDIA_TYPES[self.format])

    def _render(self, packed: Packed, limit: int) -> bytes:
        document = unpack(packed)
        if self.grid is not None:
            # Only what is asked for is sampled, and the path may lead into the values that sampling adds.
            sampled = _deepest_object(document, self.path)
            if (needed := 8 * sampled_count(sampled, self.grid)) > limit:
                detail = (
                    f"grid: That takes {size(needed)}, and the limit is {size(limit)}. Ask for fewer points."
                )
                raise ProblemError(422, "over-limit", detail)
            with as_problems():
                sample_on_grid(sampled, self.grid)
        try:
            part = document if self.path is None else pick(document, self.path)
        except NoSuchPathError as error:
            raise ProblemError(404, "not-found", str(error)) from None
        try:
            part = narrow(part, self.fields) if self.fields else part
        except NoSuchPathError as error:
            kept = f" The job {self.job.id} has succeeded and is kept." if self.job else ""
            raise ProblemError(422, "invalid-parameter", f"fields: {error}{kept}") from None
        if self.format == "csv":
            return to_csv(part, steps_of(self.path) if self.path else [], document)
        return (pack if self.format == "packed" else to_json)(self.job.document(part) if self.job else part)


def _deepest_object(document: Document, path: str | None) -> Document:
    for step in steps_of(path) if path else ():
        if "coefficients" in document or not isinstance(document.get(step), dict):
            break
        document = document[step]
    return document


def _parse_grid(text: str) -> GridSpec:
    try:
        points = orjson.loads(text if text.startswith("[") or text.isdecimal() else f"[{text}]")
        return _GRID.validate_python(points, strict=True)
    except orjson.JSONDecodeError, ValidationError:
        detail = "grid: Give a count from 2 to 1000000, such as 101, or points such as 0,0.5,1."
        raise ProblemError(422, "invalid-parameter", detail) from None
