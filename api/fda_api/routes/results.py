"""Reading what a job stored."""

from fastapi import APIRouter, Request, Response

from fda_api.context import context_of, jobs_of
from fda_api.openapi import reply
from fda_api.replies import json_reply, problems
from fda_api.views import Fields, GridQuery, View
from fda_methods.problems import ProblemError
from fda_worker.packing import Packed

router = APIRouter(prefix="/v1/jobs/{id}", tags=["results"], responses=problems(401, 403, 404, 422, 429, 503))


@router.get("/result", responses={200: reply("JobResult", "The result."), **problems(409)})
async def get_result(request: Request, id: str, fields: Fields = None, grid: GridQuery = None) -> Response:
    """The result of a job that has succeeded."""
    return await _result(request, id, View.of(fields, grid))


@router.get("/result/{path:path}", responses=problems(409))
async def get_result_part(request: Request, id: str, path: str, grid: GridQuery = None) -> Response:
    """One part of the result, by dotted path or JSON Pointer."""
    return await _result(request, id, View.of(None, grid, path))


@router.get("/spec", responses={200: reply("JobSpec", "The resolved spec.")})
async def get_spec(request: Request, id: str) -> Response:
    """The spec with its defaults and its seed filled in. Submitting it gives the same result."""
    context, jobs = context_of(request), jobs_of(request)
    packed = await context.offload.light(lambda: jobs.stored(jobs.get(id), "spec"))
    return json_reply(await View().render(packed, context))


async def _result(request: Request, job_id: str, view: View) -> Response:
    context, jobs = context_of(request), jobs_of(request)

    def read() -> Packed:
        job = jobs.get(job_id)
        if job.status == "succeeded":
            return jobs.stored(job, "result")
        if job.error:
            detail = f"The job failed, so it has no result. {job.error.detail}"
        elif job.ended:
            detail = "The job was canceled, so it has no result. Submit it again."
        else:
            detail = (
                f"The job is still {job.status}. Wait for it with GET /v1/jobs/{job.id} and Prefer: wait=60."
            )
        raise ProblemError(409, "no-result", detail)

    return json_reply(await view.render(await context.offload.light(read), context))
