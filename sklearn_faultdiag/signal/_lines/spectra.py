"""The line spectrum and the envelope spectra of one channel, computed once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._core.validation import FloatArray
from .._envelope.bands import filter_bank, local_median
from .._envelope.power import POINTS_PER_BIN, envelope_power
from .._envelope.settings import DEFAULT_SETTINGS
from .._spectrum import line_power
from .peaks import Peaks, find_peaks, noise_limit

_FLOOR_BINS = 48
# Anything further below the highest line, in power, is rounding error.
_DYNAMIC_RANGE = 1e-10


class Spectra(NamedTuple):
    """What the search for lines needs of a channel. Frequencies are in hertz.

    Attributes
    ----------
    power : ndarray of shape (n_bins,)
        The line spectrum, as the mean square of a tone.
    tones : Peaks
        Its peaks.
    steadiness : ndarray of shape (n_tones,)
        The lowest power of each in any window, as a share of its mean.
    segment_ratios : ndarray of shape (n_segments, n_bands, n_points)
        The envelope spectra of the whitened bands, over their floors.
    ratios : ndarray of shape (n_bands, n_points)
        Their mean over the segments.
    depths : ndarray of shape (n_segments, 2, n_points)
        The squared depth of modulation of the whole signal, whitened and as recorded.
    bands : ndarray of shape (n_bands, 2)
        The edges of the bands.
    step : float
        The distance between the points of an envelope spectrum.
    impacts : Peaks
        The peaks of the envelope spectra, each in its best band.
    is_tracked : bool
        Whether the signal was order-tracked, so that no line is that of the mains.
    """

    power: FloatArray
    tones: Peaks
    steadiness: FloatArray
    segment_ratios: FloatArray
    ratios: FloatArray
    depths: FloatArray
    bands: FloatArray
    step: float
    impacts: Peaks
    is_tracked: bool = False

    def points(self, frequencies: ArrayLike) -> np.ndarray:
        """Index the envelope spectra. Beyond their end is a last point, which is 0."""
        points = (np.abs(frequencies) / self.step + 0.5).astype(np.intp)
        return np.minimum(points, self.ratios.shape[1] - 1)


def measure_spectra(
    windows: FloatArray, fs: float, n_segments: int, shaft: float, top: float
) -> Spectra:
    """Transform windows (n_windows, n_times), and that many segments of each.

    ``shaft`` is the rough speed, and ``top`` the highest envelope line wanted.
    """
    # Single precision halves the time of the transforms.
    centred = windows - windows.mean(axis=1, keepdims=True)
    scale = max(centred.max(), -centred.min(), 1e-100)
    windows = (centred / scale).astype(np.float32)
    window_power = line_power(windows)
    power = window_power.mean(axis=0, dtype=float) * scale**2
    least = max(_DYNAMIC_RANGE * power.max(), 1e-250)
    floor = local_median(power[None], _FLOOR_BINS, least)[0]
    floor /= (1 - 1 / (9 * len(windows))) ** 3  # From the median to the mean.
    limit = noise_limit(len(windows), len(power))
    tones = find_peaks(power, power / floor, limit, fs / windows.shape[1])

    length = windows.shape[1] // n_segments
    segments = windows[:, : n_segments * length].reshape(-1, 1, length)
    resolution, settings = fs / length, DEFAULT_SETTINGS
    top_bin = min(top / resolution, length / 2)
    ratios, depths = [], []
    for segment in segments:
        whitened, recorded = envelope_power(
            segment, "auto", top_bin, shaft / resolution, settings
        )
        ratios.append(whitened.power / whitened.noise)
        depths.append([row.power[0] - row.noise[0] for row in (whitened, recorded)])
    segment_ratios = np.array(ratios)
    segment_ratios[..., -1] = 0.0
    mean = segment_ratios.mean(axis=0, dtype=float)
    n_bins = length // 2 + 1
    bank = filter_bank(n_bins, settings.band_margin * top_bin, settings)
    bands = [(start, start + width) for starts, width in bank for start in starts]
    best, step = mean.max(axis=0), resolution / POINTS_PER_BIN
    limit = noise_limit(len(segments), mean.size)
    return Spectra(
        power,
        tones,
        _steadiness(window_power, tones),
        segment_ratios,
        mean,
        np.array(depths) / n_bins,
        resolution * np.array(bands, dtype=float),
        step,
        find_peaks(best, best, limit, step, POINTS_PER_BIN),
    )


def _steadiness(window_power: FloatArray, tones: Peaks) -> FloatArray:
    below = (tones.frequencies / tones.resolution).astype(np.intp)
    power = window_power[:, below] + window_power[:, below + 1]
    return power.min(axis=0) / power.mean(axis=0)
