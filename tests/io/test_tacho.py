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
