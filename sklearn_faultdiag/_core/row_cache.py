"""A folder of results, one small file for each row that was ever computed."""

import contextlib
import functools
import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from cachelib import FileSystemCache
from filelock import FileLock
from numpy.typing import NDArray

from .parallel import map_chunks
from .validation import FloatArray

# Rows are shared out by hash over this many locks, so workers seldom want the same one.
_N_LOCKS = 32
_LOCK_SECONDS = 600


def map_rows_cached(
    function: Callable[[FloatArray], FloatArray],
    rows: NDArray[Any],
    folder: Path,
    n_outputs: int,
    *,
    chunk_rows: int,
    n_jobs: int | None,
    verbose: int,
) -> FloatArray:
    """Act as `map_rows`, but compute only the rows that ``folder`` lacks.

    The folder must belong to this one function. Returns shape (n_rows, n_outputs).
    """
    cache = _open_cache(folder, n_outputs)
    results = np.empty((len(rows), n_outputs))
    missing: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        key = hashlib.sha256(np.ascontiguousarray(row, np.float64).data).hexdigest()
        if (value := cache.get(key)) is None:
            missing[key].append(index)
        else:
            results[index] = value
    if not missing:
        return results

    batches = _batch_by_lock(list(missing), chunk_rows)
    computed = map_chunks(
        functools.partial(_compute_missing, function, cache, folder),
        ((rows[[missing[key][0] for key in keys]], keys) for keys in batches),
        len(missing),
        n_jobs=n_jobs,
        verbose=verbose,
    )
    for values, keys in zip(computed, batches, strict=True):
        for value, key in zip(values, keys, strict=True):
            results[missing[key]] = value
    return results


class _CheckedFloats:
    """Stands in for cachelib's pickles, which could run code from a shared folder."""

    def __init__(self, n_values: int) -> None:
        self.n_values = n_values

    def dump(self, values: FloatArray, file: BinaryIO) -> None:
        content = values.tobytes()
        file.write(_checksum(content) + content)

    def load(self, file: BinaryIO) -> FloatArray | None:
        checksum, content = file.read(4), file.read(8 * self.n_values)
        return np.frombuffer(content) if checksum == _checksum(content) else None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)  # From 0, four zero bytes would pass.


def _open_cache(folder: Path, n_outputs: int) -> Any:
    """Open a cache that evicts nothing, for all whom the folder admits."""
    cache: Any = FileSystemCache(
        str(folder), threshold=0, default_timeout=0, mode=0o644
    )
    cache.serializer = _CheckedFloats(n_outputs)
    return cache


def _lock_name(key: str) -> str:
    return f"{int(key[:2], 16) % _N_LOCKS}.lock"


def _batch_by_lock(keys: list[str], size: int) -> list[list[str]]:
    """Cut keys into batches of one lock each, with the locks taking turns."""
    by_lock = defaultdict(list)
    for key in keys:
        by_lock[_lock_name(key)].append(key)
    groups = list(by_lock.values())
    # Processes that want the same rows then start at different locks.
    np.random.default_rng().shuffle(groups)
    return [
        group[start : start + size]
        for start in range(0, max(map(len, groups)), size)
        for group in groups
        if start < len(group)
    ]


def _compute_missing(
    function: Callable[[FloatArray], FloatArray],
    cache: FileSystemCache,
    folder: Path,
    rows: FloatArray,
    keys: list[str],
) -> FloatArray:
    with contextlib.ExitStack() as stack:
        # The lock only saves work: without it two workers write the same bytes.
        with contextlib.suppress(OSError, NotImplementedError):
            stack.enter_context(FileLock(folder / _lock_name(keys[0]), _LOCK_SECONDS))
        # Whoever held the lock may have computed some of these.
        results = cache.get_many(*keys)
        if todo := [index for index, value in enumerate(results) if value is None]:
            for index, value in zip(todo, function(rows[todo]), strict=True):
                cache.set(keys[index], value)
                results[index] = value
    return np.array(results)
