"""Submitting, following and stopping jobs."""

import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.convertors import StringConvertor, register_url_convertor

from fda_api.bodies import IdempotencyKey, read_body
from fda_api.context import context_of, holdings_of
from fda_api.openapi import EVENT, SPEC_BODY, reply
from fda_api.paging import Cursor, Limit, page_reply
from fda_api.replies import json_reply, problems
from fda_api.views import Fields, View
from fda_api.watcher import Watch
from fda_client.packing import MEDIA_TYPE, Packed, text_length
from fda_methods.catalogue import CATALOGUE
from fda_methods.documents import to_document, to_json
from fda_methods.problems import ProblemError, suggestion
from fda_worker.admission import Submission, admit
from fda_worker.holdings import Record, new_id
from fda_worker.record import JobStatus, JobSummary
from fda_worker.store import UNREACHABLE


class _JobId(StringConvertor):
    regex = "(?!validate$)[^/]+"


register_url_convertor("job", _JobId())

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=problems(401, 403, 422, 429, 503))

Prefer = Annotated[
    str | None, Header(description="`wait=N` holds the reply until the job ends, for N ≤ 60 seconds.")
]

_LONGEST_WAIT = 60
_HEAVY_TEXT_BYTES, _HEAVY_BINARY_BYTES = 1 << 20, 32 << 20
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
    context, holdings, view = context_of(request), holdings_of(request), View.of(request, fields)
    body, job_id = await read_body(request), new_id("job")
    admitted, heavy = _admission(request, body)

    def recall() -> tuple[Record, Record | None]:
        idempotency = holdings.idempotency("job", idempotency_key, body)
        return idempotency, holdings.recall(idempotency)

    idempotency, earlier = await context.offload.light(recall) if idempotency_key else ({}, None)
    parsed = await context.offload.heavy(admitted) if heavy and not earlier else None

    def accept() -> Record:
        submission = parsed or admitted()
        for path in view.fields:
            if reason := CATALOGUE[submission.method].lacks(path):
                raise ProblemError(422, "invalid-parameter", f"fields: {reason}")
        return holdings.create("job", job_id, submission.fields | idempotency, submission.spec)

    wait = _wait_seconds(prefer)
    with context.watcher.watch(earlier["id"] if earlier else job_id) as watch:
        job = JobSummary.from_record(earlier or await context.offload.light(accept))
        if earlier:
            watch.event.set()  # it may have ended before the watch began
        headers = {"Location": f"/v1/jobs/{job.id}"}
        # The job is accepted whatever happens to Redis or to the job from here on, so its id must get out.
        try:
            ended, packed = await _follow(request, job, watch, wait)
        except (*UNREACHABLE, ProblemError):
            return json_reply(job.document(), 202, headers)
    try:
        response = await _job_reply(request, ended, packed, view, 200 if wait and ended.ended else 202)
        response.headers.update(headers)
        return response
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
    admitted, heavy = _admission(request, body)
    submission = await (context.offload.heavy if heavy else context.offload.light)(admitted)
    estimate = submission.estimate and to_document(submission.estimate)
    return json_reply({"valid": True, "method": submission.method, "estimate": estimate})


@router.get("", responses={200: reply("JobPage", "Jobs, without their results.")})
async def list_jobs(
    request: Request,
    status: JobStatus | None = None,
    method: Annotated[str | None, Query(json_schema_extra={"enum": list[Any](CATALOGUE)})] = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Response:
    """Your jobs, newest first."""
    if method is not None and method not in CATALOGUE:
        raise ProblemError(
            422, "invalid-parameter", f"method: Unknown. {suggestion(method, list(CATALOGUE))}"
        )
    wanted = {name: value for name, value in (("status", status), ("method", method)) if value}
    return await page_reply(
        request, "job", wanted, cursor, limit, lambda each: JobSummary.from_record(each).document()
    )


@router.get("/{id:job}", responses={200: reply("Job", "The job."), **problems(404)})
async def get_job(request: Request, id: str, fields: Fields = None, prefer: Prefer = None) -> Response:
    """A job, with its result once it has succeeded."""
    context = context_of(request)
    with context.watcher.watch(id) as watch:
        job = await context.offload.light(_read, request, id)
        job, packed = await _follow(request, job, watch, _wait_seconds(prefer))
    return await _job_reply(request, job, packed, View.of(request, fields))


@router.get(
    "/{id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {"schema": EVENT}}}, **problems(404)},
)
async def follow_job(request: Request, id: str) -> Response:
    """Server-sent `status` and `progress` events until the job ends. Each holds the job, without its result."""
    context = context_of(request)
    job = await context.offload.light(_read, request, id)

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
                        job = await context.offload.light(_read, request, id)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events(job), media_type="text/event-stream", headers=headers)


@router.post("/{id}/cancel", responses={200: reply("Job", "The job, without any result."), **problems(404)})
async def cancel_job(request: Request, id: str) -> Response:
    """Stop a job. One that has already ended stays as it is."""
    record = await context_of(request).offload.light(holdings_of(request).cancel, id)
    return json_reply(JobSummary.from_record(record).document())


@router.delete("/{id:job}", status_code=204, responses=problems(404))
async def delete_job(request: Request, id: str) -> Response:
    """Remove a job with its spec and result, stopping it first unless another job waits for it."""
    await context_of(request).offload.light(holdings_of(request).delete, "job", id)
    return Response(status_code=204)


def _wait_seconds(prefer: str | None) -> float:
    """RFC 7240 has a preference that is not understood ignored."""
    match = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer or "", re.IGNORECASE)
    return min(float(match[1]), _LONGEST_WAIT) if match else 0


def _admission(request: Request, body: bytes) -> tuple[Callable[[], Submission], bool]:
    """The check of a body, and whether it is too slow for a thread. Text is slow, and binary arrays are not."""
    binary = request.headers.get("content-type") == MEDIA_TYPE
    heavy = (text_length(body) if binary else len(body)) > _HEAVY_TEXT_BYTES or len(
        body
    ) > _HEAVY_BINARY_BYTES
    return partial(admit, body, binary, request.state.owner, context_of(request).settings), heavy


def _read(request: Request, job_id: str) -> JobSummary:
    return JobSummary.from_record(holdings_of(request).get("job", job_id))


async def _follow(
    request: Request, job: JobSummary, watch: Watch, seconds: float
) -> tuple[JobSummary, Packed | None]:
    """The job once it has ended or `seconds` have passed, and its result. It waits out an absent Redis."""
    offload, deadline = context_of(request).offload, time.monotonic() + seconds

    def with_result(job: JobSummary) -> tuple[JobSummary, Packed | None]:
        return job, holdings_of(request).stored(job.id, "result") if job.status == "succeeded" else None

    job_id, packed = job.id, None
    if job.ended:
        return await offload.light(with_result, job)
    while not job.ended and (left := deadline - time.monotonic()) > 0:
        await watch.changed(within=left)
        with suppress(*UNREACHABLE):
            job, packed = await offload.light(lambda: with_result(_read(request, job_id)))
    return job, packed


async def _job_reply(
    request: Request, job: JobSummary, packed: Packed | None, view: View, status: int = 200
) -> Response:
    if packed is None:
        return json_reply(job.document(), status)
    return await replace(view, job=job).reply(packed, context_of(request), status)
