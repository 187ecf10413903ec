"""One job in this process: `fda run`."""

import re
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import typer
from pydantic import ValidationError
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from fda_client.specs import Outgoing, Upload
from fda_engine.progress import listening
from fda_methods.documents import Document
from fda_methods.inputs import Inputs
from fda_methods.problems import ProblemError
from fda_methods.runner import Run, check, parse_spec, read_json
from fda_methods.validation import explain
from fda_worker.record import JobSummary, Progress


class _Files(Inputs):
    """Each {"file": path} of a spec, read as if it had been uploaded."""

    def __init__(self) -> None:
        self._documents: dict[str, Document] = {}

    def adopt(self, document: object) -> object:
        outgoing = Outgoing()
        document = outgoing.with_references(document)
        for upload in outgoing.uploads:
            name = f"{upload.source} {upload.options}"
            if name not in self._documents:
                self._documents[name] = _read(upload)
            upload.reference["dataset"] = name
        return document

    def dataset(self, name: str) -> Document:
        return self._documents.get(name) or super().dataset(name)


def _read(upload: Upload) -> Document:
    from fda_api.reading.file import read_dataset  # slow to import, and most specs name no file
    from fda_api.reading.options import ReadOptions

    try:
        options = ReadOptions.model_validate(upload.options)
    except ValidationError as error:
        raise ProblemError.invalid(explain(error, upload.options)) from None
    try:
        document = read_dataset(Path(str(upload.source)).expanduser().read_bytes(), options, sys.maxsize)
    except OSError as error:
        raise ProblemError(
            422, "unreadable-file", f"{upload.source}: {error.strerror}. Check the path."
        ) from None
    except ProblemError as error:
        problem = error.problem
        detail = re.sub(r"\?(\w+)=", r'"\1": ', problem.detail)  # here options are fields beside "file"
        raise ProblemError(
            problem.status, problem.type.removeprefix("urn:fda:"), f"{upload.source}: {detail}"
        ) from None
    for note in document.get("notes", ()):
        typer.echo(f"fda: {upload.source}: {note}", err=True)
    return document


def run_here(text: bytes) -> Document:
    """The job as the service would give it, to the last bit, which takes a worker's single BLAS thread."""
    created, started = datetime.now(UTC), time.perf_counter()
    files = _Files()
    spec = parse_spec(files.adopt(read_json(text)))
    total = check(spec, files).replicates or 1
    hidden = not sys.stderr.isatty()
    with threadpool_limits(1):
        fitting = tqdm(total=1, delay=0.5, leave=False, disable=hidden, bar_format="{l_bar}{bar}")
        with fitting, listening(lambda share: fitting.update(max(0, share - fitting.n))):
            run = Run(spec, files)
        with tqdm(total=total, leave=False, disable=hidden or not run.plan) as bar:
            result = run.complete(bar.update)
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
