"""MAT, NPZ and HDF5 files: what belongs to which variable, and what is unpacked."""

import tracemalloc
from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sklearn_faultdiag.io import _errors, read_recording

h5py = pytest.importorskip("h5py")
matio = pytest.importorskip("matio")
pd = pytest.importorskip("pandas")

N = 400
X, Y = XY = np.random.default_rng(3).normal(size=(2, N))
FAST, SLOW = np.arange(N) / 8000, np.arange(N) / 20


def save_hdf5(path, variables):
    def add(group, variables):
        for name, value in variables.items():
            if isinstance(value, dict):
                add(group.create_group(name), value)
            else:
                compression = "gzip" if np.ndim(value) else None
                group.create_dataset(name, data=value, compression=compression)

    with h5py.File(path, "w") as root:
        add(root, variables)


def as_array(value):
    return np.array([value]) if isinstance(value, str) else np.atleast_2d(value)


def save_mat73(path, variables):
    def as_matlab(value):
        if not isinstance(value, dict):
            return value if isinstance(value, pd.DataFrame) else as_array(value)
        struct = np.empty((1, 1), [(name, object) for name in value])
        for name, item in value.items():
            struct[name][0, 0] = as_matlab(item)
        return struct

    variables = {name: as_matlab(value) for name, value in variables.items()}
    matio.save_to_mat(path, variables, version="v7.3")


WRITERS = {
    "v5.mat": savemat,
    "v7.mat": lambda path, variables: savemat(path, variables, do_compression=True),
    "v73.mat": save_mat73,
    "a.h5": save_hdf5,
    "a.npz": lambda path, variables: np.savez_compressed(path, **variables),
}
MATLAB = ["v5.mat", "v73.mat"]


@pytest.fixture
def save(tmp_path, name):
    def save_variables(**variables):
        WRITERS[name](tmp_path / name, variables)
        return tmp_path / name

    return save_variables


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "others",
    [
        {"D1_time_AI_1": FAST, "D1_time_AI_2": SLOW, "Sample_rate": 8000.0},
        {"time_AI_2_ms": 1000 * SLOW, "time_AI_1": FAST},
        {"fs_AI_1": 8000.0, "AI_2_sample_rate": 20.0},
    ],
)
def test_each_variable_has_its_own_clock(save, others):
    path = save(D1_AI_1=X, D1_AI_2=Y, **others)
    assert read_recording(path, channels="D1_AI_1").fs == 8000
    assert read_recording(path, channels="D1_AI_2").fs == 20
    with pytest.raises(ValueError, match="differ in rate"):
        read_recording(path, channels=["D1_AI_1", "D1_AI_2"])


@pytest.mark.parametrize("name", [*MATLAB, "a.h5"])
def test_nothing_is_borrowed_from_another_struct(save):
    first = {"x": X, "t": FAST, "fs": 8000.0, "rpm": 900.0, "unit": "g"}
    path = save(first=first, second={"y": Y})
    recording = read_recording(path, channels="x")
    assert (recording.fs, recording.speed, recording.units) == (8000, 900, ["g"])
    recording = read_recording(path, channels="y", fs=5)
    assert (recording.fs, recording.speed, recording.units) == (5, None, [None])
    path = save(
        data={"x": X}, settings={"fs": 8000.0, "start_time": "2024-05-06 10:00"}
    )
    recording = read_recording(path)
    assert (recording.fs, recording.start_time) == (8000, datetime(2024, 5, 6, 10))


@pytest.mark.parametrize("name", WRITERS)
def test_a_slower_speed_is_interpolated(save):
    times = np.arange(11) / 200
    path = save(x=X, t_x=FAST, rpm=1000 + 2000 * times, t_rpm=times)
    assert_allclose(read_recording(path).speed_trace, 1000 + 2000 * FAST)


