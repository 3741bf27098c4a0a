"""From recordings to windows of one length and one rate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, NDArray

from .._core.validation import FloatArray, check_integer, check_real, check_signal
from ._polyphase import filter_rows

MAX_NEW_SAMPLES = 2**31
MAX_RATE_RATIO = 100_000


class Segments(NamedTuple):
    """Windows, and where each came from.

    Attributes
    ----------
    windows : ndarray of shape (n_windows, window) or (n_windows, n_channels, window)
        In the order of the recordings, then of time.
    groups : ndarray of shape (n_windows,)
        The index of each window's recording.
    offsets : ndarray of shape (n_windows,)
        The index of each window's first sample in its recording.
    """

    windows: NDArray[Any]
    groups: NDArray[np.intp]
    offsets: NDArray[np.intp]


def segment(
    recordings: ArrayLike | Sequence[ArrayLike], window: int, step: int | None = None
) -> Segments:
    """Cut recordings into windows, none of which crosses from one to the next.

    Parameters
    ----------
    recordings : array of shape (n_times,) or (n_channels, n_times), or a list of them
        One recording, or several, which may differ in length. A 2-D array is one
        recording with several channels: pass ``list(array)`` if its rows are
        separate recordings.
    window : int
        Samples in a window. What is left at the end of a recording is dropped.
    step : int, optional
        Samples from the start of one window to the next. By default ``window``, so
        that they do not overlap.

    Returns
    -------
    Segments
        ``windows``, ``groups`` and ``offsets``. The windows keep the dtype of the
        input. Those of a single recording are a read-only view of it, whatever the
        overlap; those of several are a copy, of at most 2**31 samples.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.signal import segment
    >>> windows, groups, offsets = segment([np.ones(50), np.ones(30)], 16, step=8)
    >>> windows.shape
    (7, 16)
    >>> groups
    array([0, 0, 0, 0, 0, 1, 1])
    >>> offsets
    array([ 0,  8, 16, 24, 32,  0,  8])
    >>> np.array(["healthy", "worn"])[groups[-3:]].tolist()  # A label per window.
    ['healthy', 'worn', 'worn']
    """
    window = check_integer("window", window, 1)
    step = window if step is None else check_integer("step", step, 1, 2**62)
    views = [_slide(x, window, step) for x in _check_recordings(recordings, window)]
    if len(views) == 1:
        n_windows = len(views[0])
        offsets = np.arange(0, n_windows * step, step)
        return Segments(views[0], np.zeros(n_windows, np.intp), offsets)

    check_size(
        sum(view.size for view in views),
        "Use a larger step, or segment the recordings one by one, which copies nothing",
    )
    counts = [len(view) for view in views]
    groups = np.arange(len(views)).repeat(counts)
    offsets = np.concatenate([np.arange(0, n * step, step) for n in counts])
    shape = (len(groups), *views[0].shape[1:])
    windows = np.empty(shape, np.result_type(*{view.dtype for view in views}))
    return Segments(np.concatenate(views, out=windows), groups, offsets)


def _check_recordings(recordings: Any, window: int) -> list[NDArray[Any]]:
    if isinstance(recordings, list | tuple):
        several = len(recordings) > 0 and hasattr(recordings[0], "__len__")
    else:
        recordings = np.asarray(recordings)
        several = recordings.size > 0 and (
            recordings.ndim == 3 or (recordings.dtype == object and recordings.ndim > 0)
        )
    arrays = [np.asarray(x) for x in (recordings if several else [recordings])]
    for index, x in enumerate(arrays):
        name = f"Recording {index}" if several else "The recording"
        if x.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold real numbers; got dtype {x.dtype}.")
        if x.ndim not in (1, 2) or x.size == 0:
            raise ValueError(
                f"{name} must have shape (n_times,) or (n_channels, n_times) and not "
                f"be empty; got {x.shape}."
            )
        if x.shape[-1] < window:
            remedy = "Time is the last axis: transpose it"
            raise ValueError(
                f"{name} has shape {x.shape}, shorter than window={window}. "
                f"{remedy if len(x) >= window else 'Use a shorter window'}."
            )
        if x.shape[:-1] != arrays[0].shape[:-1]:
            raise ValueError(
                f"{name} has shape {x.shape} and recording 0 has {arrays[0].shape}. "
                "All must have the same channels; only their lengths may differ."
            )
    return arrays


def _slide(x: NDArray[Any], window: int, step: int) -> NDArray[Any]:
    n_windows = (x.shape[-1] - window) // step + 1
    shape = (n_windows, *x.shape[:-1], window)
    hop = min(step, x.shape[-1]) * x.strides[-1]
    if not x.flags.c_contiguous:
        return as_strided(x, shape, (hop, *x.strides), writeable=False)
    # The same view in a fifth of the time, which counts for short recordings.
    windows = np.ndarray(shape, x.dtype, x, 0, (hop, *x.strides))
    windows.setflags(write=False)
    return windows


def check_size(n_samples: int, remedy: str) -> None:
    """Refuse to allocate more samples than any real use needs."""
    if n_samples > MAX_NEW_SAMPLES:
        raise ValueError(
            f"The result would hold {n_samples:,} samples; the limit is "
            f"{MAX_NEW_SAMPLES:,}. {remedy}."
        )


def resample(x: ArrayLike, fs: float, new_fs: float) -> FloatArray:
    """Change the sampling rate, through a polyphase anti-alias filter.

    The filter delays nothing. It is flat within 0.1% up to 90% of the lower of the
    two Nyquist frequencies, and 70 dB down from 110% of it. The ends are mirrored,
    so an offset causes no transient.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        The signals.
    fs, new_fs : float
        The present rate and the one wanted, within a factor of 100,000 of each
        other. Their ratio need not be a simple fraction, and is not rounded to one.

    Returns
    -------
    ndarray of shape (..., ceil(n_times * new_fs / fs))
        Sample ``k`` is the signal at time ``k / new_fs``. At equal rates it is ``x``
        as float64, not copied.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.signal import resample
    >>> resample(np.ones((2, 48_000)), 48_000, 12_000).shape
    (2, 12000)
    """
    fs, new_fs = check_real("fs", fs), check_real("new_fs", new_fs)
    ratio = fs / new_fs
    if not 1 / MAX_RATE_RATIO <= ratio <= MAX_RATE_RATIO:
        raise ValueError(
            f"fs and new_fs must be within a factor of {MAX_RATE_RATIO:,} of each "
            f"other; got {fs:g} and {new_fs:g}. Are both in hertz?"
        )
    x = check_signal(x, batch=True)
    if ratio == 1:
        return x
    # The factor keeps a whole number whole, however the ratio was rounded.
    n_new = math.ceil(x.shape[-1] / ratio * (1 - 1e-14))
    rows = x.reshape(-1, x.shape[-1])
    check_size(len(rows) * n_new, "Use a lower new_fs, or resample it in parts")
    resampled = np.empty((len(rows), n_new))
    filter_rows(rows, ratio, resampled)
    return resampled.reshape(*x.shape[:-1], n_new)
