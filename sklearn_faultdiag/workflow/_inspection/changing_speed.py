"""Finding the lines of a recording, whether its speed is steady or not."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from ...io import Recording
from ...signal._lines.analysis import Lines, analyse_lines, segment_length
from ...signal._lines.defects import Evidence
from ...signal._lines.shaft import SPEED_TOLERANCE, is_steady
from ...signal._order.variation import changing_speeds, speed_spread
from .excerpt import (
    Excerpt,
    cut_steady,
    cut_tracked,
    fit_window,
    pick_stretches,
    shorten_for_gaps,
)

_SEGMENTS_PER_WINDOW = 3
# Shaft turns needed to resolve defect lines, and to follow a changing speed.
_MIN_TURNS, _MIN_FOLLOWED_TURNS = 10, 48
MIN_SAMPLES = 64
# A trace that varies by less than this share smears no line, and is taken as steady.
_STEADY_SPREAD = 0.004
# A speed taken from the signal can be wrong for a while, and so make lines for a while.
_MIN_SHARE_OF_TIME = 0.6


class Analysis(NamedTuple):
    """The windows analysed, and their lines unless they were too short.

    If they were order-tracked, ``tracking`` says by what, and ``speed_range`` gives the
    lowest and highest speed as shares of the typical one. ``is_smeared`` means that
    the speed changes but could not be followed.
    """

    excerpt: Excerpt
    lines: Lines | None
    tracking: str | None = None
    speed_range: tuple[float, float] | None = None
    is_smeared: bool = False


def analyse(
    recording: Recording,
    runs: NDArray[np.intp],
    loudest: Sequence[int],
    rpm: float | None,
    orders: Mapping[str, float],
    teeth: int | None,
) -> Analysis:
    """Analyse the clean ``runs``, taking in the samples ``loudest``, near a speed."""
    data, fs = recording.data, recording.fs
    hint = rpm / 60 if rpm else None
    wanted = _SEGMENTS_PER_WINDOW * segment_length(fs, hint, orders)
    wanted = shorten_for_gaps(runs, wanted)
    window = fit_window(runs, wanted)

    def measure(
        excerpt: Excerpt, speed: float | None, is_tracked: bool
    ) -> Lines | None:
        n_times = excerpt.windows.shape[-1]
        if speed and orders and (turns := n_times / excerpt.fs * speed) < _MIN_TURNS:
            raise ValueError(
                f"{recording.path} holds {turns:.2g} unbroken turns at {60 * speed:g} "
                f"rpm; defect lines need {_MIN_TURNS} or more. Record for longer, and "
                "give the speed per minute."
            )
        if n_times < MIN_SAMPLES:
            return None
        return analyse_lines(
            excerpt.windows, excerpt.fs, speed, orders, teeth, is_tracked
        )

    def track(traces: list[FloatArray], typical: float, source: str) -> Analysis:
        excerpt = cut_tracked(data, fs, long_stretches, traces, typical, wanted)
        low, high = np.percentile(
            np.concatenate([t[::16] for t in traces]), [0.5, 99.5]
        )
        lines = measure(excerpt, typical / 60, True)
        return Analysis(excerpt, lines, source, (low / typical, high / typical))

    # A stretch must hold a whole window even where the shaft is slow.
    long_stretches = pick_stretches(
        runs, window, len(data), include=loudest, windows_each=2
    )
    trace = recording.speed_trace
    if rpm and window and trace is not None and recording.speed:
        traces = [np.abs(trace[part], dtype=float) for part in long_stretches]
        if speed_spread(traces) > _STEADY_SPREAD:
            return track(*_scale_traces(traces, recording.speed, rpm), "trace")

    stretches = pick_stretches(runs, window, len(data), include=loudest)
    excerpt = cut_steady(data, fs, stretches, window)
    steady = Analysis(excerpt, measure(excerpt, hint, False))
    if not (hint and steady.lines) or trace is not None or _is_steady(steady.lines):
        return steady
    if (
        min(part.stop - part.start for part in long_stretches)
        < _MIN_FOLLOWED_TURNS * fs / hint
    ):
        return steady
    channel = data[_richest_channel(steady.lines)]
    signals = [channel[part] for part in long_stretches]
    # Where a changing speed lingers, it gives lines for a part of the time.
    is_suspected = any(not e.present.all() for e in _all_impacts(steady.lines))
    readings = changing_speeds(signals, fs, hint, list(orders.values()), is_suspected)
    tracked = [
        track(
            [60 * s for s in speeds],
            60 * float(np.median(np.concatenate(speeds))),
            "signal",
        )
        for speeds in readings
    ]
    if not tracked:
        return steady
    candidates = [
        analysis._replace(lines=_without_doubtful(analysis.lines))
        for analysis in [*tracked, steady]
        if analysis.lines
    ]
    best = max(candidates, key=lambda analysis: _sharpness(analysis.lines))
    score, n_shaft_lines = _sharpness(best.lines)
    return best._replace(
        is_smeared=not (best.tracking and (score or n_shaft_lines > 1))
    )


def _scale_traces(
    traces: list[FloatArray], typical: float, rpm: float
) -> tuple[list[FloatArray], float]:
    """Trust traces that reach the stated speed; scale others, as another shaft's."""
    low, high = min(t.min() for t in traces), max(t.max() for t in traces)
    if low * (1 - SPEED_TOLERANCE) <= rpm <= high * (1 + SPEED_TOLERANCE):
        return traces, typical
    return [trace * (rpm / typical) for trace in traces], rpm


def _is_steady(lines: Lines) -> bool:
    """Say whether a defect's lines or the shaft's stay sharp throughout."""
    if any(e.strength == "strong" and e.present.all() for e in lines.defects):
        return True
    speed = lines.speed if lines.n_shaft_lines > 1 else None
    return bool(speed and any(is_steady(c.spectra, speed) for c in lines.channels))


def _richest_channel(lines: Lines) -> int:
    """Choose the channel whose envelope departs most from that of noise."""
    return int(np.argmax([channel.spectra.ratios.mean() for channel in lines.channels]))


def _all_impacts(lines: Lines) -> list[Evidence]:
    """List the named defects and the other families whose lines are more than noise."""
    named = [e for channel in lines.channels for e in channel.defects.values()]
    others = [f.evidence for channel in lines.channels for f in channel.families]
    return [
        evidence for evidence in [*named, *others] if evidence and evidence.strength
    ]


def _sharpness(lines: Lines | None) -> tuple[float, int]:
    """Rank analyses by how high and long a defect stands, then by their shaft lines."""
    if lines is None:
        return 0.0, 0
    scores = [evidence.score * evidence.present.mean() for evidence in lines.defects]
    return max(scores, default=0.0), lines.n_shaft_lines


def _without_doubtful(lines: Lines) -> Lines:
    """Keep weaker impacts only if named, lasting, and at a speed the shaft confirms."""

    def judged(evidence: Evidence, is_named: bool) -> Evidence:
        lasts = is_named and evidence.present.mean() >= _MIN_SHARE_OF_TIME
        is_sure = (lasts and lines.n_shaft_lines > 1) or evidence.strength == "strong"
        return evidence if is_sure else evidence.dismissed()

    channels = [
        channel._replace(
            defects={name: judged(e, True) for name, e in channel.defects.items()},
            families=[
                f._replace(evidence=f.evidence and judged(f.evidence, False))
                for f in channel.families
            ],
        )
        for channel in lines.channels
    ]
    return lines._replace(channels=channels)
