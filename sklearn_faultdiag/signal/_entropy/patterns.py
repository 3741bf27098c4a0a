"""Dispersion and permutation entropy, which count how often each pattern occurs."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .permutation import ordinal_patterns


def pooled_dispersion_entropy(
    series: FloatArray, order: int, delay: int, n_classes: int
) -> float:
    """Give the entropy, from 0 to 1, of standardised series (n_series, n_times)."""
    codes = _dispersion_patterns(series, _class_edges(n_classes), order, delay)
    return _normalized_entropy(codes.ravel(), n_classes**order)


def pooled_permutation_entropy(series: FloatArray, order: int, delay: int) -> float:
    """Give the entropy, from 0 to 1, of series (n_series, n_times), as one."""
    codes = np.concatenate([ordinal_patterns(x, order, delay) for x in series])
    return _normalized_entropy(codes, math.factorial(order))


@functools.lru_cache(maxsize=8)
def _class_edges(n_classes: int) -> FloatArray:
    """Give the levels that cut a standard normal into equally likely classes."""
    return ndtri(np.arange(1, n_classes) / n_classes)


def _normalized_entropy(codes: NDArray[np.uint32], n_possible: int) -> float:
    if n_possible > 16 * len(codes):  # Number only the patterns that occur.
        codes = np.unique(codes, return_inverse=True)[1].astype(np.uint32)
    return _shannon_entropy(codes) / math.log(n_possible)


@jit
def _shannon_entropy(codes: NDArray[np.uint32]) -> float:
    highest = np.uint32(0)
    for i in range(len(codes)):
        highest = max(highest, codes[i])
    counts = np.zeros(highest + 1, np.int64)
    for code in codes:
        counts[code] += 1
    nats = 0.0
    for count in counts:
        if count:
            nats -= count / len(codes) * math.log(count / len(codes))
    return nats


@jit
def _dispersion_patterns(
    series: FloatArray, edges: FloatArray, order: int, delay: int
) -> NDArray[np.uint32]:
    """Read the classes of ``order`` samples as the digits of one number."""
    n_series, n_times = series.shape
    codes = np.zeros((n_series, n_times - (order - 1) * delay), np.uint32)
    n_classes = np.uint32(len(edges) + 1)
    for row in range(n_series):
        x, code, classes = series[row], codes[row], np.zeros(n_times, np.uint32)
        for edge in edges:
            for i in range(n_times):
                classes[i] += x[i] >= edge
        for k in range(order):
            digits = classes[k * delay :]
            for i in range(len(code)):
                code[i] = code[i] * n_classes + digits[i]
    return codes
