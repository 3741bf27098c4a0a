import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline, make_union

from sklearn_faultdiag import (
    ARSpectrumEnergy,
    CEEMDANTransformer,
    EEMDTransformer,
    EMDTransformer,
    MEEMDTransformer,
    MultiDomainFeatures,
    PerWindow,
    VMDTransformer,
)
from sklearn_faultdiag.signal import meemd


@pytest.fixture(
    params=[
        EMDTransformer(),
        EEMDTransformer(n_trials=6),
        CEEMDANTransformer(n_trials=6),
        CEEMDANTransformer(n_trials=6, improved=False),
        MEEMDTransformer(n_pairs=3),
        VMDTransformer(),
    ],
    ids=repr,
)
def decomposer(request, two_tones):
    step = clone(request.param).set_params(include_residue=True)
    step.set_params(**{"n_modes" if isinstance(step, VMDTransformer) else "n_imfs": 6})
    return step.fit([two_tones])


def test_a_ramp_a_sine_and_noise_have_one_width(decomposer):
    n = np.arange(256)
    X = np.array([n, np.sin(0.3 * n), np.random.default_rng(0).normal(size=256)])
    slots = decomposer.transform(X)
    assert slots.shape == (3, 7, 256)
    assert not slots[0, :6].any()
    assert slots[2, :4].any(axis=1).all()
    assert_allclose(slots.sum(axis=1), X, atol=1e-12)


def test_an_offset_goes_to_the_residue(decomposer, two_tones):
    plain, raised = decomposer.transform([two_tones, two_tones + 10])
    assert_allclose(raised[:-1], plain[:-1], atol=1e-10)
    assert_allclose(raised[-1], plain[-1] + 10)


@pytest.mark.parametrize("factor", [2.0**-30, 2.0**30])
def test_modes_scale_with_the_signal(decomposer, two_tones, factor):
    plain, scaled = decomposer.transform([two_tones, factor * two_tones])
    assert_array_equal(scaled, factor * plain)


def test_channels_are_decomposed_apart(decomposer, two_tones):
    X = np.array([[two_tones, two_tones[::-1]]] * 2)
    expected = decomposer.transform(X[0]).reshape(14, 256)
    noise = getattr(decomposer, "noise_", None)
    decomposer.fit(X).noise_ = noise
    assert_array_equal(decomposer.transform(X)[1], expected)
    names = decomposer.get_feature_names_out(["de", "fe"])
    first = "mode1" if isinstance(decomposer, VMDTransformer) else "imf1"
    assert list(names[[0, 6, 7]]) == [f"de_{first}", "de_residue", f"fe_{first}"]


def test_rejected_modes_leave_their_slots_for_the_residue(two_tones):
    found = meemd(two_tones, 6, pe_threshold=0.4, random_state=0)
    correlation = np.array([np.corrcoef(m, two_tones)[0, 1] for m in found.modes])
    for options, kept in [
        ({"keep_abnormal": False}, np.arange(len(found.modes)) >= found.n_abnormal),
        ({"min_correlation": 0.3}, np.abs(correlation) >= 0.3),
    ]:
        assert 0 < kept.sum() < len(kept)
        step = MEEMDTransformer(6, pe_threshold=0.4, random_state=0, **options)
        step.set_params(include_residue=True)
        slots = step.fit_transform([two_tones])[0]
        assert_array_equal(slots[: len(kept)], found.modes * kept[:, None])
        assert_allclose(slots.sum(axis=0), two_tones, atol=1e-14)


def test_modes_that_cannot_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("sklearn_faultdiag._core.memory._total_bytes", lambda: 10**8)
    with pytest.raises(
        MemoryError, match=r"1,000 windows needs about 0\.5 GB.*PerWindow"
    ):
        EMDTransformer(64).fit_transform(np.zeros((1000, 1000)))


def test_a_very_short_window_lowers_the_entropy_order():
    with pytest.warns(UserWarning, match="lowered to the 5"):
        assert MEEMDTransformer().fit_transform([[0, 1, 0, 1, 0]]).shape == (1, 4, 5)


@pytest.mark.parametrize("wrap", [lambda chain: chain, PerWindow])
@pytest.mark.parametrize("globally", [False, True])
def test_a_union_joins_the_right_rows_of_a_shuffled_frame(wrap, globally):
    X = np.random.default_rng(0).normal(size=(6, 128))
    frame = pd.DataFrame(X, index=[3, 0, 5, 1, 4, 2])
    chain = make_pipeline(EMDTransformer(2), ARSpectrumEnergy(4, 2))
    union = make_union(wrap(chain), MultiDomainFeatures())
    expected = clone(union).fit_transform(X)
    if not globally:
        union.set_output(transform="pandas")
    with config_context(transform_output="pandas" if globally else "default"):
        for table in union.fit_transform(frame), union.transform(frame):
            assert table.index.equals(frame.index)
            assert_array_equal(table, expected)


def test_modes_keep_the_index_through_a_pickle_but_slices_do_not():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 64)), index=[9, 4])
    modes = pickle.loads(pickle.dumps(EMDTransformer().fit_transform(frame)))
    step = ARSpectrumEnergy(4).set_output(transform="pandas")
    assert list(step.fit_transform(modes).index) == [9, 4]
    assert list(step.fit_transform(modes[::-1]).index) == [0, 1]
