"""Matching a recording's channels and units to those of a model or a folder."""

import re
from collections.abc import Sequence

import numpy as np

from .._core.validation import FloatArray
from ..signal._units import conversion_factor
from ._choosing import HOW_TO_CHOOSE, find_name, list_names
from ._recording import Finding, Recording
from ._words import is_unnamed, signal_unit, split_unit


def match_channels(recording: Recording, wanted: list[str]) -> tuple[list[int], str]:
    """Return the recording's row for each wanted name, and a note if needed."""
    names = recording.channel_names
    in_order = list(range(len(names)))
    if names == wanted:
        return in_order, ""

    def without_numbers(texts: list[str]) -> list[str]:
        return [re.sub(r"\d{3,}", "", text) for text in texts]

    rows = None
    if not any(map(is_unnamed, wanted)):
        # Some loggers put the number of the run in every name.
        rows = _find_each(wanted, names) or _find_each(
            without_numbers(wanted), without_numbers(names)
        )
    elif sorted(names) == sorted(wanted) and not recording.channels_chosen:
        rows = _find_each(wanted, names)  # Columns headed by their sensors' numbers.
    if rows == in_order:
        endings = zip(map(_ending, names), map(_ending, wanted), strict=False)
        if not any(one and other and one != other for one, other in endings):
            return rows, ""
    if rows is None and len(names) == len(wanted):
        is_nameless = all(map(is_unnamed, names)) or all(map(is_unnamed, wanted))
        if len(names) == 1 or is_nameless or recording.channels_chosen:
            rows = in_order
            if len(names) == 1 and is_nameless:
                return rows, ""
    if rows is None:
        raise ValueError(
            f"{recording.path} has the channels {list_names(names)}, but "
            f"{', '.join(map(repr, wanted))} are needed. {HOW_TO_CHOOSE}, in order."
        )
    taken = [names[row] for row in rows]
    if taken != wanted:
        return rows, f"Read {str(taken)[1:-1]} as {str(wanted)[1:-1]}."
    change = "Put the channels in the order" if len(rows) == len(names) else "Used only"
    return rows, f"{change} {str(wanted)[1:-1]}."


def _ending(name: str) -> str:
    return signal_unit(name, None) or split_unit(name)[1]


def _find_each(wanted: list[str], names: list[str]) -> list[int] | None:
    found = [find_name(name, names) for name in wanted]
    rows = [matches[0] for matches in found if len(matches) == 1]
    return rows if len(set(rows)) == len(wanted) else None


def unit_factors(
    recording: Recording, rows: list[int], wanted: Sequence[str | None]
) -> tuple[FloatArray, list[Finding]]:
    """Return what takes each of some rows to its wanted unit, and say what is done."""
    if isinstance(wanted, str) or len(wanted) != len(rows):
        raise ValueError(
            f"units must be a list with a unit or None for each of the {len(rows)} "
            f"channel(s); got {wanted!r}."
        )
    factors, messages = np.ones(len(rows)), []
    for i, (row, target) in enumerate(zip(rows, wanted, strict=True)):
        name = recording.channel_names[row]
        unit = signal_unit(name, recording.units[row])
        if not target or unit == target:
            continue
        if unit is None:
            messages.append(f"No unit is stated, so {target} is assumed.")
            continue
        try:
            factors[i] = conversion_factor(unit, target)
        except ValueError as error:
            raise ValueError(
                f"{recording.path} has channel {name!r} in the wrong unit: {error}. If "
                "the file is mistaken, give its true unit with unit= (--unit)."
            ) from None
        messages.append(f"Converted from {unit} to {target}.")
    return factors, [
        Finding("unit", None, message, recording.path)
        for message in dict.fromkeys(messages)
    ]
