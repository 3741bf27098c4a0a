"""Wavelet and Gaussian kernel matrices of dense rows, a tile at a time.

Rows are first packed into panels of 16 (float64) or 32 (float32), feature by feature.
Distances come from differences, which do not cancel as |x|^2 - 2 x.y + |y|^2 does.

The wavelet needs no trigonometry per pair: with p = pi/4 + u and q = pi/4 - v,
cos(u - v) = sin(p + q) = cos p cos q (tan p + tan q). So beside the scaled features a
panel holds their tangents, and the product of the cosines of each group of features.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core.jit import jit
from .._core.simd import (
    aligned_empty,
    element,
    exp_of_negative,
    full_wide,
    load_wide,
    store,
    where_greater,
    width,
)
from .._core.threads import blocks, thread_map
from .._core.validation import FloatArray, as_kernel_input

# A whole number of vectors on every processor.
PANEL_BYTES = 128
# Adding and subtracting this rounds a float64 to a whole number.
_ROUNDER = 1.5 * 2**52
_COSINE = np.array([(-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1)])
_SINE = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1)])


@jit
def _group_size(panels: NDArray[Any]) -> int:
    """Count the tangents, each below 1 / epsilon, whose product cannot overflow."""
    return 16 if panels.itemsize == 8 else 4


def pack(
    X: FloatArray, origin: FloatArray, decay: float, frequency: float, dtype: DTypeLike
) -> NDArray[Any]:
    """Pack rows for the kernel prod cos(frequency d) exp(-decay |d|^2).

    The two sides of `kernel_matrix` are packed with opposite signs of ``frequency``.

    Returns
    -------
    ndarray of shape (n_panels, 3 if frequency else 1, n_features * panel_rows)
    """
    if X.shape[1:] != origin.shape:
        raise ValueError(f"X must have {len(origin)} features; got shape {X.shape}.")
    panel_rows = PANEL_BYTES // np.dtype(dtype).itemsize
    shape = (-(-len(X) // panel_rows), 3 if frequency else 1, X.shape[1] * panel_rows)
    panels = aligned_empty(shape, dtype)
    _pack(
        as_kernel_input(X),
        as_kernel_input(origin),
        math.sqrt(decay),
        frequency / (2 * math.pi),
        float(np.finfo(dtype).eps),
        panels,
        np.zeros((4, shape[2])),
    )
    return panels


@jit
def _pack(
    X: FloatArray,
    origin: FloatArray,
    scale: float,
    cycles_per_unit: float,
    epsilon: float,
    panels: NDArray[Any],
    scratch: FloatArray,
) -> None:
    (n_rows, n_features), length = X.shape, scratch.shape[1]
    panel_rows, offsets = length // n_features, scratch[3]
    group = _group_size(panels) * panel_rows
    for panel in range(len(panels)):
        first = panel * panel_rows
        for row in range(min(panel_rows, n_rows - first)):
            for feature in range(n_features):
                offset = X[first + row, feature] - origin[feature]
                offsets[np.uintp(feature * panel_rows + row)] = offset
        for i in range(0, length, width(scratch)):
            store(scratch, (0, i), load_wide(offsets, i) * scale)
            if panels.shape[1] == 1:
                continue
            cycles = load_wide(offsets, i) * cycles_per_unit
            # Beyond 1e15 a float64 has no fraction of a cycle left.
            cycles = where_greater(cycles * cycles, 1e30, 0, cycles)
            cycles = cycles + 1 / 8  # pi / 4
            # Taylor series of the half angle vectorise; calls to sin and cos would not.
            half = (cycles - ((cycles + _ROUNDER) - _ROUNDER)) * np.pi
            cosine = sine = full_wide(scratch, 0)
            for k in range(len(_COSINE)):
                cosine = cosine * (half * half) + _COSINE[k]
                sine = sine * (half * half) + _SINE[k]
            sine = sine * half
            sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
            cosine = where_greater(cosine * cosine, epsilon**2, cosine, epsilon)
            store(scratch, (1, i), sine / cosine)
            # A group's product is kept in the place of its first feature.
            group_start = i - i % group + i % panel_rows
            if group_start != i:
                cosine = cosine * load_wide(scratch, (2, group_start))
            store(scratch, (2, group_start), cosine)
        for part in range(panels.shape[1]):
            for i in range(length):
                panels[panel, part, i] = scratch[part, i]


def kernel_matrix(
    left: NDArray[Any], right: NDArray[Any], shape: tuple[int, int], symmetric: bool
) -> NDArray[Any]:
    """Compute the kernel between packed rows; only half of it if ``symmetric``."""
    out = np.empty(shape, left.dtype)
    panel_rows = PANEL_BYTES // left.itemsize

    def fill(part: slice) -> None:
        tile = np.empty((panel_rows, panel_rows), left.dtype)
        _fill(left, right, part.start, part.stop, symmetric, tile, out)

    operations = out.size / (1 + symmetric) * (left[:1].nbytes // 100 + 30)
    thread_map(fill, blocks(len(left), 8), operations=operations)
    return out


@jit
def _fill(
    left: NDArray[Any],
    right: NDArray[Any],
    first_panel: int,
    last_panel: int,
    symmetric: bool,
    tile: NDArray[Any],
    out: NDArray[Any],
) -> None:
    size, simd_width = len(tile), width(tile)
    for q in range(first_panel if symmetric else 0, len(right)):
        n_columns = min(size, out.shape[1] - q * size)
        for p in range(
            first_panel, min(last_panel, q + 1) if symmetric else last_panel
        ):
            n_rows = min(size, out.shape[0] - p * size)
            for column in range(0, n_columns, simd_width):
                for row in range(0, n_rows - 1, 4):
                    _four_rows(left, p, row, right, q, column, tile)
                if n_rows % 4 == 1:
                    _one_row(left, p, n_rows - 1, right, q, column, tile)
            for row in range(n_rows):
                if n_columns == size:
                    for column in range(0, size, simd_width):
                        index = (p * size + row, q * size + column)
                        store(out, index, load_wide(tile, (row, column)))
                else:
                    for column in range(n_columns):
                        out[p * size + row, q * size + column] = tile[row, column]
            if symmetric:
                for column in range(n_columns):
                    mirrored = out[q * size + column, p * size :]
                    for row in range(column if p == q else n_rows):
                        mirrored[row] = element(tile, (row, column))


@jit
def _four_rows(
    left: NDArray[Any],
    p: int,
    row: int,
    right: NDArray[Any],
    q: int,
    column: int,
    tile: NDArray[Any],
) -> None:
    """Fill four rows of a tile by one vector of columns, all held in registers.

    ``at`` is where a feature starts in its panel. LLVM would unroll a ``for`` loop over
    the features, run out of registers, and take half as long again.
    """
    size, length = len(tile), left.shape[2]
    k0 = k1 = k2 = k3 = full_wide(tile, 0)
    at = 0
    while at < length:
        i, y = at + row, load_wide(right, (q, 0, at + column))
        d = y - element(left, (p, 0, i))
        k0 = k0 + d * d
        d = y - element(left, (p, 0, i + 1))
        k1 = k1 + d * d
        d = y - element(left, (p, 0, i + 2))
        k2 = k2 + d * d
        d = y - element(left, (p, 0, i + 3))
        k3 = k3 + d * d
        at += size
    k0, k1 = exp_of_negative(k0), exp_of_negative(k1)
    k2, k3 = exp_of_negative(k2), exp_of_negative(k3)
    at = 0 if left.shape[1] == 3 else length
    while at < length:
        first, y = at + row, load_wide(right, (q, 2, at + column))
        k0, k1, k2, k3 = k0 * y, k1 * y, k2 * y, k3 * y
        group_end = min(at + _group_size(tile) * size, length)
        while at < group_end:
            i, y = at + row, load_wide(right, (q, 1, at + column))
            k0 = k0 * (y + element(left, (p, 1, i)))
            k1 = k1 * (y + element(left, (p, 1, i + 1)))
            k2 = k2 * (y + element(left, (p, 1, i + 2)))
            k3 = k3 * (y + element(left, (p, 1, i + 3)))
            at += size
        k0 = k0 * element(left, (p, 2, first))
        k1 = k1 * element(left, (p, 2, first + 1))
        k2 = k2 * element(left, (p, 2, first + 2))
        k3 = k3 * element(left, (p, 2, first + 3))
    store(tile, (row, column), k0)
    store(tile, (row + 1, column), k1)
    store(tile, (row + 2, column), k2)
    store(tile, (row + 3, column), k3)


@jit
def _one_row(
    left: NDArray[Any],
    p: int,
    row: int,
    right: NDArray[Any],
    q: int,
    column: int,
    tile: NDArray[Any],
) -> None:
    """Do the same for one row, so that predicting one does not cost as much as four."""
    size, length, k = len(tile), left.shape[2], full_wide(tile, 0)
    at = 0
    while at < length:
        d = load_wide(right, (q, 0, at + column)) - element(left, (p, 0, at + row))
        k, at = k + d * d, at + size
    k = exp_of_negative(k)
    at = 0 if left.shape[1] == 3 else length
    while at < length:
        first, k = at + row, k * load_wide(right, (q, 2, at + column))
        group_end = min(at + _group_size(tile) * size, length)
        while at < group_end:
            y = load_wide(right, (q, 1, at + column))
            k, at = k * (y + element(left, (p, 1, at + row))), at + size
        k = k * element(left, (p, 2, first))
    store(tile, (row, column), k)
