"""Timing and peak memory."""

import re
import time
from itertools import chain
from pathlib import Path


def reset_peak(pid):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def repeat(function, budget=3.0, most=15):
    """(seconds, value) of at least three calls, and of more while the budget lasts."""
    runs = []
    while len(runs) < 3 or (len(runs) < most and sum(seconds for seconds, _ in runs) < budget):
        start = time.perf_counter()
        value = function()
        runs.append((time.perf_counter() - start, value))
    return runs


def table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
