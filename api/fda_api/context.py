"""What the routes share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from fastapi import Request

from fda_api.offload import Offload
from fda_api.watcher import Watcher
from fda_worker.jobs import Jobs
from fda_worker.settings import Settings
from fda_worker.store import Store


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    watcher: Watcher
    offload: Offload

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Self]:
        context = cls(settings, Store(settings), Watcher(), Offload())
        listening = asyncio.create_task(context.watcher.listen(settings.redis_url.get_secret_value()))
        try:
            yield context
        finally:
            listening.cancel()
            context.offload.close()


def context_of(request: Request) -> Context:
    context: Context = request.state.context
    return context


def jobs_of(request: Request) -> Jobs:
    return Jobs(context_of(request).store, request.state.owner)
