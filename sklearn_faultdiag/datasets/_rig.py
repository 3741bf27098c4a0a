"""What the simulated machines share: a shaft, a resonant structure and a sensor."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import fft
from sklearn.utils import Bunch, check_random_state

from .._core.validation import FloatArray, check_integer, check_real
from ..signal._segment import check_size

# How far a unit may lie from the design, as a share of the design's value.
_RESONANCE_SPREAD = 0.06
_SPEED_SPREAD = 0.04
_NOISE_SPREAD = 0.25
_GAIN_SPREAD = 0.15
# The speed drifts by this share, over some seconds.
_DRIFT, _DRIFT_HZ = 0.001, 0.3


class Run:
    """One recording of one unit: collects forces, and gives their response.

    Attributes
    ----------
    rng : Generator
        This recording's random generator.
    turns : ndarray of shape (n_times,)
        The angle of the shaft in turns, from wherever it stood at the start.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        n_times: int,
        cycles_per_sample: float,
        fs: float,
        mode_responses: Any,
    ) -> None:
        self.rng = rng
        samples = np.arange(n_times)
        rate = 2 * np.pi * _DRIFT_HZ / fs
        drift = _DRIFT / rate * np.sin(rate * samples + rng.uniform(0, 2 * np.pi))
        self.turns = cycles_per_sample * (samples + drift) + rng.random()
        self._mode_responses = mode_responses
        self._mode_forces = np.zeros((len(mode_responses), n_times))

    def vary(self, value: Any, spread: float) -> Any:
        """Draw a value, or each of several, within a share of its usual size."""
        return vary(self.rng, value, spread)

    def events(self, order: float, start: float, jitter: float = 0.0) -> FloatArray:
        """Return the angles of what happens ``order`` times a turn, from ``start``.

        Each interval errs by the share ``jitter``, and the errors add up, as the
        slips of rolling elements do.
        """
        count = int(1.1 * order * (self.turns[-1] + 1)) + 2
        intervals = 1 + jitter * self.rng.standard_normal(count)
        return start - 1 + np.cumsum(intervals) / order

    def impacts(self, angles: FloatArray, strengths: Any) -> FloatArray:
        """Return the force of an impact at each angle, each of a random strength."""
        n_times = len(self.turns)
        strengths = strengths * self.vary(np.ones(len(angles)), 0.2)
        within = (angles >= self.turns[0]) & (angles <= self.turns[-1])
        samples = np.interp(angles[within], self.turns, np.arange(n_times))
        force = np.zeros(n_times)
        np.add.at(force, samples.round().astype(int), strengths[within])
        return force

    def random_force(self, level: Any) -> FloatArray:
        """Return the random force of friction or flow, at a level that may vary."""
        return level * self.rng.standard_normal(len(self.turns))

    def tones(self, order: float, amplitudes: Sequence[float]) -> FloatArray:
        """Return a shaft order and its harmonics."""
        phases = self.rng.uniform(0, 2 * np.pi, len(amplitudes))
        coefficients = self.vary(amplitudes, 0.2) * np.exp(1j * phases)
        rotation = np.exp(2j * np.pi * order * self.turns)
        return (rotation * np.polyval(coefficients[::-1], rotation)).real

    def excite(self, force: FloatArray, coupling: Sequence[float]) -> None:
        """Apply a force. Where it acts decides how much it couples to each mode."""
        self._mode_forces += np.outer(self.vary(coupling, 0.25), force)

    def response(self) -> FloatArray:
        """Return the structure's response to all the forces applied."""
        n_fft = 2 * (self._mode_responses.shape[1] - 1)
        spectra = fft.rfft(self._mode_forces, n_fft) * self._mode_responses
        return fft.irfft(spectra.sum(axis=0))[: len(self.turns)]


class Machine(NamedTuple):
    """The nominal design of a machine, about which its units vary."""

    states: tuple[str, ...]
    vibrate: Callable[[Run, str], FloatArray]
    fs: float
    shaft_frequency: float
    resonances: tuple[float, ...]
    damping: float
    sensor_noise: float


def simulate(
    machine: Machine,
    n_units: int,
    n_windows: int,
    window: int,
    noise: float,
    random_state: Any,
) -> Bunch:
    """Build units of a machine, and record each in each state."""
    n_units = check_integer("n_units", n_units, 1)
    n_windows = check_integer("n_windows", n_windows, 1)
    window = check_integer("window", window, 1)
    noise = check_real("noise", noise, 0, 1e6, "[]")
    n_states, n_times = len(machine.states), n_windows * window
    check_size(n_units * n_states * n_times, "Ask for fewer units or windows")
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    seed = int.from_bytes(random_state.bytes(8))

    data = np.empty((n_units, n_states, n_times))
    speeds = np.empty(n_units)
    for unit in range(n_units):
        rng = np.random.default_rng([seed, unit])
        speeds[unit] = vary(rng, machine.shaft_frequency, _SPEED_SPREAD)
        resonances = vary(rng, machine.resonances, _RESONANCE_SPREAD)
        responses = frequency_responses(
            resonances / machine.fs, machine.damping, n_times
        )
        noise_level = vary(rng, noise * machine.sensor_noise, _NOISE_SPREAD)
        gain = vary(rng, 1.0, _GAIN_SPREAD)
        for index, state in enumerate(machine.states):
            run = Run(rng, n_times, speeds[unit] / machine.fs, machine.fs, responses)
            vibration = machine.vibrate(run, state)
            data[unit, index] = gain * (vibration + run.random_force(noise_level))

    groups = np.repeat(np.arange(n_units), n_states * n_windows)
    return Bunch(
        data=data.reshape(-1, window),
        target=np.tile(np.repeat(machine.states, n_windows), n_units),
        groups=groups,
        shaft_frequency=speeds[groups],
        fs=machine.fs,
    )


def vary(rng: np.random.Generator, value: Any, spread: float) -> Any:
    """Draw values about their nominal ones."""
    return np.multiply(value, rng.uniform(1 - spread, 1 + spread, np.shape(value)))


def frequency_responses(frequencies: FloatArray, damping: float, n_times: int) -> Any:
    """Return the spectra of damped modes, each of which a unit blow rings at 1."""
    angles = 2 * np.pi * frequencies[:, np.newaxis]
    # Room for the last blow to die away, or it would wrap round to the start.
    n_ringing = int(12 / (damping * angles.min()))
    samples = np.arange(n_ringing)
    ringing = np.exp(-damping * angles * samples) * np.cos(angles * samples)
    n_fft = 2 * fft.next_fast_len((n_times + n_ringing) // 2 + 1, real=True)
    return fft.rfft(ringing, n_fft)
