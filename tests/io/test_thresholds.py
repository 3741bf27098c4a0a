"""Cases just either side of each threshold that decides how a file is read."""

import contextlib

import numpy as np
import pytest
from scipy.io import savemat

from sklearn_faultdiag.io import (
    RateTooLowError,
    Recording,
    cut_windows,
    load_folder,
    read_recording,
)

from .test_folder import kinds, noise, write
from .test_instrument_tables import N, X, Y, padded, read, rows  # noqa: F401
from .test_quality import kinds as quality

# ruff: noqa: F811

COUNT = np.arange(N)


def rate_or_none(read, *arguments):
    try:
        return read(*arguments).fs
    except ValueError as error:
        assert "--fs" in str(error)
        return None


def test_a_given_rate_stands_only_if_it_is_near_the_files(read):
    text = "time (s),x\n" + rows(COUNT / 1000, X)
    assert read(text, fs=1006).fs == 1006
    with pytest.warns(UserWarning, match="own rate"):
        assert read(text, fs=1020).fs == 1000


@pytest.mark.parametrize(
    ("start", "step", "fs"),
    [
        (0, 0.01, 100),
        (0, 0.02, None),
        (20_000, 1e-5, 1e5),
        (45_000, 1e-5, None),
        (45_000, 4e-5, 25_000),
        (0.5, 1e-6, None),
        (0.5, 2e-6, 5e5),
        (0.004, 1e-6, 1e6),
        (0.01, 1e-6, None),
    ],
)
def test_times_without_a_unit(read, start, step, fs):
    assert rate_or_none(read, "time,x\n" + rows(start + step * COUNT, X)) == fs


@pytest.mark.parametrize(
    ("name", "value", "fs"),
    [("rate", 200, 200), ("rate", 50, None), ("dt", 0.005, 200), ("dt", 0.02, None)],
)
def test_settings_without_a_unit(read, tmp_path, name, value, fs):
    assert rate_or_none(read, f"{name}: {value}\nx\n" + rows(X)) == fs
    savemat(tmp_path / "a.mat", {"x": X, name: value})
    assert rate_or_none(read_recording, tmp_path / "a.mat") == fs


