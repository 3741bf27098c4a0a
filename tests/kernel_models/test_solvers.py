import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from sklearn_faultdiag import (
    ELMClassifier,
    KPLSReducer,
    WaveletKELMClassifier,
    WaveletKELMRegressor,
)
from sklearn_faultdiag._kernel_models.calibration import fit_softmax
from sklearn_faultdiag._kernel_models.solvers import active_set, cholesky, exact
from sklearn_faultdiag.kernels import wavelet_kernel

from . import naive


@given(st.integers(1, 90), st.integers(1, 20), st.booleans())
def test_cholesky_equals_a_dense_solve(n, n_sides, use_threads):
    rng = np.random.default_rng(n)
    root, ridge, sides = (
        rng.normal(size=(n, n)),
        0.1 + rng.random(n),
        rng.normal(size=(n_sides, n)),
    )
    matrix = root @ root.T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cholesky, "MAX_SERIAL_ROWS", 0 if use_threads else 100)
        solutions = cholesky.solve_definite(matrix, ridge, sides)
        assert cholesky.solve_definite(-matrix, 0 * ridge, sides) is None
    assert_allclose(solutions @ (matrix + np.diag(ridge)), sides, atol=1e-9)


@given(st.lists(st.integers(0, 9), min_size=3, max_size=6), st.booleans())
def test_pairs_of_any_sizes_equal_dense_solves(sizes, intercept):
    sizes = np.array([*sizes, 1])
    # A class of size zero has one row, of weight zero.
    y = np.repeat(np.arange(len(sizes)), np.maximum(sizes, 1))
    X, kept = np.random.default_rng(len(y)).normal(size=(len(y), 3)), sizes[y] > 0
    model = WaveletKELMClassifier(
        5, 2, fit_intercept=intercept, decision_function_shape="ovo"
    )
    margins, K = model.fit(X, y, kept).decision_function(X), naive.wavelet(X, X, 2)
    assert np.isfinite(margins).all()
    for column, pair in enumerate(itertools.combinations(range(len(sizes)), 2)):
        if len(rows := np.flatnonzero(np.isin(y, pair) & kept)):
            A = K[np.ix_(rows, rows)] + np.eye(len(rows)) / 5
            for_ones, targets = (
                np.linalg.inv(A).sum(axis=0),
                2 * (y[rows] == pair[0]) - 1,
            )
            offset = intercept * (for_ones @ targets) / for_ones.sum()
            expected = K[:, rows] @ np.linalg.solve(A, targets - offset) + offset
            assert_allclose(margins[:, column], expected, atol=1e-10)


def test_lapack_is_reached_from_cached_code_and_without_the_compiler():
    script = """if True:
        import numpy as np
        from sklearn_faultdiag._kernel_models.solvers.cholesky import factorize
        A = np.array([[4.0, 2.0], [2.0, 10.0]])
        assert factorize(A, np.zeros(2)) and A[0, 1] == 1 and A[1, 1] == 3
        assert not hasattr(factorize, "stats") or factorize.stats.cache_hits
    """
    assert cholesky.factorize(np.eye(2), np.zeros(2))
    for setting in {}, {"NUMBA_DISABLE_JIT": "1"}:
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | setting, check=True
        )


@pytest.mark.parametrize("factor", [0.3, 3])
def test_the_temperature_that_drew_the_labels_is_found(factor):
    rng = np.random.default_rng(0)
    scores, weights = rng.normal(size=(20_000, 4)), rng.uniform(0.5, 2, 20_000)
    labels = rng.multinomial(1, softmax(factor * scores, axis=1)).argmax(axis=1)
    found, _ = fit_softmax(scores, labels, weights)
    assert found == pytest.approx(factor, rel=0.05)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_hot_form_is_equation_29(n_classes):
    X, y = naive.make_data(n_classes=n_classes)
    model = WaveletKELMClassifier(C=7, a=3, multi_class="ovr", fit_intercept=False).fit(
        X[:90], y[:90]
    )
    K, T = naive.wavelet(X, X[:90], 3), 2 * np.eye(n_classes)[y[:90]] - 1
    expected = K[90:] @ np.linalg.inv(np.eye(90) / 7 + K[:90]) @ T
    assert_allclose(
        model.decision_function(X[90:]),
        expected[:, 1] if n_classes == 2 else expected,
        atol=1e-10,
    )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shared_rows", [0, 1000])
