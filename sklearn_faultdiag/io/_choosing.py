"""Choosing channels by name or index."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._contents import Channel, Choice
from ._errors import ReadError
from ._words import is_unnamed, name_key

MAX_CHANNELS = 256
HOW_TO_CHOOSE = "Choose by name or index with channels= (--channels)"
_MAX_LISTED = 40


def check_channels(channels: Any, name: str = "channels") -> Choice:
    """Return one name or index, or several, as a list."""
    if channels is None:
        return None
    chosen = list(channels) if np.iterable(channels) else [channels]
    chosen = [channels] if isinstance(channels, str) else chosen
    if not chosen or not all(
        isinstance(c, str | int | np.integer) and not isinstance(c, bool)
        for c in chosen
    ):
        raise ValueError(
            f"{name} must be a name, an index or a list of them; got {channels!r}."
        )
    return [str(c) if isinstance(c, str) else int(c) for c in chosen]


def find_name(wanted: str, names: Sequence[str]) -> list[int]:
    """Find the closest names: equal, equal but for case and unit, or containing it."""
    if wanted in names:
        return [i for i, name in enumerate(names) if name == wanted]
    key = name_key(wanted)
    if not key or is_unnamed(wanted):
        return []
    keys = list(map(name_key, names))
    return [i for i, other in enumerate(keys) if other == key] or [
        i for i, other in enumerate(keys) if f" {key} " in f" {other} "
    ]


def distinct_names(channels: Sequence[Channel]) -> list[str]:
    """Put the group before a name that occurs more than once."""
    names = [channel.name for channel in channels]
    if len(set(names)) == len(names):
        return names
    n_uses = Counter(names)
    return [
        f"{c.group}/{c.name}" if c.group and n_uses[c.name] > 1 else c.name
        for c in channels
    ]


def choose(names: dict[Channel, str], choice: Sequence[str | int]) -> list[Channel]:
    """Return the channels asked for. A speed or a counter needs its exact name."""
    signals = [channel for channel in names if channel.role == "signal"]
    chosen = []
    for wanted in choice:
        found = _find(wanted, names, signals) if isinstance(wanted, str) else []
        is_index = not found and re.fullmatch(r"-?\d+", str(wanted))
        if is_index and -len(signals) <= int(wanted) < len(signals):
            found = [signals[int(wanted)]]
        # A group stands for all its channels, and a name for all its runs.
        is_group = all(_is_in(channel, wanted) for channel in found)
        is_runs = len({c.name for c in found}) == 1 < len({c.group for c in found})
        if not found or not (len(found) == 1 or is_group or is_runs):
            raise ReadError(
                f"it has {'more than one' if found else 'no'} channel {wanted!r}. "
                f"{HOW_TO_CHOOSE}: {list_names([names[c] for c in signals])}."
            )
        chosen += found
    if len(set(chosen)) < len(chosen):
        raise ReadError(f"{list(choice)} chooses the same channel twice.")
    return chosen


def _find(
    wanted: str, names: dict[Channel, str], signals: list[Channel]
) -> list[Channel]:
    exact = [channel for channel, name in names.items() if name == wanted]
    if exact and (exact[0].role == "signal" or not wanted.isdigit()):
        return exact
    if wanted and (group := [c for c in signals if _is_in(c, wanted)]):
        return group
    if runs := [c for c in names if c.name == wanted and not wanted.isdigit()]:
        return runs
    return [signals[i] for i in find_name(wanted, [names[c] for c in signals])]


def _is_in(channel: Channel, group: str | int) -> bool:
    scope = channel.location[:-1]
    return group in (channel.group, "/".join(scope), ".".join(scope))


def list_names(names: Sequence[str], details: Sequence[str] | None = None) -> str:
    """List names with their indices, for a message."""
    listed = [
        f"{i} {name!r}" + (f" ({details[i]})" if details else "")
        for i, name in enumerate(names[:_MAX_LISTED])
    ]
    return ", ".join(listed) + (", ..." if len(names) > _MAX_LISTED else "")
