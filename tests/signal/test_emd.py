import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat

from sklearn_faultdiag import (
    CEEMDANTransformer,
    EEMDTransformer,
    EMDTransformer,
    MEEMDTransformer,
)
from sklearn_faultdiag.signal import ceemdan, eemd, emd, meemd, permutation_entropy
from sklearn_faultdiag.signal._emd.extrema import FIRST_KNOT, WORD_BITS, find_extrema

from . import twins

FUNCTIONS = [emd, eemd, ceemdan, meemd]


def seeded(function, x, *args, **options):
    seed = {} if function is emd else {"random_state": 0}
    return function(x, *args, **seed, **options)


def assert_same_modes(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-11 * np.abs(expected).max())


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.sampled_from([1, 1, 2, 3, 70])), min_size=1
    )
)
def test_extrema_are_those_of_find_peaks(runs):
    x = np.repeat(*np.transpose(runs)).astype(float)
    times, values = np.zeros((2, 2, len(x) + FIRST_KNOT))
    count = find_extrema(
        np.append(x, np.full(WORD_BITS + 1, 9.0)), len(x), times, values
    )
    expected = np.sort(np.concatenate(twins.extrema(x)))
    assert_array_equal(times[:, FIRST_KNOT:].T.ravel()[:count], expected)
    assert_array_equal(values[:, FIRST_KNOT:].T.ravel()[:count], x[expected])


@pytest.mark.parametrize("n_sifts", [1, 10, "rilling", "cauchy"])
@pytest.mark.parametrize("n_times", [12, 64, 65, 255, 2048, 2049, 6500])
def test_emd_equals_its_twin(n_times, n_sifts):
    x = np.random.default_rng(n_times).normal(size=n_times)
    found = EMDTransformer(7, n_sifts=n_sifts).fit_transform([x])[0]
    assert_same_modes(found, twins.emd(x, 7, n_sifts))


@given(st.integers(0, 2**32 - 1), st.integers(1, 5000), st.integers(1, 200))
def test_one_sift_equals_the_twin_however_uneven_the_extrema(seed, n_times, n_turns):
    rng = np.random.default_rng(seed)
    corners = np.cumsum(rng.pareto(0.7, n_turns + 1) + 1)
    x = np.interp(np.arange(n_times), corners - 1, rng.normal(size=n_turns + 1))
    found = EMDTransformer(1, n_sifts=1).fit_transform([x])[0]
    assert_same_modes(found, twins.emd(x, 1, 1))


def test_emd_equals_its_twin_on_a_recording_with_flat_tops(real_data):
    x = loadmat(real_data("cwru/118.mat"))["X118_FE_time"][:4096, 0].round(2)
    assert np.count_nonzero(np.diff(x) == 0) > 20
    assert_same_modes(emd(x, 6).modes, twins.emd(x, 6))


@pytest.mark.parametrize(
    ("decomposer", "twin"),
    [
        (EEMDTransformer(3, 4), twins.eemd),
        (MEEMDTransformer(3, 2), twins.meemd),
        (CEEMDANTransformer(3, 4, improved=False), twins.ceemdan),
        (CEEMDANTransformer(3, 4), twins.improved_ceemdan),
    ],
)
def test_ensembles_equal_their_twins(decomposer, twin):
    x = 5 * np.random.default_rng(1).normal(size=700)
    found = decomposer.set_params(random_state=0).fit_transform([x])[0]
    assert_same_modes(found, twin(x, 3, decomposer.noise_, 0.2))


@pytest.mark.parametrize(
    ("function", "decomposer"),
    [
        (emd, EMDTransformer(3)),
        (eemd, EEMDTransformer(3, random_state=0)),
        (ceemdan, CEEMDANTransformer(3, random_state=0)),
        (meemd, MEEMDTransformer(3, random_state=0)),
    ],
)
def test_function_and_transformer_agree(function, decomposer, two_tones):
    result = seeded(function, two_tones, 3)
    assert_array_equal(result.modes, decomposer.fit_transform([two_tones])[0])
    assert_array_equal(result.n_sifts, [10, 10, 10])


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_return_the_true_number_of_modes(function, two_tones):
    result = seeded(function, two_tones)
    assert 3 <= len(result.modes) <= 9
    assert result.modes.any(axis=1).all()
    assert_allclose(result.modes.sum(axis=0) + result.residue, two_tones, atol=1e-14)
    assert seeded(function, np.arange(100)).modes.shape == (0, 100)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_rounding_error_is_not_a_mode(function):
    wobble = 1 + 2.0**-52 * np.random.default_rng(0).integers(3, size=300)
    assert len(seeded(function, wobble).modes) == 0


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("n_times", [255, 256])
def test_separated_tones_each_get_a_mode(function, n_times):
    n = np.arange(n_times)
    tones = np.sin(0.9 * n), 0.5 * np.sin(0.13 * n)
    # Little noise: at the default level an ensemble may split a tone over two modes.
    options = {} if function in (emd, meemd) else {"noise_std": 0.02}
    modes = seeded(function, sum(tones), **options).modes
    nearest = [np.argmin(np.linalg.norm(modes - tone, axis=1)) for tone in tones]
    assert nearest[0] < nearest[1]
    for tone, mode in zip(tones, modes[nearest], strict=True):
        assert np.corrcoef(tone, mode)[0, 1] > 0.95
        assert np.abs(tone - mode).max() < 0.6


@pytest.mark.parametrize("function", [eemd, ceemdan, meemd])
def test_noise_keeps_bursts_from_mixing_with_the_carrier(function):
    n = np.arange(2048)
    carrier = np.sin(2 * np.pi * n / 128)
    x = carrier + 0.2 * np.sin(2 * np.pi * n / 6) * (n % 512 < 96)

    def carrier_in_first_mode(result):
        return abs(result.modes[0] @ carrier) / (carrier @ carrier)

    assert carrier_in_first_mode(emd(x)) > 0.5
    assert carrier_in_first_mode(seeded(function, x)) < 0.02


def test_meemd_stops_at_the_first_regular_component():
    x = np.random.default_rng(0).normal(size=2048)
    result = meemd(x, random_state=0)
    assert result.n_abnormal in (1, 2, 3)
    assert all(permutation_entropy(result.modes[: result.n_abnormal]) > 0.6)
    assert_array_equal(meemd(x, pe_threshold=1).modes, emd(x).modes)


def test_adaptive_rules_are_capped():
    x = np.random.default_rng(0).standard_cauchy(20_000)
    assert emd(x, 1, n_sifts="rilling").n_sifts[0] == 100


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: emd([[1, 2, 3]]), r"shape \(n_times,\).*\(1, 3\)"),
        (lambda: emd([]), "empty"),
        (lambda: emd([1, np.nan, 2]), r"x\[1\] is NaN"),
        (lambda: emd([1j, 2]), "real numbers"),
        (lambda: emd([1, 2], 0), "n_imfs must be an integer from 1"),
        (lambda: emd([1, 2], n_sifts="often"), "'rilling' or 'cauchy'; got 'often'"),
        (lambda: eemd([1, 2], noise_std=-1), "noise_std"),
        (lambda: eemd(np.ones(10_000), n_trials=10**6), "exceed the limit"),
        (lambda: meemd(np.ones(9), pe_threshold=60), r"\[0, 1\]; got 60"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
