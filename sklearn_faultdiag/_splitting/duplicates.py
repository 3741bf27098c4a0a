"""Finding samples that occur twice: duplicate recordings and overlapping windows."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.groups import rows_by_group
from .._core.validation import Indices

# Fewer matching samples than this could be chance, or a row of features.
_MIN_MATCHING_SAMPLES = 64
# Candidates are found by this many samples around each window's peak, quantised so
# coarsely that rounding seldom changes them.
_SNIPPET_SAMPLES, _QUANTISATION_STEPS = 16, 11
_PERIODS_TRIED = 16
# Rounding may make duplicates differ by this share of the median step between samples.
_TOLERANCE = 0.03
_BLOCK_SAMPLES = 2**18


def merge_duplicates(X: NDArray[Any], groups: Indices) -> Indices:
    """Give the groups that hold the same recording the lowest of their numbers.

    Groups are the same if all their rows are, or if they share a stretch of signal,
    even one cut at another offset, rescaled or rounded.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_times) or (n_rows, n_channels, n_times)
        Windows, or features.
    groups : ndarray of shape (n_rows,)
        Numbered from 0.

    Returns
    -------
    ndarray of shape (n_groups,)
    """
    merged = np.arange(groups.max() + 1)

    def merge(first: int, second: int) -> None:
        low, high = sorted(merged[[first, second]])
        merged[merged == high] = low

    for pair in _identical_groups(X, groups):
        merge(*pair)
    for signals in _channels(X):
        for i, j, lag in _candidate_pairs(signals):
            apart = merged[groups[i]] != merged[groups[j]]
            if apart and _same_signal(signals[i], signals[j], lag):
                merge(groups[i], groups[j])
    return merged


def drop_repeats(X: NDArray[Any], rows: Indices, n_overlapping: int) -> Indices:
    """Leave out the rows of a recording that repeat an earlier stretch of it.

    That happens when a file and its duplicate have been put in one group.
    """
    repeated = np.zeros(len(rows), bool)
    for channel in _channels(X):
        signals = channel[rows]
        if _is_periodic(signals[len(rows) // 2]):
            continue
        for i, j, lag in _candidate_pairs(signals):
            if i > j:
                i, j, lag = j, i, -lag
            skip = j - i <= n_overlapping or repeated[j]
            if not skip and _same_signal(signals[i], signals[j], lag):
                # The duplicate's other windows are as many rows after their originals.
                for k in np.flatnonzero(~repeated[j - i :]):
                    repeated[k + j - i] = _same_signal(
                        signals[k], signals[k + j - i], lag
                    )
    # The windows beside a duplicate may hold a part of it.
    margin = n_overlapping + 1
    near = np.convolve(repeated, np.ones(2 * margin + 1))[margin:-margin]
    return rows[near == 0]


def _is_periodic(signal: NDArray[Any]) -> bool:
    """Recognise a noiseless test signal, which repeats but is no duplicate."""
    if len(signal) < _MIN_MATCHING_SAMPLES:
        return False
    half = len(signal) // 2
    peak = signal[:half].argmax()
    following = signal[peak + 1 : peak + 1 + half]
    lags = 1 + np.argsort(following, kind="stable")[::-1][:_PERIODS_TRIED]
    return any(_same_signal(signal, signal, lag) for lag in lags)


def _channels(X: NDArray[Any]) -> list[NDArray[Any]]:
    """List the channels (n_rows, n_times), or none if rows are too short to tell."""
    if X.shape[-1] < _MIN_MATCHING_SAMPLES:
        return []
    return list(np.moveaxis(X.reshape(len(X), -1, X.shape[-1]), 1, 0))


def _identical_groups(X: NDArray[Any], groups: Indices) -> Iterator[tuple[int, int]]:
    # Long windows are told apart well enough by samples spread along them.
    sample = X[..., :: max(1, X.shape[-1] // _MIN_MATCHING_SAMPLES)].reshape(len(X), -1)
    seen: dict[bytes, int] = {}
    for group, rows in enumerate(rows_by_group(groups)):
        values = sample[rows]
        if (values != values[0]).any():  # Silent groups are not duplicates.
            original = seen.setdefault(hashlib.sha256(values.tobytes()).digest(), group)
            if original != group and np.array_equal(X[rows], X[groups == original]):
                yield original, group


def _candidate_pairs(signals: NDArray[Any]) -> Iterator[tuple[int, int, int]]:
    """Pair rows that look alike around their highest sample; give its lag as well.

    A high peak is the maximum of its window wherever the recording was cut.
    """
    n_blocks = min(len(signals), signals.size // _BLOCK_SAMPLES + 1)
    blocks = np.array_split(signals, n_blocks)  # argmax copies a strided array.
    peaks = np.concatenate([block.argmax(axis=1) for block in blocks])
    starts = np.clip(
        peaks - _SNIPPET_SAMPLES // 2, 0, signals.shape[1] - _SNIPPET_SAMPLES
    )
    columns = starts[:, np.newaxis] + np.arange(_SNIPPET_SAMPLES)
    snippets = np.take_along_axis(signals, columns, axis=1).astype(np.float64)
    with np.errstate(all="ignore"):  # A flat snippet gives NaN, which equals nothing.
        snippets -= snippets.min(axis=1, keepdims=True)
        shapes = np.round(
            _QUANTISATION_STEPS * snippets / snippets.max(axis=1, keepdims=True)
        )
    # Sort by shape, then by the peak's height, so that duplicates become neighbours.
    order = np.lexsort((snippets.max(axis=1), *shapes.T))
    for k in np.flatnonzero((shapes[order[1:]] == shapes[order[:-1]]).all(axis=1)):
        i, j = order[k], order[k + 1]
        yield i, j, peaks[i] - peaks[j]


def _same_signal(first: NDArray[Any], second: NDArray[Any], lag: int) -> bool:
    """Tell whether first[lag + k] is second[k], up to gain, offset and rounding."""
    if lag < 0:
        first, second, lag = second, first, -lag
    a, b = first[lag:].astype(np.float64), second[: len(first) - lag].astype(np.float64)
    with np.errstate(all="ignore"):
        a, b = (a - a.mean()) / a.std(), (b - b.mean()) / b.std()
        steps = np.abs(np.diff(a))
        steps = steps[steps > 0]
        return len(steps) >= _MIN_MATCHING_SAMPLES // 2 and bool(
            np.abs(a - b).max() < _TOLERANCE * np.median(steps)
        )


def count_overlapping(X: NDArray[Any], rows: Indices) -> int:
    """Count the later windows that share samples with one of a recording's rows."""
    n_times = X.shape[-1]
    # Try up to eight pairs of neighbours, since a silent one shows no overlap.
    for k in range(0, len(rows) - 1, len(rows) // 8 + 1):
        first, second = (X[row].reshape(-1, n_times) for row in rows[k : k + 2])
        if (first == first[:, :1]).all() or all(map(_is_periodic, first)):
            continue
        for step in np.flatnonzero((first == second[:, :1]).all(axis=0)):
            if step and np.array_equal(first[:, step:], second[:, :-step]):
                return int((n_times - 1) // step)
    return 0
