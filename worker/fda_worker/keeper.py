"""The thread in a worker's main process that watches over its pool and over the queue.

Leases are renewed from here, not from the pool, so that a long call holding the GIL cannot lose one.
"""

import secrets
import threading
import time
from contextlib import suppress
from math import inf
from typing import Any

import psutil
import redis
from celery.worker import state

from fda_worker.logs import log
from fda_worker.store import Store

_TICK_SECONDS = 0.15
_SWEEP_SECONDS = 1.0
_LEAVING_SECONDS = 2.0
_GRACE_SECONDS = 0.4  # a task is briefly without a claim as it starts and as it ends


class Keeper(threading.Thread):
    def __init__(self, store: Store, processes: int) -> None:
        super().__init__(name="keeper", daemon=True)
        self._store = store
        self._name = f"{secrets.token_hex(8)} {processes}"
        self._unclaimed_since: dict[str, float] = {}
        self._leave_at = inf

    def run(self) -> None:
        swept_at = -_SWEEP_SECONDS
        while True:
            try:
                self._tend_pool()
                if time.monotonic() - swept_at >= _SWEEP_SECONDS:
                    for job_id in self._store.apply("sweep", worker=self._name)["lapsed"]:
                        log.warning("lease lapsed", job=job_id)
                    swept_at = time.monotonic()
            except redis.RedisError:
                self._unclaimed_since.clear()
            except Exception:
                log.exception("keeper hit a bug")
            time.sleep(_TICK_SECONDS)

    def leave(self, **_: object) -> None:
        """Give running parts a moment to finish, then hand them to other workers."""
        self._leave_at = min(self._leave_at, time.monotonic() + _LEAVING_SECONDS)

    def retire(self) -> None:
        with suppress(redis.RedisError):
            self._store.redis.zrem("fda:workers", self._name)

    def _tend_pool(self) -> None:
        """Renew the leases of healthy processes, and end those whose work is no longer wanted.

        Killing is how a cancel or a time limit reaches any method within a second, even inside LAPACK.
        """
        requests: list[Any] = list(state.active_requests)
        tasks = [
            {"id": each.args[0], "part": each.args[1], "claim": each.id, "healthy": _healthy(each.worker_pid)}
            for each in requests
        ]
        now = time.monotonic()
        operation = "renew" if now < self._leave_at else "hand_back"
        standing = self._store.apply(operation, tasks=tasks)["standing"] if tasks else ()
        unclaimed = [each for each in requests if each.id not in standing]
        self._unclaimed_since = {each.id: self._unclaimed_since.get(each.id, now) for each in unclaimed}
        for each in unclaimed:
            if now - self._unclaimed_since[each.id] > _GRACE_SECONDS and each in state.active_requests:
                for child in psutil.Process().children():
                    if child.pid == each.worker_pid:
                        log.info("stopping unwanted work", job=each.args[0])
                        with suppress(psutil.NoSuchProcess):
                            child.kill()


def _healthy(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
