"""Reading text tables with pyarrow, block by block."""

import io
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from ..._core.validation import FloatArray
from .._choosing import MAX_CHANNELS
from .._columns.arrow import to_numpy
from .._columns.clock import unwrap_clock
from .._contents import TextOptions
from .._errors import ReadError
from .cells import CLOCK, ISO_TIME, decode, is_comment
from .layout import Layout, read_head
from .repair import MAX_EMPTY_ROWS, Repairer

_BLOCK_BYTES = 2**25
_REPAIR_BYTES = 2**15
# From this size on, the compiled parser repays loading it. Its blocks fit in the cache.
_COMPILED_BYTES, _COMPILED_BLOCK_BYTES = 2**24, 2**20
_MAX_TRANSPOSED_BYTES = 2**26
# The commonest of the spellings that `plain_number` and `cell_kind` accept.
_SPELLINGS = dict.fromkeys(["#N/A", "N/A", "n/a", "NA", "#DIV/0!", "null"], "nan")
_SPELLINGS |= {"\N{INFINITY}": "inf", " sec": "", "+ ": "+", "- ": "-"}


class Rows(NamedTuple):
    """The numbers of a table."""

    matrix: NDArray[Any]  # Of shape (n_columns, n_rows), with clocks in seconds.
    n_rows: list[int]  # In each span of bytes.
    restarts: list[int]  # The rows that follow a repeated header or several empty rows.


def read_matrix(file: BinaryIO, layout: Layout, spans: list[tuple[int, int]]) -> Rows:
    """Read `layout.columns` from the rows in some spans of bytes."""
    parser = _Parser(file, layout)
    n_rows = [0] * len(spans)

    def blocks() -> Iterator[tuple[int, Any]]:
        for i, span in enumerate(spans):
            for n_bytes, columns in parser.parse_span(*span):
                n_new = sum(map(len, columns[0]))
                n_rows[i] += n_new
                parser.n_rows += n_new
                yield n_bytes, columns

    matrix = _join(blocks(), sum(stop - start for start, stop in spans))
    for row, column in enumerate(parser.columns):
        if layout.kinds[column] == "clock" and not parser.is_iso[column]:
            unwrap_clock(matrix[row])
    return Rows(matrix, n_rows, sorted(parser.repairer.restarts - {0, parser.n_rows}))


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
        self.repairer, self.n_rows = Repairer(file, layout), 0
        kinds = layout.kinds
        self.columns = layout.columns
        first_row = layout.first_row + [""] * len(kinds)
        self.is_iso = {i: ISO_TIME.fullmatch(first_row[i]) for i in self.columns}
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

    def parse_span(self, start: int, stop: int) -> Iterator[tuple[int, Any]]:
        """Yield the size of each block of bytes, with the pieces of its columns."""
        blocks: Iterable[tuple[int, memoryview, Any]]
        if stop - start < _COMPILED_BYTES or "clock" in self.layout.kinds:
            blocks = ((*block, None) for block in read_blocks(self.file, start, stop))
        else:
            from .plain_rows import parse_blocks

            small = read_blocks(self.file, start, stop, _COMPILED_BLOCK_BYTES)
            blocks = parse_blocks(small, self.layout)
        for offset, block, plain in blocks:
            if plain is None:
                yield from ((len(block), part) for part in self.parse(block, offset))
            else:
                yield len(block), [[column] for column in plain]

    def parse(self, block: memoryview, offset: int) -> Iterator[list[list[FloatArray]]]:
        """Yield, for one or more parts of the block, the pieces of each column."""
        separator = self.layout.separator
        try:
            yield self._convert(block, separator)
            return
        except self.arrow.ArrowInvalid:
            text = bytes(block)
        # Rewriting the whole block is a hundred times as fast as repairing its lines.
        plain = _single_blanks(text) if separator == " " else text
        for spelling, replacement in _SPELLINGS.items():
            plain = plain.replace(spelling.encode(), replacement.encode())
        if plain != text:
            try:
                yield self._convert(plain, separator)
                return
            except self.arrow.ArrowInvalid:
                pass
        if len(text) <= _REPAIR_BYTES:
            yield self._convert(self.repairer.repair(text, offset, self.n_rows), "\t")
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
            # In a table of one column, an empty line is an empty cell.
            self.csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=len(self.names) > 1
            ),
            self.conversion,
        )
        if table.num_rows < _count_quoted_lines(text):
            raise self.arrow.ArrowInvalid("A quote swallowed the lines after it.")
        columns = [
            [self._seconds_or_numbers(chunk) for chunk in column.chunks if len(chunk)]
            for column in table.columns
        ]
        if all(column.null_count for column in table.columns):
            # A row of bare separators is no sample, but several are a dropout.
            joined = np.array([np.concatenate(pieces) for pieces in columns])
            masks = [column.is_null().cast("float64") for column in table.columns]
            empty = [np.concatenate(list(map(to_numpy, m.chunks))) for m in masks]
            kept = np.flatnonzero(~np.all(empty, axis=0))
            n_skipped = np.diff(kept, prepend=-1, append=table.num_rows) - 1
            after = self.n_rows + np.flatnonzero(n_skipped > MAX_EMPTY_ROWS)
            self.repairer.restarts.update(after.tolist())
            return [[row] for row in joined[:, kept]]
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
