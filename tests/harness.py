"""Real processes for tests and benchmarks: `fda serve`, or Redis, APIs and workers one by one."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import orjson
import psutil
import redis

FDA = str(Path(sys.executable).with_name("fda"))
ENDED = ("succeeded", "failed", "canceled")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=30, every=0.02):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(every)


def encode(spec):
    return orjson.dumps(spec, option=orjson.OPT_SERIALIZE_NUMPY)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Client(httpx.Client):
    def __init__(self, port, secret=None):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=90, trust_env=False)
        self.port = port

    def submit(self, spec, wait=0, headers=(), **params):
        headers = {"Content-Type": "application/json", "Prefer": f"wait={wait}", **dict(headers)}
        return self.post("/v1/jobs", content=encode(spec), headers=headers, params=params)

    def start(self, spec):
        reply = self.submit(spec)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def job(self, job_id, wait=0):
        return self.get(f"/v1/jobs/{job_id}", headers={"Prefer": f"wait={wait}"}).json()

    def ended(self, job_id, seconds=120):
        return wait_until(lambda: (job := self.job(job_id, 5))["status"] in ENDED and job, seconds)

    def result(self, spec):
        job = self.submit(spec, wait=60).json()
        assert job["status"] == "succeeded", job
        return job["result"]

    def ready(self):
        wait_until(lambda: self.get("/readyz").status_code == 200, 120)  # a first start compiles the loops
        return self

    def metric(self, name):
        lines = self.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))


class Processes:
    """Starts programs with their output in one log, and ends exactly those and their descendants."""

    def __init__(self, folder, **settings):
        self.folder, self.log = Path(folder), Path(folder) / "log"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("FDA_")}
        self.environment |= _variables(settings)
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            self.kill(process)

    def start(self, *command, **settings):
        with self.log.open("a") as log:
            process = psutil.Popen(
                list(map(str, command)),
                env=self.environment | _variables(settings),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.started.append(process)
        return process

    @staticmethod
    def family(process):
        with suppress(psutil.NoSuchProcess):
            return [process, *process.children(recursive=True)]
        return []

    def kill(self, process):
        family = self.family(process)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        wait_until(lambda: not any(map(alive, family)))


class Served(Processes):
    """`fda serve`."""

    def serve(self, workers=2, secret=None, program=FDA, **settings):
        port = free_port()
        options = ["--port", port, "--workers", workers, "--data-dir", self.folder / "data"]
        self.supervisor = self.start(program, "serve", *options, **settings)
        client = Client(port, secret).ready()
        self.redis = redis.Redis.from_url(self.part("api").environ()["FDA_REDIS_URL"])
        return client

    def part(self, name):
        """The supervisor's "redis", "worker" or "api"."""

        def role(child):
            words = child.cmdline()
            return words[words.index("fda_api") + 1] if "fda_api" in words else "redis"

        return next(child for child in self.supervisor.children() if alive(child) and role(child) == name)

    def pool(self):
        return self.part("worker").children()


class Cluster(Processes):
    """Redis on a loopback port, with any number of APIs and workers, as under Docker Compose."""

    def __init__(self, folder, **settings):
        self.redis_port = free_port()
        super().__init__(folder, redis_url=f"redis://127.0.0.1:{self.redis_port}/0", **settings)
        self.redis = redis.Redis.from_url(self.environment["FDA_REDIS_URL"])

    def start_redis(self):
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        options = ["--bind", "127.0.0.1", "--port", self.redis_port, "--dir", self.folder, "--save", ""]
        process = self.start(program, *options, "--appendonly", "yes", "--appendfsync", "always")
        wait_until(self.redis.ping)
        return process

    def start_worker(self, processes=1, **settings):
        return self.start(FDA, "worker", "--workers", processes, **settings)

    def start_api(self, port=None, secret=None, **settings):
        client = Client(port or free_port(), secret)
        process = self.start(FDA, "api", "--port", client.port, **settings)
        wait_until(lambda: client.get("/healthz").status_code == 200)
        return process, client


def _variables(settings):
    return {f"FDA_{name.upper()}": str(value) for name, value in settings.items()}
