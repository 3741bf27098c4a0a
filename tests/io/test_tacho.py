import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_faultdiag.signal._tacho import tacho_speed

FS = 20_000
T = np.arange(3 * FS) / FS
RPM = 1500 * (1 + 0.2 * np.sin(2 * np.pi * 0.5 * T))
TURNS = 0.4 + np.cumsum(RPM) / 60 / FS
NOISE = np.random.default_rng(0).normal(size=len(T))
INSIDE = slice(FS // 10, -FS // 10)

SHAPES = {
    "logic": lambda phase: phase < 0.1,
    "narrow": lambda phase: 5.0 * (phase < 0.05) + 0.1 * NOISE,
    "square": lambda phase: (30_000 * np.sign(0.5 - phase)).astype(np.int16),
    "notch": lambda phase: -8 - 6.0 * (phase < 0.1) + 0.1 * NOISE,
    "sine": lambda phase: np.sin(2 * np.pi * phase) + 0.005 * NOISE,
    "pickup": lambda phase: (phase - 0.5) * np.exp(-(((phase - 0.5) / 0.05) ** 2)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("per_revolution", [1, 12])
def test_speed_and_angle_follow_the_shaft(shape, per_revolution):
    rpm = tacho_speed(SHAPES[shape](TURNS * per_revolution % 1), FS, per_revolution)
    assert_allclose(rpm[INSIDE], RPM[INSIDE], rtol=5e-3)
    assert np.ptp(np.cumsum((rpm - RPM)[INSIDE])) / 60 / FS < 0.01


def test_missed_and_spurious_pulses_are_corrected():
    pulses = 1.0 * (TURNS % 1 < 0.1)
    pulses[TURNS // 1 == 20] = 0
    pulses[np.searchsorted(TURNS, [40.5, 50.2])] = 30, 1
    assert_allclose(tacho_speed(pulses, FS)[INSIDE], RPM[INSIDE], rtol=0.01)


def test_a_shaft_at_rest_has_no_speed():
    rpm = tacho_speed((np.arange(len(T)) % 800 < 40) & (T > 1.5), FS)
    assert not rpm[:FS].any()
    assert_allclose(rpm[2 * FS :], 1500)


@pytest.mark.parametrize(
    ("pulses", "cause"),
    [(NOISE, "not a regular train"), (0 * T, "0 pulse"), ([[1.0, 0.0]], "shape")],
)
def test_other_signals_are_refused(pulses, cause):
    with pytest.raises(ValueError, match=cause):
        tacho_speed(pulses, FS)


def pulses_at(starts, n_times, width=10):
    x = np.zeros(n_times)
    x[np.add.outer(np.rint(starts).astype(int), np.arange(width))] = 1
    return x


STARTS = np.arange(100, 8000, 200)  # At 6,000 rpm.
TRAIN = pulses_at(STARTS, 8000)


def test_three_pulses_are_enough_even_in_a_small_part_of_the_signal():
    assert tacho_speed(pulses_at([100, 300, 500], 5000), FS)[300] == pytest.approx(6000)
    with pytest.raises(ValueError, match="at least 3"):
        tacho_speed(pulses_at([100, 300], 400), FS)


@pytest.mark.parametrize("missed", [[10, 11, 12], [10, 12, 14]])
def test_a_few_missed_pulses_are_corrected(missed):
    assert_allclose(tacho_speed(pulses_at(np.delete(STARTS, missed), 8000), FS), 6000)


def test_a_long_pause_is_a_stop():
    pulses = pulses_at(np.delete(STARTS, range(10, 17)), 8000)
    assert tacho_speed(pulses, FS)[STARTS[13]] < 1000


def test_a_brief_slowdown_is_not_taken_for_missed_pulses():
    starts = np.cumsum(np.repeat([200, 400, 200], [15, 6, 15]))
    assert tacho_speed(pulses_at(starts, 8500), FS)[starts[17]] == pytest.approx(3000)


@pytest.mark.parametrize(
    "flaw",
    [
        0.45 * np.roll(TRAIN, 100),
        -0.55 * pulses_at(STARTS + 4, 8000, width=2),
        0.2 * (np.arange(8000) > 6000) * (1 - TRAIN),
        -0.6 * (np.roll(TRAIN, 60) + np.roll(TRAIN, 120)),
        30 * pulses_at([2100], 8000, width=180),
    ],
    ids=["echo", "dip", "raised rest", "undershoot", "overload"],
)
@pytest.mark.parametrize("polarity", [1, -1])
def test_a_flawed_pulse_counts_once(flaw, polarity):
    assert_allclose(tacho_speed(polarity * (TRAIN + flaw), FS), 6000, rtol=0.01)


def test_uneven_teeth_are_accepted_and_a_spurious_pulse_among_them_is_dropped():
    starts = np.cumsum(np.tile([200, 178, 222], 13))
    pulses = pulses_at([*starts, starts[19] + 100], 8000)
    assert_allclose(tacho_speed(pulses, FS, 3), 2000)


def test_pulses_at_random_times_are_refused():
    starts = np.cumsum(np.random.default_rng(0).uniform(50, 350, 200))
    with pytest.raises(ValueError, match="not a regular train"):
        tacho_speed(pulses_at(starts, 50_000), FS)


def test_a_brief_spurt_is_not_taken_for_a_spurious_pulse():
    starts = np.cumsum(np.repeat([200, 140, 200], [15, 2, 15]))
    found = tacho_speed(pulses_at(starts, 6500), FS)[starts[15]]
    assert found == pytest.approx(60 * FS / 140, rel=0.01)
