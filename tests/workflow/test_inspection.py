import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat

from benchmarks import inspection as trials
from benchmarks.inspection import DE, IMS_ORDERS, named_defect, recording, replay
from sklearn_faultdiag.datasets import make_bearing, make_gearbox, make_rotor
from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal import resample, tacho_speed
from sklearn_faultdiag.signal._lines.peaks import FALSE_ALARM_PROBABILITY, noise_limit
from sklearn_faultdiag.workflow import inspect_recording

FS = 12_000
TIME = np.arange(8 * FS) / FS
MADE = make_bearing(1, n_windows=1, window=len(TIME), random_state=3)
SIGNALS, RPM = (
    dict(zip(MADE.target, MADE.data, strict=True)),
    60 * MADE.shaft_frequency[0],
)
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def inspect(x, rpm=RPM, orders=DE, **facts):
    return inspect_recording(recording(x, FS, **facts), rpm=rpm, fault_orders=orders)


def hum(harmonics, frequency=50.0):
    return sum(np.sin(2 * np.pi * frequency * k * TIME + k * k) / k for k in harmonics)


@pytest.mark.parametrize("error", [-0.055, 0, 0.055])
@pytest.mark.parametrize("state", SIGNALS)
def test_the_speed_and_the_defect_are_found_from_a_nameplate(state, error):
    found = inspect(SIGNALS[state], RPM * (1 + error))
    assert found.rpm == pytest.approx(RPM, rel=0.002)
    assert named_defect(found) == (None if state == "healthy" else state)
    assert (found.condition == "no fault found") == (state == "healthy")


def test_a_wrong_speed_in_the_file_is_contradicted():
    assert "contradicts the file" in str(
        inspect(SIGNALS["outer"], None, speed=0.96 * RPM)
    )
    assert not inspect(SIGNALS["outer"], None, speed=RPM).speed.contradicts_file


@pytest.mark.parametrize("n_averages", [1, 4, 48])
def test_the_limit_of_noise_follows_the_number_of_hypotheses(n_averages):
    means = np.random.default_rng(0).exponential(size=(20_000, n_averages)).mean(axis=1)
    few, many = noise_limit(n_averages, 1), noise_limit(n_averages, 10_000)
    assert np.quantile(means, 1 - 10 * FALSE_ALARM_PROBABILITY) < few < many
    assert few < 2 * means.max()


def test_neither_noise_nor_a_knock_is_a_defect():
    knocked = SIGNALS["healthy"] + 80 * NOISE * (abs(TIME - 3) < 1e-3)
    for x in [*NOISE.reshape(8, -1), NOISE, knocked]:
        assert inspect(x).condition == "no fault found"


@pytest.mark.parametrize("rpm", [1.03 * RPM, None])
def test_without_geometry_a_defect_is_a_family_that_is_not_synchronous(rpm):
    found = inspect(SIGNALS["inner"] + hum([1, 3, 5]) / 5, rpm, None)
    kinds = {(f["spectrum"], f["kind"]): f for f in reversed(found.families)}
    assert kinds["envelope", "not synchronous"]["order"] == pytest.approx(
        5.415, abs=0.02
    )
    assert kinds["line", "synchronous"]["frequency"] == pytest.approx(RPM / 60, abs=0.1)
    assert kinds["line", "electrical"]["harmonics"] == [1, 3, 5]
    assert "probably a bearing" in found.conclusions[0].text


@pytest.mark.parametrize("harmonics", [range(1, 41), range(1, 60, 2), range(2, 60, 2)])
@pytest.mark.parametrize("rpm", [1674, 1740])
def test_mains_is_never_a_defect(harmonics, rpm):
    found = inspect(hum(harmonics) + NOISE / 100, rpm)
    assert (found.defect_lines, found.condition) == ([], "stopped")
    assert "electrical" in {family["kind"] for family in found.families}


def test_hum_hides_no_defect_even_at_its_own_rate():
    loud = 3 * hum(range(1, 20))
    assert inspect(SIGNALS["healthy"] + loud, 1750).condition == "no fault found"
    assert named_defect(inspect(SIGNALS["outer"] + loud, 1750)) == "outer"
    slowed = resample(SIGNALS["outer"], FS, round(FS * RPM / 1674))[: len(TIME)]
    for gain in 0, 0.1, 1:
        found = inspect(slowed + gain * loud, 1674)
        assert named_defect(found) == "outer" or gain == 1
        assert found.condition != "no fault found"
        assert "another speed" in str(found)


