"""What a column's name says about it."""

import re

CALENDAR = ("year", "month", "week", "date", "day")
"""Coarsest first. They name t, but often curves too, as in a row for each year."""

_ID = re.compile(
    "(ids?|curve|subject|sample|name|station|child|patient|participant|person|individual|replication|replicate"
    "|rep|series|trial|specimen|animal|site|sensor|unit|case|utterance|obs|observation)( (name|no|number))?|.* id"
)
_T = re.compile(
    f"({'|'.join(CALENDAR)}|t|time|timestamp|datetime|timepoint|age|hour|minute|second|sec|ms|wavelength"
    "|wavenumber|frequency|freq|nm|argval|arg|zeit|datum|temps|tiempo|fecha)s?( .*)?"
)
_PERHAPS_T = ("x", "s", "position", "depth", "distance", "point", "step", "frame", "visit", "index")
_UNNAMED = re.compile(r"|unnamed: ?\d+|\.\.\.1|__index_level_0__|level_0")


def _words(name: str) -> str:
    """SubjectID as "subject id". A numbered name, such as day1, is one of a series and says nothing by itself."""
    words = [] if re.search(r"\d", name) else re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+", name)
    return " ".join(words).casefold()


def names_ids(name: str) -> bool:
    return bool(_ID.fullmatch(_words(name)) or _ID.fullmatch(name.casefold()))


def t_word(name: str) -> str | None:
    """The word by which a name says that it is t."""
    found = _T.fullmatch(_words(name))
    return found[1] if found and not names_ids(name) else None


def perhaps_t(name: str) -> bool:
    return name.casefold() in _PERHAPS_T


def is_unnamed(name: str) -> bool:
    """Blank, or what R and pandas put in place of a blank."""
    return bool(_UNNAMED.fullmatch(name.casefold()))
