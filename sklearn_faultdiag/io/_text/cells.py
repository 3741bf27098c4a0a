"""The cells of a text table: splitting lines, and telling numbers from words."""

import csv
import functools
import re

from .._errors import ReadError
from .._words import GROUPED, NUMBER

# The date is left unread: the rate does not depend on whether 01/02 is in January.
CLOCK = (
    r"^(?:[^:]*[\sT_-])?(?:(?P<h>\d{1,2}):)?(?P<m>\d{1,2}):(?P<s>\d\d)"
    r"(?:[.,:](?P<f>\d+))?\s*(?:[AaPp][Mm]|Z|UTC|GMT|[-+]\d\d:?\d\d)?\s*$"
)
ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(Z|[-+]\d\d:?\d\d)?"
)
COMMENT_MARKS = ("#", "%", "//", "```")
SPOILT_NUMBER = re.compile(
    r"\D{0,10}\d+[.,\uff0e]\d+\D{0,5}|[-(]?\d+(?:[-)]| [a-z]{1,2})"
)

# These marks open a comment only before words, and not if ";" is the separator.
_MARKED_NOTE = re.compile(r"[;!*]+ *[^\W\d][^;]*")
_MISSING = re.compile(
    r"(?i)[-+]?nan|n/?a|null|none|-+|#(?:n/a|[a-z/0]+[!?])|-?1\.#(?:qnan|ind)0*"
)
# Graphtec's loggers write "+ 0.125", and MATLAB writes a duration as "0.001 sec".
_DECORATION = re.compile(r"(?<=^[-+]) +| sec$")
_USUAL_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_NUMBER = re.compile(rf"(?ai){NUMBER}|[-+]?inf(?:inity)?")
_CLOCK = re.compile(CLOCK)
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ \xa0\u202f'](?=\d{3}(?!\d))")


def decode(raw: bytes) -> str:
    return raw.decode(errors="replace").removeprefix("\ufeff")


def split_line(line: str, separator: str) -> list[str]:
    """Split a line into bare cells. The separator ``" "`` means any run of blanks."""
    if separator == " ":
        line = re.sub(r"[ \t]+", " ", line.strip())
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def is_comment(line: str) -> bool:
    if _MARKED_NOTE.fullmatch(line):
        return True
    # A spreadsheet's errors begin with "#" too.
    return line.lstrip(' "').startswith(COMMENT_MARKS) and not _MISSING.match(
        line.lstrip(' "')
    )


@functools.lru_cache(maxsize=4096)  # Finding a layout asks about each cell many times.
def cell_kind(cell: str) -> str:
    """Return "number", "empty", "missing", "clock" or "text"."""
    if not cell:
        return "empty"
    if _USUAL_NUMBER.fullmatch(cell):
        return "number"
    if _NUMBER.fullmatch(cell):
        several_marks = cell.count(".") + cell.count(",") > 1
        if not several_marks or any(plain_number(cell, m, True) for m in ".,"):
            return "number"
    if _MISSING.fullmatch(cell):
        return "missing"
    if ":" in cell and _CLOCK.match(cell):
        return "clock"
    is_number = any(plain_number(cell, mark, True) for mark in ".,")
    return "number" if is_number else "text"


def plain_number(cell: str, decimal: str, decimal_is_sure: bool) -> str | None:
    """Rewrite a number without grouping or typography; None if it is not one."""
    cell = _SPACE_IN_NUMBER.sub("", cell.replace("\N{MINUS SIGN}", "-"))
    # PicoScope writes the sign for infinity where a sample is out of range.
    cell = _DECORATION.sub("", cell).replace("\N{INFINITY}", "inf")
    plain, grouped = _number_patterns(decimal)
    if plain.fullmatch(cell):
        return cell.lstrip("+")
    if grouped.fullmatch(cell) and (decimal_is_sure or decimal in cell):
        return cell.replace("," if decimal == "." else ".", "").lstrip("+")
    return None


@functools.cache
def _number_patterns(decimal: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    mark, group = re.escape(decimal), "," if decimal == "." else r"\."
    plain = rf"[-+]?(?:(?:\d+{mark}?\d*|{mark}\d+)(?:e[-+]?\d+)?|inf(?:inity)?)"
    grouped = rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{mark}\d*)?"
    return re.compile(plain, re.ASCII | re.IGNORECASE), re.compile(grouped, re.ASCII)


def find_decimal_mark(columns: list[list[str]], separator: str) -> tuple[str, bool]:
    """Return the decimal mark of some cells, and whether any of them proves it."""
    votes, doubtful, has_hundreds = {".": 0, ",": 0}, [], False
    for cells in columns:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        for cell in marked:
            if GROUPED.fullmatch(cell):
                doubtful.append(cell)
            else:
                votes["," if cell.rfind(",") > cell.rfind(".") else "."] += 1
        if 0 < len(marked) < len(cells):
            has_hundreds |= any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
    if any(votes.values()):
        return max(votes, key=votes.__getitem__), True
    if not doubtful:
        return ".", False
    # Left are only such as 9.812. A point is decimal, as is a comma among semicolons,
    # unless whole numbers like 987 in the same column suggest thousands.
    mark = "," if "," in doubtful[0] else "."
    if (mark == "." or separator == ";") and not has_hundreds:
        return mark, False
    raise ReadError(
        f"in numbers such as {doubtful[0]!r}, {mark!r} may be a decimal mark or may "
        "group thousands. Give the decimal mark with decimal= (--decimal)."
    )
