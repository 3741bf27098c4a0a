"""Making channels of a table's columns, each with its own clock."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _words
from .._contents import Channel, Contents, RowReader, Timing, rows_of
from .._errors import ReadError
from .._recording import Gaps
from .._timebase import combine_timings, counter_gaps, rates_agree, stated_timing
from .clock import Columns, add_fraction, column_timing, find_split_clock, is_fraction
from .pairing import Clock, distinct_clocks, drop_blank_rows, own_clock
from .roles import column_role, is_step_of, swings

_CHANNEL_NAME = re.compile(r"(?i)(?:channel|sensor|axis)[ _]?(?:id|no)?")
_RUN_NAME = re.compile(r"(?:run|trial|segment|burst|record)(?: (?:id|no|number))?")
_CHANNEL_ROLES = {"signal": "signal", "speed": "speed", "tacho": "tacho"}


def table_channels(
    columns: Columns,
    names: Sequence[str],
    units: Sequence[str] | None = None,
    *,
    stated: Timing = Timing(),  # noqa: B008
    signal_rates: Sequence[float] = (),
    signal_units: Sequence[str] = (),
    restarts: Sequence[int] = (),
) -> Contents:
    """Sort the columns of a table into channels and clocks.

    A column without a header has the name "". ``stated`` is what the file says of the
    whole table; ``signal_rates`` and ``signal_units`` are what it says of each signal.
    ``restarts`` are the rows that follow a repeated header or several empty rows.
    """
    read_rows = _row_reader(columns)
    if len(names) == 1 and not (names[0] or signal_units or restarts):
        return Contents([Channel("0", len(columns[0]), read_rows, 0, stated)])
    units = units or [""] * len(names)
    roles, clocks = _find_roles(columns, names, units)
    if "signal" not in roles:
        # A ramp is a signal after all, if nothing else is and its name allows it.
        for i, name in enumerate(names):
            is_number = columns[i].dtype.kind not in "mM"
            if roles[i] in ("counter", "axis", "tacho", "ambient") or (
                is_number and _words.is_unnamed(name)
            ):
                roles[i] = "signal"
                clocks.pop(i, None)
    if restarts and not clocks and "counter" not in roles:
        stated = stated._replace(gaps=_run_gaps(restarts))
    stated = _with_settings(stated, columns, names, roles)

    signals = [i for i, role in enumerate(roles) if role == "signal"]
    clocks = distinct_clocks(clocks, [names[i] for i in signals])
    rates = dict(zip(signals, signal_rates, strict=False))
    if len(signal_rates) not in (0, len(signals)):
        stated, rates = stated_timing(set(signal_rates)), {}
    if len(signal_units) == 1:
        signal_units = list(signal_units) * len(signals)
    stated_units = dict(zip(signals, signal_units, strict=False))
    channels, ignored = [], []
    for i, (name, role) in enumerate(zip(names, roles, strict=True)):
        # Nameless signals are numbered as if the other columns were not there.
        name = name or (str(signals.index(i)) if role == "signal" else f"column {i}")
        if role == "time":
            ignored.append(name)
            continue
        unit = units[i] or stated_units.get(i)
        kind = _CHANNEL_ROLES.get(role, "auxiliary")
        channel = Channel(name, len(columns[i]), read_rows, i, stated, unit, kind)
        clock = own_clock(i, names, roles, clocks)
        if i in rates:
            channel.timing = stated._replace(fs=rates[i])
            if clock and not rates_agree(rates[i], clock.timing.fs or 0):
                clock = None  # The times are those of a channel at another rate.
        if clock:
            channel.timing = combine_timings(
                channel.own_timing(), clock.timing, is_only_clock=len(clocks) == 1
            )
        drop_blank_rows(channel, columns[i], clock, i in rates)
        channels.append(channel)
    return Contents(channels, ignored)


def _row_reader(columns: Columns) -> RowReader:
    if isinstance(columns, np.ndarray):
        return rows_of(columns)

    def read_rows(rows: list[int]) -> NDArray[Any]:
        if len(rows) == 1 and columns[rows[0]].flags.writeable:
            return columns[rows[0]][np.newaxis]
        return np.stack([columns[row] for row in rows])

    return read_rows


def _find_roles(
    columns: Columns, names: Sequence[str], units: Sequence[str]
) -> tuple[list[str], dict[int, Clock]]:
    """Give each column's role, and the clocks by their column."""
    roles: list[str] = []
    clocks: dict[int, Clock] = {}
    split = find_split_clock(columns, names)
    hour = split.hour_column if split else -3
    while (i := len(roles)) < len(names):
        name, values, unit = names[i], columns[i], units[i]
        # A year, a month and a day may come before the hour.
        if hour - 3 <= i <= hour + 1 and (i >= hour or not swings(values)):
            roles.append("time")
            continue
        is_seconds = split is not None and i == hour + 2
        if split and is_seconds:
            values, unit = split.seconds, "s"
        role = column_role(name, values, unit, is_leading=set(roles) <= {"counter"})
        if role == "signal" and any(
            is_step_of(values, c.times) for c in clocks.values()
        ):
            role = "step"
        roles.append(role)
        if role != "time":
            continue
        is_guess = False
        if i + 1 < len(names) and is_fraction(columns[i + 1], values):
            roles.append("time")
            fraction = names[i + 1], columns[i + 1], units[i + 1]
            values, unit, is_guess = add_fraction(name, values, unit, *fraction)
        timing = column_timing(name or f"column {i}", values, unit)
        if split and is_seconds and split.date:
            timing = timing._replace(date=split.date, start=float(values[0] % 1))
        clocks[i] = Clock(name, values, unit, timing._replace(is_tentative=is_guess))
    if not clocks and "step" in roles:
        i = roles.index("step")
        times = np.nancumsum(columns[i], dtype=float)
        timing = column_timing(names[i], times, units[i])._replace(start=None)
        clocks[i] = Clock(names[i], times, units[i], timing)
    return roles, clocks


