"""The line spectrum of a signal, by Welch's method."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._core.validation import FloatArray, check_real, check_signal

# A tone's power, summed over the bins of a Hann window, is this many times its peak.
HANN_BANDWIDTH = 1.5
_BATCH_SAMPLES = 2**18


def amplitude_spectrum(
    x: ArrayLike, fs: float = 1.0, *, resolution: float | None = None
) -> tuple[FloatArray, FloatArray]:
    """Compute a line spectrum, in which a tone's height is its RMS amplitude.

    The window is Hann's, so a tone between two lines reads up to 15% low.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal or several. The mean is removed.
    fs : float, default=1.0
        The sampling rate; after `order_track`, the samples per revolution.
    resolution : float, optional
        The greatest spacing of the lines, in the unit of ``fs``. The powers of
        overlapping segments are averaged. By default the whole signal is one segment.

    Returns
    -------
    frequencies : ndarray of shape (n_lines,)
        In the unit of ``fs``.
    amplitudes : ndarray of shape (..., n_lines)
        RMS, in the unit of ``x``.

    Examples
    --------
    >>> import numpy as np
    >>> x = 3 * np.sqrt(2) * np.sin(2 * np.pi * 50 * np.arange(8000) / 1000)
    >>> frequencies, amplitudes = amplitude_spectrum(x, fs=1000, resolution=0.5)
    >>> float(frequencies[amplitudes.argmax()]), float(amplitudes.max().round(6))
    (50.0, 3.0)
    """
    signals, fs = check_signal(x, batch=True), check_real("fs", fs)
    n_times = length = signals.shape[-1]
    if resolution is not None:
        wanted = math.ceil(min(fs / check_real("resolution", resolution), n_times))
        length = min(fft.next_fast_len(wanted, real=True), n_times)
    # Squared Hann windows that overlap by two thirds weigh every sample alike.
    count = math.ceil(3 * (n_times - length) / length) + 1
    starts = np.linspace(0, n_times - length, count).astype(np.intp)
    rows = signals.reshape(-1, n_times)
    segments = np.lib.stride_tricks.sliding_window_view(rows, length, axis=-1)
    power = np.zeros((len(rows), length // 2 + 1))
    step = max(1, _BATCH_SAMPLES // length)
    for row, total in zip(segments, power, strict=True):
        for first in range(0, count, step):
            total += line_power(row[starts[first : first + step]]).sum(axis=0)
    amplitudes = np.sqrt(power / count).reshape(*signals.shape[:-1], -1)
    return np.arange(length // 2 + 1) * (fs / length), amplitudes


def line_power(segments: FloatArray) -> FloatArray:
    """Return the mean square of a tone at each bin, for segments (..., n_times)."""
    n_times = segments.shape[-1]
    lines = fft.rfft(segments)
    lines[..., 0] = 0.0
    # Hann's window, as a convolution of the spectrum. The ends continue by symmetry.
    beyond = lines[..., n_times - lines.shape[-1], None].conj()
    windowed = lines.copy()
    windowed[..., 1:] -= 0.5 * lines[..., :-1]
    windowed[..., :-1] -= 0.5 * lines[..., 1:]
    windowed[..., -1:] -= 0.5 * beyond
    windowed[..., 0] = 0.0
    power = (windowed.real**2 + windowed.imag**2) * (2 / n_times**2)
    if n_times % 2 == 0:
        power[..., -1] /= 2
    return power
