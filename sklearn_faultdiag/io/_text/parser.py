"""Reading text tables with pyarrow, block by block."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from ..._core.validation import FloatArray
from .._choosing import MAX_CHANNELS
from .._columns.arrow import to_numpy
from .._columns.clock import unwrap_clock
from .._contents import TextOptions
from .._errors import ReadError
from .cells import CLOCK, cell_kind, decode, is_comment, plain_number, split_line
from .layout import Layout, read_head
from .statements import find_statements

_BLOCK_BYTES = 2**25
_REPAIR_BYTES = 2**15
_MAX_NOTE_LINES = 20
_MAX_TRANSPOSED_BYTES = 2**26
_ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?(Z|[-+]\d\d:?\d\d)?"
)


def read_matrix(
    file: BinaryIO, layout: Layout, spans: list[tuple[int, int]]
) -> tuple[NDArray[Any], list[int]]:
    """Read `layout.columns` from the rows in some spans of bytes.

    Returns an array of shape (n_columns, n_rows), with clocks in seconds, and the
    number of rows in each span.
    """
    parser = _Parser(file, layout)
    n_rows = [0] * len(spans)

    def blocks() -> Iterator[tuple[int, Any]]:
        for i, span in enumerate(spans):
            for offset, block in read_blocks(file, *span):
                for columns in parser.parse(block, offset):
                    n_rows[i] += sum(map(len, columns[0]))
                    yield len(block), columns

    matrix = _join(blocks(), sum(stop - start for start, stop in spans))
    for row, column in enumerate(parser.columns):
        if layout.kinds[column] == "clock" and not parser.is_iso[column]:
            unwrap_clock(matrix[row])
    return matrix, n_rows


def as_columns(file: BinaryIO, options: TextOptions) -> BinaryIO:
    """Transpose a file that has one line for each channel."""
    head = read_head(file)
    if max(head.count(b"\n", -8192), head.count(b"\r", -8192)) > 16:
        return file
    last = max(head.strip().splitlines()[-2:], key=len, default=b"")
    known = (options.delimiter or "\t;,").replace(" ", "").encode()
    separator = next((bytes([s]) for s in known if s in last), None)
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
    joint = (options.delimiter or (";" if separator == b";" else "\t")).encode()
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


class _Parser:
    """Turns bytes into columns; lines that pyarrow rejects are repaired or refused."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.arrow = import_optional("pyarrow", extra="io", purpose="Reading a table")
        self.csv = import_optional("pyarrow.csv", extra="io", purpose="Reading a table")
        self.file, self.layout = file, layout
        self.rates: set[float] = set()
        kinds = layout.kinds
        self.columns = layout.columns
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
        if table.num_rows < _count_quoted_lines(text):
            raise self.arrow.ArrowInvalid("A quote swallowed the lines after it.")
        columns = [
            [self._seconds_or_numbers(chunk) for chunk in column.chunks if len(chunk)]
            for column in table.columns
        ]
        if all(column.null_count for column in table.columns):
            # A row of bare separators is no sample.
            joined = np.array([np.concatenate(pieces) for pieces in columns])
            masks = [column.is_null().cast("float64") for column in table.columns]
            empty = [np.concatenate(list(map(to_numpy, m.chunks))) for m in masks]
            return [[row] for row in joined[:, ~np.all(empty, axis=0)]]
        return columns

    def _seconds_or_numbers(self, array: Any) -> FloatArray:
        if self.arrow.types.is_floating(array.type):
            return to_numpy(array)
        if self.arrow.types.is_timestamp(array.type):
            return _unix_seconds(to_numpy(array))
        import pyarrow.compute as compute

        parts = compute.extract_regex(array, CLOCK)
        if parts.null_count > array.null_count:
            raise self.arrow.ArrowInvalid("Not a time of day.")
        *whole, fraction = parts.flatten()
        hours, minutes, seconds = (
            to_numpy(compute.utf8_lpad(part, 1, "0").cast("float64")) for part in whole
        )
        nanoseconds = compute.utf8_slice_codeunits(fraction, 0, 9)
        fraction = to_numpy(compute.utf8_rpad(nanoseconds, 9, "0").cast("float64"))
        return hours % 12 * 3600 + minutes * 60 + seconds + fraction / 1e9

    def _repair(self, text: bytes, offset: int) -> bytes:
        """Rewrite lines as plain tab-separated values, or name the first bad one."""
        layout, repaired = self.layout, [""]
        lines = text.splitlines(keepends=True)
        while lines:
            line = self._take_record(lines)
            decoded = " ".join(decode(line).splitlines())
            row = split_line(decoded, layout.separator)
            is_header = decoded in layout.preamble and cell_kind(row[-1]) != "number"
            try:
                if is_comment(decoded):
                    self._check_comment(decoded)
                elif any(row) and not is_header:
                    repaired.append("\t".join(self._repair_row(row)))
            except ReadError as error:
                raise ReadError(f"line {self._line_number(offset):,} {error}") from None
            offset += len(line)
        return "\n".join([*repaired, ""]).encode()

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
        if len(row) <= self.columns[-1] or has_more:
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
                    f"has {row[i][:40]!r} in column {layout.names[i] or str(i)!r}, "
                    f"which is not {expected}. Correct it, or empty the cell."
                )
            cells[i] = cell or ("nan" if layout.kinds[i] == "number" else "")
        return cells

    def _line_number(self, offset: int) -> int:
        blocks = read_blocks(self.file, 0, offset)
        return 1 + sum(len(bytes(block).splitlines()) for _, block in blocks)


def _unix_seconds(times: NDArray[Any]) -> FloatArray:
    return np.where(np.isnat(times), np.nan, times.view(np.int64) / 1e9)


def _count_quoted_lines(text: bytes | memoryview) -> int:
    """Count the lines that are not empty, if any of them holds a quote."""
    whole: Any = text.obj if isinstance(text, memoryview) else text
    if whole.find(b'"', 0, len(text)) < 0:
        return 0
    codes = np.frombuffer(text, np.uint8)
    is_end = (codes == ord("\n")) | (codes == ord("\r"))
    return int(np.count_nonzero(is_end[:-1] > is_end[1:])) + (not is_end[0])


def _single_blanks(text: bytes) -> bytes:
    """Leave one space between cells, and none at either end of a line."""
    codes = np.frombuffer(text.replace(b"\t", b" ") + b"\n", np.uint8)
    # First each blank before a blank or a line end goes; then each after a line end.
    codes = codes[:-1][(codes[:-1] != 32) | (codes[1:] > 32)]
    return codes.tobytes().replace(b"\n ", b"\n").lstrip(b" ")
