"""Reading files of named arrays: MATLAB, NPZ and NPY."""

import functools
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .. import _words
from .._channels import (
    HOW_TO_CHOOSE,
    MAX_CHANNELS,
    Channels,
    choose,
    list_names,
    stack,
)
from .._columns import column_timing, sort_columns
from .._errors import ReadError
from .._limits import check_size
from .._recording import Contents, Timing
from .._roles import column_role, names_no_channel
from .._timebase import combine_timings, stated_timing

# Shorter vectors are settings, unless the file has nothing longer.
_SETTINGS_LENGTH = 64
_SMALL_DATA_SET = 2**18
_MATLAB_NUMBERS = (b"double", b"single", b"int", b"uint", b"logical")


def read_npy(path: Path, channels: Channels) -> Contents:
    """Read a vector, a matrix or a structured array."""
    with path.open("rb") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype.names:
        from numpy.lib.recfunctions import structured_to_unstructured

        names = [n for n in array.dtype.names if _is_real(array[n])]
        matrix = structured_to_unstructured(array[names].ravel()).T
        return sort_columns(matrix, names, channels)
    if not _is_real(array) or _length(array) == 0:
        raise ReadError(
            f"it holds {_describe(array)}, not a real vector or a matrix of at most "
            f"{MAX_CHANNELS} channels."
        )
    matrix = _as_rows(array)
    return sort_columns(matrix, [str(i) for i in range(len(matrix))], channels)


def read_npz(path: Path, channels: Channels) -> Contents:
    """Read one or more of an archive's arrays."""
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), "unpacked")
        variables = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                try:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
                    array = np.empty((), object)  # Loading it could run code.
            variables[name.removesuffix(".npy")] = array
    return _from_variables(variables, channels)


