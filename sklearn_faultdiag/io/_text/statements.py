"""What the lines above a table state: its rates, speed, units and start time."""

import itertools
import math
import re
from datetime import datetime

from .._dates import find_date
from .._words import (
    DECIMATION_WORDS,
    HERTZ,
    NUMBER,
    RATE_OR_TIME_UNIT,
    RATE_WORDS,
    SECONDS,
    STEP_WORDS,
    is_unit,
    read_quantity,
)
from .cells import cell_kind, split_line

_STATEMENT = (
    rf"(?:^[\W_]*|[,;:|\t]\W*|\s(?=\S+\s*=)|\s(?=sampl))"
    rf"(?:(?P<rate>{RATE_WORDS})|(?P<step>{STEP_WORDS})|(?P<rpm>rpm|speed))"
    rf"[\s_(\[]*(?P<before>{RATE_OR_TIME_UNIT}|rpm)?[\s)\]:=,;|\"]*(?P<value>{NUMBER})"
    rf"[\s,;\"]*(?P<after>(?:{RATE_OR_TIME_UNIT}|rpm)\b)?"
)
# Words after a number that are no unit of rate, as in "115200 bps", nor a next setting.
_OTHER_UNIT = re.compile(r" *(?!sampl|hertz|per |scans)[a-z][^:=,;\t]*(?:$|[,;\t])")
_UNITS = re.compile(
    r"(?i)\W*(?:(?:vertical|v|y|y[ _-]axis|signal|data|channel|engineering)[ _]?)?"
    r"(?:units?|einheit)(?:[ _]label)?\"?\s*[:=,;|\t]+(.*)"
)
_TIME_UNIT = re.compile(
    r"(?i)\W*(?:horizontal|h|x|x[ _-]axis|time(?:stamp)?)[ _]?units?\W+(\w+)"
)
_DECIMATION = re.compile(rf"(?i){DECIMATION_WORDS}[\s:=,;|\"]+(\d+)")
_NAMES = re.compile(r"(?i)\W*source\"?\s*[:=,;|\t]+(.*)")
_START_KEY = re.compile(r"(?i)start|begin|trigger|record|acqui|measure|meas")
_OTHER_DATE_KEY = re.compile(
    r"(?i)\b(?:cal|end|stop|finish|export|saved?|modif|print|firmware|build|version|due)"
)


def find_statements(
    lines: list[str], separator: str, decimal: str | None
) -> tuple[set[float], float | None]:
    """Find the rates (Hz) and the speed (rpm) that some lines state.

    If the ``decimal`` mark is not known, "12.800 Hz" is ambiguous and is passed over.
    """
    rates, speed = set(), None
    for line in filter(re.compile(r"\d").search, lines):
        line = re.sub(r"(?<=\d)[ \xa0\u202f'](?=\d{3}\b)", "", line.casefold())
        for match in re.finditer(_STATEMENT, line):
            unit, text = match["after"] or match["before"], match["value"].rstrip(".,")
            if not match["after"] and line[match.start("value") - 1] == separator:
                text = text.split(separator)[0]  # One value for each channel.
            may_be_thousands = not match["step"] and unit in (None, "hz", "rpm")
            try:
                mark = decimal or (None if may_be_thousands else ".")
                value = read_quantity(text, mark)
            except ValueError:
                continue
            is_other = not unit and _OTHER_UNIT.match(line, match.end("value"))
            if is_other or not 0 < value < math.inf:
                continue
            if match["rpm"] and "rpm" in (match["rpm"], unit):
                speed = value
            elif match["step"] and (unit or "s") in SECONDS and (unit or value <= 0.01):
                rates.add(1 / (value * SECONDS[unit or "s"]))
            elif match["rate"] and (unit in HERTZ or (not unit and value >= 100)):
                rates.add(value * HERTZ[unit or "hz"])
    return rates, speed


def find_decimation(lines: list[str]) -> float:
    """Find the factor in a line such as ``Decimation: 4``; 1 if there is none."""
    return max((float(n) for s in lines for n in _DECIMATION.findall(s)), default=1)


def stacked_settings(lines: list[str], separator: str) -> list[str]:
    """Rewrite a row of keys above a row of values as lines of ``key: value``."""
    rows = [split_line(line, separator) for line in lines if line.strip()]
    return [
        f"{key}: {value}"
        for above, below in itertools.pairwise(rows)
        if cell_kind(above[0]) == "text" and len(above) > 1
        for key, value in zip(above, below, strict=False)
        if cell_kind(value) == "number" and cell_kind(key) == "text"
    ]


def find_signal_rates(lines: list[str], separator: str, decimal: str) -> list[float]:
    """Find a row that gives each signal a rate, if the rates differ."""
    for line in lines if separator != " " else ():
        key, *cells = split_line(line, separator)
        cells = [cell for cell in cells if cell[:1].isdigit()]
        if len(cells) < 2 or re.search(r"\d", key):
            continue
        if not find_statements([f"{key}: {cells[0]}"], "", decimal)[0]:
            continue
        # Beside a plain rate, a small number with no unit is a rate too.
        has_unit = re.search(r"(?i)hz|interval|period|step|incr|delta|dt|[(\[]", key)
        found = [
            find_statements(
                [f"{key}: {cell}{'' if has_unit or cell[-1].isalpha() else ' Hz'}"],
                "",
                decimal,
            )[0]
            for cell in cells
        ]
        if all(found) and len(set.union(*found)) > 1:
            return [max(rates) for rates in found]
    return []


def find_units(lines: list[str], separator: str) -> list[str]:
    """Find one unit for all signals, or one for each."""
    units = []
    for match in filter(None, map(_UNITS.match, lines)):
        cells = split_line(match[1], separator if separator in match[1] else ",")
        cells = [c for c in cells if c and c.strip("()[]").casefold() not in SECONDS]
        # "Unit: pump 3" is the machine.
        if any(map(is_unit, cells)):
            units += cells
    return units[:1] if len(set(units)) == 1 else units


def find_time_unit(lines: list[str]) -> str:
    """Find the unit of the time column in a line such as ``Time unit: ms``."""
    units = (
        match[1].casefold() for match in filter(None, map(_TIME_UNIT.match, lines))
    )
    return next((unit for unit in units if unit in SECONDS), "")


def find_signal_names(lines: list[str]) -> list[str]:
    """Find the names that an oscilloscope gives beside columns that have none."""
    return [match[1].strip() for match in filter(None, map(_NAMES.match, lines))]


def find_start_time(lines: list[str]) -> datetime | None:
    """Find when the recording began; its date and its time may each have a line."""
    lines = [
        line
        for line in lines
        if re.search(r"\d\d", line)
        and not _OTHER_DATE_KEY.search(line.replace("_", " "))
    ]
    times = [
        time[0]
        for line in lines
        if re.search(r"(?i)time|zeit|start", line)
        and (time := re.search(r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?", line))
    ]
    for line in sorted(lines, key=lambda line: not _START_KEY.search(line)):
        bare = line.replace('"', "").rstrip(",;\t ")
        joined = f"{bare} {times[0]}" if times else ""
        if date := find_date(bare) or find_date(joined):
            return date
    return None
