"""Evidence of defects that give no steady lines, as that of a ball seldom does.

A damaged ball strikes in bursts, whenever its defect rolls into the track. That smears
its lines into humps, repeats with the cage, and lifts the floor. Units are those of
`._envelope_power`, and results are in decibels, 3 at the floor.
"""

import math

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .power import DENSITY, LEAST_FLOOR, gain_at, point_at

AT_THE_FLOOR = 10 * math.log10(2)

_COMB_TEETH = 24
# Distances from a harmonic, as shares of the rate.
_HUMP, _FLANK_START, _FLANK_STOP = 0.08, 0.15, 0.45


@jit
def hump_level(power: FloatArray, rate: float, harmonic: int) -> float:
    """Compare the spectrum around a harmonic with its flanks, over all bands."""
    centre, total = harmonic * rate, 0.0
    near, far = _FLANK_START * rate, _FLANK_STOP * rate
    for row in power:
        hump = _mean_amplitude(row, centre - _HUMP * rate, centre + _HUMP * rate)
        below = _mean_amplitude(row, centre - far, centre - near)
        above = _mean_amplitude(row, centre + near, centre + far)
        total += math.log10(1 + hump**2 / max((below + above) ** 2 / 4, LEAST_FLOOR))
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
    power: FloatArray, floor: FloatArray, nominal: float, slip: float
) -> float:
    """Average many harmonics over all bands, at the rate where they stand highest."""
    n_steps = int(slip * nominal * _COMB_TEETH * DENSITY) + 1
    best = 0.0
    for step in range(-n_steps, n_steps + 1):
        rate, total = nominal * (1 + slip * step / n_steps), 0.0
        for band in range(len(power)):
            product = 1.0
            for tooth in range(1, _COMB_TEETH + 1):
                product *= gain_at(power, floor, band, tooth * rate)
            total += math.log10(product)
        best = max(best, total)
    return 10 * best / (_COMB_TEETH * len(power))


def floor_levels(noise: FloatArray, top: float) -> list[float]:
    """Compare the floor with that of Gaussian noise: at its start, middle and top.

    Slow swells lift only the start. The sharper the impacts, the further they reach.
    """
    sixth, half, end = (int(top * DENSITY / parts) for parts in (6, 2, 1))
    levels = 10 * np.log10(1 + noise[0, : end + 1])
    start = 10 * math.log10(1 + noise[:, 0].max())
    return [start, levels[sixth : half + 1].mean(), levels[half:].mean()]
