import dataclasses

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest, kurtosis
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, recall_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sklearn_faultdiag as fd
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.evaluation import RecordingSplit, evaluate


def make_recordings(labels, *, signal=0.0, n_windows=8, seed=0):
    """Each recording has a character of its own; ``signal`` is that of its class."""
    rng = np.random.default_rng(seed)
    labels = np.array(list(labels))
    centres = rng.normal(size=(len(labels), 6))
    centres[np.arange(len(labels)), np.unique(labels, return_inverse=True)[1]] += signal
    groups = np.repeat(np.arange(len(labels)), n_windows)
    X = centres[groups] + 0.1 * rng.normal(size=(len(groups), 6))
    return X, labels[groups], groups


class GroupReader(ClassifierMixin, BaseEstimator):
    """Is right only if its metadata equals the first column of X."""

    def fit(self, X, y, groups=None, speed=None):
        assert_array_equal(groups, X[:, 0])
        self.classes_, self.needs_speed_ = np.unique(y), speed is not None
        return self

    def predict(self, X, speed=None):
        return (speed if self.needs_speed_ else X[:, 0]) % 2


def test_figures_equal_those_of_scikit_learn():
    X, y, groups = make_recordings("aaaabbbccccc", signal=2)
    speeds = 600 + 300 * (groups % 3)
    model = RidgeClassifier()
    result = evaluate(model, X, y, groups, conditions=speeds)
    expected = cross_val_predict(model, X, y, groups=groups, cv=RecordingSplit())
    right = expected == y
    assert 0.4 < result.accuracy == right.mean() < 1
    assert_array_equal(result.predictions, expected)
    assert_array_equal(result.confusion_matrix, confusion_matrix(y, expected))
    assert_allclose([*result.recall.values()], recall_score(y, expected, average=None))
    assert_allclose(result.balanced_accuracy, balanced_accuracy_score(y, expected))
    assert result.by_condition == {k: right[speeds == k].mean() for k in set(speeds)}
    assert result.chance == 5 / 12
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("labels", ["aabb", "aaabbbccc", "aaabbbb", "aaaaaabbbbbb"])
@pytest.mark.parametrize("model", [KNeighborsClassifier(), RidgeClassifier(alpha=1e3)])
def test_labels_without_information_score_at_chance(labels, model):
    results = [
        evaluate(model, *make_recordings(labels, seed=seed)) for seed in range(40)
    ]
    chance = 1 / len(set(labels))
    scores = [result.balanced_accuracy for result in results]
    assert abs(np.mean(scores) - chance) < 3 * np.std(scores) / np.sqrt(len(scores))
    # One in forty should miss on this side; five would, 3 times in 1,000.
    assert sum(result.interval[0] > result.chance for result in results) < 5


def test_shuffled_windows_would_have_scored_perfectly():
    X, y, _ = make_recordings("aaabbbccc")
    order = np.random.default_rng(0).permutation(len(y))
    assert cross_val_score(KNeighborsClassifier(1), X[order], y[order]).mean() == 1


@pytest.mark.parametrize("n_windows", [2, 50])
def test_the_interval_counts_recordings(n_windows):
    data = make_recordings("aaabbbbb", signal=50, n_windows=n_windows)
    for model, n_right in (RidgeClassifier(), 8), (DummyClassifier(), 5):
        expected = binomtest(n_right, 8).proportion_ci(method="exact")
        assert evaluate(model, *data).interval == pytest.approx(tuple(expected))


def test_one_long_recording_widens_the_interval():
    data = make_recordings("aaabbb", signal=50, n_windows=[2, 2, 2, 2, 2, 200])
    assert evaluate(KNeighborsClassifier(1), *data).interval[0] < 0.1


