"""Cutting a recording into the windows that are analysed, order-tracked if need be."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from ...signal._order.tracking import order_track, shaft_angles

_MAX_WINDOWS, _MAX_SAMPLES = 16, 2**22
# Windows are shortened until they cover this share of what the best length covers.
_MIN_COVERED = 0.95


class Excerpt(NamedTuple):
    """Windows (n_windows, n_channels, n_times), their rate, and their times.

    ``spans`` holds the start and end of each in seconds. The rate of order-tracked
    windows is that at the typical speed.
    """

    windows: FloatArray
    fs: float
    spans: FloatArray

    def times_of(self, present: NDArray[np.bool_]) -> list[tuple[float, float]]:
        """Join the marked segments, equally many to a window, into spans of time."""
        shares = np.linspace(0, 1, len(present) // len(self.spans) + 1)
        edges = self.spans[:, :1] + np.diff(self.spans) * shares
        starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        changes = np.flatnonzero(np.diff(present, prepend=False, append=False))
        return [
            (float(starts[a]), float(ends[b - 1])) for a, b in changes.reshape(-1, 2)
        ]


def fit_window(runs: NDArray[np.intp], wanted: int) -> int:
    """Adjust a window's length so that whole windows cover the longest clean run."""
    longest = int(np.diff(runs).max(initial=0))
    return longest // max(1, round(longest / wanted))


def shorten_for_gaps(runs: NDArray[np.intp], wanted: int) -> int:
    """Shorten a window, to a third at most, so that it fits the shorter runs too.

    A run that holds no whole window is not analysed, and a fault in it is missed.
    """
    shortest = max(wanted // 3, 1)
    covered = {}
    for length in np.linspace(wanted, shortest, 9).astype(int).tolist():
        if (window := fit_window(runs, length)) >= shortest:
            covered[length] = window * int((np.diff(runs) // window).sum())
    enough = _MIN_COVERED * max(covered.values(), default=0)
    return max((n for n, count in covered.items() if count >= enough), default=wanted)


def pick_stretches(
    runs: NDArray[np.intp],
    window: int,
    n_channels: int,
    *,
    include: Sequence[int] = (),
    windows_each: int = 1,
) -> list[slice]:
    """Return the clean runs, or evenly spread stretches if they hold too many windows.

    Among those, the windows around the samples ``include`` replace their neighbours.
    """
    if window == 0:
        return []
    most = min(_MAX_WINDOWS, max(1, _MAX_SAMPLES // (window * n_channels)))
    runs = runs[np.diff(runs)[:, 0] >= window]
    if (np.diff(runs) // window).sum() <= most:
        return [slice(start, stop) for start, stop in runs.tolist()]
    length = min(windows_each * window, int(np.diff(runs).max()))
    starts = np.concatenate([np.arange(a, b - length + 1, length) for a, b in runs])
    count = min(len(starts), max(1, most * window // length))
    chosen = np.linspace(0, len(starts) - 1, count).round().astype(int)
    for sample in include[: count // 4]:
        wanted = max(np.searchsorted(starts, sample, side="right") - 1, 0)
        chosen[np.abs(chosen - wanted).argmin()] = wanted
    return [
        slice(start, start + length) for start in starts[np.unique(chosen)].tolist()
    ]


def cut_steady(
    data: NDArray[Any], fs: float, stretches: Sequence[slice], window: int
) -> Excerpt:
    """Cut each stretch into whole windows."""
    starts = np.array(
        [
            i
            for part in stretches
            for i in range(part.start, part.stop - window + 1, window)
        ]
    )
    windows = np.empty((len(starts), len(data), window))
    for out, start in zip(windows, starts, strict=True):
        out[:] = data[:, start : start + window]
    return Excerpt(windows, fs, np.add.outer(starts, [0, window]) / fs)


def cut_tracked(
    data: NDArray[Any],
    fs: float,
    stretches: Sequence[slice],
    traces: Sequence[FloatArray],
    typical_rpm: float,
    wanted: int,
) -> Excerpt:
    """Order-track each stretch by its trace in rpm, and cut it into whole windows."""
    per_turn = max(1, round(60 * fs / typical_rpm))

    def track() -> Iterator[tuple[FloatArray, FloatArray, int]]:
        for part, rpm in zip(stretches, traces, strict=True):
            if rpm.any():
                angles = shaft_angles(rpm, fs, len(rpm), per_turn)
                yield order_track(data[:, part], fs, rpm, per_turn), angles, part.start

    pieces = list(track())
    window = fit_window(np.array([[0, x.shape[1]] for x, *_ in pieces], int), wanted)
    windows, spans = [], []
    for x, angles, first in pieces:
        for start in range(0, x.shape[1] - window + 1, window):
            windows.append(x[:, start : start + window])
            spans.append(first + np.searchsorted(angles, [start + 0.5, start + window]))
    return Excerpt(
        np.array(windows).reshape(len(windows), len(data), window),
        per_turn * typical_rpm / 60,
        np.array(spans) / fs,
    )
