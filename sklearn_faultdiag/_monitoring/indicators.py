"""Condition indicators: what is measured on a window, and how two are compared.

A *signature* holds one window's measurements, or their mean over several, for each
channel. Everything is in decibels, and only the level depends on the signal's scale.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.parallel import map_rows
from .._core.validation import FloatArray, Indices
from ..signal._indicators.spectra import (
    ENVELOPE_STEP,
    Spectra,
    band_means,
    fft_length,
    peak_ranks,
    proportional_bands,
    ranks_of_peaks,
    signals_per_chunk,
)

DECIBELS = 10 / np.log(10)


class Indicators(NamedTuple):
    """One value for each way in which a signature can depart from another.

    Attributes
    ----------
    shape
        The RMS difference of the noise floor, which shows the resonances.
    lines
        The greatest rise of a band above the spectral mask.
    new_power
        The power above that mask, as an increase of the total.
    modulation
        The greatest rise of a band of the envelope spectrum above its mask.
    impacts
        The rise in impulsiveness.
    peaks
        The RMS change in height of the peaks of the spectrum, or of the envelope
        spectra, wherever they lie.
    level
        The change of the RMS, up or down.
    balance
        The change of a channel's RMS against that of the other channels.
    """

    shape: Any
    lines: Any
    new_power: Any
    modulation: Any
    impacts: Any
    peaks: Any
    level: Any
    balance: Any


class Expectation(NamedTuple):
    """What a signature should be, and its range at the operating points nearby.

    Those have shape (n_rows, n_channels, n_columns). The weights of the noise floor's
    bands have mean 1.
    """

    signature: FloatArray
    lowest: FloatArray
    highest: FloatArray
    weights: FloatArray | float = 1.0


class Bands(NamedTuple):
    """The resolution of a signature."""

    n_floor: int = 56
    # The floor stops short of the Nyquist frequency, where anti-alias filters differ.
    floor_top: float = 0.875
    # A band is as wide as its frequency over these.
    line_sharpness: int = 8
    envelope_sharpness: int = 4


class Layout(NamedTuple):
    """The columns of a signature, and the bins that its bands span."""

    floor: slice
    lines: slice
    envelope: slice
    peaks: slice
    impulsiveness: slice
    level: slice
    floor_edges: Indices
    line_edges: Indices
    envelope_edges: Indices
    n_spectrum_peaks: int  # The other peaks are those of envelope spectra.


@functools.lru_cache(maxsize=8)
def plan_layout(n_times: int, bands: Bands) -> Layout:
    """Lay out the signature of windows of one length."""
    n_bins = fft_length(n_times) // 2
    floor = np.linspace(0, bands.floor_top * n_bins, bands.n_floor + 1).astype(np.intp)
    edges = (
        np.maximum(floor, 1),
        proportional_bands(n_bins, bands.line_sharpness),
        proportional_bands(n_bins // ENVELOPE_STEP, bands.envelope_sharpness),
    )
    widths = [*(len(some) - 1 for some in edges), len(ranks_of_peaks(n_times)), 1, 1]
    stops = np.cumsum(widths).tolist()
    columns = map(slice, [0, *stops], stops)
    return Layout._make([*columns, *edges, len(peak_ranks(n_bins))])


def describe_windows(
    windows: NDArray[Any],
    layout: Layout,
    other_features: Callable[[Spectra], FloatArray] | None = None,
    *,
    n_jobs: int | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Measure the signature of each window, and other features from the same spectra.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_channels, n_times)
    layout : Layout
    other_features : callable, optional
        Gives the other features, of shape (n_signals, n_features).
    n_jobs : int, optional

    Returns
    -------
    signatures : ndarray of shape (n_windows, n_channels, n_columns)
    features : ndarray of shape (n_windows, n_channels, n_features)
    """
    _, n_channels, n_times = windows.shape

    def describe(chunk: FloatArray) -> FloatArray:
        spectra = Spectra(chunk.reshape(-1, n_times))
        columns = [
            measure_signatures(spectra, layout),
            *([other_features(spectra)] if other_features else []),
        ]
        return np.hstack(columns).reshape(len(chunk), n_channels, -1)

    size = max(1, signals_per_chunk(n_times) // n_channels)
    table = map_rows(describe, windows, chunk_rows=size, n_jobs=n_jobs)
    return table[..., : layout.level.stop], table[..., layout.level.stop :]


def measure_signatures(spectra: Spectra, layout: Layout) -> FloatArray:
    """Give the signature of each signal, of shape (n_signals, n_columns)."""
    # A mean of logarithms overlooks the lines, which move with speed.
    floor = band_means(np.log(spectra.hann_power), layout.floor_edges)
    reference = floor.mean(axis=1, keepdims=True)
    envelope = np.log(
        band_means(spectra.whitened_envelope_power, layout.envelope_edges)
    )
    columns = [
        floor - reference,
        np.log(band_means(spectra.power, layout.line_edges)) - reference,
        envelope - envelope.mean(axis=1, keepdims=True),
        spectra.peaks,
        spectra.impulsiveness.mean(axis=1),
        spectra.log_variance,
    ]
    return DECIBELS * np.column_stack(columns)


def compare_signatures(
    observed: NDArray[Any], expectation: Expectation, layout: Layout
) -> FloatArray:
    """Measure how far signatures depart from what is expected of them.

    Parameters
    ----------
    observed : ndarray of shape (n_rows, n_channels, n_columns)
    expectation : Expectation
    layout : Layout

    Returns
    -------
    ndarray of shape (n_rows, n_channels + 1, n_indicators)
        The `Indicators` of each channel, then their RMS over the channels.
    """
    expected, lowest, highest, weights = expectation
    change, rise = observed - expected, observed - highest
    lines, mask = observed[..., layout.lines], _widen(highest[..., layout.lines])
    widths = np.diff(layout.line_edges)
    added = np.maximum(_power(lines) - _power(mask), 0) @ widths
    total = _power(expected[..., layout.lines]) @ widths
    envelope_mask = _widen(highest[..., layout.envelope])
    beyond = np.maximum(np.maximum(rise, lowest - observed), 0)[..., layout.peaks]
    outside = np.split(beyond, [layout.n_spectrum_peaks], axis=-1)
    level = change[..., layout.level][..., 0]
    found = Indicators(
        shape=np.sqrt(np.mean(weights * change[..., layout.floor] ** 2, axis=-1)),
        lines=(lines - mask).max(axis=-1),
        new_power=DECIBELS * np.log1p(added / total),
        modulation=(observed[..., layout.envelope] - envelope_mask).max(axis=-1),
        impacts=rise[..., layout.impulsiveness][..., 0],
        peaks=np.sqrt(np.max([np.mean(some**2, axis=-1) for some in outside], axis=0)),
        level=np.abs(level),
        balance=np.abs(level - np.median(level, axis=1, keepdims=True)),
    )
    each = np.maximum(np.stack(found, axis=-1), 0)
    together = np.sqrt(np.mean(each**2, axis=1, keepdims=True))
    return np.concatenate([each, together], axis=1)


def _widen(bands: FloatArray) -> FloatArray:
    """Make a mask under which a line may move into the next band."""
    mask = bands.copy()
    np.maximum(mask[..., 1:], bands[..., :-1], out=mask[..., 1:])
    np.maximum(mask[..., :-1], bands[..., 1:], out=mask[..., :-1])
    return mask


def _power(decibels: NDArray[Any]) -> NDArray[Any]:
    return np.exp(decibels / DECIBELS)
