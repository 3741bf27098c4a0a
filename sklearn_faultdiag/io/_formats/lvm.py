"""LabVIEW's text files: segments, each with a header that describes every channel."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._bursts import settle_bursts
from .._columns.table import table_channels
from .._contents import Channel, Contents, Format, Source, Timing, rows_of
from .._dates import find_date
from .._errors import SPECTRUM, ReadError
from .._segments import Segment, rounding_error, segment_timing
from .._text.cells import cell_kind, decode
from .._text.encoding import as_utf8
from .._text.layout import Layout
from .._text.parser import read_blocks, read_matrix
from .._timebase import rates_agree
from .._words import HERTZ, SECONDS, words

_MARKS = b"Channels", b"X_Value", b"***"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)?")
_NO_RATE = Timing(
    None, "it states no sampling rate: its Delta_X is 1, or its segments have 1 sample"
)
# A header's lines, as their cells by the first.
Header = dict[str, list[str]]


class _Block(NamedTuple):
    """Where a segment's header starts, and the spans of bytes that hold its rows."""

    header_start: int
    spans: list[list[int]]


def read(source: Source) -> Contents:
    """Read the rows as one table, and each channel's timing from the headers."""
    file = source.keep_open(as_utf8(source.file, source.text.encoding))
    blocks = _find_blocks(file, file.seek(0, io.SEEK_END))
    file.seek(0)
    opening = decode(file.read(blocks[0].header_start))
    separator = source.text.delimiter or (
        "," if re.search(r"(?m)^Separator,", opening) else "\t"
    )
    headers = [_read_header(file, block, separator) for block in blocks]
    names = headers[0].get("X_Value", [])
    for key, what in ("X_Value", "channels"), ("Y_Unit_Label", "units"):
        if len({tuple(filter(None, h[key])) for h in headers if key in h}) > 1:
            raise ReadError(f"its segments differ in their {what}. Save them apart.")
    spans = [(start, stop) for block in blocks for start, stop in block.spans]
    layout = _layout(file, spans, names, separator, source.text.decimal)
    matrix, n_rows, _ = read_matrix(file, layout, spans)
    ends = np.cumsum([0, *n_rows])
    firsts = ends[np.cumsum([0] + [len(block.spans) for block in blocks])].tolist()

    columns, own = layout.columns, _channel_columns(names)
    described = {i: [_fields(header, own, i) for header in headers] for i in own}
    counts = {cell for header in headers for cell in header.get("Samples", [])[1:]}
    if counts - {"", "0"} == {"1"}:
        # A program's loop set the pace of single samples, whatever Delta_X says.
        for fields in itertools.chain(*described.values()):
            fields.pop("Delta_X", None)
    units = [_unit(i, described) for i in columns]
    names_read = [layout.names[i] for i in columns]
    contents = table_channels(matrix, names_read, units, stated=_NO_RATE)
    channels = []
    for channel in contents.channels:
        column = columns[channel.row]
        if column not in described:
            channels.append(channel)
        elif not _is_spectrum(described[column][0]):
            # A column of X values is that of the channel right after it.
            leader = max(i for i in own if i <= column and names[i - 1] == "X_Value")
            leading_step = _step(described[leader][0])
            cells, headers_of = matrix[channel.row], described[column]
            channels.append(_timed(channel, cells, headers_of, firsts, leading_step))
    if contents.channels and not channels:
        raise ReadError(SPECTRUM)
    start = re.search(r"(?m)^Date\W(\S+?)\W*^Time\W(\S+)", opening)
    return contents._replace(
        channels=channels,
        ignored=[*contents.ignored, *(names[i] for i in own if i not in columns)],
        start_time=start and find_date(" ".join(start.groups())),
    )


def _marked_lines(file: BinaryIO, size: int) -> Iterator[tuple[int, int, bytes]]:
    """Yield the start, end and text of the lines that give the file its structure."""
    for offset, block in read_blocks(file, 0, size):
        text: Any = block.obj
        starts = []
        for mark in _MARKS:
            start = text.find(mark[:1], 0, len(block))
            while start >= 0:
                if text.startswith(mark, start) and text[start - 1] in b"\r\n":
                    starts.append(start)
                elif start == 0 and text.startswith(mark):
                    starts.append(0)
                start = text.find(mark[:1], start + 1, len(block))
        for start in sorted(starts):
            line: Any = _LINE.match(text, start)
            yield offset + start, offset + line.end(), line[0]