def test_impacts_on_a_whole_order_are_not_the_defect_beside_it():
    knocks = (RPM / 60 * TIME * 7 % 1 < 0.1) * NOISE * 5
    shaft = np.sin(2 * np.pi * RPM / 60 * TIME) + np.sin(4 * np.pi * RPM / 60 * TIME)
    found = inspect(knocks + shaft + NOISE[::-1], orders=IMS_ORDERS)
    assert found.defect_lines == []
    (impacts,) = (f for f in found.families if f["spectrum"] == "envelope")
    assert (impacts["kind"], round(impacts["order"], 2)) == ("synchronous", 7)


@pytest.mark.parametrize("span", [(0, 2.4), (3, 5.4), (6.4, 8)])
def test_a_defect_in_a_part_is_found_with_when(span):
    is_faulty = (span[0] <= TIME) & (span[1] > TIME)
    (line,) = inspect(
        np.where(is_faulty, SIGNALS["outer"], SIGNALS["healthy"])
    ).defect_lines
    assert line["defect"] == "outer"
    assert line["times"] == [pytest.approx(span, abs=0.9)]


def test_the_loudest_part_of_a_long_recording_is_looked_at():
    x = np.tile(SIGNALS["healthy"], 30)
    x[100 * FS : 104 * FS] = 1.5 * SIGNALS["outer"][: 4 * FS]
    ((start, end),) = inspect(x).defect_lines[0]["times"]
    assert 98 < start < end < 106


@pytest.mark.parametrize("source", ["rpm", "tacho", "signal"])
@pytest.mark.parametrize("state", ["healthy", "inner", "outer"])
def test_a_swinging_speed_is_order_tracked(state, source):
    x, rpm = replay(SIGNALS[state], FS, RPM, 4.0)
    pulses = np.cumsum(rpm) / 60 / FS % 1 < 0.05
    trace = {"rpm": rpm, "tacho": tacho_speed(pulses, FS), "signal": None}[source]
    found = inspect(x, RPM if trace is None else None, speed_trace=trace)
    lines = [(line["defect"], line["strength"]) for line in found.defect_lines]
    assert lines == ([] if state == "healthy" else [(state, "strong")])
    assert found.speed.limits == pytest.approx((0.8 * RPM, 1.2 * RPM), rel=0.02)


def test_a_tracked_defect_is_not_taken_for_the_mains():
    slowed = resample(SIGNALS["outer"], FS, round(FS * RPM / 1674))[: len(TIME)]
    x, rpm = replay(slowed, FS, 1674, 4.0)
    assert inspect(x, None, speed_trace=rpm).condition == "alarm"


def test_irregular_impacts_are_not_called_normal():
    found = inspect(SIGNALS["healthy"] + 3 * (NOISE > 2.8))
    assert (found.condition, found.defect_lines) == ("alert", [])
    assert inspect(SIGNALS["healthy"] + 3 * (NOISE > 2.8), None, None).condition == (
        "not judged"
    )


def drive_tones(frequency):
    """The sidebands of an inverter that switches at 4 kHz."""
    sidebands = [(k, 1 / abs(k)) for k in range(-7, 8, 2)]
    return sum(
        size * np.sin(2 * np.pi * (4000 + k * frequency) * TIME + k * k)
        for k, size in sidebands
    )


def test_the_tones_of_an_inverter_are_no_defect_and_hide_none():
    tones = 5 * SIGNALS["healthy"].std() * drive_tones(2.04 * RPM / 60)
    found = inspect(SIGNALS["healthy"] + tones)
    assert found.condition == "no fault found"
    assert "beats" in {family["kind"] for family in found.families}
    assert named_defect(inspect(SIGNALS["outer"] + tones)) == "outer"


def test_tones_that_beat_at_a_defects_rate_leave_it_unjudged():
    tones = 5 * SIGNALS["healthy"].std() * drive_tones(DE["outer"] / 2 * RPM / 60)
    assert inspect(SIGNALS["healthy"] + tones).condition == "not judged"


