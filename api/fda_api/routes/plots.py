"""Pictures of a job's result."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from fda_api.context import context_of
from fda_api.openapi import reply
from fda_api.pictures import MEDIA_TYPES, PictureFormat, offered, picture
from fda_api.replies import json_reply, problems
from fda_api.routes.results import stored_result

router = APIRouter(
    prefix="/v1/jobs/{id}/plots", tags=["plots"], responses=problems(401, 403, 404, 409, 422, 429, 503)
)

Format = Annotated[
    PictureFormat | None,
    Query(description="`json` is Vega-Lite, the default. An ending on the name, or `Accept`, also chooses."),
]


@router.get("", responses={200: reply("PlotPage", "The plots, the most telling first.")})
async def list_plots(request: Request, id: str) -> Response:
    """The plots that suit a job's result."""
    job, packed = await stored_result(request, id)
    plots = await context_of(request).offload.light(offered, job.method, packed)
    items = [each | {"url": f"/v1/jobs/{job.id}/plots/{each['name']}"} for each in plots]
    return json_reply({"items": items, "next_cursor": None})


@router.get(
    "/{name}",
    responses={200: {"description": "The plot.", "content": {each: {} for each in MEDIA_TYPES.values()}}},
)
async def get_plot(request: Request, id: str, name: str, format: Format = None) -> Response:
    """One plot, as Vega-Lite, SVG or PNG."""
    accepted = request.headers.get("accept", "").partition(",")[0].strip()
    endings = [each for each in MEDIA_TYPES if name.endswith(f".{each}")]
    format = (
        format or [*endings, *(each for each, kind in MEDIA_TYPES.items() if kind == accepted), "json"][0]
    )
    job, packed = await stored_result(request, id)
    offload = context_of(request).offload
    run = offload.light if format == "json" else offload.heavy
    body = await run(picture, job.method, packed, name.rpartition(".")[0] if endings else name, format)
    headers = {"Content-Security-Policy": "default-src 'none'", "Vary": "Accept"}
    return Response(body, headers=headers, media_type=MEDIA_TYPES[format])
