"""What a model file holds of a transformer is all that its outputs depend on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import sklearn_faultdiag as fd
from sklearn_faultdiag._decomposition import sifting
from sklearn_faultdiag._features import ar_spectrum, envelope
from sklearn_faultdiag._storage.encoding import build, decode, encode
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.signal._envelope.settings import DEFAULT_SETTINGS

BEARINGS = make_bearing(1, n_windows=1, window=24_000)
X = np.vstack([BEARINGS.data, np.zeros(24_000)])
RILLING = {"n_imfs": 2, "n_sifts": "rilling"}


def saved_and_loaded(estimator):
    arrays = {}
    return build(decode(encode(estimator, arrays), arrays))


def assert_only_a_new_fit_changes(estimator, X, retune):
    before = estimator.fit_transform(X)
    retune()
    assert_array_equal(saved_and_loaded(estimator).transform(X), before)
    assert not np.array_equal(clone(estimator).fit_transform(X), before)


@pytest.mark.parametrize(
    "decomposer",
    [
        fd.EMDTransformer(**RILLING),
        fd.EEMDTransformer(n_trials=2, random_state=0, **RILLING),
        fd.CEEMDANTransformer(n_trials=2, random_state=0, **RILLING),
        fd.MEEMDTransformer(n_pairs=1, random_state=0, **RILLING),
    ],
)
def test_a_decomposer_keeps_its_limit_on_sifts(monkeypatch, decomposer):
    assert_only_a_new_fit_changes(
        decomposer,
        X[:, :512],
        lambda: monkeypatch.setattr(sifting, "MAX_ADAPTIVE_SIFTS", 2),
    )


def test_ar_energies_keep_their_value_for_silence(monkeypatch):
    assert_only_a_new_fit_changes(
        fd.ARSpectrumEnergy(),
        X,
        lambda: monkeypatch.setattr(ar_spectrum, "_SILENT_SHARE", 1e-6),
    )


@pytest.mark.parametrize("name", DEFAULT_SETTINGS._fields)
def test_envelope_features_keep_each_setting(monkeypatch, name):
    value = getattr(DEFAULT_SETTINGS, name)
    other = {"max_halvings": 1, "min_segment_samples": 20_000, "min_band_bins": 2000}
    other |= {"band_margin": 4.0, "kurtosis_trim": 0.45}
    retuned = DEFAULT_SETTINGS._replace(**{name: other.get(name, 3 * value)})
    extractor = fd.EnvelopeFeatures(
        BEARINGS.fs,
        BEARINGS.shaft_frequency[0],
        BEARINGS.fault_orders,
        band="kurtosis" if name == "kurtosis_trim" else "auto",
    )
    assert_only_a_new_fit_changes(
        extractor, X, lambda: monkeypatch.setattr(envelope, "DEFAULT_SETTINGS", retuned)
    )
