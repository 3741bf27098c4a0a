import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import hilbert

from sklearn_faultdiag.signal import envelope_spectrum


@given(n_times=st.integers(1, 70), n_signals=st.integers(1, 5))
@example(n_times=9002, n_signals=3)
@example(n_times=4096, n_signals=9)
def test_any_length_and_batch_equals_scipy(n_times, n_signals):
    X = 7 + np.random.default_rng(n_times).normal(size=(n_signals, 1, n_times))
    envelopes = abs(hilbert(X - X.mean(axis=-1, keepdims=True)))
    envelopes -= envelopes.mean(axis=-1, keepdims=True)
    expected = abs(np.fft.rfft(envelopes)) * 2 / n_times
    if n_times % 2 == 0:
        expected[..., -1] /= 2
    assert_allclose(envelope_spectrum(X)[1], expected, atol=1e-12)
