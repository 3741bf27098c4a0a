"""Motors, fans and a pump: their recordings, and the splits on which they are scored.

Each split trains at some speeds and tests at others, on whole recordings.
"""

import functools

import numpy as np

from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.signal import segment

from . import protocols

WINDOWS = {
    "motor_sound": 16384,
    "motor_accel": 512,
    "cooler_fan": 500,
    "ceiling_fan": 200,
    "pump": 4096,
}
SCORED = ("motor_sound", "motor_accel", "cooler_fan")
_MOTOR_CLASSES = ("healthy", "unbalance", "bearing", "brokenbar")


def _class(name, label):
    if name.startswith("motor"):  # The grades of a fault are one class.
        return next(kind for kind in _MOTOR_CLASSES if label.startswith(kind))
    return label


@functools.cache
def load(name):
    """Load a machine. The condition is text, and a group is a recording's name."""
    with np.load(resolve_data_home(None) / f"{name}.npz") as archive:
        keys = sorted(key for key in archive if "__" in key and "stuck" not in key)
        X, numbers, offsets = segment([archive[key] for key in keys], WINDOWS[name])
        fs = float(archive["fs"])
    labels, conditions, _ = np.array([key.split("__") for key in keys]).T
    labels = np.array([_class(name, label) for label in labels])
    columns = (np.array(column)[numbers] for column in (labels, keys, conditions))
    return protocols.first_windows(X.astype(np.float64), *columns, offsets, fs)


def motors(data):
    """Give each window's motor, with the sensor's orientation, and supply frequency."""
    motor, _, supply = np.char.partition(data.condition, "-").T
    return motor, supply.astype(int)


def _pairs(masks):
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks]


def leave_one_out(values):
    """Hold out the rows of each value in turn."""
    return _pairs((values != value, values == value) for value in np.unique(values))


def splits(name):
    """Give the (train, test) pairs of a machine, as indices into `load(name)`."""
    data = load(name)
    if name.startswith("motor"):
        motor, supply = motors(data)
        trained = supply % (20 if name == "motor_sound" else 10) == 0
        each = (motor == value for value in np.unique(motor))
        return _pairs((own & trained, own & ~trained) for own in each)
    if name == "cooler_fan":
        return leave_one_out(data.condition.astype(int) % 10)
    return leave_one_out(data.condition)


def verdict_sets():
    """Yield the name, windows and splits of each set of the *not wrong* protocol."""
    for name in WINDOWS:
        yield name, load(name), splits(name)
    sound = load("motor_sound")
    yield "motor_sound, other motor", sound, leave_one_out(motors(sound)[0])


def healthy_only_sets():
    """Yield a name, the windows and splits whose training part is all healthy."""
    sound, pump = load("motor_sound"), load("pump")
    motor, supply = motors(sound)
    between = _pairs(
        ((motor == own) & ~left_out, (motor == own) & left_out)
        for own in np.unique(motor)
        for left_out in (supply % 10 == 5, np.isin(supply, [30, 50]))
    )
    repeats = np.array([name[-1] for name in pump.groups])
    uestc, hit = protocols.load("speed-uestc"), protocols.load("speed-hit")
    for name, data, pairs in [
        ("uestc", uestc, leave_one_out(uestc.condition)),
        ("hit", hit, leave_one_out(hit.condition)),
        ("pump", pump, leave_one_out(repeats)),
        ("motor_sound", sound, between),
    ]:
        healthy = np.isin(data.y, protocols.HEALTHY)
        yield name, data, [(train[healthy[train]], test) for train, test in pairs]
