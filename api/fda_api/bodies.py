"""Reading a request's body, within the limit."""

import gzip
import io
import zlib

from fastapi import Request

from fda_api.context import context_of
from fda_methods.problems import ProblemError
from fda_worker.admission import size


async def read_body(request: Request) -> bytes:
    context = context_of(request)
    limit = context.settings.max_body_bytes
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise ProblemError(
            415, "unsupported-encoding", "Send the body as it is, or with Content-Encoding: gzip."
        )
    _check(int(request.headers.get("content-length", 0)), limit)

    received = io.BytesIO()
    async for chunk in request.stream():
        received.write(chunk)
        _check(received.tell(), limit)
    return (
        await context.offload.light(_inflate, received, limit) if encoding == "gzip" else received.getvalue()
    )


def _inflate(compressed: io.BytesIO, limit: int) -> bytes:
    compressed.seek(0)
    inflated = io.BytesIO()
    try:
        with gzip.open(compressed) as file:
            while chunk := file.read(1 << 20):
                inflated.write(chunk)
                _check(inflated.tell(), limit)
    except (OSError, EOFError, zlib.error):
        raise ProblemError(
            400, "invalid-gzip", "The body is not the gzip that its header says. Send it again."
        ) from None
    return inflated.getvalue()


def _check(length: int, limit: int) -> None:
    if length > limit:
        detail = (
            f"The body is over the limit of {size(limit)} (FDA_MAX_BODY_BYTES). Send fewer curves or digits."
        )
        raise ProblemError(413, "too-large", detail)
