"""Doing one part of a job, in a pool process.

"main" does the whole job if it is short. A long resampling job is dealt out as strands, each an
arithmetic progression of blocks. A strand runs for a moment, saves its tally and goes to the back of the
queue, so a crash costs a moment and a new job waits a moment. "final" merges the tallies.
"""

import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil
from typing import Any, cast

import orjson

from fda_client.packing import Packed, pack, unpack
from fda_engine.progress import listening
from fda_engine.resampling import Plan, Tally, merge
from fda_methods.documents import to_document
from fda_methods.problems import ProblemError
from fda_methods.runner import Run, as_problems, check, restore_spec
from fda_worker.admission import within_limits
from fda_worker.holdings import StoredInputs
from fda_worker.logs import log
from fda_worker.settings import LARGEST_VALUE
from fda_worker.store import UNREACHABLE, Store

SLICE_SECONDS = 0.2
_LEAST_STRANDS = 16  # room for workers that join later
_MOST_RUNS = 2


class _JobGoneError(Exception):
    """The job was canceled or deleted while this part was reading it."""


@dataclass(frozen=True)
class _Part:
    store: Store
    id: str
    name: str
    claim: str
    started: float = field(default_factory=time.perf_counter)

    def apply(self, operation: str, value: bytes | None = None, /, **request: object) -> dict[str, Any]:
        request |= {"id": self.id, "part": self.name, "claim": self.claim}
        request["seconds"] = time.perf_counter() - self.started
        return _patiently(lambda: self.store.apply(operation, value, **request))

    def reporter(self) -> Callable[[float], None]:
        """Passes a computation's progress on to the record, a few times a second."""
        last = self.started

        def report(share: float) -> None:
            nonlocal last
            if time.perf_counter() - last > SLICE_SECONDS:
                self.apply("progress", done=min(int(100 * share), 99))
                last = time.perf_counter()

        return report

    def spec(self) -> Packed:
        if (packed := _patiently(lambda: self.store.value(f"fda:spec:{self.id}"))) is None:
            raise _JobGoneError
        return packed

    def tally(self, name: str) -> Tally:
        if (packed := _patiently(lambda: self.store.redis.hget(f"fda:tallies:{self.id}", name))) is None:
            raise _JobGoneError
        return unpack(bytearray(zlib.decompress(cast("bytes", packed))))


class Runner:
    """One to a process. It keeps its last few split jobs prepared, for their next slices."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._runs: OrderedDict[str, Run] = OrderedDict()

    def run_part(self, job_id: str, name: str, cursor: int, claim: str) -> None:
        record = _Part(self._store, job_id, name, claim).apply("claim", cursor=cursor).get("job")
        if record is None:
            return  # a duplicate message, or the job has ended
        part = _Part(self._store, job_id, name, claim)
        try:
            self._work(part, record)
        except _JobGoneError:
            self._runs.pop(job_id, None)
        except Exception as error:
            if part.apply(
                "finish", report=orjson.dumps(to_document(_as_problem(error, job_id).problem)).decode()
            ):
                log.info("job ended", job=job_id, status="failed")

    def _work(self, part: _Part, record: dict[str, str]) -> None:
        run = self._runs.pop(part.id, None) or _patiently(lambda: self._start(part, record))
        if run.plan is None:
            return self._finish(part, run, {})
        if part.name == "final":
            names = ["main", *map(str, range(int(record["strands"])))]
            return self._finish(part, run, merge(run.plan, map(part.tally, names)))

        if part.name == "main":
            blocks = range(run.plan.block_count)
        else:
            blocks = range(
                int(record["cursor:main"]) + int(part.name), run.plan.block_count, int(record["strands"])
            )
        cursor = int(record.get(f"cursor:{part.name}", 0))
        tally = part.tally(part.name) if cursor else run.plan.empty()
        # A job that is slow to prepare gets longer slices, so that preparing is never most of the work.
        seconds = max(SLICE_SECONDS, 0 if part.name == "main" else 2 * (time.perf_counter() - part.started))
        done = list(_compute(run.plan, tally, blocks[cursor:], seconds))
        left = len(blocks) - cursor - len(done)
        if part.name == "main" and not left:
            return self._finish(part, run, tally)

        self._runs[part.id] = run
        if len(self._runs) > _MOST_RUNS:
            self._runs.popitem(last=False)
        part.apply(
            "advance",
            zlib.compress(pack(tally), 1),
            cursor=cursor + len(done),
            replicates=sum(done),
            total=str(run.plan.count),
            more=left > 0,
            strands=self._strand_count(left, len(done)) if part.name == "main" else 0,
        )
        return None

    def _start(self, part: _Part, record: dict[str, str]) -> Run:
        packed, inputs = part.spec(), StoredInputs(self._store, record["inputs"].split())
        spec = restore_spec(unpack(packed))
        if "unchecked" in record and part.name == "main":
            within_limits(check(spec, inputs), len(packed), self._store.settings)
        with listening(part.reporter()):
            return Run(spec, inputs)

    def _strand_count(self, blocks_left: int, blocks_in_a_slice: int) -> int:
        processes = _patiently(self._store.status).processes
        return min(ceil(blocks_left / blocks_in_a_slice), max(_LEAST_STRANDS, 2 * processes))

    def _finish(self, part: _Part, run: Run, tally: Tally) -> None:
        result = pack(run.finish(tally))
        if len(result) > LARGEST_VALUE:
            detail = "The result is too large to store. Use a smaller grid or basis size, or fewer curves."
            raise ProblemError(422, "over-limit", detail)
        total = {"total": str(run.plan.count)} if run.plan else {}
        if part.apply("finish", result, **total, report=orjson.dumps(run.warnings).decode()):
            log.info("job ended", job=part.id, status="succeeded")


def _compute(plan: Plan, tally: Tally, blocks: range, seconds: float) -> Iterator[int]:
    """Add blocks to `tally` for about `seconds`, giving the size of each."""
    deadline = time.perf_counter() + seconds
    for block in blocks:
        with as_problems():
            plan.add(tally, block)
        yield plan.size_of(block)
        if time.perf_counter() > deadline:
            return


def _as_problem(error: Exception, job_id: str) -> ProblemError:
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, MemoryError):
        return ProblemError(
            422, "over-limit", "The job ran out of memory. Use a smaller basis, or fewer curves."
        )
    log.exception("job hit a bug", job=job_id)
    return ProblemError(
        500, "bug", f"The job hit a bug in the service. The worker's log has it under {job_id}."
    )


def _patiently[T](call: Callable[[], T]) -> T:
    """Wait for Redis to come back rather than throw finished work away. Every operation is safe to repeat."""
    while True:
        try:
            return call()
        except UNREACHABLE:
            time.sleep(0.1)
