"""Envelopes of frequency bands, their spectra, and the choice of a band."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_option, check_real, check_signal

ComplexArray = NDArray[np.complex128]

_MAX_HALVINGS = 4
_MIN_BAND_BINS = 32  # Fewer give no usable median, and no usable kurtosis.
_WHITENING_BLOCKS = 64
# Noise passes twice its median magnitude in one bin of 16; beyond that lie tones.
_TONE_LEVEL = 2.0
# Whitening lifts nothing that is further below the peak than this: it is rounding.
_DYNAMIC_RANGE = 1e-8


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
    if isinstance(band, str):
        check_option("band", band, ("kurtosis",))
    elif band is not None:
        start, stop = band_bins(band, fs, n_times)

    amplitudes = np.empty((*signals.shape[:-1], n_times // 2 + 1))
    for row in np.ndindex(signals.shape[:-1]):
        signal = signals[row] - signals[row].mean()
        spectrum = fft.rfft(signal)
        if band is not None:
            if isinstance(band, str):
                start, stop = most_impulsive_bins(whiten(spectrum), 0)
            spectrum[:start] = spectrum[stop:] = 0
            signal = fft.irfft(spectrum, n_times)
        spectrum *= -1j
        envelope = fft.irfft(spectrum, n_times, overwrite_x=True)
        _join_quadrature(signal, envelope)
        _magnitudes(fft.rfft(envelope), (2 / n_times) ** 2, amplitudes[row])
    amplitudes[..., 0] = 0.0
    if n_times % 2 == 0:
        amplitudes[..., -1] /= 2
    return np.arange(n_times // 2 + 1.0) * (fs / n_times), amplitudes


@jit
def _join_quadrature(signal: FloatArray, quadrature: FloatArray) -> None:
    """Replace a signal's Hilbert transform with its envelope."""
    for i in range(len(signal)):
        quadrature[i] = math.sqrt(signal[i] ** 2 + quadrature[i] ** 2)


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
    start, stop = most_impulsive_bins(whitened_spectrum(signal), min_width / step)
    return start * step, min(stop * step, fs / 2)


def band_bins(band: Any, fs: float, n_times: int) -> tuple[int, int]:
    """Check a band, and return the range of the bins from its low edge to its high."""
    if not (isinstance(band, tuple | list | np.ndarray) and np.shape(band) == (2,)):
        raise ValueError(f"band must be a pair (low, high) or a name; got {band!r}.")
    low = check_real("The low edge of band", band[0], 0, fs / 2, "[)")
    high = check_real("The high edge of band", band[1], low, fs / 2, "(]")
    start, stop = (math.ceil(edge * n_times / fs - 1e-6) for edge in (low, high))
    return start, n_times // 2 + 1 if high == fs / 2 else max(stop, start + 1)


def whitened_spectrum(signal: FloatArray) -> ComplexArray:
    """Return `whiten` of a signal's one-sided spectrum; all zeros for a constant."""
    return whiten(fft.rfft(signal - signal[0]))


def whiten(spectrum: ComplexArray) -> ComplexArray:
    """Divide a spectrum by its local median, and take the root of its tones.

    Every resonance then has the same say, and gear or mains tones cannot drown the
    impacts. Tones are not removed outright, since regular impacts are made of them.
    """
    magnitudes = np.abs(spectrum)
    magnitudes[0] = 0.0
    block = max(_MIN_BAND_BINS, len(spectrum) // _WHITENING_BLOCKS)
    least = max(_DYNAMIC_RANGE * magnitudes.max(), 1e-300)
    floor = local_median(magnitudes[None], block, least)[0]
    excess = np.maximum(magnitudes / (_TONE_LEVEL * floor), 1.0)
    whitened = spectrum * (1 / (floor * np.sqrt(excess)))
    whitened[0] = 0.0
    return whitened


def local_median(rows: FloatArray, block: int, least: float) -> FloatArray:
    """Interpolate between the medians of each row's blocks, held above ``least``."""
    n_rows, size = rows.shape
    block = min(block, size)
    blocks = rows[:, : size - size % block].reshape(n_rows, -1, block)
    medians = np.maximum(np.sort(blocks)[:, :, block // 2], least)
    joined = np.empty((n_rows, size))
    _join_blocks(medians, block, joined)
    return joined


@jit
def _join_blocks(medians: FloatArray, block: int, joined: FloatArray) -> None:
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


def filter_bank(n_bins: int, min_width: float) -> Iterator[tuple[list[int], int]]:
    """Yield the first bins and the width of the whole band, its halves, and so on."""
    for halvings in range(_MAX_HALVINGS + 1):
        width = n_bins >> halvings
        if halvings and width < max(min_width, _MIN_BAND_BINS):
            return
        yield (
            [i * n_bins >> halvings + 1 for i in range(2 ** (halvings + 1) - 1)],
            width,
        )


def band_envelopes(
    spectrum: ComplexArray, starts: list[int], width: int, n_points: int
) -> FloatArray:
    """Sample the envelope of each band at ``n_points`` across the window.

    Its mean square is the mean power of the band's bins.
    """
    bands = np.zeros((len(starts), n_points), dtype=np.complex128)
    for band, start in zip(bands, starts, strict=True):
        bins = spectrum[start : start + width]
        band[: len(bins)] = bins
    analytic = fft.ifft(bands, norm="forward", overwrite_x=True)
    envelopes = np.empty(bands.shape)
    _magnitudes(analytic.reshape(-1), 1 / width, envelopes.reshape(-1))
    return envelopes


@jit
def _magnitudes(values: ComplexArray, power_scale: float, out: FloatArray) -> None:
    for i in range(len(values)):
        out[i] = math.sqrt((values[i].real ** 2 + values[i].imag ** 2) * power_scale)


def most_impulsive_bins(whitened: ComplexArray, min_width: float) -> tuple[int, int]:
    """Return the range of bins whose spectral kurtosis is most significant."""
    best_score, best_bins = 0.0, (0, len(whitened))
    for starts, width in filter_bank(len(whitened), min_width):
        n_points = fft.next_fast_len(width)
        # The jump from the window's end to its start rings like an impact.
        edge = n_points // 32
        envelopes = band_envelopes(whitened, starts, width, n_points)
        squares = envelopes[:, edge : n_points - edge] ** 2
        power = np.maximum(squares.mean(axis=1), _DYNAMIC_RANGE)
        kurtosis = (squares * squares).mean(axis=1) / power**2 - 2
        if (score := kurtosis.max() * math.sqrt(width)) > best_score:
            start = starts[kurtosis.argmax()]
            best_score, best_bins = score, (start, start + width)
    return best_bins
