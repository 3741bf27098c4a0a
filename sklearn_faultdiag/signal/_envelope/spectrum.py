"""The envelope spectrum of a signal, and its most impulsive band."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..._core.validation import FloatArray, check_option, check_real, check_signal
from .bands import band_bins, most_impulsive_bins, whiten
from .hilbert import ComplexArray, fill_envelope_amplitudes
from .settings import DEFAULT_SETTINGS

# Signals are taken this many samples at a time, to stay in the processor's cache.
_CHUNK_SAMPLES = 2**14


def envelope_spectrum(
    x: ArrayLike, fs: float = 1.0, band: tuple[float, float] | str | None = None
) -> tuple[FloatArray, FloatArray]:
    """Compute the amplitude spectrum of a signal's Hilbert envelope.

    Impacts that ring a resonance show here as lines at their rate of repetition.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal or several. The mean is removed.
    fs : float, default=1.0
        The sampling rate.
    band : (float, float) or "kurtosis", optional
        The band to demodulate, in the unit of ``fs``; "kurtosis" takes each signal's
        `kurtosis_band`. By default the whole spectrum.

    Returns
    -------
    frequencies : ndarray of shape (n_times // 2 + 1,)
        In the unit of ``fs``.
    amplitudes : ndarray of shape (..., n_times // 2 + 1)
        In the unit of ``x``. The envelope's mean is removed, so the first is 0.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.arange(8000) / 8000
    >>> x = (1 + 0.5 * np.cos(2 * np.pi * 90 * t)) * np.sin(2 * np.pi * 2500 * t)
    >>> frequencies, amplitudes = envelope_spectrum(x, fs=8000, band=(2000, 3000))
    >>> float(frequencies[amplitudes.argmax()]), float(amplitudes.max().round(6))
    (90.0, 0.5)
    """
    signals, fs = check_signal(x, batch=True), check_real("fs", fs)
    n_times = signals.shape[-1]
    bins = None
    if isinstance(band, str):
        check_option("band", band, ("kurtosis",))
    elif band is not None:
        bins = band_bins(band, fs, n_times)

    rows = signals.reshape(-1, n_times)
    amplitudes = np.empty((len(rows), n_times // 2 + 1))
    size = max(2, _CHUNK_SAMPLES // n_times)
    for start in range(0, len(rows), size):
        chunk = rows[start : start + size]
        if band is not None:
            chunk = _band_pass(chunk, bins)
        fill_envelope_amplitudes(chunk, amplitudes[start : start + size])
    amplitudes = amplitudes.reshape(*signals.shape[:-1], -1)
    amplitudes[..., 0] = 0.0
    if n_times % 2 == 0:
        amplitudes[..., -1] /= 2
    return np.arange(n_times // 2 + 1.0) * (fs / n_times), amplitudes


def _band_pass(signals: FloatArray, bins: tuple[int, int] | None) -> FloatArray:
    """Keep a range of bins of each signal; for None, its most impulsive ones."""
    spectra = fft.rfft(signals - signals.mean(axis=1, keepdims=True))
    for spectrum in spectra:
        start, stop = bins or _kurtosis_bins(spectrum, 0)
        spectrum[:start] = spectrum[stop:] = 0
    return fft.irfft(spectra, signals.shape[1])


def kurtosis_band(
    x: ArrayLike, fs: float = 1.0, *, min_width: float = 0.0
) -> tuple[float, float]:
    """Find the frequency band in which a signal is most impulsive.

    The spectrum is whitened, then cut into halves, quarters, eighths and sixteenths
    that overlap by half. The band whose spectral kurtosis is the most standard errors
    above that of noise wins. One stray knock can win it too.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    fs : float, default=1.0
        The sampling rate.
    min_width : float, default=0.0
        The narrowest band to consider, in the unit of ``fs``. A band's envelope holds
        no frequency above its width.

    Returns
    -------
    low, high : float
        The edges of the band, in the unit of ``fs``.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.arange(8000) / 8000
    >>> rings = 4 * np.exp(-400 * (t % 0.05)) * np.sin(2 * np.pi * 2500 * t)
    >>> noise = np.random.default_rng(0).normal(size=8000)
    >>> low, high = kurtosis_band(rings + noise, fs=8000)
    >>> 2000 <= low < 2500 < high <= 3000
    True
    """
    signal, fs = check_signal(x), check_real("fs", fs)
    min_width = check_real("min_width", min_width, 0, fs / 2, "[]")
    step = fs / len(signal)
    start, stop = _kurtosis_bins(fft.rfft(signal - signal[0]), min_width / step)
    return start * step, min(stop * step, fs / 2)


def _kurtosis_bins(spectrum: ComplexArray, min_width: float) -> tuple[int, int]:
    whitened = whiten(spectrum, DEFAULT_SETTINGS)
    return most_impulsive_bins(whitened, min_width, DEFAULT_SETTINGS)
