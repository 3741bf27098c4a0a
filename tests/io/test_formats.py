import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat, wavfile

from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.io._formats import tdms as _tdms

h5py = pytest.importorskip("h5py")
lvm_read = pytest.importorskip("lvm_read")
nptdms = pytest.importorskip("nptdms")
pyuff = pytest.importorskip("pyuff")

X, Y = XY = np.random.default_rng(0).normal(size=(2, 500))
TIMES = np.arange(500) / 8000


def save_mat73(path, variables):
    def add(group, variables):
        for name, value in variables.items():
            if isinstance(value, dict):
                add(group.create_group(name), value)
            else:
                group[name] = np.atleast_2d(value).T
                group[name].attrs["MATLAB_class"] = np.bytes_("double")

    with h5py.File(path, "w", userblock_size=512) as root:
        add(root, variables)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_tdms(path, n_segments=2, **signals):
    with nptdms.TdmsWriter(path) as writer:
        for part in range(n_segments):
            writer.write_segment(
                [
                    nptdms.ChannelObject(
                        "run", name, np.array_split(x, n_segments)[part], properties
                    )
                    for name, (x, properties) in signals.items()
                ]
            )


def save_uff(path, binary=0, **signals):
    sets = [
        pyuff.prepare_58(
            binary=binary,
            func_type=1,
            rsp_ent_name=name,
            rsp_node=1,
            rsp_dir=1,
            ref_node=1,
            ref_dir=1,
            abscissa_spacing=1,
            abscissa_spec_data_type=17,
            ordinate_spec_data_type=12,
            orddenom_spec_data_type=0,
            data=x,
            x=TIMES,
        )
        for name, x in signals.items()
    ]
    pyuff.UFF(str(path)).write_sets(sets, "overwrite")


def save_lvm(path, steps=("0,000125", "0,000125")):
    text = (
        "LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t,\nX_Columns\tNo\n"
    )
    text += "***End_of_Header***\t\n"
    for step, part in zip(steps, np.split(XY.T, 2), strict=True):
        text += f"\t\nNotes\tok\nChannels\t2\t\t\nDelta_X\t{step}\t{step}\t\n"
        text += "***End_of_Header***\t\nX_Value\tx\ty\tComment\n"
        rows = [f"\t{x}\t{y}".replace(".", ",") for x, y in part]
        text += "\n".join([rows[0] + "\tstart", *rows[1:], ""])
    path.write_text(text, newline="\r\n")


