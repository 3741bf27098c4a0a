"""Mapping a function over rows: in chunks, on any joblib backend, with progress."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from .validation import FloatArray, as_kernel_input


def map_rows(
    function: Callable[..., FloatArray],
    rows: NDArray[Any],
    *row_values: NDArray[Any],
    chunk_rows: int,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> FloatArray:
    """Apply a row-wise function chunk by chunk, and join the results.

    Parameters
    ----------
    function : callable
        Takes a float64 chunk of ``rows``, then the same chunk of each of
        ``row_values``, and returns an array with as many rows.
    rows : ndarray of shape (n_rows, ...)
        Of any real dtype, and possibly memory-mapped.
    *row_values : ndarray of shape (n_rows, ...)
        Further arguments that differ from row to row.
    chunk_rows : int
        The most rows in a chunk. It bounds memory, and the wait after Ctrl-C.
    n_jobs : int, optional
        Number of workers: threads, unless a joblib context names another backend.
    verbose : int
        If true, show a progress bar on standard error.

    Returns
    -------
    ndarray of shape (n_rows, ...)
    """
    n_rows = len(rows)
    if n_rows <= chunk_rows and not verbose:
        return _apply(function, rows, *row_values)

    n_workers = effective_n_jobs(n_jobs)
    # Equal chunks, as many for each worker, so that all finish together.
    n_chunks = min(n_rows, n_workers * -(-n_rows // (chunk_rows * n_workers)))
    edges = np.arange(n_chunks + 1) * n_rows // n_chunks
    chunks = zip(
        *(np.split(values, edges[1:-1]) for values in (rows, *row_values)), strict=True
    )
    results = map_chunks(function, chunks, n_rows, n_jobs=n_jobs, verbose=verbose)
    for index, result in enumerate(results):
        if index == 0:
            joined = np.empty((n_rows, *result.shape[1:]))
        joined[edges[index] : edges[index + 1]] = result
    return joined


def map_chunks(
    function: Callable[..., FloatArray],
    chunks: Iterable[tuple[Any, ...]],
    n_rows: int,
    *,
    n_jobs: int | None,
    verbose: int,
) -> Iterator[FloatArray]:
    """Yield ``function(*chunk)`` in order, for chunks that hold ``n_rows`` in all."""
    results: Iterable[FloatArray]
    if effective_n_jobs(n_jobs) == 1:
        results = (_apply(function, *chunk) for chunk in chunks)
    else:
        results = _pool(n_jobs)(delayed(_apply)(function, *chunk) for chunk in chunks)
    if not verbose:
        yield from results
        return

    from tqdm.auto import tqdm

    with tqdm(total=n_rows, unit="window") as progress:
        for result in results:
            progress.update(len(result))
            yield result


def _apply(
    function: Callable[..., FloatArray], chunk: NDArray[Any], *values: NDArray[Any]
) -> FloatArray:
    return function(as_kernel_input(chunk), *values)


def _pool(n_jobs: int | None) -> Parallel:
    try:
        return Parallel(n_jobs, prefer="threads", return_as="generator")
    except ValueError:  # The "multiprocessing" backend cannot stream its results.
        return Parallel(n_jobs, prefer="threads")
