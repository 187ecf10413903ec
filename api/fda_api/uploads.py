"""Storing an upload. This runs outside the API's process, which never imports the file readers."""

from pathlib import Path

from fda_api.reading.options import ReadOptions
from fda_client.packing import pack
from fda_methods.datasets import Dataset
from fda_methods.documents import Document, to_document, to_json
from fda_methods.problems import ProblemError, size
from fda_worker.holdings import Holdings, Record, new_id
from fda_worker.settings import LARGEST_VALUE, Settings
from fda_worker.store import shared_store


def store_upload(path: Path, options: ReadOptions, key: str | None, owner: str, settings: Settings) -> Record:
    from fda_api.reading.file import read_dataset

    holdings = Holdings(shared_store(settings), owner)
    idempotency = (
        holdings.idempotency("dataset", key, options.model_dump_json().encode(), path.read_bytes())
        if key
        else {}
    )
    if earlier := holdings.recall(idempotency):
        return earlier
    document = read_dataset(path.read_bytes(), options, settings.max_body_bytes)
    summary, packed = to_json(summary_of(document)).decode(), pack(document)
    del document
    if len(packed) > LARGEST_VALUE:
        raise ProblemError(
            413, "too-large", f"A dataset may take {size(LARGEST_VALUE)} as binary. Split the file."
        )
    return holdings.create("dataset", new_id("dataset"), {"summary": summary, **idempotency}, packed)


def summary_of(dataset: Document) -> Document:
    summary = Dataset(dataset).summary()
    return to_document(summary) | {
        "domain": summary.domain,
        "time": summary.time and to_document(summary.time),
    }
