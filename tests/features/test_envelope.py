import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.signal import hilbert, lfilter
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_faultdiag import EnvelopeFeatures
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.signal import defect_orders, envelope_spectrum, kurtosis_band
from sklearn_faultdiag.signal._envelope.bands import local_median
from sklearn_faultdiag.signal._envelope.broadband import comb_level, hump_level
from sklearn_faultdiag.signal._envelope.defect_lines import _measure_family
from sklearn_faultdiag.signal._envelope.power import _band_power

FS, SPEED = 12_000, 29.0
ORDERS = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.39828}
TIME = np.arange(FS) / FS


def impacts(order, *, resonance=3200, modulation=0.0, noise=1.0, seconds=1):
    """Ring a resonance at an order of the shaft; the impacts have unit power."""
    times = np.arange(0.003, seconds - 0.001, 1 / (order * SPEED))
    blows = np.zeros(seconds * FS)
    blows[(times * FS).astype(int)] = 1 + np.cos(2 * np.pi * modulation * SPEED * times)
    return ring(blows, resonance, noise)


def ring(blows, resonance=3200, noise=1.0):
    poles = [1, -1.84 * np.cos(2 * np.pi * resonance / FS), 0.92**2]
    rings = lfilter([1, 0, -1], poles, blows)
    hiss = np.random.default_rng(0).normal(size=len(rings))
    return rings / rings.std() + noise * hiss


def bursts(order):
    """Strike five times in a row, at random moments."""
    starts = np.random.default_rng(1).uniform(0, 0.9, size=(12, 1))
    blows = np.zeros(FS)
    blows[((starts + np.arange(5) / (order * SPEED)) * FS).astype(int)] = 1
    return ring(blows)


def levels(x, orders=ORDERS, fs=FS, speed=SPEED, **parameters):
    extractor = EnvelopeFeatures(fs, speed, orders, **parameters)
    values = extractor.fit_transform(x[None])[0]
    return dict(zip(extractor.get_feature_names_out(), values, strict=True))


def standing_out(x, orders=ORDERS, **parameters):
    values = levels(x, orders, **parameters)
    return {
        key for key in orders if values[f"{key}_score"] > EnvelopeFeatures.STANDS_OUT
    }


def test_defect_orders_match_the_published_ones():
    assert defect_orders(9, 0.3126, 1.537) == pytest.approx(ORDERS, rel=1e-4)
    thrust = {"inner": 5, "outer": 5, "ball": 4, "cage": 0.5}
    assert defect_orders(10, 1, 4, contact_angle=90) == pytest.approx(thrust)
    with pytest.raises(ValueError, match="ball_diameter"):
        defect_orders(9, 39, 7.9)


@pytest.mark.parametrize("n_times", [1000, 1001])
@pytest.mark.parametrize("band", [None, (100.2, 300.2)])
def test_envelope_spectrum_equals_scipy(n_times, band):
    X = np.random.default_rng(0).normal(size=(2, 3, n_times)) + 5
    f = np.fft.rfftfreq(n_times, 1e-3)
    low, high = band or (0, np.inf)
    passed = np.fft.irfft(np.fft.rfft(X) * ((f > low) & (f < high)), n_times)
    expected = abs(np.fft.rfft(abs(hilbert(passed)))) * 2 / n_times
    frequencies, amplitudes = envelope_spectrum(X, 1000, band)
    assert_allclose(frequencies, f)
    assert_allclose(amplitudes[..., 1:-1], expected[..., 1:-1], atol=1e-12)


@pytest.mark.parametrize("resonance", [1200, 3200, 5000])
def test_kurtosis_finds_the_resonance_beside_a_loud_tone(resonance):
    x = impacts(1.1, resonance=resonance, noise=2) + 30 * np.sin(
        2 * np.pi * 2300.4 * TIME
    )
    low, high = kurtosis_band(x, FS)
    assert low < resonance < high <= low + 1501
    assert np.ptp(kurtosis_band(x, FS, min_width=2000)) >= 2000
    chosen, given = (
        envelope_spectrum(x, FS, band)[1] for band in ("kurtosis", (low, high))
    )
    assert_array_equal(chosen, given)


def test_local_median_equals_interpolated_medians():
    rows = np.random.default_rng(0).random((2, 100))
    medians = np.median(rows[:, :99].reshape(2, 9, 11), axis=2)
    expected = [np.interp(np.arange(100), np.arange(5, 99, 11), m) for m in medians]
    assert_allclose(local_median(rows, 11, 0.0), expected)


def test_the_envelope_spectrum_of_gaussian_noise_is_near_one():
    real, imag = np.random.default_rng(0).normal(size=(2, 40_000)) / np.sqrt(2)
    power = _band_power(real + 1j * imag, [0, 20_000], 20_000, 1000, taper=0.1)
    assert_allclose(power.mean(axis=1), 1, atol=0.15)


