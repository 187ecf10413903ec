"""Our time in the worker and over HTTP, beside each peer's in a process of its own. One thread each."""

import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import orjson

from benchmarks.catalogue import WORKLOADS
from benchmarks.measure import milliseconds, peak_megabytes, repeat, reset_peak, table
from tests.harness import Served, encode

_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS")


def time_peer(name, peer):
    call = WORKLOADS[name]().peers[peer]()
    reset_peak(os.getpid())
    runs = repeat(call)
    return min(seconds for seconds, _ in runs), peak_megabytes(os.getpid()), np.asarray(runs[-1][1]())


def time_ours(workload):
    with tempfile.TemporaryDirectory() as folder, Served(folder) as service:
        client, body = service.serve(workers=1), encode(workload.spec)
        (process,) = service.pool()
        runs = repeat(
            lambda: orjson.loads(
                client.post("/v1/jobs", content=body, headers={"Prefer": "wait=60"}).content
            ),
            5,
        )
        jobs = [job for _, job in runs]
        assert all(job["status"] == "succeeded" for job in jobs), jobs[-1]
        in_worker, over_http = (
            min(job["compute_seconds"] for job in jobs),
            min(seconds for seconds, _ in runs),
        )
        return (
            in_worker,
            over_http,
            peak_megabytes(process.pid),
            np.asarray(workload.answer(jobs[-1]["result"])),
        )


def compare(names):
    """Print the table, and return whether every peer agreed with us."""
    os.environ.update(dict.fromkeys(_ONE_THREAD, "1"))
    rows, agreed = [], True
    for name in names:
        workload = WORKLOADS[name]()
        in_worker, over_http, memory, answer = time_ours(workload)
        ours = [workload.title, milliseconds(in_worker), milliseconds(over_http), f"{memory:.0f} MB"]
        for peer in workload.peers:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, peer_memory, peer_answer = pool.submit(time_peer, name, peer).result()
            gap = np.abs(peer_answer - answer).max() / np.abs(answer).max()
            agrees = bool(gap <= workload.tolerance or (workload.minimized and answer < peer_answer))
            agreed &= agrees
            ratio = seconds / in_worker
            verdict = f"{ratio:.1f}×" + ("" if ratio >= workload.target else f" (target {workload.target}×)")
            difference = f"objective {answer / peer_answer:.4f}×" if workload.minimized else f"{gap:.0e}"
            difference += "" if agrees else " DIFFERS"
            rows.append([*ours, peer, milliseconds(seconds), f"{peer_memory:.0f} MB", verdict, difference])
            ours = [""] * len(ours)
    header = ["workload", "worker", "HTTP", "memory", "peer", "its time", "its memory", "ratio", "difference"]
    table(header, rows)
    return agreed
