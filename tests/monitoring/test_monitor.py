import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_faultdiag import HealthMonitor
from sklearn_faultdiag._storage import encoding
from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.plot import TrendDisplay

FS, N_TIMES = 10_000, 4096
TIME = np.arange(N_TIMES) / FS
ALARMS = ["alert", "danger"]


def noise(n, seed, resonance=1500):
    """Snapshots of two channels, with unit RMS and one broad resonance."""
    white = np.random.default_rng(seed).standard_normal((n, 2, N_TIMES))
    x = signal.lfilter(*signal.iirpeak(resonance, 3, FS), white) + 0.2 * white
    return x / x.std()


def gain(decibels):
    return 10 ** (np.reshape(decibels, (-1, 1, 1)) / 20)


def phases(states):
    return [state for state, _ in itertools.groupby(states)]


@pytest.fixture(scope="module")
def monitor():
    return HealthMonitor(FS).fit(noise(40, 0))


@parametrize_with_checks([HealthMonitor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rise", "state"),
    [(-9, "normal"), (2.7, "normal"), (3.7, "alert"), (5.7, "alert"), (6.7, "danger")],
)
def test_a_lasting_rise_of_the_level_counts_from_its_third_snapshot(
    monitor, rise, state
):
    trend = monitor.track(noise(8, 1) * gain([0] * 3 + [rise] * 5))
    assert trend.state.tolist() == ["normal"] * 5 + [state] * 3
    assert_allclose(trend.rms[-1], 10 ** (rise / 20), rtol=0.08)
    if rise > 0:  # The index is then a ratio of powers.
        assert trend.index[-1] == pytest.approx(0.47 * 10 ** (rise / 10), rel=0.08)


@pytest.mark.parametrize("defect", ["outer", "inner"])
def test_the_index_rises_with_the_damage(defect):
    life = make_run_to_failure(160, defect=defect, random_state=7)
    trend = HealthMonitor().fit(life.data[:40]).track(life.data[40:])
    damage = life.damage[40:]
    assert phases(trend.state) == ["normal", "alert", "danger"]
    assert 0 < damage[np.argmax(trend.state == "alert")] < 0.2
    worn = damage > 0.05
    assert np.corrcoef(np.log([damage[worn], trend.index[worn]]))[0, 1] > 0.9


def test_knocks_stops_and_drift_raise_no_alarm():
    life = make_run_to_failure(
        700, n_times=4096, defect=None, knocks=0.2, stops=0.1, random_state=8
    )
    trend = HealthMonitor().fit(life.data[:100]).track(life.data[100:])
    assert life.stopped[:100].any()
    assert_array_equal(trend.state, np.where(life.stopped[100:], "stopped", "normal"))


def test_knocks_in_ten_snapshots_in_a_row_are_impacts(monitor):
    X = noise(12, 1)
    X[:, 1, 1000:1100] *= 12
    trend = monitor.track(X)
    assert set(trend.state[:9]) == {"normal"}
    assert set(trend.state[9:]) <= set(ALARMS)
    (change,) = trend.changes[-1]
    assert change.channel == 1
    assert "impacts" in change.indicators


def test_modulation_raises_an_alert_at_the_same_level(monitor):
    X = noise(5, 1)
    X[:, 0] *= (1 + 0.5 * np.sin(2 * np.pi * 117 * TIME)) / np.sqrt(1.125)
    trend = monitor.track(X)
    assert trend.state[-1] == "alert"
    assert [(c.channel, list(c.indicators)) for c in trend.changes[-1]] == [
        (0, ["envelope"])
    ]


def test_a_growing_tone_is_found_in_its_band(monitor):
    X = noise(5, 1)
    X[:, 1] += 0.25 * np.sin(2 * np.pi * 55 * TIME)
    (change,) = monitor.track(X).changes[-1]
    ((low, high),) = change.bands
    assert (change.channel, list(change.indicators)) == (1, ["octave"])
    assert 30 < low < 55 < high < 100


def with_tone(X, size, frequency=55):
    return X + size * np.sin(2 * np.pi * frequency * TIME)


@pytest.mark.parametrize(
    ("size", "state"), [(0.1, "normal"), (0.25, "alert"), (0.9, "danger")]
)
def test_the_limits_of_an_octave(monitor, size, state):
    assert monitor.track(with_tone(noise(4, 1), size)).state[-1] == state


def test_the_lowest_band_is_wide_enough_to_be_steady(monitor):
    X = with_tone(noise(4, 1), 0.3, frequency=12)
    assert monitor.track(X).changes[-1][0].bands == [(0, pytest.approx(20, abs=3))]


@pytest.mark.parametrize(("level", "state"), [(-0.3, "alert"), (-1.1, "normal")])
def test_a_band_may_rise_further_while_the_machine_runs_in(monitor, level, state):
    X = with_tone(noise(8, 1), 0.25)
    X *= gain(level) / X.std(axis=-1, keepdims=True)
    assert monitor.track(X).state[-1] == state


@pytest.mark.parametrize(
    ("depth", "state"), [(0.14, "normal"), (0.23, "alert"), (1, "alert")]
)
def test_the_limit_of_the_envelope(monitor, depth, state):
    X = noise(12, 1) * (1 + depth * np.sin(2 * np.pi * 117 * TIME))
    assert monitor.track(X / X.std()).state[-1] == state


def test_a_towering_envelope_line_is_danger():
    white = np.random.default_rng(0).standard_normal((14, 2**17))
    X = white[10:] * (1 + 0.7 * np.sin(0.01 * np.arange(2**17)))
    assert HealthMonitor().fit(white[:10]).track(X / X.std()).state[-1] == "danger"


def test_a_short_burst_is_a_knock_and_a_slight_swell_is_not(monitor):
    burst = noise(6, 1) * np.where(np.arange(N_TIMES) < 1500, 2.2, 1)
    assert set(monitor.track(burst).state) == {"normal"}
    swell = noise(3, 1) * np.linspace(0.9, 1.17, N_TIMES)
    assert monitor.track(with_tone(swell, 0.25)).state[-1] == "alert"


def test_a_few_loud_snapshots_in_the_baseline_do_no_harm():
    monitor = HealthMonitor().fit(noise(60, 0) * gain([8] * 4 + [0] * 56))
    assert monitor.track(noise(3, 1) * gain(3.7)).state[-1] == "alert"


@pytest.mark.parametrize(("step", "state"), [(3, "normal"), (5, "alert")])
def test_the_limit_of_a_step_after_running_in(monitor, step, state):
    X = noise(34, 1, resonance=2500) * gain([-8] * 30 + [step - 8] * 4)
    assert monitor.track(X).state[-1] == state


def test_a_slow_rise_is_no_step_but_a_quick_one_is(monitor):
    def last_state(levels):
        X = noise(len(levels), 1, resonance=2500) * gain(levels)
        return monitor.track(X).state[-1]

    assert last_state(np.linspace(-11, -1, 150)) == "normal"
    assert last_state([-9] * 60 + [*np.linspace(-9, -3.5, 40)]) == "alert"


def test_a_jump_after_running_in_is_caught_below_the_baselines_level(monitor):
    run_in = noise(30, 1, resonance=1400) * gain(-7)
    failed = noise(80, 2, resonance=2500) * gain(1.8)
    trend = monitor.track(np.vstack([run_in, failed]))
    assert trend.state.tolist() == ["normal"] * 32 + ["danger"] * 78


def rippled(X, decibels):
    """Change the shape of the spectrum by so many decibels RMS, at the same level."""
    ripple = np.sqrt(2) * np.cos(np.linspace(0, 16 * np.pi, N_TIMES // 2 + 1))
    changed = np.fft.irfft(np.fft.rfft(X) * gain(decibels) ** ripple)
    return changed / changed.std(axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def settled():
    return HealthMonitor(FS).fit(noise(100, 0))


@pytest.mark.parametrize(("change", "state"), [(1, "normal"), (2, "alert")])
def test_a_sudden_change_of_the_spectrum_is_an_alert_while_it_lasts(
    settled, change, state
):
    trend = settled.track(rippled(noise(60, 1), [0] * 5 + [change] * 40 + [0] * 15))
    assert set(trend.state[:7]) == set(trend.state[-3:]) == {"normal"}
    assert set(trend.state[7:45]) == {state}
    found = [change.indicators for change in trend.changes[44]]
    assert found == [{"spectrum": pytest.approx(2, abs=0.4)}] * 2 * (state == "alert")


def test_knocks_that_change_the_spectrum_are_still_knocks(settled):
    X = noise(9, 1)
    X[..., 1000:1200] += 10 * noise(9, 2, resonance=3500)[..., :200]
    assert set(settled.track(X).state) == {"normal"}


def test_a_change_of_the_spectrum_alone_is_never_danger(settled):
    assert settled.track(rippled(noise(5, 1), 5)).state[-1] == "alert"


def test_a_spectrum_that_drifts_raises_no_alarm(settled):
    trend = settled.track(rippled(noise(80, 1), np.linspace(0, 3, 80)))
    assert set(trend.state) == {"normal"}


@pytest.mark.parametrize(("n_before", "state"), [(20, "normal"), (70, "alert")])
def test_the_spectrum_may_jump_while_a_bearing_runs_in(monitor, n_before, state):
    X = rippled(noise(n_before + 90, 1), [0] * n_before + [2.5] * 90)
    assert set(monitor.track(X).state[n_before + 2 :]) == {state}


def test_a_spectrum_that_varies_in_the_baseline_may_vary_later():
    def varying(n, seed, size):
        rng, X = np.random.default_rng(seed), noise(n, seed)
        gains = np.repeat(rng.normal(0, size, (n, 2, 32)), N_TIMES // 64, axis=-1)
        return np.fft.irfft(np.fft.rfft(X)[..., :-1] * 10 ** (gains / 20), N_TIMES)

    monitor = HealthMonitor().fit(varying(100, 0, 2))
    assert set(monitor.track(varying(30, 1, 2.5)).state) == {"normal"}


def test_a_quiet_duty_is_learnt_but_a_stop_and_a_faint_sensor_are_not():
    def n_learnt(drops):
        X = noise(40, 0)
        X[:10] *= 10 ** (-np.array(drops)[:, None] / 20)
        return HealthMonitor().fit(X).n_baseline_

    assert [n_learnt(drops) for drops in ([17, 17], [9, 0])] == [40, 40]
    assert [n_learnt(drops) for drops in ([24, 18], [16, 0])] == [30, 30]
    X = np.concatenate([noise(40, 0), noise(40, 1)], axis=1)
    X[:10] *= 10 ** (-np.array([[25], [18], [7], [18]]) / 20)
    assert HealthMonitor().fit(X).n_baseline_ == 40


def test_a_return_to_the_baselines_load_is_no_jump(monitor):
    trend = monitor.track(noise(40, 1) * gain([-6] * 30 + [0] * 10))
    assert set(trend.state) == {"normal"}


def test_states_do_not_flicker_and_an_alarm_ends_only_after_a_calm(monitor):
    wavering = np.tile([3.7] * 3 + [0] * 3, 4)
    levels = [*wavering, *[7] * 3, *[4] * 15, *[0] * 14]
    trend = monitor.track(noise(len(levels), 1) * gain(levels))
    assert phases(trend.state) == ["normal", "alert", "danger", "normal"]
    assert trend.state[-4:].tolist() == ["danger"] + ["normal"] * 3


def test_a_stop_does_not_end_an_alarm(monitor):
    trend = monitor.track(noise(24, 1) * gain([7] * 3 + [-30] * 20 + [0]))
    assert phases(trend.state) == ["normal", "danger", "stopped", "danger"]


@pytest.mark.parametrize(("height", "state"), [(0, "stopped"), (6, "sensor fault")])
def test_a_faint_machine_that_rattles_is_not_stopped(monitor, height, state):
    X = noise(14, 1) * (1 + height * (np.arange(N_TIMES) % 512 < 16)) * gain(-30)
    trend = monitor.track(np.vstack([X, noise(1, 2)]))
    assert trend.state.tolist() == ["stopped"] * 9 + [state] * 5 + ["normal"]


def test_a_faint_hum_is_a_stop(monitor):
    X = noise(12, 1) * (1 + 0.5 * np.sin(2 * np.pi * 100 * TIME)) * gain(-30)
    assert set(monitor.track(X).state) == {"stopped"}


def spoil(x, fault):
    if fault == "clipping":
        np.clip(x, -0.8, 0.8, out=x)
    elif fault == "faint":
        x /= 30
    else:
        x[..., (0 if fault == "no signal" else 1000) :] = (
            np.nan if fault == "missing samples" else 0
        )


FAULTS = ["clipping", "dropout", "missing samples", "no signal", "faint"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_sensor_fault_is_reported_as_one(monitor, fault):
    X = noise(8, 1)
    spoil(X[2:6, 1], fault)
    trend = monitor.track(X)
    assert (
        trend.state.tolist() == ["normal"] * 4 + ["sensor fault"] * 2 + ["normal"] * 2
    )
    assert trend.sensor_faults == [{}] * 2 + [{1: fault}] * 4 + [{}] * 2


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("channel", [0, 1])
def test_a_sensor_fault_hides_no_alarm(monitor, fault, channel):
    X = noise(25, 1)
    X[:, 0] *= 3
    spoil(X[4:, channel], fault)
    assert set(monitor.track(X).state[2:]) == {"danger"}


def test_a_machine_that_overloads_its_sensor_is_in_danger(monitor):
    trend = monitor.track(np.clip(10 * noise(3, 1), -5, 5))
    assert trend.state[-1] == "danger"
    assert trend.sensor_faults[-1] == {0: "clipping", 1: "clipping"}


def at_speeds(speeds, seed):
    """From speed 0 to 1, the level rises by 12 dB and the resonance by 500 Hz."""
    return np.vstack(
        [
            noise(1, [seed, k], 1500 + 500 * v) * gain(12 * v)
            for k, v in enumerate(speeds)
        ]
    )


@pytest.mark.parametrize(
    "speeds", [[0, 1] * 20, np.linspace(0, 1, 50), np.linspace(0, 1, 100)], ids=len
)
def test_a_baseline_may_span_speeds(speeds):
    monitor = HealthMonitor().fit(at_speeds(speeds, 0))
    later = np.repeat([0, 1, 0.5, 0.1, 0.9], 12)
    assert set(monitor.track(at_speeds(later, 1)).state) == {"normal"}
    # Failing at the lowest speed, it is quieter than when healthy at the highest.
    assert monitor.track(at_speeds([0] * 4, 2) * gain(6)).state[-1] in ALARMS


def test_speeds_are_told_apart_only_where_that_tightens_the_limits():
    def n_points(speeds):
        return len(HealthMonitor().fit(at_speeds(speeds, 0)).ranges_.medians)

    assert n_points(np.linspace(0, 0.3, 60)) == 1
    assert 3 <= n_points(np.linspace(0, 1, 60)) <= 6  # Ten snapshots or more at each.


def test_loads_that_differ_only_in_level_raise_no_alarm():
    monitor = HealthMonitor().fit(noise(60, 0) * gain([0, 0, 8] * 20))
    trend = monitor.track(noise(50, 1) * gain([0] * 20 + [8] * 26 + [13] * 4))
    assert trend.state.tolist() == ["normal"] * 48 + ["alert"] * 2


@given(
    st.lists(
        st.tuples(st.floats(-40, 40), st.sampled_from([None] * 8 + FAULTS)),
        min_size=2,
        max_size=16,
    ),
    st.integers(1, 15),
)
def test_no_result_depends_on_a_later_snapshot(monitor, plan, n):
    X = noise(len(plan), 1) * gain([level for level, _ in plan])
    for x, (_, fault) in zip(X, plan, strict=True):
        if fault:
            spoil(x[0], fault)
    whole, start = monitor.track(X), monitor.track(X[:n])
    assert np.isfinite(whole.index).all()
    assert_array_equal(whole.state[:n], start.state)
    assert_allclose(whole.index[:n], start.index, rtol=1e-4)


@given(
    st.integers(2, 700),
    st.integers(1, 3),
    st.sampled_from([5, 23, 110]),
    st.sampled_from(["noise", "tone", "counts", "copies", "drift"]),
    st.integers(-30, 30),
)
def test_any_baseline_is_refused_or_sees_a_tenfold_rise(
    n_times, n_channels, n_baseline, kind, exponent
):
    X = np.random.default_rng(n_times).normal(size=(n_baseline, n_channels, n_times))
    X = (
        10.0**exponent
        * {
            "noise": X,
            "tone": np.sin(0.4 * np.arange(n_times) + X[..., :1]),
            "counts": np.round(3 * X),
            "copies": X[[0] * n_baseline],
            "drift": X.cumsum(axis=-1),
        }[kind]
    )
    try:
        monitor = HealthMonitor().fit(X)
    except ValueError as error:
        assert "A baseline needs" in str(error)
        return
    loudest = X[[X.std(axis=-1).min(axis=1).argmax()] * 3]
    trend = monitor.track(np.vstack([X[:5], 10 * loudest]))
    assert np.isfinite(trend.index).all()
    assert n_times < 128 or trend.state[-1] in ALARMS


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e3)])
def test_the_unit_and_an_offset_change_nothing(monitor, scale, offset):
    X = noise(12, 1) * gain(np.arange(12))
    other = HealthMonitor().fit(scale * noise(40, 0) + offset)
    assert_allclose(other.track(scale * X + offset).index, monitor.track(X).index, 1e-3)


def test_a_stored_monitor_tracks_as_before(monitor):
    arrays, X = {}, noise(12, 1) * gain(np.arange(12))
    copy = encoding.build(encoding.decode(encoding.encode(monitor, arrays), arrays))
    assert_array_equal(copy.track(X).index, monitor.track(X).index)


def test_bad_input_is_refused(monitor):
    with pytest.raises(ValueError, match=r"at least 5 snapshots .* got 0 of"):
        HealthMonitor().fit(np.zeros((20, 512)))
    with pytest.raises(ValueError, match=r"shape \(2, 100\), but"):
        monitor.track(np.ones((3, 2, 100)))
    with pytest.raises(ValueError, match="fs must be"):
        HealthMonitor(fs=-1).fit(noise(5, 0))


def test_the_display_draws_the_index_and_a_span_for_each_state(monitor):
    from matplotlib.figure import Figure

    trend = monitor.track(noise(12, 1) * gain([0] * 4 + [-30] * 2 + [8] * 6))
    ax = TrendDisplay.from_trend(trend, ax=Figure().subplots()).ax_
    assert_array_equal(
        ax.lines[0].get_ydata(), np.where(trend.index, trend.index, np.nan)
    )
    assert [span.get_x() for span in ax.patches] == [0, 4, 6, 8]
    with pytest.raises(ValueError, match="one for each snapshot"):
        TrendDisplay.from_trend(trend, times=[1, 2], ax=ax)


def test_the_simulator_is_seeded_and_its_defect_strikes_at_its_order():
    life = make_run_to_failure(20, n_times=12_000, knocks=0, random_state=3)
    again = make_run_to_failure(20, n_times=12_000, knocks=0, random_state=3)
    assert_array_equal(life.data, again.data)
    assert (np.diff(life.damage) >= 0).all()
    envelope = np.abs(signal.hilbert(life.data[-1]))
    line = 50 + np.abs(np.fft.rfft(envelope))[50:].argmax()
    assert line == pytest.approx(29.5 * life.fault_orders["outer"], rel=0.02)


def test_ims(real_data):
    with np.load(real_data("ims.npz")) as archive:
        X = archive["x"][:, 0]
    state = np.append([""] * 100, HealthMonitor().fit(X[:100]).track(X[100:]).state)
    assert phases(state) == ["", "normal", "alert", "danger", "stopped"]
    assert 525 <= np.argmax(state == "alert") <= 540
    assert 600 <= np.argmax(state == "danger") <= 960
    assert np.argmax(state == "stopped") == 982


@pytest.mark.parametrize("bearing", ["1_1", "1_2", "2_1", "2_2", "3_1", "3_2"])
def test_femto(real_data, bearing):
    with np.load(real_data("femto.npz")) as archive:
        X = archive[f"bearing{bearing}"]
    state = np.append([""] * 40, HealthMonitor().fit(X[:40]).track(X[40:]).state)
    alarm = np.isin(state, ALARMS)
    assert state[-1] == "danger"
    assert alarm[-4:].all()
    # Bearings 2_1 and 2_2 do grow much louder early, and stay so.
    assert alarm[: len(X) // 2].any() == bearing.startswith("2")
