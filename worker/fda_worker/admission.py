"""From a request's body to a job that may be queued."""

from dataclasses import dataclass
from math import ceil

from fda_client.packing import pack, unpack
from fda_engine.errors import InputError, within
from fda_methods.catalogue import CATALOGUE
from fda_methods.cost import Cost
from fda_methods.documents import to_document
from fda_methods.inputs import DatasetReference, Inputs, references
from fda_methods.method import JobSpec
from fda_methods.problems import ProblemError, size
from fda_methods.runner import as_problems, check, parse_spec
from fda_methods.schema import Result
from fda_worker.holdings import Holdings, Record, StoredInputs
from fda_worker.settings import LARGEST_VALUE, Settings
from fda_worker.store import shared_store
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
    """`estimate` is None for a job that waits for another, which is checked when its turn comes."""

    method: str
    spec: bytes
    estimate: Estimate | None
    fields: Record


def admit(body: bytes, binary: bool, owner: str, settings: Settings) -> Submission:
    """Check a spec in every way short of running it."""
    try:
        spec = parse_spec(unpack(body) if binary else body)
    except ValueError as error:
        raise ProblemError(422, "invalid-packing", f"The spec cannot be unpacked: {error}.") from None
    if spec.webhook is not None and (reason := refusal(spec.webhook, settings)):
        raise ProblemError.invalid([(("webhook",), reason)])
    if (spec.time_limit_seconds or 0) > settings.time_limit_seconds:
        message = f"This service allows at most {settings.time_limit_seconds:g} (FDA_TIME_LIMIT_SECONDS)."
        raise ProblemError.invalid([(("time_limit_seconds",), message)])
    if len(packed := pack(to_document(spec))) > LARGEST_VALUE:
        raise ProblemError(
            413, "too-large", f"A job's data may take {size(LARGEST_VALUE)} as binary. Split them."
        )

    store = shared_store(settings)
    inputs = _inputs(spec, Holdings(store, owner))
    fields = {
        "method": spec.method,
        "seed": spec.seed,
        "inputs": " ".join(inputs),
        "time_limit_seconds": spec.time_limit_seconds or settings.time_limit_seconds,
        "retention_seconds": spec.retention_seconds or settings.retention_seconds,
        "webhook": spec.webhook,
    }
    estimate = None
    if awaited := [record for record in inputs.values() if record.get("status", "succeeded") != "succeeded"]:
        # The best guess at the size of its result is that of the results it will be made from.
        fields |= {"unchecked": 1, "total": 1, "reserved": max(int(record["reserved"]) for record in awaited)}
    else:
        cost = check(spec, StoredInputs(store, list(inputs)))
        estimate = within_limits(cost, len(packed), settings)
        tallies = ceil(_NUMBER * cost.tallies) if cost.seconds > 0.1 else 0  # a short job is never split
        fields |= {"total": cost.replicates or 1, "reserved": estimate.result_bytes + tallies}
    return Submission(
        spec.method, packed, estimate, {name: str(x) for name, x in fields.items() if x is not None}
    )


def _inputs(spec: JobSpec, holdings: Holdings) -> dict[str, Record]:
    """The records of the jobs and uploads that the spec reads."""
    records: dict[str, Record] = {}
    for field, reference in references(spec):
        with as_problems(), within(*field):
            if isinstance(reference, DatasetReference):
                if record := holdings.find("dataset", reference.dataset):
                    records[reference.dataset] = record
                else:
                    Inputs().dataset(reference.dataset)
                continue
            if (record := holdings.find("job", reference.job)) is None:
                raise InputError(f"There is no job {reference.job[:60]!r}. GET /v1/jobs lists yours.", "job")
            if reason := CATALOGUE[record["method"]].lacks(reference.field):
                raise InputError(reason, "field")
            records[reference.job] = record
    return records


def within_limits(cost: Cost, spec_bytes: int, settings: Settings) -> Estimate:
    estimate = Estimate(
        seconds=cost.seconds,
        memory_bytes=ceil(_NUMBER * cost.memory) + 2 * spec_bytes,
        result_bytes=ceil(_NUMBER * cost.result),
    )
    _check_limits(estimate, settings)
    return estimate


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
