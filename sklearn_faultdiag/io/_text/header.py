"""Finding where the rows of a table start, and the names above them."""

import re

from .. import _words
from .._errors import ReadError
from .cells import SPOILT_NUMBER, cell_kind, decode, is_comment, split_line
from .statements import find_statements, find_time_unit

UNIT = re.compile(
    r"[(\[].*[)\]]|m?g|m?v|volts?|k?n|k?pa|bar|ma|[mμu]?m|rpm|counts?|-|.?c|deg"
    r"|.*/s.*|units?"
)
# Some loggers begin the line of names, or of units, with a word that says what it is.
_LINE_LABEL = re.compile(
    r"(?i)(?:(?:column|channel|field|data)[ _]?)?"
    r"(?:headers?|headings?|columns|cols|channels|fields|names?|labels|legend|titles"
    r"|variables|signals|format|units?)\s*[:=]?"
)
_NOTE_NAME = re.compile(r"(?i).*(?:comment|note|remark|event|mark|flag|status).*")


def find_first_row(lines: list[bytes], separator: str, kinds: list[str]) -> int:
    """Find the first line of data, even if it is damaged."""
    columns = [i for i, kind in enumerate(kinds) if kind in ("number", "clock")]
    first, reach, header_above, blank_above = None, 0, False, False
    for number, line in enumerate(lines):
        if first is not None and number > first + reach:
            break
        text = decode(line)
        row = split_line(text, separator)
        if is_comment(text) or not any(row):
            blank_above = True
            continue
        cells = [row[i] for i in columns if i < len(row)]
        found = list(map(cell_kind, cells))
        n_values = found.count("number") + found.count("clock")
        # Settings may stand to the right of the table, past an empty column.
        beyond = row[len(kinds) :]
        is_full = len(cells) == len(columns) and not (any(beyond[1:]) and beyond[0])
        if is_full and "text" not in found:
            is_data = n_values > 0 or any(cell.strip("-") for cell in cells)
        else:
            is_data = _is_damaged_row(cells, found, header_above, is_full) and not any(
                find_statements([text], separator, ".")
            )
        is_header = is_full and not is_data and set(found) <= {"text", "empty"}
        if is_data and first is None:
            first, has_header = number, header_above
            # In a lone column, a word after a good number is damage, not a header.
            reach = 8 if len(columns) > 1 else 2 * found.count("text")
        elif is_header and first is not None and (blank_above or not has_header):
            first = None  # Those numbers were settings above the real header.
        header_above, blank_above = is_header, False
    if first is None:
        raise ReadError(
            "no table of numbers starts near its top. If it has a long preamble, give "
            "the line that names the columns with header_row= (--header-row)."
        )
    return first


def find_keyed_header(
    lines: list[bytes], separator: str, kinds: list[str]
) -> tuple[int, list[str]] | None:
    """Give the first line of data and the names, in a file of Yokogawa's layout.

    Each setting has its key in a first column that the rows leave empty, and a value
    over every channel. Settings that are numbers would otherwise pass for samples.
    """
    names = None
    for number, line in enumerate(lines[:64] if kinds[0] == "empty" else ()):
        row = split_line(decode(line), separator)
        if row[0].casefold() == "tracename":
            names = ["", *row[1:], *[""] * len(kinds)][: len(kinds)]
        elif names and not row[0] and any(row):
            return number, names
    return None


def _is_damaged_row(
    cells: list[str], kinds: list[str], under_header: bool, is_full: bool
) -> bool:
    """Tell a spoilt first row, which must not pass for a header, from a setting."""
    texts = [cell for cell, kind in zip(cells, kinds, strict=True) if kind == "text"]
    if cells and all(map(SPOILT_NUMBER.fullmatch, texts)):
        return under_header or is_full
    if not under_header or len(texts) == len(cells):
        return False
    has_fraction = any(re.search(r"\d[.,]\d", cell) for cell in cells)
    has_digits = "number" in kinds and all(re.search(r"\d", cell) for cell in texts)
    return has_digits or (has_fraction and len(cells) > 2)


