import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sklearn_faultdiag.io import Recording
from sklearn_faultdiag.signal._moments import even_moments, kurtosis
from sklearn_faultdiag.workflow import inspect_recording


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_kurtosis_equals_scipy_and_is_zero_for_silence(scale):
    x = np.random.default_rng(0).standard_t(5, size=(2, 3, 500))
    x -= x.mean(axis=-1, keepdims=True)
    expected = stats.kurtosis(x, axis=-1, fisher=False)
    assert_allclose(kurtosis(*even_moments(scale * x)), expected)
    assert kurtosis(*even_moments(np.zeros(10))) == 0


def test_an_inspection_measures_the_finite_samples_of_a_long_channel():
    x = np.random.default_rng(0).standard_t(5, size=200_000) + 9.81
    x[60_000:140_000] = np.nan
    found = inspect_recording(Recording(x[None], 1000.0, ["x"])).channels["x"]
    finite = x[np.isfinite(x)]
    expected = {
        "rms": finite.std(),
        "peak": abs(finite - finite.mean()).max(),
        "kurtosis": stats.kurtosis(finite, fisher=False),
    }
    assert found == pytest.approx(expected)
