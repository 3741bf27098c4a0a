"""The knots of a signal's two envelopes: its extrema, mirrored at both ends.

Maxima and minima alternate, so extremum ``e`` is stored in row ``e % 2``, column
``FIRST_KNOT + e // 2`` of ``times`` and ``values``. Sifting takes the mean of the two
envelopes, and need not know which is the upper.
"""

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.simd import VECTOR_SIZE, equal, greater, load, lowest_bit
from ..._core.validation import FloatArray

# The column of the first extremum. Before it are a spare and two mirrored knots.
FIRST_KNOT = 3
# `find_extrema` packs this many steps into an integer, so reads this far past the end.
WORD_BITS = 64


@jit(_nrt=False)
def find_extrema(
    x: FloatArray, n_times: int, times: FloatArray, values: FloatArray
) -> int:
    """Store the extrema of ``x[:n_times]`` and count them; a flat top is one."""
    lead_in = 1
    while lead_in < n_times - 1 and x[lead_in] == x[0]:
        lead_in += 1
    was_rising = 1 if x[lead_in] > x[0] else 0
    count, any_flat = 0, False
    # Bit i of a word describes the step from sample start + i to the next.
    for start in range(0, n_times - 1, WORD_BITS):
        rising, flat = 0, 0
        for bit in range(0, WORD_BITS, VECTOR_SIZE):
            here, after = load(x, start + bit), load(x, start + bit + 1)
            rising |= greater(after, here) << bit
            flat |= equal(after, here) << bit
        n_steps = n_times - 1 - start
        inside = -1 if n_steps >= WORD_BITS else ~(-1 << n_steps)
        flat &= inside
        while flat:  # A flat step keeps the direction of the one before.
            any_flat = True
            step = 1 << lowest_bit(flat)
            rising |= step & (rising << 1 | was_rising)
            flat ^= step
        turns = (rising ^ (rising << 1 | was_rising)) & inside
        was_rising = rising >> (WORD_BITS - 1) & 1
        while turns:
            sample = start + lowest_bit(turns)
            # Unsigned, which skips the test for a negative index.
            slot = np.uint64(count & 1), np.uint64(FIRST_KNOT + (count >> 1))
            times[slot], values[slot] = sample, x[np.uint64(sample)]
            count += 1
            turns &= turns - 1

    # A turn was found where its flat top ends; move it to the middle.
    for extremum in range(count if any_flat else 0):
        row, column = extremum & 1, FIRST_KNOT + (extremum >> 1)
        left = right = int(times[row, column])
        while x[left - 1] == x[right]:
            left -= 1
        times[row, column] = (left + right) // 2
    return count


@jit(_nrt=False)
def mirror_end(
    x: FloatArray,
    edge: int,
    count: int,
    times: FloatArray,
    values: FloatArray,
    outermost: NDArray[np.int64],
) -> None:
    """Add up to two knots to each envelope beyond sample ``edge``, the first or last.

    This is the rule of Rilling, Flandrin and Goncalves (2003), for three or more
    extrema. The column of each row's outermost knot goes to ``outermost``.
    """
    inward = 1 if edge == 0 else -1
    nearest = 0 if edge == 0 else count - 1
    near, far = nearest & 1, 1 - (nearest & 1)
    near_column = FIRST_KNOT + (nearest >> 1)
    far_column = FIRST_KNOT + ((nearest + inward) >> 1)
    n_near, n_far = (count + 1) // 2, count // 2

    # An edge sample beyond the second extremum is itself a knot of that envelope.
    far_value = values[far, far_column]
    if values[near, near_column] > far_value:
        edge_is_knot = x[edge] <= far_value
    else:
        edge_is_knot = x[edge] >= far_value
    # Otherwise the nearest extremum is the mirror, if both images pass the edge.
    axis, n_skipped = float(edge), 0
    if not edge_is_knot:
        pivot = times[near, near_column]
        reach = min(
            abs(times[near, near_column + inward * min(2, n_near - 1)] - pivot),
            abs(times[far, far_column + inward * min(1, n_far - 1)] - pivot),
        )
        if reach >= abs(pivot - edge):
            axis, n_skipped = pivot, 1

    for row in (near, far):
        target = source = near_column if row == near else far_column
        if row == near:
            source += inward * n_skipped
            n_images = min(2, n_near - n_skipped)
        elif edge_is_knot:
            target -= inward
            times[row, target], values[row, target] = edge, x[edge]
            n_images = 1
        else:
            n_images = min(2, n_far)
        for _ in range(n_images):
            target -= inward
            times[row, target] = 2 * axis - times[row, source]
            values[row, target] = values[row, source]
            source += inward
        outermost[row] = target
