"""The commands as whole processes, and the steps under them."""

import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.workflow import Model

from .harness import best_time, format_time, publish

MEASURED_MAIN = """
import sys
from benchmarks.harness import peak_megabytes
from sklearn_faultdiag.cli import main
status = main(sys.argv[1:])
print(peak_megabytes())
sys.exit(status)
"""


def run(work, *arguments, target="", repeats=2):
    command, best = [sys.executable, "-c", MEASURED_MAIN, *map(str, arguments)], np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        out = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        best = min(best, time.perf_counter() - start)
    peak = f"{float(out.split()[-1]):.0f} MB"
    return {
        "Work": work,
        "Time": format_time(best),
        "Peak memory": peak,
        "Target": target,
    }


def write_gigabyte(path, x, fs):
    if path.suffix in (".csv", ".txt"):
        form = ".6f" if path.suffix == ".csv" else ".0f"
        scale = 1 if path.suffix == ".csv" else 3 / x.std()
        block = "".join(f"{value:{form}}\n" for value in scale * x).encode()
        with path.open("wb") as file:
            file.writelines([block] * (10**9 // len(block)))
    elif path.suffix == ".wav":
        wavfile.write(path, fs, np.resize((x * 1000).astype(np.int16), 10**9 // 2))
    else:
        np.save(path, np.resize(x, 10**9 // 8))


def command_speed():
    """Time each command from the start of its process, on the UESTC recordings.

    A row is the better of two runs, so that compiling is left out. The files of 1 GB
    repeat one recording and are judged once.
    """
    uestc = resolve_data_home(None) / "uestc"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        three, model, report = (
            folder / "three",
            folder / "model",
            folder / "report.html",
        )
        shutil.copytree(uestc, three, ignore=shutil.ignore_patterns("*_1200_*"))
        file = uestc / "O" / "O_1200_1.mat"
        yield run("demo", "demo")
        yield run(
            "train, 12 files of 2 MB", "train", three, "--out", model, target="20 s"
        )
        yield run("diagnose, 1 file", "diagnose", model, file, target="3 s")
        yield run("diagnose, 100 files", "diagnose", model, *[file] * 100)
        yield run("diagnose with a report", "diagnose", model, file, "--report", report)
        lines = "--rpm", 1200, "--bearing", "9,7.94,39.04"
        yield run("inspect with defect lines", "inspect", file, *lines)
        yield run("inspect with a report", "inspect", file, "--report", report)

        x = read_recording(file).data[0]
        for kind, suffix, fs in [
            ("float64 NPY", ".npy", 20_000),
            ("16-bit WAV that is resampled", ".wav", 22_050),
            ("CSV", ".csv", 20_000),
            ("text with one-digit numbers", ".txt", 20_000),
        ]:
            write_gigabyte(large := folder / f"large{suffix}", x, fs)
            arguments = "diagnose", model, large, "--fs", fs
            yield run(
                f"diagnose, 1 GB of {kind}", *arguments, target="3000 MB", repeats=1
            )
            large.unlink()

        loaded = Model.load(model)
        (folder / "pickle").write_bytes(pickle.dumps(loaded))
        peer = best_time(lambda: pickle.loads((folder / "pickle").read_bytes()))
        yield {
            "Work": f"``Model.load`` (pickle, which is unsafe: {format_time(peer)})",
            "Time": format_time(best_time(lambda: Model.load(model))),
            "Peak memory": "",
            "Target": "",
        }


if __name__ == "__main__":
    publish(command_speed)