@pytest.mark.parametrize("order", [2.5, 5])
def test_pistons_do_not_move_the_speed_to_that_of_a_ball_defect(order):
    turns = RPM / 60 * TIME
    shaft = np.sin(2 * np.pi * turns) + np.sin(4 * np.pi * turns)
    found = inspect((turns * order % 1 < 0.05) * 8 * NOISE + shaft + NOISE[::-1])
    assert found.rpm == pytest.approx(RPM, rel=0.002)
    assert (found.condition, found.defect_lines) == ("not judged", [])


def test_what_was_not_checked_is_said():
    bare = inspect(SIGNALS["healthy"], orders=None)
    assert "cannot show that the machine is healthy" in str(bare)
    for option in "--bearing", "--unit", "--teeth", "earlier recording":
        assert option in " ".join(bare.coverage.not_checked)
    signal = recording(SIGNALS["healthy"], FS, units=["m/s2"])
    full = inspect_recording(
        signal, rpm=RPM, fault_orders=DE, machine_class="large-rigid"
    ).coverage
    assert "velocity" in " ".join(full.checked)
    assert "--bearing" not in " ".join(full.not_checked)


@given(
    n_times=st.integers(1, 3000),
    rpm=st.sampled_from([None, 60, 1500, 30_000]),
    spikes=st.sampled_from([0, 50]),
    seed=st.integers(0, 99),
)
def test_scale_and_sign_do_not_change_the_condition(n_times, rpm, spikes, seed):
    x = np.random.default_rng(seed).normal(size=n_times)
    x += spikes * (x > 2.5)
    orders = DE if rpm and n_times / FS * rpm / 60 > 11 else None
    assert inspect(x, rpm, orders).condition == inspect(-64 * x, rpm, orders).condition


def test_a_shaft_at_rest_is_stopped():
    assert inspect(NOISE, None, speed_trace=0 * TIME).condition == "stopped"


@pytest.mark.parametrize(
    ("x", "fs", "rpm"),
    [
        (0 * NOISE, FS, 1800),
        (NOISE, FS, None),
        (NOISE, 200, 1800),
        (NOISE[:900], FS, 1800),
        (NOISE[:6000], FS, 1800),
        (NOISE.clip(-1, 1), FS, 1800),
    ],
    ids=["dead", "no speed", "slow sampling", "two turns", "15 turns", "clipped"],
)
def test_what_cannot_be_judged_is_not_called_normal(x, fs, rpm):
    assert inspect_recording(recording(x, fs), rpm=rpm).condition == "not judged"


def test_only_the_faulty_channel_is_named_at_any_scale():
    data = np.array([0 * TIME, SIGNALS["healthy"], 1e-20 * (SIGNALS["inner"] + 100)])
    found = inspect_recording(
        Recording(data, FS, list("abc")), rpm=1750, fault_orders=DE
    )
    assert [(line["channel"], line["defect"]) for line in found.defect_lines] == [
        ("c", "inner")
    ]


@pytest.mark.parametrize(
    ("velocity", "machine_class", "zone", "condition"),
    [
        (2.0, "medium-rigid", "B", "no fault found"),
        (4.0, "medium-rigid", "C", "alert"),
        (5.0, "medium-rigid", "D", "alarm"),
        (5.0, "large-flexible", "B", "no fault found"),
        (2.0, None, None, "no fault found"),
        (5.0, None, None, "not judged"),
        (8.0, None, None, "alert"),
    ],
)
@pytest.mark.parametrize("rpm", [300, 3000])
def test_severity_needs_a_stated_class(velocity, machine_class, zone, condition, rpm):
    x = velocity * np.sqrt(2) * np.sin(2 * np.pi * rpm / 60 * TIME) + NOISE / 100
    signal = recording(x, FS, units=["mm/s"])
    found = inspect_recording(signal, rpm=rpm, machine_class=machine_class)
    reading = found.readings["x"]
    assert (reading.zone, found.condition) == (zone, condition)
    assert reading.velocity_rms == pytest.approx(velocity, rel=0.01)
    assert reading.shaft_velocities[1] == pytest.approx(velocity, rel=0.01)


