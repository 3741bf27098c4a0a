"""What must hold for each transformer of raw windows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import sklearn_faultdiag as fd

STEPS = [
    fd.EMDTransformer(),
    fd.EMDTransformer(n_sifts="rilling"),
    fd.EMDTransformer(n_sifts="cauchy"),
    fd.EEMDTransformer(n_trials=2),
    fd.CEEMDANTransformer(n_trials=2),
    fd.MEEMDTransformer(n_pairs=2, min_correlation=0.1),
    fd.VMDTransformer(3, max_sweeps=50),
    fd.EntropyFeatures(),
    fd.EntropyFeatures(["permutation", "sample", "dispersion"], 3, refined=True),
    fd.ARSpectrumEnergy(),
    fd.MultiDomainFeatures(),
    fd.MultiChannelFeatures(),
    fd.SpectralProfile(),
    fd.EnvelopeFeatures(fs=1000, shaft_frequency=25, fault_orders={"outer": 3.1}),
    fd.PerWindow(make_pipeline(fd.MEEMDTransformer(n_pairs=2), fd.ARSpectrumEnergy())),
]
pytestmark = pytest.mark.parametrize(
    "step", STEPS, ids=lambda step: type(step).__name__
)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_row_depends_on_itself_alone(step):
    X = noise(300, 2048)
    if isinstance(step, fd.PerWindow) or "n_imfs" in step.get_params():
        X = X[:70]
    elif isinstance(step, fd.VMDTransformer | fd.EntropyFeatures):
        X = X[:20]
    step = clone(step).fit(X)
    expected = step.transform(X)
    assert_array_equal(step.transform(X[::-1]), expected[::-1])
    assert_array_equal(step.transform(X[5:6]), expected[5:6])
    assert_array_equal(pickle.loads(pickle.dumps(step)).transform(X[:3]), expected[:3])
    assert_array_equal(step.set_params(n_jobs=2).transform(X), expected)


def test_degenerate_rows_give_finite_output_and_spare_the_others(step):
    n = np.arange(1024)
    odd = [0 * n, 0 * n + 0.1, n == 100, np.sign(np.sin(0.2 * n + 0.1)), n, (-1) ** n]
    X = np.vstack([noise(2, 1024), odd, np.clip(np.sin(0.1 * n), -0.5, 0.5)])
    step = clone(step).fit(X)
    output = step.transform(X)
    assert np.isfinite(output).all()
    assert_array_equal(output[:2], step.transform(X[:2]))


def read_only(X):
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        np.asfortranarray,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.float16),
        lambda X: np.clip(X * 20_000, -30_000, 30_000).astype(np.int16),
    ],
)
def test_any_layout_acts_as_a_float64_copy(step, convert):
    X = convert(noise(3, 1024))
    before = np.array(X, dtype=np.float64, order="C")
    step = clone(step).fit(X)
    assert_array_equal(step.transform(X), step.transform(before.copy()))
    assert_array_equal(X, before)


def with_value(value):
    X = noise(3, 1024).astype(type(value))
    X[2, 7] = value
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (with_value(np.nan), r"X\[2, 7\] is NaN"),
        (with_value(-np.inf), r"X\[2, 7\] is -inf"),
        (with_value(1e200), r"X\[2, 7\] is 1e\+200"),
        (with_value(1j), "Complex"),
        ([np.ones(1024), np.ones(1000)], "unequal lengths, from 1000 to 1024"),
        (noise(1024), "2D array"),
        (noise(2, 1024, 2, 2), "must have shape"),
    ],
)
def test_bad_windows_are_refused(step, X, message):
    with pytest.raises(ValueError, match=message):
        clone(step).fit(X)
    with pytest.raises(ValueError, match=message):
        clone(step).fit(noise(2, 1024)).transform(X)


@pytest.mark.parametrize(
    "option", [{"n_jobs": 0}, {"n_jobs": "all"}, {"verbose": "no"}]
)
def test_bad_options_are_refused_in_fit(step, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        clone(step).set_params(**option).fit(noise(2, 1024))


def test_another_window_length_is_refused(step):
    step = clone(step).fit(noise(2, 3, 1024))
    with pytest.raises(ValueError, match=r"\(3, 1000\).*fitted on \(3, 1024\)"):
        step.transform(noise(2, 3, 1000))


def test_progress_is_shown_on_request_only(step, capsys):
    X = noise(4, 1024)
    clone(step).fit_transform(X)
    assert capsys.readouterr() == ("", "")
    clone(step).set_params(verbose=1).fit_transform(X)
    out, err = capsys.readouterr()
    assert not out
    assert "4/4" in err


@pytest.mark.filterwarnings("ignore::UserWarning")  # Short windows lower orders.
@given(data=st.data())
def test_no_finite_input_gives_nan(step, data):
    shape = data.draw(
        st.tuples(st.integers(1, 3), st.integers(1, 2), st.integers(1, 400))
    )
    dtype = data.draw(st.sampled_from(["f4", "f8", "i2", "u1"]))
    finite = {"allow_nan": False, "min_value": -(2.0**100), "max_value": 2.0**100}
    X = data.draw(arrays(dtype, shape, elements=finite if dtype[0] == "f" else None))
    if data.draw(st.booleans()):
        X = X + noise(*shape) * 10.0 ** data.draw(st.integers(-300, 60))
    assert np.isfinite(clone(step).fit_transform(X)).all()
