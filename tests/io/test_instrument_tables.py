"""Text tables as loggers, oscilloscopes and Windows programs write them."""

from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_faultdiag.io import read_recording

pytest.importorskip("pyarrow")

N = 600
X, Y = XY = np.random.default_rng(1).normal(size=(2, N)).round(4)
T = np.arange(N) / 4000


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="table.csv", written_in="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(written_in))
        return read_recording(tmp_path / name, **options)

    return read_text


def rows(*columns, separator=",", end=""):
    lines = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "".join(f"{line}{end}\n" for line in lines)


def padded(values, length=N):
    return [*values, *[""] * (length - len(values))]


@pytest.mark.parametrize(
    "header",
    [
        ";Model, L2\n;Headers, time,x,y",
        ";time, x, y",
        "#Fields: time,x,y",
        "# columns,time,x,y",
        "%Legende,time,x,y",
        "Names,time,x,y\nUnits,s,g,g",
        "Kanal,time,x,y",
        "time,x,y,comment",
        "! time,x,y,event",
    ],
)
def test_a_label_before_the_names_shifts_nothing(read, header):
    recording = read(f"{header}\n{rows(T, X, Y)};battery low at 3.1 V\n")
    assert (recording.channel_names, recording.fs) == (["x", "y"], 4000)
    assert_array_equal(recording.data, XY)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("x-axis,2,1\nsecond,Volt,Volt", [T, X, Y]),
        ("Time,2,1", [T, X, Y]),
        ("Scope 7,,\nt,2,1", [T, X, Y]),
        ("2,1", [X, Y]),
    ],
)
def test_a_number_names_its_column_and_an_integer_is_an_index(read, header, columns):
    text = f"{header}\n{rows(*columns)}"
    assert read(text, fs=4000).channel_names == ["2", "1"]
    assert_array_equal(read(text, fs=4000, channels="2").data, [X])
    assert_array_equal(read(text, fs=4000, channels=0).data, [X])


@pytest.mark.parametrize("name", ["dt", "delta_t", "time_diff", "Interval (us)", "lag"])
def test_the_step_between_times_is_no_channel(read, name):
    steps = 1250 + np.random.default_rng(0).integers(-12, 13, N)
    recording = read(f"micros,{name},x\n{rows(steps.cumsum(), steps, X)}")
    assert recording.channel_names == ["x"]
    assert recording.fs == pytest.approx(800, rel=1e-3)


def test_a_name_too_many_before_a_series_is_a_label(read):
    assert read(f"$HDR,Ax,Ay\n{rows(X, Y)}", fs=1).channel_names == ["Ax", "Ay"]


def test_parts_of_a_second_never_exceed_one(read):
    clock = [9] * N, [39] * N, [20] * N, 250 * np.arange(N)
    assert read(f"hour,minute,second,u-second,x\n{rows(*clock, X)}").fs == 4000


def test_steps_alone_give_the_rate(read):
    recording = read(f"dt_us,x\n{rows([250] * N, X)}")
    assert (recording.channel_names, recording.fs) == (["x"], 4000)


KEYS = padded(["Record Length", "Sample Interval", "", "Source", "Vertical Units"])
VALUES = padded([N, 2.5e-4, "", "CH2", "V"])
BLANK = padded([])


@pytest.mark.parametrize(
    "columns",
    [
        [KEYS, VALUES, BLANK, T, X, BLANK],
        [KEYS, VALUES, padded(["Points", "s"]), T, X],
        [KEYS, VALUES, X],
        [X, BLANK, KEYS, VALUES],
    ],
)
@pytest.mark.parametrize("is_ragged", [False, True])
def test_settings_beside_the_table(read, columns, is_ragged):
    lines = rows(*columns).splitlines()
    if is_ragged and columns[0] is not X:
        lines = [line.rstrip(",") for line in lines]
    elif is_ragged:
        columns = [T, *columns]
        lines = [line.rstrip(",") for line in rows(*columns).splitlines()]
    recording = read("\n".join(lines))
    assert_array_equal(recording.data, [X])
    assert (recording.fs, recording.channel_names, recording.units) == (
        4000,
        ["CH2"],
        ["V"],
    )


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("X,x,y,Start,Increment,\nSequence,Volt,Volt,-0.1,2.5e-4", [range(N), X, Y]),
        ("x,y,Start,Increment\nVolt,Volt,-0.1,2.5e-4", [X, Y]),
        ("fs,gain\n4000,2\n\nx,y\nV,V", [X, Y]),
        ("x(V),y(V),t0 = -0.1s, tInc = 2.5e-4s", [X, Y]),
        ("XIncrement,2.5e-4\nYUnits,Volt\nx,y", [X, Y]),
    ],
)
@pytest.mark.parametrize("end", ["", ","])
def test_an_increment_gives_the_rate(read, header, columns, end):
    recording = read(f"{header}\n{rows(*columns, end=end)}")
    assert_array_equal(recording.data, XY)
    assert (recording.fs, recording.units) == (4000, ["V", "V"])


