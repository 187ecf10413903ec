"""Dates and times as t."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
from dateutil import parser

from fda_api.reading.options import ReadOptions, ambiguous, unreadable
from fda_engine.arrays import Array
from fda_methods.documents import Document

MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CLOCK = re.compile(r"(?:(\d{1,5}) days?,? )?(\d{1,3}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d\d){1,2}(?:[ ,T].*)?")
_DATE = re.compile(
    rf"\d{{4}}([-/.])\d\d?\1\d\d?([ T].*)?|\d{{4}}[-/](0\d|1[012])|\d\d?([-/.]\d\d?[-/.])(\d\d){{1,2}}([ ,T].*)?"
    rf"|\d\d?\.?[- ]{MONTH}[a-z]*\.?[- ,]+\d\d.*|{MONTH}[a-z]*\.?[- ](\d\d?,? )?\d{{4}}.*",
    re.IGNORECASE,
)
_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
_MIDNIGHT = datetime(2000, 1, 1)


def is_time(text: str) -> bool:
    return bool(_DATE.fullmatch(text) or _CLOCK.fullmatch(text))


def read_times(texts: Sequence[str], options: ReadOptions) -> tuple[Array, Document]:
    """t, and its origin and unit: days for dates, hours where there are times, and seconds if they have any."""
    day_first = _day_first(texts, options)
    moments = [_moment(text, day_first) for text in texts]
    clocks = [bool(_CLOCK.fullmatch(text)) for text in texts]
    if len({(clock, moment.tzinfo is None) for clock, moment in zip(clocks, moments, strict=True)}) > 1:
        raise unreadable(
            "The values of t mix dates with bare times, or times with and without a zone. Use one form."
        )

    origin = _MIDNIGHT if clocks[0] else min(moments)
    if options.origin is not None:
        origin = _moment(options.origin, day_first)
        if bool(_CLOCK.fullmatch(options.origin)) != clocks[0]:
            raise unreadable(f"Give ?origin= in the form of the file's t, such as {texts[0]!r}.")
        origin = origin.replace(tzinfo=moments[0].tzinfo and (origin.tzinfo or UTC))
    seconds = np.array([(moment - origin).total_seconds() for moment in moments])
    natural = (
        "seconds" if (seconds % 60).any() else "hours" if clocks[0] or (seconds % 86_400).any() else "days"
    )
    unit = options.unit or natural
    shown = origin.time().isoformat() if clocks[0] else origin.isoformat().removesuffix("T00:00:00")
    return seconds / _SECONDS[unit], {"origin": shown, "unit": unit}


def _moment(text: str, day_first: bool) -> datetime:
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:4])
        if half := clock[5]:
            hours = hours % 12 + 12 * (half.lower() == "pm")
        return _MIDNIGHT + timedelta(days, hours=hours, minutes=minutes, seconds=seconds)
    if is_time(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        with suppress(ValueError, OverflowError):
            return parser.parse(
                text, default=_MIDNIGHT, dayfirst=day_first and bool(_YEAR_LAST.fullmatch(text))
            )
    raise unreadable(f"{text[:60]!r} is not a date or a time. Write it like 2024-01-31 or 2024-01-31 13:45.")


def _day_first(texts: Sequence[str], options: ReadOptions) -> bool:
    dates = [date for text in texts if (date := _YEAR_LAST.fullmatch(text))]
    day_first, month_first = ([date[0] for date in dates if int(date[part]) > 12] for part in (1, 3))
    if options.dates and (against := month_first if options.dates == "dmy" else day_first):
        raise unreadable(f"{against[0]!r} cannot be read with ?dates={options.dates}. Correct one of them.")
    if day_first and month_first:
        raise unreadable(
            f"{day_first[0]!r} has the day first, but {month_first[0]!r} the month. Use one order."
        )
    if options.dates or day_first or month_first:
        return options.dates == "dmy" or bool(day_first)
    if unclear := [date[0] for date in dates if date[2] != "." and int(date[1]) != int(date[3])]:
        raise ambiguous(f"{unclear[0]!r} may have the day or the month first. Add ?dates=dmy or ?dates=mdy.")
    return True
