import base64
import json
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

# Warnings reach the user as lines on standard error, which these tests read.
pytestmark = pytest.mark.filterwarnings("default::UserWarning")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def text_in_pictures(self):
        images = [
            url.removeprefix("data:image/svg+xml;base64,") for url in self.sources
        ]
        trees = [ElementTree.fromstring(base64.b64decode(image)) for image in images]
        return " ".join(text for tree in trees for text in tree.itertext())


def test_the_demo_needs_no_extra():
    code = """
import sys
class Bare:
    def find_spec(name, *_):
        if name in ("matplotlib", "pandas", "polars", "pyarrow", "jinja2", "h5py"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Bare)
from sklearn_faultdiag.cli import main
sys.exit(main(["demo"]))
"""
    out = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300)
    accuracies = re.findall(
        r"^Simulated .* ([\d.]+)% +[\d.]+ s$", out, flags=re.MULTILINE
    )
    assert len(accuracies) == 6
    assert min(map(float, accuracies)) > 80


def test_the_demo_on_real_data(faultdiag, real_data):
    # With every file present, nothing is downloaded.
    assert len(list(real_data("cwru").glob("*.mat"))) >= 75
    status, out, _ = faultdiag("demo", "--dataset", "cwru")
    accuracies = re.findall(r"^CWRU.* ([\d.]+)% ", out, flags=re.MULTILINE)
    assert (status, len(accuracies)) == (0, 4)
    assert min(map(float, accuracies)) > 90


@pytest.mark.parametrize("speed", [800, 1000, 1200, 1400])
def test_three_speeds_name_the_fourth_and_another_rig_is_unknown(
    faultdiag, real_data, tmp_path, speed
):
    uestc, model = real_data("uestc"), tmp_path / "model"
    shutil.copytree(
        uestc, tmp_path / "in", ignore=shutil.ignore_patterns(f"*_{speed}_*")
    )
    assert faultdiag("train", tmp_path / "in", "--out", model)[0] == 0
    files = [uestc / c / f"{c}_{speed}_1.mat" for c in "NBIO"]
    _, out, _ = faultdiag("diagnose", model, *files, "--json")
    assert [entry["verdict"] for entry in json.loads(out)] == list("NBIO")
    for name, fs in ("105", 12_000), ("97", 48_000):
        file = real_data(f"cwru/{name}.mat")
        status, out, _ = faultdiag(
            "diagnose", model, file, "--fs", fs, "--channels", "DE"
        )
        assert (status, out.splitlines()[0]) == (0, f"{file}: unknown")


@pytest.mark.parametrize("recipe", ["diagnoser", "kpls-kelm", "meemd-wkelm"])
def test_train_evaluates_and_saves(faultdiag, folder, tmp_path, recipe):
    status, out, err = faultdiag(
        "train", folder, "--out", tmp_path / "m", "--recipe", recipe
    )
    assert (status, err) == (0, "")
    assert "held-out recordings" in out
    _, out, _ = faultdiag("diagnose", tmp_path / "m", folder / "outer/0.npz")
    assert out.splitlines()[0].endswith(": outer")


def test_data_too_few_to_evaluate_are_still_trained_on(faultdiag, bearings, tmp_path):
    pytest.importorskip("matplotlib")
    for state in "healthy", "outer":
        (tmp_path / state).mkdir()
        np.save(tmp_path / state / "x.npy", bearings.data[bearings.target == state][0])
    options = "--fs", 12_000, "--window", 1024, "--report", tmp_path / "r.html"
    status, out, _ = faultdiag("train", tmp_path, "--out", tmp_path / "m", *options)
    assert (status, (tmp_path / "m").exists()) == (0, True)
    assert "Not evaluated" in out
    assert "Not evaluated" in Page(tmp_path / "r.html").text


def test_a_bad_file_loses_no_other_verdict(faultdiag, folder, model_file, tmp_path):
    (tmp_path / "empty.wav").touch()
    files = [
        folder / "outer/1.npz",
        tmp_path / "empty.wav",
        "gone.csv",
        folder / "ball/0.npz",
    ]
    status, out, err = faultdiag("diagnose", model_file, *files, "--json")
    entries = json.loads(out)
    assert status == 1
    assert [entry["file"] for entry in entries] == list(map(str, files))
    assert [entry["verdict"] for entry in entries] == ["outer", None, None, "ball"]
    assert "is empty" in entries[1]["error"]
    assert err.count("faultdiag: error:") == 2


