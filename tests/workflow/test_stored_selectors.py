"""Model files hold VMD, the entropies and scikit-learn's feature selectors."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

import sklearn_faultdiag as fd
from sklearn_faultdiag.datasets import make_pump
from sklearn_faultdiag.signal._entropy import scales
from sklearn_faultdiag.workflow import Model

PUMPS = make_pump(2, n_windows=4, window=512)
DATA = Bunch(**PUMPS, channel_names=["a"], channels=None, full_scale=None)
DATA.data = PUMPS.data[:, None]


def variance(X, y):
    return np.var(X, axis=0)


def train(score_func):
    features = make_pipeline(
        fd.VMDTransformer(2, max_sweeps=20), fd.EntropyFeatures(n_scales=2)
    )
    pipeline = make_pipeline(
        fd.PerWindow(features),
        VarianceThreshold(1e-4),
        SelectKBest(score_func, k=4),
        fd.WaveletKELMClassifier(),
    )
    return Model.train(DATA, pipeline)


@pytest.mark.parametrize("score_func", [f_classif, variance])
def test_scores_survive_a_file_and_new_defaults(score_func, tmp_path, monkeypatch):
    model = train(score_func)
    expected = model.diagnoser.decision_function(DATA.data)
    monkeypatch.setitem(scales.DEFAULT_ORDERS, "permutation", 3)
    for _ in range(2):  # A loaded model can be saved again.
        model.save(tmp_path / "m")
        model = Model.load(tmp_path / "m")
        assert_array_equal(model.diagnoser.decision_function(DATA.data), expected)


def test_a_loaded_selector_never_refits_with_another_function(tmp_path):
    def refit(score_func):
        train(score_func).save(tmp_path / "m")
        pipeline = Model.load(tmp_path / "m").diagnoser.estimator
        return clone(pipeline).fit(DATA.data, DATA.target)

    assert refit(f_classif)[2].score_func is f_classif
    with pytest.raises(ValueError, match=r"must be a callable\. Got 'variance'"):
        refit(variance)
