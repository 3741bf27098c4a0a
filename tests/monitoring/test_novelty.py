import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import fft
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_faultdiag import NoveltyDetector
from sklearn_faultdiag._monitoring.baseline import measure_departure
from sklearn_faultdiag._monitoring.departure import strongest_run
from sklearn_faultdiag._monitoring.indicators import Indicators
from sklearn_faultdiag._monitoring.limits import _upper_limit
from sklearn_faultdiag._monitoring.operating_points import place

WINDOW = 4096
TIME = np.arange(WINDOW)
FREQUENCIES = np.linspace(0, 1, WINDOW // 2 + 1)


def record(gain_db=0.0, seed=0, n_windows=30):
    """Gaussian noise with a given spectrum, in decibels."""
    white = np.random.default_rng(seed).normal(size=(n_windows, WINDOW))
    return fft.irfft(fft.rfft(white) * 10 ** (np.asarray(gain_db) / 20))


def ripple(rms_db, k=9):
    return rms_db * np.sqrt(2) * np.cos(np.pi * k * FREQUENCIES / 0.875)


def fit(recordings, **options):
    groups = np.repeat(range(len(recordings)), [len(x) for x in recordings])
    return NoveltyDetector(**options).fit(np.concatenate(recordings), groups=groups)


def judge(detector, X):
    return detector.score_recordings(X)[None]


@pytest.fixture(scope="module")
def steady():
    return fit([record(seed=seed) for seed in range(1, 6)])


@parametrize_with_checks([NoveltyDetector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def bursts(height):
    return record() * (1 + height * (TIME % 2048 // 64 == 9))


# A change under each limit, and one over it: no limit can move threefold unnoticed.
@pytest.mark.parametrize(
    ("indicator", "change", "passes", "fails"),
    [
        ("shape", lambda size: record(ripple(size)), 0.6, 1.1),
        ("lines", lambda size: record() + size * np.sin(0.03 * TIME), 0.04, 0.13),
        (
            "modulation",
            lambda size: record() * (1 + size * np.sin(0.01 * TIME)),
            0.08,
            0.2,
        ),
        ("impacts", bursts, 0.8, 1.8),
        ("peaks", lambda size: record() + size * np.sin(1.5 * TIME), 0.12, 0.35),
        ("level", record, 6, 10),
        ("level", record, -6, -10),
    ],
)
def test_each_limit_of_a_steady_machine(steady, indicator, change, passes, fails):
    assert judge(steady, change(passes)).novelty < 1
    found = judge(steady, change(fails))
    assert (found.indicator, found.novelty > 1) == (indicator, True)


@pytest.mark.parametrize(("gain", "is_novel"), [(1.12, False), (1.3, True)])
def test_a_dominant_line_that_grows_is_new_power(gain, is_novel):
    hum = 2 * np.sin(0.6 * TIME)
    detector = fit([record(seed=seed) + hum for seed in range(1, 6)])
    found = judge(detector, record() + gain * hum)
    assert (found.novelty > 1) == is_novel
    assert not is_novel or found.indicator == "new_power"


@pytest.mark.parametrize(("decibels", "is_novel"), [(3.5, False), (6.5, True)])
def test_one_channel_that_grows_against_the_others(decibels, is_novel):
    def three(seed):
        return record(seed=seed, n_windows=30).reshape(10, 3, -1)

    X = three(0)
    X[:, 1] *= 10 ** (decibels / 20)
    found = judge(fit([three(seed) for seed in range(1, 5)]), X)
    assert (found.novelty > 1) == is_novel
    assert (found.indicator, found.channels) == ("balance", [1] if is_novel else [])


def at_speed(speed, seed=0, fault_db=0):
    """The floor tilts with speed, along a curve."""
    return record(
        ripple(4 * speed, 1) + ripple(1.2 * speed**2, 2) + ripple(fault_db), seed
    )


def test_limits_are_tight_between_speeds_and_wider_beyond_them():
    detector = fit([at_speed(speed, seed) for seed, speed in enumerate([-1, 0, 1], 1)])
    for speed in -1.5, -0.5, 0, 0.3, 0.5, 1.5:
        assert judge(detector, at_speed(speed)).novelty < 1
    # Held out, either end lies 2.2 dB from the line through the other two.
    for speed in -0.5, 0, 0.5:
        assert judge(detector, at_speed(speed, fault_db=1.3)).novelty > 1
    assert judge(detector, at_speed(4)).novelty > 1


def test_distant_speeds_do_not_loosen_the_limits_at_either():
    detector = fit([at_speed(0, 1), at_speed(1, 2)])
    assert judge(detector, at_speed(0.5)).novelty < 1
    assert judge(detector, at_speed(1, fault_db=2.2)).novelty > 1
    assert judge(detector, 4 * at_speed(1)).novelty > 1


@pytest.mark.parametrize(("fault_db", "is_novel"), [(1.9, False), (2.6, True)])
def test_a_fault_cannot_pass_for_a_small_change_of_speed(fault_db, is_novel):
    detector = fit([at_speed(0, 1), at_speed(1, 2)])
    found = judge(detector, at_speed(0.25, fault_db=fault_db))
    assert (found.novelty > 1) == is_novel


@pytest.mark.parametrize("n_windows", [9, 11, 40])
def test_a_wild_stretch_in_training_hides_no_fault_whatever_the_length(n_windows):
    known = [record(seed=seed, n_windows=n_windows) for seed in (1, 2, 3, 4)]
    known[0][:3] *= 1 + 20 * (TIME % 2048 // 64 == 9)
    X = record(n_windows=60)
    assert judge(fit(known), X).novelty < 1
    X[-6:] *= 1 + 20 * (TIME % 2048 // 64 == 9)
    assert judge(fit(known), X).novelty > 1


def test_a_fault_cannot_pass_for_a_speed_just_beyond_three_known_ones():
    detector = fit([at_speed(speed, seed) for seed, speed in enumerate([-1, 0, 1], 1)])
    assert judge(detector, at_speed(1.2, fault_db=1.5)).novelty < 1
    assert judge(detector, at_speed(1.2, fault_db=3)).novelty > 1


def test_a_line_is_followed_only_so_far_past_its_end():
    def straight(speed, seed=0):
        return record(ripple(2 * speed, 1), seed)

    detector = fit([straight(0, 1), straight(1, 2)])
    assert judge(detector, straight(2.75)).novelty < 1
    assert judge(detector, straight(3.3)).novelty > 1


def test_the_level_may_differ_more_between_speeds_than_near_one():
    def louder(speed, seed=0, gain_db=0):
        return record(ripple(4 * speed, 1) + 30 * speed + gain_db, seed)

    detector = fit([louder(0, 1), louder(1, 2)])
    assert judge(detector, louder(0.5, gain_db=12)).novelty < 1
    assert judge(detector, louder(0.3, gain_db=12)).novelty > 1


@pytest.mark.parametrize(("fault_db", "is_new"), [(2, True), (6, False)])
def test_a_line_of_another_speed_is_new_only_if_the_speed_is_known(fault_db, is_new):
    hum = 2 * np.sin(0.15 * TIME)
    known = [at_speed(speed, seed) for seed, speed in enumerate([-0.5, 0, 0.5, 1], 2)]
    detector = fit([at_speed(-1, 1) + hum, *known])
    signatures, layout = detector._describe(at_speed(1, 0, fault_db) + hum)
    mean = signatures.mean(axis=0, keepdims=True)
    ratios = measure_departure(mean, 30, detector.baseline_, layout)[0]
    assert (Indicators(*ratios[0, 0]).lines > 1) == is_new


def test_seven_equal_deviations_halve_the_prior_variance():
    limits = Indicators(*_upper_limit(np.zeros((7, len(Indicators._fields))), z=2))
    assert np.log(limits.shape) == pytest.approx(2 * 0.2 / np.sqrt(2))


@pytest.mark.parametrize(("n_faulty", "is_novel"), [(12, False), (40, True)])
def test_a_long_recording_is_judged_in_short_parts(steady, n_faulty, is_novel):
    X = record(n_windows=1000)
    X[500 : 500 + n_faulty] = record(ripple(2), 7, n_faulty)
    assert (judge(steady, X).novelty > 1) == is_novel


@pytest.mark.parametrize(("rms_db", "n_points"), [(2, 1), (6, 2)])
def test_windows_form_two_operating_points_only_if_clearly_apart(rms_db, n_points):
    X = np.vstack([record(), record(ripple(rms_db), 1)])[:, :1024]
    assert len(NoveltyDetector().fit(X).baseline_.signatures) == n_points


@pytest.mark.parametrize("tilts", [[0, 0.1, 0.2, 0.3, 2.8], [0, 3, 6, 9, 15]])
def test_a_speed_that_is_only_somewhat_apart_is_no_stray(tilts):
    detector = fit([record(ripple(tilt, 1), seed) for seed, tilt in enumerate(tilts)])
    assert len(detector.baseline_.signatures) == len(tilts)


def test_a_stray_recording_neither_widens_the_limits_nor_counts_as_healthy():
    at_rest = record(seed=9) / 300
    speeds = enumerate([1.2, 1.3, 1.4, 1.5, 1.6], 1)
    detector = fit([at_rest, *(at_speed(speed, seed) for seed, speed in speeds)])
    assert judge(detector, at_speed(1.45)).novelty < 1
    assert judge(detector, at_speed(1.4, fault_db=1.2)).novelty > 1
    assert judge(detector, at_rest).novelty > 1


def test_a_part_may_stray_as_far_as_those_of_the_training_recordings(steady):
    def knocking(seed):
        X = record(seed=seed, n_windows=60)
        X[:4] *= 1 + 2.2 * (TIME % 2048 // 64 == 9)
        return X

    assert judge(steady, knocking(0)).novelty > 1
    assert judge(fit([knocking(seed) for seed in (1, 2, 3)]), knocking(0)).novelty < 1


def test_identical_recordings_give_finite_scores():
    detector = fit([record(seed=1, n_windows=2)] * 5)
    assert np.isfinite(detector.score_samples(record())).all()


def test_shuffled_windows_of_several_speeds_need_no_groups():
    X = np.vstack([at_speed(speed, seed) for seed, speed in enumerate([-1, 0, 1], 1)])
    detector = NoveltyDetector().fit(np.random.default_rng(0).permutation(X))
    assert np.mean(detector.predict(at_speed(0.5)) == 1) > 0.95
    assert np.mean(detector.predict(at_speed(0.5, fault_db=4)) == -1) > 0.95


@pytest.mark.parametrize(("rms_db", "is_novel"), [(1.1, False), (2, True)])
def test_one_recording_gets_a_fixed_limit(rms_db, is_novel):
    found = judge(fit([record(seed=1)]), record(ripple(rms_db)))
    assert (found.novelty > 1) == is_novel


def test_the_rate_bounds_the_false_alarms_of_a_machine_that_varies():
    rng = np.random.default_rng(0)

    def another_day():
        size = 0.4 * rng.lognormal(sigma=0.2)
        gains = sum(ripple(size * rng.normal(), k) for k in range(1, 20))
        return record(gains, rng.integers(2**31), n_windows=4)

    alarms = {0.5: [], 0.05: []}
    for _ in range(10):
        known, new = ([another_day() for _ in range(n)] for n in (8, 20))
        for rate, found in alarms.items():
            detector = fit(known, false_alarm_rate=rate)
            found += [judge(detector, x).novelty > 1 for x in new]
    assert np.mean(alarms[0.05]) <= 0.05 < np.mean(alarms[0.5]) <= 0.5


def test_a_score_depends_on_neither_the_batch_nor_the_workers(steady):
    X = np.vstack([record(n_windows=70), at_speed(1)])
    scores = steady.score_samples(X)
    assert_allclose([steady.score_samples(x[None])[0] for x in X[::9]], scores[::9])
    in_parallel = fit([record(seed=seed) for seed in range(1, 6)], n_jobs=2)
    assert_allclose(in_parallel.score_samples(X), scores)


@given(st.integers(2, 6), st.integers(0, 1000))
def test_a_placement_is_the_closest_place_on_a_line(n_points, seed):
    rng = np.random.default_rng(seed)
    points, x = rng.normal(size=(n_points, 3)), rng.normal(size=3)
    found = place(x[None], points, np.inf)
    near = points[np.linalg.norm(points - x, axis=1).argmin()]
    steps = [point - near for point in points if (point != near).any()]
    closest = min(
        np.linalg.norm(np.cross(x - near, v)) / np.linalg.norm(v) for v in steps
    )
    there = near + found.fraction * (points[found.partner[0]] - near)
    assert np.linalg.norm(x - there) == pytest.approx(closest)


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=12))
def test_the_strongest_run_has_the_greatest_sum(values):
    start, stop = strongest_run(np.array(values, float))
    sums = [sum(values[i:j]) for j in range(len(values) + 1) for i in range(j + 1)]
    assert sum(values[start:stop]) == max(sums)
