"""What a column is: a signal, or a time, a counter or a setting."""

import functools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...signal._units import find_unit
from .. import _words
from .._errors import ReadError

# Where to sample a column: unevenly, so that no tone is met at one phase everywhere.
_PLACES = np.sqrt([0, 2, 3, 5, 7, 11, 13, 19]) % 1
_STRETCH = 8
_VIBRATION = "acceleration", "velocity", "displacement"


@functools.lru_cache(maxsize=1024)
def role_by_name(header: str, unit: str = "") -> str:
    """Return "speed" or "tacho" if a name or a unit says so, and otherwise ""."""
    bare, own_unit = _words.split_unit(header)
    name, unit = _words.words(bare), (unit or own_unit).casefold().strip("()[] ")
    if unit in _words.RPM or (
        unit in _words.TURNS and _words.SHAFT_NAME.fullmatch(name)
    ):
        return "speed"
    is_clock = re.search(r"^t |\btime\b", name)  # That of a speed, as in "t_rpm".
    if is_clock or _words.VIBRATION_NAME.fullmatch(name):
        return ""
    if _words.TACHO_NAME.fullmatch(name) and "rpm" not in name:
        return "tacho"
    # "acc_1500rpm" was recorded at a speed, and is not one.
    if _words.SPEED_NAME.fullmatch(name) and not re.search(r"\d{3}", name):
        measured = find_unit(unit)
        if measured is None:
            return "speed"
        return "tacho" if measured.quantity == "voltage" else ""
    return ""


@functools.lru_cache(maxsize=1024)
def suggests_no_signal(header: str, unit: str = "") -> bool:
    """Tell whether a name or a unit suggests a time, a step or a counter."""
    name = _words.words(_words.split_unit(header)[0])
    patterns = _words.TIME_NAME, _words.COUNTER_NAME, _words.STEP_COLUMN_NAME
    is_time = unit.casefold() in _words.SECONDS or name in _words.SECONDS
    return is_time or any(pattern.fullmatch(name) for pattern in patterns)


