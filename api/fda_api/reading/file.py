"""Reading a whole file."""

import numpy as np
import pyarrow as pa
from bs4.dammit import UnicodeDammit
from pydantic import ValidationError

from fda_api.inflating import inflate
from fda_api.reading import formats
from fda_api.reading.delimited import from_text
from fda_api.reading.layouts import build_dataset
from fda_api.reading.options import ReadOptions, unreadable
from fda_api.reading.table import Table
from fda_client.packing import unpack
from fda_engine.errors import InputError
from fda_methods.datasets import stored_curves
from fda_methods.documents import Document
from fda_methods.inputs import references
from fda_methods.problems import ProblemError
from fda_methods.runner import read_json
from fda_methods.schema import RECEIVED, checked_size
from fda_methods.validation import explain
from fda_methods.vocabulary.data import INLINE_DATA
from fda_methods.vocabulary.observations import Ragged


def read_dataset(content: bytes, options: ReadOptions, most_bytes: int) -> Document:
    """The format is told by the content, never by a name. `most_bytes` bounds what it may inflate to.

    Each form of the file is let go once the next exists, which halves the memory that a large one takes.
    """
    if content.startswith(b"\x1f\x8b"):
        content = inflate(content, most_bytes)
    if content.startswith(b"FDA\x01"):
        try:
            packed = unpack(content)
        except ValueError as error:
            raise unreadable(f"This cannot be unpacked: {error}.") from None
        if isinstance(packed, dict) and "data" in packed:
            return _from_data_form(packed["data"])
        sheet = formats.from_frame(packed)
    elif content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        sheet = formats.from_parquet(content, most_bytes)
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheet = formats.from_workbook(content, options, most_bytes)
    else:
        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        del content
        content = text.encode()
        del text
        if content[:1000].lstrip().startswith((b"{", b"[{", b"[[", b"[\n", b"[\r", b"[ ")):
            return _from_data_form(read_json(content))
        sheet = from_text(content, options)
    del content
    table = Table.of(sheet, options)
    del sheet
    pa.default_memory_pool().release_unused()
    document = build_dataset(table, options)
    for curves in document["dimensions"].values():
        try:
            checked_size(curves["t"]), checked_size(curves["values"])
        except ValueError as error:
            raise unreadable(str(error)) from None
        if np.isnan(curves["values"]).all():
            raise unreadable(
                "A set of curves in this file has no values at all. Choose the columns with ?value=."
            )
    return document


def _from_data_form(given: object) -> Document:
    try:
        data = INLINE_DATA.validate_python(given, context=RECEIVED)
        for field, _ in references(data):
            raise InputError("An upload must hold its curves, not refer to others.", *field)
        roster, contents = data.read()
    except ValidationError as error:
        raise ProblemError.invalid(explain(error, given)) from None
    except InputError as error:
        raise ProblemError.of(error) from None
    dimensions = contents if isinstance(contents, dict) else {"value": contents}
    return {
        "layout": "long" if any(isinstance(each, Ragged) for each in dimensions.values()) else "rows",
        "ids": roster.ids,
        "generated_ids": roster.generated,
        "dimensions": {name: stored_curves(content) for name, content in dimensions.items()},
        "columns": {},
    }