@pytest.mark.parametrize("name", MATLAB)
def test_cells_and_structs_count_down_their_columns(save):
    cells = np.empty((2, 3), object)
    runs = np.empty((2, 3), [("signal", object), ("fs", object)])
    for row, column in np.ndindex(2, 3):
        number = 1 + row + 2 * column
        cells[row, column] = X + number
        runs[row, column] = X + number, np.array([[1000.0 * number]])
    path = save(c=cells, run=runs)
    for number in range(1, 7):
        assert_allclose(
            read_recording(path, channels=f"c({number})", fs=1).data, [X + number]
        )
        recording = read_recording(path, channels=f"run({number}).signal")
        assert_allclose(recording.data, [X + number])
        assert recording.fs == 1000 * number


@pytest.mark.parametrize("name", MATLAB)
def test_testlab_values_are_scaled_to_their_label(save):
    def export(axis):
        scaling = {"factor": 1 / 9.80665, "offset": 0.0}
        quantity = {"label": "g", "unit_transformation": scaling}
        return {
            "x_values": {"increment": 1 / 8000, "quantity": {"label": axis}},
            "y_values": {"values": 9.80665 * XY.T, "quantity": quantity},
        }

    def with_cells(struct):
        names = np.empty((1, 2), object)
        names[0, 0], names[0, 1] = np.array(["P1"]), np.array(["P2"])
        return struct | {"function_record": {"name": names}}

    recording = read_recording(save(Signal=with_cells(export("s"))))
    assert_allclose(recording.data, XY)
    assert (recording.fs, recording.channel_names) == (8000, ["P1", "P2"])
    assert recording.units == ["g", "g"]
    with pytest.raises(ValueError, match="spectrum"):
        read_recording(save(PSD=with_cells(export("Hz"))))


@pytest.mark.filterwarnings("ignore::matio.utils.matclass.MatConvertWarning")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("kind", ["table", "durations", "dates", "rate", "in a struct"])
def test_matlab_tables(tmp_path, version, kind):
    frame = pd.DataFrame({"x": X, "y": Y, "note": "ok"})
    steps = np.arange(N) * np.timedelta64(2, "ms")
    variables = {
        "table": {"T": frame.assign(time=np.arange(N) / 500)},
        "durations": {"T": frame.set_index(steps)},
        "dates": {
            "T": frame.set_index(np.datetime64("2024-05-06T10:00", "ns") + steps)
        },
        "rate": {"T": frame, "fs": np.array([[500.0]])},
        "in a struct": {"s": {"T": frame.set_index(steps)}},
    }[kind]
    matio.save_to_mat(tmp_path / "a.mat", variables, version=version)
    recording = read_recording(tmp_path / "a.mat")
    assert_array_equal(recording.data, XY)
    assert (recording.fs, recording.channel_names) == (500, ["x", "y"])
    assert (recording.start_time_source == "file") == (kind == "dates")
    assert_array_equal(read_recording(tmp_path / "a.mat", channels="y").data, [Y])


@pytest.mark.parametrize("name", WRITERS)
def test_a_unit_makes_a_speed_and_a_short_log_borrows_no_rate(save):
    speed = {"n": 900 + Y, "n_unit": "rpm"}
    path = save(x=X, t=FAST, fs=8000.0, heat=Y[:100], **speed)
    assert_allclose(read_recording(path, channels="x").speed_trace, 900 + Y)
    with pytest.raises(ValueError, match="those of longer variables"):
        read_recording(path, channels="heat")


def test_hdf5_groups_and_unit_attributes(tmp_path):
    save_hdf5(
        path := tmp_path / "a.h5",
        {"run": {"x": X, "y": Y, "n": 900 + Y, "t": 20 * np.arange(N)}},
    )
    with h5py.File(path, "r+") as root:
        for name, unit in {"x": "g", "n": "rpm", "t": "ms"}.items():
            root["run"][name].attrs["units"] = unit
    recording = read_recording(path, channels="run")
    assert (recording.fs, recording.units) == (50, ["g", None])
    assert_allclose(recording.speed_trace, 900 + Y)


