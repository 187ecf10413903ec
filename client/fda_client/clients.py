"""The two clients. They differ only in how they send and sleep."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, Self

import httpx

from fda_client.packing import Document
from fda_client.session import Session


class AsyncClient(Session):
    """`Client`, with each method to be awaited. Evaluating a result's curves still blocks."""

    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 60) -> None:
        super().__init__(url, key, patience)
        self._http = httpx.AsyncClient(limits=httpx.Limits(max_connections=None))
        self.evaluator = _Evaluator(self.url, key, patience)

    async def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        return await self._http.request(method, url, **options)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _BlockingSession(Session):
    """Its coroutines block instead of suspending, so they run to their end without an event loop."""

    def __init__(self, url: str | None, key: str | None, patience: float) -> None:
        super().__init__(url, key, patience)
        self.http = httpx.Client()
        self.evaluator = _Evaluator(self.url, key, patience)

    async def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        return self.http.request(method, url, **options)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def _finish[T](coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking session never suspends")


def _blocking[**P, T](
    method: Callable[Concatenate[Session, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(method)
    def call(client: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        return _finish(method(client._session, *arguments, **options))

    return call


class Client:
    """`url` and `key` default to FDA_URL and FDA_API_KEY. A service that is away is retried for `patience` seconds."""

    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 60) -> None:
        self._session = _BlockingSession(url, key, patience)

    run = _blocking(Session.run)
    submit = _blocking(Session.submit)
    wait = _blocking(Session.wait)
    follow = _blocking(Session.follow)
    job = _blocking(Session.job)
    jobs = _blocking(Session.jobs)
    cancel = _blocking(Session.cancel)
    delete = _blocking(Session.delete)
    download = _blocking(Session.download)
    plots = _blocking(Session.plots)
    plot = _blocking(Session.plot)
    upload = _blocking(Session.upload)
    datasets = _blocking(Session.datasets)
    methods = _blocking(Session.methods)

    def close(self) -> None:
        self._session.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass
class _Evaluator:
    """What a result keeps of its client. It outlives the client, and is pickled without the key."""

    url: str
    key: str | None = field(repr=False)
    patience: float
    _session: _BlockingSession | None = None

    def __call__(self, spec: Document) -> Document:
        self._session = self._session or _BlockingSession(self.url, self.key, self.patience)
        return _finish(self._session.evaluate(spec))

    def __reduce__(self) -> tuple[type[Self], tuple[str, None, float]]:
        return type(self), (self.url, None, self.patience)
