import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_faultdiag
from sklearn_faultdiag import (
    Diagnoser,
    ELMClassifier,
    MultiDomainFeatures,
    WaveletKELMClassifier,
    WaveletKELMClassifierCV,
)
from sklearn_faultdiag._monitoring import Bands, Baseline
from sklearn_faultdiag._storage import registry
from sklearn_faultdiag._storage.archive import FORMAT_VERSION
from sklearn_faultdiag.pipelines import make_diagnoser, make_kpls_kelm, make_meemd_wkelm
from sklearn_faultdiag.signal._indicators.profile import ProfileSettings
from sklearn_faultdiag.workflow import Model

from .keep_models import KEPT, findings, recipes, trials

MANIFEST = "sklearn_faultdiag_model"


def on_features(classifier):
    return make_pipeline(MultiDomainFeatures(), StandardScaler(), classifier)


@pytest.mark.parametrize(
    "estimator",
    [
        make_diagnoser(),
        make_kpls_kelm(),
        make_meemd_wkelm().set_params(features__transformer__meemd__n_pairs=1),
        on_features(WaveletKELMClassifier(probability=True)),
        on_features(WaveletKELMClassifierCV()),
        on_features(ELMClassifier()),
    ],
)
def test_a_saved_model_is_the_same_model(dataset, estimator, tmp_path):
    model = Model.train(dataset, estimator)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert (loaded.fs, loaded.window, loaded.channel_names) == (12_000, 4096, ["x"])
    assert loaded.classes == ["ball", "healthy", "inner", "outer"]
    assert repr(loaded.diagnoser) == repr(model.diagnoser)
    for method in "decision_function", "novelty_score", "predict_proba":
        if hasattr(model.diagnoser, method):
            before, after = (
                getattr(m.diagnoser, method)(dataset.data[::9]) for m in (model, loaded)
            )
            assert_array_equal(after, before)


@pytest.mark.parametrize("recipe", ["diagnoser", "kpls_kelm", "meemd_wkelm"])
def test_a_kept_file_of_format_1_gives_its_scores(recipe):
    model = Model.load(KEPT / f"format1_{recipe}.model")
    with np.load(KEPT / "format1_scores.npz") as kept:
        X, scores, novelty = kept["X"], kept[recipe], kept[f"{recipe}_novelty"]
    assert_allclose(model.diagnoser.decision_function(X), scores, atol=1e-4)
    assert_allclose(model.diagnoser.novelty_score(X), novelty, rtol=1e-4)


def test_every_recipe_has_a_kept_file_of_the_current_format():
    kept = {path.stem for path in KEPT.glob(f"format{FORMAT_VERSION}_*.model")}
    assert kept == {f"format{FORMAT_VERSION}_{recipe}" for recipe in recipes()}


def test_whatever_a_model_can_hold_is_in_a_kept_file():
    manifests = b""
    for path in KEPT.glob(f"format{FORMAT_VERSION}_*.model"):
        with np.load(path) as archive:
            manifests += archive[MANIFEST].tobytes().replace(b"\0", b"")
    ours = filter(registry.estimator_class, dir(sklearn_faultdiag))
    names = {*ours, *registry.SKLEARN_MODULES, *registry.record_classes()}
    missing = {name for name in names if f'"{name}"'.encode() not in manifests}
    # `Model.train` makes no monitor, regressor or stream.
    monitor = {"HealthMonitor", "Ranges", "Rules"}
    assert missing == {*monitor, "WaveletKELMRegressor", "LowRankSums"}


@pytest.mark.parametrize(
    "path", sorted(KEPT.glob("*.model")), ids=lambda path: path.stem
)
def test_a_kept_file_gives_its_verdicts_and_reasons(path, tmp_path):
    pinned = json.loads(path.with_suffix(".json").read_text())
    verdicts = pinned.pop("verdicts")
    with np.load(KEPT / "recordings.npz") as states:
        recordings = trials(states)
    X = np.vstack(list(recordings.values()))[::8]
    Model.load(path).save(tmp_path / "saved again")
    for model in Model.load(path), Model.load(tmp_path / "saved again"):
        for name, found in findings(model, recordings).items():
            assert found[:2] == verdicts[name][:2], name
            assert found[2] == pytest.approx(verdicts[name][2], rel=1e-3), name
        for method, scores in pinned.items():
            assert_allclose(getattr(model.diagnoser, method)(X), scores, atol=1e-4)


