"""When a recording began: dates in headers, in file names and in columns of time.

Every result is in local time and has no time zone.
"""

import contextlib
import functools
import re
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?P<year>19[7-9]\d|20\d\d)"
_DATES = [
    re.compile(rf"(?i)(?<!\d){pattern}")
    for pattern in [
        rf"{_YEAR}([-/._, ]) ?(?P<month>\d\d?)\2 ?(?P<day>\d\d?)(?!\d)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=\d{{6}}(?!\d)|\d{{4}}(?!\d)|\D|$)",
        rf"(?P<day>\d\d?)(?P<mark>[-/._])(?P<month>\d\d?)(?P=mark){_YEAR}(?!\d)",
        rf"(?P<day>\d\d?)[-/. ]+{_MONTH}[-/., ]+(?P<year>\d{{4}}|\d\d)(?![\d:])",
        rf"{_MONTH}\.? +(?P<day>\d\d?),? +{_YEAR}(?!\d)",
    ]
]
_TIME = re.compile(
    r"(?i)(?:[\sT_,;.-]|at|time\W*){0,4}"
    r"(?P<hour>\d\d|\d(?=\D))(?P<mark>[-:._h]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|m)(?P<second>\d\d)s?(?:[.,](?P<fraction>\d+))?)?"
    r"(?!\d|[ _]?rpm|hz|/\d|-\d\d-\d\d)"  # Nor the year of another date.
    r"(?:\s*(?P<half>[ap]m)\b)?"
    r"(?:\s*(?P<utc>z|utc|gmt)?(?P<offset>(?:\+|(?<=:\d\d)-|(?<=\d{3})-)\d\d:\d\d|\+\d{4})?"
    r"(?![a-z]))?"
)
_UNIX_TIME = re.compile(r"(?<![\d.])(1[3-9]\d{8}|20\d{8})(\d{3})?(?!\d)")
_TWO_DIGITS = re.compile(r"\d\d\D{0,12}\d\d")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


@functools.lru_cache(maxsize=256)
def find_date(text: str, *, needs_time: bool = True) -> datetime | None:
    """Find a date with its time of day. An ambiguous date is passed over."""
    for pattern in _DATES if _TWO_DIGITS.search(text) else ():
        for match in pattern.finditer(text):
            with contextlib.suppress(ValueError, OverflowError, OSError):
                date = _read_date(match)
                if time := _TIME.match(text, match.end()):
                    with contextlib.suppress(ValueError):
                        return _add_time(date, time)
                if not needs_time:
                    return date
    return None


def _read_date(match: re.Match[str]) -> datetime:
    year, day, name = int(match["year"]), int(match["day"]), match["month"].lower()
    month = int(name) if name.isdigit() else 1 + _MONTHS.index(name)
    if match.groupdict().get("mark", ".") != ".":  # Dots mean that the day is first.
        if month != day and max(month, day) <= 12:
            raise ValueError("The day and the month may be either way round.")
        month, day = min(month, day), max(month, day)
    if year < 100:
        year += 2000 if year < 70 else 1900
    return datetime(year, month, day)


def _add_time(date: datetime, time: re.Match[str]) -> datetime:
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"].lower() == "pm")
    moment = date.replace(
        hour=hour,
        minute=int(time["minute"]),
        second=int(time["second"] or 0),
        microsecond=int((time["fraction"] or "").ljust(6, "0")[:6]),
    )
    if not time["utc"] and not time["offset"]:
        return moment
    zone = datetime.strptime(time["offset"] or "Z", "%z").tzinfo
    return moment.replace(tzinfo=zone).astimezone().replace(tzinfo=None)


def date_in_name(name: str) -> datetime | None:
    """Find a date, or a Unix time, in a file's name."""
    if not _TWO_DIGITS.search(name):
        return None
    date = find_date(name, needs_time=False)
    if date is None and (unix := _UNIX_TIME.search(name)):
        return from_unix(float(f"{unix[1]}.{unix[2] or 0}"))
    return date


def from_unix(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds)


def from_spreadsheet(days: float) -> datetime:
    return _SPREADSHEET_EPOCH + timedelta(milliseconds=round(days * 86_400e3))


def from_datetime64(moment: np.datetime64, *, is_utc: bool = False) -> datetime | None:
    """Convert a timestamp; None if it only counts from some system's epoch."""
    date = moment.astype("datetime64[us]").item()
    if not isinstance(date, datetime) or not 1971 < date.year < 3000:
        return None
    return from_unix(date.replace(tzinfo=UTC).timestamp()) if is_utc else date


def to_local(times: NDArray[Any]) -> NDArray[Any]:
    """Shift timestamps in UTC by the local zone's offset at the first of them."""
    local = from_datetime64(times[0], is_utc=True) if len(times) else None
    if local is None:
        return times
    return times + (np.datetime64(local, "s") - times[0].astype("datetime64[s]"))
