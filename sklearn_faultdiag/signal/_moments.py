"""Kurtosis, and the moments that it is made of."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from .._core.validation import FloatArray
from ._sums import NEGLIGIBLE_POWER


def even_moments(deviations: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean square and the mean fourth power along the last axis."""
    squares = deviations * deviations
    # einsum sums faster than `mean`, and unlike BLAS it starts no threads.
    sums = np.einsum("...i->...", squares), np.einsum("...i,...i", squares, squares)
    return sums[0] / squares.shape[-1], sums[1] / squares.shape[-1]


@register_jitable
def kurtosis(second: Any, fourth: Any) -> Any:
    """Divide a fourth moment by the squared second: 3 for Gaussian noise, 0 if silent.

    Takes numbers or arrays, in Python or in compiled code.
    """
    divisor = np.maximum(second, NEGLIGIBLE_POWER) ** 2
    return (second > NEGLIGIBLE_POWER) * fourth / divisor
