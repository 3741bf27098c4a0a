"""WAV, FLAC, XLSX, Parquet and UFF files."""

import struct
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

from sklearn_faultdiag.io import _errors, read_recording

openpyxl = pytest.importorskip("openpyxl")
pd = pytest.importorskip("pandas")
pyuff = pytest.importorskip("pyuff")
soundfile = pytest.importorskip("soundfile")

N = 500
X, Y = XY = np.random.default_rng(4).normal(size=(2, N)).round(6)
T = np.arange(N) / 500
COUNTS = (5000 * XY).astype(np.int16)
START = datetime(2024, 5, 6, 10)


@pytest.fixture
def wav(tmp_path):
    wavfile.write(tmp_path / "a.wav", 8000, COUNTS.T)
    return tmp_path / "a.wav"


def set_sizes(path, riff, data, tail=b""):
    whole = bytearray(path.read_bytes())
    whole[4:8], whole[40:44] = struct.pack("<I", riff), struct.pack("<I", data)
    path.write_bytes(whole + tail)


@pytest.mark.parametrize(
    ("riff", "data"),
    [
        (2**32 - 1, 2**32 - 1),
        (0x7FFFF024, 0x7FFFF000),
        (0x80000024, 0x80000000),
        (0, 0),
        (36, 0),
        (436, 400),
        (0, 4 * N),
        (10**6, 4 * N),
    ],
)
@pytest.mark.parametrize("tail", [b"", b"\1"], ids=["whole", "half a frame"])
def test_wav_whose_header_was_never_finished(wav, riff, data, tail):
    set_sizes(wav, riff, data, tail)
    assert_array_equal(read_recording(wav).data, COUNTS)


@pytest.mark.parametrize("riff", [36 + 4 * N, 36 + 8 * N])
def test_wav_cut_short(wav, riff):
    set_sizes(wav, riff, 8 * N)
    with pytest.raises(ValueError, match="cut short"):
        read_recording(wav)


def test_wav_chunks_after_the_samples_are_no_samples(wav):
    bext = (
        b"bext"
        + struct.pack("<I", 602)
        + (bytes(320) + b"2024-05-0610:00:00").ljust(602, b"\0")
    )
    for riff in 36 + 4 * N + len(bext), 36 + 4 * N:
        wavfile.write(wav, 8000, COUNTS.T)
        set_sizes(wav, riff, 4 * N, bext)
        recording = read_recording(wav)
        assert_array_equal(recording.data, COUNTS)
        assert recording.start_time == START


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "FLAC"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_sound_under_any_name(tmp_path, format, subtype):
    path = tmp_path / "sound.bin"
    soundfile.write(path, COUNTS.T, 8000, subtype, format=format)
    recording = read_recording(path)
    assert_array_equal(recording.data / recording.full_scale, COUNTS / 2**15)
    assert recording.fs == 8000
    assert_array_equal(read_recording(path, unit="g").data, COUNTS / 2**15)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ValueError, match="cut short"):
        read_recording(path)


def test_flac_of_unstated_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", COUNTS.T, 8000)
    whole = bytearray(path.read_bytes())
    whole[22:26] = bytes(4)
    path.write_bytes(whole)
    assert_array_equal(read_recording(path).data, COUNTS)


def test_a_sound_channel_may_be_named_as_the_tacho(wav):
    wavfile.write(wav, 8000, np.c_[X, np.arange(N) % 40 < 4])
    recording = read_recording(wav, tacho=1, pulses_per_revolution=4)
    assert_array_equal(recording.data, [X])
    assert_allclose(recording.speed_trace, 3000)


