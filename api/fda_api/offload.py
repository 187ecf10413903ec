"""Keeping slow work off the event loop."""

import asyncio
import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from importlib import import_module

from threadpoolctl import threadpool_limits

from fda_methods.problems import ProblemError
from fda_worker.logs import configure_logging


class Offload:
    def __init__(self, most_memory: int) -> None:
        self._threads = ThreadPoolExecutor(32)  # fewer than the connections in redis-py's pool
        self._new_pool = partial(
            ProcessPoolExecutor,
            2,
            multiprocessing.get_context("spawn"),
            _start_process,
            (2 * int(most_memory),),
        )
        self._processes = self._new_pool()

    def warm_up(self) -> None:
        """Start a process before the first upload has to wait for one."""
        self._processes.submit(int)

    async def light[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """In a thread: for calls to Redis, and for small documents."""
        return await _run(self._threads, partial(function, *args, **kwargs))

    async def heavy[**P, T](self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """In another process, because reading or writing JSON holds the GIL from start to end."""
        pool = self._processes
        try:
            return await _run(pool, partial(function, *args, **kwargs))
        except MemoryError:
            raise ProblemError(413, "too-large", "This takes too much memory to read. Split it.") from None
        except BrokenProcessPool:
            if pool is self._processes:
                self._processes = self._new_pool()
            detail = "The process handling this large document died, perhaps for lack of memory. Try again."
            raise ProblemError(503, "unavailable", detail, headers={"Retry-After": "1"}) from None

    def close(self) -> None:
        for executor in (self._threads, self._processes):
            executor.shutdown(wait=False, cancel_futures=True)


def _run[T](executor: Executor, call: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(executor, call)


def _start_process(most_memory: int) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    configure_logging()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    for module in ("fda_api.uploads", "fda_api.reading.file", "fda_worker.admission"):
        import_module(module)
    import_module("pyarrow").array([0])  # its first array makes it look for pandas
    threadpool_limits(1)
    if sys.platform == "linux":  # a small file can unfold into any amount of memory
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_DATA, (max(most_memory, 8 << 30),) * 2)
