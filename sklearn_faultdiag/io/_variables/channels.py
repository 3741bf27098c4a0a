"""Sorting named arrays into signals, clocks and settings, and pairing them up."""

import functools
from collections.abc import Callable

import numpy as np

from .._choosing import find_name
from .._columns.clock import column_timing
from .._columns.pairing import nearest_clocks
from .._columns.roles import column_role, role_by_name, suggests_no_signal
from .._columns.table import table_channels
from .._contents import Channel, Choice, Contents, Timing, rows_of, take_rows
from .._errors import ReadError
from .._ownership import Owners, names_signal
from .._timebase import combine_timings, rates_agree
from .settings import Settings
from .variable import (
    HEAD_LENGTH,
    Variable,
    as_rows,
    column_names,
    describe,
    fields_as_columns,
)

# Shorter vectors are settings, unless the file has nothing longer.
_SETTINGS_LENGTH = 64
_SMALL_BYTES = 2**20


def variable_channels(
    variables: list[Variable], choice: Choice, *, are_unrelated: bool = True
) -> Contents:
    """List the channels among a file's variables.

    ``are_unrelated`` says that two variables need not belong to one recording.
    """
    roles = {v: _role(v) for v in variables if v.length and not v.is_attribute}
    signals = [v for v, role in roles.items() if role == "signal"]
    # A ramp or a speed is a signal after all, if nothing else is.
    signals = signals or [v for v, role in roles.items() if role != "time"]
    if not signals:
        listed = [
            f"{v.name!r} ({describe(v)})" for v in variables if not v.is_attribute
        ]
        raise ReadError(
            "it holds no signal: a real vector or matrix, to be chosen with channels= "
            f"(--channels). Its variables are: {', '.join(listed[:40]) or 'none'}."
        )
    long = [v for v in signals if v.length >= _SETTINGS_LENGTH or not are_unrelated]
    if long and len(long) < len(signals):
        short = [v for v in signals if v.length < _SETTINGS_LENGTH]
        roles |= dict.fromkeys(short, "auxiliary")
        names = [v.name for v in short]
        is_asked = any(isinstance(c, str) and find_name(c, names) for c in choice or ())
        signals = long + short if is_asked else long
    roles |= dict.fromkeys(signals, "signal")

    finder = _TimingFinder(variables, roles, signals)
    channels: list[Channel] = []
    ignored = [v.name for v in finder.clocks]
    others = [v for v, role in roles.items() if role not in ("signal", "time")]
    for variable in signals + others:
        is_table = variable.n_channels > 1 or variable.columns or variable.dtype.names
        role = roles[variable]
        if role == "signal" and is_table and _must_open(variable, signals, choice):
            table = _open_table(variable, finder)
            channels += table.channels
            ignored += table.ignored
        else:
            channels += _packed_channels(variable, role, finder)
    for variable, rpm in finder.settings.speeds():
        channel = Channel(variable.name, 1, rows_of(np.array([[rpm]])), 0, Timing())
        channel.role, channel.location = "speed", variable.location
        channels.append(channel)
    return Contents(channels, ignored, unrelated_groups="variables" * are_unrelated)


def _role(variable: Variable) -> str:
    name = variable.location[-1]
    if variable.dtype.kind in "mM":
        return "time"
    if variable.n_channels > 1 or variable.dtype.names or variable.columns:
        return "signal"
    if role := role_by_name(name, variable.unit):
        return role
    if not suggests_no_signal(name, variable.unit):
        return "signal"
    head = variable.head() if variable.head else variable.values().ravel()[:HEAD_LENGTH]
    role = column_role(name, head, variable.unit, is_leading=True)
    return role if role in ("signal", "time") else "auxiliary"


def _must_open(table: Variable, signals: list[Variable], choice: Choice) -> bool:
    """Tell whether a table may be read, so that its columns' roles must be known."""
    if len(signals) == 1:
        return True
    names = [table.name, *(table.columns or table.dtype.names or ())]
    if table.columns or table.dtype.names:
        is_indexed = any(str(wanted).lstrip("-").isdigit() for wanted in choice or ())
        if is_indexed or table.unpacked_bytes <= _SMALL_BYTES:
            return True
    return any(
        wanted.startswith((f"{table.name}[", f"{table.name}/"))
        or find_name(wanted, names)
        for wanted in choice or ()
        if isinstance(wanted, str)
    )


