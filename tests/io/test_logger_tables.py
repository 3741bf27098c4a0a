"""Clocks, settings and cells as phones, microcontrollers and recorders write them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_faultdiag.io import read_recording
from sklearn_faultdiag.io._text import parser

from .test_instrument_tables import XY, N, T, X, Y, read, rows  # noqa: F401

# ruff: noqa: F811

COUNT = np.arange(N)


@pytest.mark.parametrize(
    "times",
    [
        1_500_000_000 + 1000 * COUNT,  # Microseconds, 25 minutes after a reset.
        2 * 10**12 + 5_000_000 * COUNT,  # Nanoseconds, 33 minutes after a reset.
        2 * 10**15 + 2_000_000 * COUNT,  # And 23 days after.
        0.45 + COUNT / 20 / 86_400,  # A spreadsheet's time of day.
        45_418.45 + COUNT / 86_400,  # And its date.
    ],
)
def test_times_of_unknown_unit_give_no_rate(read, times):
    text = "timestamp,x\n" + rows(times, X)
    with pytest.raises(ValueError, match=r"states no unit.*--fs"):
        read(text)
    recording = read(text, fs=200)
    assert (recording.fs, recording.start_time_source) == (200, "modified")


@pytest.mark.parametrize(("name", "step"), [("timestamp", 1), ("unix_time", 50)])
def test_slow_unix_times(read, name, step):
    assert read(f"{name},x\n" + rows(1_700_000_000 + step * COUNT, X)).fs == 1 / step


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Time unit: ms\nTime,x", COUNT * 0.005),
        ("Horizontal Units,us\nTIME,x", COUNT * 5),
        ("Run 1: Time (ms),Run 1: x", COUNT * 0.005),
        ("Time,x", [f"{i / 200_000:g} sec" for i in COUNT]),
    ],
)
def test_the_unit_of_time_may_stand_elsewhere(read, header, times):
    recording = read(f"{header}\n" + rows(times, X))
    assert (recording.fs, recording.channel_names[0][-1]) == (200_000, "x")
    assert_array_equal(recording.data, [X])


@pytest.mark.parametrize(
    "line",
    [
        "Sampling rate,102.4,kHz",
        "# Sample rate: 102400.0, gain: 2",
        "Sample interval,9.765625,us",
        "Sample rate: 102'400 Hz",
    ],
)
def test_marks_around_a_stated_rate(read, line):
    assert read(f"{line}\nx\n" + rows(X)).fs == 102_400


def test_whole_numbers_leave_a_grouped_rate_ambiguous(read):
    table = "x;y\n" + rows(*(1000 * XY).astype(int), separator=";")
    with pytest.raises(ValueError, match="--fs"):
        read("Abtastrate: 12.800 Hz\n" + table)
    assert read("Abtastrate: 12.800 kHz\n" + table).fs == 12_800


@pytest.mark.parametrize(
    ("step", "fs"),
    [("0.000039", 25_600), ("0.00003906", 1 / 0.00003906)],
)
def test_times_correct_a_rounded_step(read, step, fs):
    times = [f"{i / 25_600:.6f}" for i in COUNT]
    found = read(f"delta t,{step}\ntime,x\n" + rows(times, X)).fs
    assert found == pytest.approx(fs, rel=1e-9)


@pytest.mark.parametrize("n_channels", [1, 2])
def test_settings_over_each_channel_are_no_samples(read, n_channels):
    settings = {
        "TraceName": ["CH1", "CH2"],
        "BlockSize": [N, N],
        "Date": ["2024/05/06"] * 2,
        "Time": ["10:30:00.00"] * 2,
        "VUnit": ["V", "g"],
        "HResolution": ["1.0E-04"] * 2,
        "HUnit": ["s", "s"],
    }
    header = rows(settings, *list(zip(*settings.values(), strict=True))[:n_channels])
    recording = read(header + rows([""] * N, *XY[:n_channels]))
    assert_array_equal(recording.data, XY[:n_channels])
    assert recording.channel_names == ["CH1", "CH2"][:n_channels]
    assert (recording.fs, recording.units) == (10_000, ["V", "g"][:n_channels])
    assert recording.start_time == datetime(2024, 5, 6, 10, 30)


@pytest.mark.parametrize("comment", ["", "# paused\n"], ids=["whole", "by line"])
def test_cells_that_instruments_decorate(read, comment):
    cells = [f"{'-' if x < 0 else '+'} {abs(x)}" for x in X]
    cells[300:303] = "∞", "-∞", "#N/A"
    table = rows(T[:9], cells[:9]) + comment + rows(T[9:], cells[9:])
    expected = np.r_[X[:300], np.inf, -np.inf, np.nan, X[303:]]
    assert_array_equal(read("time,x\n" + table).data, [expected])


@pytest.mark.parametrize("separator", ",\t")
def test_a_value_behind_a_serial_monitors_stamp_is_not_dropped(read, separator):
    stamped = [f"10:59:{50 + t:06.3f} -> {x}" for t, x in zip(T, X, strict=True)]
    with pytest.raises(ValueError, match="joined to a time stamp"):
        read(rows(stamped, Y, separator=separator), fs=100)


def test_a_number_that_lost_its_exponent_is_refused(read):
    text = "time,x\n" + rows(T, [f"{1e-5 * x:.4e}" for x in X])
    assert read(text[:-1]).data.shape == (1, N)
    for n_lost in 2, 5, 7:
        with pytest.raises(ValueError, match="cut short within its last number"):
            read(text[:-n_lost])


@pytest.mark.parametrize("name", ["Temperature(℃)", "temp_c", "T1 (°C)", "Vbat (V)"])
def test_a_loggers_own_readings_are_no_vibration(read, name):
    text = f"time,x,{name}\n" + rows(T, X, (25 + Y / 50).round(2))
    assert (read(text).channel_names, read(text).ignored) == (["x"], ["time", name])
    assert read(text, channels=name).channel_names == [name]
    assert read(f"time,{name}\n" + rows(T, X)).channel_names == [name]


@pytest.mark.parametrize(
    ("name", "values", "is_signal"),
    [
        ("lat", np.full(N, 45.1), False),
        ("GPS_Lon", -0.1276 + 0.005 * (COUNT // 8), False),
        ("lng", np.where(COUNT % 100, np.nan, 7.65), False),
        ("lat", Y / 1000, True),  # Lateral, as are the rest.
        ("lat", 0.001 * np.repeat(Y, 2)[:N], True),
        ("lat", 0.02 * (COUNT // 8 % 2), True),
        ("lat (g)", np.zeros(N), True),
    ],
)
def test_a_position_is_no_vibration(read, name, values, is_signal):
    recording = read(f"time,x,{name}\n" + rows(T, X, values))
    assert recording.channel_names == ["x", name][: 1 + is_signal]
    assert (name in recording.ignored) != is_signal


@pytest.mark.parametrize("way", ["pyarrow", "compiled", "by line"])
@pytest.mark.parametrize("n_channels", [1, 2])
@pytest.mark.parametrize(("n_empty", "gaps"), [(2, []), (5, [250])])
def test_several_empty_rows_are_a_gap(
    read, monkeypatch, way, n_channels, n_empty, gaps
):
    if way == "compiled":
        monkeypatch.setattr(parser, "_COMPILED_BYTES", 0)
    lines = rows(*XY[:n_channels]).splitlines(keepends=True)
    lines[250:250] = ["," * (n_channels - 1) + "\n"] * n_empty
    lines[9:9] = ["# paused\n"] * (way == "by line")
    recording = read("".join(lines) + "\n" * 9, fs=100)
    assert_array_equal(recording.data, XY[:n_channels])
    assert recording.gaps[:, 0].tolist() == gaps


def write_clock(start, seconds, form):
    if form[0] == "%":
        return [format(start + timedelta(seconds=s), form) for s in seconds.tolist()]
    per_second, origin = {
        "s": (1, 0),
        "ms": (10**3, 81_000),
        "us": (10**6, 1500),
        "unix": (10**9, start.timestamp()),
    }[form]
    return [f"{(origin + s) * per_second:.6f}" for s in seconds]


@given(
    fs=st.sampled_from([50, 99.4, 403.2, 1000, 3200, 25_600]),
    form=st.sampled_from(
        ["s", "ms", "us", "unix", "%H:%M:%S.%f", "%Y-%m-%d %H:%M:%S.%f"]
    ),
    start=st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)),
    jitter=st.sampled_from([0, 0.01, 0.1]),
    gap=st.none() | st.tuples(st.integers(1, N - 1), st.integers(3, 5000)),
)
def test_any_clock_gives_its_rate_and_its_gap(
    tmp_path_factory, fs, form, start, jitter, gap
):
    periods = COUNT + np.random.default_rng(0).uniform(-jitter, jitter, N) + 1
    if gap:
        periods[gap[0] :] += gap[1]
    name = f"time ({form})" if form[-1] == "s" else "time"
    path = tmp_path_factory.mktemp("clock") / "a.csv"
    path.write_text(f"{name},x\n" + rows(write_clock(start, periods / fs, form), X))
    recording = read_recording(path)
    assert_array_equal(recording.data, [X])
    assert recording.fs == pytest.approx(fs, rel=2e-3)
    expected = [pytest.approx(list(gap), rel=1e-3)] if gap else []
    assert recording.gaps.tolist() == expected
