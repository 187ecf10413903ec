import gzip
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.harness import FDA, Client, Cluster, Served, encode, free_port
from tests.service.specs import ENDLESS, FAILING, SMALL, permutations
from tests.service.test_jobs import problem


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """A service with keys and a low limit on bodies, and a client for each of two owners."""
    limits = {"max_body_bytes": "64KiB"}
    with Served(
        tmp_path_factory.mktemp("strict"), api_keys="ann:a-secret,ann:newer,bob:b-secret", **limits
    ) as service:
        ann = service.serve(secret="a-secret")
        yield service, ann, Client(ann.port, "b-secret")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Host": "127.0.0.1.example.org"},
    ],
)
def test_without_keys_foreign_requests_are_refused(client, headers):
    problem(client.submit(SMALL, headers=headers), 403)


def test_without_keys_the_services_own_pages_may_call_it(client):
    own = f"localhost:{client.port}"
    assert client.submit(SMALL, headers={"Host": own, "Origin": f"http://{own}"}).status_code == 202


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        (["api", "--host", "0.0.0.0"], {}, "FDA_API_KEYS"),
        (["serve", "--host", "0.0.0.0"], {}, "FDA_API_KEYS"),
        (["api"], {"FDA_API_KEYS": "hidden"}, "owner:secret"),
        (["api"], {"FDA_WEBHOOK_HOSTS": "localhost"}, "FDA_WEBHOOK_SECRET"),
        (["serve"], {"PATH": ""}, "apt install redis-server"),
    ],
)
def test_an_unsafe_or_impossible_start_is_refused(tmp_path, arguments, settings, words):
    command = [FDA, *arguments, "--port", str(free_port())]
    done = subprocess.run(command, env=settings, cwd=tmp_path, capture_output=True, text=True, timeout=20)
    assert (done.returncode, words in done.stderr, "hidden" in done.stderr) == (1, True, False), done.stderr


def test_keys_are_needed_but_not_for_health(strict):
    port = strict[1].port
    for stranger in (Client(port), Client(port, "wrong"), Client(port, "ann:a-secret")):
        for path in ("/v1/jobs", "/v1/methods", "/metrics"):
            problem(stranger.get(path), 401)
        assert stranger.get("/readyz").status_code == 200


def test_an_owner_sees_only_its_own_jobs_under_any_of_its_secrets(strict):
    _, ann, bob = strict
    headers = {"Idempotency-Key": "shared"}
    job_id = ann.submit(SMALL, 30, headers).json()["id"]
    url = f"/v1/jobs/{job_id}"
    for path in ("", "/result", "/result/sse", "/spec", "/events"):
        problem(bob.get(url + path), 404)
    problem(bob.post(f"{url}/cancel"), 404)
    problem(bob.delete(url), 404)
    own_id = bob.submit(FAILING, 30, headers).json()["id"]
    assert [job["id"] for job in bob.get("/v1/jobs").json()["items"]] == [own_id]
    assert Client(ann.port, "newer").job(job_id)["status"] == "succeeded"


def test_references_never_cross_owners(strict):
    _, ann, bob = strict
    dataset = ann.post("/v1/datasets", content=b"id,0,1\na,1,2\n").json()["id"]
    job_id = ann.submit(SMALL, wait=30).json()["id"]
    for path in ("summary", "plots", "plots/curves.svg"):
        problem(bob.get(f"/v1/jobs/{job_id}/{path}"), 404)
        assert ann.get(f"/v1/jobs/{job_id}/{path}").status_code == 200
    problem(bob.get(f"/v1/datasets/{dataset}"), 404)
    problem(bob.delete(f"/v1/datasets/{dataset}"), 404)
    assert bob.get("/v1/datasets").json()["items"] == []
    for change in (
        {"data": {"dataset": dataset}},
        {"data": {"job": job_id}},
        {"select": {"where": {"job": job_id, "field": "ids"}, "in": ["private-id"]}},
    ):
        assert "There is no" in problem(bob.submit(SMALL | change), 422)["detail"]
        assert ann.submit(SMALL | change, wait=30).json()["status"] == "succeeded"


def test_logs_are_json_with_job_ids_and_without_data_or_keys(strict):
    service, ann, _ = strict
    job_id = ann.submit(FAILING, wait=30).json()["id"]
    time.sleep(0.2)
    text = service.log.read_text()
    events = [json.loads(line) for line in text.splitlines() if job_id in line]
    assert {event["event"] for event in events} == {"job accepted", "job ended"}
    assert not any(word in text for word in ("private-id", "a-secret"))


