"""The swaps of `explain`: each window takes one part from its donor."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from .._core.validation import FloatArray
from .._decomposition.base import Decomposer
from ._columns import features_of_signal
from ._explanation import Importance, describe_band
from ._pairs import Pairs
from ._taps import (
    Signal,
    Tap,
    attach_taps,
    output_modes,
    replace_output,
    trace_signals,
)

# Two spectra differ by a gain if half of so many bands agree on it within 3 dB.
_GAIN_BANDS, _GAIN_AGREEMENT_DB = 16, 3

# The places along axis 1 of a step's output, their name, and other facts of them.
_Part = tuple[slice, str, dict[str, Any]]


def swap_channels(pairs: Pairs, channels: list[str]) -> Iterator[Importance]:
    """Swap each channel whole, if there are several."""
    for k, name in enumerate(channels if len(channels) > 1 else []):
        yield pairs.importance(_swapped(pairs, pairs.X, k), name, channel=name)


def swap_columns(pairs: Pairs, names: Any) -> Iterator[Importance]:
    """Swap each column of a table of features."""
    for k in range(pairs.X.shape[1]):
        name = f"x{k}" if names is None else str(names[k])
        yield pairs.importance(_swapped(pairs, pairs.X, k), name, columns=(name,))


def _swapped(pairs: Pairs, values: FloatArray, part: int | slice) -> FloatArray:
    changed = values.copy()
    changed[:, part] = _lent(pairs, values[:, part])
    return changed


def _lent(pairs: Pairs, values: FloatArray) -> FloatArray:
    """Give the donors' values; without donors, each window's own, doubled."""
    return 2 * values if pairs.donors is None else values[pairs.donors]


@dataclass
class Breakdown:
    """Swaps the bands, modes and features of the ``chosen`` among the ``channels``."""

    pairs: Pairs
    channels: list[str]
    chosen: list[str]
    fs: float | None

    def swap_bands(self, edges: list[float]) -> Iterator[Importance]:
        """Swap what lies between each two edges, in one channel at a time."""
        shape = self.pairs.X.shape
        windows = self.pairs.X.reshape(shape[0], -1, shape[-1])
        frequencies = np.arange(shape[-1]) * (self.fs or 1) / (2 * shape[-1])
        for channel in self.chosen:
            k = self.channels.index(channel)
            # The DCT mirrors a window, so its ends leak far less than in an FFT.
            own = fft.dct(windows[:, k])
            lent = _lent(self.pairs, own)
            if self.pairs.donors is not None:
                # Bin 0 is an offset, such as gravity, which does not follow the level.
                lent[:, 1:] /= _common_gain(lent, own)
            difference = lent - own
            for low, high in itertools.pairwise(edges):
                inside = (low <= frequencies) & (frequencies < high)
                changed = windows.copy()
                changed[:, k] += fft.idct(difference * inside)
                name = self._name(channel, describe_band(low, high, self.fs))
                yield self.pairs.importance(
                    changed.reshape(shape), name, channel=channel, band=(low, high)
                )

    def swap_outputs(
        self, steps: list[Any]
    ) -> tuple[list[Importance], list[Importance]]:
        """Swap the modes, and the features, that the model's steps compute."""
        modes: list[Importance] = []
        features: list[Importance] = []
        if self.pairs.donors is None:
            return modes, features
        taps = attach_taps(steps)
        self.pairs.run()
        for tap in taps:
            tap.finish_recording()
        first_window = self.pairs.X[0].reshape(len(self.channels), -1)
        for tap, inputs in trace_signals(taps, first_window, self.channels).items():
            gives_modes = isinstance(tap.step, Decomposer)
            list_parts = self._modes if gives_modes else self._features
            for part, name, facts in list_parts(tap, inputs):
                if facts.get("channel") in (None, *self.chosen):
                    replace_output(taps, tap, _swapped(self.pairs, tap.recorded, part))
                    found = self.pairs.importance(self.pairs.X, name, **facts)
                    (modes if gives_modes else features).append(found)
        return modes, features

    def _modes(self, tap: Tap, inputs: list[Signal]) -> Iterator[_Part]:
        for k, slot in enumerate(output_modes(tap, inputs)):
            words, band = slot.mode if slot.channel else slot.name, None
            if slot.channel and (band := self._band(_main_band(tap.recorded[:, k]))):
                words += f", mostly {describe_band(*band, self.fs)}"
            facts = {"channel": slot.channel, "band": band}
            yield slice(k, k + 1), self._name(slot.channel, words), facts

    def _features(self, tap: Tap, inputs: list[Signal]) -> Iterator[_Part]:
        step, is_flat = tap.step, len(tap.step.window_shape_) == 1
        names = step.get_feature_names_out(
            None if is_flat else [signal.name for signal in inputs]
        ).tolist()
        features = features_of_signal(step)
        width = features[-1].stop
        for (k, signal), feature in itertools.product(enumerate(inputs), features):
            part = slice(k * width + feature.start, k * width + feature.stop)
            band = None
            if signal.channel is None:  # It may have been resampled, so it has no band.
                words = " to ".join(dict.fromkeys([names[part][0], names[part][-1]]))
            else:
                words = feature.words + (f" of {signal.mode}" if signal.mode else "")
                if band := self._band(feature.band):
                    words += f", {describe_band(*band, self.fs)}"
            facts = {"channel": signal.channel, "band": band}
            columns = {"columns": tuple(names[part])}
            yield part, self._name(signal.channel, words), facts | columns
        for k in range(width * len(inputs), len(names)):  # Relations between signals.
            yield slice(k, k + 1), names[k], {"columns": (names[k],)}

    def _band(self, cycles: tuple[float, float] | None) -> tuple[float, float] | None:
        rate = self.fs or 1
        return None if cycles is None else (cycles[0] * rate, cycles[1] * rate)

    def _name(self, channel: str | None, words: str) -> str:
        return f"{channel}: {words}" if channel and len(self.channels) > 1 else words


def _common_gain(spectra: FloatArray, others: FloatArray) -> FloatArray:
    """Give the factor by which most bands of each spectrum exceed the other's, or 1.

    Recordings differ in level. Unmatched, any band of a louder donor would make a step
    in the spectrum, and a model's reaction to that would count as importance.
    """
    n_bins = spectra.shape[1]
    starts = np.unique(np.arange(_GAIN_BANDS) * n_bins // _GAIN_BANDS)
    powers = np.add.reduceat(np.square([spectra, others]), starts, axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):  # A dead channel has no gain.
        excess = 10 * (np.log10(powers[0]) - np.log10(powers[1]))
        typical = np.median(excess, axis=1, keepdims=True)
        scatter = np.median(np.abs(excess - typical), axis=1, keepdims=True)
    return 10 ** (np.where(scatter < _GAIN_AGREEMENT_DB, typical, 0) / 20)


def _main_band(signals: FloatArray) -> tuple[float, float] | None:
    """Give the middle 80% of the signals' power, in cycles per sample."""
    spectra = fft.dct(signals - signals.mean(axis=1, keepdims=True))
    cumulative = np.square(spectra).sum(axis=0).cumsum()
    if cumulative[-1] == 0:
        return None
    low, high = np.searchsorted(cumulative / cumulative[-1], [0.1, 0.9]).tolist()
    return 0.5 * low / len(cumulative), 0.5 * (high + 1) / len(cumulative)
