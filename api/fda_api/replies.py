"""JSON replies, and every error as a problem document."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis.exceptions import OutOfMemoryError, RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from fda_methods.documents import to_document, to_json
from fda_methods.problems import ProblemError
from fda_worker.logs import log
from fda_worker.store import UNREACHABLE

PROBLEM_TYPE = "application/problem+json"

_MEANINGS = {
    400: "The body could not be read.",
    401: "The key is missing or wrong.",
    403: "A foreign Host or Origin, on a service without keys.",
    404: "No such job or dataset, or no such part of a result.",
    409: "The job has not succeeded.",
    413: "The body is too large.",
    415: "The Content-Encoding is not gzip.",
    422: "The spec, the file or a parameter is refused.",
    429: "Too many requests, or too many unfinished jobs. See Retry-After.",
    503: "Redis is out of reach.",
    507: "The store is full.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """These errors, for the OpenAPI document."""
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def json_reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """`content` is a document, or JSON that is already encoded."""
    body = content if isinstance(content, bytes) else to_json(content)
    return Response(body, status, headers, "application/json")


def problem_reply(error: ProblemError) -> Response:
    return Response(to_json(to_document(error.problem)), error.problem.status, error.headers, PROBLEM_TYPE)


def install_error_handlers(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        return problem_reply(_as_problem(request, error))

    for kind in (
        ProblemError,
        HTTPException,
        RequestValidationError,
        RedisError,
        ClientDisconnect,
        Exception,
    ):
        app.add_exception_handler(kind, handle)


def _as_problem(request: Request, error: Exception) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case RequestValidationError():
            detail = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
            return ProblemError(422, "invalid-parameter", detail)
        case HTTPException(status_code=405):
            allowed = ", ".join(method for method in ("GET", "POST", "DELETE") if _serves(request, method))
            return ProblemError(
                405, "wrong-method", f"This path takes {allowed}.", headers={"Allow": allowed}
            )
        case HTTPException():
            return ProblemError(
                error.status_code, "not-found", "Nothing is at this path. /docs lists the paths."
            )
        case ClientDisconnect():
            return ProblemError(400, "incomplete-body", "The connection closed before the body ended.")
        case OutOfMemoryError():
            return ProblemError(
                507, "storage-full", "Redis is at its maxmemory. Delete old jobs, or raise it."
            )
    if isinstance(error, UNREACHABLE):
        detail = "Redis is out of reach. Accepted jobs are safe; try again shortly."
        return ProblemError(503, "unavailable", detail, headers={"Retry-After": "1"})
    if isinstance(error, RedisError):
        log.error("Redis refused a command", exc_info=(type(error), error, error.__traceback__))
    return ProblemError(500, "bug", "The request hit a bug in the service. The API's log has it.")


def _serves(request: Request, method: str) -> bool:
    return any(
        route.matches({**request.scope, "method": method})[0] is Match.FULL for route in request.app.routes
    )
