"""`fda serve`: keep a private Redis, a worker and the API running, and stop them together."""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import redis

from fda_worker.logs import log

_PR_SET_PDEATHSIG = 1


class StartError(Exception):
    pass


class _Child:
    def __init__(self, name: str, command: Sequence[str], keep: Sequence[int], patience: float) -> None:
        self._name, self._command, self._keep, self._patience = name, command, keep, patience
        self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        # In its own session it misses the terminal's Ctrl-C, so the parts can be stopped in order.
        self.process = subprocess.Popen(
            self._command, pass_fds=self._keep, start_new_session=True, preexec_fn=_die_with_parent
        )

    def keep_alive(self) -> None:
        if self.process.poll() is not None and time.monotonic() - self._started > 1:
            log.warning("restarting", part=self._name, status=self.process.returncode)
            self._start()

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(self._patience)
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def supervise(listener: socket.socket, workers: int, data_dir: Path) -> None:
    """Run until SIGINT, SIGTERM or SIGHUP."""
    stopping: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: stopping.append(received))

    with ExitStack() as stack:
        data_dir = data_dir.resolve()
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = _lock(data_dir, stack)
        path = data_dir / "redis.sock"
        # A socket's path is short, and goes in a URL.
        if len(bytes(path)) > 100 or quote(str(path)) != str(path):
            path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fda-"))) / "redis.sock"
        os.environ["FDA_REDIS_URL"] = f"unix://{path}"

        def start(name: str, command: Sequence[str], keep: Sequence[int], patience: float) -> _Child:
            child = _Child(name, command, keep, patience)
            stack.callback(child.stop)
            return child

        # Redis holds the lock too, so the folder is not free until it has really gone.
        store = start("redis", _redis_command(data_dir, path), [lock], patience=30)
        client = redis.Redis.from_url(os.environ["FDA_REDIS_URL"], socket_timeout=1)
        while not stopping and not _succeeds(client.ping):
            if store.process.poll() is not None:
                raise StartError(f"Redis could not start on {data_dir}. Its own message is above.")
            time.sleep(0.01)

        command = [sys.executable, "-P", "-m", "fda_api"]
        children = [
            store,
            start("worker", [*command, "worker", f"--workers={workers}"], [], patience=5),
            start(
                "api", [*command, "api", f"--descriptor={listener.fileno()}"], [listener.fileno()], patience=3
            ),
        ]
        announced = False
        while not stopping:
            for child in children:
                child.keep_alive()
            if not announced and (announced := _succeeds(lambda: client.zcard("fda:workers"))):
                host, port = listener.getsockname()[:2]
                url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
                print(f"fda-service is at {url} (manual: {url}/docs). Ctrl-C stops it.", flush=True)
            time.sleep(0.05)


def _lock(data_dir: Path, stack: ExitStack) -> int:
    file = stack.enter_context((data_dir / "lock").open("a"))
    for _ in range(20):  # a service that was just killed takes a moment to let go
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file.fileno()
        time.sleep(0.05)
    raise StartError(
        f"The data folder {data_dir} is in use by another fda serve. Stop it, or choose --data-dir."
    )


def _redis_command(data_dir: Path, socket_path: Path) -> list[str]:
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        raise StartError(
            "There is no redis-server or valkey-server on PATH. Install one, for example with "
            "`apt install redis-server`, `brew install redis` or `conda install -c conda-forge redis-server`."
        )
    options = {
        "port": 0,
        "unixsocket": socket_path,
        "unixsocketperm": 700,
        "dir": data_dir,
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "auto-aof-rewrite-min-size": "1gb",  # a rewrite competes with the workers for a core
        "maxmemory-policy": "noeviction",
        "loglevel": "warning",
    }
    return [program, *(word for name, value in options.items() for word in (f"--{name}", str(value)))]


def _succeeds(call: Callable[[], object]) -> bool:
    try:
        return bool(call())
    except redis.RedisError:
        return False
