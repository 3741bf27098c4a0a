"""Reading a manifest: a table of files with their labels."""

import csv
import io
import math
import re
from pathlib import Path
from typing import NamedTuple

from ...signal._units import find_unit
from .._errors import check_size
from .._text.cells import decode
from .._text.encoding import as_utf8
from .._words import HERTZ, NUMBER, RATE_NAME, read_quantity, split_unit, words

_HEADERS = {
    "path": re.compile(r"path|file ?(?:name|path)?|recording"),
    "label": re.compile(r"label|class|state|fault|condition"),
    "unit": re.compile(r"unit(?: id)?|machine(?: id)?|group"),
    "signal unit": re.compile(
        r"(?:signal|channel|sensor|measurement|physical|engineering) units?"
        r"|units|unit of measure(?:ment)?|uom|eu"
    ),
    "rate": RATE_NAME,
    "speed": re.compile(r"(?:shaft )?speed(?: rpm)?|rpm"),
}
_RPM = {"rpm": 1.0, "1/min": 1.0, "r/min": 1.0, "hz": 60.0}
_NOTHING = ("", "-", "n/a", "na", "nan", "#n/a", "none", "null")


class Entry(NamedTuple):
    """A recording to load, and what is known about it beforehand."""

    path: Path
    label: str
    unit: str | None = None  # The machine.
    fs: float | None = None
    speed: float | None = None
    signal_units: list[str] | None = None


def read_manifest(manifest: Path) -> list[Entry]:
    """Read the rows of a manifest, whose paths are relative to its own folder."""
    try:
        check_size(manifest.stat().st_size, limit=10**8)
        with manifest.open("rb") as file, as_utf8(file) as text:
            rows, columns, header = _find_table(decode(text.read()))
        entries = []
        for number, row in rows:
            cells = {key: row[i] if i < len(row) else "" for key, i in columns.items()}
            is_blank = not cells["path"] and not cells["label"]
            is_aside = is_blank or row == header or row[0].startswith(("#", "```"))
            if is_aside and not (manifest.parent / cells["path"]).is_file():
                continue
            try:
                if any(row[len(header) :]):
                    raise ValueError("has more fields than the header")
                if any(re.search(r"\n.*\.[a-z]\w*[,;\t|]", cell) for cell in row):
                    raise ValueError("ends a quote that holds other rows. Close it")
                units = {key: split_unit(header[i])[1] for key, i in columns.items()}
                entries.append(_read_entry(cells, units, manifest.parent))
            except ValueError as error:
                raise ValueError(f"line {number} {error}.") from None
        if not entries:
            raise ValueError("it lists no files.")
    except (ValueError, csv.Error) as error:
        raise ValueError(f"Cannot read the manifest {manifest}: {error}") from None
    return entries


def _find_table(
    text: str,
) -> tuple[list[tuple[int, list[str]]], dict[str, int], list[str]]:
    """Return the numbered rows under the header, each key's column, and the header."""
    for separator in ",;\t|":
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for position, (_, header) in enumerate(rows[:50]):
            names = [words(split_unit(cell)[0]) for cell in header]
            below = [row for _, row in rows[position + 1 :]]
            # "unit" is the machine, unless its cells are units of measurement.
            if "unit" in names and _holds_units(below, names.index("unit")):
                names[names.index("unit")] = "signal unit"
            columns = {}
            for key, pattern in _HEADERS.items():
                found = [i for i, name in enumerate(names) if pattern.fullmatch(name)]
                found = [i for i in found if names[i] == key] or found
                if len(found) > 1:
                    both = " and ".join(repr(header[i]) for i in found)
                    raise ValueError(f"{both} may each be the {key}. Name one {key!r}.")
                columns.update(dict.fromkeys([key], found[0]) if found else {})
            if "path" in columns and "label" in columns:
                return rows[position + 1 :], columns, header
    raise ValueError(
        "it needs a header with the columns path and label, and optionally unit, "
        "signal_unit, rate and speed."
    )


def _holds_units(rows: list[list[str]], column: int) -> bool:
    cells = {row[column] for row in rows if column < len(row)}
    cells = {cell for cell in cells if cell.casefold() not in (*_NOTHING, "unit")}
    texts = [text for cell in cells for text in _split_units(cell)]
    # Machines may be called A, G or N.
    is_lettered = all(len(text) == 1 and text not in "gV" for text in texts)
    return not is_lettered and all(map(find_unit, texts))


def _split_units(cell: str) -> list[str]:
    return [cell] if find_unit(cell) else re.split(r"[\s,;|]+", cell)


def _read_entry(cells: dict[str, str], units: dict[str, str], folder: Path) -> Entry:
    for key in "path", "label":
        if not cells[key]:
            raise ValueError(f"has no {key}")
    if "\N{REPLACEMENT CHARACTER}" in "".join(cells.values()):
        raise ValueError("has a damaged character. Save the manifest as CSV UTF-8")
    path = folder / Path(cells["path"].replace("\\", "/")).expanduser()
    if not path.is_file():
        raise ValueError(f"lists {cells['path']!r}, but there is no file {path}")
    unit, signal_units = cells.get("unit", ""), None
    if (cell := cells.get("signal unit", "")).casefold() not in _NOTHING:
        signal_units = _split_units(cell)
        if not all(map(find_unit, signal_units)):
            raise ValueError(
                f"has the signal unit {cell!r}. Write one such as g, m/s2 or mm/s, or "
                "one for each channel"
            )
    return Entry(
        path,
        cells["label"],
        None if unit.casefold() in _NOTHING else unit,
        _read_number("rate", cells.get("rate", ""), units.get("rate") or "hz", HERTZ),
        _read_number(
            "speed", cells.get("speed", ""), units.get("speed") or "rpm", _RPM
        ),
        signal_units,
    )


def _read_number(
    key: str, cell: str, unit: str, sizes: dict[str, float]
) -> float | None:
    if cell.casefold() in _NOTHING:
        return None
    match = re.fullmatch(rf"({NUMBER})(\D*)", re.sub(r"[\s']", "", cell.casefold()))
    if match and (size := sizes.get(match[2] or unit)):
        try:
            # 25.600 kHz is plain; 25.600 Hz and 1.797 rpm may not be what they seem.
            decimal = ("," if "," in match[1] else ".") if size > 1 else None
            value = read_quantity(match[1], decimal) * size
        except ValueError:
            value = math.nan
        if 0 < value < math.inf:
            return value
    raise ValueError(
        f"has the {key} {cell!r}. Write a positive number without grouping, in "
        f"{'Hz' if key == 'rate' else 'rpm'}"
    )
