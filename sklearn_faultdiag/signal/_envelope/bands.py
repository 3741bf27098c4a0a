"""Choosing the bands to demodulate: whitening, a filter bank, spectral kurtosis."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_real
from .._moments import even_moments, kurtosis
from .hilbert import ComplexArray, band_envelopes
from .settings import EnvelopeSettings

# Whitening amplifies nothing further below the peak than this: it is rounding error.
_DYNAMIC_RANGE = 1e-8
_NOISE_KURTOSIS = 2  # That of the envelope of Gaussian noise, about zero.


def tiny(values: FloatArray) -> float:
    """Return a number that only zeros fall below, and that can be divided by."""
    return 1e-300 if values.dtype in (np.float64, np.complex128) else 1e-30


def band_bins(band: Any, fs: float, n_times: int) -> tuple[int, int]:
    """Check a band, and return the range of the bins from its low edge to its high."""
    if not (isinstance(band, tuple | list | np.ndarray) and np.shape(band) == (2,)):
        raise ValueError(f"band must be a pair (low, high) or a name; got {band!r}.")
    low = check_real("The low edge of band", band[0], 0, fs / 2, "[)")
    high = check_real("The high edge of band", band[1], low, fs / 2, "(]")
    start, stop = (math.ceil(edge * n_times / fs - 1e-6) for edge in (low, high))
    return start, n_times // 2 + 1 if high == fs / 2 else max(stop, start + 1)


def whiten(spectrum: ComplexArray, settings: EnvelopeSettings) -> ComplexArray:
    """Divide a spectrum by its local median, and compress its tones.

    Every resonance then weighs the same, and gear or mains tones cannot mask the
    impacts. A tone keeps the square root of its excess, since periodic impacts are
    made of tones too.
    """
    magnitudes = np.abs(spectrum)
    magnitudes[0] = 0.0
    block = max(settings.min_band_bins, len(spectrum) // settings.whitening_blocks)
    least = max(_DYNAMIC_RANGE * magnitudes.max(), tiny(magnitudes))
    floor = local_median(magnitudes[None], block, least)[0]
    excess = np.maximum(magnitudes / (settings.tone_ratio * floor), 1.0)
    whitened = spectrum * (1 / (floor * np.sqrt(excess)))
    whitened[0] = 0.0
    return whitened


def local_median(rows: FloatArray, block: int, least: float) -> FloatArray:
    """Interpolate between the medians of each row's blocks, held above ``least``."""
    n_rows, size = rows.shape
    block = min(block, size)
    blocks = rows[:, : size - size % block].reshape(n_rows, -1, block)
    medians = np.maximum(np.sort(blocks)[:, :, block // 2], least)
    joined = np.empty((n_rows, size), rows.dtype)
    _interpolate_blocks(medians, block, joined)
    return joined


@jit
def _interpolate_blocks(medians: FloatArray, block: int, joined: FloatArray) -> None:
    n_rows, n_blocks = medians.shape
    for row in range(n_rows):
        for i in range(block // 2):
            joined[row, i] = medians[row, 0]
        for index in range(n_blocks):
            segment, level = (
                joined[row, block // 2 + index * block :],
                medians[row, index],
            )
            is_last = index == n_blocks - 1
            slope = 0.0 if is_last else (medians[row, index + 1] - level) / block
            for i in range(len(segment) if is_last else block):
                segment[i] = level + slope * i


def filter_bank(
    n_bins: int, min_width: float, settings: EnvelopeSettings
) -> Iterator[tuple[list[int], int]]:
    """Yield the first bins and the width of the whole band, its halves, and so on."""
    for halvings in range(settings.max_halvings + 1):
        width = n_bins >> halvings
        if halvings and width < max(min_width, settings.min_band_bins):
            return
        yield (
            [i * n_bins >> halvings + 1 for i in range(2 ** (halvings + 1) - 1)],
            width,
        )


def most_impulsive_bins(
    whitened: ComplexArray, min_width: float, settings: EnvelopeSettings
) -> tuple[int, int]:
    """Return the range of bins whose spectral kurtosis is most significant."""
    best_score, best_bins = 0.0, (0, len(whitened))
    for starts, width in filter_bank(len(whitened), min_width, settings):
        n_points = fft.next_fast_len(width)
        edge = int(n_points * settings.kurtosis_trim)
        envelopes = band_envelopes(whitened, starts, width, n_points)
        second, fourth = even_moments(envelopes[:, edge : n_points - edge])
        excess = kurtosis(np.maximum(second, _DYNAMIC_RANGE), fourth) - _NOISE_KURTOSIS
        # The standard error falls as the square root of the number of bins.
        if (score := excess.max() * math.sqrt(width)) > best_score:
            start = starts[excess.argmax()]
            best_score, best_bins = score, (start, start + width)
    return best_bins
