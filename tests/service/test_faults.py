"""Real processes are killed or frozen in mid-job. Every accepted job must end once, with the right answer."""

import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import pytest

from tests.harness import FDA, Cluster, Served, alive, free_port, wait_until
from tests.methods.support import result
from tests.service.specs import ENDLESS, LONG, SMALL, long_result, running, under_way

RESUMES_WITHIN = 15


@pytest.fixture
def served(tmp_path):
    with Served(tmp_path) as service:
        yield service


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as processes:
        yield processes


def ends_well(client, long_id, small_ids=()):
    job = client.ended(long_id)
    assert (job["status"], job["progress"]["done"]) == ("succeeded", 300_000)
    assert job["result"] == long_result()
    assert [client.ended(job_id)["result"] for job_id in small_ids] == [result(SMALL)] * len(small_ids)
    assert (
        client.metric("fda_jobs_ended_total")
        == client.metric("fda_jobs_accepted_total")
        == 1 + len(small_ids)
    )


def resumes(redis, job_id):
    """Every open part, cut off or waiting, commits new work in time. How long the rest takes is not the promise."""

    def snapshot():
        with redis.pipeline() as pipeline:
            record, *queues = (
                pipeline.hgetall(f"fda:job:{job_id}")
                .zrange("fda:leases", 0, -1)
                .zrange("fda:waiting:fda.jobs", 0, -1)
                .zrange("fda:waiting:fda.parts", 0, -1)
                .execute()
            )
        parts = [part for owner, part in map(bytes.split, chain(*queues)) if owner == job_id.encode()]
        return record[b"status"], {(part, record.get(b"cursor:" + part)) for part in parts}

    deadline = time.monotonic() + RESUMES_WITHIN
    status, before = wait_until(snapshot, RESUMES_WITHIN)
    assert before or status == b"succeeded"
    wait_until(lambda: not before & snapshot()[1], deadline - time.monotonic())


@pytest.mark.parametrize("victim", ["pool child", "worker", "api", "redis"])
def test_serve_survives_the_death_of_any_part(served, victim):
    client = served.serve()
    job_id = under_way(client)
    small_ids = [client.start(SMALL) for _ in range(3)]
    doomed = served.pool()[0] if victim == "pool child" else served.part(victim)
    family = served.family(doomed)
    doomed.kill()
    resumes(served.redis, job_id)
    ends_well(client, job_id, small_ids)
    assert not any(map(alive, family))


@pytest.mark.parametrize("everything", [True, False], ids=["all at once", "the supervisor"])
def test_serve_leaves_no_orphan_and_restarts_on_its_data(served, everything):
    client = served.serve()
    small_id = client.submit(SMALL, wait=30).json()["id"]
    job_id = under_way(client)
    done, family = client.job(job_id)["progress"]["done"], served.family(served.supervisor)
    for process in family[::-1] if everything else family[:1]:
        process.kill()
    wait_until(lambda: not any(map(alive, family)), 5)

    client = served.serve(workers=1)
    assert client.job(job_id)["progress"]["done"] >= done
    resumes(served.redis, job_id)
    ends_well(client, job_id, [small_id])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_in_mid_job_stops_everything_cleanly(served, number):
    client = served.serve()
    job_id = under_way(client)
    family = served.family(served.supervisor)
    served.supervisor.send_signal(number)
    assert served.supervisor.wait(10) == 0
    assert not any(map(alive, family))
    assert "Traceback" not in served.log.read_text()
    ends_well(served.serve(), job_id)


def test_a_stopping_worker_hands_back_what_it_cannot_finish(cluster):
    cluster.start_redis()
    worker, (_, client) = cluster.start_worker(), cluster.start_api()
    job_id = running(client)
    worker.terminate()
    assert worker.wait(8) == 0
    assert (client.metric("fda_queue_depth"), client.metric("fda_leases_lapsed_total")) == (1, 0)
    assert client.job(job_id)["status"] == "running"


