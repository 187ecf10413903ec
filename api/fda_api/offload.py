"""Keeping slow work off the event loop."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import ParamSpec, TypeVar

from fda_methods.problems import ProblemError

P = ParamSpec("P")
T = TypeVar("T")


class Offload:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(32)  # fewer than the connections in redis-py's pool
        self._processes = _process_pool()

    async def light(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """In a thread: for calls to Redis, and for small documents."""
        return await _run(self._threads, partial(function, *args, **kwargs))

    async def heavy(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """In another process, because reading or writing JSON holds the GIL from start to end."""
        pool = self._processes
        try:
            return await _run(pool, partial(function, *args, **kwargs))
        except BrokenProcessPool:
            if pool is self._processes:
                self._processes = _process_pool()
            detail = "The process handling this large document died, perhaps for lack of memory. Try again."
            raise ProblemError(503, "unavailable", detail, headers={"Retry-After": "1"}) from None

    def close(self) -> None:
        for executor in (self._threads, self._processes):
            executor.shutdown(wait=False, cancel_futures=True)


def _run(executor: Executor, call: Callable[[], T]) -> "asyncio.Future[T]":
    return asyncio.get_running_loop().run_in_executor(executor, call)


def _process_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), _follow_parent)


def _follow_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