@pytest.mark.parametrize("start", [65_664, 990_000])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_clock_in_four_nameless_columns(read, start, separator):
    micros = start + (np.arange(N) / 25_600 * 1e6).round().astype(int)
    parts = [f"{part:.5g}" for part in micros % 10**6]
    clock = [9] * N, [39] * N, 20 + micros // 10**6, parts
    recording = read(rows(*clock, X, Y, separator=separator))
    assert_array_equal(recording.data, XY)
    assert (recording.fs, len(recording.gaps)) == (25_600, 0)


@pytest.mark.parametrize("fs", [1000, 2560, 12_000])
@pytest.mark.parametrize("digits", [2, 3])
@pytest.mark.parametrize("first", [0, -3000, -500])
def test_times_of_few_significant_digits(read, fs, digits, first):
    times = [f"{i / fs:.{digits}E}" for i in range(first, first + 6000)]
    recording = read(f"TIME,x\n{rows(times, np.tile(X, 10))}")
    assert (recording.fs, len(recording.gaps)) == (fs, 0)


def test_a_gap_among_times_of_few_digits(read):
    times = [f"{i / 1000:.2E}" for i in np.r_[:3000, 3500:6500]]
    recording = read(f"TIME,x\n{rows(times, np.tile(X, 10))}")
    assert (recording.fs, recording.gaps[:, 0].tolist()) == (1000, [3000])
    assert recording.gaps[0, 1] == pytest.approx(500, abs=2)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1252", "Acc (m/s²)"),
        ("cp1252", "x (µm)"),
        ("cp1252", "T °C"),
        ("cp1252", "Größe am Gehäuse"),
        ("cp1252", "Accélération côté"),
        ("cp1252", "Señal de vibración"),
        ("cp1252", "Måling på væg"),
        ("cp1250", "Przyspieszenie łożyska"),
        ("cp1251", "Ускорение подшипника"),
        ("cp932", "加速度センサー"),
        ("utf-16", "Acc (m/s²)"),
        ("utf-16-le", "Acc (m/s²)"),
        ("utf-16-be", "x"),
    ],
)
def test_other_encodings(read, encoding, name):
    recording = read(f"t;{name}\n{rows(T, X, separator=';')}", written_in=encoding)
    assert (recording.channel_names, recording.fs) == ([name], 4000)
    assert_array_equal(recording.data, [X])


@pytest.mark.parametrize(
    "name", ["2004.02.12.10.32.39", "a.log", "a", "a.xls", "a.wav"]
)
def test_a_table_reads_under_any_name(read, name):
    assert_array_equal(read(rows(X, Y, separator="\t"), name, fs=1).data, XY)


@pytest.mark.parametrize(
    "notes",
    [
        {100: '"knock'},
        {100: '"knock', 103: '"again'},
        {100: '"knock', 400: 'pipe of 5"'},
        {100: '"two\nlines, of note"'},
        {N - 2: '"late'},
    ],
)
def test_an_open_quote_loses_no_row(read, notes):
    recording = read(f"t,x,note\n{rows(T, X, [notes.get(i, 'ok') for i in range(N)])}")
    assert_array_equal(recording.data, [X])


SLOW = np.arange(N) / 500


