import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.signal import freqz, lfilter

from sklearn_faultdiag import ARSpectrumEnergy
from sklearn_faultdiag.signal import ar_spectrum, burg
from sklearn_faultdiag.signal._ar.lattice import band_shares

N = np.arange(2048)
NOISE = np.random.default_rng(0).normal(size=2048)
RESONANCE = lfilter([1], [1, -1.2, 0.95], NOISE)


def plain_burg(x, order):
    forward = backward = x - x.mean()
    a, variance = np.ones(1), x.var()
    for _ in range(order):
        forward, backward = forward[1:], backward[:-1]
        k = -2 * forward @ backward / (forward @ forward + backward @ backward)
        forward, backward = forward + k * backward, backward + k * forward
        a = np.append(a, 0) + k * np.append(a, 0)[::-1]
        variance *= 1 - k**2
    return a, variance


def integrate_band(a, noise_variance, band, n_bands):
    low, high = np.pi * band / n_bands, np.pi * (band + 1) / n_bands
    peaks = [angle for angle in np.angle(np.roots(a)) if low < angle < high]

    def density(w):
        return (
            noise_variance / np.pi / abs(np.exp(-1j * w * np.arange(len(a))) @ a) ** 2
        )

    return quad(density, low, high, points=peaks, epsabs=0, epsrel=1e-8, limit=500)[0]


def energies(x, **parameters):
    return ARSpectrumEnergy(log=False, **parameters).fit_transform([x])[0]


@given(st.integers(0, 2**32), st.integers(40, 300), st.integers(0, 30))
def test_burg_equals_its_plain_twin(seed, n_times, order):
    x = np.random.default_rng(seed).normal(size=n_times).cumsum()
    a, variance = plain_burg(x, order)
    assert_allclose(burg(x, order).coefficients, a, atol=1e-7)
    assert_allclose(burg(x, order).noise_variance, variance, rtol=1e-7)


def test_burg_agrees_with_statsmodels():
    peer = pytest.importorskip("statsmodels.regression.linear_model")
    a = burg(RESONANCE, 20).coefficients
    assert_allclose(-a[1:], peer.burg(RESONANCE, 20)[0], atol=1e-9)


def test_functions_keep_leading_axes():
    batch = RESONANCE.reshape(2, 4, 256)
    assert_array_equal(burg(batch, 5)[0][1, 2], burg(batch[1, 2], 5)[0])
    assert burg(batch, 5).noise_variance.shape == (2, 4)
    assert_array_equal(ar_spectrum(batch)[1][1, 2], ar_spectrum(batch[1, 2])[1])


@pytest.mark.parametrize("order", [0, 7, 20])
def test_ar_spectrum_is_the_density_of_the_model(order):
    frequencies, density = ar_spectrum(RESONANCE, order, fs=100, n_frequencies=2001)
    a, variance = burg(RESONANCE, order)
    response = freqz(1, a, frequencies, fs=100)[1]
    assert_allclose(density, 2 * variance * abs(response) ** 2 / 100, rtol=1e-9)
    assert_allclose(np.trapezoid(density, frequencies), RESONANCE.var())


@pytest.mark.parametrize(
    ("x", "order", "n_bands"),
    [
        (RESONANCE, 1, 3),
        (RESONANCE, 21, 16),
        (RESONANCE, 64, 7),
        (np.sin(0.7 * N) + 1e-4 * np.sin(2.1 * N) + 1e-5 * NOISE, 20, 16),
        (np.sin(np.pi / 4 * N) + 1e-2 * NOISE, 12, 8),  # On the edge of a band.
    ],
)
def test_energies_are_the_integrals_of_the_spectrum(x, order, n_bands):
    model = burg(x, order)
    expected = [integrate_band(*model, band, n_bands) for band in range(n_bands)]
    assert_allclose(energies(x, order=order, n_bands=n_bands), expected, rtol=1e-6)


@pytest.mark.parametrize("gap", [1e-3, 1e-8, 1e-13])
def test_a_pole_of_any_sharpness_gives_its_closed_form(gap):
    radius = 1 - gap
    edges = np.linspace(0, np.pi, 9)[1:-1]
    above = 2 / np.pi * np.arctan((1 - radius) / (1 + radius) / np.tan(edges / 2))
    expected = -np.diff([1, *above, 0])
    assert_allclose(band_shares(np.array([[-radius]]), 8)[0], expected, rtol=1e-7)