def test_a_data_folder_in_use_is_refused(served):
    client = served.serve()
    command = [FDA, "serve", "--port", str(free_port()), "--data-dir", served.folder / "data"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert (second.returncode, "in use" in second.stderr) == (1, True)
    assert client.result(SMALL)


def test_a_frozen_worker_that_wakes_changes_nothing(cluster):
    cluster.start_redis()
    frozen, (_, client) = cluster.start_worker(2), cluster.start_api()
    job_id = under_way(client.ready())
    family = cluster.family(frozen)

    def frozen_holding_a_lease():
        for process in family:
            process.suspend()
        time.sleep(0.2)  # for a commit that is already on its way
        if not (held := cluster.redis.zcard("fda:leases")):
            for process in family:
                process.resume()
        return held

    wait_until(frozen_holding_a_lease)
    cluster.start_worker()
    wait_until(lambda: client.metric("fda_worker_processes") % 2)  # it is up, beside the frozen two or not
    resumes(cluster.redis, job_id)
    before = client.ended(job_id)
    for process in family:
        process.resume()
    wait_until(lambda: client.metric("fda_worker_processes") == 3)
    time.sleep(1)
    assert client.job(job_id) == before
    assert client.metric("fda_leases_lapsed_total") >= 1
    ends_well(client, job_id)


def test_a_frozen_pool_child_is_replaced(served):
    client = served.serve(workers=1)
    job_id = running(client, LONG)
    (child,) = served.pool()
    child.suspend()
    ends_well(client, job_id)
    assert not alive(child)


def test_while_redis_is_away_the_api_says_so_and_waiting_clients_recover(cluster):
    redis = cluster.start_redis()
    cluster.start_worker(2)
    _, client = cluster.start_api()
    job_id = under_way(client.ready())
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.job, job_id, 60)
        time.sleep(0.1)
        cluster.kill(redis)
        for _ in range(14):
            replies = client.submit(SMALL), client.get(f"/v1/jobs/{job_id}"), client.get("/readyz")
            assert {(reply.status_code, reply.headers["retry-after"]) for reply in replies} == {(503, "1")}
            assert client.get("/healthz").status_code == 200
            time.sleep(0.5)
        cluster.start_redis()
        resumes(cluster.redis, job_id)
        assert waiting.result()["status"] == "succeeded"
    assert client.metric("fda_leases_lapsed_total") == 0
    ends_well(client, job_id)


def test_a_lost_message_is_published_again(cluster):
    cluster.start_redis()
    _, client = cluster.start_api()
    assert client.get("/readyz").json()["type"] == "urn:fda:no-worker"
    ids = [client.start(SMALL) for _ in range(3)]
    cluster.redis.rpop("fda.jobs")
    cluster.redis.lpush("fda.jobs", cluster.redis.lindex("fda.jobs", 0))
    cluster.start_worker()
    assert [client.ended(job_id, RESUMES_WITHIN)["status"] for job_id in ids] == ["succeeded"] * 3
    assert client.metric("fda_jobs_ended_total") == 3


def test_a_duplicate_message_does_not_hide_a_lost_strand(cluster):
    cluster.start_redis()
    worker, (_, client) = cluster.start_worker(), cluster.start_api()
    job_id = under_way(client.ready(), ENDLESS)
    worker.terminate()
    worker.wait(8)
    cluster.redis.lset("fda.parts", 0, cluster.redis.lindex("fda.parts", -1))
    cluster.start_worker()
    wait_until(lambda: client.metric("fda_parts_running"))
    resumes(cluster.redis, job_id)


def test_a_job_that_always_kills_its_process_fails_after_three_tries(served):
    client = served.serve(workers=1)
    job_id = running(client)
    for tries in range(3):
        wait_until(
            lambda tries=tries: (
                (client.metric("fda_leases_lapsed_total"), client.metric("fda_parts_running")) == (tries, 1)
            )
        )
        next(filter(alive, served.pool())).kill()
    error = client.ended(job_id, RESUMES_WITHIN)["error"]
    assert (error["type"], "three tries" in error["detail"]) == ("urn:fda:worker-lost", True)
    assert client.result(SMALL)


def test_a_long_call_keeps_its_lease(served):
    client = served.serve(workers=1)
    job_id = running(client)
    assert client.job(job_id, wait=8)["status"] == "running"
    assert client.metric("fda_leases_lapsed_total") == 0


def test_two_apis_and_two_workers_share_one_redis(cluster):
    cluster.start_redis()
    leaving, _ = cluster.start_worker(), cluster.start_worker()
    (_, first), (_, second) = cluster.start_api(), cluster.start_api()
    wait_until(lambda: first.metric("fda_worker_processes") == 2)
    job_id = under_way(first)
    small_ids = [client.start(SMALL) for client in (first, second) * 10]
    leaving.terminate()
    assert leaving.wait(10) == 0
    ends_well(second, job_id, small_ids)
    assert first.metric("fda_leases_lapsed_total") == 0
