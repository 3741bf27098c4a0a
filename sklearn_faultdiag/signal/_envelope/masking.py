"""Raising the noise floor over lines that are explained, so that none counts twice.

Spectra and frequencies are those of `.power`.
"""

import math

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .power import POINTS_PER_BIN, point_at
from .settings import EnvelopeSettings


def mask_shaft_harmonics(
    power: FloatArray, noise: FloatArray, turns: float, settings: EnvelopeSettings
) -> FloatArray:
    """Return the floor, raised at each shaft harmonic to the median of four around it.

    Gears and looseness give long series of these. A defect line that falls on one is
    evidence only so far as it stands above the rest of the series.
    """
    floor, tolerance = noise.copy(), settings.speed_tolerance
    n_lines = int((power.shape[1] - 1) / POINTS_PER_BIN / (turns * (1 + tolerance)))
    if turns < 2 or n_lines < 5:  # Too close together or too few to measure.
        return floor
    harmonics = np.arange(1, n_lines + 1)
    n_steps = int(tolerance * turns * n_lines * POINTS_PER_BIN) + 1
    speeds = turns * (1 + np.arange(-n_steps, n_steps + 1) * (tolerance / n_steps))
    points = (speeds[:, None] * harmonics * POINTS_PER_BIN + 0.5).astype(np.intp)
    best = np.log1p(power[0, points] / floor[0, points]).sum(axis=1).argmax()

    # The two harmonics on each side, or the nearest four at the ends of the series.
    first = np.clip(harmonics - 3, 0, n_lines - 5)[:, None]
    around = first + np.arange(4)
    around += around >= harmonics[:, None] - 1
    neighbours = np.sort(power.T[points[best][around]], axis=1)
    heights = np.ascontiguousarray(neighbours[:, 1] + neighbours[:, 2]) / 2
    _raise_floor(floor, speeds[best] * harmonics, heights, settings.shaft_line_decay)
    return floor


def mask_defect_lines(
    power: FloatArray,
    floor: FloatArray,
    rate: float,
    spacing: float,
    n_sidebands: int,
    settings: EnvelopeSettings,
) -> None:
    """Raise the floor to each harmonic of a defect, and to each of its sidebands."""
    last = (power.shape[1] - 1) / POINTS_PER_BIN
    harmonics = rate * np.arange(1, last / max(rate, 1) + 1)
    sidebands = spacing * np.arange(-n_sidebands, n_sidebands + 1)
    lines = np.abs(harmonics[:, None] + sidebands).ravel()
    lines = lines[lines < last]
    heights = power.T[(lines * POINTS_PER_BIN + 0.5).astype(np.intp)]
    _raise_floor(
        floor, lines, np.ascontiguousarray(heights), settings.defect_line_decay
    )


@jit
def _raise_floor(
    floor: FloatArray, lines: FloatArray, heights: FloatArray, decay: float
) -> None:
    """Raise the floor to the outline of lines, with heights (n_lines, n_bands)."""
    n_bands, n_points = floor.shape
    for line in range(len(lines)):
        centre, reach = point_at(lines[line]), 3 * POINTS_PER_BIN
        for point in range(max(centre - reach, 0), min(centre + reach + 1, n_points)):
            outline = math.exp(-decay * (point / POINTS_PER_BIN - lines[line]) ** 2)
            for band in range(n_bands):
                floor[band, point] = max(
                    floor[band, point], heights[line, band] * outline
                )
