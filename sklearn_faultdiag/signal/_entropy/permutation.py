"""Permutation entropy (Bandt and Pompe, 2002)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_flag, check_integer, check_signal

MAX_ORDER = 10
_TILE = 2048


def permutation_entropy(
    x: ArrayLike, order: int = 6, *, delay: int = 1, normalize: bool = True
) -> float | FloatArray:
    """Measure how irregular a signal is, by the orderings of neighbouring samples.

    Equal samples are ranked by position. Compare only values taken at one order and
    length: a short signal cannot show every ordering, so it scores low.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal, or many.
    order : int, default=6
        Samples in a pattern, from 2 to 10.
    delay : int, default=1
        Distance between the samples of a pattern.
    normalize : bool, default=True
        Divide by the largest possible entropy, ``log2(order!)``. If false, the result
        is in bits.

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> x = [4, 7, 9, 10, 6, 11, 3]
    >>> round(permutation_entropy(x, 3, normalize=False), 5)
    1.52193
    """
    order = check_integer("order", order, 2, MAX_ORDER)
    delay = check_integer("delay", delay, 1)
    normalize = check_flag("normalize", normalize)
    signals = check_signal(x, batch=True)
    n_times, span = signals.shape[-1], (order - 1) * delay + 1
    if n_times < span:
        raise ValueError(
            f"order={order} with delay={delay} needs at least {span} samples; "
            f"got {n_times}."
        )
    entropy = normalized_entropies(signals.reshape(-1, n_times), order, delay)
    if not normalize:
        entropy *= math.log2(math.factorial(order))
    return (
        float(entropy[0]) if signals.ndim == 1 else entropy.reshape(signals.shape[:-1])
    )


def normalized_entropies(rows: FloatArray, order: int, delay: int = 1) -> FloatArray:
    """Give the entropy, from 0 to 1, of each checked row of (n_rows, n_times)."""
    entropy = np.empty(len(rows))
    codes = np.empty(rows.shape[1] - (order - 1) * delay, dtype=np.uint32)
    counts = np.zeros(math.factorial(order), dtype=np.int64)
    n_smaller = np.empty(_TILE + order * delay, dtype=np.uint32)
    _entropies(rows, order, delay, codes, counts, n_smaller, entropy)
    return entropy


def ordinal_patterns(x: FloatArray, order: int, delay: int) -> NDArray[np.uint32]:
    """Give each pattern of a checked signal a code for its ordering, below order!."""
    codes = np.empty(len(x) - (order - 1) * delay, dtype=np.uint32)
    _encode(x, order, delay, codes, np.empty(len(x), dtype=np.uint32))
    return codes


@jit(_nrt=False)
def _entropies(
    rows: FloatArray,
    order: int,
    delay: int,
    codes: NDArray[np.uint32],
    counts: NDArray[np.int64],
    n_smaller: NDArray[np.uint32],
    entropy: FloatArray,
) -> None:
    n_patterns = len(codes)
    for row in range(len(rows)):
        for start in range(0, n_patterns, _TILE):
            part = codes[start : start + _TILE]
            _encode(rows[row, start:], order, delay, part, n_smaller)
        for i in range(n_patterns):
            counts[codes[i]] += 1

        # -sum(p ln p) is the mean of -ln p over the patterns met. Shares are
        # multiplied up, since a logarithm for each would take most of the time.
        nats = 0.0
        if counts[codes[0]] < n_patterns:
            for start in range(0, n_patterns, 32):
                part, product = codes[start : start + 32], 1.0
                for i in range(len(part)):
                    product *= counts[part[i]] * (1 / n_patterns)
                nats -= math.log(product)
        entropy[row] = nats / (n_patterns * math.log(len(counts)))

        if len(counts) < n_patterns:
            for i in range(len(counts)):
                counts[i] = 0
        else:
            for i in range(n_patterns):
                counts[codes[i]] = 0


@jit(_nrt=False)
def _encode(
    x: FloatArray,
    order: int,
    delay: int,
    codes: NDArray[np.uint32],
    n_smaller: NDArray[np.uint32],
) -> None:
    """Give each pattern its Lehmer code, in passes that vectorise.

    After pass k, ``n_smaller[i]`` counts how many of the k samples after sample i are
    below it. That is the digit of weight k! in the pattern that ends k samples later.
    """
    for i in range(len(codes) + (order - 2) * delay):
        n_smaller[i] = 0
    for i in range(len(codes)):
        codes[i] = 0
    weight = 1
    for k in range(1, order):
        weight *= k
        shift = (order - 1 - k) * delay
        later, digits = x[k * delay :], n_smaller[shift:]
        for i in range(len(codes) + shift):
            n_smaller[i] += later[i] < x[i]
        for i in range(len(codes)):
            codes[i] += weight * digits[i]
