"""Power spectra of the envelopes of a window's bands, and their floors.

Frequencies here are in cycles per segment. A spectrum has a row for each band and
`DENSITY` points to the cycle, and is scaled so that Gaussian noise gives about 1.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .spectrum import (
    ComplexArray,
    band_bins,
    band_envelopes,
    filter_bank,
    local_median,
    most_impulsive_bins,
    whiten,
)

Band = str | tuple[float, float]

DENSITY = 2
LEAST_FLOOR = 1e-4  # Keeps the ratios of a signal without noise finite.

_BAND_MARGIN = 1.5  # A band is this much wider than the highest line that it carries.
# The share of a segment that is tapered at each end. More would hide bursts there.
_TAPERED = 0.1


class EnvelopePower(NamedTuple):
    """Spectra of shape (n_bands, n_points), the widest band first, and their floors."""

    power: FloatArray
    noise: FloatArray


def envelope_power(
    segments: FloatArray, band: Band, top: float, turns: float
) -> tuple[EnvelopePower, EnvelopePower]:
    """Average the envelope spectra of segments, up to ``top`` cycles or a little more.

    Returns those of each whitened band, and that of the widest band as recorded, in
    which the loudest resonance has the most say.
    """
    n_segments, n_times = segments.shape
    # Enough for a steady median, and for the floor to pass under a comb of sidebands.
    block = math.ceil(max(48, 2 * turns))
    n_cycles = block * math.ceil(top / block + 0.5)

    def spectra(segment: FloatArray) -> FloatArray:
        recorded = fft.rfft(segment - segment[0])
        whitened = whiten(recorded)
        recorded[0] = 0.0
        recorded *= 1 / max(np.abs(recorded).mean(), 1e-300)
        bank = _choose_bands(whitened, band, _BAND_MARGIN * top, n_times)
        return np.concatenate(
            [_band_power(whitened, *bands, n_cycles) for bands in bank]
            + [_band_power(recorded, *bank[0], n_cycles)]
        )

    power = spectra(segments[0])
    for segment in segments[1:]:
        power += spectra(segment)
    power /= n_segments
    noise = local_median(power, block * DENSITY, LEAST_FLOOR)
    # From noise's median to its mean (Wilson and Hilferty): 1 / ln 2 for one segment.
    noise /= (1 - 1 / (9 * n_segments)) ** 3
    return EnvelopePower(power[:-1], noise[:-1]), EnvelopePower(power[-1:], noise[-1:])


def _choose_bands(
    whitened: ComplexArray, band: Band, min_width: float, n_times: int
) -> list[tuple[list[int], int]]:
    """Return the first bins of the bands of each width, with that width."""
    if band == "auto":
        return list(filter_bank(len(whitened), min_width))
    start, stop = (
        most_impulsive_bins(whitened, min_width)
        if band == "kurtosis"
        else band_bins(band, 1.0, n_times)
    )
    return [([start], stop - start)]


def _band_power(
    spectrum: ComplexArray, starts: list[int], width: int, n_cycles: int
) -> FloatArray:
    """Return the power spectrum of each band's envelope, up to ``n_cycles``."""
    # The envelope holds little past `width` cycles; those must not alias this low.
    n_points = fft.next_fast_len(max(width, n_cycles) + n_cycles, real=True)
    envelopes = band_envelopes(spectrum, starts, width, n_points)
    padded = np.zeros((len(starts), DENSITY * n_points))
    _taper(envelopes, envelopes.mean(axis=1), width, padded)
    lines = fft.rfft(padded)[:, : DENSITY * n_cycles]
    return lines.real**2 + lines.imag**2


@jit
def _taper(
    envelopes: FloatArray, means: FloatArray, width: int, out: FloatArray
) -> None:
    """Write each envelope's relative swing under a trapezoid window."""
    n_bands, n_points = envelopes.shape
    slope = 1 / (_TAPERED * n_points)
    # The 4 brings the spectrum of a Rayleigh envelope to 1.
    scale = math.sqrt(4 * width / (1 - 4 * _TAPERED / 3)) / n_points
    for band in range(n_bands):
        # Bins have a power near 1, so a band far below that is empty.
        mean, gain = means[band], scale / max(means[band], LEAST_FLOOR)
        for i in range(n_points):
            window = min(1.0, slope * min(i, n_points - i))
            out[band, i] = (envelopes[band, i] - mean) * gain * window


@jit
def point_at(cycles: float) -> int:
    """Return the point of a spectrum that is nearest to a frequency."""
    return int(abs(cycles) * DENSITY + 0.5)


@jit
def gain_at(power: FloatArray, floor: FloatArray, band: int, cycles: float) -> float:
    """Return 1 + power / floor at a frequency; 1 beyond the spectrum's end."""
    point = point_at(cycles)
    return (
        1 + power[band, point] / floor[band, point] if point < power.shape[1] else 1.0
    )
