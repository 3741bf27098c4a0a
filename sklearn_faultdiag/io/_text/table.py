"""Reading text tables with pyarrow, block by block."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from ..._core.validation import FloatArray
from .._channels import MAX_CHANNELS, Channels
from .._clock import unwrap_clock
from .._columns import sort_columns
from .._errors import ReadError
from .._recording import Contents
from .._timebase import combine_timings, stated_timing
from .._words import find_statements
from .cells import CLOCK, cell_kind, decode, is_comment, plain_number, split_line
from .layout import Layout, find_layout, read_head

_BLOCK_BYTES = 2**25
_REPAIR_BYTES = 2**15
_MAX_TRANSPOSED_BYTES = 2**26
_ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(Z|[-+]\d\d:?\d\d)?"
)


def read_table(path: Path, channels: Channels) -> Contents:
    """Read a CSV, TSV or TXT file."""
    with path.open("rb") as opened:
        file = _as_columns(opened)
        layout = find_layout(file, file.seek(0, io.SEEK_END))
        contents = read_columns(file, layout, [(layout.start, layout.stop)], channels)
    rates, speed = find_statements(layout.preamble, layout.separator, layout.decimal)
    timing = combine_timings(stated_timing(rates), contents.timing)
    empty = [
        f"{name} (empty)"
        for name, kind in zip(layout.names, layout.kinds, strict=True)
        if kind == "empty" and not name.isdigit()
    ]
    return contents._replace(
        timing=timing, ignored=contents.ignored + empty, speed=contents.speed or speed
    )


def read_columns(
    file: BinaryIO, layout: Layout, spans: list[tuple[int, int]], channels: Channels
) -> Contents:
    """Read the rows that lie in some spans of bytes, and sort out their columns."""
    parser = _Parser(file, layout)
    blocks = (
        (len(block), values)
        for span in spans
        for offset, block in read_blocks(file, *span)
        for values in parser.parse(block, offset)
    )
    matrix = _join(blocks, sum(stop - start for start, stop in spans))
    names = [layout.names[i] for i in parser.columns]
    units = [layout.units[i] for i in parser.columns]
    for row, column in enumerate(parser.columns):
        if layout.kinds[column] == "clock":
            units[row] = "s"
            if not parser.is_iso[column]:
                unwrap_clock(matrix[row])
    contents = sort_columns(matrix, names, channels, units)
    words = [n for n, k in zip(layout.names, layout.kinds, strict=True) if k == "text"]
    return contents._replace(ignored=contents.ignored + words)


def _as_columns(file: BinaryIO) -> BinaryIO:
    """Transpose a file that has one line for each channel."""
    head = read_head(file)
    if max(head.count(b"\n", -8192), head.count(b"\r", -8192)) > 16:
        return file
    last = max(head.strip().splitlines()[-2:], key=len, default=b"")
    separator = next((s for s in (b"\t", b";", b",") if s in last), None)
    if len(last.split(separator)) <= MAX_CHANNELS + 1:
        return file
    file.seek(0)
    text = file.read(_MAX_TRANSPOSED_BYTES + 1).removeprefix(b"\xef\xbb\xbf")
    lines = [line for line in text.splitlines() if line.strip()]
    if len(text) > _MAX_TRANSPOSED_BYTES or len(lines) > MAX_CHANNELS:
        raise ReadError(
            f"it has over {MAX_CHANNELS} columns. Save it with one row for each sample."
        )
    rows = [line.split(separator) for line in lines if not is_comment(decode(line[:9]))]
    if len(set(map(len, rows))) > 1:
        raise ReadError("it has one line for each channel, and they differ in length.")
    joint = b";" if separator == b";" else b"\t"
    return io.BytesIO(b"\n".join(map(joint.join, zip(*rows, strict=True))))


def read_blocks(
    file: BinaryIO, start: int, stop: int, size: int | None = None
) -> Iterator[tuple[int, memoryview]]:
    """Yield whole lines, about ``size`` bytes at a time, with their offset."""
    while start < stop:
        file.seek(start)
        block = file.read(min(size or _BLOCK_BYTES, stop - start))
        end = len(block)
        if start + end < stop:
            end = 1 + block.rfind(b"\n") or 1 + block.rfind(b"\r", 0, -1)
        if end == 0:
            raise ReadError(f"it is damaged: the line at byte {start:,} has no end.")
        yield start, memoryview(block)[:end]
        start += end


def _join(blocks: Iterable[tuple[int, Any]], n_bytes: int) -> FloatArray:
    """Copy pyarrow's columns into one matrix, sized from the first block."""
    matrix: NDArray[Any] = np.empty((0, 0), np.float32)
    n_rows = 0
    for block_bytes, columns in blocks:
        n_new = sum(map(len, columns[0]))
        guess = n_new * n_bytes // block_bytes
        # As float64, a large table of short numbers would be four times its file.
        is_dense = n_bytes > _BLOCK_BYTES and 4 * guess * len(columns) > n_bytes
        may_narrow = matrix.dtype == np.float32 and (is_dense or n_rows > 0)
        is_narrow = may_narrow and _fit_float32(columns)
        dtype = np.float32 if is_narrow else np.float64
        if n_rows + n_new > matrix.shape[1] or matrix.dtype != dtype:
            # Spare room costs nothing, as its pages are never touched.
            room = guess if block_bytes == n_bytes else guess * 5 // 4
            grown = np.empty((len(columns), max(room, 2 * n_rows + n_new)), dtype)
            if n_rows:
                grown[:, :n_rows] = matrix[:, :n_rows]
            matrix = grown
        for row, pieces in zip(matrix, columns, strict=False):
            if n_new:
                np.concatenate(pieces, out=row[n_rows : n_rows + n_new])
        n_rows += n_new
    if n_rows == 0:
        raise ReadError("it holds no rows of numbers.")
    return matrix[:, :n_rows]


