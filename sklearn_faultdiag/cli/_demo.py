"""``faultdiag demo``: both papers' pipelines, a verdict, and a monitored failure."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core.imports import import_optional
from ._options import add_report_option, check_report
from ._terminal import say, show

SUMMARY = "test both papers' pipelines, give a verdict and monitor a failure"
_ROW = "{:<34}{:<28}{:>9}{:>9}"
_N_BASELINE = 50

Task = tuple[str, Any, Any, Any]


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "--dataset",
        choices=list(_TASKS),
        default="simulated",
        help="cwru downloads about 85 MB of real recordings, once (default: simulated)",
    )
    add_report_option(parser)


def run(arguments: Namespace) -> int:
    """Print the accuracy and time of each pipeline on each task, and go on."""
    check_report(arguments.report)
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
    _show_verdicts()
    _show_failure(arguments.report)
    return 0


def _show_verdicts() -> None:
    from ..datasets import make_bearing
    from ..pipelines import make_diagnoser

    known, new = make_bearing(), make_bearing(1, random_state=1)
    model = make_diagnoser(n_jobs=-1).fit(known.data, known.target, known.groups)
    show("\nVerdicts on a simulated bearing that the diagnoser has not seen:")
    for found in model.diagnose(new.data, groups=new.target):
        show(f"  truth: {found.recording:<9} verdict: {found.verdict}")


def _show_failure(report: str | None) -> None:
    """Monitor a simulated life, in files, as ``faultdiag monitor`` would."""
    import tempfile
    from datetime import datetime, timedelta

    import numpy as np

    from ..datasets import make_run_to_failure
    from ..workflow._monitor import baselines, history, intake, judging, summary

    life = make_run_to_failure(stops=0.03)
    start = datetime.now().replace(minute=0, second=0) - timedelta(
        seconds=life.times[-1]
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for seconds, x in zip(life.times, life.data, strict=True):
            np.save(folder / f"{start + timedelta(seconds=seconds):%Y%m%d_%H%M%S}", x)
        options, rpm = {"fs": life.fs, "unit": "g"}, 60 * life.shaft_frequency
        watch = intake.Watch(folder, options, rpm, life.fault_orders)
        with history.open_history(folder / history.DEFAULT_NAME, print) as kept:
            baselines.choose_baseline(kept, {"count": _N_BASELINE}, None)
            intake.take_in(kept, watch)
            judging.update_states(kept, watch)
            show(
                f"\nA simulated bearing, monitored for {len(life.data)} snapshots with "
                f"{life.knocked.sum()} knocks. Its outer race\nbegins to fail at "
                f"snapshot {np.argmax(life.damage > 0)}:"
            )
            _show_states(summary.entries(kept))
            _write_report(report, kept, summary.summarise(kept))


def _show_states(entries: Iterator[dict[str, Any]]) -> None:
    previous = None
    for number, entry in enumerate(entries):
        words = entry["state"] + (
            f", defect: {entry['defect']}" * bool(entry["defect"])
        )
        if words != previous:
            show(f"  from snapshot {number:>3}: {words}")
        previous = words


def _write_report(path: str | None, history: Any, present: Any) -> None:
    import tempfile

    from ..workflow._monitor.report import write_trend_report

    try:
        for module in "matplotlib", "jinja2":
            import_optional(module, extra="plot", purpose="Its trend report")
    except ImportError as error:
        show(error)
        return
    path = path or str(Path(tempfile.mkdtemp(prefix="faultdiag-"), "trend.html"))
    write_trend_report(path, history, present, "a simulated bearing")
    show(f"Its trend report: {path}", names=[path])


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