def test_a_family_equals_its_weighted_mean_in_numpy():
    power = np.random.default_rng(0).exponential(size=(3, 900))
    shares = np.linspace(-1, 1, 2 * 13 + 1)
    lines = np.outer([1, 2, 3], 101.3 * (1 + 0.02 * shares))
    at, below, above = (
        1 + power[:, np.rint(2 * (lines + shift)).astype(int)] for shift in (0, -29, 29)
    )
    odds = at.prod(axis=1) ** 2 / (1 + (5 * shares) ** 2)
    weights = np.maximum(odds / odds.max() - 0.01, 0)
    harmonics, sidebands = (
        np.einsum("bhr,br->h", 10 * np.log10(gains), weights / weights.sum())
        for gains in (at, np.sqrt(below * above))
    )
    found = np.empty(7)
    _measure_family(power, np.ones_like(power), 101.3, 29.0, 0.02, 0.2, 0.01, found)
    assert_allclose(found, [harmonics.mean(), *harmonics, *sidebands])


def test_humps_and_combs_of_known_height():
    flat, humped, combed = np.ones((3, 2, 1000))
    humped[:, 380:421] = 9
    assert hump_level(humped, 200.0, 8.0, 15.0, 45.0) == pytest.approx(10)
    assert hump_level(humped, 100.0, 8.0, 15.0, 45.0) == pytest.approx(10 * np.log10(2))
    combed[:, ::24] = 99
    assert comb_level(combed, flat, 12.0, 0.02, 24) == pytest.approx(20)
    assert comb_level(combed, flat, 11.0, 0.02, 24) < 7


def test_bursts_of_a_ball_give_humps_at_its_own_order_alone():
    own, foreign = levels(bursts(ORDERS["ball"])), levels(bursts(3.5))
    assert min(own["ball_hump1"], own["ball_hump2"]) > 5 > foreign["ball_hump1"]
    assert min(own["floor"], foreign["floor"]) > 5  # Noise stays below 5.


def test_what_repeats_with_the_cage_gives_a_comb():
    own, foreign = (levels(impacts(x), {"cage": 0.39828}) for x in (0.39828, 0.37))
    for name in "cage_comb", "cage_comb_unwhitened":
        assert own[name] > foreign[name] + 3


def test_a_missing_cage_order_follows_from_those_of_the_races():
    x, orders = bursts(4.7135), {key: ORDERS[key] for key in ("inner", "outer", "ball")}
    assert levels(x, orders) == pytest.approx(levels(x), abs=0.2)


def test_a_race_defect_accounts_for_the_floor_that_it_lifts():
    x = impacts(3.5848) * np.repeat(np.random.default_rng(0).uniform(0.3, 1, 120), 100)
    assert levels(x)["floor"] < 4.5
    assert levels(x, {"inner": 5.4152})["floor"] > 8


@pytest.mark.parametrize("n_harmonics", [1, 4])
@pytest.mark.parametrize("keys", [[], ["cage"], ["ball"], list(ORDERS)])
def test_every_column_has_a_name_of_its_own(keys, n_harmonics):
    orders = {key: ORDERS[key] for key in keys}
    extractor = EnvelopeFeatures(FS, SPEED, orders, n_harmonics=n_harmonics)
    table = extractor.fit_transform([impacts(3.5848)])
    names = set(extractor.get_feature_names_out())
    assert len(names) == table.shape[1]
    assert names > {f"{key}_score" for key in keys}


@pytest.mark.parametrize("band", ["auto", "kurtosis", (2000, 4500)])
@pytest.mark.parametrize("slip", [-0.018, 0, 0.018])
@pytest.mark.parametrize(
    ("key", "modulation"), [("outer", 0), ("inner", 1), ("ball", 0.39828)]
)
def test_only_the_true_defect_stands_out_whatever_the_slip(key, modulation, slip, band):
    x = impacts(ORDERS[key] * (1 + slip), modulation=modulation)
    assert standing_out(x, band=band) - {"cage"} == {key}
    sidebands = levels(x, band=band)[f"{key}_sidebands1"]
    assert (sidebands > 11) == bool(modulation)


def test_two_defects_at_once_both_stand_out():
    x = impacts(5.4152, modulation=1, resonance=4500) + impacts(
        3.5848, resonance=1500, noise=0
    )
    assert standing_out(x) == {"inner", "outer"}


def test_a_row_of_shaft_harmonics_is_no_defect_but_a_line_above_it_is():
    orders = {"inner": 4.9469, "outer": 3.0530, "ball": 3.9874}
    assert standing_out(impacts(1), orders) == set()
    assert levels(impacts(1), orders)["shaft_score"] > EnvelopeFeatures.STANDS_OUT
    assert standing_out(impacts(3.9874), orders) == {"ball"}
    assert standing_out(impacts(7, modulation=1), {"piston": 7}) == {"piston"}


