"""Resampling at even steps of the shaft's angle, and averaging over revolutions."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_integer, check_real, check_signal
from .._segment import check_size

# A Kaiser-windowed sinc: flat to 0.4 of the lower rate, and 75 dB down from 0.5.
_TAPS, _CUTOFF, _KAISER_BETA = 48, 0.45, 7.4
_HALF = _TAPS // 2
_PHASES = 128
_VECTORISE = {"reassoc", "contract"}


def order_track(
    x: ArrayLike, fs: float, rpm: ArrayLike, samples_per_revolution: int
) -> FloatArray:
    """Resample a signal at even steps of the shaft's angle.

    What turns with the shaft then has a steady frequency, however the speed changes.
    Give the result to `amplitude_spectrum` or `envelope_spectrum` with
    ``fs=samples_per_revolution``, and their frequencies are shaft orders.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or several that were recorded together.
    fs : float
        The sampling rate in hertz.
    rpm : float or array-like of shape (n_times,)
        The shaft speed at each sample, as from `tacho_speed` or `estimate_speed`.
    samples_per_revolution : int
        Orders up to 0.4 times this are kept, while they lie below ``0.4 * fs``. Those
        above half of it are filtered out, at every speed, and do not alias.

    Returns
    -------
    ndarray of shape (..., n_angles)
        Sample ``k`` lies ``k / samples_per_revolution`` revolutions after the start.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.signal import amplitude_spectrum
    >>> rpm = np.linspace(600, 1800, 20_000)
    >>> x = np.sin(2 * np.pi * 3.5 * np.cumsum(rpm / 60) / 4000)
    >>> tracked = order_track(x, 4000, rpm, samples_per_revolution=64)
    >>> orders, amplitudes = amplitude_spectrum(tracked, fs=64)
    >>> float(orders[amplitudes.argmax()].round(2))
    3.5
    """
    signals = check_signal(x, batch=True)
    per_revolution = check_integer("samples_per_revolution", samples_per_revolution, 1)
    n_times = signals.shape[-1]
    angles = shaft_angles(rpm, fs, n_times, per_revolution)
    rows = signals.reshape(-1, n_times)
    check_size(len(rows) * int(angles[-1]), "Ask for fewer samples_per_revolution")
    # A rounding error in the sum must not lose the sample at the very end.
    tracked = np.zeros((len(rows), int(angles[-1] + 1e-6) + 1))
    for row, out in zip(rows, tracked, strict=True):
        _resample(row, angles, out)
    return tracked.reshape(*signals.shape[:-1], -1)


def synchronous_average(
    x: ArrayLike, fs: float, rpm: ArrayLike, samples_per_revolution: int
) -> FloatArray:
    """Average a signal over the whole revolutions of a shaft.

    What repeats with the shaft, such as its gear's meshing, remains. Noise, bearings
    and other shafts fade. An error of speed adds up, so take it from a tachometer.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or several that were recorded together.
    fs : float
        The sampling rate in hertz.
    rpm : float or array-like of shape (n_times,)
        The shaft speed at each sample.
    samples_per_revolution : int
        As in `order_track`.

    Returns
    -------
    ndarray of shape (..., samples_per_revolution)
        One revolution, from the angle at which the signal starts.

    Examples
    --------
    >>> import numpy as np
    >>> turns = 25 * np.arange(16_001) / 4000
    >>> x = 2 * np.cos(2 * np.pi * 3 * turns) + np.cos(2 * np.pi * 4.37 * turns)
    >>> float(synchronous_average(x, 4000, 1500, 48).max().round(1))
    2.0
    """
    tracked = order_track(x, fs, rpm, samples_per_revolution)
    count = tracked.shape[-1] // samples_per_revolution
    if count == 0:
        raise ValueError(
            f"x holds {tracked.shape[-1] / samples_per_revolution:.2g} revolutions; "
            "an average needs a whole one. Give the speed per minute."
        )
    whole = tracked[..., : count * samples_per_revolution]
    return whole.reshape(*tracked.shape[:-1], count, -1).mean(axis=-2)


def shaft_angles(
    rpm: ArrayLike, fs: float, n_times: int, per_revolution: float = 1.0
) -> FloatArray:
    """Check a speed or a trace, and integrate it to the angle at each sample."""
    scale = per_revolution / 60 / check_real("fs", fs)
    if np.ndim(rpm) == 0:
        return np.arange(n_times, dtype=np.float64) * (
            scale * check_real("rpm", np.asarray(rpm).item())
        )
    speeds = check_signal(rpm, name="rpm")
    if len(speeds) != n_times:
        raise ValueError(
            f"rpm must be one number or have shape ({n_times},), a speed for each "
            f"sample; got {speeds.shape}."
        )
    if speeds.min() < 0 or speeds.max() == 0:
        raise ValueError(
            "rpm must not be negative, or zero throughout; got values from "
            f"{speeds.min():g} to {speeds.max():g}."
        )
    angles = np.empty(n_times)
    _integrate(speeds, scale, angles)
    return angles


@jit
def _integrate(speeds: FloatArray, scale: float, angles: FloatArray) -> None:
    angles[0] = total = 0.0
    for i in range(1, len(speeds)):
        total += (speeds[i - 1] + speeds[i]) * (scale / 2)
        angles[i] = total


@functools.cache
def _filter_table() -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the taps for each fraction of a sample, and their steps to the next."""
    offsets = (
        np.arange(1 - _HALF, _HALF + 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
    )
    window = np.i0(_KAISER_BETA * np.sqrt(1 - (offsets / _HALF) ** 2))
    taps = np.sinc(2 * _CUTOFF * offsets) * window
    taps /= taps.sum(axis=1, keepdims=True)
    return taps[:-1].astype(np.float32), np.diff(taps, axis=0).astype(np.float32)


@jit
def _mirrored(values: FloatArray, index: int) -> float:
    """Continue an array past its ends with the same value and slope."""
    last = len(values) - 1
    if index < 0:
        return 2 * values[0] - values[min(-index, last)]
    if index > last:
        return 2 * values[last] - values[max(2 * last - index, 0)]
    return values[index]


def _resample(x: FloatArray, angles: FloatArray, out: FloatArray) -> None:
    """Filter at the lower of the two rates. ``angles`` counts samples of ``out``.

    Where the shaft is fast, each output is interpolated from the inputs around it.
    Where it is slow, each input is spread over the outputs around its angle, so the
    same taps give a cut-off that follows the speed.
    """
    # The filter runs in single precision, on a signal scaled to about 1.
    mean = x.mean()
    scale = max(x.max() - mean, mean - x.min(), 1e-300)
    scaled = ((x - mean) / scale).astype(np.float32)
    padded = np.pad(scaled, _HALF, mode="reflect", reflect_type="odd")
    is_slow = np.zeros(len(out), bool)
    _interpolate(padded, angles, *_filter_table(), out, is_slow)
    if is_slow.any():
        first = -min(int(np.searchsorted(angles, _HALF)), len(x) - 1)
        n_slow_before = np.concatenate([[0], np.cumsum(is_slow)])
        sums = np.zeros(len(out) + 2 * _TAPS, np.float32)
        _spread(scaled, angles, *_filter_table(), first, n_slow_before, sums)
        np.copyto(out, sums[_TAPS:-_TAPS], where=is_slow)
    out *= scale
    out += mean


@jit(fastmath=_VECTORISE)
def _interpolate(
    padded: NDArray[Any],
    angles: FloatArray,
    taps: NDArray[Any],
    slopes: NDArray[Any],
    out: FloatArray,
    is_slow: NDArray[np.bool_],
) -> None:
    """Fill the outputs that lie closer than the inputs do, and mark the others."""
    i, last = 0, len(angles) - 1
    for k in range(len(out)):
        while i < last - 1 and angles[i + 1] <= k:
            i += 1
        step = angles[min(i + 1, last)] - angles[i]
        is_slow[k] = step < 1
        if step >= 1:
            phase = min((k - angles[i]) / step, 1 - 1e-12) * _PHASES
            row, share = int(phase), np.float32(phase - int(phase))
            inputs, total = padded[i + 1 : i + 1 + _TAPS], np.float32(0)
            for tap in range(_TAPS):
                total += inputs[tap] * (taps[row, tap] + share * slopes[row, tap])
            out[k] = total


@jit(fastmath=_VECTORISE)
def _spread(
    x: NDArray[Any],
    angles: FloatArray,
    taps: NDArray[Any],
    slopes: NDArray[Any],
    first: int,
    n_slow_before: NDArray[Any],
    sums: NDArray[Any],
) -> None:
    """Add each input, weighted by the angle it covers, to the outputs around it."""
    n_out = len(n_slow_before) - 1
    for i in range(first, 2 * len(x) - 1):
        angle = _mirrored(angles, i)
        k = math.floor(angle)
        if k >= n_out + _HALF - 1:
            break
        low, high = max(k - _HALF + 1, 0), min(k + _HALF + 1, n_out)
        if k < -_HALF or n_slow_before[high] == n_slow_before[low]:
            continue
        covered = (_mirrored(angles, i + 1) - _mirrored(angles, i - 1)) / 2
        value = np.float32(_mirrored(x, i) * covered)
        phase = min(angle - k, 1 - 1e-12) * _PHASES
        row, share = int(phase), np.float32(phase - int(phase))
        outputs = sums[k + _HALF + 1 : k + _HALF + 1 + _TAPS]
        for tap in range(_TAPS):
            outputs[tap] += value * (taps[row, tap] + share * slopes[row, tap])