def test_simulated_rotor_faults_are_suggested():
    made = make_rotor(2, n_windows=1, window=20_000)
    for x, state in zip(made.data, made.target, strict=True):
        signal = recording(x, made.fs, units=["m/s2"])
        found = inspect_recording(signal, rpm=1480, machine_class="medium-rigid")
        assert (found.readings["x"].rotor_pattern or "healthy") == state
        assert (found.condition == "no fault found") == (state == "healthy")


def test_simulated_gear_faults_raise_their_indicators():
    made = make_gearbox(2, n_windows=1, window=40_000)
    for x, state in zip(made.data, made.target, strict=True):
        found = inspect_recording(recording(x, made.fs), rpm=1200, teeth=made.teeth)
        gear = found.readings["x"].gear
        assert (gear.fm4 > 4.5) == (state == "chipped")
        assert (gear.sideband_energy_ratio > 1) == (state == "eccentric")
        assert (found.condition == "no fault found") == (state == "healthy")


def test_the_gear_indicators_of_a_known_signal():
    turns = 20.3 * TIME
    x = (2 + 0.6 * np.cos(2 * np.pi * turns)) * np.cos(2 * np.pi * 31 * turns)
    found = inspect_recording(recording(x + NOISE / 20, FS), rpm=1200, teeth=31)
    expected = 31 * 20.3, np.sqrt(2), 0.3, 3
    assert found.readings["x"].gear == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"machine_class": "small"}, "medium-rigid"),
        ({"teeth": 20}, "no shaft speed"),
        ({"rpm": 1800, "teeth": 2}, "teeth must be"),
        ({"rpm": 1800, "fault_orders": {"outer": 300}}, "half of the sampling rate"),
        ({"rpm": 1800, "fault_orders": [3.5]}, "must map names"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        inspect_recording(recording(NOISE, FS), **options)


def test_real_races_are_named_from_a_wrong_speed(real_data):
    real_data("cwru/105.mat")
    cases = [
        case for end in ("DE", "FE") for case in trials.cwru_cases(end, ("IR", "OR"))
    ]
    counts = trials.count_answers(cases, errors=[-0.05, 0.05])
    assert (counts["Trials"], counts["Wrong name"]) == (96, 0)
    assert counts["Missed"] <= 12


def test_real_ball_faults_are_not_misnamed_and_mostly_noticed(real_data):
    real_data("cwru/118.mat")
    cases = [case for end in ("DE", "FE") for case in trials.cwru_cases(end, ("B",))]
    counts = trials.count_answers(cases, errors=[0.03])
    assert (counts["Trials"], counts["Wrong name"]) == (24, 0)
    assert counts["Right"] >= 5
    assert counts["No fault found"] <= 3


def test_real_healthy_bearings_have_no_defect(real_data):
    real_data("hit_self_built.npz")
    x = loadmat(real_data("cwru/97.mat"))["X097_DE_time"]
    cases = [
        *trials.hit_cases(True, (600, 900, 1200)),
        (recording(x, 48_000), 1797, DE, None),
    ]
    assert trials.count_answers(cases)["Right"] == 20
    swinging, _ = replay(resample(x.ravel(), 4, 1), FS, 1797, 10.0)
    assert inspect(swinging, 1797).defect_lines == []


def test_a_real_bearing_from_new_to_stopped(real_data):
    with np.load(real_data("ims.npz")) as archive:
        snapshots = archive["x"][:, 0]

    def judge(number):
        signal = recording(snapshots[number], 20_000)
        return inspect_recording(signal, rpm=2000, fault_orders=IMS_ORDERS)

    assert {named_defect(judge(n)) for n in range(0, 525, 25)} == {None}
    assert {named_defect(judge(n)) for n in range(550, 980, 25)} == {"outer"}
    assert judge(900).rpm == pytest.approx(1954, rel=0.005)
    assert (judge(983).condition, judge(983).defect_lines) == ("stopped", [])


def test_tones_just_beyond_the_range_of_speeds_are_not_the_shaft(real_data):
    # This rig turns at about 1,950 rpm, and has other tones at 35.7 and 71.4 Hz.
    with np.load(real_data("ims.npz")) as archive:
        snapshots = archive["x"][100:980:20, 0]
    for x in snapshots:
        found = inspect_recording(recording(x, 20_000), rpm=2000)
        assert found.rpm == pytest.approx(1950, rel=0.04)
