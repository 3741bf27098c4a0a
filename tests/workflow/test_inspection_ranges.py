"""How far the searches of an inspection reach, on small known signals."""

import numpy as np
import pytest

from sklearn_faultdiag.signal import estimate_speed
from sklearn_faultdiag.signal._lines import families, peaks, shaft
from sklearn_faultdiag.signal._lines.analysis import ChannelLines, Lines, analyse_lines
from sklearn_faultdiag.signal._lines.beats import may_be_beats
from sklearn_faultdiag.workflow._inspection.changing_speed import _without_doubtful
from tests.workflow.test_inspection_rules import (
    RATE,
    evidence,
    inspect,
    spectra,
    tones,
)

NOISE = np.random.default_rng(0).normal(size=16_000)


def test_tones_at_most_harmonics_of_a_rate_are_impacts_and_not_beats():
    inverter = 4040 + RATE * np.arange(3)
    for n_harmonics, is_beat in (3, True), (7, False):
        made = spectra()._replace(
            tones=tones(*RATE * np.arange(1, n_harmonics + 1), *inverter),
            bands=np.array([[3000, 6000]]),
        )
        assert may_be_beats(made, evidence(20, 0.2)) == is_beat


def test_six_sidebands_on_each_side_of_a_mesh_count():
    turns = 20 * np.arange(8000) / 2000
    lines = {23: 1, 23 + 5: 0.5, 23 + 9: 0.3}
    x = sum(size * np.sin(2 * np.pi * order * turns) for order, size in lines.items())
    gear = inspect(x + NOISE[:8000] / 50, rpm=1200, teeth=23).readings["x"].gear
    assert gear.sideband_energy_ratio == pytest.approx(0.5, abs=0.02)


def test_a_gear_has_five_teeth_or_more():
    assert inspect(NOISE[:2000], rpm=1800, teeth=6).readings["x"].gear
    with pytest.raises(ValueError, match="teeth"):
        inspect(NOISE[:2000], rpm=1800, teeth=3)


def test_a_few_dozen_samples_have_no_spectrum():
    for n_times, has_spectrum in (40, False), (100, True):
        levels = inspect(NOISE[:n_times]).readings["x"].envelope_levels
        assert (levels is not None) == has_spectrum


def test_eight_unrelated_tones_are_listed_at_most():
    made = spectra()._replace(tones=tones(*(1000 + 37.3 * np.arange(12))))
    assert len(families.find_families(made, None, False, None, [], bool)) == 8


def test_only_a_near_peak_is_a_side_lobe():
    for distance, count in (6, 1), (12, 2):
        ratio = np.ones(40)
        ratio[[10, 10 + distance]] = 1e5, 20
        assert len(peaks.find_peaks(ratio, ratio, 5, 1.0).levels) == count


def test_impacts_of_a_high_order_are_found_without_geometry():
    x = NOISE * (1 + 3 * (np.arange(16_000) * 30 * 17.3 / 16_000 % 1 < 0.2))
    (channel,) = analyse_lines(x[None, None], 16_000, 30.0, {}).channels
    assert channel.families[0].order == pytest.approx(17.3, abs=0.05)


def test_hum_is_the_shafts_line_only_near_the_synchronous_speed():
    for hint, n_kept in (48, 2), (44, 0):
        assert len(shaft._without_hum(tones(50, 100), 50, hint).levels) == n_kept


def test_a_weak_defect_at_a_followed_speed_must_last():
    for n_present, strength in (10, "possible"), (4, None):
        found = {"outer": evidence(13, 0.2, n_present=n_present)}
        lines = Lines(30.0, 3, [ChannelLines(None, found, [], None)])
        assert (
            _without_doubtful(lines).channels[0].defects["outer"].strength == strength
        )


def test_a_quick_fivefold_run_up_is_followed():
    rpm = np.geomspace(600, 3000, 9000)  # By 1.8% in the time of the first turn.
    angle = 2 * np.pi * np.cumsum(rpm / 60) / 1000
    x = np.sin(angle) + np.sin(2 * angle) + NOISE[:9000] / 3
    found = estimate_speed(x, 1000, 650, orders=[1, 2])
    assert np.percentile(abs(found / rpm - 1), 85) < 0.02
