"""Celery, configured to carry nothing but the names of parts."""

import ssl
from urllib.parse import parse_qs, urlsplit

from celery import Celery

TASK = "fda.run_part"
LANES = ("fda.jobs", "fda.parts")


def create_celery(redis_url: str) -> Celery:
    celery = Celery("fda", broker=_broker_url(redis_url), set_as_current=False, fixups=[])
    celery.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,  # the sweep publishes again whatever did not arrive
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if redis_url.startswith("rediss:") else None,
        broker_transport_options={
            "queue_order_strategy": "sorted",  # new jobs go before the parts of long ones
            "ack_emulation": False,  # leases do its work, and it costs two synced writes a message
            "socket_connect_timeout": 2,
            "socket_timeout": 10,
        },
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_lost_wait=0.1,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return celery


def _broker_url(redis_url: str) -> str:
    """Kombu spells a Unix socket differently from redis-py."""
    url = urlsplit(redis_url)
    if url.scheme != "unix":
        return redis_url
    return f"redis+socket://{url.netloc}{url.path}?virtual_host={parse_qs(url.query).get('db', ['0'])[0]}"
