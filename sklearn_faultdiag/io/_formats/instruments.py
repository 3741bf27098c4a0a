"""Reading what instruments write: WAV, TDMS and UFF."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .._channels import HOW_TO_CHOOSE, Channels, choose, not_chosen, stack, take_rows
from .._columns import column_timing, typical_speed
from .._errors import ReadError
from .._limits import check_size
from .._recording import Contents, Timing
from .._roles import column_role, names_no_channel
from .._timebase import measure_timing, rates_agree, stated_timing
from .._words import FREQUENCY_NAME, HERTZ, SECONDS, words

# pyuff holds every sample as a Python object, in about ten times the file's size.
MAX_UFF_BYTES = 250 * 10**6
_STREAM_TDMS_BYTES = 2**27
SPECTRUM = "it holds a spectrum or another function, not a time signal."


def read_wav(path: Path, channels: Channels) -> Contents:
    """Read PCM or floating-point sound."""
    from scipy.io import wavfile

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")  # Unknown chunks only hold metadata.
        fs, samples = wavfile.read(path)
    if any("prematurely" in str(warning.message) for warning in caught):
        raise ReadError("it is cut short: its header promises more samples.")
    if samples.dtype == np.uint8:  # Only 8-bit sound has its zero at 128.
        samples = (samples ^ 128).view(np.int8)
    matrix = np.atleast_2d(samples.T)
    names = [str(i) for i in range(len(matrix))]
    chosen = choose(names, channels)
    return Contents(
        take_rows(matrix, chosen),
        [names[i] for i in chosen],
        Timing(float(fs) or None),
        not_chosen(names, chosen),
        full_scale=2.0 ** (8 * samples.itemsize - 1)
        if samples.dtype.kind == "i"
        else 1.0,
    )


def _choose_one_rate(
    names: Sequence[str], rates: Sequence[float | None], channels: Channels
) -> list[int]:
    """Choose channels that share a rate: by default, the fastest ones."""
    chosen = choose(names, channels)
    fastest = max(rates[i] or 0 for i in chosen)
    same = [i for i in chosen if rates_agree(rates[i] or 0, fastest, 1e-4)]
    if channels is not None and same != chosen:
        listed = ", ".join(f"{names[i]!r} {rates[i] or 0:g} Hz" for i in chosen)
        raise ReadError(f"its channels differ in rate: {listed}. {HOW_TO_CHOOSE}.")
    return same


def _rate_of(step: Any, unit: str) -> float | None:
    size = SECONDS.get(unit.strip().casefold(), 1.0)
    return 1 / (float(step) * size) if step and 0 < step < np.inf else None


def read_tdms(path: Path, channels: Channels) -> Contents:
    """Read the waveforms of a LabVIEW binary file, scaled as it prescribes."""
    nptdms = import_optional("nptdms", extra="io", purpose="Reading a TDMS file")
    is_large = path.stat().st_size > _STREAM_TDMS_BYTES
    with path.open("rb") as file:
        tdms = (nptdms.TdmsFile.open if is_large else nptdms.TdmsFile.read)(file)
        if tdms.file_status.incomplete_final_segment:
            raise ReadError("it is cut short: its last segment is incomplete.")
        found = [c for group in tdms.groups() for c in group.channels() if len(c)]
        roles = {c: _tdms_role(c, channels) for c in found}
        clocks = [c for c in found if roles[c] == "time"]
        # A ramp or a speed is a signal after all, if nothing else is.
        numeric = [c for c in found if roles[c] == "channel"] or [
            c for c in found if roles[c] not in ("time", "text")
        ]
        speed = next((typical_speed(c[:]) for c in found if roles[c] == "speed"), None)
        signals = [c for c in numeric if not _is_tdms_spectrum(c.properties)]
        if not signals:
            raise ReadError(SPECTRUM if numeric else "it holds no channel of numbers.")
        n_uses = Counter(c.name for c in signals)
        names = [
            c.name if n_uses[c.name] == 1 else f"{c.group_name}/{c.name}"
            for c in signals
        ]
        rates = [_tdms_rate(c.properties) for c in signals]
        chosen = _choose_one_rate(names, rates, channels)
        picked, picked_names = [signals[i] for i in chosen], [names[i] for i in chosen]
        if is_large and len({len(c) for c in picked}) == 1:
            data = _stream_tdms(tdms, picked)
        else:
            data = stack(picked_names, [c[:] for c in picked])
        timing = stated_timing({rate} if (rate := rates[chosen[0]]) else set())
        for clock in clocks:
            if timing.fs is None and len(clock) == data.shape[1]:
                times, unit = clock[:], str(clock.properties.get("unit_string", ""))
                if times.dtype.kind == "M":
                    times, unit = (times - times[0]) / np.timedelta64(1, "s"), "s"
                timing = column_timing(clock.name, times, unit.casefold())
    others = [c.name for c in found if c not in signals]
    ignored = not_chosen(names, chosen) + others
    return Contents(data, picked_names, timing, ignored, speed)


def _tdms_role(channel: Any, chosen: Channels) -> str:
    if channel.dtype.kind not in "biuf":
        return "time" if channel.dtype.kind == "M" else "text"
    if not names_no_channel(channel.name) or channel.name in (chosen or ()):
        return "channel"
    return column_role(channel.name, channel[:4096])


def _is_tdms_spectrum(properties: dict[str, Any]) -> bool:
    unit = str(properties.get("wf_xunit_string", "")).casefold()
    axis = words(str(properties.get("wf_xname", "")))
    return unit in HERTZ or bool(FREQUENCY_NAME.fullmatch(axis))


def _tdms_rate(properties: dict[str, Any]) -> float | None:
    unit = str(properties.get("wf_xunit_string", ""))
    rate = _rate_of(properties.get("wf_increment"), unit)
    return None if rate == 1 else rate  # LabVIEW writes 1 when it was told none.


def _stream_tdms(tdms: Any, channels: list[Any]) -> NDArray[Any]:
    """Fill one array chunk by chunk; scaled 16-bit samples need only float32."""
    dtypes = [
        np.float32 if c.dtype.kind == "f" and (c.data_type.size or 2) <= 2 else c.dtype
        for c in channels
    ]
    data = np.empty((len(channels), len(channels[0])), np.result_type(*dtypes))
    for chunk in tdms.data_chunks():
        for row, channel in zip(data, channels, strict=True):
            part = chunk[channel.group_name][channel.name]
            row[part.offset : part.offset + len(part)] = part[:]
    return data


def read_uff(path: Path, channels: Channels) -> Contents:
    """Read the time responses among a universal file's data sets 58 and 58b."""
    check_size(path.stat().st_size, limit=MAX_UFF_BYTES)
    pyuff = import_optional("pyuff", extra="io", purpose="Reading a UFF file")
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1024))
        if not file.read().rstrip(b" \t\r\n\0\x1a").endswith(b"    -1"):
            raise ReadError("it is cut short or not UFF: it does not end with '-1'.")
    uff = pyuff.UFF(str(path))
    # pyuff 2.8 renames these methods, but does not install on Python 3.11.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        numbers = np.flatnonzero(uff.get_set_types() == 58)
        functions = [uff.read_sets(int(i)) for i in numbers]
    sets = [f for f in functions if _is_time_response(f)]
    if not sets:
        raise ReadError(SPECTRUM if functions else "it holds no data set 58.")
    for f in sets:
        if len(f["data"]) < f["num_pts"]:
            raise ReadError(
                f"it is cut short: a data set has {len(f['data']):,} of its "
                f"{f['num_pts']:,} samples."
            )
    names = _uff_names(sets)
    timings = [_uff_timing(f) for f in sets]
    chosen = _choose_one_rate(names, [timing.fs for timing in timings], channels)
    picked = [names[i] for i in chosen]
    data = stack(picked, [sets[i]["data"][: sets[i]["num_pts"]] for i in chosen])
    return Contents(data, picked, timings[chosen[0]], not_chosen(names, chosen))


