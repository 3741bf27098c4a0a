"""Power spectra of the envelopes of a window's bands, and their noise floors.

Frequencies are in bins, that is, cycles per segment. A spectrum has a row for each band
and `POINTS_PER_BIN` columns a bin, and is scaled so that Gaussian noise gives about 1.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .bands import (
    band_bins,
    filter_bank,
    local_median,
    most_impulsive_bins,
    tiny,
    whiten,
)
from .hilbert import ComplexArray, band_envelopes
from .settings import EnvelopeSettings

Band = str | tuple[float, float]

POINTS_PER_BIN = 2
MIN_FLOOR = 1e-4  # Keeps the ratios of a signal without noise finite.


class EnvelopePower(NamedTuple):
    """Spectra of shape (n_bands, n_points), the widest band first, and their floors."""

    power: FloatArray
    noise: FloatArray


def envelope_power(
    segments: FloatArray,
    band: Band,
    top: float,
    turns: float,
    settings: EnvelopeSettings,
) -> tuple[EnvelopePower, EnvelopePower]:
    """Average the envelope spectra of segments, up to ``top`` bins or a little more.

    Returns those of each whitened band, and that of the widest band as recorded, in
    which the loudest resonance dominates. They have the precision of the segments.
    """
    n_segments, n_times = segments.shape
    block = math.ceil(max(settings.floor_bins, settings.floor_orders * turns))
    n_bins = block * math.ceil(top / block + 0.5)

    def spectra(segment: FloatArray) -> FloatArray:
        recorded = fft.rfft(segment - segment[0])
        whitened = whiten(recorded, settings)
        recorded[0] = 0.0
        recorded *= 1 / max(np.abs(recorded).mean(), tiny(recorded))
        bank = _choose_bands(
            whitened, band, settings.band_margin * top, n_times, settings
        )
        return np.concatenate(
            [_band_power(whitened, *bands, n_bins, settings.taper) for bands in bank]
            + [_band_power(recorded, *bank[0], n_bins, settings.taper)]
        )

    power = spectra(segments[0])
    for segment in segments[1:]:
        power += spectra(segment)
    power /= n_segments
    noise = local_median(power, block * POINTS_PER_BIN, MIN_FLOOR)
    # Convert the median of chi-squared noise to its mean (Wilson and Hilferty).
    noise /= (1 - 1 / (9 * n_segments)) ** 3
    return EnvelopePower(power[:-1], noise[:-1]), EnvelopePower(power[-1:], noise[-1:])


def _choose_bands(
    whitened: ComplexArray,
    band: Band,
    min_width: float,
    n_times: int,
    settings: EnvelopeSettings,
) -> list[tuple[list[int], int]]:
    """Return the first bins of the bands of each width, with that width."""
    if band == "auto":
        return list(filter_bank(len(whitened), min_width, settings))
    start, stop = (
        most_impulsive_bins(whitened, min_width, settings)
        if band == "kurtosis"
        else band_bins(band, 1.0, n_times)
    )
    return [([start], stop - start)]


def _band_power(
    spectrum: ComplexArray, starts: list[int], width: int, n_bins: int, taper: float
) -> FloatArray:
    """Return the power spectrum of each band's envelope, up to ``n_bins``."""
    # The envelope's spectrum reaches `width` bins, and must not alias below `n_bins`.
    n_points = fft.next_fast_len(max(width, n_bins) + n_bins, real=True)
    envelopes = band_envelopes(spectrum, starts, width, n_points)
    padded = np.zeros((len(starts), POINTS_PER_BIN * n_points), envelopes.dtype)
    _taper(envelopes, envelopes.mean(axis=1), width, taper, padded)
    lines = fft.rfft(padded)[:, : POINTS_PER_BIN * n_bins]
    return lines.real**2 + lines.imag**2


@jit
def _taper(
    envelopes: FloatArray, means: FloatArray, width: int, taper: float, out: FloatArray
) -> None:
    """Divide each envelope by its mean, subtract 1 and apply a trapezoid window."""
    n_bands, n_points = envelopes.shape
    slope = 1 / (taper * n_points)
    # The 4 brings the spectrum of a Rayleigh envelope to 1.
    scale = math.sqrt(4 * width / (1 - 4 * taper / 3)) / n_points
    for band in range(n_bands):
        # Bins are scaled to a power near 1, so only an empty band meets this limit.
        mean, gain = means[band], scale / max(means[band], MIN_FLOOR)
        for i in range(n_points):
            window = min(1.0, slope * min(i, n_points - i))
            out[band, i] = (envelopes[band, i] - mean) * gain * window


@jit
def point_at(frequency: float) -> int:
    """Return the point of a spectrum that is nearest to a frequency."""
    return int(abs(frequency) * POINTS_PER_BIN + 0.5)


@jit
def ratio_at(
    power: FloatArray, floor: FloatArray, band: int, frequency: float
) -> float:
    """Return 1 + power / floor at a frequency; 1 beyond the spectrum's end."""
    point = point_at(frequency)
    return (
        1 + power[band, point] / floor[band, point] if point < power.shape[1] else 1.0
    )
