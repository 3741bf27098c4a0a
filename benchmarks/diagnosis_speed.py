"""Time and memory of make_diagnoser. It and MiniRocket each use one job."""

import functools

import numpy as np

from sklearn_faultdiag.pipelines import make_diagnoser

from . import harness, protocols
from .diagnosis import TARGETS, task
from .diagnosis_peers import make_minirocket


def diagnosis_speed():
    few = protocols.load("load").take(slice(None, None, 40))
    make_minirocket().fit(few.X, few.y).predict(few.X)  # Compiles it.
    for name in "paper", *TARGETS:
        data, splits = task(name)
        train, test = map(data.take, splits[0])

        def ours(train=train, test=test):
            make_diagnoser().fit(train.X, train.y, train.groups).predict(test.X)

        def theirs(train=train, test=test):
            make_minirocket().fit(train.X, train.y).predict(test.X)

        work = f"{name}: fit {len(train.y)} windows, predict {len(test.y)}"
        yield harness.compare(work, ours, "MiniRocket", theirs, target=2, budget=1)

    models = [make().fit(few.X, few.y) for make in (make_diagnoser, make_minirocket)]
    ours, theirs = (functools.partial(model.predict, few.X[:1]) for model in models)
    yield harness.compare("Predict one window", ours, "MiniRocket", theirs)


def cost(n_windows, n_channels):
    """Give the input's megabytes, and the seconds and megabytes of the work."""
    X = np.random.default_rng(0).standard_normal((n_windows, n_channels, 2048))
    y, groups = np.arange(n_windows) * 4 // n_windows, np.arange(n_windows) // 30
    some = slice(None, None, n_windows // 40)
    make_diagnoser().fit(
        X[some, :1], y[some], np.arange(40) // 2
    )  # Loads compiled code.
    before = harness.peak_megabytes()
    seconds = harness.best_time(
        lambda: make_diagnoser().fit(X, y, groups).diagnose(X, groups), budget=0
    )
    return X.nbytes / 1e6, seconds, harness.peak_megabytes() - before


def diagnosis_memory():
    for size in (600, 1), (6000, 1), (60_000, 1), (600, 4), (600, 16):
        given, seconds, added = harness.in_fresh_process(cost, *size)
        yield {
            "Windows of 2,048": f"{size[0]:,}",
            "Channels": size[1],
            "Input (MB)": f"{given:.0f}",
            "Fit and diagnose": harness.format_time(seconds),
            "Memory added (MB)": f"{added:.0f}",
        }


if __name__ == "__main__":
    harness.publish(diagnosis_speed, diagnosis_memory)