def _find_blocks(file: BinaryIO, size: int) -> list[_Block]:
    """Find the segments, leaving out the special blocks of notes within them."""
    blocks: list[_Block] = []
    depth, in_header = 0, True
    for start, end, line in list(_marked_lines(file, size)):
        spans = blocks[-1].spans if blocks else []
        if line.startswith(b"***Start_Special"):
            if depth == 0 and not in_header:
                spans[-1][1] = start
            depth += 1
        elif line.startswith(b"***End_Special") and depth:
            depth -= 1
            if depth == 0 and not in_header:
                spans.append([end, size])
        elif depth:
            continue
        elif re.match(rb"Channels[\t,]", line):
            if not in_header:
                spans[-1][1] = _before_notes(file, spans[-1][0], start)
            blocks.append(_Block(start, []))
            in_header = True
        elif blocks and line.startswith((b"***End_of_Header", b"X_Value")):
            if spans and not _is_blank(file, spans, start):
                spans[-1][1] = start  # Only the names are repeated.
                spans.append([end, size])
            else:
                spans[:] = [[end, size]]
            in_header = False
    if not blocks or in_header or depth:
        raise ReadError("it is cut short: a header or a special block has no end.")
    return blocks


def _is_blank(file: BinaryIO, spans: list[list[int]], stop: int) -> bool:
    """Tell whether no row has come since a header ended."""
    for start, end in spans:
        file.seek(start)
        if file.read(min(end, stop, start + 256) - start).strip(b" \t,\r\n"):
            return False
    return True


def _before_notes(file: BinaryIO, start: int, stop: int) -> int:
    """Step back over the lines of words with which the next segment opens."""
    file.seek(begin := max(start, stop - 4096))
    for line in reversed(file.read(stop - begin).splitlines(keepends=True)):
        if re.match(rb"[\t,]*(?:[-+\d]|NaN|Inf)", line):
            break
        stop -= len(line)
    return stop


def _read_header(file: BinaryIO, block: _Block, separator: str) -> Header:
    file.seek(block.header_start)
    text = decode(file.read(block.spans[0][0] - block.header_start))
    text = re.sub(r"(?s)\*\*\*Start_Special.*?\*\*\*End_Special", "", text)
    rows = ([c.strip() for c in line.split(separator)] for line in text.splitlines())
    return {row[0]: row for row in rows}


def _channel_columns(names: list[str]) -> list[int]:
    return [i for i, n in enumerate(names) if n not in ("X_Value", "Comment", "")]


def _fields(header: Header, columns: list[int], column: int) -> dict[str, str]:
    """Return what a header says of one channel, in the cells above its column."""
    fields = {}
    for key, row in header.items():
        values = [cell for cell in row[1:] if cell]
        if len(values) == len(columns):
            fields[key] = values[columns.index(column)]
        elif column < len(row) and row[column]:
            fields[key] = row[column]
    return fields


def _unit(column: int, described: dict[int, list[dict[str, str]]]) -> str:
    if column in described:
        return described[column][0].get("Y_Unit_Label", "")
    label = described.get(column + 1, [{}])[0].get("X_Unit_Label", "").casefold()
    return label if label in SECONDS else "s"


def _is_spectrum(fields: dict[str, str]) -> bool:
    is_time = words(fields.get("X_Dimension", "")) in ("time", "")
    return not is_time or fields.get("X_Unit_Label", "").casefold() in HERTZ


def _number(fields: dict[str, str], key: str) -> float:
    seconds = SECONDS.get(fields.get("X_Unit_Label", "").casefold(), 1.0)
    return float(fields.get(key, "0").replace(",", ".")) * seconds


def _step(fields: dict[str, str]) -> float | None:
    """Return Delta_X in seconds. LabVIEW writes 1 when it was told none."""
    step = _number(fields, "Delta_X")
    return step if 0 < step != 1 else None


