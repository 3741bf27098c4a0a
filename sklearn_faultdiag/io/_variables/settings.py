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
from .._timebase import rates_agree, stated_timing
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
_UNIT_ENDING = re.compile(r"(?i)[ _]?(?:units?|eu)(?:[ _]?(?:string|label))?$")
_DURATION_NAME = re.compile(r"(?:record |recording |total )?duration")
_MAX_SIZE = 256


@functools.lru_cache(maxsize=1024)
def _kind(name: str) -> tuple[str, str]:
    """Say what a name states, and in which unit if it names one."""
    bare, unit = _words.split_unit(name)
    key = _words.words(bare)
    if _words.words(name) in ("fs", "f s"):  # This "s" is not for seconds.
        return "rate", ""
    hertz = unit if unit in _words.HERTZ else ""
    if key == "rate":
        return "plain rate", hertz
    if match := _words.RATE_NAME.fullmatch(key):
        return "rate", match[1] or hertz
    if match := _words.STEP_NAME.fullmatch(key):
        return "step", match[1] or unit
    if tokens(name)[-1:] in (("unit",), ("units",)):  # Such as "fs_unit" or "timeUnit".
        return "unit", ""
    if _OWN_RATE_NAME.fullmatch(" ".join(tokens(bare))):
        return "own rate", hertz
    if _words.SPEED_NAME.fullmatch(_words.words(name)):
        return "speed", ""
    if _START_NAME.fullmatch(key):
        return "start", ""
    if _UNIT_NAME.fullmatch(key):
        return "unit", ""
    if _DURATION_NAME.fullmatch(key):
        return "duration", unit
    return "decimation" if re.fullmatch(_words.DECIMATION_WORDS, key) else "", ""


def is_setting(name: str) -> bool:
    return bool(_kind(name)[0])


def attach_units(variables: list[Variable]) -> None:
    """Give variables the units of their own attributes, or of ``<name>_unit``."""
    by_location = {}
    for variable in variables:
        if variable.size == 1 and _kind(variable.location[-1])[0] == "unit":
            *scope, name = variable.location
            stem = _UNIT_ENDING.sub("", name)
            if stem or variable.is_attribute:
                by_location[(*scope, stem) if stem else tuple(scope)] = variable
    for variable in variables if by_location else ():
        if not variable.unit and variable.location in by_location:
            variable.unit = "".join(as_text(by_location[variable.location].values()))


class Settings:
    """Looks up what a file states about one of its signals."""

    def __init__(self, variables: list[Variable], owners: Owners) -> None:
        self.owners = owners
        self.arrays = {variable.location for variable in variables}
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
        return [(v, rpm) for v in speeds if v.size == 1 and (rpm := _rpm(v))]

    def _numbers(self, signal: Location, kind: str) -> list[float]:
        found = [v for v in self.by_kind.get(kind, ()) if not v.length]
        return [_quantity(v)[0] for v in self._own(signal, found)] if found else []

    def timing(self, signal: Location, length: int) -> Timing:
        """Return the rate and the date stated for a signal of some length."""
        rates = {v: rate for v in self._rate_variables(signal) if (rate := _rate(v))}
        own = self._own(signal, list(rates))
        if not own:  # Beside "sr" or "fs", "rate" is that of the shaft.
            rates = {v: _rate(v) for v in self.by_kind.get("plain rate", [])}
            own = self._own(signal, [v for v, rate in rates.items() if rate >= 100])
        stated = {rates[variable] for variable in own}
        for seconds in self._numbers(signal, "duration"):  # It may show a rate in kHz.
            stated = {
                1000 * rate if rates_agree(1000 * rate * seconds, length) else rate
                for rate in stated
            }
        timing = stated_timing(stated, max([1, *self._numbers(signal, "decimation")]))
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

    def time_unit(self, clock: Location) -> str:
        """Return what a setting such as ``time_unit`` states for a clock."""
        found = self.by_kind.get("unit", [])
        found = [v for v in found if tokens(v.location[-1])[:-1] == ("time",)]
        return next(("".join(as_text(v.values())) for v in self._own(clock, found)), "")

    def units(self, signal: Location, n_channels: int) -> list[str]:
        """Return the unit stated for each column of a variable."""
        if "unit" not in self.by_kind:
            return [""] * n_channels
        candidates = [
            v
            for v in self.by_kind.get("unit", [])
            if _words.words(v.location[-1]) in ("unit", "units", "eu")
            or names_signal(v.location[-1], signal[-1])
            or (v.location[:-1] == signal and not _is_unit_of_setting(v.location[-1]))
        ]
        # The unit attached to a clock or a rate is not that of the signal beside it.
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
            is_of_axis = all(unit in _words.SECONDS for unit in units)
            if is_units and not is_of_axis and len(units) in (1, n_channels):
                stated.add(tuple(units * (n_channels // len(units))))
        return list(stated.pop()) if len(stated) == 1 else [""] * n_channels


def _is_unit_of_setting(name: str) -> bool:
    return "time" in name.casefold() or is_setting(_UNIT_ENDING.sub("", name))


def _quantity(variable: Variable) -> tuple[float, str]:
    """Return the one positive number that a variable holds, or else 0, and its unit."""
    values = variable.values()
    unit = variable.unit.casefold() or _kind(variable.location[-1])[1]
    if variable.dtype.kind in "iuf":
        numbers = {values.item()} if variable.size == 1 else set(values.flat)
        value = float(numbers.pop()) if len(numbers) == 1 else 0.0
    elif variable.dtype.kind == "m" and variable.size == 1:
        value, unit = (values / np.timedelta64(1, "s")).item(), "s"
    else:
        text = "".join(as_text(values)).casefold()
        match = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d+)?) ?(\S*)", text)
        if not match or match[2] not in ("", "rpm", *_words.HERTZ, *_words.SECONDS):
            return 0.0, ""
        value, unit = float(match[1]), match[2] or unit
    return value if 0 < value < math.inf else 0.0, unit


def _rpm(variable: Variable) -> float:
    value, unit = _quantity(variable)
    return value * _words.rpm_per_unit(unit)


def _rate(variable: Variable) -> float:
    value, unit = _quantity(variable)
    if value and unit in _words.SECONDS:
        return 1 / (value * _words.SECONDS[unit])
    if _kind(variable.location[-1])[0] != "step":
        return value * _words.HERTZ.get(unit, 1.0)
    # A larger step with no unit may be in milliseconds.
    return 1 / value if 0 < value <= 0.01 else 0.0


def _date(variable: Variable) -> datetime | None:
    if variable.size > 1:
        return None
    if variable.dtype.kind == "M":
        return from_datetime64(variable.values().ravel()[0])
    if variable.dtype.kind in "iuf":
        number = _quantity(variable)[0]
        return from_unix(number) if 1e9 < number < 4e9 else None
    return find_date("".join(as_text(variable.values())))
