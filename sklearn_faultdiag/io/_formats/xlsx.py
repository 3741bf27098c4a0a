"""Excel workbooks. A sheet is laid out by the same rules as a text table."""

import csv
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..._core.imports import import_optional
from .._contents import Contents, Format, Source, TextOptions
from .._errors import ReadError, check_size
from .._text.layout import Layout, NoTableError, find_layout
from .._text.parser import as_columns, read_matrix
from .._text.table import table_contents

_MAX_UNPACKED_BYTES = 10**9
# calamine holds the whole rectangle of a sheet's cells, filled or not.
_BYTES_PER_CELL = 32
_HEAD_ROWS, _TAIL_ROWS = 200, 40
_SHORT_ROWS = 64
_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")


def read(source: Source) -> Contents:
    """Read every visible sheet that holds a table of numbers."""
    calamine = import_optional("python_calamine", extra="io", purpose="Reading XLSX")
    _check_sizes(source.file)
    source.file.seek(0)
    book = source.keep_open(calamine.CalamineWorkbook.from_filelike(source.file))
    titles = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        and sheet.visible == calamine.SheetVisibleEnum.Visible
    ]
    if source.choice and all(wanted in titles for wanted in source.choice):
        titles = list(map(str, source.choice))
    tables, errors = {}, {}
    for title in titles:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False)
        try:
            tables[title] = _read_sheet(rows, source.text)
        except ReadError as error:
            # A short sheet beside others holds notes or settings.
            if len(titles) > 1 and (
                isinstance(error, NoTableError) or len(rows) < _SHORT_ROWS
            ):
                errors[title] = error
            else:
                raise ReadError(f"in sheet {title!r}, {error}") from None
    long = {
        title: table
        for title, table in tables.items()
        if any(channel.length >= _SHORT_ROWS for channel in table.channels)
    }
    if not (tables := long or tables):
        raise ReadError("none of its sheets holds a table of numbers.")
    for title, table in tables.items():
        for channel in table.channels:
            channel.group, channel.location = title, (title, channel.name)
    first = next(iter(tables.values())) if len(tables) == 1 else Contents([])
    return first._replace(
        channels=[channel for table in tables.values() for channel in table.channels],
        ignored=[*first.ignored, *(title for title in titles if title not in tables)],
        unrelated_groups="sheets",
    )


def is_mostly_words(path: Path) -> bool:
    """Tell a small workbook of labels or settings from one of samples."""
    try:
        with zipfile.ZipFile(path) as archive:
            starts = []
            for name in filter(_SHEET_FILE.fullmatch, archive.namelist()):
                with archive.open(name) as sheet:
                    starts.append(sheet.read(2**18))
    except (zipfile.BadZipFile, zlib.error, OSError):
        return False
    return all(
        start.count(b"<row ") < _SHORT_ROWS
        or 2 * len(re.findall(rb't="(?:s|str|inlineStr)"', start))
        >= start.count(b"<c ")
        for start in starts
    )


def _check_sizes(file: BinaryIO) -> None:
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_size(unpacked, "unpacked", _MAX_UNPACKED_BYTES)
        for name in filter(_SHEET_FILE.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                start = sheet.read(4096)
            if corner := re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', start):
                letters = enumerate(reversed(corner[1]))
                width = sum((letter - 64) * 26**i for i, letter in letters)
                check_size(width * int(corner[2]) * _BYTES_PER_CELL, "unpacked")


def _read_sheet(rows: list[list[Any]], options: TextOptions) -> Contents:
    # Cells that hold numbers are written with a point, whatever the locale.
    has_numbers = any(isinstance(c, float) for row in rows[-_TAIL_ROWS:] for c in row)
    options = options._replace(
        delimiter="\t", decimal="." if has_numbers else options.decimal
    )
    if len(rows) > _HEAD_ROWS + _TAIL_ROWS + (options.header_row or 0):
        head = rows[: _HEAD_ROWS + (options.header_row or 0)]
        sample = _as_text(head + rows[-_TAIL_ROWS:])
        layout = find_layout(io.BytesIO(sample), len(sample), options)
        first = sample.count(b"\n", 0, layout.start)
        stop = len(rows) - sample.count(b"\n", layout.stop)
        if (matrix := _numbers(rows[first:stop], layout)) is not None:
            return table_contents(matrix, layout)
    file = as_columns(io.BytesIO(_as_text(rows)), options)
    layout = find_layout(file, file.seek(0, io.SEEK_END), options)
    matrix, _, restarts = read_matrix(file, layout, [(layout.start, layout.stop)])
    return table_contents(matrix, layout, restarts)


def _numbers(rows: list[list[Any]], layout: Layout) -> Any:
    """Return the columns as a matrix, if all their cells are numbers."""
    if "clock" in layout.kinds or layout.decimal != ".":
        return None
    try:
        return np.array([[row[i] for row in rows] for i in layout.columns], float)
    except (ValueError, TypeError):
        return None


def _as_text(rows: Iterable[list[Any]]) -> bytes:
    def cell_text(cell: Any) -> Any:
        if isinstance(cell, str):
            return " ".join(cell.split())
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(itertools.chain(map(cell_text, row), [""]) for row in rows)
    return text.getvalue().encode()


FORMAT = Format("xlsx", (".xlsx", ".xlsm"), read)
