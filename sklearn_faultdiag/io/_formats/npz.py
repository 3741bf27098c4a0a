"""NumPy's archives of named arrays."""

import math
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._contents import Contents, Format, Source
from .._variables.channels import variable_channels
from .._variables.variable import HEAD_LENGTH, Variable, in_memory

_SMALL_BYTES = 2**20


def read(source: Source) -> Contents:
    """List the arrays. Large ones are unpacked only if they are chosen."""
    archive = source.keep_open(zipfile.ZipFile(source.file))
    members = [m for m in archive.infolist() if m.filename.endswith(".npy")]
    is_small = sum(member.file_size for member in members) <= 16 * _SMALL_BYTES
    variables = [_variable(archive, member, is_small=is_small) for member in members]
    return variable_channels(variables, source.choice)


def _variable(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, *, is_small: bool
) -> Variable:
    name = member.filename.removesuffix(".npy")

    def load() -> NDArray[Any]:
        with archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    if is_small:
        try:
            return in_memory(name, (name,), load())
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
    with archive.open(member) as file:
        is_short = np.lib.format.read_magic(file) == (1, 0)
        read_header = getattr(np.lib.format, f"read_array_header_{2 - is_short}_0")
        shape, _, dtype = read_header(file)
        if dtype.hasobject:  # Loading it could run code.
            return in_memory(name, (name,), np.empty((), object))
        n_bytes = min(HEAD_LENGTH, math.prod(shape)) * dtype.itemsize
        head = (
            np.frombuffer(file.read(n_bytes), dtype) if dtype.kind in "biuf" else None
        )
    get_head = None if head is None else lambda: head
    return Variable(name, (name,), shape, dtype, load, get_head)


FORMAT = Format("npz", (".npz",), read)
