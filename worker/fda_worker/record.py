"""A job as its owner sees it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

import orjson

from fda_methods.documents import Document
from fda_methods.problems import Problem
from fda_methods.schema import Result

JobStatus = Literal["queued", "running", "succeeded", "failed", "canceled"]


class Progress(Result):
    """Replicates for a resampling job; hundredths for a long fit that can tell; otherwise 0 or 1 of 1."""

    done: int
    total: int


class JobSummary(Result):
    id: str
    method: str
    status: JobStatus
    progress: Progress
    seed: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    compute_seconds: float
    """The time that workers spent on it, summed over its parts."""
    warnings: list[str]
    error: Problem | None

    @classmethod
    def from_record(cls, record: Mapping[str, str]) -> JobSummary:
        times = {name: record.get(name) for name in ("created_at", "started_at", "finished_at")}
        fields = {
            **{name: record[name] for name in ("id", "method", "status", "seed", "compute_seconds")},
            **{name: time and datetime.fromtimestamp(float(time), UTC) for name, time in times.items()},
            "progress": {"done": record["done"], "total": record["total"]},
            "warnings": orjson.loads(record.get("warnings", "[]")),
            "error": orjson.loads(record.get("error", "null")),
        }
        return cls.model_validate(fields, strict=False)

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")

    def document(self, result: object = None) -> Document:
        return {**self.model_dump(mode="json"), "result": result}
