"""Choosing the baseline of each period of a history, and fitting a monitor on it."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._monitoring.monitor import HealthMonitor, fit_readings
from ..._monitoring.rises import MIN_BASELINE, usable_in_baseline
from ..._monitoring.snapshots import Readings
from . import inbox
from .history import END, History, Period, pack, period_at, unpack
from .intake import Watch, measure_files

MAX_BASELINE = 10_000
# A baseline with too few usable snapshots takes in at most this many times its count.
_MAX_EXTENSION = 20


class Learnt(NamedTuple):
    """The baseline of a period.

    Attributes
    ----------
    monitor : HealthMonitor or None
        None until the baseline is complete.
    readings : ndarray of shape (n_usable, n_channels, n_columns), or None
    first, last : str
        The bounds of its snapshots' positions, both included.
    n_seen : int
        The number of its snapshots so far.
    problem : str or None
        Why it is not complete, though it should be.
    """

    monitor: Any
    readings: Any
    first: str
    last: str
    n_seen: int
    problem: str | None = None


def choose_baseline(
    history: History, baseline: dict[str, Any] | None, reset: str | None
) -> None:
    """Set the baseline of the latest period, after starting a new one at ``reset``."""
    periods = history.periods()
    if not (baseline or periods[-1].baseline):
        raise ValueError(
            "This history is new, so say which recordings are of the healthy machine: "
            "--baseline 100 takes the first 100."
        )
    if reset and not periods[-1].baseline:
        history.put("periods", start="", baseline=baseline)
    if reset and reset not in [period.start for period in periods]:
        _reset(history, reset, baseline)
    latest = history.periods()[-1]
    if baseline and baseline.get("dates", [END])[0] < latest.start:
        raise ValueError(
            f"The baseline was reset at {latest.start}, so its dates must be later; "
            f"they begin at {baseline['dates'][0]}."
        )
    if baseline and baseline != latest.baseline:
        if "folder" in baseline and not Path(baseline["folder"]).is_dir():
            raise ValueError(
                f"There is no folder {baseline['folder']}. --baseline takes a count, a "
                "folder, or dates such as 2026-03-01..2026-03-07."
            )
        history.put("periods", start=latest.start, baseline=baseline, reference=None)
        history.mark_stale(latest.start)


def _reset(history: History, start: str, baseline: dict[str, Any] | None) -> None:
    """Start a period. It replaces any later one, so that a wrong date can be mended."""
    periods = history.periods()
    parent = period_at(periods, start)
    if not baseline and "count" not in (parent.baseline or {}):
        raise ValueError("Say with --baseline which recordings are the new baseline.")
    for later in periods[periods.index(parent) + 1 :]:
        if later.setup != parent.setup:
            raise ValueError(
                f"The rate, length or channels changed at the reset of {later.start}, "
                f"so a new reset must be later than that; got {start}."
            )
    history.execute("DELETE FROM periods WHERE start > ?", [start])
    history.put("periods", start=start, setup=parent.setup, options=parent.options)
    history.put("periods", start=start, baseline=None if baseline else parent.baseline)
    history.mark_stale(start)


def learn(history: History, period: Period, watch: Watch | None = None) -> Learnt:
    """Fit a monitor on a period's baseline. ``watch`` reads a folder that is one."""
    first, last = period.start, period.stop
    if period.setup is None:
        return Learnt(None, None, first, last, 0)
    if "folder" in period.baseline:
        readings = _reference(history, period, watch)
        return _fit(readings, period, first, first)
    if "dates" in period.baseline:
        first, end = period.baseline["dates"]
        last = min(end + END, last)
        positions, readings = _load(history, period, first, last, MAX_BASELINE)
        query = "SELECT position FROM snapshots WHERE position > ? AND position < ?"
        if history.first(query, last, period.stop):
            return _fit(readings, period, first, last)
        return Learnt(None, None, first, last, len(positions))

    # Stops and dropouts teach nothing, so the baseline goes on until half is usable.
    count = period.baseline["count"]
    needed, step = max(MIN_BASELINE, count // 2), max(1, count // 10)
    for limit in count, _MAX_EXTENSION * count:
        positions, readings = _load(history, period, first, last, limit)
        for size in range(count, len(positions) + 1, step):
            if usable_in_baseline(readings[:size]).sum() >= needed:
                return _fit(readings[:size], period, first, positions[size - 1])
    problem = _too_few(readings, needed) if len(positions) >= count else None
    return Learnt(None, None, first, last, len(positions), problem)


def _load(
    history: History, period: Period, first: str, last: str, limit: int
) -> tuple[list[str], Any]:
    rows = history.execute(
        "SELECT position, data FROM readings WHERE position >= ? AND position < ? "
        "ORDER BY position LIMIT ?",
        (first, last, limit),
    ).fetchall()
    blobs = [data for _, data in rows]
    return [row[0] for row in rows], unpack(blobs, period.setup) if rows else None


def _fit(readings: Readings | None, period: Period, first: str, last: str) -> Learnt:
    n_seen = 0 if readings is None else len(readings)
    if (
        readings is None
        or (usable := usable_in_baseline(readings)).sum() < MIN_BASELINE
    ):
        return Learnt(None, None, first, last, n_seen, _too_few(readings, MIN_BASELINE))
    setup = period.setup
    shape = len(setup.channels), setup.n_times
    monitor = fit_readings(HealthMonitor(setup.fs), readings, shape)
    return Learnt(monitor, readings[usable], first, last, n_seen)


def _too_few(readings: Readings | None, needed: int) -> str:
    if readings is None:
        return "The baseline holds no recording that can be used. Check --baseline."
    n_usable = usable_in_baseline(readings).sum()
    return (
        f"The baseline needs {needed} recordings in which the machine runs and every "
        f"sensor works, and has {n_usable} of {len(readings)}. "
        "Leave out a faulty channel with --channels, or give another --baseline."
    )


def _reference(
    history: History, period: Period, watch: Watch | None
) -> Readings | None:
    """Give the readings of a baseline folder, which is read only once."""
    query = "SELECT reference FROM periods WHERE start = ?"
    packed = history.first(query, period.start)["reference"]
    if packed is None and watch and Path(period.baseline["folder"]).is_dir():
        folder = period.baseline["folder"]
        files = sorted(inbox.walk(folder, watch.excluded))[:MAX_BASELINE]
        always = [period._replace(start="", stop=END)]
        results = [result for _, result in measure_files(files, always, watch)]
        for result in results:
            if isinstance(result, inbox.Failure):
                message = f"{result.error} The baseline goes without it."
                warnings.warn(message, UserWarning, stacklevel=2)
        found = [r.readings for r in results if isinstance(r, inbox.Snapshot)]
        if found and usable_in_baseline(np.stack(found)).sum() < MIN_BASELINE:
            return np.stack(found)  # It is read again next time.
        packed = b"".join(map(pack, found)) or None
        history.put("periods", start=period.start, reference=packed)
    return None if packed is None else unpack([packed], period.setup)
