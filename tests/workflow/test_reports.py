"""The ``inspect`` command, and what each kind of report leads with."""

import json
import shutil
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

import sklearn_faultdiag
from benchmarks.inspection import DE, replay
from sklearn_faultdiag import workflow
from sklearn_faultdiag.evaluation import evaluate
from sklearn_faultdiag.io import load_folder, read_recording
from sklearn_faultdiag.pipelines import make_diagnoser
from tests.workflow.test_command_line import Page

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.filterwarnings("default::UserWarning")
BEARING = "--rpm", 1770, "--bearing", "9,7.94,39.04"


def banner(path):
    return path.read_text("utf-8").split('<div class="banner ')[1].split("</div>")[0]


def test_json_gives_the_unit_and_the_velocity(faultdiag, tmp_path):
    t = np.arange(8000) / 4000
    np.savez(tmp_path / "a.npz", x=1 + 0.1 * np.sin(2 * np.pi * 24 * t), fs=4000.0)
    bare, known = (
        json.loads(faultdiag("inspect", tmp_path / "a.npz", "--json", *options)[1])
        for options in [(), ("--unit", "g", "--machine-class", "medium-rigid")]
    )
    assert (bare["channels"]["x"]["unit"], bare["channels"]["x"]["velocity_rms"]) == (
        None,
        None,
    )
    channel = known["channels"]["x"]
    assert channel["velocity_rms"] == pytest.approx(4.598, rel=0.002)
    assert (channel["unit"], channel["zone"], known["condition"]) == ("g", "D", "alarm")


@pytest.mark.parametrize("column", ["rpm", "tacho"])
def test_a_speed_column_is_used(faultdiag, bearings, tmp_path, column):
    rows = (bearings.target == "outer") & (bearings.groups == 0)
    x, rpm = replay(
        bearings.data[rows].ravel(), 12_000, 60 * bearings.shaft_frequency[0], 2.0
    )
    speed = rpm if column == "rpm" else 5 * (np.cumsum(rpm) / 60 / 12_000 % 1 < 0.05)
    np.savetxt(
        tmp_path / "a.csv",
        np.c_[x, speed],
        delimiter=",",
        header=f"x,{column}",
        comments="",
    )
    _, out, _ = faultdiag(
        "inspect", tmp_path / "a.csv", "--fs", 12_000, *BEARING[2:], "--json"
    )
    found = json.loads(out)
    assert [(d["defect"], d["strength"]) for d in found["defect_lines"]] == [
        ("outer", "strong")
    ]
    assert found["speed"]["tracking"] == "trace"


def test_the_machine_and_the_signal_are_separate_statements(faultdiag, folder):
    lines = faultdiag("inspect", folder / "outer/0.npz", *BEARING)[1].splitlines()
    assert lines[1].strip() == "Machine condition: ALARM"
    assert "  Signal quality: no clipping, gaps or dead channels." in lines


def test_an_inspection_report_can_be_signed(folder, tmp_path):
    signal = replace(
        read_recording(folder / "inner/0.npz", unit="m/s2"),
        start_time=datetime(2020, 1, 2, 3, 4, 5),
    )
    found = workflow.inspect_recording(signal, rpm=1770, fault_orders=DE)
    workflow.write_inspection_report(path := tmp_path / "r.html", found)
    for text in 'bad"', "alarm", "inner race", "Next step":
        assert text in banner(path)
    page = Page(path)
    for text in "2020-01-02 03:04:05", "x (m/s2)", sklearn_faultdiag.__version__:
        assert text in page.text
    for text in "(mm/s RMS)", "(m/s2 RMS)", "Shaft order", "Hz: found":
        assert text in page.text_in_pictures()


@pytest.mark.parametrize("command", ["inspect", "diagnose"])
def test_many_files_are_listed_worst_first_and_only_the_bad_drawn(
    faultdiag, folder, model_file, tmp_path, command
):
    start = [command, *([model_file] if command == "diagnose" else [])]
    files = [folder / "healthy/0.npz", "gone.csv", folder / "outer/0.npz"]
    assert faultdiag(*start, *files, *BEARING, "--report", tmp_path / "r.html")[0] == 1
    page = Page(tmp_path / "r.html")
    places = [page.text.index(str(file)) for file in files]
    assert places == sorted(places, reverse=True)
    assert banner(tmp_path / "r.html").startswith("bad")
    assert page.sources
    assert page.text.count(str(files[0])) == 1
    faultdiag(
        *start,
        files[0],
        folder / "healthy/1.npz",
        *BEARING,
        "--report",
        tmp_path / "r.html",
    )
    # Without a trained model, nothing shows that a machine is healthy.
    tone = "good" if command == "diagnose" else "idle"
    assert banner(tmp_path / "r.html").startswith(tone)
    assert not Page(tmp_path / "r.html").sources


def test_a_diagnosis_report_says_where_and_when(model, folder, tmp_path):
    healthy = model.diagnose(model.read(folder / "healthy/0.npz"))
    unknown = replace(
        healthy,
        verdict="unknown",
        reason="It is louder.",
        likeliest=["healthy", "ball"],
        channels=["x"],
        span=(1.0, 2.0),
        start_time=datetime(2020, 1, 2, 3, 4, 5),
    )
    trained = replace(model, trained="2019-06-15T12:00:00+00:00")
    workflow.write_diagnosis_report(path := tmp_path / "r.html", trained, [unknown])
    page = Page(path)
    for text in "healthy, ball", "channel x, from 1.00 s", "2020-01-02", "2019-06-1":
        assert text in page.text
    assert "the change" in page.text_in_pictures()
    assert banner(path).startswith("doubt")


def test_a_healthy_verdict_beside_defect_lines_is_not_green(model, folder, tmp_path):
    outer = read_recording(folder / "outer/0.npz")
    mistaken = replace(model.diagnose(outer), verdict="healthy")
    found = workflow.inspect_recording(outer, rpm=1770, fault_orders=DE)
    workflow.write_diagnosis_report(
        tmp_path / "r.html", model, [mistaken], inspections=[found]
    )
    assert banner(tmp_path / "r.html").startswith("bad")


def test_training_reports_show_false_alarms_and_a_useless_model(
    folder, dataset, model, tmp_path
):
    shutil.copytree(folder / "healthy", tmp_path / "in" / "healthy")
    alone, path = load_folder(tmp_path / "in"), tmp_path / "r.html"
    result = evaluate(make_diagnoser(), alone.data, alone.target, alone.groups)
    workflow.write_training_report(path, workflow.Model.train(alone), alone, result)
    assert "false alarms in 4 tests" in banner(path)
    assert "Recall" not in Page(path).text
    useless = replace(
        result,
        classes=np.array(["a", "b"]),
        recall={"a": 1.0, "b": 0.0},
        confusion_matrix=np.array([[5, 0], [5, 0]]),
        accuracy=0.5,
        chance=0.5,
    )
    workflow.write_training_report(path, model, dataset, useless)
    assert banner(path).startswith("bad")
    assert "no better than the baseline" in banner(path)
