"""Degenerate input gives finite answers, and scale and dtype change nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from .machine import data_set, record
from .test_diagnoser import make_quick

SIGNALS = {
    "noise": lambda rng, n: rng.normal(size=n),
    "zeros": lambda rng, n: np.zeros(n),
    "constant": lambda rng, n: np.full(n, 0.1),
    "impulse": lambda rng, n: np.eye(1, n, rng.integers(n))[0],
    "sine": lambda rng, n: np.sin(np.pi / 4 * np.arange(n)),
    "alternating": lambda rng, n: (-1.0) ** np.arange(n),
    "offset": lambda rng, n: 1e9 + rng.normal(size=n),
}


@settings(max_examples=40)
@given(
    kinds=st.lists(st.sampled_from(list(SIGNALS)), min_size=1, max_size=3),
    n_times=st.sampled_from([1, 2, 7, 255, 1024, 1531]),
    n_channels=st.integers(1, 3),
    n_each=st.integers(1, 9),
    n_groups=st.sampled_from([None, 1, 2, 18]),
    scale=st.sampled_from([1e-200, 1e-30, 1.0, 1e30]),
)
def test_every_answer_is_finite(kinds, n_times, n_channels, n_each, n_groups, scale):
    rng = np.random.default_rng(0)

    def draw(kinds):
        chosen = rng.choice(kinds, (2 * n_each, n_channels))
        return np.array([[SIGNALS[k](rng, n_times) for k in row] for row in chosen])

    X, y = scale * draw(kinds), np.repeat([0, 1], n_each)
    groups = n_groups and np.arange(len(y)) % n_groups
    model = make_quick().fit(X, y, groups)
    for tested in X, draw(list(SIGNALS)):
        assert np.isfinite(model.decision_function(tested)).all()
        assert np.isfinite(model.novelty_score(tested)).all()
        for found in model.diagnose(tested, groups):
            assert np.isfinite([found.novelty, found.level_change]).all()
            assert (found.verdict == "unknown") == (found.reason is not None)
            assert (found.reason in ("spectrum", "level")) == (found.novelty > 1)


@pytest.mark.parametrize(
    "convert",
    [lambda X: X * 2.0**-100, lambda X: X * 2.0**100, lambda X: X.astype(">i2")],
    ids=["tiny", "huge", "int16"],
)
def test_scale_and_dtype_change_nothing(convert):
    X, y, groups = data_set((0.9, 1.1), n_windows=8)
    X, new = np.round(1000 * X), np.round(1000 * record("cracked", 4))
    plain, other = (make_quick().fit(A, y, groups) for A in (X, convert(X)))
    for method in "decision_function", "novelty_score":
        expected = getattr(plain, method)(new)
        assert_allclose(getattr(other, method)(convert(new)), expected, atol=1e-4)


def test_forty_classes_of_two_windows():
    rng, y = np.random.default_rng(0), np.arange(80) // 2
    tones = np.sin(np.outer(0.5 + 0.06 * y, np.arange(1024)))
    X, new = 3 * tones + rng.normal(size=(2, *tones.shape))
    model = make_quick().set_params(estimator__variations=()).fit(X, y)
    assert [found.verdict for found in model.diagnose(new, y)] == list(range(40))


def test_one_telling_channel_of_sixteen():
    def with_channels(X, y, groups):
        wide = np.random.default_rng(len(X)).normal(size=(len(X), 16, 1024))
        wide[:, 3], wide[:, 5] = X, 0
        return wide, y, groups

    model = make_quick().fit(*with_channels(*data_set(n_windows=8)))
    X, y, _ = with_channels(*data_set(n_windows=6, seed=1))
    assert [found.verdict for found in model.diagnose(X, y)] == list(y[::6])
    X[:, 3] = record("cracked", len(X))
    assert model.diagnose(X)[0].verdict == "unknown"
