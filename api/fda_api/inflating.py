"""Holding a body or a file to the size limit, compressed or not."""

import gzip
import io
import zlib

from fda_methods.problems import ProblemError, size


def check_length(length: int, most_bytes: int) -> None:
    if length > most_bytes:
        detail = (
            f"Uncompressed, this is over the limit of {size(most_bytes)} (FDA_MAX_BODY_BYTES). "
            "Send fewer curves or digits."
        )
        raise ProblemError(413, "too-large", detail)


def inflate(compressed: bytes, most_bytes: int) -> bytes:
    inflated = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(compressed)) as file:
            while chunk := file.read(1 << 20):
                inflated.write(chunk)
                check_length(inflated.tell(), most_bytes)
    except OSError, EOFError, zlib.error:
        raise ProblemError(
            400, "invalid-gzip", "This gzip is damaged or cut short. Compress it again."
        ) from None
    return inflated.getvalue()
