"""The recordings of the Case Western Reserve University Bearing Data Center."""

import csv
import functools
import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import Bunch

from .._core.validation import FloatArray, check_flag, check_integer
from ..signal._segment import resample, segment
from ._download import read_checked, resolve_data_home

_BASE_URL = "https://engineering.case.edu/sites/default/files/"

# Multiples of the shaft frequency. A ball strikes both races in each of its turns.
FAULT_ORDERS = {
    "DE": {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.39828},
    "FE": {"inner": 4.9469, "outer": 3.0530, "ball": 3.9874, "cage": 0.3817},
}
_USUAL_FAULTS = tuple(
    f"{place}{size}" for place in ("B", "IR", "OR") for size in ("007", "014", "021")
)
_NOMINAL_RPM = {0: 1797, 1: 1772, 2: 1750, 3: 1730}
# File 279 stores 1732 rpm, which its own spectrum contradicts.
_CORRECTED_RPM = {279: 1774}


class _File(NamedTuple):
    number: int
    faulty_end: str
    fault: str
    position: int
    fs: int
    load: int
    channels: str
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return f"{self.number}.mat"

    @property
    def bearing(self) -> str:
        # The same damaged bearing was used at every load, rate and position.
        return f"{self.faulty_end}_{self.fault}" if self.faulty_end else self.fault

    @property
    def fault_and_position(self) -> str:
        return f"{self.fault}@{self.position}" if self.position else self.fault


def fetch_cwru(
    *,
    load: int | Sequence[int] = 0,
    faulty_end: str | Sequence[str] = "DE",
    channel: str | Sequence[str] = "DE",
    faults: str | Sequence[str] | None = None,
    healthy: bool = True,
    fs: int = 12_000,
    window: int = 2048,
    step: int | None = None,
    data_home: str | os.PathLike[str] | None = None,
    download_if_missing: bool = True,
) -> Bunch:
    """Load windows of the Case Western Reserve University bearing recordings.

    The defaults give ten classes from ten files (30 MB): a healthy motor, and ball,
    inner-race and outer-race faults of three sizes. Only the files selected are
    downloaded, and each is checked against its SHA-256 sum whenever it is read.

    Parameters
    ----------
    load : {0, 1, 2, 3}, or a list of them
        The motor's load in horsepower.
    faulty_end : {"DE", "FE"}, or a list of them
        Where the damaged bearing is: at the drive end or the fan end.
    channel : {"DE", "FE", "BA"}, or a list of them
        The accelerometer: drive end, fan end or base. A list gives 3-D windows. The
        healthy and 48 kHz files lack "BA", and the 0.028 inch faults have only "DE".
    faults : str or list of str, optional
        "B", "IR" or "OR", then the diameter in thousandths of an inch: "IR007". By
        default the nine of 007, 014 and 021. An outer-race fault is taken at 6
        o'clock, or at 3 where that series is incomplete; name another position as
        in "OR007@12". "all" gives every fault in every position.
    healthy : bool
        Whether to include the healthy recording of each load.
    fs : {12000, 48000}
        Which series of fault recordings to read. The healthy files were all sampled
        at 48 kHz, and are resampled to match.
    window : int
        Samples in a window.
    step : int, optional
        Samples from one window to the next; by default ``window``.
    data_home : path, optional
        The files are kept in its ``cwru`` folder. By default
        ``$SKLEARN_FAULTDIAG_DATA``, or else ``~/sklearn_faultdiag_data``.
    download_if_missing : bool
        If false, a missing or damaged file raises `OSError`.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        data : ndarray of shape (n_windows, window) or (n_windows, n_channels, window)
            Acceleration, in order of recording and then of time.
        target : ndarray of shape (n_windows,)
            "healthy", or the fault without its position, such as "OR007".
        groups : ndarray of shape (n_windows,)
            The recording, by the number of its file.
        bearing : ndarray of shape (n_windows,)
            The physical bearing, such as "DE_OR007": the stricter grouping.
        load, rpm, shaft_frequency : ndarray of shape (n_windows,)
            Horsepower, and the speed per minute and in hertz. The speed is the
            measured one, or the nominal one where the file holds none.
        position : ndarray of shape (n_windows,)
            The clock position of an outer-race fault; otherwise 0.
        offsets : ndarray of shape (n_windows,)
            The first sample of the window in its recording.
        fs : float
            The sampling rate in hertz.
        fault_orders : dict
            The "inner", "outer", "ball" and "cage" frequencies of the bearing at the
            faulty end, in shaft orders. With both ends the keys are "DE_inner", ...

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import fetch_cwru
    >>> cwru = fetch_cwru(load=[1, 2, 3], healthy=False)  # doctest: +SKIP
    >>> cwru.data.shape  # doctest: +SKIP
    (1594, 2048)
    """
    loads = _check_choices("load", load, _NOMINAL_RPM)
    ends = _check_choices("faulty_end", faulty_end, FAULT_ORDERS)
    channels = _check_choices("channel", channel, ("DE", "FE", "BA"))
    if check_integer("fs", fs, 1) not in (12_000, 48_000):
        raise ValueError(f"fs must be 12000 or 48000; got {fs!r}.")
    check_integer("window", window, 1)
    if step is not None:
        check_integer("step", step, 1)
    check_flag("download_if_missing", download_if_missing)
    files = _select(loads, ends, faults, check_flag("healthy", healthy), fs)
    _check_channels(files, channels)

    folder = resolve_data_home(data_home) / "cwru"
    recordings, speeds = [], []
    for file in files:
        url = _BASE_URL + file.name
        content = read_checked(
            folder / file.name, url, file.size, file.sha256, download_if_missing
        )
        signals, rpm = _parse(content, file, channels)
        signals = resample(signals, file.fs, fs)
        if signals.shape[1] < window:
            raise ValueError(
                f"window must be at most {signals.shape[1]}, the length of "
                f"{file.name} at {fs} Hz; got {window}."
            )
        recordings.append(signals[0] if isinstance(channel, str) else signals)
        speeds.append(rpm)

    windows, source, offsets = segment(recordings, window, step)
    return Bunch(
        data=np.require(windows, requirements=["C", "W"]),
        target=np.array([file.fault for file in files])[source],
        groups=np.array([file.number for file in files])[source],
        bearing=np.array([file.bearing for file in files])[source],
        load=np.array([file.load for file in files])[source],
        rpm=np.array(speeds)[source],
        shaft_frequency=np.array(speeds)[source] / 60,
        position=np.array([file.position for file in files])[source],
        offsets=offsets,
        fs=float(fs),
        fault_orders={
            f"{end}_{name}" if len(ends) > 1 else name: order
            for end in ends
            for name, order in FAULT_ORDERS[end].items()
        },
    )


