"""Settings and tables that an existing script for SVC brings with it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from sklearn_faultdiag import (
    WaveletKELMClassifier,
    WaveletKELMClassifierCV,
    WaveletKELMRegressor,
)

from . import naive


@pytest.mark.parametrize("gamma", [0.001, 0.01, 0.1, "auto"])
def test_gamma_alone_gives_the_accuracy_of_svc_on_raw_digits(gamma):
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        Model(C=10, gamma=gamma).fit(X[:600], y[:600]).score(X[600:], y[600:])
        for Model in (WaveletKELMClassifier, SVC)
    )
    assert ours > theirs - 0.02


def test_gamma_alone_is_gaussian_and_a_brings_the_wavelet_back():
    X, y = naive.make_data()
    model = WaveletKELMRegressor(gamma=0.3)
    gaussian = np.exp(-0.3 * np.square(X[:, None] - X).sum(axis=2))
    a = model.fit(X, y).a_
    for widths, K in ({}, gaussian), ({"a": a}, naive.wavelet(X, X, a)):
        coef, intercept = naive.least_squares(K, y, 1)
        found = model.set_params(**widths).fit(X, y).predict(X)
        assert_allclose(found, K @ coef + intercept, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "solver"),
    [
        ({"C": 1000, "gamma": "auto"}, "active_set"),
        ({"C": 101, "gamma": 0.1, "kernel": "rbf"}, "active_set"),
        ({"C": 100, "gamma": 0.1}, "exact"),
        ({"C": 1000}, "exact"),
        ({"C": 1000, "gamma": 0.1, "a": 3}, "exact"),
        ({"C": 1000, "gamma": 0.1, "multi_class": "ovr"}, "exact"),
    ],
    ids=str,
)
def test_a_large_c_from_svc_gets_the_hinge(options, solver):
    assert WaveletKELMClassifier(**options).fit(*naive.make_data()).solver_ == solver


@pytest.mark.parametrize("n_folds", [3, 8])
def test_the_search_follows_each_candidates_solver(n_folds):
    X, y = naive.make_data(class_sep=0.5)
    grid = {"C": [1, 1000], "gamma": [0.03, 0.3]}
    search = WaveletKELMClassifierCV(*grid.values(), cv=n_folds).fit(X, y)
    refits = GridSearchCV(WaveletKELMClassifier(), grid, cv=n_folds).fit(X, y)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (search, refits)))


@pytest.mark.parametrize(
    ("cv", "C", "solver"),
    [(None, 1000, "exact"), (3, 10, "exact"), (3, 1000, "active_set")],
)
def test_the_search_refits_with_the_loss_that_it_scored(cv, C, solver):
    search = WaveletKELMClassifierCV([C], 1, cv=cv).fit(*naive.make_data(1700, 10))
    assert (search.n_splits_, search.best_estimator_.solver_) == (cv or 1700, solver)


def with_huge_columns(n_rows, scales):
    X = np.random.default_rng(0).normal(size=(n_rows, 2 + len(scales)))
    return X * [1, 1, *scales], (X[:, 0] + X[:, 1] + X[:, 2] > 0).astype(int)


@pytest.mark.parametrize("scales", [[1e6], [1e12], [1e6, 1e9, 1e9]], ids=str)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_linear_kernel_is_ridge_whatever_the_units(scales, fit_intercept):
    X, y = with_huge_columns(300, scales)
    # The same problem, with the penalty of each column in place of its scale.
    units = np.array([1, 1, *scales])
    columns = np.column_stack([X / units, np.full(300, fit_intercept)])
    penalty = np.diag([*units**-2, not fit_intercept])
    expected = np.linalg.solve(columns.T @ columns + penalty, columns.T @ y)
    model = WaveletKELMRegressor(kernel="linear", fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(model.predict(X), columns @ expected, atol=1e-4)
    assert_allclose(model.coef_[0] * units, expected[:-1], atol=1e-4)


def test_ordinary_columns_are_left_alone():
    X, y = with_huge_columns(300, [1000])
    model = WaveletKELMRegressor(kernel="linear").fit(X, y)
    assert model._model.kernel.column_weights is None
    assert_allclose(model.coef_[0], Ridge().fit(X, y).coef_, rtol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        WaveletKELMClassifier(),
        WaveletKELMClassifier(C=1e-3),
        WaveletKELMClassifier(C=1e4),
        WaveletKELMClassifier(solver="nystroem"),
        WaveletKELMClassifier(probability=True),
        WaveletKELMClassifierCV(2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n_rows", [300, 1000])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_huge_column_does_not_drown_the_others(model, n_rows, is_wide):
    X, y = with_huge_columns(n_rows + 500, [1e6])
    if is_wide:
        X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(y), 999))], "csr")
    model.set_params(kernel="linear").fit(X[:n_rows], y[:n_rows])
    # At so small a C the ordinary columns are shrunk, and the huge one is not.
    least = 0.72 if getattr(model, "C", 1) < 1 else 0.94
    assert model.score(X[n_rows:], y[n_rows:]) > least


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csr_array])
def test_sparse_rows_give_sparse_coefficients(form):
    X, y = naive.make_data()
    dense, model = (
        WaveletKELMClassifier(kernel="linear").fit(table, y) for table in (X, form(X))
    )
    for name in "dual_coef_", "coef_":
        assert type(getattr(model, name)) is form
        assert_allclose(getattr(model, name).toarray(), getattr(dense, name), atol=1e-9)
