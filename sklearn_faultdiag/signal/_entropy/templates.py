"""Sample and fuzzy entropy, which compare every two stretches of a signal.

A stretch of ``order`` samples is a template. Both entropies are the logarithm of how
much less alike the templates become when each is extended by one sample. Pairs are
summed as they are met, so memory is linear in the length.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._core.jit import jit
from ..._core.simd import VECTOR_SIZE, exp_of_negative, load, store, where_greater
from ..._core.validation import FloatArray, Indices

# Pairs in one compiled call, which Ctrl-C cannot interrupt: a tenth of a second or so.
_PAIRS_PER_CALL = 2**26
# Pads the templates to whole SIMD vectors. Nothing is similar to it.
_FAR = 1e100


def pooled_sample_entropy(
    series: FloatArray, order: int, delay: int, tolerance: float
) -> float:
    """Give the sample entropy of standardised series (n_series, n_times), as one."""
    n_templates = series.shape[1] - order * delay
    short = extended = 0
    for x in series:
        templates = _gather(x, np.argsort(x[:n_templates]), order + 1, delay)
        for start, stop in _batches(n_templates):
            found = _count_matches(templates, _unrolled(order), tolerance, start, stop)
            short, extended = short + found[0], extended + found[1]
    return _log_ratio(short, extended, len(series), n_templates)


def pooled_fuzzy_entropy(
    series: FloatArray, order: int, delay: int, tolerance: float
) -> float:
    """Give the fuzzy entropy of standardised series (n_series, n_times), as one."""
    n_templates = series.shape[1] - order * delay
    totals = [0.0, 0.0]
    for x in series:
        for extra in 0, 1:
            length = order + extra
            templates = _gather(x, np.arange(n_templates), length, delay)
            shapes = np.full((length, n_templates + VECTOR_SIZE), _FAR)
            shapes[:, :-VECTOR_SIZE] = (
                templates - templates.mean(axis=0)
            ) / tolerance**0.5
            for start, stop in _batches(n_templates):
                totals[extra] += _sum_similarity(shapes, _unrolled(length), start, stop)
    return _log_ratio(totals[0], totals[1], len(series), n_templates)


def _log_ratio(short: float, extended: float, n_series: int, n_templates: int) -> float:
    if short > 0 and extended > 0:
        return math.log(short) - math.log(extended)
    # Nothing matches. Give the highest sample entropy that so many pairs can show.
    return math.log(n_series * n_templates * (n_templates - 1) // 2)


def _batches(n_templates: int) -> Iterator[tuple[int, int]]:
    size = max(1, _PAIRS_PER_CALL // n_templates)
    for start in range(0, n_templates, size):
        yield start, min(start + size, n_templates)


def _unrolled(length: int) -> tuple[int, ...]:
    """Pass a length as that of a tuple: numba then compiles it in as a constant."""
    return (0,) * length


@jit
def _gather(x: FloatArray, starts: Indices, length: int, delay: int) -> FloatArray:
    """Give the templates that begin at ``starts``, one to a column."""
    templates = np.empty((length, len(starts)))
    for k in range(length):
        for i in range(len(starts)):
            templates[k, i] = x[starts[i] + k * delay]
    return templates


@jit
def _count_matches(
    templates: FloatArray,
    order: tuple[int, ...],
    tolerance: float,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Count the later templates that match each of ``start`` to ``stop``.

    They are sorted by their first sample, so those that match in it form one run.
    Returns the matches without the last sample, and with it.
    """
    first, last = templates[0], len(order)
    short = extended = 0
    end = start
    for i in range(start, stop):
        while end < len(first) and first[end] - first[i] <= tolerance:
            end += 1
        # Unsigned, since numba's test for a negative index would prevent SIMD.
        for j in range(np.uintp(i + 1), np.uintp(end)):
            matches = True
            for k in range(1, last):
                matches &= abs(templates[k, j] - templates[k, i]) <= tolerance
            short += matches
            last_matches = abs(templates[last, j] - templates[last, i]) <= tolerance
            extended += matches & last_matches
    return short, extended


@jit
def _sum_similarity(
    shapes: FloatArray, length: tuple[int, ...], start: int, stop: int
) -> float:
    """Sum exp(-d^2) from each of ``start`` to ``stop`` to every later template.

    The distance d is the largest difference between their samples.
    """
    sums = np.zeros(VECTOR_SIZE)
    for i in range(start, stop):
        total = load(sums, 0)
        for j in range(i + 1, shapes.shape[1] - VECTOR_SIZE, VECTOR_SIZE):
            difference = load(shapes, (0, j)) - shapes[0, i]
            largest = difference * difference
            for k in range(1, len(length)):
                difference = load(shapes, (k, j)) - shapes[k, i]
                square = difference * difference
                largest = where_greater(square, largest, square, largest)
            total = total + exp_of_negative(largest)
        store(sums, 0, total)
    return sums.sum()
