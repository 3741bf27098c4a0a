"""From a parsed table and the lines around it to channels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...signal._units import find_unit
from .._columns.table import table_channels
from .._contents import Contents
from .._dates import find_date
from .._timebase import stated_timing
from .._words import words
from . import statements
from .layout import Layout


def table_contents(
    matrix: NDArray[Any], layout: Layout, restarts: Sequence[int] = ()
) -> Contents:
    """Make channels of the columns that `read_matrix` returned."""
    names = [layout.names[i] for i in layout.columns]
    units = [layout.units[i] for i in layout.columns]
    lines = [*layout.preamble, *layout.side_settings]
    time_unit = statements.find_time_unit(lines)
    for row, column in enumerate(layout.columns):
        if layout.kinds[column] == "clock":
            units[row] = "s"
            _to_unix_time(matrix[row], layout.first_row, column)
        elif "".join(layout.first_row[column : column + 1]).endswith(" sec"):
            units[row] = "s"
        elif time_unit and words(names[row]) in ("t", "time", "timestamp"):
            units[row] = units[row] or time_unit
    # A column of text may give the unit of the column before it.
    for row, column in enumerate(layout.columns):
        name, cell = (
            "".join(cells[column + 1 : column + 2])
            for cells in (layout.names, layout.first_row)
        )
        if (
            name.casefold() in ("unit", "units")
            and find_unit(cell)
            and cell not in "AN"
        ):
            units[row] = units[row] or cell
    others = [
        name if kind == "text" else f"{name} (empty)"
        for name, kind in zip(layout.names, layout.kinds, strict=True)
        if name and kind in ("text", "empty")
    ]
    separator, decimal = layout.separator, layout.decimal
    stacked = statements.stacked_settings(layout.preamble, separator)
    # Whole numbers between semicolons may come from a locale of decimal commas.
    known = decimal if layout.decimal_is_sure or separator != ";" else None
    rates, speed = statements.find_statements(lines + stacked, separator, known)
    decimation = statements.find_decimation(lines + stacked) if rates else 1
    contents = table_channels(
        matrix,
        names,
        units,
        stated=stated_timing(rates, decimation),
        signal_rates=statements.find_signal_rates(lines, separator, decimal),
        signal_units=statements.find_units(lines, separator),
        restarts=restarts,
    )
    signals = [channel for channel in contents.channels if channel.role == "signal"]
    own_names = statements.find_signal_names(list(layout.side_settings))
    if not any(names) and len(own_names) == len(signals):
        for channel, name in zip(signals, own_names, strict=True):
            channel.name = name
    return contents._replace(
        ignored=[*contents.ignored, *others],
        speed=speed,
        start_time=statements.find_start_time(lines),
    )


def _to_unix_time(seconds: NDArray[Any], first_row: list[str], column: int) -> None:
    """Shift a clock, in place, to the date in its first cell or in the one before."""
    cells = first_row[max(0, column - 1) : column + 1]
    date = cells and (find_date(cells[-1]) or find_date(" ".join(cells)))
    if date and seconds.dtype == np.float64 and np.isfinite(seconds[0]):
        seconds += round(date.timestamp() - seconds[0])
