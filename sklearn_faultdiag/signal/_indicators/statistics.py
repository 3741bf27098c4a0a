"""Statistics of a window's samples and of its spectrum."""

import math

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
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
# Parts of a spectrum this far below its peak are rounding, and their phase arbitrary.
_ROUNDING = 1e-10


@jit(fastmath=SUMMING)
def sample_statistics(signals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's `SAMPLE_STATISTICS`, and the rows less their means."""
    n_signals, n_times = signals.shape
    table = np.zeros((n_signals, len(SAMPLE_STATISTICS)))
    centred = np.empty((n_signals, n_times))
    for row in range(n_signals):
        signal, deviations, out = signals[row], centred[row], table[row]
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
        out[0], out[1], out[2] = peak, mean, rms
        out[3], out[4], out[5] = variance, math.sqrt(variance), fourth
        if variance > NEGLIGIBLE_POWER:
            out[7] = fourth / (variance * variance)
        if rms * rms > NEGLIGIBLE_POWER:
            out[6], out[8] = peak / rms, peak / mean_abs
            out[9], out[10] = peak / (mean_root * mean_root), rms / mean_abs
    return table, centred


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


@jit(fastmath=SUMMING)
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
        parts, out = spectra[row, 2:], table[row]  # The bin at 0 Hz is left out.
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

        # Second moments are taken about the mean, where nothing cancels.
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
        # The amplitudes are done with, so their memory takes the phases.
        mean_phase, min_phase, max_phase = _phase_statistics(
            parts, _ROUNDING * highest * n_times / 2, amplitudes[: (n_times - 1) // 2]
        )

        out[0], out[1] = mean, amplitude_moment / total * step
        out[3], out[4], out[5], out[6] = highest, mean_phase, energy, energy / n_bins
        out[9] = math.sqrt(amplitude_spread / n_bins)
        out[10], out[11], out[12] = max_phase, max_phase - min_phase, peak_bin * step
        moments[row, 0] = out[2] = centroid * step
        moments[row, 1], moments[row, 2] = mean_square, variance
        moments[row, 3] = out[8] = math.sqrt(mean_square)
        moments[row, 4] = out[7] = math.sqrt(variance)


@jit(fastmath=SUMMING)
def _phase_statistics(
    parts: FloatArray, rounding: float, phases: FloatArray
) -> tuple[float, float, float]:
    """Return the mean, least and greatest phase of the bins above rounding level."""
    # Phases are stored plus 4, which makes them positive; 0 marks a bin left out.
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
