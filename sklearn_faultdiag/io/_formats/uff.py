"""Universal files: the time responses among their data sets 58 and 58b."""

import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.imports import import_optional
from .._columns.roles import role_by_name
from .._contents import Channel, Contents, Format, Source, Timing, rows_of
from .._dates import find_date
from .._errors import SPECTRUM, ReadError, check_size
from .._timebase import measure_timing, stated_timing
from .._words import SECONDS

# pyuff holds every sample as a Python object, in about ten times the file's size.
_MAX_BYTES = 250 * 10**6
# The specification's codes for kinds of function, and for the quantity on an axis.
_UNKNOWN, _TIME_RESPONSE = 0, 1
_TIME, _FREQUENCY, _RPM = 17, 18, 19
_DIRECTIONS = dict(enumerate(["", "X", "Y", "Z", "RX", "RY", "RZ"]))

Function = dict[str, Any]


def read(source: Source) -> Contents:
    """Make a channel of each time response."""
    check_size(source.size, limit=_MAX_BYTES)
    pyuff = import_optional("pyuff", extra="io", purpose="Reading a UFF file")
    source.file.seek(max(0, source.size - 1024))
    end, path = source.file.read(), source.path
    if not end.rstrip(b" \t\r\n\0\x1a").endswith(b"    -1"):
        raise ReadError("it is cut short or not UFF: it does not end with '-1'.")
    # pyuff misses a last data set that no newline follows.
    if not end.endswith((b"\n", b"\r")):
        folder = source.keep_open(tempfile.TemporaryDirectory())
        path = Path(folder.name, "copy.uff")
        path.write_bytes(source.path.read_bytes() + b"\n")
    uff = pyuff.UFF(str(path))
    # pyuff 2.8 renames these methods, but does not install on Python 3.11.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        numbers = np.flatnonzero(uff.get_set_types() == 58)
        functions = [uff.read_sets(int(i)) for i in numbers]
    responses = list(filter(_is_time_response, functions))
    if not responses:
        raise ReadError(SPECTRUM if functions else "it holds no data set 58.")
    runs = _number_runs(responses)
    names = _name_sensors(
        [f for f, run in zip(responses, runs, strict=True) if run == 1]
    )
    channels = []
    for function, run in zip(responses, runs, strict=True):
        name = names[_sensor(function)].pop(0) if max(runs) == 1 else None
        channel = _channel(function, name or names[_sensor(function)][0])
        if max(runs) > 1:
            # Only between runs is the date a start: it may be that of the export.
            date = find_date(function["id3"])
            channel.group = f"run {run}"
            channel.location = channel.group, channel.name
            channel.timing = channel.own_timing()._replace(date=date)
        channels.append(channel)
    if len({c.own_timing().date for c in channels}) == 1:
        for channel in channels:
            channel.timing = channel.own_timing()._replace(date=None)
    return Contents(channels, start_time=find_date(responses[0]["id3"]))


def _is_time_response(function: Function) -> bool:
    kind, axis = function["func_type"], function["abscissa_spec_data_type"]
    over_time = axis == _TIME or _time_unit(function) in SECONDS
    return not np.iscomplexobj(function["data"]) and (
        (kind == _TIME_RESPONSE and axis != _FREQUENCY)
        or (kind == _UNKNOWN and over_time)
    )


def _time_unit(function: Function) -> str:
    return function["abscissa_axis_units_lab"].strip().casefold()


def _sensor(function: Function) -> tuple[Any, ...]:
    keys = "rsp_ent_name rsp_node rsp_dir ordinate_spec_data_type"
    return tuple(function[key] for key in keys.split())


def _number_runs(functions: list[Function]) -> list[int]:
    """Count each sensor's data sets from 1, if they are runs and not channels."""
    n_seen: Counter[Any] = Counter()
    runs, moments = [], set()
    for function in functions:
        n_seen[_sensor(function)] += 1
        runs.append(n_seen[_sensor(function)])
        moments.add((_sensor(function), function["id3"], function["abscissa_min"]))
    # Some programs fill in no node, and tell their channels apart only by title.
    titles = {(_sensor(function), function["id1"]) for function in functions}
    is_named = any(f["rsp_ent_name"].casefold() not in ("", "none") for f in functions)
    repeats = len(titles) < len(functions) and (is_named or len(moments) > len(n_seen))
    moves_on = len(moments) == len(functions) and any(f["rsp_node"] for f in functions)
    return runs if repeats or moves_on else [1] * len(functions)


def _name_sensors(functions: list[Function]) -> dict[Any, list[str]]:
    """Name channels by the first field that tells them apart."""
    places = [
        f"node {f['rsp_node']}{_DIRECTIONS.get(abs(f['rsp_dir']), '')}"
        for f in functions
    ]
    for names in (
        [f["rsp_ent_name"] for f in functions],
        [f["id1"] for f in functions],
        places,
        [str(i) for i in range(len(functions))],
    ):
        if len({name.casefold() for name in names} - {"", "none"}) == len(functions):
            break
    by_sensor: dict[Any, list[str]] = {}
    for function, name in zip(functions, names, strict=True):
        by_sensor.setdefault(_sensor(function), []).append(name)
    return by_sensor


def _channel(function: Function, name: str) -> Channel:
    length, samples = function["num_pts"], function["data"]
    if len(samples) < length:
        raise ReadError(
            f"it is cut short: a data set has {len(samples):,} of its {length:,} "
            "samples."
        )
    unit = function["ordinate_axis_units_lab"].strip()
    is_speed = function["ordinate_spec_data_type"] == _RPM
    role = role_by_name(name, unit) or ("speed" if is_speed else "signal")
    read_rows = rows_of(samples[np.newaxis, :length])
    return Channel(name, length, read_rows, 0, _timing(function), unit, role)


def _timing(function: Function) -> Timing:
    seconds = SECONDS.get(_time_unit(function), 1.0)
    if function["abscissa_spacing"] == 0:
        return measure_timing(function["x"], seconds, "abscissa")
    step = function["abscissa_inc"] * seconds
    timing = stated_timing({1 / step} if 0 < step < np.inf else set())
    return timing._replace(start=function["abscissa_min"] * seconds)


# The delimiter and the number of a data set, but no further whole number in a column.
_SIGNATURE = rb"(?:\xef\xbb\xbf)?\s*    -1 *[\r\n]+ +"
_SIGNATURE += rb"(?:58b|\d{2,4} *[\r\n]++(?! *-?\d+ *[\r\n]))"
FORMAT = Format("uff", (".uff", ".unv", ".uff58"), read, re.compile(_SIGNATURE))
