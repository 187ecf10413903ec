"""Each workload through each of our interfaces, and by each peer."""

import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np
import orjson

from benchmarks.measure import apart, quickest, repeat
from benchmarks.sample import SIZES, SMALL, USUAL, Sample
from benchmarks.workload import FIXED, VARIANTS
from fda_client import Client
from fda_methods.runner import Run, parse_spec
from tests.harness import ENDED, FDA, encode


@dataclass(frozen=True)
class Rival:
    name: str
    seconds: float
    megabytes: float | None
    difference: float | None
    """None if it was stopped; else the gap between the answers, or our objective's excess, relative to their size."""
    agrees: bool


@dataclass(frozen=True)
class Row:
    """`seconds` are by interface, and `rivals` go from the fastest."""

    title: str
    size: str
    target: float
    seconds: dict
    estimate: float
    megabytes: float
    rivals: list

    @property
    def ratio(self):
        return self.rivals[0].seconds / self.seconds["worker"]


class Comparison:
    def __init__(self, http, every_interface):
        self._http, self._client, self._every_interface = http, Client(str(http.base_url)), every_interface

    def rows(self, wanted, sizes, seed):
        for title, (build, target) in FIXED.items():
            if wanted(title):
                yield self._row(title, "", build(), target, patience=30)
        for title in filter(wanted, VARIANTS):
            outrun = set()
            for size in sizes:
                sample = Sample(seed, *SIZES[size])
                workload = VARIANTS[title](sample)
                for name, peer in list(workload.peers.items()):
                    if (not peer.ragged) if sample.x.ragged else (name in outrun):
                        del workload.peers[name]
                yield (row := self._row(title, size, workload, 2, patience=20 if size == SMALL else 3))
                if size in (SMALL, USUAL):
                    outrun |= {each.name for each in row.rivals if each.seconds > 20 * row.rivals[0].seconds}

    def _over_http(self, body):
        job = orjson.loads(self._http.post("/v1/jobs", content=body, headers={"Prefer": "wait=60"}).content)
        return job if job["status"] in ENDED else self._http.ended(job["id"], seconds=600)

    def _row(self, title, size, workload, target, patience):
        print(time.strftime("%X"), title, size, file=sys.stderr)
        spec = {**workload.spec, "seed": 1, "retention_seconds": 5}
        body, parsed = encode(spec), parse_spec(encode(spec))
        runs = repeat(lambda: self._over_http(body))
        assert all(job["status"] == "succeeded" for _, job in runs), runs[-1]
        jobs = [job for _, job in runs]
        if len(body) > 1e7:  # so much JSON allows only two runs, and parsing it competes with the worker
            jobs += [
                job for _, job in repeat(lambda: self._client.follow(self._client.submit(spec)), budget=2)
            ]
        alone = apart(lambda: Run(parsed).complete(), lambda _: 0, patience=600)
        seconds = {
            "engine": alone.seconds,
            "worker": min(job["compute_seconds"] for job in jobs),
            "HTTP": min(seconds for seconds, _ in runs),
        }
        if self._every_interface:
            seconds |= {"client": quickest(lambda: self._client.run(spec)), "fda run": _command_seconds(body)}
        rivals = []
        for name, peer in workload.peers.items():
            if found := peer.measure(max(patience, 3 * seconds["worker"])):
                rivals.append(_rival(name, found, workload, runs[-1][1]["result"]))
        estimate = self._http.post("/v1/jobs/validate", content=body).json()["estimate"]["seconds"]
        return Row(
            title,
            size,
            target,
            seconds,
            estimate,
            alone.megabytes,
            sorted(rivals, key=lambda each: each.seconds),
        )


def _command_seconds(body):
    start = time.perf_counter()
    subprocess.run([FDA, "run", "-"], input=body, capture_output=True, check=True)
    return time.perf_counter() - start


def _rival(name, found, workload, result):
    if found.answer is None:
        return Rival(name, found.seconds, None, None, agrees=True)
    ours = np.ravel(workload.answer(result)).astype(float)
    gap = (
        (ours / found.answer).item() - 1
        if workload.minimized
        else np.abs(ours - found.answer).max() / np.abs(ours).max()
    )
    return Rival(name, found.seconds, found.megabytes, gap, agrees=bool(gap <= workload.tolerance))
