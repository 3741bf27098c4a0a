"""From MATLAB's structs, cells and objects to a flat list of variables."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...._core.imports import import_optional
from ..._contents import Choice, Location, Source
from ..._variables.variable import Variable, in_memory, table_variable

# Classes whose values lie in the file's subsystem, which only mat-io can decode.
OBJECT_CLASSES = (b"table", b"timetable", b"duration", b"datetime")


def flatten(location: Location, value: Any) -> Iterator[Variable]:
    """Yield the arrays and tables within a value, as SciPy or mat-io loaded it."""
    name = ".".join(location)
    if hasattr(value, "columns"):
        yield _table(name, location, value)
    elif not isinstance(value, np.ndarray) or type(value).__name__ == "MatlabOpaque":
        yield in_memory(name, location, np.empty((), object))
    elif value.dtype.names:
        for place, struct in elements(location, value.ravel("F")):
            for field in value.dtype.names:
                yield from flatten((*place, field), struct[field])
    elif value.dtype != object:
        yield in_memory(name, location, value)
    elif value.size and all(_is_text(cell) for cell in value.flat):
        texts = ["".join(cell.flat) for cell in value.ravel("F")]
        yield in_memory(name, location, np.array(texts))
    else:
        for place, cell in elements(location, value.ravel("F")):
            yield from flatten(place, cell)


def elements(location: Location, items: Any) -> Iterator[tuple[Location, Any]]:
    """Locate the elements of a cell or struct array, counting from 1."""
    for i, item in enumerate(items, 1):
        own = location[-1] if len(items) == 1 else f"{location[-1]}({i})"
        yield (*location[:-1], own), item


def _is_text(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind == "U"


def _table(name: str, location: Location, frame: Any) -> Variable:
    names = list(map(str, frame.columns))
    units = frame.attrs.get("VariableUnits") or frame.attrs.get("varUnits") or []
    if len(units) != len(names):  # A variable of several columns was split.
        stems = [re.sub(r"_\d+$", "", column) for column in names]
        by_stem = dict(zip(dict.fromkeys(stems), units, strict=False))
        units = [by_stem[s] if len(by_stem) == len(set(stems)) else "" for s in stems]
    columns = [np.asarray(frame.iloc[:, i]) for i in range(len(names))]
    if frame.index.dtype.kind in "mM":
        columns.insert(0, frame.index.values)
        names, units = [str(frame.index.name or "Time"), *names], ["", *units]
    return table_variable(name, location, columns, names, units)


def load_objects(source: Source, names: list[str]) -> Iterator[Variable]:
    """Load the top-level variables that are, or hold, tables and times."""
    matio = import_optional("matio", extra="io", purpose="Reading a MATLAB table")
    # It warns of rounding to nanoseconds, and of classes that it leaves undecoded.
    with warnings.catch_warnings(action="ignore"):
        loaded = matio.load_from_mat(
            source.path, variable_names=names, add_table_attrs=True
        )
    for name in names:
        yield from flatten((name,), loaded.get(name))


def may_be_chosen(name: str, names: list[str], choice: Choice) -> bool:
    """Tell whether a top-level variable matters, given the channels asked for."""
    if choice is None:
        return True
    tops = {re.split(r"[.(\[{/]", str(wanted))[0] for wanted in choice}
    return name in tops or not tops <= set(names)
