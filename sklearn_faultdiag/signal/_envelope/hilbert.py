"""The Hilbert envelope: the magnitude of the analytic signal."""

import functools
import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._sums import centre

ComplexArray = NDArray[np.complex128]


def analytic_signal(signals: FloatArray, spectra: ComplexArray) -> ComplexArray:
    """Add ``1j`` times their Hilbert transform to signals, given with their `rfft`."""
    analytic = np.empty(signals.shape, np.complex128)
    # irfft drops the imaginary parts at 0 Hz and at Nyquist, as the transform must.
    # It takes half the time of the complex inverse in `scipy.signal.hilbert`.
    analytic.real, analytic.imag = signals, fft.irfft(-1j * spectra, signals.shape[-1])
    return analytic


def fill_envelope_amplitudes(signals: FloatArray, out: FloatArray) -> None:
    """Write ``2 / n_times * abs(rfft(envelope))`` for each row, less its mean.

    SciPy transforms two rows together in SIMD, almost as fast as one. So a signal of
    even length is split into its even and its odd samples. That suits the Hilbert
    transform, whose even samples depend only on the signal's odd ones, and vice versa.
    """
    n_signals, n_times = signals.shape
    centred = np.empty_like(signals)
    _centre_rows(signals, centred)
    if n_times % 2:
        envelopes = magnitude(analytic_signal(centred, fft.rfft(centred)))
        out[:] = magnitude(fft.rfft(envelopes), 2 / n_times)
        return
    shifts = _quadrature_shifts(n_times)
    spectra = fft.rfft(centred.reshape(n_signals, -1, 2).swapaxes(1, 2))
    spectra *= shifts
    halves = fft.irfft(spectra, n_times // 2)  # The odd samples, then the even ones.
    _quadrature_to_envelope(centred, halves)
    _join_halves(fft.rfft(halves), shifts[1], out)


@functools.lru_cache(maxsize=4)
def _quadrature_shifts(n_times: int) -> ComplexArray:
    """Give the filters that turn by -90 degrees, and advance or delay by a sample."""
    delay = np.exp(np.arange(n_times // 4 + 1) * (-2j * np.pi / n_times))
    # irfft drops what they make of 0 Hz, which is imaginary.
    return -1j * np.stack([delay.conj(), delay])


@jit
def _centre_rows(signals: FloatArray, centred: FloatArray) -> None:
    for row in range(len(signals)):
        centre(signals[row], centred[row])


@jit
def _quadrature_to_envelope(signals: FloatArray, halves: FloatArray) -> None:
    for row in range(len(signals)):
        x, odd, even = signals[row], halves[row, 0], halves[row, 1]
        for i in range(len(even)):
            even[i] = math.sqrt(even[i] ** 2 + x[2 * i] ** 2)
            odd[i] = math.sqrt(odd[i] ** 2 + x[2 * i + 1] ** 2)


@jit
def _join_halves(spectra: ComplexArray, shift: ComplexArray, out: FloatArray) -> None:
    """Take the FFT's last butterfly step, and keep only the amplitudes."""
    last = out.shape[1] - 1
    scale = 1 / last
    for row in range(len(spectra)):
        for k in range(len(shift)):
            even, odd = spectra[row, 1, k], 1j * shift[k] * spectra[row, 0, k]
            low, high = even + odd, even - odd
            out[row, k] = math.sqrt(low.real**2 + low.imag**2) * scale
            out[row, last - k] = math.sqrt(high.real**2 + high.imag**2) * scale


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
