"""Reading one recording, whatever its format."""

import os
import stat
import warnings
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from .._core.files import one_line
from .._core.validation import check_integer, check_real
from ..signal._units import check_unit
from ._assembly import join_runs, pick_channels, read_runs
from ._bursts import settle_bursts
from ._choosing import check_channels, choose, distinct_names
from ._contents import Channel, Contents, Format, Source, Timing
from ._dates import date_in_name, from_unix
from ._errors import ReadError, check_size
from ._formats import check_format, find_format
from ._recording import Recording
from ._speed import find_speed
from ._text.options import check_text_options
from ._timebase import rates_agree
from ._words import signal_unit


def read_recording(
    path: str | os.PathLike[str],
    *,
    fs: float | None = None,
    channels: str | int | Sequence[str | int] | None = None,
    unit: str | Sequence[str | None] | None = None,
    tacho: str | int | None = None,
    pulses_per_revolution: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
) -> Recording:
    r"""Read the time signals of a file, with their rate, units, start and shaft speed.

    Parameters
    ----------
    path : str or path
        A text table, or an XLSX, Parquet, MAT, HDF5, NPY, NPZ, WAV, FLAC, TDMS, LVM or
        UFF file, of at most 4 GB packed or unpacked (XLSX: 1 GB; UFF: 0.25 GB).
    fs : float, optional
        The rate in hertz, for a file that neither states one nor has a time column.
        A file's own rate prevails, with a warning if the two differ by over 1%.
    channels : str, int or list of them, optional
        The channels, or the variables, groups or sheets, to read, in this order. Case
        and unit may be left out of a name, and whole words of it will do: ``"DE"``
        finds ``"X097_DE_time"``. Indices count from 0 and skip times, counters and
        speeds. By default, all channels at the highest rate are read; a file of
        variables or sheets must then hold only one that is a signal.
    unit : str or list of str, optional
        The unit that the samples are in, or one for each channel read, such as
        ``"g"`` or ``"mm/s"``. It overrules the file's, and converts nothing. In a
        sound file, full scale is one such unit.
    tacho : str or int, optional
        The channel that holds tacho pulses, if its name does not say so.
    pulses_per_revolution : int, optional
        Of the tacho. By default 1, or the number before "ppr" in its name.
    format : str, optional
        One of csv, xlsx, parquet, mat, hdf5, npy, npz, wav, flac, tdms, lvm and uff.
        By default it follows from the file's first bytes and its extension.
    encoding : str, optional
        Of a text file, such as ``"cp1252"``. By default it is detected.
    delimiter : str, optional
        The character between a table's cells, or ``"tab"``, or ``"space"`` for any
        run of blanks. By default it is detected.
    decimal : {".", ","}, optional
        A table's decimal mark. By default it is detected.
    header_row : int, optional
        The line of a table that names its columns, counting from 1 as an editor
        does; 0 if there is none. By default it is detected.

    Returns
    -------
    Recording
        With ``data`` of shape (n_channels, n_times), ``fs`` and ``channel_names``.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, too large or without a rate.
    OSError
        If it cannot be opened.
    ImportError
        If its format needs the ``io`` extra, and that is not installed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_faultdiag.io import read_recording
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "pump.csv")
    ...     _ = path.write_text("Time (ms);X (G)\n0,0;0,5\n0,1;-0,25\n0,2;0,75\n")
    ...     recording = read_recording(path)
    >>> recording.fs, recording.units, recording.data.tolist()
    (10000.0, ['g'], [[0.5, -0.25, 0.75]])
    """
    fs = None if fs is None else check_real("fs", fs)
    choice, units = check_channels(channels), check_units(unit)
    if tacho is not None:
        (tacho, *_) = check_channels(tacho, "tacho") or ()
    if pulses_per_revolution is not None:
        check_integer("pulses_per_revolution", pulses_per_revolution, 1)
    named = None if format is None else check_format(format)
    text = check_text_options(encoding, delimiter, decimal, header_row)
    path = (path if isinstance(path, Path) else Path(path)).expanduser()
    status = path.stat()
    try:
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("it is a folder or a device, not a file.")
        if status.st_size == 0:
            raise ReadError("it is empty.")
        check_size(status.st_size)
        with path.open("rb") as file:
            source = Source(path, file, status.st_size, choice, text, [])
            found = named or find_format(path, file.peek())
            options = fs, units, tacho, pulses_per_revolution
            return _read(found, source, status.st_mtime, options)
    except ReadError as error:
        message = one_line(f"Cannot read {path}: {error}")
        raise ValueError(message) from error.__cause__
    except ImportError as error:
        raise ImportError(f"Cannot read {path}. {error}") from error