def _is_time_response(function: dict[str, Any]) -> bool:
    # Function types: 0 unknown, 1 time response. Axis types: 17 time, 18 frequency.
    axis, unit = (
        function["abscissa_spec_data_type"],
        function["abscissa_axis_units_lab"],
    )
    over_time = axis == 17 or unit.strip().casefold() in SECONDS
    kind = function["func_type"]
    return not np.iscomplexobj(function["data"]) and (
        (kind == 1 and axis != 18) or (kind == 0 and over_time)
    )


def _uff_timing(function: dict[str, Any]) -> Timing:
    unit = function["abscissa_axis_units_lab"].strip().casefold()
    if function["abscissa_spacing"] == 0:
        return measure_timing(function["x"], SECONDS.get(unit, 1.0), "abscissa")
    rate = _rate_of(function["abscissa_inc"], unit)
    return stated_timing({rate} if rate else set())


def _uff_names(sets: list[dict[str, Any]]) -> list[str]:
    """Name channels by the first field that tells them apart."""
    directions = dict(enumerate(["", "X", "Y", "Z", "RX", "RY", "RZ"]))
    places = [f"{f['rsp_node']}{directions.get(abs(f['rsp_dir']), '')}" for f in sets]
    for names in [f["rsp_ent_name"] for f in sets], [f["id1"] for f in sets], places:
        if len({name.casefold() for name in names} - {"", "none"}) == len(sets):
            return names if names is not places else [f"node {p}" for p in places]
    return [str(i) for i in range(len(sets))]