def are_column_numbers(rows: list[list[str]]) -> bool:
    """Recognise the header 0, 1, 2 that pandas gives to nameless columns."""
    cells = rows[0][1:] if rows[0][0] == "" else rows[0]
    if len(rows) < 2 or not cells or cells != [str(i) for i in range(len(cells))]:
        return False
    if len(cells) > 2 or (rows[0][0], rows[1][0]) == ("", "0"):
        return True
    is_repr = re.compile(r"-?\d+[.,](?:0|\d{7,})(?:e-\d+)?").fullmatch
    # A time column would go on from 0 in even steps.
    times = [row[0].replace(",", ".") for row in rows[1:]]
    goes_on = len(times) > 1 and all(map(re.compile(r"\d+\.\d+").fullmatch, times))
    if (
        goes_on
        and float(times[0]) > 0
        and round(float(times[1]) / float(times[0]), 3) == 2
    ):
        return False
    return any(map(is_repr, rows[1]))


def is_numeric_title(first: list[str], rows: list[list[str]]) -> bool:
    """Recognise sensor numbers, or a count, above rows that all have decimals."""
    if len(rows) < 5 or not all(cell.isdecimal() for cell in first):
        return False
    cells = [cell.replace(",", ".") for row in rows for cell in row]
    if not all(re.fullmatch(r"-?\d+\.\d+(?:[eE].?\d+)?", cell) for cell in cells):
        return False
    start = int(first[0])
    if len(first) == 1:
        return start > 100 * max(abs(float(cell)) for cell in cells) > 0
    return all(map(int, first)) and len(set(first)) == len(first)


def find_header(
    preamble: list[str],
    separator: str,
    kinds: list[str],
    first_cell: str,
    header_row: int | None,
) -> tuple[list[str], list[str]]:
    """Return each column's name and unit, or "", from the few lines above the data."""
    width = len(kinds)
    needed = 1 + max(i for i, kind in enumerate(kinds) if kind in ("number", "clock"))
    n_filled = 1 + max(i for i, kind in enumerate(kinds) if kind != "empty")

    def split(line: str) -> list[str]:
        row = _split_header(line, separator, needed, n_filled, width)
        # R and pandas may write no name over the row numbers.
        has_row_numbers = first_cell in ("0", "1") and (needed > 2 or '"' in line)
        if len(row) < needed and has_row_numbers:
            return [
                "",
                *_split_header(line, separator, needed - 1, n_filled - 1, width - 1),
            ]
        return row

    names, rows = [""] * width, []
    if header_row == 0:
        return names, [""] * width
    if header_row:
        row = split(preamble[header_row - 1])
        is_data = all(cell_kind(c) == "number" for c in row if c) and re.search(
            r"\d[.,]\d", " ".join(row)
        )
        if len(row) < needed or is_data:
            raise ReadError(
                f"line {header_row}, {preamble[header_row - 1][:60]!r}, does not name "
                f"its {needed} columns. header_row= (--header-row) counts from 1."
            )
        names, preamble = (row + names)[:width], preamble[header_row:]
    for line in [line for line in preamble if line.strip(' \t,;"')][-4:]:
        row = split(line)
        if (
            len(row) > needed > 1
            and "=" in row[needed]
            and "=" not in "".join(row[:needed])
        ):
            row = row[:needed]  # Settings follow the names.
        elif len(row) < needed or _is_setting(line, row, separator):
            continue
        row = row[:width] + [""] * (width - len(row))
        over_values = [c for c, k in zip(row, kinds, strict=True) if k == "number"]
        is_text = any(cell_kind(cell) == "text" for cell in row)
        is_title = len(over_values) > 1 and not any(row[1:])
        is_filled = 2 * sum(map(bool, over_values)) >= len(over_values)
        if is_text and is_filled and not is_title:
            rows.append(row)

    def merit(index: int) -> tuple[bool, bool, bool, bool, int]:
        row = rows[index]
        is_whole = all(c for c, k in zip(row, kinds, strict=True) if k == "number")
        cells = [cell.casefold() for cell in row if cell]
        is_names = not _is_unit_row(row) and len(set(cells)) == len(cells)
        nearness = index if is_names else -index
        is_words = "number" not in map(cell_kind, cells)
        return is_names, any(map(_names_time, row)), is_whole, is_words, nearness

    if rows and not header_row:
        names = rows.pop(max(range(len(rows)), key=merit))
    units = [""] * width
    for row in rows:
        is_unit_row = _is_unit_row(row)
        for i, cell in enumerate(row):
            unit = re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell).strip()
            is_time = _words.SECONDS.get(unit.casefold(), 60) <= 1
            is_label = (
                unit == "-"
                or cell_kind(unit) == "number"
                or _LINE_LABEL.fullmatch(unit)
            )
            if is_time or (is_unit_row and not units[i] and not is_label):
                units[i] = unit
    return names, units


