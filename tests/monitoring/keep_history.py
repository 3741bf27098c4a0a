"""Write a history of the present format, and its states, for the tests to keep.

Run ``python -m tests.monitoring.keep_history`` once for each new format.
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


if __name__ == "__main__":
    history = KEPT / f"format{FORMAT}.sqlite"
    assert not history.exists(), "A kept history is never rewritten."
    life = make_run_to_failure(90, onset=0.5, knocks=0.1, stops=0.1, random_state=3)
    life.data[30, 1000:] = 0
    with tempfile.TemporaryDirectory() as folder:
        for number, x in enumerate(life.data):
            np.save(Path(folder, name_of(number)), x)
        arguments = [
            "monitor",
            folder,
            "--baseline=20",
            f"--history={history}",
            *OPTIONS,
        ]
        with contextlib.redirect_stdout(io.StringIO()) as out:
            main([*arguments, "--json"])
    pinned = [[entry[key] for key in PINNED] for entry in json.loads(out.getvalue())]
    history.with_suffix(".json").write_text(json.dumps(pinned) + "\n")
    history.with_name(f".{history.name}.lock").unlink(missing_ok=True)
