"""An owner's jobs and datasets. Another owner's do not exist."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any, Literal, cast

from fda_client.packing import FORMAT, Packed, unpack
from fda_engine.errors import InputError
from fda_methods.documents import Document
from fda_methods.examples import EXAMPLES
from fda_methods.inputs import Inputs
from fda_methods.problems import ProblemError
from fda_worker.logs import log
from fda_worker.store import Store

Kind = Literal["job", "dataset"]
Record = dict[str, str]

_PREFIXES: dict[Kind, str] = {"job": "job_", "dataset": "ds_"}
_LISTS: dict[Kind, str] = {"job": "fda:owned:", "dataset": "fda:datasets:"}


def new_id(kind: Kind) -> str:
    return _PREFIXES[kind] + secrets.token_hex(12)


@dataclass(frozen=True)
class Holdings:
    store: Store
    owner: str

    def idempotency(self, kind: Kind, key: str | None, *request: bytes) -> Record:
        """The fields that make a repeated request find what the first one made."""
        if key is None:
            return {}
        fingerprint = hashlib.sha256()
        for part in request:
            fingerprint.update(part)
        name = hashlib.sha256(f"{kind} {key}".encode()).hexdigest()
        return {"idempotency": f"fda:key:{self.owner}:{name}", "fingerprint": fingerprint.hexdigest()}

    def recall(self, idempotency: Record) -> Record | None:
        return self._granted(self.store.apply("recall", **idempotency)) if idempotency else None

    def create(self, kind: Kind, new_id: str, fields: Record, packed: bytes) -> Record:
        """Once this returns, it is on disk. A repeated idempotency key gives the earlier one instead."""
        settings = self.store.settings
        reply = self.store.create(
            "accept" if kind == "job" else "upload",
            packed,
            fields={
                **fields,
                "id": new_id,
                "owner": self.owner,
                "format": str(FORMAT),
                "bytes": str(len(packed) + 1000),
            },
            most_open=settings.max_queued_jobs,
            most_bytes=int(settings.max_storage_bytes),
        )
        record = self._granted(reply) or {}
        if record["id"] == new_id:
            log.info(f"{kind} accepted", **{kind: new_id})
        return record

    def _granted(self, reply: dict[str, Any]) -> Record | None:
        match reply.get("refused"):
            case "idempotency":
                detail = (
                    "This Idempotency-Key came before with another body. Use a new key for a new request."
                )
                raise ProblemError(422, "idempotency-conflict", detail)
            case "input":
                raise ProblemError.invalid(
                    [((), f"{reply['input']} was deleted just now, so it cannot be read.")]
                )
            case "queue":
                detail = (
                    f"You have {self.store.settings.max_queued_jobs} unfinished jobs, which is the limit "
                    "(FDA_MAX_QUEUED_JOBS). Wait for some to end, or cancel them."
                )
                raise ProblemError(429, "queue-full", detail, headers={"Retry-After": "1"})
            case "storage":
                detail = (
                    "The store has no room for this. Free some with DELETE /v1/jobs/{id} or /v1/datasets/{id}, set "
                    "retention_seconds, or raise FDA_MAX_STORAGE_BYTES and any maxmemory of Redis. "
                    "Accepted jobs will still finish."
                )
                raise ProblemError(507, "storage-full", detail)
        return reply.get("record")

    def find(self, kind: Kind, name: str) -> Record | None:
        record = _text(self.store.redis.hgetall(f"fda:{kind}:{name}"))
        return record if record.get("owner") == self.owner and "deleted" not in record else None

    def get(self, kind: Kind, name: str) -> Record:
        if (record := self.find(kind, name)) is None:
            raise _not_found(kind, name)
        return record

    def stored(self, job_id: str, part: Literal["spec", "result"]) -> Packed:
        if (packed := self.store.value(f"fda:{part}:{job_id}")) is None:
            raise _not_found("job", job_id)
        return packed

    def cancel(self, job_id: str) -> Record:
        if (record := self._granted(self.store.apply("cancel", id=job_id, owner=self.owner))) is None:
            raise _not_found("job", job_id)
        log.info("cancel requested", job=job_id)
        return record

    def delete(self, kind: Kind, name: str) -> None:
        if not name.startswith(_PREFIXES[kind]) or not self.store.apply("delete", id=name, owner=self.owner):
            raise _not_found(kind, name)
        log.info(f"{kind} deleted", **{kind: name})

    def page(
        self, kind: Kind, wanted: Record, before: int | None, limit: int
    ) -> tuple[list[Record], int | None]:
        """The newest records with the `wanted` fields from `before` a cursor, and the next cursor."""
        found: list[tuple[int, Record]] = []
        batch = 1000 if wanted else limit + 1
        while len(found) <= limit:
            top = "+inf" if before is None else f"({before}"
            entries = cast(
                "list[tuple[bytes, float]]",
                self.store.redis.zrevrangebyscore(
                    _LISTS[kind] + self.owner, top, 0, 0, batch, withscores=True
                ),
            )
            if not entries:
                break
            with self.store.redis.pipeline(transaction=False) as pipeline:
                for name, _ in entries:
                    pipeline.hgetall(f"fda:{kind}:{name.decode()}")
                records = map(_text, pipeline.execute())
            found += [
                (int(place), record)
                for (_, place), record in zip(entries, records, strict=True)
                if record and wanted.items() <= record.items()
            ]
            before = int(entries[-1][1])
        return [record for _, record in found[:limit]], found[limit - 1][0] if len(found) > limit else None


class StoredInputs(Inputs):
    """The datasets and results with these ids, which are known to be the job's owner's."""

    def __init__(self, store: Store, ids: list[str]) -> None:
        self._store, self._ids = store, ids
        self._documents: dict[str, Document] = {}

    def dataset(self, name: str) -> Document:
        return super().dataset(name) if name in EXAMPLES else self._read("data", name)

    def result(self, job_id: str) -> Document:
        return self._read("result", job_id)

    def _read(self, part: str, name: str) -> Document:
        if name not in self._documents:
            if name not in self._ids or (packed := self._store.value(f"fda:{part}:{name}")) is None:
                raise InputError(f"{name} has been deleted, so it cannot be read.")
            self._documents[name] = unpack(packed)
        return self._documents[name]


def _text(record: object) -> Record:
    return {name.decode(): value.decode() for name, value in cast("dict[bytes, bytes]", record).items()}


def _not_found(kind: Kind, name: str) -> ProblemError:
    return ProblemError(404, "not-found", f"There is no {kind} {name[:60]!r}. GET /v1/{kind}s lists yours.")
