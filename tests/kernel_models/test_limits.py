"""Cases on either side of each limit that decides a result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_faultdiag import (
    ELMClassifier,
    WaveletKELMClassifier,
    WaveletKELMClassifierCV,
    WaveletKELMRegressor,
)
from sklearn_faultdiag._kernel_models import calibration, streaming
from sklearn_faultdiag._kernel_models.classifier import classifier_settings
from sklearn_faultdiag._kernel_models.grid_scores import Search
from sklearn_faultdiag._kernel_models.problem import Samples
from sklearn_faultdiag._kernel_models.solvers import choose_solver, newton
from sklearn_faultdiag._kernel_models.solvers.margins import Pair
from sklearn_faultdiag.kernels._kernel import Kernel

from . import naive


def samples_of(n_rows, n_classes):
    rows = np.arange(n_rows)
    return Samples(
        np.zeros((n_rows, 1)), rows % n_classes, np.ones(n_rows), rows, n_classes
    )


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "options", "solver"),
    [
        (600, 2, {}, "exact"),
        (601, 2, {}, "active_set"),
        (1600, 20, {}, "exact"),
        (1601, 20, {}, "active_set"),
        (6000, 3, {"multi_class": "ovr"}, "exact"),
        (6001, 3, {"multi_class": "ovr"}, "nystroem"),
        (50, 2, {"C": 1000}, "exact"),
        (50, 2, {"C": 1001}, "active_set"),
        (50, 2, {"C": 100, "gamma": 1}, "exact"),
        (50, 2, {"C": 101, "gamma": 1}, "active_set"),
        (50, 2, {"C": np.inf, "a": 1}, "exact"),
        (50, 2, {"kernel": "sigmoid"}, "active_set"),
        (50, 2, {"kernel": "linear", "multi_class": "ovr"}, "exact"),
    ],
    ids=str,
)
def test_the_choice_of_solver(n_rows, n_classes, options, solver):
    settings = classifier_settings(WaveletKELMClassifier(**options))
    assert choose_solver(samples_of(n_rows, n_classes), settings) == solver


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "solver"),
    [
        (600, 2, "exact"),
        (601, 2, "auto"),
        (2048, 8, "exact"),
        (2049, 8, "auto"),
        (2560, 20, "exact"),
        (2561, 20, "auto"),
        (6000, 100, "exact"),
        (6001, 100, "auto"),
    ],
)
def test_the_sizes_at_which_the_search_leaves_rows_out(n_rows, n_classes, solver):
    model = WaveletKELMClassifier()
    X, y, weights, _, _ = samples_of(n_rows, n_classes)
    search = Search(
        model, classifier_settings(model), X, np.unique(y), y, weights, None
    )
    assert search.with_exact_solver().settings.solver == solver


@pytest.mark.parametrize(("n_groups", "n_splits"), [(10, 10), (11, 5)])
def test_many_groups_that_each_cost_a_fit_become_five_folds(n_groups, n_splits):
    search = WaveletKELMClassifierCV([1], kernel="linear")
    search.fit(*naive.make_data(60, 2), groups=np.arange(60) % n_groups)
    assert search.n_splits_ == n_splits


@pytest.mark.parametrize(("n_rows", "n_refits"), [(100, 100), (101, 0)])
def test_balanced_weights_follow_each_of_a_hundred_splits(
    n_rows, n_refits, monkeypatch
):
    trains, samples = [], Search.samples

    def note_rows(search, train=slice(None)):
        trains.append(None if isinstance(train, slice) else tuple(train))
        return samples(search, train)

    monkeypatch.setattr(Search, "samples", note_rows)
    search = WaveletKELMClassifierCV([1], 1, class_weight="balanced")
    search.fit(*naive.make_data(n_rows, 2))
    # The first split is also looked at when the winner is refitted.
    assert len(set(trains) - {None}) == max(n_refits, 1)


@pytest.mark.parametrize(("n_copies", "n_folds"), [(9, 1), (10, 5)])
def test_a_row_that_recurs_ten_times_with_two_labels_is_shared(n_copies, n_folds):
    X = np.append(np.zeros(n_copies), np.arange(1, 41))[:, None]
    samples = samples_of(len(X), 2)._replace(X=X)
    assert len(set(calibration._calibration_folds(samples)[:n_copies])) == n_folds


@pytest.mark.parametrize(("n_rows", "n_held"), [(10_240, 10_240), (10_250, 2050)])
def test_a_large_table_is_calibrated_on_one_fold(n_rows, n_held):
    y = np.arange(n_rows) % 2
    X = np.random.default_rng(0).normal(size=(n_rows, 1)) + 9 * y[:, None]
    model = WaveletKELMClassifier(probability=True).fit(X, y)
    assert len(model._calibration.labels) == n_held


def test_offsets_reach_a_rare_class_but_not_one_that_was_never_seen():
    def expected_counts(n_rows, n_second):
        labels = (np.arange(n_rows) < n_second).astype(int)
        _, offsets = calibration.fit_softmax(
            np.zeros((n_rows, 3)), labels, np.ones(n_rows)
        )
        return n_rows * np.exp(offsets) / np.exp(offsets).sum()

    _, rare, unseen = expected_counts(1000, 5)
    assert rare == pytest.approx(5.5, abs=0.2)  # With the half error that is added.
    assert 0.05 < unseen < 0.5


@pytest.mark.parametrize(
    ("n_rows", "n_active", "n_new", "n_kept"),
    [
        (20_000, 100, 10_000, 16_000),
        (40_000, 20_000, 10_000, 30_000),
        (90_000, 80_000, 10_000, 64_000),
        (34_000, 30_000, 2000, 32_000),
        (60_000, 50_000, 10, 59_980),
    ],
)
def test_a_stream_keeps_more_rows_of_a_hard_problem(n_rows, n_active, n_new, n_kept):
    assert streaming._count_to_keep(n_rows, n_active, n_new) == n_kept


@pytest.mark.parametrize(("n_rows", "solver"), [(2048, "exact"), (2049, "nystroem")])
def test_a_regressors_stream_becomes_low_rank(n_rows, solver):
    X = np.linspace(0, 1, n_rows)[:, None]
    model = WaveletKELMRegressor(n_centers=20).partial_fit(X, X[:, 0])
    assert model.solver_ == solver


def test_a_low_rank_model_has_two_thousand_centres():
    X = np.random.default_rng(0).normal(size=(2010, 20))
    assert len(WaveletKELMRegressor(solver="nystroem").fit(X, X[:, 0]).support_) == 2000


def pair_on_a_line(positions, C=1.0):
    X, n = np.array(positions, float)[:, None], len(positions)
    kernel = Kernel("rbf", origin=np.zeros(1))
    return Pair(kernel, X, np.arange(n), np.ones(n), np.ones(n), C, True)


def test_a_row_a_kernel_width_from_every_centre_is_remote():
    pair = pair_on_a_line([0, 0.6, 1.1])
    assert newton._remote(pair, np.array([0]), np.array([1, 2])).tolist() == [2]


@pytest.mark.parametrize(("distance", "n_centers"), [(0.035, 1), (0.07, 2)])
def test_a_centre_stands_in_for_rows_that_the_ridge_would_blur(distance, n_centers):
    pair = pair_on_a_line([0] * 9 + [distance])
    assert len(newton.spanning_centers(pair, np.arange(10))) == n_centers


@pytest.mark.parametrize(("distance", "dtype"), [(60, np.float32), (200, np.float64)])
def test_dense_rows_far_from_the_origin_keep_float64(distance, dtype):
    X = distance + np.random.default_rng(0).normal(size=(30, 1))
    kernel = Kernel("rbf", origin=np.zeros(1))
    block = kernel.block(X, slice(None), kernel.columns(X, slice(None), np.float32))
    assert block.dtype == dtype
    assert_allclose(block, rbf_kernel(X, gamma=1), atol=1e-5)


@pytest.mark.parametrize(("length", "dtype"), [(4, np.float32), (8, np.float64)])
def test_long_sparse_rows_keep_float64(length, dtype):
    X = sparse.csr_array(length + np.random.default_rng(0).random((30, 1)) / 2)
    kernel = Kernel("rbf")
    block = kernel.block(X, slice(None), kernel.columns(X, slice(None), np.float32))
    assert block.dtype == dtype
    assert_allclose(block, rbf_kernel(X, gamma=1), atol=1e-5)


def test_the_active_set_leaves_every_active_margin_close_to_its_optimum():
    X, y = naive.make_data(300, 2)
    model = WaveletKELMClassifier(solver="active_set").fit(X, y)
    rows = model.support_
    errors = 2 * y[rows] - 1 - model.decision_function(X[rows]) - model.dual_coef_[0]
    assert np.abs(errors).max() < 0.02


def test_hidden_units_are_neither_linear_nor_saturated():
    X, y = naive.make_data(400)
    model = ELMClassifier(200).fit(X, y)
    inputs = X @ model.hidden_weights_ + model.hidden_biases_
    assert 0.05 < np.mean(np.abs(inputs) > 4) < 0.3
