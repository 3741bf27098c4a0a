import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import resample_poly

from sklearn_faultdiag.signal import resample, segment

RATES = [
    (48_000, 12_000),
    (12_000, 20_000),
    (51_200, 12_000),
    (44_100, 48_000),
    (12_000, 12_000.37),
    (25_599.9997, 1000 * np.pi),
    (100_000, 97),
]


def test_fifty_samples_give_five_windows():
    windows, groups, offsets = segment(np.arange(50), 16, 8)
    assert offsets.tolist() == [0, 8, 16, 24, 32]
    assert groups.tolist() == [0] * 5
    assert_array_equal(windows, offsets[:, np.newaxis] + np.arange(16))


@given(
    extra=st.lists(st.integers(0, 40), min_size=1, max_size=4),
    channels=st.sampled_from([(), (1,), (3,)]),
    window=st.integers(1, 12),
    step=st.integers(1, 15),
)
def test_segment_equals_slicing(extra, channels, window, step):
    rng = np.random.default_rng(0)
    recordings = [rng.normal(size=(window + n, *channels)).T for n in extra]
    expected = [
        (x[..., start : start + window], group, start)
        for group, x in enumerate(recordings)
        for start in range(0, x.shape[-1] - window + 1, step)
    ]
    columns = zip(*expected, strict=True)
    for got, column in zip(segment(recordings, window, step), columns, strict=True):
        assert_array_equal(got, column)


@pytest.mark.parametrize("shape", [(100,), (2, 100)])
def test_one_recording_is_a_read_only_view(shape, tmp_path):
    x = np.memmap(tmp_path / "samples", np.int16, "w+", shape=shape)
    for recordings in x, [x]:
        windows = segment(recordings, 20, 5).windows
        assert windows.shape == (17, *shape[:-1], 20)
        assert windows.dtype == np.int16
        assert np.shares_memory(windows, x)
        assert not windows.flags.writeable


def test_lists_and_stacks():
    assert segment([1, 2, 3, 4], 2).windows.tolist() == [[1, 2], [3, 4]]
    assert segment([[1, 2], [3, 4.5, 5]], 2).windows.tolist() == [[1, 2], [3, 4.5]]
    assert segment(np.ones((3, 2, 8)), 8).groups.tolist() == [0, 1, 2]
    ragged = np.array([np.ones(4), np.ones(2)], dtype=object)
    assert segment(ragged, 2).groups.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([np.ones(20), np.ones(5)], 8), r"Recording 1 has shape \(5,\), shorter"),
        ((np.ones((100, 2)), 8), "transpose"),
        (([np.ones((2, 9)), np.ones((3, 9))], 8), "same channels"),
        (([], 8), "not be empty"),
        ((3.0, 1), "must have shape"),
        ((np.ones(9, complex), 8), "real numbers"),
        ((np.ones(9), 0), "window must be an integer"),
        ((np.ones(9), 4, 0.5), "step must be an integer"),
        (([np.ones(200_000)] * 2, 100_000, 1), "limit"),
    ],
)
def test_segment_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        segment(*arguments)


def tone(frequency, fs, n_times):
    return np.sin(2 * np.pi * frequency * np.arange(n_times) / fs + 1)


@pytest.mark.parametrize(("fs", "new_fs"), RATES)
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_tone_keeps_its_level_and_phase(fs, new_fs, share):
    frequency = share * min(fs, new_fs) / 2
    y = resample(tone(frequency, fs, 150_000), fs, new_fs)
    assert_allclose(y[50:-50], tone(frequency, new_fs, len(y))[50:-50], atol=1e-3)


@pytest.mark.parametrize(("fs", "new_fs"), [(a, b) for a, b in RATES if a > 2 * b])
def test_a_tone_above_the_new_band_is_70_db_down(fs, new_fs):
    for share in 1.1, 1.12, 1.5, 2.3:
        y = resample(tone(share * new_fs / 2, fs, 150_000), fs, new_fs)
        assert np.abs(y[30:-30]).max() < 10 ** (-70 / 20)


@pytest.mark.parametrize(("up", "down"), [(1, 4), (5, 3), (15, 64), (3, 1)])
def test_resample_equals_scipy_given_the_same_filter(up, down):
    x = np.random.default_rng(0).normal(size=(2, 3001))
    half = 24 * max(up, down)
    taps = np.sinc(np.arange(-half, half + 1) / max(up, down))
    taps *= np.kaiser(len(taps), 7)
    expected = resample_poly(x, up, down, -1, taps / taps.sum(), padtype="reflect")
    assert_allclose(resample(x, down, up), expected, atol=1e-3)


@given(
    n_times=st.integers(1, 200),
    fs=st.integers(1, 300),
    new_fs=st.integers(1, 300),
)
def test_length_is_exact_and_an_offset_survives(n_times, fs, new_fs):
    y = resample(np.full((2, 1, n_times), 9.81), fs, new_fs)
    assert y.shape == (2, 1, -(-n_times * new_fs // fs))
    assert_allclose(y, 9.81, rtol=1e-12)


@pytest.mark.parametrize("shape", [(1,), (5,), (40, 1000), (2, 70_001)])
@pytest.mark.parametrize(("fs", "new_fs"), [(4, 1), (3, 5), (160, 147), (1, 50)])
def test_a_simple_ratio_and_its_awkward_neighbour_agree(shape, fs, new_fs):
    x = np.random.default_rng(0).normal(size=shape)
    assert_allclose(
        resample(x, fs * (1 + 1e-12), new_fs), resample(x, fs, new_fs), atol=5e-4
    )


def test_rows_are_independent_and_integers_do_not_overflow():
    x = np.random.default_rng(0).integers(-30_000, 30_000, (3, 500), dtype=np.int16)
    rows = [resample(row.astype(float), 7, 3) for row in x]
    assert_array_equal(resample(x, 7, 3), rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], 2, 1), r"x\[1\] is NaN"),
        (([1, 2], 0, 1), "fs must be"),
        (([1, 2], 1, np.inf), "new_fs must be"),
        (([1, 2], 1e-4, 12_000), "within a factor"),
        ((np.ones(100_000), 1, 50_000), "limit"),
    ],
)
def test_resample_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        resample(*arguments)
