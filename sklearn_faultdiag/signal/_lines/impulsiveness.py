"""How impulsive a signal is, as a whole and in its most impulsive band."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._core.validation import FloatArray
from .._envelope.bands import filter_bank, whiten
from .._envelope.hilbert import band_envelopes
from .._envelope.settings import DEFAULT_SETTINGS
from .._moments import even_moments, kurtosis

_PIECES_PER_WINDOW = 4
# The spectral kurtosis is measured on this many pieces, spread over the recording.
_N_FILTERED = 4
# Narrower bands than quarters mostly hold an inverter's tones or a filter's stop band.
_BANK = DEFAULT_SETTINGS._replace(max_halvings=2)

# Multiples of the kurtosis of Gaussian noise. Some healthy machines pass the first;
# none that was measured passes the second in both the signal and its best band.
_IMPULSIVE, _SEVERE = 2.0, 3.0
# The kurtosis of Gaussian noise, and that of its envelope about zero.
_NOISE, _NOISE_ENVELOPE = 3, 2


class Impulsiveness(NamedTuple):
    """The upper quartiles over pieces of a recording, which one knock does not raise.

    Attributes
    ----------
    kurtosis : float
        Of the signal: 3 for Gaussian noise.
    spectral_kurtosis : float
        Of the whitened signal, in the band where it is highest: 0 for Gaussian noise.
    band : (float, float)
        That band, in hertz.
    """

    kurtosis: float
    spectral_kurtosis: float
    band: tuple[float, float]

    @property
    def is_impulsive(self) -> bool:
        """Whether the signal or one of its bands is far more impulsive than noise."""
        return max(self._over_noise) > _IMPULSIVE

    @property
    def is_severe(self) -> bool:
        """Whether both are more impulsive than healthy bearings are."""
        return min(self._over_noise) > _SEVERE

    @property
    def _over_noise(self) -> tuple[float, float]:
        return self.kurtosis / _NOISE, 1 + self.spectral_kurtosis / _NOISE_ENVELOPE


def measure_impulsiveness(windows: FloatArray, fs: float) -> Impulsiveness:
    """Measure one channel's windows, of shape (n_windows, n_times)."""
    length = fft.prev_fast_len(windows.shape[1] // _PIECES_PER_WINDOW, real=True)
    pieces = windows[:, : _PIECES_PER_WINDOW * length].reshape(-1, length)
    pieces = pieces - pieces.mean(axis=1, keepdims=True)
    overall = _upper_quartile(kurtosis(*even_moments(pieces)))

    chosen = pieces[np.linspace(0, len(pieces) - 1, _N_FILTERED).round().astype(int)]
    scaled = (chosen / max(np.abs(chosen).max(), 1e-100)).astype(np.float32)
    whitened = [whiten(spectrum, _BANK) for spectrum in fft.rfft(scaled)]
    bands, excess = [], []
    for starts, width in filter_bank(length // 2 + 1, 0, _BANK):
        n_points = fft.next_fast_len(width)
        edge = int(n_points * _BANK.kurtosis_trim)
        envelopes = np.array(
            [band_envelopes(spectrum, starts, width, n_points) for spectrum in whitened]
        )
        moments = even_moments(envelopes[..., edge : n_points - edge])
        values = kurtosis(*np.array(moments, float))
        excess += list(_upper_quartile(values) - _NOISE_ENVELOPE)
        bands += [(start, start + width) for start in starts]
    low, high = np.multiply(bands[int(np.argmax(excess))], fs / length).tolist()
    return Impulsiveness(float(overall), float(max(excess)), (low, min(high, fs / 2)))


def _upper_quartile(values: FloatArray) -> FloatArray:
    return np.sort(values, axis=0)[(3 * len(values) - 1) // 4]
