"""Tables on which least squares would miss faults that SVC finds."""

import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import linear_kernel
from sklearn.svm import SVC

from sklearn_faultdiag import WaveletKELMClassifier, WaveletKELMClassifierCV

from . import naive


def mild_and_severe_faults(n_rows, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n_rows, 2)), rng.random(n_rows) < 0.3
    X[:, 0] += y * (4 + rng.lognormal(1, 1.5, n_rows))
    return X / [10, 3], y


@pytest.mark.parametrize("kernel", ["linear", "poly", linear_kernel])
def test_severe_faults_do_not_hide_the_mild_ones(kernel):
    table, (X, y) = mild_and_severe_faults(300, 0), mild_and_severe_faults(1000, 1)
    ours, theirs = (
        Model(kernel=kernel).fit(*table).predict(X[y]).mean()
        for Model in (WaveletKELMClassifier, SVC)
    )
    assert ours > theirs - 0.03


def test_the_search_finds_mild_faults_with_the_linear_kernel():
    search = WaveletKELMClassifierCV(3, kernel="linear")
    X, y = mild_and_severe_faults(1000, 1)
    assert search.fit(*mild_and_severe_faults(300, 0)).predict(X[y]).mean() > 0.95


def test_a_huge_c_overfits_no_more_than_in_svc():
    X, y = naive.make_data(1300, 3, class_sep=1)
    ours, theirs = (
        Model(C=1e4).fit(X[:300], y[:300]).score(X[300:], y[300:])
        for Model in (WaveletKELMClassifier, SVC)
    )
    assert ours > theirs - 0.02


@given(
    st.lists(st.integers(1, 25), min_size=2, max_size=4),
    st.sampled_from([0.01, 1, 100]),
    st.sampled_from([0, 1, 5]),
    st.booleans(),
)
@example([1, 6], 100, 1, False)  # Moving every wrong row at once would cycle.
def test_small_pairs_reach_the_minimum_of_the_squared_hinge(sizes, C, gap, intercept):
    rng, y = np.random.default_rng(sizes), np.repeat(range(len(sizes)), sizes)
    X = rng.normal(size=(len(y), 4)) + gap * np.eye(4)[y]
    weights = rng.uniform(0.5, 2, len(y))
    model = WaveletKELMClassifier(
        C, kernel="linear", fit_intercept=intercept, decision_function_shape="ovo"
    ).fit(X, y, weights)
    outputs = model.decision_function(X).reshape(len(y), -1)
    for pair, (first, second) in enumerate(itertools.combinations(model.classes_, 2)):
        signs = (1 * (y == first) - (y == second)) * (-1 if len(sizes) == 2 else 1)
        pull = C * weights * signs * np.maximum(1 - signs * outputs[:, pair], 0)
        # At the minimum the gradient is zero, for the weights and for the intercept.
        assert_allclose(model.coef_[pair], pull @ X, atol=1e-6)
        assert not intercept or abs(pull.sum()) < 1e-6
