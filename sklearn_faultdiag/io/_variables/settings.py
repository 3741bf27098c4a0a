"""The rates, units and dates that a file states in small variables or attributes."""

import functools
import math
import re
from datetime import datetime

import numpy as np

from ...signal._units import find_unit
from .. import _words
from .._contents import Location, Timing
from .._dates import find_date, from_datetime64, from_unix
from .._ownership import Owners, names_signal, tokens
from .._timebase import stated_timing
from .variable import Variable, as_text

_START_NAME = re.compile(
    r"(?:recording |acquisition |measurement )?(?:start ?(?:time|date|datetime)?"
    r"|date ?(?:time)?|time ?stamp|time|t ?0)|recorded(?: at)?|absolute time"
)
_UNIT_NAME = re.compile(r"(?:.+ )?units?(?: .+)?|eu")
# As in "fs_acc" or "acc_sample_rate", which count only for the signal that they name.
_OWN_RATE_NAME = re.compile(
    r"(?:.+ )?(?:fs|sr|sampl(?:e|ing) (?:rate|freq|frequency))(?: .+)?"
)
_MAX_SIZE = 256


@functools.lru_cache(maxsize=1024)
def _kind(name: str) -> tuple[str, float]:
    """Say what a name states, and the size of its unit (0 if that is not named)."""
    bare, unit = _words.split_unit(name)
    key = _words.words(bare)
    if key == "rate":
        return "plain rate", _words.HERTZ.get(unit, 1.0)
    if match := _words.RATE_NAME.fullmatch(key):
        return "rate", _words.HERTZ.get(match[1] or unit, 1.0)
    if match := _words.STEP_NAME.fullmatch(key):
        return "step", _words.SECONDS.get(match[1] or unit, 0.0)
    if _OWN_RATE_NAME.fullmatch(" ".join(tokens(bare))):
        return "own rate", _words.HERTZ.get(unit, 1.0)
    if _words.SPEED_NAME.fullmatch(_words.words(name)):
        return "speed", 1.0
    if _START_NAME.fullmatch(key):
        return "start", 1.0
    if _UNIT_NAME.fullmatch(key):
        return "unit", 1.0
    return "", 0.0


def is_setting(name: str) -> bool:
    return bool(_kind(name)[0])


def attach_units(variables: list[Variable]) -> None:
    """Give variables the units of their own attributes, or of ``<name>_unit``."""
    by_location = {}
    for variable in variables:
        if variable.size == 1 and _kind(variable.location[-1])[0] == "unit":
            *scope, name = variable.location
            stem = re.sub(
                r"(?i)[ _]?(?:units?|eu)(?:[ _]?(?:string|label))?$", "", name
            )
            if stem or variable.is_attribute:
                by_location[(*scope, stem) if stem else tuple(scope)] = variable
    for variable in variables if by_location else ():
        if not variable.unit and variable.location in by_location:
            variable.unit = "".join(as_text(by_location[variable.location].values()))


class Settings:
    """Looks up what a file states about one of its signals."""

    def __init__(self, variables: list[Variable], owners: Owners) -> None:
        self.owners = owners
        self.arrays = {variable.location for variable in variables if variable.length}
        self.by_kind: dict[str, list[Variable]] = {}
        for variable in variables:
            if 0 < variable.size <= _MAX_SIZE and (
                kind := _kind(variable.location[-1])[0]
            ):
                self.by_kind.setdefault(kind, []).append(variable)

    def _own(self, signal: Location, candidates: list[Variable]) -> list[Variable]:
        found = self.owners.find(signal, [c.location for c in candidates])
        return [candidates[i] for i in found]

    def speeds(self) -> list[tuple[Variable, float]]:
        speeds = self.by_kind.get("speed", [])
        return [(v, rpm) for v in speeds if v.size == 1 and (rpm := _number(v))]

    def timing(self, signal: Location) -> Timing:
        """Return the rate and the date stated for a signal."""
        rates = {v: rate for v in self._rate_variables(signal) if (rate := _rate(v))}
        own = self._own(signal, list(rates))
        if not own:  # Beside "sr" or "fs", "rate" is that of the shaft.
            rates = {v: _rate(v) for v in self.by_kind.get("plain rate", [])}
            own = self._own(signal, [v for v, rate in rates.items() if rate >= 100])
        timing = stated_timing({rates[variable] for variable in own})
        if "start" in self.by_kind:
            dates = {v: date for v in self.by_kind["start"] if (date := _date(v))}
            for variable in self._own(signal, list(dates)):
                return timing._replace(date=dates[variable])
        return timing

    def _rate_variables(self, signal: Location) -> list[Variable]:
        by_kind = self.by_kind
        named = by_kind.get("own rate", [])
        named = [v for v in named if names_signal(v.location[-1], " ".join(signal))]
        return named + by_kind.get("rate", []) + by_kind.get("step", [])

    def units(self, signal: Location, n_channels: int) -> list[str]:
        """Return the unit stated for each column of a variable."""
        if "unit" not in self.by_kind:
            return [""] * n_channels
        candidates = [
            v
            for v in self.by_kind.get("unit", [])
            if _words.words(v.location[-1]) in ("unit", "units", "eu")
            or names_signal(v.location[-1], signal[-1])
            or (v.location[:-1] == signal and "time" not in v.location[-1].casefold())
        ]
        # The unit attached to a clock or a speed is not that of the signal beside it.
        candidates = [
            v
            for v in candidates
            if v.location[:-1] == signal or v.location[:-1] not in self.arrays
        ]
        stated = set()
        for variable in self._own(signal, candidates):
            units = as_text(variable.values())
            # Beside a signal, and not attached to it, "unit" may be the machine.
            is_units = variable.is_attribute or all(map(find_unit, units))
            if is_units and len(units) in (1, n_channels):
                stated.add(tuple(units * (n_channels // len(units))))
        return list(stated.pop()) if len(stated) == 1 else [""] * n_channels


def _number(variable: Variable) -> float:
    """Return the one positive number that a variable holds, or else 0."""
    values = variable.values()
    if variable.dtype.kind in "iuf":
        numbers = {values.item()} if variable.size == 1 else set(values.flat)
        value = float(numbers.pop()) if len(numbers) == 1 else 0.0
    elif variable.dtype.kind == "m" and variable.size == 1:
        value = (values / np.timedelta64(1, "s")).item()
    else:
        text = "".join(as_text(values)).casefold()
        match = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?) ?(\S*)", text)
        sizes = {"": 1.0, "rpm": 1.0} | _words.HERTZ | _words.SECONDS
        value = float(match[1]) * sizes.get(match[2], 0.0) if match else 0.0
    return value if 0 < value < math.inf else 0.0


def _rate(variable: Variable) -> float:
    (kind, size), value = _kind(variable.location[-1]), _number(variable)
    if kind != "step":
        return value * size
    # A larger step with no unit may be in milliseconds.
    return 1 / (value * (size or 1.0)) if value and (size or value <= 0.01) else 0.0


def _date(variable: Variable) -> datetime | None:
    if variable.size > 1:
        return None
    if variable.dtype.kind == "M":
        return from_datetime64(variable.values().ravel()[0])
    if variable.dtype.kind in "iuf":
        return from_unix(number) if 1e9 < (number := _number(variable)) < 4e9 else None
    return find_date("".join(as_text(variable.values())))
