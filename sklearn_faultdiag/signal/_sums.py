"""Helpers for compiled loops that sum over a window, written so as to use SIMD."""

import math

import numpy as np

from .._core.jit import jit
from .._core.validation import FloatArray

# These fastmath flags let the compiler reorder sums for SIMD. The order depends only on
# the length of a sum, so a row gives the same bits wherever it stands in a batch.
SUMMING = {"reassoc", "contract", "nsz"}
# A smaller power counts as silence, since its square would come near underflow.
NEGLIGIBLE_POWER = 1e-140
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@jit(fastmath=SUMMING, _nrt=False)
def centre(signal: FloatArray, centred: FloatArray) -> tuple[float, float]:
    """Write a signal less its mean into ``centred``; return the mean and variance."""
    n_times, first = len(signal), signal[0]
    # Subtracting the first sample first makes a constant signal exactly zero.
    total = 0.0
    for i in range(n_times):
        centred[i] = signal[i] - first
        total += centred[i]
    offset, energy = total / n_times, 0.0
    for i in range(n_times):
        centred[i] -= offset
        energy += centred[i] * centred[i]
    return first + offset, energy / n_times


@jit
def to_bits(x: float) -> int:
    """Read a float's bits as an integer.

    For non-negative floats this keeps the order, and the compiler uses SIMD for a
    running maximum only if it is of integers.
    """
    return int(np.float64(x).view(np.int64))


@jit
def from_bits(bits: int) -> float:
    """Undo `to_bits`."""
    return np.int64(bits).view(np.float64)


# A call to `math.atan2` or `math.log2` keeps a loop from using SIMD, and takes several
# times as long as these series. Both are accurate to about 1e-15.


@jit(fastmath={"contract"})
def upper_angle(height: float, x: float) -> float:
    """Return ``atan2(height, x)`` for a height of at least 0; 0 at the origin."""
    width = abs(x)
    small, large = (height, width) if height < width else (width, height)
    turned = small > (math.sqrt(2) - 1) * large
    ratio = (small - large if turned else small) / (
        (small + large if turned else large) + 1e-300
    )
    angle = ratio * _odd_series(-ratio * ratio, 18) + (np.pi / 4 if turned else 0.0)
    angle = np.pi / 2 - angle if height > width else angle
    return np.pi - angle if x < 0 else angle


@jit(fastmath={"contract"})
def binary_log(x: float) -> float:
    """Return ``log2(x)`` for a normal positive number; about -1023 for 0."""
    bits = to_bits(x)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = from_bits(bits - (exponent << 52))
    ratio = (mantissa - 1) / (mantissa + 1)
    return exponent + (2 / math.log(2)) * ratio * _odd_series(ratio * ratio, 9)


@jit(fastmath={"contract"})
def _odd_series(z: float, n_terms: int) -> float:
    """Sum 1 + z/3 + z^2/5 + ..., the series of atan and atanh."""
    total = 0.0
    for k in range(n_terms):
        total = total * z + 1 / (2 * (n_terms - k) - 1)
    return total
