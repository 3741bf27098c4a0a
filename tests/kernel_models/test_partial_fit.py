import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_faultdiag import WaveletKELMClassifier, WaveletKELMRegressor
from sklearn_faultdiag._kernel_models import streaming

from .naive import make_data

X, y = make_data(14_000, 3)
TEST = slice(12_000, None)


def stream(model, rows, size, table=X):
    for start in range(0, len(rows), size):
        batch = rows[start : start + size]
        model.partial_fit(table[batch], y[batch], classes=[0, 1, 2])
    return model


@pytest.mark.parametrize("size", [1, 25])
def test_a_short_stream_equals_fit(size):
    model = stream(WaveletKELMClassifier(), np.argsort(y[:60]), size)
    assert_allclose(
        model.decision_function(X[:99]),
        WaveletKELMClassifier().fit(X[:60], y[:60]).decision_function(X[:99]),
        atol=1e-9,
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_long_stream_is_accurate_in_constant_memory(form):
    model = stream(WaveletKELMClassifier(n_centers=150), np.arange(4000), 1000, form(X))
    size = len(pickle.dumps(model))
    stream(model, np.arange(4000, 12_000), 1000, form(X))
    assert len(pickle.dumps(model)) < 1.1 * size
    assert model.n_samples_seen_ == 12_000
    assert_array_equal(
        sparse.csr_array(model.support_vectors_).toarray(), X[model.support_]
    )
    at_once = WaveletKELMClassifier(solver="nystroem", n_centers=150).fit(
        X[:12_000], y[:12_000]
    )
    assert model.score(X[TEST], y[TEST]) > at_once.score(X[TEST], y[TEST]) - 0.01


def test_classes_that_come_late_are_learnt_and_early_ones_kept():
    model = stream(
        WaveletKELMClassifier(n_centers=300), np.argsort(y[:9000], kind="stable"), 750
    )
    assert (model.n_support_ > 30).all()
    shuffled = stream(WaveletKELMClassifier(n_centers=300), np.arange(9000), 3000)
    assert model.score(X[TEST], y[TEST]) > shuffled.score(X[TEST], y[TEST]) - 0.02


def test_a_condition_that_comes_late_gets_centres():
    model = stream(WaveletKELMClassifier(n_centers=300), np.arange(6000), 1000)
    stream(model, np.arange(6000, 9000), 1000, X + 10)
    assert model.score(X[TEST] + 10, y[TEST]) > 0.7


def test_partial_fit_carries_on_from_a_large_fit():
    model = WaveletKELMClassifier(n_centers=600).fit(X[:8000], y[:8000])
    before = model.score(X[TEST], y[TEST])
    assert (
        model.partial_fit(X[8000:8010], y[8000:8010]).score(X[TEST], y[TEST])
        > before - 0.02
    )


def test_probabilities_stay_calibrated():
    model = WaveletKELMClassifier(n_centers=100, probability=True)
    for rows in np.arange(3000), np.arange(3000, 5000):
        probabilities = stream(model, rows, 3000).predict_proba(X[TEST])
        assert_array_equal(probabilities.argmax(axis=1), model.predict(X[TEST]))
        assert probabilities.max(axis=1).mean() == pytest.approx(
            model.score(X[TEST], y[TEST]), abs=0.04
        )


def test_streamed_linear_regression_is_exact():
    target = X[:, 0] + y
    model = WaveletKELMRegressor(kernel="linear")
    for batch in np.split(np.arange(6000), 4):
        model.partial_fit(X[batch], target[batch])
    centred = X[:6000] - X[:6000].mean(axis=0)
    assert_allclose(
        model.coef_[0],
        np.linalg.solve(centred.T @ centred + np.eye(8), centred.T @ target[:6000]),
        atol=1e-6,
    )


def test_mistakes_are_refused_and_leave_the_model_whole():
    model = WaveletKELMClassifier()
    with pytest.raises(ValueError, match="first call"):
        model.partial_fit(X[:9], y[:9])
    before = stream(model, np.arange(30), 30).decision_function(X[:9])
    with pytest.raises(ValueError, match="not among"):
        model.partial_fit(X[:2], [0, 5])
    with pytest.raises(ValueError, match="must stay"):
        model.partial_fit(X[:2], [0, 1], classes=[0, 1])
    with pytest.raises(ValueError, match="balanced"):
        model.set_params(class_weight="balanced").partial_fit(X[:2], [0, 1])
    assert_array_equal(model.decision_function(X[:9]), before)
    assert not hasattr(WaveletKELMClassifier(kernel="precomputed"), "partial_fit")


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_stream_past_the_exact_solver_is_as_good_as_fit(is_sorted):
    rows = np.argsort(y[:4000], kind="stable") if is_sorted else np.arange(4000)
    model = stream(WaveletKELMClassifier(), rows, 1000)
    at_once = WaveletKELMClassifier().fit(X[:4000], y[:4000])
    assert model.gamma_ == pytest.approx(at_once.gamma_)
    assert model.score(X[TEST], at_once.predict(X[TEST])) > 0.99


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_thinned_stream_stays_accurate_in_constant_memory(is_sorted, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAM_ROWS", 3000)
    monkeypatch.setattr(streaming, "MAX_HARD_STREAM_ROWS", 3000)
    rows = np.argsort(y[:9000], kind="stable") if is_sorted else np.arange(9000)
    model = stream(WaveletKELMClassifier(), rows, 1000)
    assert len(model._kept_rows.y) == 4000
    assert model._kept_rows.weights.sum() == pytest.approx(9000, rel=0.15)
    assert_array_equal(model.support_vectors_, X[rows[model.support_]])
    at_once = WaveletKELMClassifier().fit(X[:9000], y[:9000])
    assert model.score(X[TEST], y[TEST]) > at_once.score(X[TEST], y[TEST]) - 0.01


def test_thinning_spares_a_rare_class(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAM_ROWS", 1000)
    model = WaveletKELMClassifier()
    model.partial_fit(X[:5] / 10 + 4, [3] * 5, classes=range(4))
    for rows in np.split(np.arange(8000), 8):
        model.partial_fit(X[rows], y[rows])
    assert (model.predict(X[5:50] / 10 + 4) == 3).all()


def test_a_hard_stream_keeps_its_active_rows(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAM_ROWS", 300)
    X, y = make_data(3500, 3, n_features=20, n_informative=15, class_sep=0.7)
    model = WaveletKELMClassifier()
    for rows in np.split(np.arange(2500), 5):
        model.partial_fit(X[rows], y[rows], classes=range(3))
    at_once = WaveletKELMClassifier().fit(X[:2500], y[:2500])
    assert model.score(X[2500:], y[2500:]) > at_once.score(X[2500:], y[2500:]) - 0.01
