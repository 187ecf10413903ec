"""Lists, a page at a time."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query, Request, Response

from fda_api.context import context_of, holdings_of
from fda_api.replies import json_reply
from fda_methods.documents import Document
from fda_worker.holdings import Kind, Record

Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,15}$", description="A `next_cursor`.")]
Limit = Annotated[int, Query(ge=1, le=1000)]


async def page_reply(
    request: Request,
    kind: Kind,
    wanted: Record,
    cursor: str | None,
    limit: int,
    show: Callable[[Record], Document],
) -> Response:
    def read() -> Document:
        records, following = holdings_of(request).page(
            kind, wanted, None if cursor is None else int(cursor), limit
        )
        return {"items": [show(record) for record in records], "next_cursor": following and str(following)}

    return json_reply(await context_of(request).offload.light(read))
