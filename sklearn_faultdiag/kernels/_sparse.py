"""Wavelet and Gaussian kernel matrices of wide sparse rows, which stay sparse.

A panel of left rows is spread into a small dense table, and each right row runs through
its own entries, one vector of left rows at a time. The wavelet needs no other entries:
cos(u - v) = cos u (cos v + tan u sin v), and the last factor is 1 where v is 0.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core.jit import jit
from .._core.simd import (
    exp_of_negative,
    full_wide,
    load_wide,
    store,
    where_greater,
    width,
)
from .._core.threads import blocks, thread_map
from .._core.validation import FloatArray
from ._tiles import PANEL_BYTES

# Beyond this squared norm, float32 loses a distance in the difference of its terms.
_MAX_FLOAT32_NORM = 30
# A product of cosines below this is too near underflow, and is kept as a logarithm.
_MIN_LOG_COSINES = -30


class SparseRows(NamedTuple):
    """CSR rows, scaled for the kernel; ``norms`` are half their squared lengths."""

    starts: NDArray[np.intp]
    features: NDArray[np.uint32]
    values: NDArray[Any]
    cosines: NDArray[Any]
    sines: NDArray[Any]
    norms: FloatArray
    n_features: int
    oscillates: bool


def pack_sparse(X: Any, decay: float, frequency: float, dtype: DTypeLike) -> SparseRows:
    """Pack CSR rows for the kernel prod cos(frequency d) exp(-decay |d|^2)."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    with np.errstate(over="ignore"):
        values = math.sqrt(2 * decay) * X.data
        norms = np.bincount(rows, values * values / 2, X.shape[0]).astype(np.float64)
        phases = frequency * X.data
        phases = (phases - 2 * np.pi * np.rint(phases / (2 * np.pi))).astype(dtype)
        values = values.astype(dtype)
    starts, features = X.indptr.astype(np.intp), X.indices.astype(np.uint32)
    waves = np.cos(phases), np.sin(phases)
    return SparseRows(
        starts, features, values, *waves, norms, X.shape[1], frequency != 0
    )


def pack_sparse_columns(
    X: Any, decay: float, frequency: float, dtype: DTypeLike
) -> SparseRows:
    """Do as `pack_sparse`, but in float64 if ``dtype`` is not accurate enough."""
    packed = pack_sparse(X, decay, frequency, dtype)
    if packed.values.itemsize == 8 or packed.norms.max(initial=0) < _MAX_FLOAT32_NORM:
        return packed
    return pack_sparse(X, decay, frequency, np.float64)


def sparse_kernel_matrix(left: SparseRows, right: SparseRows) -> NDArray[Any]:
    """Compute the kernel between packed rows; only half of it if they are the same."""
    dtype = right.values.dtype
    out = np.empty((len(left.norms), len(right.norms)), dtype)
    scratch_shape, epsilon = (3, PANEL_BYTES // dtype.itemsize), np.finfo(dtype).eps

    def fill(part: slice) -> None:
        scratch = np.empty(scratch_shape, dtype)
        slots = np.zeros(left.n_features, np.uint32)
        _fill(
            left,
            right,
            part.start,
            part.stop,
            left is right,
            epsilon,
            slots,
            scratch,
            out,
        )

    thread_map(fill, blocks(len(out), 256), operations=len(out) * len(right.values))
    return out


@jit
def _fill(
    left: SparseRows,
    right: SparseRows,
    first_row: int,
    last_row: int,
    symmetric: bool,
    epsilon: float,
    slots: NDArray[np.uint32],
    scratch: NDArray[Any],
    out: NDArray[Any],
) -> None:
    size, logs, signs = width(scratch), np.empty(width(scratch)), scratch[2]
    features, values, cosines, sines = right[1:5]
    for first in range(first_row, last_row, size):
        n_rows = min(size, last_row - first)
        start, stop = left.starts[first], left.starts[first + n_rows]
        # Values and tangents by feature. Slot 0, of zeros, is for features not here.
        table, n_slots = np.zeros((stop - start + 1, 2, size), out.dtype), 1
        logs[:], signs[:], scratch[1] = 0, 1, 0
        for row in range(n_rows):
            scratch[1, row] = left.norms[first + row]
            for i in range(left.starts[first + row], left.starts[first + row + 1]):
                if not slots[left.features[i]]:
                    slots[left.features[i]], n_slots = n_slots, n_slots + 1
                slot, cosine = slots[left.features[i]], left.cosines[i]
                cosine = cosine if abs(cosine) > epsilon else epsilon
                table[slot, 0, row] = left.values[i]
                table[slot, 1, row] = left.sines[i] / cosine
                logs[row] += np.log(abs(cosine))
                signs[row] *= np.sign(cosine)
        uses_logs = False
        for row in range(size):
            uses_logs |= logs[row] < _MIN_LOG_COSINES
        for row in range(0 if uses_logs else size):
            signs[row] *= np.exp(logs[row])

        for column in range(first if symmetric else 0, out.shape[1]):
            begin, end = (
                np.uintp(right.starts[column]),
                np.uintp(right.starts[column + 1]),
            )
            dot, product = full_wide(scratch, 0), load_wide(signs, 0)
            if left.oscillates and not uses_logs:
                for j in range(begin, end):
                    slot = slots[features[j]]
                    dot = dot + load_wide(table, (slot, 0, 0)) * values[j]
                    factor = load_wide(table, (slot, 1, 0)) * sines[j] + cosines[j]
                    product = product * factor
            else:
                for j in range(begin, end):
                    dot = dot + load_wide(table, (slots[features[j]], 0, 0)) * values[j]
            if uses_logs:
                for row in range(n_rows):
                    total, sign = logs[row], signs[row]
                    for j in range(begin, end):
                        term = table[slots[features[j]], 1, row] * sines[j] + cosines[j]
                        total, sign = total + np.log(abs(term)), sign * np.sign(term)
                    scratch[0, row] = sign * np.exp(min(total, 0))
                product = load_wide(scratch, (0, 0))
            distance = load_wide(scratch, (1, 0)) + right.norms[column] - dot
            distance = where_greater(0 - distance, 0, 0, distance)
            store(scratch, (0, 0), product * exp_of_negative(distance))
            for row in range(min(n_rows, column - first + 1) if symmetric else n_rows):
                out[first + row, column] = scratch[0, row]
                if symmetric:
                    out[column, first + row] = scratch[0, row]
        for i in range(start, stop):
            slots[left.features[i]] = 0
