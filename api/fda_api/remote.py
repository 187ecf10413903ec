"""The `fda` commands that talk to a running service."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

if TYPE_CHECKING:
    from fda_client import Client

app = typer.Typer()

Url = Annotated[str, typer.Option(envvar="FDA_URL", help="The service. Its key, if any, is FDA_API_KEY.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a summary.")]
JobId = Annotated[str, typer.Argument(metavar="JOB")]
Text = Annotated[str | None, typer.Option(show_default=False)]

_URL = "http://127.0.0.1:8000"


def stop(message: str) -> NoReturn:
    typer.echo(f"fda: {message}", err=True)
    raise typer.Exit(1)


@contextmanager
def _client(url: str) -> Iterator[Client]:
    from fda_api.summaries import as_flags, printable
    from fda_client import Client, FdaError

    try:
        with Client(url) as client:
            yield client
    except FdaError as error:
        stop(printable(as_flags(str(error))))
    except BrokenPipeError:
        raise
    except OSError as error:
        stop(f"{error.filename}: {error.strerror}.")


def _print_json(document: object) -> None:
    import orjson

    sys.stdout.buffer.write(
        orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    )


@app.command()
def upload(
    file: Path,
    layout: Annotated[Literal["rows", "columns", "long", "table"] | None, typer.Option()] = None,
    id: Annotated[str | None, typer.Option(help="The column of ids.")] = None,
    t: Annotated[str | None, typer.Option("--t", help="The column of t.")] = None,
    value: Annotated[str | None, typer.Option(help="The value columns, separated by commas.")] = None,
    sheet: Text = None,
    skip: Annotated[int | None, typer.Option(help="The lines above the header.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option()] = None,
    dates: Annotated[Literal["dmy", "mdy"] | None, typer.Option()] = None,
    origin: Annotated[str | None, typer.Option(help="The date at which t is 0.")] = None,
    unit: Annotated[Literal["days", "hours", "minutes", "seconds"] | None, typer.Option()] = None,
    as_json: AsJson = False,
    url: Url = _URL,
) -> None:
    """Store a file as a dataset, and show how it was read."""
    from fda_api.summaries import dataset_summary

    columns = {"layout": layout, "id": id, "t": t, "value": value, "sheet": sheet, "skip": skip}
    with _client(url) as client:
        dataset = client.upload(
            file, **columns, decimal=decimal, dates=dates, origin=origin, unit=unit
        ).document
    _print_json(dataset) if as_json else typer.echo(dataset_summary(dataset))


@app.command()
def submit(
    spec: Annotated[typer.FileBinaryRead, typer.Argument(help="A JSON file, or - for standard input.")],
    wait: Annotated[
        bool, typer.Option(help="With --no-wait, print the job's id and leave it running.")
    ] = True,
    as_json: AsJson = False,
    url: Url = _URL,
) -> None:
    """Run a job on the service. Any {"file": path} in it is uploaded; Ctrl-C cancels it."""
    import json

    from fda_api.summaries import job_summary, printable

    try:
        document = json.loads(spec.read(), parse_constant=str)
    except ValueError as error:
        stop(f"{spec.name} is not valid JSON: {error}.")
    if not isinstance(document, dict):
        stop(f'{spec.name} must hold a JSON object, such as {{"method": "smooth", "data": …}}.')
    with _client(url) as client:
        job = client.submit(document)
        if not wait:
            return _print_json(job.document) if as_json else typer.echo(job["id"])
        try:
            job = client.follow(job)
        except KeyboardInterrupt:
            typer.echo(f"fda: {job['id']} is {client.cancel(job)['status']}.", err=True)
            raise typer.Exit(130) from None
    _print_json(job.document) if as_json else typer.echo(job_summary(job.document))
    if job["status"] != "succeeded":
        stop(printable(job["error"]["detail"]) if job.document["error"] else "The job was canceled.")
    return None


@app.command()
def jobs(
    status: Text = None, method: Text = None, limit: int = 20, as_json: AsJson = False, url: Url = _URL
) -> None:
    """List your jobs, newest first."""
    from fda_api.summaries import job_table

    with _client(url) as client:
        found = [job.document for job in client.jobs(status, method, limit)]
    _print_json(found) if as_json else typer.echo(job_table(found))


@app.command()
def result(
    job: JobId,
    path: Annotated[str, typer.Argument(help="A part of the result, such as scores.")] = "",
    format: Annotated[
        Literal["json", "csv"] | None, typer.Option(help="[default: json, or by --output]")
    ] = None,
    grid: Annotated[str | None, typer.Option(help="Sample curves: a count, or points with commas.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    url: Url = _URL,
) -> None:
    """Print a job's result, waiting for it if need be."""
    format = format or ("csv" if output and output.suffix.lower() == ".csv" and not as_json else "json")
    with _client(url) as client:
        client.follow(job)
        content = client.download(job, path, format=format, grid=grid)
        content += b"\n" if format == "json" else b""
        output.write_bytes(content) if output else sys.stdout.buffer.write(content)


@app.command()
def plot(
    job: JobId,
    name: Annotated[str | None, typer.Argument(help="By default the first.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .png, .svg or .json file.")] = None,
    url: Url = _URL,
) -> None:
    """Save one of a job's plots, or print it as SVG. With only the job, list them."""
    with _client(url) as client:
        client.follow(job)
        if name is None and output is None:
            typer.echo("\n".join(f"{name:16}{title}" for name, title in client.plots(job).items()))
        elif output:
            client.plot(job, name, output)
        else:
            sys.stdout.buffer.write(client.plot(job, name).content)


@app.command()
def cancel(job: JobId, as_json: AsJson = False, url: Url = _URL) -> None:
    """Stop a job."""
    with _client(url) as client:
        stopped = client.cancel(job).document
    _print_json(stopped) if as_json else typer.echo(f"{stopped['id']} is {stopped['status']}.")
