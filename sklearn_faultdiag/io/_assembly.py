"""The step that all formats share: pick channels, align them, and join their runs."""

import itertools
import warnings
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._choosing import HOW_TO_CHOOSE, choose, list_names
from ._contents import Channel, Choice, Contents, Timing
from ._errors import ReadError, check_size
from ._timebase import SAME_RATE, rates_agree

Names = dict[Channel, str]


class Run(NamedTuple):
    """Channels that were recorded together, cut to the time that they share."""

    channels: list[Channel]
    data: NDArray[Any]
    timing: Timing


def pick_channels(contents: Contents, names: Names, choice: Choice) -> list[Channel]:
    """Return the channels asked for; by default, all those at the highest rate."""
    signals = [channel for channel in names if channel.role == "signal"]
    if not signals and choice is None:
        listed = ", ".join(map(repr, [*contents.ignored, *names.values()][:40]))
        raise ReadError(f"it holds no signal, only {listed or 'a header'}.")
    chosen = signals if choice is None else choose(names, choice)
    if len(chosen) == 1:
        return chosen
    n_groups = len({channel.group for channel in chosen})
    if choice is None and contents.unrelated_groups and n_groups > 1:
        lengths = [f"{channel.length:,} samples" for channel in signals]
        raise ReadError(
            f"it holds {n_groups} {contents.unrelated_groups} that may be the signal. "
            f"{HOW_TO_CHOOSE}: {list_names([names[c] for c in signals], lengths)}."
        )
    rates = [channel.own_timing().fs or 0 for channel in chosen]
    highest = max(rates)
    fastest = [
        channel
        for channel, rate in zip(chosen, rates, strict=True)
        if rates_agree(rate, highest, SAME_RATE)
    ]
    slower = [channel for channel in chosen if channel not in fastest]
    # A slower run of a chosen channel is not some other, slower sensor.
    has_slower_run = slower and any(
        slow.name == fast.name and len(_split_runs([slow, fast])) > 1
        for slow in slower
        for fast in fastest
    )
    if slower and (choice is not None or has_slower_run):
        listed = ", ".join(
            f"{names[channel]!r} {f'{rate:g} Hz' if rate else 'none'}"
            for channel, rate in zip(chosen[:40], rates, strict=False)
        )
        raise ReadError(
            f"its channels differ in rate: {listed}. A recording cannot have several "
            f"rates. {HOW_TO_CHOOSE}."
        )
    return fastest


def read_runs(chosen: list[Channel], names: Names, choice: Choice) -> list[Run]:
    """Read the chosen channels as one run, or as several in order of time."""
    check_size(sum([channel.unpacked_bytes for channel in chosen]), "unpacked")
    for channel in chosen:
        if refusal := channel.own_timing().refusal:
            raise ReadError(refusal)
    if len(chosen) == 1:
        return [Run(chosen, channel.read_rows([channel.row]), channel.own_timing())]

    runs = _split_runs(chosen)
    layouts = {tuple((c.name, c.unit) for c in run) for run in runs}
    # Without dates, one name in several groups may be runs or may be sensors.
    may_be_runs = len(choice or ()) < len(chosen) and any(
        len({(c.group, c.name) for c in run}) > len({c.name for c in run})
        and not all(c.own_timing().date for c in run)
        for run in runs
    )
    if len(layouts) > 1 or may_be_runs:
        signals = [name for c, name in names.items() if c.role == "signal"]
        doubt = "may not have been" if may_be_runs else "were not"
        raise ReadError(
            f"its channels {doubt} recorded at the same time. {HOW_TO_CHOOSE}: "
            f"{list_names(signals)}."
        )
    return [_align(run, names) for run in runs]


