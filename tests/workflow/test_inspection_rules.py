"""Each rule of an inspection, on made-up spectra just either side of its limit."""

import numpy as np
import pytest
from scipy.stats import expon

from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal._envelope.defect_lines import Family
from sklearn_faultdiag.signal._lines import defects, families, mains, peaks, shaft
from sklearn_faultdiag.signal._lines.gear import GearIndicators
from sklearn_faultdiag.signal._lines.impulsiveness import (
    Impulsiveness,
    measure_impulsiveness,
)
from sklearn_faultdiag.signal._lines.rotor import rotor_pattern
from sklearn_faultdiag.signal._lines.spectra import Spectra
from sklearn_faultdiag.signal._order.speed import Path
from sklearn_faultdiag.signal._order.variation import _changes
from sklearn_faultdiag.workflow import inspect_recording
from sklearn_faultdiag.workflow._inspection import conclusions, coverage, excerpt
from sklearn_faultdiag.workflow._inspection.channel import ChannelReading, Impacts
from sklearn_faultdiag.workflow._inspection.speed import Speed

SPEED = Speed(1800, "shaft lines", 1800, None)
STEP, RATE = 0.5, 107.0


def tones(*frequencies, level=30.0):
    ones = np.ones(len(frequencies))
    return peaks.Peaks(np.array(frequencies, float), level * ones, ones, 0.1)


def spectra(score=3.0, depth=0.0, n_segments=12, n_present=None):
    """Four harmonics of `RATE` over a flat floor."""
    ratios, depths = np.ones((n_segments, 1, 1500)), np.zeros((n_segments, 2, 1500))
    points = (RATE / STEP * np.arange(1, 5)).astype(int)
    ratios[:n_present, :, points] = 10 ** (score / 10) - 1
    depths[..., points] = depth**2 / 3
    bands = np.array([[0, 6000.0]])
    return Spectra(
        None, tones(), None, ratios, ratios.mean(axis=0), depths, bands, STEP, tones()
    )


def evidence(*args, **kwargs):
    made = spectra(*args, **kwargs)
    return defects.measure_family(made, np.ones((1, 1500)), RATE, 0.001, 1000)


def impacts(score, depth, strength=None):
    return Impacts(RATE, score, strength, None, (0, 1), None, depth, True, False)


def judge(orders=None, n_turns=72, **fields):
    readings = {"x": ChannelReading(envelope_levels=[], n_turns=n_turns, **fields)}
    obstacles = coverage.check_coverage(
        readings, SPEED, 12e3, orders or {}, []
    ).obstacles
    found = conclusions.conclude(readings, SPEED)
    return (found or [coverage.explain_no_finding(readings, SPEED, obstacles)])[0]


def test_lines_are_graded_by_height_and_depth():
    for score, depth, strength in [
        (8, 0.3, None),
        (10, 0.07, "faint"),
        (10, 0.10, "possible"),
        (15, 0.30, "possible"),
        (17, 0.06, "strong"),
        (18, 0.04, "faint"),
        (21, 0.01, "strong"),
    ]:
        assert evidence(score, depth).strength == strength


def test_a_long_recording_resolves_lower_lines_from_noise():
    assert evidence(7).is_significant
    assert not evidence(5).is_significant
    assert not evidence(7, n_segments=1).is_significant


def test_only_a_clear_contrast_makes_a_defect_intermittent():
    for low, count in (2.0, 2), (7.0, 4):
        assert defects._present_segments(np.array([11, 11, low, low])).sum() == count


def test_a_defect_may_slip_a_little():
    for slip, strength in (0.015, "strong"), (0.04, None):
        outer = Family("outer", RATE / 30 * (1 + slip), 1.0)
        found = defects.measure_defects(spectra(25, 0.3), [outer], 30, True, None, 0)
        assert found["outer"].strength == strength


def test_a_broad_peak_is_a_ball_defect_unless_it_is_the_skirt_of_a_line():
    for height, line, is_found in (3, 12, True), (1.5, 12, False), (3, 30, False):
        made = spectra()._replace(impacts=tones(150, level=line))
        made.ratios[:, 255:305] = height
        assert bool(defects.smeared_ball(made, evidence(), 140)) == is_found


def test_weak_lines_name_a_defect_only_without_a_rival():
    for score, rival, text in [
        (10, {}, "inner race"),
        (10, {"outer": impacts(7, 0.03)}, "cannot be named"),
        (14, {"outer": impacts(7, 0.03)}, "inner race"),
    ]:
        found = judge(defects={"inner": impacts(score, 0.1, "possible")} | rival)
        assert (found.condition, text in found.text) == ("alert", True)


