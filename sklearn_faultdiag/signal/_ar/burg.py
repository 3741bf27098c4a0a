"""Autoregressive models by Burg's method, and their spectra."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_integer, check_real, check_signal
from .._sums import NEGLIGIBLE_POWER, SUMMING, centre
from .lattice import lattice_density

MAX_ORDER = 4096
# Prediction errors below this share of the variance are not worth modelling. Without
# it, rounding puts the poles of a clean tone on the unit circle, or beyond.
_ERROR_FLOOR = 1e-13


class ARModel(NamedTuple):
    """The model ``x[n] + a[1] x[n-1] + ... + a[p] x[n-p] = u[n]``.

    Attributes
    ----------
    coefficients : ndarray of shape (..., order + 1)
        The polynomial ``a``, which starts with 1.
    noise_variance : float or ndarray of shape (...)
        The variance of ``u``.
    """

    coefficients: FloatArray
    noise_variance: Any


def burg(x: ArrayLike, order: int = 20) -> ARModel:
    """Fit an autoregressive model by Burg's method, after removing the mean.

    The model is stable, and its variance is that of the signal.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal or several.
    order : int, default=20
        The number of poles: less than ``n_times``, and at most 4096.

    Returns
    -------
    coefficients : ndarray of shape (..., order + 1)
        ``a`` in ``x[n] + a[1] x[n-1] + ... + a[p] x[n-p] = u[n]``; ``a[0]`` is 1.
    noise_variance : float or ndarray of shape (...)
        The variance of ``u``.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> noise = np.random.default_rng(0).normal(size=100_000)
    >>> burg(lfilter([1], [1, -1.2, 0.8], noise), order=2).coefficients.round(2)
    array([ 1. , -1.2,  0.8])
    """
    reflections, variances, batch_shape = _fit_checked(x, order)
    coefficients, noise_variances = _step_up(reflections, variances)
    return ARModel(
        coefficients.reshape(*batch_shape, -1), noise_variances.reshape(batch_shape)[()]
    )


def ar_spectrum(
    x: ArrayLike, order: int = 20, *, fs: float = 1.0, n_frequencies: int = 513
) -> tuple[FloatArray, FloatArray]:
    """Evaluate the one-sided power density of a Burg model on a grid.

    This is for plots. A sharp peak can fall between the points of any grid, so
    take energies from `~sklearn_faultdiag.ARSpectrumEnergy`, not from sums of this.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        One signal or several.
    order : int, default=20
        The number of poles: less than ``n_times``, and at most 4096.
    fs : float, default=1.0
        The sampling rate.
    n_frequencies : int, default=513
        The number of points from 0 to ``fs / 2``.

    Returns
    -------
    frequencies : ndarray of shape (n_frequencies,)
        In the unit of ``fs``.
    density : ndarray of shape (..., n_frequencies)
        Power per unit of frequency. Its integral is the variance.

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(scale=0.1, size=1000)
    >>> x = np.sin(2 * np.pi * 125 * np.arange(1000) / 1000) + noise
    >>> frequencies, density = ar_spectrum(x, fs=1000)
    >>> float(frequencies[density.argmax()])
    125.0
    """
    fs = check_real("fs", fs)
    n_frequencies = check_integer("n_frequencies", n_frequencies, 2, 2**24)
    reflections, variances, batch_shape = _fit_checked(x, order)
    density = lattice_density(reflections, n_frequencies)
    density *= variances[:, None] * (2 / fs)
    return np.linspace(0, fs / 2, n_frequencies), density.reshape(*batch_shape, -1)


def _fit_checked(
    x: ArrayLike, order: int
) -> tuple[FloatArray, FloatArray, tuple[int, ...]]:
    signals = check_signal(x, batch=True)
    *batch_shape, n_times = signals.shape
    order = check_integer("order", order, 0, min(n_times - 1, MAX_ORDER))
    return *fit_reflections(signals.reshape(-1, n_times), order), tuple(batch_shape)


def truncate_by_criterion(
    reflections: FloatArray, n_times: int, criterion: str
) -> FloatArray:
    """Zero each row's reflection coefficients past the order that AIC or BIC picks."""
    penalty = 2.0 if criterion == "aic" else math.log(n_times)
    steps = n_times * np.log1p(-(reflections**2)) + penalty
    scores = np.cumsum(np.pad(steps, [(0, 0), (1, 0)]), axis=1)
    kept = np.arange(reflections.shape[1]) < scores.argmin(axis=1)[:, None]
    return reflections * kept


def fit_reflections(signals: FloatArray, order: int) -> tuple[FloatArray, FloatArray]:
    """Return the reflection coefficients (n_signals, order) and variances of rows."""
    n_signals, n_times = signals.shape
    reflections, variances = np.zeros((n_signals, order)), np.zeros(n_signals)
    _burg_rows(signals, np.empty(n_times), np.empty(n_times), reflections, variances)
    return reflections, variances


@jit(fastmath=SUMMING, _nrt=False)
def _burg_rows(
    signals: FloatArray,
    forward: FloatArray,
    backward: FloatArray,
    reflections: FloatArray,
    variances: FloatArray,
) -> None:
    n_signals, n_times = signals.shape
    for row in range(n_signals):
        variance = centre(signals[row], forward)[1]
        if variance < NEGLIGIBLE_POWER:
            continue
        variances[row] = variance
        floor = 2 * _ERROR_FLOOR * n_times * variance
        for i in range(n_times):
            backward[i] = forward[i]
        k = 0.0
        for stage in range(reflections.shape[1]):
            # Update the forward and backward errors, and sum their energies anew: the
            # usual recursion for the denominator loses its precision on pure tones.
            cross = forward_energy = backward_energy = 0.0
            for i in range(n_times - stage - 1):
                ahead = forward[i + 1] + k * backward[i + 1]
                behind = backward[i] + k * forward[i]
                forward[i], backward[i] = ahead, behind
                cross += ahead * behind
                forward_energy += ahead * ahead
                backward_energy += behind * behind
            k = -2 * cross / (forward_energy + backward_energy + floor)
            # Rounding in the sums of a very long signal can outweigh the floor.
            k = min(max(k, _ERROR_FLOOR - 1), 1 - _ERROR_FLOOR)
            reflections[row, stage] = k


@jit
def _step_up(
    reflections: FloatArray, variances: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Levinson's recursion, from reflection coefficients to polynomials."""
    n_signals, order = reflections.shape
    polynomials, noise_variances = np.zeros((n_signals, order + 1)), np.zeros(n_signals)
    for row in range(n_signals):
        a, noise_variance = polynomials[row], variances[row]
        a[0] = 1.0
        for m in range(1, order + 1):
            k = reflections[row, m - 1]
            for i in range(m // 2 + 1):
                a[i], a[m - i] = a[i] + k * a[m - i], a[m - i] + k * a[i]
            noise_variance *= (1 - k) * (1 + k)
        noise_variances[row] = noise_variance
    return polynomials, noise_variances
