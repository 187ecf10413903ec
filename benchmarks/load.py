"""`make load`: the service under load, with every write synced to disk."""

import http.client
import statistics
import tempfile
import threading
import time
from datetime import datetime

import orjson

from benchmarks.measure import megabytes, milliseconds, quickest, table
from benchmarks.sample import seasonal
from fda_client import Client
from fda_methods.catalogue import CATALOGUE
from tests.harness import Served, encode, wait_until

SMALL = encode(
    {
        "method": "smooth",
        "data": {"t": list(range(20)), "values": [[(t * row) % 7 for t in range(20)] for row in range(1, 6)]},
        "basis": {"type": "bspline", "size": 8},
        "penalty": {"lambda": "gcv"},
    }
)


def permutations(count):
    return {**CATALOGUE["regression"].example, "permutation_test": {"count": count}, "seed": 1}


def small_jobs(port, count, pause=0.0):
    """(seconds, job) for each of a run of small jobs on one connection."""
    connection, runs = http.client.HTTPConnection("127.0.0.1", port), []
    for _ in range(count):
        start = time.perf_counter()
        connection.request("POST", "/v1/jobs", SMALL, {"Prefer": "wait=30"})
        job = orjson.loads(connection.getresponse().read())
        runs.append((time.perf_counter() - start, job))
        assert job["status"] == "succeeded", job
        time.sleep(pause)
    return runs


def between(job, start, end):
    return (datetime.fromisoformat(job[end]) - datetime.fromisoformat(job[start])).total_seconds()


def throughput(port, clients=16, each=150):
    finished = []
    threads = [
        threading.Thread(target=lambda: finished.extend(small_jobs(port, each))) for _ in range(clients)
    ]
    start = time.perf_counter()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(finished) == clients * each
    return len(finished) / (time.perf_counter() - start)


def report():
    rows, long_jobs = [], {}
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as folder, Served(folder) as service:
            start = time.perf_counter()
            client = service.serve(workers)
            ready = time.perf_counter() - start
            if workers == 1:
                million = client.ended(client.start(permutations(1_000_000)))
                memory = megabytes(service.pool()[0].pid)
                rows.append(
                    [
                        "a million permutations, one worker",
                        f"{between(million, 'created_at', 'finished_at'):.1f} s",
                        "",
                    ]
                )
                rows.append(["that worker's peak memory", f"{memory:.0f} MB", "≤ 300 MB"])
            long_jobs[workers] = client.ended(client.start(permutations(4_000_000)))
            if workers == 2:
                rows += _two_workers(client)
    assert long_jobs[1]["result"] == long_jobs[2]["result"]
    one, two = (between(job, "created_at", "finished_at") for job in long_jobs.values())
    rows.append(["four million permutations, two workers against one", f"{one / two:.2f}×", "≥ 1.7×"])
    rows.append(["`fda serve` ready", f"{ready:.1f} s", "≤ 3 s"])
    table(["measure", "result", "target"], rows)


def _large_data(client):
    curves = seasonal(10_000)
    lines = [
        ",".join(map(str, [name, *row]))
        for name, row in [("id", curves.t), *enumerate(curves.values.tolist())]
    ]
    upload = client.post("/v1/datasets", content="\n".join(lines).encode())
    assert upload.json()["curve_count"] == len(curves.values)
    spec = {"method": "smooth", **curves.block(basis={"type": "bspline", "size": 65}, penalty={})}
    with Client(str(client.base_url)) as fda:
        return upload.elapsed.total_seconds(), quickest(lambda: fda.run(spec))


def _two_workers(client):
    median = statistics.median(seconds for seconds, _ in small_jobs(client.port, 500))
    rate = throughput(client.port)
    upload, through_client = _large_data(client)
    huge = client.start(permutations(100_000_000))
    wait_until(lambda: client.job(huge)["progress"]["done"] > 200_000)
    worst = max(
        between(job, "created_at", "started_at") for _, job in small_jobs(client.port, 50, pause=0.07)
    )
    client.delete(f"/v1/jobs/{huge}")
    return [
        ["a small job's round trip, median of 500", milliseconds(median), "≤ 10 ms"],
        ["uploading a 10,000 × 365 CSV (27 MB), the first time", milliseconds(upload), "≤ 1,500 ms"],
        ["smoothing those curves from an array, through the client", milliseconds(through_client), ""],
        ["small jobs a second, from 16 clients", f"{rate:.0f}", "≥ 200"],
        ["a small job's wait behind a huge one, worst of 50", milliseconds(worst), "≤ 500 ms"],
    ]


if __name__ == "__main__":
    report()
