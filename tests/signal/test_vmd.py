import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_faultdiag as fd
from sklearn_faultdiag.signal import _vmd, vmd


def naive_vmd(x, n_modes, alpha, max_sweeps, tol=0.0):
    """The paper's algorithm, on complex spectra of the mirrored signal."""
    x, n, half = x - x.mean(), len(x), len(x) // 2
    spectrum = np.fft.rfft(np.concatenate([x[:half][::-1], x, x[half:][::-1]]))
    f = np.fft.rfftfreq(2 * n)
    modes = np.zeros((n_modes, len(f)), complex)
    centres = 0.5 * np.arange(n_modes) / n_modes
    n_sweeps, change = 0, np.inf
    while n_sweeps < max_sweeps and change >= tol:
        before = modes.copy()
        for k in range(n_modes):
            others = np.delete(modes, k, axis=0).sum(axis=0)
            modes[k] = (spectrum - others) / (1 + alpha * (f - centres[k]) ** 2)
            centres[k] = np.average(f, weights=abs(modes[k]) ** 2)
        change = np.sum((abs(modes - before) ** 2).sum(1) / (abs(modes) ** 2).sum(1))
        n_sweeps += 1
    order = np.argsort(-centres)
    return np.fft.irfft(modes[order])[:, half : half + n], centres[order], n_sweeps


@given(
    n_times=st.integers(20, 300),
    n_modes=st.integers(1, 6),
    alpha=st.floats(10, 1e4),
    seed=st.integers(0, 99),
)
def test_modes_equal_the_naive_twin(n_times, n_modes, alpha, seed):
    x = np.random.default_rng(seed).normal(3, size=n_times)
    found = vmd(x, n_modes, alpha, tol=0, max_sweeps=20)
    modes, centres, _ = naive_vmd(x, n_modes, alpha, 20)
    assert_allclose(found.modes, modes, atol=1e-8)
    assert_allclose(found.centres, centres, atol=1e-10)
    assert_allclose(found.modes.sum(axis=0) + found.residue, x, atol=1e-12)
    assert found.n_sweeps == 20


def test_the_default_stop_is_the_papers(two_tones):
    modes, _, n_sweeps = naive_vmd(two_tones, 4, 2000, 500, tol=1e-7)
    found = vmd(two_tones)
    assert 5 < found.n_sweeps == n_sweeps < 500
    assert_allclose(found.modes, modes, atol=1e-10)


def test_returning_to_python_between_sweeps_changes_nothing(two_tones, monkeypatch):
    expected = vmd(two_tones)
    monkeypatch.setattr(_vmd, "_UPDATES_PER_CALL", 3000)
    assert_array_equal(vmd(two_tones).modes, expected.modes)
    assert vmd(two_tones, max_sweeps=5).n_sweeps == 5


@pytest.mark.parametrize("n_times", [255, 256])
def test_two_tones_each_get_a_mode(n_times):
    n = np.arange(n_times)
    tones = np.array([np.sin(0.9 * n), 0.5 * np.sin(0.13 * n)])
    found = vmd(tones.sum(axis=0), 2)
    assert_allclose(2 * np.pi * found.centres, [0.9, 0.13], atol=0.01)
    assert_allclose(found.modes[:, 30:-30], tones[:, 30:-30], atol=0.05)
    # Mirroring reverses a tone at each end: the error there nears its amplitude.
    assert (np.abs(found.modes - tones).max(axis=1) < [1, 0.5]).all()


@pytest.mark.parametrize("factor", [1e-300, 1e-9, 1e60])
def test_the_unit_does_not_matter(two_tones, factor):
    plain, scaled = vmd(two_tones), vmd(factor * two_tones)
    assert scaled.n_sweeps == plain.n_sweeps
    assert_allclose(scaled.modes / factor, plain.modes, atol=1e-12)


@pytest.mark.parametrize("x", [[2.0], [0.1] * 50, np.arange(50.0)])
def test_what_does_not_oscillate_is_all_residue(x):
    found = vmd(x, 3)
    assert_array_equal(found.modes, np.zeros((3, len(x))))
    assert_array_equal(found.residue, x)


@pytest.mark.parametrize(
    "option",
    [{"n_modes": 0}, {"n_modes": 2.5}, {"alpha": 0}, {"tol": -1}, {"max_sweeps": 0}],
)
def test_bad_options_are_refused(two_tones, option):
    message = f"{next(iter(option))} must be"
    with pytest.raises(ValueError, match=message):
        vmd(two_tones, **option)
    with pytest.raises(ValueError, match=message):
        fd.VMDTransformer(**option).fit([two_tones])


def test_the_transformer_gives_the_functions_modes(two_tones):
    modes = fd.VMDTransformer(3, 500, tol=1e-3).fit_transform([two_tones])[0]
    assert_array_equal(modes, vmd(two_tones, 3, 500, tol=1e-3).modes)


def test_a_grid_finds_that_a_faint_tone_needs_its_own_mode():
    rng, n, y = np.random.default_rng(0), np.arange(256), np.arange(40) % 2
    X = 10 * np.sin(0.1 * n) + rng.normal(size=(40, 256))
    X += y[:, None] * np.sin(1.6 * n)
    steps = fd.VMDTransformer(), fd.ARSpectrumEnergy(4, 1), fd.WaveletKELMClassifier()
    grid = {"vmdtransformer__n_modes": [1, 2], "vmdtransformer__alpha": [2e3, 2e4]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2).fit(X, y)
    assert search.best_params_["vmdtransformer__n_modes"] == 2
    assert search.best_score_ > 0.95
