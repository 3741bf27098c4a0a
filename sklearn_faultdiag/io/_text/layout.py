"""Finding the table in a text file: its separator, its header and its columns."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

from .._columns.table import refuse_long_form
from .._contents import TextOptions
from .._errors import ReadError
from .cells import (
    SPOILT_NUMBER,
    cell_kind,
    decode,
    find_decimal_mark,
    is_comment,
    split_line,
)
from .header import (
    UNIT,
    are_column_numbers,
    find_first_row,
    find_header,
    find_keyed_header,
    is_numeric_title,
)

_SAMPLE_BYTES = 2**16
_SAMPLE_LINES = 8
_HEAD_LINES = 256
# " " is any run of blanks; the last is in no file, and so leaves one column.
ONE_COLUMN = "\x1f"
_SEPARATORS = ("\t", ";", "|", ",", " ", ONE_COLUMN)
_DIGIT = re.compile(r"\d")
_WHOLE = re.compile(r"-?\d+(?:[eE][-+]?\d+)?")
# Arduino's serial monitor puts the computer's time before each line.
_STAMPED = re.compile(r"[\d:.]+ -> .*\d")
_FULL_EXPONENT = re.compile(r"[eE][-+]\d\d")
_SUMMARY = re.compile(r"(?i)(?:total|sum|summe|mean|average|min|max|rms|std)\W*")


class NoTableError(ReadError):
    """A text or a sheet holds no table of numbers at all."""


class Layout(NamedTuple):
    """Where a table lies in a file, and how it is written."""

    start: int  # In bytes, as is stop.
    stop: int
    separator: str
    decimal: str
    decimal_is_sure: bool
    kinds: list[str]  # Of each column: "number", "clock", "text" or "empty".
    names: list[str]  # "" for a column that has none.
    units: list[str]
    preamble: list[str]
    first_row: list[str]
    side_settings: Sequence[str] = ()  # As lines of "key: value".

    @property
    def columns(self) -> list[int]:
        """The columns that hold numbers or times."""
        return [i for i, kind in enumerate(self.kinds) if kind in ("number", "clock")]


def read_head(file: BinaryIO, size: int = _SAMPLE_BYTES) -> bytes:
    """Read the start of a file that should be UTF-8."""
    file.seek(0)
    head = file.read(size)
    if b"\0" in head:
        raise ReadError(
            "it is binary or damaged, or else needs another encoding= (--encoding)."
        )
    return head


def find_layout(file: BinaryIO, size: int, options: TextOptions) -> Layout:
    """Work out a table's layout from the start, middle and end of its file."""
    head = read_head(file, _SAMPLE_BYTES + 256 * (options.header_row or 0))
    middle = _lines_at(file, size // 2) if size > 8192 else []
    tail = _lines_at(file, max(0, size - 4096), to_end=True)
    sample = _pick_rows(middle, _SAMPLE_LINES // 2) + _pick_rows(tail)
    separator, rows = _find_separator(sample, options)
    layout = _describe(head, size, tail, separator, rows, options)
    is_whole = separator == "," and all(_WHOLE.fullmatch(c) for r in rows for c in r)
    may_be_decimal = is_whole and not options.delimiter and options.decimal != "."
    if may_be_decimal and _commas_are_decimal(layout, _pick_rows(tail, 300), options):
        rows = [[",".join(row)] for row in rows]
        layout = _describe(head, size, tail, ONE_COLUMN, rows, options)
    if len(rows) >= _SAMPLE_LINES:
        if layout.stop == size and tail and not tail[-1].endswith((b"\n", b"\r")):
            _check_last_number([row[-1] for row in rows])
        columns = list(zip(*rows[-_SAMPLE_LINES:], strict=False))
        refuse_long_form(layout.names, [k == "text" for k in layout.kinds], columns)
    return layout


def _check_last_number(cells: list[str]) -> None:
    """Refuse a last number that has lost its exponent, and would be a huge spike."""
    *others, last = cells
    is_whole = _FULL_EXPONENT.search(last) or not re.search("[1-9]", last)
    # Unlike %e, %g varies in length, and drops the exponent of a larger number.
    lengths = {len(cell.lstrip("+-")) for cell in others}
    if not is_whole and len(lengths) == 1 and all(map(_FULL_EXPONENT.search, others)):
        raise ReadError(f"it is cut short within its last number, {last!r}.")


def _lines_at(file: BinaryIO, offset: int, *, to_end: bool = False) -> list[bytes]:
    """Return whole lines from about an offset; a few, even if they are long."""
    for extra in 0, _SAMPLE_BYTES:
        start = file.seek(max(0, offset - extra))
        lines = file.read(4096 + extra).splitlines(keepends=True)
        lines = lines[1 if start else 0 : None if to_end else -1]
        filled = (line for line in lines[:64] if line.strip(b" \t,;\r\n"))
        if len(list(itertools.islice(filled, 5))) > 4 or not start:
            break
    return lines


def _pick_rows(lines: list[bytes], n_rows: int = _SAMPLE_LINES) -> list[str]:
    """Return the last lines that may be data."""
    texts = (decode(line).rstrip("\r\n") for line in reversed(lines))
    rows = (text for text in texts if _DIGIT.search(text) and not is_comment(text))
    return list(itertools.islice(rows, n_rows))[::-1]


def _find_separator(
    sample: list[str], options: TextOptions
) -> tuple[str, list[list[str]]]:
    """Choose the separator that turns most of the sample into values."""
    best: tuple[float, str, list[list[str]]] = (0.0, "", [])
    for separator in (
        (options.delimiter, ONE_COLUMN) if options.delimiter else _SEPARATORS
    ):
        n_holding = sum(separator in line for line in sample)
        if separator != ONE_COLUMN and 2 * n_holding < len(sample):
            continue
        rows, score = [], 0.0
        for line in sample:
            row = split_line(line, separator)
            kinds = list(map(cell_kind, row))
            if "number" in kinds:
                rows.append(row)
                score += 1 - kinds.count("text") / (len(kinds) - kinds.count("empty"))
        # Tabs and semicolons are never part of a value, as commas and blanks can be.
        is_sure = separator in "\t;|" or separator == options.delimiter
        if rows and is_sure and 2 * len(rows) >= len(sample):
            return separator, rows
        if score > best[0]:
            best = score, separator, rows
        if score >= len(sample):
            break
    if not best[2]:
        example = ""
        if sample:
            example = f" Its last row is {sample[-1][:60]!r}. If that is one, give its "
            example += "delimiter= (--delimiter)."
        raise NoTableError(f"it holds no table of numbers.{example}")
    return best[1:]


def _describe(
    head: bytes,
    size: int,
    tail: list[bytes],
    separator: str,
    rows: list[list[str]],
    options: TextOptions,
) -> Layout:
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    kinds = [_column_kind(cells) for cells in zip(*rows, strict=True)]
    lines = head.splitlines(keepends=True)
    if all(_STAMPED.match(row[0]) for row in rows):
        raise ReadError(
            f"its first values are joined to a time stamp, as in {rows[-1][0]!r}. "
            "Replace '->' by the delimiter, or record without time stamps."
        )
    keyed = None if options.header_row else find_keyed_header(lines, separator, kinds)
    skipped = keyed[0] if keyed else options.header_row or 0
    first = skipped + find_first_row(lines[skipped:], separator, kinds)
    first_rows = [split_line(decode(x), separator) for x in lines[first : first + 3]]
    side_settings: list[str] = []
    if "empty" in kinds or len(first_rows[0]) != width:
        top = lines[max(0, first - 1) : first + _HEAD_LINES]
        top_rows = [split_line(decode(line), separator) for line in top]
        kinds, side_settings = _sort_blank_columns(kinds, top_rows, min(first, 1))
    below = [row for row in first_rows[1:] + rows if row != first_rows[0]]
    numbered = None
    if options.header_row is None and (
        are_column_numbers(first_rows) or is_numeric_title(first_rows[0], below)
    ):
        numbered, first, first_rows = first_rows[0], first + 1, first_rows[1:]
    preamble = [decode(line).rstrip("\r\n") for line in lines[:first]]
    names, units = find_header(
        preamble, separator, kinds, first_rows[0][0], options.header_row
    )
    if keyed:
        names, units = keyed[1], [""] * width
    if numbered and len(numbered) == width > 1 and not any(names):
        names = numbered
    numbers = [
        [row[i] for row in first_rows[:1] + rows if i < len(row)]
        for i, kind in enumerate(kinds)
        if kind == "number"
    ]
    decimal = (options.decimal, True) if options.decimal else None

    stop = size
    for line in reversed(tail):  # Leave out a footer of words.
        text = decode(line)
        if not is_comment(text) and _holds_values(split_line(text, separator)):
            break
        stop -= len(line)
    return Layout(
        sum(map(len, lines[:first])),
        stop,
        separator,
        *(decimal or find_decimal_mark(numbers, separator)),
        kinds,
        names,
        units,
        preamble,
        first_rows[0],
        side_settings,
    )


def _sort_blank_columns(
    kinds: list[str], top_rows: list[list[str]], n_header_rows: int
) -> tuple[list[str], list[str]]:
    """Look at the top of the columns that are blank further down.

    They hold a channel that stops early or is sampled slowly, or else settings beside
    the table, each after its key. Returns the kinds of column, and those settings.
    """
    kinds, settings = kinds.copy(), []
    is_blank = [kind == "empty" for kind in kinds] + [True] * max(map(len, top_rows))
    for i in range(max(map(len, top_rows))):
        filled = [row for row in top_rows if is_blank[i] and i < len(row) and row[i]]
        below = [row for row in filled if not n_header_rows or row is not top_rows[0]]
        numbers = [row for row in below if cell_kind(row[i]) == "number"]
        keyed = [row for row in filled if i and cell_kind(row[i - 1]) == "text"]
        if i and is_blank[i - 1] and keyed and all(row in keyed for row in numbers):
            for row in keyed:
                unit = "".join(row[i + 1 : i + 2]) if is_blank[i + 1] else ""
                settings.append(f"{row[i - 1]}: {row[i]} {unit}".strip())
        elif i < len(kinds) and 2 * len(numbers) >= len(below) > 0:
            kinds[i] = "number"
    return kinds, settings


def _holds_values(row: list[str]) -> bool:
    if _SUMMARY.fullmatch(row[0]):
        return False
    return any(
        cell_kind(cell) in ("number", "clock", "missing") and cell.strip("-")
        for cell in row
    ) or bool(SPOILT_NUMBER.fullmatch(row[0]))


def _column_kind(cells: tuple[str, ...]) -> str:
    kinds = list(map(cell_kind, cells))
    if 2 * kinds.count("clock") >= len(kinds):
        return "clock"
    n_numbers = kinds.count("number") + sum(c.lower() == "nan" for c in cells)
    # Numbers such as "(0.5)" or "0.5 g" are refused later, never passed over.
    if 4 * n_numbers >= len(kinds) - kinds.count("empty") > 0 or (
        len(set(cells)) > 1 and all(map(SPOILT_NUMBER.fullmatch, cells))
    ):
        return "number"
    return "text" if set(kinds) != {"empty"} else "empty"


def _commas_are_decimal(layout: Layout, lines: list[str], options: TextOptions) -> bool:
    """Tell one column of ``0,25`` from two columns of whole numbers."""
    rows = [split_line(line, ",") for line in lines]
    rows = [row for row in rows if len(row) > 1 and all(map(_WHOLE.fullmatch, row))]
    if not rows or any(row[1].startswith("-") for row in rows):
        return False
    if options.decimal and len(layout.kinds) == 2:
        return True
    is_named = any(name and not name.isdigit() for name in layout.names)
    header = next((line for line in reversed(layout.preamble) if line.strip()), "")
    has_fractions = any("-0" in row for row in rows) or any(
        re.fullmatch(r"0\d+|.*[eE].*", cell) for row in rows for cell in row[1::2]
    )
    if len(layout.kinds) > 2:
        has_fractions |= 2 * (header.count(",") + 1) == len(layout.kinds)
        if has_fractions and not is_named:
            raise ReadError(
                "commas seem to be both its separator and its decimal mark, as in "
                f"{','.join(rows[-1])[:60]!r}. Save it with semicolons or points."
            )
        return False
    if has_fractions or is_named:
        # "Acceleration, g" is one name.
        return has_fractions or bool(UNIT.fullmatch(header.partition(", ")[2]))
    firsts = [float(row[0]) for row in rows]
    if firsts == sorted(set(firsts)) or header == "0,1":
        return False  # A counter or a time, then a channel.
    # Of many decimals some would begin with 0, so two-digit ones that never do are
    # whole numbers.
    if (
        len(rows) > 200
        and all(len(row[1]) > 1 for row in rows)
        and len(set(firsts)) > 20
    ):
        return False
    if header and "," not in header:
        return True
    raise ReadError(
        f"rows such as {','.join(rows[-1])!r} may be one decimal number or two whole "
        "ones. Say which with decimal=',' or delimiter=',' (--decimal, --delimiter)."
    )
