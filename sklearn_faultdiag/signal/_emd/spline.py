"""Not-a-knot cubic splines through extrema, solved with SIMD."""

from ..._core.jit import jit
from ..._core.simd import VECTOR_SIZE, load, store
from ..._core.validation import FloatArray

# A knot's influence falls about fourfold per knot, to rounding error this far away.
INFLUENCE = 32
# Zero rows on each side of the equations, where they read their distant neighbours.
_PAD = INFLUENCE // 2


@jit(_nrt=False)
def fit_spline(
    times: FloatArray,
    values: FloatArray,
    n_segments: int,
    linear: FloatArray,
    square: FloatArray,
    cubic: FloatArray,
    scratch: FloatArray,
) -> None:
    """Find each segment's coefficients, in powers of the time since its first knot.

    The arrays must extend `VECTOR_SIZE` beyond the knots. ``scratch`` has six rows,
    longer by twice `INFLUENCE`, and starts as zeros.
    """
    _solve_square_terms(times, values, n_segments, square, scratch)
    for k in range(0, n_segments, VECTOR_SIZE):
        width = load(times, k + 1) - load(times, k)
        inverse = 1.0 / width
        slope = (load(values, k + 1) - load(values, k)) * inverse
        left, right = load(square, k), load(square, k + 1)
        store(linear, k, slope - width * (2.0 * left + right) * (1 / 3))
        store(cubic, k, (right - left) * inverse * (1 / 3))


@jit(_nrt=False)
def _solve_square_terms(
    times: FloatArray,
    values: FloatArray,
    n_segments: int,
    square: FloatArray,
    scratch: FloatArray,
) -> None:
    """Find q, half the second derivative at each knot.

    Inner knot k gives ``below * q[k-1] + q[k] + above * q[k+1] = rhs``. Cyclic
    reduction solves many rows at once, where elimination needs each in turn.
    """
    below, above, rhs = scratch[0], scratch[1], scratch[2]
    n_rows = n_segments - 1
    end = _PAD + n_rows
    for k in range(0, n_rows, VECTOR_SIZE):
        before = load(times, k + 1) - load(times, k)
        after = load(times, k + 2) - load(times, k + 1)
        rise_before = load(values, k + 1) - load(values, k)
        rise_after = load(values, k + 2) - load(values, k + 1)
        scale = 0.5 / (before * after * (before + after))
        store(below, _PAD + k, before * before * after * scale)
        store(above, _PAD + k, before * after * after * scale)
        store(rhs, _PAD + k, 3.0 * scale * (rise_after * before - rise_before * after))
    for row in range(6):
        for k in range(end, end + _PAD + VECTOR_SIZE, VECTOR_SIZE):
            store(scratch[row], k, 0.0)
    if n_rows == 1:  # Three knots define a parabola.
        square[0] = square[1] = square[2] = rhs[_PAD] * (2 / 3)
        return

    # Not-a-knot: q is linear across the two outer segments at each end.
    head = (times[1] - times[0]) / (times[2] - times[1])
    tail = (times[n_segments] - times[n_rows]) / (times[n_rows] - times[n_rows - 1])
    below[_PAD], above[_PAD] = 0.0, (1 - head) / (2 + head)
    below[end - 1], above[end - 1] = (1 - tail) / (2 + tail), 0.0
    rhs[_PAD] *= 2 / (2 + head)
    rhs[end - 1] *= 2 / (2 + tail)

    # Each pass doubles the distance between coupled rows, and squares the coupling.
    new_below, new_above, new_rhs = scratch[3], scratch[4], scratch[5]
    gap = 1
    while gap < min(_PAD, n_rows):
        for k in range(_PAD, end, VECTOR_SIZE):
            lower, upper = load(below, k), load(above, k)
            scale = 1.0 / (
                lower * load(above, k - gap) + upper * load(below, k + gap) - 1.0
            )
            coupled = lower * load(rhs, k - gap) + upper * load(rhs, k + gap)
            store(new_rhs, k, (coupled - load(rhs, k)) * scale)
            store(new_below, k, lower * load(below, k - gap) * scale)
            store(new_above, k, upper * load(above, k + gap) * scale)
        below, new_below = new_below, below
        above, new_above = new_above, above
        rhs, new_rhs = new_rhs, rhs
        gap *= 2
    # In the last pass the squared coupling is below rounding, so nothing is divided.
    for k in range(_PAD, end, VECTOR_SIZE):
        coupled = load(below, k) * load(rhs, k - _PAD)
        coupled = coupled + load(above, k) * load(rhs, k + _PAD)
        store(square, k - _PAD + 1, load(rhs, k) - coupled)
    square[0] = square[1] + head * (square[1] - square[2])
    square[n_segments] = square[n_rows] + tail * (square[n_rows] - square[n_rows - 1])
