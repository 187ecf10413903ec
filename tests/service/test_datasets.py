import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fda_client.packing import unpack
from fda_client.specs import content_of
from tests.harness import Cluster, encode, wait_until
from tests.methods.support import result
from tests.service.specs import ENDLESS, FAILING, SMALL, running
from tests.service.test_jobs import problem

FILE = b"id,sex,0,1,2\na,f,1,3,2\nb,m,2,NA,4\nc,f,0,5,7\n"
HIP = {
    "method": "smooth",
    "data": {"dataset": "example:gait_hip"},
    "basis": {"type": "fourier", "period": 20, "size": 7},
}


def reading(job_id, field="curves"):
    return {"method": "evaluate", "data": {"job": job_id, "field": field}}


@pytest.fixture
def idle(tmp_path):
    """An API with no worker yet."""
    with Cluster(tmp_path) as cluster:
        cluster.start_redis()
        yield cluster, cluster.start_api()[1]


def test_an_upload_is_described_used_listed_and_deleted(client):
    reply = client.post("/v1/datasets", content=FILE)
    dataset = reply.json()
    said = [
        dataset[name]
        for name in ("layout", "curve_count", "point_count", "domain", "missing_count", "columns")
    ]
    assert (reply.status_code, said) == (201, ["rows", 3, 3, [0, 2], 1, ["sex"]])
    assert dataset["preview"]["curves"][1] == {"id": "b", "t": [0, 1, 2], "values": [2, None, 4]}
    assert (
        client.get(reply.headers["location"]).json()
        == dataset
        == client.get("/v1/datasets").json()["items"][0]
    )

    women = {"where": {"dataset": dataset["id"], "column": "sex"}, "in": ["f"]}
    spec = {"method": "describe", "data": {"dataset": dataset["id"]}, "select": women}
    assert client.result(spec)["mean"]["coefficients"] == [[0.5, 4, 4.5]]
    assert client.delete(reply.headers["location"]).status_code == 204
    assert problem(client.submit(spec), 422)["errors"][0]["pointer"] == "/data/dataset"


def test_a_large_upload_is_stored_whole_or_not_at_all(tmp_path, rng):
    values = rng.normal(size=(3000, 800))
    content = content_of({"t": np.arange(800.0), "values": values})
    with Cluster(tmp_path, max_storage_bytes="30MB") as cluster:
        redis = cluster.start_redis()
        _, client = cluster.start_api()
        name = client.post("/v1/datasets", content=content).json()["id"]
        problem(client.post("/v1/datasets", content=content), 507)
        cluster.redis.config_set("maxmemory", "30mb")
        problem(client.post("/v1/datasets", content=content), 507)
        cluster.kill(redis)
        cluster.start_redis()
        assert (cluster.redis.keys("fda:staged:*"), cluster.redis.ttl(f"fda:data:{name}")) == ([], -1)
        stored = unpack(cluster.redis.get(f"fda:data:{name}"))
        assert np.array_equal(stored["dimensions"]["value"]["values"], values)


def test_multipart_options_and_repeats(client):
    unclear, key = b"day,1,2,3\n1,5,3,4\n2,6,1,9\n", {"Idempotency-Key": "upload"}
    assert problem(client.post("/v1/datasets", content=unclear), 422)["type"] == "urn:fda:ambiguous-file"
    first, again = (
        client.post("/v1/datasets?layout=columns", files={"file": unclear}, headers=key).json() for _ in "12"
    )
    assert (first["curve_count"], first["id"]) == (3, again["id"])
    problem(client.post("/v1/datasets?layuot=rows", content=FILE), 422)
    problem(client.post("/v1/datasets", files={"other": FILE}), 422)


def test_examples_are_datasets_that_stay(client):
    listed = client.get("/v1/datasets?examples=true").json()["items"]
    assert client.get("/v1/datasets/example:gait_hip").json() in listed
    problem(client.delete("/v1/datasets/example:gait_hip"), 403)


