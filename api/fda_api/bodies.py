"""Reading a request's body, within the limit."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from shutil import copyfileobj
from tempfile import NamedTemporaryFile
from typing import Annotated

from fastapi import Header, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from fda_api.context import context_of
from fda_api.inflating import check_length, inflate
from fda_methods.problems import ProblemError

IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="The same key and body give the same thing again."),
]


async def read_body(request: Request) -> bytes:
    context = context_of(request)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise ProblemError(
            415, "unsupported-encoding", "Send the body as it is, or with Content-Encoding: gzip."
        )
    chunks = [chunk async for chunk in _limited(request)]
    body = await context.offload.light(b"".join, chunks) if len(chunks) > 16 else b"".join(chunks)
    return (
        await context.offload.light(inflate, body, context.settings.max_body_bytes)
        if encoding == "gzip"
        else body
    )


@asynccontextmanager
async def spooled_file(request: Request) -> AsyncIterator[Path]:
    """The body itself, or its multipart `file`. On disk it reaches another process without three copies."""
    light = context_of(request).offload.light
    with NamedTemporaryFile(prefix="fda-upload-", buffering=1 << 20) as spool:
        try:
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                async with _form_file(request) as file:
                    await light(copyfileobj, file.file, spool)
            elif "content-encoding" in request.headers:
                await light(spool.write, await read_body(request))
            else:
                async for chunk in _limited(request):
                    await light(spool.write, chunk)
            await light(spool.flush)
        except OSError as error:
            detail = f"The upload cannot be held in the API's temporary folder: {error.strerror}."
            raise ProblemError(507, "storage-full", detail) from None
        yield Path(spool.name)


@asynccontextmanager
async def _form_file(request: Request) -> AsyncIterator[UploadFile]:
    try:
        form = await MultiPartParser(request.headers, _limited(request), max_files=1, max_fields=10).parse()
    except MultiPartException, ValueError:
        raise ProblemError(
            400, "invalid-form", "The form cannot be read. Send one part, named file."
        ) from None
    try:
        if list(form) != ["file"] or not isinstance(file := form["file"], UploadFile):
            detail = "The form must hold just one file, named file. Options such as layout go in the query."
            raise ProblemError(422, "invalid-form", detail)
        yield file
    finally:
        await form.close()


async def _limited(request: Request) -> AsyncGenerator[bytes]:
    limit, length = context_of(request).settings.max_body_bytes, 0
    check_length(int(request.headers.get("content-length", 0)), limit)
    async for chunk in request.stream():
        check_length(length := length + len(chunk), limit)
        yield chunk
