"""Documents with arrays, as binary: how the service stores them, and how the client sends and gets them.

Format 1 is "FDA", a version byte, the length of a JSON header as four little-endian bytes, the header,
and then every array's bytes, each starting on a multiple of 8. The header is {"tree", "arrays"}: the
document with null for each array, and each array's [path, NumPy type, shape] in the order stored.
"""

import struct
from math import prod
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

FORMAT = 1
MEDIA_TYPE = "application/vnd.fda.packed"
_KINDS = ("<f8", "<i8", "<i4")
_PREFIX = struct.Struct("<3sBI")

Document = dict[str, Any]
Packed = bytes | bytearray | NDArray[np.uint8]
_Path = tuple[str | int, ...]


def pack(document: Document) -> bytes:
    arrays: list[tuple[_Path, np.ndarray]] = []

    def strip(node: Any, path: _Path) -> Any:
        if isinstance(node, np.ndarray):
            arrays.append((path, np.ascontiguousarray(node)))
            return None
        if isinstance(node, dict):
            return {name: strip(child, (*path, name)) for name, child in node.items()}
        if isinstance(node, list) and node and isinstance(node[0], dict | np.ndarray):
            return [strip(child, (*path, index)) for index, child in enumerate(node)]
        return node

    tree = strip(document, ())
    header = orjson.dumps(
        {"tree": tree, "arrays": [(path, array.dtype.str, array.shape) for path, array in arrays]},
        option=orjson.OPT_SERIALIZE_NUMPY,
    )
    pieces: list[bytes | memoryview] = [
        _PREFIX.pack(b"FDA", FORMAT, len(header)),
        header,
        bytes(-len(header) % 8),
    ]
    for _, array in arrays:
        pieces += [array.data, bytes(-array.nbytes % 8)]
    return b"".join(pieces)


def text_length(packed: bytes) -> int:
    """Of the header."""
    return int.from_bytes(packed[4 : _PREFIX.size], "little")


def unpack(packed: Packed) -> Document:
    """The arrays are views of `packed`. Anything malformed is a ValueError."""
    view = packed.data if isinstance(packed, np.ndarray) else memoryview(packed)
    try:
        magic, version, length = _PREFIX.unpack_from(view)
        if (magic, version) != (b"FDA", FORMAT):
            raise ValueError(f"these bytes are not in format {FORMAT}")
        offset = _PREFIX.size + length
        header = orjson.loads(view[_PREFIX.size : offset])
        document: Document = header["tree"]
        for (*parents, last), kind, shape in header["arrays"]:
            offset += -offset % 8
            node = document
            for step in parents:
                node = node[step]
            if kind not in _KINDS or min(shape, default=0) < 0 or max(shape, default=0) > len(view):
                raise ValueError("an array has an impossible type or shape")
            node[last] = np.frombuffer(view, kind, prod(shape), offset).reshape(shape)
            offset += node[last].nbytes
    except (struct.error, LookupError, TypeError, OverflowError) as error:
        raise ValueError("these bytes are not a packed document") from error
    return document
