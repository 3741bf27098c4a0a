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
    from h5py import h5s

    # h5py's own indexing and properties take longer than reading a small data set.
    shape, dtype = data_set.id.shape, data_set.id.dtype

    def load() -> NDArray[Any]:
        if dtype.kind not in "iuf":
            return np.asarray(data_set[()])
        data_set.id.read(h5s.ALL, h5s.ALL, values := np.empty(shape, dtype))
        return values

    def head() -> NDArray[Any]:
        return np.ravel(data_set[(slice(HEAD_LENGTH),) * len(shape)])

    return Variable(name, location, (0,) if shape is None else shape, dtype, load, head)


def read(source: Source) -> Contents:
    """List the data sets, with the attributes as settings of what they describe."""
    root = open_hdf5(source, "Reading an HDF5 file")
    return variable_channels(list(_walk((), root, set())), source.choice)


def _walk(location: Location, node: Any, above: set[Any]) -> Iterator[Variable]:
    from h5py import Dataset, Group, h5a, h5l

    name = "/".join(location)
    attributes = dict(_attributes(node)) if h5a.get_num_attrs(node.id) else {}
    for key, value in attributes.items():
        setting = in_memory(f"{name}@{key}", (*location, key), value)
        setting.is_attribute = True
        yield setting
    if isinstance(node, Group) and node.id not in above:
        for key in node.id:
            # Other links may dangle or lead to other files.
            if node.id.links.get_info(key).type == h5l.TYPE_HARD:
                inner = (*location, key.decode(errors="replace"))
                yield from _walk(inner, node[key], above | {node.id})
    elif isinstance(node, Dataset):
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
