"""Making channels of a table's columns, each with its own clock."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _words
from .._contents import Channel, Contents, RowReader, Timing, rows_of
from .._errors import ReadError
from .._ownership import names_signal
from .._timebase import combine_timings, counter_gaps, rates_agree, stated_timing
from .clock import Columns, add_fraction, column_timing, find_split_clock, is_fraction
from .roles import column_role, is_step_of, swings

_HEAD = 64
_CHANNEL_NAME = re.compile(r"(?i)(?:channel|sensor|axis)[ _]?(?:id|no)?")
_RUN_NAME = re.compile(r"(?:run|trial|segment|burst|record)(?: (?:id|no|number))?")
_CHANNEL_ROLES = {"signal": "signal", "speed": "speed", "tacho": "tacho"}


class _Clock(NamedTuple):
    """A column of times, with the timing that it gives."""

    name: str
    times: NDArray[Any]
    unit: str
    timing: Timing


def table_channels(
    columns: Columns,
    names: Sequence[str],
    units: Sequence[str] | None = None,
    *,
    stated: Timing = Timing(),  # noqa: B008
    signal_rates: Sequence[float] = (),
    signal_units: Sequence[str] = (),
) -> Contents:
    """Sort the columns of a table into channels and clocks.

    A column without a header has the name "". ``stated`` is what the file says of the
    whole table; ``signal_rates`` and ``signal_units`` are what it says of each signal.
    """
    read_rows = _row_reader(columns)
    if len(names) == 1 and not names[0] and not signal_units:
        return Contents([Channel("0", len(columns[0]), read_rows, 0, stated)])
    units = units or [""] * len(names)
    roles, clocks = _find_roles(columns, names, units)
    if "signal" not in roles:
        # A ramp is a signal after all, if nothing else is and its name allows it.
        for i, name in enumerate(names):
            is_number = columns[i].dtype.kind not in "mM"
            if roles[i] in ("counter", "axis", "tacho") or (
                is_number and _words.is_unnamed(name)
            ):
                roles[i] = "signal"
                clocks.pop(i, None)
    stated = _with_settings(stated, columns, names, roles)

    signals = [i for i, role in enumerate(roles) if role == "signal"]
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
        own = stated._replace(fs=rates[i]) if i in rates else stated
        clock = _own_clock(i, names, roles, clocks)
        is_faster = clock and len(set(rates.values())) > 1 and i in rates
        if is_faster and clock and not rates_agree(rates[i], clock.timing.fs or 0):
            clock = None  # The times are those of a channel at another rate.
        channel.timing = own
        if clock:
            is_only = len({id(c.timing) for c in clocks.values() if c.timing.fs}) <= 1
            is_only &= bool(clock.timing.fs) or len(clocks) == 1
            channel.timing = combine_timings(own, clock.timing, is_only_clock=is_only)
        _drop_blank_rows(channel, columns[i], clock, len(set(rates.values())) > 1)
        channels.append(channel)
    return Contents(channels, ignored)


def _row_reader(columns: Columns) -> RowReader:
    if isinstance(columns, np.ndarray):
        return rows_of(columns)
    return lambda rows: np.stack([columns[row] for row in rows])


def _find_roles(
    columns: Columns, names: Sequence[str], units: Sequence[str]
) -> tuple[list[str], dict[int, _Clock]]:
    """Give each column's role, and the clocks by their column."""
    roles: list[str] = []
    clocks: dict[int, _Clock] = {}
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
        clocks[i] = _Clock(name, values, unit, timing._replace(is_tentative=is_guess))
    if not clocks and "step" in roles:
        i = roles.index("step")
        times = np.nancumsum(columns[i], dtype=float)
        timing = column_timing(names[i], times, units[i])._replace(start=None)
        clocks[i] = _Clock(names[i], times, units[i], timing)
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
            if len(firsts) and "time" not in roles:  # Time starts over with each run.
                gaps = np.column_stack([firsts, -np.diff(firsts, prepend=0)])
                stated = stated._replace(gaps=gaps)
    return stated


