"""Choosing channels by name or index."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ReadError
from ._words import split_unit, words

Channels = Sequence[str | int] | None

MAX_CHANNELS = 256
HOW_TO_CHOOSE = "Choose by name or index with channels= (--channels)"


def check_channels(channels: Any) -> Channels:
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
            f"channels must be a name, an index or a list of them; got {channels!r}."
        )
    return [str(c) if isinstance(c, str) else int(c) for c in chosen]


def is_unnamed(name: str) -> bool:
    """Tell whether a channel has only a number, as ``"0"`` or ``"data[0]"``."""
    return bool(re.fullmatch(r"\d+|.*\[\d+\]", name))


def find_name(wanted: str, names: Sequence[str]) -> list[int]:
    """Find the closest names: equal, equal but for case and unit, or containing it."""
    if wanted in names:
        return [i for i, name in enumerate(names) if name == wanted]
    key = words(split_unit(wanted)[0])
    if not key or is_unnamed(wanted):
        return []
    keys = [words(split_unit(name)[0]) for name in names]
    return [i for i, other in enumerate(keys) if other == key] or [
        i for i, other in enumerate(keys) if f" {key} " in f" {other} "
    ]


def choose(names: Sequence[str], channels: Channels) -> list[int]:
    """Return the indices of the channels asked for; of all, if none is."""
    if channels is None:
        return list(range(len(names)))
    chosen = []
    for wanted in channels:
        found = find_name(wanted, names) if isinstance(wanted, str) else []
        if not found and re.fullmatch(r"-?\d+", str(wanted)):
            inside = -len(names) <= int(wanted) < len(names)
            found = [int(wanted) % len(names)] if inside else []
        # The name of a matrix stands for all its columns.
        is_matrix = all(names[i].startswith(f"{wanted}[") for i in found)
        if not found or (len(found) > 1 and not is_matrix):
            raise ReadError(
                f"it has {'more than one' if found else 'no'} channel {wanted!r}. "
                f"{HOW_TO_CHOOSE}: {list_names(names)}."
            )
        chosen += found
    if len(set(chosen)) < len(chosen):
        raise ReadError(f"{list(channels)} chooses the same channel twice.")
    return chosen


def list_names(names: Sequence[str], details: Sequence[str] | None = None) -> str:
    """List names with their indices, for a message."""
    listed = [
        f"{i} {name!r}" + (f" ({details[i]})" if details else "")
        for i, name in enumerate(names[:40])
    ]
    return ", ".join(listed) + (", ..." if len(names) > 40 else "")


def not_chosen(names: Sequence[str], chosen: Sequence[int]) -> list[str]:
    return [name for i, name in enumerate(names) if i not in chosen]


def take_rows(matrix: NDArray[Any], rows: list[int]) -> NDArray[Any]:
    """Return rows of a matrix: as a view, if they are evenly spaced."""
    step = rows[1] - rows[0] if len(rows) > 1 else 1
    if rows == list(range(rows[0], rows[0] + step * len(rows), step)):
        return matrix[rows[0] :: step][: len(rows)]
    return matrix[rows]


def stack(names: Sequence[str], signals: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Join signals of one length, copying nothing if there is only one."""
    if len({len(signal) for signal in signals}) > 1:
        listed = ", ".join(
            f"{name!r} {len(x):,}" for name, x in zip(names, signals, strict=True)
        )
        raise ReadError(f"its channels differ in length: {listed}. {HOW_TO_CHOOSE}.")
    return signals[0][np.newaxis] if len(signals) == 1 else np.stack(signals)
