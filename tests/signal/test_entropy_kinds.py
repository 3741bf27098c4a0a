"""Sample, fuzzy, dispersion and multiscale entropy against their definitions."""

import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import entropy, norm

from sklearn_faultdiag import EntropyFeatures, signal
from sklearn_faultdiag.signal._entropy import templates

KINDS = ["permutation", "sample", "fuzzy", "dispersion"]
FUNCTIONS = [signal.sample_entropy, signal.fuzzy_entropy, signal.dispersion_entropy]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def stretches(x, length, delay):
    span = (length - 1) * delay + 1
    return np.array([x[i : i + span : delay] for i in range(len(x) - span + 1)])


def naive(x, kind, order, delay, scale=1, refined=False, tolerance=0.2, n_classes=6):
    z = x if kind == "permutation" else (x - x.mean()) / x.std()
    means = stretches(z, scale, 1).mean(axis=1)
    series = [means[::scale]]
    if refined:
        series = [means[k::scale][: len(means) // scale] for k in range(scale)]
    if kind in ("sample", "fuzzy"):
        sums = np.zeros(2)
        for rows in (stretches(one, order + 1, delay) for one in series):
            for k, part in enumerate([rows[:, :-1], rows]):
                if kind == "sample":
                    sums[k] += np.sum(pdist(part, "chebyshev") <= tolerance)
                else:
                    d = pdist(part - part.mean(axis=1, keepdims=True), "chebyshev")
                    sums[k] += np.sum(np.exp(-(d**2) / tolerance))
        return np.log(sums[0] / sums[1])
    rows = np.vstack([stretches(one, order, delay) for one in series])
    if kind == "permutation":
        patterns, possible = np.argsort(rows, kind="stable"), math.factorial(order)
    else:
        patterns, possible = np.floor(n_classes * norm.cdf(rows)), n_classes**order
    return entropy(list(Counter(map(tuple, patterns)).values())) / np.log(possible)


@pytest.mark.parametrize("kind", KINDS)
@given(
    n_times=st.integers(200, 300),
    order=st.integers(2, 3),
    delay=st.integers(1, 3),
    refined=st.booleans(),
    whole=st.booleans(),
)
def test_every_scale_equals_the_definition(kind, n_times, order, delay, refined, whole):
    x = 3 * noise(n_times, seed=n_times) + 5
    x = x.round() if whole else x  # A converter's counts have ties.
    options = {"order": order, "delay": delay, "tolerance": 0.5, "n_classes": 5}
    found = signal.multiscale_entropy(x, kind, 3, refined=refined, **options)
    expected = [naive(x, kind, scale=s, refined=refined, **options) for s in (1, 2, 3)]
    assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_equals_the_definition(function, order, two_tones, monkeypatch):
    monkeypatch.setattr(templates, "_PAIRS_PER_CALL", 5000)  # Several calls.
    kind = function.__name__.removesuffix("_entropy")
    found = function(two_tones, order, delay=2)
    assert isinstance(found, float)
    assert found == pytest.approx(naive(two_tones, kind, order, 2), rel=1e-11)


def test_more_patterns_than_samples(two_tones):
    found = signal.dispersion_entropy(two_tones, 8, 16, normalize=False)
    expected = naive(two_tones, "dispersion", 8, 1, n_classes=16) * np.log(16**8)
    assert found == pytest.approx(expected)
    (found,) = signal.multiscale_entropy(two_tones, "permutation", 1, order=9)
    assert found == pytest.approx(signal.permutation_entropy(two_tones, 9))


def test_white_noise_has_its_theoretical_entropies():
    x = noise(20_000)
    theory = -np.log(math.erf(0.1))  # Two samples differ by under 0.2 deviations.
    assert signal.sample_entropy(x) == pytest.approx(theory, abs=0.01)
    assert signal.dispersion_entropy(x) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_level_offset_and_batch_do_not_matter(function, two_tones):
    x = two_tones
    found = function([[x, x + 9.81], [x * 1e-300, x * 1e60]])
    assert_allclose(found, np.full((2, 2), function(x)), rtol=1e-12)
    assert found[0, 0] == function(x)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_constant_and_a_short_signal_give_zero(function):
    assert function([0.1] * 100) == 0
    with pytest.warns(UserWarning, match="needs . samples at scale 1; got 1"):
        assert function([3.0]) == 0


def test_without_a_match_the_entropy_is_the_highest_possible():
    assert signal.sample_entropy([0, 9, 3, 7, 1, 5]) == pytest.approx(np.log(6))


@pytest.mark.parametrize("function", FUNCTIONS)
def test_memory_is_linear(function):
    x = noise(4096)
    function(x[:99])
    tracemalloc.start()
    function(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * x.nbytes


def test_features_are_the_functions_values_under_their_names():
    X = noise(2, 2, 300)
    step = EntropyFeatures(n_scales=2, refined=True, order=3, tolerance=0.3)
    table = step.fit_transform(X)
    columns = dict(zip(step.get_feature_names_out(["a", "b"]), table.T, strict=True))
    assert len(columns) == 16
    for kind in KINDS:
        options = {"refined": True, "order": 3, "tolerance": 0.3}
        expected = signal.multiscale_entropy(X, kind, 2, **options)
        assert_array_equal(columns[f"a_{kind}_entropy"], expected[:, 0, 0])
        assert_array_equal(columns[f"b_{kind}_entropy_scale2"], expected[:, 1, 1])


@pytest.mark.parametrize(("refined", "needed"), [(False, 12), (True, 14)])
def test_only_the_scales_that_are_too_long_give_zero(refined, needed):
    step = EntropyFeatures("fuzzy", 3, refined=refined)
    assert step.fit_transform(noise(1, needed)).all()
    with pytest.warns(UserWarning, match=f"needs {needed} samples at scale 3"):
        (row,) = step.fit_transform(noise(1, needed - 1))
    assert list(row != 0) == [True, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "shannon"}, "Each of kinds must be one of"),
        ({"kinds": []}, "Each of kinds must be one of"),
        ({"order": 1}, "order must be an integer from 2"),
        ({"tolerance": 0}, "tolerance must be"),
        ({"n_scales": 0}, "n_scales must be"),
        ({"refined": "yes"}, "refined must be"),
        ({"order": 10, "n_classes": 10}, "patterns"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        EntropyFeatures(**options).fit(noise(1, 100))


def test_a_signal_that_would_take_too_long_is_refused():
    with pytest.raises(ValueError, match="at most 262,144; got 300,000"):
        signal.fuzzy_entropy(noise(300_000))
