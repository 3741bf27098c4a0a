"""NumPy's files of one array."""

import re

import numpy as np

from .._choosing import MAX_CHANNELS
from .._columns.table import table_channels
from .._contents import Contents, Format, Source
from .._errors import ReadError
from .._variables.variable import as_rows, describe, fields_as_columns, n_samples


def read(source: Source) -> Contents:
    """Read a vector, a matrix or a structured array."""
    array = np.lib.format.read_array(source.file, allow_pickle=False)
    if array.dtype.names:
        return table_channels(*fields_as_columns(array))
    if array.dtype.kind not in "biuf" or not n_samples(array.shape):
        raise ReadError(
            f"it holds {describe(array)}, not a real vector or a matrix of at most "
            f"{MAX_CHANNELS} channels."
        )
    matrix = as_rows(array)
    return table_channels(matrix, [""] * len(matrix))


FORMAT = Format("npy", (".npy",), read, re.compile(rb"\x93NUMPY"))
