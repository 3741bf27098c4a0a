import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.special import softmax
from sklearn.metrics import log_loss

from sklearn_faultdiag import WaveletKELMClassifier, WaveletKELMClassifierCV
from sklearn_faultdiag._kernel_models import calibration
from sklearn_faultdiag._kernel_models.calibration import _calibration_folds, fit_softmax
from sklearn_faultdiag._kernel_models.problem import Samples


def binary_columns(n_rows, n_columns, rule, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(2, size=(n_rows, n_columns))
    return X, rule(X) ^ (rng.random(n_rows) < 0.1)


def rare_faults(n_rows, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < 0.02).astype(int)
    return rng.normal(size=(n_rows, 3)) + 0.7 * y[:, None], y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "rule"),
    [
        (200, 3, lambda X: X[:, 0]),
        (2000, 3, lambda X: X[:, 0]),
        (500, 1, lambda X: X[:, 0]),
        (500, 2, lambda X: X[:, 0] ^ X[:, 1]),
        (1000, 8, lambda X: X[:, 0]),
    ],
)
def test_rows_that_recur_with_both_labels(n_rows, n_columns, rule, seed):
    model = WaveletKELMClassifier(probability=True)
    model.fit(*binary_columns(n_rows, n_columns, rule, seed))
    X, y = binary_columns(5000, n_columns, rule, 9)
    best = log_loss(y, 0.1 + 0.8 * rule(X))
    assert log_loss(y, model.predict_proba(X)) < best + 0.04


@pytest.mark.parametrize("n_copies", [3, 12])
def test_duplicates_do_not_make_noise_look_certain(n_copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 5)), rng.integers(2, size=1100)
    rows = np.tile(np.arange(100), n_copies)
    model = WaveletKELMClassifier(C=100, probability=True).fit(X[rows], y[rows])
    assert log_loss(y[100:], model.predict_proba(X[100:])) < np.log(2) + 0.06


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), min_size=1))
def test_folds_keep_equal_rows_together_and_leave_every_class(rows):
    values, y = np.transpose(rows)
    n = len(y)
    folds = _calibration_folds(Samples(1.0 * values[:, None], y, np.ones(n), y, 4))
    for value in set(values):
        same = values == value
        if same.sum() < 10 or np.ptp(y[same]) == 0:
            assert np.ptp(folds[same]) == 0
    for fold in range(5):
        assert set(y[folds != fold]) == set(y)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 200}], ids=str)
@pytest.mark.parametrize("n_rows", [600, 3000])
def test_probabilities_keep_the_base_rate(class_weight, n_rows):
    (X, y), (X_new, _) = rare_faults(n_rows, 0), rare_faults(4000, 1)
    model = WaveletKELMClassifier(class_weight=class_weight, probability=True).fit(X, y)
    assert model.predict_proba(X_new)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)
    if class_weight is None:
        assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
    else:
        assert model.predict(X_new).mean() > 2 * y.mean()


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_sample_weights_change_the_base_rate(class_weight):
    X, y = rare_faults(2000, 0)
    weights, (X_new, y_new) = 1 + 9 * y, rare_faults(8000, 1)
    model = WaveletKELMClassifier(class_weight=class_weight, probability=True)
    probabilities = model.fit(X, y, weights).predict_proba(X_new)[:, 1]
    assert np.average(probabilities, weights=1 + 9 * y_new) == pytest.approx(
        np.average(y, weights=weights), rel=0.2
    )


@pytest.mark.parametrize("n_centers", [None, 100])
def test_a_weighted_stream_keeps_the_base_rate(n_centers):
    X, y = rare_faults(4500, 0)
    model = WaveletKELMClassifier(
        class_weight={1: 50}, probability=True, n_centers=n_centers
    )
    for rows in np.split(np.arange(4500), 3):
        model.partial_fit(X[rows], y[rows], classes=[0, 1])
    probabilities = model.predict_proba(rare_faults(4000, 1)[0])[:, 1]
    assert probabilities.mean() == pytest.approx(y.mean(), rel=0.3)


def test_the_search_scores_probabilities_at_the_base_rate():
    X, y = rare_faults(500, 0)
    search = WaveletKELMClassifierCV(
        [1], 1, scoring="neg_log_loss", class_weight="balanced"
    )
    assert -search.fit(X, y).best_score_ < log_loss(y, np.full(500, y.mean())) + 1e-3


def test_the_offsets_that_drew_the_labels_are_found():
    rng = np.random.default_rng(0)
    scores, offsets = rng.normal(size=(20_000, 3)), np.array([0, 1, -2])
    labels = rng.multinomial(1, softmax(2 * scores + offsets, axis=1)).argmax(axis=1)
    _, found = fit_softmax(scores, labels, np.ones(20_000))
    assert found - found[0] == pytest.approx(offsets, abs=0.1)


def test_a_large_table_sorted_by_class_is_calibrated_on_every_class(monkeypatch):
    monkeypatch.setattr(calibration, "_MAX_HELD_OUT", 200)
    X, y = rare_faults(4000, 0)
    order = np.argsort(-y, kind="stable")
    model = WaveletKELMClassifier(probability=True).fit(X[order], y[order])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)
    # What is kept for later batches has the same base rate.
    _, _, _, labels, weights = model._calibration
    assert len(labels) == 200
    assert np.average(labels, weights=weights) == pytest.approx(y.mean(), rel=0.1)
