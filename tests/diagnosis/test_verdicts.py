"""When a recording keeps its class, and where and when it departs from health."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sklearn_faultdiag import (
    ARSpectrumEnergy,
    Diagnoser,
    EnvelopeFeatures,
    WaveletKELMClassifier,
)
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.evaluation import RecordingSplit, evaluate
from sklearn_faultdiag.pipelines import make_kpls_kelm
from sklearn_faultdiag.signal._indicators.spectra import Spectra

from .machine import data_set, record
from .test_diagnoser import SPEEDS, make_quick


@pytest.fixture(scope="module")
def model():
    return make_quick().fit(*data_set(SPEEDS))


class ByFirstSample(ClassifierMixin, BaseEstimator):
    """Reads each window's class from a mark too small for the detectors to see."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[np.round(1000 * X[:, 0]).astype(int)]


def marked(marks, seed=50):
    X = record("healthy", len(marks), seed=seed)
    X[:, 0] = np.array(marks) / 1000
    return X


def alike_classes(names, marks=(0, 1), **options):
    X = np.vstack(
        [marked([k] * 20, seed) for k in marks for seed in range(4 * k, 4 * k + 4)]
    )
    y, groups = np.repeat(names, 80), np.arange(160) // 20
    return Diagnoser(ByFirstSample(), **options).fit(X, y, groups)


@pytest.mark.parametrize("name", ["healthy", "Normal", "N", "OK", "Good", "BASELINE"])
def test_the_usual_names_are_healthy(name):
    assert alike_classes([name, "worn"]).healthy_classes_ == [name]


def test_the_healthy_class_can_be_named():
    assert alike_classes(["a", "b"]).healthy_classes_ == []
    assert alike_classes([0, 1], healthy=1).healthy_classes_ == [1]
    assert alike_classes(["ok", "worn"], healthy=None).healthy_classes_ == []


@pytest.mark.parametrize(("n_other", "verdict"), [(3, "worn"), (7, "unknown")])
def test_split_windows_give_no_verdict(n_other, verdict):
    marks = np.ones(20)
    marks[: 2 * n_other : 2] = 0
    (found,) = alike_classes(["healthy", "worn"]).diagnose(marked(marks))
    assert found.verdict == verdict
    if verdict == "unknown":
        assert (found.reason, found.likeliest) == ("split", ("worn", "healthy"))


@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        (["healthy", "worn"], "unknown"),
        (["a", "b"], "unknown"),
        (["loose", "ok"], "loose"),
    ],
)
def test_a_run_of_another_class_is_fatal_to_health_but_not_to_a_fault(names, verdict):
    model = alike_classes(names)
    (found,) = model.diagnose(marked([0] * 12 + [1] * 4 + [0] * 14))
    assert found.verdict == verdict
    assert found.span == ((12, 16) if verdict == "unknown" else None)
    assert model.diagnose(marked([0] * 12 + [1] * 2 + [0] * 16))[0].verdict == names[0]
    assert model.diagnose(marked([0] * 4 + [1] * 2 + [0] * 4))[0].verdict == names[0]


@pytest.mark.parametrize(("n_mistaken", "verdict"), [(5, "healthy"), (14, "unknown")])
def test_a_class_that_another_is_taken_for_is_not_named(n_mistaken, verdict):
    worn = [0] * n_mistaken + [1] * (20 - n_mistaken)
    X = np.vstack([marked([0] * 20 if seed < 4 else worn, seed) for seed in range(8)])
    y, groups = np.repeat(["healthy", "worn"], 80), np.arange(160) // 20
    model = Diagnoser(ByFirstSample()).fit(X, y, groups)
    assert model.held_out_confusion_[1, 0] == pytest.approx(n_mistaken / 20)
    (found,) = model.diagnose(marked([0] * 20))
    assert found.verdict == verdict
    if verdict == "unknown":
        assert (found.reason, found.likeliest) == ("confusable", ("healthy", "worn"))


