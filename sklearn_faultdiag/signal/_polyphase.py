"""The low-pass filter of `resample`, evaluated between the samples.

soxr would do this, but its filter falls by 100 dB in the top 8% of the band. A model
takes that notch for a change in the machine: it called 20 of 20 resampled recordings
unknown. With half-band filters around it, soxr took up to 2.7 times as long as this.
"""

import functools
import itertools
import math

import numpy as np

from .._core.jit import jit
from .._core.validation import FloatArray

# A Kaiser-windowed sinc: flat to 90% of the lower Nyquist rate, -70 dB from 110%.
_ZERO_CROSSINGS = 24
_KAISER_BETA = 7.0
# Interpolating between this many phases a zero crossing errs by under 1e-5.
_PHASES = 512
_MAX_MATRIX_ENTRIES = 2**20
_CHUNK_SAMPLES = 2**15


def filter_rows(rows: FloatArray, ratio: float, out: FloatArray) -> None:
    """Set ``out[:, k]`` to the band-limited value of ``rows`` at ``k * ratio``."""
    bank, hop = _filter_bank(ratio)
    if (block := _block_matrix(ratio)) is None:
        _filter_by_sample(rows, bank, hop, out)
    else:
        _filter_by_block(rows, *block, out)


@functools.lru_cache(maxsize=4)
def _filter_bank(ratio: float) -> tuple[FloatArray, float]:
    """Tabulate the low-pass filter at even fractions of an input sample.

    Returns the table (n_phases + 1, n_taps), and the phases from one output to the
    next. That is a whole number when the ratio is a simple fraction.
    """
    stretch = max(ratio, 1.0)
    hops = ratio * np.arange(1, math.ceil(_PHASES / stretch) + 1)
    whole = np.flatnonzero(np.abs(hops - hops.round()) < 1e-14 * hops)
    n_phases = whole[0] + 1 if len(whole) else len(hops)
    hop = hops[n_phases - 1].round() if len(whole) else hops[-1]

    reach = math.ceil(_ZERO_CROSSINGS * stretch)
    delays = np.arange(n_phases + 1)[:, np.newaxis] / n_phases
    times = (np.arange(1 - reach, reach + 1) - delays) / stretch
    inside = np.maximum(1 - (times / _ZERO_CROSSINGS) ** 2, 0)
    bank = np.sinc(times) * np.i0(_KAISER_BETA * np.sqrt(inside)) * (inside > 0)
    # Unit gain in every phase, or an offset would come out as a tone.
    return bank / bank.sum(axis=1, keepdims=True), float(hop)


@functools.lru_cache(maxsize=4)
def _block_matrix(ratio: float) -> tuple[FloatArray, int] | None:
    """Lay out the filters of a block of outputs, if their phases repeat soon enough.

    Returns a matrix (n_inputs + n_taps, n_outputs), and the block's n_inputs.
    """
    bank, hop = _filter_bank(ratio)
    n_phases, n_taps = len(bank) - 1, bank.shape[1]
    # Wide enough for BLAS to run well; wider would multiply mostly zeros.
    n_periods = math.ceil(max(16 / n_phases, n_taps / 2 / hop))
    n_inputs, n_outputs = n_periods * int(hop), n_periods * n_phases
    if hop % 1 or (n_inputs + n_taps) * n_outputs > _MAX_MATRIX_ENTRIES:
        return None
    matrix = np.zeros((n_inputs + n_taps, n_outputs))
    for k in range(n_outputs):
        sample, phase = divmod(k * int(hop), n_phases)
        matrix[sample : sample + n_taps, k] = bank[phase]
    return matrix, n_inputs


def _filter_by_block(
    rows: FloatArray, matrix: FloatArray, n_inputs: int, out: FloatArray
) -> None:
    """Filter at a simple ratio, as matrix products over chunks that fit the cache."""
    n_taps, n_outputs = len(matrix) - n_inputs, matrix.shape[1]
    # BLAS takes no overlapping rows, so each block's reach is added piece by piece.
    pieces = [matrix[k : k + n_inputs] for k in range(0, len(matrix), n_inputs)]
    total_blocks = -(-out.shape[1] // n_outputs)
    chunk_blocks = _CHUNK_SAMPLES // max(n_inputs, n_outputs) + 1
    chunk_rows = chunk_blocks // total_blocks + 1
    for row, block in itertools.product(
        range(0, len(rows), chunk_rows), range(0, total_blocks, chunk_blocks)
    ):
        n_blocks = min(chunk_blocks, total_blocks - block)
        start = block * n_inputs + 1 - n_taps // 2
        stop = start + (n_blocks + len(pieces) - 1) * n_inputs
        samples = _mirrored(rows[row : row + chunk_rows], start, stop)
        blocks = samples.reshape(len(samples), -1, n_inputs)
        result = blocks[:, :n_blocks] @ pieces[0]
        for k, piece in enumerate(pieces[1:], 1):
            result += blocks[:, k : k + n_blocks, : len(piece)] @ piece
        target = out[row : row + chunk_rows, block * n_outputs :]
        width = min(target.shape[1], n_blocks * n_outputs)
        target[:, :width] = result.reshape(len(samples), -1)[:, :width]


def _mirrored(rows: FloatArray, start: int, stop: int) -> FloatArray:
    """Return the columns from start to stop, of rows reflected at both ends."""
    n_times = rows.shape[1]
    if start >= 0 and stop <= n_times:
        return rows[:, start:stop]
    period = max(2 * n_times - 2, 1)
    outside = np.arange(start, 0) % period, np.arange(n_times, stop) % period
    before, after = (rows[:, np.minimum(k, period - k)] for k in outside)
    return np.concatenate([before, rows[:, max(start, 0) : stop], after], axis=1)


@jit(fastmath={"reassoc", "contract"}, inline="always")
def _dot(taps: FloatArray, samples: FloatArray) -> float:
    total = 0.0
    for i in range(len(taps)):
        total += taps[i] * samples[i]
    return total


@jit(fastmath={"reassoc", "contract"})
def _filter_by_sample(
    rows: FloatArray, bank: FloatArray, hop: float, out: FloatArray
) -> None:
    """Filter at any ratio, interpolating between the two nearest phases."""
    n_times = rows.shape[1]
    n_phases, n_taps = bank.shape[0] - 1, bank.shape[1]
    mirrored = np.empty(n_taps)
    period = max(2 * n_times - 2, 1)
    for row in range(len(rows)):
        for k in range(out.shape[1]):
            position = k * hop
            tick = int(position)
            sample = tick // n_phases
            phase = tick - sample * n_phases
            first = sample + 1 - n_taps // 2
            if first >= 0 and first + n_taps <= n_times:
                samples = rows[row, first : first + n_taps]
            else:
                samples = mirrored
                for i in range(n_taps):
                    index = (first + i) % period
                    samples[i] = rows[row, min(index, period - index)]
            value = _dot(bank[phase], samples)
            if position > tick:
                value += (position - tick) * (_dot(bank[phase + 1], samples) - value)
            out[row, k] = value