@pytest.mark.parametrize("n_times", [2048, 12_000, 100_000])
def test_coloured_noise_with_tones_stays_below_the_threshold(n_times):
    noise = np.random.default_rng(0).normal(size=(400_000 // n_times, n_times))
    X = lfilter([1], [1, -1.2, 0.9], noise) + 20 * np.sin(0.4 * np.arange(n_times))
    extractor = EnvelopeFeatures(FS, SPEED, ORDERS).set_output(transform="pandas")
    table = extractor.fit_transform(X)
    assert table.filter(like="_score").max(axis=None) < extractor.STANDS_OUT
    assert 2.5 < table["floor"].median() < 5


def test_a_longer_window_keeps_the_scale():
    short, long = (levels(impacts(3.5848, seconds=s))["outer_score"] for s in (1, 12))
    assert long == pytest.approx(short, abs=2.5)


@pytest.mark.parametrize(("gain", "offset"), [(2.0**-30, 0), (2.0**30, 0), (0.3, 9.81)])
def test_level_and_offset_change_nothing(gain, offset):
    x = impacts(5.4152, modulation=1)
    assert levels(gain * x + offset) == pytest.approx(levels(x), abs=1e-8)


def test_each_window_and_all_its_channels_use_its_own_speed():
    X = np.random.default_rng(0).normal(size=(3, 2, 4096))
    speeds = [20, 30, 45]
    table = EnvelopeFeatures(FS, None, ORDERS).fit_transform(X, shaft_frequency=speeds)
    for row, window, speed in zip(table, X, speeds, strict=True):
        alone = EnvelopeFeatures(FS, speed, ORDERS).fit_transform(window)
        assert_array_equal(row, alone.ravel())


def test_speeds_are_routed_through_a_grid_search():
    nominal = [20, 30, 45]
    runs = [
        make_bearing(
            1, n_windows=3, window=8192, shaft_frequency=speed, random_state=speed
        )
        for speed in nominal
    ]
    X, y, speeds = (
        np.concatenate([run[key] for run in runs])
        for key in ("data", "target", "shaft_frequency")
    )
    model = make_pipeline(
        EnvelopeFeatures(FS, 30, ORDERS), StandardScaler(), LogisticRegression()
    )
    grid = {"envelopefeatures__n_harmonics": [3, 4]}
    search, groups = GridSearchCV(model, grid, cv=GroupKFold(3)), np.repeat(nominal, 12)
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, y, groups=groups).best_score_ < 0.6
        assert search.fit(X, y, groups=groups, shaft_frequency=speeds).best_score_ > 0.9
        assert_array_equal(search.best_estimator_.predict(X, shaft_frequency=speeds), y)
        with pytest.raises(ValueError, match="shaft_frequency is missing"):
            search.predict(X)


@pytest.mark.parametrize(
    ("speeds", "message"),
    [
        (None, "is missing"),
        ([30], r"shape \(2,\)"),
        ([30, np.nan], "NaN"),
        ([30, 0], "must be a number"),
        (1800, "rpm / 60"),
    ],
)
def test_bad_speeds_are_refused(speeds, message):
    with pytest.raises(ValueError, match=message):
        EnvelopeFeatures(FS, None, ORDERS).fit_transform(np.ones((2, FS)), None, speeds)


@pytest.mark.parametrize(
    "parameters",
    [
        {"fault_orders": [5.4]},
        {"fault_orders": {"inner": -1}},
        {"shaft_frequency": [30, 31]},
        {"band": (3000, 7000)},
        {"band": "best"},
        {"band": None},
        {"slip": 2},
        {"n_harmonics": 0},
    ],
)
def test_bad_parameters_are_named(parameters):
    extractor = EnvelopeFeatures(FS, SPEED, ORDERS).set_params(**parameters)
    with pytest.raises(ValueError, match=f"{next(iter(parameters))}.* must"):
        extractor.fit(np.ones((2, 100)))


def test_too_few_turns_give_a_warning():
    with pytest.warns(UserWarning, match="only 2.4 turns"):
        levels(impacts(3.5848)[:1000])
    levels(impacts(3.5848)[:2500])  # Six turns give none.


def test_the_mfpt_inner_race_is_named(real_data):
    path = real_data("formats/mat/mfpt_inner_race.mat")
    file = loadmat(path, simplify_cells=True)
    bearing = file["bearing"]
    rates = {"inner": file["BPFI"], "outer": file["BPFO"], "ball": 2 * file["BSF"]}
    orders = {key: rate / bearing["rate"] for key, rate in rates.items()}
    found = standing_out(bearing["gs"], orders, fs=bearing["sr"], speed=bearing["rate"])
    assert found == {"inner"}
