"""``faultdiag demo``: both papers' pipelines, on data that they were not trained on."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from ._terminal import say, show

SUMMARY = "train and test both papers' pipelines"
_ROW = "{:<34}{:<28}{:>9}{:>9}"

Task = tuple[str, Any, Any, Any]


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "--dataset",
        choices=list(_TASKS),
        default="simulated",
        help="cwru downloads about 85 MB of real recordings, once (default: simulated)",
    )


def run(arguments: Namespace) -> int:
    """Print the accuracy and time of each pipeline on each task."""
    from ..pipelines import make_kpls_kelm, make_meemd_wkelm

    recipes = {
        "MEEMD + AR + WKELM": make_meemd_wkelm,
        "45 features + KPLS + KELM": make_kpls_kelm,
    }
    tasks, note = _TASKS[arguments.dataset]
    loaded = list(tasks())
    show(_ROW.format("Data", "Pipeline", "Accuracy", "Time"))
    for title, data, train, test in loaded:
        for name, make in recipes.items():
            start = time.perf_counter()
            model = make(n_jobs=-1).fit(data.data[train], data.target[train])
            accuracy = model.score(data.data[test], data.target[test])
            seconds = time.perf_counter() - start
            show(_ROW.format(title, name, f"{accuracy:.1%}", f"{seconds:.2f} s"))
    show(f"\n{note}\nTimes are for training and testing; a first run also compiles.")
    return 0


def _simulated() -> Iterator[Task]:
    from .. import datasets

    for name, make in [
        ("bearings", datasets.make_bearing),
        ("piston pumps", datasets.make_pump),
        ("check valves", datasets.make_check_valve),
    ]:
        data = make(16, n_windows=5)
        yield f"Simulated {name}", data, data.groups < 10, data.groups >= 10


def _cwru() -> Iterator[Task]:
    import numpy as np
    from sklearn.model_selection import train_test_split

    from .. import datasets

    say("reading the CWRU recordings; any that are missing are downloaded")
    data = datasets.fetch_cwru(channel="FE", window=2000)
    rows = np.arange(len(data.target))
    train, test = train_test_split(
        rows, test_size=0.4, stratify=data.target, random_state=0
    )
    yield "CWRU, same recordings", data, train, test
    data = datasets.fetch_cwru(load=[1, 2], healthy=False)
    yield "CWRU, held-out load", data, data.load == 1, data.load == 2


_TASKS = {
    "simulated": (
        _simulated,
        "Trained on 10 simulated units of each machine, tested on 6 held-out units.",
    ),
    "cwru": (
        _cwru,
        "Same recordings: the papers' easy test, on 40% of the windows of ten states.\n"
        "Held-out load: nine faults, trained at 1 hp and tested at 2 hp.\n"
        "Both test the bearings that they train on.",
    ),
}
