"""MAT files of version 7.3: HDF5 files, with MATLAB's classes as attributes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._contents import Location, Source
from ..._errors import check_size
from ..._variables.variable import Variable, in_memory
from ..hdf5 import data_set_variable, open_hdf5
from .values import OBJECT_CLASSES, elements, load_objects, may_be_chosen

_NUMBERS = (b"double", b"single", b"int", b"uint", b"logical")
_MAX_TEXT_LENGTH = 4096
_MAX_CELLS = 10**6


def list_variables(source: Source, header: bytes) -> list[Variable]:
    """List the variables. None is unpacked until it is chosen."""
    root = open_hdf5(source, "Reading a MATLAB 7.3 file")
    names = [name for name in root if not name.startswith("#")]
    variables: list[Variable] = []
    for name in names:
        found = list(_flatten((name,), root[name], root))
        if None not in found:
            variables += filter(None, found)
        elif may_be_chosen(name, names, source.choice):
            # The values of all objects lie among the references, and load together.
            sizes = (getattr(node, "nbytes", 0) for node in root["#refs#"].values())
            check_size(sum(sizes), "unpacked")
            variables += load_objects(source, [name])
    return variables


def _flatten(location: Location, node: Any, root: Any) -> Iterator[Variable | None]:
    """Yield the arrays within a node, and None for each table or other object."""
    name = ".".join(location)
    if hasattr(node, "keys"):
        if "MATLAB_sparse" not in node.attrs:
            yield from _flatten_struct(location, node, root)
        return
    variable = data_set_variable(name, location, node)
    if variable.dtype.kind == "f":  # h5py is slow to give attributes.
        yield variable
        return
    kind = _matlab_class(node) or b"int"
    if "MATLAB_empty" in node.attrs:
        return
    if kind in OBJECT_CLASSES:
        yield None
    elif variable.dtype.kind == "O" and node.size <= _MAX_CELLS:
        # HDF5 holds the transpose, so its own order runs down MATLAB's columns.
        cells = [root[reference] for reference in node[()].flat]
        if all(_matlab_class(cell) == b"char" for cell in cells):
            texts = ["".join(_lines(cell)) for cell in cells]
            yield in_memory(name, location, np.array(texts))
        else:
            for place, cell in elements(location, cells):
                yield from _flatten(place, cell, root)
    elif kind == b"char":
        yield in_memory(name, location, np.array(_lines(node)))
    elif kind.startswith(_NUMBERS) and not variable.dtype.names:
        yield variable
    else:
        yield in_memory(name, location, np.empty((), object))


def _flatten_struct(
    location: Location, group: Any, root: Any
) -> Iterator[Variable | None]:
    fields = dict(group.items())
    # In an array of structs, each field is a classless array of references.
    if not fields or not all(
        getattr(field, "dtype", None) == np.dtype(object) and not _matlab_class(field)
        for field in fields.values()
    ):
        for key, field in fields.items():
            yield from _flatten((*location, key), field, root)
        return
    structs = list(zip(*(field[()].flat for field in fields.values()), strict=True))
    for place, references in elements(location, structs):
        for key, reference in zip(fields, references, strict=True):
            yield from _flatten((*place, key), root[reference], root)


def _matlab_class(node: Any) -> bytes:
    return np.bytes_(node.attrs.get("MATLAB_class", ""))


def _lines(node: Any) -> list[str]:
    """Return the rows of a character array."""
    if "MATLAB_empty" in node.attrs or node.size > _MAX_TEXT_LENGTH:
        return [""]
    rows = np.atleast_2d(node[()].T).astype("<u2")
    return [row.tobytes().decode("utf-16-le", "replace") for row in rows]
