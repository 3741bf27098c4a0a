import base64
import errno
import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from sklearn_faultdiag._storage import format1
from sklearn_faultdiag.workflow import Model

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
        (["inspect", file, *lines], ["Pictures", "Kurtosis", "Quality"]),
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


@pytest.mark.parametrize(
    "options", [["--out", "labels.xlsx"], ["--out", "m", "--report", "index.html"]]
)
def test_no_other_kind_of_file_is_replaced(
    faultdiag, folder, tmp_path, monkeypatch, options
):
    monkeypatch.chdir(tmp_path)
    (mine := tmp_path / options[-1]).write_text("<!doctype html>mine")
    status, out, err = faultdiag("train", folder, *options)
    assert (status, out, mine.read_text()) == (1, "", "<!doctype html>mine")
    assert f"{mine.name} exists and is not a" in err


def test_a_failed_write_names_its_path(model, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space.*pump\.model"):
        model.save(tmp_path / "pump.model")


def test_folders_and_check(faultdiag, folder, model_file):
    status, out, _ = faultdiag("diagnose", model_file, folder / "healthy", "--check")
    assert (status, out.count(": healthy\n")) == (0, 4)
    paths = folder / "healthy", folder / "outer/0.npz"
    assert faultdiag("diagnose", model_file, *paths)[0] == 0
    status, out, _ = faultdiag("diagnose", model_file, *paths, "--check", "--json")
    assert status == 3
    assert [entry["verdict"] for entry in json.loads(out)] == ["healthy"] * 4 + [
        "outer"
    ]
    assert faultdiag("diagnose", model_file, paths[0], "gone.csv", "--check")[0] == 1


def test_inspect_goes_on_past_a_bad_file(faultdiag, folder):
    status, out, err = faultdiag("inspect", "gone.csv", folder / "ball", "--json")
    assert (status, err.count("\n")) == (1, 1)
    assert [entry.get("fs") for entry in json.loads(out)] == [None] + [12_000] * 4


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_each_verdict_is_printed_as_it_comes(
    faultdiag, folder, model_file, monkeypatch, capsys, options
):
    printed, read = [], Model.read

    def note_and_read(*arguments, **keywords):
        printed.append(capsys.readouterr().out)
        return read(*arguments, **keywords)

    monkeypatch.setattr(Model, "read", note_and_read)
    faultdiag("diagnose", model_file, folder / "ball", *options)
    assert [f"{i}.npz" in text for i, text in enumerate(printed[1:])] == [True] * 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids these file names")
def test_a_newline_in_a_name_splits_no_line(faultdiag, folder, model_file, tmp_path):
    shutil.copy(folder / "outer/0.npz", tmp_path / "a\nforged: healthy.npz")
    (tmp_path / "b\nforged.wav").touch()
    for command in ["diagnose", model_file], ["inspect"]:
        _, out, err = faultdiag(*command, tmp_path)
        assert "a\\nforged" in out
        assert "b\\nforged" in err
        assert "\nforged" not in out + err


def test_a_model_converts_units_and_refuses_other_quantities(faultdiag, tmp_path):
    def write(name, level, unit="m/s2"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.savez(tmp_path / name, x=level * rng.normal(size=2**15), fs=8000, unit=unit)
        return tmp_path / name

    rng = np.random.default_rng(0)
    for i in range(3):
        write(f"in/healthy/{i}.npz", 1), write(f"in/rough/{i}.npz", 8)
    model = tmp_path / "m"
    assert faultdiag("train", tmp_path / "in", "--out", model)[0] == 0
    for unit, options in ("g", []), ("mm/s", ["--unit", "g"]):
        file = write("new.npz", 8 / 9.80665, unit)
        _, out, _ = faultdiag("diagnose", model, file, *options)
        assert out.startswith(f"{file}: rough")
        assert "Converted from g to m/s2" in out
    status, out, err = faultdiag("diagnose", model, file)
    assert (status, out) == (1, "")
    assert "mm/s (velocity) cannot be converted to m/s2" in err


def test_a_format_1_model_takes_its_units_from_its_names():
    fields = format1.migrate({"channel_names": ["x (m/s²)", "vel_ips", "z"]})
    assert fields["channel_units"] == ["m/s2", "in/s", None]


def test_reading_options_reach_the_reader(faultdiag, tmp_path):
    (file := tmp_path / "a.mat").write_text("İz:b\nc:d\n1,5:2\n3:0,4\n2:1\n", "cp1254")
    options = "--format csv --encoding cp1254 --delimiter : --decimal , --header-row 1"
    status, out, _ = faultdiag("inspect", file, "--fs", 9, "--json", *options.split())
    assert (status, list(json.loads(out)["channels"])) == (0, ["İz", "b"])
    for option in "--format", "--encoding", "--delimiter", "--unit", "--header-row":
        assert faultdiag("inspect", file, option, "wrong")[0] == 2


def test_a_fault_in_g_is_not_healthy_for_want_of_a_unit(faultdiag, tmp_path):
    rng, model = np.random.default_rng(0), tmp_path / "m"
    for label, level in ("healthy", 1), ("rough", 9):
        (tmp_path / label).mkdir()
        for i in range(3):
            np.save(tmp_path / label / f"{i}", level * rng.normal(size=2**14))
    options = "--fs", 8000, "--unit", "m/s2"
    assert faultdiag("train", tmp_path, "--out", model, *options)[0] == 0
    np.save(file := tmp_path / "new.npy", 9 / 9.80665 * rng.normal(size=2**14))
    _, out, _ = faultdiag("diagnose", model, file, "--fs", 8000)
    assert out.startswith(f"{file}: unknown")
    assert "'rough' if they are in g" in out
    assert faultdiag("diagnose", model, file, *options, "--check")[0] == 0


def test_a_folder_named_healthy_needs_no_subfolder(faultdiag, folder, tmp_path):
    status, out, _ = faultdiag("train", folder / "healthy", "--out", tmp_path / "m")
    assert (status, Model.load(tmp_path / "m").healthy_classes) == (0, ["healthy"])
    assert "Read 4 files: healthy (4)." in out
    # --healthy names a class, and does not say that every file is of it.
    options = "--out", tmp_path / "m", "--healthy", "normal"
    assert faultdiag("train", folder / "inner", *options)[0] == 1


def test_many_verdicts_are_counted(faultdiag, folder, model_file):
    files = folder / "healthy", folder / "outer/0.npz", "gone.csv"
    err = faultdiag("diagnose", model_file, *files)[2]
    assert "6 files: healthy (4), outer (1), not judged (1)" in err
