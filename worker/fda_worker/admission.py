"""From a request's body to a job that may be queued."""

from dataclasses import dataclass
from math import ceil

from fda_methods.documents import to_document
from fda_methods.problems import ProblemError
from fda_methods.runner import check, parse_spec
from fda_methods.schema import Result
from fda_worker.packing import pack
from fda_worker.settings import LARGEST_VALUE, Settings
from fda_worker.webhooks import refusal

_NUMBER = 8


class Estimate(Result):
    """What a job is expected to take. Expect it to be right within a small factor."""

    seconds: float
    """On one core."""
    memory_bytes: int
    result_bytes: int
    """As stored. JSON is about 2.5 times as long."""


@dataclass(frozen=True)
class Submission:
    method: str
    spec: bytes
    estimate: Estimate
    fields: dict[str, str]
    """For the job's record."""


def admit(body: bytes, settings: Settings) -> Submission:
    """Check a spec in every way short of running it."""
    spec = parse_spec(body)
    if spec.webhook is not None and (reason := refusal(spec.webhook, settings)):
        raise ProblemError.invalid([(("webhook",), reason)])
    if (spec.time_limit_seconds or 0) > settings.time_limit_seconds:
        message = f"This service allows at most {settings.time_limit_seconds:g} (FDA_TIME_LIMIT_SECONDS)."
        raise ProblemError.invalid([(("time_limit_seconds",), message)])

    cost, packed = check(spec), pack(to_document(spec))
    if len(packed) > LARGEST_VALUE:
        raise ProblemError(
            413, "too-large", f"A job's data may take {size(LARGEST_VALUE)} as binary. Split them."
        )
    estimate = Estimate(
        seconds=cost.seconds,
        memory_bytes=ceil(_NUMBER * cost.memory) + 2 * len(packed),
        result_bytes=ceil(_NUMBER * cost.result),
    )
    _check_limits(estimate, settings)
    fields = {
        "method": spec.method,
        "seed": spec.seed,
        "total": cost.replicates or 1,
        "bytes": len(packed) + 1000,
        # A job that will not be split keeps no tallies.
        "reserved": estimate.result_bytes + (ceil(_NUMBER * cost.tallies) if cost.seconds > 0.1 else 0),
        "time_limit_seconds": spec.time_limit_seconds or settings.time_limit_seconds,
        "retention_seconds": spec.retention_seconds or settings.retention_seconds,
        "webhook": spec.webhook,
    }
    return Submission(
        spec.method, packed, estimate, {name: str(x) for name, x in fields.items() if x is not None}
    )


def _check_limits(estimate: Estimate, settings: Settings) -> None:
    if estimate.result_bytes > settings.max_result_bytes:
        needs, limit = f"a result of {size(estimate.result_bytes)}", size(settings.max_result_bytes)
        setting, remedy = "RESULT_BYTES", "a smaller grid or basis size, or fewer curves"
    elif estimate.memory_bytes > settings.max_memory_bytes:
        needs, limit = f"{size(estimate.memory_bytes)} of memory", size(settings.max_memory_bytes)
        setting, remedy = "MEMORY_BYTES", "a smaller basis size, or fewer curves or points"
    elif estimate.seconds > settings.max_work_seconds:
        needs, limit = f"{estimate.seconds:.3g} seconds of work", f"{settings.max_work_seconds:g}"
        setting, remedy = "WORK_SECONDS", "a smaller count or basis size, or fewer curves"
    else:
        return
    detail = f"This job would need about {needs}, and the limit is {limit} (FDA_MAX_{setting}). Use {remedy}."
    raise ProblemError(422, "over-limit", detail)


def size(count: float) -> str:
    units = ["bytes", "KiB", "MiB", "GiB", "TiB"]
    power = min(max(int(count).bit_length() - 1, 0) // 10, len(units) - 1)
    return f"{count / 1024**power:.4g} {units[power]}"