@pytest.mark.parametrize(
    "x",
    [
        np.sin(0.3 * N),
        (-1.0) ** N,
        np.sin(np.pi / 2 * N),
        np.sin(np.pi / 16 * N) > 1e-9,
    ],
    ids=["sine", "alternating", "quarter rate", "square"],
)
def test_clean_signals_give_a_stable_model_and_true_weak_bands(x):
    x = x.astype(float)
    model, values = burg(x, 20), energies(x, order=20, n_bands=61)
    assert abs(np.roots(model.coefficients)).max() < 1
    assert_allclose(values.sum(), x.var())
    # The weak band would be off by whatever the peaks had lost or gained.
    weakest = values.argmin()
    assert_allclose(values[weakest], integrate_band(*model, weakest, 61), rtol=1e-5)


@pytest.mark.parametrize("level", [0.0, 0.1, 1e9])
def test_a_constant_has_no_energy(level):
    x = np.full(100, level)
    assert_array_equal(energies(x), 0)
    assert_array_equal(energies(x, relative=True), 0)
    assert_array_equal(burg(x, 2).coefficients, [1, 0, 0])


def test_a_swept_tone_keeps_its_variance_in_its_bands():
    tones = np.sin(2 * np.pi * np.linspace(0.120, 0.125, 101)[:, None] * N)
    values = ARSpectrumEnergy(n_bands=16, log=False).fit_transform(tones)
    assert (values > 0).all()
    assert_allclose(values.sum(axis=1), tones.var(axis=1))
    assert_allclose(values[:-5, 3], tones[:-5].var(axis=1), rtol=1e-4)


def test_one_band_is_the_variance_and_relative_shares_span_the_modes():
    modes = np.array([[RESONANCE, NOISE]])
    values = ARSpectrumEnergy(n_bands=1, log=False, relative=True).fit_transform(modes)
    assert_allclose(values, modes.var(axis=2) / modes.var(axis=2).sum())


@pytest.mark.parametrize("factor", [2.0**-30, 2.0**30])
@pytest.mark.parametrize("relative", [False, True])
def test_units_only_shift_the_logs_even_of_missing_modes(factor, relative):
    modes = np.array([[RESONANCE, np.sin(0.3 * N), np.zeros(2048)]])
    extract = ARSpectrumEnergy(relative=relative).fit(modes).transform
    shift = 0 if relative else 2 * np.log(factor)
    assert_allclose(extract(modes * factor), extract(modes) + shift, atol=1e-12)


def test_an_offset_changes_nothing(two_tones):
    assert_allclose(energies(two_tones + 9.81), energies(two_tones), rtol=1e-9)


@pytest.mark.parametrize(("criterion", "penalty"), [("aic", 2), ("bic", np.log(2048))])
def test_criteria_pick_the_order_of_the_least_score(criterion, penalty):
    x = lfilter([1, 0.9], [1, -1.2, 0.95], NOISE)
    scores = [2048 * np.log(plain_burg(x, p)[1]) + penalty * p for p in range(41)]
    best = int(np.argmin(scores))
    assert 2 < best < 40
    expected = energies(x, order=best)
    assert_allclose(energies(x, order=criterion, max_order=40), expected, rtol=1e-6)


def test_short_windows_lower_the_order_and_keep_the_width():
    with pytest.warns(UserWarning, match="using order 4"):
        assert_allclose(energies(NOISE[:5]), energies(NOISE[:5], order=4))


@pytest.mark.parametrize(
    "parameters",
    [{"order": 0}, {"order": "best"}, {"n_bands": 2.5}, {"log": 1}, {"max_order": -1}],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=f"{next(iter(parameters))} must be"):
        ARSpectrumEnergy(**parameters).fit([NOISE])


def test_burg_refuses_an_order_as_long_as_the_signal():
    with pytest.raises(ValueError, match="from 0 to 9; got 10"):
        burg(NOISE[:10], 10)


def test_a_missing_mode_lies_120_db_below_the_window():
    x = np.random.default_rng(0).normal(size=256)
    present, missing = ARSpectrumEnergy(4, 1).fit_transform([[x, 0 * x]])[0]
    assert_allclose(10 * (present - missing) / np.log(10), 120, atol=1)
