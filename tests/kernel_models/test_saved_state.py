import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError

from sklearn_faultdiag import KPLSReducer, WaveletKELMClassifier, WaveletKELMRegressor
from sklearn_faultdiag._kernel_models import RECORDS
from sklearn_faultdiag._storage import archive, format1

X, y = make_classification(300, 80, n_informative=6, n_classes=3, random_state=0)
MODELS = [
    WaveletKELMClassifier(probability=True),
    WaveletKELMClassifier(solver="active_set"),
    WaveletKELMClassifier(solver="nystroem", n_centers=40, kernel="poly"),
    WaveletKELMClassifier(kernel="linear"),
    WaveletKELMClassifier(kernel="precomputed"),
    WaveletKELMRegressor(),
    KPLSReducer(3),
]


def outputs(model, table):
    names = "predict_proba", "decision_function", "transform", "predict"
    return next(getattr(model, name) for name in names if hasattr(model, name))(table)


def is_plain(value):
    if type(value) in RECORDS:
        value = value._asdict()
    if type(value) is dict:
        return all(map(is_plain, value.values()))
    if type(value) is tuple:  # Only a shape is told by position.
        return all(type(item) is int for item in value)
    return value is None or isinstance(value, str | int | float | np.ndarray)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_read_only_maps_give_the_same_outputs(model, is_sparse, tmp_path):
    table = sparse.csr_array(X * (X > 2.5)) if is_sparse else X
    if model.kernel == "precomputed":
        table = X @ X.T
    model = clone(model).fit(table, y)
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert not loaded._model.solution.coef.flags.writeable
    assert_array_equal(outputs(loaded, table), outputs(model, table))
    if hasattr(model, "partial_fit"):
        assert_array_equal(
            *(outputs(m.partial_fit(table[:9], y[:9]), table) for m in (loaded, model))
        )


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_state_is_plain_and_holds_the_rows_once(model):
    model = clone(model).fit(X @ X.T if model.kernel == "precomputed" else X, y)
    assert is_plain(model.__getstate__())
    assert len(pickle.dumps(model)) < 1.3 * X.nbytes


def test_a_long_stream_goes_on_from_a_read_only_map(tmp_path):
    model = WaveletKELMClassifier(n_centers=50, probability=True)
    model.partial_fit(np.tile(X, (8, 1)), np.tile(y, 8), classes=[0, 1, 2])
    assert is_plain(model.__getstate__())
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(*(outputs(m.partial_fit(X, y), X) for m in (loaded, model)))


def test_a_failed_fit_is_not_saved_as_a_model():
    model = WaveletKELMClassifier().fit(X, y)
    with pytest.raises(ValueError, match="two classes"):
        model.fit(X, 0 * y)
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(model)).predict(X)


@pytest.mark.parametrize("saved_again", [False, True])
def test_format_1_estimators_keep_their_outputs_and_learn_on(
    saved_again, tmp_path, monkeypatch
):
    monkeypatch.setattr(format1.model, "migrate", dict)  # The file holds no Model.
    # Version 0.1.0 wrote this file: each estimator with its outputs on X, before and
    # after partial_fit(X, y). Never write it again.
    kept = archive.load(Path(__file__).with_name("format1_estimators.npz"), dict)
    if saved_again:
        archive.save(tmp_path / "model", kept)
        kept = archive.load(tmp_path / "model", dict)
    assert len(kept["cases"]) == 8
    for name, (model, before, after) in kept["cases"].items():
        assert_allclose(outputs(model, kept["X"]), before, atol=1e-5, err_msg=name)
        if after is not None:
            if name == "linear":  # "auto" would refit it with the hinge loss.
                model.set_params(solver="exact")
            model.partial_fit(kept["X"], kept["y"])
            found = outputs(model, kept["X"])
            if hasattr(model, "predict_proba"):
                # Calibration is fitted again, with offsets. The file's probabilities
                # had none, so they give the scores, but for one factor.
                scores = model.decision_function(kept["X"])
                found, after = scores[:, 0] - scores[:, 2], after[:, 0] / after[:, 2]
                found, after = (v / np.linalg.norm(v) for v in (found, np.log(after)))
            # The active set is solved only to a tolerance.
            atol = 0.05 if name == "active_set" else 1e-5
            assert_allclose(found, after, atol=atol, err_msg=name)
