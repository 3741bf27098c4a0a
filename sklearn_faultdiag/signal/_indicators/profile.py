"""Five views of a signal that do not depend on its level, from a few transforms.

Everything here runs on thousands of copies in each fit of a diagnoser, so it shares
one periodogram, and is in single precision wherever 120 dB of range will do.
"""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._sums import NEGLIGIBLE_POWER, SUMMING, centre

PARTS = ("spectrum", "low", "impulsiveness", "envelope", "summary")
# Few as they are, the columns of the summary must count beside hundreds of bands.
_SUMMARY_WEIGHT = 12

_ORDER = 128
_N_BANDS = 128
_POINTS_PER_BAND = 4
_FRAME = 128
_ENVELOPE_STEP = 8
_N_OCTAVES = 8
_MIN_LENGTH = 512
# Power below this share of the mean is rounding, or an anti-alias filter's stop band.
_FLOOR = 1e-8

Singles = NDArray[np.float32]


class _Plan(NamedTuple):
    """What follows from the length of a signal."""

    n_fft: int
    taper: FloatArray
    low_edges: NDArray[np.intp]
    coarse_edges: NDArray[np.intp]
    envelope_edges: NDArray[np.intp]
    octave_edges: NDArray[np.intp]


@functools.lru_cache(maxsize=8)
def _plan(n_times: int) -> _Plan:
    n_steps = fft.next_fast_len(-(-max(n_times, _MIN_LENGTH) // _FRAME), real=True)
    n_fft = n_steps * _FRAME
    # A short taper stops leakage, and loses few of the impacts near the ends.
    from_end = np.minimum(np.arange(n_times), np.arange(n_times)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(1, 20 * from_end / n_times)) ** 2
    return _Plan(
        n_fft,
        taper,
        low_edges=_band_edges(n_fft // 8, 20),
        coarse_edges=_band_edges(n_fft // 32, 6),
        envelope_edges=_band_edges(n_fft // 16, 6),
        octave_edges=np.append(1, n_fft >> np.arange(_N_OCTAVES, 0, -1)),
    )


def _band_edges(n_bins: int, sharpness: int) -> NDArray[np.intp]:
    """Make bands as wide as their frequency over ``sharpness``, or one bin at least."""
    edges = [1]
    while edges[-1] < n_bins:
        edges.append(edges[-1] + max(1, round(edges[-1] / sharpness)))
    return np.minimum(edges, n_bins)


def profile_widths(n_times: int) -> dict[str, int]:
    """Count the columns of each part."""
    plan = _plan(n_times)
    n_symptoms = 1 + len(symptom_ranks(n_times))
    return {
        "spectrum": _N_BANDS,
        "low": len(plan.low_edges) - 1,
        "coarse": len(plan.coarse_edges) - 1,
        "impulsiveness": _FRAME // 2,
        "envelope": len(plan.envelope_edges) - 1,
        "symptoms": n_symptoms,
        "summary": n_symptoms + len(_ranks(plan.n_fft // 2)) + _N_OCTAVES - 1,
    }


def symptom_ranks(n_times: int) -> NDArray[np.intp]:
    """Give the rank of the peak in each column of "symptoms" but the first."""
    n_bins = _plan(n_times).n_fft // 2
    in_envelope = _ranks(n_bins // _ENVELOPE_STEP)
    return np.concatenate([_ranks(n_bins), in_envelope, in_envelope])


def spectral_profile(
    signals: FloatArray, parts: Iterable[str]
) -> tuple[FloatArray, FloatArray]:
    """Describe each row, in natural logarithms of power ratios.

    Returns the columns of the parts, which `~sklearn_faultdiag.SpectralProfile`
    defines, and the log variances. The part "coarse" is the bottom of "low", in bands
    too wide for a small change of speed to show. The part "symptoms" is the start of
    "summary", unweighted: the mean impulsiveness, and the peaks of the spectrum and of
    two envelopes.
    """
    n_signals, n_times = signals.shape
    plan = _plan(n_times)
    plain, tapered = np.zeros((2, n_signals, plan.n_fft), np.float32)
    variances = np.full(n_signals, NEGLIGIBLE_POWER)
    _standardise(signals, plan.taper, plain, tapered, variances)

    transform = fft.rfft(tapered)
    power = _power(transform, 1 / n_times)
    density = _ar_density(power.astype(np.float64))
    points = [density[:, k::_POINTS_PER_BAND] for k in range(_POINTS_PER_BAND)]
    spectrum = np.log(sum(points) / _POINTS_PER_BAND)
    # Unlike the total power, the geometric mean is not at the mercy of one line.
    reference = spectrum.mean(axis=1, keepdims=True)
    whitened = _whiten(transform, density)
    impulsiveness = _impulsiveness(plain)
    envelope = _envelope_power(fft.irfft(whitened))

    def symptoms() -> FloatArray:
        peaks = map(_peaks, (power, _envelope_power(plain), envelope))
        return np.column_stack([impulsiveness.mean(axis=1), *peaks])

    def summary() -> FloatArray:
        sidebands = _peaks(_power(whitened, 1 / n_times))
        tonality = _tonality(power, plan.octave_edges)
        return _SUMMARY_WEIGHT * np.hstack([symptoms(), sidebands, tonality])

    compute = {
        "spectrum": lambda: spectrum - reference,
        "low": lambda: _log_bands(power, plan.low_edges) - reference,
        "coarse": lambda: _log_bands(power, plan.coarse_edges) - reference,
        "impulsiveness": lambda: impulsiveness,
        "envelope": lambda: _centred(_log_bands(envelope, plan.envelope_edges)),
        "symptoms": symptoms,
        "summary": summary,
    }
    return np.hstack([compute[part]() for part in parts]), np.log(variances)


def chunk_signals(n_times: int) -> int:
    """Count the signals that together make the most of the processor's cache."""
    return max(8, 2**17 // max(n_times, _MIN_LENGTH))


def _power(transform: NDArray[Any], scale: float) -> NDArray[Any]:
    return (transform.real**2 + transform.imag**2) * scale + _FLOOR


def _log_bands(power: NDArray[Any], edges: NDArray[np.intp]) -> FloatArray:
    sums = np.add.reduceat(power[:, : edges[-1]], edges[:-1], axis=1)
    return np.log(sums / np.diff(edges))


def _ar_density(power: FloatArray) -> FloatArray:
    """Smooth periodograms by Yule-Walker models, on a grid from 0 up to Nyquist.

    Burg's method would pass over the samples again for each of the 128 poles.
    """
    lags = np.ascontiguousarray(fft.irfft(power)[:, : _ORDER + 1].T)
    polynomials = np.zeros_like(lags)
    errors = _levinson(lags, polynomials)
    response = fft.rfft(polynomials.T, 2 * _N_BANDS * _POINTS_PER_BAND)[:, :-1]
    return errors[:, None] / (response.real**2 + response.imag**2)


def _impulsiveness(signals: Singles) -> FloatArray:
    """Compare the mean square of each band's power over time with its mean, squared."""
    n_frames = 2 * signals.shape[1] // _FRAME - 1
    frames = np.empty((len(signals), n_frames, _FRAME), np.float32)
    hann = np.sin(np.pi * np.arange(_FRAME, dtype=np.float32) / _FRAME) ** 2
    _cut_frames(signals, hann, frames)
    return np.log(_power_ratios(fft.rfft(frames).view(np.float32)))


def _whiten(transform: NDArray[Any], density: FloatArray) -> NDArray[Any]:
    """Make all bands equally loud. Lines too close for the model to follow remain."""
    n_bins, n_points = transform.shape[1], density.shape[1]
    gains = 1 / np.sqrt(density.astype(np.float32))
    return transform * gains.take(np.arange(n_bins) * n_points // n_bins, axis=1)


def _envelope_power(signals: Singles) -> Singles:
    return _power(fft.rfft(_rectify(signals)), 1 / signals.shape[1])


def _centred(bands: FloatArray) -> FloatArray:
    return bands - bands.mean(axis=1, keepdims=True)


def _tonality(power: Singles, edges: NDArray[np.intp]) -> FloatArray:
    """Compare the mean power with its geometric mean, in each two adjacent bands."""
    power = power[:, : edges[-1]]
    sums = np.add.reduceat([power, np.log(power)], edges[:-1], axis=-1)
    means, mean_logs = (sums[..., 1:] + sums[..., :-1]) / (edges[2:] - edges[:-2])
    return np.log(means) - mean_logs


def _ranks(n_bins: int) -> NDArray[np.intp]:
    """Give 1, 2, 4 and so on, up to a quarter of the bins."""
    return 2 ** np.arange(n_bins.bit_length() - 2)


def _peaks(power: Singles) -> Singles:
    """Compare the highest bins, wherever they lie, with the median bin."""
    ordered = np.sort(power[:, 1:])
    n_bins = ordered.shape[1]
    return np.log(ordered[:, -_ranks(n_bins)] / ordered[:, n_bins // 2, None])


@jit
def _standardise(
    signals: FloatArray,
    taper: FloatArray,
    plain: Singles,
    tapered: Singles,
    variances: FloatArray,
) -> None:
    centred = np.empty(len(taper))
    for row in range(len(signals)):
        variance = centre(signals[row], centred)[1]
        if variance < NEGLIGIBLE_POWER:
            continue
        variances[row], scale = variance, 1 / np.sqrt(variance)
        for i in range(len(taper)):
            plain[row, i] = centred[i] * scale
            tapered[row, i] = centred[i] * scale * taper[i]


@jit
def _levinson(lags: FloatArray, a: FloatArray) -> FloatArray:
    """Fill in the polynomials ``a``, and return the powers of the prediction errors.

    Each column is a signal, so that the recursion runs across them in vector lanes.
    """
    n_lags, n_signals = lags.shape
    errors, k = lags[0].copy(), np.empty(n_signals)
    for s in range(n_signals):
        a[0, s] = 1.0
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
    return errors


@jit
def _cut_frames(signals: Singles, window: Singles, frames: Singles) -> None:
    for row in range(len(signals)):
        for frame in range(frames.shape[1]):
            samples = signals[row, frame * (_FRAME // 2) :]
            for i in range(_FRAME):
                frames[row, frame, i] = samples[i] * window[i]


@jit
def _power_ratios(transforms: Singles) -> FloatArray:
    """Take frames of interleaved real and imaginary parts; leave out frequency 0."""
    n_signals, n_frames, _ = transforms.shape
    ratios = np.zeros((n_signals, _FRAME // 2))
    sums = np.empty(_FRAME // 2)
    for row in range(n_signals):
        squares = ratios[row]
        for k in range(len(sums)):
            sums[k] = 0.0
        for frame in range(n_frames):
            values = transforms[row, frame]
            for k in range(len(sums)):
                power = values[2 * k + 2] ** 2 + values[2 * k + 3] ** 2 + _FLOOR
                sums[k] += power
                squares[k] += power * power
        for k in range(len(sums)):
            squares[k] *= n_frames / sums[k] ** 2
    return ratios


@jit(fastmath=SUMMING)
def _rectify(signals: Singles) -> Singles:
    """Sum magnitudes over short steps, and scale each row's mean to 1."""
    n_steps = signals.shape[1] // _ENVELOPE_STEP
    envelopes = np.empty((len(signals), n_steps), np.float32)
    for row in range(len(signals)):
        total = _FLOOR
        for step in range(n_steps):
            magnitude = np.float32(0)
            for i in range(_ENVELOPE_STEP):
                magnitude += abs(signals[row, step * _ENVELOPE_STEP + i])
            envelopes[row, step] = magnitude
            total += float(magnitude)
        for step in range(n_steps):
            envelopes[row, step] *= n_steps / total
    return envelopes
