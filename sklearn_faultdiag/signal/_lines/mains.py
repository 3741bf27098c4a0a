"""Hum: the harmonics of the mains supply."""

from collections.abc import Iterable

import numpy as np

from .peaks import Peaks
from .spectra import Spectra

_SUPPLIES = 50.0, 60.0
# A grid keeps within this share of its frequency. An induction motor slips by more.
_GRID_TOLERANCE = 0.002
# A stated sampling rate may be rounded, as 20,000 Hz is for 20,480.
_CLOCK_TOLERANCE = 0.03
_N_HARMONICS = 16
_MIN_ODD_HARMONICS = 3
# Among many tones, a smaller share than this may lie on the harmonics by chance.
_MIN_HUM_SHARE = 1 / 3


def is_mains_multiple(frequency: float, resolution: float) -> bool:
    """Say whether a rate is that of the mains, its magnetic pull or a rectifier."""
    rates = np.outer(_SUPPLIES, [1, 2, 3, 6])
    tolerance = _GRID_TOLERANCE * rates + resolution / 16
    return bool((np.abs(rates - frequency) <= tolerance).any())


def find_mains(tones: Peaks, rates: Iterable[float], tolerance: float) -> float | None:
    """Return the frequency of the mains, if its harmonics are among some tones.

    A series of odd harmonics counts even somewhat off 50 or 60 Hz, unless it may be
    one of the machine's ``rates``, which are known within the share ``tolerance``.
    """
    numbers, rates = np.arange(1, _N_HARMONICS + 1), np.array(list(rates))
    best, best_level = None, 0.0
    for supply in _SUPPLIES:
        for reach in _GRID_TOLERANCE, _CLOCK_TOLERANCE:
            tried = supply * (1 + np.arange(-reach, reach + 1e-9, 0.0005))
            levels = tones.levels_at(tried[:, None] * numbers) @ numbers**-0.5
            if levels.max() <= best_level:
                continue
            frequency = tones.refine(tried[levels.argmax()], _N_HARMONICS)
            found = tones.harmonics_of(frequency, _N_HARMONICS)
            if is_mains_multiple(frequency, tones.resolution):
                # Hum has the supply's frequency or twice it, or is a long series.
                counts = 2 * len(found) >= _N_HARMONICS or (
                    len(found) > 0 and found[0] <= 2
                )
            else:
                n_odd = np.count_nonzero(found % 2)
                counts = n_odd >= _MIN_ODD_HARMONICS and found[0] == 1
                if len(rates):
                    counts &= np.abs(rates / frequency - 1).min() > tolerance
                else:  # Shafts and bearings have as many even harmonics as odd.
                    counts &= n_odd >= 2 * (len(found) - n_odd)
            if counts:
                best, best_level = frequency, levels.max()
    return best


def bands_with_hum(spectra: Spectra, mains: float) -> np.ndarray:
    """Mark the bands in which the mains' harmonics beat, giving envelope lines."""
    tones = spectra.tones
    frequencies, resolution = tones.frequencies, tones.resolution
    misses = np.abs(frequencies - mains * np.rint(frequencies / mains))
    is_harmonic = misses < resolution + _GRID_TOLERANCE * frequencies
    # The spacing of neighbours is precise, where a high multiple of the mains is not.
    neighbours = frequencies[:, None] + mains * np.array([-2, -1, 1, 2])
    gaps = np.abs(frequencies[tones.match(neighbours)[0]] - neighbours)
    is_hum = is_harmonic & (gaps < resolution / 2).any(axis=1)
    low, high = spectra.bands.T[:, :, None]
    levels = ((frequencies >= low) & (frequencies <= high)) * tones.levels
    return levels @ is_hum > _MIN_HUM_SHARE * levels.sum(axis=1)
