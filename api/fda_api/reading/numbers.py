"""Numbers in text cells, with one decimal mark for the whole file."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fda_api.reading.options import ambiguous
from fda_engine.arrays import Array, Mask

MISSING = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", ".", "-", "–", "—", "?"]
_OTHER = {".": ",", ",": "."}
_SPACES = " '\u00a0\u202f\u2009"


def _plain(mark: str) -> str:
    return rf"^[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$"


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9][0-9]{{0,2}}([{_OTHER[mark]}{_SPACES}][0-9]{{3}})+([{mark}][0-9]*)?$"


def _matches(cells: pa.StringArray, pattern: str) -> Mask:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def read_numbers(cells: pa.StringArray, mark: str | None, delimiter: str | None) -> tuple[Array, Mask, str]:
    """Each cell's number or NaN, whether it is instead some text, and the decimal mark."""
    plain = _matches(cells, _plain("."))
    others = pc.replace_substring(cells.filter(~plain), "−", "-")
    mark = mark or _decimal_mark(cells, plain, others, delimiter)
    if mark == ",":
        plain[:] = False
        others = pc.replace_substring(cells, "−", "-")

    numbers, is_text = np.full(len(cells), np.nan), np.zeros(len(cells), dtype=bool)
    numbers[plain] = _cast(cells, plain)
    rest = np.full(len(others), np.nan)
    if (local := _matches(others, _plain(mark))).any():
        rest[local] = _cast(pc.replace_substring(others, ",", "."), local)
    if (grouped := ~local & _matches(others, _grouped(mark))).any():
        bare = pc.replace_substring_regex(others, f"[{_OTHER[mark]}{_SPACES}]", "")
        rest[grouped] = _cast(pc.replace_substring(bare, ",", "."), grouped)
    numbers[~plain] = rest
    missing = pc.is_in(pc.utf8_lower(others), pa.array(MISSING)).to_numpy(zero_copy_only=False)
    is_text[~plain] = np.isnan(rest) & ~missing
    return numbers, is_text, mark


def _cast(cells: pa.StringArray, chosen: Mask) -> Array:
    return cells.filter(chosen).cast(pa.float64()).to_numpy()


def _decimal_mark(cells: pa.StringArray, plain: Mask, others: pa.StringArray, delimiter: str | None) -> str:
    """The mark that more cells can only be read with. 1,234 and 1.234 can be read with either."""
    with_comma = _matches(others, f"{_plain(',')}|{_grouped(',')}") & _matches(others, ",")
    if not with_comma.any() and delimiter != ";":
        return "."
    with_point = _matches(others, _grouped("."))
    dotted = cells.filter(plain & _matches(cells, "[.]"))
    could_be_grouped = _matches(dotted, _grouped(","))
    only_comma = (with_comma & ~with_point).sum()
    only_point = (~could_be_grouped).sum() + (with_point & ~with_comma & _matches(others, "[.,]")).sum()
    if only_comma or only_point:
        return "," if only_comma > only_point else "."
    if with_comma.any() and delimiter == ";" and not len(dotted):
        return ","
    # Three decimals in every number are a format. Among whole numbers they may well be thousands.
    if with_comma.any() or 0 < len(dotted) < plain.sum() / 2:
        example = (others.filter(with_comma) if with_comma.any() else dotted)[0].as_py()
        raise ambiguous(
            f"In {example!r} the mark may stand for decimals or for thousands. Add ?decimal=, or ?decimal=."
        )
    return "."
