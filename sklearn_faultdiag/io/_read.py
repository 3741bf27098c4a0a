"""Reading one recording, whatever its format."""

import os
import stat
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from .._core.validation import check_real
from ._channels import Channels, check_channels
from ._errors import ReadError
from ._formats.instruments import read_tdms, read_uff, read_wav
from ._formats.lvm import read_lvm
from ._formats.variables import read_mat, read_npy, read_npz
from ._limits import check_size
from ._recording import Contents, Recording, Timing
from ._text.table import read_table
from ._timebase import rates_agree

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc")
READERS: dict[str, Callable[[Path, Channels], Contents]] = {
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    ".mat": read_mat,
    ".wav": read_wav,
    ".npy": read_npy,
    ".npz": read_npz,
    ".tdms": read_tdms,
    ".lvm": read_lvm,
    **dict.fromkeys((".uff", ".unv", ".uff58"), read_uff),
}


def read_recording(
    path: str | os.PathLike[str],
    *,
    fs: float | None = None,
    channels: str | int | Sequence[str | int] | None = None,
) -> Recording:
    r"""Read the time signals of a file, with their sampling rate.

    Parameters
    ----------
    path : str or path
        A CSV, TSV, TXT, MAT, WAV, NPY, NPZ, TDMS, LVM or UFF file of at most 4 GB
        (UFF: 0.25 GB). The extension decides the format.
    fs : float, optional
        The rate in hertz, for a file that neither states one nor has a time column.
        A file's own rate prevails, with a warning if the two differ by over 1%.
    channels : str, int or list of them, optional
        The channels or variables to read, in this order. Case and unit may be left
        out of a name, and whole words of it will do: ``"DE"`` finds
        ``"X097_DE_time"``. Indices count from 0 and skip time and counter columns.
        By default all are read, but a MAT or NPZ file must then hold only one signal.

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
    ...     _ = path.write_text("Time (ms);X\n0,0;0,5\n0,1;-0,25\n0,2;0,75\n")
    ...     recording = read_recording(path)
    >>> recording.fs, recording.channel_names, recording.data.tolist()
    (10000.0, ['X'], [[0.5, -0.25, 0.75]])
    """
    fs = None if fs is None else check_real("fs", fs)
    chosen = check_channels(channels)
    path = (path if isinstance(path, Path) else Path(path)).expanduser()
    status = path.stat()
    try:
        if not stat.S_ISREG(status.st_mode):
            raise ReadError("it is a folder or a device, not a file.")
        contents = _read_contents(path, status.st_size, chosen)
        rate = _settle_rate(path, contents.timing, fs)
    except ReadError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error.__cause__
    except ImportError as error:
        raise ImportError(f"Cannot read {path}. {error}") from error
    return Recording(
        contents.data,
        rate,
        contents.names,
        contents.speed,
        contents.timing.gaps,
        contents.full_scale,
        contents.ignored,
        str(path),
        chosen is not None,
    )


def _read_contents(path: Path, size: int, channels: Channels) -> Contents:
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise ReadError(f"its extension is not one of {' '.join(READERS)}.")
    if size == 0:
        raise ReadError("it is empty.")
    check_size(size)
    if suffix in TABLE_SUFFIXES and _opening(path).startswith(b"labview measurement"):
        suffix = ".lvm"
    try:
        contents = READERS[suffix](path, channels)
    except (ImportError, PermissionError, Warning):
        raise
    except MemoryError as error:
        raise ReadError("it is damaged, or too large for the memory.") from error
    except Exception as error:
        _opening(path)
        # Each library fails in its own way on a damaged file, some with a bare
        # Exception.
        if isinstance(error, ReadError):
            raise
        raise ReadError(
            f"it is damaged, cut short or not a {suffix} file that can be read "
            f"({str(error).rstrip('.')[:200] or type(error).__name__})."
        ) from error
    if contents.data.size == 0:
        raise ReadError("it holds no samples.")
    return contents


def _opening(path: Path) -> bytes:
    """Return a file's first words, having refused a web page."""
    with path.open("rb") as file:
        start = file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith((b"<!doctype", b"<html", b"<head", b"<?xml")):
        raise ReadError("it is a web page, not a recording. Did a download fail?")
    return start


def _settle_rate(path: Path, timing: Timing, fs: float | None) -> float:
    if timing.fs is None:
        if fs:
            return fs
        raise ReadError(f"{timing.why_unknown}. Give the rate in Hz with fs= (--fs).")
    if fs is None:
        return timing.fs
    # The caller's figure is the more exact of two that agree, and it tells the unit
    # of times that have none.
    if rates_agree(fs, timing.fs) or (
        not timing.unit_stated and rates_agree(fs, 1000 * timing.fs)
    ):
        return fs
    warnings.warn(
        f"{path} gives its own rate, {timing.fs:g} Hz, which is used instead of the "
        f"{fs:g} Hz asked for.",
        UserWarning,
        stacklevel=3,
    )
    return timing.fs
