"""Which lines an inspection finds, and which of two explanations it prefers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal._envelope.defect_lines import Family
from sklearn_faultdiag.signal._lines import defects, families, mains, shaft
from sklearn_faultdiag.signal._lines.analysis import analyse_lines
from sklearn_faultdiag.signal._lines.beats import remove_tones
from sklearn_faultdiag.signal._lines.gear import _mesh_speed
from sklearn_faultdiag.signal._lines.impulsiveness import measure_impulsiveness
from sklearn_faultdiag.signal._lines.spectra import measure_spectra
from sklearn_faultdiag.workflow import inspect_recording
from sklearn_faultdiag.workflow._inspection.excerpt import (
    pick_stretches,
    shorten_for_gaps,
)
from tests.workflow.test_inspection_rules import (
    RATE,
    evidence,
    inspect,
    spectra,
    tones,
)

FS = 16_000
TIME = np.arange(2 * FS) / FS
NOISE, CARRIER = np.random.default_rng(0).normal(size=(2, len(TIME)))


def sine(frequency, time=TIME):
    return np.sin(2 * np.pi * frequency * time)


def tones_of(levels):
    """Make peaks from a dictionary of frequencies and decibels."""
    frequencies, decibels = np.transpose(sorted(levels.items()))
    return tones(*frequencies)._replace(levels=decibels)


def speed_from(levels, hint=30, teeth=None):
    made = spectra()._replace(tones=tones_of(levels))
    return shaft.find_speed([made], hint, [], [None], teeth).frequency


def first_family(x, hint, orders):
    return analyse_lines(x[None, None], FS, hint, orders).channels[0].families[0]


@pytest.mark.parametrize(("far_level", "speed"), [(15, 30), (19, 31.5)])
def test_a_tone_far_from_the_stated_speed_must_be_clearly_higher(far_level, speed):
    assert speed_from({30: 13, 31.5: far_level}) == pytest.approx(speed, abs=0.05)


@pytest.mark.parametrize(("level", "speed"), [(8, 29.3), (15, 30.7)])
def test_a_series_outweighs_one_clear_tone_unless_it_is_near_the_noise(level, speed):
    series = {30.7 * order: level for order in range(1, 7)}
    assert speed_from({29.3: 20} | series) == pytest.approx(speed, abs=0.05)


@pytest.mark.parametrize(("level", "speed"), [(10, 30.54), (16, 30)])
def test_only_a_clear_shaft_line_shows_that_a_defect_slips(level, speed):
    made = spectra(25, 0.3)._replace(tones=tones(30, level=level))
    outer = Family("outer", RATE / 30.54, 1.0)
    found = shaft.find_speed([made], 30, [outer], [None])
    assert found.frequency == pytest.approx(speed, abs=0.1)


def test_a_mesh_is_told_from_its_sidebands_whatever_the_stated_speed():
    for hint in np.linspace(29.95, 30.05, 11):
        found = speed_from({1170: 35, 1200: 40, 1230: 35}, hint, teeth=40)
        assert found == pytest.approx(30, abs=0.01)


def test_only_a_usual_speed_is_guessed():
    for rate, is_guessed in (3, False), (8, True), (47, True), (90, False):
        assert bool(shaft.guess_speed(tones(rate, 2 * rate))) == is_guessed


def test_an_unconfirmed_speed_explains_only_low_orders():
    for order, kind in (7, "synchronous"), (17, "not synchronous"):
        assert families._classify(order * 29, 0.01, 29, False, None, False) == kind


@pytest.mark.parametrize("rate", [13, 710])
def test_slow_and_fast_impacts_are_found_without_a_speed(rate):
    x = NOISE * (1 + 3 * (rate * TIME % 1 < 0.2))
    assert first_family(x, None, {}).frequency == pytest.approx(rate, rel=0.01)


def test_impacts_far_above_the_given_defect_are_found():
    x = NOISE * (1 + 3 * (17.3 * 30 * TIME % 1 < 0.2))
    assert first_family(x, 30, {"outer": 2.6}).order == pytest.approx(17.3, abs=0.05)


@pytest.mark.parametrize("orders", [{}, {"outer": 2.6}])
def test_impacts_are_demodulated_around_their_resonance(orders):
    is_resonance = abs(np.fft.rfftfreq(len(TIME), 1 / FS) - 5000) < 800
    impacts = np.fft.rfft(CARRIER * (4.3 * 30 * TIME % 1 < 0.1))
    x = NOISE + 5 * np.fft.irfft(impacts * is_resonance)
    (channel,) = analyse_lines(x[None, None], FS, 30, orders).channels
    band = channel.spectra.bands[channel.families[0].evidence.band]
    assert band == pytest.approx([4000, 6000], abs=10)


def test_no_band_is_too_narrow_to_hold_the_highest_line():
    bands = measure_spectra(NOISE[None], FS, 2, 30, top=900).bands
    assert np.diff(bands).min() >= 900


def test_a_series_is_listed_before_louder_single_tones():
    single = [1013, 1777, 2391, 2903, 3449, 4111]
    made = tones(*131 * np.arange(1, 5), *single)
    made = made._replace(amplitudes=np.repeat([0.5, 1], [4, 6]))
    found = families.find_families(
        spectra()._replace(tones=made), None, False, None, [], bool
    )
    assert (found[0].frequency, found[0].harmonics) == (
        pytest.approx(131),
        [1, 2, 3, 4],
    )


def test_a_distant_line_is_no_sideband_of_a_defect():
    made = spectra()._replace(impacts=tones(RATE + 4 * 5, RATE + 9 * 5))
    found = families.find_families(made, None, 0, None, [(RATE, 5)], lambda _: False)
    assert [family.frequency for family in found] == pytest.approx([RATE + 9 * 5])


def test_hum_without_its_first_harmonics_must_be_a_long_series():
    for last, is_hum in (5, False), (12, True):
        found = mains.find_mains(tones(*50 * np.arange(3, last + 1)), [], 0.08)
        assert bool(found) == is_hum


def test_a_ball_defect_is_neither_a_narrow_peak_nor_a_wide_rise():
    for width, is_found in (0.03, False), (0.1, True), (0.45, False):
        made = spectra()
        made.ratios[:, abs(np.arange(1500) / 280 - 1) < width] = 4
        assert bool(defects.smeared_ball(made, evidence(), 140)) == is_found


def test_a_notch_removes_a_tone_and_spares_its_neighbour():
    line = tones(1000.25)._replace(resolution=0.5)
    assert remove_tones(sine(1000.25)[None], line).std() < 0.005
    assert remove_tones(sine(1004.5)[None], line).std() > 0.4


def test_a_resonance_is_no_tone_but_close_tones_are_all_found():
    gain = 1 + 30 * np.exp(-(((np.arange(FS + 1) - 6048) / 40) ** 2))
    close = 1000 + 2 * np.arange(5)
    x = np.fft.irfft(np.fft.rfft(NOISE) * gain) + sum(map(sine, close))
    found = measure_spectra(x[None], FS, 1, 30, top=100).tones
    assert found.frequencies == pytest.approx(close, abs=0.1)


def test_one_knock_is_not_impulsive_but_three_are():
    for knocks, is_impulsive in ([3000], False), ([3000, 14_000, 27_000], True):
        x = NOISE.copy()
        x[knocks] = 60
        assert measure_impulsiveness(x[None], FS).is_impulsive == is_impulsive


def test_bursts_in_a_very_narrow_band_are_not_impacts():
    is_inside = abs(np.fft.rfftfreq(len(TIME), 1 / FS) - 5060) < 60
    bursts = np.fft.rfft(CARRIER * (6 * TIME % 1 < 0.1))
    x = np.fft.irfft(np.where(is_inside, 3 * bursts, np.fft.rfft(NOISE)))
    assert not measure_impulsiveness(x[None], FS).is_impulsive


def test_the_mesh_gives_the_drift_of_speed_without_the_gears_runout():
    time = TIME * 2
    speed = 20 + 0.02 * sine(2, time)
    turns = np.cumsum(speed) / (FS / 2)
    x = np.sin(2 * np.pi * 23 * turns + 0.3 * np.sin(2 * np.pi * turns))
    assert abs(_mesh_speed(x, FS / 2, 20, 23) - speed).max() < 0.005


def test_hum_beside_twice_the_speed_is_not_read_as_2x():
    time = TIME[:12_000] * 8
    x = sine(24.1, time) + 0.2 * sine(48.2, time) + sine(50, time) + NOISE[:12_000] / 50
    amplitudes = inspect(x, rpm=1446).readings["x"].shaft_amplitudes
    assert amplitudes[2] / amplitudes[1] == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("change", [0, 0.05])
@pytest.mark.parametrize("gap", [14_400, 16_000, 17_000])
def test_a_defect_in_the_shorter_part_of_a_broken_recording_is_found(gap, change):
    rpm = 1800 * np.linspace(1, 1 + change, 20_000)
    x = NOISE[:20_000].copy()
    x[gap:] *= 1 + 4 * (3.58 * np.cumsum(rpm)[gap:] / 60 / 2000 % 1 < 0.2)
    x[gap : gap + 10] = np.nan
    found = inspect(x, rpm, fault_orders={"outer": 3.58})
    assert [line["defect"] for line in found.defect_lines] == ["outer"]


def test_the_velocity_includes_the_shorter_part_of_a_broken_recording():
    x = np.sqrt(2) * sine(30, TIME[:7000] * 8) * np.repeat([1, 10], [4000, 3000])
    x[4000] = np.nan
    found = inspect_recording(Recording(x[None], 2000.0, ["x"], units=["mm/s"]))
    expected = np.sqrt(np.nanmean(x**2))
    assert found.readings["x"].velocity_rms == pytest.approx(expected, rel=0.01)


@given(st.integers(1, 10**7), st.integers(40, 10**6))
def test_an_unbroken_recording_keeps_its_window(n_times, wanted):
    assert shorten_for_gaps(np.array([[0, n_times]]), wanted) == wanted


def test_a_scrap_after_a_gap_does_not_shorten_the_window():
    assert shorten_for_gaps(np.array([[0, 90_000], [90_010, 93_500]]), 9000) == 9000


def test_many_channels_get_fewer_windows_so_that_memory_is_bounded():
    runs, window = np.array([[0, 10**8]]), 200_000
    assert len(pick_stretches(runs, window, 1)) > 10
    assert 8 * len(pick_stretches(runs, window, 8)) * window * 8 < 50e6  # Bytes.
