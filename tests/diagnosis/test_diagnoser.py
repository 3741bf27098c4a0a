import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_faultdiag import Diagnoser
from sklearn_faultdiag.evaluation import RecordingSplit
from sklearn_faultdiag.pipelines import make_diagnoser, make_kpls_kelm, make_meemd_wkelm

from .machine import TRAINED, data_set, record

SPEEDS = (0.9, 1.0, 1.1)


def make_quick():
    return make_diagnoser().set_params(
        estimator__n_copies=100, estimator__noise_levels=(0,)
    )


@parametrize_with_checks([make_quick(), make_quick().estimator])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module", params=["recordings", "no groups", "one each", "units"])
def model(request):
    X, y, groups = data_set([1.0] if request.param == "one each" else SPEEDS)
    if request.param == "units":
        groups = [name.split()[1] for name in groups]
    return make_quick().fit(X, y, None if request.param == "no groups" else groups)


def test_known_states_keep_their_label_at_another_speed(model):
    X, _, groups = data_set([1.15], TRAINED[::-1], seed=1)
    found = model.diagnose(X, groups)
    assert [v.recording for v in found] == [f"{s} 1.15" for s in TRAINED[::-1]]
    assert [v.verdict for v in found] == list(TRAINED[::-1])
    assert all(v.reason is None and v.novelty < 1 and v.n_windows == 16 for v in found)
    json.dumps([v._asdict() for v in found])  # Plain Python values.


@pytest.mark.parametrize("X", [record("cracked"), np.zeros((3, 1024))])
def test_a_new_state_and_a_dead_sensor_are_unknown(model, X):
    (found,) = model.diagnose(X)
    assert (found.verdict, found.reason) == ("unknown", "spectrum")
    assert found.nearest in TRAINED
    assert set(model.predict(X)) <= set(TRAINED)
    ratio = np.median(model.novelty_score(X)) / model.novelty_threshold_
    assert found.novelty + 1e-9 > ratio > 1


@pytest.mark.parametrize(
    ("gain", "verdict"), [(10, "unknown"), (0.1, "unknown"), (2, "healthy")]
)
def test_a_change_of_level_is_not_hidden(model, gain, verdict):
    (found,) = model.diagnose(gain * record("healthy", seed=9))
    assert (found.verdict, found.nearest) == (verdict, "healthy")
    assert found.reason == ("level" if verdict == "unknown" else None)
    assert found.level_change == pytest.approx(20 * np.log10(gain), abs=0.5)


def test_one_loud_channel_is_enough():
    X, y, groups = data_set()
    pairs = np.stack([X, X[:, ::-1]], axis=1)
    model = make_quick().fit(pairs, y, groups)
    healthy = pairs[y == "healthy"]
    assert model.diagnose(healthy)[0].verdict == "healthy"
    assert model.diagnose(healthy * [[1], [10]])[0].reason == "level"


def test_a_class_whose_level_wanders_does_not_loosen_the_others():
    X, y, groups = data_set(SPEEDS)
    X[groups == "worn 1.0"] *= 30
    model = make_quick().fit(X, y, groups)
    assert model.diagnose(10 * record("worn", speed=1.1))[0].verdict == "worn"
    assert model.diagnose(10 * record("healthy"))[0].verdict == "unknown"


def test_the_threshold_follows_the_held_out_recordings():
    X, y, groups = data_set(SPEEDS)
    alike = make_quick().fit(X, y, groups).novelty_threshold_
    remounted = np.char.endswith(groups, "1.1")
    X[remounted] += 0.9 * np.roll(X[remounted], 5, axis=1)
    assert make_quick().fit(X, y, groups).novelty_threshold_ > 1.3 * alike


def test_a_modulation_that_leaves_the_spectrum_alone_is_unknown():
    model = make_quick().fit(*data_set(SPEEDS))
    time = np.arange(1024) / 1024
    modulation = 1 + 0.3 * sum(np.cos(2 * np.pi * k * time) for k in (3, 6, 9))
    assert model.diagnose(record("healthy") * modulation)[0].reason == "spectrum"


def test_faint_impacts_show_in_a_recording_though_not_in_its_windows():
    X, y, groups = data_set()
    model = make_quick().fit(X, y, groups)
    knocking = record("healthy", 32, seed=7)
    assert model.diagnose(knocking)[0].verdict == "healthy"
    knocking[:, 100::200] += 8
    assert np.median(model.novelty_score(knocking)) < model.novelty_threshold_
    (found,) = model.diagnose(knocking)
    assert (found.verdict, found.nearest) == ("unknown", "healthy")
    assert found.reason == "spectrum"


