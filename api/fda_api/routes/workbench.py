"""The page at `/`. It holds no data, so it needs no key."""

from importlib.resources import files
from mimetypes import guess_type

from fastapi import APIRouter, Request, Response

from fda_api.context import context_of
from fda_api.pictures import vega_bundle
from fda_methods.problems import ProblemError

router = APIRouter(include_in_schema=False)

_FILES = {file.name: file.read_bytes() for file in (files("fda_api") / "workbench").iterdir()}
_HEADERS = {
    # Vega's tooltips bring their own style sheet.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def show_workbench(request: Request) -> Response:
    return await get_file(request, "index.html")


@router.get("/workbench/{name}")
async def get_file(request: Request, name: str) -> Response:
    if name == "vega.js" and name not in _FILES:
        _FILES[name] = await context_of(request).offload.heavy(vega_bundle)
    if name not in _FILES:
        raise ProblemError(404, "not-found", "The workbench has no such file.")
    return Response(_FILES[name], headers=_HEADERS, media_type=guess_type(name)[0])