@pytest.mark.parametrize(
    "orders",
    [("--bearing", "9,7.94,39.04"), ("--fault-orders", "inner=5.415, outer=3.585")],
)
def test_defect_lines_are_reported(faultdiag, bearings, folder, model_file, orders):
    rpm = (
        60
        * bearings.shaft_frequency[
            (bearings.target == "inner") & (bearings.groups == 0)
        ]
    )
    options = folder / "inner/0.npz", "--rpm", rpm[0], *orders
    assert "inner lines stand out" in faultdiag("inspect", *options)[1]
    assert "inner lines stand out" in faultdiag("diagnose", model_file, *options)[1]
    found = json.loads(faultdiag("inspect", *options, "--json")[1])
    assert found["defect_lines"][0]["frequency"] == pytest.approx(
        5.415 * rpm[0] / 60, 1e-3
    )


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train nowhere --out m", 1, "nowhere"),
        ("train {folder}/inner --out m", 1, "subfolder"),
        ("train {folder} --out nowhere/m", 1, "there is no folder"),
        ("train {folder} --out {folder}/inner/0.npz", 1, "exists and is not a model"),
        ("train {folder} --out m --window 0", 1, "window must be"),
        ("train {folder} --out m --fs fast", 2, "not a positive number"),
        ("diagnose {folder}/inner/0.npz {model}", 1, "not a sklearn_faultdiag model"),
        ("diagnose {model} --report {folder}/inner/0.npz x.csv", 2, "end in .html"),
        ("inspect {folder}/inner/0.npz --fault-orders 5.4", 2, "NAME=ORDER"),
        ("inspect {folder}/inner/0.npz --bearing 9,39,7.9", 2, "ball_diameter"),
        ("inspect {folder}/inner/0.npz --fault-orders a=5", 1, "--rpm"),
    ],
)
def test_mistakes_get_a_message(
    faultdiag, folder, model_file, tmp_path, monkeypatch, command, status, message
):
    monkeypatch.chdir(tmp_path)
    words = [word.format(folder=folder, model=model_file) for word in command.split()]
    found, out, err = faultdiag(*words)
    assert (found, out) == (status, "")
    assert message in err
    assert not list(tmp_path.iterdir())


def test_a_class_named_unknown_is_refused(faultdiag, folder, tmp_path):
    for old, new in ("inner", "inner"), ("outer", "unknown"):
        shutil.copytree(folder / old, tmp_path / new)
    status, _, err = faultdiag("train", tmp_path, "--out", tmp_path / "m")
    assert status == 1
    assert "Rename it" in err


def test_a_missing_extra_is_named_before_any_work(
    faultdiag, folder, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = faultdiag(
        "train", folder, "--out", tmp_path / "m", "--report", tmp_path / "r.html"
    )
    assert (status, out) == (1, "")
    assert ".[plot]" in err


def test_progress_shows_only_on_a_terminal(faultdiag, folder, model_file, monkeypatch):
    command = "diagnose", model_file, folder / "ball/0.npz"
    _, piped, err = faultdiag(*command)
    assert not err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = faultdiag(*command)
    assert out == piped
    assert "Diagnosing" in err


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these file names")
def test_reports_stand_alone_and_names_in_them_stay_text(faultdiag, folder, tmp_path):
    pytest.importorskip("matplotlib")
    label, root, report = (
        "<script>$x^$ & 轴承",
        tmp_path / "in",
        tmp_path / "report.html",
    )
    shutil.copytree(folder / "inner", root / label)
    shutil.copytree(folder / "healthy", root / "healthy")
    file = (root / label / "0.npz").rename(root / label / '"><iframe>.npz')
    lines = "--rpm", 1770, "--fault-orders", "<b>=5.4"
    for command, sections in [
        (
            ["train", root, "--out", tmp_path / "m"],
            ["labelled right", "Quality", "Evidence\n"],
        ),
        (
            ["diagnose", tmp_path / "m", file, *lines],
            ["Verdict", "Quality", "Evidence"],
        ),
        (["inspect", file, *lines], ["Kurtosis", "Quality", "Pictures"]),
    ]:
        status, _, err = faultdiag(*command, "--report", report)
        assert status == 0
        assert "warning" not in err
        page = Page(report)
        assert not page.tags & {"script", "iframe", "b", "link"}
        assert label in page.text
        assert sorted(sections, key=page.text.index) == sections
        assert ("<b>" if command[0] == "inspect" else label) in page.text_in_pictures()


@pytest.mark.parametrize("samples", [[1.0], [np.nan] * 99, [0.0] * 999, range(99)])
def test_degenerate_files_can_be_inspected(faultdiag, tmp_path, samples):
    pytest.importorskip("matplotlib")
    np.save(tmp_path / "x.npy", np.tile(samples, 2))
    status, out, err = faultdiag(
        "inspect",
        tmp_path / "x.npy",
        "--fs",
        100,
        "--json",
        "--report",
        tmp_path / "r.html",
    )
    assert (status, "warning" in err) == (0, False)
    assert json.loads(out)["n_times"] == 2 * len(samples)


def test_help_imports_no_numerical_library():
    code = """
import sys
from sklearn_faultdiag.cli import main
try:
    main(["diagnose", "--help"])
finally:
    assert not {"numpy", "sklearn", "numba"} & set(sys.modules)
"""
    out = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert "--channels" in out
