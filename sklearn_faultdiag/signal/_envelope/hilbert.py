"""The Hilbert envelope: the magnitude of the analytic signal."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray

ComplexArray = NDArray[np.complex128]


def analytic_signal(signals: FloatArray, spectra: ComplexArray) -> ComplexArray:
    """Add ``1j`` times their Hilbert transform to signals, given with their `rfft`."""
    analytic = np.empty(signals.shape, np.complex128)
    # irfft drops the imaginary parts at 0 Hz and at Nyquist, as the transform must.
    # It takes half the time of the complex inverse in `scipy.signal.hilbert`.
    analytic.real, analytic.imag = signals, fft.irfft(-1j * spectra, signals.shape[-1])
    return analytic


def band_envelopes(
    spectrum: ComplexArray, starts: list[int], width: int, n_points: int
) -> FloatArray:
    """Demodulate bands of bins, and sample each envelope at ``n_points`` in all.

    Each band is shifted to 0 Hz, so a narrow one needs only a short transform. The
    mean square of its envelope is the mean power of its bins.
    """
    bands = np.zeros((len(starts), n_points), dtype=spectrum.dtype)
    for band, start in zip(bands, starts, strict=True):
        bins = spectrum[start : start + width]
        band[: len(bins)] = bins
    return magnitude(fft.ifft(bands, norm="forward", overwrite_x=True), width**-0.5)


def magnitude(values: ComplexArray, scale: float = 1.0) -> FloatArray:
    """Give ``scale * abs(values)``, faster for not guarding against overflow."""
    magnitudes = np.empty(values.shape, values.real.dtype)
    _fill_magnitudes(values.reshape(-1), scale, magnitudes.reshape(-1))
    return magnitudes


@jit
def _fill_magnitudes(values: ComplexArray, scale: float, out: FloatArray) -> None:
    for i in range(len(values)):
        out[i] = scale * math.sqrt(values[i].real ** 2 + values[i].imag ** 2)
