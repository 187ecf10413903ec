"""Everything that the client does, written once as coroutines over an abstract transport."""

import asyncio
import os
import random
import sys
import time
import traceback
import uuid
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
import orjson
from tqdm.auto import tqdm

from fda_client.errors import FdaError, FdaWarning
from fda_client.packing import MEDIA_TYPE, Document, pack, unpack
from fda_client.results import Dataset, Evaluator, Job, Picture, Result
from fda_client.specs import Outgoing, content_of

_OPEN = ("queued", "running")
_WORTH_REPEATING = (429, 502, 503, 504)


class Session(ABC):
    def __init__(self, url: str | None, key: str | None, patience: float) -> None:
        self.url = (url or os.environ.get("FDA_URL") or "http://127.0.0.1:8000").rstrip("/")
        self._key, self._patience = key or os.environ.get("FDA_API_KEY"), patience
        self._reached = False
        self.evaluator: Evaluator | None = None

    @abstractmethod
    async def _send(self, method: str, url: str, **options: Any) -> httpx.Response: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    async def run(
        self, spec: Mapping[str, Any] | None = None, /, *, progress: bool | None = None, **fields: Any
    ) -> Result:
        """Submit a job, wait for it and return its result. Ctrl-C, or cancelling the task, cancels the job."""
        job = await self._submit({**(spec or {}), **fields}, wait=1)
        try:
            return await self.wait(job, progress=progress)
        except KeyboardInterrupt, asyncio.CancelledError:
            await self._abandon(job)
            raise

    async def submit(self, spec: Mapping[str, Any] | None = None, /, **fields: Any) -> Job:
        """Queue a job and return at once. Once this returns, the job will not be lost."""
        return await self._submit({**(spec or {}), **fields}, wait=0)

    async def wait(self, job: Job | str, *, progress: bool | None = None) -> Result:
        """A job's result, once it has one. By default there is a progress bar if someone can see it."""
        job = await self.follow(job, progress=progress)
        if job["status"] != "succeeded":
            raise FdaError(
                job.document["error"] or {"status": 409, "detail": f"The job {job['id']} was canceled."}
            )
        for message in job["warnings"]:
            warnings.warn(message, FdaWarning, stacklevel=_callers_level())
        result: Result = job["result"] or (await self.job(job))["result"]
        return Result(result.document, self.evaluator, job["id"])

    async def follow(self, job: Job | str, *, progress: bool | None = None) -> Job:
        """The job once it has ended, however it ended."""
        job = job if isinstance(job, Job) else await self.job(job)
        if job["status"] in _OPEN:
            hidden = None if progress is None else not progress
            with tqdm(
                desc=job["method"],
                total=job["progress"]["total"],
                leave=False,
                disable=hidden,
                unit_scale=True,
            ) as bar:
                while job["status"] in _OPEN:
                    job = await self.job(job, wait=30 if bar.disable else 0.3)
                    bar.total = job["progress"]["total"]
                    bar.update(job["progress"]["done"] - bar.n)
        return job

    async def job(self, job: Job | str, *, wait: float = 0) -> Job:
        """A job as it is now, or as soon as it ends within `wait` seconds."""
        return Job(await self._document("GET", _path("jobs", job), wait=wait), self.evaluator)

    async def jobs(self, status: str | None = None, method: str | None = None, limit: int = 50) -> list[Job]:
        """The newest jobs, without their results."""
        return [Job(each) for each in await self._pages("/v1/jobs", limit, status=status, method=method)]

    async def cancel(self, job: Job | str) -> Job:
        return Job(await self._document("POST", f"{_path('jobs', job)}/cancel"))

    async def delete(self, item: Job | Dataset | str) -> None:
        """Remove a job or a dataset. Jobs that were accepted with it still run."""
        name = item if isinstance(item, str) else item["id"]
        await self._request("DELETE", _path("jobs" if name.startswith("job_") else "datasets", name))

    async def download(
        self, job: Job | str, path: str = "", *, format: str = "csv", grid: Any = None
    ) -> bytes:
        """A result, or a part of it, as the bytes of a "csv" or "json" file."""
        points = (
            grid
            if grid is None or isinstance(grid, int | np.integer | str)
            else ",".join(str(float(point)) for point in grid)
        )
        url = f"{_path('jobs', job)}/result" + (f"/{quote(path)}" if path else "")
        return (await self._request("GET", url, {"format": format, "grid": points})).content

    async def plots(self, job: Result | str) -> dict[str, str]:
        """The titles of the plots of a job or its result, by name, the most telling first."""
        job = await self._ended(job)
        return {each["name"]: each["title"] for each in await self._pages(f"{_path('jobs', job)}/plots", 100)}

    async def plot(
        self, job: Result | str, name: str | None = None, path: str | os.PathLike[str] | None = None
    ) -> Picture:
        """By default the first, as SVG. A `path` that ends in .png, .svg or .json (Vega-Lite) saves it."""
        job, format = await self._ended(job), Path(path).suffix[1:].lower() if path else "svg"
        name = name or next(iter(await self.plots(job)))
        reply = await self._request(
            "GET", f"{_path('jobs', job)}/plots/{quote(name, safe='')}", {"format": format}
        )
        if path:
            Path(path).write_bytes(reply.content)
        return Picture(reply.content, format)

    async def _ended(self, job: Result | str) -> str:
        if isinstance(job, Job):
            return str((await self.follow(job))["id"])
        if isinstance(job, Result) and job.job_id is None:
            raise TypeError("Give a job, its id or its whole result.")
        return job if isinstance(job, str) else str(job.job_id)

    async def upload(self, /, source: Any, **options: Any) -> Dataset:
        """Store a file, a data frame or a dict of arrays. `options`, such as `layout`, are rarely needed."""
        return Dataset(await self._document("POST", "/v1/datasets", options, content_of(source)))

    async def datasets(self, limit: int = 50, *, examples: bool = False) -> list[Dataset]:
        return [Dataset(each) for each in await self._pages("/v1/datasets", limit, examples=examples)]

    async def methods(self) -> list[Document]:
        """Each method's name, summary, schema and example."""
        return await self._pages("/v1/methods", 1000)

    async def evaluate(self, spec: Document) -> Document:
        """The result of a job that is not worth keeping."""
        job = await self._submit({**spec, "retention_seconds": 600}, wait=30)
        try:
            return (await self.wait(job, progress=False)).document
        finally:
            await self.delete(job)

    async def _submit(self, spec: Mapping[str, Any], wait: float) -> Job:
        outgoing, stored = Outgoing(), dict[object, Dataset]()
        document, key = outgoing.convert(spec), uuid.uuid4().hex
        try:
            for upload in outgoing.uploads:
                source = upload.source
                same = (
                    os.fspath(source) if isinstance(source, str | os.PathLike) else id(source),
                    repr(upload.options),
                )
                if same not in stored:
                    stored[same] = await self.upload(source, **upload.options)
                upload.reference["dataset"] = stored[same]["id"]
            body = pack(document)
            try:
                return Job(await self._document("POST", "/v1/jobs", None, body, wait, key), self.evaluator)
            except KeyboardInterrupt, asyncio.CancelledError:
                # The job may be running under an id that never arrived. Its key finds it.
                with suppress(FdaError):
                    await self._abandon(
                        Job(await self._document("POST", "/v1/jobs", None, body, 0, key, patience=0))
                    )
                raise
        finally:
            for dataset in stored.values():
                with suppress(FdaError):
                    await self.delete(dataset)

    async def _abandon(self, job: Job) -> None:
        with suppress(FdaError):
            await self._request("POST", f"{_path('jobs', job)}/cancel", patience=2)

    async def _pages(self, path: str, limit: int, **query: object) -> list[Document]:
        items: list[Document] = []
        cursor = None
        while len(items) < limit:
            page = await self._document(
                "GET", path, {**query, "cursor": cursor, "limit": min(limit - len(items), 1000)}
            )
            items += page["items"]
            if (cursor := page["next_cursor"]) is None:
                break
        return items

    async def _document(self, method: str, path: str, *arguments: Any, **options: Any) -> Document:
        reply = await self._request(method, path, *arguments, **options)
        if reply.headers.get("content-type") == MEDIA_TYPE:
            return unpack(bytearray(reply.content))
        document: Document = orjson.loads(reply.content)
        return document

    async def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        wait: float = 0,
        key: str | None = None,
        patience: float | None = None,
    ) -> httpx.Response:
        """Send until the service answers. Whatever has a body has an idempotency key, so repeating is safe."""
        headers = {
            "Accept": "*/*" if "format" in (query or {}) else f"{MEDIA_TYPE}, application/json",
            "Prefer": f"wait={wait:g}",
        }
        if body is not None:
            kind = MEDIA_TYPE if path == "/v1/jobs" else "application/octet-stream"
            headers |= {"Content-Type": kind, "Idempotency-Key": key or uuid.uuid4().hex}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        params = {name: value for name, value in (query or {}).items() if value is not None}

        pause, failing_since = 0.05, None
        while True:
            allowed = self._patience if patience is None else patience
            try:
                reply = await self._send(
                    method, self.url + path, params=params, content=body, headers=headers, timeout=wait + 120
                )
            except httpx.TransportError as error:
                detail = f"The service at {self.url} cannot be reached ({error}). Start it, or set FDA_URL."
                problem = {"status": 503, "detail": detail}
                if not self._reached and isinstance(error, httpx.ConnectError | httpx.UnsupportedProtocol):
                    allowed = min(allowed, 5)  # more likely a wrong address than a restart
            else:
                self._reached = True
                if reply.is_success or (method == "DELETE" and failing_since and reply.status_code == 404):
                    return reply
                problem = _problem(reply)
                if reply.status_code not in _WORTH_REPEATING:
                    raise FdaError(problem)
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(asked))
            failing_since = failing_since or time.monotonic()
            if time.monotonic() + pause > failing_since + allowed:
                raise FdaError(problem)
            await self._sleep(pause * random.uniform(1, 1.3))
            pause = min(2 * pause, 2)


def _callers_level() -> int:
    """So that a warning points at the user's line, through however many of ours."""
    frames = enumerate(traceback.walk_stack(sys._getframe(1)), 1)
    return next(
        (level for level, (frame, _) in frames if frame.f_globals.get("__package__") != __package__), 1
    )


def _path(kind: str, item: Result | str) -> str:
    return f"/v1/{kind}/{quote(item if isinstance(item, str) else item['id'], safe='')}"


def _problem(reply: httpx.Response) -> Document:
    if reply.headers.get("content-type", "").startswith("application/problem+json"):
        problem: Document = reply.json()
        return problem
    return {
        "status": reply.status_code,
        "detail": f"{reply.url} answered {reply.status_code} {reply.reason_phrase}.",
    }
