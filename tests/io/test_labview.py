"""TDMS and LVM files: each channel's own clock, its segments and its runs."""

from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_faultdiag.io import read_recording

nptdms = pytest.importorskip("nptdms")
pytest.importorskip("pyarrow")

N = 400
X, Y, Z = XYZ = np.random.default_rng(2).normal(size=(3, N)).round(5)
NOON = np.datetime64("2024-05-06T12:00:00", "us")


def waveform(group, name, x, fs=1000, at=0.0, **properties):
    start = NOON + np.timedelta64(round(at * 1e6), "us")
    timing = {"wf_increment": 1 / fs, "wf_start_time": start}
    return nptdms.ChannelObject(group, name, x, timing | properties)


@pytest.fixture
def tdms(tmp_path):
    def write(*segments):
        with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
            for segment in segments:
                writer.write_segment(segment)
        return tmp_path / "a.tdms"

    return write


@pytest.mark.parametrize(
    ("starts", "gaps"),
    [
        ([0, 0.4, 0.8], []),
        ([0, 0, 0], []),
        ([0, 0.397, 0.801], []),
        ([0, 0.4, 10.8], [[800, 10_000]]),
        ([0, 60, 120], [[400, 59_600], [800, 59_600]]),
    ],
    ids=["continuous", "repeated", "jittered", "one gap", "two gaps"],
)
@pytest.mark.parametrize("groups", ["ggg", "abc"])
def test_segments_and_runs_join_with_their_gaps(tdms, time_zone, starts, gaps, groups):
    parts = zip(groups, XYZ, starts, strict=True)
    recording = read_recording(
        tdms(*([waveform(g, "x", x, at=t)] for g, x, t in parts))
    )
    if groups == "abc" and not any(starts):  # They are three sensors, then.
        assert recording.channel_names == ["a/x", "b/x", "c/x"]
        return
    assert_array_equal(recording.data, [XYZ.ravel()])
    if groups == "ggg" or 0.397 not in starts:
        assert recording.gaps.tolist() == gaps
    assert recording.start_time.astimezone(UTC) == datetime(2024, 5, 6, 12, tzinfo=UTC)


def test_an_offset_places_a_segment_too(tdms):
    path = tdms(*([waveform("g", "x", X, wf_start_offset=t)] for t in (0.0, 1.0)))
    assert read_recording(path).gaps.tolist() == [[400, 600]]


def test_runs_keep_their_channels_and_speeds_and_one_can_be_chosen(tdms):
    def run(name, at, rpm):
        speed = waveform(name, "n", np.full(40, rpm), 100, at, unit_string="rpm")
        return [
            waveform(name, "x", X + at, at=at),
            waveform(name, "y", Y, at=at),
            speed,
        ]

    path = tdms(run("late", 9, 900.0), run("early", 0, 600.0))
    both, late = read_recording(path), read_recording(path, channels="late")
    assert_array_equal(both.data, [[*X, *X + 9], [*Y, *Y]])
    assert_array_equal(both.speed_trace, np.repeat([600, 900], N))
    assert (late.data.shape, late.speed) == ((2, N), 900)
    assert read_recording(path, channels="y").data.shape == (1, 2 * N)


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([waveform("a", "x", X), waveform("b", "y", Y, at=5)], "were not recorded at"),
        ([waveform("a", "x", X), waveform("b", "x", Y, 500, 5)], "differ in rate"),
        (
            [nptdms.ChannelObject(g, "x", X, {"wf_increment": 1e-3}) for g in "ab"],
            "may not have been recorded at",
        ),
    ],
)
def test_doubtful_groups_need_a_choice(tdms, objects, cause):
    with pytest.raises(ValueError, match=f"{cause}.*--channels"):
        read_recording(tdms(objects))
    assert_array_equal(read_recording(tdms(objects), channels="a").data, [X])


def test_channels_that_start_apart_are_aligned(tdms):
    path = tdms(
        [waveform("g", "x", X[:200]), waveform("g", "y", X[30:190], at=0.03)],
        [waveform("g", "x", X[200:], at=0.2), waveform("g", "y", X[250:], at=0.25)],
    )
    with pytest.warns(UserWarning, match="do not cover the same time"):
        recording = read_recording(path)
    assert_array_equal(recording.data, [np.r_[X[30:190], X[250:]]] * 2)
    assert recording.gaps.tolist() == [[160, 60]]
    assert recording.start_time.microsecond == 30_000


def test_a_change_of_rate_is_refused_only_for_its_channel(tdms):
    path = tdms(
        [waveform("g", "x", X), waveform("g", "y", Y, 100)],
        [waveform("g", "x", X, at=0.4), waveform("g", "y", Y, 50, 4)],
    )
    assert read_recording(path).fs == 1000
    with pytest.raises(ValueError, match="from 100 Hz to 50 Hz"):
        read_recording(path, channels="y", fs=100)


