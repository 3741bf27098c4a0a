"""Threads for the kernel models: as many as BLAS is allowed, used in its place."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import LibController, ThreadpoolController

Result = TypeVar("Result")

# Each thread may hold a working set's kernel matrix, so memory sets the cap.
_MAX_THREADS = 6
# About a millisecond: less is not worth starting a thread for.
_MIN_OPERATIONS = 5e7
_borrowed = threading.Lock()
_this_thread = threading.local()


def thread_map(
    function: Callable[[Any], Result], items: Sequence[Any], *, operations: float
) -> list[Result]:
    """Map in threads, if the job's rough count of ``operations`` repays them.

    Following BLAS means that ``OMP_NUM_THREADS``, ``threadpool_limits`` and joblib's
    limits on its workers all apply.
    """
    if len(items) > 1 and operations > _MIN_OPERATIONS:
        with borrow_blas_threads() as allowed:
            if (n_threads := min(allowed, len(items), _MAX_THREADS)) > 1:
                # MKL's limit, and OpenMP's, hold only in the thread that set them.
                with ThreadPoolExecutor(n_threads, initializer=_limit_blas) as pool:
                    return list(pool.map(function, items))
    return [function(item) for item in items]


def blocks(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into slices of at most ``size``."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def borrow_blas_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it was allowed.

    There is one borrower at a time and any other gets 1, so nested and concurrent jobs
    neither oversubscribe nor restore each other's limit.
    """
    if not _borrowed.acquire(blocking=False):
        yield 1
        return
    try:
        counts = {lib.filepath: lib.num_threads for lib in _blas().lib_controllers}
        with _hidden_from_other_threads(counts):
            try:
                _limit_blas()
                yield min(counts.values()) if counts else _count_without_blas()
            finally:
                _restore_blas(counts)
    finally:
        _borrowed.release()


@functools.cache
def _libraries(user_api: str) -> Any:
    return ThreadpoolController().select(user_api=user_api)


def _blas() -> Any:
    return _libraries("blas")


def _limit_blas() -> None:
    _this_thread.limits_blas = True
    for library in _blas().lib_controllers:
        if library.get_num_threads() > 1:
            library.set_num_threads(1)


def _restore_blas(counts: dict[str, int]) -> None:
    """Undo `_limit_blas`, but keep a count that another thread has set since."""
    for library in _blas().lib_controllers:
        if library.get_num_threads() == 1 < counts[library.filepath]:
            library.set_num_threads(counts[library.filepath])
    # threadpoolctl 3.8 ignores other threads' limits until this thread leaves a block.
    with _blas().select(user_api=[]).limit(limits=None):
        _this_thread.limits_blas = False


@contextmanager
def _hidden_from_other_threads(counts: dict[str, int]) -> Iterator[None]:
    """Have threadpoolctl report ``counts`` to other threads, in place of our limit.

    OpenBLAS has one limit for the whole process. A ``threadpool_limits`` block that
    began elsewhere during ours would save the 1, and restore it for good after ours.
    """

    def report(library: Any) -> int:
        count = library.get_num_threads()
        if count != 1 or getattr(_this_thread, "limits_blas", False):
            return count
        return counts.get(library.filepath, count)

    original, LibController.num_threads = LibController.num_threads, property(report)
    try:
        yield
    finally:
        LibController.num_threads = original


def _count_without_blas() -> int:
    """Count the threads allowed where threadpoolctl sees no BLAS, as with Accelerate.

    ``threadpool_limits`` still reaches the OpenMP runtime that scikit-learn loads.
    """
    from joblib import cpu_count

    counts = [library.num_threads for library in _libraries("openmp").lib_controllers]
    for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        if (value := os.environ.get(name, "")).isdecimal() and int(value):
            counts.append(int(value))
    return min([cpu_count(), *counts])
