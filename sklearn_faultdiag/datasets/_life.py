"""A simulator of one bearing's life, in snapshots, from new until it fails."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from .._core.validation import FloatArray, check_integer, check_option, check_real
from ..signal._segment import check_size
from ._cwru import FAULT_ORDERS
from ._machines import _load_zone
from ._rig import Run, frequency_responses, vary

_FS, _SHAFT_FREQUENCY, _INTERVAL = 12_000.0, 29.5, 600.0
_RESONANCES, _DAMPING, _SENSOR_NOISE = (1300.0, 2700.0, 4100.0), 0.04, 0.01
# The strength of a defect's impacts when it appears, and at failure.
_FIRST_STRENGTH, _LAST_STRENGTH = 0.08, 4.0
# The load wanders by this share of the vibration, and the speed by a tenth as much.
_DRIFT = 0.1
_MEAN_STOP = 5


def make_run_to_failure(
    n_snapshots: int = 300,
    *,
    n_times: int = 8192,
    defect: str | None = "outer",
    onset: float = 0.6,
    knocks: float = 0.02,
    stops: float = 0.0,
    random_state: Any = 0,
) -> Bunch:
    """Simulate a ball bearing that runs in, runs well, and then wears out.

    A snapshot is taken every ten minutes, at 12 kHz. The load drifts by a tenth, over
    the day and over weeks, and the speed by a hundredth. From the onset a defect grows
    exponentially, at a pace that varies at random, until the last snapshot.

    Parameters
    ----------
    n_snapshots : int
        The length of the life.
    n_times : int
        Samples in a snapshot.
    defect : {"outer", "inner"} or None
        The race that fails. With None the bearing stays healthy.
    onset : float
        The share of the life that passes before the defect appears.
    knocks : float
        The share of snapshots in which something strikes the housing.
    stops : float
        About the share of snapshots in which the machine stands still. Stops may
        overlap, so the expected share is closer to ``1 - exp(-stops)``.
    random_state : int, RandomState, Generator or None
        The seed.

    Returns
    -------
    :class:`~sklearn.utils.Bunch`
        data : ndarray of shape (n_snapshots, n_times)
            Acceleration in g, in order of time.
        damage : ndarray of shape (n_snapshots,)
            The defect's strength: 0 before the onset, and 1 at failure.
        knocked, stopped : ndarray of bool, of shape (n_snapshots,)
            The snapshots with a knock, and those at a standstill.
        times : ndarray of shape (n_snapshots,)
            Seconds since the first snapshot.
        fs, shaft_frequency : float
            The sampling rate and the nominal speed, in hertz.
        fault_orders : dict
            As from :func:`make_bearing`.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_run_to_failure
    >>> life = make_run_to_failure(100)
    >>> life.data.shape, life.damage[[59, 99]].tolist()
    ((100, 8192), [0.0, 1.0])
    """
    n_snapshots = check_integer("n_snapshots", n_snapshots, 1)
    n_times = check_integer("n_times", n_times, 2)
    if defect is not None:
        check_option("defect", defect, ["outer", "inner"])
    onset = check_real("onset", onset, 0, 1, "[)")
    knocks = check_real("knocks", knocks, 0, 1, "[]")
    stops = check_real("stops", stops, 0, 1, "[)")
    check_size(n_snapshots * n_times, "Ask for fewer or shorter snapshots")
    if not isinstance(random_state, np.random.Generator):
        random_state = check_random_state(random_state)
    rng = np.random.default_rng(int.from_bytes(random_state.bytes(8)))

    resonances = vary(rng, _RESONANCES, 0.06)
    responses = frequency_responses(resonances / _FS, _DAMPING, n_times)
    times = _INTERVAL * np.arange(n_snapshots)
    periods = 86_400 * np.array([[1.0], [vary(rng, 14.0, 0.5)]])
    drift = np.sin(2 * np.pi * (times / periods + rng.random((2, 1)))).mean(axis=0)
    roughness = 0.025 * (1 + 0.3 * np.exp(-np.arange(n_snapshots) / 30))
    damage = _grow(rng, n_snapshots, onset) if defect else np.zeros(n_snapshots)
    knocked = rng.random(n_snapshots) < knocks
    stopped = np.zeros(n_snapshots, bool)
    for start in np.flatnonzero(rng.random(n_snapshots) < stops / _MEAN_STOP):
        stopped[start : start + rng.geometric(1 / _MEAN_STOP)] = True

    data = np.empty((n_snapshots, n_times))
    for k in range(n_snapshots):
        speed = _SHAFT_FREQUENCY * (1 - _DRIFT / 10 * drift[k])
        run, tones = Run(rng, n_times, speed / _FS, _FS, responses), 0.0
        if not stopped[k]:
            tones = _excite(run, roughness[k], defect, _LAST_STRENGTH * damage[k])
        if knocked[k]:
            blow = np.zeros(n_times)
            blow[rng.integers(n_times)] = np.exp(rng.uniform(0, 3))
            run.excite(blow, (1.0, 0.7, 0.4))
        vibration = (1 + _DRIFT * drift[k]) * (run.response() + tones)
        data[k] = vibration + run.random_force(_SENSOR_NOISE)
    return Bunch(
        data=data,
        damage=damage,
        knocked=knocked,
        stopped=stopped,
        times=times,
        fs=_FS,
        shaft_frequency=_SHAFT_FREQUENCY,
        fault_orders=dict(FAULT_ORDERS["DE"]),
    )


def _grow(rng: np.random.Generator, n_snapshots: int, onset: float) -> FloatArray:
    """Give the damage. Its logarithm rises in random bursts, as a crack does."""
    first = int(onset * n_snapshots)
    progress = np.cumsum(rng.gamma(0.3, size=n_snapshots - first) + 1e-9)
    damage = np.zeros(n_snapshots)
    damage[first:] = (_FIRST_STRENGTH / _LAST_STRENGTH) ** (1 - progress / progress[-1])
    return damage


def _excite(run: Run, roughness: float, defect: str | None, strength: float) -> Any:
    """Apply the forces of a turning bearing, and give its shaft's tones."""
    run.excite(run.random_force(roughness), (1.0, 1.0, 1.0))
    if defect and strength:
        angles = run.events(FAULT_ORDERS["DE"][defect], run.rng.random(), jitter=0.01)
        load = 1.8 * _load_zone(angles) if defect == "inner" else np.ones(len(angles))
        run.excite(run.impacts(angles, strength * load), (0.6, 1.0, 0.6))
    return run.tones(1, (0.03, 0.015, 0.006))
