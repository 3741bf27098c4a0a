"""The transforms of a batch of signals that the profile and the novelty detector share.

They run on thousands of augmented windows in each fit of a diagnoser, so they are in
single precision wherever 120 dB of range will do.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray, Indices
from .._sums import NEGLIGIBLE_POWER, SUMMING, centre

# These define the transforms. Saved models rely on them, so they never change.
FRAME = 128
ENVELOPE_STEP = 8
AR_POINTS = 512
_AR_ORDER = 128
_MIN_LENGTH = 512
# Power below this share of the mean is rounding, or an anti-alias filter's stop band.
POWER_FLOOR = 1e-8

Singles = NDArray[np.float32]


class Spectra:
    """Spectra of signals that have been scaled to unit variance.

    Parameters
    ----------
    signals : ndarray of shape (n_signals, n_times)

    Attributes
    ----------
    n_times : int
        The length of a signal.
    log_variance : ndarray of shape (n_signals,)
        The natural logarithm of each signal's variance.
    power : ndarray of shape (n_signals, n_fft // 2 + 1)
        The periodogram.
    ar_density : ndarray of shape (n_signals, 512)
        An autoregressive spectrum of order 128, from 0 up to the Nyquist frequency.
    impulsiveness : ndarray of shape (n_signals, 64)
        In each band, the log of the mean square of short-time power over its squared
        mean.
    whitened_envelope_power : ndarray of shape (n_signals, n_fft // 16 + 1)
        The periodogram of the rectified signal, once divided by ``ar_density``.
    """

    def __init__(self, signals: FloatArray) -> None:
        n_signals, self.n_times = signals.shape
        shape = 2, n_signals, fft_length(self.n_times)
        self._plain, tapered = np.zeros(shape, np.float32)
        variances = np.full(n_signals, NEGLIGIBLE_POWER)
        taper, centred = _taper(self.n_times), np.empty(self.n_times)
        _standardise(signals, taper, centred, self._plain, tapered, variances)
        self.log_variance = np.log(variances)
        self._transform = transform = fft.rfft(tapered)
        self.power = _power(transform, 1 / self.n_times)
        self.ar_density = _ar_density(self.power.astype(np.float64))
        self.impulsiveness = _impulsiveness(self._plain)
        self._whitened = _whiten(transform, self.ar_density)
        self.whitened_envelope_power = _envelope_power(fft.irfft(self._whitened))

    @functools.cached_property
    def peaks(self) -> Singles:
        """The `ranked_peaks` of the signal, its envelope and the whitened envelope."""
        spectra = self.power, _envelope_power(self._plain), self.whitened_envelope_power
        return np.hstack([ranked_peaks(power) for power in spectra])

    @property
    def hann_power(self) -> Singles:
        """The periodogram under a Hann window, where a strong line leaks far less."""
        bins = np.pad(self._transform, [(0, 0), (1, 1)], mode="edge")
        windowed = bins[:, 1:-1] - (bins[:, :-2] + bins[:, 2:]) / 2
        return _power(windowed, 2 / 3 / self.n_times)

    @property
    def whitened_power(self) -> Singles:
        """The periodogram over ``ar_density``, in which close sidebands remain."""
        return _power(self._whitened, 1 / self.n_times)


def fft_length(n_times: int) -> int:
    """Give the length to which a signal is padded: a fast number of whole frames."""
    return FRAME * fft.next_fast_len(-(-max(n_times, _MIN_LENGTH) // FRAME), real=True)


def signals_per_chunk(n_times: int) -> int:
    """Count the signals that together make the most of the processor's cache."""
    return max(8, 2**17 // max(n_times, _MIN_LENGTH))


@functools.lru_cache(maxsize=32)
def proportional_bands(n_bins: int, sharpness: int) -> Indices:
    """Give the edges of bands as wide as their frequency over ``sharpness``.

    They start above frequency 0, and each has at least one bin.
    """
    edges = [1]
    while edges[-1] < n_bins:
        edges.append(edges[-1] + max(1, round(edges[-1] / sharpness)))
    return np.minimum(edges, n_bins)


def band_means(values: NDArray[Any], edges: Indices) -> FloatArray:
    """Average each row's bins between consecutive edges."""
    sums = np.add.reduceat(values[:, : edges[-1]], edges[:-1], axis=1)
    return sums / np.diff(edges)


def peak_ranks(n_bins: int) -> Indices:
    """Give 1, 2, 4 and so on, up to a quarter of the bins."""
    return 2 ** np.arange(n_bins.bit_length() - 2)


def ranked_peaks(power: Singles) -> Singles:
    """Give the log of the 1st, 2nd, 4th, ... highest bin over the median bin."""
    ordered = np.sort(power[:, 1:])
    n_bins = ordered.shape[1]
    return np.log(ordered[:, -peak_ranks(n_bins)] / ordered[:, n_bins // 2, None])


def ranks_of_peaks(n_times: int) -> Indices:
    """Give the rank in each column of `Spectra.peaks`."""
    n_bins = fft_length(n_times) // 2
    in_envelope = peak_ranks(n_bins // ENVELOPE_STEP)
    return np.concatenate([peak_ranks(n_bins), in_envelope, in_envelope])


@functools.lru_cache(maxsize=8)
def _taper(n_times: int) -> FloatArray:
    # A short taper stops leakage, and loses few of the impacts near the ends.
    from_end = np.minimum(np.arange(n_times), np.arange(n_times)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(1, 20 * from_end / n_times)) ** 2


def _power(transform: NDArray[Any], scale: float) -> NDArray[Any]:
    return (transform.real**2 + transform.imag**2) * scale + POWER_FLOOR


def _ar_density(power: FloatArray) -> FloatArray:
    """Smooth periodograms by Yule-Walker models.

    Burg's method would pass over the samples again for each of the 128 poles.
    """
    lags = np.ascontiguousarray(fft.irfft(power)[:, : _AR_ORDER + 1].T)
    polynomials, errors = np.zeros_like(lags), lags[0].copy()
    polynomials[0] = 1
    _levinson(lags, polynomials, errors, np.empty_like(errors))
    response = fft.rfft(polynomials.T, 2 * AR_POINTS)[:, :-1]
    return errors[:, None] / (response.real**2 + response.imag**2)


def _impulsiveness(signals: Singles) -> FloatArray:
    n_frames = 2 * signals.shape[1] // FRAME - 1
    frames = np.empty((len(signals), n_frames, FRAME), np.float32)
    hann = np.sin(np.pi * np.arange(FRAME, dtype=np.float32) / FRAME) ** 2
    _cut_frames(signals, hann, frames)
    sums, squares = np.zeros((2, len(signals), FRAME // 2))
    _sum_powers(fft.rfft(frames).view(np.float32), sums, squares)
    return np.log(squares * (n_frames / sums**2))


def _whiten(transform: NDArray[Any], density: FloatArray) -> NDArray[Any]:
    """Make all bands equally loud. Lines too close for the model to follow remain."""
    n_bins, n_points = transform.shape[1], density.shape[1]
    gains = 1 / np.sqrt(density.astype(np.float32))
    return transform * gains.take(np.arange(n_bins) * n_points // n_bins, axis=1)


def _envelope_power(signals: Singles) -> Singles:
    n_signals, n_times = signals.shape
    envelopes = np.empty((n_signals, n_times // ENVELOPE_STEP), np.float32)
    _rectify(signals, envelopes)
    return _power(fft.rfft(envelopes), 1 / n_times)


@jit(_nrt=False)
def _standardise(
    signals: FloatArray,
    taper: FloatArray,
    centred: FloatArray,
    plain: Singles,
    tapered: Singles,
    variances: FloatArray,
) -> None:
    for row in range(len(signals)):
        variance = centre(signals[row], centred)[1]
        if variance < NEGLIGIBLE_POWER:
            continue
        variances[row], scale = variance, 1 / np.sqrt(variance)
        for i in range(len(taper)):
            plain[row, i] = centred[i] * scale
            tapered[row, i] = centred[i] * scale * taper[i]


@jit(_nrt=False)
def _levinson(
    lags: FloatArray, a: FloatArray, errors: FloatArray, k: FloatArray
) -> None:
    """Raise the polynomials ``a`` and their error powers from order 0 to the last.

    Each column is a signal, so that the recursion runs across them in SIMD.
    """
    n_lags, n_signals = lags.shape
    for m in range(1, n_lags):
        for s in range(n_signals):
            k[s] = 0.0
        for i in range(m):
            coefficient, lag = a[i], lags[m - i]
            for s in range(n_signals):
                k[s] -= coefficient[s] * lag[s]
        for s in range(n_signals):
            k[s] /= errors[s]
            errors[s] *= 1 - k[s] * k[s]
        for i in range(m // 2 + 1):
            head, tail = a[i], a[m - i]
            for s in range(n_signals):
                head[s], tail[s] = head[s] + k[s] * tail[s], tail[s] + k[s] * head[s]


@jit(_nrt=False)
def _cut_frames(signals: Singles, window: Singles, frames: Singles) -> None:
    for row in range(len(signals)):
        for frame in range(frames.shape[1]):
            samples = signals[row, frame * (FRAME // 2) :]
            for i in range(FRAME):
                frames[row, frame, i] = samples[i] * window[i]


@jit(_nrt=False)
def _sum_powers(transforms: Singles, sums: FloatArray, squares: FloatArray) -> None:
    """Sum each bin's power, and its square, over the frames; leave out frequency 0.

    The real and imaginary parts of ``transforms`` are interleaved.
    """
    for row in range(len(transforms)):
        for frame in range(transforms.shape[1]):
            values, total, square = transforms[row, frame], sums[row], squares[row]
            for k in range(FRAME // 2):
                power = values[2 * k + 2] ** 2 + values[2 * k + 3] ** 2 + POWER_FLOOR
                total[k] += power
                square[k] += power * power


@jit(fastmath=SUMMING, _nrt=False)
def _rectify(signals: Singles, envelopes: Singles) -> None:
    """Sum magnitudes over short steps, and scale each row's mean to 1."""
    n_steps = envelopes.shape[1]
    for row in range(len(signals)):
        total = POWER_FLOOR
        for step in range(n_steps):
            magnitude = np.float32(0)
            for i in range(ENVELOPE_STEP):
                magnitude += abs(signals[row, step * ENVELOPE_STEP + i])
            envelopes[row, step] = magnitude
            total += float(magnitude)
        for step in range(n_steps):
            envelopes[row, step] *= n_steps / total
