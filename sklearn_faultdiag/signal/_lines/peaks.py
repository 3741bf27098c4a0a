"""The significant peaks of a spectrum, and the harmonic series among them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammainccinv

from ..._core.validation import FloatArray

# The probability that noise alone gives a line, or a defect, in one channel.
FALSE_ALARM_PROBABILITY = 1e-4
# A floor is a median of few bins. This covers its error, and that of a sloping one.
_FLOOR_ERROR = 1.3
# However many averages make it significant, a lower peak is a ripple of the floor.
_MIN_RATIO = 4.0
# The share by which a line may miss its place, besides half a bin: speeds wander.
WANDER = 0.001
_SKIRT_BINS = 8


def noise_limit(n_averages: float, n_hypotheses: float) -> float:
    """Return the power over the floor that noise passes in none of so many tries.

    A mean of ``n_averages`` powers of Gaussian noise follows a gamma distribution.
    """
    tail = FALSE_ALARM_PROBABILITY / max(n_hypotheses, 1)
    return _FLOOR_ERROR * float(gammainccinv(n_averages, tail)) / n_averages


def decibels(ratio: ArrayLike) -> FloatArray:
    """Put a power over its floor on the scale of `EnvelopeFeatures`."""
    return 10 * np.log10(1 + np.asarray(ratio))


class Peaks(NamedTuple):
    """Peaks in order of frequency, with their decibels over the floor.

    ``amplitudes`` are RMS, and ``resolution`` is the width of a bin in hertz.
    """

    frequencies: FloatArray
    levels: FloatArray
    amplitudes: FloatArray
    resolution: float

    def take(self, chosen: NDArray[np.bool_]) -> "Peaks":
        """Return some of the peaks."""
        return Peaks(
            self.frequencies[chosen],
            self.levels[chosen],
            self.amplitudes[chosen],
            self.resolution,
        )

    def match(self, targets: ArrayLike) -> tuple[NDArray[np.intp], FloatArray]:
        """Return the peak nearest to each frequency, and how well it fits, 0 to 1."""
        targets = np.asarray(targets, dtype=float)
        if not len(self.frequencies):
            return np.zeros(targets.shape, np.intp), np.zeros(targets.shape)
        middles = (self.frequencies[1:] + self.frequencies[:-1]) / 2
        nearest = np.searchsorted(middles, targets)
        tolerance = self.resolution / 2 + WANDER * targets
        misses = (self.frequencies[nearest] - targets) / tolerance
        return nearest, np.maximum(1 - misses**2, 0)

    def levels_at(self, targets: ArrayLike) -> FloatArray:
        """Return the level at each frequency, less as it misses; 0 with no peak."""
        nearest, fit = self.match(targets)
        return self.levels[nearest] * fit if len(self.levels) else fit

    def among(
        self, targets: ArrayLike, wander: float = WANDER, bins: float = 0.5
    ) -> NDArray[np.bool_]:
        """Mark the peaks within some bins, and a share, of any of some frequencies."""
        lines = np.concatenate([[-np.inf], np.sort(targets, axis=None), [np.inf]])
        above = np.searchsorted(lines, self.frequencies)
        misses = np.minimum(
            lines[above] - self.frequencies, self.frequencies - lines[above - 1]
        )
        return misses < bins * self.resolution + wander * self.frequencies

    def harmonics_of(self, fundamental: float, count: int) -> NDArray[np.intp]:
        """Return which of the first multiples of a frequency have a peak."""
        numbers = np.arange(1, count + 1)
        return numbers[self.match(fundamental * numbers)[1] > 0]

    def refine(self, fundamental: float, count: int) -> float:
        """Fit a fundamental to the peaks at its first multiples, by least squares."""
        numbers = np.arange(1, count + 1)
        nearest, fit = self.match(fundamental * numbers)
        if not fit.any():
            return fundamental
        weights = fit * self.levels[nearest] * numbers
        return float(weights @ self.frequencies[nearest] / (weights @ numbers))


def find_peaks(
    power: FloatArray,
    ratio: FloatArray,
    limit: float,
    step: float,
    points_per_bin: int = 1,
) -> Peaks:
    """Find the maxima of a spectrum whose ratio to the floor passes a limit.

    ``step`` is the distance between points in hertz.
    """
    middle = ratio[1:-1]
    is_peak = (middle > max(limit, _MIN_RATIO)) & (middle > ratio[:-2])
    points = 1 + np.flatnonzero(is_peak & (middle >= ratio[2:]))
    # Drop side lobes: those of a square window lie under 1 / (pi * bins)**2.
    heights, is_lobe = ratio[points], points < 2 * points_per_bin
    for shift in range(1, _SKIRT_BINS):
        bins = (points[shift:] - points[:-shift]) / points_per_bin
        skirt = np.where(bins <= _SKIRT_BINS, 1 / (2 * bins) ** 2, 0)
        is_lobe[shift:] |= heights[shift:] < skirt * heights[:-shift]
        is_lobe[:-shift] |= heights[:-shift] < skirt * heights[shift:]
    points = points[~is_lobe]
    # A parabola through the logarithms gives the top between points.
    left, top, right = (np.log(ratio[points + i] + 1e-30) for i in (-1, 0, 1))
    offsets = (left - right) / (2 * (left - 2 * top + right))
    gain = np.exp(np.minimum((right - left) * offsets / 4, 0.33))  # Hann's worst loss.
    return Peaks(
        (points + offsets) * step,
        decibels(ratio[points]),
        np.sqrt(power[points] * gain),
        step * points_per_bin,
    )
