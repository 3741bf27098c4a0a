import numpy as np
import pytest

from benchmarks import diagnosis, diagnosis_unknown, machines, protocols, verdicts
from sklearn_faultdiag.pipelines import make_diagnoser
from sklearn_faultdiag.signal import resample, segment


@pytest.fixture(autouse=True)
def recordings(real_data):
    for name in "cwru", "uestc", "hit_self_built.npz":
        real_data(name)
    for name in machines.WINDOWS:
        real_data(f"{name}.npz")


@pytest.mark.parametrize(
    ("protocol", "target"),
    [("load", 99.5), ("noise", 97), ("speed-uestc", 99), ("speed-hit", 90)],
)
def test_accuracy_in_other_conditions(protocol, target):
    assert (
        protocols.score(make_diagnoser, protocol, pass_groups=True).accuracy >= target
    )


@pytest.mark.parametrize("load", [protocols.load_uestc, diagnosis_unknown.cwru])
def test_a_left_out_fault_is_unknown(load):
    counts = diagnosis_unknown.count_verdicts(
        lambda: make_diagnoser().set_params(estimator__n_copies=300), load()
    )
    assert counts["new unknown"] >= 0.9 * counts["new"] > 0
    assert counts["known kept"] >= 0.95 * counts["known"] > 0
    assert counts["new healthy"] == counts["louder healthy"] == 0


@pytest.mark.parametrize("speed", [800, 1000, 1200, 1400])
def test_a_fourth_speed_is_known_and_another_rig_is_not(speed):
    data, cwru = protocols.load("speed-uestc"), protocols.load_cwru()
    trained, tested = (data.take((data.condition == speed) == k) for k in (False, True))
    model = make_diagnoser().fit(trained.X, trained.y, trained.groups)
    assert [v.verdict for v in model.diagnose(tested.X, tested.groups)] == list("BINO")
    foreign = [
        resample(cwru.X[cwru.groups == group].ravel(), cwru.fs, data.fs)
        for group in set(cwru.groups)
    ]
    X, groups, _ = segment(foreign, 4096)
    assert {v.verdict for v in model.diagnose(X, groups)} == {"unknown"}


@pytest.mark.parametrize("name", machines.SCORED)
def test_accuracy_on_motors_and_a_fan(name):
    accuracy = diagnosis.accuracy(make_diagnoser, *diagnosis.task(name))
    assert accuracy >= diagnosis.TARGETS[name]


def test_few_verdicts_are_wrong_on_any_machine():
    least_right = {"motor_sound": 0.9, "cooler_fan": 0.75}
    for name, data, splits in machines.verdict_sets():
        counts = verdicts.count_outcomes(data, splits)
        assert counts["Wrong"] <= max(0.1 * counts.total(), 1), name
        assert counts["Right"] >= least_right.get(name, 0) * counts.total(), name


def test_a_motor_fault_that_was_never_seen_is_seldom_healthy():
    found = verdicts.verdicts(machines.load("motor_sound"), verdicts.new_fault_splits())
    named = [verdict for _, verdict in found]
    assert len(named) == 44
    assert named.count("healthy") <= 4


def test_healthy_recordings_alone_show_the_faults():
    false_alarms, missed, total = verdicts.count_alarms(
        pair
        for _, data, splits in machines.healthy_only_sets()
        for pair in verdicts.diagnoser_alarms(data, splits)
    )
    assert total == 138
    assert false_alarms <= 1
    assert missed <= 5


@pytest.fixture(scope="module")
def uestc():
    """Give a function that trains without 1,200 rpm, and the recordings by name."""
    data = protocols.load("speed-uestc")
    trained = data.take(data.condition != 1200)

    def train(n_channels=1):
        # Stretches of one recording stand in for further sensors.
        X = np.stack([shifted(trained.X, k) for k in range(n_channels)], axis=1)
        model = make_diagnoser()
        if n_channels > 1:
            model.set_params(estimator__n_copies=200)
        return model.fit(X, trained.y, trained.groups)

    return train, lambda y, rpm=1200: data.X[(data.y == y) & (data.condition == rpm)]


def shifted(X, k):
    return np.roll(X.reshape(-1, 60, 4096), 7 * k, axis=1).reshape(X.shape)


def test_changes_to_a_healthy_recording(uestc):
    train, recording = uestc
    model, healthy, rng = train(), recording("N"), np.random.default_rng(0)

    def judge(X):
        return model.diagnose(X[:, None])[0]

    for start in 54, 42, 33:
        for late in *map(recording, "BIO"), 30 * healthy:
            found = judge(np.vstack([healthy[:start], late[start:]]))
            assert (found.verdict, found.span) == ("unknown", (start, 60))
    for rms in 0.02, 0.05, 0.1:
        assert judge(rng.normal(0, rms, healthy.shape)).verdict == "unknown"
    noisy = recording("N", 800) + rng.normal(0, 0.05, healthy.shape)
    assert judge(noisy).verdict in ("N", "unknown")
    turns = np.arange(healthy.size).reshape(healthy.shape) / 1000
    tone = np.sqrt(2) * healthy.std() * np.sin(2 * np.pi * turns)
    assert judge(healthy + tone).verdict != "N"


@pytest.mark.parametrize("n_channels", [3, 8])
def test_one_bad_channel_is_named(uestc, n_channels):
    train, recording = uestc
    model, ball = train(n_channels), recording("B")
    X = np.stack([shifted(recording("N"), k) for k in range(n_channels)], axis=1)
    assert model.diagnose(X)[0].verdict == "N"
    rms, noise = X.std(), np.random.default_rng(0).normal(size=ball.shape)
    for bad in 2 * rms * ball / ball.std(), rms * noise:
        X[:, 1] = bad
        (found,) = model.diagnose(X)
        assert (found.verdict, found.channels) == ("unknown", (1,))
