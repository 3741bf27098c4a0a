"""The spectrum of an all-pole lattice of unit variance, and its integrals by band.

Write phi(w) = exp(j p w / 2) A(w) / s for a model of order p with polynomial A and
noise deviation s, so that the spectrum is 1 / |phi|^2. A stage with reflection
coefficient k turns phi by w / 2, then multiplies its real part by
sqrt((1 + k) / (1 - k)) and divides its imaginary part by the same. Unlike a sum over
the coefficients of A, this keeps its relative accuracy where poles crowd together.
"""

import functools
import math

import numpy as np
from numpy.polynomial import legendre

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._sums import SUMMING

_N_NODES = 16
_BLOCK_CELLS = 16  # The cells evaluated together; their nodes fit the fastest cache.
_MAX_DEPTH = 29  # Halvings, after which a cell is under 1e-9 radians wide.
# A cell is done when its last two Legendre coefficients are this small beside the
# first. The error of Gauss's rule is about the square of that.
_TOLERANCE = 3e-4
# A cell whose highest value is this many times its lowest may hide a second peak.
_MAX_RANGE = 100.0


def lattice_density(reflections: FloatArray, n_frequencies: int) -> FloatArray:
    """Evaluate each row's spectrum, whose mean is 1, from 0 to the Nyquist rate."""
    half_angles = np.linspace(0, np.pi / 2, n_frequencies)
    density = np.empty((len(reflections), n_frequencies))
    _density_rows(
        _stage_gains(reflections), np.cos(half_angles), np.sin(half_angles), density
    )
    return density


def band_shares(reflections: FloatArray, n_bands: int) -> FloatArray:
    """Integrate each row's spectrum over equal bands; a row's shares add up to 1."""
    n_signals, order = reflections.shape
    n_cells = n_bands * math.ceil(max(8, order / 2) / n_bands)
    shares = np.zeros((n_signals, n_bands))
    pending = np.empty((n_cells + 2 * _BLOCK_CELLS * (_MAX_DEPTH + 1), 2), np.int64)
    _integrate_rows(
        _stage_gains(reflections),
        n_cells,
        *_quadrature(n_cells),
        pending,
        np.empty((5, _BLOCK_CELLS * _N_NODES)),
        shares,
    )
    return shares


def _stage_gains(reflections: FloatArray) -> FloatArray:
    """Give the factor by which each stage multiplies the real part of phi."""
    return np.sqrt((1 + reflections) / (1 - reflections))


