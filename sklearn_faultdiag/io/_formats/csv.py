"""Text tables, with any delimiter and under any extension."""

import io

from .._contents import Contents, Format, Source
from .._text.encoding import as_utf8
from .._text.layout import find_layout
from .._text.parser import as_columns, read_matrix
from .._text.table import table_contents


def read(source: Source) -> Contents:
    """Read a table with pyarrow, once its layout is known."""
    file = source.keep_open(as_utf8(source.file, source.text.encoding))
    file = as_columns(file, source.text)
    layout = find_layout(file, file.seek(0, io.SEEK_END), source.text)
    matrix, _, restarts = read_matrix(file, layout, [(layout.start, layout.stop)])
    return table_contents(matrix, layout, restarts)


FORMAT = Format("csv", (".csv", ".tsv", ".txt", ".dat", ".asc"), read)
