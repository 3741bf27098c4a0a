"""Which of a table's clocks each of its columns follows."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._contents import Channel, RowReader, Timing
from .._ownership import names_signal
from .._timebase import rates_agree
from .._words import split_unit
from .clock import column_timing, time_unit

_HEAD = 64


class Clock(NamedTuple):
    """A column of times, with the timing that it gives."""

    name: str
    times: NDArray[Any]
    unit: str
    timing: Timing


def distinct_clocks(
    clocks: dict[int, Clock], signal_names: list[str]
) -> dict[int, Clock]:
    """Keep the table's best clock, and those that time some channels separately.

    Other columns of time, such as a date or a computer's own stamp, tell the same rows
    again.
    """
    if len(clocks) < 2:
        return clocks
    best = max(clocks.values(), key=lambda c: (bool(c.timing.fs), c.timing.unit_stated))
    kept: dict[int, Clock] = {}
    for column, clock in clocks.items():
        is_sibling = _stem(clock.name) == _stem(best.name) or any(
            names_signal(clock.name, name) for name in signal_names
        )
        if is_sibling and not clock.timing.fs and not time_unit(clock.name, clock.unit):
            unit = time_unit(best.name, best.unit) or ("s" if best.timing.fs else "")
            timing = column_timing(clock.name, clock.times, unit)
            clock = clock._replace(unit=unit, timing=timing)
        fs = clock.timing.fs
        if is_sibling or (fs and not rates_agree(fs, best.timing.fs or 0)):
            kept.setdefault(column, clock)
        elif clock.timing.date and not best.timing.date and not is_sibling:
            dated = best.timing._replace(
                date=clock.timing.date, start=clock.timing.start
            )
            kept[next(i for i, c in clocks.items() if c is best)] = best._replace(
                timing=dated
            )
    return dict(sorted(kept.items()))


def _stem(name: str) -> str:
    return re.sub(r"[\W\d_]", "", split_unit(name)[0]).casefold()


def own_clock(
    column: int, names: Sequence[str], roles: list[str], clocks: dict[int, Clock]
) -> Clock | None:
    """Find the clock that is named for a column, or else the one nearest to it."""
    if len(clocks) < 2:
        return next(iter(clocks.values()), None)
    if own := [c for c in clocks.values() if names_signal(c.name, names[column])]:
        return max(own, key=lambda clock: len(clock.name))
    # Counters and settings between the clocks and the signals do not part them.
    placed = [
        i
        for i, role in enumerate(roles)
        if i in clocks or i == column or role == "signal"
    ]
    position = placed.index(column)
    nearest = nearest_clocks(position, [i in clocks for i in placed])
    own = [clocks[placed[k]] for k in nearest]
    # "t1, t2, x, y" pairs its clocks and its signals in order.
    rank = position - nearest[-1] - 1
    if len({_stem(clock.name) for clock in own}) == 1 and 0 <= rank < len(own):
        return own[rank]
    return max(own, key=lambda c: (bool(c.timing.fs), c.timing.unit_stated))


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


def drop_blank_rows(
    channel: Channel, values: NDArray[Any], clock: Clock | None, has_own_rate: bool
) -> None:
    """Keep only the samples of a channel that has fewer than the table has rows."""
    if values.dtype.kind != "f" or len(values) < 3:
        return
    timing = channel.own_timing()
    if np.isnan(values[-1]) and (has_own_rate or (clock and np.isnan(clock.times[-1]))):
        # It has samples only where its clock has times, or up to its own last one.
        if clock and not has_own_rate:
            rows = np.flatnonzero(~np.isnan(clock.times))
            if len(rows) and rows[-1] >= len(rows):
                channel.timing = column_timing(
                    clock.name, clock.times[rows], clock.unit
                )
        else:
            rows = np.arange(1 + np.flatnonzero(~np.isnan(values)).max(initial=0))
        channel.read_rows, channel.length = _one_row(values[rows]), len(rows)
        return
    if not np.isnan(values[:_HEAD]).any():
        return
    # A slower channel may fill only the rows at which it was sampled.
    rows = np.flatnonzero(~np.isnan(values))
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
