import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from sklearn_faultdiag import MultiChannelFeatures, MultiDomainFeatures
from sklearn_faultdiag.pipelines import make_diagnoser

from .machine import data_set


def make_blend(**parameters):
    return make_diagnoser().estimator.set_params(**{"n_copies": 120} | parameters)


def orbits(seed, window=128, n_recordings=6):
    """Two channels whose correlation alone shows the class, at any level."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2, n_recordings, 6, 2, window))
    X[..., 1, :] += np.reshape([1, -1], (2, 1, 1, 1)) * X[..., 0, :]
    X *= rng.uniform(1, 3, (2, n_recordings, 1, 1, 1))
    groups = np.arange(12 * n_recordings) // 6
    return X.reshape(-1, 2, window), np.where(groups < n_recordings, "a", "b"), groups


@pytest.mark.parametrize(
    "parameters",
    [{}, {"classifier": KNeighborsClassifier()}, {"classifier": NearestCentroid()}],
)
def test_the_model_that_suits_the_machine_gets_the_weight(parameters):
    model = make_blend(**parameters).fit(*orbits(0))
    assert model.weights_.tolist() == [0, 0, 1]
    assert model.score(*orbits(1)[:2]) > 0.97
    assert model.held_out_confusion_.diagonal().mean() > 0.85


def test_one_recording_a_class_leaves_it_to_the_augmented_model_unless_that_fails():
    assert make_blend().fit(*data_set()).weights_.tolist() == [1, 0, 0]
    assert make_blend().fit(*orbits(0)[:2]).weights_.argmax() == 2


def test_equally_good_models_share_the_weight_and_noise_is_left_to_the_augmented():
    X, y, groups = data_set((0.9, 1, 1.1))
    model = make_blend().fit(X, y, groups)
    assert_allclose(model.weights_, 1 / 3)
    noisy = X + 1.5 * X.std() * np.random.default_rng(0).normal(size=X.shape)
    assert model.score(noisy, y) > 0.9
    assert make_blend(noise_levels=()).fit(X, y, groups).score(noisy, y) < 0.8


def test_recognising_the_recordings_earns_no_weight():
    X, _, groups = orbits(0, n_recordings=12)
    gains = 10.0 ** np.random.default_rng(1).permutation(24)
    model = make_blend().fit(X * gains[groups, None, None], groups % 2, groups)
    assert model.held_out_confusion_.diagonal().mean() < 0.7


@pytest.mark.parametrize(("name", "value"), [("C", 30), ("gamma", 0.01), ("a", 0.3)])
def test_the_kernel_parameters_reach_the_members(name, value):
    X, y, groups = orbits(0)
    plain, tuned = (
        make_blend(**changes).fit(X, y, groups).decision_function(X)
        for changes in ({}, {f"classifier__{name}": value})
    )
    assert not np.allclose(plain, tuned, atol=0.01)


def test_probabilities_are_blended():
    X, y, groups = data_set((0.9, 1, 1.1), n_windows=8)
    model = make_blend(classifier__probability=True).fit(X, y, groups)
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.classes_[probabilities.argmax(axis=1)] == y).all()


def test_members_must_be_pairs():
    with pytest.raises(ValueError, match="members must hold pairs"):
        make_blend(members=[MultiDomainFeatures()]).fit(*data_set())


def test_channel_features_are_logarithms_ratios_and_correlations():
    X = np.random.default_rng(0).normal(size=(5, 3, 3)) @ np.random.default_rng(
        1
    ).normal(size=(3, 200))
    extractor = MultiChannelFeatures().fit(X)
    found = dict(
        zip(extractor.get_feature_names_out(), extractor.transform(X).T, strict=True)
    )
    assert len(found) == 3 * 45 + 6
    assert_allclose(found["x1_log_time_rms"], np.log(np.mean(X[:, 1] ** 2, axis=1)) / 2)
    assert_allclose(found["x1_time_mean"], X[:, 1].mean(axis=1))
    ratio = X[:, 2].var(axis=1) / X[:, 0].var(axis=1)
    assert_allclose(found["x2_x0_log_variance_ratio"], np.log(ratio))
    assert_allclose(found["x1_x2_correlation"], [np.corrcoef(x)[1, 2] for x in X])


class NeedsRows(NearestCentroid):
    def __init__(self, n_rows=0):
        super().__init__()
        self.n_rows = n_rows

    def fit(self, X, y):
        if len(X) < self.n_rows:
            raise ValueError("too few rows")
        return super().fit(X, y)


def test_a_member_that_refuses_a_fold_gets_no_weight():
    X, y, groups = data_set((0.9, 1, 1.1), n_windows=4)
    with pytest.warns(UserWarning, match=r"members\[\d\] could not .*too few rows"):
        model = make_blend(classifier=NeedsRows(len(X))).fit(X, y, groups)
    assert model.weights_.tolist() == [1, 0, 0]
    assert model.held_out_confusion_.diagonal().mean() > 0.9
    assert model.score(X, y) > 0.9


def test_a_classifier_that_refuses_every_fold_is_still_trained():
    X, y, groups = data_set((0.9, 1, 1.1), n_windows=4)
    with pytest.warns(UserWarning, match="The augmented model could not"):
        model = make_blend(classifier=NeedsRows(120)).fit(X, y, groups)
    assert model.held_out_confusion_ is None
    assert model.score(X, y) > 0.9


def test_windows_too_short_for_the_members_are_left_to_the_augmented_model():
    assert make_blend().fit(*orbits(0, window=40)).weights_.tolist() == [1, 0, 0]


def test_diagnose_skips_the_features_of_a_model_without_weight(monkeypatch):
    X, y, groups = orbits(0)
    model = make_diagnoser().set_params(estimator__n_copies=120).fit(X, y, groups)
    assert model.estimator_.weights_[0] == 0
    expected = model.diagnose(X, groups)
    monkeypatch.delattr("sklearn_faultdiag._diagnosis.delegation.spectral_profile")
    assert model.diagnose(X, groups) == expected


@pytest.mark.parametrize(("weight", "n_experts"), [(0.25, 1), (0.4, 4)])
def test_noisy_experts_need_half_the_leading_weight(monkeypatch, weight, n_experts):
    monkeypatch.setattr(
        "sklearn_faultdiag._diagnosis.blended.weigh_models",
        lambda accuracies: np.array([weight, 1 - weight, 0]),
    )
    model = make_blend().fit(*data_set((0.9, 1.1), n_windows=4))
    assert len(model.experts_) == n_experts
