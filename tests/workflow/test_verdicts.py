import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat
from scipy.stats import kurtosis
from sklearn.utils import Bunch

from sklearn_faultdiag.cli import main
from sklearn_faultdiag.datasets import make_check_valve
from sklearn_faultdiag.io import Recording, cut_windows, load_folder, read_recording
from sklearn_faultdiag.signal import resample
from sklearn_faultdiag.workflow import Model, inspect_recording
from sklearn_faultdiag.workflow._diagnosis import describe_missed_faults


@pytest.fixture
def healthy(folder):
    return read_recording(folder / "healthy" / "0.npz")


def test_a_faster_recording_is_resampled_and_a_slower_one_unknown(model, folder):
    inner = read_recording(folder / "inner" / "0.npz")
    faster, slower = (
        model.diagnose(replace(inner, data=resample(inner.data, inner.fs, fs), fs=fs))
        for fs in (48_000, 8000)
    )
    assert (faster.verdict, [f.kind for f in faster.findings]) == ("inner", ["rate"])
    assert slower.verdict == "unknown"
    assert "8000 Hz" in slower.reason


def test_what_was_never_trained_on_is_unknown(model, healthy):
    assert model.diagnose(healthy).verdict == "healthy"
    louder = model.diagnose(replace(healthy, data=10 * healthy.data))
    assert louder.verdict == "unknown"
    assert "dB louder" in louder.reason
    valve = make_check_valve(1).data.reshape(1, -1)
    assert model.diagnose(replace(healthy, data=valve)).verdict == "unknown"
    dead = model.diagnose(replace(healthy, data=0 * healthy.data))
    assert (dead.verdict, dead.findings[0].kind) == ("unknown", "dead")


@pytest.mark.parametrize("choice", ["DE", 1])
def test_the_training_choice_of_channels_is_remembered(bearings, tmp_path, choice):
    for run, state in enumerate(["inner", "outer"], 100):
        x = bearings.data[bearings.target == state].ravel()
        (tmp_path / state).mkdir()
        variables = {f"X{run}_BA": 0 * x, f"X{run}_DE": x, "fs": bearings.fs}
        savemat(tmp_path / state / "run.mat", variables)
    model = Model.train(load_folder(tmp_path, channels=choice))
    assert model.diagnose(model.read(tmp_path / "outer/run.mat")).verdict == "outer"
    np.save(tmp_path / "alone.npy", x)
    assert (
        model.diagnose(model.read(tmp_path / "alone.npy", fs=12_000)).verdict == "outer"
    )


@pytest.mark.parametrize("fs", [1000, 700])
def test_a_long_recording_is_thinned_from_end_to_end(fs):
    ramp = Recording(np.arange(1e6)[None] / 1000, 1000.0, ["seconds"])
    windows = cut_windows(ramp, 100, fs=fs, max_windows=600)
    assert 500 < len(windows.data) <= 600
    assert windows.times[0] == 0
    assert windows.times[-1] > 999
    assert windows.data[:, 0, 50] == pytest.approx(windows.times + 50 / fs, rel=1e-3)
    assert "spread evenly" in windows.findings[-1].message


def test_the_trained_channel_is_found_among_other_variables(model, healthy, tmp_path):
    x = healthy.data[0]
    savemat(tmp_path / "a.mat", {"tacho": 0 * x, "x": x, "fs": healthy.fs})
    assert model.read(tmp_path / "a.mat").channel_names == ["x"]


def test_a_path_or_a_bare_vector_gets_advice(model):
    with pytest.raises(TypeError, match=r"model\.read"):
        model.diagnose("today.csv")
    with pytest.raises(ValueError, match=r"shape \(1, n_times\)"):
        Recording(np.zeros(9), 1.0, ["x"])


def test_channel_figures_cover_every_finite_sample():
    x = np.random.default_rng(0).laplace(size=200_000) + 1e6
    found = inspect_recording(Recording(np.append(x, np.nan)[None], 1.0, ["x"]))
    expected = {
        "rms": x.std(),
        "peak": abs(x - x.mean()).max(),
        "kurtosis": kurtosis(x) + 3,
    }
    assert found.channels["x"] == pytest.approx(expected)


@pytest.mark.parametrize("state", ["healthy", "inner", "outer", "ball"])
def test_defect_lines_need_no_training(bearings, folder, state):
    speed = bearings.shaft_frequency[
        (bearings.target == state) & (bearings.groups == 1)
    ]
    recording = replace(read_recording(folder / state / "1.npz"), speed=60 * speed[0])
    orders = {name: bearings.fault_orders[name] for name in ("inner", "outer", "ball")}
    lines = inspect_recording(recording, fault_orders=orders).defect_lines
    assert [line["defect"] for line in lines] == ([] if state == "healthy" else [state])


@pytest.mark.parametrize(
    ("rpm", "message"), [(None, "no shaft speed"), (30, "per minute")]
)
def test_defect_lines_need_a_usable_speed(healthy, rpm, message):
    with pytest.raises(ValueError, match=message):
        inspect_recording(healthy, rpm=rpm, fault_orders={"inner": 5.4})


def test_a_fault_late_in_a_recording_is_reported_with_when(model, healthy, folder):
    data = np.tile(healthy.data, 3)[:, : 20 * 4096]
    data[:, 16 * 4096 :] = read_recording(folder / "outer/0.npz").data[:, : 4 * 4096]
    found = model.diagnose(replace(healthy, data=data))
    assert (found.verdict, found.likeliest) == ("unknown", ["healthy", "outer"])
    assert found.span == pytest.approx((16 * 4096 / 12_000, 20 * 4096 / 12_000))
    assert "looks like 'outer'. The change is from 5.46 s to 6.83 s." in str(found)


@pytest.mark.parametrize("recipe", ["diagnoser", "kpls-kelm"])
def test_the_command_trains_on_healthy_recordings_alone(
    folder, tmp_path, capsys, recipe
):
    shutil.copytree(folder / "healthy", tmp_path / "data" / "as new")
    model, data = str(tmp_path / "model"), str(tmp_path / "data")
    assert main(["train", data, "--out", model, "--healthy", "new"]) == 1
    assert "one of the classes ['as new']" in capsys.readouterr().err
    options = ["--healthy", "as new", "--recipe", recipe]
    assert main(["train", data, "--out", model, *options]) == 0
    assert "held-out recordings raised a false alarm" in capsys.readouterr().out
    assert main(["diagnose", model, str(folder / "healthy/0.npz"), "--check"]) == 0
    assert main(["diagnose", model, str(folder / "outer/0.npz"), "--check"]) == 3
    assert "outer/0.npz: unknown" in capsys.readouterr().out


def test_no_unit_is_no_doubt_unless_another_would_show_a_fault(model, healthy):
    assert replace(model, channel_units=["m/s2"]).diagnose(healthy).verdict == "healthy"


def test_faults_that_were_labelled_healthy_are_counted():
    counts = np.array([[7, 1, 2], [5, 5, 0], [0, 3, 27]])
    result = Bunch(classes=np.array(["ball", "ok", "outer"]), confusion_matrix=counts)
    text = describe_missed_faults(result, ["ok"])
    assert text.startswith("10.0% of the windows of faults (4 of 40)")
    assert text.endswith("'outer'.")
    assert not describe_missed_faults(result, [])
