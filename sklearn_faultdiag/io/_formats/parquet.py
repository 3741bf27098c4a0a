"""Parquet tables."""

import contextlib
import json
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .._columns.arrow import to_numpy
from .._columns.table import refuse_long_form, table_channels
from .._contents import Contents, Format, Source
from .._dates import to_local
from .._errors import ReadError, check_size
from .._text.statements import find_start_time, find_statements, find_units
from .._timebase import stated_timing

_SAMPLE_ROWS = 8
_SMALL_BYTES = 2**20


def read(source: Source) -> Contents:
    """Read the columns of numbers and times, and the settings in the metadata."""
    purpose = "Reading a Parquet file"
    types = import_optional("pyarrow", extra="io", purpose=purpose).types
    parquet = import_optional("pyarrow.parquet", extra="io", purpose=purpose)
    file = source.keep_open(parquet.ParquetFile(source.path))
    schema = file.schema_arrow
    tests = types.is_floating, types.is_integer, types.is_temporal, types.is_decimal
    fields = [f for f in schema if any(test(f.type) for test in tests)]
    others = [f.name for f in schema if f not in fields]
    if not fields:
        raise ReadError(f"it holds no column of numbers, only {others}.")
    check_size(8 * file.metadata.num_rows * len(fields), "unpacked")
    if others:
        labels = [f.name for f in schema if not types.is_nested(f.type)]
        for batch in file.iter_batches(_SAMPLE_ROWS, columns=labels):
            cells = [list(map(str, column)) for column in batch.columns]
            refuse_long_form(labels, [name in others for name in labels], cells)
            break
    # In one batch, the row groups are decoded straight into whole columns.
    batches = list(
        file.iter_batches(
            max(1, file.metadata.num_rows),
            columns=[field.name for field in fields],
            use_threads=source.size > _SMALL_BYTES,
        )
    )

    settings = _settings(schema.metadata or {})
    rates, speed = find_statements(settings, "", ".")
    contents = table_channels(
        [_values([batch.column(i) for batch in batches]) for i in range(len(fields))],
        [_name(field) for field in fields],
        [_unit(field) for field in fields],
        stated=stated_timing(rates),
        signal_units=find_units(settings, ","),
    )
    return contents._replace(
        ignored=[*contents.ignored, *others],
        speed=speed,
        start_time=find_start_time(settings),
    )


def _values(chunks: list[Any]) -> NDArray[Any]:
    pieces = [to_numpy(chunk) for chunk in chunks if len(chunk)]
    if not pieces:
        raise ReadError("it holds no samples.")
    values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return to_local(values) if getattr(chunks[0].type, "tz", None) else values


def _name(field: Any) -> str:
    """Name a nameless pandas index, which is a counter unless it holds fractions."""
    if not re.fullmatch(r"__index_level_\d+__", field.name):
        return field.name
    return "time" if str(field.type) in ("double", "float") else "index"


def _unit(field: Any) -> str:
    metadata = {key.lower(): value for key, value in (field.metadata or {}).items()}
    return (metadata.get(b"unit") or metadata.get(b"units") or b"").decode()


def _settings(metadata: dict[bytes, bytes]) -> list[str]:
    """Write the file's keys and values, and those of pandas' attrs, as header lines."""
    pairs = {
        key.decode(errors="replace"): value.decode(errors="replace")
        for key, value in metadata.items()
        if len(value) < 200
    }
    with contextlib.suppress(ValueError, TypeError):
        pairs |= json.loads(metadata.get(b"PANDAS_ATTRS", b"{}"))
    return [f"{key}: {value}" for key, value in pairs.items() if key != "PANDAS_ATTRS"]


FORMAT = Format("parquet", (".parquet", ".parq", ".pq"), read, re.compile(rb"PAR1"))