WAVEFORM = {"wf_increment": 1 / 8000}
WRITERS = {
    "v5.mat": lambda path: savemat(path, {"x": X, "y": Y, "fs": 8000}),
    "v73.mat": lambda path: save_mat73(path, {"x": X, "y": Y, "fs": 8000}),
    "a.npz": lambda path: np.savez(path, x=X, y=Y, sample_rate=8000),
    "a.npy": lambda path: np.save(path, np.column_stack([TIMES, X, Y])),
    "fields.npy": lambda path: np.save(
        path, np.rec.fromarrays([TIMES, X, Y], names="t,x,y")
    ),
    "a.WAV": lambda path: wavfile.write(path, 8000, XY.T),
    "a.tdms": lambda path: save_tdms(path, x=(X, WAVEFORM), y=(Y, WAVEFORM)),
    "timed.tdms": lambda path: save_tdms(path, Time=(TIMES, {}), x=(X, {}), y=(Y, {})),
    "a.uff": lambda path: save_uff(path, x=X, y=Y),
    "a.lvm": save_lvm,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_chosen_channels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    recording = read_recording(tmp_path / name, channels=[1, 0])
    assert_allclose(recording.data, [Y, X], rtol=1e-10)
    assert recording.fs == 8000
    assert [p.name for p in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("damage", ["empty", "page", "header", "cut", "noise"])
def test_damaged_file_is_named(tmp_path, name, damage):
    path = tmp_path / name
    WRITERS[name](path)
    whole = path.read_bytes()
    # In a text file, only a broken row can show that the rest is missing.
    cut = whole.rindex(b"\t") if name == "a.lvm" else len(whole) * 3 // 4
    damaged = {
        "empty": b"",
        "page": b"<!DOCTYPE html>\n<html><body>404</body></html>",
        "header": whole[:30],
        "cut": whole[:cut],
        "noise": np.random.default_rng(0).bytes(3000),
    }
    path.write_bytes(damaged[damage])
    with pytest.raises(ValueError, match=f"Cannot read .*{re.escape(name)}: it|line"):
        read_recording(path, channels=0, fs=1)


@pytest.mark.parametrize("save", [savemat, save_mat73])
class TestMatlab:
    @pytest.mark.parametrize("rate", ["fs", "Fs", "sr", "SampleFrequency"])
    @pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
    def test_one_vector_and_scalars(self, tmp_path, save, rate, shape):
        variables = {"v": X.reshape(shape), rate: 12_000, "rpm": 1797, "gain": [1, 2]}
        save(tmp_path / "a.mat", variables)
        recording = read_recording(tmp_path / "a.mat")
        assert_array_equal(recording.data, [X])
        assert (recording.fs, recording.speed) == (12_000, 1797)

    @pytest.mark.parametrize(
        "variables", [{"de": X, "fe": Y}, {"de": 1.0, "fe": 2.0}], ids=["two", "none"]
    )
    def test_no_single_signal_lists_the_variables(self, tmp_path, save, variables):
        save(tmp_path / "a.mat", variables)
        with pytest.raises(ValueError, match=r"a\.mat.*--channels.*'de'.*'fe'"):
            read_recording(tmp_path / "a.mat", fs=1)

    def test_each_struct_has_its_own_rate(self, tmp_path, save):
        slow, fast = {"x": X, "fs": 100}, {"x": Y, "sr": 900, "rate": 25}
        save(tmp_path / "a.mat", {"slow": slow, "fast": fast})
        recording = read_recording(tmp_path / "a.mat", channels="fast")
        assert_array_equal(recording.data, [Y])
        assert recording.fs == 900
        with pytest.raises(ValueError, match="several rates"):
            read_recording(tmp_path / "a.mat", channels=["fast", "slow"])

    def test_matrix_and_time_vector(self, tmp_path, save):
        save(tmp_path / "a.mat", {"t": TIMES, "acc": XY.T})
        recording = read_recording(tmp_path / "a.mat")
        assert_array_equal(recording.data, XY)
        assert recording.fs == 8000


@pytest.mark.parametrize("name", ["a.wav", "a.npy"])
def test_int16_is_neither_widened_nor_copied(tmp_path, name):
    samples = (3000 * XY.T).astype(np.int16, order="C")
    wavfile.write(tmp_path / "a.wav", 8000, samples)
    np.save(tmp_path / "a.npy", samples)
    data = read_recording(tmp_path / name, fs=8000).data
    assert_array_equal(data, samples.T, strict=True)
    assert data.T.flags.c_contiguous


def test_pickles_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(ValueError, match="Object arrays"):
        read_recording(tmp_path / "a.npy", fs=1)
    np.savez(tmp_path / "a.npz", x=X, meta=np.array([{}]))
    assert_array_equal(read_recording(tmp_path / "a.npz", fs=1).data, [X])


def test_tdms_channels_of_two_rates(tmp_path, monkeypatch):
    path = tmp_path / "a.tdms"
    save_tdms(path, heat=(Y[:10], {"wf_increment": 0.1}), x=(X, WAVEFORM))
    monkeypatch.setattr(_tdms, "_STREAM_BYTES", 0)
    recording = read_recording(path)
    assert_array_equal(recording.data, [X])
    assert recording.ignored == ["heat"]
    with pytest.raises(ValueError, match="differ in rate"):
        read_recording(path, channels=["x", "heat"])


def test_lvm_segments_of_two_rates(tmp_path):
    save_lvm(tmp_path / "a.lvm", steps=("0,001", "0,002"))
    with pytest.raises(ValueError, match="segments differ"):
        read_recording(tmp_path / "a.lvm")


@pytest.mark.parametrize(("name", "size"), [("a.csv", 5e9), ("a.uff", 3e8)])
def test_size_limit(tmp_path, name, size):
    with (tmp_path / name).open("wb") as file:
        file.truncate(int(size))
    with pytest.raises(ValueError, match="over the limit"):
        read_recording(tmp_path / name)


def test_mistakes(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"absent\.wav"):
        read_recording(tmp_path / "absent.wav")
    with pytest.raises(ValueError, match="folder"):
        read_recording(tmp_path)
    with pytest.raises(ValueError, match="fs must be"):
        read_recording(tmp_path, fs=0)
    with pytest.raises(ValueError, match="channels must be"):
        read_recording(tmp_path, channels=1.5)
    (tmp_path / "a.tdms").write_bytes(b"TDSm")
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(ImportError, match=r"a\.tdms.*'io' extra"):
        read_recording(tmp_path / "a.tdms")


def test_lvm_samples(real_data):
    paths = list(real_data("formats/lvm").glob("*.lvm"))
    assert len(paths) == 5
    for path in paths:
        segment = lvm_read.read(path, read_from_pickle=False, dump_file=False)[0]
        columns = zip(segment["Channel names"], segment["data"].T, strict=False)
        expected = {n: x for n, x in columns if n != "X_Value" and np.isfinite(x).any()}
        recording = read_recording(path)
        assert recording.channel_names == list(expected)
        assert_array_equal(recording.data, list(expected.values()))
        assert recording.fs == pytest.approx(1 / segment["Delta_X"][0])


@pytest.mark.parametrize(
    "name", ["Digital_Input", "big_endian", "raw1", "raw_timestamps"]
)
def test_tdms_samples(real_data, name):
    path = real_data(f"formats/tdms/{name}.tdms")
    channels = [c for g in nptdms.TdmsFile.read(path).groups() for c in g.channels()]
    for index, channel in enumerate(channels):
        recording = read_recording(path, channels=index)
        assert_array_equal(recording.data, [channel[:]])
        assert recording.fs == pytest.approx(1 / channel.properties["wf_increment"])
    assert_array_equal(read_recording(path).data[0], channels[0][:])


def test_large_scaled_tdms_is_kept_as_float32(real_data, monkeypatch):
    path = real_data("formats/tdms/raw1.tdms")
    expected = read_recording(path).data
    monkeypatch.setattr(_tdms, "_STREAM_BYTES", 0)
    assert_array_equal(read_recording(path).data, expected.astype("f4"), strict=True)


def test_uff_samples(real_data):
    paths = list(real_data("formats/uff").glob("*.uff"))
    assert len(paths) == 6
    for path in paths:
        function = pyuff.UFF(str(path)).read_sets()
        if function["func_type"] == 1:
            recording = read_recording(path)
            assert_array_equal(recording.data, [function["data"]])
            assert recording.fs == pytest.approx(1 / function["abscissa_inc"])
        else:
            with pytest.raises(ValueError, match="not a time signal"):
                read_recording(path)


def test_wav_and_csv_samples(real_data):
    fs, samples = wavfile.read(path := real_data("formats/wav/trafic.wav"))
    recording = read_recording(path)
    assert_array_equal(recording.data, [samples])
    assert recording.fs == fs
    recording = read_recording(path := real_data("formats/csv/car_vibration.csv"))
    assert_array_equal(
        recording.data, np.loadtxt(path, delimiter=",", skiprows=6).T[1:]
    )
    assert recording.fs == 2000


def test_mat_samples(real_data):
    recording = read_recording(path := real_data("formats/mat/mfpt_inner_race.mat"))
    assert_array_equal(recording.data, loadmat(path)["bearing"]["gs"][0, 0].T)
    assert recording.fs == 48_828
    recording = read_recording(path := real_data("formats/mat/hit_IR2_600.mat"), fs=1)
    assert_array_equal(recording.data, loadmat(path)["inside2d_600_1"].T)
    path = real_data("formats/mat/v73_mixed_types.mat")
    with pytest.raises(ValueError, match="secondvar"):
        read_recording(path, fs=1)
    with h5py.File(path) as root:
        expected = root["data/arr_double"][()].T
    assert_array_equal(read_recording(path, fs=1, channels="arr_double").data, expected)
    recording = read_recording(path := real_data("cwru/277.mat"), fs=1, channels="FE")
    assert_array_equal(recording.data, loadmat(path)["X277_FE_time"].T)
    assert recording.speed == 1733


@pytest.mark.parametrize("padding", [b"", b" " * 74])
def test_uff_without_a_last_newline(tmp_path, padding):
    save_uff(path := tmp_path / "a.uff", x=X, y=Y)
    path.write_bytes(path.read_bytes().rstrip() + padding)
    assert_allclose(read_recording(path).data, XY, rtol=1e-10)


@pytest.mark.parametrize("name", WRITERS)
def test_a_signature_or_the_caller_names_the_format(tmp_path, name):
    WRITERS[name](tmp_path / name)
    path = (tmp_path / name).rename(tmp_path / "export.dat")
    format = "npz" if name.endswith(".npz") else None
    assert read_recording(path, channels=0, format=format).fs == 8000
