"""What to hold out together, and the conditions by which to report accuracy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import Indices
from ..._splitting.duplicates import merge_duplicates
from .._recording import Finding
from .manifest import Entry

# Speeds this close are one setting, read a little differently each time.
_SAME_SPEED = 0.008
_MAX_SPEEDS = 8
_NOT_STATED = "not stated"


def find_groups(
    entries: list[Entry], windows: NDArray[Any], source: Indices
) -> tuple[Indices, list[Finding]]:
    """Give each unit or recording a number, joining those that share samples."""
    units, findings = _units_to_hold_out(entries)
    firsts: dict[str | int, int] = {}
    groups = np.array([firsts.setdefault(unit or i, i) for i, unit in enumerate(units)])
    for later, earlier in enumerate(merge_duplicates(windows, source)):
        if later == earlier:
            continue
        groups[groups == groups[later]] = groups[earlier]
        copy, original = entries[later], entries[earlier]
        message = f"It duplicates samples of {original.path}; the two share a group."
        if copy.label != original.label:
            message += f" Their labels differ: {copy.label!r} and {original.label!r}."
        findings.append(Finding("duplicate", None, message, str(copy.path)))
    return np.unique(groups, return_inverse=True)[1], findings


def _units_to_hold_out(entries: list[Entry]) -> tuple[list[str | None], list[Finding]]:
    """Drop the unit of a class that has only one, so that its files can be held out."""
    units_of: dict[str, list[str | None]] = {}
    for entry in entries:
        units_of.setdefault(entry.label, []).append(entry.unit)
    lone = [
        label
        for label, units in units_of.items()
        if units[0] and len(units) > 1 and len(set(units)) == 1
    ]
    findings = []
    if lone:
        message = (
            f"Only one unit was recorded as {', '.join(map(repr, lone))}. The test "
            "holds out its recordings one by one, so it does not show how the model "
            "does on another machine."
        )
        findings.append(Finding("groups", None, message))
    if any(entry.unit for entry in entries):
        message = (
            "The manifest names no unit (machine), so it counts as another machine."
        )
        findings += [
            Finding("groups", None, message, str(e.path)) for e in entries if not e.unit
        ]
    return [None if e.label in lone else e.unit for e in entries], findings


def name_conditions(speeds: NDArray[Any], entries: list[Entry]) -> list[str] | None:
    """Name each recording's range of speed or else its unit, if there are several."""
    by_unit = [entry.unit or _NOT_STATED for entry in entries]
    for names in _name_speeds(speeds), by_unit:
        if len(set(names) - {_NOT_STATED}) > 1:
            return names
    return None


def _name_speeds(speeds: NDArray[Any]) -> list[str]:
    known = np.unique(speeds[np.isfinite(speeds)])
    ranges = np.split(known, 1 + np.flatnonzero(np.diff(np.log(known)) > _SAME_SPEED))
    if len(ranges) > _MAX_SPEEDS:
        ranges = np.array_split(known, _MAX_SPEEDS // 2)
    names: dict[float, str] = {}
    for close in ranges if len(known) else []:
        ends = dict.fromkeys(
            f"{round(rpm, int(rpm < 100)):g}" for rpm in close[[0, -1]]
        )
        names |= dict.fromkeys(close.tolist(), f"{' to '.join(ends)} rpm")
    return [names.get(rpm, _NOT_STATED) for rpm in speeds.tolist()]
