"""Cases on each side of the constants that shape the diagnoser's classifier."""

import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import FunctionTransformer

from sklearn_faultdiag import AugmentedClassifier
from sklearn_faultdiag._diagnosis import augmentations
from sklearn_faultdiag._diagnosis.augmented import _count_copies
from sklearn_faultdiag._diagnosis.levels import find_confusable, weigh_levels
from sklearn_faultdiag._diagnosis.members import Member, fit_member, weigh_models
from sklearn_faultdiag._diagnosis.whitening import fit_whitening

TWO_CLASSES = np.arange(2000) % 2


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_five_points_of_accuracy_halve_a_weight_and_twenty_remove_it():
    best, near, behind, poor = weigh_models(np.array([0.95, 0.9, 0.83, 0.75]))
    assert near / best == pytest.approx(0.5, abs=0.1)
    assert behind > poor == 0


def test_a_feature_without_information_counts_for_a_fifth():
    features = np.column_stack([2 * TWO_CLASSES - 1, noise(2000)])
    member = Member(None, None, NearestCentroid())
    telling, useless = fit_member(member, features, TWO_CLASSES, np.arange(2)).scale
    assert useless / telling == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize(("distance", "expected"), [(0.8, True), (2.2, False)])
def test_classes_are_confusable_if_a_third_are_mistaken(distance, expected):
    features = noise(2000, 1) + distance * TWO_CLASSES[:, None]
    assert find_confusable(features, TWO_CLASSES, np.arange(2000), 1)[0, 1] == expected


@pytest.mark.parametrize(("decibels", "is_trusted"), [(2, False), (3.5, True)])
def test_even_a_steady_level_must_differ_by_about_3_db(decibels, is_trusted):
    levels = decibels * TWO_CLASSES[:, None]
    weights = weigh_levels(levels, TWO_CLASSES, ~np.eye(2, dtype=bool))
    assert (weights[0] > 0) == is_trusted


def test_whitening_neither_blows_up_a_steady_feature_nor_fully_trusts_a_wide_one():
    features = noise(2000, 5) * [0, 1, 1, 1, 100]
    steady, usual, _, _, wide = fit_whitening(features, TWO_CLASSES, 1)[1][0].diagonal()
    assert 1.6 < steady / usual < 2.4
    assert 0.6 < (100 * wide) ** 2 < 0.8


def test_another_path_is_a_smooth_gain_of_about_2_db():
    flat = np.ones((300, 1, 257), np.complex64)
    gains = 20 * np.log10(
        abs(augmentations.change_path(flat, np.random.default_rng(0)))
    )
    assert gains.std() == pytest.approx(2, abs=0.5)
    crossings = np.count_nonzero(np.diff(gains > 0), axis=-1)
    assert 3 < crossings.mean() < 8


@pytest.mark.parametrize(("width", "stays"), [(30, False), (130, True)])
def test_another_speed_moves_only_narrow_peaks(width, stays):
    spectra = np.ones((40, 1, 4096), np.complex64)
    spectra[..., 1500 - width // 2 : 1500 + width // 2] = 100
    changed = augmentations.change_speed(spectra, np.random.default_rng(0))
    assert (np.median(abs(changed[..., 1500])) > 30) == stays


def test_only_very_long_windows_get_fewer_copies():
    assert _count_copies(4, 30_000) == _count_copies(4, 2048) > _count_copies(4, 60_000)
    assert _count_copies(4, 10**6) < 40
    assert _count_copies(100, 10**6) == _count_copies(100, 2048)


def test_the_floor_for_each_class_falls_too():
    counts = []

    def deviation(X):
        counts.append(len(X))
        return np.log(np.diff(X).std(axis=1) / X.std(axis=1))[:, None]

    X = noise(2, 2**18)
    X[1] += 3 * np.sin(0.01 * np.arange(2**18))
    model = AugmentedClassifier(
        FunctionTransformer(deviation), NearestCentroid(), noise_levels=(), n_copies=2
    ).fit(X, [0, 1])
    assert 10 < sum(counts) < 30
    assert model.predict(X).tolist() == [0, 1]
