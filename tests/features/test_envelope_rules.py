"""What each setting of envelope analysis is for, on spectra of a known shape."""

import numpy as np
import pytest

from sklearn_faultdiag.signal import kurtosis_band
from sklearn_faultdiag.signal._envelope.bands import whiten
from sklearn_faultdiag.signal._envelope.defect_lines import _measure_family
from sklearn_faultdiag.signal._envelope.masking import (
    mask_defect_lines,
    mask_shaft_harmonics,
)
from sklearn_faultdiag.signal._envelope.power import envelope_power
from sklearn_faultdiag.signal._envelope.settings import DEFAULT_SETTINGS
from tests.features.test_envelope import FS, ORDERS, SPEED, levels

BINS = np.arange(2100) / 2  # Where the points of an envelope spectrum lie.
SHARES = np.arange(4096) / 4096  # The time, as a share of a segment.


def random_phases(count):
    return np.exp(2j * np.pi * np.random.default_rng(0).random(count))


def with_impacts(n_bins, *impacts):
    """Make white noise in which each (first bin, last bin, time) is one impact."""
    spectrum = random_phases(n_bins + 1)
    for start, stop, share in impacts:
        spectrum[start:stop] = np.exp(-2j * np.pi * share * np.arange(start, stop))
    return np.fft.irfft(spectrum)


def envelope_of(modulation, turns=10):
    """Give the envelope spectrum of a modulated tone, and its floor."""
    x = (1 + modulation) * np.cos(2 * np.pi * 1024 * SHARES)
    _, recorded = envelope_power(x[None], (0, 0.5), 400, turns, DEFAULT_SETTINGS)
    return recorded.power[0], recorded.noise[0]


def modulated_noise(rates, depth, seconds):
    time = np.arange(seconds * FS) / FS
    modulation = sum(np.cos(2 * np.pi * rate * time + rate**2) for rate in rates)
    return np.random.default_rng(0).normal(size=len(time)) * (1 + depth * modulation)


def test_whitening_flattens_a_resonance_but_not_a_cluster_of_lines():
    for stop, is_flattened in (3140, True), (3045, False):
        spectrum = np.ones(6400, complex)
        spectrum[3003:stop] = 10
        height = abs(whiten(spectrum, DEFAULT_SETTINGS)[3025])
        assert (height < 1.5) == is_flattened


def test_whitening_compresses_tones_but_not_the_peaks_of_noise():
    spectrum = np.ones(6400, complex)
    spectrum[[1000, 2000]] = 1.7, 5
    peak, tone = abs(whiten(spectrum, DEFAULT_SETTINGS)[[1000, 2000]])
    assert peak == pytest.approx(1.7)
    assert tone < 4


@pytest.mark.parametrize(
    ("n_bins", "start", "stop", "share"),
    [(8192, 4200, 4328, 1 / 16), (128, 64, 80, 1 / 4)],
)
def test_the_kurtosis_band_is_narrow_only_with_enough_bins(n_bins, start, stop, share):
    low, high = kurtosis_band(with_impacts(n_bins, (start, stop, 0.5)), 2 * n_bins)
    assert low <= start < stop <= high
    assert high - low == pytest.approx(share * n_bins, abs=1)


def test_an_impact_near_the_start_counts_but_the_jump_at_the_start_does_not():
    x = with_impacts(512, (128, 160, 0), (320, 346, 1 / 16))
    low, high = kurtosis_band(x, 1024)
    assert low <= 320 < 346 <= high <= low + 65


def test_a_burst_early_in_a_window_counts_as_much_as_one_in_the_middle():
    early, middle = (
        envelope_of(0.5 * (abs(SHARES - at) < 0.05) * np.sin(200 * np.pi * SHARES))[0]
        for at in (0.17, 0.5)
    )
    assert early.max() == pytest.approx(middle.max(), rel=0.1)


def test_a_line_does_not_leak_far():
    power, _ = envelope_of(0.5 * np.sin(2 * np.pi * 100.5 * SHARES))
    distances = abs(BINS[: len(power)] - 100.5)
    assert power[distances > 9].max() < 1e-4 * power.max()


@pytest.mark.parametrize(
    ("turns", "start", "stop", "is_floor"),
    [
        (10, 64, 80, False),
        (10, 48, 96, True),
        (60, 144, 190, False),
        (60, 120, 240, True),
    ],
)
def test_the_floor_follows_a_wide_rise_and_passes_under_sidebands(
    turns, start, stop, is_floor
):
    spectrum = random_phases(2049) * (np.arange(2049) < 900)
    spectrum[start:stop] *= 10
    power, floor = envelope_of(np.fft.irfft(spectrum), turns)
    inside = slice(2 * start, 2 * stop)
    assert (np.median(power[inside] / floor[inside]) < 5) == is_floor


