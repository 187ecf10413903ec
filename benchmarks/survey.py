"""`make survey`: how every method's time grows with its data, and what each interface adds."""

import argparse
import subprocess
import tempfile
import time

import orjson

from benchmarks.measure import peak_megabytes, reset_peak, table
from benchmarks.variants import Sample
from fda_client import Client
from tests.harness import FDA, Served, encode

SIZES = {
    "30 × 100": (30, 100),
    "300 × 100": (300, 100),
    "3,000 × 100": (3000, 100),
    "300 × 1,000": (300, 1000),
    "ragged": (300, 100, True),
}
_USUAL, _LEAST_COMPARED = "300 × 100", 0.02


def timed(function):
    start = time.perf_counter()
    value = function()
    return time.perf_counter() - start, value


def shown(seconds):
    return f"{1000 * seconds:,.0f}"


def through_programs(client, spec):
    yield timed(lambda: client.run(spec))[0]
    yield timed(
        lambda: subprocess.run([FDA, "run", "-"], input=encode(spec), capture_output=True, check=True)
    )[0]


def rows(service, names, seed, interfaces):
    http = service.serve(workers=1)
    client = Client(str(http.base_url))
    specs = {size: Sample(seed, *shape).specs() for size, shape in SIZES.items()}
    for name in specs[_USUAL]:
        if names and not any(each in name for each in names):
            continue
        cells, errors, others = [], [], []
        peaks = []
        for size in SIZES:
            spec = {
                "method": name.partition(":")[0],
                **specs[size][name],
                "time_limit_seconds": 30,
                "retention_seconds": 5,
            }
            body, (process,) = encode(spec), service.pool()
            reset_peak(process.pid)
            over_http, job = timed(
                lambda body=body: orjson.loads(
                    http.post("/v1/jobs", content=body, headers={"Prefer": "wait=60"}).content
                )
            )
            if job["status"] != "succeeded":
                cells.append(
                    "refused"
                    if job["status"] == 422
                    else "over 30 s"
                    if "time" in str(job["error"])
                    else job["status"]
                )
                http.result(
                    {"method": "simulate", "process": "brownian"}
                )  # waits for a new process, if need be
                continue
            peaks.append(peak_megabytes(process.pid))
            cells.append(shown(job["compute_seconds"]))
            estimate = http.post("/v1/jobs/validate", content=body).json()["estimate"]["seconds"]
            if max(estimate, job["compute_seconds"]) > _LEAST_COMPARED:
                errors.append(estimate / job["compute_seconds"])
            if size == _USUAL and interfaces:
                others = [shown(over_http), *map(shown, through_programs(client, spec))]
        estimates = f"{min(errors):.2g} to {max(errors):.2g}" if errors else ""
        yield [name, *cells, f"{max(peaks, default=0):.0f}", estimates, *others]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the variants whose names hold one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--interfaces", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    header = ["variant", *SIZES, "MB", "estimate ÷ time", *["HTTP", "client", "`fda run`"] * given.interfaces]
    with tempfile.TemporaryDirectory() as folder, Served(folder) as served:
        table(header, rows(served, **vars(given)))
