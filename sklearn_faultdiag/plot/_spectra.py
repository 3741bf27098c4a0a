"""Pictures of spectra."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.validation import FloatArray, check_real, check_signal
from ..signal._ar.typical import typical_ar_spectrum
from ..signal._envelope.spectrum import envelope_spectrum
from ._display import Display, add_legend

_N_HARMONICS = 4


class ARSpectrumDisplay(Display):
    """The autoregressive spectrum of each class: median, 10th and 90th percentile.

    Make one with `from_windows`.

    Parameters
    ----------
    frequencies : ndarray of shape (n_frequencies,)
        In hertz.
    spectra : dict of label to ndarray of shape (3, n_frequencies)
        The 10th, 50th and 90th percentiles of the density, in decibels.
    """

    def __init__(
        self, *, frequencies: FloatArray, spectra: Mapping[Any, FloatArray]
    ) -> None:
        self.frequencies = frequencies
        self.spectra = spectra

    @classmethod
    def from_windows(
        cls, X: ArrayLike, y: ArrayLike, *, fs: float, order: int = 64, ax: Any = None
    ) -> Self:
        """Compute and draw the spectra of labelled windows.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times)
            Windows of one channel. At most 200 of a class are used, evenly spread.
        y : array-like of shape (n_windows,)
            Their classes.
        fs : float
            The sampling rate in hertz.
        order : int, default=64
            The order of the model.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ARSpectrumDisplay
        """
        X, y = np.asarray(X), np.asarray(y)
        if X.ndim != 2 or y.shape != X.shape[:1] or not len(y):
            raise ValueError(
                "X must have shape (n_windows, n_times) and y (n_windows,); got "
                f"{X.shape} and {y.shape}. Choose one channel with X[:, 0]."
            )
        spectra = {
            label: typical_ar_spectrum(X, np.flatnonzero(y == label), fs, order)
            for label in np.unique(y).tolist()
        }
        n_frequencies = next(iter(spectra.values())).shape[1]
        frequencies = np.linspace(0, fs / 2, n_frequencies)
        return cls(frequencies=frequencies, spectra=spectra).plot(ax)

    def _draw(self, ax: Any) -> None:
        lines = []
        for index, (low, median, high) in enumerate(self.spectra.values()):
            style = {
                "color": f"C{index % 10}",
                "linestyle": ("-", "--", ":")[index // 10 % 3],
            }
            lines += ax.plot(self.frequencies, median, linewidth=1.2, **style)
            ax.fill_between(
                self.frequencies,
                low,
                high,
                color=style["color"],
                alpha=0.15,
                linewidth=0,
            )
        add_legend(ax, lines, self.spectra)
        ax.set(xlabel="Frequency (Hz)", ylabel="Power density (dB re 1 unit²/Hz)")
        ax.margins(x=0)


class EnvelopeSpectrumDisplay(Display):
    """An envelope spectrum, with the harmonics of each defect marked.

    Make one with `from_signal`.

    Parameters
    ----------
    frequencies : ndarray of shape (n_frequencies,)
        In hertz.
    amplitudes : ndarray of shape (n_frequencies,)
        In the signal's unit.
    lines : dict of str to float
        The fundamental of each defect, in hertz.
    """

    def __init__(
        self,
        *,
        frequencies: FloatArray,
        amplitudes: FloatArray,
        lines: Mapping[str, float],
    ) -> None:
        self.frequencies = frequencies
        self.amplitudes = amplitudes
        self.lines = lines

    @classmethod
    def from_signal(
        cls,
        x: ArrayLike,
        *,
        fs: float,
        shaft_frequency: float | None = None,
        fault_orders: Mapping[str, float] | None = None,
        band: tuple[float, float] | str | None = "kurtosis",
        ax: Any = None,
    ) -> Self:
        """Compute and draw an envelope spectrum.

        Parameters
        ----------
        x : array-like of shape (n_times,) or (n_windows, n_times)
            A signal, or windows of one whose spectra are averaged.
        fs : float
            The sampling rate in hertz.
        shaft_frequency : float, optional
            Turns of the shaft per second.
        fault_orders : dict of str to float, optional
            Each defect's impacts per turn. The picture reaches their fourth harmonics.
        band : (float, float), "kurtosis" or None, default="kurtosis"
            As in `~sklearn_faultdiag.signal.envelope_spectrum`.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        EnvelopeSpectrumDisplay
        """
        lines = {}
        if fault_orders or shaft_frequency is not None:
            speed = check_real("shaft_frequency", shaft_frequency)
            for name, order in {**(fault_orders or {}), "shaft": 1}.items():
                lines[name] = speed * check_real(f"fault_orders[{name!r}]", order)
        windows = check_signal(x, batch=True)
        frequencies, amplitudes = envelope_spectrum(windows, fs, band)
        amplitudes = amplitudes.reshape(-1, len(frequencies)).mean(axis=0)
        top = (_N_HARMONICS + 0.3) * max(lines.values()) if fault_orders else fs / 16
        shown = frequencies <= top
        return cls(
            frequencies=frequencies[shown], amplitudes=amplitudes[shown], lines=lines
        ).plot(ax)

    def _draw(self, ax: Any) -> None:
        ax.plot(self.frequencies, self.amplitudes, "k", linewidth=0.8, zorder=3)
        marks = []
        for index, fundamental in enumerate(self.lines.values()):
            harmonics = fundamental * np.arange(1, _N_HARMONICS + 1)
            marks.append(
                ax.vlines(
                    harmonics[harmonics <= self.frequencies[-1]],
                    0,
                    1,
                    transform=ax.get_xaxis_transform(),
                    colors=f"C{index % 10}",
                    linestyles="--",
                    linewidth=1,
                )
            )
        if marks:
            add_legend(ax, marks, (f"{n}, {f:.1f} Hz" for n, f in self.lines.items()))
        ax.set(xlabel="Frequency (Hz)", ylabel="Envelope amplitude")
        ax.set_ylim(bottom=0)
        ax.margins(x=0)
