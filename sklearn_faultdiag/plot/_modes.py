"""Pictures of a decomposition."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.validation import FloatArray, check_integer, check_real
from ..signal._entropy.permutation import permutation_entropy
from ..signal._modes import check_modes, instantaneous
from ._display import Display

_DYNAMIC_RANGE_DB = 40


class ModesDisplay(Display):
    """Modes one above another, each with its peak and its permutation entropy.

    Make one with `from_modes`.

    Parameters
    ----------
    times : ndarray of shape (n_times,)
        In seconds.
    modes : ndarray of shape (n_modes, n_times)
        The modes, fastest first.
    entropies : ndarray of shape (n_modes,)
        From 0 to 1.
    """

    _size = (7.5, 5.5)

    def __init__(
        self, *, times: FloatArray, modes: FloatArray, entropies: FloatArray
    ) -> None:
        self.times = times
        self.modes = modes
        self.entropies = entropies

    @classmethod
    def from_modes(
        cls, modes: ArrayLike, *, fs: float, pe_order: int = 6, ax: Any = None
    ) -> Self:
        """Measure and draw the modes of one window.

        Parameters
        ----------
        modes : array-like of shape (n_modes, n_times)
            From a function of `sklearn_faultdiag.signal`, or one row of a decomposer's
            output.
        fs : float
            The sampling rate in hertz.
        pe_order : int, default=6
            The order of the entropy.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ModesDisplay
        """
        rows = check_modes(modes)
        return cls(
            times=np.arange(rows.shape[1]) / check_real("fs", fs),
            modes=rows,
            entropies=np.array([permutation_entropy(row, pe_order) for row in rows]),
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        peaks = np.abs(self.modes).max(axis=1)
        levels = -np.arange(len(peaks))
        for level, mode, peak in zip(levels, self.modes, peaks, strict=True):
            ax.plot(self.times, level + 0.45 * mode / (peak or 1), "C0", linewidth=0.7)
        ax.set_yticks(levels, [f"Mode {k}\n±{p:.2g}" for k, p in enumerate(peaks, 1)])
        right = ax.secondary_yaxis("right")
        right.set_yticks(levels, [f"{entropy:.2f}" for entropy in self.entropies])
        right.set_ylabel("Permutation entropy")
        ax.set_xlabel("Time (s)")
        ax.margins(x=0, y=0.02)


class HilbertSpectrumDisplay(Display):
    """The power of modes over time and instantaneous frequency.

    Make one with `from_modes`.

    Parameters
    ----------
    times : ndarray of shape (n_columns + 1,)
        The edges of the columns, in seconds.
    frequencies : ndarray of shape (n_rows + 1,)
        The edges of the rows, in hertz.
    power : ndarray of shape (n_rows, n_columns)
        Mean power in each cell, in the signal's unit squared.
    """

    def __init__(
        self, *, times: FloatArray, frequencies: FloatArray, power: FloatArray
    ) -> None:
        self.times = times
        self.frequencies = frequencies
        self.power = power

    @classmethod
    def from_modes(
        cls, modes: ArrayLike, *, fs: float, n_bins: int = 128, ax: Any = None
    ) -> Self:
        """Compute and draw the Hilbert spectrum of one window's modes.

        Parameters
        ----------
        modes : array-like of shape (n_modes, n_times)
            The modes, without the residue.
        fs : float
            The sampling rate in hertz.
        n_bins : int, default=128
            Cells from 0 to ``fs / 2``. There are at most twice as many along time.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        HilbertSpectrumDisplay
        """
        n_bins = check_integer("n_bins", n_bins, 1, 2048)
        amplitude, frequency = instantaneous(check_modes(modes), fs)
        n_times = amplitude.shape[1]
        edges = np.linspace(0, n_times, min(2 * n_bins, n_times) + 1).round()
        energy, frequencies, _ = np.histogram2d(
            frequency.ravel(),
            np.tile(np.arange(n_times), len(amplitude)),
            bins=[np.linspace(0, fs / 2, n_bins + 1), edges],
            weights=amplitude.ravel() ** 2 / 2,
        )
        power = energy / np.diff(edges)
        return cls(times=edges / fs, frequencies=frequencies, power=power).plot(ax)

    def _draw(self, ax: Any) -> None:
        relative = self.power / (self.power.max() or 1)
        decibels = 10 * np.log10(np.maximum(relative, 10 ** (-_DYNAMIC_RANGE_DB / 10)))
        mesh = ax.pcolormesh(
            self.times,
            self.frequencies,
            decibels,
            cmap="magma_r",
            vmin=-_DYNAMIC_RANGE_DB,
            vmax=0,
            rasterized=True,
        )
        ax.figure.colorbar(mesh, ax=ax, label="Power (dB from the peak)")
        ax.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