@pytest.mark.parametrize(
    ("labels", "evidence", "lone"),
    [
        ("aabb", "held-out recordings", []),
        ("ab", "time blocks", ["a", "b"]),
        ("aaabccc", "mixed", ["b"]),
    ],
)
def test_evidence_is_labelled(labels, evidence, lone):
    result = evaluate(KNeighborsClassifier(1), *make_recordings(labels, signal=50))
    assert (result.evidence, result.time_block_classes) == (evidence, lone)
    assert result.accuracy == 1
    assert result.n_recordings == len(labels)
    assert ("weaker" in str(result)) == bool(lone)


def test_copies_are_reported_and_earn_nothing():
    X, y, groups = make_recordings("aaabbb")
    names = np.array([f"{k}.wav" for k in groups] + [f"{k}.csv" for k in groups])
    model = KNeighborsClassifier(1)
    result = evaluate(model, np.tile(X, (2, 1)), np.tile(y, 2), names)
    alone = evaluate(model, X, y, groups)
    assert result.duplicates == [[f"{k}.csv", f"{k}.wav"] for k in range(6)]
    assert (result.accuracy, result.interval) == (alone.accuracy, alone.interval)
    assert "0.csv = 0.wav" in str(result)


def test_baseline_equals_a_plain_pipeline():
    def features(X):
        return np.log([X.std(axis=1), kurtosis(X, axis=1, fisher=False)]).T

    bunch = make_bearing(4, n_windows=8, window=512)
    faulty = bunch.target == "inner"  # Two classes and five voters: no ties.
    plain = make_pipeline(
        FunctionTransformer(features), StandardScaler(), KNeighborsClassifier()
    )
    result = evaluate(plain, bunch.data, faulty, bunch.groups)
    assert 0.5 < result.accuracy == result.baseline_accuracy < 1


def test_channels_silence_and_integers():
    groups = np.arange(24) // 6
    X = np.random.default_rng(0).integers(-300, 300, (24, 2, 128), dtype=np.int16)
    X[:, 0] = 0
    X[groups % 2 == 1] *= 100
    assert evaluate(DummyClassifier(), X, groups % 2, groups).baseline_accuracy == 1


def test_frames_and_workers():
    X, y, groups = make_recordings("aaabbb", signal=2)
    index = np.arange(len(y))[::-1]
    frame = pd.DataFrame(X, index, list("uvwxyz"))
    by_name = FunctionTransformer(lambda table: table[list("uvwxyz")])
    with joblib.parallel_config("threading"):
        result = evaluate(
            make_pipeline(by_name, RidgeClassifier()),
            frame,
            pd.Series(y, index),
            pd.Series(groups, index),
            n_jobs=2,
        )
    expected = evaluate(RidgeClassifier(), X, y, groups)
    assert_array_equal(result.predictions, expected.predictions)


@pytest.fixture
def numbered():
    groups = np.arange(48) // 6
    return np.c_[groups, np.arange(48)], groups % 2, groups


def test_groups_reach_estimators_steps_and_searches(numbered):
    nested = make_pipeline("passthrough", make_pipeline(GroupReader()))
    for model in GroupReader(), nested:
        assert evaluate(model, *numbered).accuracy == 1
    for cv in RecordingSplit(), 2:  # The first needs groups; the second would warn.
        search = GridSearchCV(DummyClassifier(), {}, cv=cv)
        assert evaluate(search, *numbered).accuracy == 0.5


def test_metadata_is_routed(numbered):
    with sklearn.config_context(enable_metadata_routing=True):
        reader = GroupReader().set_fit_request(groups=True, speed=True)
        model = make_pipeline(reader.set_predict_request(speed=True))
        assert evaluate(model, *numbered, params={"speed": numbered[2]}).accuracy == 1
        plain = make_pipeline(DummyClassifier())
        assert evaluate(plain, *numbered).accuracy == 0.5