@pytest.mark.parametrize(
    ("header", "columns", "n_slow"),
    [
        ("time,x,time,y", [T, X, SLOW, Y], N),
        ("x,time,y,time", [X, T, Y, SLOW], N),
        ("t_y,t_x,x,y", [SLOW, T, X, Y], N),
        ("t1,t2,x,y", [T, SLOW, X, Y], N),
        ("fs: 4000\ntime,x,time,y", [T, X, padded(SLOW[:75]), padded(Y[:75])], 75),
        ("Channel,x,y\nDelta t,0.00025,0.002", [range(N), X, Y], N),
        ("Sample rate,4000,500\nx,y", [X, padded(Y[:75])], 75),
        ("t,x,y", [T, X, ["" if i % 8 else Y[i // 8] for i in range(N)]], 75),
    ],
)
def test_each_channel_has_its_own_clock(read, header, columns, n_slow):
    text = f"{header}\n{rows(*columns)}"
    fast, slow = read(text), read(text, channels="y")
    assert (fast.channel_names, fast.fs, slow.fs) == (["x"], 4000, 500)
    assert_array_equal(fast.data, [X])
    assert_array_equal(slow.data, [Y[:n_slow]])
    with pytest.raises(ValueError, match="differ in rate"):
        read(text, channels=["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        f"t,x\n{rows(np.repeat([1e-3, 2e-3], [N - 40, 40]).cumsum(), X)}",
        f"t,x\n{rows(np.repeat([1e-3, 2e-4], [N // 2, N // 2]).cumsum(), X)}",
        f"x,fs\n{rows(X, np.repeat([1000, 2000], N // 2))}",
        f"# fs: 1000\nx\n{rows(X)}# fs: 2000\n{rows(Y)}",
    ],
    ids=["slower", "faster", "column", "comment"],
)
def test_a_change_of_rate_is_refused(read, text):
    with pytest.raises(ValueError, match=r"rate changes|changes the rate"):
        read(text, fs=1000)


def test_numbered_runs_are_parted_by_gaps(read):
    recording = read(f"run,x\n{rows(np.arange(N) // 200, X)}", fs=1)
    assert recording.gaps[:, 0].tolist() == [200, 400]


def test_options_settle_what_is_ambiguous(read):
    assert read("7,12\n3,45\n5,18", fs=1, decimal=",").data.tolist() == [
        [7.12, 3.45, 5.18]
    ]
    assert read("7,12\n3,45\n5,18", fs=1, delimiter=",").data.shape == (2, 3)
    thousands = "a\tb\n1,234\t7\n987\t2\n"
    assert read(thousands, fs=1, decimal=".").data[0].tolist() == [1234, 987]
    assert read(thousands, fs=1, decimal=",").data[0].tolist() == [1.234, 987]
    assert_array_equal(read(rows(X, Y, separator="~"), fs=1, delimiter="~").data, XY)
    turkish = read(f"İvme\n{rows(X)}", written_in="cp1254", fs=1, encoding="cp1254")
    assert turkish.channel_names == ["İvme"]
    two_rows = f"a,b\nc,d\n{rows(X, Y)}"
    for line, names in enumerate([["0", "1"], ["a", "b"], ["c", "d"]]):
        recording = read(two_rows, fs=1, header_row=line)
        assert recording.channel_names == names
        assert_array_equal(recording.data, XY)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"format": "pdf"}, "format must be one of"),
        ({"format": "wav"}, "not a wav file"),
        ({"encoding": "klingon"}, "encoding must be"),
        ({"delimiter": "ab"}, "delimiter must be"),
        ({"decimal": ";"}, "decimal must be"),
        ({"header_row": -1}, "header_row must be"),
        ({"header_row": 1}, "does not name its 2 columns"),
        ({"header_row": 3}, "does not name its 2 columns"),
        ({"header_row": 9999}, "header_row"),
        ({"unit": "furlong"}, "unit must be"),
        ({"unit": ["g"] * 3}, "3 units are given for 2"),
        ({"tacho": "x"}, "'x' gives no speed"),
    ],
)
def test_wrong_options(read, option, cause):
    with pytest.raises(ValueError, match=cause):
        read(f"A title\nx,y\n{rows(X, Y)}", fs=1, **option)


@pytest.mark.parametrize(
    ("header", "units"),
    [
        ("x (g),y [mm/s]", ["g", "mm/s"]),
        ("acc_mg,vel_mm_s", ["mg", "mm/s"]),
        ('"Acceleration, m/s^2",Displacement in µm', ["m/s2", "um"]),
        ("C1 in V,C2 in mV", ["V", "mV"]),
        ("acc_v,acc_h", [None, None]),
        ("Phase (A),Current (A)", [None, "A"]),
        ("x,y\n[m/s²],[m/s²]", ["m/s2", "m/s2"]),
        ("x,y\nips,deg/s", ["in/s", "deg/s"]),
        ("# Unit: G\nx,y", ["g", "g"]),
        ("# Unit: pump 3\nx,y", [None, None]),
    ],
)
def test_units(read, header, units):
    text = f"{header}\n{rows(X, Y)}"
    assert read(text, fs=1).units == units
    overruled = read(text, fs=1, unit="Pa")
    assert overruled.units == ["Pa", "Pa"]
    assert_array_equal(overruled.data, XY)


