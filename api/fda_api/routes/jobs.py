"""Submitting, following and stopping jobs."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.convertors import StringConvertor, register_url_convertor

from fda_api.bodies import read_body
from fda_api.context import context_of, jobs_of
from fda_api.openapi import EVENT, SPEC_BODY, reply
from fda_api.replies import json_reply, problems
from fda_api.views import Fields, View
from fda_api.watcher import Watch
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import steps_of, to_document, to_json
from fda_methods.problems import ProblemError, suggestion
from fda_methods.schema import field_names
from fda_worker.admission import Submission, admit
from fda_worker.jobs import Idempotency, new_job_id
from fda_worker.packing import Packed
from fda_worker.record import JobStatus, JobSummary
from fda_worker.store import UNREACHABLE


class _JobId(StringConvertor):
    regex = "(?!validate$)[^/]+"


register_url_convertor("job", _JobId())

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=problems(401, 403, 422, 429, 503))

Prefer = Annotated[
    str | None, Header(description="`wait=N` holds the reply until the job ends, for N ≤ 60 seconds.")
]
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="The same key and body give the same job.")
]

_LONGEST_WAIT = 60
_HEAVY_BODY_BYTES = 1 << 20
_BODY_PROBLEMS = problems(400, 413, 415)


@router.post(
    "",
    status_code=202,
    openapi_extra=SPEC_BODY,
    responses={
        200: reply("Job", "The job ended within the wait."),
        202: reply("Job", "The job is accepted, and will not be lost."),
        **_BODY_PROBLEMS,
        **problems(507),
    },
)
async def submit_job(
    request: Request, fields: Fields = None, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """Check a spec and queue it."""
    context, jobs, view = context_of(request), jobs_of(request), View.of(fields)
    body, job_id = await read_body(request), new_job_id()
    parsed = (
        await context.offload.heavy(admit, body, context.settings) if len(body) > _HEAVY_BODY_BYTES else None
    )

    def accept() -> JobSummary:
        submission = parsed or admit(body, context.settings)
        _check_fields(view, submission)
        return jobs.accept(
            job_id, submission, Idempotency(idempotency_key, body) if idempotency_key else None
        )

    wait = _wait_seconds(prefer)
    with context.watcher.watch(job_id) as watch:
        job = await context.offload.light(accept)
        headers = {"Location": f"/v1/jobs/{job.id}"}
        # The job is accepted whatever happens to Redis or to the job from here on, so its id must get out.
        try:
            ended, packed = await _follow(request, job, watch, wait)
        except (*UNREACHABLE, ProblemError):
            return json_reply(job.document(), 202, headers)
    try:
        return json_reply(
            await _job_json(request, ended, packed, view), 200 if wait and ended.ended else 202, headers
        )
    except ProblemError as error:
        error.headers |= headers
        raise


@router.post(
    "/validate",
    openapi_extra=SPEC_BODY,
    responses={200: reply("Validation", "The spec is valid."), **_BODY_PROBLEMS},
)
async def validate_job(request: Request) -> Response:
    """Make every check that submitting makes, and estimate the cost, without running anything."""
    context, body = context_of(request), await read_body(request)
    offload = context.offload.heavy if len(body) > _HEAVY_BODY_BYTES else context.offload.light
    submission = await offload(admit, body, context.settings)
    return json_reply(
        {"valid": True, "method": submission.method, "estimate": to_document(submission.estimate)}
    )


@router.get("", responses={200: reply("JobPage", "Jobs, without their results.")})
async def list_jobs(
    request: Request,
    status: JobStatus | None = None,
    method: Annotated[str | None, Query(json_schema_extra={"enum": list[Any](CATALOGUE)})] = None,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,15}$", description="A `next_cursor`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Response:
    """Your jobs, newest first."""
    if method is not None and method not in CATALOGUE:
        raise ProblemError(
            422, "invalid-parameter", f"method: Unknown. {suggestion(method, list(CATALOGUE))}"
        )
    wanted = {name: value for name, value in (("status", status), ("method", method)) if value}
    before = None if cursor is None else int(cursor)
    jobs, following = await context_of(request).offload.light(jobs_of(request).page, wanted, before, limit)
    return json_reply(
        {"items": [job.document() for job in jobs], "next_cursor": following and str(following)}
    )


@router.get("/{id:job}", responses={200: reply("Job", "The job."), **problems(404)})
async def get_job(request: Request, id: str, fields: Fields = None, prefer: Prefer = None) -> Response:
    """A job, with its result once it has succeeded."""
    context = context_of(request)
    with context.watcher.watch(id) as watch:
        job = await context.offload.light(jobs_of(request).get, id)
        job, packed = await _follow(request, job, watch, _wait_seconds(prefer))
    return json_reply(await _job_json(request, job, packed, View.of(fields)))


@router.get(
    "/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"schema": EVENT}}}, **problems(404)},
)
async def follow_job(request: Request, id: str) -> Response:
    """Server-sent `status` and `progress` events until the job ends. Each holds the job, without its result."""
    context, jobs = context_of(request), jobs_of(request)
    job = await context.offload.light(jobs.get, id)

    async def events(job: JobSummary) -> AsyncIterator[bytes]:
        sent: JobSummary | None = None
        with context.watcher.watch(id, progress=True) as watch, suppress(ProblemError):  # deleted meanwhile
            watch.event.set()
            while sent is None or not sent.ended:
                if sent is None or job.status != sent.status:
                    yield b"event: status\ndata: " + to_json(job.document()) + b"\n\n"
                elif job.progress != sent.progress:
                    yield b"event: progress\ndata: " + to_json(job.document()) + b"\n\n"
                else:
                    yield b":\n\n"
                sent = job
                if not job.ended:
                    await watch.changed()
                    with suppress(*UNREACHABLE):
                        job = await context.offload.light(jobs.get, id)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(job), media_type="text/event-stream", headers=headers)


@router.post("/{id}/cancel", responses={200: reply("Job", "The job, without any result."), **problems(404)})
async def cancel_job(request: Request, id: str) -> Response:
    """Stop a job. One that has already ended stays as it is."""
    return json_reply((await context_of(request).offload.light(jobs_of(request).cancel, id)).document())


@router.delete("/{id:job}", status_code=204, responses=problems(404))
async def delete_job(request: Request, id: str) -> Response:
    """Remove a job with its spec and result, stopping it first if need be."""
    await context_of(request).offload.light(jobs_of(request).delete, id)
    return Response(status_code=204)


def _wait_seconds(prefer: str | None) -> float:
    """RFC 7240 has a preference that is not understood ignored."""
    match = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.IGNORECASE)
    return min(float(match[1]), _LONGEST_WAIT) if match else 0


def _check_fields(view: View, submission: Submission) -> None:
    known = field_names(CATALOGUE[submission.method].result)
    for path in view.fields:
        if (first := steps_of(path)[0]) not in known:
            detail = f"fields: The result has no {first[:60]!r}. {suggestion(first, known)}"
            raise ProblemError(422, "invalid-parameter", detail)


async def _follow(
    request: Request, job: JobSummary, watch: Watch, seconds: float
) -> tuple[JobSummary, Packed | None]:
    """The job once it has ended or `seconds` have passed, and its result. It waits out an absent Redis."""
    offload, jobs, deadline = context_of(request).offload, jobs_of(request), time.monotonic() + seconds

    def with_result(job: JobSummary) -> tuple[JobSummary, Packed | None]:
        return job, jobs.stored(job, "result") if job.status == "succeeded" else None

    job_id, packed = job.id, None
    if job.ended:
        return await offload.light(with_result, job)
    while not job.ended and (left := deadline - time.monotonic()) > 0:
        await watch.changed(within=left)
        with suppress(*UNREACHABLE):
            job, packed = await offload.light(lambda: with_result(jobs.get(job_id)))
    return job, packed


async def _job_json(request: Request, job: JobSummary, packed: Packed | None, view: View) -> bytes:
    if packed is None:
        return to_json(job.document())
    return await replace(view, job=job).render(packed, context_of(request))
