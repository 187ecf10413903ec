import gzip
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.harness import FDA, encode, wait_until
from tests.methods.support import result
from tests.service.specs import ENDLESS, FAILING, LONG, SMALL, UNSPLITTABLE, long_result, running, under_way


def problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    document = reply.json()
    assert set(document) == {"type", "title", "status", "detail", "errors"}
    return document


def test_a_job_is_accepted_followed_and_read(client):
    reply = client.submit(SMALL)
    assert (reply.status_code, reply.json()["status"]) == (202, "queued")
    job = client.get(reply.headers["location"], headers={"Prefer": "respond-async, wait=30"}).json()
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", {"done": 1, "total": 1}, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["compute_seconds"] > 0
    assert_allclose(job["result"]["curves"]["coefficients"], [[3]])
    assert client.get(f"/v1/jobs/{job['id']}/result").json() == job["result"]


def test_every_example_runs_and_its_resolved_spec_gives_the_same_result(client):
    for method in client.get("/v1/methods").json()["items"]:
        job = client.submit(method["example"], wait=30).json()
        spec = client.get(f"/v1/jobs/{job['id']}/spec").json()
        assert (spec["seed"], spec.get("derivative", 0)) == (
            job["seed"],
            method["example"].get("derivative", 0),
        )
        assert client.result(spec) == job["result"] == result(spec)


def test_fields_paths_and_grids_narrow_a_result(client):
    terms = {"a.b": {"type": "scalar", "covariate": list(range(39)), "basis": {"type": "constant"}}}
    spec = {"method": "regression", "response": {"data": {"dataset": "example:gait_hip"}}, "terms": terms}
    job = client.submit(spec, wait=30, fields="sse,/terms/a.b/lambda,ids.1").json()
    assert job["result"] == {
        "sse": job["result"]["sse"],
        "terms": {"a.b": {"lambda": 0}},
        "ids": {"1": "boy2"},
    }

    url = f"/v1/jobs/{job['id']}"
    assert client.get(f"{url}/result/sse").json() == job["result"]["sse"]
    assert client.get(f"{url}/result//terms/a.b/effect/t?grid=3").json() == [0.5, 10, 19.5]
    assert client.get(f"{url}/result/fitted.t?grid=1,2.5").json() == [1, 2.5]
    assert "'fitted'" in problem(client.get(f"{url}/result/fited"), 404)["detail"]
    assert "'fitted'" in problem(client.get(f"{url}?fields=fited"), 422)["detail"]
    assert "outside the domain" in problem(client.get(f"{url}/result?grid=0,1"), 422)["detail"]
    assert "limit" in problem(client.get(f"{url}/result?grid=1000000"), 422)["detail"]
    assert "'fitted'" in problem(client.submit(spec, fields="fited"), 422)["detail"]


def test_what_shows_only_in_the_fit_fails_the_job(client):
    job = client.submit(FAILING, wait=30).json()
    assert (job["status"], job["error"]["status"], job["result"]) == ("failed", 422, None)
    assert job["error"]["errors"][0]["pointer"] == "/basis"
    assert "'private-id'" in problem(client.get(f"/v1/jobs/{job['id']}/result"), 409)["detail"]


def test_every_error_is_a_problem_document(client):
    assert problem(client.submit({**SMALL, "gird": 5}), 422)["errors"][0]["pointer"] == "/gird"
    for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000):
        problem(client.post("/v1/jobs", content=body), 422)
    problem(client.get("/v1/jobs/job_none"), 404)
    problem(client.get("/v1/nothing"), 404)
    problem(client.get("/v1/jobs?limit=0"), 422)
    problem(reply := client.put("/v1/jobs"), 405)
    assert reply.headers["allow"] == "GET, POST"


def test_large_and_compressed_documents_arrive_whole(client, rng):
    values = rng.normal(size=(3000, 400))
    spec = {"method": "evaluate", "data": {"t": np.arange(400.0), "values": values}}
    assert np.array_equal(client.result(spec)["curves"]["coefficients"], values)
    assert problem(client.submit({**spec, "select": ["0"]}), 422)["errors"][0]["pointer"] == "/select/0"
    headers = {"Content-Encoding": "gzip", "Prefer": "wait=30"}
    assert (
        client.post("/v1/jobs", content=gzip.compress(encode(SMALL)), headers=headers).json()["status"]
        == "succeeded"
    )
    problem(client.post("/v1/jobs", content=encode(SMALL), headers=headers), 400)


def test_a_split_job_reports_progress_and_equals_one_run_in_a_process(client):
    job_id = client.start(LONG)
    with client.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    done = [event["progress"]["done"] for event in events]
    assert (done, done[-1], events[-1]["status"]) == (sorted(done), 300_000, "succeeded")
    assert len(set(done)) > 3
    assert client.job(job_id)["result"] == long_result()


def test_a_split_bootstrap_beside_a_test_equals_one_run_in_a_process(client):
    hip, knee = ({"data": {"dataset": f"example:gait_{joint}"}} for joint in ("hip", "knee"))
    spec = {
        "method": "regression",
        "response": knee,
        "terms": {"hip": {"type": "concurrent", "covariate": hip}},
    }
    spec |= {"bootstrap": {"count": 8000, "points": 11}, "permutation_test": {"count": 15_000}, "seed": 3}
    job = client.submit(spec, wait=60).json()
    assert (job["progress"]["total"], job["compute_seconds"] > 0.4) == (23_000, True)
    assert job["result"] == result(spec)


