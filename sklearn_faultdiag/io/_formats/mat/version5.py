"""MAT files up to version 7, which SciPy reads. Their variables may be compressed."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._contents import Source
from ..._errors import ReadError, check_size
from ..._variables.variable import HEAD_LENGTH, Variable
from .values import OBJECT_CLASSES, flatten, load_objects, may_be_chosen

_SMALL_BYTES = 2**20
_HEADER_BYTES = 128
# The specification's codes for a compressed element, classes of array, and storage.
_COMPRESSED = 15
_NUMERIC_CLASSES, _OBJECT_CLASS, _COMPLEX_FLAG = range(6, 16), 17, 0x800
_STORAGE = dict(enumerate("- i1 u1 i2 u2 i4 u4 f4 - f8 - - i8 u8".split()))  # noqa: SIM905


class _Element(NamedTuple):
    """A top-level variable: its place in the file, and its size once unpacked."""

    start: int
    stop: int
    is_compressed: bool
    unpacked_bytes: int


class _Description(NamedTuple):
    name: str
    shape: tuple[int, ...] = ()
    dtype: np.dtype[Any] | None = None  # Of real numbers; None for anything else.
    data_start: int = 0


def list_variables(source: Source, header: bytes) -> list[Variable]:
    """List the variables. Large arrays are unpacked only if they are chosen."""
    if 0 in header[:4]:  # Version 4 has no header, no structs and no compression.
        return list(_flatten(source, _load(source.file), 0))
    order = "<" if header[126:] == b"IM" else ">"
    elements = list(_walk(source, order))
    n_large = sum(element.unpacked_bytes > _SMALL_BYTES for element in elements)
    total = sum(element.unpacked_bytes for element in elements)
    # The subsystem holds the values of all tables and other objects.
    (subsystem,) = struct.unpack(f"{order}Q", header[116:124])
    subsystem_bytes = sum(e.unpacked_bytes for e in elements if e.start == subsystem)
    is_compressed = any(element.is_compressed for element in elements)
    needs_all = source.choice is None and n_large < 2 and not is_compressed
    if not subsystem_bytes and (needs_all or total <= _SMALL_BYTES):
        return list(_flatten(source, _load(source.file), 0))

    found = {e: _describe(source, e, order) for e in elements if e.start != subsystem}
    names = [description.name for description in found.values()]
    variables, needed = [], []
    for element, description in found.items():
        is_large = element.unpacked_bytes > _SMALL_BYTES
        if is_large and description.dtype:
            variables.append(_packed(source, header, order, element, description))
        elif not is_large or (
            not description.shape
            and may_be_chosen(description.name, names, source.choice)
        ):
            needed.append(element)
    check_size(sum(element.unpacked_bytes for element in needed), "unpacked")
    for element in needed:
        name = found[element].name
        value = _unpack(source, header, element, name)
        is_wanted = may_be_chosen(name, names, source.choice)
        variables += _flatten(source, {name: value}, subsystem_bytes * is_wanted)
    rank = {name: i for i, name in enumerate(names)}
    return sorted(variables, key=lambda v: rank[v.location[0].partition("(")[0]])


def _load(file: Any, names: list[str] | None = None) -> dict[str, Any]:
    from scipy.io import loadmat

    file.seek(0)
    loaded = loadmat(file, variable_names=names)
    return {name: value for name, value in loaded.items() if not name.startswith("__")}


def _flatten(
    source: Source, loaded: dict[str, Any], subsystem_bytes: int
) -> Iterator[Variable]:
    for name, value in loaded.items():
        if subsystem_bytes and _holds_objects(value):
            check_size(subsystem_bytes, "unpacked")
            yield from load_objects(source, [name])
        else:
            yield from flatten((name,), value)


def _holds_objects(value: Any) -> bool:
    if not isinstance(value, np.ndarray) or not value.dtype.hasobject:
        return False
    if type(value).__name__ == "MatlabOpaque":
        class_name = value.ravel()[0][-2]
        return np.bytes_(class_name) in OBJECT_CLASSES
    fields = [value[field] for field in value.dtype.names or ()] or [value]
    return any(_holds_objects(item) for field in fields for item in field.flat)


def _walk(source: Source, order: str) -> Iterator[_Element]:
    start = _HEADER_BYTES
    while start < source.size:
        source.file.seek(start)
        kind, size = struct.unpack(f"{order}II", source.file.read(8))
        element = _Element(start, start + 8 + size, kind == _COMPRESSED, size)
        if element.stop > source.size or size == 0:
            raise ReadError("it is damaged or cut short: a variable is incomplete.")
        if element.is_compressed:
            (size,) = struct.unpack(f"{order}4xI", _first_bytes(source, element, 8))
            element = element._replace(unpacked_bytes=size)
        yield element
        start = element.stop


def _first_bytes(source: Source, element: _Element, count: int) -> bytes:
    """Unpack no more than the start of a variable."""
    if not element.is_compressed:
        source.file.seek(element.start)
        return source.file.read(min(count, element.stop - element.start))
    source.file.seek(element.start + 8)
    packed = source.file.read(min(2 * count + 1024, element.stop - element.start - 8))
    return zlib.decompressobj().decompress(packed, count)


def _describe(source: Source, element: _Element, order: str) -> _Description:
    """Read a variable's name and, if it is an array of numbers, its shape and type."""
    start, position = _first_bytes(source, element, 4096), 8

    def next_field() -> tuple[int, int, int]:
        nonlocal position
        kind, size = struct.unpack_from(f"{order}II", start, position)
        if kind >> 16:  # Up to four bytes of data lie within the tag itself.
            position += 8
            return kind & 0xFFFF, position - 4, position - 4 + (kind >> 16)
        first, position = position + 8, position + 8 + -(-size // 8) * 8
        return kind, first, first + size

    (flags,) = struct.unpack_from(f"{order}I", start, next_field()[1])
    shape: tuple[int, ...] = ()
    if flags & 0xFF != _OBJECT_CLASS:
        sizes = np.frombuffer(start[slice(*next_field()[1:])], f"{order}i4")
        shape = tuple(sizes.tolist())
    name = start[slice(*next_field()[1:])].decode("latin-1")
    if flags & 0xFF not in _NUMERIC_CLASSES:
        return _Description(name)
    if flags & _COMPLEX_FLAG or not math.prod(shape):
        return _Description(name, shape)
    storage, data_start, _ = next_field()
    return _Description(name, shape, np.dtype(order + _STORAGE[storage]), data_start)


def _packed(
    source: Source, header: bytes, order: str, element: _Element, found: _Description
) -> Variable:
    dtype = np.dtype(found.dtype)

    def head() -> NDArray[Any]:
        count = found.data_start + HEAD_LENGTH * dtype.itemsize
        start = _first_bytes(source, element, count)
        return np.frombuffer(start, dtype, HEAD_LENGTH, found.data_start)

    def load() -> NDArray[Any]:
        return _unpack(source, header, element, found.name)

    return Variable(found.name, (found.name,), found.shape, dtype, load, head)


def _unpack(source: Source, header: bytes, element: _Element, name: str) -> Any:
    """Load one variable. SciPy would unpack the start of each that it passes."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate variable name")
        if element.is_compressed or element.unpacked_bytes <= _SMALL_BYTES:
            source.file.seek(element.start)
            alone = header + source.file.read(element.stop - element.start)
            return next(iter(_load(io.BytesIO(alone)).values()), None)
        return _load(source.file, [name])[name]