@functools.cache
def _catalogue() -> tuple[_File, ...]:
    table = Path(__file__).with_name("cwru_files.csv").read_text(encoding="utf-8")
    types = _File.__annotations__
    return tuple(
        _File(**{name: convert(row[name]) for name, convert in types.items()})
        for row in csv.DictReader(table.splitlines())
    )


def _check_choices(name: str, value: Any, options: Iterable[Any]) -> list[Any]:
    """Return one or several of the options as a list without repeats."""
    options = list(options)
    several = isinstance(value, Iterable) and not isinstance(value, str)
    values = list(value) if several else [value]
    if not values or any(item not in options for item in values):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, options))}, or a list of "
            f"them; got {value!r}."
        )
    return list(dict.fromkeys(values))


def _select(
    loads: list[int], ends: list[str], faults: Any, healthy: bool, fs: int
) -> list[_File]:
    at_load = [file for file in _catalogue() if file.load in loads]
    chosen = {file for file in at_load if healthy and not file.faulty_end}
    for end in ends:
        series = [file for file in at_load if (file.faulty_end, file.fs) == (end, fs)]
        if not series:
            raise ValueError(
                f"Faults at faulty_end={end!r} were not recorded at fs={fs}; use 12000."
            )
        if isinstance(faults, str) and faults == "all":
            chosen.update(series)
            continue
        names = sorted({name for file in series for name in _names(file)})
        wanted = _USUAL_FAULTS if faults is None else faults
        wanted = _check_choices(f"At this load and end ({end}), faults", wanted, names)
        chosen.update(file for file in series if _names(file).intersection(wanted))
    return [file for file in at_load if file in chosen]


def _names(file: _File) -> set[str]:
    """List the names that select a file; the usual position may be left out."""
    if file.bearing == "FE_OR014" or (file.bearing == "FE_OR021" and file.load > 0):
        usual = file.position == 3  # At 6 o'clock they were recorded only unloaded.
    else:
        usual = file.position in (0, 6)
    return {file.fault_and_position, file.fault} if usual else {file.fault_and_position}


def _check_channels(files: list[_File], channels: list[str]) -> None:
    for file in files:
        if not set(channels) <= set(file.channels.split()):
            remedy = (
                "leave it out of faults" if file.faulty_end else "set healthy=False"
            )
            raise ValueError(
                f"{file.name} ({file.fault}) has the channels {file.channels.split()}; "
                f"got channel={channels}. Choose among those, or {remedy}."
            )


def _parse(
    content: bytes, file: _File, channels: list[str]
) -> tuple[FloatArray, float]:
    """Return the signals (n_channels, n_times) of a file, and its speed in rpm."""
    from scipy.io import loadmat, whosmat

    held = [name for name, _, _ in whosmat(io.BytesIO(content))]
    prefixes = [name[:-8] for name in held if name.endswith("_DE_time")]
    # Some files hold another's variables beside their own (99); some hold theirs
    # under another number (174, 3001).
    prefix = prefixes[0] if len(prefixes) == 1 else f"X{file.number:03d}"
    names = [f"{prefix}_{channel}_time" for channel in channels]
    if not set(names) <= set(held):
        raise ValueError(f"{file.name} should hold {names}, but holds {held}.")
    variables = loadmat(io.BytesIO(content), variable_names=[*names, f"{prefix}RPM"])
    stored_rpm = np.ravel(variables.get(f"{prefix}RPM", _NOMINAL_RPM[file.load]))[0]
    signals = np.stack([variables[name].ravel() for name in names])
    return signals, float(_CORRECTED_RPM.get(file.number, stored_rpm))