def test_a_long_fit_reports_progress_in_hundredths(client, rng):
    t = np.linspace(0, 1, 101)
    values = np.exp(-(((t - rng.uniform(0.4, 0.6, (2000, 1))) / 0.1) ** 2))
    job_id = client.start({"method": "register", "data": {"t": t, "values": values}})
    with client.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
        seen = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    done = [each["done"] for event in seen if (each := event.get("progress", event))["total"] == 100]
    assert (done == sorted(done), len(set(done)) > 2, done[-1]) == (True, True, 100)
    assert client.get(f"/v1/jobs/{job_id}/result/decomposition.r_squared").json() > 0.99


def test_a_small_job_overtakes_a_huge_one(client):
    huge = under_way(client, ENDLESS)
    assert client.submit(SMALL, wait=10).json()["status"] == "succeeded"
    assert client.submit(ENDLESS, wait=0.1, headers={"Idempotency-Key": "huge"}).status_code == 202
    for job in client.get("/v1/jobs?method=regression&limit=2").json()["items"]:
        assert client.delete(f"/v1/jobs/{job['id']}").status_code == 204
    problem(client.get(f"/v1/jobs/{huge}"), 404)


@pytest.mark.parametrize(
    "start", [lambda client: under_way(client, ENDLESS), running], ids=["split", "in LAPACK"]
)
def test_cancel_frees_the_workers(client, start):
    for job_id in [start(client), start(client)]:
        assert client.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "canceled"
        assert "canceled" in problem(client.get(f"/v1/jobs/{job_id}/result"), 409)["detail"]
    assert client.submit(SMALL, wait=4).json()["status"] == "succeeded"
    assert client.metric("fda_queue_depth") == client.metric("fda_parts_running") == 0


@pytest.mark.parametrize("spec", [ENDLESS, UNSPLITTABLE])
def test_a_time_limit_fails_the_job(client, spec):
    job = client.submit({**spec, "time_limit_seconds": 0.5}, wait=10).json()
    assert (job["status"], job["error"]["type"], job["error"]["errors"]) == (
        "failed",
        "urn:fda:time-limit",
        [],
    )


def test_one_key_gives_one_job(client):
    headers = {"Idempotency-Key": "once"}
    with ThreadPoolExecutor(8) as pool:
        jobs = list(pool.map(lambda _: client.submit(SMALL, 30, headers).json(), range(8)))
    assert all(job == jobs[0] for job in jobs)
    assert jobs[0]["status"] == "succeeded"
    assert "another body" in problem(client.submit(FAILING, headers=headers), 422)["detail"]


def test_pages_are_newest_first_and_can_be_filtered(client):
    ids = [client.submit(spec, wait=30).json()["id"] for spec in [SMALL, FAILING] * 3]
    first = client.get("/v1/jobs?status=failed&method=smooth&limit=2").json()
    second = client.get(f"/v1/jobs?status=failed&method=smooth&limit=1&cursor={first['next_cursor']}").json()
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-2]
    assert client.get("/v1/jobs?limit=1000").json()["next_cursor"] is None


def test_validating_estimates_and_runs_nothing(client):
    before = client.metric("fda_jobs_accepted_total")
    estimate = client.post("/v1/jobs/validate", content=encode(ENDLESS)).json()["estimate"]
    assert estimate["seconds"] > 500
    assert estimate["memory_bytes"] < 1e8
    problem(client.post("/v1/jobs/validate", content=encode({**SMALL, "grid": [9]})), 422)
    assert client.metric("fda_jobs_accepted_total") == before


def test_only_a_job_with_a_retention_goes_away(client):
    kept, brief = (
        client.submit(spec, wait=30).json()["id"] for spec in (SMALL, {**SMALL, "retention_seconds": 0.2})
    )
    wait_until(lambda: client.get(f"/v1/jobs/{brief}").status_code == 404)
    assert client.job(kept)["status"] == "succeeded"


def test_more_clients_can_wait_than_redis_has_connections(client):
    job_id = under_way(client, ENDLESS)
    with ThreadPoolExecutor(130) as pool, type(client)(client.port) as second:
        waiting = [pool.submit(each.job, job_id, 30) for each in (client, second) for _ in range(65)]
        time.sleep(0.5)
        client.post(f"/v1/jobs/{job_id}/cancel")
        assert {future.result()["status"] for future in waiting} == {"canceled"}


def test_metrics_count_outcomes(client):
    name = 'fda_jobs_ended_total{method="smooth",status="failed"}'
    before = (
        client.metric(name),
        client.metric("fda_job_run_seconds_count"),
        client.metric("fda_job_wait_seconds_count"),
    )
    client.submit(FAILING, wait=30)
    after = (
        client.metric(name),
        client.metric("fda_job_run_seconds_count"),
        client.metric("fda_job_wait_seconds_count"),
    )
    assert np.subtract(after, before).tolist() == [1, 1, 1]


def test_fda_run_needs_no_server(tmp_path):
    (tmp_path / "spec.json").write_bytes(b"\xef\xbb\xbf" + encode(SMALL))
    done = subprocess.run([FDA, "run", tmp_path / "spec.json"], capture_output=True, check=True)
    assert json.loads(done.stdout)["result"] == result(SMALL)
    refused = subprocess.run([FDA, "run", "-"], input=encode(FAILING), capture_output=True)
    assert (refused.returncode, json.loads(refused.stdout)["status"]) == (1, 422)
    assert b"Add a penalty" in refused.stderr
