"""Reading what a job stored."""

from fastapi import APIRouter, Request, Response

from fda_api.context import context_of, holdings_of
from fda_api.digest import digest
from fda_api.openapi import reply
from fda_api.replies import json_reply, problems
from fda_api.views import Fields, Format, GridQuery, View
from fda_client.packing import Packed
from fda_methods.problems import ProblemError
from fda_worker.record import JobSummary

router = APIRouter(prefix="/v1/jobs/{id}", tags=["results"], responses=problems(401, 403, 404, 422, 429, 503))


_CSV = {"text/csv": {"schema": {"type": "string"}}}
_RESULT = reply("JobResult", "The result.")


@router.get("/result", responses={200: {**_RESULT, "content": _RESULT["content"] | _CSV}, **problems(409)})
async def get_result(
    request: Request, id: str, fields: Fields = None, grid: GridQuery = None, format: Format = "json"
) -> Response:
    """The result of a job that has succeeded."""
    return await _result(request, id, View.of(request, fields, grid, None, format))


@router.get("/result/{path:path}", responses={200: {"content": _CSV}, **problems(409)})
async def get_result_part(
    request: Request, id: str, path: str, grid: GridQuery = None, format: Format = "json"
) -> Response:
    """One part of the result, by dotted path or JSON Pointer."""
    return await _result(request, id, View.of(request, None, grid, path, format))


@router.get("/spec", responses={200: reply("JobSpec", "The resolved spec.")})
async def get_spec(request: Request, id: str) -> Response:
    """The spec with its defaults and its seed filled in. Submitting it gives the same result."""
    context, holdings = context_of(request), holdings_of(request)
    packed = await context.offload.light(lambda: holdings.stored(holdings.get("job", id)["id"], "spec"))
    return await View().reply(packed, context)


@router.get("/summary", responses={200: reply("Digest", "The summary."), **problems(409)})
async def get_summary(request: Request, id: str) -> Response:
    """A result's key numbers, and the paths of its curves and lists, however large it is."""
    return json_reply(await context_of(request).offload.light(digest, (await stored_result(request, id))[1]))


async def _result(request: Request, job_id: str, view: View) -> Response:
    return await view.reply((await stored_result(request, job_id))[1], context_of(request))


async def stored_result(request: Request, job_id: str) -> tuple[JobSummary, Packed]:
    holdings = holdings_of(request)

    def read() -> tuple[JobSummary, Packed]:
        job = JobSummary.from_record(holdings.get("job", job_id))
        if job.status == "succeeded":
            return job, holdings.stored(job.id, "result")
        if job.error:
            detail = f"The job failed, so it has no result. {job.error.detail}"
        elif job.ended:
            detail = "The job was canceled, so it has no result. Submit it again."
        else:
            detail = (
                f"The job is still {job.status}. Wait for it with GET /v1/jobs/{job.id} and Prefer: wait=60."
            )
        raise ProblemError(409, "no-result", detail)

    return await context_of(request).offload.light(read)