def test_a_chain_waits_without_a_worker_and_outlives_its_deleted_inputs(idle):
    cluster, client = idle
    dataset = client.post("/v1/datasets", content=FILE.replace(b"NA", b"3")).json()["id"]
    first = client.start({"method": "evaluate", "data": {"dataset": dataset}, "select": ["c", "a", "b"]})
    second = client.start({"method": "fpca", "data": {"job": first}, "components": 2})
    term = {
        "type": "scalar",
        "covariate": {"job": second, "field": "scores", "column": 0},
        "basis": {"type": "grid"},
    }
    last = client.start(
        {
            "method": "regression",
            "response": {"data": {"dataset": dataset}},
            "intercept": {"basis": {"type": "grid"}},
            "terms": {"pc": term},
        }
    )
    assert client.metric("fda_queue_depth") == 1
    assert client.post("/v1/jobs/validate", content=encode(reading(first))).json()["estimate"] is None
    for path in (f"datasets/{dataset}", f"jobs/{first}"):
        assert client.delete(f"/v1/{path}").status_code == 204
        problem(client.get(f"/v1/{path}"), 404)

    cluster.start_worker()
    model, components = client.ended(last)["result"], client.ended(second)["result"]
    assert (components["ids"], model["ids"]) == (["c", "a", "b"], ["a", "b", "c"])
    # Regressing curves on their scores gives back the component, but only if the ids were matched.
    assert_allclose(
        model["terms"]["pc"]["effect"]["coefficients"][0], components["components"]["coefficients"][0]
    )
    for job_id in (second, last):
        client.delete(f"/v1/jobs/{job_id}")
    assert (client.metric("fda_storage_bytes"), cluster.redis.keys("fda:*_*")) == (0, [])


def test_a_failure_runs_down_a_long_chain_with_its_reason(idle):
    cluster, client = idle
    chain = [client.start(FAILING)]
    for _ in range(300):
        chain.append(client.start(reading(chain[-1])))
    cluster.start_worker()
    error = client.ended(chain[-1])["error"]
    assert (error["status"], error["type"]) == (422, "urn:fda:input-failed")
    assert chain[0] in error["detail"]
    assert "Add a penalty" in error["detail"]
    assert len(error["detail"]) < 500
    assert client.submit(reading(chain[0])).json()["status"] == "failed"


def test_canceling_an_input_fails_its_readers_and_canceling_the_reader_frees_a_deleted_input(client):
    parent = running(client, ENDLESS)
    child = client.start(reading(parent, "fitted"))
    client.post(f"/v1/jobs/{parent}/cancel")
    assert "was canceled" in client.ended(child)["error"]["detail"]

    parent = running(client, ENDLESS)
    child = client.start(reading(parent, "fitted"))
    client.delete(f"/v1/jobs/{parent}")
    client.post(f"/v1/jobs/{child}/cancel")
    wait_until(lambda: client.metric("fda_queue_depth") == client.metric("fda_parts_running") == 0, 5)


def test_a_chained_job_is_checked_as_early_as_it_can_be(idle):
    cluster, client = idle
    parent = client.start(HIP)
    assert "'curves'" in problem(client.submit(reading(parent, "curvs")), 422)["detail"]
    assert problem(client.submit(reading("job_none")), 422)["errors"][0]["pointer"] == "/data/job"
    huge, wrong = client.start({**reading(parent), "grid": 1_000_000}), client.start(reading(parent, "df"))
    cluster.start_worker()
    assert client.ended(huge)["error"]["type"] == "urn:fda:over-limit"
    assert client.ended(wrong)["error"]["errors"][0]["pointer"] == "/data/field"
    problem(client.submit(reading(parent, "df")), 422)
    assert client.result(reading(parent))["curves"] == result(HIP)["curves"]


def table(client, job_id, path):
    reply = client.get(f"/v1/jobs/{job_id}/result{path}")
    assert reply.headers["content-type"].startswith("text/csv"), reply.text
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))


