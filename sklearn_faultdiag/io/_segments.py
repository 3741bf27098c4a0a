"""The timing of a channel that was written in segments, each with its own start."""

import itertools
import re
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ._contents import Timing
from ._timebase import SAME_RATE, rates_agree, stated_timing

_DATE_RESOLUTION = 2e-6


class Segment(NamedTuple):
    """What a file says of its samples from ``first`` on, in seconds."""

    first: int
    step: float | None
    start: float  # After `date`, or else on the file's own axis.
    date: datetime | None = None


def segment_timing(
    segments: list[Segment],
    length: int,
    start_error: float = 0.0,
    step_error: float = 0.0,
) -> Timing:
    """Find the rate, and the gaps between segments. A change of rate is refused.

    ``start_error`` (seconds) and ``step_error`` (relative) bound the file's rounding.
    """
    if len(segments) > 1:  # Some hold no samples.
        stops = [segment.first for segment in segments[1:]] + [length]
        filled = [s for s, stop in zip(segments, stops, strict=True) if stop > s.first]
        segments = filled or segments[:1]
    rates = [1 / segment.step for segment in segments if segment.step]
    timing = stated_timing({max(rates)} if rates else set())
    timing = Timing(timing.fs, start=segments[0].start, date=segments[0].date)
    if len(segments) == 1 or not timing.fs:
        return timing
    if other := next((r for r in rates if not rates_agree(r, rates[0], SAME_RATE)), 0):
        return timing._replace(
            refusal=f"its segments differ in rate, from {rates[0]:g} Hz to {other:g} "
            "Hz. Save each rate in a file of its own."
        )

    # A segment that only repeats the start of the one before it carries on from it.
    stamped = [next(same) for _, same in itertools.groupby(segments, lambda s: s[2:])]
    firsts = np.array([segment.first for segment in stamped])
    lengths = np.diff(firsts)
    elapsed = [_elapsed(one, other) for one, other in itertools.pairwise(stamped)]
    missing = np.array(elapsed) * timing.fs - lengths
    slack = (
        0.5 + (2 * start_error + _DATE_RESOLUTION) * timing.fs + step_error * lengths
    )
    # Segments cannot overlap, so a small overlap shows how much the stamps jitter.
    overlaps = -missing[(missing < 0) & (-missing < lengths / 2)]
    is_gap = np.abs(missing) > np.maximum(slack, 2 * overlaps.max(initial=0))
    gaps = np.column_stack([firsts[1:], np.rint(missing)])[is_gap]
    return timing._replace(gaps=gaps.astype(np.int64))


def _elapsed(one: Segment, other: Segment) -> float:
    between = (other.date - one.date).total_seconds() if one.date and other.date else 0
    return between + other.start - one.start


def rounding_error(text: str | None) -> float:
    """Return half a unit of the last digit of a number, or of a time of day."""
    match = re.search(r"\d(?:[.,](\d*))?(?:[eE]([-+]?\d+))?$", text or "")
    return 0.5 * 10.0 ** (int(match[2] or 0) - len(match[1] or "")) if match else 0.0
