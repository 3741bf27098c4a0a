"""Change of sampling rate: soxr, with a half-band filter at the slower rate.

soxr's own filter falls by over 100 dB in the top 8% of the band. A model trained at
the lower rate would take that notch for a change in the machine. So soxr only converts
signals that are oversampled, and a half-band filter, which is 6 dB down at the Nyquist
frequency, sets the edge of the band.
"""

import math

import numpy as np
import soxr
from numpy.typing import NDArray

from .._core.jit import jit
from .._core.validation import FloatArray

Float32Array = NDArray[np.float32]  # soxr's working precision.

# The half-band filter is a Kaiser-windowed sinc with this many zero crossings a side.
# Its nonzero taps, but for the central one, interpolate halfway between samples.
_HALF_LENGTH = 24
_TAPS = np.sinc(np.arange(0.5 - _HALF_LENGTH, _HALF_LENGTH))
_TAPS *= np.kaiser(4 * _HALF_LENGTH + 1, 7.0)[1::2]
_TAPS = (_TAPS / _TAPS.sum()).astype(np.float32)
# At this multiple of the slower rate, soxr is flat across the half-band's transition.
_MIN_OVERSAMPLING = 1.2
# Up to this ratio, the filter that doubles the old rate serves the new rate too, within
# 3 dB at the edge of the band. Filtering twice would be further off.
_SAME_BAND = 1.02
# The filters' reach and the timing error allowed, in samples at the slower rate.
_MARGIN, _TIMING_TOLERANCE = 96, 1e-4
_BLOCK_SAMPLES = 2**17


def resample_rows(rows: FloatArray, ratio: float, n_new: int) -> FloatArray:
    """Give each row's band-limited values at ``ratio * arange(n_new)``."""
    resampled = np.empty((len(rows), n_new))
    margins = _aligned_margin(ratio)
    n_rows = _BLOCK_SAMPLES // (rows.shape[1] + n_new + sum(margins)) + 1
    for first in range(0, len(rows), n_rows):
        batch = slice(first, first + n_rows)
        _stream(rows[batch], ratio, *margins, out=resampled[batch])
    return resampled


def _aligned_margin(ratio: float) -> tuple[int, int]:
    """Find a margin that is a whole number of samples at both rates, old then new."""
    stretch, n_tried = max(ratio, 1 / ratio), 128
    while True:
        slow = np.arange(_MARGIN, _MARGIN + n_tried)
        fast = np.rint(slow * stretch)
        is_aligned = np.abs(fast / stretch - slow) < _TIMING_TOLERANCE
        if is_aligned.any():
            first = is_aligned.argmax()
            margins = int(fast[first]), int(slow[first])
            return margins if ratio > 1 else margins[::-1]
        n_tried *= 4


def _stream(
    rows: FloatArray, ratio: float, margin: int, new_margin: int, out: FloatArray
) -> None:
    """Pass rows through the filters, starting ``margin`` samples before them."""
    is_doubled, is_halved = ratio < _MIN_OVERSAMPLING, ratio > 1 / _MIN_OVERSAMPLING
    stream = soxr.ResampleStream(ratio * (1 + is_doubled), 1 + is_halved, len(rows))
    # Single precision would lose a small signal on a large offset, or overflow.
    scales = np.maximum(np.ptp(rows, axis=1, keepdims=True), 1e-300)
    # A half-band filter drops its half length from both ends of what it is given.
    overlap = _HALF_LENGTH if is_doubled else 0
    position = (_HALF_LENGTH if is_halved else 0) - new_margin  # In `out`.
    pending = np.empty((len(rows), 0), np.float32)
    end = rows.shape[1] + math.ceil(_MARGIN * max(ratio, 1))
    step = math.ceil(_BLOCK_SAMPLES * min(ratio, 1))
    for start in range(-margin, end, step):
        stop = min(start + step, end)
        block = _normalized_block(rows, scales, start - overlap, stop + overlap)
        if is_doubled:
            block = _double_rate(block)
        block = stream.resample_chunk(np.ascontiguousarray(block.T), stop == end).T
        if is_halved:
            pending = np.hstack([pending, block])
            block = _halve_rate(np.ascontiguousarray(pending), ratio > _SAME_BAND)
            pending = pending[:, 2 * block.shape[1] :]
        target = out[:, max(position, 0) : max(position + block.shape[1], 0)]
        kept = block[:, max(-position, 0) :][:, : target.shape[1]]
        np.add(kept * scales, rows[:, :1], out=target)
        position += block.shape[1]


@jit
def _normalized_block(
    rows: FloatArray, scales: FloatArray, start: int, stop: int
) -> Float32Array:
    """Cut a block from rows mirrored at both ends, less their first sample, scaled."""
    n_times = rows.shape[1]
    period = max(2 * n_times - 2, 1)
    block = np.empty((len(rows), stop - start), np.float32)
    for row in range(len(rows)):
        x, first, gain = rows[row], rows[row, 0], 1 / scales[row, 0]
        inside, target = x[max(start, 0) : max(stop, 0)], block[row, max(-start, 0) :]
        for i in range(len(inside)):
            target[i] = (inside[i] - first) * gain
        for low, high in (start, min(stop, 0)), (max(start, n_times), stop):
            for i in range(low, high):
                block[row, i - start] = (x[min(i % period, -i % period)] - first) * gain
    return block


@jit
def _double_rate(rows: Float32Array) -> Float32Array:
    n_kept = rows.shape[1] - 2 * _HALF_LENGTH
    doubled = np.empty((len(rows), 2 * n_kept), np.float32)
    for row in range(len(rows)):
        samples, between = rows[row, _HALF_LENGTH:], _midpoints(rows[row, 1:])
        for i in range(n_kept):
            doubled[row, 2 * i], doubled[row, 2 * i + 1] = samples[i], between[i]
    return doubled


@jit
def _halve_rate(rows: Float32Array, low_pass: bool) -> Float32Array:
    n_kept = max(rows.shape[1] // 2 - 2 * _HALF_LENGTH, 0)
    halved = np.empty((len(rows), n_kept), np.float32)
    for row in range(len(rows)):
        samples = rows[row, 2 * _HALF_LENGTH :]
        from_odd_samples = _midpoints(rows[row, 1::2].copy())
        for i in range(n_kept):
            even = samples[2 * i]
            halved[row, i] = (even + from_odd_samples[i]) / 2 if low_pass else even
    return halved


@jit(fastmath={"contract"})
def _midpoints(x: Float32Array) -> Float32Array:
    """Interpolate at the centre of each run of samples as long as the taps."""
    midpoints = np.empty(max(len(x) - len(_TAPS) + 1, 0), np.float32)
    for i in range(len(midpoints)):
        total = np.float32(0)
        for tap in range(_HALF_LENGTH):
            total += _TAPS[tap] * (x[i + tap] + x[i + 2 * _HALF_LENGTH - 1 - tap])
        midpoints[i] = total
    return midpoints