def _fit_float32(columns: list[list[FloatArray]]) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return not any(
            (np.abs(piece - piece.astype(np.float32)) > 0).any()
            for pieces in columns
            for piece in pieces
        )


def _to_floats(array: Any, dtype: type = np.float64) -> FloatArray:
    """View a pyarrow array, with NaN for null. Its own methods import pandas."""
    valid, data = array.buffers()
    values: Any = np.frombuffer(data, dtype, array.offset + len(array))
    values = values if dtype is np.float64 else values / 1e9
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
        values = np.where(bits[: len(values)], values, np.nan)
    return values[array.offset :]


class _Parser:
    """Turns bytes into columns; lines that pyarrow rejects are repaired or refused."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.arrow = import_optional("pyarrow", extra="io", purpose="Reading a table")
        self.csv = import_optional("pyarrow.csv", extra="io", purpose="Reading a table")
        self.file, self.layout = file, layout
        kinds = layout.kinds
        self.columns = [i for i, k in enumerate(kinds) if k in ("number", "clock")]
        first_row = layout.first_row + [""] * len(kinds)
        self.is_iso = {i: _ISO_TIME.fullmatch(first_row[i]) for i in self.columns}
        types = {}
        for i, iso in self.is_iso.items():
            types[str(i)] = self.arrow.float64()
            if iso:
                types[str(i)] = self.arrow.timestamp("ns", "UTC" if iso[1] else None)
            elif kinds[i] == "clock":
                types[str(i)] = self.arrow.string()
        self.names = [str(i) for i in range(len(kinds))]
        self.conversion = self.csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=layout.decimal,
        )

    def parse(self, block: memoryview, offset: int) -> Iterator[list[list[FloatArray]]]:
        """Yield, for one or more parts of the block, the pieces of each column."""
        separator = self.layout.separator
        try:
            yield self._convert(block, separator)
            return
        except self.arrow.ArrowInvalid:
            text = bytes(block)
        if separator == " ":  # Columns aligned with blanks.
            try:
                yield self._convert(_single_blanks(text), " ")
                return
            except self.arrow.ArrowInvalid:
                pass
        if len(text) <= _REPAIR_BYTES:
            yield self._convert(self._repair(text, offset), "\t")
            return
        size = max(_REPAIR_BYTES, len(text) // 16)
        for start, part in read_blocks(io.BytesIO(text), 0, len(text), size):
            yield from self.parse(part, offset + start)

    def _convert(self, text: Any, separator: str) -> list[list[FloatArray]]:
        table = self.csv.read_csv(
            self.arrow.BufferReader(text),
            self.csv.ReadOptions(
                column_names=self.names,
                use_threads=len(text) > 2**17,
                block_size=min(max(len(text) // 4 + 1024, 2**17), 2**20),
            ),
            self.csv.ParseOptions(delimiter=separator),
            self.conversion,
        )
        columns = [
            [self._seconds_or_numbers(chunk) for chunk in column.chunks if len(chunk)]
            for column in table.columns
        ]
        if all(column.null_count for column in table.columns):
            # A row of bare separators is no sample.
            joined = np.array([np.concatenate(pieces) for pieces in columns])
            masks = [column.is_null().cast("float64") for column in table.columns]
            empty = [np.concatenate(list(map(_to_floats, m.chunks))) for m in masks]
            return [[row] for row in joined[:, ~np.all(empty, axis=0)]]
        return columns

    def _seconds_or_numbers(self, array: Any) -> FloatArray:
        if self.arrow.types.is_floating(array.type):
            return _to_floats(array)
        if self.arrow.types.is_timestamp(array.type):
            return _to_floats(array, np.int64)
        import pyarrow.compute as compute

        parts = compute.extract_regex(array, CLOCK)
        if parts.null_count > array.null_count:
            raise self.arrow.ArrowInvalid("Not a time of day.")
        *whole, fraction = parts.flatten()
        hours, minutes, seconds = (
            _to_floats(compute.utf8_lpad(part, 1, "0").cast("float64"))
            for part in whole
        )
        nanoseconds = compute.utf8_slice_codeunits(fraction, 0, 9)
        fraction = _to_floats(compute.utf8_rpad(nanoseconds, 9, "0").cast("float64"))
        return hours % 12 * 3600 + minutes * 60 + seconds + fraction / 1e9

    def _repair(self, text: bytes, offset: int) -> bytes:
        """Rewrite lines as plain tab-separated values, or name the first bad one."""
        layout, repaired = self.layout, [""]
        for line in text.splitlines(keepends=True):
            decoded = decode(line).rstrip("\r\n")
            row = split_line(decoded, layout.separator)
            is_header = decoded in layout.preamble and cell_kind(row[-1]) != "number"
            if any(row) and not is_header and not is_comment(decoded):
                try:
                    repaired.append("\t".join(self._repair_row(row)))
                except ValueError as error:
                    number = self._line_number(offset)
                    raise ReadError(f"line {number:,} {error}") from None
            offset += len(line)
        return "\n".join([*repaired, ""]).encode()

    def _repair_row(self, row: list[str]) -> list[str]:
        layout, width = self.layout, len(self.layout.kinds)
        extra = map(cell_kind, row[width:])
        if len(row) <= self.columns[-1] or "number" in extra:
            raise ReadError(
                f"has {len(row)} field(s) where other rows have {width}: "
                f"{layout.separator.join(row)[:60]!r}. Is the file cut short?"
            )
        cells = [""] * width
        for i in self.columns:
            cell: str | None
            if layout.kinds[i] == "number":
                cell = plain_number(row[i], layout.decimal, layout.decimal_is_sure)
            else:
                pattern = _ISO_TIME if self.is_iso[i] else re.compile(CLOCK)
                cell = row[i] if pattern.fullmatch(row[i]) else None
            if cell is None and cell_kind(row[i]) not in ("empty", "missing"):
                expected = "a time like the first"
                if layout.kinds[i] == "number":
                    expected = f"a number such as -1{layout.decimal}5"
                raise ReadError(
                    f"has {row[i][:40]!r} in column {layout.names[i]!r}, which is not "
                    f"{expected}. Correct it, or empty the cell."
                )
            cells[i] = cell or ("nan" if layout.kinds[i] == "number" else "")
        return cells

    def _line_number(self, offset: int) -> int:
        blocks = read_blocks(self.file, 0, offset)
        return 1 + sum(len(bytes(block).splitlines()) for _, block in blocks)


def _single_blanks(text: bytes) -> bytes:
    """Leave one space between cells, and none at either end of a line."""
    codes = np.frombuffer(text.replace(b"\t", b" ") + b"\n", np.uint8)
    # First each blank before a blank or a line end goes; then each after a line end.
    codes = codes[:-1][(codes[:-1] != 32) | (codes[1:] > 32)]
    return codes.tobytes().replace(b"\n ", b"\n").lstrip(b" ")
