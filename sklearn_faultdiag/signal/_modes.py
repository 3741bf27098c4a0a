"""Measures of the modes of any decomposition."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._core.validation import FloatArray, check_real, check_signal
from ._envelope.hilbert import analytic_signal


class Instantaneous(NamedTuple):
    """The Hilbert amplitude and frequency of modes, sample by sample.

    Attributes
    ----------
    amplitude : ndarray of shape (..., n_times)
        Magnitude of the analytic signal.
    frequency : ndarray of shape (..., n_times)
        Rate of change of its phase, in the unit of ``fs``.
    """

    amplitude: FloatArray
    frequency: FloatArray


def instantaneous(modes: ArrayLike, fs: float = 1.0) -> Instantaneous:
    """Give the Hilbert amplitude and frequency of each mode.

    Both are unreliable within a few cycles of the ends, and the frequency also
    wherever the amplitude is near zero.

    Parameters
    ----------
    modes : array-like of shape (..., n_times)
        Narrow-band signals of at least two samples.
    fs : float, default=1.0
        Sampling rate.

    Returns
    -------
    Instantaneous

    Examples
    --------
    >>> import numpy as np
    >>> tone = 3 * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000)
    >>> amplitude, frequency = instantaneous(tone, fs=1000)
    >>> print(amplitude[500].round(6), frequency[500].round(6))
    3.0 50.0
    """
    fs = check_real("fs", fs)
    real = check_signal(modes, name="modes", batch=True)
    n_times = real.shape[-1]
    if n_times < 2:
        raise ValueError("A frequency needs at least 2 samples; modes have 1.")
    analytic = analytic_signal(real, fft.rfft(real))
    steps = np.angle(analytic[..., 1:] * analytic[..., :-1].conj())
    steps *= fs / (2 * np.pi)
    frequency = np.empty_like(real)
    frequency[..., 0], frequency[..., -1] = steps[..., 0], steps[..., -1]
    frequency[..., 1:-1] = (steps[..., 1:] + steps[..., :-1]) / 2
    return Instantaneous(np.abs(analytic), frequency)


def orthogonality_index(modes: ArrayLike) -> float:
    """Give the share of a signal's energy that lies in products of different modes.

    This is the index of Huang et al. (1998), taking the signal to be the sum of the
    rows. It is 0 for orthogonal modes, and grows in size as they overlap.

    Parameters
    ----------
    modes : array-like of shape (n_modes, n_times)
        The modes, with the residue as one more row if it is to count.

    Returns
    -------
    float
    """
    rows = check_modes(modes)
    energy = np.sum(rows.sum(axis=0) ** 2)
    return float(1 - np.vdot(rows, rows) / energy) if energy else 0.0


def reconstruction_error(x: ArrayLike, modes: ArrayLike) -> float:
    """Give the RMS of a signal less the sum of some modes, over the signal's RMS.

    A decomposition's residue is by definition what its modes lack, so with it the
    error is at rounding level. Without it, the error shows what a choice of modes
    loses, and the noise that EEMD leaves in them.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    modes : array-like of shape (n_modes, n_times)
        The rows to add up.

    Returns
    -------
    float
    """
    signal, rows = check_signal(x), check_modes(modes)
    if rows.shape[1] != len(signal):
        raise ValueError(
            f"modes must be as long as x, {len(signal)}; got shape {rows.shape}."
        )
    error = np.linalg.norm(signal - rows.sum(axis=0))
    if error and not signal.any():
        raise ValueError("x is all zeros, so an error relative to it is undefined.")
    return float(error / np.linalg.norm(signal)) if error else 0.0


def check_modes(modes: ArrayLike) -> FloatArray:
    """Return modes as an array of shape (n_modes, n_times)."""
    if isinstance(modes, np.ndarray) and modes.ndim == 2 and len(modes) == 0:
        return modes  # A signal that does not oscillate has no modes.
    rows = check_signal(modes, name="modes", batch=True)
    if rows.ndim != 2:
        raise ValueError(f"modes must have shape (n_modes, n_times); got {rows.shape}.")
    return rows
