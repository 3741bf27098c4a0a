"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014).

The method mirrors the signal at both ends, so the DCT-II is its Fourier transform. The
sweeps therefore run on real spectra, as long as the signal, and not on complex ones of
twice its length.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from .._core.jit import jit
from .._core.memory import check_memory
from .._core.validation import FloatArray, check_integer, check_real, check_signal
from ._sums import SUMMING, centre

MAX_MODES = 64
_MAX_ALPHA = 1e12
# Bins updated in one compiled call, which Ctrl-C cannot interrupt: about 30 ms.
_UPDATES_PER_CALL = 2**26


class VariationalModes(NamedTuple):
    """The modes of `vmd`, fastest first. With the residue they sum to the signal.

    Attributes
    ----------
    modes : ndarray of shape (n_modes, n_times)
        All zero if the signal does not oscillate.
    residue : ndarray of shape (n_times,)
        The signal less its modes: its mean, and what lies between their bands.
    centres : ndarray of shape (n_modes,)
        The centre frequency of each mode, in cycles per sample.
    n_sweeps : int
        The sweeps made. If it equals ``max_sweeps``, the modes may still be moving.
    """

    modes: FloatArray
    residue: FloatArray
    centres: FloatArray
    n_sweeps: int


def vmd(
    x: ArrayLike,
    n_modes: int = 4,
    alpha: float = 2000,
    *,
    tol: float = 1e-7,
    max_sweeps: int = 500,
) -> VariationalModes:
    """Split a signal into narrow bands, whose centres move to where its power is.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    n_modes : int, default=4
        The number of modes, at most 64. Their centres start evenly spaced.
    alpha : float, default=2000
        The penalty on bandwidth. A mode's filter passes half the amplitude at
        ``1 / sqrt(alpha)`` cycles per sample from its centre.
    tol : float, default=1e-7
        Stop when the energy of each mode's change in a sweep, over the mode's own
        energy, sums to less than this.
    max_sweeps : int, default=500
        The most sweeps.

    Returns
    -------
    VariationalModes

    Examples
    --------
    >>> import numpy as np
    >>> n = np.arange(1001)
    >>> x = np.sin(2 * np.pi * 0.3 * n) + np.sin(2 * np.pi * 0.05 * n)
    >>> vmd(x, 2).centres.round(3)
    array([0.3 , 0.05])
    """
    options = check_vmd_options(n_modes, alpha, tol, max_sweeps)
    signal = check_signal(x)
    check_memory(
        8 * signal.size * (2 * n_modes + 4),
        f"Splitting {signal.size:,} samples into {n_modes} modes",
        "Cut the signal into windows with sklearn_faultdiag.signal.segment.",
    )
    modes, centres, n_sweeps = find_modes(signal, *options)
    return VariationalModes(modes, signal - modes.sum(axis=0), centres, n_sweeps)


def check_vmd_options(
    n_modes: int, alpha: float, tol: float, max_sweeps: int
) -> tuple[int, float, float, int]:
    """Check the parameters of `vmd`, and give them as `find_modes` takes them."""
    return (
        check_integer("n_modes", n_modes, 1, MAX_MODES),
        check_real("alpha", alpha, 0, _MAX_ALPHA, "(]"),
        check_real("tol", tol, 0, math.inf, "[)"),
        check_integer("max_sweeps", max_sweeps, 1),
    )


def find_modes(
    signal: FloatArray, n_modes: int, alpha: float, tol: float, max_sweeps: int
) -> tuple[FloatArray, FloatArray, int]:
    """Give the modes (n_modes, n_times) of a checked signal, centres and sweeps."""
    n_times = len(signal)
    spectra = np.zeros((n_modes, n_times))
    if _is_monotonic(signal):  # As in EMD, a constant or a ramp is all residue.
        return spectra, np.zeros(n_modes), 0
    centred = np.empty(n_times)
    centre(signal, centred)
    rest = fft.dct(centred, overwrite_x=True)
    peak, frequencies, centres = _start(rest, n_modes)

    n_sweeps, converged = 0, False
    while n_sweeps < max_sweeps and not converged:
        limit = min(max_sweeps - n_sweeps, max(1, _UPDATES_PER_CALL // spectra.size))
        n_made, converged = _sweep(
            spectra, rest, frequencies, centres, alpha, tol, limit
        )
        n_sweeps += n_made

    fastest_first = (-centres).argsort(kind="stable")
    spectra = spectra.take(fastest_first, axis=0)
    spectra *= peak
    return fft.idct(spectra, overwrite_x=True), centres[fastest_first], n_sweeps


@jit
def _start(spectrum: FloatArray, n_modes: int) -> tuple[float, FloatArray, FloatArray]:
    """Divide a spectrum by its peak; give that, its frequencies and the first centres.

    Its squares then neither overflow nor underflow, whatever the signal's unit.
    """
    frequencies, centres = np.empty(len(spectrum)), np.empty(n_modes)
    peak = 0.0
    for value in spectrum:
        peak = max(peak, abs(value))
    for j in range(len(spectrum)):
        spectrum[j] /= peak
        frequencies[j] = 0.5 * j / len(spectrum)
    for k in range(n_modes):
        centres[k] = 0.5 * k / n_modes
    return peak, frequencies, centres


@jit
def _is_monotonic(signal: FloatArray) -> bool:
    rises = falls = False
    for i in range(1, len(signal)):
        rises |= signal[i] > signal[i - 1]
        falls |= signal[i] < signal[i - 1]
        if rises and falls:
            return False
    return True


@jit(fastmath=SUMMING, _nrt=False)
def _sweep(
    spectra: FloatArray,
    rest: FloatArray,
    frequencies: FloatArray,
    centres: FloatArray,
    alpha: float,
    tol: float,
    limit: int,
) -> tuple[int, bool]:
    """Update the modes in turn; return the sweeps made, and whether they converged.

    ``rest`` is the signal's spectrum less the modes' ``spectra``.
    """
    for sweep in range(limit):
        relative_change = 0.0
        for k in range(len(centres)):
            mode, middle = spectra[k], centres[k]
            energy = moment = change = 0.0
            for j in range(len(rest)):
                # A Wiener filter of what the other modes leave.
                old, offset = mode[j], frequencies[j] - middle
                available = rest[j] + old
                new = available / (1 + alpha * offset * offset)
                mode[j], rest[j] = new, available - new
                energy += new * new
                moment += new * new * frequencies[j]
                change += (new - old) ** 2
            if energy > 0:
                centres[k] = moment / energy
                relative_change += change / energy
        if relative_change < tol:
            return sweep + 1, True
    return limit, False
