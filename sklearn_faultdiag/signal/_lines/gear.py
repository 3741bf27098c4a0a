"""The condition indicators of a gear."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._core.validation import FloatArray
from .._moments import even_moments, kurtosis
from .._order.speed import stretch
from .._order.tracking import synchronous_average
from .rotor import tone_amplitudes
from .spectra import Spectra

# Rules of thumb. A sound gear's FM4 is near 3, and its mesh outweighs its sidebands.
FM4_LIMIT, SIDEBAND_LIMIT = 4.5, 1.0
_N_SIDEBANDS = 6
# The mesh is demodulated within this many orders, which leaves its sidebands out.
_PHASE_BAND = 0.4


class GearIndicators(NamedTuple):
    """What a channel shows of a gear on the shaft.

    Attributes
    ----------
    mesh_frequency : float
        The teeth times the speed, in hertz.
    mesh_amplitude : float
        Its RMS, in the channel's unit.
    sideband_energy_ratio : float or None
        The summed amplitudes of six sidebands on each side, over that. None if the
        mesh gives no line.
    fm4 : float
        The kurtosis of the synchronous average, without the first two shaft orders, the
        harmonics of the mesh and their first sidebands.
    """

    mesh_frequency: float
    mesh_amplitude: float
    sideband_energy_ratio: float | None
    fm4: float


def gear_indicators(
    windows: FloatArray, fs: float, spectra: Spectra, speed: float, teeth: int
) -> GearIndicators:
    """Measure windows (n_windows, n_times) at a speed in hertz, given their spectra."""
    mesh = teeth * speed
    offsets = np.arange(-min(_N_SIDEBANDS, teeth - 1), _N_SIDEBANDS + 1)
    lines = mesh + speed * offsets
    amplitudes = tone_amplitudes(spectra, lines)
    amplitude = float(amplitudes[offsets == 0][0])
    has_line = spectra.tones.match(lines)[1] > 0
    has_mesh = bool(has_line[offsets == 0][0])
    # Twelve stretches of mere noise would add up to more than a weak mesh.
    sidebands = float(amplitudes[has_line & (offsets != 0)].sum())
    fm4 = [
        _fm4(x, fs, _mesh_speed(x, fs, speed, teeth) if has_mesh else speed, teeth)
        for x in windows
    ]
    ratio = sidebands / amplitude if has_mesh else None
    return GearIndicators(mesh, amplitude, ratio, float(np.median(fm4)))


def _mesh_speed(x: FloatArray, fs: float, speed: float, teeth: int) -> FloatArray:
    """Take the speed from the phase of the mesh, which then serves as a tachometer."""
    turns = speed * len(x) / fs
    centre, reach = round(teeth * turns), max(int(_PHASE_BAND * turns), 1)
    spectrum = fft.rfft(x)
    offsets = np.arange(-reach, min(reach + 1, len(spectrum) - centre))
    band = np.zeros(16 * reach, complex)
    band[offsets] = spectrum[centre + offsets] * np.cos(np.pi / 2 * offsets / reach)
    cycles = np.unwrap(np.angle(fft.ifft(band))) / (2 * np.pi)
    mesh_cycles = centre + np.gradient(cycles) * len(band)
    return stretch(mesh_cycles.clip(0) / teeth * fs / len(x), len(x))


def _fm4(x: FloatArray, fs: float, speed: FloatArray | float, teeth: int) -> float:
    per_turn = round(fs / float(np.mean(speed)))
    lines = fft.rfft(synchronous_average(x, fs, 60 * speed, per_turn))
    orders = np.arange(len(lines))
    lines[(orders <= 2) | ((orders + 1) % teeth <= 2)] = 0
    return float(kurtosis(*even_moments(fft.irfft(lines, per_turn))))