def column_role(
    header: str, values: NDArray[Any], unit: str = "", *, is_leading: bool = False
) -> str:
    """Say what a column is, from its name and from values spread along it.

    ``is_leading`` says that at most an index comes before it. Returns "signal",
    "time", "step" (between times), "counter", "axis" (such as an angle), "rate",
    "speed", "tacho", "setting" or "ambient" (such as a temperature).
    """
    if values.dtype.kind in "mM":
        return "time"
    if role := role_by_name(header, unit):
        return role
    bare, own_unit = _words.split_unit(header)
    name, unit = _words.words(bare), unit.casefold()
    # Python lists: on so few values they are quicker than arrays.
    spread = _finite(values[:: 1 + len(values) // 48])
    if _words.STEP_COLUMN_NAME.fullmatch(name) and _is_step(spread):
        return "step"
    if _words.SECONDS.get(unit, 60) <= 1:
        return "time"
    unit = own_unit or unit
    if len(spread) < 8 < len(values):  # A short column, above blank rows.
        spread = _finite(values[:48])
    if name in ("time", "timestamp", "time stamp"):
        # A header that is only a unit, as "NS" or "Sec", may mean something else.
        is_unit = header.casefold() == own_unit
        return "signal" if is_unit and swings(values) else "time"
    measured = find_unit(unit)
    if _words.AMBIENT_NAME.fullmatch(name) or (measured and measured.symbol == "°C"):
        return "ambient"
    is_vibration = measured and measured.quantity in _VIBRATION
    if _words.POSITION_NAME.fullmatch(name) and not is_vibration and _is_fix(values):
        return "ambient"
    if len(spread) < 2:
        return "signal"
    if _words.SETTING_NAME.fullmatch(name) and _is_setting(name, values, spread):
        return "setting"
    if _words.RATE_NAME.fullmatch(name) and min(spread) > 0 and len(set(spread)) < 5:
        return "rate"

    strides = _steps(spread)
    rises = spread[-1] > spread[0] and sum(s < 0 for s in strides) <= len(strides) // 16
    if rises and (_words.FREQUENCY_NAME.fullmatch(name) or unit in _words.HERTZ):
        if is_leading:
            raise ReadError(
                f"it holds a spectrum, not a time signal: its axis is {header!r}."
            )
        return "signal"
    # "DE_time" may be a vibration, and "T" or "T1" a temperature.
    is_measured = measured and measured.symbol != "counts"
    is_even, ramps = rises and _is_even(strides), _ramps(values)
    names_time = _words.TIME_NAME.fullmatch(name) and (
        not re.fullmatch(r"t ?\d*|t [a-z]+\d*|x axis", name)
        or (name == "t" and is_leading)
        or (is_even or ramps)
    )
    if (rises or ramps) and (
        unit in _words.SECONDS or (names_time and not is_measured)
    ):
        return "time"
    head = _finite(values[:64])
    counts = len(head) > 1 and head[0] % 1 == 0
    counts = counts and _steps(head).count(1) >= 0.9 * (len(head) - 1)
    if _words.COUNTER_NAME.fullmatch(name) or not name:
        if counts:
            return "counter"
        if is_even and name:
            return "axis"
    # Only a long or leading ramp can be told from a signal by its values alone.
    if len(values) < (3 if is_leading else 16):
        return "signal"
    if counts and (rises or ramps):
        return "counter"
    if is_even and _words.is_unnamed(header):
        return "time"
    is_axis = (is_even or ramps) if is_leading else (is_even and ramps)
    return "axis" if is_axis else "signal"


def _is_fix(values: NDArray[Any]) -> bool:
    """Tell degrees from a GPS receiver, which change seldom and by little."""
    steps = np.abs(np.diff(values[: 2**12].astype(float)))
    return bool((steps > 0).sum() < len(steps) / 4 and not (steps > 0.01).any())


def _is_step(spread: list[float]) -> bool:
    """Tell intervals, which stay about one size, from times and from vibration."""
    later = sorted(spread[1:])
    if len(later) < 2 or later[0] < 0:
        return False
    climbs = all(step > 0 for step in _steps(spread))
    return not climbs and later[len(later) // 2] > 0


def is_step_of(values: NDArray[Any], times: NDArray[Any]) -> bool:
    """Tell a column that holds the difference between each time and its neighbour."""
    if len(values) < 16 or times.dtype.kind in "mM" or not values[1] > 0:
        return False
    # Most columns are ruled out by their second value, which is one of the first steps.
    first, second, third = times[:3].tolist()
    if not values[1] < 1.02 * max(second - first, third - second):
        return False
    steps = np.diff(times[:64].astype(float))
    head = values[:64]
    return any(np.allclose(v, steps, rtol=0.01, atol=0) for v in (head[1:], head[:-1]))


def _is_setting(name: str, values: NDArray[Any], spread: list[float]) -> bool:
    if name.endswith("speed"):  # A vibration's velocity would change its sign.
        return min(spread) >= 0
    is_whole = all(value % 1 == 0 for value in spread)
    return min(spread) == max(spread) or (is_whole and not swings(values))


def swings(values: NDArray[Any]) -> bool:
    """Tell whether values fall about as often as they rise, as a signal's do."""
    later, earlier = values[1:][: 2**12], values[:-1][: 2**12]
    return bool((later < earlier).sum() > max(2, (later > earlier).sum() / 3))


def _ramps(values: NDArray[Any]) -> bool:
    """Tell whether values climb in one step everywhere, even if they start over."""
    if len(values) < 64 or sum(step > 0 for step in _steps(values[:13].tolist())) < 10:
        return False
    starts = (_PLACES * (len(values) - _STRETCH)).astype(np.intp)
    stretches = values[starts[:, np.newaxis] + np.arange(_STRETCH)].tolist()
    return _is_even([step for row in stretches for step in _steps(row)], 0.05)


def _finite(values: NDArray[Any]) -> list[float]:
    return [value for value in values.tolist() if value - value == 0]


def _steps(values: list[float]) -> list[float]:
    return [values[i + 1] - values[i] for i in range(len(values) - 1)]


def _is_even(strides: list[float], tolerance: float = 0.26) -> bool:
    """Tell whether most strides are equal, but for rounding."""
    if not strides:
        return False
    median = sorted(strides)[len(strides) // 2]
    slack = median * (0.001 if len(strides) < 15 else tolerance)
    n_even = sum(abs(stride - median) <= slack for stride in strides)
    return median > 0 and n_even >= 0.8 * len(strides)
