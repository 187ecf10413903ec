import base64
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.harness import Served, wait_until
from tests.service.specs import ENDLESS, FAILING, SMALL

SECRET = "whsec_" + base64.b64encode(b"a secret of twenty-four!").decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        calls = self.server.calls.setdefault(self.path, [])
        calls.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
        self.send_response({"/flaky": 500 if len(calls) == 1 else 204, "/moved": 307}.get(self.path, 204))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.calls, host = {}, f"127.0.0.1:{receiver.server_port}"
        threading.Thread(target=receiver.serve_forever).start()
        try:
            with Served(
                tmp_path_factory.mktemp("hooks"), webhook_hosts=host, webhook_secret=SECRET
            ) as service:
                yield service.serve(), f"http://{host}", receiver.calls
        finally:
            receiver.shutdown()


@pytest.mark.parametrize(
    ("spec", "status"), [(SMALL, "succeeded"), (FAILING, "failed"), (ENDLESS, "canceled")]
)
def test_the_reference_library_accepts_the_signature(hooked, spec, status):
    client, url, calls = hooked
    job_id = client.start({**spec, "webhook": f"{url}/{status}"})
    if status == "canceled":
        client.post(f"/v1/jobs/{job_id}/cancel")
    (call,) = wait_until(lambda: calls.get(f"/{status}"))
    event = Webhook(SECRET).verify(*call)
    assert (event["type"], event["data"]["id"]) == (f"job.{status}", job_id)


def test_a_failed_call_is_repeated_even_after_the_job_is_gone(hooked):
    client, url, calls = hooked
    client.start({**SMALL, "webhook": f"{url}/flaky", "retention_seconds": 0.001})
    wait_until(lambda: len(calls.get("/flaky", ())) == 2)
    time.sleep(2.5)
    first, second = calls["/flaky"]
    assert (first[0], first[1]["webhook-id"]) == (second[0], second[1]["webhook-id"])


def test_redirects_are_not_followed(hooked):
    client, url, calls = hooked
    client.start({**SMALL, "webhook": f"{url}/moved"})
    wait_until(lambda: len(calls.get("/moved", ())) >= 2)
    assert "/elsewhere" not in calls


def test_only_allowed_hosts_are_accepted(client, hooked):
    allowing, url, calls = hooked
    others = [
        url.replace("127.0.0.1", "localhost"),
        url.replace("//", "//user@"),
        url.replace("http", "ftp"),
        "nonsense",
    ]
    for service, webhook in [(client, url), *((allowing, other) for other in others)]:
        assert (
            service.submit({**SMALL, "webhook": f"{webhook}/refused"}).json()["errors"][0]["pointer"]
            == "/webhook"
        )
    assert "/refused" not in calls