@pytest.mark.parametrize("groups", ["aabb", "aaaa"])
def test_a_clock_is_never_borrowed(tdms, groups):
    seconds = {"unit_string": "s"}
    stamps = NOON + np.arange(N) * np.timedelta64(2, "ms")
    channels = [
        ("Time", np.arange(N) / 8000, seconds),
        ("x", X, {"unit_string": "m/s^2"}),
        ("Time*", stamps, {}),
        ("y", Y, {}),
    ]
    objects = [
        nptdms.ChannelObject(g, *c) for g, c in zip(groups, channels, strict=True)
    ]
    path = tdms([*objects, nptdms.ChannelObject("c", "z", Z)])
    recording = read_recording(path)
    assert (recording.channel_names, recording.fs, recording.units) == (
        ["x"],
        8000,
        ["m/s2"],
    )
    assert read_recording(path, channels="y").fs == 500
    with pytest.raises(ValueError, match="states no sampling rate"):
        read_recording(path, channels="z")


def test_a_rate_among_the_properties(tdms):
    group = nptdms.GroupObject("g", {"Sample Rate (kHz)": 12.8})
    assert read_recording(tdms([group, nptdms.ChannelObject("g", "x", X)])).fs == 12_800


@pytest.mark.filterwarnings("ignore:.*do not cover the same time")
@pytest.mark.parametrize("n_lost", [0, 10])
def test_a_segment_left_open_is_read_and_a_cut_one_refused(tdms, capfd, n_lost):
    path = tdms(*([waveform("g", "x", X), waveform("g", "y", Y)] for _ in range(2)))
    whole = bytearray(path.read_bytes())
    last = whole.rindex(b"TDSm")
    for end in last + 9, last + 50, len(whole) - 8:
        path.write_bytes(whole[:end])
        with pytest.raises(ValueError, match="cut short"):
            read_recording(path)
    whole[last + 12 : last + 20] = b"\xff" * 8
    path.write_bytes(whole[: len(whole) - 8 * n_lost])
    assert_array_equal(
        read_recording(path).data, np.tile([X, Y], 2)[:, : 2 * N - n_lost]
    )
    assert capfd.readouterr().err == ""


SPECIAL = "***Start_Special***\nPacket_Notes\nChannels\t9\n1.5\t2\n***End_Special***\n"


def segment(names, columns, **fields):
    lines = ["\t", "Channels\t2"]
    lines += ["\t".join([key, *map(str, values)]) for key, values in fields.items()]
    lines += ["***End_of_Header***", "\t".join([*names.split(), "Comment"])]
    for i in range(max(map(len, columns))):
        lines.append("\t".join(str(c[i]) if i < len(c) else "" for c in columns))
    return "\n".join([*lines, ""])


@pytest.fixture
def lvm(tmp_path):
    def write(*parts, encoding="utf-8"):
        opening = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\n"
        (tmp_path / "a.lvm").write_text(opening + "".join(parts), encoding=encoding)
        return tmp_path / "a.lvm"

    return write


FAST, SLOW = np.arange(N) / 2000, np.arange(N) / 250


@pytest.mark.parametrize(
    ("names", "columns"),
    [
        ("X_Value x X_Value y", [FAST, X, SLOW, Y]),
        ("X_Value x X_Value y", [FAST, X, SLOW[:50], Y[:50]]),
        ("X_Value x y", [FAST, X, Y[:50]]),
        ("X_Value x y", [[], X, Y[:50]]),
    ],
)
def test_lvm_channels_of_two_rates(lvm, names, columns):
    path = lvm(segment(names, columns, Delta_X=["0.000500", "0.004000"]))
    fast, slow = read_recording(path), read_recording(path, channels="y")
    assert (fast.channel_names, fast.fs, slow.fs) == (["x"], 2000, 250)
    assert_array_equal(fast.data, [X])
    assert_array_equal(slow.data, [columns[-1]])


@pytest.mark.parametrize("times", [1e6 * FAST, []])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_lvm_units(lvm, times, encoding):
    fields = {"X_Unit_Label": ["µs"] * 2, "Y_Unit_Label": ["m/s²", "Volts"]}
    text = segment("X_Value x y", [times, X, Y], Delta_X=[500.0] * 2, **fields)
    recording = read_recording(lvm(text, encoding=encoding))
    assert (recording.fs, recording.units) == (2000, ["m/s2", "V"])


@pytest.mark.parametrize("line", [0, 2, 4, 5, 6, 200, N + 5])
def test_lvm_special_blocks_are_no_samples(lvm, line):
    text = segment("X_Value x y", [FAST, X, Y], Delta_X=[0.0005] * 2)
    lines = text.splitlines(keepends=True)
    recording = read_recording(lvm(*lines[:line], SPECIAL, *lines[line:]))
    assert_array_equal(recording.data, [X, Y])
    assert (recording.fs, len(recording.gaps)) == (2000, 0)