@pytest.mark.parametrize("make", [make_quick, lambda: Diagnoser(make_kpls_kelm())])
def test_labels_that_mean_nothing_give_no_verdict(make):
    X, groups = record("healthy", 320), np.arange(320) // 10
    model = make().fit(X, np.where(groups % 2, "healthy", "worn"), groups)
    found = model.diagnose(record("healthy", 100, seed=1), groups[:100])
    assert {one.verdict for one in found} == {"unknown"}


@pytest.mark.parametrize("state", ["worn", "cracked", "louder"])
@pytest.mark.parametrize(("start", "stop"), [(54, 60), (33, 60), (0, 18), (20, 28)])
def test_a_fault_in_part_of_a_recording_is_found_with_when(model, state, start, stop):
    X = record("healthy", 60, seed=3)
    part = X[start:stop]
    part[:] = 30 * part if state == "louder" else record(state, len(part))
    (found,) = model.diagnose(X)
    assert (found.verdict, found.span) == ("unknown", (start, stop))
    if state == "louder":
        assert found.level_change == pytest.approx(29.5, abs=1)


def test_a_fault_that_fills_most_of_a_recording_is_named_with_when(model):
    (found,) = model.diagnose(np.vstack([record("healthy", 8), record("worn", 32)]))
    assert (found.verdict, found.span) == ("worn", (8, 40))
    assert model.diagnose(record("worn", 40))[0].span is None


def test_a_short_fault_in_a_long_recording_is_found(model):
    X = record("healthy", 2000, seed=3)
    assert model.diagnose(X)[0].verdict == "healthy"
    X[900:940] = record("cracked", 40)
    assert model.diagnose(X)[0].span == (900, 940)


def test_one_knock_is_no_fault(model):
    X = record("healthy", 10, seed=3)
    X[4, 500:503] += 25
    assert model.diagnose(X)[0].verdict == "healthy"


@pytest.mark.parametrize("n_channels", [3, 8])
@pytest.mark.parametrize("fault", ["worn", "noise"])
def test_a_fault_on_one_channel_is_found_with_where(n_channels, fault):
    def channels(seed, **options):
        sets = [data_set(seed=seed + k, **options) for k in range(n_channels)]
        return np.stack([X for X, _, _ in sets], axis=1), *sets[0][1:]

    model = make_quick().fit(*channels(0, speeds=SPEEDS, n_windows=8))
    X = channels(20, states=["healthy"])[0]
    assert model.diagnose(X)[0].verdict == "healthy"
    noise = X.std() * np.random.default_rng(0).normal(size=X[:, 0].shape)
    X[:, 2] = record("worn") if fault == "worn" else noise
    (found,) = model.diagnose(X)
    assert (found.verdict, found.channels) == ("unknown", (2,))


@pytest.mark.parametrize("groups", ["speeds", None])
def test_healthy_recordings_alone_are_enough(groups):
    X, y, speeds = data_set(SPEEDS, ["healthy"])
    model = make_quick().fit(X, y, groups and speeds)
    assert model.diagnose(record("healthy", speed=1.05, seed=9))[0].verdict == "healthy"
    assert model.diagnose(record("worn"))[0].verdict == "unknown"
    assert set(model.predict(record("worn"))) == {"healthy"}
    assert model.decision_function(X).shape == (len(X),)


def test_evaluating_one_class_counts_false_alarms():
    X, y, groups = data_set([0.9, 0.95, 1, 1.05, 1.1, 1.15], ["healthy"])
    result = evaluate(make_quick(), X, y, groups)
    assert result.verdicts == {"right": 6, "unknown": 0, "wrong": 0}
    X[groups == "healthy 1"] = record("cracked")
    result = evaluate(make_quick(), X, y, groups)
    assert result.misjudged == ["healthy 1"]
    text = " ".join(str(result).split())
    assert (
        "1 of 6 held-out recordings raised a false alarm (95% interval 0% to 64%)"
        in text
    )
    assert "Accuracy" not in text