def test_text_form(numbered):
    result = evaluate(GroupReader(), *numbered, conditions=["slow", "fast"] * 24)
    lines = str(result).splitlines()
    assert (
        lines[0] == "Accuracy  100.0% (95% interval 63.1% to 100.0%, over 8 recordings)"
    )
    assert lines[-7:] == [
        "True \\ predicted  Recall   0   1",
        "0                 100.0%  24   0",
        "1                 100.0%   0  24",
        "",
        "Condition  Accuracy",
        "fast         100.0%",
        "slow         100.0%",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(48)}, "two classes"),
        ({"y": np.linspace(0, 1, 48)}, "continuous"),
        ({"groups": None}, "groups must name"),
        ({"conditions": [1, 2]}, "conditions must have a value for each"),
        ({"params": {"speed": 30}}, "speed must have a value for each"),
        ({"X": np.full((48, 2), np.nan)}, r"X\[0, 0\] is NaN"),
        ({"X": [[1, 2], [3]]}, "unequal lengths"),
        ({"n_splits": 1}, "n_splits must be"),
        ({"gap": -1}, "gap must be"),
        ({"estimator": LinearRegression()}, "must be a classifier"),
    ],
)
def test_refusals(numbered, change, message):
    arguments = dict(zip(("X", "y", "groups"), numbered, strict=True))
    with pytest.raises(ValueError, match=message):
        evaluate(**{"estimator": DummyClassifier()} | arguments | change)


def count_windows(monkeypatch, owner, method):
    counts, original = [], getattr(owner, method)

    def counted(self, X, *args, **options):
        counts.append(len(X))
        return original(self, X, *args, **options)

    monkeypatch.setattr(owner, method, counted)
    return counts


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_window_features_are_computed_once_and_change_nothing(monkeypatch, output):
    data = make_bearing(3, n_windows=3, window=256)
    X, y, groups = data.data, data.target, data.groups
    features = make_union(fd.ARSpectrumEnergy(4, 2), fd.EntropyFeatures("dispersion"))
    model = make_pipeline(
        fd.EMDTransformer(2), features, StandardScaler(), RidgeClassifier()
    ).set_output(transform=output)
    expected = cross_val_predict(model, X, y, groups=groups, cv=RecordingSplit())
    decomposed = count_windows(monkeypatch, fd.EMDTransformer, "transform")
    scaled = count_windows(monkeypatch, StandardScaler, "fit")
    assert_array_equal(evaluate(model, X, y, groups).predictions, expected)
    assert decomposed == [36]
    assert scaled == [24, 24, 24]
    assert not hasattr(model[0], "window_shape_")


def test_a_subclass_of_a_feature_step_never_sees_the_test_windows(monkeypatch):
    class Learning(fd.ARSpectrumEnergy):
        pass

    data = make_bearing(3, n_windows=3, window=256)
    fitted = count_windows(monkeypatch, Learning, "fit")
    model = make_pipeline(Learning(4, 2), RidgeClassifier())
    evaluate(model, data.data, data.target, data.groups)
    assert fitted == [24, 24, 24]


def test_a_diagnoser_classifies_each_test_window_once(monkeypatch):
    data = make_bearing(2, n_windows=4, window=256)
    X, y, groups = data.data, data.target, data.groups
    model = make_pipeline(fd.ARSpectrumEnergy(4, 4), RidgeClassifier())
    expected = evaluate(model, X, y, groups).predictions
    asked = count_windows(monkeypatch, fd.Diagnoser, "_answer")
    result = evaluate(fd.Diagnoser(model), X, y, groups)
    assert_array_equal(result.predictions, expected)
    assert sum(result.verdicts.values()) == 8
    assert not asked


@pytest.mark.parametrize(("accuracy", "expected"), [(0.55, False), (0.65, True)])
def test_beating_the_baseline_takes_a_fifth_fewer_errors(accuracy, expected):
    result = evaluate(RidgeClassifier(), *make_recordings("aabb"))
    result = dataclasses.replace(result, accuracy=accuracy, baseline_accuracy=0.5)
    assert result.beats_baseline == expected