@pytest.mark.parametrize(("height", "rate"), [(3, 500), (8, 510)])
def test_a_line_that_needs_much_slip_must_be_clearly_higher(height, rate):
    power = np.zeros((1, len(BINS)))
    power[0, np.searchsorted(BINS, [500, 510])] = 100, 100 * height
    weights = DEFAULT_SETTINGS.half_weight_slip, DEFAULT_SETTINGS.min_weight
    found = _measure_family(
        power, power * 0 + 1, 500.0, 29.0, 0.02, *weights, np.empty(3)
    )
    assert found == pytest.approx(rate, abs=0.5)


def test_leaving_out_unlikely_rates_hardly_changes_the_score_of_noise():
    errors, slip = [], DEFAULT_SETTINGS.half_weight_slip
    for power in np.random.default_rng(0).exponential(size=(20, 7, 900)):
        exact, found = np.empty((2, 9))
        for least, out in (0.0, exact), (DEFAULT_SETTINGS.min_weight, found):
            _measure_family(power, power * 0 + 1, 101.3, 29.0, 0.02, slip, least, out)
        errors.append(found[0] - exact[0])
    assert np.mean(errors) < 0.3  # Decibels.


def shaft_series(turns):
    distances = BINS[:, None] - turns * np.arange(1, 21)
    return 1000 * (np.sinc(distances) ** 2).sum(axis=1)[None]


def over_shaft_mask(power):
    floor = mask_shaft_harmonics(power, np.ones_like(power), 50, DEFAULT_SETTINGS)
    return (power / floor)[0]


def test_shaft_harmonics_are_masked_only_near_the_speed():
    for error, is_masked in (0.004, True), (0.012, False):
        ratios = over_shaft_mask(shaft_series(50 * (1 + error)))
        assert (ratios[abs(BINS - 800 * (1 + error)) < 0.6].max() < 3) == is_masked


def test_a_shaft_harmonic_masks_its_side_lobes_but_not_the_next_line():
    power = shaft_series(50)
    assert over_shaft_mask(power)[abs(BINS - 500) < 2].max() < 2
    power[0, BINS == 502] = 100
    assert over_shaft_mask(power)[BINS == 502] > 10


def test_a_defect_masks_its_broad_line_but_not_the_next_one():
    power = 1000 * np.exp(-((BINS[None] - 300) ** 2) / 2)
    power[0, BINS == 303] = 100
    floor = np.ones_like(power)
    mask_defect_lines(power, floor, 300, 0.0, 0, DEFAULT_SETTINGS)
    assert (power / floor)[0, abs(BINS - 300) <= 2].max() < 2
    assert (power / floor)[0, BINS == 303] > 10


def test_a_comb_rests_on_the_higher_harmonics_of_the_cage_too():
    x = modulated_noise(ORDERS["cage"] * SPEED * np.arange(9, 22), 0.12, 1)
    assert levels(x)["cage_comb_unwhitened"] > 7


def test_only_the_first_two_harmonics_of_a_ball_have_humps():
    names = [name for name in levels(modulated_noise([], 0, 1)) if "hump" in name]
    assert names == ["ball_hump1", "ball_hump2"]


@pytest.mark.parametrize(
    ("orders", "speed"),
    [
        ({"outer": 3.58}, SPEED),
        ({"outer": 3.58, "cage": 0.4}, SPEED),
        ({"outer": 3.58}, 200),
    ],
)
def test_slight_modulation_scores_no_higher_in_a_long_window(orders, speed):
    x = modulated_noise(3.58 * speed * np.arange(1, 5), 0.1, 5)
    short, long = (
        levels(part, orders, speed=speed)["outer_score"]
        for part in (x[: max(2048, int(24 * FS / speed))], x)
    )
    assert long < short + 2


@pytest.mark.parametrize(
    ("order", "other", "speed"),
    [(3.58, 3.42, SPEED), (0.1, 0.117, SPEED), (3.58, 3.555, 600)],
)
def test_a_long_window_tells_a_defect_from_a_rate_beside_it(order, other, speed):
    own, foreign = (
        levels(
            modulated_noise([rate * speed], 0.5, 4),
            {"outer": order},
            speed=speed,
            n_harmonics=1,
            slip=0.001,
        )["outer_score"]
        for rate in (order, other)
    )
    assert own > foreign + 10
