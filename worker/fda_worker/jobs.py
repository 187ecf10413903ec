"""What an owner can do with its jobs. Another owner's job does not exist."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Literal, cast

from fda_methods.problems import ProblemError
from fda_worker.admission import Submission
from fda_worker.logs import log
from fda_worker.packing import FORMAT, Packed
from fda_worker.record import JobSummary
from fda_worker.store import Store


@dataclass(frozen=True)
class Idempotency:
    key: str
    body: bytes


def new_job_id() -> str:
    return f"job_{secrets.token_hex(12)}"


@dataclass(frozen=True)
class Jobs:
    store: Store
    owner: str

    def accept(self, job_id: str, submission: Submission, idempotency: Idempotency | None) -> JobSummary:
        """Once this returns, the job is on disk. A repeated key gives the earlier job instead."""
        settings = self.store.settings
        fields = {**submission.fields, "id": job_id, "owner": self.owner, "format": str(FORMAT)}
        if idempotency:
            fields["idempotency"] = (
                f"fda:key:{self.owner}:{hashlib.sha256(idempotency.key.encode()).hexdigest()}"
            )
            fields["fingerprint"] = hashlib.sha256(idempotency.body).hexdigest()
        reply = self.store.apply(
            "accept",
            submission.spec,
            job=fields,
            most_open=settings.max_queued_jobs,
            most_bytes=int(settings.max_storage_bytes),
        )
        match reply.get("refused"):
            case "idempotency":
                detail = "This Idempotency-Key came before with another body. Use a new key for a new job."
                raise ProblemError(422, "idempotency-conflict", detail)
            case "queue":
                detail = (
                    f"You have {settings.max_queued_jobs} unfinished jobs, which is the limit "
                    "(FDA_MAX_QUEUED_JOBS). Wait for some to end, or cancel them."
                )
                raise ProblemError(429, "queue-full", detail, headers={"Retry-After": "1"})
            case "storage":
                detail = (
                    "The store has no room for this job and its result. Delete old jobs with "
                    "DELETE /v1/jobs/{id}, set retention_seconds, or raise FDA_MAX_STORAGE_BYTES "
                    "and any maxmemory of Redis. Accepted jobs will still finish."
                )
                raise ProblemError(507, "storage-full", detail)
        if "publish" in reply:
            log.info("job accepted", job=job_id, method=submission.method)
        return JobSummary.from_record(reply["job"])

    def get(self, job_id: str) -> JobSummary:
        record = _text(self.store.redis.hgetall(f"fda:job:{job_id}"))
        if record.get("owner") != self.owner:
            raise _no_such_job(job_id)
        return JobSummary.from_record(record)

    def stored(self, job: JobSummary, kind: Literal["spec", "result"]) -> Packed:
        if (packed := self.store.value(f"fda:{kind}:{job.id}")) is None:
            raise _no_such_job(job.id)
        return packed

    def cancel(self, job_id: str) -> JobSummary:
        if "job" not in (reply := self.store.apply("cancel", id=job_id, owner=self.owner)):
            raise _no_such_job(job_id)
        log.info("cancel requested", job=job_id)
        return JobSummary.from_record(reply["job"])

    def delete(self, job_id: str) -> None:
        if not self.store.apply("delete", id=job_id, owner=self.owner):
            raise _no_such_job(job_id)
        log.info("job deleted", job=job_id)

    def page(
        self, wanted: dict[str, str], before: int | None, limit: int
    ) -> tuple[list[JobSummary], int | None]:
        """The newest jobs with the `wanted` fields that were accepted `before` a cursor, and the next cursor."""
        found: list[tuple[int, dict[str, str]]] = []
        batch = 1000 if wanted else limit + 1
        while len(found) <= limit:
            top = "+inf" if before is None else f"({before}"
            entries = cast(
                "list[tuple[bytes, float]]",
                self.store.redis.zrevrangebyscore(
                    f"fda:owned:{self.owner}", top, 0, 0, batch, withscores=True
                ),
            )
            if not entries:
                break
            with self.store.redis.pipeline(transaction=False) as pipeline:
                for job_id, _ in entries:
                    pipeline.hgetall(b"fda:job:" + job_id)
                records = map(_text, pipeline.execute())
            found += [
                (int(place), record)
                for (_, place), record in zip(entries, records, strict=True)
                if record and wanted.items() <= record.items()
            ]
            before = int(entries[-1][1])
        jobs = [JobSummary.from_record(record) for _, record in found[:limit]]
        return jobs, found[limit - 1][0] if len(found) > limit else None


def _text(record: object) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in cast("dict[bytes, bytes]", record).items()}


def _no_such_job(job_id: str) -> ProblemError:
    return ProblemError(404, "not-found", f"There is no job {job_id[:60]!r}. GET /v1/jobs lists yours.")
