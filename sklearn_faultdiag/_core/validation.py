"""Checks of parameters and signals, whose errors say what would work."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
Indices = NDArray[np.intp]

# A fourth power of this, summed over any window, still fits in a float64.
MAX_MAGNITUDE = 1e70
_SCAN_SAMPLES = 2**16


def check_integer(
    name: str, value: Any, minimum: int, maximum: float = math.inf
) -> int:
    """Return ``value`` as an int, if it is a whole number in the closed range."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_integer and minimum <= value <= maximum):
        span = (
            f"of at least {minimum}"
            if maximum == math.inf
            else f"from {minimum} to {maximum}"
        )
        raise ValueError(f"{name} must be an integer {span}; got {value!r}.")
    return int(value)


def check_real(
    name: str,
    value: Any,
    low: float = 0.0,
    high: float = math.inf,
    brackets: str = "()",
) -> float:
    """Return ``value`` as a float, if it lies in an interval; by default (0, inf)."""
    if not (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and (low <= float(value) if brackets[0] == "[" else low < float(value))
        and (float(value) <= high if brackets[1] == "]" else float(value) < high)
    ):
        interval = f"{brackets[0]}{low:g}, {high:g}{brackets[1]}"
        raise ValueError(f"{name} must be a number in {interval}; got {value!r}.")
    return float(value)


def check_option(name: str, value: Any, options: Collection[str]) -> str:
    """Return ``value``, if it is one of the named options."""
    if not (isinstance(value, str) and value in options):
        allowed = ", ".join(map(repr, options))
        raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    """Return ``value`` as a bool, if it is one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_workers(n_jobs: Any, verbose: Any) -> None:
    """Check ``n_jobs`` and ``verbose``, which joblib never sees for a small input."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be None, a count, or -1 for all cores; got {n_jobs!r}."
        )
    if not isinstance(verbose, bool):
        check_integer("verbose", verbose, 0)


def check_equal_lengths(name: str, rows: Any) -> None:
    """Refuse a list or object array of rows that differ in length."""
    if isinstance(rows, list | tuple) or (
        getattr(rows, "dtype", None) == np.dtype(object) and rows.ndim == 1
    ):
        lengths = {len(row) for row in rows if hasattr(row, "__len__")}
        if len(lengths) > 1:
            raise ValueError(
                f"The rows of {name} have unequal lengths, from {min(lengths)} to "
                f"{max(lengths)}. Cut them into windows of one length with "
                "sklearn_faultdiag.signal.segment."
            )


def check_samples(name: str, samples: NDArray[Any]) -> None:
    """Refuse NaN, infinite and absurdly large samples, naming the first one."""
    if samples.dtype.kind != "f":
        return
    # In blocks, so that a memory-mapped array is never copied whole.
    step = max(1, _SCAN_SAMPLES * len(samples) // samples.size)
    for start in range(0, len(samples), step):
        block = samples[start : start + step]
        if float(block.min()) > -MAX_MAGNITUDE and float(block.max()) < MAX_MAGNITUDE:
            continue
        position = np.argwhere(~(np.abs(block) < np.float64(MAX_MAGNITUDE)))[0]
        value = float(block[tuple(position)])
        position[0] += start
        raise ValueError(
            f"{name}{position.tolist()} is {'NaN' if math.isnan(value) else value}. "
            f"Samples must be finite and below {MAX_MAGNITUDE:g} in magnitude: drop "
            "or repair that part of the signal."
        )


def check_signal(x: ArrayLike, *, name: str = "x", batch: bool = False) -> FloatArray:
    """Return a signal as finite, C-ordered float64, copying it only if needed.

    Parameters
    ----------
    x : array-like of shape (n_times,), or (..., n_times) if ``batch``
        The samples.
    name : str
        What errors call it.
    batch : bool
        Whether leading axes are allowed.
    """
    check_equal_lengths(name, x)
    samples = np.asarray(x)
    if samples.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers; got dtype {samples.dtype}.")
    if samples.size == 0 or samples.ndim == 0 or (samples.ndim > 1 and not batch):
        shape = "(..., n_times)" if batch else "(n_times,)"
        raise ValueError(
            f"{name} must have shape {shape} and not be empty; got {samples.shape}."
        )
    samples = as_kernel_input(samples)
    check_samples(name, samples)
    return samples


def as_kernel_input(values: ArrayLike) -> FloatArray:
    """Give a writable, aligned, C-ordered float64 array, for compiled functions.

    numba would compile each again for a read-only, strided or unaligned array.
    """
    array = np.ascontiguousarray(values, dtype=np.float64)
    return array if array.flags.writeable and array.flags.aligned else array.copy()