def test_retuned_constants_leave_a_saved_model_alone(model_file, dataset, monkeypatch):
    def answers():
        diagnoser = Model.load(model_file).diagnoser
        X = dataset.data[::5]
        return diagnoser.decision_function(X), diagnoser.diagnose(
            X, dataset.target[::5]
        )

    scores, verdicts = answers()
    for record in ProfileSettings, Bands, Baseline:
        retuned = tuple(2 * value for value in record.__new__.__defaults__)
        monkeypatch.setattr(record.__new__, "__defaults__", retuned)
    monkeypatch.setattr("sklearn_faultdiag._diagnosis.augmented._CLEAN_ADVANTAGE", -9)
    monkeypatch.setattr("sklearn_faultdiag._diagnosis.diagnoser._ODDS", 1e6)
    monkeypatch.setattr("sklearn_faultdiag._monitoring.limits.SMALLEST_LIMITS", None)
    assert_array_equal(answers()[0], scores)
    assert answers()[1] == verdicts


def test_a_file_holds_only_what_its_estimators_declare(model, tmp_path):
    model = copy.deepcopy(model)
    model.diagnoser._scratch = "not for the file"
    model.save(tmp_path / "model")
    assert b"not for the file" not in (tmp_path / "model").read_bytes()


def test_a_failure_of_this_machine_is_not_blamed_on_the_file(model_file, monkeypatch):
    def fail(self, state):
        raise OSError("The disk is full")

    monkeypatch.setattr(WaveletKELMClassifier, "__setstate__", fail)
    with pytest.raises(OSError, match=r"^The disk is full"):
        Model.load(model_file)


def test_a_format_1_diagnoser_trains_again_as_a_current_one(dataset):
    old = Model.load(KEPT / "format1_kpls_kelm.model").diagnoser
    assert type(Model.train(dataset, old).diagnoser) is Diagnoser
    old.fit(dataset.data, dataset.target, dataset.groups)
    assert type(old) is Diagnoser
    assert old.diagnose(dataset.data[dataset.target == "outer"])[0].verdict == "outer"


def test_the_cache_folder_stays_on_the_machine_that_trained(dataset, tmp_path):
    Model.train(dataset, make_kpls_kelm(memory=tmp_path / "private")).save(
        tmp_path / "m"
    )
    assert b"private" not in (tmp_path / "m").read_bytes()


def test_a_failed_save_leaves_the_old_file(dataset, model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    forest = Model.train(dataset, on_features(RandomForestClassifier(2)))
    with pytest.raises(ValueError, match="cannot hold a RandomForestClassifier"):
        forest.save(path)

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left")

    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: data[:9000] + b"x" * 500 + data[9500:],
        lambda data: b"<html>404</html>",
    ],
)
def test_a_damaged_file_is_named(model_file, tmp_path, damage):
    (tmp_path / "bad").write_bytes(damage(model_file.read_bytes()))
    with pytest.raises(ValueError, match="bad is not a sklearn_faultdiag model, or is"):
        Model.load(tmp_path / "bad")


def rewritten(model_file, path, old, new):
    with np.load(model_file) as archive:
        arrays = dict(archive)
    text = arrays[MANIFEST].tobytes().decode()
    assert old in text
    arrays[MANIFEST] = np.frombuffer(text.replace(old, new).encode(), np.uint8)
    np.savez(path, **arrays)
    return path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            f'"format_version": {FORMAT_VERSION}',
            '"format_version": 99',
            "version 99.*upgrade",
        ),
        ('"Diagnoser"', '"FunctionTransformer"', "not an allowed estimator"),
        ('"Diagnoser"', '"__getattr__"', "not an allowed estimator"),
        ('"odds_"', '"predict"', "does not store"),
        ('["transformer", ', '["memory", "x"], ["transformer", ', "sets one of"),
    ],
)
def test_newer_and_foreign_contents_are_refused(
    model_file, tmp_path, old, new, message
):
    with pytest.raises(ValueError, match=message):
        Model.load(rewritten(model_file, tmp_path / "model.npz", old, new))


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "plain").write_bytes(pickle.dumps(Payload()))
    manifest = json.dumps({"format_version": 1, "content": {"array": "0"}}).encode()
    arrays = {MANIFEST: np.frombuffer(manifest, np.uint8), "0": np.array([Payload()])}
    np.savez(tmp_path / "inside.npz", **arrays)
    for name in "plain", "inside.npz":
        with pytest.raises(ValueError, match="not a sklearn_faultdiag model"):
            Model.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
