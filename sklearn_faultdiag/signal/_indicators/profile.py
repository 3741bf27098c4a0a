"""Five descriptions of a signal that do not depend on its level."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._core.validation import FloatArray
from .spectra import (
    AR_POINTS,
    Spectra,
    band_means,
    proportional_bands,
    ranked_peaks,
)


class ProfileSettings(NamedTuple):
    """The tuned constants of the profile, which a fitted model keeps."""

    n_bands: int = 128
    # A band is as wide as its frequency over these.
    low_sharpness: int = 20
    envelope_sharpness: int = 6
    n_octaves: int = 8
    # Few as they are, the columns of the summary must count beside hundreds of bands.
    summary_weight: float = 12


def spectral_profile(
    spectra: Spectra, parts: Iterable[str], settings: ProfileSettings
) -> FloatArray:
    """Give the columns of the parts that `~sklearn_faultdiag.SpectralProfile` defines.

    Returns shape (n_signals, n_columns), in natural logarithms of power ratios.
    """
    return np.hstack([PARTS[part](spectra, settings) for part in parts])


@functools.lru_cache(maxsize=32)
def part_width(part: str, n_times: int, settings: ProfileSettings) -> int:
    """Count the columns of a part."""
    return PARTS[part](Spectra(np.zeros((1, n_times))), settings).shape[1]


def log_ar_bands(spectra: Spectra, n_bands: int) -> FloatArray:
    """Give the log of the autoregressive spectrum in equal bands."""
    width = AR_POINTS // n_bands
    return np.log(sum(spectra.ar_density[:, k::width] for k in range(width)) / width)


def _spectrum(spectra: Spectra, settings: ProfileSettings) -> FloatArray:
    # Unlike the total power, the geometric mean does not follow one strong line.
    return _centred(log_ar_bands(spectra, settings.n_bands))


def _low(spectra: Spectra, settings: ProfileSettings) -> FloatArray:
    edges = proportional_bands(spectra.power.shape[1] // 4, settings.low_sharpness)
    reference = log_ar_bands(spectra, settings.n_bands).mean(axis=1, keepdims=True)
    return np.log(band_means(spectra.power, edges)) - reference


def _impulsiveness(spectra: Spectra, settings: ProfileSettings) -> FloatArray:
    return spectra.impulsiveness


def _envelope(spectra: Spectra, settings: ProfileSettings) -> FloatArray:
    power = spectra.whitened_envelope_power
    edges = proportional_bands(power.shape[1] - 1, settings.envelope_sharpness)
    return _centred(np.log(band_means(power, edges)))


def _summary(spectra: Spectra, settings: ProfileSettings) -> FloatArray:
    columns = [
        spectra.impulsiveness.mean(axis=1),
        spectra.peaks,
        ranked_peaks(spectra.whitened_power),
        _tonality(spectra, settings.n_octaves),
    ]
    return settings.summary_weight * np.column_stack(columns)


def _tonality(spectra: Spectra, n_octaves: int) -> FloatArray:
    """Compare the mean power with its geometric mean, in each two adjacent octaves."""
    power = spectra.power[:, :-1]
    edges = np.append(1, power.shape[1] >> np.arange(n_octaves)[::-1])
    sums = np.add.reduceat([power, np.log(power)], edges[:-1], axis=-1)
    means, mean_logs = (sums[..., 1:] + sums[..., :-1]) / (edges[2:] - edges[:-2])
    return np.log(means) - mean_logs


def _centred(bands: FloatArray) -> FloatArray:
    return bands - bands.mean(axis=1, keepdims=True)


PARTS = {
    "spectrum": _spectrum,
    "low": _low,
    "impulsiveness": _impulsiveness,
    "envelope": _envelope,
    "summary": _summary,
}
