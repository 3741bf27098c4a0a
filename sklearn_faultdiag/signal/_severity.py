"""Vibration severity: the RMS velocity, and its zone in ISO 20816-3."""

import bisect
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.validation import FloatArray, check_real, check_signal
from ._spectrum import HANN_BANDWIDTH, amplitude_spectrum
from ._units import Unit, check_unit

# The limits A/B, B/C and C/D in mm/s. Medium is 15 to 300 kW, and large is above that.
ZONE_LIMITS = {
    "medium-rigid": (1.4, 2.8, 4.5),
    "medium-flexible": (2.3, 4.5, 7.1),
    "large-rigid": (2.3, 4.5, 7.1),
    "large-flexible": (3.5, 7.1, 11.0),
}
# How often each quantity is differentiated to give a velocity.
DERIVATIVES = {"acceleration": -1, "velocity": 0, "displacement": 1}
# The lines below the band. With fewer, the width of a line biases its integral.
LINES_BELOW_BAND = 20


def velocity_rms(
    x: ArrayLike, fs: float, unit: str, *, band: tuple[float, float] = (10.0, 1000.0)
) -> Any:
    """Compute the RMS velocity in mm/s, by which ISO 20816 judges a machine.

    The spectrum is integrated, so neither an offset nor what lies outside the band
    counts. For 1% accuracy, record ten cycles or more of the lowest strong tone.

    Parameters
    ----------
    x : array-like of shape (..., n_times)
        Acceleration, velocity or displacement: one signal or several.
    fs : float
        The sampling rate in hertz.
    unit : str
        That of ``x``, such as "g", "m/s2", "mm/s", "in/s", "um" or "mil".
    band : (float, float), default=(10, 1000)
        In hertz. The standard starts it at 2 Hz for shafts under 600 rpm. It ends at
        ``fs / 2`` if that is lower.

    Returns
    -------
    float or ndarray of shape (...)

    Examples
    --------
    >>> import numpy as np
    >>> x = 1 + 0.1 * np.sin(2 * np.pi * 25 * np.arange(20_000) / 5000)
    >>> round(velocity_rms(x, 5000, "g"), 2)
    4.42
    """
    signals, fs = check_signal(x, batch=True), check_real("fs", fs)
    measured = check_unit(unit)
    if measured.quantity not in DERIVATIVES:
        raise ValueError(
            "unit must be one of acceleration, velocity or displacement, such as g or "
            f"mm/s; got {unit!r}, a unit of {measured.quantity}."
        )
    if np.shape(band) != (2,):
        raise ValueError(f"band must be a pair (low, high) in hertz; got {band!r}.")
    low = check_real("The low edge of band", band[0], 0, fs / 2)
    high = check_real("The high edge of band", band[1], low)
    frequencies, amplitudes = amplitude_spectrum(
        signals, fs, resolution=low / LINES_BELOW_BAND
    )
    inside = (frequencies >= low) & (frequencies <= high)
    if not inside.any():
        raise ValueError(
            f"x lasts {signals.shape[-1] / fs:.3g} s, too short to hold a frequency "
            f"from {low:g} to {high:g} Hz."
        )
    velocities = amplitudes[..., inside] * velocity_gain(frequencies[inside], measured)
    rms = np.sqrt(np.sum(velocities**2, axis=-1) / HANN_BANDWIDTH)
    return rms if rms.ndim else float(rms)


def velocity_gain(frequencies: FloatArray, unit: Unit) -> FloatArray:
    """Return what turns the amplitude of a tone at each frequency into mm/s."""
    gain = (2 * np.pi * frequencies) ** DERIVATIVES[unit.quantity]
    return 1000 * unit.si_factor * gain


def severity_band(rpm: float | None) -> tuple[float, float]:
    """Return the band in hertz that the standard prescribes for a speed."""
    return 2.0 if rpm and rpm < 600 else 10.0, 1000.0


def severity_zone(velocity: float, machine_class: str) -> str:
    """Return "A", "B", "C" or "D" for an RMS velocity in mm/s."""
    return "ABCD"[bisect.bisect_left(ZONE_LIMITS[machine_class], velocity)]
