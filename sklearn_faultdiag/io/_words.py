"""The names, units and numbers that people and instruments write."""

import functools
import math
import re

from ..signal._units import find_unit

NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?"
# 1,234 and 1.234 may be one and a bit, or over a thousand.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")

SECONDS = {
    spelling: size
    for size, spellings in {
        1.0: "s sec secs second seconds sek sekunde sekunden 秒 сек \u0441",
        1e-3: "ms msec msecs millis millisec millisecond milliseconds мс",
        1e-6: "us μs usec μsec micros microsec microsecond microseconds мкс",
        1e-9: "ns nsec nsecs nanos nanosec nanosecond nanoseconds",
        60.0: "min minute minutes",
        3600.0: "h hour hours",
    }.items()
    for spelling in spellings.split()
}
DAY = 86_400.0
HERTZ = {"hz": 1.0, "s/s": 1.0, "sps": 1.0, "khz": 1e3, "ks/s": 1e3, "ksps": 1e3}
HERTZ |= {"mhz": 1e6, "ms/s": 1e6, "sa/s": 1.0, "ksa/s": 1e3, "msa/s": 1e6}

RATE_WORDS = (
    r"sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)|(?:data|scan)[ _]?rate|s?rate|fs"
)
RATE_WORDS += r"|sr|sfreq|f[ _]s|odr|abtastrate"
STEP_WORDS = (
    r"(?:sampl(?:e|ing)|time|horizontal)[ _]?(?:interval|period|step|increment)"
)
STEP_WORDS += (
    r"|delta[ _]?[tx]|dt|(?:[xt]|wf)?[ _]?(?:increment|incr?)|t?interval|hresolution"
)
DECIMATION_WORDS = r"(?:decimation|down[ _]?sampl(?:e|ing))(?:[ _]?(?:factor|ratio))?"

# Units that only a shaft speed has, and others that one may have, in rpm.
RPM = {
    "rpm",
    "1/min",
    "r/min",
    "u/min",
    "rev/min",
    "tr/min",
    "min-1",
    "min^-1",
    "min⁻¹",
}
TURNS = {"hz": 60.0, "rps": 60.0, "rev/s": 60.0, "1/s": 60.0, "rad/s": 30 / math.pi}

RATE_NAME = re.compile(rf"(?:{RATE_WORDS})(?: ?(k?hz))?")
STEP_NAME = re.compile(rf"(?:{STEP_WORDS}|ts)(?: (m?s|us))?")
STEP_COLUMN_NAME = re.compile(
    rf"{STEP_WORDS}|(?:time ?|t )?(?:delta|diff)(?: ?time)?|period|(?:loop|cycle) ?time"
)
SPEED_NAME = re.compile(r".*rpm|(?:.* )?rpm[ \d].*")
SHAFT_NAME = re.compile(
    r"(?:(?:shaft|motor|rotor|engine|spindle|rotation|rotational|rotating) )?speed ?\d*"
    r"|(?:shaft|rotation|rotational) (?:rate|frequency)|drehzahl|tach\w*"
)
TACHO_NAME = re.compile(
    r"(?:.* )?(?:tach(?:o|ometer)?(?:signal|pulses?)?|key ?phas[oe]r|once per rev"
    r"|encoder|\d+ ?ppr)\d*(?: .*)?|pulses?"
)
# As in "acc_encoder_side" or "vib_rpm_high", which only say where or when.
VIBRATION_NAME = re.compile(r"(?:.* )?(?:acc|vib|vel|mic|prox|disp)\w*(?: .*)?")
TIME_NAME = re.compile(
    r"t ?\d*|t [a-z]+\d*|ts|x value|x axis|date"
    r"|.*(?:time|stamp|zeit|temps|tiempo|tempo|elapsed|epoch|czas|время|时间|時間|시간).*"
)
COUNTER_NAME = re.compile(
    r"i|n|k|no|nr|id|idx|row|line|seq|sequence|(?:sample )?(?:index|count|counter)"
    r"|(?:sample|scan|point|record)s?(?: (?:no|nr|num|number|id))?|unnamed \d+"
)
SETTING_NAME = re.compile(
    r"(?:.* )?(?:label|class|target|fault|condition|state|status|severity|speed|id)"
    r"|fault \w+|unit|machine|run|trial|segment|burst|packet|date|year|month|day"
)
# What a logger notes beside the vibration. A model would learn the weather from it.
AMBIENT_NAME = re.compile(
    r"(?:.* )?(?:temp|temperature?|humidity|battery|v?batt?|latitude|longitude)"
    r" ?\d*(?: [cfv])?"
)
# These may also be short for lateral and longitudinal.
POSITION_NAME = re.compile(r"(?:(?:gps|gnss|pos) ?)?(?:lat|lon|long|lng)(?: deg)?")
_NO_UNIT = re.compile(r"(?i)\W*|none|n/?a|units?|eu|a\.?u\.?|1|unknown|undefined")
_FULL_WIDTH = str.maketrans("\uff08\uff09\uff3b\uff3d【】", "()[][]")
_AMBIGUOUS = {"g", "m", "in", "nm", "Nm", "A", "mA", "N", "V", "bar", "counts"}
_MEASURAND = re.compile(
    r"(?i)(?P<acceleration>acc|vib|\b[xyz]\b)|(?P<displacement>disp|prox|position)"
    r"|(?P<voltage>volt)|(?P<current>curr)|(?P<force>force|load)|(?P<torque>torque)"
    r"|(?P<pressure>press)"
)
FREQUENCY_NAME = re.compile(r"f|freq|frequency|frequenz")

