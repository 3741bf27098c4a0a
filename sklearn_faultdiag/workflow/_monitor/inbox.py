"""Finding the files of a folder that the history lacks, and measuring each."""

import itertools
import os
import re
import zlib
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._monitoring.snapshots import (
    FAULT,
    MISSING_SAMPLES,
    Readings,
    rms_of,
    snapshot_layout,
    take_readings,
)
from ...io import Recording, read_recording
from ...io._dates import date_in_name
from ...io._folder.listing import is_notes, is_recording
from ...io._timebase import rates_agree
from ...signal._severity import severity_band
from ...signal._units import conversion_factor
from .._inspection.channel import channel_velocity, motion_unit
from .history import History, Period, Setup, period_at

READ_ERRORS = (ValueError, OSError, ImportError, MemoryError)
# A recording with less than this share of the usual length is taken as half written.
_SHORTEST = 0.9
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__", "$RECYCLE")
_NAMES_PER_QUERY, _CHECKED_SAMPLES = 500, 256


class File(NamedTuple):
    """A file, its name within the folder, and its size and time of last change."""

    path: str
    name: str
    stamp: str


class Snapshot(NamedTuple):
    """What the history keeps of a recording."""

    time: str
    checksum: int
    readings: Readings
    rms: list[float | None]
    velocity: list[float | None]


class Failure(NamedTuple):
    """Why a recording could not be measured."""

    time: str
    error: str


class _Loaded(NamedTuple):
    time: str
    samples: Any
    setup: Setup
    rpm: float | None


def walk(
    folder: str, excluded: Collection[str] = (), prefix: str = "", above: Any = ()
) -> Iterator[File]:
    """Yield the visible files under a folder, in no order and in flat memory."""
    if (real := os.path.realpath(folder)) in above:
        return
    with os.scandir(real) as entries:
        for entry in entries:
            if entry.name.startswith(_HIDDEN) or entry.path in excluded:
                continue
            name = prefix + entry.name
            if not name.isascii():  # SQLite refuses a name that is not valid Unicode.
                name = name.encode(errors="backslashreplace").decode()
            try:
                if entry.is_dir():
                    yield from walk(entry.path, excluded, f"{name}/", (*above, real))
                else:
                    found = entry.stat()
                    yield File(entry.path, name, f"{found.st_size} {found.st_mtime_ns}")
            except FileNotFoundError:  # It was deleted meanwhile.
                continue


def new_files(history: History, folder: Path, excluded: Collection[str]) -> list[File]:
    """List the files that are new, have changed or could not be read last time."""
    files, found = walk(str(folder), excluded), []
    while batch := list(itertools.islice(files, _NAMES_PER_QUERY)):
        marks = ",".join("?" * len(batch))
        query = f"SELECT name, stamp FROM files WHERE name IN ({marks})"
        known = dict(history.execute(query, [file.name for file in batch]))
        found += [file for file in batch if known.get(file.name) != file.stamp]
    return sorted(found, key=lambda file: position_of("", file.name))


def position_of(time: str, name: str) -> str:
    """Give the text by which snapshots sort: by time, and then 9.csv before 10.csv."""
    if time and "." not in time:
        time += ".000000"
    numbers = re.sub(r"\d+", lambda number: f"{len(number[0]):x}{number[0]}", name)
    return f"{time} {numbers}"


def time_of(recording: Recording) -> str:
    """Give a recording's start in ISO 8601."""
    return (recording.start_time or datetime.now()).isoformat()


def setup_of(recording: Recording) -> Setup:
    """Describe a recording's rate, length and channels."""
    n_times = recording.data.shape[1]
    return Setup(recording.fs, n_times, recording.channel_names, recording.units)


def measure_batch(
    files: list[File], periods: list[Period], options: dict[str, Any], rpm: float | None
) -> list[Snapshot | Failure | None]:
    """Measure files by the setups of their periods. None stands for no recording."""
    results: list[Any] = [_load(file.path, periods, options, rpm) for file in files]
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for k, result in enumerate(results):
        if isinstance(result, _Loaded):
            by_shape.setdefault(result.samples.shape, []).append(k)
    for alike in by_shape.values():
        batch = take_readings(np.stack([results[k].samples for k in alike]))
        for k, readings in zip(alike, batch, strict=True):
            results[k] = _describe(results[k], readings)
    return results


