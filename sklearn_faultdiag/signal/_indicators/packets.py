"""Energies and entropies of the bands of a wavelet packet transform."""

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._sums import NEGLIGIBLE_POWER, SUMMING, binary_log

# A band with less than this share of the energy holds rounding, which has no entropy.
_ROUNDING_SHARE = 1e-20


def packet_statistics(
    centred: FloatArray, means: FloatArray, filters: FloatArray, level: int
) -> FloatArray:
    """Return the energy, then the entropy, of each band, from low to high frequency.

    Parameters
    ----------
    centred : ndarray of shape (n_signals, n_times)
        Signals less their means. They are padded with zeros to a multiple of
        ``2**level`` and taken as periodic, so an orthogonal wavelet keeps their energy.
    means : ndarray of shape (n_signals,)
        Their means, whose energy goes to the lowest band.
    filters : ndarray of shape (2, n_taps)
        The low-pass and high-pass decomposition filters.
    level : int
        The number of splits.

    Returns
    -------
    ndarray of shape (n_signals, 2 * 2**level)
    """
    n_signals, n_times = centred.shape
    n_bands = 2**level
    n_padded = -(-n_times // n_bands) * n_bands
    table = np.zeros((n_signals, 2 * n_bands))
    phases = np.empty((2, (n_padded + filters.shape[1]) // 2))
    _packet_rows(centred, filters, level, np.empty(n_padded), phases, table)
    table[:, 0] += n_times * means**2
    return table


@jit(fastmath=SUMMING)
def _packet_rows(
    centred: FloatArray,
    filters: FloatArray,
    level: int,
    tree: FloatArray,
    phases: FloatArray,
    table: FloatArray,
) -> None:
    n_signals, n_times = centred.shape
    n_bands = 1 << level
    band_size = len(tree) >> level
    for row in range(n_signals):
        for i in range(n_times):
            tree[i] = centred[row, i]
        for i in range(n_times, len(tree)):
            tree[i] = 0.0
        for depth in range(level):
            size = len(tree) >> depth
            for node in range(1 << depth):
                # Decimating a high band mirrors it, so odd nodes swap their halves.
                _split(tree[node * size : (node + 1) * size], filters, node % 2, phases)

        total = 0.0
        for band in range(n_bands):
            coefficients, energy = tree[band * band_size :], 0.0
            for i in range(band_size):
                energy += coefficients[i] * coefficients[i]
            table[row, band] = energy
            total += energy
        for band in range(n_bands):
            coefficients, energy = tree[band * band_size :], table[row, band]
            if energy > max(_ROUNDING_SHARE * total, NEGLIGIBLE_POWER):
                entropy, inverse = 0.0, 1 / energy
                for i in range(band_size):
                    share = coefficients[i] * coefficients[i] * inverse
                    entropy -= share * binary_log(share)
                table[row, n_bands + band] = entropy


@jit(fastmath={"contract"})
def _split(
    node: FloatArray, filters: FloatArray, swap: int, phases: FloatArray
) -> None:
    """Filter and decimate a node in place, aligned as in PyWavelets' periodization."""
    size, n_pairs = len(node), filters.shape[1] // 2
    half = size // 2
    # With even and odd samples apart, every loop below runs over adjacent values.
    margin = n_pairs - 1
    inner_even = phases[margin % 2, margin // 2 :]
    inner_odd = phases[1 - margin % 2, (margin + 1) // 2 :]
    for i in range(half):
        inner_even[i], inner_odd[i] = node[2 * i], node[2 * i + 1]
    # Each margin continues the node periodically, from the inside out.
    for step in range(margin):
        before, after = margin - 1 - step, margin + size + step
        phases[before & 1, before >> 1] = phases[before & 1, (before >> 1) + half]
        phases[after & 1, after >> 1] = phases[after & 1, (after >> 1) - half]

    first, second = node[:half], node[half:]
    for i in range(size):
        node[i] = 0.0
    for pair in range(n_pairs):
        tap = 2 * (n_pairs - pair) - 1
        a, b = filters[swap, tap], filters[swap, tap - 1]
        c, d = filters[1 - swap, tap], filters[1 - swap, tap - 1]
        x, y = phases[0, pair:], phases[1, pair:]
        for i in range(half):
            first[i] += a * x[i] + b * y[i]
            second[i] += c * x[i] + d * y[i]
