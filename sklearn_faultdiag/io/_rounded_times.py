"""Times printed to a few significant digits, whose rounding grows with their size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._recording import Gaps

_MAX_DIGITS = 7
_SAMPLE_SIZE = 2048
# Longer columns are measured block by block, in each of which the rounding is even.
_MAX_LENGTH = 2**22


def fit_rounded_times(times: NDArray[Any]) -> tuple[float, float, Gaps] | None:
    """Fit a straight line to such times: give its step, relative error and gaps.

    Returns None if they are not such times, or do not keep to a line.
    """
    # Unless stamps repeat, rounding cannot be told from a lost sample.
    if len(times) > _MAX_LENGTH or not (times[1:] == times[:-1]).any():
        return None
    digits = _significant_digits(
        np.asarray(times[:: 1 + len(times) // _SAMPLE_SIZE], float)
    )
    if digits is None or not np.isfinite(times).all():
        return None
    times = np.asarray(times, float)
    steps, resolution = np.diff(times), _resolution(times, digits)
    if resolution.min() == resolution.max():
        return None
    rounding = np.maximum(resolution[1:], resolution[:-1])
    is_gap = steps < 0
    for _ in range(3):  # Each gap that is found lowers the estimate of the step.
        step = steps[~is_gap].mean()
        is_gap |= steps > rounding + 1.5 * step
    if step <= 0 or is_gap.sum() > len(times) / 100:
        return None

    # Weighted least squares, with one slope and an intercept for each unbroken run.
    run = np.concatenate([[0], is_gap.cumsum()])
    weights = np.maximum(resolution, step) ** -1.0
    totals = np.bincount(run, weights)
    mean_rows, mean_times = (
        np.bincount(run, weights * values) / totals
        for values in (np.arange(len(times)), times)
    )
    rows, centred = np.arange(len(times)) - mean_rows[run], times - mean_times[run]
    step = float((weights * rows) @ centred / ((weights * rows) @ rows))
    residuals = centred - step * rows
    if step <= 0 or (np.abs(residuals) > resolution + step / 4).any():
        return None
    missing = np.rint(np.diff(mean_times / step - mean_rows))
    gaps = np.column_stack([1 + np.flatnonzero(is_gap), missing]).astype(np.int64)
    # The ticks of the last digit fall on samples, so each is known to half a step.
    coarseness = resolution.max() / (step * len(times))
    error = totals.size * (0.5 / len(times) + 3 * coarseness**2)
    return (step, error, gaps[gaps[:, 1] != 0]) if error < 0.01 else None


def _significant_digits(values: NDArray[np.float64]) -> int | None:
    values = values[np.isfinite(values) & (values != 0)]
    for digits in range(2, _MAX_DIGITS + 1) if len(values) else ():
        counts = values / _resolution(values, digits)
        if np.abs(counts - np.rint(counts)).max() < 1e-6:
            return digits
    return None


def _resolution(values: NDArray[np.float64], digits: int) -> NDArray[np.float64]:
    """Return the size of one unit in the last digit of each value."""
    magnitudes = np.abs(values)
    smallest = magnitudes.min(initial=np.inf, where=magnitudes > 0)
    exponents = np.floor(np.log10(np.maximum(magnitudes, smallest)) + 1e-9)
    return 10.0 ** (exponents - digits + 1)
