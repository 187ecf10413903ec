"""One subscription that wakes every request waiting on a job, so that none holds a Redis connection."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import RedisError
from redis.asyncio import Redis

from fda_worker.store import ENDED_CHANNEL, PROGRESS_CHANNEL

_POLL_SECONDS = 1.0


class Watch:
    def __init__(self) -> None:
        self.event = asyncio.Event()

    async def changed(self, within: float = _POLL_SECONDS) -> None:
        """Return on news, and each second regardless: news is lost while the subscription is down."""
        with suppress(TimeoutError):
            async with asyncio.timeout(min(within, _POLL_SECONDS)):
                await self.event.wait()
        self.event.clear()


class Watcher:
    def __init__(self) -> None:
        self._watches: defaultdict[tuple[bytes, bytes], set[Watch]] = defaultdict(set)

    @contextmanager
    def watch(self, job_id: str, *, progress: bool = False) -> Iterator[Watch]:
        """Enter before reading the job, so that no change falls between the read and the wait."""
        watch = Watch()
        channels = (ENDED_CHANNEL, PROGRESS_CHANNEL) if progress else (ENDED_CHANNEL,)
        keys = [(channel.encode(), job_id.encode()) for channel in channels]
        for key in keys:
            self._watches[key].add(watch)
        try:
            yield watch
        finally:
            for key in keys:
                self._watches[key].remove(watch)
                if not self._watches[key]:
                    del self._watches[key]

    async def listen(self, redis_url: str) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with (
                    Redis.from_url(redis_url, health_check_interval=10) as client,
                    client.pubsub() as news,
                ):
                    await news.subscribe(ENDED_CHANNEL, PROGRESS_CHANNEL)
                    while True:
                        if message := await news.get_message(ignore_subscribe_messages=True, timeout=5):
                            for watch in self._watches.get((message["channel"], message["data"]), ()):
                                watch.event.set()
            await asyncio.sleep(0.2)
