"""``faultdiag monitor`` against reading its files, and on a long history.

Each figure is the time of a whole process, imports included: ours the best of two.
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.workflow._monitor.history import DEFAULT_NAME
from sklearn_faultdiag.workflow._monitor.inbox import position_of

from .harness import format_time, publish

_PEAK = "from benchmarks.harness import peak_megabytes; print(peak_megabytes())"
_MONITOR = "import sys; from sklearn_faultdiag.cli import main; main(sys.argv[1:])"
_READ = """
import pathlib, sys, joblib
from sklearn_faultdiag.io import read_recording
def read(file):
    read_recording(file, fs=20000)
files = pathlib.Path(sys.argv[1]).glob("2004*")
joblib.Parallel(2, prefer="threads")(map(joblib.delayed(read), files))
"""
_LOADTXT = """
import pathlib, sys, numpy
for file in pathlib.Path(sys.argv[1]).glob("2004*"):
    numpy.loadtxt(file)
"""


def run(code, *arguments):
    """Give the seconds, the peak megabytes and the output of a process."""
    command = [sys.executable, "-c", f"{code}\n{_PEAK}", *map(str, arguments)]
    start = time.perf_counter()
    out = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, float(out.split()[-1]), out


def write_ims(folder, rows=slice(None)):
    """Write IMS as published, with bearing 3's sensor in the last three columns."""
    with np.load(resolve_data_home(None) / "ims.npz") as archive:
        names, counts = archive["names"][rows], archive["x"][rows]
    cells = np.array([b"%.3f" % (k / 1000) for k in range(-8000, 8001)], object)
    for name, snapshot in zip(names, counts, strict=True):
        columns = cells[snapshot[[0, 1, 1, 1]].astype(int) + 8000]
        lines = map(b"\t".join, zip(*columns, strict=True))
        (folder / name).write_bytes(b"\r\n".join(lines) + b"\r\n")


def monitoring_speed():
    bearing = ["--rpm", "2000", "--bearing", "16,0.331,2.815,15.17"]
    with tempfile.TemporaryDirectory() as name:
        write_ims(folder := Path(name))

        def monitor(*options):
            (folder / DEFAULT_NAME).unlink(missing_ok=True)
            arguments = "monitor", folder, "--baseline=100", "--fs=20000", *options
            seconds, _, out = run(_MONITOR, *arguments)
            assert "danger since" in out
            return seconds

        works = {
            "Read with read_recording": lambda: run(_READ, folder)[0],
            "Monitor": monitor,
            "Monitor, naming the defect": lambda: monitor(*bearing),
        }
        times = {title: min(work() for _ in range(2)) for title, work in works.items()}
        times["Read with numpy.loadtxt, one core"] = loadtxt = run(_LOADTXT, folder)[0]
    for title, seconds in times.items():
        yield {
            "Work": title,
            "Time": format_time(seconds),
            "Over reading": f"{seconds / times['Read with read_recording']:.2f}",
            "Over loadtxt": f"{seconds / loadtxt:.2f}",
        }


def _name(number):
    moment = datetime(2020, 1, 1) + timedelta(minutes=10 * number)
    return f"{moment:%Y-%m-%d_%H-%M-%S}.npy", moment.isoformat()


def _make_history(folder, count, snapshots):
    """Monitor 100 files, and repeat their rows in the history to make up the count."""
    for k in range(100):
        np.save(folder / _name(k)[0], snapshots[k])
    options = "monitor", folder, "--baseline=50", "--fs=12000"
    run(_MONITOR, *options)
    with sqlite3.connect(folder / DEFAULT_NAME) as history:
        query = "SELECT file, checksum, rms, velocity, data, stamp FROM snapshots JOIN "
        query += "readings USING (position) JOIN files USING (position)"
        rows = history.execute(query).fetchall()
        for k in range(100, count):
            (name, moment), (file, *columns, data, stamp) = _name(k), rows[k % 100]
            position = position_of(moment, name)
            os.link(folder / file, folder / name)
            history.execute(
                "INSERT INTO snapshots (position, file, time, checksum, rms, velocity) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                (position, name, moment, *columns),
            )
            history.execute("INSERT INTO readings VALUES (?, ?)", (position, data))
            history.execute(
                "INSERT INTO files VALUES (?, ?, ?)", (name, stamp, position)
            )
        history.execute("""UPDATE settings SET value = '""' WHERE name = 'stale'""")
    history.close()
    run(_MONITOR, *options)
    return options


def monitoring_long_history():
    snapshots, rows = make_run_to_failure(110, defect=None).data, {}
    for count in 100, 100_000:
        with tempfile.TemporaryDirectory() as name:
            options = _make_history(folder := Path(name), count, snapshots)
            numbers = iter(range(10))
            for case, more in [
                ("Old files kept", []),
                ("Old files kept, with a report", ["--report", folder / "trend.html"]),
                ("Old files deleted", []),
            ]:
                if "deleted" in case:
                    for file in folder.glob("*.npy"):
                        file.unlink()
                runs = []
                for k in next(numbers), next(numbers):
                    np.save(folder / _name(count + k)[0], snapshots[100 + k])
                    runs.append(run(_MONITOR, *options, *more))
                    assert "normal since" in runs[-1][2] and "Read 1 new" in runs[-1][2]
                rows.setdefault(case, []).append(min(runs))
    for case, (short, long) in rows.items():
        yield {
            "One new file": case,
            "100 snapshots": f"{format_time(short[0])}, {short[1]:.0f} MB",
            "100,000 snapshots": f"{format_time(long[0])}, {long[1]:.0f} MB",
            "Ratio of times": f"{long[0] / short[0]:.2f}",
        }


if __name__ == "__main__":
    publish(monitoring_speed, monitoring_long_history)
