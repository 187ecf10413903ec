from functools import cache

from fda_methods.catalogue import CATALOGUE
from tests.harness import wait_until
from tests.methods.support import result

SMALL = {
    "method": "smooth",
    "data": {"t": [0, 1, 2, 3], "values": [[1, 3, 2, 6]], "ids": ["private-id"]},
    "basis": {"type": "constant"},
}
FAILING = {**SMALL, "basis": {"type": "bspline", "size": 9}}

# One call into LAPACK after another, for a minute or so, with no way to split it.
UNSPLITTABLE = {**SMALL, "basis": {"type": "periodic_bspline", "domain": [0, 4], "size": 3500}, "penalty": {}}


def permutations(count):
    return {**CATALOGUE["regression"].example, "permutation_test": {"count": count}, "seed": 7}


LONG = permutations(300_000)
ENDLESS = permutations(500_000_000)


@cache
def long_result():
    """What `fda run` gives."""
    return result(LONG)


def under_way(client, spec=LONG):
    """The id of a job that has been split, and has finished some of its parts."""
    job_id = client.start(spec)
    first = wait_until(lambda: client.job(job_id)["progress"]["done"])
    wait_until(lambda: client.job(job_id)["progress"]["done"] > first)
    return job_id


def running(client, spec=UNSPLITTABLE):
    job_id = client.start(spec)
    wait_until(lambda: client.job(job_id)["status"] == "running")
    return job_id