@pytest.mark.parametrize(
    ("time", "x0", "gaps"),
    [
        ("10:00:00.200", 0, []),
        ("10:00:00.200", 0.2, []),
        ("10:01:00.000", 0, [[N, 119_600]]),
        ("10:00:00.000", 60, [[N, 119_600]]),
    ],
)
@pytest.mark.parametrize("has_x", [False, True])
def test_lvm_segments_have_their_own_starts(lvm, time, x0, gaps, has_x):
    def part(time, x0, x):
        fields = {"Date": ["2024/05/06"], "Time": [time], "X0": [f"{x0:.8E}"]}
        columns = [FAST + x0 if has_x else [], x]
        return segment("X_Value x", columns, Delta_X=["5.000000E-4"], **fields)

    recording = read_recording(lvm(part("10:00:00.000", 0, X), part(time, x0, Y)))
    assert_allclose(recording.data, [[*X, *Y]])
    assert (recording.fs, recording.gaps.tolist()) == (2000, gaps)
    assert recording.start_time == datetime(2024, 5, 6, 10)


@pytest.mark.parametrize("has_headers", [False, True])
def test_lvm_slow_channel_in_several_blocks(lvm, has_headers):
    def block(i):
        slow = slice(50 * i, 50 * (i + 1))
        columns = [FAST + 0.2 * i, X, SLOW[slow], Y[slow]]
        fields = {"Delta_X": ["0.000500", "0.004000"], "X0": [0.2 * i] * 2}
        text = segment("X_Value x X_Value y", columns, **fields)
        return text if has_headers or i == 0 else text.partition("Comment\n")[2]

    recording = read_recording(lvm(*map(block, range(3))), channels="y")
    assert_array_equal(recording.data, [Y[:150]])
    assert (recording.fs, len(recording.gaps)) == (250, 0)


def test_lvm_blocks_under_one_header_keep_their_gaps(lvm):
    times = np.arange(N) % 50 / 2000 + np.arange(N) // 50
    text = segment("X_Value x", [times, X], Samples=[50], Delta_X=["0.000500"])
    recording = read_recording(lvm(text))
    assert recording.fs == 2000
    assert recording.gaps.tolist() == [[i, 1950] for i in range(50, N, 50)]


def test_lvm_rows_appended_at_another_rate_are_refused(lvm):
    text = segment("X_Value x", [[*FAST, *SLOW + 9], [*X, *Y]], Delta_X=["0.000500"])
    with pytest.raises(ValueError, match="rate changes"):
        read_recording(lvm(text))


@pytest.mark.parametrize("has_headers", [False, True])
def test_lvm_single_samples_follow_their_x_values(lvm, has_headers):
    def part(times, x, second=0.0):
        stamp = {"Date": ["2024/05/06"], "Time": [f"10:00:{second:06.3f}"]}
        return segment("X_Value x", [times, x], Samples=[1], Delta_X=[0.001], **stamp)

    times = (np.arange(100) + 30 * (np.arange(100) >= 60)) / 50
    parts = [part([t], [x], t) for t, x in zip(times, X, strict=False)]
    recording = read_recording(lvm(*parts if has_headers else part(times, X[:100])))
    assert (recording.fs, recording.gaps.tolist()) == (50, [[60, 30]])
    with pytest.raises(ValueError, match=r"segments have 1 sample.*--fs"):
        read_recording(lvm(part([], X)))


def test_lvm_x_values_may_count_from_1904(lvm):
    x0 = (datetime(2024, 5, 6, 10) - datetime(1904, 1, 1)).total_seconds()
    fields = {"Date": ["2024/05/06"], "Time": ["10:00:00"], "X0": [x0]}
    text = segment("X_Value x", [x0 + FAST, X], Delta_X=["0.000500"], **fields)
    recording = read_recording(lvm(text))
    assert (recording.fs, recording.start_time) == (2000, datetime(2024, 5, 6, 10))


@pytest.mark.parametrize("commented", [[0], [200], range(N)])
@pytest.mark.parametrize("comment", ["pump 2", "1480"])
def test_lvm_comments_are_no_samples(lvm, commented, comment):
    cells = [f"{x}\t{comment}" if i in commented else x for i, x in enumerate(X)]
    path = lvm(segment("X_Value x", [FAST, cells], Delta_X=["0.000500"]))
    assert_array_equal(read_recording(path).data, [X])


def test_lvm_decimal_commas_below_a_row_without_any(lvm):
    text = segment("X_Value x", [[], ["NaN", *X]], Delta_X=["0.000500"])
    recording = read_recording(lvm(text.replace(".", ",")))
    assert_array_equal(recording.data, [[np.nan, *X]])


def test_lvm_segments_in_two_units_are_refused(lvm):
    parts = [segment("X_Value x", [FAST, X], Y_Unit_Label=[u]) for u in ("g", "m/s^2")]
    with pytest.raises(ValueError, match="segments differ in their units"):
        read_recording(lvm(*parts))


def test_lvm_empty_channels_are_listed(lvm):
    recording = read_recording(lvm(segment("X_Value x y", [FAST, [], Y])))
    assert (recording.channel_names, recording.ignored) == (["y"], ["X_Value", "x"])
