"""Splitting a table into its channels, its timing and the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _words
from ._channels import Channels, choose, is_unnamed, not_chosen, take_rows
from ._clock import find_split_clock, is_fraction
from ._errors import ReadError
from ._recording import Contents, Timing, typical_speed
from ._roles import column_role, swings
from ._timebase import combine_timings, counter_gaps, measure_timing, stated_timing

_DAY = 86_400.0


def sort_columns(
    matrix: NDArray[Any],
    names: Sequence[str],
    channels: Channels,
    units: Sequence[str] | None = None,
) -> Contents:
    """Split the rows of a (n_columns, n_times) matrix into channels and the rest."""
    if list(names) == ["0"]:  # A lone, nameless column can only be the signal.
        return Contents(take_rows(matrix, choose(names, channels)), ["0"], Timing(), [])
    roles, timing = _find_roles(matrix, names, units or [""] * len(names))
    for i, name in enumerate(names):  # The caller may know better.
        if name in (channels or ()) and roles[i] != "time" and not is_unnamed(name):
            roles[i] = "channel"
    if "channel" not in roles:
        # A ramp is a signal after all, if nothing else is and its name allows it.
        roles = [
            "channel" if role in ("counter", "axis") or is_unnamed(name) else role
            for name, role in zip(names, roles, strict=True)
        ]
        timing = timing if "time" in roles else Timing()
    if "channel" not in roles:
        raise ReadError(f"it holds no signal, only {', '.join(map(repr, names))}.")

    rates, speed = set(), None
    for i, role in enumerate(roles):
        if role == "rate":
            in_kilohertz = "khz" in names[i].casefold()
            rates.add(float(matrix[i, 0]) * (1e3 if in_kilohertz else 1))
        elif role == "speed":
            speed = typical_speed(matrix[i])
    if "counter" in roles and not len(timing.gaps):
        timing = timing._replace(gaps=counter_gaps(matrix[roles.index("counter")]))

    rows = [i for i, role in enumerate(roles) if role == "channel"]
    # Nameless channels are numbered as if the other columns were not there.
    numbered = all(names[i].isdigit() and int(names[i]) <= len(names) for i in rows)
    offered = [str(k) if numbered else names[i] for k, i in enumerate(rows)]
    chosen = choose(offered, channels)
    others = [f"column {name}" if name.isdigit() else name for name in names]
    return Contents(
        take_rows(matrix, [rows[k] for k in chosen]),
        [offered[k] for k in chosen],
        combine_timings(stated_timing(rates), timing),
        not_chosen(others, rows) + not_chosen(offered, chosen),
        speed,
    )


def _find_roles(
    matrix: NDArray[Any], names: Sequence[str], units: Sequence[str]
) -> tuple[list[str], Timing]:
    """Give each column's role, and the timing of the best time among them."""
    roles: list[str] = []
    timing = Timing()
    hour, seconds = find_split_clock(matrix, names) or (-3, None)
    while (i := len(roles)) < len(names):
        values, unit = matrix[i], units[i]
        # A year, a month and a day may come before the hour.
        if hour - 3 <= i <= hour + 1 and (i >= hour or not swings(values)):
            roles.append("time")
            continue
        if i == hour + 2:
            values, unit = seconds, "s"
        is_leading = set(roles) <= {"counter"}
        roles.append(column_role(names[i], values, unit, is_leading=is_leading))
        if roles[i] != "time":
            continue
        if i + 1 < len(names) and is_fraction(matrix[i + 1], values):
            roles.append("time")
            size = _words.SECONDS.get(_unit(names[i + 1], units[i + 1]))
            if size and _words.SECONDS.get(_unit(names[i], unit), 1) == 1:
                values, unit = values + matrix[i + 1] * np.float64(size), "s"
        if not (timing.fs and timing.unit_stated):
            timing = column_timing(names[i], values, unit)
    return roles, timing


def _unit(name: str, unit: str) -> str:
    return unit if unit in _words.SECONDS else _words.split_unit(name)[1] or unit


def column_timing(name: str, times: NDArray[Any], unit: str = "") -> Timing:
    """Measure the rate from a time column, in the unit that its header states."""
    unit = _unit(name, unit)
    # Spreadsheets count days from 1900; these are 1968 to 2091.
    is_serial = not unit and "date" in name.casefold() and 25e3 < times[0] < 70e3
    if is_serial or unit in ("d", "day", "days"):
        return measure_timing(times, _DAY, name)
    if unit and unit not in _words.SECONDS:
        return Timing(None, f"its time column {name!r} is in {unit!r}, an unknown unit")
    return measure_timing(times, _words.SECONDS.get(unit), name)