@pytest.mark.parametrize("gains", [[2, 2], [30, 30], [1.5, 1 / 1.5]])
def test_classes_that_differ_only_in_level_or_balance(gains):
    def machine(seed):
        X = record("healthy", 96, seed=seed).reshape(48, 2, -1)
        X[24:] *= np.array(gains)[:, None]
        return X, np.repeat(["healthy", "unbalanced"], 24)

    model, (X, y) = make_quick().fit(*machine(0)), machine(1)
    assert model.score(X, y) > 0.95
    assert [v.verdict for v in model.diagnose(X, y)] == ["healthy", "unbalanced"]


def test_the_level_is_ignored_while_the_shape_will_do():
    X, y, _ = data_set()
    X[y == "worn"] *= 100
    model = make_quick().fit(X, y)
    assert_allclose(model.decision_function(100 * X), model.decision_function(X), 1e-4)


def test_the_level_of_another_class_is_no_excuse():
    X, y = record("healthy", 32), np.repeat(["healthy", "loud"], 16)
    X[16:] *= 30
    level_blind = DummyClassifier(strategy="constant", constant="healthy")
    (found,) = Diagnoser(level_blind).fit(X, y).diagnose(X[16:])
    assert (found.verdict, found.reason) == ("unknown", "level")


def test_classes_that_share_their_lines_are_known_at_another_speed():
    def with_lines(speeds, seed):
        X, _, groups = data_set(speeds, ("healthy",), seed=seed)
        phase = np.outer(np.repeat(speeds, 16), np.arange(1024))
        X += 9 * sum(np.sin(0.33 * k * phase) for k in range(1, 8))
        return np.vstack([X, X + 3 * np.sin(0.05 * np.arange(1024))]), groups

    X, groups = with_lines(SPEEDS, 0)
    y = np.repeat(["healthy", "humming"], len(groups))
    model = make_quick().fit(X, y, np.char.add(y, np.tile(groups, 2)))
    found = model.diagnose(with_lines([1.2], 1)[0], np.repeat([0, 1], 16))
    assert [v.verdict for v in found] == ["healthy", "humming"]


def test_agreement_counts_the_windows(model):
    (found,) = model.diagnose(np.vstack([record("worn", 6), record("loose", 2)]))
    assert (found.recording, found.verdict, found.agreement) == (None, "worn", 0.75)


@pytest.mark.parametrize("make_recipe", [make_kpls_kelm, make_meemd_wkelm])
def test_the_papers_recipes_get_verdicts(make_recipe):
    model = Diagnoser(make_recipe()).fit(*data_set(n_windows=8))
    assert model.diagnose(record("worn", 4, seed=5))[0].verdict == "worn"
    assert model.diagnose(record("cracked", 4))[0].verdict == "unknown"


def test_a_search_reaches_the_widths_and_routes_the_groups():
    X, y, groups = data_set(SPEEDS, n_windows=4)
    grid = {
        "estimator__classifier__C": [0.01, 10],
        "estimator__classifier__gamma": [0.001, 0.1],
    }
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        search = GridSearchCV(
            make_quick(),
            grid,
            cv=RecordingSplit(2),
            scoring=lambda model, X, y: model.decision_function(X).max(),
        ).fit(pd.DataFrame(X), y, groups=groups)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    detectors = search.best_estimator_.detectors_
    assert [len(one.baseline_.signatures) for one in detectors] == [3, 3, 3]


def test_probabilities_follow_the_classifier():
    X, y, _ = data_set()
    assert not hasattr(make_quick(), "predict_proba")
    model = make_quick().set_params(estimator__classifier__probability=True).fit(X, y)
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], y)


def test_a_pickle_gives_the_same_verdicts(model):
    X = record("cracked")
    assert pickle.loads(pickle.dumps(model)).diagnose(X) == model.diagnose(X)


def test_memory_does_not_grow_with_the_windows():
    model, peaks = make_quick().fit(*data_set()), []
    for n_windows in 9000, 18_000:
        X = np.broadcast_to(record("worn", 1).astype(np.float32), (n_windows, 1024))
        tracemalloc.start()
        assert model.diagnose(X)[0].n_windows == n_windows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_bad_input_is_refused(model):
    X, y, groups = data_set()
    with pytest.raises(ValueError, match="inconsistent numbers"):
        model.diagnose(X, groups[1:])
    with pytest.raises(ValueError, match="expecting 1024"):
        model.novelty_score(X[:, 1:])
    with pytest.raises(ValueError, match="named 'unknown'"):
        make_quick().fit(X, np.where(y == "worn", "unknown", y))
    with pytest.raises(ValueError, match=r"one of the classes .*'worn'\]; got 'fine'"):
        make_quick().set_params(healthy="fine").fit(X, y)
    with pytest.raises(ValueError, match="false_alarm_rate must be"):
        make_quick().set_params(novelty__false_alarm_rate=5).fit(X, y)
    with pytest.raises(TypeError, match="must be a NoveltyDetector"):
        make_quick().set_params(novelty=DummyClassifier()).fit(X, y)
