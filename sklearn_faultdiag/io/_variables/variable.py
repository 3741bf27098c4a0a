"""A named array in a file, which may not have been unpacked yet."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._choosing import MAX_CHANNELS
from .._contents import Location, RowReader, Timing
from .._errors import check_size

# So many values tell a clock from a signal.
HEAD_LENGTH = 2**14


@dataclass(slots=True, eq=False)
class Variable:
    """An array or a table, with whatever its format says about it."""

    name: str
    location: Location
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    # Returns the array or, for a table, a list of its columns.
    load: Callable[[], Any]
    # Returns the first `HEAD_LENGTH` values of a vector, if that is cheaper.
    head: Callable[[], NDArray[Any]] | None = None
    unit: str = ""
    timing: Timing | None = None
    group: str = ""
    columns: list[str] | None = None
    column_units: list[str] | None = None
    # A reader that it shares with other vectors, and its row there.
    rows: tuple[RowReader, int] | None = None
    # An attribute describes what it is attached to, and is never a signal itself.
    is_attribute: bool = False
    size: int = field(init=False)
    length: int = field(init=False)  # Of its channels; 0 if it cannot hold any.
    _values: Any = None

    def __post_init__(self) -> None:
        self.size = math.prod(self.shape)
        is_numbers = self.dtype.kind in "biufmM" or self.dtype.names
        self.length = n_samples(self.shape) if is_numbers else 0

    @property
    def n_channels(self) -> int:
        return self.size // self.length

    @property
    def unpacked_bytes(self) -> int:
        return self.size * self.dtype.itemsize

    def values(self) -> Any:
        """Unpack it, once."""
        if self._values is None:
            check_size(self.unpacked_bytes, "unpacked")
            self._values = self.load()
        return self._values


def in_memory(name: str, location: Location, array: NDArray[Any]) -> Variable:
    return Variable(name, location, array.shape, array.dtype, lambda: array)


def table_variable(
    name: str,
    location: Location,
    columns: list[NDArray[Any]],
    names: list[str],
    units: Sequence[str],
) -> Variable:
    """Hold the columns of numbers and times of a table."""
    kept = [i for i, column in enumerate(columns) if column.dtype.kind in "biufmM"]
    if not kept:
        return in_memory(name, location, np.empty((), object))
    numbers = [columns[i] for i in kept]
    shape = len(numbers[0]), len(kept)
    variable = Variable(name, location, shape, np.dtype(float), lambda: numbers)
    variable.length = len(numbers[0])
    variable.columns = [names[i] for i in kept]
    variable.column_units = [units[i] for i in kept]
    return variable


def fields_as_columns(array: NDArray[Any]) -> tuple[list[NDArray[Any]], list[str]]:
    """Return the numbers and times of a structured array, and their names."""
    columns, names = [], []
    for name in array.dtype.names or ():
        if array[name].dtype.kind in "biufmM" and array.size:
            rows = array[name].reshape(array.size, -1).T
            columns += list(rows)
            names += [name] if len(rows) == 1 else column_names(name, len(rows))
    return columns, names


def column_names(name: str, n_columns: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(n_columns)]


@functools.lru_cache(maxsize=1024)
def n_samples(shape: tuple[int, ...]) -> int:
    """Return the length of the longer axis, or 0 if the shape cannot be signals."""
    axes = sorted(n for n in shape if n != 1)
    is_signals = 1 <= len(axes) <= 2 and 0 < math.prod(axes[:-1]) <= MAX_CHANNELS
    return axes[-1] if is_signals else 0


def as_rows(array: NDArray[Any]) -> NDArray[Any]:
    """Make time, the longer axis, the last."""
    matrix = array.squeeze()
    if matrix.ndim < 2:
        return matrix.reshape(1, -1)
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def as_text(array: NDArray[Any]) -> list[str]:
    """Return the strings of an array; none if it holds anything else."""
    items = np.ravel(array).tolist()
    if not all(isinstance(item, str | bytes) for item in items):
        return []
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else item).strip()
        for item in items
    ]


def describe(array: Any) -> str:
    """Give the shape and type of an array or a variable, for a message."""
    if array.dtype.kind not in "biufc":
        return "no numbers"
    shape = " x ".join(f"{n:,}" for n in array.shape if n != 1) or "1"
    return f"{shape} {array.dtype.name}"
