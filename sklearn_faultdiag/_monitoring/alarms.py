"""From the rises of each snapshot to a health index, and to states that last.

The index is 0.5 at the top of the baseline's range, 1 at the limit for an alert and 2
at that for danger.
"""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._core.validation import FloatArray
from .rises import ENVELOPE, LEVEL, OCTAVES, TOTAL_LEVEL, Rises

ALERT_INDEX, DANGER_INDEX = 1.0, 2.0
# The highest score of a changed spectrum, which shows no severity and so no danger.
_UNSURE = 1.25


class Rules(NamedTuple):
    """The rises, in decibels, for an alert and for danger; and how long they must last.

    Attributes
    ----------
    level : pair of float
        Twice the power, and twice the amplitude.
    step : pair of float
        For the level over its recent median. ISO 2372's classes are 8 dB wide.
    envelope, octave : pair of float
        A tenfold amplitude in a line or a band is the customary sign of real damage.
    spectrum : float
        For an alert at a sudden change in the shape of the spectrum, louder or not.
        If twice the top of the baseline's range is more, that is the limit.
    n_settling : int
        The snapshots, baseline included, before such a change counts: while a new
        bearing runs in, its spectrum changes in steps.
    n_lasting : int
        The snapshots in a row that must show a rise.
    n_knocked : int
        As many for snapshots with knocks in them, before those count as impacts; and
        for any other finding that needs more evidence than a rise does.
    n_recent : int
        The snapshots whose median is the recent level.
    n_calm, calm_index : int, float
        An alarm ends after this many snapshots in a row below this index.
    """

    level: tuple[float, float] = (3.0, 6.0)
    step: tuple[float, float] = (4.0, 8.0)
    envelope: tuple[float, float] = (3.0, 20.0)
    octave: tuple[float, float] = (10.0, 20.0)
    spectrum: float = 1.5
    n_settling: int = 100
    n_lasting: int = 3
    n_knocked: int = 10
    n_recent: int = 60
    n_calm: int = 12
    calm_index: float = 0.75


class Change(NamedTuple):
    """What has moved in one channel of a machine in alarm.

    Attributes
    ----------
    channel : int
        Its position among the channels.
    indicators : dict of str to float
        The rise in decibels of each indicator that is past or near its limit, worst
        first: "level", "step", "impacts", "envelope", "octave" or "spectrum".
        :doc:`/methods/monitoring` defines them.
    bands : list of (float, float)
        The frequency ranges that have risen most: in hertz if the sampling rate is
        known, or else in cycles a sample.
    """

    channel: int
    indicators: dict[str, float]
    bands: list[tuple[float, float]]


class Status(NamedTuple):
    """The judgement of one snapshot; `Trend` describes the fields."""

    state: str
    health_index: float
    changes: list[Change]
    sensor_faults: dict[int, str]


@dataclass
class ChannelMemory:
    """The latest scores and levels of a channel, oldest first."""

    scores: list[float] = field(default_factory=list)
    scores_with_knocks: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    index: float = 0.0
    n_faulty: int = 0
    spectrum_changes: list[float] = field(default_factory=list)


@dataclass
class Memory:
    """All that the next judgement needs to know of earlier snapshots."""

    channels: list[ChannelMemory]
    alarm: str = "normal"
    n_calm: int = 0
    changes: list[Change] = field(default_factory=list)
    n_seen: int = 0
    n_rattling: int = 0

    @property
    def index(self) -> float:
        """The health index, which is that of the worst channel."""
        return max(channel.index for channel in self.channels)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Memory":
        """Undo `dataclasses.asdict`, and a passage through JSON."""
        channels = [ChannelMemory(**channel) for channel in plain["channels"]]
        changes = [Change(*change) for change in plain["changes"]]
        return replace(cls(**plain), channels=channels, changes=changes)


def to_index(decibels: Any, limits: tuple[float, float]) -> Any:
    """Put rises on the index's scale, which doubles from each limit to the next."""
    alert, danger = limits
    beyond = (decibels - alert) / (danger - alert)
    return np.exp2(np.minimum(np.where(beyond > 0, beyond, decibels / alert - 1), 60))