def test_faint_lines_add_up():
    for depth, condition in (0.05, "no fault found"), (0.07, "not judged"):
        faint = dict.fromkeys(["inner", "outer"], impacts(7, depth))
        assert judge(defects=faint).condition == condition
    assert (
        judge(defects={"inner": impacts(18, 0.03, "faint")}).condition == "not judged"
    )


def test_impulses_are_graded():
    for kurtosis, spectral, cage_depth, condition in [
        (5, 1.5, 0.3, "no fault found"),
        (7, 1.5, 0.0, "not judged"),
        (3, 2.5, 0.0, "not judged"),
        (8, 20, 0.12, "not judged"),
        (8, 20, 0.20, "alert"),
        (20, 3, 0.0, "not judged"),
        (10, 5, 0.0, "alert"),
    ]:
        found = judge(
            impulsiveness=Impulsiveness(kurtosis, spectral, (0, 1)),
            defects={"cage": impacts(8, cage_depth)},
        )
        assert found.condition == condition


def test_impulses_are_found_in_their_band_under_louder_noise():
    noise, bursts = np.random.default_rng(0).normal(size=(2, 1, 16_384))
    plain = measure_impulsiveness(noise, 8000)
    assert abs(plain.kurtosis - 3) < 0.2
    assert 0 < plain.spectral_kurtosis < 0.5
    low = np.fft.rfftfreq(16_384, 1 / 8000) < 3000
    bursts *= np.arange(16_384) % 500 < 25
    mixed = np.fft.irfft(np.where(low, 10 * np.fft.rfft(noise), np.fft.rfft(bursts)))
    found = measure_impulsiveness(mixed, 8000)
    assert found.kurtosis < 3.3
    assert found.is_impulsive
    assert found.band[0] >= 2900


def test_a_short_recording_is_not_judged():
    assert judge(n_turns=15).condition == "not judged"
    assert judge(n_turns=30).condition == "no fault found"


def test_hum_covers_only_a_defect_at_its_own_rate():
    hum = families.HarmonicFamily("envelope", 120, 4.0, [1], 30, "electrical")
    for order, condition in (4.012, "not judged"), (4.04, "no fault found"):
        assert judge({"ball": order}, families=[(hum, None)]).condition == condition


def test_gear_limits():
    for ratio, fm4, is_alert in (0.8, 4, False), (1.2, 4, True), (0.8, 5, True):
        found = judge(gear=GearIndicators(600, 1, ratio, fm4))
        assert (found.condition == "alert") == is_alert


def test_rotor_patterns():
    assert rotor_pattern({1: 1, 2: 0.4}) == "imbalance"
    assert rotor_pattern({1: 1, 2: 0.6}) == "misalignment"
    assert rotor_pattern({1: 1, 3: 0.3, 4: 0.3, 5: 0.3}) == "looseness"
    assert rotor_pattern({1: 1, 3: 0.3, 4: 0.3, 5: 0.15}) == "imbalance"


def test_what_counts_as_the_mains():
    assert mains.is_mains_multiple(50.08, 0.01)
    assert not mains.is_mains_multiple(49.8, 0.01)
    for share, numbers, is_hum in [
        (1.024, [1, 3, 5], True),
        (1.024, [1, 3], False),
        (1.06, [1, 3, 5], False),
    ]:
        found = mains.find_mains(tones(*(50 * share * np.array(numbers))), [], 0.08)
        assert bool(found) == is_hum


def test_what_counts_as_synchronous():
    for order, kind in (7.01, "synchronous"), (7.03, "not synchronous"):
        assert families._classify(order * 29, 0.01, 29, True, None, False) == kind


def test_a_line_may_wander_a_little():
    assert tones(1000).levels_at(1000.7) > 0
    assert tones(1000).levels_at(1002) == 0


def test_a_ripple_is_no_peak():
    for height, count in (3, 0), (6, 1):
        ratio = np.array([1, 1, 1, 1, height, 1, 1.0])
        assert len(peaks.find_peaks(ratio, ratio, 1.5, 1.0).levels) == count


def test_the_speed_is_sought_within_six_percent_and_needs_a_clear_line():
    for speed, level, is_found in (31.5, 25, True), (31.5, 15, False), (33, 25, False):
        made = spectra()._replace(tones=tones(speed, level=level))
        assert bool(shaft.find_speed([made], 30, [], [None]).n_lines) == is_found


