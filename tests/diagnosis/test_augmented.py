import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from sklearn_faultdiag._diagnosis.augmentations import VARIATIONS, augment
from sklearn_faultdiag._diagnosis.whitening import (
    best_log_density,
    fit_whitening,
    whiten,
)
from sklearn_faultdiag.pipelines import make_diagnoser

from .machine import data_set, record


def make_classifier(**parameters):
    return make_diagnoser().estimator.set_params(**parameters)


def test_noisy_copies_have_the_stated_snr():
    X = 5 + 1e-9 * record("worn", 200)[:, None]
    noise = augment(X, (), 6, np.random.default_rng(0)) - X
    snr_db = 10 * np.log10(X.var(axis=-1) / noise.var(axis=-1))
    assert np.median(snr_db) == pytest.approx(6, abs=0.7)
    assert 1.5 < snr_db.min() < 3


def test_speed_copies_move_a_line_but_not_a_resonance():
    line = 3 * np.sin(2 * np.pi * 1200 * np.arange(4096) / 4096)
    X = (record("healthy", 200, window=4096) + line)[:, None]
    copies = augment(X, ["speed"], None, np.random.default_rng(0))[:, 0]
    moved = copies[np.abs(copies - X[:, 0]).max(axis=1) > 0.1]
    spectra = np.abs(np.fft.rfft(moved))
    lines = 800 + spectra[:, 800:].argmax(axis=1)
    assert np.quantile(lines, [0.1, 0.9]) == pytest.approx([917, 1570], rel=0.08)
    assert np.median(spectra, axis=0).argmax() / 4096 == pytest.approx(0.08, abs=0.01)


@given(st.integers(1, 600), st.integers(1, 3), st.sampled_from(["i2", "f4", ">f8"]))
def test_copies_are_finite_and_silence_stays_silent(n_times, n_channels, dtype):
    rng = np.random.default_rng(n_times)
    X = rng.integers(-30_000, 30_000, (12, n_channels, n_times)).astype(dtype)
    X[0] = 0
    copies = augment(X, VARIATIONS, -4, rng)
    assert copies.shape == X.shape
    assert np.isfinite(copies).all()
    assert not copies[0].any()


def test_density_is_that_of_the_likeliest_gaussian():
    rng = np.random.default_rng(0)
    class_of = np.arange(90) % 3
    X = rng.normal(size=(90, 5)) @ rng.normal(size=(5, 5)) + class_of[:, None]
    means, (factor,) = fit_whitening(X, class_of, 1)
    covariance = np.linalg.inv(factor @ factor.T)
    off_diagonal = ~np.eye(5, dtype=bool)
    pooled = np.cov((X - means[class_of]).T, bias=True)
    assert_allclose(covariance[off_diagonal], pooled[off_diagonal])
    expected = [multivariate_normal(mean, covariance).logpdf(X) for mean in means]
    found = best_log_density(whiten(X, [factor]), whiten(means, [factor]), [factor])
    assert_allclose(found - 2.5 * np.log(2 * np.pi), np.max(expected, axis=0))


def test_noisy_experts_hold_where_the_clean_one_fails():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 40)
    # A faint hiss tells the classes apart when it is quiet, and a tone at all times.
    X = record("healthy", 80) + np.sin(1.5 * np.arange(1024)) * (y == 0)[:, None]
    X += rng.normal(size=X.shape) * (y == 1)[:, None]
    noisy = X + 3 * rng.normal(size=X.shape)
    assert make_classifier().fit(X[::2], y[::2]).score(noisy[1::2], y[1::2]) > 0.9
    clean_only = make_classifier(noise_levels=()).fit(X[::2], y[::2])
    assert clean_only.score(noisy[1::2], y[1::2]) < 0.7


def test_results_follow_the_seed_and_not_the_workers_or_the_batch(tmp_path):
    X, y, _ = data_set()
    X[::2] += 3 * np.random.default_rng(0).normal(size=X[::2].shape)
    model = make_diagnoser().fit(X, y)
    scores = model.decision_function(X)
    other = make_diagnoser(n_jobs=2, memory=tmp_path).fit(X, y)
    assert_array_equal(other.decision_function(X), scores)
    assert any(tmp_path.iterdir())
    alone = np.vstack([model.decision_function(row[None]) for row in X])
    assert_allclose(alone, scores, atol=1e-9)
    reseeded = make_diagnoser(random_state=1).fit(X, y)
    assert not np.allclose(reseeded.decision_function(X), scores)


def test_one_telling_channel_among_dead_and_useless_ones():
    def with_channels(X, y, groups):
        noise = np.random.default_rng(len(X)).normal(size=X.shape)
        return np.stack([1e3 * noise, X, 0 * X], axis=1), y

    model = make_classifier().fit(*with_channels(*data_set()))
    assert model.score(*with_channels(*data_set([1.2], n_windows=9, seed=1))) == 1


def test_a_class_of_one_window_is_still_learnt():
    X = np.vstack([record("healthy", 100), record("worn", 1)])
    model = make_classifier().fit(X, ["healthy"] * 100 + ["worn"])
    assert set(model.predict(record("worn", seed=1))) == {"worn"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("variations", "speed"),
        ("variations", ["load"]),
        ("noise_levels", 4),
        ("noise_levels", [np.nan]),
        ("n_copies", 0),
    ],
)
def test_bad_parameters_are_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        make_classifier(**{name: value}).fit(*data_set()[:2])
