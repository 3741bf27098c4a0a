"""Choosing the rate, units and window of a folder, and the files that suit them."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._recording import Finding, Recording
from .._windows import rate_ratio
from .manifest import Entry

SHORTEST_WINDOW = 64
_WINDOWS = (4096, 2048, 1024, 512, 256, 128, SHORTEST_WINDOW)
_WINDOWS_PER_CLASS = 16
_SLOWEST_SHARE = 1 / 8

# Why a recording is not used, by its index.
Reasons = dict[int, str]


def too_slow(entries: list[Entry], recordings: list[Recording]) -> Reasons:
    """Find logs so slow that their rate would ruin the other recordings."""
    usual = float(np.quantile([r.fs for r in recordings], 0.5, method="higher"))
    is_slow = [r.fs < _SLOWEST_SHARE * usual for r in recordings]
    spared = {e.label for e, slow in zip(entries, is_slow, strict=True) if not slow}
    return {
        i: f"sampled at {recordings[i].fs:g} Hz, far below the usual {usual:g} Hz"
        for i, entry in enumerate(entries)
        if is_slow[i] and entry.label in spared
    }


def too_short(
    entries: list[Entry], lengths: list[NDArray[Any]], window: int
) -> Reasons:
    """Find recordings that hold no whole window; a class must have another."""
    reasons = {
        i: f"only {n:,} unbroken, finite samples, fewer than a window of {window:,}"
        for i, runs in enumerate(lengths)
        if (n := int(runs.max(initial=0))) < window
    }
    spared = {entry.label for i, entry in enumerate(entries) if i not in reasons}
    for i, reason in reasons.items():
        if entries[i].label not in spared:
            raise ValueError(
                f"The class {entries[i].label!r} has no window: {entries[i].path} has "
                f"{reason}. Use a shorter window= (--window), or leave out a channel "
                "that has missing values with channels= (--channels)."
            )
    return reasons


def dead_windows(
    entries: list[Entry], pieces: list[NDArray[Any]]
) -> list[NDArray[Any]]:
    """Mark the windows in which a channel that usually works is constant.

    Trained on, they would give a dead sensor the name of their class. A class that has
    no other windows, such as a machine at rest, keeps them.
    """
    flats = []
    for windows in pieces:
        flat = windows[..., 0] == windows[..., -1]
        flat[flat] = np.ptp(windows[flat], axis=1) == 0
        flats.append(flat)
    works = np.mean([flat.all(axis=0) for flat in flats], axis=0) < 0.5
    dead = [flat[:, works].any(axis=1) for flat in flats]
    spared = {e.label for e, d in zip(entries, dead, strict=True) if not d.all()}
    return [d & (e.label in spared) for e, d in zip(entries, dead, strict=True)]


def common_units(recordings: list[Recording]) -> list[str | None]:
    """Return each channel's commonest unit, to which the others will be converted."""
    common = []
    for row, name in enumerate(recordings[0].channel_names):
        counts = Counter(r.units[row] for r in recordings if r.units[row])
        unstated = [r.path for r in recordings if not r.units[row]]
        if len(counts) > 1 and unstated:
            raise ValueError(
                f"Channel {name!r} is in {' and '.join(map(str, counts))} in some "
                f"files, and {unstated[0]} states no unit. Give each file's unit in a "
                "manifest's signal_unit column."
            )
        common.append(counts.most_common(1)[0][0] if counts else None)
    return common


def lowest_rate(recordings: list[Recording]) -> float:
    """Return the lowest rate, as most files that share it state it."""
    lowest = min(r.fs for r in recordings)
    close = Counter(r.fs for r in recordings if rate_ratio(r.fs, lowest) == 1)
    return close.most_common(1)[0][0]


def default_window(lengths: list[NDArray[Any]], labels: list[str]) -> int:
    """Choose the longest window of which every class has enough."""
    classes = np.unique(labels, return_inverse=True)[1]
    longest = np.array([runs.max(initial=0) for runs in lengths])
    # One aborted, very short recording must not shorten the window for all.
    is_aborted = longest < np.median(longest) / 8
    for window in _WINDOWS:
        counts = np.array([(runs // window).sum() for runs in lengths])
        needed = _WINDOWS_PER_CLASS if window > 256 else 1
        most_fit = np.mean(counts[~is_aborted] > 0) >= 0.9
        fewest = np.bincount(classes, counts).min()
        # A verdict needs a few windows to agree, and a small class needs the rows.
        is_sparse = np.median(counts) < 3 and fewest < 4 * needed and window > 512
        if most_fit and fewest >= needed and not is_sparse:
            return window
    # Some recordings are too short for any window: suit the others.
    fit = np.flatnonzero(longest >= SHORTEST_WINDOW)
    if 0 < len(fit) < len(lengths):
        return default_window([lengths[i] for i in fit], [labels[i] for i in fit])
    return SHORTEST_WINDOW


def report_rates(
    entries: list[Entry], recordings: list[Recording], rate: float
) -> list[Finding]:
    """Report mixed rates, and warn if they tell the classes apart."""
    levels: list[float] = []
    for fs in sorted(r.fs for r in recordings):
        levels += [fs] if not levels or rate_ratio(fs, levels[-1]) != 1 else []
    if len(levels) == 1:
        return []
    listed = ", ".join(f"{level:g}" for level in levels)
    message = f"The recordings have mixed rates ({listed} Hz); all are now {rate:g} Hz."
    classes = np.unique([entry.label for entry in entries], return_inverse=True)[1]
    level_of = np.searchsorted(levels, [r.fs for r in recordings], "right") - 1
    shares = np.zeros((classes.max() + 1, len(levels)))
    np.add.at(shares, (classes, level_of), 1)
    shares /= shares.sum(axis=1, keepdims=True)
    if np.ptp(shares, axis=0).max() >= 0.5:
        message += (
            " The rate predicts the label, so a model may learn the logger's settings "
            "instead of the fault. Record every class at the same rate."
        )
        warnings.warn(message, UserWarning, stacklevel=3)
    return [Finding("rate", None, message)]
