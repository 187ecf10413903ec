"""What a release stored must open in every later one. Each file in stored/ is a Redis as that format left it."""

import base64
import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from tests.harness import Cluster


def holds(found, expected):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], value) for name, value in expected.items())
    return found == expected


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("stored/*.json")), ids=lambda path: path.stem
)
def test_stored_jobs_and_datasets_open_and_queued_jobs_finish(tmp_path, path):
    stored = json.loads(path.read_text())
    with Cluster(tmp_path) as cluster:
        cluster.start_redis()
        for key, fields in stored["keys"]["hash"].items():
            cluster.redis.hset(key, mapping=fields)
        for key, members in stored["keys"]["zset"].items():
            cluster.redis.zadd(key, members)
        for key, value in stored["keys"]["string"].items():
            cluster.redis.set(key, base64.b64decode(value))
        cluster.start_worker()
        _, client = cluster.start_api()

        assert [
            url for url, reply in stored["replies"].items() if not holds(client.get(url).json(), reply)
        ] == []
        jobs = client.get("/v1/jobs?status=succeeded").json()["items"]
        plots = [client.get(f"/v1/jobs/{job['id']}/plots").json()["items"] for job in jobs]
        assert {client.get(plot["url"]).status_code for each in plots for plot in each} == {200}
        assert_allclose(client.ended(stored["queued"])["result"]["curves"]["values"], [[1, 5], [2, 6]])
        assert client.result({"method": "describe", "data": {"dataset": stored["dataset"]}})["ids"] == [
            "a",
            "b",
        ]