def test_a_model_no_better_than_the_baseline_is_called_so():
    X, y, groups = data_set(SPEEDS)
    result = evaluate(DummyClassifier(), X, y, groups)
    assert not result.beats_baseline
    assert "no better than the baseline, or hardly. Do not rely" in " ".join(
        str(result).split()
    )


@pytest.mark.parametrize(
    ("accuracy", "verdicts", "caution"),
    [
        (0.515, {}, "no better than the baseline"),
        (0.7, {"right": 2, "unknown": 7, "wrong": 0}, "Under half"),
        (0.7, {"right": 7, "unknown": 2, "wrong": 0}, ""),
    ],
)
def test_a_model_that_is_of_little_use_gets_a_caution(accuracy, verdicts, caution):
    result = replace(
        evaluate(DummyClassifier(), *data_set(SPEEDS, n_windows=2)),
        accuracy=accuracy,
        baseline_accuracy=0.505,
        verdicts=verdicts,
    )
    found = result.summarise().get("Caution", "")
    assert caution in found
    assert bool(found) == bool(caution)


def test_a_classifier_that_refuses_a_fold_is_still_trained():
    X, y, _ = data_set(states=("healthy", "worn"), n_windows=3)
    pipeline = make_pipeline(ARSpectrumEnergy(), KNeighborsClassifier())
    assert Diagnoser(pipeline).fit(X, y, np.arange(6)).held_out_confusion_ is None


def test_a_mistyped_keyword_is_refused():
    X, y, groups = data_set(states=["healthy"])
    with pytest.raises(TypeError, match="'group'"):
        make_quick().fit(X, y, group=groups)


def test_fault_classes_do_not_loosen_the_healthy_one():
    humming = record("healthy", seed=5) + 3 * np.sin(0.05 * np.arange(1024))
    assert make_quick().fit(*data_set()).diagnose(humming)[0].verdict == "unknown"


def test_shaft_speed_reaches_the_pipeline():
    made = make_bearing(4, n_windows=2, window=8192)
    X, y, speeds = made.data, made.target, made.shaft_frequency
    features = EnvelopeFeatures(made.fs, fault_orders=made.fault_orders)
    pipeline = make_pipeline(features, WaveletKELMClassifier())
    with config_context(enable_metadata_routing=True):
        model = Diagnoser(pipeline).fit(X, y, made.groups, shaft_frequency=speeds)
        alone = clone(pipeline).fit(X, y, shaft_frequency=speeds)
        for method in "predict", "decision_function":
            ours, theirs = (
                getattr(one, method)(X, shaft_frequency=speeds)
                for one in (model, alone)
            )
            np.testing.assert_array_equal(ours, theirs)
        assert model.held_out_confusion_.diagonal().mean() > 0.7
        inner = y == "inner"
        (found,) = model.diagnose(X[inner], shaft_frequency=speeds[inner])
        assert found.nearest == "inner"
        grid = {"estimator__waveletkelmclassifier__C": [1]}
        search = GridSearchCV(model, grid, cv=RecordingSplit(2), error_score="raise")
        search.fit(X, y, groups=made.groups, shaft_frequency=speeds)
        assert search.best_score_ > 0.7
        params = {"shaft_frequency": speeds}
        assert (
            evaluate(model, X, y, made.groups, n_splits=2, params=params).accuracy > 0.7
        )


def test_windows_are_described_once(model, monkeypatch):
    counted, original = [], Spectra.__init__

    def counting(self, signals):
        counted.append(len(signals))
        original(self, signals)

    monkeypatch.setattr(Spectra, "__init__", counting)
    X = record("worn", 20)
    for method in model.diagnose, model.novelty_score, model.predict:
        counted.clear()
        method(X)
        assert sum(counted) == 20
    # The shared spectra give the very features that the classifier computes alone.
    mixed = np.vstack([X + 4 * record("loose", 20), X])
    nearest = [one.nearest for one in model.diagnose(mixed, np.arange(40))]
    assert nearest == model.predict(mixed).tolist()