def check_units(unit: Any) -> list[str | None] | None:
    """Return the symbols of one unit or of several, as a list."""
    if unit is None:
        return None
    given = list(unit) if isinstance(unit, list | tuple) and unit else [unit]
    return [None if text is None else check_unit(text).symbol for text in given]


def _read(format: Format, source: Source, modified: float, options: Any) -> Recording:
    try:
        return _assemble(format.read(source), source, modified, *options)
    except (ReadError, ImportError, PermissionError, Warning):
        raise
    except MemoryError as error:
        raise ReadError("it is damaged, or too large for the memory.") from error
    except Exception as error:  # Some libraries raise a bare Exception.
        raise ReadError(
            f"it is damaged, cut short or not a {format.name} file that can be read "
            f"({str(error).rstrip('.')[:200] or type(error).__name__})."
        ) from error
    finally:
        for resource in reversed(source.resources):
            resource.__exit__(None, None, None)


def _assemble(
    contents: Contents,
    source: Source,
    modified: float,
    fs: float | None,
    given_units: list[str | None] | None,
    tacho: str | int | None,
    pulses_per_revolution: int | None,
) -> Recording:
    """Make one recording of a file's channels."""
    channels, choice = contents.channels, source.choice
    names = dict(zip(channels, distinct_names(channels), strict=True))
    tachos = [] if tacho is None else choose(names, [tacho])
    for channel in tachos:
        channel.role = "tacho"
    chosen = pick_channels(contents, names, choice)
    for channel in chosen if fs else ():
        channel.timing = settle_bursts(channel.own_timing(), fs)
    runs = read_runs(chosen, names, choice)
    first = runs[0]
    if first.data.size == 0:
        raise ReadError("it holds no samples.")
    fs = _settle_rate(source.path, first.timing, fs)
    data, gaps = join_runs(runs, fs)
    trace, speed = find_speed(
        runs, fs, contents, tachos[0] if tachos else None, pulses_per_revolution
    )
    full_scale = contents.full_scale
    if given_units and full_scale and full_scale != 1:
        data, full_scale = np.divide(data, full_scale, dtype=np.float32), 1.0
    start_time, start_time_source = _start(contents, first.timing, source, modified)
    used = set(chosen)
    unused = [name for c, name in names.items() if c not in used and c.length > 1]
    return Recording(
        data,
        fs,
        [_tidy(names[c] if len(runs) == 1 else c.name) for c in first.channels],
        speed or (contents.speed if trace is None else None),
        gaps,
        full_scale,
        list(map(_tidy, [*contents.ignored, *unused])),
        str(source.path),
        choice is not None,
        _units(first.channels, given_units),
        start_time,
        start_time_source,
        trace,
    )


def _tidy(name: str) -> str:
    """Keep a name on one line."""
    return name if name.isprintable() else one_line(" ".join(name.split()))


def _settle_rate(path: Path, timing: Timing, fs: float | None) -> float:
    if timing.fs is None:
        if fs:
            return fs
        raise ReadError(f"{timing.why_unknown}. Give the rate in Hz with fs= (--fs).")
    if fs is None:
        return timing.fs
    # The caller's figure is the more exact of two that agree, and it tells the unit
    # of times that have none.
    if (
        rates_agree(fs, timing.fs)
        or timing.is_tentative
        or (not timing.unit_stated and rates_agree(fs, 1000 * timing.fs))
    ):
        return fs
    warnings.warn(
        f"{path} gives its own rate, {timing.fs:g} Hz, which is used instead of the "
        f"{fs:g} Hz asked for.",
        UserWarning,
        stacklevel=5,
    )
    return timing.fs


def _units(channels: list[Channel], given: list[str | None] | None) -> list[str | None]:
    own = [signal_unit(channel.name, channel.unit) for channel in channels]
    if given is None:
        return own
    if len(given) not in (1, len(own)):
        raise ReadError(
            f"{len(given)} units are given for {len(own)} channel(s). Give one unit= "
            "(--unit) for all, or one for each."
        )
    return [given[i % len(given)] or unit for i, unit in enumerate(own)]


def _start(
    contents: Contents, timing: Timing, source: Source, modified: float
) -> tuple[datetime, str]:
    if timing.date:
        return timing.date + timedelta(seconds=timing.start or 0), "file"
    if contents.start_time:
        return contents.start_time, "file"
    if date := date_in_name(source.path.name):
        return date, "name"
    return from_unix(modified), "modified"