def read_mat(path: Path, channels: Channels) -> Contents:
    """Read one or more of a MATLAB file's variables, which may be inside structs."""
    with path.open("rb") as file:
        if not file.read(10).startswith(b"MATLAB 7.3"):
            from scipy.io import loadmat

            file.seek(0)
            loaded = loadmat(file, squeeze_me=True, struct_as_record=False)
            loaded = {k: v for k, v in loaded.items() if not k.startswith("__")}
            return _from_variables(dict(_flatten("", loaded)), channels)
    h5py = import_optional("h5py", extra="io", purpose="Reading a MATLAB 7.3 file")
    with h5py.File(path, "r") as root:
        return _from_variables(dict(_flatten_hdf5("", root, root)), channels)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Name what is inside structs and cells as MATLAB does: ``run(2).signal``."""
    if hasattr(value, "_fieldnames"):  # A struct.
        value = {field: getattr(value, field) for field in value._fieldnames}
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(f"{name}.{key}" if name else key, item)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        for i, item in enumerate(value.flat, 1):
            yield from _flatten(f"{name}({i})", item)
    else:
        yield name, np.asarray(value)


def _flatten_hdf5(name: str, node: Any, root: Any) -> Iterator[tuple[str, Any]]:
    """Like `_flatten`, but yield large data sets unread, until they are chosen."""
    if hasattr(node, "keys"):
        for key in () if name and "MATLAB_sparse" in node.attrs else node:
            if not key.startswith("#"):
                inner = f"{name}.{key}" if name else key
                yield from _flatten_hdf5(inner, node[key], root)
        return
    dtype, size = node.dtype, math.prod(node.shape)  # h5py is slow to give these.
    if dtype.kind == "O":
        for i, reference in enumerate(node[()].flat, 1):
            yield from _flatten_hdf5(f"{name}({i})", root[reference], root)
    elif size == 2 and "MATLAB_empty" in node.attrs:  # It holds its shape.
        return
    elif dtype.kind == "f" or np.bytes_(
        node.attrs.get("MATLAB_class", "int")
    ).startswith(_MATLAB_NUMBERS):
        check_size(size * dtype.itemsize, "unpacked")
        yield name, node[()] if size <= _SMALL_DATA_SET else node
    else:
        yield name, np.empty((), object)


def _is_real(array: Any) -> bool:
    return array.dtype.kind in "biuf"


def _length(array: Any) -> int:
    """Return the number of samples, or 0 if the array cannot be signals."""
    return _longer_axis(array.shape) if _is_real(array) else 0


@functools.lru_cache(maxsize=1024)
def _longer_axis(shape: tuple[int, ...]) -> int:
    axes = sorted(n for n in shape if n != 1)
    is_signals = 1 <= len(axes) <= 2 and 0 < math.prod(axes[:-1]) <= MAX_CHANNELS
    return axes[-1] if is_signals else 0


def _as_rows(array: Any) -> NDArray[Any]:
    """Make time, the longer axis, the last."""
    matrix = array[()].squeeze()
    if matrix.ndim < 2:
        return matrix.reshape(1, -1)
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _describe(array: Any) -> str:
    if array.dtype.kind not in "biufc":
        return "no numbers"
    shape = " x ".join(f"{n:,}" for n in array.shape if n != 1) or "1"
    return f"{shape} {array.dtype.name}"


def _own_name(name: str) -> str:
    return name.rpartition(".")[2]


def _from_variables(variables: dict[str, Any], channels: Channels) -> Contents:
    """Find the signal among named arrays, with its rate and speed."""
    lengths = {name: n for name, array in variables.items() if (n := _length(array))}
    axes = {
        name: role
        for name in lengths
        if (role := _variable_role(name, variables[name], lengths[name])) != "channel"
    }
    signals = [name for name in lengths if name not in axes] or [
        name for name, role in axes.items() if role != "time"
    ]
    long = [name for name in signals if lengths[name] >= _SETTINGS_LENGTH]
    signals = long + [name for name in signals if name not in long]
    candidates = long or signals
    if not candidates:
        listed = [f"{name!r} ({_describe(v)})" for name, v in variables.items()]
        raise ReadError(
            "it holds no signal: a real vector or matrix, to be chosen with channels= "
            f"(--channels). Its variables are: {', '.join(listed[:40]) or 'none'}."
        )
    if channels is None and len(candidates) > 1:
        listed_names = list_names(
            candidates, [_describe(variables[name]) for name in candidates]
        )
        raise ReadError(
            f"it holds {len(candidates)} variables that may be the signal. "
            f"{HOW_TO_CHOOSE}: {listed_names}."
        )

    if channels is None and variables[candidates[0]].size == lengths[candidates[0]]:
        used = candidates  # The usual case: one vector.
        contents = Contents(_as_rows(variables[used[0]]), used, Timing(), [])
    elif source := _only_matrix(variables, candidates, channels):
        matrix = _as_rows(variables[source])
        names = [f"{source}[{i}]" for i in range(len(matrix))]
        contents, used = sort_columns(matrix, names, channels), [source]
    else:
        contents, used = _stack_variables(variables, signals, lengths, channels)

    timing = contents.timing
    for name in _nearest([n for n, role in axes.items() if role == "time"], used[0]):
        if lengths[name] == contents.data.shape[1] and timing.fs is None:
            timing = column_timing(_own_name(name), _as_rows(variables[name])[0])
    scalars = {
        name: value
        for name, array in variables.items()
        if _is_real(array) and array.size == 1
        if 0 < (value := float(array[()].item())) < math.inf
    }
    speeds = [
        name for name in scalars if _words.SPEED_NAME.fullmatch(_words.words(name))
    ]
    return contents._replace(
        timing=combine_timings(_stated_rate(scalars, used), timing),
        ignored=contents.ignored + [name for name in lengths if name not in used],
        speed=next((scalars[name] for name in _nearest(speeds, used[0])), None),
    )


def _variable_role(name: str, array: Any, length: int) -> str:
    own = _own_name(name)
    if array.size != length or not names_no_channel(own):
        return "channel"
    head = np.ravel(array[(slice(2**14),) * array.ndim])
    return column_role(own, head, is_leading=True)


def _only_matrix(
    variables: dict[str, Any], candidates: list[str], channels: Channels
) -> str | None:
    """Name the one matrix to read as a table, which may have a time column."""
    named = [c for c in channels or () if c in variables]
    if len(named) == 1 and len(channels or ()) == 1:
        candidates = [str(named[0])]
    elif named or len(candidates) > 1:
        return None
    array = variables[candidates[0]]
    return candidates[0] if array.size > _length(array) > 0 else None


def _stack_variables(
    variables: dict[str, Any],
    signals: list[str],
    lengths: dict[str, int],
    channels: Channels,
) -> tuple[Contents, list[str]]:
    """Join the chosen vectors and columns, and name the variables they are from."""
    names, places = [], []
    for name in signals:
        n_rows = variables[name].size // lengths[name]
        names += [name] if n_rows == 1 else [f"{name}[{i}]" for i in range(n_rows)]
        places += [(name, i) for i in range(n_rows)]
    chosen = choose(names, channels)
    used = list(dict.fromkeys(places[i][0] for i in chosen))
    loaded = {name: _as_rows(variables[name]) for name in used}
    chosen_names = [names[i] for i in chosen]
    data = stack(chosen_names, [loaded[places[i][0]][places[i][1]] for i in chosen])
    return Contents(data, chosen_names, Timing(), []), used


def _nearest(names: list[str], signal: str) -> list[str]:
    """Keep the names that lie closest to the signal among nested structs."""
    if len(names) < 2:
        return names

    def closeness(name: str) -> tuple[int, int]:
        scopes = zip(name.split(".")[:-1], signal.split(".")[:-1], strict=False)
        shared = sum(one == other for one, other in scopes)
        return shared, shared - name.count(".")

    best = max(map(closeness, names))
    return [name for name in names if closeness(name) == best]


def _stated_rate(scalars: dict[str, float], signals: list[str]) -> Timing:
    sure, plain = {}, {}
    for name, value in scalars.items():
        own = _words.words(_own_name(name))
        if own == "rate":  # Beside "sr" or "fs" it is the shaft's rate.
            plain.update({name: value} if value >= 100 else {})
        elif match := _words.RATE_NAME.fullmatch(own):
            sure[name] = value * _words.HERTZ[match[1] or "hz"]
        elif (match := _words.STEP_NAME.fullmatch(own)) and (match[1] or value <= 0.01):
            sure[name] = 1 / (value * _words.SECONDS[match[1] or "s"])
    rates = sure or plain
    return stated_timing(
        {rates[name] for signal in signals for name in _nearest(list(rates), signal)}
    )
