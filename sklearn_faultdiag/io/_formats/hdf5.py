"""Plain HDF5 files: data sets in groups, described by their attributes."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .._contents import Contents, Format, Location, Source
from .._variables.channels import variable_channels
from .._variables.variable import HEAD_LENGTH, Variable, as_text, in_memory
from .._words import words

_COLUMN_NAMES = re.compile(r"(?:channel|column) ?(?:name|label)?s|names|labels")


def open_hdf5(source: Source, purpose: str) -> Any:
    """Open a file for as long as its channels may be read."""
    h5py = import_optional("h5py", extra="io", purpose=purpose)
    return source.keep_open(h5py.File(source.path, "r"))


def data_set_variable(name: str, location: Location, data_set: Any) -> Variable:
    """Describe a data set without unpacking it."""
    shape = data_set.shape

    def head() -> NDArray[Any]:
        return np.ravel(data_set[(slice(HEAD_LENGTH),) * len(shape)])

    return Variable(name, location, shape, data_set.dtype, lambda: data_set[()], head)


def read(source: Source) -> Contents:
    """List the data sets, with the attributes as settings of what they describe."""
    root = open_hdf5(source, "Reading an HDF5 file")
    return variable_channels(list(_walk((), root, {root.id})), source.choice)


def _walk(location: Location, node: Any, seen: set[Any]) -> Iterator[Variable]:
    name = "/".join(location)
    attributes = dict(_attributes(node))
    for key, value in attributes.items():
        setting = in_memory(f"{name}@{key}", (*location, key), value)
        setting.is_attribute = True
        yield setting
    if hasattr(node, "keys"):
        for key in node:
            # Links may dangle, go in circles or lead to other files.
            if type(node.get(key, getlink=True)).__name__ != "HardLink":
                continue
            if (child := node[key]).id not in seen:
                seen.add(child.id)
                yield from _walk((*location, key), child, seen)
    elif getattr(node, "shape", None) is not None:
        yield _described(data_set_variable(name, location, node), attributes)


def _attributes(node: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    for key in node.attrs:
        try:
            yield key, np.asarray(node.attrs[key])
        except (OSError, TypeError):  # A type that NumPy has no match for.
            continue


def _described(variable: Variable, attributes: dict[str, NDArray[Any]]) -> Variable:
    """Apply the attributes that name a data set's columns or scale its values."""
    for key, value in attributes.items():
        names = as_text(value) if _COLUMN_NAMES.fullmatch(words(key)) else []
        if len(variable.shape) == 2 and len(names) == min(variable.shape):
            variable.columns = names
    # netCDF, and those who follow its conventions, pack values as integers.
    if {"scale_factor", "add_offset"} & set(attributes):
        scale = float(attributes.get("scale_factor", np.ones(())).item())
        offset = float(attributes.get("add_offset", np.zeros(())).item())
        fill, load = attributes.get("_FillValue", np.nan), variable.load

        def unpack() -> NDArray[Any]:
            packed = load()
            return np.where(packed == fill, np.nan, packed * scale + offset)

        variable.load, variable.dtype = unpack, np.dtype(float)
    return variable


FORMAT = Format("hdf5", (".h5", ".hdf5", ".hdf"), read, re.compile(rb"\x89HDF\r\n"))
