"""The `fda` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fda_api import remote
from fda_api.remote import stop

if TYPE_CHECKING:
    import socket

    from fda_worker.settings import Settings

app = typer.Typer(
    help="Functional data analysis over HTTP. Settings are FDA_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

app.add_typer(remote.app)

Host = Annotated[str, typer.Option(envvar="FDA_HOST", help="Any but a loopback address needs FDA_API_KEYS.")]
Port = Annotated[int, typer.Option(envvar="FDA_PORT", min=0, max=65535)]
Workers = Annotated[
    int | None,
    typer.Option(envvar="FDA_WORKERS", min=1, help="Worker processes. [default: one for each core]"),
]


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
    data_dir: Annotated[Path, typer.Option(envvar="FDA_DATA_DIR", help="Where jobs are kept.")] = Path(
        "fda-data"
    ),
) -> None:
    """Run the API, the workers and a private Redis."""
    from fda_api.supervisor import StartError, supervise

    try:
        supervise(_listen(host, port, _settings()), workers or _cores(), data_dir)
    except (StartError, OSError) as error:
        stop(str(error))


@app.command()
def api(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    descriptor: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the API alone, against FDA_REDIS_URL."""
    import socket

    settings = _settings()
    listener = _listen(host, port, settings) if descriptor is None else socket.socket(fileno=descriptor)
    from fda_api.app import run_api

    run_api(settings, listener)


@app.command()
def worker(workers: Workers = None) -> None:
    """Run workers alone, against FDA_REDIS_URL."""
    settings = _settings()
    from fda_worker.main import run_worker

    raise typer.Exit(run_worker(settings, workers or _cores()))


@app.command()
def run(
    spec: Annotated[typer.FileBinaryRead, typer.Argument(help="A JSON file, or - for standard input.")],
) -> None:
    """Run one job in this process, with no server, and print it as JSON."""
    gc.disable()  # collecting during the imports, and at the exit, takes longer than most jobs
    from fda_api.local import run_here
    from fda_methods.documents import to_document, to_json
    from fda_methods.problems import ProblemError

    gc.freeze()
    gc.enable()
    try:
        sys.stdout.buffer.write(to_json(run_here(spec.read())) + b"\n")
    except ProblemError as error:
        sys.stdout.buffer.write(to_json(to_document(error.problem)) + b"\n")
        stop(str(error))


def _settings() -> Settings:
    from pydantic import ValidationError

    from fda_worker.logs import configure_logging
    from fda_worker.settings import Settings

    configure_logging()
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"FDA_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        stop(f"{name}{first['msg'].removeprefix('Value error, ')}.")


def _listen(host: str, port: int, settings: Settings) -> socket.socket:
    import socket
    from ipaddress import ip_address

    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not settings.api_keys and not ip_address(address[0]).is_loopback:
            stop(
                f"{host} can be reached from other machines. Set FDA_API_KEYS=owner:secret, or use 127.0.0.1."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        stop(f"Cannot listen on {host} port {port}: {error.strerror}. Choose another --host or --port.")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
