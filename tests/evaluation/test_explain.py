"""Explanations of machines whose faults lie in known bands of known channels."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, sosfilt
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sklearn_faultdiag as fd
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.evaluation import Importance, explain
from sklearn_faultdiag.evaluation._columns import features_of_signal
from sklearn_faultdiag.evaluation._swaps import _common_gain
from sklearn_faultdiag.pipelines import make_diagnoser, make_kpls_kelm
from sklearn_faultdiag.plot import ExplanationDisplay

FS = 8000
FAULTS = {"healthy": None, "bearing": (1, (2600, 2900)), "gear": (0, (600, 900))}
OPTIONS = {"fs": FS, "channel_names": ["DE", "FE"], "bands": 8, "max_windows": 24}


def machine(seed, classes=("healthy", "bearing"), n_times=1024):
    """Give three recordings of each class, each with its own gain and speed."""
    rng, t = np.random.default_rng(seed), np.arange(6 * n_times) / FS
    recordings = []
    for label in np.repeat(classes, 3):
        x = rng.normal(size=(2, len(t))) + 2 * np.sin(2 * np.pi * 1700 * t)
        x += 3 * np.sin(2 * np.pi * rng.uniform(27, 31) * t)
        if FAULTS[label]:
            channel, band = FAULTS[label]
            resonance = butter(6, band, "bandpass", fs=FS, output="sos")
            x[channel] += 5 * sosfilt(resonance, rng.normal(size=len(t)))
        recordings.append(rng.uniform(0.8, 1.25) * x.reshape(2, 6, -1).swapaxes(0, 1))
    groups = np.arange(18 * len(classes)) // 6
    return np.concatenate(recordings), np.repeat(classes, 18), groups


X, Y, GROUPS = machine(0)
NEW, NEW_Y, _ = machine(1)


def ar_model(**options):
    return make_pipeline(
        fd.ARSpectrumEnergy(16, 8), fd.WaveletKELMClassifier(**options)
    )


def vmd_model(**options):
    steps = make_pipeline(
        fd.VMDTransformer(3, max_sweeps=20), fd.ARSpectrumEnergy(8, 1)
    )
    return make_pipeline(fd.PerWindow(steps, **options), fd.WaveletKELMClassifier())


@pytest.fixture(scope="module")
def three_classes():
    X, y, _ = machine(0, list(FAULTS))
    return explain(ar_model().fit(X, y), *machine(1, list(FAULTS))[:2], **OPTIONS)


@pytest.mark.parametrize(
    "model",
    [
        ar_model(),
        make_kpls_kelm(),
        vmd_model(),
        GridSearchCV(ar_model(), {"waveletkelmclassifier__C": [1, 9]}, cv=2),
        fd.Diagnoser(ar_model()),
    ],
    ids=["ar", "kpls", "vmd", "search", "diagnoser"],
)
def test_the_faulty_band_of_the_faulty_channel_comes_first(model):
    found = explain(clone(model).fit(X, Y), NEW, NEW_Y, **OPTIONS)
    assert (found.bands[0].channel, found.bands[0].band) == ("FE", (2500, 3000))
    assert found.bands[0].share > 0.6
    assert found.bands[1].share < 0.25
    assert [part.name for part in found.channels] == ["FE", "DE"]
    assert found.features[0].channel == "FE"
    assert "FE: 2,500 to 3,000 Hz" in str(found)


def test_the_recommended_model_is_explained_down_to_its_profile():
    model = make_diagnoser().set_params(estimator__n_copies=200).fit(X, Y, GROUPS)
    found = explain(model, NEW, NEW_Y, max_channels=1, **OPTIONS)
    assert found.accuracy == 1
    assert found.bands[0].name == "FE: 2,500 to 3,000 Hz"
    assert {part.channel for part in found.bands} == {"FE"}
    assert found.features[0].name == "FE: spectrum, 2,500 to 3,000 Hz"
    assert found.features[0].columns == tuple(f"FE_spectrum{k}" for k in range(80, 96))


def test_each_class_has_its_own_band(three_classes):
    for label, name in ("bearing", "FE: 2,500 to 3,000"), ("gear", "DE: 500 to 1,000"):
        best = max(three_classes.bands, key=lambda part: part.by_class[label])
        assert best.name == f"{name} Hz"


def test_the_mode_that_holds_the_fault_comes_first_with_its_frequencies():
    found = explain(vmd_model(n_jobs=2).fit(X, Y), NEW, NEW_Y, **OPTIONS)
    assert len(found.modes) == 6
    assert found.modes[0].name.startswith("FE: mode1, mostly ")
    assert_allclose(found.modes[0].band, (2600, 2900), atol=150)
    assert found.features[0].columns == ("FE_mode1_ar_band0",)
    # That feature is all that the model sees of the mode.
    assert found.features[0].share == pytest.approx(found.modes[0].share)


def test_shares_do_not_depend_on_chunks_or_unions():
    long, y, _ = machine(1, n_times=4096)  # PerWindow takes these in several chunks.
    wrapped = vmd_model().fit(long, y)
    vmd, ar = wrapped[0].transformer
    plain = make_pipeline(make_union(make_pipeline(vmd, ar)), wrapped[1]).fit(long, y)
    first, second = (explain(m, long, y, bands=1) for m in (wrapped, plain))
    assert first == second


def test_the_model_its_cache_and_the_windows_are_left_alone(tmp_path):
    model, before = vmd_model(memory=tmp_path).fit(X, Y), NEW.copy()
    state = pickle.dumps(model)
    files = {path: path.stat().st_size for path in tmp_path.rglob("*")}
    explain(model, NEW, NEW_Y, bands=1, max_windows=4)
    assert pickle.dumps(model) == state
    assert {path: path.stat().st_size for path in tmp_path.rglob("*")} == files
    assert_array_equal(NEW, before)


def test_a_louder_recording_makes_no_band_important():
    louder = NEW * np.where(NEW_Y == "bearing", 8, 1)[:, None, None]
    model = make_pipeline(fd.SpectralProfile(["spectrum"]), fd.WaveletKELMClassifier())
    found = explain(model.fit(X, Y), louder, NEW_Y, **OPTIONS)
    assert found.bands[0].name == "FE: 2,500 to 3,000 Hz"
    assert found.bands[1].share < 0.1


def test_gravity_does_not_make_the_lowest_band_important():
    model = make_kpls_kelm().fit(X + 30, Y)
    found = explain(model, NEW + 30, NEW_Y, **OPTIONS)
    assert found.bands[0].name == "FE: 2,500 to 3,000 Hz"
    assert all(abs(part.share) < 0.05 for part in found.bands if part.band[0] == 0)


@pytest.mark.parametrize(("ripple_db", "gain"), [(2, 10), (5, 1)])
def test_only_spectra_of_one_shape_differ_by_a_gain(ripple_db, gain):
    ripple = 10 ** (ripple_db / 20 * np.repeat([1, -1] * 8, 48))
    found = _common_gain(10 * ripple[None], np.ones((1, 768)))
    assert found[0, 0] == pytest.approx(gain)


@pytest.mark.parametrize(
    ("share", "error", "is_clear"),
    [(0.03, 0, True), (0.015, 0, False), (0.2, 0.05, True), (0.2, 0.1, False)],
)
def test_a_clear_share_is_neither_tiny_nor_uncertain(share, error, is_clear):
    assert Importance("band", share, error, {}).is_clear == is_clear


@pytest.mark.parametrize("model", [make_diagnoser(), fd.NoveltyDetector()], ids=str)
def test_a_model_of_one_class_says_what_is_novel(model):
    healthy = Y == "healthy"
    model = clone(model).fit(X[healthy], Y[healthy], GROUPS[healthy])
    found = explain(model, NEW, NEW_Y, **OPTIONS)
    assert found.bands[0].name == "FE: 2,500 to 3,000 Hz"
    assert not found.is_sensitivity
    alone = explain(model, NEW[healthy], **OPTIONS)
    assert alone.is_sensitivity
    assert alone.bands[0].is_clear
    assert str(alone).startswith("Rise in novelty")


@pytest.mark.parametrize("frame", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_a_linear_models_shares_are_its_terms(frame):
    signs = np.random.default_rng(0).choice([-1.0, 1.0], size=(400, 3))
    table, y = frame(signs), signs @ [3, 0, 0] + 7
    found = explain(LinearRegression().fit(table, y), table, y)
    assert_allclose([part.share for part in found.features], [1, 0, 0], atol=1e-12)
    assert found.features[0].name.endswith("0")
    assert found.features[0].error == pytest.approx(0, abs=1e-12)
    assert (found.bands, found.accuracy) == ([], None)


def test_frames_of_windows_and_pandas_output():
    frame = pd.DataFrame(X[:, 1]).add_prefix("t")
    model = make_kpls_kelm().set_output(transform="pandas").fit(frame, Y)
    found = explain(model, pd.DataFrame(NEW[:, 1]).add_prefix("t"), NEW_Y, bands=8)
    assert found.bands[0].name == "0.312 to 0.375 cycles per sample"
    assert found.channels == []


def test_pairwise_scores_are_not_taken_for_those_of_classes():
    X, y, _ = machine(0, list(FAULTS))
    model = ar_model(decision_function_shape="ovo").fit(X, y)
    assert explain(model, X, y, **OPTIONS).accuracy == 1


def test_speeds_reach_the_envelope_and_its_rate_is_used():
    data = make_bearing(1, n_windows=2, window=12_000)
    speeds = {"shaft_frequency": data.shaft_frequency}
    with config_context(enable_metadata_routing=True):
        step = fd.EnvelopeFeatures(data.fs, fault_orders=data.fault_orders)
        model = make_pipeline(step, StandardScaler(), LogisticRegression())
        model.fit(data.data, data.target, **speeds)
        found = explain(model, data.data, data.target, bands=2, params=speeds)
    assert found.fs == data.fs
    assert "outer" in max(found.features, key=lambda f: f.by_class["outer"]).name


def test_features_after_an_unknown_step_get_no_frequency():
    halve = FunctionTransformer(lambda X: X[..., ::2])
    model = make_pipeline(halve, *ar_model()).fit(X, Y)
    found = explain(model, NEW, NEW_Y, **OPTIONS)
    assert found.bands[0].name == "FE: 2,500 to 3,000 Hz"
    assert {(part.channel, part.band) for part in found.features} == {(None, None)}


def test_a_dead_channel_counts_for_nothing():
    found = explain(ar_model().fit(X * [[0], [1]], Y), NEW * [[0], [1]], NEW_Y)
    assert {part.share for part in found.bands if part.channel == "x0"} == {0}


@pytest.mark.parametrize("n_times", [100, 1000, 4096])
def test_a_profiles_runs_cover_its_columns(n_times):
    step = fd.SpectralProfile().fit(np.zeros((1, n_times)))
    covered = [k for f in features_of_signal(step) for k in range(f.start, f.stop)]
    assert covered == list(range(len(step.get_feature_names_out())))


@pytest.mark.parametrize("frequency", [0.004, 0.011, 0.03, 0.05])
@pytest.mark.parametrize("part", ["spectrum", "low", "envelope", "impulsiveness"])
def test_a_profiles_columns_have_their_true_frequency(part, frequency):
    n, noise = np.arange(8192), np.random.default_rng(0).normal(size=8192)
    if part in ("spectrum", "impulsiveness"):
        frequency *= 9
    tone = np.sin(2 * np.pi * frequency * n)
    x = {
        "envelope": noise * (1 + tone),
        "impulsiveness": noise + 9 * tone * np.exp(-(((n - 4000) / 99) ** 2)),
    }.get(part, noise + tone)
    step = fd.SpectralProfile([part])
    peak = np.diff(step.fit_transform([noise, x]), axis=0).argmax()
    (run,) = [f for f in features_of_signal(step) if f.start <= peak < f.stop]
    assert run.band[0] <= frequency <= run.band[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": None}, "y must give the class"),
        ({"y": NEW_Y[:5]}, "y must have a value for each"),
        ({"y": ["bearing"] * 36}, "two or more of the model's classes"),
        ({"y": ["bearing", "other"] * 18}, "and no other"),
        ({"bands": [0, 1000]}, "For edges in hertz, give fs"),
        ({"bands": 0}, "bands must be"),
        ({"channel_names": ["a", "a"]}, "2 different names"),
        ({"fs": -1}, "fs must be"),
        ({"X": NEW * np.nan}, "is NaN"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        explain(ar_model().fit(X, Y), **{"X": NEW, "y": NEW_Y} | options)


def test_what_cannot_answer_is_refused():
    with pytest.raises(NotFittedError):
        explain(ar_model(), NEW, NEW_Y)
    with pytest.raises(TypeError, match="has no predict"):
        explain(fd.ARSpectrumEnergy().fit(X), NEW, NEW_Y)


def test_the_display_draws_each_share_in_its_place(three_classes):
    from matplotlib.figure import Figure

    def draw(*arguments, **options):
        ax = Figure().subplots()
        ExplanationDisplay.from_explanation(three_classes, *arguments, ax=ax, **options)
        return ax

    tallest = max(draw(label="gear").patches, key=lambda bar: bar.get_height())
    assert 500 < tallest.get_center()[0] < 1000
    ax, best = draw("features", max_bars=3), three_classes.features[:3]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [p.name for p in best]
    assert [bar.get_width() for bar in ax.patches] == [100 * p.share for p in best]
    with pytest.raises(ValueError, match="has no modes"):
        draw("modes")
    with pytest.raises(ValueError, match="label must be one of"):
        draw(label="other")


def test_fine_detail_does_not_hide_a_gain():
    detail = 10 ** (5 / 20 * np.repeat([1, -1] * 24, 16))
    assert _common_gain(10 * detail[None], np.ones((1, 768)))[0, 0] > 8
