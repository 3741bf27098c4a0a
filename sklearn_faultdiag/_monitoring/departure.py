"""Judging a whole recording against a baseline: how far it departs, where and when."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from .._core.validation import FloatArray, Indices
from .baseline import Baseline, measure_departure
from .indicators import Indicators, Layout

_BATCH_SIGNALS = 2048
_IS_LEVEL = np.isin(Indicators._fields, ["level", "balance"])


class Departure(NamedTuple):
    """How far one recording departs from a baseline.

    Attributes
    ----------
    novelty : float
        The greatest deviation of any indicator over its limit, on any channel, in the
        whole recording or a part of it. Above 1 the recording is an outlier.
    indicator : str
        The indicator that deviates most; :doc:`/methods/novelty` lists them. It is
        "level" or "balance" only if no other is over its limit.
    channels : list of int
        The channels that are furthest over their limits; empty if none is over.
    span : tuple of int or None
        The first window of the departure and one past its last, if the rest of the
        recording is within the limits.
    level_change : float
        Decibels above the level expected, in the channel that differs most.
    """

    novelty: float
    indicator: str
    channels: list[int]
    span: tuple[int, int] | None
    level_change: float


def judge_recording(
    signatures: NDArray[Any], baseline: Baseline, layout: Layout, in_parts: bool = True
) -> Departure:
    """Judge signatures (n_windows, n_channels, n_columns), in order of time."""
    whole = signatures.mean(axis=0, keepdims=True, dtype=np.float64)
    all_ratios, level_changes = _measure(whole, [len(signatures)], baseline, layout)
    if in_parts and len(signatures) > 1:
        all_ratios = np.vstack(
            [
                all_ratios,
                measure_parts(signatures, baseline, layout) / baseline.part_margin,
            ]
        )
    ratios, changes = all_ratios[all_ratios.max(axis=(1, 2)).argmax()], level_changes[0]
    by_indicator, novelty = ratios.max(axis=0), float(ratios.max())
    if by_indicator[~_IS_LEVEL].max() > 1:
        by_indicator = by_indicator * ~_IS_LEVEL
    channels, span = [], None
    if novelty > 1:
        by_channel = ratios[:-1].max(axis=1)
        top = by_channel.max()
        channels = np.flatnonzero(by_channel >= min(top, max(1, top / 2))).tolist()
        span = _find_span(signatures, baseline, layout) if in_parts else None
    if span is not None:
        part = signatures[slice(*span)].mean(axis=0, keepdims=True)
        changes = _measure(part, [1], baseline, layout)[1][0]
    return Departure(
        novelty=novelty,
        indicator=Indicators._fields[by_indicator.argmax()],
        channels=channels,
        span=span,
        level_change=float(changes[np.abs(changes).argmax()]),
    )


def window_novelty(
    signatures: NDArray[Any], baseline: Baseline, layout: Layout
) -> FloatArray:
    """Give the greatest deviation of each window over its limit."""
    sizes = np.ones(len(signatures))
    return _measure(signatures, sizes, baseline, layout)[0].max(axis=(1, 2))


def plan_parts(n_windows: int, baseline: Baseline) -> tuple[Indices, int]:
    """Give the starts and length of a recording's parts, which overlap by half."""
    length = min(max(n_windows // baseline.n_parts, 1), baseline.max_part_windows)
    last = n_windows - length
    return np.append(np.arange(0, last, -(-length // 2)), last), length


def strongest_run(excess: FloatArray) -> tuple[int, int]:
    """Give the start and stop of the consecutive values that have the greatest sum."""
    totals = np.append(0, excess.cumsum())
    stop = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: stop + 1].argmin()), stop


def _measure(
    signatures: NDArray[Any], sizes: Any, baseline: Baseline, layout: Layout
) -> tuple[FloatArray, FloatArray]:
    batches = gen_batches(len(sizes), _BATCH_SIGNALS // signatures.shape[1] + 1)
    found = [
        measure_departure(signatures[b], sizes[b], baseline, layout) for b in batches
    ]
    ratios, level_changes = map(np.concatenate, zip(*found, strict=True))
    return ratios, level_changes


def measure_parts(
    signatures: NDArray[Any], baseline: Baseline, layout: Layout
) -> FloatArray:
    """Give each part's deviations over the limits, as `measure_departure` does."""
    starts, length = plan_parts(len(signatures), baseline)
    means = np.stack([signatures[k : k + length].mean(axis=0) for k in starts])
    # One knock on the housing is no fault. Impacts must fill most of a part, and of
    # three windows; so must lines and peaks, in a part too short to average them.
    columns = layout.impulsiveness
    if length < 3:
        columns = slice(layout.lines.start, columns.stop)
    width = min(max(length, 3), len(signatures))
    stretches = sliding_window_view(signatures[..., columns], width, axis=0)
    first = np.minimum(starts, len(stretches) - 1)
    means[..., columns] = np.quantile(stretches[first], 0.5, axis=-1, method="lower")
    sizes = np.full(len(starts), length)
    return _measure(means, sizes, baseline, layout)[0]


def _find_span(
    signatures: NDArray[Any], baseline: Baseline, layout: Layout
) -> tuple[int, int] | None:
    starts, length = plan_parts(len(signatures), baseline)
    scores = np.log(window_novelty(signatures, baseline, layout) + 0.1)
    by_part = [scores[k : k + length].mean() for k in starts]
    start, stop = strongest_run(scores - (min(by_part) + max(by_part)) / 2)
    inside = np.zeros(len(signatures), bool)
    inside[start:stop] = True
    if inside.all() or not inside.any():
        return None
    means = np.stack([signatures[rows].mean(axis=0) for rows in (inside, ~inside)])
    # Both at the same limits, or a short rest would pass only for being short.
    sizes = np.full(2, min(stop - start, len(signatures) - stop + start))
    within, rest = _measure(means, sizes, baseline, layout)[0].max(axis=(1, 2))
    return (start, stop) if rest <= 1 and within > 1.5 * rest else None