def join_runs(runs: list[Run], fs: float) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Put runs end to end; return the samples, and the gaps within and between runs."""
    if len(runs) == 1:
        return runs[0].data, runs[0].timing.gaps
    gaps, n_before, end = [], 0, 0
    starts = start_offsets([run.timing for run in runs]) or []
    for run, start in zip(runs, starts, strict=True):
        if n_before and (missing := round(start * fs) - end):
            gaps.append(np.array([[n_before, missing]]))
        gaps.append(run.timing.gaps + np.array([n_before, 0]))
        n_before += run.data.shape[1]
        end = round(start * fs) + _span(run.data.shape[1], run.timing)
    return np.hstack([run.data for run in runs]), np.concatenate(gaps)


def start_offsets(timings: list[Timing]) -> list[float] | None:
    """Return each start in seconds after the earliest, if they can be compared."""
    dates: list[datetime] = [t.date for t in timings if t.date]
    if 0 < len(dates) < len(timings):
        return None
    if not dates and any(t.start is None for t in timings):
        return None
    starts = [
        (t.start or 0.0) + ((t.date - dates[0]).total_seconds() if t.date else 0)
        for t in timings
    ]
    earliest = min(starts)
    return [start - earliest for start in starts]


def _span(length: int, timing: Timing) -> int:
    """Count the sampling periods that a channel covers, with its gaps."""
    return length + int(timing.gaps[:, 1].clip(0).sum()) if len(timing.gaps) else length


def _split_runs(channels: list[Channel]) -> list[list[Channel]]:
    """Group channels that overlap in time, keeping their order within a group."""
    timings = [channel.own_timing() for channel in channels]
    starts = start_offsets(timings)
    if not starts or not any(starts) or not all(timing.fs for timing in timings):
        return [channels]
    runs: list[list[int]] = []
    middle = -1.0
    for i in np.argsort(starts, kind="stable").tolist():
        # Rounded stamps let consecutive runs overlap a little, so test the middle.
        if starts[i] > middle:
            runs.append([])
            span = _span(channels[i].length, timings[i])
            middle = starts[i] + span / (timings[i].fs or 1) / 2
        runs[-1].append(i)
    return [[channels[i] for i in sorted(run)] for run in runs]


def _align(channels: list[Channel], names: Names) -> Run:
    """Stack channels so that each column holds samples that were taken together."""
    timings = [channel.own_timing() for channel in channels]
    first, length = timings[0], channels[0].length
    starts = start_offsets(timings)
    # A multiplexer's delay of under one sample is no shift.
    shifts = [int(s * (first.fs or 0) + 0.25) for s in starts or [0] * len(channels)]
    same_gaps = all(t is first or np.array_equal(t.gaps, first.gaps) for t in timings)
    if same_gaps and not any(shifts) and all(c.length == length for c in channels):
        return Run(channels, _read_together(channels), first)

    positions = [
        _stretches(channel.length, timing, shift)
        for channel, timing, shift in zip(channels, timings, shifts, strict=True)
    ]
    shared = _shared_stretches(positions)
    n_shared, longest = int(np.diff(shared).sum()), max(c.length for c in channels)
    goes_back = any((timing.gaps[:, 1] < 0).any() for timing in timings)
    if starts is None or goes_back or 2 * n_shared < longest:
        listed = ", ".join(f"{names[c]!r} {c.length:,}" for c in channels[:40])
        raise ReadError(
            f"its channels differ in length or in timing: {listed} samples. "
            f"{HOW_TO_CHOOSE}."
        )
    if longest - n_shared > 1:
        warnings.warn(
            f"{', '.join(repr(names[c]) for c in channels)} do not cover the same "
            f"time. The {n_shared:,} samples that they share are read, of {longest:,}.",
            UserWarning,
            stacklevel=5,
        )
    rows = []
    for channel, own in zip(channels, positions, strict=True):
        samples = channel.samples()
        holder = own[np.searchsorted(own[:, 0], shared[:, 0], "right") - 1]
        indices = shared - (holder[:, 0] - holder[:, 2])[:, np.newaxis]
        rows.append(np.concatenate([samples[start:stop] for start, stop in indices]))
    gaps = np.column_stack(
        [np.diff(shared)[:-1, 0].cumsum(), shared[1:, 0] - shared[:-1, 1]]
    )
    start = (first.start or 0) + (shared[0, 0] - shifts[0]) / (first.fs or 1)
    timing = first._replace(gaps=gaps[gaps[:, 1] > 0], start=float(start))
    return Run(channels, np.stack(rows), timing)


def _stretches(length: int, timing: Timing, shift: int) -> NDArray[np.int64]:
    """Give each unbroken stretch's start and stop in periods, and its first index."""
    edges = np.concatenate([[0], timing.gaps[:, 0], [length]])
    delays = shift + np.concatenate([[0], timing.gaps[:, 1].cumsum()])
    return np.column_stack([edges[:-1] + delays, edges[1:] + delays, edges[:-1]])


def _shared_stretches(positions: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Return the start and stop of each stretch that every channel covers."""
    edges = np.unique(np.concatenate([own[:, :2].ravel() for own in positions]))
    is_shared = np.ones(len(edges) - 1, bool)
    for own in positions:
        holder = np.searchsorted(own[:, 0], edges[:-1], "right") - 1
        is_shared &= (holder >= 0) & (edges[:-1] < own[holder, 1])
    return np.column_stack([edges[:-1], edges[1:]])[is_shared]


def _read_together(channels: list[Channel]) -> NDArray[Any]:
    """Read channels of one length, copying nothing if they lie in one block."""
    blocks = [
        read_rows([channel.row for channel in same])
        for read_rows, same in itertools.groupby(channels, lambda c: c.read_rows)
    ]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