def test_a_drifting_timer_is_no_change_of_rate(read):
    def text(ratio):
        return "time,x\n" + rows(np.repeat([1e-3, ratio * 1e-3], N // 2).cumsum(), X)

    assert read(text(1.15), fs=930).fs == 930
    with pytest.raises(ValueError, match="rate changes"):
        read(text(1.3), fs=930)


@pytest.mark.parametrize(("n_long", "fs"), [(9, 1000), (30, None)])
def test_many_long_steps_in_a_row_are_a_lower_rate(read, n_long, fs):
    steps = np.ones(6000)
    steps[3000 : 3000 + n_long] = 2
    text = "time,x\n" + rows(steps.cumsum() / 1000, np.tile(X, 10))
    with contextlib.nullcontext() if fs else pytest.raises(ValueError, match="rate"):
        assert read(text).fs == fs


@pytest.mark.parametrize(("length", "is_setting"), [(40, True), (100, False)])
def test_a_short_vector_is_a_setting(tmp_path, length, is_setting):
    savemat(tmp_path / "a.mat", {"x": X, "taps": Y[:length], "fs": 100})
    with contextlib.nullcontext() if is_setting else pytest.raises(ValueError):
        assert read_recording(tmp_path / "a.mat").channel_names == ["x"]


def test_how_many_channels_an_array_may_have(tmp_path):
    np.save(path := tmp_path / "a.npy", noise(0, (200, 600)))
    assert read_recording(path, fs=1).data.shape == (200, 600)
    np.save(path, noise(0, (300, 600)))
    with pytest.raises(ValueError, match="at most"):
        read_recording(path, fs=1)


@pytest.mark.parametrize(
    ("fs", "findings"), [(1000.6, []), (1002, ["rate"]), (960, ["rate"]), (930, None)]
)
def test_which_rates_are_resampled(fs, findings):
    with (
        pytest.raises(RateTooLowError) if findings is None else contextlib.nullcontext()
    ):
        windows = cut_windows(Recording(X[None], fs, ["x"]), 100, fs=1000)
        assert [finding.kind for finding in windows.findings] == findings


@pytest.mark.parametrize(("n_lost", "n_windows"), [(2, 6), (3, 5)])
def test_which_gaps_a_window_may_span(n_lost, n_windows):
    recording = Recording(X[None], 1.0, ["x"], gaps=np.array([[50, n_lost]]))
    assert len(cut_windows(recording, 100).data) == n_windows


@pytest.mark.parametrize(("length", "found"), [(900, []), (2048, ["dead"])])
def test_how_long_a_dropout_lasts(length, found):
    samples = noise(0, 9000)
    samples[700 : 700 + length] = 0
    assert quality(samples) == found


@pytest.mark.parametrize(
    ("n_at_top", "n_below", "step", "found"),
    [
        (3, 1, 0, []),
        (6, 1, 0, ["clipping"]),
        (6, 1, 0.1, []),
        (8, 1, 0.1, []),
        (10, 1, 0.1, ["clipping"]),
        (60, 20, 0.1, []),
        (120, 20, 0.1, ["clipping"]),
    ],
)
def test_how_many_samples_at_the_top_are_clipping(n_at_top, n_below, step, found):
    samples = noise(0, 1000) / 2
    samples = step * np.round(samples / step) if step else samples
    samples[0 : 4 * n_at_top : 4] = 3
    samples[2 : 4 * n_below : 4] = 2.9
    assert quality(samples) == found


@pytest.mark.parametrize(
    ("peak", "found"),
    [([20, 22, 22, 22, 20], []), ([20, 28, 28, 28, 20], ["clipping"])],
)
def test_a_flat_peak_is_clipped_if_it_falls_away_steeply(peak, found):
    samples = np.round(4 * noise(0, 1000))
    samples[500:505] = peak
    assert quality(samples) == found


@pytest.mark.parametrize(("fs", "rate"), [(2000, 2000), (500, 8000)])
def test_how_slow_a_file_is_left_out(tmp_path, fs, rate):
    for seed, own in enumerate([8000, 8000, fs]):
        write(tmp_path, f"a/{seed}.wav", noise(seed, 9000), own)
    assert load_folder(tmp_path).fs == rate


@pytest.mark.parametrize(
    ("lengths", "window"),
    [
        ([17 * 4096], 4096),
        ([15 * 4096], 2048),
        ([40_000] * 3 + [3000], 4096),  # One was aborted.
        ([20_000] * 5 + [3000], 2048),
        ([20_000] * 19 + [3000], 4096),
        ([9000] * 10, 2048),  # Two windows of 4,096 each are too few.
        ([100] * 3, 64),
    ],
)
def test_the_default_window(tmp_path, lengths, window):
    for seed, length in enumerate(lengths):
        write(tmp_path, f"a/{seed}.wav", noise(seed, length))
    assert load_folder(tmp_path).window == window


@pytest.mark.parametrize(("n_dead", "n_used"), [(1, 3), (3, 4)])
def test_a_channel_that_is_usually_dead_drops_no_file(tmp_path, n_dead, n_used):
    for seed in range(4):
        samples = noise(seed, (2000, 2)) * [1, seed >= n_dead]
        write(tmp_path, f"a/{seed}.wav", samples)
    assert len(load_folder(tmp_path).files) == n_used


@pytest.mark.parametrize("n_fast", [1, 3])
def test_when_the_rate_predicts_the_label(tmp_path, n_fast):
    for seed in range(8):
        fs = 16_000 if seed < n_fast else 8000
        write(tmp_path, f"{'ab'[seed // 4]}/{seed}.wav", noise(seed, 2000), fs)
    with pytest.warns(match="predicts") if n_fast > 1 else contextlib.nullcontext():
        assert kinds(load_folder(tmp_path)) == ["rate"]


@pytest.mark.parametrize(
    ("speeds", "n_conditions"),
    [
        ([1000, 1005, 1020], 2),
        (range(1000, 1600, 100), 6),
        (range(1000, 2200, 100), 4),
    ],
)
def test_which_speeds_are_one_condition(tmp_path, speeds, n_conditions):
    (tmp_path / "a").mkdir()
    for rpm in speeds:
        np.savez(tmp_path / f"a/{rpm}.npz", x=noise(rpm, 600), fs=100, rpm=rpm)
    assert len(set(load_folder(tmp_path).conditions)) == n_conditions


@pytest.mark.parametrize(
    ("line", "n_lines", "is_recording"),
    [
        ("{} {}", 10, False),
        ("{} {}", 30, True),
        ("{} a", 99, False),
        ("{} {} a", 99, True),
    ],
)
def test_which_other_text_files_are_recordings(tmp_path, line, n_lines, is_recording):
    write(tmp_path, "a/a.wav", noise(0, (600, 2)))
    lines = [line.format(x, y) for x, y in zip(X[:n_lines], Y, strict=False)]
    (tmp_path / "a/b.log").write_text("\n".join(lines))
    reasons = [reason for _, reason in load_folder(tmp_path, fs=8000).skipped]
    assert ("not a format of recordings" not in reasons) == is_recording


@pytest.mark.parametrize(("share_lost", "fs"), [(0.15, 1000), (0.4, None)])
def test_how_many_samples_may_be_lost(read, share_lost, fs):
    kept = np.flatnonzero(np.random.default_rng(0).random(6000) > share_lost)
    text = "time,x\n" + rows(kept / 1000, noise(0, len(kept)))
    assert rate_or_none(read, text) == fs


@pytest.mark.parametrize(("length", "fs"), [(128, None), (512, 1000)])
def test_short_bursts_were_stamped_on_arrival(read, length, fs):
    count = np.arange(6000)
    times = (count + 2 * length * (count // length)) / 1000
    assert rate_or_none(read, "time,x\n" + rows(times, noise(0, 6000))) == fs


@pytest.mark.parametrize(("distance", "found"), [(0.002, []), (0.008, ["clipping"])])
def test_a_smooth_peak_has_samples_just_below_its_top(distance, found):
    spread, flat = noise(0, 1000) / 2, noise(0, 1000) / 2
    spread[0:24:4], spread[30], spread[40:52:4] = 3, 2.9, 2.9 - distance
    flat[500:504] = 3, 3, 3, 3 - distance
    assert quality(spread) == quality(flat) == found


@pytest.mark.parametrize(("delay", "n_shared"), [(0.6, N), (0.85, N - 1)])
def test_how_late_a_channel_is_shifted(read, delay, n_shared):
    text = "t1 (ms),x,t2 (ms),y\n" + rows(COUNT, X, COUNT + delay, Y)
    assert read(text).data.shape == (2, n_shared)


@pytest.mark.parametrize(("n_short", "is_read"), [(400, True), (200, False)])
def test_how_much_time_channels_must_share(read, n_short, is_read):
    short = padded(COUNT[:n_short]), padded(Y[:n_short])
    text = "t1 (ms),x,t2 (ms),y\n" + rows(COUNT, X, *short)
    with pytest.warns(match="share") if is_read else pytest.raises(ValueError):
        assert read(text).data.shape == (2, n_short)


@pytest.mark.parametrize(("n_known", "has_trace"), [(578, True), (540, False)])
def test_how_much_of_the_time_a_speed_must_cover(read, n_known, has_trace):
    speed = padded(COUNT[:n_known]), padded(1500 + Y[:n_known])
    recording = read("t1 (ms),x,t2 (ms),rpm\n" + rows(COUNT, X, *speed))
    assert (recording.speed_trace is not None) == has_trace


@pytest.mark.parametrize(("error", "names"), [(0.005, ["x"]), (0.02, ["x", "lap"])])
def test_a_column_that_repeats_the_time_step_is_no_signal(read, error, names):
    laps = 1e-3 * (1 + error * np.sin(COUNT))
    assert read("time,x,lap\n" + rows(COUNT / 1000, X, laps)).channel_names == names


@pytest.mark.parametrize(("share", "names"), [(0.97, ["x"]), (0.6, ["x", "y"])])
def test_how_regularly_a_counter_counts(read, share, names):
    steps = np.where(np.random.default_rng(0).random(N) < share, 1, 9 + 2 * Y.round())
    text = "x,y\n" + rows(X, steps.cumsum().astype(int))
    assert read(text, fs=1).channel_names == names


@pytest.mark.parametrize(("n_rows", "is_ignored"), [(40, True), (100, False)])
def test_a_short_sheet_holds_settings(tmp_path, n_rows, is_ignored):
    book = pytest.importorskip("openpyxl").Workbook()
    for sheet, values in (book.active, X), (book.create_sheet(), Y[:n_rows]):
        for value in values.tolist():
            sheet.append([value])
    book.save(tmp_path / "a.xlsx")
    with contextlib.nullcontext() if is_ignored else pytest.raises(ValueError):
        assert read_recording(tmp_path / "a.xlsx", fs=1).data.shape == (1, N)


@pytest.mark.parametrize(("distance", "found"), [(0.005, []), (0.02, ["clipping"])])
def test_peaks_just_below_the_top_count_wherever_they_are(distance, found):
    samples = noise(0, 4000) / 2
    samples[0:24:4], samples[3000:3012:4] = 3, 3 - distance
    assert quality(samples) == found


@pytest.mark.parametrize("n_at_top", [1, 2])
def test_a_peak_in_the_last_samples_is_no_clipping(n_at_top):
    assert quality(np.r_[noise(0, 1024) / 2, [3] * n_at_top]) == []


@pytest.mark.parametrize(("error", "names"), [(0.04, ["x"]), (0.12, ["angle", "x"])])
def test_how_evenly_a_repeating_ramp_climbs(read, error, names):
    steps = 0.37 * (1 + error * np.random.default_rng(0).uniform(-1, 1, N))
    ramps = steps.reshape(-1, 50).cumsum(axis=1).ravel()
    assert read("angle,x\n" + rows(ramps, X), fs=1).channel_names == names


@pytest.mark.parametrize(("period", "fs", "n_times"), [(5, 800, 480), (25, 1000, N)])
def test_how_many_empty_cells_make_a_slower_channel(read, period, fs, n_times):
    cells = np.where(COUNT % period == 2, "", Y.astype(str))
    recording = read("time,x,y\n" + rows(COUNT / 1000, X, cells), channels="y")
    assert (recording.fs, recording.data.shape) == (fs, (1, n_times))


@pytest.mark.parametrize(("length", "fs"), [(3, None), (8, 1000)])
def test_how_often_time_may_start_again(read, length, fs):
    assert rate_or_none(read, "time,x\n" + rows(COUNT % length / 1000, X)) == fs
