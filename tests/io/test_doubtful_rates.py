"""Files that could be read at two rates: settled by their own evidence, or refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from sklearn_faultdiag.io import read_recording

from .test_folder import noise
from .test_instrument_tables import N, X, read, rows  # noqa: F401
from .test_thresholds import rate_or_none

# ruff: noqa: F811

COUNT = np.arange(N)
LONG = noise(0, 6000)


def bursts(length, jitter=0.0, period=50, n_times=6000):
    """Stamp bursts at 10 kHz, with a mean step that is ``period`` times as long."""
    steps = 1 + jitter * np.random.default_rng(0).uniform(-1, 1, n_times)
    within = steps.reshape(-1, length).cumsum(axis=1)
    starts = np.arange(len(within))[:, np.newaxis] * length * period
    return "time (s),x\n" + rows((starts + within).ravel() / 10_000, LONG[:n_times])


@pytest.mark.parametrize(("length", "jitter"), [(30, 0), (100, 0), (500, 0.3)])
def test_bursts_that_may_be_arrivals_name_both_rates(read, length, jitter):
    with pytest.raises(
        ValueError, match=r"bursts at (99|100)[\d.]+ Hz.*the mean, 200 Hz.*--fs"
    ):
        read(bursts(length, jitter))


@pytest.mark.parametrize(("length", "jitter"), [(100, 0), (500, 0), (500, 0.3)])
@pytest.mark.parametrize("fs", [200, 10_000])
@pytest.mark.parametrize("is_stated", [False, True])
def test_a_rate_tells_arrivals_from_gaps(read, length, jitter, fs, is_stated):
    text = bursts(length, jitter)
    recording = read(f"fs: {fs}\n{text}") if is_stated else read(text, fs=fs)
    assert_array_equal(recording.data, [LONG])
    gaps = [] if fs == 200 else list(range(length, 6000, length))
    assert (recording.fs, recording.gaps[:, 0].tolist()) == (fs, gaps)


@pytest.mark.parametrize(("fs", "found"), [(212, 212), (240, 10_000)])
def test_how_far_a_nominal_rate_may_be_from_the_mean(read, recwarn, fs, found):
    assert read(bursts(500), fs=fs).fs == found
    assert len(recwarn) == (found != fs)


@pytest.mark.parametrize(
    ("jitter", "period", "length", "is_read"),
    [
        (0.03, 50, 500, True),
        (0.1, 50, 500, False),
        (0.1, 1.4, 500, True),
        (0.1, 1.8, 500, False),
        (0.1, 50, 1500, True),
        (0.1, 50, 1200, False),
    ],
)
def test_which_long_bursts_may_be_arrivals(read, jitter, period, length, is_read):
    fs = rate_or_none(read, bursts(length, jitter, period))
    assert fs == (pytest.approx(10_000, rel=0.01) if is_read else None)


@pytest.mark.parametrize("name", ["t_days", "TimeDays", "elapsed days", "Time (d)"])
def test_days_named_in_the_header(read, name):
    assert read(f"{name},x\n" + rows(COUNT / 100 / 86_400, X)).fs == 100


@pytest.mark.parametrize("fs", [12.5, 100, 25_600])
def test_days_from_zero_are_not_megahertz(read, fs):
    table = "Time,x\n" + rows([f"{i / fs / 86_400:.5E}" for i in COUNT], X)
    with pytest.raises(ValueError, match=r"states no unit.*--fs"):
        read(table)
    assert read(f"Sample rate: {fs} Hz\n{table}").fs == fs


@pytest.mark.parametrize("fs", [216e3, 1e6, 1.024e6, 2e6, 2.5e6, 5e6, 1e7, 1.25e8, 1e9])
def test_megahertz_are_not_days(read, fs):
    assert read("Time,x\n" + rows(COUNT / fs, X)).fs == fs


@pytest.mark.parametrize(("error", "is_read"), [(5e-6, False), (2e-5, True)])
def test_how_round_a_rate_in_days_is(read, error, is_read):
    text = "Time,x\n" + rows((1 + error) * COUNT / 100 / 86_400, X)
    assert bool(rate_or_none(read, text)) == is_read


@pytest.mark.parametrize(
    "line", ["Decimation: 4", "# decimation_factor=4", "Downsampling factor,4"]
)
def test_a_decimation_leaves_two_rates(read, line):
    header = f"Sample rate: 51200 Hz\n{line}\n"
    with pytest.raises(ValueError, match=r"decimation by 4.*51200 or 12800 Hz.*--fs"):
        read(header + "x\n" + rows(X))
    assert read(header + "x\n" + rows(X), fs=12_800).fs == 12_800
    assert read(header.replace("4", "1") + "x\n" + rows(X)).fs == 51_200
    for fs in 12_800, 51_200:
        assert read(header + "time,x\n" + rows(COUNT / fs, X)).fs == fs


@pytest.mark.parametrize(
    ("step", "fs"),
    [(1 / 880, 1000), (1 / 700, None), (1 / 250, None), (1 / 60_000, 1000)],
)
def test_a_stated_rate_must_fit_the_times_in_some_unit(read, step, fs):
    assert rate_or_none(read, "fs: 1000\ntime,x\n" + rows(step * COUNT, X)) == fs


@pytest.mark.parametrize(
    ("settings", "fs"),
    [
        ({"fs": 25.6}, 25.6),
        ({"fs": 50, "duration": N / 50}, 50),
        ({"fs": 25.6, "t": COUNT / 25.6}, 25.6),
        ({"fs": 25.6, "t": COUNT / 25_600}, 25_600),
        ({"fs": 25.6, "duration": N / 25_600}, 25_600),
        ({"fs": 25.6, "fs_unit": "kHz"}, 25_600),
        ({"fs_kHz": "25.6 kHz"}, 25_600),
        ({"FS": 25_600}, 25_600),
        ({"f_s": 25_600}, 25_600),
        ({"fs_US": 25_600}, 25_600),
        ({"sample_rate": "10 ms"}, 100),
        ({"dt": 0.005, "dt_unit": "ms"}, 200_000),
        ({"dt": "20 ms"}, 50),
        ({"fs": 51_200, "decimation": 4}, None),
        ({"fs": 51_200, "decimation": 1}, 51_200),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else None,
)
@pytest.mark.parametrize("name", ["a.mat", "a.npz"])
def test_the_unit_of_a_rate_among_variables(tmp_path, name, settings, fs):
    savemat(tmp_path / "a.mat", {"x": X, **settings})
    np.savez(tmp_path / "a.npz", x=X, **settings)
    assert rate_or_none(read_recording, tmp_path / name) == fs
