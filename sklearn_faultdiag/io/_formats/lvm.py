"""Reading LabVIEW's text files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..._core.imports import import_optional
from .._channels import HOW_TO_CHOOSE, Channels
from .._errors import ReadError
from .._recording import Contents, Timing
from .._text.cells import cell_kind, decode, split_line
from .._text.layout import Layout, read_head
from .._text.table import read_blocks, read_columns
from .._timebase import combine_timings, stated_timing
from .._words import words
from .instruments import SPECTRUM


def read_lvm(path: Path, channels: Channels) -> Contents:
    """Read a LabVIEW text file, joining its segments.

    lvm_read parses the headers. The rows go through the table reader, which is
    faster and refuses a damaged number where lvm_read would give NaN.
    """
    lvm_read = import_optional("lvm_read", extra="io", purpose="Reading an LVM file")
    with path.open("rb") as file:
        if not decode(read_head(file)).lstrip().startswith("LabVIEW Measurement"):
            raise ReadError("it does not begin with 'LabVIEW Measurement'.")
        segments = list(_lvm_segments(file, path.stat().st_size))
        if not segments:
            raise ReadError("it is cut short: it has no row that begins 'X_Value'.")
        file.seek(0)
        opening = _lvm_lines(file.read(segments[0][0]))
        separator = "," if any(x.startswith("Separator,") for x in opening) else "\t"
        headers = []
        for header_start, start, _ in segments:
            file.seek(header_start)
            lines = [*opening, "\n", *_lvm_lines(file.read(start - header_start))]
            parsed = lvm_read.read_lines(lines, separator)
            headers.append((split_line(lines[-1], separator), parsed[0]["Delta_X"]))
            if len(headers) == 1:
                first, decimal = parsed[0], parsed["Decimal_Separator"]
        if len({str(header) for header in headers}) > 1:
            raise ReadError("its segments differ in their channels or their rates.")
        if any(words(d) not in ("time", "") for d in first.get("X_Dimension", [])):
            raise ReadError(SPECTRUM)

        spans = [(start, stop) for _, start, stop in segments]
        file.seek(spans[0][0])
        row = split_line(
            decode(file.read(2**14).lstrip(b"\r\n").splitlines()[0]), separator
        )
        layout = _lvm_layout(headers[0][0], row, separator, decimal)
        contents = read_columns(file, layout, spans, channels)

    # Delta_X has one value for each column after the first, or for each X_Value.
    names = headers[0][0][1:]
    used = [names.index(name) for name in contents.names if name in names]
    steps = [step for i, step in enumerate(first["Delta_X"]) if i in used]
    rates = {1 / step for step in steps if step > 0 and step != 1}
    stated = stated_timing(rates)
    if rates and stated.fs is None:
        raise ReadError(f"its channels differ in rate. {HOW_TO_CHOOSE}.")
    # Delta_X is rounded to six decimals, so the times are the more exact.
    timing = contents.timing
    if timing.fs is None or not rates:
        timing = combine_timings(stated, timing) if rates else Timing()
    return contents._replace(timing=timing)


def _lvm_lines(raw: bytes) -> list[str]:
    lines = (line.rstrip(" ") for line in decode(raw).splitlines())
    return [f"{line}\n" for line in lines if line.strip(" \t,")]


def _lvm_segments(file: BinaryIO, size: int) -> Iterator[tuple[int, int, int]]:
    """Yield where each segment's header starts, and where its rows start and stop."""
    marks = []
    for offset, block in read_blocks(file, 0, size):
        for pattern in rb"Channels[\t,]", rb"X_Value[^\r\n]*\s?\n?":
            marks += [
                (offset + m.start(), offset + m.end(), m[0].startswith(b"C"))
                for m in re.finditer(pattern, block)
                if m.start() == 0 or block[m.start() - 1] in b"\r\n"
            ]
    header_start, pending = None, None
    for start, end, opens in sorted(marks):
        if opens:
            if pending:
                yield *pending, _before_notes(file, pending[1], start)
            header_start, pending = start, None
        elif header_start is not None and pending is None:
            pending = header_start, end
    if pending:
        yield *pending, size


def _before_notes(file: BinaryIO, start: int, stop: int) -> int:
    """Step back over the lines of words with which the next segment opens."""
    file.seek(begin := max(start, stop - 4096))
    for line in reversed(file.read(stop - begin).splitlines(keepends=True)):
        if re.match(rb"[\t,]*[-+\d]", line):
            break
        stop -= len(line)
    return stop


def _lvm_layout(
    names: list[str], first_row: list[str], separator: str, decimal: str
) -> Layout:
    names = (names + [""] * len(first_row))[: len(first_row)]
    kinds = [
        "empty" if name == "Comment" or cell_kind(cell) == "empty" else "number"
        for name, cell in zip(names, first_row, strict=True)
    ]
    if "number" not in kinds:
        raise ReadError("it holds no rows of numbers.")
    if any("," in c for c, k in zip(first_row, kinds, strict=True) if k == "number"):
        decimal = ","
    units = ["s" if name == "X_Value" else "" for name in names]
    return Layout(0, 0, separator, decimal, False, kinds, names, units, [], first_row)
