"""Telling envelope lines that steady tones cause from those of impacts.

Two tones beat at their difference frequency. The switching tones of a
variable-frequency drive lie twice the drive frequency apart, so they give a family of
envelope lines that is not synchronous with the shaft, just as a bearing defect does.
"""

import numpy as np
from scipy import fft

from ..._core.validation import FloatArray
from .defects import Evidence
from .peaks import WANDER, Peaks
from .spectra import Spectra

# A tone is removed with this many bins on each side, which hold most of its leakage.
_NOTCH_BINS = 4
# Tones at most of this many first harmonics of a rate are those of impacts.
_N_LOW = 10


def may_be_beats(spectra: Spectra, evidence: Evidence) -> bool:
    """Say whether the band has tones that far apart, which are not its harmonics.

    Impacts that repeat exactly consist of tones too, but at multiples of their rate.
    """
    if len(spectra.tones.harmonics_of(evidence.frequency, _N_LOW)) > _N_LOW / 2:
        return False
    low, high = spectra.bands[evidence.band]
    frequencies = spectra.tones.frequencies
    tones = spectra.tones.take((frequencies >= low) & (frequencies <= high))
    if len(tones.frequencies) < 2:
        return False
    above = tones.frequencies[tones.match(tones.frequencies + evidence.frequency)[0]]
    spacings = above - tones.frequencies
    is_pair = np.abs(spacings - evidence.frequency) < spectra.step
    if np.count_nonzero(is_pair) < 2:  # One pair gives one line, and no family.
        return False
    multiples = tones.frequencies[is_pair] / np.median(spacings[is_pair])
    is_harmonic = np.abs(multiples / np.rint(multiples).clip(1) - 1) < WANDER
    return int(is_harmonic.sum()) < 2


def remove_tones(windows: FloatArray, tones: Peaks) -> FloatArray:
    """Notch the peaks of their line spectrum out of windows (n_windows, n_times)."""
    # Without a taper, the leakage of loud tones would go on beating.
    centred = windows - windows.mean(axis=1, keepdims=True)
    spectra = fft.rfft(centred * np.hanning(windows.shape[1]))
    centres = np.rint(tones.frequencies / tones.resolution).astype(np.intp)
    bins = centres[:, None] + np.arange(-_NOTCH_BINS, _NOTCH_BINS + 1)
    spectra[:, bins.clip(0, spectra.shape[1] - 1)] = 0
    return fft.irfft(spectra, windows.shape[1])
