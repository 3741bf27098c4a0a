"""The mean of two spline envelopes, evaluated once as a single piecewise cubic.

From one extremum to the next both envelopes are cubics, and so is their mean. Piece
``2 * column + row`` starts at that knot of the layout in `.extrema`.
"""

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.simd import VECTOR_SIZE, aligned_empty, load, store, vector_indices
from ..._core.validation import FloatArray
from .extrema import FIRST_KNOT, WORD_BITS
from .spline import INFLUENCE, fit_spline

# Knots are taken this many columns at a time, so that the working arrays stay in the
# processor's cache however long the signal is.
_TILE = 768
# How far beyond its end a signal's buffer is read and written.
OVERRUN = WORD_BITS + VECTOR_SIZE


def allocate(n_times: int) -> tuple[np.ndarray, ...]:
    """Allocate the last four arguments of `subtract_local_mean`."""
    n_columns = n_times // 2 + 2 * FIRST_KNOT + 2 * VECTOR_SIZE
    width = min(n_columns, _TILE + 2 * INFLUENCE + 2 * VECTOR_SIZE) + 2 * INFLUENCE
    width += -width % VECTOR_SIZE
    # Rows that start on a cache line are a tenth faster.
    memory = aligned_empty((22 * width,))
    memory[:] = 0
    return (
        np.zeros((2, 2, n_columns)),
        np.zeros((2, 2), dtype=np.int64),
        memory[: 12 * width].reshape(12, width),
        memory[12 * width :].reshape(5, 2 * width),
    )


@jit(_nrt=False)
def subtract_local_mean(
    x: FloatArray,
    out: FloatArray,
    n_times: int,
    n_extrema: int,
    sign: float,
    knots: FloatArray,
    outermost: NDArray[np.int64],
    scratch: FloatArray,
    pieces: FloatArray,
) -> None:
    """Write ``x - (one envelope + sign * the other) / 2`` to ``out``.

    ``knots`` holds times and values, and ``outermost`` each row's first and last
    column. Rows 0 to 5 of ``scratch`` are `fit_spline`'s; then come two rows each for
    the envelopes' linear, square and cubic terms. ``pieces`` takes the mean's four
    terms and the time at which each piece ends.
    """
    times, values = knots[0], knots[1]
    piece, last_piece = 2 * FIRST_KNOT, 2 * FIRST_KNOT + n_extrema - 1
    while times[piece & 1, piece >> 1] > 0:
        piece -= 1
    while times[~last_piece & 1, (last_piece + 1) >> 1] < n_times - 1:
        last_piece += 1
    # Pieces are evaluated to a common length, and the next overwrites the excess. Loops
    # of varying length would each cost a mispredicted branch.
    usual_length = min(WORD_BITS, 2 * n_times // n_extrema)
    half = pieces.shape[1] // 2
    constant, linear, square, cubic = pieces[0], pieces[1], pieces[2], pieces[3]
    ends = pieces[4]
    sample, time = 0, vector_indices() - times[piece & 1, piece >> 1]

    while piece <= last_piece:
        start = piece >> 1
        stop = min(start + _TILE, (last_piece >> 1) + 1)
        base = max(0, start - INFLUENCE)
        for row in range(2):
            low = max(outermost[0, row], base)
            high = min(outermost[1, row], stop + INFLUENCE)
            fit_spline(
                times[row, low:],
                values[row, low:],
                high - low,
                scratch[6 + row, low - base :],
                scratch[8 + row, low - base :],
                scratch[10 + row, low - base :],
                scratch,
            )
        _average_cubics(knots, start, stop, base, sign, scratch, pieces)

        # The pieces that start in row 0 fill the first half of `pieces`.
        index, step = (half, 1 - half) if piece & 1 else (0, half)
        for _ in range(piece, min(2 * stop, last_piece + 1)):
            k = np.uint64(index)  # Unsigned, which skips the test for a negative index.
            a, b, c, d, end = constant[k], linear[k], square[k], cubic[k], int(ends[k])
            limit = max(min(end + 1, n_times), sample + usual_length)
            while True:
                mean = a + time * (b + time * (c + time * d))
                store(out, sample, load(x, sample) - mean)
                sample, time = sample + VECTOR_SIZE, time + float(VECTOR_SIZE)
                if sample >= limit:
                    break
            sample, time = end, vector_indices()
            index, step = index + step, 1 - step
        piece = 2 * stop


@jit(_nrt=False)
def _average_cubics(
    knots: FloatArray,
    start: int,
    stop: int,
    base: int,
    sign: float,
    scratch: FloatArray,
    pieces: FloatArray,
) -> None:
    """Join the segment that starts at each knot to the other row's that spans it."""
    times, values = knots[0], knots[1]
    for row in range(2):
        other, lag = 1 - row, 1 - row
        own, their = (0.5, 0.5 * sign) if row == 0 else (0.5 * sign, 0.5)
        for column in range(start, stop, VECTOR_SIZE):
            k, to = column - base, column - start + row * (pieces.shape[1] // 2)
            # Restate the other row's cubic in powers of the time since this knot.
            shift = load(times[row], column) - load(times[other], column - lag)
            b = load(scratch[6 + other], k - lag)
            c = load(scratch[8 + other], k - lag)
            d = load(scratch[10 + other], k - lag)
            a = load(values[other], column - lag) + shift * (
                b + shift * (c + shift * d)
            )
            b = b + shift * (2.0 * c + 3.0 * shift * d)
            c = c + 3.0 * shift * d
            store(pieces[0], to, own * load(values[row], column) + their * a)
            store(pieces[1], to, own * load(scratch[6 + row], k) + their * b)
            store(pieces[2], to, own * load(scratch[8 + row], k) + their * c)
            store(pieces[3], to, own * load(scratch[10 + row], k) + their * d)
            store(pieces[4], to, load(times[other], column + 1 - lag))
