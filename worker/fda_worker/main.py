"""Starting a worker."""

import ctypes
import gc
import os
import platform
import socket
from functools import cache
from typing import Any

from celery import Task, signals

from fda_methods.runner import warm_up
from fda_worker.keeper import Keeper
from fda_worker.logs import log
from fda_worker.queue import LANES, TASK, create_celery
from fda_worker.settings import Settings
from fda_worker.store import shared_store
from fda_worker.tasks import Runner
from fda_worker.webhooks import Caller

_CALLERS = 4


def run_worker(settings: Settings, processes: int) -> int:
    """Work until SIGTERM or Ctrl-C, and return the exit status."""
    celery = create_celery(settings.redis_url.get_secret_value())
    store = shared_store(settings)
    keeper = Keeper(store, processes)

    @cache
    def runner() -> Runner:
        return Runner(shared_store(settings))

    @celery.task(name=TASK, bind=True, shared=False)
    def run_part(task: Task[Any, None], job_id: str, part: str, cursor: int) -> None:
        runner().run_part(job_id, part, cursor, claim=str(task.request.id))

    def start_threads(**signal: object) -> None:
        keeper.start()
        for _ in range(_CALLERS if settings.webhook_hosts else 0):
            Caller(store).start()
        if not store.redis.info("persistence").get("aof_enabled"):
            log.warning("Redis runs without appendonly, so it will lose jobs if it stops")
        log.info("worker ready", processes=processes)

    # With a receiver here, Celery leaves logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_ready.connect(start_threads)
    signals.worker_shutting_down.connect(keeper.leave)
    _keep_freed_memory()
    warm_up(compute=True)
    gc.freeze()  # the pool shares these pages, and collections skip them

    worker = celery.Worker(
        hostname=f"fda-{os.getpid()}@{socket.gethostname()}",
        concurrency=processes,
        pool="prefork",
        queues=LANES,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    keeper.retire()
    return int(worker.exitcode or 0)


def _keep_freed_memory() -> None:
    """glibc hands large arrays back to the kernel at once, and fresh pages cost as much as a pass over them."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)  # the most that it allows
        mallopt(trim_threshold, 128 << 20)
