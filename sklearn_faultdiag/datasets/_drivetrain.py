"""Simulators of a rotor and a gearbox, whose acceleration is in m/s2."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._core.validation import FloatArray
from ._rig import Machine, Run, simulate

_ROTOR_SPEED, _GEAR_SPEED = 1480 / 60, 20.0
_TEETH, _WHEEL_TEETH = 23, 59
# The RMS velocity in mm/s at orders 1, 2, 3 and so on.
_ROTOR_VELOCITIES = {
    "healthy": (0.6, 0.15, 0.05),
    "imbalance": (6.0, 0.4, 0.1),
    "misalignment": (3.0, 4.0, 1.0, 0.3),
    "looseness": (3.5, 2.2, 1.9, 1.6, 1.4, 1.1, 0.8, 0.6),
}


def make_rotor(
    n_units: int = 8,
    *,
    n_windows: int = 10,
    window: int = 2048,
    noise: float = 1.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate rotors: "healthy", or with "imbalance", "misalignment" or "looseness".

    Imbalance raises the first shaft order and misalignment the second. A loose bearing
    gives a long series and half orders, and knocks once a turn. The shaft turns at
    about 1,480 rpm. Sampled at 5,120 Hz.

    Parameters
    ----------
    n_units : int
        Number of machines, each recorded once in each state.
    n_windows : int
        Consecutive windows in each recording.
    window : int
        Samples in a window.
    noise : float
        The sensor's noise, as a multiple of its usual level.
    random_state : int, RandomState, Generator or None
        The seed.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``data`` in m/s2, ``target``, ``groups``, ``shaft_frequency`` and ``fs``, as
        from :func:`make_bearing`.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_rotor
    >>> make_rotor(n_units=1, n_windows=1).target.tolist()
    ['healthy', 'imbalance', 'misalignment', 'looseness']
    """
    machine = Machine(
        states=tuple(_ROTOR_VELOCITIES),
        vibrate=_vibrate_rotor,
        fs=5120.0,
        shaft_frequency=_ROTOR_SPEED,
        resonances=(620.0, 1250.0, 1900.0),
        damping=0.05,
        sensor_noise=0.1,
    )
    return simulate(machine, n_units, n_windows, window, noise, random_state)


def _vibrate_rotor(run: Run, state: str) -> FloatArray:
    def tones(order: float, velocities: tuple[float, ...]) -> FloatArray:
        rates = 2 * np.pi * _ROTOR_SPEED * order * np.arange(1, len(velocities) + 1)
        return run.tones(order, list(np.sqrt(2) * 1e-3 * rates * velocities))

    run.excite(run.random_force(0.03), (1.0, 1.0, 1.0))
    vibration = run.vary(1.0, 0.2) * tones(1, _ROTOR_VELOCITIES[state])
    if state == "looseness":
        run.excite(run.impacts(run.events(1, 0.0), 1.5), (1.0, 0.6, 0.3))
        vibration += tones(0.5, (0.9, 0.0, 0.7, 0.0, 0.5))
    return run.response() + vibration


def make_gearbox(
    n_units: int = 8,
    *,
    n_windows: int = 10,
    window: int = 4096,
    noise: float = 1.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate gear pairs whose pinion is "healthy", "chipped" or "eccentric".

    A pinion of 23 teeth turns at about 1,200 rpm, and drives a wheel of 59. A chipped
    tooth strikes once a turn. An eccentric pinion modulates the mesh in amplitude and
    phase. Sampled at 10,240 Hz.

    Parameters
    ----------
    n_units : int
        Number of machines, each recorded once in each state.
    n_windows : int
        Consecutive windows in each recording.
    window : int
        Samples in a window.
    noise : float
        The sensor's noise, as a multiple of its usual level.
    random_state : int, RandomState, Generator or None
        The seed.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``data`` in m/s2, ``target``, ``groups``, ``shaft_frequency`` and ``fs``, as
        from :func:`make_bearing`, and the pinion's ``teeth``.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_gearbox
    >>> gears = make_gearbox(n_units=1, n_windows=1)
    >>> gears.target.tolist(), gears.teeth
    (['healthy', 'chipped', 'eccentric'], 23)
    """
    machine = Machine(
        states=("healthy", "chipped", "eccentric"),
        vibrate=_vibrate_gearbox,
        fs=10_240.0,
        shaft_frequency=_GEAR_SPEED,
        resonances=(1150.0, 2100.0, 3300.0),
        damping=0.04,
        sensor_noise=0.3,
    )
    gears = simulate(machine, n_units, n_windows, window, noise, random_state)
    gears.teeth = _TEETH
    return gears


def _vibrate_gearbox(run: Run, state: str) -> FloatArray:
    run.excite(run.random_force(0.05), (1.0, 1.0, 1.0))
    if state == "chipped":
        blows = run.impacts(run.events(1, 0.0), run.vary(2.5, 0.3))
        run.excite(blows, (1.0, 0.8, 0.5))
    # No gear is quite round, so each modulates the mesh a little.
    runout = run.vary(0.9 if state == "eccentric" else 0.08, 0.15)
    pinion = 2 * np.pi * run.turns
    gain = 1 + 0.5 * runout * np.cos(pinion)
    gain += 0.05 * np.cos(pinion * _TEETH / _WHEEL_TEETH)
    phase = _TEETH * pinion + 1.2 * runout * np.sin(pinion + 1)
    amplitudes = run.vary((2.0, 0.8, 0.3), 0.2)
    mesh = sum(a * np.cos(k * phase + k) for k, a in enumerate(amplitudes, 1))
    return run.response() + gain * mesh + run.tones(1, (0.1, 0.04))
