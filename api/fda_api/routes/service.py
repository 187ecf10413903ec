"""The service itself: what it can do, and how it is."""

from functools import cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fda_api.context import context_of
from fda_api.metrics import exposition
from fda_api.openapi import reply
from fda_api.replies import json_reply, problems
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import to_json
from fda_methods.problems import ProblemError

router = APIRouter(tags=["service"], responses=problems(403))


@router.get("/v1/methods", responses={200: reply("MethodPage", "The methods."), **problems(401, 429)})
async def list_methods(request: Request) -> Response:
    """Every method, with the JSON Schema of its spec and an example that runs."""
    return json_reply(await context_of(request).offload.light(_methods))


@cache
def _methods() -> bytes:
    items = [
        {
            "name": name,
            "summary": each.summary,
            "schema": each.spec.model_json_schema(),
            "example": each.example,
        }
        for name, each in CATALOGUE.items()
    ]
    return to_json({"items": items, "next_cursor": None})


@router.get("/healthz", responses={200: reply("Health", "The process is up.")})
async def check_health() -> Response:
    """Whether this process answers."""
    return json_reply({"status": "ok"})


@router.get("/readyz", responses={200: reply("Health", "A job sent now would run."), **problems(503)})
async def check_readiness(request: Request) -> Response:
    """Whether Redis answers and a worker is alive."""
    context = context_of(request)
    if not (await context.offload.light(context.store.status)).processes:
        detail = "No worker is running, so jobs will wait. Start one with `fda worker`."
        raise ProblemError(503, "no-worker", detail, headers={"Retry-After": "1"})
    return json_reply({"status": "ok"})


@router.get("/metrics", response_class=PlainTextResponse, responses=problems(401, 429, 503))
async def get_metrics(request: Request) -> Response:
    """Prometheus metrics of the whole service; every API process reports the same."""
    context = context_of(request)
    return Response(
        exposition(await context.offload.light(context.store.status)), media_type=CONTENT_TYPE_LATEST
    )