def test_a_large_body_is_refused_however_it_comes(strict):
    ann, body = strict[1], b" " * 100_000
    problem(ann.post("/v1/jobs", content=body), 413)
    problem(ann.post("/v1/jobs", content=iter([body[:50_000]] * 2)), 413)
    problem(
        ann.post("/v1/jobs", content=gzip.compress(body * 300), headers={"Content-Encoding": "gzip"}), 413
    )
    problem(ann.post("/v1/jobs", content=b"{}", headers={"Content-Encoding": "br"}), 415)


@pytest.mark.parametrize(
    "spec",
    [
        {**SMALL, "basis": {"type": "periodic_bspline", "size": 20_000, "domain": [0, 365]}, "penalty": {}},
        {**SMALL, "basis": {"type": "fourier", "size": 99, "period": 1e-9}, "penalty": {}},
        {"method": "evaluate", "data": {"dataset": "example:growth_height"}, "grid": 1_000_000},
        {**ENDLESS, "permutation_test": {"count": 10**9, "points": 100_000}},
        {**ENDLESS, "intercept": {"basis": {"type": "bspline", "size": 20_000}}},
        permutations(10**12),
    ],
)
def test_a_tiny_spec_cannot_ask_for_a_huge_job(client, spec):
    assert problem(client.submit(spec), 422)["detail"]


def test_a_full_queue_holds_back_only_its_owner(tmp_path):
    with Cluster(tmp_path, api_keys="ann:a,bob:b", max_queued_jobs=2) as cluster:
        cluster.start_redis()
        _, ann = cluster.start_api(secret="a")
        first, _ = ann.start(SMALL), ann.start(SMALL)
        assert problem(reply := ann.submit(SMALL), 429)["type"] == "urn:fda:queue-full"
        assert reply.headers["retry-after"] == "1"
        Client(ann.port, "b").start(SMALL)
        ann.post(f"/v1/jobs/{first}/cancel")
        ann.start(SMALL)


def test_too_many_requests_are_refused_for_a_while(tmp_path):
    with Cluster(tmp_path, max_requests_per_second=3) as cluster:
        _, client = cluster.start_api()
        replies = [client.get("/v1/methods") for _ in range(30)]
        assert replies[0].status_code == 200
        problem(reply := next(reply for reply in replies if reply.status_code != 200), 429)
        time.sleep(int(reply.headers["retry-after"]))
        assert client.get("/v1/methods").status_code == 200


@pytest.mark.parametrize("own_limit", [True, False], ids=["our limit", "Redis's maxmemory"])
def test_a_full_store_refuses_new_work_and_finishes_the_old(tmp_path, own_limit):
    bulky = {**SMALL, "grid": 50_000}
    with Cluster(tmp_path, **({"max_storage_bytes": "5MB"} if own_limit else {})) as cluster:
        cluster.start_redis()
        cluster.redis.config_set("maxmemory", 0 if own_limit else "10mb")
        _, client = cluster.start_api()
        replies = [client.submit(bulky) for _ in range(20)]
        ids = [reply.json()["id"] for reply in replies if reply.status_code == 202]
        assert ids
        assert "DELETE" in problem(replies[-1], 507)["detail"]

        cluster.start_worker()
        assert {client.ended(job_id)["status"] for job_id in ids} == {"succeeded"}
        for job_id in ids:
            client.delete(f"/v1/jobs/{job_id}")
        assert client.metric("fda_storage_bytes") == 0
        assert not cluster.redis.keys("*job_*")
        assert client.result(bulky)


def test_other_requests_are_answered_while_a_large_body_is_parsed(client, rng):
    body = encode(
        {"method": "evaluate", "data": {"t": np.arange(400.0), "values": rng.normal(size=(12_000, 400))}}
    )
    with ThreadPoolExecutor() as pool, Client(client.port) as other:
        start, longest = time.perf_counter(), 0
        large = pool.submit(other.post, "/v1/jobs/validate", content=body)
        while not large.done():
            longest = max(longest, client.get("/healthz").elapsed.total_seconds())
        assert large.result().status_code == 200
        assert longest < (time.perf_counter() - start) / 3
