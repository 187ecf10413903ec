"""What the routes share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from fastapi import Request

from fda_api.offload import Offload
from fda_api.watcher import Watcher
from fda_worker.holdings import Holdings
from fda_worker.settings import Settings
from fda_worker.store import Store, shared_store


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    watcher: Watcher
    offload: Offload

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Self]:
        context = cls(settings, shared_store(settings), Watcher(), Offload(settings.max_memory_bytes))
        listening = asyncio.create_task(context.watcher.listen(settings.redis_url.get_secret_value()))
        warming = asyncio.get_running_loop().call_later(0.5, context.offload.warm_up)
        try:
            yield context
        finally:
            warming.cancel()
            listening.cancel()
            context.offload.close()


def context_of(request: Request) -> Context:
    context: Context = request.state.context
    return context


def holdings_of(request: Request) -> Holdings:
    return Holdings(context_of(request).store, request.state.owner)
