import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_faultdiag.kernels import wavelet_kernel
from sklearn_faultdiag.kernels._kernel import Kernel, make_kernel

from . import naive


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.integers(1, 20),
    st.floats(0.05, 50),
    st.none() | st.floats(0, 5),
)
def test_wavelet_kernel_equals_its_formula(n, m, n_features, a, gamma):
    X, Y = np.split(np.random.default_rng(n).normal(size=(n + m, n_features)), [n])
    assert_allclose(
        wavelet_kernel(X, Y, a=a, gamma=gamma),
        naive.wavelet(X, Y, a, gamma),
        atol=1e-12,
    )
    gram = wavelet_kernel(X, a=a, gamma=gamma)
    assert_allclose(gram, naive.wavelet(X, X, a, gamma), atol=1e-12)
    assert_array_equal(gram, gram.T)
    assert np.linalg.eigvalsh(gram).min() > -1e-10


def test_offsets_layouts_and_distant_rows():
    X = np.random.default_rng(0).integers(-8, 8, (20, 3)) / 4
    expected = naive.wavelet(X, X, 2)
    frozen = X.copy()
    frozen.flags.writeable = False
    for form in X + 1e8, frozen, np.asfortranarray(X), X.astype(">f4"), X.tolist():
        assert_allclose(wavelet_kernel(form, a=2), expected, atol=1e-13)
    assert not wavelet_kernel(np.full((1, 3), 1e300), X, a=1e-3).any()


@pytest.mark.parametrize("name", ["wavelet", "rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-5)]
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_kernel_dense_and_sparse(name, dtype, tolerance, form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 100)) * (rng.random((50, 100)) < 0.04)
    X[7] = 0
    kernel = make_kernel(
        name, form(X), np.ones(50), gamma=0.1, a=0.7, coef0=0.5, fit_intercept=False
    )
    assert (kernel.origin is None) == (form is sparse.csr_array)
    if name == "wavelet":
        expected = naive.wavelet(X, X, 0.7, 0.1)
    else:
        expected = pairwise_kernels(
            X, metric=name, filter_params=True, gamma=0.1, coef0=0.5
        )
    rows = np.arange(3, 40)
    assert_allclose(
        kernel.gram(form(X), rows, dtype), expected[3:40, 3:40], atol=tolerance
    )
    columns = kernel.columns(form(X), rows, dtype)
    assert_allclose(
        kernel.block(X, slice(None), columns), expected[:, 3:40], atol=tolerance
    )


def test_threads_change_nothing_and_leave_blas_as_it_was():
    X = np.random.default_rng(0).normal(size=(900, 45))
    with threadpool_limits(1):
        serial = wavelet_kernel(X, a=9)
    with threadpool_limits(2):
        before = threadpool_info()
        assert_array_equal(wavelet_kernel(X, a=9), serial)
        assert threadpool_info() == before


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        (None, {"a": 0}, "a must be"),
        (None, {"a": 1, "gamma": -1}, "gamma must be"),
        ([[np.nan, 0]], {"a": 1}, "NaN"),
        ([[1, 2, 3]], {"a": 1}, "same number of features"),
        ([[1e200, 0], [0, 0]], {"a": 1}, "overflow"),
    ],
)
def test_bad_input(Y, options, message):
    with pytest.raises(ValueError, match=message):
        wavelet_kernel(np.eye(2), Y, **options)


@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@pytest.mark.parametrize("n_features", [3, 16, 17, 3000])
def test_phases_whose_tangents_are_infinite(dtype, atol, n_features):
    X = np.pi / 4 * np.array([1, -1, 3, -3, 5, -5, 0])[:, None] * np.ones(n_features)
    kernel = make_kernel("wavelet", X, np.ones(7), gamma=0.0, a=1.75)
    gram = kernel.gram(X, np.arange(7), dtype)
    assert_allclose(
        gram, naive.wavelet(X, X, 1.75, 0), atol=atol * max(1, n_features / 100)
    )


def test_float32_is_not_used_where_it_would_merge_rows():
    X = np.random.default_rng(0).normal(size=(40, 3))
    expected = pairwise_kernels(X[:20], metric="rbf", gamma=0.3)
    X[20:] += 1e8
    kernel = make_kernel("rbf", X, np.ones(40), gamma=0.3, a="auto")
    assert_allclose(kernel.gram(X, np.arange(20), np.float32), expected, atol=1e-6)


@given(
    st.integers(1, 300),
    st.sampled_from([0.1, 1, 30]),
    st.sampled_from([(0.01, 0.0), (0.7, 0.1), (5, 2.0), (7 / (2 * np.pi), 0.0)]),
    st.sampled_from([(np.float64, 1e-9), (np.float32, 1e-4)]),
)
def test_sparse_rows_of_any_length_equal_the_formula(n, scale, widths, precision):
    rng, (a, gamma), (dtype, atol) = np.random.default_rng(n), widths, precision
    X = scale * rng.integers(1, 4, (n + 2, 70)) * (rng.random((n + 2, 70)) < 0.03)
    X[:2] = scale  # Long and equal: their cosines underflow, but not their kernel.
    kernel = Kernel("wavelet", gamma, a)
    table, rows = sparse.csr_array(X), np.arange(n + 2)
    expected = naive.wavelet(X, X, a, gamma)
    assert_allclose(kernel.gram(table, rows, dtype), expected, atol=atol)
    columns = kernel.columns(table, rows[1:], dtype)
    assert_allclose(kernel.block(table, rows, columns), expected[:, 1:], atol=atol)
