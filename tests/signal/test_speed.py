"""Following a changing speed in signals that make it hard."""

import numpy as np
import pytest

from sklearn_faultdiag.signal import estimate_speed
from sklearn_faultdiag.signal._order.variation import changing_speeds
from tests.workflow.test_inspection_rules import inspect

FS = 1000
TIME = np.arange(6 * FS) / FS
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def harmonics(rpm, orders=(1, 2, 3), fs=FS):
    angle = 2 * np.pi * np.cumsum(rpm / 60) / fs
    return sum(np.sin(order * angle + order**2) for order in orders)


def error(found, rpm):
    """Give the relative error that nine samples in ten stay under."""
    return np.percentile(abs(found / rpm - 1), 90)


SWING = 1200 * (1 + 0.1 * np.sin(TIME))


def test_a_hunting_speed_is_followed():
    rpm = 1200 * (1 + 0.08 * np.sin(2 * np.pi * TIME / 1.5))
    assert error(estimate_speed(harmonics(rpm) + 0.3 * NOISE, FS, 1260), rpm) < 0.007


def test_lines_far_under_the_noise_are_followed():
    rpm = 1200 * (1 + 0.05 * np.sin(TIME))
    assert error(estimate_speed(harmonics(rpm) + 4.2 * NOISE, FS, 1260), rpm) < 0.016


def test_weak_lines_of_a_fast_shaft_are_followed():
    rpm = 6000 * (1 + 0.02 * np.sin(TIME))
    x = harmonics(rpm, fs=2000) + 5 * NOISE
    assert error(estimate_speed(x, 2000, 6300, orders=[1, 2, 3]), rpm) < 0.006


def test_a_resonance_does_not_draw_the_speed_away():
    gain = 8 * np.exp(-(((np.fft.rfftfreq(len(TIME), 1 / FS) - 130) / 45) ** 2))
    rumble = np.fft.rfft(np.random.default_rng(5).normal(size=len(TIME))) * gain
    x = harmonics(SWING, [1]) + 0.7 * NOISE + np.fft.irfft(rumble)
    assert error(estimate_speed(x, FS, 1260), SWING) < 0.017


def test_a_mesh_outweighs_a_steady_tone_near_1x():
    x = harmonics(SWING, [19]) + NOISE + 0.3 * np.sin(2 * np.pi * 21 * TIME)
    assert error(estimate_speed(x, FS, 1260, orders=[1, 19]), SWING) < 0.005


def test_a_run_up_is_followed_through_loud_hum():
    rpm = np.linspace(1200, 1800, len(TIME))
    x = harmonics(rpm) + NOISE / 2 + 3 * np.sin(2 * np.pi * 50 * TIME)
    assert error(estimate_speed(x, FS, 1260), rpm) < 0.009


def test_the_speed_does_not_cross_to_a_louder_machine_that_starts():
    rpm = np.full(len(TIME), 1200)
    other = (TIME > 2) * harmonics(1.4 * rpm, [1, 2, 3, 4])
    x = (harmonics(rpm, [1, 2]) + NOISE) / 2 + other
    assert error(estimate_speed(x, FS, 1260), rpm) < 0.1


@pytest.mark.parametrize("hint", [990, 1440])
def test_the_hint_may_be_a_fifth_off(hint):
    x = harmonics(np.full(len(TIME), 1200)) + NOISE / 2
    assert error(estimate_speed(x, FS, hint), 1200) < 0.005


def test_a_change_of_two_percent_in_a_turn_is_followed():
    rpm = 1200 * np.exp(0.02 * 20 * (TIME - 2).clip(0, 1.5))
    found = estimate_speed(harmonics(rpm) + NOISE / 3, FS, 1200)
    assert error(found, rpm) < 0.015


def test_a_run_down_with_many_harmonics_is_followed_closely():
    rpm = np.geomspace(1200, 850, len(TIME))
    x = harmonics(rpm, range(1, 9)) + NOISE / 2
    assert error(estimate_speed(x, FS, 1260), rpm) < 0.002


def test_the_speed_is_regained_after_a_louder_machine_stops():
    rpm = np.full(len(TIME), 1200)
    other = (TIME < 0.4) * 2 * harmonics(1.25 * rpm, range(1, 6))
    x = harmonics(rpm) + 0.7 * NOISE + other
    assert error(estimate_speed(x, FS, 1320), rpm) < 0.04


def test_sixteen_revolutions_are_needed():
    x = harmonics(np.full(900, 1200)) + NOISE[:900] / 10
    assert error(estimate_speed(x, FS, 1200), 1200) < 0.01
    with pytest.raises(ValueError, match="revolutions"):
        estimate_speed(x[:600], FS, 1200)


@pytest.mark.parametrize("order", [3.9, 8.3])
def test_the_impacts_of_an_unknown_bearing_show_how_the_speed_changes(order):
    rpm = 600 * (1 + 0.1 * np.sin(np.arange(24_000) / 2000))
    carrier = np.random.default_rng(0).normal(size=len(rpm))
    x = carrier * (1 + harmonics(rpm, [order], 2000))
    (found,), *_ = changing_speeds([x], 2000, rpm.mean() / 60, [], True)
    assert error(60 * found, rpm) < 0.02


def test_a_slow_rise_by_nearly_half_is_noticed_and_followed():
    rpm = np.linspace(1200, 1750, len(TIME))
    *_, (found,) = changing_speeds([harmonics(rpm) + NOISE / 2], FS, 20, [], False)
    assert error(60 * found, rpm) < 0.01


def test_a_swing_about_the_stated_speed_is_noticed():
    rpm = 1200 * (1 + 0.1 * np.cos(2 * np.pi * TIME / 2.9 - 0.3))
    *_, (found,) = changing_speeds([harmonics(rpm) + NOISE / 2], FS, 20, [], False)
    assert error(60 * found, rpm) < 0.01


@pytest.mark.parametrize(("n_turns", "tracking"), [(30, None), (90, "signal")])
def test_an_inspection_follows_the_speed_only_over_enough_turns(n_turns, tracking):
    rpm = np.linspace(1500, 2100, n_turns * 2000 // 30)
    x = harmonics(rpm, fs=2000) + NOISE[: len(rpm)]
    assert inspect(x, rpm=1700).speed.tracking == tracking
