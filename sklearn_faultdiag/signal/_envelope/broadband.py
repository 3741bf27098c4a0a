"""Broad peaks, cage harmonics and the noise floor, for defects without sharp lines.

A damaged ball strikes in bursts, whenever its defect rolls into the raceway. That
smears its lines into broad peaks (humps), gives a long series of cage harmonics (a
comb), and raises the noise floor of the envelope spectrum.
Spectra are those of `.power`; results are in decibels, and 3 for noise.
"""

import math

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .power import MIN_FLOOR, POINTS_PER_BIN, point_at, ratio_at

NOISE_LEVEL = 10 * math.log10(2)


@jit
def hump_level(
    power: FloatArray, centre: float, half_width: float, near: float, far: float
) -> float:
    """Compare the spectrum around a line with that from ``near`` to ``far`` away."""
    total = 0.0
    for row in power:
        hump = _mean_amplitude(row, centre - half_width, centre + half_width)
        below = _mean_amplitude(row, centre - far, centre - near)
        above = _mean_amplitude(row, centre + near, centre + far)
        total += math.log10(1 + hump**2 / max((below + above) ** 2 / 4, MIN_FLOOR))
    return 10 * total / len(power)


@jit
def _mean_amplitude(power: FloatArray, low: float, high: float) -> float:
    last = min(point_at(high), len(power) - 1)
    first, total = min(point_at(low), last), 0.0
    for point in range(first, last + 1):
        total += math.sqrt(power[point])
    return total / (last + 1 - first)


@jit
def comb_level(
    power: FloatArray, floor: FloatArray, nominal: float, slip: float, n_harmonics: int
) -> float:
    """Average many harmonics over all bands, at the rate where they stand highest."""
    n_steps = int(slip * nominal * n_harmonics * POINTS_PER_BIN) + 1
    best = 0.0
    for step in range(-n_steps, n_steps + 1):
        rate, total = nominal * (1 + slip * step / n_steps), 0.0
        for band in range(len(power)):
            product = 1.0
            for harmonic in range(1, n_harmonics + 1):
                product *= ratio_at(power, floor, band, harmonic * rate)
            total += math.log10(product)
        best = max(best, total)
    return 10 * best / (n_harmonics * len(power))


def floor_levels(noise: FloatArray, top: float) -> list[float]:
    """Compare the floor with that of Gaussian noise: at its start, middle and top.

    Slow modulation raises only the start; sharp impacts raise the rest too.
    """
    sixth, half, end = (int(top * POINTS_PER_BIN / parts) for parts in (6, 2, 1))
    levels = 10 * np.log10(1 + noise[0, : end + 1])
    start = 10 * math.log10(1 + noise[:, 0].max())
    return [start, levels[sixth : half + 1].mean(), levels[half:].mean()]