def judge(
    rises: Rises, memory: Memory, rules: Rules, octave_edges: FloatArray
) -> Iterator[Status]:
    """Judge snapshots in order of time. ``memory`` is up to date at each yield."""
    decibels = rises.decibels
    by_name = {
        "level": (decibels[..., LEVEL], rules.level),
        "impacts": (decibels[..., TOTAL_LEVEL], rules.level),
        "envelope": (decibels[..., ENVELOPE].max(axis=-1), rules.envelope),
        "octave": (decibels[..., OCTAVES].max(axis=-1), rules.octave),
    }
    scores = {name: to_index(*pair) for name, pair in by_name.items()}
    # Running in moves power between bands, so in a quieter machine they count half.
    scores["octave"][rises.is_running_in] /= 2
    with_knocks = np.max(list(scores.values()), axis=0)
    has_repeated_impacts = (rises.is_impulsive & (scores["envelope"] >= 1)).any(axis=1)
    spectrum_limits = np.maximum(rules.spectrum, 2 * rises.ranges.spectrum_changes)
    without = np.where(rises.is_knocked, scores["level"], with_knocks)

    for row, is_stopped in enumerate(rises.is_stopped):
        faults = {k: name for k, name in enumerate(rises.faults[row].tolist()) if name}
        # Nothing strikes again and again in a stopped machine. It runs, and either the
        # sensor has lost gain or the speed is far lower than any in the baseline.
        is_rattling = is_stopped and has_repeated_impacts[row]
        memory.n_rattling = memory.n_rattling + 1 if is_rattling else 0
        if memory.n_rattling >= rules.n_knocked:
            faults = dict.fromkeys(range(len(memory.channels)), "faint") | faults
            yield _status(memory, faults, is_blind=True)
            continue
        if is_stopped:
            yield Status("stopped", 0.0, [], faults)
            continue
        memory.n_seen += 1
        # The indicators that depend on earlier snapshots, as (decibels, score).
        sudden: list[dict[str, tuple[float, float]]] = [{} for _ in memory.channels]
        for k, channel in enumerate(memory.channels):
            channel.n_faulty = channel.n_faulty + 1 if k in faults else 0
            score, level = float(without[row, k]), float(decibels[row, k, LEVEL])
            # A faulty sensor cannot show that all is well: its index stays as it was.
            if k in faults and score < max(channel.index, ALERT_INDEX):
                continue
            # After running in, a bearing can fail at the level that it began with.
            if rises.is_novel[row] and len(channel.levels) >= rules.n_knocked:
                step = level - statistics.median(channel.levels)
                sudden[k]["step"] = step, float(to_index(step, rules.step))
                score = max(score, sudden[k]["step"][1])
            highest = max(score, float(with_knocks[row, k]))
            change = float(rises.spectrum_changes[row, k])
            ratio = change / float(spectrum_limits[k])
            if _is_sudden_change(ratio, channel, memory, rules):
                sudden[k]["spectrum"] = change, min(ratio, _UNSURE)
                highest = max(highest, sudden[k]["spectrum"][1])
            # A knock changes all but the level and its step.
            score = score if rises.is_knocked[row, k] else highest
            _add_scores(channel, score, highest, rules)
            if memory.alarm != "danger":  # Or a failure would become the recent level.
                channel.levels = [*channel.levels, level][-rules.n_recent :]
        _update_alarm(memory, rules)

        changes = []
        for k in _channels_in_alarm(memory):
            found = {n: (by_name[n][0][row, k], scores[n][row, k]) for n in by_name}
            if moved := _moved_indicators(found | sudden[k], rules):
                # Narrow octaves scatter most, and must not be named for that.
                clear = (decibels[row, k] - 2 * rises.ranges.spreads[k])[OCTAVES]
                bands = _risen_bands(clear, octave_edges)
                changes.append(Change(k, moved, bands))
        if changes or memory.alarm == "normal":
            memory.changes = changes
        is_blind = any(c.n_faulty >= rules.n_lasting for c in memory.channels)
        yield _status(memory, faults, is_blind)


def _status(memory: Memory, faults: dict[int, str], is_blind: bool) -> Status:
    state = "sensor fault" if is_blind and memory.alarm == "normal" else memory.alarm
    return Status(state, memory.index, memory.changes, faults)


def _is_sudden_change(
    ratio: float, channel: ChannelMemory, memory: Memory, rules: Rules
) -> bool:
    """Say whether a settled machine has left the baseline's spectrum all at once.

    Running in and the seasons move the spectrum gradually, so the machine must have
    been close to the baseline just before. The other snapshots are remembered for that.
    """
    before = channel.spectrum_changes
    if (
        ratio >= rules.calm_index
        and memory.n_seen > rules.n_settling
        and statistics.median(before or [0]) < 0.5
    ):
        return True
    channel.spectrum_changes = [*before, ratio][-rules.n_knocked :]
    return False


def _add_scores(
    channel: ChannelMemory, score: float, with_knocks: float, rules: Rules
) -> None:
    """Set the index to the highest score that enough snapshots in a row reach."""
    few = channel.scores = [*channel.scores, score][-rules.n_lasting :]
    many = [*channel.scores_with_knocks, with_knocks][-rules.n_knocked :]
    channel.scores_with_knocks = many
    channel.index = max(
        min(few) if len(few) == rules.n_lasting else min(*few, rules.calm_index),
        min(many) if len(many) == rules.n_knocked else 0.0,
    )


def _update_alarm(memory: Memory, rules: Rules) -> None:
    index = memory.index
    # Danger never eases to alert: a spall grows quieter as its edges wear, not better.
    memory.n_calm = memory.n_calm + 1 if index < rules.calm_index else 0
    if index >= DANGER_INDEX:
        memory.alarm = "danger"
    elif index >= ALERT_INDEX and memory.alarm == "normal":
        memory.alarm = "alert"
    elif memory.n_calm >= rules.n_calm:
        memory.alarm = "normal"


def _channels_in_alarm(memory: Memory) -> list[int]:
    """Give the channels that are past the limit for an alert, worst first."""
    indices = [channel.index for channel in memory.channels]
    ranked = sorted(range(len(indices)), key=lambda k: -indices[k])
    return [k for k in ranked if indices[k] >= ALERT_INDEX]


def _moved_indicators(found: dict[str, Any], rules: Rules) -> dict[str, float]:
    """Choose among (decibels, score) by name, less those that repeat another."""
    moved = {name: pair for name, pair in found.items() if pair[1] >= rules.calm_index}
    for name in "impacts", "step":
        if (
            name in moved
            and "level" in moved
            and moved[name][1] < 1.5 * moved["level"][1]
        ):
            del moved[name]
    if any(pair[1] >= ALERT_INDEX for n, pair in moved.items() if n != "spectrum"):
        moved.pop("spectrum", None)
    ranked = sorted(moved, key=lambda name: -moved[name][1])
    return {name: round(float(moved[name][0]), 1) for name in ranked}


def _risen_bands(decibels: FloatArray, edges: FloatArray) -> list[tuple[float, float]]:
    """Join the neighbouring octaves that rose at least half as much as any did."""
    risen = (decibels > 0) & (decibels >= decibels.max() / 2)
    bounds = edges[np.flatnonzero(np.diff(risen, prepend=False, append=False))].tolist()
    return list(zip(bounds[::2], bounds[1::2], strict=True))