RATE_OR_TIME_UNIT = "|".join(
    sorted(map(re.escape, [*HERTZ, *SECONDS]), key=len, reverse=True)
)


@functools.lru_cache(maxsize=1024)
def words(name: str) -> str:
    """Reduce a name to its words, in lower case."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


@functools.lru_cache(maxsize=1024)
def split_unit(header: str) -> tuple[str, str]:
    """Split ``"Time (ms)"``, ``"t [ms]"``, ``"t/ms"`` or ``"time_ms"`` in two."""
    header = header.translate(_FULL_WIDTH)
    if match := re.fullmatch(
        r"(.*?)\s*[(\[]\s*(?:in )?((?:\D|1/)[^(\[]*?)\s*[)\]]", header
    ):
        return match[1], match[2].casefold()
    if len(header) > 1 and header.casefold() in SECONDS.keys() - {"min"}:
        return "time", header.casefold()
    match = re.fullmatch(rf"(.+?)(?: in |[\s_/,.-]*)((?i:{RATE_OR_TIME_UNIT}))", header)
    if match and (match.start(2) > match.end(1) or header[match.start(2)].isupper()):
        # "acc_h" and "x_min" do not hold hours and minutes.
        is_long = SECONDS.get(match[2].casefold(), 0) > 1
        if not is_long or TIME_NAME.fullmatch(words(match[1])):
            return match[1], match[2].casefold()
    return header, ""


def is_unnamed(name: str) -> bool:
    """Tell whether a channel has only a number, as ``"0"`` or ``"data[0]"``."""
    return bool(re.fullmatch(r"\d*|.*\[\d+\]", name))


@functools.lru_cache(maxsize=1024)
def split_signal_unit(name: str) -> tuple[str, str | None]:
    """Split ``"x [m/s²]"``, ``"Velocity, mm/s"`` or ``"acc_g"`` in two."""
    name = name.translate(_FULL_WIDTH)
    for match in re.finditer(r"[(\[{]\s*(?:in (?=\w))?([^()\[\]{}]+?)\s*[)\]}]", name):
        unit = find_unit(match[1])
        # "Phase (A)" and "Sensor (N)" only say which.
        if unit and (unit.symbol not in ("A", "N") or _MEASURAND.search(name)):
            return (name[: match.start()] + name[match.end() :]).strip(), unit.symbol
    for match in re.finditer(r" in |[\s_,:/]+", name):
        stem, suffix = name[: match.start()], name[match.end() :]
        if not stem or not (unit := find_unit(suffix)):
            continue
        # In "acc_v", "sensor_G" and "pump_in" the ending is no unit.
        is_plain = unit.symbol not in _AMBIGUOUS or suffix == "g" or len(suffix) > 3
        named = _MEASURAND.search(stem)
        if is_plain or (named and named.lastgroup == unit.quantity):
            return stem, unit.symbol
        if match[0].strip() in (",", "in") and suffix == unit.symbol:
            return stem, unit.symbol
    return name, None


@functools.lru_cache(maxsize=1024)
def signal_unit(name: str, stated: str | None) -> str | None:
    """Return a channel's unit, from its file or else from its name."""
    # pyuff and npTDMS cannot decode a Windows code page, which spoils µm and m/s².
    if stated and "\ufffd" in stated:
        stated = re.sub(r"^\ufffd(?=[mg])", "u", stated.replace("/s\ufffd", "/s2"))
    if unit := find_unit(stated):
        return unit.symbol
    in_name = split_signal_unit(name)[1]
    if in_name or not stated or _NO_UNIT.fullmatch(stated):
        return in_name
    return " ".join(stated.split())


def is_unit(text: str) -> bool:
    """Tell whether some text is a unit of a signal, a time or a speed."""
    key = text.casefold()
    return bool(find_unit(text)) or key in SECONDS or key in RPM or key in TURNS


def rpm_per_unit(unit: str | None) -> float:
    """Return the size of a unit of shaft speed; 1 unless it is known to be other."""
    return TURNS.get((unit or "").casefold().strip("()[] "), 1.0)


@functools.lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """Reduce a channel's name to its words, without its unit."""
    stem, unit = split_signal_unit(name)
    return words(stem if unit else split_unit(name)[0])


def read_quantity(text: str, decimal: str | None = None) -> float:
    """Read a rate or a speed, in which ``12,000`` can only mean twelve thousand.

    ``12.000`` is read by the ``decimal`` mark; without one it is refused.
    """
    if grouped := GROUPED.fullmatch(text):
        if grouped[1] == "." and decimal is None:
            raise ValueError(f"{text!r} is ambiguous")
        if grouped[1] != decimal:
            return float(text.replace(grouped[1], ""))
    mark = "," if text.rfind(",") > text.rfind(".") else "."
    return float(text.replace("." if mark == "," else ",", "").replace(",", "."))
