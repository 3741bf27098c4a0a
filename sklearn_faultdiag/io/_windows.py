"""From a recording to windows of a given rate, length and channel order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import signal
from .._core.sampling import spread
from .._core.validation import check_integer, check_real
from ._contents import take_rows
from ._matching import match_channels, unit_factors
from ._recording import Finding, Recording
from ._timebase import SAME_RATE, rates_agree

# Upsampling by this much invents nothing: the top of the band is filtered anyway.
_LOWEST_RATE_RATIO = 0.95
# So few lost samples leave a window's spectrum as it was.
_HARMLESS_GAP = 2
_CHUNK = 2**20
_FILTER_MARGIN = 32
_N_STRETCHES = 256


class RateTooLowError(ValueError):
    """A recording lacks the high frequencies that the wanted rate would hold."""


class Windows(NamedTuple):
    """The windows of one recording.

    Attributes
    ----------
    data : ndarray of shape (n_windows, n_channels, window)
        Finite samples. A read-only view of the recording, unless it had to change.
    times : ndarray of shape (n_windows,)
        When each window starts, in seconds of recorded signal.
    findings : list of Finding
        What was resampled, reordered or left out.
    """

    data: NDArray[Any]
    times: NDArray[np.float64]
    findings: list[Finding]


def cut_windows(
    recording: Recording,
    window: int,
    *,
    fs: float | None = None,
    channel_names: Sequence[str] | None = None,
    units: Sequence[str | None] | None = None,
    full_scale: float | None = None,
    max_windows: int | None = None,
) -> Windows:
    """Cut a recording into windows like those that a model was trained on.

    Windows do not overlap. None holds a missing sample or spans a gap of more than
    two samples.

    Parameters
    ----------
    recording : Recording
        As `read_recording` returns it.
    window : int
        Samples in a window, at the rate ``fs``.
    fs : float, optional
        The rate wanted. A faster recording goes through an anti-alias filter.
    channel_names : list of str, optional
        The channels wanted, which are found by name. They are taken by position only
        if their number is right and there is just one, or they have no names, or
        they were chosen in `read_recording`.
    units : list of str or None, optional
        The unit wanted of each channel. Another unit of the same quantity is converted.
        A channel whose unit is not known is taken to be in it, with a finding.
    full_scale : float, optional
        The full scale wanted of a sound file, so that bit depths can be mixed.
    max_windows : int, optional
        If there are more windows than this, keep stretches spread evenly over the
        recording. That bounds the memory of a resampled copy.

    Returns
    -------
    Windows
        ``data``, ``times`` and ``findings``.

    Raises
    ------
    RateTooLowError
        If the recording's rate is more than 5% below ``fs``.
    ValueError
        If its channels or their quantities do not match, or it has no whole window.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.io import Recording, cut_windows
    >>> recording = Recording(np.ones((2, 48_000)), 48_000.0, ["x", "y"])
    >>> cut_windows(recording, 4096, fs=12_000, channel_names=["y"]).data.shape
    (2, 1, 4096)
    """
    window = check_integer("window", window, 1)
    fs = recording.fs if fs is None else check_real("fs", fs)
    path, findings = recording.path, []
    if recording.fs < _LOWEST_RATE_RATIO * fs:
        raise RateTooLowError(
            f"{path} is sampled at {recording.fs:g} Hz, so it lacks the upper band of "
            f"the {fs:g} Hz that is needed. Record faster, or train at its rate."
        )
    data, rows = recording.data, list(range(len(recording.data)))
    if channel_names is not None:
        rows, note = match_channels(recording, list(channel_names))
        data = take_rows(data, rows)
        findings += [Finding("channels", None, note, path)] if note else []
    ratio = rate_ratio(recording.fs, fs)
    if ratio != 1:
        message = f"Resampled from {recording.fs:g} Hz to {fs:g} Hz."
        findings.append(Finding("rate", None, message, path))
    gains = np.ones(len(rows))
    if units is not None:
        gains, notes = unit_factors(recording, rows, units)
        findings += notes
    if full_scale and recording.full_scale:
        gains *= full_scale / recording.full_scale

    runs = clean_runs(data, recording.gaps)
    counts = (np.diff(runs)[:, 0] / ratio // window).astype(int)
    n_windows, n_possible = int(counts.sum()), int(data.shape[1] / ratio // window)
    if n_windows == 0:
        cause = f"has {int(data.shape[1] / ratio):,} samples at {fs:g} Hz"
        if n_possible:
            longest = int(np.diff(runs).max(initial=0) / ratio)
            cause = f"has at most {longest:,} samples between gaps or missing values"
        raise ValueError(
            f"{path} {cause}, fewer than one window of {window:,}. Record for longer, "
            "or train with a shorter window= (--window)."
        )
    if n_windows < n_possible:
        message = (
            f"{n_possible - n_windows:,} of {n_possible:,} windows were lost to gaps "
            "or missing values."
        )
        findings.append(Finding("dropped", None, message, path))

    runs, counts = runs[counts > 0], counts[counts > 0]
    if max_windows is not None and n_windows > check_integer(
        "max_windows", max_windows, 1
    ):
        runs, counts = _thin(runs, counts, window * ratio, max_windows)
        message = f"Used {counts.sum():,} of {n_windows:,} windows, spread evenly."
        findings.append(Finding("dropped", None, message, path))
        n_windows = int(counts.sum())
    pieces = [data[:, start:stop] for start, stop in runs]
    if ratio == 1 and (gains == 1).all():
        windows = signal.segment(pieces, window).windows
    else:
        dtype = np.result_type(data.dtype, np.float32)
        windows = np.empty((n_windows, len(data), window), dtype)
        for piece, out in zip(pieces, np.split(windows, counts.cumsum()), strict=False):
            _convert_into(out, piece, ratio, gains[:, np.newaxis])
    starts = [
        start + np.arange(count) * window * ratio
        for start, count in zip(runs[:, 0], counts, strict=True)
    ]
    return Windows(windows, np.concatenate(starts) / recording.fs, findings)


def _thin(
    runs: NDArray[Any], counts: NDArray[Any], span: float, max_windows: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Cut runs into stretches of windows ``span`` samples long, and keep a spread."""
    size = max(1, max_windows // _N_STRETCHES)
    stretches = np.array(
        [
            (start + int(first * span), min(size, count - first))
            for start, count in zip(runs[:, 0], counts, strict=True)
            for first in range(0, count, size)
        ]
    )
    starts, counts = stretches[spread(len(stretches), max_windows // size)].T
    stops = starts + np.ceil(counts * span).astype(np.intp)
    return np.column_stack([starts, stops]), counts


def rate_ratio(fs: float, new_fs: float) -> float:
    return 1.0 if rates_agree(fs, new_fs, SAME_RATE) else fs / new_fs


def clean_runs(data: NDArray[Any], gaps: NDArray[Any]) -> NDArray[np.intp]:
    """Return the start and stop of each stretch with no gap and no missing sample."""
    n_times = data.shape[1]
    edges = [gaps[np.abs(gaps[:, 1]) > _HARMLESS_GAP, 0]] if len(gaps) else []
    step = _CHUNK // len(data)
    for start in range(0, n_times if data.dtype.kind == "f" else 0, step):
        is_finite = np.isfinite(data[:, start : start + step + 1])
        if not is_finite.all():
            is_good = is_finite.all(axis=0)
            edges.append(start + 1 + np.flatnonzero(is_good[1:] != is_good[:-1]))
    if not edges and n_times:
        return np.array([[0, n_times]], np.intp)
    cuts = np.unique(np.concatenate([[0, n_times], *edges])).astype(np.intp)
    runs = np.column_stack([cuts[:-1], cuts[1:]])
    return runs[np.isfinite(data[:, runs[:, 0]]).all(axis=0)]


def _convert_into(
    out: NDArray[Any], run: NDArray[Any], ratio: float, gains: NDArray[Any]
) -> None:
    """Resample and rescale a few windows at a time, so that memory stays bounded."""
    n_windows, n_channels, window = out.shape
    step = max(1, int(_CHUNK / (n_channels * window * ratio)))
    for first in range(0, n_windows, step):
        part = out[first : first + step]
        margin = min(first * window, _FILTER_MARGIN)
        start = int((first * window - margin) * ratio)
        stop = int(((first + len(part)) * window + _FILTER_MARGIN) * ratio)
        samples = signal.resample(run[:, start:stop], ratio, 1.0)
        samples = samples[:, margin : margin + len(part) * window]
        np.multiply(signal.segment(samples, window).windows, gains, out=part)
