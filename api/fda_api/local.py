"""One job in this process: `fda run`."""

import sys
import time
from datetime import UTC, datetime

import typer
from threadpoolctl import threadpool_limits

from fda_engine.resampling import Tally, resample
from fda_methods.documents import Document
from fda_methods.runner import Run, as_problems, check, parse_spec
from fda_worker.record import JobSummary, Progress


def run_here(text: bytes) -> Document:
    """The job as the service would give it, to the last bit, which takes a worker's single BLAS thread."""
    created, started = datetime.now(UTC), time.perf_counter()
    spec = parse_spec(text)
    total = check(spec).replicates or 1
    with threadpool_limits(1):
        run = Run(spec)
        tally: Tally = {}
        if run.plan:
            hidden = not sys.stderr.isatty()
            with as_problems(), typer.progressbar(length=total, file=sys.stderr, hidden=hidden) as bar:
                tally = resample(run.plan, bar.update)
        result = run.finish(tally)
    return JobSummary(
        id="job_local",
        method=spec.method,
        status="succeeded",
        progress=Progress(done=total, total=total),
        seed=spec.seed or 0,
        created_at=created,
        started_at=created,
        finished_at=datetime.now(UTC),
        compute_seconds=time.perf_counter() - started,
        warnings=run.warnings,
        error=None,
    ).document(result)
