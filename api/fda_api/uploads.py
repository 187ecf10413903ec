"""Storing an upload. This runs outside the API's process, which never imports the file readers."""

from fda_api.reading.options import ReadOptions
from fda_client.packing import pack
from fda_methods.datasets import Dataset
from fda_methods.documents import Document, to_document, to_json
from fda_methods.problems import ProblemError, size
from fda_worker.settings import LARGEST_VALUE


def prepare_upload(content: bytes, options: ReadOptions, most_bytes: int) -> tuple[bytes, str]:
    """The dataset packed, and its summary as JSON."""
    from fda_api.reading.file import read_dataset

    document = read_dataset(content, options, most_bytes)
    if len(packed := pack(document)) > LARGEST_VALUE:
        raise ProblemError(
            413, "too-large", f"A dataset may take {size(LARGEST_VALUE)} as binary. Split the file."
        )
    return packed, to_json(summary_of(document)).decode()


def summary_of(dataset: Document) -> Document:
    summary = Dataset(dataset).summary()
    return to_document(summary) | {
        "domain": summary.domain,
        "time": summary.time and to_document(summary.time),
    }