def save_sheets(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


def table(*columns):
    return list(zip(*columns, strict=True))


SHEETS = {
    "plain": [["t", "x (g)", "y (g)"], *table(T, X, Y)],
    "short": [["t", "x (g)", "y (g)"], *table(T, X, Y)[:100]],
    "offset": [[], [None, "t", "x\n(g)", "y\n(g)"], *table([None] * N, T, X, Y)],
    "titled": [
        ["Pump 3"],
        ["Sample rate", 500],
        [],
        ["x", "y"],
        ["g", "g"],
        *table(X, Y),
        ["Mean", 0.1],
    ],
    "dated": [
        ["When", "x (g)", "y (g)"],
        *table([START + timedelta(seconds=t) for t in T], X, Y),
    ],
    "as text": [
        ["t", "x (g)", "y (g)"],
        *([str(c).replace(".", ",") for c in row] for row in table(T, X, Y)),
    ],
    "labelled": [["t", "x (g)", "y (g)", "state"], *table(T, X, Y, ["worn"] * N)],
}


@pytest.mark.parametrize("name", SHEETS)
def test_workbooks(tmp_path, name):
    notes = [["Operator", "Ann"], ["Gain", 2]]
    path = save_sheets(tmp_path / "a.xlsx", notes=notes, data=SHEETS[name], empty=[])
    recording = read_recording(path)
    assert_array_equal(recording.data, XY[:, : 100 if name == "short" else N])
    assert (recording.fs, recording.units) == (500, ["g", "g"])
    assert (recording.start_time == START) == (name == "dated")


def test_sheets_are_not_simultaneous_channels(tmp_path):
    first, second = [["t", "x"], *table(T, X)], [["t", "x"], *table(T / 2, Y)]
    path = save_sheets(tmp_path / "a.xlsx", monday=first, friday=second)
    with pytest.raises(ValueError, match=r"2 sheets.*'monday/x'.*'friday/x'"):
        read_recording(path)
    for choice in "friday", "friday/x", 1:
        recording = read_recording(path, channels=choice)
        assert_array_equal(recording.data, [Y])
        assert recording.fs == 1000


def test_a_cell_that_is_no_number_is_named(tmp_path):
    rows = [["t", "x"], *table(T, X)]
    rows[300] = T[299], "oops"
    with pytest.raises(ValueError, match="sheet 'run', line 301 has 'oops'"):
        read_recording(save_sheets(tmp_path / "a.xlsx", run=rows))


@pytest.mark.parametrize("kind", ["seconds", "naive", "zoned", "durations", "attrs"])
def test_parquet(tmp_path, time_zone, kind):
    frame = pd.DataFrame({"x_g": X, "state": "worn", "y_g": Y.astype("f4")})
    steps = pd.to_timedelta(2 * np.arange(N), "ms")
    if kind == "seconds":
        frame["time"] = T
    elif kind == "attrs":
        frame.attrs["fs"] = 500
    else:
        starts = {"naive": START, "zoned": START.astimezone()}
        frame.index = starts[kind] + steps if kind in starts else steps
    frame.loc[frame.index[7], "x_g"] = None
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=200)
    recording = read_recording(tmp_path / "a.parquet")
    assert_array_equal(recording.data, frame[["x_g", "y_g"]].T)
    assert (recording.fs, recording.units) == (500, ["g", "g"])
    assert (recording.start_time == START) == (kind in ("naive", "zoned"))


def test_parquet_channels_that_take_turns_are_refused(tmp_path):
    frame = pd.DataFrame({"t": T.repeat(2), "axis": ["x", "y"] * N, "a": XY.T.ravel()})
    frame.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="take turns"):
        read_recording(tmp_path / "a.parquet")


@pytest.mark.parametrize("name", ["a.flac", "a.parquet"])
def test_the_limit_counts_unpacked_bytes(tmp_path, monkeypatch, name):
    soundfile.write(tmp_path / "a.flac", np.zeros(10**6), 8000)
    pd.DataFrame({"x": np.zeros(10**6)}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(_errors.check_size, "__defaults__", ("", 10**6))
    with pytest.raises(ValueError, match="unpacked, over the limit"):
        read_recording(tmp_path / name, fs=1)


def test_a_stray_cell_does_not_exhaust_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="unpacked, over the limit"):
        read_recording(tmp_path / "a.xlsx", fs=1)


@pytest.mark.parametrize(
    ("second", "gaps"),
    [
        ({"id3": "06-May-24 10:01:00"}, [[N, 29_500]]),
        ({"x": 1 + T}, []),
        ({}, None),
    ],
)
def test_uff_runs_are_not_simultaneous_channels(tmp_path, second, gaps):
    fields = "func_type rsp_node rsp_dir ref_node ref_dir abscissa_spacing"
    first = dict.fromkeys(fields.split(), 1) | {
        "rsp_ent_name": "housing",
        "id3": "06-May-24 10:00:00",
        "abscissa_spec_data_type": 17,
        "ordinate_spec_data_type": 12,
        "orddenom_spec_data_type": 0,
        "ordinate_axis_units_lab": "g",
        "binary": 0,
        "data": X,
        "x": T,
    }
    sets = [pyuff.prepare_58(**f) for f in (first, first | {"data": Y} | second)]
    pyuff.UFF(str(path := tmp_path / "a.uff")).write_sets(sets, "overwrite")
    assert_allclose(read_recording(path, channels="run 2").data, [Y])
    if gaps is None:
        with pytest.raises(ValueError, match="may not have been recorded at the same"):
            read_recording(path)
    else:
        recording = read_recording(path)
        assert_allclose(recording.data, [XY.ravel()])
        assert (recording.gaps.tolist(), recording.units) == (gaps, ["g"])
        assert recording.start_time == START


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_wav_codings_match_libsndfile(wav, subtype, endian):
    soundfile.write(wav, XY.T / 5, 8000, subtype, endian)
    recording = read_recording(wav)
    assert_array_equal(recording.data / recording.full_scale, soundfile.read(wav)[0].T)
    soundfile.write(wav, XY.T / 5, 8000, "ULAW")
    with pytest.raises(ValueError, match="compressed"):
        read_recording(wav)
