"""The training report says what tells the classes apart."""

import tempfile

import numpy as np
import pytest

from sklearn_faultdiag.io import load_folder
from sklearn_faultdiag.pipelines import make_kpls_kelm
from sklearn_faultdiag.workflow import Model, _explanation

HEADING = "What tells the classes apart"


def record(root, tones):
    """Write noise on two channels, with each class's tone on the second."""
    rng, t = np.random.default_rng(0), np.arange(4096) / 8000
    for label, frequency in tones.items():
        (root / label).mkdir(parents=True)
        for number in range(2):
            x = rng.normal(size=(len(t), 2))
            x[:, 1] += 2 * np.sin(2 * np.pi * frequency * t)
            path = root / label / f"{number}.csv"
            np.savetxt(path, x, delimiter=",", header="DE,a&b", comments="")
    return root


@pytest.fixture
def report(faultdiag, tmp_path):
    def train(tones, *options):
        folder, page = record(tmp_path / "data", tones), tmp_path / "report.html"
        options += "--fs", 8000, "--window", 512, "--report", page
        assert faultdiag("train", folder, "--out", tmp_path / "m", *options)[0] == 0
        return page.read_text("utf-8")

    return train


def test_the_faulty_band_is_named_and_names_stay_text(report):
    page = report({"healthy": 0, "worn": 1100})
    assert HEADING in page
    assert "counts most is <strong>a&amp;b: 1,000 to 1,250 Hz</strong>" in page
    assert "may be chance" not in page


def test_modes_are_drawn_and_no_cache_is_left(report, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    page = report({"healthy": 0, "worn": 1100}, "--recipe", "meemd-wkelm")
    assert "The modes that count most." in page
    assert not list(scratch.iterdir())


def test_classes_that_do_not_differ_get_a_caution(report):
    assert "may be chance" in report({"healthy": 0, "worn": 0}, "--recipe", "kpls-kelm")


def test_one_class_has_nothing_to_tell_apart(report):
    assert HEADING not in report({"healthy": 0})


def test_the_explained_model_has_not_seen_the_windows(tmp_path):
    folder = record(tmp_path, {"healthy": 0, "worn": 0})
    dataset = load_folder(folder, fs=8000, window=512)
    model = Model.train(dataset, make_kpls_kelm())
    found = _explanation.explain_training(model, dataset).found
    assert found.accuracy < 0.8 < model.diagnoser.score(dataset.data, dataset.target)
