"""Percentiles of the AR spectra of many windows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.sampling import spread
from ..._core.validation import FloatArray
from .burg import ar_spectrum

_MAX_WINDOWS = 200
_N_FREQUENCIES = 257


def typical_ar_spectrum(
    X: NDArray[Any], rows: NDArray[np.intp], fs: float, order: int = 64
) -> FloatArray:
    """Give the 10th, 50th and 90th percentiles of some windows' AR spectra, in dB.

    ``X`` has shape (n_windows, ..., n_times), and the result (..., 3, 257), from 0 Hz
    to half the rate.
    """
    windows = X[rows[spread(len(rows), _MAX_WINDOWS)]]
    order = min(order, max(1, X.shape[-1] // 4))
    _, density = ar_spectrum(windows, order, fs=fs, n_frequencies=_N_FREQUENCIES)
    decibels = 10 * np.log10(np.maximum(density, 1e-14 * (density.max() or 1)))
    return np.moveaxis(np.percentile(decibels, [10, 50, 90], axis=0), 0, -2)
