"""Rewriting the lines that pyarrow rejects, or saying what is wrong with them."""

import re
from typing import BinaryIO

from .._errors import ReadError
from .cells import (
    CLOCK,
    ISO_TIME,
    cell_kind,
    decode,
    is_comment,
    plain_number,
    split_line,
)
from .layout import Layout
from .statements import find_statements

_MAX_NOTE_LINES = 20
# More empty rows than this, one after another, stand for lost samples.
MAX_EMPTY_ROWS = 3


class Repairer:
    """Repairs the lines of one table, and notes where its rows are interrupted."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.file, self.layout, self.columns = file, layout, layout.columns
        self.first_row = layout.first_row + [""] * len(layout.kinds)
        self.rates: set[float] = set()
        self.restarts: set[int] = set()

    def repair(self, text: bytes, offset: int, n_rows_before: int) -> bytes:
        """Rewrite lines as plain tab-separated values, or name the first bad one."""
        layout, n_empty = self.layout, 0
        repaired: list[str] = []
        lines = text.splitlines(keepends=True)
        while lines:
            line = self._take_record(lines)
            decoded = " ".join(decode(line).splitlines())
            row = split_line(decoded, layout.separator)
            is_header = decoded in layout.preamble and cell_kind(row[-1]) != "number"
            n_empty = 0 if any(row) else n_empty + 1
            try:
                if is_comment(decoded):
                    self._check_comment(decoded)
                elif (is_header and any(row)) or n_empty > MAX_EMPTY_ROWS:
                    self.restarts.add(n_rows_before + len(repaired))
                elif any(row):
                    repaired.append("\t".join(self._repair_row(row)))
            except ReadError as error:
                raise ReadError(f"line {self._line_number(offset):,} {error}") from None
            offset += len(line)
        return "\n".join(["", *repaired, ""]).encode()

    def _take_record(self, lines: list[bytes]) -> bytes:
        """Take a line, with those over which a quoted note runs on.

        A quote that is still open at a row of numbers was never meant to hold it.
        """
        n_lines = 1
        for i, line in enumerate(
            lines[1:_MAX_NOTE_LINES] if lines[0].count(b'"') % 2 else ()
        ):
            if self._is_row(line):
                break
            if line.count(b'"') % 2:
                n_lines = i + 2
                break
        record = b"".join(lines[:n_lines])
        del lines[:n_lines]
        return record

    def _is_row(self, line: bytes) -> bool:
        try:
            self._repair_row(
                split_line(decode(line).strip("\r\n"), self.layout.separator)
            )
        except ReadError:
            return False
        return bool(line.strip())

    def _check_comment(self, line: str) -> None:
        """Refuse a comment among the rows that states a new rate."""
        layout = self.layout
        rates = find_statements([line], layout.separator, layout.decimal)[0]
        if rates and not self.rates:
            self.rates = (
                find_statements(layout.preamble, layout.separator, layout.decimal)[0]
                or rates
            )
        if rates - self.rates:
            raise ReadError(
                f"changes the rate to {max(rates):g} Hz. Save each rate in a file of "
                "its own."
            )

    def _repair_row(self, row: list[str]) -> list[str]:
        layout, width = self.layout, len(self.layout.kinds)
        # Past the last column there may be a note or a setting, but no more samples.
        extra = [cell for cell in row[width:] if cell]
        has_more = "number" in map(cell_kind, extra) and not extra[0][0].isalpha()
        is_comment_next = layout.names[width:] == ["Comment"]  # In an LVM file.
        if len(row) <= self.columns[-1] or (has_more and not is_comment_next):
            raise ReadError(
                f"has {len(row)} field(s) where other rows have {width}: "
                f"{layout.separator.join(row)[:60]!r}. Is the file cut short, or "
                "a quote left open?"
            )
        cells = [""] * width
        for i in self.columns:
            cell: str | None
            if layout.kinds[i] == "number":
                cell = plain_number(row[i], layout.decimal, layout.decimal_is_sure)
            else:
                pattern = (
                    ISO_TIME
                    if ISO_TIME.fullmatch(self.first_row[i])
                    else re.compile(CLOCK)
                )
                cell = row[i] if pattern.fullmatch(row[i]) else None
            if cell is None and cell_kind(row[i]) not in ("empty", "missing"):
                expected = "a time like the first"
                if layout.kinds[i] == "number":
                    expected = f"a number such as -1{layout.decimal}5"
                raise ReadError(
                    f"has {row[i][:40]!r} in column {layout.names[i] or str(i)!r}, "
                    f"which is not {expected}. Correct it, or empty the cell."
                )
            cells[i] = cell or ("nan" if layout.kinds[i] == "number" else "")
        return cells

    def _line_number(self, offset: int) -> int:
        self.file.seek(0)
        n_breaks, last = 0, b""
        while block := self.file.read(min(2**24, offset - self.file.tell())):
            n_breaks += block.count(b"\n") + block.count(b"\r")
            n_breaks -= (last + block).count(b"\r\n")
            last = block[-1:]
        return 1 + n_breaks
