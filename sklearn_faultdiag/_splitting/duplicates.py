"""Finding samples that occur twice: copied recordings and overlapping windows."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.groups import rows_by_group
from .._core.validation import Indices

# Fewer matching samples than this could be chance, or a row of features.
_MIN_MATCH = 64
_SNIPPET = 16
# Snippets are compared on so few levels that rounding seldom changes one.
_LEVELS = 11
# Copies may differ by this share of a typical step between samples: rounding.
_TOLERANCE = 0.03
_BLOCK_SAMPLES = 2**18


def merge_copies(X: NDArray[Any], groups: Indices) -> Indices:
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
    source = np.arange(groups.max() + 1)

    def merge(first: int, second: int) -> None:
        low, high = sorted(source[[first, second]])
        source[source == high] = low

    for pair in _identical_groups(X, groups):
        merge(*pair)
    for signals in _channels(X):
        for i, j, lag in _similar_peaks(signals):
            apart = source[groups[i]] != source[groups[j]]
            if apart and _match(signals[i], signals[j], lag):
                merge(groups[i], groups[j])
    return source


def drop_repeats(X: NDArray[Any], rows: Indices, n_overlapping: int) -> Indices:
    """Leave out the rows of a recording that repeat an earlier stretch of it.

    That is how a file and its copy look once they have been put in one group.
    """
    repeated = np.zeros(len(rows), bool)
    for channel in _channels(X):
        signals = channel[rows]
        if _is_periodic(signals[len(rows) // 2]):
            continue
        for i, j, lag in _similar_peaks(signals):
            if i > j:
                i, j, lag = j, i, -lag
            known = j - i <= n_overlapping or repeated[j]
            if not known and _match(signals[i], signals[j], lag):
                # The rest of the copy lies at the same distance from its original.
                for k in np.flatnonzero(~repeated[j - i :]):
                    repeated[k + j - i] = _match(signals[k], signals[k + j - i], lag)
    # The windows beside a copy may hold a part of it.
    reach = n_overlapping + 1
    near = np.convolve(repeated, np.ones(2 * reach + 1))[reach:-reach]
    return rows[near == 0]


def _is_periodic(signal: NDArray[Any]) -> bool:
    """Tell a noiseless test signal, which repeats without having been copied."""
    if len(signal) < _MIN_MATCH:
        return False
    reach = len(signal) // 2
    peak = signal[:reach].argmax()
    following = signal[peak + 1 : peak + 1 + reach]
    lags = 1 + np.argsort(following, kind="stable")[::-1][:_SNIPPET]
    return any(_match(signal, signal, lag) for lag in lags)


def _channels(X: NDArray[Any]) -> list[NDArray[Any]]:
    """List the channels (n_rows, n_times), or none if rows are too short to tell."""
    if X.shape[-1] < _MIN_MATCH:
        return []
    return list(np.moveaxis(X.reshape(len(X), -1, X.shape[-1]), 1, 0))


def _identical_groups(X: NDArray[Any], groups: Indices) -> Iterator[tuple[int, int]]:
    # Long windows are told apart well enough by samples spread along them.
    sample = X[..., :: max(1, X.shape[-1] // _MIN_MATCH)].reshape(len(X), -1)
    seen: dict[bytes, int] = {}
    for group, rows in enumerate(rows_by_group(groups)):
        values = sample[rows]
        if (values != values[0]).any():  # Silence is no sign of a copy.
            twin = seen.setdefault(hashlib.sha256(values.tobytes()).digest(), group)
            if twin != group and np.array_equal(X[rows], X[groups == twin]):
                yield twin, group


def _similar_peaks(signals: NDArray[Any]) -> Iterator[tuple[int, int, int]]:
    """Pair rows that look alike around their highest sample; give its lag as well.

    A high peak tops its window wherever the recording was cut.
    """
    n_blocks = min(len(signals), signals.size // _BLOCK_SAMPLES + 1)
    blocks = np.array_split(signals, n_blocks)  # argmax copies a strided array.
    peaks = np.concatenate([block.argmax(axis=1) for block in blocks])
    starts = np.clip(peaks - _SNIPPET // 2, 0, signals.shape[1] - _SNIPPET)
    columns = starts[:, np.newaxis] + np.arange(_SNIPPET)
    snippets = np.take_along_axis(signals, columns, axis=1).astype(np.float64)
    with np.errstate(all="ignore"):  # A flat snippet gives NaN, which equals nothing.
        snippets -= snippets.min(axis=1, keepdims=True)
        shapes = np.round(_LEVELS * snippets / snippets.max(axis=1, keepdims=True))
    # Among equal shapes, the size of the peak brings exact copies side by side.
    order = np.lexsort((snippets.max(axis=1), *shapes.T))
    for k in np.flatnonzero((shapes[order[1:]] == shapes[order[:-1]]).all(axis=1)):
        i, j = order[k], order[k + 1]
        yield i, j, peaks[i] - peaks[j]


def _match(first: NDArray[Any], second: NDArray[Any], lag: int) -> bool:
    """Tell whether first[lag + k] is second[k], but for gain, offset and rounding."""
    if lag < 0:
        first, second, lag = second, first, -lag
    a, b = first[lag:].astype(np.float64), second[: len(first) - lag].astype(np.float64)
    with np.errstate(all="ignore"):
        a, b = (a - a.mean()) / a.std(), (b - b.mean()) / b.std()
        steps = np.abs(np.diff(a))
        steps = steps[steps > 0]
        return len(steps) >= _MIN_MATCH // 2 and bool(
            np.abs(a - b).max() < _TOLERANCE * np.median(steps)
        )


def count_overlapping(X: NDArray[Any], rows: Indices) -> int:
    """Count the later windows that share samples with one of a recording's rows."""
    n_times = X.shape[-1]
    # A few pairs, since one may be silent.
    for k in range(0, len(rows) - 1, len(rows) // 8 + 1):
        first, second = (X[row].reshape(-1, n_times) for row in rows[k : k + 2])
        if (first == first[:, :1]).all() or all(map(_is_periodic, first)):
            continue
        for step in np.flatnonzero((first == second[:, :1]).all(axis=0)):
            if step and np.array_equal(first[:, step:], second[:, :-step]):
                return int((n_times - 1) // step)
    return 0
