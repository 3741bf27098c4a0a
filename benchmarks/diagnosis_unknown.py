"""The *unknown* protocol: a fault and a condition are both left out of training."""

from collections import Counter

import numpy as np

from . import protocols
from .protocols import HEALTHY


def cwru(**selection):
    """Load the nine faults at 1, 2 and 3 hp, and the one healthy recording."""
    selection = {"window": 2048} | selection
    faults = protocols.load_cwru(load=[1, 2, 3], healthy=False, **selection)
    idle = protocols.load_cwru(load=0, **selection)
    healthy = idle.take(idle.y == "healthy")
    columns = map(np.concatenate, zip(faults[:-1], healthy[:-1], strict=True))
    return protocols.Windows(*columns, faults.fs)


def simulated(make_machine, window=2048):
    """Deal each state's simulated units to four conditions."""
    made = make_machine(window=window)
    pairs = np.rec.fromarrays([made.target, made.groups])
    recordings = np.unique(pairs, return_inverse=True)[1]
    numbers = np.zeros_like(recordings)
    return protocols.Windows(
        made.data, made.target, recordings, recordings % 4, numbers, made.fs
    )


def fault_type(labels):
    """Drop the size: IR007 and IR021 are left out together."""
    return np.array([label.rstrip("0123456789") for label in labels])


def folds(data, *, by_type=True, one_condition=False):
    """Yield the windows to train on, those to test, and the classes left out.

    With ``one_condition``, train on one recording of each class and test the rest.
    """
    faulty = ~np.isin(data.y, HEALTHY)
    kinds = fault_type(data.y) if by_type else data.y
    conditions = np.unique(data.condition[faulty])
    for kind in np.unique(kinds[faulty]):
        for condition in conditions:
            chosen = data.condition == condition
            tested = chosen
            if one_condition:
                tested = ~chosen & np.isin(data.condition, conditions)
            trained = ~tested & (kinds != kind)
            yield data.take(trained), data.take(tested), set(data.y[kinds == kind])


def count_verdicts(make_model, data, strangers=(), **options):
    """Count the verdicts on left-out faults, on known states and on other rigs."""
    counts = Counter()
    for trained, tested, left_out in folds(data, **options):
        model = make_model().fit(trained.X, trained.y, groups=trained.groups)
        for found in model.diagnose(tested.X, tested.groups):
            label = tested.y[tested.groups == found.recording][0]
            if label in left_out:
                counts["new"] += 1
                counts["new unknown"] += found.verdict == "unknown"
                counts["new healthy"] += found.verdict in HEALTHY
            else:
                counts["known"] += 1
                counts["known kept"] += found.verdict == label
        healthy = data.take(np.isin(data.y, HEALTHY))
        for found in model.diagnose(10 * healthy.X, healthy.groups):
            counts["louder"] += 1
            counts["louder healthy"] += found.verdict in HEALTHY
        for rig in strangers:
            for found in model.diagnose(rig.X, rig.groups):
                counts["foreign"] += 1
                counts["foreign unknown"] += found.verdict == "unknown"
    return counts
