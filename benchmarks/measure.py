"""Timing and peak memory."""

import os
import re
import signal
import time
import warnings
from dataclasses import dataclass
from itertools import chain
from multiprocessing import get_context
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    """With no `answer` it was stopped, and would have taken longer than `seconds`."""

    seconds: float
    megabytes: float | None = None
    answer: object = None


def megabytes(pid, field="VmHWM"):
    """By default the most that the process has held."""
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def repeat(function, budget=0.5, most=15):
    """The seconds and value of each call. A first call may compile something, so only a long one stays alone."""
    runs = []
    while len(runs) < most and sum(seconds for seconds, _ in runs) < (budget if len(runs) > 1 else 5):
        start = time.perf_counter()
        value = function()
        runs.append((time.perf_counter() - start, value))
    return runs


def quickest(function):
    return min(seconds for seconds, _ in repeat(function))


def apart(call, answer, patience):
    """The best time of `call` and the memory that it adds, in a process of its own."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def measure():
        warnings.simplefilter("ignore")
        Path("/proc/self/clear_refs").write_text("5")
        before, start = megabytes("self", "VmRSS"), time.perf_counter()
        found = call()
        first, added = time.perf_counter() - start, megabytes("self") - before
        sender.send(None)
        sender.send(Measured(min(first, quickest(call)) if first < 5 else first, added, answer(found)))

    (process := context.Process(target=measure)).start()
    sender.close()
    try:
        return receiver.recv() or receiver.recv() if receiver.poll(patience) else Measured(patience)
    finally:
        os.kill(process.pid, signal.SIGKILL)
        process.join()


def table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