def _timed(
    channel: Channel,
    cells: NDArray[Any],
    headers: list[dict[str, str]],
    firsts: list[int],
    leading_step: float | None,
) -> Channel:
    """Give a channel the timing of its headers, and of the X values if they are its."""
    step, measured = _step(headers[0]), channel.own_timing()
    if step != leading_step or measured.fs == 1:
        measured = _NO_RATE
    measured = settle_bursts(measured, step and 1 / step)
    if step and (step != leading_step or channel.length < firsts[-1]):
        # A slower channel has fewer samples, and blanks in the rest of each segment.
        is_sample = ~np.isnan(cells)
        firsts = np.concatenate([[0], is_sample.cumsum()])[firsts].tolist()
        channel.read_rows, channel.row = rows_of(cells[np.newaxis, is_sample]), 0
        channel.length = firsts[-1]

    x0_advances = len({fields.get("X0") for fields in headers}) > 1
    segments, error = [], 0.0
    for first, fields in zip(firsts, headers, strict=False):
        # If X0 advances, it counts from the first segment's date.
        dated = headers[0] if x0_advances else fields
        date = find_date(f"{dated.get('Date')} {dated.get('Time')}")
        segments.append(Segment(first, _step(fields), _number(fields, "X0"), date))
        error = max(error, rounding_error(fields.get("X0" if x0_advances else "Time")))
    step_text = headers[0].get("Delta_X", "1").replace(",", ".")
    step_error = rounding_error(step_text) / (float(step_text) or 1)
    stated = segment_timing(segments, channel.length, error, step_error)
    if (stated.start or 0) > 1e9:  # X values may count from 1904, not from the date.
        stated = stated._replace(start=0.0)
    if not stated.fs or measured.refusal:
        stated = measured._replace(start=stated.start, date=stated.date)
    elif measured.fs and not stated.refusal:
        # Delta_X is rounded to six decimals, so the X values are the more exact.
        is_dated = not x0_advances and len({s.date for s in segments}) > 1
        gaps = measured.gaps
        if is_dated:
            gaps = np.vstack([gaps[~np.isin(gaps[:, 0], firsts)], stated.gaps])
        agree = rates_agree(stated.fs, measured.fs, 0.01 + step_error)
        stated = stated._replace(
            fs=measured.fs if agree else None,
            why_unknown=f"its Delta_X gives {stated.fs:g} Hz, but its X values "
            f"{measured.fs:g} Hz",
            gaps=gaps[gaps[:, 0].argsort()],
        )
    elif len(measured.gaps) and not len(stated.gaps):
        stated = stated._replace(gaps=measured.gaps)
    channel.timing = stated
    return channel


def _layout(
    file: BinaryIO,
    spans: list[tuple[int, int]],
    names: list[str],
    separator: str,
    decimal: str | None,
) -> Layout:
    """Describe the rows by the first few of them."""
    lines = itertools.chain.from_iterable(
        (file.seek(start), file.read(min(stop - start, 2**14)).splitlines())[1]
        for start, stop in spans
    )
    filled = itertools.islice((line for line in lines if line.strip(b" \t,")), 8)
    rows = [[c.strip() for c in decode(line).split(separator)] for line in filled]
    row = rows[0] if rows else []
    # A comment on only some rows is left out, as the parser wants rows of one width.
    if "Comment" in names and min(map(len, rows), default=0) == names.index("Comment"):
        row = row[: names.index("Comment")]
    names = names + [""] * (len(row) - len(names))
    kinds = [
        "empty" if name == "Comment" or cell_kind(cell) == "empty" else "number"
        for name, cell in zip(names, row, strict=False)
    ]
    if "number" not in kinds:
        raise ReadError("it holds no rows of numbers.")
    cells = (c for r in rows for c, k in zip(r, kinds, strict=False) if k == "number")
    has_commas = any("," in cell for cell in cells)
    decimal = decimal or ("," if has_commas else ".")
    units = [""] * len(row)
    return Layout(0, 0, separator, decimal, False, kinds, names, units, [], row)


# The NUL bytes are those of UTF-16.
_TITLE = rb"\0?".join(bytes([letter]) for letter in b"LabVIEW Measurement")
FORMAT = Format(
    "lvm", (".lvm",), read, re.compile(rb'[\xef\xbb\xbf\xff\xfe\0\s"]*' + _TITLE)
)