@functools.lru_cache(maxsize=16)
def _quadrature(n_cells: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Tabulate Gauss's rule for a cell of each depth.

    Returns the cosines and sines of half of each node's offset from the middle, and
    the weights that give the Legendre coefficients of degree 0, 14 and 15.
    """
    nodes, weights = legendre.leggauss(_N_NODES)
    degrees = np.array([0, _N_NODES - 2, _N_NODES - 1])
    rules = legendre.legvander(nodes, _N_NODES - 1).T[degrees] * weights
    offsets = np.outer(np.pi / (4 * n_cells) / 2.0 ** np.arange(_MAX_DEPTH + 1), nodes)
    return np.cos(offsets), np.sin(offsets), rules * (degrees[:, None] + 0.5)


@jit(fastmath={"contract"}, _nrt=False)
def _evaluate(
    gains: FloatArray,
    cosines: FloatArray,
    sines: FloatArray,
    real: FloatArray,
    imag: FloatArray,
    density: FloatArray,
    n_points: int,
) -> None:
    """Write 1 / |phi|^2 at the points whose half angles have these cosines, sines."""
    for i in range(n_points):
        real[i], imag[i] = 1.0, 0.0
    # Two stages a pass halve the memory traffic. An odd order gets a last stage with a
    # gain of 1, which only rotates phi.
    for stage in range(0, len(gains), 2):
        first = gains[stage]
        second = gains[stage + 1] if stage + 1 < len(gains) else 1.0
        first_inverse, second_inverse = 1 / first, 1 / second
        for i in range(n_points):
            c, s = cosines[i], sines[i]
            x = (c * real[i] - s * imag[i]) * first
            y = (s * real[i] + c * imag[i]) * first_inverse
            real[i] = (c * x - s * y) * second
            imag[i] = (s * x + c * y) * second_inverse
    for i in range(n_points):
        density[i] = 1 / (real[i] * real[i] + imag[i] * imag[i])


@jit
def _density_rows(
    gains: FloatArray, cosines: FloatArray, sines: FloatArray, density: FloatArray
) -> None:
    n_points = len(cosines)
    real, imag = np.empty(n_points), np.empty(n_points)
    for row in range(len(gains)):
        _evaluate(gains[row], cosines, sines, real, imag, density[row], n_points)


@jit(fastmath=SUMMING, _nrt=False)
def _integrate_rows(
    gains: FloatArray,
    n_cells: int,
    offset_cosines: FloatArray,
    offset_sines: FloatArray,
    rules: FloatArray,
    pending: np.ndarray,
    work: FloatArray,
    shares: FloatArray,
) -> None:
    """Integrate by Gauss's rule, halving each cell until the spectrum is smooth in it.

    ``pending`` is a stack of cells, each a depth and an index among the cells of that
    depth. Every term is positive, so a weak band is as accurate as a strong one.
    """
    cosines, sines, density = work[0], work[1], work[2]
    n_bands = shares.shape[1]
    for row in range(len(gains)):
        for cell in range(n_cells):
            pending[cell, 0], pending[cell, 1] = 0, cell
        n_pending, total = n_cells, 0.0
        while n_pending:
            n_block = min(n_pending, _BLOCK_CELLS)
            for slot in range(n_block):
                top = n_pending - 1 - slot
                depth, cell = pending[top, 0], pending[top, 1]
                half_angle = (cell + 0.5) * np.pi / (2 * n_cells << depth)
                c, s = math.cos(half_angle), math.sin(half_angle)
                for node in range(_N_NODES):
                    dc, ds = offset_cosines[depth, node], offset_sines[depth, node]
                    cosines[slot * _N_NODES + node] = c * dc - s * ds
                    sines[slot * _N_NODES + node] = s * dc + c * ds
            n_points = n_block * _N_NODES
            _evaluate(gains[row], cosines, sines, work[3], work[4], density, n_points)

            # Split cells are pushed above this block, then moved down to replace it.
            n_halves = 0
            for slot in range(n_block - 1, -1, -1):
                top = n_pending - 1 - slot
                depth, cell = pending[top, 0], pending[top, 1]
                mean = even = odd = highest = 0.0
                lowest = np.inf
                for node in range(_N_NODES):
                    value = density[slot * _N_NODES + node]
                    mean += rules[0, node] * value
                    even += rules[1, node] * value
                    odd += rules[2, node] * value
                    lowest, highest = min(lowest, value), max(highest, value)
                width = 1.0 / (n_cells << depth)
                if (
                    abs(even) + abs(odd) > _TOLERANCE * mean
                    or highest > _MAX_RANGE * lowest
                ):
                    if depth < _MAX_DEPTH:
                        for half in range(2):
                            pending[n_pending + n_halves, 0] = depth + 1
                            pending[n_pending + n_halves, 1] = 2 * cell + half
                            n_halves += 1
                        continue
                    mean = _mean_across_peak(gains[row], cell, np.pi * width)
                shares[row, (cell >> depth) * n_bands // n_cells] += mean * width
                total += mean * width
            for top in range(n_pending, n_pending + n_halves):
                pending[top - n_block, 0] = pending[top, 0]
                pending[top - n_block, 1] = pending[top, 1]
            n_pending += n_halves - n_block
        for band in range(n_bands):
            shares[row, band] /= total


@jit
def _mean_across_peak(gains: FloatArray, cell: int, width: float) -> float:
    """Average the spectrum over a cell so narrow that phi runs straight across it.

    The mean of 1 / |phi|^2 is then the angle between phi's two ends over their cross
    product. That product is built up stage by stage (Christoffel and Darboux), which
    holds even for a peak narrower than the spacing of floating-point frequencies.
    """
    start, stop = cell * width / 2, (cell + 1) * width / 2
    c0, s0, c1, s1 = math.cos(start), math.sin(start), math.cos(stop), math.sin(stop)
    if c1 < width / 4:  # End at the Nyquist rate exactly: a peak may straddle it.
        c1 = 0.0
    x0 = x1 = 1.0
    y0 = y1 = cross = 0.0
    for gain in gains:
        cross += (x0 * x1 + y0 * y1) * width / 2
        x0, y0 = (c0 * x0 - s0 * y0) * gain, (s0 * x0 + c0 * y0) / gain
        x1, y1 = (c1 * x1 - s1 * y1) * gain, (s1 * x1 + c1 * y1) / gain
    return math.atan2(abs(cross), x0 * x1 + y0 * y1) / abs(cross)
