"""Any table and parameters give finite outputs, or a ValueError that we wrote."""

import pickle
import re
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from sklearn_faultdiag import (
    ELMClassifier,
    KPLSReducer,
    WaveletKELMClassifier,
    WaveletKELMClassifierCV,
    WaveletKELMRegressor,
)

REFUSALS = re.compile("overflow|too large to sum|weight of zero|leaves no training")


def one_of(*values):
    return st.sampled_from(values)


@st.composite
def problems(draw):
    """Give X, labels with at least two classes, and weights or None."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_rows = draw(st.integers(2, 70) | one_of(129, 400))
    X = rng.normal(size=(n_rows, draw(st.integers(1, 9) | one_of(33, 70))))
    y = rng.integers(draw(st.integers(2, 6)), size=n_rows)
    y[:2] = 0, 1
    X += draw(one_of(0, 1, 10)) * y[:, None]
    match draw(one_of("plain", "repeats", "constant", "outlier", "zeros", "units")):
        case "repeats":
            X = X[rng.integers(n_rows // 4 + 1, size=n_rows)]
        case "constant":
            X[:, : draw(st.integers(1, 9))] = 3
        case "outlier":
            X[-1] *= 1e9
        case "zeros":
            X *= rng.random(X.shape) < 0.03
        case "units":
            X *= 10.0 ** rng.integers(-6, 7, X.shape[1])
    if (dtype := draw(one_of(None, None, None, "f2", ">f4", "i2", "?"))) is None:
        X = (X + draw(one_of(0, 0, 1e8))) * draw(
            one_of(1, 1, 1e-200, 1e-30, 1e30, 1e150)
        )
        form = draw(one_of(np.asarray, np.asfortranarray, sparse.csr_array))
    else:
        X, form = X.clip(-3e4, 3e4).astype(dtype), np.asarray
    weights = None
    if draw(st.booleans()):
        weights = rng.choice(draw(one_of([0, 1, 2], [1e-9, 1, 1e9], [1e-30])), n_rows)
    return form(X), y, weights


C = one_of(1.0, 1e-12, 1e-3, 1e3, 1e12, np.inf)
KERNEL = {
    "kernel": one_of("wavelet", "rbf", "linear", "poly", "sigmoid"),
    "degree": one_of(3, 0, 1, 8),
    "coef0": one_of(0.0, 1.0, -1.0),
    "n_centers": one_of(None, 1, 7),
}
WIDTHS = {
    "gamma": one_of("scale", "auto", 0.0, 1e-9, 1e6),
    "a": one_of("auto", 1e-6, 1.0, 1e9),
}
CLASSES = {
    "solver": one_of("auto", "active_set", "nystroem"),
    "fit_intercept": st.booleans(),
    "class_weight": one_of(None, "balanced", {0: 100}),
    "probability": st.booleans(),
}
LOW_RANK = {"solver": one_of("auto", "nystroem")}


def outputs_of(model, method, X, y, **weights):
    """Fit and apply a model; give None if it refuses for a stated reason."""
    try:
        outputs = getattr(model.fit(X, y, **weights), method)(X)
    except ValueError as error:
        if not REFUSALS.search(str(error)):
            raise
        return None
    assert len(outputs) == len(y)
    assert np.isfinite(outputs).all()
    assert_array_equal(getattr(pickle.loads(pickle.dumps(model)), method)(X), outputs)
    return outputs


def check_classifier(model, X, y, weights):
    scores = outputs_of(model, "decision_function", X, y, sample_weight=weights)
    if scores is None:
        return
    winners = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
    assert_array_equal(model.predict(X), model.classes_[winners])
    if hasattr(model, "predict_proba"):
        proba = model.predict_proba(X)
        assert np.allclose(proba.sum(axis=1), 1)
        if model.class_weight is None:
            assert_array_equal(proba.argmax(axis=1), winners)


@given(problems(), st.builds(WaveletKELMClassifier, C=C, **KERNEL, **WIDTHS, **CLASSES))
def test_classifier(problem, model):
    check_classifier(model, *problem)


def test_a_row_that_dwarfs_the_rest_leaves_the_margin_exact():
    X = np.array([[0.125], [-1.3e8]])
    model = WaveletKELMClassifier(
        np.inf, kernel="linear", fit_intercept=False, solver="active_set"
    )
    assert np.isclose(model.fit(X, [0, 1]).decision_function(X)[0], -1)


@pytest.mark.parametrize("size", [1e151, 1e158])
def test_a_linear_kernel_that_overflows_is_refused(size):
    model = WaveletKELMClassifier(kernel="linear", fit_intercept=False)
    with pytest.raises(ValueError, match="overflows"):
        model.fit([[size], [size]], [0, 1])


def test_the_search_survives_eigenvalues_that_are_only_rounding():
    X, rows = np.random.default_rng(1).normal(size=(60, 50)), np.arange(60)
    search = WaveletKELMClassifierCV([1.0], kernel="linear", multi_class="ovr")
    search.fit(1e30 * (X + 10 * (rows % 2)[:, None]), rows % 2, groups=rows // 8)
    assert search.best_score_ > 0.9


@given(problems(), st.builds(ELMClassifier, one_of(1, 20, 100), C=C))
def test_elm(problem, model):
    check_classifier(model, *problem)


@given(
    problems(),
    st.builds(
        WaveletKELMClassifierCV,
        st.lists(C, min_size=1, max_size=2),
        st.just(1),
        kernel=KERNEL["kernel"],
        fit_intercept=st.booleans(),
        multi_class=one_of("ovo", "ovr"),
    ),
    st.booleans(),
)
def test_search(problem, model, has_groups):
    X, y, weights = problem
    groups = np.arange(len(y)) % 8 if has_groups or len(y) > 70 else None
    if (
        outputs_of(model, "predict", X, y, sample_weight=weights, groups=groups)
        is not None
    ):
        assert np.isfinite(model.cv_results_["mean_test_score"]).all()


@given(
    problems(),
    st.builds(WaveletKELMRegressor, C=C, **KERNEL, **WIDTHS, **LOW_RANK),
    one_of(1, 0, 1e-100, 1e100),
)
def test_regressor(problem, model, scale):
    X, y, weights = problem
    outputs_of(model, "predict", X, scale * y, sample_weight=weights)


@given(
    problems(),
    st.builds(
        KPLSReducer,
        one_of(None, 1, 5),
        scale=st.booleans(),
        **KERNEL,
        **WIDTHS,
        **LOW_RANK,
    ),
    one_of(1, 0.3, 1e-100),
)
def test_reducer(problem, model, scale):
    X, y, _ = problem
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The data supply only")
        outputs_of(model, "transform", X, scale * y)