def _with_settings(
    stated: Timing, columns: Columns, names: Sequence[str], roles: list[str]
) -> Timing:
    """Add what columns of rates, counters and run numbers say of the timing."""
    for i, role in enumerate(roles):
        if role == "rate":
            size = 1e3 if "khz" in names[i].casefold() else 1
            rates = set((np.unique(columns[i][columns[i] > 0]) * size).tolist())
            own = stated_timing(rates | {stated.fs} if stated.fs else rates)
            stated = stated._replace(fs=own.fs, why_unknown=own.why_unknown)
            if stated_timing(rates).fs is None:
                refusal = (
                    f"its rate changes: {own.why_unknown}. Split it at the change."
                )
                stated = stated._replace(refusal=refusal)
        elif role == "counter" and not len(stated.gaps):
            stated = stated._replace(gaps=counter_gaps(columns[i]))
        elif role == "setting" and _RUN_NAME.fullmatch(_words.words(names[i])):
            firsts = 1 + np.flatnonzero(np.abs(np.diff(columns[i].astype(float))) > 0)
            if len(firsts) and "time" not in roles:
                stated = stated._replace(gaps=_run_gaps(firsts))
    return stated


def _run_gaps(firsts: ArrayLike) -> Gaps:
    """Part runs of unknown start, as if time began again with each."""
    return np.column_stack([firsts, -np.diff(firsts, prepend=0)])


def refuse_long_form(
    names: Sequence[str], is_text: Sequence[bool], columns: Sequence[Sequence[str]]
) -> None:
    """Refuse channels that take turns in one column, given a few rows of cells."""
    for name, text, cells in zip(names, is_text, columns, strict=False):
        if not text and not _CHANNEL_NAME.fullmatch(name):
            continue
        period = len(set(cells))
        takes_turns = 1 < period < len(cells) - 1 and cells[period:] == cells[:-period]
        # The times then change only once in each turn.
        if takes_turns and any(
            not text
            and 1 < len(set(others)) <= len(others) // period + 1
            and len(list(itertools.groupby(others))) == len(set(others))
            for text, others in zip(is_text, columns, strict=False)
        ):
            raise ReadError(
                f"its rows take turns between the channels named in column {name!r}. "
                "Save it with one column for each channel."
            )
