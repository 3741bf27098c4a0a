"""Columns of time: their units and dates, and clocks spread over several columns."""

import contextlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from .._contents import Timing
from .._dates import from_datetime64, from_spreadsheet, from_unix
from .._ownership import tokens
from .._timebase import measure_timing
from .._words import DAY, SECONDS, is_unnamed, split_unit

# A matrix of shape (n_columns, n_rows), or columns that differ in their type.
Columns = NDArray[Any] | list[NDArray[Any]]

_HALF_DAY = 43_200
_HEAD = 2**15
# Spreadsheets count days from 1900, and MATLAB from the year 0: these are 1968 to 2091.
_SERIAL_DAYS, _DATENUM_OFFSET = (25e3, 70e3), 693_960


class SplitClock(NamedTuple):
    """Columns of hours, minutes and seconds, perhaps after a year, month and day."""

    hour_column: int
    seconds: FloatArray
    date: datetime | None


def column_timing(name: str, times: NDArray[Any], unit: str = "") -> Timing:
    """Measure the rate from a time column, in the unit that its header states."""
    if times.dtype.kind in "mM":
        seconds = (times - times[0]) / np.timedelta64(1, "s")
        timing = measure_timing(seconds, 1.0, name)
        if times.dtype.kind == "M":
            return timing._replace(date=from_datetime64(times[0]))
        return timing._replace(start=float(times[0] / np.timedelta64(1, "s")))
    unit, first = time_unit(name, unit), float(times[0])
    days = first - _DATENUM_OFFSET if first > _DATENUM_OFFSET else first
    is_serial = _SERIAL_DAYS[0] < days < _SERIAL_DAYS[1]
    if unit in ("d", "day", "days") or (
        is_serial and not unit and "date" in name.casefold()
    ):
        timing = measure_timing(times, DAY, name)
        return (
            timing._replace(date=from_spreadsheet(days), start=0.0)
            if is_serial
            else timing
        )
    if unit and unit not in SECONDS:
        return Timing(None, f"its time column {name!r} is in {unit!r}, an unknown unit")
    timing = measure_timing(times, SECONDS.get(unit), name)
    if timing.start and 1e9 < timing.start < 4e9:  # A Unix time from 2001 to 2096.
        return timing._replace(date=from_unix(timing.start), start=0.0)
    return timing


def time_unit(name: str, unit: str) -> str:
    """Return the unit of a time column, from its unit row or else its header."""
    unit = unit.casefold().partition(" since ")[0]
    in_name = split_unit(name)[1] or ("days" if "days" in tokens(name) else "")
    return unit if unit in SECONDS else in_name or unit


def unwrap_clock(seconds: FloatArray) -> None:
    """Let times of day run on past noon and midnight, in place."""
    for row in np.flatnonzero(np.diff(seconds) < 60 - _HALF_DAY)[:1000]:
        seconds[row + 1 :] += _HALF_DAY


def find_split_clock(columns: Columns, names: Sequence[str]) -> SplitClock | None:
    """Find adjacent columns of hours, minutes and seconds."""
    if len(columns) < 3 or len(columns[0]) < 16:
        return None
    first = [float(c[0]) if c.dtype.kind in "iuf" else np.nan for c in columns]
    stride = 1 + len(columns[0]) // _HEAD
    # From the right, since a day, an hour and a minute look much the same.
    for i in reversed(range(len(columns) - 2)):
        could_be = all(x % 1 == 0 and 0 <= x < 60 for x in first[i : i + 2]) and all(
            is_unnamed(name) or name.casefold().startswith(letter)
            for name, letter in zip(names[i:], "hms", strict=False)
        )
        if not could_be or first[i] > 23 or not first[i + 2] >= 0:
            continue
        parts = np.array([column[::stride] for column in columns[i : i + 3]], float)
        if not (parts.min() >= 0 and parts.max() < 61) or (parts[:2] % 1).any():
            continue
        # Minutes turn only as the seconds start over.
        turns = np.diff(parts[:2]).any(axis=0)
        if not np.array_equal(turns, parts[2, 1:] < parts[2, :-1]):
            continue
        seconds = _seconds(columns[i : i + 3])
        steps = np.diff(seconds[::stride])
        has_fraction = i + 3 < len(columns) and is_fraction(columns[i + 3], seconds)
        if (steps >= 0).all() and (np.count_nonzero(steps) > 1 or has_fraction):
            date = None
            if i >= 3 and first[i - 3] > 1970:
                with contextlib.suppress(ValueError, OverflowError):
                    date = datetime(*map(int, first[i - 3 : i + 3]))  # type: ignore[arg-type]
            return SplitClock(i, seconds, date)
    return None


def _seconds(parts: Columns) -> FloatArray:
    with np.errstate(invalid="ignore"):
        seconds = parts[0] % 12 * np.float64(3600) + parts[1] * np.float64(60)
        seconds += parts[2]
        unwrap_clock(seconds)
    return seconds


def is_fraction(values: NDArray[Any], seconds: NDArray[Any]) -> bool:
    """Tell the parts of a second, which climb and start over at every tick."""
    if len(values) < 16 or values.dtype.kind in "mM":
        return False
    if seconds[0] != seconds[1] and seconds[1] != seconds[2]:
        return False
    values, seconds = values[:_HEAD], seconds[:_HEAD]
    climbs = np.count_nonzero(values[1:] > values[:-1]) >= 8
    falls = values[1:] < values[:-1]
    return bool(climbs) and np.array_equal(falls, seconds[1:] != seconds[:-1])


def add_fraction(
    name: str,
    seconds: NDArray[Any],
    unit: str,
    fraction_name: str,
    fraction: NDArray[Any],
    fraction_unit: str,
) -> tuple[NDArray[Any], str, bool]:
    """Join whole seconds and their parts; say also if the parts' unit is a guess."""
    if seconds.dtype.kind in "mM" or SECONDS.get(time_unit(name, unit), 1) != 1:
        return seconds, unit, False
    size, is_guess = SECONDS.get(time_unit(fraction_name, fraction_unit)), False
    highest = float(np.nanmax(fraction))
    if size is None or highest * size > 1 + 1e-9:
        # It is the coarsest unit in which no part exceeds a second. Only a part that
        # starts over at a tick proves that.
        size = next((s for s in (1, 1e-3, 1e-6, 1e-9) if highest * s <= 1 + 1e-9), None)
        ticks = np.flatnonzero(
            seconds[1:_HEAD] != seconds[: len(seconds) - 1][: _HEAD - 1]
        )
        is_guess = not len(ticks)
        if size is None or (len(ticks) and highest * size < 0.9):
            return seconds, unit, False
    return seconds + fraction * np.float64(size), "s", is_guess
