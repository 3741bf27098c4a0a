"""Energies and entropies of the bands of a wavelet packet transform."""

import numpy as np
import pywt

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._sums import NEGLIGIBLE_POWER, SUMMING, binary_log

# A band with less than this share of the energy is rounding error: its entropy is 0.
_ROUNDING_SHARE = 1e-20


def packet_statistics(
    centred: FloatArray, means: FloatArray, filters: FloatArray, level: int
) -> FloatArray:
    """Return the energy, then the entropy, of each band, from low to high frequency.

    Parameters
    ----------
    centred : ndarray of shape (n_signals, n_times)
        Signals less their means. They are padded with zeros to a multiple of
        ``2**level`` and taken as periodic, so an orthogonal wavelet keeps their energy.
    means : ndarray of shape (n_signals,)
        Their means, whose energy goes to the lowest band.
    filters : ndarray of shape (2, n_taps)
        The low-pass and high-pass decomposition filters.
    level : int
        The number of splits.

    Returns
    -------
    ndarray of shape (n_signals, 2 * 2**level)
    """
    n_times = centred.shape[1]
    # Nothing is reconstructed, so the last two filters of the bank are never used.
    wavelet = pywt.Wavelet(filter_bank=2 * filters.tolist())
    n_missing = -n_times % 2**level
    bands = [np.pad(centred, [(0, 0), (0, n_missing)]) if n_missing else centred]
    for _ in range(level):
        splits = [pywt.dwt(band, wavelet, "periodization") for band in bands]
        bands = []
        for index, (low, high) in enumerate(splits):
            # Decimation mirrors a high band's spectrum, so odd bands swap their halves.
            bands += [high, low] if index % 2 else [low, high]
    energies, entropies = np.zeros((2, len(centred), len(bands)))
    _measure_bands(np.array(bands), energies, entropies)
    energies[:, 0] += n_times * means**2
    return np.concatenate([energies, entropies], axis=1)


@jit(fastmath=SUMMING, _nrt=False)
def _measure_bands(
    bands: FloatArray, energies: FloatArray, entropies: FloatArray
) -> None:
    n_bands, n_signals, n_coefficients = bands.shape
    for row in range(n_signals):
        total = 0.0
        for band in range(n_bands):
            energy = 0.0
            for i in range(n_coefficients):
                energy += bands[band, row, i] ** 2
            energies[row, band] = energy
            total += energy
        least = max(_ROUNDING_SHARE * total, NEGLIGIBLE_POWER)
        for band in range(n_bands):
            if energies[row, band] > least:
                entropy, inverse = 0.0, 1 / energies[row, band]
                for i in range(n_coefficients):
                    share = bands[band, row, i] ** 2 * inverse
                    entropy -= share * binary_log(share)
                entropies[row, band] = entropy