def test_pairs_equal_separate_dense_solves(intercept, shared_rows, monkeypatch):
    monkeypatch.setattr(exact, "MAX_SHARED_ROWS", shared_rows)
    X, y = naive.make_data()
    weights, K = (
        np.random.default_rng(0).uniform(0.1, 3, 90),
        naive.wavelet(X, X[:90], 2, 0.3),
    )
    model = WaveletKELMClassifier(
        5, 2, 0.3, fit_intercept=intercept, decision_function_shape="ovo"
    )
    expected = naive.pairwise_margins(K[:90], K[90:], y[:90], 5, weights, intercept)
    assert_allclose(
        model.fit(X[:90], y[:90], weights).decision_function(X[90:]),
        expected,
        atol=1e-10,
    )


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("route", ["working sets", "centres"])
def test_active_set_minimises_the_squared_hinge(intercept, route, monkeypatch):
    if route == "centres":
        monkeypatch.setattr(active_set, "solve_working_set", lambda *_, **__: None)
    X, y = naive.make_data(700, 2)
    model = WaveletKELMClassifier(
        C=3, solver="active_set", fit_intercept=intercept
    ).fit(X, y)
    expected = naive.squared_hinge(
        wavelet_kernel(X, a=model.a_), 2.0 * y - 1, 3, intercept
    )
    assert np.abs(model.decision_function(X) - expected).mean() < 0.02
    assert intercept or model.intercept_ == 0
    assert route == "centres" or len(model.support_) < 500


def test_active_set_with_the_linear_kernel_is_linear_svc():
    X, y = naive.make_data(2500, 2, n_redundant=0)
    model = WaveletKELMClassifier(kernel="linear", fit_intercept=False).fit(X, y)
    assert model.solver_ == "active_set"
    assert_allclose(
        model.coef_, LinearSVC(C=0.5, fit_intercept=False).fit(X, y).coef_, atol=0.02
    )


def test_float32_sums_on_distinct_centres_reach_the_same_minimum(monkeypatch):
    monkeypatch.setattr(active_set, "solve_working_set", lambda *_, **__: None)
    X, y = naive.make_data(500, 2, n_features=30)
    model = WaveletKELMClassifier(solver="active_set").fit(X, y)
    expected = naive.squared_hinge(wavelet_kernel(X, a=model.a_), 2.0 * y - 1, 1, True)
    assert np.abs(model.decision_function(X) - expected).mean() < 0.02


def test_too_many_active_rows_fall_back_on_centres(monkeypatch):
    monkeypatch.setattr(active_set, "MAX_WORKING_ROWS", 400)
    X, y = naive.make_data(4500, 3, flip_y=0.2)
    model = WaveletKELMClassifier(n_centers=150).fit(X[:3000], y[:3000])
    assert len(model.support_) <= 3 * 150
    assert (
        model.score(X[3000:], y[3000:])
        > SVC().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) - 0.01
    )


@pytest.mark.parametrize(
    "options",
    [
        {"C": 1e4},
        {"C": np.inf},
        {"C": 1e-4},
        {"kernel": "poly", "coef0": 1},
        {"kernel": "sigmoid"},
    ],
    ids=str,
)
def test_active_set_on_ill_conditioned_problems(options):
    X, y = make_moons(3200, noise=0.35, random_state=0)
    model = WaveletKELMClassifier(**options).fit(X[:2200], y[:2200])
    assert model.score(X[2200:], y[2200:]) > 0.8


def test_large_fits_are_repeatable_whatever_the_threads():
    X, y = naive.make_data(3000, 3)
    decisions = []
    for n_threads in 1, 2:
        with threadpool_limits(n_threads):
            decisions.append(WaveletKELMClassifier().fit(X, y).dual_coef_)
    assert_array_equal(*decisions)


@pytest.mark.parametrize("intercept", [True, False])
def test_nystroem_on_every_row_is_exact(intercept):
    X, y = naive.make_data()
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    low_rank, full = (
        WaveletKELMClassifier(
            10, multi_class="ovr", solver=solver, fit_intercept=intercept
        )
        .fit(X, y, weights)
        .decision_function(X + 0.1)
        for solver in ("nystroem", "exact")
    )
    assert_allclose(low_rank, full, atol=1e-7)


