import asyncio
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fda_client import AsyncClient, Client, FdaError, FdaWarning
from fda_client.packing import MEDIA_TYPE, pack
from tests.harness import FDA, encode, free_port, wait_until
from tests.service.specs import ENDLESS, FAILING, SMALL

T = np.linspace(0, 2, 50)
VALUES = np.arange(1.0, 31)[:, None] * T**2
IDS = [f"c{row}" for row in range(30)]
FRAME = pd.DataFrame(VALUES, IDS, T)
QUADRATIC = {"type": "polynomial", "size": 3}


@pytest.fixture
def fda(client):
    with Client(str(client.base_url)) as own:
        yield own


def long_frame():
    return FRAME.rename_axis("id").reset_index().melt("id", var_name="t").astype({"t": float})


@pytest.mark.parametrize("form", ["arrays", "lists", "rows", "columns", "long", "polars", "path"])
def test_every_form_of_data_gives_the_same_curves_and_leaves_no_upload(fda, tmp_path, form):
    FRAME.to_csv(tmp_path / "file.csv")
    data = {
        "arrays": {"t": T, "values": np.asfortranarray(VALUES), "ids": np.array(IDS)},
        "lists": {"t": T.tolist(), "values": list(VALUES), "ids": FRAME.index},
        "rows": FRAME,
        "columns": FRAME.T,
        "long": long_frame().sample(frac=1, random_state=1),
        "polars": pl.from_pandas(long_frame()),
        "path": tmp_path / "file.csv",
    }[form]
    before = len(fda.datasets(1000))
    found = fda.run(method="evaluate", data=data)
    assert (found.ids, len(fda.datasets(1000))) == (IDS, before)
    assert_array_equal(found.curves, VALUES)


def test_curves_can_be_evaluated_framed_pickled_and_sent_back(fda):
    curves = fda.run(method="smooth", data=FRAME, basis=QUADRATIC).curves
    before = fda.jobs(limit=1)[0].id
    assert_allclose(curves([0.5, 1.5])[2], [0.75, 6.75])
    assert_allclose(pickle.loads(pickle.dumps(curves))(1.0, derivative=1), 2 * np.arange(1, 31))
    pd.testing.assert_frame_equal(curves.to_frame(T), FRAME, check_names=False)
    assert curves.to_frame(3, library="polars").columns == ["id", "0.0", "1.0", "2.0"]
    assert fda.jobs(limit=1)[0].id == before
    assert_allclose(fda.run(method="describe", data=curves).norms.sup, 4 * np.arange(1, 31))


def test_series_are_matched_by_their_index_and_jobs_chain(fda):
    response = fda.submit(
        method="smooth", data=fda.upload({"t": T, "values": VALUES, "ids": IDS}), basis=QUADRATIC
    )
    size = pd.Series(np.arange(1, 31), IDS).sample(frac=1, random_state=1)
    terms = {"size": {"type": "scalar", "covariate": size, "basis": QUADRATIC}}
    model = fda.run(method="regression", response={"data": response}, terms=terms, intercept=False, grid=T)
    assert_allclose(model.terms.size.effect.values[0], T**2, atol=1e-12)
    assert model.terms["size"].lambda_ == 0


def test_a_frame_keeps_an_unnamed_index_of_numeric_ids(fda):
    dataset = fda.upload(pd.DataFrame([[5, 3, 4], [6, 1, 9]], [205, 101], [0, 0.5, 1]))
    assert dataset.preview.ids == ["205", "101"]
    fda.delete(dataset)


def test_a_series_out_of_its_frames_order_is_refused(fda):
    frame = pd.DataFrame([[5, 3, 4], [6, 1, 9], [2, 2, 7]], columns=[0, 0.5, 1])
    terms = {"dose": {"type": "scalar", "covariate": pd.Series([1.0, 2, 4])[::-1]}}
    with pytest.raises(FdaError, match="another order"):
        fda.run(method="regression", response={"data": frame}, terms=terms)


def test_what_is_no_file_is_refused(fda):
    with pytest.raises(FdaError, match="not int"):
        fda.run(method="fpca", data={"file": 3})


def test_a_download_takes_a_numpy_count_as_its_grid(fda):
    job = fda.follow(fda.submit(method="smooth", data="example:gait_hip"))
    assert fda.download(job, grid=np.int64(5)) == fda.download(job, grid=5)


def test_errors_and_warnings_are_the_services(fda):
    with pytest.raises(FdaError, match="Did you mean 'basis'") as refused:
        fda.run(SMALL, basys={})
    assert (refused.value.status, refused.value.errors[0]["pointer"]) == (422, "/basys")
    with pytest.raises(FdaError, match="Add a penalty"):
        fda.run(FAILING)
    with pytest.warns(FdaWarning) as caught:
        fda.run(method="evaluate", data={"t": T, "values": np.ma.masked_greater(VALUES, 110)})
    assert ("gaps" in str(caught[0].message), caught[0].filename) == (True, __file__)
    with pytest.raises(FdaError, match="cannot be reached"):
        Client(f"http://127.0.0.1:{free_port()}", patience=0.2).jobs()


@pytest.mark.parametrize("values", [[[1.0, np.inf]], np.array([[1, np.inf]]), np.full((600, 2), np.inf)])
def test_infinity_is_never_taken_for_a_missing_point(fda, values):
    with pytest.raises(FdaError, match=r"data\.values\.0\."):
        fda.run(method="evaluate", data={"t": [0, 1], "values": values})