START = datetime(2024, 3, 14, 9, 26, 53)
START_UNIX = START.timestamp()
STAMPS = (np.datetime64(START) + np.arange(N) * np.timedelta64(1, "ms")).tolist()


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Calibrated: 2020-01-01 00:00:00\nStart: 2024-03-14 09:26:53\nt", T),
        ("Date,14.03.2024\nTime,09:26:53\n\nt", T),
        (";Start_time, 2024-03-14, 09:26:53.000\nt", T),
        ("# March 14, 2024 9:26:53 AM\nt", T),
        ("when", [stamp.isoformat() for stamp in STAMPS]),
        ("when", [s.astimezone(UTC).isoformat() for s in STAMPS]),
        ("day,time", [f"{stamp:%m/%d/%Y,%H:%M:%S.%f}" for stamp in STAMPS]),
        ("timestamp", [round(1000 * stamp.timestamp()) for stamp in STAMPS]),
    ],
)
def test_the_file_gives_the_start(read, time_zone, header, times):
    recording = read(f"{header},x\n{rows(times, X)}", "2001-01-01.csv")
    local = START
    if "+" in str(times[0]) or header == "timestamp":
        local = datetime.fromtimestamp(START_UNIX)
    assert (recording.start_time, recording.start_time_source) == (local, "file")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("2024.03.14.09.26.53", START),
        ("pump3_20240314_092653.csv", START),
        ("20240314092653.txt", START),
        ("run 2024-03-14T09-26-53.log", START),
        ("14.03.2024 09h26.csv", START.replace(second=0)),
        ("2024-03-14_1500rpm.csv", datetime(2024, 3, 14)),
        ("03-04-2024.csv", None),
        ("acc_00012.csv", None),
    ],
)
def test_else_the_name_or_the_modification_gives_it(read, tmp_path, name, start):
    recording = read(rows(X), name, fs=1)
    modified = datetime.fromtimestamp((tmp_path / name).stat().st_mtime)
    expected = (start, "name") if start else (modified, "modified")
    assert (recording.start_time, recording.start_time_source) == expected


RPM = 6000 + 8000 * T


@pytest.mark.parametrize(
    ("header", "speeds"),
    [
        ("t,x,Motor RPM actual", RPM),
        ("t,x,rpm", RPM),
        ("t,x,n [1/min]", RPM),
        ("t,x,Speed\ns,g,RPM", RPM),
        ("t,x,Shaft speed (Hz)", RPM / 60),
        ("t,x,rpm_motor", ["" if i % 20 != 19 and i else RPM[i] for i in range(N)]),
        ("t,x,Tacho", np.sin(2 * np.pi * RPM.cumsum() / 60 / 4000)),
        ("t,x,key phasor 4ppr", np.sin(8 * np.pi * RPM.cumsum() / 60 / 4000)),
    ],
)
def test_a_speed_or_a_tacho_is_a_trace_and_no_channel(read, header, speeds):
    recording = read(f"{header}\n{rows(T, X, speeds)}")
    assert recording.channel_names == ["x"]
    assert_allclose(recording.speed_trace, RPM, rtol=0.015)
    assert recording.speed == pytest.approx(6600, rel=2e-3)


def test_a_repeated_header_parts_runs_that_have_no_clock(read):
    recording = read(f"x,y\n{rows(X, Y)}" * 3, fs=1)
    assert recording.gaps[:, 0].tolist() == [N, 2 * N]


@pytest.mark.parametrize(
    ("name", "values"),
    [("uptime", 9000 + T), ("gps_time", T // 0.1), ("T motor (°C)", 20 + T)],
)
def test_another_stamp_on_the_same_rows_takes_no_channel(read, name, values):
    recording = read(f"time,x,{name},y\n{rows(T, X, values, Y)}")
    assert recording.fs == 4000
    assert_array_equal(recording.data[[0, -1]], XY)


def test_a_second_clock_has_the_unit_of_the_first(read):
    text = f"time (ms),x,time,y\n{rows(1000 * T, X, 20 * np.arange(N), Y)}"
    assert read(text, channels="y").fs == 50


def test_full_width_brackets(read):
    recording = read("t\uff08ms\uff09,x\uff08g\uff09\n" + rows(T, X))
    assert (recording.fs, recording.units) == (4e6, ["g"])


@pytest.mark.parametrize("first", ["inf", "nan", ""])
def test_a_first_time_may_be_missing(read, first):
    recording = read(f"time,x\n{rows([first, *T[1:]], X)}")
    assert (recording.fs, recording.data.shape) == (4000, (1, N))
