"""Sorting named arrays into signals, clocks and settings, and pairing them up."""

import functools

import numpy as np

from .._choosing import find_name
from .._columns.roles import column_role, role_by_name, suggests_no_signal
from .._columns.table import table_channels
from .._contents import Channel, Choice, Contents, Timing, rows_of, take_rows
from .._errors import ReadError
from .settings import attach_units
from .timing import TimingFinder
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
    attach_units(variables)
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

    finder = TimingFinder(variables, roles, signals)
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


def _open_table(variable: Variable, finder: TimingFinder) -> Contents:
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
    variable: Variable, role: str, finder: TimingFinder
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