def test_binary_specs_are_checked_like_json(client):
    def send(body):
        return client.post("/v1/jobs", content=body, headers={"Content-Type": MEDIA_TYPE}).status_code

    arrays = [np.array([np.nan, 1]), np.zeros((0, 3)), np.ones((2, 2, 2)), np.array([-1, 2]), np.array(["a"])]
    for array in arrays:
        for name in ("method", "data", "basis", "weights", "select", "seed", "transform", "grid"):
            assert send(pack({**SMALL, name: array})) == 422
        for name in ("type", "breaks", "size"):
            assert send(pack({**SMALL, "basis": {"type": "bspline", "size": 9, name: array}})) == 422
    whole = pack({**SMALL, "weights": np.ones(4)})
    assert {send(whole[:length]) for length in range(0, len(whole), 7)} == {422}
    assert send(whole) == 202


def test_a_lost_reply_is_retried_without_a_second_job(client):
    class Flaky(BaseHTTPRequestHandler):
        calls = 0

        def do_POST(self):
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            reply = client.post(
                self.path, content=self.rfile.read(int(headers["Content-Length"])), headers=headers
            )
            Flaky.calls += 1
            if Flaky.calls > 1:  # the first connection just closes
                self.send_response(503 if Flaky.calls == 2 else reply.status_code)
                self.send_header("Content-Type", reply.headers["content-type"])
                self.end_headers()
                self.wfile.write(reply.content)

    before = client.metric("fda_jobs_accepted_total")
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            assert Client(f"http://127.0.0.1:{proxy.server_port}").run(SMALL).ids == ["private-id"]
        finally:
            proxy.shutdown()
    assert (Flaky.calls, client.metric("fda_jobs_accepted_total")) == (3, before + 1)


def test_the_async_client_runs_many_and_cancels_with_its_task(client):
    async def main():
        async with AsyncClient(str(client.base_url)) as fda:
            results = await asyncio.gather(*(fda.run(method="describe", data=FRAME * k) for k in range(1, 6)))
            for seconds in (0.3, 1.5):
                with pytest.raises(TimeoutError):
                    await asyncio.wait_for(fda.run(ENDLESS), seconds)
            return results, await fda.jobs(limit=2)

    results, latest = asyncio.run(main())
    assert [each.norms.sup[0] for each in results] == [4, 8, 12, 16, 20]
    assert [(job.method, job.status) for job in latest] == [("regression", "canceled")] * 2


@pytest.mark.parametrize("through", ["client", "command"])
def test_ctrl_c_cancels_the_job(client, tmp_path, through):
    (path := tmp_path / "spec.json").write_bytes(encode(ENDLESS))
    program = (
        f"import json, fda_client; fda_client.Client().run(json.load(open({str(path)!r})), progress=True)"
    )
    command = [sys.executable, "-c", program] if through == "client" else [FDA, "submit", path]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, env={"FDA_URL": str(client.base_url)}, stderr=subprocess.PIPE, preexec_fn=default
    ) as process:
        try:
            newest = lambda: client.get("/v1/jobs?status=running&limit=1").json()["items"]  # noqa: E731
            job = wait_until(lambda: (jobs := newest()) and jobs[0]["compute_seconds"] > 3 and jobs[0])
        finally:
            process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=20)[1].decode()
    assert client.job(job["id"])["status"] == "canceled"
    assert ("/500M" if through == "client" else "is canceled") in errors


def test_a_notebook_shows_a_plot_inline(fda, tmp_path):
    result = fda.run(SMALL)
    assert fda.plot(result)._repr_mimebundle_()["image/svg+xml"].startswith("<svg")
    saved = fda.plot(result, "curves", tmp_path / "curves.PNG")
    assert saved._repr_mimebundle_() == {"image/png": (tmp_path / "curves.PNG").read_bytes()}


def test_the_commands_take_a_file_to_a_result(client, tmp_path):
    def fda(*words, fails=False):
        environment = os.environ | {"FDA_URL": str(client.base_url)}
        done = subprocess.run([FDA, *words], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == fails, done.stderr
        return done.stderr if fails else done.stdout

    FRAME.rename({"c0": "\x1b[31mred"}).to_csv(tmp_path / "curves.csv", sep=";", decimal=",")
    (tmp_path / "spec.json").write_text(
        json.dumps({"method": "fpca", "data": {"file": "curves.csv"}, "seed": 1})
    )
    shown = fda("upload", "curves.csv")
    assert ("30 curves of 50 points" in shown, "\x1b" in shown) == (True, False)
    assert "explained" in fda("submit", "spec.json")
    job = json.loads(fda("submit", "spec.json", "--json"))
    assert (
        job["result"] == json.loads(fda("run", "spec.json"))["result"] == json.loads(fda("result", job["id"]))
    )
    assert job["id"] in fda("jobs").splitlines()[1]
    fda("result", job["id"], "scores", "-o", "scores.csv")
    assert pd.read_csv(tmp_path / "scores.csv").shape == (30, 2)

    assert fda("plot", job["id"]).startswith("modes ")
    assert fda("plot", job["id"], "scree").startswith("<svg")
    fda("plot", job["id"], "-o", "modes.json")
    assert "vega-lite" in json.loads((tmp_path / "modes.json").read_text())["$schema"]
    assert "Did you mean 'scores'" in fda("plot", job["id"], "score", fails=True)

    (tmp_path / "endless.json").write_bytes(encode(ENDLESS))
    endless = fda("submit", "endless.json", "--no-wait").strip()
    assert "canceled" in fda("cancel", endless)
    assert "canceled" in fda("result", endless, fails=True)
    (tmp_path / "curves.csv").write_text("day,1,2,3\n1,5,3,4\n2,6,1,9\n")
    assert "--layout=rows" in fda("upload", "curves.csv", fails=True)
    assert '"layout"' in fda("run", "spec.json", fails=True)
    assert "No such file" in fda("upload", "absent.csv", fails=True)
