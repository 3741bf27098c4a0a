import math

import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sklearn_faultdiag import MultiDomainFeatures
from sklearn_faultdiag.signal._sums import binary_log, upper_angle


def features(x, **parameters):
    extractor = MultiDomainFeatures(**parameters)
    values = extractor.fit_transform(np.asarray(x)[None])[0]
    return dict(zip(extractor.get_feature_names_out(), values, strict=True))


def plain_features(x, fs, wavelet, level):
    n, peak, rms = len(x), abs(x).max(), np.sqrt(np.mean(x**2))
    spectrum, f = np.fft.rfft(x - x.mean())[1:], np.fft.rfftfreq(n, 1 / fs)[1:]
    is_nyquist = 2 * np.arange(1, len(f) + 1) == n
    amplitude = abs(spectrum) * np.where(is_nyquist, 1, 2) / n
    power, phase = amplitude**2, np.angle(spectrum[~is_nyquist])
    centroid, mean_square = (
        np.average(f, weights=power),
        np.average(f**2, weights=power),
    )
    variance = mean_square - centroid**2

    padded = np.pad(x - x.mean(), (0, -n % 2**level))
    tree = pywt.WaveletPacket(padded, wavelet, "periodization", level)
    squares = np.array([node.data**2 for node in tree.get_level(level, "freq")])
    energies = squares.sum(axis=1)
    energies[0] += n * x.mean() ** 2
    return np.hstack(
        [
            [peak, x.mean(), rms, x.var(), x.std(), stats.moment(x, 4), peak / rms],
            [stats.kurtosis(x, fisher=False), peak / abs(x).mean()],
            [peak / np.sqrt(abs(x)).mean() ** 2, rms / abs(x).mean()],
            [centroid, mean_square, variance, mean_square**0.5, variance**0.5],
            [amplitude.mean(), np.average(f, weights=amplitude), centroid],
            [amplitude.max(), phase.mean(), power.sum(), power.mean(), variance**0.5],
            [mean_square**0.5, amplitude.std(), phase.max(), np.ptp(phase)],
            f[amplitude.argmax()],
            energies,
            stats.entropy(squares, base=2, axis=1),
        ]
    )