def _is_unit_row(row: list[str]) -> bool:
    cells = [cell for cell in row if cell_kind(cell) == "text" or cell == "-"]
    has_time = any(cell.casefold() in _words.SECONDS for cell in cells)
    n_units = sum(
        bool(UNIT.fullmatch(cell.casefold()))
        or (_words.is_unit(cell) and (has_time or cell not in ("a", "A")))
        for cell in cells
    )
    return 2 * n_units > len(cells)


def _names_time(cell: str) -> bool:
    return bool(_words.TIME_NAME.fullmatch(_words.words(_words.split_unit(cell)[0])))


def _is_setting(line: str, row: list[str], separator: str) -> bool:
    """Recognise a line such as ``Operator: Ann`` or ``Gain,2``."""
    pairs = [bool(re.search(r": |:$|=|```", cell)) for cell in row if cell]
    # Logger Pro puts the run before each name, as in "Run 1: Time (s)".
    if re.fullmatch(r"(?i)[^:]*: time \(\w+\)", row[0]):
        return False
    if all(pairs) or (any(pairs) and (is_comment(line) or row[0].endswith(":"))):
        return True
    if len(pairs) == 2 and cell_kind(row[1]) == "number" and not _names_time(row[0]):
        return True
    return any(find_statements([line], separator, ".")) or bool(find_time_unit([line]))


def _split_header(
    line: str, separator: str, needed: int, n_filled: int, width: int
) -> list[str]:
    """Split a line of names, without its comment mark or the label that opens it."""
    marks = "%!*" if separator == ";" else "%!*;"
    line, n_marks = re.subn(rf"^(?:#(?![,;\t])|[{marks}]|//)+ *", "", line)
    label, colon, rest = line.partition(":")
    if (
        colon
        and _LINE_LABEL.fullmatch(label)
        and rest.strip()[:1] not in ("", separator)
    ):
        line = rest.strip()
    row = _split_names(line, separator, needed, is_marked=n_marks > 0)
    n_names = 1 + max((i for i, cell in enumerate(row) if cell), default=-1)
    if n_names <= n_filled or (n_names == width and not _LINE_LABEL.fullmatch(row[0])):
        return row
    # A name too many is either a label in front, or that of a column left empty.
    first = _words.words(row[0])
    names_column = _names_time(row[0]) or _words.COUNTER_NAME.fullmatch(first)
    is_label = bool(_LINE_LABEL.fullmatch(row[0])) or row[0].endswith(":")
    last = row[n_names - 1]
    if n_names == n_filled + 1 and not names_column and not _NOTE_NAME.fullmatch(last):
        ends_series = _are_alike(last, row[n_names - 2]) and not _are_alike(*row[:2])
        is_label = is_label or n_marks > 0 or _names_time(row[1]) or ends_series
    return row[1:] if is_label else row


def _are_alike(one: str, other: str) -> bool:
    """Tell names of one series, such as Ax and Ay."""
    return len(one) == len(other) and sum(map(str.__ne__, one, other)) == 1


def _split_names(
    line: str, separator: str, needed: int, *, is_marked: bool
) -> list[str]:
    # numpy.savetxt writes its header as given, whatever the separator.
    if separator != " " and (separator in line or needed == 1 or not is_marked):
        return split_line(line, separator)
    # Between blanks, a name may itself hold blanks, as in "Time (s)".
    for row in (
        split_line(re.sub(r" +(?=[(\[])", "", line), " "),
        split_line(line, " "),
        re.split(r"\s{2,}|\t", line.strip()),
        re.split(r"(?<=[)\]])\s+", line.strip()),
        split_line(line, ","),
    ):
        if len(row) == needed:
            return row
    row = split_line(line, " ")
    return row if len(row) == needed + 1 or '"' in line else []
