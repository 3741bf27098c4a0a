"""Units of measurement: their spellings, quantities and conversion factors."""

# ruff: noqa: RUF001

import functools
import re
import unicodedata
from typing import Any, NamedTuple

STANDARD_GRAVITY = 9.80665
_INCH = 0.0254


class Unit(NamedTuple):
    """A unit's usual symbol, what it measures, and its size in SI units."""

    symbol: str
    quantity: str
    si_factor: float


# For each quantity: the symbol, the size, and other spellings after `_normalise`.
_TABLE = {
    "acceleration": [
        ("g", STANDARD_GRAVITY, "gs g's gn gee gforce g-force"),
        ("mg", 1e-3 * STANDARD_GRAVITY, "millig milli-g"),
        ("ug", 1e-6 * STANDARD_GRAVITY, "microg micro-g"),
        ("m/s2", 1.0, "ms2 mps2 mss м/с2"),
        ("cm/s2", 1e-2, "gal"),
        ("mm/s2", 1e-3, "mms2 mmps2"),
        ("in/s2", _INCH, "ips2"),
        ("ft/s2", 12 * _INCH, ""),
    ],
    "velocity": [
        ("m/s", 1.0, "mps м/с"),
        ("cm/s", 1e-2, ""),
        ("mm/s", 1e-3, "mms mmps мм/с"),
        ("um/s", 1e-6, ""),
        ("in/s", _INCH, "ips"),
    ],
    "displacement": [
        ("m", 1.0, ""),
        ("mm", 1e-3, "мм"),
        ("um", 1e-6, "micron microns мкм"),
        ("nm", 1e-9, ""),
        ("in", _INCH, ""),
        ("mil", 1e-3 * _INCH, "mils thou"),
    ],
    "pressure": [
        ("Pa", 1.0, "pascal pascals n/m2 па"),
        ("mPa", 1e-3, ""),
        ("hPa", 1e2, "mbar"),
        ("kPa", 1e3, ""),
        ("MPa", 1e6, ""),
        ("bar", 1e5, ""),
        ("psi", 6894.757293168, ""),
    ],
    "voltage": [
        ("V", 1.0, "volt volts"),
        ("mV", 1e-3, "millivolt millivolts"),
        ("uV", 1e-6, "microvolt microvolts"),
    ],
    "current": [("A", 1.0, "amp amps ampere amperes"), ("mA", 1e-3, "")],
    "force": [
        ("N", 1.0, "newton newtons"),
        ("kN", 1e3, ""),
        ("lbf", 4.448221615, ""),
    ],
    "torque": [("Nm", 1.0, "")],
    "temperature": [("°C", 1.0, "degc celsius")],
    "converter counts": [("counts", 1.0, "count cnt lsb")],
}
_BY_SYMBOL = {
    symbol: Unit(symbol, quantity, size)
    for quantity, rows in _TABLE.items()
    for symbol, size, _ in rows
}
_BY_SPELLING = {
    spelling: _BY_SYMBOL[symbol]
    for rows in _TABLE.values()
    for symbol, _, others in rows
    for spelling in [symbol.casefold(), *others.split()]
}
# In this order, they reduce "metres per second squared" and "m·s⁻²" to "m/s2".
_REWRITES = [
    (r"[ _-]*\(?(?:rms|peak|pk|pk-pk|p-p|pp|0-p)\)?$", ""),
    (r"\N{GREEK SMALL LETTER MU}|micro(?=met)", "u"),
    (r"milli(?=met)", "m"),
    (r"centi(?=met)", "c"),
    (r"met(?:er|re)s?", "m"),
    (r"inch(?:es)?", "in"),
    (r"se[ck](?:ond)?s?", "s"),
    (r"[ _]per[ _]|_(?=s)", "/"),
    (r"[\s^*·⋅._(){}\[\]]", ""),
    (r"squared|(?<=/s)/?s$", "2"),
    (r"s[-\N{MINUS SIGN}]1$", "/s"),
    (r"s[-\N{MINUS SIGN}]2$", "/s2"),
]


@functools.lru_cache(maxsize=1024)
def find_unit(text: str | None) -> Unit | None:
    """Recognise a unit as people spell it, such as ``"m/s²"``, ``"G"`` or ``"ips"``."""
    if not text:
        return None
    # Case alone tells mPa from MPa and nm from Nm, so the exact symbol comes first.
    return _BY_SYMBOL.get(text.strip("()[] ")) or _BY_SPELLING.get(_normalise(text))


def _normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def check_unit(text: Any, name: str = "unit") -> Unit:
    """Return the unit that a caller named, or list some that would work."""
    if unit := isinstance(text, str) and find_unit(text):
        return unit
    raise ValueError(
        f"{name} must be a unit such as g, mg, m/s2, mm/s, in/s, um, mil, Pa or V; "
        f"got {text!r}."
    )


def conversion_factor(source: str, target: str) -> float:
    """Return what turns values in one unit into another of the same quantity."""
    if source.casefold() == target.casefold() and not find_unit(source):
        return 1.0
    old, new = find_unit(source), find_unit(target)
    if old and new and old.quantity == new.quantity:
        return old.si_factor / new.si_factor
    described = [
        f"{unit.symbol} ({unit.quantity})" if unit else f"{text!r} (an unknown unit)"
        for text, unit in ((source, old), (target, new))
    ]
    raise ValueError("{} cannot be converted to {}".format(*described))