def test_hdf5_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root.attrs.update(sample_rate=100, start_time="2024-05-06T10:00:00")
        root["rig/acc"] = (1000 * XY.T).astype(np.int16)
        root["rig/acc"].attrs.update(
            fs=8000, units="m/s^2", channel_names=["x", "y"], scale_factor=1e-3
        )
        root["rig/log"] = np.rec.fromarrays([np.arange(N) / 500, Y], names="t,p")
        root["heat"], root["loop"], root["gone"] = X, root["/"], h5py.SoftLink("/no")
    recording = read_recording(tmp_path / "a.h5", channels="rig/acc")
    assert_allclose(recording.data, XY, atol=1e-3)
    assert (recording.fs, recording.channel_names) == (8000, ["x", "y"])
    assert (recording.units, recording.start_time.hour) == (["m/s2"] * 2, 10)
    assert read_recording(tmp_path / "a.h5", channels="heat").fs == 100
    with pytest.raises(ValueError, match="3 variables that may be the signal"):
        read_recording(tmp_path / "a.h5")


@pytest.mark.parametrize("name", WRITERS)
def test_only_the_chosen_variable_is_unpacked(save, name, monkeypatch):
    large = np.zeros(2**22)
    nested = {} if name == "a.npz" else {"nested": {"z": large}}
    path = save(large=large, large_time=large, x=X, fs=8000.0, **nested)
    read_recording(path, channels="x")  # Imports allocate too.
    tracemalloc.start()
    recording = read_recording(path, channels="x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(recording.data, [X])
    assert peak < large.nbytes / 8
    assert read_recording(path, channels="large").data.shape == (1, 2**22)
    monkeypatch.setattr(_errors.check_size, "__defaults__", ("", large.nbytes // 2))
    if name != "v5.mat":
        assert read_recording(path, channels="x").fs == 8000
        with pytest.raises(ValueError, match="unpacked, over the limit"):
            read_recording(path, channels="large")


@pytest.mark.parametrize("name", [*MATLAB, "a.h5"])
def test_a_header_struct_describes_only_its_own_channel(save):
    path = save(
        Channel_1_Data=X,
        Channel_2_Data=Y,
        Channel_1_Header={"Unit": "Pa"},
        Channel_2_Header={"Unit": "m/s^2"},
        File_Header={"SampleFrequency": "8192"},
    )
    recording = read_recording(path, channels=[0, 1])
    assert (recording.fs, recording.units) == (8192, ["Pa", "m/s2"])


@pytest.mark.parametrize("is_attribute", [False, True])
def test_the_unit_of_a_rate_is_not_the_signals(tmp_path, is_attribute):
    save_hdf5(path := tmp_path / "a.h5", {"x": X})
    with h5py.File(path, "r+") as root:
        if is_attribute:
            root["x"].attrs.update(fs=25.6, fs_unit="kHz")
        else:
            root.create_dataset("fs", data=25.6).attrs["units"] = "kHz"
    recording = read_recording(path)
    assert (recording.fs, recording.units) == (25_600, [None])


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("speed", [{"rpm": "25 Hz"}, {"rpm": 25, "rpm_unit": "Hz"}])
def test_a_stated_speed_is_read_in_its_unit(save, speed):
    assert read_recording(save(x=X, fs=8000.0, **speed)).speed == 1500


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("key", ["t_unit", "time_units", "timeUnit"])
def test_a_clock_is_read_in_its_stated_unit(save, key):
    recording = read_recording(save(x=X, t=FAST, **{key: "ms"}))
    assert (recording.fs, recording.units) == (8e6, [None])


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_each_row_of_a_character_array_is_a_unit(tmp_path, version):
    variables = {"data": XY.T, "units": np.array(["m", "g"])}
    matio.save_to_mat(tmp_path / "a.mat", variables, version=version)
    assert read_recording(tmp_path / "a.mat", fs=1).units == ["m", "g"]


def test_the_unit_of_the_time_axis_is_not_the_signals(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root.create_dataset("acc", data=X).attrs.update(xUnit="s", yUnit="g")
    assert read_recording(tmp_path / "a.h5", fs=1).units == ["g"]
