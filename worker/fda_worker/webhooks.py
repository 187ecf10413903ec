"""Calling a job's webhook when it ends, signed as in Standard Webhooks (standardwebhooks.com)."""

import base64
import hmac
import threading
import time

import httpx
import orjson
import redis

from fda_worker.logs import log
from fda_worker.record import JobSummary
from fda_worker.settings import Settings
from fda_worker.store import Store

RETRY_SECONDS = (1, 2, 5, 30, 300, 1800, 7200, 21_600, 43_200)


def refusal(webhook: str, settings: Settings) -> str | None:
    """Why this URL may not be called. It is parsed by the library that would call it."""
    try:
        url = httpx.URL(webhook)
        host = url.host
    except httpx.InvalidURL, ValueError:
        return "This is not a URL. Give one such as https://example.org/hook."
    if url.scheme not in ("http", "https") or not host or url.userinfo:
        return "A webhook is an http or https URL, without a user name or password."
    port = url.port or (443 if url.scheme == "https" else 80)
    if not {host, f"{host}:{port}"} & {allowed.lower() for allowed in settings.webhook_hosts}:
        return f"The host {host[:100]!r} is not allowed. The operator can list it in FDA_WEBHOOK_HOSTS."
    return None


class Caller(threading.Thread):
    """Delivers each call at least once: it stays in Redis until the receiver answers 2xx."""

    def __init__(self, store: Store) -> None:
        super().__init__(name="webhooks", daemon=True)
        self._store = store

    def run(self) -> None:
        with httpx.Client(timeout=5, follow_redirects=False) as client:
            while True:
                try:
                    while call := self._store.apply("take_call"):
                        self._attempt(client, call["job"], call["tries"])
                except redis.RedisError:
                    pass
                except Exception:
                    log.exception("webhook caller hit a bug")
                time.sleep(0.25)

    def _attempt(self, client: httpx.Client, record: dict[str, str], tries: int) -> None:
        job, url = JobSummary.from_record(record), record["webhook"]
        delivered = refusal(url, self._store.settings) is None and self._post(client, url, job)
        if delivered or tries > len(RETRY_SECONDS):
            self._store.apply("settle_call", id=job.id)
        else:
            self._store.apply("settle_call", id=job.id, again_in=RETRY_SECONDS[tries - 1])
        log.info("webhook called", job=job.id, delivered=delivered, tries=tries)

    def _post(self, client: httpx.Client, url: str, job: JobSummary) -> bool:
        data = job.document()
        body = orjson.dumps({"type": f"job.{job.status}", "timestamp": data["finished_at"], "data": data})
        message_id, timestamp = f"msg_{job.id}", str(int(time.time()))
        signed = f"{message_id}.{timestamp}.".encode() + body
        signature = base64.b64encode(hmac.digest(self._store.settings.webhook_key, signed, "sha256")).decode()
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{signature}",
        }
        try:
            with client.stream("POST", url, content=body, headers=headers) as reply:  # its body is never read
                return reply.is_success
        except httpx.HTTPError:
            return False