@given(
    st.integers(0, 2**32),
    st.integers(32, 700),
    st.sampled_from(["db5", "haar", "db2", "sym8", "coif5", "bior3.5"]),
    st.integers(1, 4),
)
def test_all_columns_equal_their_plain_twin(seed, n_times, wavelet, level):
    x = np.random.default_rng(seed).standard_t(5, size=n_times) + 1
    ours = features(x, fs=50, wavelet=wavelet, level=level)
    expected = plain_features(x, 50, wavelet, level)
    assert_allclose(list(ours.values()), expected, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("level", [1, 3])
def test_haar_packets_of_a_known_signal(level):
    # All the energy is at the Nyquist frequency, in equal coefficients.
    x = np.resize([1.0, -1.0], 64)
    values = list(features(x, domains="wavelet", wavelet="haar", level=level).values())
    energies, entropies = np.reshape(values, (2, -1))
    top = np.arange(2**level) == 2**level - 1
    assert_allclose(energies, 64 * top, atol=1e-12)
    assert_allclose(entropies, (6 - level) * top, atol=1e-12)


def test_elementary_functions_match_the_library():
    rng = np.random.default_rng(0)
    for angle in np.linspace(0, np.pi, 401):
        radius = 10 ** rng.uniform(-60, 60)
        y, x = radius * abs(math.sin(angle)), radius * math.cos(angle)
        assert upper_angle(y, x) == pytest.approx(math.atan2(y, x), abs=2e-15)
        assert binary_log(radius) == pytest.approx(
            math.log2(radius), rel=2e-15, abs=2e-15
        )


@pytest.mark.parametrize("n_times", [64, 1280, 2000, 2001])
def test_columns_scale_by_their_power_of_fs(n_times):
    x = np.random.default_rng(0).normal(size=n_times)
    single, double = features(x, fs=100), features(x, fs=200)
    assert list(single) == list(features(x[:64])) and len(single) == 45
    for name, value in single.items():
        power = int(name.endswith(("frequency", "centroid")))
        if name in ("time_mean_square_frequency", "time_frequency_variance"):
            power = 2
        assert double[name] == pytest.approx(value * 2**power), name


def test_a_whole_cycle_sine_gives_the_known_answers():
    values = features(3 * np.sin(2 * np.pi * np.arange(256) / 8), fs=800)
    expected = {
        "time_crest_factor": 2**0.5,
        "time_kurtosis": 1.5,
        "time_centroid_frequency": 100,
        "time_rms_frequency": 100,
        "spectrum_amplitude_centroid": 100,
        "spectrum_power_centroid": 100,
        "spectrum_peak_frequency": 100,
        "spectrum_max_amplitude": 3,
        "spectrum_mean_phase": -np.pi / 2,
        "spectrum_phase_range": 0,
    }
    assert {name: values[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("n_times", [2000, 2001])
@pytest.mark.parametrize("band", range(8))
def test_a_tone_peaks_in_its_band_and_no_energy_is_lost(band, n_times):
    x = np.sin(np.pi * (band + 0.5) / 8 * np.arange(n_times)) + 0.1
    energies = np.array(list(features(x, domains="wavelet").values())[:8])
    assert energies.argmax() == band
    assert_allclose(energies.sum(), x @ x)


@pytest.mark.parametrize("clean", [False, True])
def test_an_offset_leaves_the_spectral_columns_alone(two_tones, clean):
    x = -np.cos(2 * np.pi * np.arange(256) / 8) if clean else two_tones
    plain, offset = features(x), features(x + 9.81)
    for name in list(plain)[11:]:
        if name != "wavelet_energy0":
            assert offset[name] == pytest.approx(plain[name], abs=1e-9), name


@pytest.mark.parametrize("exponent", [-30, 30])
def test_columns_scale_exactly_by_a_power_of_the_level(two_tones, exponent):
    plain = np.array(list(features(two_tones).values()))
    scaled = np.array(list(features(two_tones * 2.0**exponent).values()))
    powers = [1, 1, 1, 2, 1, 4] + [0] * 10 + [1, 0, 0, 1, 0, 2, 2, 0, 0, 1, 0, 0, 0]
    powers += [2] * 8 + [0] * 8
    assert_allclose(scaled, plain * 2.0 ** (exponent * np.array(powers)), rtol=1e-14)


@pytest.mark.parametrize(("level", "n_times"), [(300, 256), (30_000, 40_000)])
def test_int16_does_not_overflow(level, n_times):
    x = np.resize(np.array([level, -level], dtype=np.int16), n_times)
    assert features(x)["time_rms"] == level


def test_a_constant_has_no_spectrum():
    values = features(np.full(100, 0.1))
    assert values["time_kurtosis"] == values["time_variance"] == 0
    assert_array_equal(list(values.values())[11:29], 0)
    assert_array_equal(list(features(np.zeros(100)).values()), 0)


@pytest.mark.parametrize(
    ("domains", "columns"),
    [
        ("time", np.r_[:16]),
        (["frequency"], np.r_[16:29]),
        (("wavelet", "time"), np.r_[:16, 29:45]),
    ],
)
def test_domains_select_columns(two_tones, domains, columns):
    everything = list(features(two_tones).items())
    expected = [everything[column] for column in columns]
    assert list(features(two_tones, domains=domains).items()) == expected


def test_short_windows_warn_and_keep_the_width():
    with pytest.warns(UserWarning, match="too short for level 3"):
        values = features([1.0, 3.0, 2.0])
    assert sum(values[f"wavelet_energy{band}"] for band in range(8)) == pytest.approx(
        14
    )


@pytest.mark.parametrize(
    "parameters",
    [
        {"fs": 0},
        {"domains": ()},
        {"domains": ["freq"]},
        {"wavelet": "morl"},
        {"level": 0},
    ],
)
def test_bad_parameters_are_named(two_tones, parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
        features(two_tones, **parameters)
