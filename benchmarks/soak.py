"""`make soak`: submit jobs while killing parts of the service at random, then check every answer."""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx
import psutil

from benchmarks.load import permutations
from fda_methods.catalogue import CATALOGUE
from tests.harness import Served, wait_until
from tests.methods.support import result


def kill_at_random(service, rng, stop, kills):
    while not stop.wait(rng.uniform(1, 4)):
        victim = rng.choice(["pool child", "worker", "api", "redis", "all three"])
        with suppress(StopIteration, IndexError, psutil.NoSuchProcess):  # it was already down
            if victim == "pool child":
                rng.choice(service.pool()).kill()
            else:
                for name in ("worker", "api", "redis") if victim == "all three" else (victim,):
                    service.part(name).kill()
            kills[victim] += 1


def submit_until_accepted(client, spec, key):
    def attempt():
        reply = client.submit(spec, headers={"Idempotency-Key": key})
        assert reply.status_code in (202, 503), reply.text
        return reply.status_code == 202 and reply.json()["id"]

    return wait_until(attempt, seconds=60, every=0.1)


def soak(count, seed):
    rng = random.Random(seed)
    specs = [{**method.example, "seed": 1} for method in CATALOGUE.values()] + [permutations(300_000)]
    expected = [result(spec) for spec in specs]
    kinds = rng.choices(range(len(specs)), [1] * len(CATALOGUE) + [len(CATALOGUE) / 20], k=count)

    with tempfile.TemporaryDirectory() as folder, Served(folder) as service:
        client, stop, kills = service.serve(), threading.Event(), Counter()
        killer = threading.Thread(target=kill_at_random, args=(service, random.Random(seed), stop, kills))
        killer.start()
        try:
            ids = []
            for number, kind in enumerate(kinds):
                ids.append(submit_until_accepted(client, specs[kind], f"soak-{number}"))
                time.sleep(0.08)
        finally:
            stop.set()
            killer.join()
        with suppress(httpx.TransportError):
            client.ready()
        outcomes = Counter()
        for job_id, kind in zip(ids, kinds, strict=True):
            job = client.ended(job_id, seconds=300)
            outcomes[
                "right" if job["result"] == expected[kind] else (job["error"] or {}).get("type", "wrong")
            ] += 1
        accepted, ended = client.metric("fda_jobs_accepted_total"), client.metric("fda_jobs_ended_total")
        lapsed = client.metric("fda_leases_lapsed_total")
    print(
        f"{accepted:.0f} accepted, {ended:.0f} ended, {dict(outcomes)}; {lapsed:.0f} parts redone after {dict(kills)}"
    )
    return outcomes["right"] == accepted == ended == count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.exit(not soak(options.jobs, options.seed))