def test_a_steady_tone_keeps_its_power_in_every_window():
    for share, is_steady in (0.2, False), (0.5, True):
        made = spectra()._replace(tones=tones(30), steadiness=np.array([share]))
        assert shaft.is_steady(made, 30) == is_steady


def test_a_change_of_speed_must_be_clear():
    for spread, found, steady, changes in [
        (0.03, 2.0, 1.0, True),
        (0.01, 2.0, 1.0, False),
        (0.03, 1.0, 0.1, False),
        (0.03, 2.0, 1.8, False),
    ]:
        path = Path(30 * np.linspace(1, 1 + spread, 50), found, np.array([steady]))
        assert _changes([path]) == changes


def test_a_small_difference_does_not_contradict_the_file():
    assert not Speed(1790, "shaft lines", 1800, 1800).contradicts_file
    assert Speed(1770, "shaft lines", 1800, 1800).contradicts_file


def test_noise_passes_its_limit_once_in_ten_thousand_tries():
    # The floor that a power is divided by may be estimated 30% too low.
    assert expon.sf(peaks.noise_limit(1, 50) / 1.3) * 50 == pytest.approx(1e-4)


def test_a_velocity_without_a_class():
    for velocity, condition in (2, "no fault found"), (5, "not judged"), (8, "alert"):
        assert judge(velocity_rms=velocity).condition == condition


def test_a_tone_far_under_the_loudest_is_not_listed():
    made = tones(1013, 1777, 2391)._replace(amplitudes=np.array([1, 0.2, 0.05]))
    found = families.find_families(
        spectra()._replace(tones=made), None, 0, None, [], bool
    )
    assert [round(family.frequency) for family in found] == [1013, 1777]


def test_a_defect_explains_its_sidebands_but_not_its_neighbours():
    made = spectra()._replace(impacts=tones(RATE + 4 * 29 + 0.5, 2 * RATE + 1.8))
    found = families.find_families(made, None, 0, None, [(RATE, 29)], lambda _: False)
    assert [round(family.frequency) for family in found] == [216]


def test_envelope_lines_next_to_zero_hertz_are_changes_of_level():
    for frequency, count in (0.4, 0), (1.0, 1):
        made = spectra()._replace(impacts=tones(frequency))
        assert (
            len(families.find_families(made, None, 0, None, [], lambda _: False))
            == count
        )


def test_only_low_harmonics_of_hum_are_electrical():
    for harmonic, kind in (23, "electrical"), (71, "unclassified"):
        assert families._classify(50 * harmonic, 0.1, None, False, 50, False) == kind


def test_hum_masks_only_the_bands_that_it_dominates():
    for others, is_masked in ([1717], True), (1717 + 13 * np.arange(8), False):
        made = spectra()._replace(tones=tones(1000, 1050, *others))
        assert mains.bands_with_hum(made, 50).tolist() == [is_masked]


def test_a_long_recording_is_sampled():
    runs = np.array([[0, 100_000]])
    assert len(excerpt.pick_stretches(runs, 10_000, 1)) == 1
    assert len(excerpt.pick_stretches(runs, 4000, 1)) == 16


def inspect(x, trace=None, **facts):
    made = Recording(x[None], 2000.0, ["x"], speed_trace=trace)
    return inspect_recording(made, **facts)


def test_the_noise_of_a_converter_is_a_stopped_machine():
    noise = np.random.default_rng(0).normal(size=2000)
    for steps, is_stopped in (1.5, True), (5, False):
        assert (inspect(np.rint(steps * noise)).condition == "stopped") == is_stopped


def test_a_trace_is_tracked_only_if_it_changes():
    noise = np.random.default_rng(0).normal(size=2000)
    for change, tracking in (0.002, None), (0.008, "trace"):
        trace = 1800 * np.linspace(1, 1 + change, 2000)
        assert inspect(noise, trace).speed.tracking == tracking


def test_the_stated_speed_is_kept_if_the_lines_agree():
    t = np.arange(4000) / 2000
    x = np.sin(2 * np.pi * 30 * t) + np.random.default_rng(0).normal(size=4000) / 20
    assert inspect(x, rpm=1802).rpm == 1802
    assert inspect(x, rpm=1808).rpm == pytest.approx(1800, abs=1)


def test_defect_lines_need_ten_turns():
    noise, facts = np.random.default_rng(0).normal(size=1000), {"outer": 3.6}
    assert inspect(noise, rpm=1800, fault_orders=facts).defect_scores
    with pytest.raises(ValueError, match="turns"):
        inspect(noise[:400], rpm=1800, fault_orders=facts)
