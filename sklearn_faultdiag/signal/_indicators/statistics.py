"""Statistics of a window's samples and of its spectrum."""

import math

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .._moments import kurtosis
from .._sums import NEGLIGIBLE_POWER, SUMMING, centre, from_bits, to_bits, upper_angle

SAMPLE_STATISTICS = (
    "peak",
    "mean",
    "rms",
    "variance",
    "std",
    "fourth_moment",
    "crest_factor",
    "kurtosis",
    "impulse_factor",
    "margin_factor",
    "shape_factor",
)
FREQUENCY_MOMENTS = (
    "centroid_frequency",
    "mean_square_frequency",
    "frequency_variance",
    "rms_frequency",
    "root_variance_frequency",
)
SPECTRUM_STATISTICS = (
    "mean_amplitude",
    "amplitude_centroid",
    "power_centroid",
    "max_amplitude",
    "mean_phase",
    "energy",
    "power",
    "root_variance_frequency",
    "rms_frequency",
    "amplitude_std",
    "max_phase",
    "phase_range",
    "peak_frequency",
)
# Bins this far below the highest are rounding error, and their phase is arbitrary.
_ROUNDING = 1e-10


def sample_statistics(signals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's `SAMPLE_STATISTICS`, and the rows less their means."""
    table = np.empty((len(signals), len(SAMPLE_STATISTICS)))
    centred = np.empty(signals.shape)
    _sample_rows(signals, centred, table)
    return table, centred


@jit(fastmath=SUMMING, _nrt=False)
def _sample_rows(signals: FloatArray, centred: FloatArray, table: FloatArray) -> None:
    n_signals, n_times = signals.shape
    for row in range(n_signals):
        signal, deviations = signals[row], centred[row]
        mean, variance = centre(signal, deviations)
        mean_abs = mean_root = fourth = 0.0
        peak_bits = 0
        for i in range(n_times):
            magnitude, square = abs(signal[i]), deviations[i] * deviations[i]
            peak_bits = max(peak_bits, to_bits(magnitude))
            mean_abs += magnitude
            mean_root += math.sqrt(magnitude)
            fourth += square * square
        peak = from_bits(peak_bits)
        mean_abs, mean_root = mean_abs / n_times, mean_root / n_times
        rms, fourth = math.sqrt(variance + mean * mean), fourth / n_times
        is_silent = rms * rms <= NEGLIGIBLE_POWER
        values = (
            peak,
            mean,
            rms,
            variance,
            math.sqrt(variance),
            fourth,
            0.0 if is_silent else peak / rms,
            kurtosis(variance, fourth),
            0.0 if is_silent else peak / mean_abs,
            0.0 if is_silent else peak / (mean_root * mean_root),
            0.0 if is_silent else rms / mean_abs,
        )
        for column, value in enumerate(values):
            table[row, column] = value


def spectrum_statistics(
    centred: FloatArray, fs: float
) -> tuple[FloatArray, FloatArray]:
    """Return the `FREQUENCY_MOMENTS` and `SPECTRUM_STATISTICS` of zero-mean rows."""
    n_signals, n_times = centred.shape
    moments = np.zeros((n_signals, len(FREQUENCY_MOMENTS)))
    table = np.zeros((n_signals, len(SPECTRUM_STATISTICS)))
    spectra = np.fft.rfft(centred).view(np.float64)
    _spectrum_rows(spectra, n_times, fs, np.empty(n_times // 2), moments, table)
    return moments, table


@jit(fastmath=SUMMING, _nrt=False)
def _spectrum_rows(
    spectra: FloatArray,
    n_times: int,
    fs: float,
    amplitudes: FloatArray,
    moments: FloatArray,
    table: FloatArray,
) -> None:
    """Fill both tables from spectra whose real and imaginary parts alternate."""
    n_bins, step = len(amplitudes), fs / n_times
    for row in range(len(spectra)):
        parts = spectra[row, 2:]  # The bin at 0 Hz is left out.
        for i in range(n_bins):
            real, imag = parts[2 * i], parts[2 * i + 1]
            amplitudes[i] = math.sqrt(real * real + imag * imag) * (2 / n_times)
        if n_times % 2 == 0:
            amplitudes[n_bins - 1] /= 2  # The Nyquist bin has no mirror image.

        total = energy = amplitude_moment = power_moment = 0.0
        highest_bits = 0
        for i in range(n_bins):
            amplitude = amplitudes[i]
            total += amplitude
            energy += amplitude * amplitude
            amplitude_moment += (i + 1) * amplitude
            power_moment += (i + 1) * amplitude * amplitude
            highest_bits = max(highest_bits, to_bits(amplitude))
        if energy < NEGLIGIBLE_POWER:
            continue

        # A second pass about the means avoids subtracting nearly equal sums.
        mean, centroid = total / n_bins, power_moment / energy
        amplitude_spread = bin_spread = 0.0
        for i in range(n_bins):
            amplitude_spread += (amplitudes[i] - mean) ** 2
            bin_spread += ((i + 1 - centroid) * amplitudes[i]) ** 2
        highest, peak_bin = from_bits(highest_bits), 1
        while amplitudes[peak_bin - 1] < highest * (1 - _ROUNDING):
            peak_bin += 1
        variance = bin_spread / energy * step * step
        mean_square = variance + (centroid * step) ** 2
        # The amplitudes are no longer needed, so their buffer is reused for the phases.
        mean_phase, min_phase, max_phase = _phase_statistics(
            parts, _ROUNDING * highest * n_times / 2, amplitudes[: (n_times - 1) // 2]
        )

        values = (
            mean,
            amplitude_moment / total * step,
            centroid * step,
            highest,
            mean_phase,
            energy,
            energy / n_bins,
            math.sqrt(variance),
            math.sqrt(mean_square),
            math.sqrt(amplitude_spread / n_bins),
            max_phase,
            max_phase - min_phase,
            peak_bin * step,
        )
        for column, value in enumerate(values):
            table[row, column] = value
        roots = math.sqrt(mean_square), math.sqrt(variance)
        for column, value in enumerate(
            (centroid * step, mean_square, variance, *roots)
        ):
            moments[row, column] = value


@jit(fastmath=SUMMING, _nrt=False)
def _phase_statistics(
    parts: FloatArray, rounding: float, phases: FloatArray
) -> tuple[float, float, float]:
    """Return the mean, least and greatest phase of the bins above rounding level."""
    # `to_bits` orders only positive floats, so 4 is added. 0 marks a bin left out.
    for i in range(len(phases)):
        real, imag = parts[2 * i], parts[2 * i + 1]
        phase = upper_angle(abs(imag), real)
        # Rounding must not decide between pi and -pi.
        phase = -phase if imag < -rounding else phase
        phases[i] = phase + 4 if abs(real) + abs(imag) > rounding else 0.0
    total, count, lowest, highest = 0.0, 0, to_bits(8.0), 0
    for i in range(len(phases)):
        bits = to_bits(phases[i])
        total += phases[i]
        count += bits > 0
        lowest, highest = min(lowest, bits or to_bits(8.0)), max(highest, bits)
    if count == 0:
        return 0.0, 0.0, 0.0
    return total / count - 4, from_bits(lowest) - 4, from_bits(highest) - 4