def test_csv_is_safe_in_a_spreadsheet_and_can_be_uploaded_again(client, rng):
    ids = ["=1+1", "-2", "@x", 'a,"b"', "é", "007"]
    data = {"t": [-1, 0.5, 2], "values": rng.normal(size=(6, 3)), "ids": ids}
    job_id = client.submit({"method": "evaluate", "data": data}, wait=30).json()["id"]
    assert [row[0] for row in table(client, job_id, "?format=csv")] == ["id", "'=1+1", "'-2", "'@x", *ids[3:]]
    again = client.post(
        "/v1/datasets", content=client.get(f"/v1/jobs/{job_id}/result/curves?format=csv").content
    ).json()
    assert (
        client.result({"method": "evaluate", "data": {"dataset": again["id"]}})
        == client.job(job_id)["result"]
    )


def test_each_kind_of_part_has_a_table(client):
    both = {"dimensions": {"hip": HIP["data"], "knee": {"dataset": "example:gait_knee"}}}
    specs = [
        {**HIP, "method": "fpca", "components": 2},
        {**HIP, "method": "describe", "grid": 3},
        {**HIP, "data": both},
    ]
    components, described, smoothed = (client.submit(spec, wait=30).json() for spec in specs)
    for job, path, header, count in [
        (components, "?", ["id", "scores_1", "scores_2"], 39),
        (components, "/explained?", ["explained"], 2),
        (components, "/total_variance?", ["total_variance"], 1),
        (components, "/components?grid=1,2&", ["id", "1.0", "2.0"], 2),
        (described, "/covariance?", ["s", "0.5", "10.0", "19.5"], 3),
        (described, "/standard_deviation?", ["t", "values"], 3),
        (described, "/norms?", ["id", "l1", "l2", "sup"], 39),
        (smoothed, "/curves?grid=5&", ["id", "t", "hip", "knee"], 195),
        (smoothed, "/sse?", ["id", "dimensions.hip", "dimensions.knee"], 39),
    ]:
        rows = table(client, job["id"], f"{path}format=csv")
        assert (rows[0], len(rows) - 1) == (header, count)
    scores = np.array(table(client, components["id"], "/scores?format=csv"))[1:, 1:].astype(float)
    assert scores.tolist() == components["result"]["scores"]


def test_a_path_on_the_server_is_never_read(client):
    assert "Upload" in problem(client.submit({**SMALL, "data": {"file": __file__}}), 422)["detail"]


def test_models_that_keep_their_curves_are_chained_with_their_own_ids(client):
    children = {"dataset": "example:growth_height"}
    sex = {"dataset": "example:growth_children", "column": "sex"}
    three = {"data": children, "select": ["girl02", "boy03", "girl01"]}
    model = client.submit({"method": "classify", "data": children, "labels": sex, "test": three}).json()["id"]
    assert client.result({"method": "predict", "model": {"job": model}, "data": three})["labels"] == [
        "girl",
        "boy",
        "girl",
    ]
    grouped = client.result({"method": "depth", **three, "groups": {"job": model, "field": "predictions"}})
    assert grouped["groups"]["medians"][0] == "boy03"
    lines = client.get(f"/v1/jobs/{model}/result/predictions?format=csv").text.split()
    assert lines == ["id,predictions", "girl02,girl", "boy03,boy", "girl01,girl"]

    gait = {"dimensions": {joint: {"dataset": f"example:gait_{joint}"} for joint in ("hip", "knee")}}
    for method, field in [("cluster", "labels"), ("depth", "depths")]:
        job = client.submit({"method": method, "data": gait}, wait=30).json()
        again = client.result({"method": "predict", "model": {"job": job["id"]}, "data": gait})
        assert again[field] == pytest.approx(job["result"][field])


def test_a_matrix_of_distances_too_large_to_return_is_never_queued(client):
    reply = client.submit({"method": "distance", "data": {"t": [0, 1], "values": [[0, 1]] * 50_000}})
    assert (reply.status_code, reply.json()["type"]) == (422, "urn:fda:over-limit")
