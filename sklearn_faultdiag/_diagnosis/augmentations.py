"""Data augmentation: windows as they might be at another speed, mounting or noise.

Each change is made to the Fourier transform, where it costs one product or one sum.
Frequencies here are fractions of the Nyquist rate.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from .._core.validation import FloatArray

Spectra = NDArray[np.complex64]  # Of shape (n_windows, n_channels, n_bins).
Singles = NDArray[np.float32]

_MAX_SPEED_RATIO = 1.4
# Features of the spectrum broader than 1 / this count as resonances.
_RESONANCES = 64
_N_COSINES = 8
_SNR_SPREAD_DB = 4
_MAX_OFFSET = 2**16


def augment(
    windows: NDArray[Any],
    variations: Collection[str],
    snr_db: float | None,
    rng: Generator,
) -> FloatArray:
    """Give each window a random choice of the variations, and then noise.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_channels, n_times)
        The originals.
    variations : collection of str
        Keys of `VARIATIONS`.
    snr_db : float or None
        The typical signal-to-noise ratio, or None for no noise.
    rng : Generator
        The source of every random choice.

    Returns
    -------
    ndarray of shape (n_windows, n_channels, n_times)
    """
    means = windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    centred = windows - means
    # At unit energy, single precision has range enough for any signal.
    scales = np.sqrt(_energy(centred))
    centred /= np.where(scales > 0, scales, 1)
    spectra = fft.rfft(centred.astype(np.float32))
    for name, (vary, share) in VARIATIONS.items():
        # Noise hides much of what varies, and leaves less to spare.
        chosen = rng.random(len(spectra)) < (share if snr_db is None else share / 4)
        if name in variations and chosen.any():
            spectra[chosen] = vary(spectra[chosen], rng)
    if snr_db is not None:
        spectra = add_noise(spectra, snr_db, rng)
    copies = fft.irfft(spectra, windows.shape[-1], overwrite_x=True) * scales
    copies += means
    return copies


def change_speed(spectra: Spectra, rng: Generator) -> Spectra:
    """Move the lines, which follow the shaft, under the resonances, which do not."""
    from scipy.ndimage import uniform_filter1d

    n_bins = spectra.shape[-1]
    log_amplitudes = np.log(np.abs(spectra) + 1e-9)
    width = max(5, n_bins // _RESONANCES)
    resonances = np.exp(uniform_filter1d(log_amplitudes, width))
    slowing = _MAX_SPEED_RATIO ** _uniform(-1, 1, spectra, rng)
    sources = (np.arange(n_bins, dtype=np.float32) * slowing + 0.5).astype(np.intp)
    # What lay above the Nyquist rate is unknown; its mirror image stands in.
    sources = np.abs(n_bins - 1 - np.abs(n_bins - 1 - sources))
    return np.take_along_axis(spectra / resonances, sources, axis=-1) * resonances


def change_path(spectra: Spectra, rng: Generator) -> Spectra:
    """Filter each channel by a smooth gain of about 2 dB, as a new mounting would."""
    return spectra * np.exp(0.2 * _smooth_curves(spectra, rng))


def add_interference(spectra: Spectra, rng: Generator) -> Spectra:
    """Add one narrow band of noise, as from an inverter or a neighbouring machine."""
    centres = _uniform(0, 1, spectra, rng)
    widths = 0.002 * 20 ** _uniform(0, 1, spectra, rng)
    distances = (_frequencies(spectra) - centres) / widths
    colour = np.exp(-0.5 * np.minimum(distances**2, 60))
    return _mix(spectra, colour, _uniform(-3, 15, spectra, rng), rng)


def add_noise(spectra: Spectra, snr_db: float, rng: Generator) -> Spectra:
    """Add broad noise of a random colour, from brown to slightly blue, with ripples."""
    slope = _uniform(-1, 0.3, spectra, rng) * np.log(_frequencies(spectra) + 0.005)
    log_colour = slope + 0.5 * _smooth_curves(spectra, rng)
    colour = np.exp(_uniform(0, 1, spectra, rng) * log_colour)
    spread = _uniform(-_SNR_SPREAD_DB, _SNR_SPREAD_DB, spectra, rng)
    return _mix(spectra, colour, snr_db + spread, rng)


# Each variation, and the share of the clean copies that get it.
VARIATIONS = {
    "speed": (change_speed, 0.5),
    "path": (change_path, 0.25),
    "interference": (add_interference, 0.25),
}


def _mix(spectra: Spectra, colour: Singles, snr_db: Singles, rng: Generator) -> Spectra:
    # Stretches of one sequence, each from its own offset, cost far less than new draws.
    n_bins = spectra.shape[-1]
    length = n_bins + min(3 * n_bins, _MAX_OFFSET)
    sequence = rng.standard_normal(2 * length, np.float32).view(np.complex64)
    stretches = np.lib.stride_tricks.sliding_window_view(sequence, n_bins)
    noise = stretches[rng.integers(len(stretches), size=spectra.shape[:-1])] * colour
    balance = _energy(spectra.view(np.float32)) / _energy(noise.view(np.float32))
    noise *= np.sqrt(balance) * 10 ** (-snr_db / 20)
    noise += spectra
    return noise


def _energy(signals: NDArray[Any]) -> NDArray[Any]:
    return np.vecdot(signals, signals)[..., None]


def _smooth_curves(spectra: Spectra, rng: Generator) -> Singles:
    """Draw a curve over frequency for each signal, with variance 1."""
    terms = np.arange(1, _N_COSINES + 1, dtype=np.float32)[:, None]
    cosines = np.cos(np.pi * terms * _frequencies(spectra)) * (2 / _N_COSINES) ** 0.5
    weights = rng.standard_normal((spectra[..., 0].size, _N_COSINES), np.float32)
    return (weights @ cosines).reshape(spectra.shape)


def _frequencies(spectra: Spectra) -> Singles:
    return np.linspace(0, 1, spectra.shape[-1], dtype=np.float32)


def _uniform(low: float, high: float, spectra: Spectra, rng: Generator) -> Singles:
    """Draw one number for each window, which its channels share."""
    return rng.uniform(low, high, (len(spectra), 1, 1)).astype(np.float32)
