import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import periodogram, welch

from sklearn_faultdiag import EnvelopeFeatures
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.signal import (
    amplitude_spectrum,
    estimate_speed,
    order_track,
    synchronous_average,
    velocity_rms,
)
from sklearn_faultdiag.signal._order.speed import _best_path
from sklearn_faultdiag.signal._severity import severity_band, severity_zone

FS = 4000
TIME = np.arange(5 * FS) / FS
RPM = 1800 * (1 + 0.2 * np.sin(2 * np.pi * TIME / 4))
TURNS = 30 * (TIME + 0.4 / np.pi * (1 - np.cos(2 * np.pi * TIME / 4)))


def order(number, turns=TURNS):
    return np.cos(2 * np.pi * number * turns)


# The signal has 111 to 167 samples a turn: fewer than asked, more, and both in turn.
@given(st.sampled_from([16, 64, 128, 150, 512]), st.floats(0.01, 0.39))
def test_an_order_comes_out_as_a_steady_tone(per_turn, share):
    number = share * min(per_turn, 111)
    tracked = order_track(7 + order(number), FS, RPM, per_turn)
    assert len(tracked) == pytest.approx(per_turn * TURNS[-1], abs=1)
    expected = 7 + order(number, np.arange(len(tracked)) / per_turn)
    margin = 25 * max(1, per_turn // 100)
    assert tracked[margin:-margin] == pytest.approx(expected[margin:-margin], abs=2e-3)


@pytest.mark.parametrize("number", [16.2, 20, 31.7, 50])
def test_orders_above_half_the_rate_do_not_alias(number):
    assert abs(order_track(order(number), FS, RPM, 32)[25:-25]).max() < 1e-3


def test_a_batch_equals_its_rows_and_a_stop_adds_no_angle():
    X = np.random.default_rng(0).normal(size=(2, 3, len(TIME)))
    rpm = np.where((TIME > 1) & (TIME < 2), 0, 1200)
    tracked = order_track(X, FS, rpm, 50)
    assert tracked.shape == (2, 3, 4001)
    assert np.array_equal(tracked[1, 2], order_track(X[1, 2], FS, rpm, 50))


@given(st.integers(1, 70), st.floats(1, 1e5), st.integers(1, 300))
def test_short_signals_give_finite_samples(n_times, rpm, per_turn):
    assert np.isfinite(order_track(np.arange(n_times) % 3, FS, rpm, per_turn)).all()


def test_the_synchronous_average_keeps_only_whole_orders():
    noise = np.random.default_rng(0).normal(scale=0.3, size=len(TIME))
    average = synchronous_average(order(3) + 2 * order(5.41) + noise, FS, RPM, 64)
    assert average == pytest.approx(order(3, np.arange(64) / 64), abs=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: order_track(TIME, FS, RPM[1:], 64), "a speed for each sample"),
        (lambda: order_track(TIME, FS, -RPM, 64), "not be negative"),
        (lambda: order_track(TIME, FS, 1800, 10**9), "fewer samples_per_revolution"),
        (lambda: synchronous_average(TIME, FS, 3, 64), "per minute"),
        (lambda: estimate_speed(TIME, FS, 30), "per minute"),
        (lambda: velocity_rms(TIME, FS, "Pa"), "a unit of pressure"),
        (lambda: velocity_rms(TIME, FS, "furlongs"), "such as g"),
        (lambda: velocity_rms(TIME[:3], FS, "g"), "too short"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("rpm", "at"), [(1650, 0), (2000, 0), (1500, 3)])
def test_the_speed_is_followed_from_a_rough_hint(rpm, at):
    noise = np.random.default_rng(0).normal(size=len(TIME))
    found = estimate_speed(order(1) + 0.5 * order(2) + noise, FS, rpm, at=at)
    assert np.median(abs(found / RPM - 1)) < 0.005


def test_the_speed_of_a_car_from_its_sound(real_data):
    with np.load(real_data("run_up.npz")) as run:
        found = estimate_speed(run["x"].ravel(), float(run["fs"]), 1000)
        assert np.median(abs(found / run["rpm"].ravel() - 1)) < 0.01


def test_a_high_hint_is_followed_down_without_jumping_an_octave(real_data):
    with np.load(real_data("run_up.npz")) as run:
        count = int(11 * run["fs"])
        x, rpm = run["x"].ravel()[:count], run["rpm"].ravel()[:count]
        found = estimate_speed(x, float(run["fs"]), 3300, at=10.5)
    assert np.percentile(abs(found / rpm - 1), 90) < 0.05


def test_the_best_path_is_the_best_of_all():
    scores, costs = np.random.default_rng(0).random((5, 4)), np.array([0, 0.1, 0.3])
    penalties = np.append(costs, np.inf)
    best = max(
        np.ndindex((4,) * 5),
        key=lambda p: scores[range(5), p].sum() - penalties[abs(np.diff(p))].sum(),
    )
    assert tuple(_best_path(scores.copy(), costs)) == best


def test_envelope_features_take_a_speed_for_each_sample():
    made = make_bearing(1, n_windows=1, window=36_000)
    steady, speed = made.data[made.target == "outer"][0], made.shaft_frequency[0]
    gain = np.linspace(0.8, 1.2, 30_000)
    x = np.interp(np.cumsum(gain), np.arange(len(steady)), steady)
    extractor = EnvelopeFeatures(made.fs, speed, {"outer": made.fault_orders["outer"]})
    assert extractor.fit_transform([x])[0, 0] < 12
    assert extractor.fit_transform([x], shaft_frequency=[speed * gain])[0, 0] > 16
    constant = extractor.fit_transform([x], shaft_frequency=[np.full(len(x), speed)])
    assert constant == pytest.approx(extractor.fit_transform([x]))


@pytest.mark.parametrize("n_times", [255, 256])
def test_the_line_spectrum_is_scipys(n_times):
    x = 9 + np.random.default_rng(0).normal(size=(2, n_times))
    frequencies, power = periodogram(x, 50, "hann", scaling="spectrum")
    found = amplitude_spectrum(x, 50)
    assert found[0] == pytest.approx(frequencies)
    assert found[1][:, 1:] == pytest.approx(np.sqrt(power[:, 1:]))


def test_an_averaged_line_spectrum_is_welchs():
    x = np.random.default_rng(0).normal(size=1500)
    _, power = welch(x, 300, "hann", 300, 200, scaling="spectrum")
    assert amplitude_spectrum(x, 300, resolution=1)[1][1:] ** 2 == pytest.approx(
        power[1:]
    )


@given(
    st.floats(15, 800),
    st.sampled_from(
        [("g", 9806.65, 1), ("m/s²", 1000, 1), ("in/s", 25.4, 0), ("um", 1e-3, -1)]
    ),
)
def test_the_velocity_of_a_tone(frequency, unit):
    symbol, millimetres, derivative = unit
    t = TIME[:FS]
    x = np.sin(2 * np.pi * frequency * t + 1) + 50 + 50 * np.sin(2 * np.pi * 1300.4 * t)
    expected = millimetres / (2 * np.pi * frequency) ** derivative / np.sqrt(2)
    found = velocity_rms([x, 2 * x], FS, symbol)
    assert found == pytest.approx([expected, 2 * expected], rel=0.01)


@pytest.mark.parametrize(
    ("machine_class", "limits"),
    [
        ("medium-rigid", (1.4, 2.8, 4.5)),
        ("medium-flexible", (2.3, 4.5, 7.1)),
        ("large-rigid", (2.3, 4.5, 7.1)),
        ("large-flexible", (3.5, 7.1, 11.0)),
    ],
)
def test_the_zones_of_the_standard(machine_class, limits):
    velocities = np.add.outer(limits, [-0.01, 0.01]).ravel()
    assert "".join(severity_zone(v, machine_class) for v in velocities) == "ABBCCD"


@pytest.mark.parametrize(
    ("frequency", "share"), [(8.5, 0), (11.5, 1), (990, 1), (1010, 0)]
)
def test_the_edges_of_the_velocity_band_are_sharp(frequency, share):
    x = np.sqrt(2) * np.sin(2 * np.pi * frequency * TIME)
    assert velocity_rms(x, FS, "mm/s") == pytest.approx(share, abs=0.01)


def test_the_standards_band_starts_lower_for_a_slow_shaft():
    assert severity_band(550) == (2, 1000)
    assert severity_band(650) == severity_band(None) == (10, 1000)


def test_resampling_adds_no_noise_to_a_high_order():
    turns = 30.1 * TIME
    tracked = order_track(order(45, turns), FS, 60 * 30.1, 256)[100:-100]
    angles = 2 * np.pi * 45 * (100 + np.arange(len(tracked))) / 256
    _, (residual,), *_ = np.linalg.lstsq(
        np.transpose([np.cos(angles), np.sin(angles)]), tracked
    )
    assert 10 * np.log10(residual / np.sum(tracked**2)) < -80
