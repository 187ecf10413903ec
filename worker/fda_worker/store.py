"""The connection to Redis. A job's record there is the truth; a Celery message only names a part of it."""

import os
import secrets
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, cast

import numpy as np
import orjson
import redis
from kombu.exceptions import OperationalError

from fda_client.packing import Packed
from fda_worker.logs import log
from fda_worker.queue import TASK, create_celery
from fda_worker.settings import Settings

UNREACHABLE = (redis.ConnectionError, redis.TimeoutError)
ENDED_CHANNEL = "fda:events"
PROGRESS_CHANNEL = "fda:progress"
_PIECE = 1 << 20
_STAGED_PIECE = 8 << 20


@dataclass(frozen=True)
class Status:
    processes: int
    waiting: dict[str, int]
    running: int
    totals: dict[str, float]
    buckets: list[str]


class Store:
    def __init__(self, settings: Settings) -> None:
        url = settings.redis_url.get_secret_value()
        self.settings = settings
        self.redis = redis.Redis.from_url(
            url, socket_connect_timeout=2, socket_timeout=10, socket_read_size=_PIECE // 4
        )
        self.celery = create_celery(url)
        self._script = self.redis.register_script((files("fda_worker") / "store.lua").read_bytes())

    def apply(self, operation: str, value: bytes | None = None, /, **request: object) -> dict[str, Any]:
        """Run an operation of store.lua, then publish the parts that it made ready."""
        arguments = [operation.encode(), orjson.dumps(request), *([] if value is None else [value])]
        reply: dict[str, Any] = orjson.loads(self._script(args=arguments))
        try:
            for job_id, part, cursor, lane in reply.pop("publish", ()):
                self.celery.send_task(TASK, (job_id, part, cursor), queue=lane)
        except OperationalError, redis.RedisError:
            log.warning("message left for the sweep", job=job_id)
        return reply

    def create(self, operation: str, value: bytes, **request: object) -> dict[str, Any]:
        """`apply` for a new value. A large one goes ahead in pieces: whole, Redis would copy it five times."""
        if len(value) <= _STAGED_PIECE:
            return self.apply(operation, value, **request)
        key, view = f"fda:staged:{secrets.token_hex(12)}", memoryview(value)
        try:
            # The last piece first, so that room is made once.
            for start in reversed(range(0, len(value), _STAGED_PIECE)):
                with self.redis.pipeline() as pipeline:
                    pipeline.setrange(key, start, view[start : start + _STAGED_PIECE])
                    pipeline.expire(key, 600)
                    pipeline.execute()
            return self.apply(operation, staged=key, **request)
        except redis.OutOfMemoryError:
            return {"refused": "storage"}
        finally:
            self.redis.unlink(key)

    def value(self, key: str) -> Packed | None:
        """A value that never changes. In pieces it comes three times faster, and Redis is not held up."""
        first = cast("bytes", self.redis.getrange(key, 0, _PIECE - 1))
        if len(first) < _PIECE:
            return first or None
        whole = np.empty(self.redis.strlen(key), dtype=np.uint8)
        for start in range(0, len(whole), _PIECE):
            piece = cast("bytes", self.redis.getrange(key, start, start + _PIECE - 1)) if start else first
            if not piece:
                return None  # deleted meanwhile
            whole.data[start : start + _PIECE] = piece
        return whole if len(whole) else None

    def status(self) -> Status:
        reply = self.apply("status")
        flat = list(reply.pop("totals"))
        return Status(totals=dict(zip(flat[::2], map(float, flat[1::2]), strict=True)), **reply)


_stores: dict[tuple[int, str], Store] = {}


def shared_store(settings: Settings) -> Store:
    """This process's store. A forked process gets its own, so that no connection is shared."""
    key = os.getpid(), settings.redis_url.get_secret_value()
    if key not in _stores:
        _stores[key] = Store(settings)
    return _stores[key]