def _load(
    path: str, periods: list[Period], options: dict[str, Any], rpm: float | None
) -> _Loaded | Failure | None:
    file, time = Path(path), None
    try:
        if not might_be_recording(file):
            return None
        recording = read_recording(file, **options)
        time = time_of(recording)
        if (setup := period_at(periods, time).setup) is None:
            raise ValueError(f"Cannot use {path} yet: it was still being written.")
        return _Loaded(time, conform(recording, setup), setup, rpm or recording.speed)
    except READ_ERRORS as error:
        try:
            if is_notes(file):
                return None
            date = date_in_name(file.name) or datetime.fromtimestamp(
                file.stat().st_mtime
            )
        except OSError:
            date = datetime.now()
        return Failure(time or date.isoformat(), str(error) or f"{path} is too large.")


def might_be_recording(path: Path) -> bool:
    """Tell a recording, or the start of one that is named only by its time."""
    is_plain = not path.suffix or path.suffix[1:].isdigit()
    return bool(is_plain and date_in_name(path.name)) or is_recording(path)


def conform(recording: Recording, setup: Setup) -> Any:
    """Give samples (n_channels, n_times) in the channels and units of a setup."""
    names, n_times = recording.channel_names, recording.data.shape[1]
    problem = None
    if not rates_agree(recording.fs, setup.fs):
        problem = f"its rate is {recording.fs:g} Hz, and the baseline's {setup.fs:g} Hz"
    elif set(setup.channels) <= set(names):
        rows = [names.index(name) for name in setup.channels]
    elif len(names) == len(setup.channels) and not set(setup.channels) & set(names):
        rows = list(range(len(names)))  # Some loggers name the variable after the file.
    else:
        problem = f"its channels are {names}, and the baseline's {setup.channels}"
    if problem:
        raise ValueError(
            f"Cannot use {recording.path}: {problem}. If the change is meant, start a "
            "new baseline with --reset-baseline."
        )
    if n_times < _SHORTEST * setup.n_times:
        raise ValueError(
            f"Cannot use {recording.path}: it is cut short, with {n_times:,} samples "
            f"of the usual {setup.n_times:,}."
        )
    samples = recording.data[rows, : setup.n_times].astype(np.float64, copy=False)
    if recording.full_scale:
        samples /= recording.full_scale
    for channel, row, wanted in zip(samples, rows, setup.units, strict=True):
        if (unit := recording.units[row]) and wanted and unit != wanted:
            try:
                channel *= conversion_factor(unit, wanted)
            except ValueError as error:
                raise ValueError(f"Cannot use {recording.path}: {error}") from error
    if n_times < setup.n_times:
        return np.pad(samples, [(0, 0), (0, setup.n_times - n_times)], "reflect")
    return samples


def _describe(loaded: _Loaded, readings: Readings) -> Snapshot:
    time, samples, setup, rpm = loaded
    rms = rms_of(readings, snapshot_layout(setup.n_times))
    is_whole = readings[:, FAULT] < MISSING_SAMPLES
    whole_run = np.array([[0, setup.n_times]])
    velocity = [
        channel_velocity(channel, setup.fs, unit, whole_run, severity_band(rpm))
        if whole and (unit := motion_unit(text))
        else None
        for channel, text, whole in zip(samples, setup.units, is_whole, strict=True)
    ]
    return Snapshot(
        time=time,
        checksum=zlib.crc32(samples[:, :_CHECKED_SAMPLES].astype("<f8").tobytes()),
        readings=readings,
        rms=_rounded(
            r if whole else None for r, whole in zip(rms, is_whole, strict=True)
        ),
        velocity=_rounded(velocity),
    )


def _rounded(values: Any) -> list[float | None]:
    return [None if value is None else float(f"{value:.5g}") for value in values]
