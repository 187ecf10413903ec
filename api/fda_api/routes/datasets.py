"""Uploading files, and keeping track of them."""

from datetime import UTC, datetime
from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response

from fda_api.bodies import IdempotencyKey, spooled_file
from fda_api.context import context_of, holdings_of
from fda_api.openapi import reply
from fda_api.paging import Cursor, Limit, page_reply
from fda_api.reading.options import ReadOptions
from fda_api.replies import json_reply, problems
from fda_api.uploads import store_upload, summary_of
from fda_methods.documents import Document
from fda_methods.examples import EXAMPLES, example
from fda_methods.problems import ProblemError
from fda_worker.holdings import Record

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=problems(401, 403, 422, 429, 503))

_FILE = {"type": "string", "format": "binary"}
_FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _FILE},
            "text/csv": {"schema": {"type": "string"}, "example": "id,0,1,2\nnorth,1,3,2\nsouth,2,1,4\n"},
        },
    }
}


@router.post(
    "",
    status_code=201,
    openapi_extra=_FILE_BODY,
    responses={201: reply("Dataset", "What was read."), **problems(400, 413, 415, 507)},
)
async def upload_dataset(
    request: Request, options: Annotated[ReadOptions, Query()], idempotency_key: IdempotencyKey = None
) -> Response:
    """Store a CSV or TSV file (gzipped too), an xlsx workbook, a Parquet file, or JSON in a `data` form."""
    context, owner = context_of(request), request.state.owner
    async with spooled_file(request) as path:
        record = await context.offload.heavy(
            store_upload, path, options, idempotency_key, owner, context.settings
        )
    return json_reply(_shown(record), 201, {"Location": f"/v1/datasets/{record['id']}"})


@router.get("", responses={200: reply("DatasetPage", "Datasets.")})
async def list_datasets(
    request: Request, examples: bool = False, cursor: Cursor = None, limit: Limit = 50
) -> Response:
    """Your uploads, newest first; or all the examples."""
    if examples:
        return json_reply({"items": [_example(name) for name in EXAMPLES], "next_cursor": None})
    return await page_reply(request, "dataset", {}, cursor, limit, _shown)


@router.get("/{id}", responses={200: reply("Dataset", "What was read."), **problems(404)})
async def get_dataset(request: Request, id: str) -> Response:
    """An upload or an example."""
    if id in EXAMPLES:
        return json_reply(_example(id))
    return json_reply(
        _shown(await context_of(request).offload.light(holdings_of(request).get, "dataset", id))
    )


@router.delete("/{id}", status_code=204, responses=problems(404))
async def delete_dataset(request: Request, id: str) -> Response:
    """Remove an upload. Jobs that were accepted with it still run."""
    if id in EXAMPLES:
        raise ProblemError(403, "read-only", "The examples belong to the service, and cannot be deleted.")
    await context_of(request).offload.light(holdings_of(request).delete, "dataset", id)
    return Response(status_code=204)


def _shown(record: Record) -> Document:
    created = datetime.fromtimestamp(float(record["created_at"]), UTC).isoformat().replace("+00:00", "Z")
    return {"id": record["id"], **orjson.loads(record["summary"]), "created_at": created}


def _example(name: str) -> Document:
    return {"id": name, **summary_of(example(name)), "created_at": None}
