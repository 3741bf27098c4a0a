"""Simulators of a bearing, a piston pump and a check valve.

Each says which forces act in which state, and where; `_rig` does the rest.
"""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._core.validation import FloatArray, check_real
from ._cwru import FAULT_ORDERS
from ._rig import Machine, Run, simulate

_BEARING_ORDERS = FAULT_ORDERS["DE"]
_PISTONS = 7


def make_bearing(
    n_units: int = 8,
    *,
    n_windows: int = 10,
    window: int = 2048,
    shaft_frequency: float = 29.5,
    noise: float = 1.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate ball bearings: "healthy", or with an "inner", "outer" or "ball" fault.

    A defect is struck at its own order of the shaft speed, with random slip, and
    rings the housing. An inner-race defect passes through the load zone once a turn
    of the shaft, and a damaged ball once a turn of the cage. Sampled at 12 kHz.

    Parameters
    ----------
    n_units : int
        Number of machines. They differ in resonances, speed, noise and gain, and
        each is recorded once in each state.
    n_windows : int
        Consecutive windows in each recording.
    window : int
        Samples in a window.
    shaft_frequency : float
        The nominal speed in hertz, from 1 to 200. A unit runs within 4% of it.
    noise : float
        The sensor's noise, as a multiple of its usual level.
    random_state : int, RandomState, Generator or None
        The seed. More units leave the earlier ones as they were.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        data : ndarray of shape (n_units * 4 * n_windows, window)
            Acceleration, in order of unit, state and time.
        target, groups, shaft_frequency : ndarray of shape (len(data),)
            The state, the unit, and its speed in hertz.
        fs : float
            The sampling rate in hertz.
        fault_orders : dict
            The "inner", "outer", "ball" and "cage" frequencies in shaft orders.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_bearing
    >>> bearings = make_bearing(n_units=2)
    >>> bearings.data.shape, bearings.fault_orders["outer"]
    ((80, 2048), 3.5848)
    """
    machine = Machine(
        states=("healthy", "inner", "outer", "ball"),
        vibrate=_vibrate_bearing,
        fs=12_000.0,
        shaft_frequency=check_real("shaft_frequency", shaft_frequency, 1, 200, "[]"),
        resonances=(1300.0, 2700.0, 4100.0),
        damping=0.04,
        sensor_noise=0.15,
    )
    bearings = simulate(machine, n_units, n_windows, window, noise, random_state)
    bearings.fault_orders = dict(_BEARING_ORDERS)
    return bearings


def _vibrate_bearing(run: Run, state: str) -> FloatArray:
    run.excite(run.random_force(0.025), (1.0, 1.0, 1.0))  # Rolling on rough races.
    if state != "healthy":
        angles = run.events(_BEARING_ORDERS[state], run.rng.random(), jitter=0.01)
        if state == "outer":  # It stays in the load zone, next to the housing.
            load, coupling = np.ones(len(angles)), (0.6, 1.0, 0.3)
        elif state == "inner":
            load, coupling = 1.8 * _load_zone(angles), (0.3, 0.7, 1.0)
        else:
            load = 1.2 * _load_zone(angles * _BEARING_ORDERS["cage"])
            load[::2] *= 0.8  # Every other impact is on the far, inner race.
            coupling = (1.0, 0.5, 0.6)
        run.excite(run.impacts(angles, run.vary(0.9, 0.3) * load), coupling)
    return run.response() + run.tones(1, (0.1, 0.05, 0.02))  # Unbalance, misalignment.


def _load_zone(turns: FloatArray) -> FloatArray:
    """Give Stribeck's distribution of a radial load, with a little preload."""
    return (1 - (1 - np.cos(2 * np.pi * turns)) / 2.4) ** 1.5


def make_pump(
    n_units: int = 8,
    *,
    n_windows: int = 10,
    window: int = 2048,
    noise: float = 1.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate axial pumps with seven pistons, at about 1,480 rpm, sampled at 10 kHz.

    Every pump ripples and knocks at seven times its shaft speed. Besides "healthy"
    there is "slipper_wear" (one slipper rubs while its piston delivers),
    "loose_slipper" (it strikes at both dead centres) and "spring_wear" (the centre
    spring lets the cylinder block wobble and leak).

    Parameters
    ----------
    n_units : int
        Number of machines. They differ in resonances, speed, noise and gain, and
        each is recorded once in each state.
    n_windows : int
        Consecutive windows in each recording.
    window : int
        Samples in a window.
    noise : float
        The sensor's noise, as a multiple of its usual level.
    random_state : int, RandomState, Generator or None
        The seed. More units leave the earlier ones as they were.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``data``, ``target``, ``groups``, ``shaft_frequency`` and ``fs``, as from
        :func:`make_bearing`.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> make_pump(n_units=1, n_windows=1).target.tolist()
    ['healthy', 'slipper_wear', 'loose_slipper', 'spring_wear']
    """
    machine = Machine(
        states=("healthy", "slipper_wear", "loose_slipper", "spring_wear"),
        vibrate=_vibrate_pump,
        fs=10_000.0,
        shaft_frequency=1480 / 60,
        resonances=(850.0, 2000.0, 3500.0),
        damping=0.05,
        sensor_noise=0.15,
    )
    return simulate(machine, n_units, n_windows, window, noise, random_state)


def _vibrate_pump(run: Run, state: str) -> FloatArray:
    # Each cylinder in turn opens to the delivery port.
    run.excite(run.impacts(run.events(_PISTONS, 0.0), 0.5), (1.0, 0.7, 0.3))
    run.excite(run.random_force(0.03), (1.0, 1.0, 1.0))
    ripple = run.tones(_PISTONS, (0.5, 0.25, 0.12, 0.06))
    severity = run.vary(1.0, 0.3)
    stroke = np.sin(2 * np.pi * run.turns)  # Of the damaged piston; delivery if > 0.
    if state == "slipper_wear":
        run.excite(run.random_force(0.21 * severity * (stroke > 0)), (0.2, 0.5, 1.0))
        ripple *= 1 - 0.2 * severity * np.maximum(stroke, 0)  # Its oil film leaks.
    elif state == "loose_slipper":
        run.excite(run.impacts(run.events(2, 0.0), 1.8 * severity), (0.4, 1.0, 0.5))
    elif state == "spring_wear":
        run.excite(run.random_force(0.08 * severity * (1 + stroke)), (1.0, 0.3, 0.2))
        ripple *= 0.85 + 0.3 * severity * stroke
        ripple += run.tones(1, (0.15 * severity, 0.08 * severity))
    return run.response() + ripple + run.tones(1, (0.08, 0.03))


def make_check_valve(
    n_units: int = 8,
    *,
    n_windows: int = 10,
    window: int = 1280,
    noise: float = 1.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate check valves of a diaphragm pump: "healthy", "stuck" or "worn".

    The valve is open for half of each stroke, of which there are about two a second.
    A healthy one closes with one sharp blow. A stuck one closes softly on trapped
    grit, then chatters in the backflow. Through a worn seat a jet hisses while the
    valve is shut. Sampled at 2,560 Hz.

    Parameters
    ----------
    n_units : int
        Number of machines. They differ in resonances, speed, noise and gain, and
        each is recorded once in each state.
    n_windows : int
        Consecutive windows in each recording.
    window : int
        Samples in a window.
    noise : float
        The sensor's noise, as a multiple of its usual level.
    random_state : int, RandomState, Generator or None
        The seed. More units leave the earlier ones as they were.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        ``data``, ``target``, ``groups``, ``shaft_frequency`` (strokes a second) and
        ``fs``, as from :func:`make_bearing`.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_check_valve
    >>> make_check_valve().data.shape
    (240, 1280)
    """
    machine = Machine(
        states=("healthy", "stuck", "worn"),
        vibrate=_vibrate_valve,
        fs=2560.0,
        shaft_frequency=2.2,
        resonances=(180.0, 470.0, 920.0),
        damping=0.05,
        sensor_noise=0.15,
    )
    return simulate(machine, n_units, n_windows, window, noise, random_state)


def _vibrate_valve(run: Run, state: str) -> FloatArray:
    flow = np.sin(2 * np.pi * run.turns)
    # The pressure across the shut valve drives any leak, as its square root.
    leak = run.vary(1.0, 0.3) * np.sqrt(np.maximum(-flow, 0))
    run.excite(run.random_force(0.08 * np.maximum(flow, 0)), (1.0, 0.8, 0.5))
    run.excite(run.impacts(run.events(1, 0.0), 0.6), (1.0, 0.6, 0.3))  # It lifts.
    closing = {"healthy": 2.5, "stuck": 1.3, "worn": 2.0}[state]
    run.excite(run.impacts(run.events(1, 0.5), closing), (0.7, 1.0, 0.7))  # It seats.
    if state == "stuck":
        chatter = run.events(14, 0.0, jitter=0.3)
        run.excite(run.impacts(chatter[chatter % 1 > 0.5], 0.9), (1.0, 0.6, 0.2))
        run.excite(run.random_force(0.1 * leak), (1.0, 0.4, 0.2))
    elif state == "worn":
        run.excite(run.random_force(0.18 * leak), (0.1, 0.4, 1.0))
    return run.response() + run.tones(1, (0.06, 0.03))
