"""Write histories of the present format, and their states, for the tests to keep.

Run ``python -m tests.monitoring.keep_history`` once for each new format. A file that
exists is never written again.
"""

import contextlib
import io
import json
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from sklearn_faultdiag.cli import main
from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.workflow._monitor.history import FORMAT

KEPT = Path(__file__).with_name("kept_histories")
PINNED = ("time", "state", "defect", "index")
OPTIONS = [
    "--fs=12000",
    "--unit=g",
    "--rpm=1750",
    "--fault-orders=outer=3.585,inner=5.415",
]


def name_of(number):
    return f"{datetime(2026, 3, 1) + timedelta(hours=number):%Y-%m-%d_%H-%M}.npy"


def failure():
    """A bearing that fails, with knocks, stops and a dropout."""
    life = make_run_to_failure(90, onset=0.5, knocks=0.1, stops=0.1, random_state=3)
    life.data[30, 1000:] = 0
    return life.data, [["--baseline=20"]]


def repair():
    """Two channels. After a reset, the spectrum of one changes but not its level."""
    X = np.random.default_rng(0).standard_normal((190, 2, 2048))
    X[10:14] *= 3
    changed = X[140:, 1] + 0.6 * np.roll(X[140:, 1], 1, axis=-1)
    X[140:, 1] = changed / changed.std()
    runs = [["--baseline=10"], ["--reset-baseline=2026-03-01T14:00", "--baseline=70"]]
    return X.swapaxes(1, 2), runs


# By the end of a file's name. The last snapshots are held back, to go on with.
STORIES = {"": (failure, 90), "_repair": (repair, 170)}


def keep(history, snapshots, runs):
    with tempfile.TemporaryDirectory() as folder:
        for number, x in enumerate(snapshots):
            np.save(Path(folder, name_of(number)), x)
        for options in runs:
            arguments = "monitor", folder, f"--history={history}", *OPTIONS, *options
            with contextlib.redirect_stdout(io.StringIO()) as out:
                main([*arguments, "--json"])
    pinned = [[entry[key] for key in PINNED] for entry in json.loads(out.getvalue())]
    history.with_suffix(".json").write_text(json.dumps(pinned) + "\n")
    history.with_name(f".{history.name}.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    for ending, (story, n_kept) in STORIES.items():
        if not (path := KEPT / f"format{FORMAT}{ending}.sqlite").exists():
            snapshots, runs = story()
            keep(path, snapshots[:n_kept], runs)
