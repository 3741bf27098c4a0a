"""What the columns of each feature step mean, in words and in frequency."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._features.ar_spectrum import ARSpectrumEnergy
from .._features.multi_domain import MultiDomainFeatures
from .._features.profile import SpectralProfile
from ..signal._indicators.profile import part_width
from ..signal._indicators.spectra import (
    ENVELOPE_STEP,
    FRAME,
    fft_length,
    peak_ranks,
    proportional_bands,
)

# A profile's neighbouring columns stand in for one another, so they go in runs.
_RUNS_PER_PART = 8
_PART_WORDS = {
    "spectrum": "spectrum",
    "low": "fine spectrum",
    "impulsiveness": "impulsiveness",
    "envelope": "envelope spectrum",
}


class Feature(NamedTuple):
    """A run of one signal's columns. Its band is in cycles per sample."""

    words: str
    start: int
    stop: int
    band: tuple[float, float] | None = None


def features_of_signal(step: Any) -> list[Feature]:
    """Describe the columns that a fitted feature step gives for each signal."""
    if isinstance(step, SpectralProfile):
        return list(_profile_features(step))
    features = []
    for column, name in enumerate(step._names()):
        words, band = name.replace("_", " "), None
        if isinstance(step, ARSpectrumEnergy):
            words, band = "AR energy", _equal_band(column, step.n_bands)
        elif isinstance(step, MultiDomainFeatures) and (
            packet := re.search(r"wavelet_([a-z]+)(\d+)", name)
        ):
            words = f"wavelet {packet[1]}"
            band = _equal_band(int(packet[2]), 2**step.level)
        features.append(Feature(words, column, column + 1, band))
    return features


def _equal_band(index: int, n_bands: int) -> tuple[float, float]:
    return 0.5 * index / n_bands, 0.5 * (index + 1) / n_bands


def _profile_features(step: SpectralProfile) -> Iterator[Feature]:
    n_times, settings = step.window_shape_[-1], step.settings_
    n_fft = fft_length(n_times)
    n_bins, n_envelope_bins = n_fft // 2, n_fft // 2 // ENVELOPE_STEP
    # A bin reaches half a step to each side of its frequency.
    low = proportional_bands((n_bins + 1) // 4, settings.low_sharpness) - 0.5
    envelope = proportional_bands(n_envelope_bins, settings.envelope_sharpness) - 0.5
    edges = {
        "spectrum": np.linspace(0, 0.5, settings.n_bands + 1),
        "low": low / n_fft,
        "impulsiveness": np.minimum((np.arange(FRAME // 2 + 1) + 0.5) / FRAME, 0.5),
        "envelope": envelope / n_fft,
    }
    first = 0
    for part in dict.fromkeys(step.parts):
        width = part_width(part, n_times, settings)
        if part == "summary":
            yield from _summary_features(first, n_bins, settings.n_octaves)
        else:
            cuts = np.unique(np.arange(_RUNS_PER_PART + 1) * width // _RUNS_PER_PART)
            for start, stop in itertools.pairwise(cuts.tolist()):
                band = float(edges[part][start]), float(edges[part][stop])
                yield Feature(_PART_WORDS[part], first + start, first + stop, band)
        first += width


def _summary_features(first: int, n_bins: int, n_octaves: int) -> Iterator[Feature]:
    n_peaks = len(peak_ranks(n_bins))
    n_envelope_peaks = len(peak_ranks(n_bins // ENVELOPE_STEP))
    for words, width in [
        ("mean impulsiveness", 1),
        ("highest lines of the spectrum", n_peaks),
        ("highest lines of the envelope", n_envelope_peaks),
        ("highest lines of the whitened envelope", n_envelope_peaks),
        ("highest lines of the whitened spectrum", n_peaks),
    ]:
        yield Feature(words, first, first + width)
        first += width
    edges = [1, *(n_bins >> shift for shift in reversed(range(n_octaves)))]
    for k in range(n_octaves - 1):
        band = 0.5 * edges[k] / n_bins, 0.5 * edges[k + 2] / n_bins
        yield Feature("tonality", first + k, first + k + 1, band)
