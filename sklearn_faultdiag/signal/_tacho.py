"""Shaft speed from the pulses of a tachometer, key phasor or encoder."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.validation import FloatArray, check_integer, check_real

_MIN_PULSES = 3
_N_BLOCKS = 32
_MEDIAN_INTERVALS = 7
_MAX_MISSED = 3


def tacho_speed(
    pulses: ArrayLike, fs: float, pulses_per_revolution: int = 1
) -> FloatArray:
    """Turn a tachometer's signal into the shaft speed at every sample.

    Pulses may have any level, width and polarity. They are timed between samples by a
    trigger with hysteresis. An isolated missed or spurious pulse is corrected.

    Parameters
    ----------
    pulses : array-like of shape (n_times,)
        The tachometer's signal, with at least three pulses.
    fs : float
        Sampling rate in hertz.
    pulses_per_revolution : int, default=1
        The marks or teeth on the shaft.

    Returns
    -------
    ndarray of shape (n_times,)
        The speed in rpm. Its integral passes through the shaft's angle at each whole
        revolution. It is 0 well before the first pulse and well after the last.

    Raises
    ------
    ValueError
        If the signal is not a train of pulses.

    Examples
    --------
    >>> import numpy as np
    >>> pulses = np.arange(8000) % 320 < 10
    >>> float(np.median(tacho_speed(pulses, 8000)).round(6))
    1500.0
    """
    from scipy.interpolate import PchipInterpolator

    fs = check_real("fs", fs)
    per_revolution = check_integer("pulses_per_revolution", pulses_per_revolution, 1)
    x = np.asarray(pulses)
    if x.ndim != 1 or x.dtype.kind not in "biuf" or not len(x):
        raise ValueError(
            f"pulses must be real numbers of shape (n_times,); got {x.dtype.name} of "
            f"shape {x.shape}."
        )
    edges, counts = _count_pulses(_rising_edges(x.astype(np.float64, copy=False)))
    # Whole revolutions cancel the uneven spacing of teeth.
    is_whole = counts % per_revolution == 0
    if is_whole.sum() >= _MIN_PULSES:
        knots, revolutions = edges[is_whole], counts[is_whole] / per_revolution
    else:
        knots, revolutions = edges, counts / per_revolution
    # A monotone interpolant never turns the shaft backwards.
    speed = PchipInterpolator(knots, 60 * fs * revolutions).derivative()
    samples = np.arange(len(x), dtype=np.float64)
    rpm = speed(samples.clip(knots[0], knots[-1]))
    first, last = np.diff(edges)[[0, -1]] * (_MAX_MISSED + 1)
    rpm[(samples < edges[0] - first) | (samples > edges[-1] + last)] = 0
    return rpm


def _rising_edges(x: FloatArray) -> FloatArray:
    """Return the fractional sample at which a Schmitt trigger fires on each pulse."""
    # The levels are those that several blocks reach, so that a spike cannot set them.
    finite = x[np.isfinite(x)]
    if len(finite) < 2 * _MIN_PULSES:
        return np.empty(0)
    starts = np.arange(0, len(finite), max(1, len(finite) // _N_BLOCKS))
    low = np.sort(np.minimum.reduceat(finite, starts))[_MIN_PULSES - 1]
    high = np.sort(np.maximum.reduceat(finite, starts))[-_MIN_PULSES]
    # Both thresholds lie on the pulse's side of the resting level, which is the middle
    # of the range for the two-sided pulse of a magnetic pickup.
    rest = float(np.median(finite[:: 1 + len(finite) // 10_007]))
    if rest - low > 1.5 * (high - rest):
        x, rest, high = -x, -rest, -low
    rearm, fire = rest + (high - rest) * np.array([0.3, 0.6])
    is_high = x > fire
    rises = 1 + np.flatnonzero(is_high[1:] & ~is_high[:-1])
    times_rearmed = np.cumsum(x < rearm)[rises]
    rises = rises[np.diff(times_rearmed, prepend=0) > 0]
    with np.errstate(invalid="ignore"):
        overshoot = (x[rises] - fire) / (x[rises] - x[rises - 1])
    return rises - np.nan_to_num(overshoot)


def _count_pulses(edges: FloatArray) -> tuple[FloatArray, NDArray[Any]]:
    """Drop spurious edges, and number the others, allowing for missed ones."""
    if len(edges) < _MIN_PULSES:
        raise ValueError(
            f"The tacho signal has {len(edges)} pulse(s); a speed needs at least "
            f"{_MIN_PULSES}."
        )
    ratios = _interval_ratios(edges)
    if np.mean(np.abs(ratios - 1) < 0.25) < 0.6:
        raise ValueError("The tacho signal is not a regular train of pulses.")
    # A spurious edge splits one interval in two, which add up to the usual length.
    misfit = np.abs(ratios[:-1] + ratios[1:] - 1)
    padded = np.pad(misfit, 1, constant_values=np.inf)
    is_spurious = (misfit < 0.3) & (misfit < padded[:-2]) & (misfit <= padded[2:])
    edges = np.delete(edges, 1 + np.flatnonzero(is_spurious))
    steps = np.rint(_interval_ratios(edges))
    steps[(steps < 1) | (steps > _MAX_MISSED + 1)] = 1  # A longer pause is a stop.
    return edges, np.concatenate([[0], steps.cumsum()])


def _interval_ratios(edges: FloatArray) -> FloatArray:
    """Divide each interval by the median of those around it."""
    intervals = np.diff(edges)
    # Repeating the ends keeps the long first intervals of a run-up as they are.
    padded = np.pad(intervals, _MEDIAN_INTERVALS // 2, mode="edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, _MEDIAN_INTERVALS)
    return intervals / np.median(around, axis=1)