def nearest_clocks(position: int, is_clock: list[bool]) -> list[int]:
    """Return the positions of the adjacent clocks that a column follows, by layout.

    Clocks come before their signals, unless the table ends with one and does not begin
    with one.
    """
    if not any(is_clock):
        return []
    if is_clock[-1] and not is_clock[0]:
        last = len(is_clock) - 1
        return [last - i for i in nearest_clocks(last - position, is_clock[::-1])][::-1]
    before = [i for i in range(position) if is_clock[i]]
    start = before[-1] if before else is_clock.index(True)
    stop = start + 1
    while start > 0 and is_clock[start - 1]:
        start -= 1
    while stop < len(is_clock) and is_clock[stop]:
        stop += 1
    return list(range(start, stop))


def _own_clock(
    column: int, names: Sequence[str], roles: list[str], clocks: dict[int, _Clock]
) -> _Clock | None:
    """Find the clock that is named for a column, or else the one nearest to it."""
    if len(clocks) < 2:
        return next(iter(clocks.values()), None)
    own = [c for c in clocks.values() if names_signal(c.name, names[column])]
    if own:
        return max(own, key=lambda clock: len(clock.name))
    # Counters and settings between the clocks and the signals do not part them.
    placed = [
        i
        for i, role in enumerate(roles)
        if i in clocks or i == column or role == "signal"
    ]
    is_clock = [i in clocks for i in placed]
    position = placed.index(column)
    nearest = nearest_clocks(position, is_clock)
    own = [clocks[placed[k]] for k in nearest]
    # "t1, t2, x, y" pairs its clocks and its signals in order.
    rank = position - nearest[-1] - 1
    are_numbered = len({re.sub(r"[\d._]", "", clock.name) for clock in own}) == 1
    if are_numbered and 0 <= rank < len(own):
        return own[rank]
    if is_clock[0] and is_clock[-1]:  # A last clock, with no signal after it.
        own.append(clocks[placed[-1]])
    return max(own, key=lambda c: (bool(c.timing.fs), c.timing.unit_stated))


def _drop_blank_rows(
    channel: Channel, values: NDArray[Any], clock: _Clock | None, has_own_rate: bool
) -> None:
    """Keep only the samples of a channel that has fewer than the table has rows."""
    if values.dtype.kind != "f" or len(values) < 3:
        return
    timing = channel.own_timing()
    if values[-1] != values[-1] and (
        has_own_rate or (clock and clock.times[-1] != clock.times[-1])
    ):
        # It ends with its clock, or where its rate has it end.
        ending = clock.times if clock and not has_own_rate else values
        length = 1 + int(np.flatnonzero(ending == ending).max(initial=0))
        channel.read_rows, channel.length = _one_row(values[:length]), length
        return
    if not np.isnan(values[:_HEAD]).any():
        return
    # A slower channel may fill only the rows at which it was sampled.
    rows = np.flatnonzero(values == values)
    if not 3 <= len(rows) <= 0.95 * len(values):
        return
    strides = np.diff(rows)
    if timing.fs and not len(timing.gaps) and strides.min() == strides.max() > 1:
        start = (timing.start or 0) + int(rows[0]) / timing.fs
        own = timing._replace(fs=timing.fs / int(strides[0]), start=start)
    elif clock and np.count_nonzero(strides > 1) > max(2, len(rows) / 32):
        own = column_timing(clock.name, clock.times[rows], clock.unit)
        if not own.fs or len(own.gaps) > len(rows) / 100:
            return
    else:
        return
    channel.read_rows, channel.length = _one_row(values[rows]), len(rows)
    channel.timing = own


def _one_row(samples: NDArray[Any]) -> RowReader:
    return lambda rows: samples[np.newaxis]


def refuse_long_form(
    names: Sequence[str], is_text: Sequence[bool], columns: Sequence[Sequence[str]]
) -> None:
    """Refuse channels that take turns in one column, given a few rows of cells."""
    for name, text, cells in zip(names, is_text, columns, strict=False):
        if not text and not _CHANNEL_NAME.fullmatch(name):
            continue
        period = len(set(cells))
        takes_turns = 1 < period < len(cells) - 1 and cells[period:] == cells[:-period]
        if takes_turns and any(
            not text
            and len(set(cells[-period:])) <= 2 < len(set(cells)) + 1
            and len(set(cells)) <= len(cells) // period + 1
            and (len(set(cells[-period:])) == 1 or len(set(cells[:period])) == 1)
            for text, cells in zip(is_text, columns, strict=False)
        ):
            raise ReadError(
                f"its rows take turns between the channels named in column {name!r}. "
                "Save it with one column for each channel."
            )