def _open_table(variable: Variable, finder: "_TimingFinder") -> Contents:
    values, names = variable.values(), variable.columns
    if variable.dtype.names:
        values, names = fields_as_columns(values)
    elif not isinstance(values, list):
        values = as_rows(values)
    names = names or column_names(variable.name, len(values))
    units = variable.column_units or finder.units(variable, len(names))
    stated = finder.timing(variable)
    contents = table_channels(values, names, units, stated=stated)
    for channel in contents.channels:
        channel.group = variable.name
        channel.location = variable.location
        if channel.role != "signal":
            channel.location += (channel.name,)
    return contents


def _packed_channels(
    variable: Variable, role: str, finder: "_TimingFinder"
) -> list[Channel]:
    """List a variable's columns without unpacking it."""
    names = variable.columns or list(variable.dtype.names or ())
    if not names:
        is_vector = variable.n_channels == 1
        names = (
            [variable.name]
            if is_vector
            else column_names(variable.name, variable.n_channels)
        )
    read_rows, first_row = variable.rows or (
        lambda rows: take_rows(as_rows(variable.values()), rows),
        0,
    )
    timing = functools.partial(finder.timing, variable)
    units = finder.units(variable, len(names))
    return [
        Channel(
            name,
            variable.length,
            read_rows,
            first_row + i,
            timing,
            units[i],
            role,
            variable.group or variable.name,
            variable.location,
            0 if variable.rows else variable.unpacked_bytes // len(names),
        )
        for i, name in enumerate(names)
    ]


class _TimingFinder:
    """Finds a variable's own clock, rate and unit, and never another's."""

    def __init__(
        self,
        variables: list[Variable],
        roles: dict[Variable, str],
        signals: list[Variable],
    ) -> None:
        self.order = list(roles)
        self.clocks = [v for v, role in roles.items() if role == "time"]
        speeds = [v for v, role in roles.items() if role in ("speed", "tacho")]
        self.owners = Owners([variable.location for variable in signals + speeds])
        self.settings = Settings(variables, self.owners)
        self.measured: dict[tuple[Variable, str], Timing] = {}

    def units(self, variable: Variable, n_channels: int) -> list[str]:
        if variable.unit:
            return [variable.unit] * n_channels
        return self.settings.units(variable.location, n_channels)

    def timing(self, variable: Variable) -> Timing:
        own = variable.timing
        if own and own.fs and not self.clocks:
            return own
        stated = own if own and own.fs else self.settings.timing(variable.location)
        if own and not own.fs:
            stated = stated._replace(start=own.start, date=own.date or stated.date)
        if not self.clocks or not (clocks := self._own_clocks(variable)):
            return stated
        measured = [self._measure(clock, stated) for clock in clocks]
        best = next((timing for timing in measured if timing.fs), measured[0])
        if own and own.fs and not rates_agree(own.fs, best.fs or 0):
            return own
        return combine_timings(stated, best, is_only_clock=len(self.clocks) == 1)

    def _own_clocks(self, variable: Variable) -> list[Variable]:
        fitting = [clock for clock in self.clocks if clock.length == variable.length]
        found = self.owners.find(variable.location, [c.location for c in fitting])
        clocks = [fitting[i] for i in found]
        name = variable.location[-1]
        if len(clocks) < 2 or names_signal(clocks[0].location[-1], name):
            return clocks
        peers = [v for v in self.order if v.location[:-1] == variable.location[:-1]]
        peers = [v for v in peers if v in clocks or v not in self.clocks]
        nearest = nearest_clocks(peers.index(variable), [v in clocks for v in peers])
        return [peers[i] for i in nearest] or clocks

    def _measure(self, clock: Variable, stated: Timing) -> Timing:
        unit = self.units(clock, 1)[0] if clock.unit or self._has_unit(clock) else ""
        if not unit and stated.fs and len(self.clocks) > 1:
            unit = self._shared_unit(stated.fs)
        if (clock, unit) not in self.measured:
            times = clock.values().ravel()
            self.measured[clock, unit] = column_timing(clock.location[-1], times, unit)
        return self.measured[clock, unit]

    def _has_unit(self, clock: Variable) -> bool:
        units = self.settings.by_kind.get("unit", [])
        return any(unit.location[:-1] == clock.location for unit in units)

    def _shared_unit(self, fs: float) -> str:
        """Tell the unit of a file's clocks from the one that has its stated rate."""
        for clock in self.clocks:
            head: Callable[[], np.ndarray] = clock.head or clock.values
            if clock.dtype.kind in "iuf" and len(times := head().ravel()[:64]) > 1:
                step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
                for unit, per_second in ("s", 1), ("ms", 1e3), ("us", 1e6):
                    if rates_agree(step * fs, per_second):
                        return unit
        return ""