def test_nystroem_is_ridge_on_its_centres():
    X, y = naive.make_data(5000)
    model = WaveletKELMRegressor(
        C=2, solver="nystroem", n_centers=40, fit_intercept=False
    ).fit(X, y)
    K = naive.wavelet(X, model.support_vectors_, model.a_)
    assert_allclose(
        model.predict(X),
        K @ np.linalg.solve(K.T @ K + K[model.support_] / 2, K.T @ y),
        atol=1e-7,
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_regressor_equals_kernel_ridge(kernel):
    X, _ = naive.make_data()
    Y, weights = np.sin(X[:, :2]), 1 + X[:, 2] ** 2
    options = {"kernel": kernel, "gamma": 0.2, "coef0": 1}
    ours = WaveletKELMRegressor(C=4, fit_intercept=False, **options).fit(X, Y, weights)
    assert_allclose(
        ours.predict(-X),
        KernelRidge(0.25, **options).fit(X, Y, weights).predict(-X),
        atol=1e-9,
    )


def test_regressor_follows_an_offset_of_the_target():
    X, y = naive.make_data()
    plain, moved = (
        WaveletKELMRegressor().fit(X, y + offset).predict(X) for offset in (0, 1e6)
    )
    assert_allclose(moved - 1e6, plain, atol=1e-6)


@pytest.mark.parametrize("n_hidden", [30, 300])
def test_elm_is_ridge_on_its_hidden_layer(n_hidden):
    X, y = naive.make_data()
    model = ELMClassifier(n_hidden, C=3).fit(X, y)
    H = 1 / (1 + np.exp(-X @ model.hidden_weights_ - model.hidden_biases_))
    coef, offset = naive.least_squares(H @ H.T, 2 * np.eye(4)[y] - 1, 3)
    assert_allclose(model.decision_function(X), H @ H.T @ coef + offset, atol=1e-8)
    assert_array_equal(
        ELMClassifier(n_hidden, C=3).fit(1e3 * X + 5, y).predict(1e3 * X + 5),
        model.predict(X),
    )


@pytest.mark.parametrize(
    "model",
    [
        WaveletKELMClassifier(solver="exact"),
        WaveletKELMClassifier(solver="exact", multi_class="ovr"),
        WaveletKELMRegressor(solver="nystroem", n_centers=10**6),
        KPLSReducer(solver="exact"),
        ELMClassifier(10**7),
    ],
    ids=repr,
)
def test_a_fit_that_cannot_be_held_is_refused(model):
    X = np.arange(1e6)[:, None]
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.* (Use|Lower) "):
        model.fit(X, X[:, 0] % 2)


@pytest.mark.parametrize(
    ("kernel", "C"), [("wavelet", 1e5), ("rbf", 1e7), ("poly", 1e7)]
)
def test_a_large_c_keeps_rows_far_from_the_margin_right(kernel, C):
    X, y = make_moons(3000, noise=0.15, random_state=1)
    model = WaveletKELMClassifier(C=C, kernel=kernel, coef0=1, n_centers=300)
    assert model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.97


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("class_sep", [0.5, 4])
def test_pairs_solved_together_minimise_the_squared_hinge(
    intercept, class_sep, monkeypatch
):
    monkeypatch.delattr(active_set, "_fit_pair")
    X, y = naive.make_data(900, 3, class_sep=class_sep, flip_y=0)
    model = WaveletKELMClassifier(
        3, fit_intercept=intercept, solver="active_set", decision_function_shape="ovo"
    )
    margins = model.fit(X, y).decision_function(X)
    for column, pair in enumerate(itertools.combinations(range(3), 2)):
        rows = np.isin(y, pair)
        K, signs = wavelet_kernel(X[rows], a=model.a_), 2.0 * (y[rows] == pair[0]) - 1
        expected = naive.squared_hinge(K, signs, 3, intercept)
        assert np.abs(margins[rows, column] - expected).mean() < 0.03


def test_ill_conditioned_pairs_are_solved_apart():
    X, y = make_moons(2500, noise=0.25, random_state=0)
    y[X[:, 0] > 1.7] = 2
    model = WaveletKELMClassifier(C=1e7).fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.9


def test_few_features_need_few_centres_and_a_remote_fault_keeps_its_own():
    X, y = make_moons(16_000, noise=0.6, random_state=0)
    faults = 9 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]).repeat(3, axis=0)
    X[:12], y[:12] = faults, np.repeat([0, 1, 1, 0], 3)
    model = WaveletKELMClassifier().fit(X[:14_000], y[:14_000])
    assert len(model.support_) < 200
    assert_array_equal(model.predict(faults), y[:12])
    peer = SVC().fit(X[:2000], y[:2000])
    X, y = X[14_000:], y[14_000:]
    assert model.score(X, y) > peer.score(X, y) - 0.01


@pytest.mark.parametrize("n_rows", [700, 1000, 3000])
@pytest.mark.parametrize("C", [0.1, 1, 10])
def test_a_pair_whose_rows_are_mostly_active_skips_the_samples(n_rows, C):
    X, y = naive.make_data(n_rows, 2, n_features=30, class_sep=0.6)
    model = WaveletKELMClassifier(C).fit(X, y)
    # At the minimum each coefficient is C times its row's distance inside the margin.
    signs, coef = 2 * y - 1, np.zeros(n_rows)
    coef[model.support_] = model.dual_coef_[0]
    shortfalls = np.maximum(1 - signs * model.decision_function(X), 0)
    assert np.abs(signs * coef / C - shortfalls).mean() < 0.02
