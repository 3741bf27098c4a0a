import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_faultdiag.io import RateTooLowError, Recording, _windows, cut_windows

DATA = np.random.default_rng(0).normal(size=(3, 1050))


def test_windows_are_a_view():
    data = (100 * DATA).astype(np.int16)
    windows = cut_windows(Recording(data, 1000.3, ["x", "y", "z"]), 100, fs=1000)
    assert_array_equal(windows.data[3], data[:, 300:400], strict=True)
    assert np.shares_memory(windows.data, data)
    assert (len(windows.data), windows.findings) == (10, [])


def test_gaps_and_missing_values_are_avoided():
    data = DATA.copy()
    data[1, 250] = np.nan
    gaps = np.array([[50, 1], [720, 500]])
    windows = cut_windows(Recording(data, 100.0, list("xyz"), gaps=gaps), 100)
    starts = [0, 100, 251, 351, 451, 551, 720, 820, 920]
    assert_allclose(windows.times * 100, starts)
    assert_array_equal(windows.data, [data[:, i : i + 100] for i in starts])
    assert [finding.kind for finding in windows.findings] == ["dropped"]


@pytest.mark.parametrize("fs", [48_000, 25_600, 11_800])
def test_resampling_keeps_the_band_and_does_not_alias(monkeypatch, fs):
    monkeypatch.setattr(_windows, "_CHUNK", 5000)
    t = np.arange(fs) / fs
    samples = np.sin(2 * np.pi * 1500 * t) + (fs > 20_000) * np.sin(
        2 * np.pi * 9000 * t
    )
    windows = cut_windows(Recording(samples[None], fs, ["x"]), 1000, fs=12_000).data
    assert len(windows) >= 11
    amplitudes = np.abs(np.fft.rfft(windows[1:-1, 0])) / 500
    assert_allclose(amplitudes, np.eye(501)[[125] * len(amplitudes)], atol=2e-3)


def test_refusals():
    recording = Recording(DATA, 1000.0, list("xyz"), path="a.csv")
    with pytest.raises(RateTooLowError, match=r"a\.csv.*1000 Hz.*2000 Hz"):
        cut_windows(recording, 100, fs=2000)
    with pytest.raises(ValueError, match=r"a\.csv has 1,050 samples.*2,000"):
        cut_windows(recording, 2000)


@pytest.mark.parametrize(
    ("names", "wanted", "rows", "is_noted"),
    [
        ("X Y", "x y", [0, 1], False),
        ("y x", "x y", [1, 0], True),
        ("z x y", "x y", [1, 2], True),
        ("x(mg) y(mg)", "x(g) y(g)", [0, 1], True),
        ("X105_FE X105_DE", "X097_DE X097_FE", [1, 0], True),
        ("0 1", "x y", [0, 1], True),
        ("signal", "Data", [0], True),
        ("x z", "x y", None, None),
        ("a b", "x y", None, None),
        ("0 1", "0", None, None),
        ("x", "x y", None, None),
    ],
)
def test_channels_are_never_silently_mismatched(names, wanted, rows, is_noted):
    recording = Recording(DATA[: len(names.split())], 1.0, names.split())
    if rows is None:
        with pytest.raises(ValueError, match="has the channels"):
            cut_windows(recording, 100, channel_names=wanted.split())
    else:
        windows = cut_windows(recording, 100, channel_names=wanted.split())
        assert_array_equal(windows.data[0], DATA[rows, :100])
        assert bool(windows.findings) == is_noted


def test_each_channel_is_converted_from_its_own_unit():
    recording = Recording(DATA, 1.0, ["x", "y (in/s)", "z"], units=["mg", None, None])
    wanted = {"channel_names": ["z", "y", "x"], "units": ["V", "mm/s", "g"]}
    windows = cut_windows(recording, 100, **wanted)
    assert_allclose(windows.data[0], DATA[::-1, :100] * [[1], [25.4], [1e-3]])
    assert "No unit is stated, so V is assumed." in [
        f.message for f in windows.findings
    ]
