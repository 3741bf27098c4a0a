import hashlib
import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from sklearn_faultdiag.datasets import _cwru, _download, fetch_cwru
from sklearn_faultdiag.datasets._download import resolve_data_home

CATALOGUE = {file.number: file for file in _cwru._catalogue()}
ONE_FILE = {"faults": "IR007", "healthy": False, "window": 100}
SIGNAL = np.arange(400.0)


@pytest.fixture
def publish(server, monkeypatch, tmp_path):
    """Serve made-up contents under a real file's name, with a checksum to match."""
    catalogue = dict(CATALOGUE)
    monkeypatch.setattr(_cwru, "_catalogue", catalogue.values)
    monkeypatch.setenv("SKLEARN_FAULTDIAG_DATA", str(tmp_path))

    def add(number, **variables):
        savemat(buffer := io.BytesIO(), variables, oned_as="column")
        body = buffer.getvalue()
        catalogue[number] = catalogue[number]._replace(
            size=len(body), sha256=hashlib.sha256(body).hexdigest()
        )
        server.bodies[f"{number}.mat"] = [body]
        return body

    return add


@pytest.fixture
def cwru(real_data):
    return real_data("cwru")


def test_downloads_once_and_only_what_is_selected(publish, server, tmp_path):
    body = publish(105, X105_DE_time=SIGNAL, X105RPM=1790)
    for _ in range(2):
        bunch = fetch_cwru(**ONE_FILE)
        assert_array_equal(bunch.data.ravel(), SIGNAL)
    assert bunch.rpm.tolist() == [1790] * 4
    assert bunch.data.flags.writeable
    assert server.requests == ["105.mat"]
    assert [path.read_bytes() for path in (tmp_path / "cwru").iterdir()] == [body]


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b[:-9], lambda b: b[::-1], lambda b: b + b"!", lambda b: b"<html>"],
    ids=["short", "altered", "long", "page"],
)
def test_a_bad_download_leaves_nothing(publish, server, tmp_path, spoil):
    server.bodies["105.mat"] = [spoil(publish(105, X105_DE_time=SIGNAL))]
    with pytest.raises(OSError, match=r"105\.mat is missing.*checksum"):
        fetch_cwru(**ONE_FILE)
    assert not list((tmp_path / "cwru").iterdir())


def test_a_broken_transfer_is_tried_again(publish, server):
    body = publish(105, X105_DE_time=SIGNAL)
    server.bodies["105.mat"] = [body[:50], body]
    assert len(fetch_cwru(**ONE_FILE).data) == 4
    assert len(server.requests) == 2


@pytest.mark.parametrize("trouble", ["stall", 503, 429])
def test_a_stall_or_a_busy_server_is_tried_again(publish, server, monkeypatch, trouble):
    monkeypatch.setattr(_download, "_TIMEOUT_SECONDS", 0.5)
    server.bodies["105.mat"] = [trouble, publish(105, X105_DE_time=SIGNAL)]
    assert_array_equal(fetch_cwru(**ONE_FILE).data.ravel(), SIGNAL)
    assert len(server.requests) == 2


def test_a_server_that_stays_busy_is_given_up(server, tmp_path):
    server.bodies["105.mat"] = [503]
    with pytest.raises(OSError, match=r"503.*105\.mat there by hand"):
        fetch_cwru(**ONE_FILE, data_home=tmp_path)
    assert len(server.requests) == 3
    assert not list((tmp_path / "cwru").iterdir())


def test_an_oversized_answer_is_cut_off(publish, server):
    server.bodies["105.mat"] = [1000 * publish(105, X105_DE_time=SIGNAL)]
    with pytest.raises(OSError, match="checksum") as failure:
        fetch_cwru(**ONE_FILE)
    assert "holds more than" in str(failure.value.__cause__)


def test_a_download_has_the_permissions_of_any_new_file(publish, tmp_path):
    publish(105, X105_DE_time=SIGNAL)
    fetch_cwru(**ONE_FILE)
    (other := tmp_path / "other").touch()
    assert (tmp_path / "cwru" / "105.mat").stat().st_mode == other.stat().st_mode


def test_a_refusal_says_how_to_go_on(server, tmp_path):
    with pytest.raises(OSError, match=r"404.*105\.mat there by hand"):
        fetch_cwru(**ONE_FILE, data_home=tmp_path)
    assert server.requests == ["105.mat"]


def test_an_interrupted_write_leaves_nothing(publish, monkeypatch, tmp_path):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    publish(105, X105_DE_time=SIGNAL)
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fetch_cwru(**ONE_FILE)
    assert not list((tmp_path / "cwru").iterdir())


def test_a_damaged_file_is_never_used(publish, server, tmp_path):
    body = publish(105, X105_DE_time=SIGNAL)
    path = tmp_path / "cwru" / "105.mat"
    with pytest.raises(OSError, match="is missing"):
        fetch_cwru(**ONE_FILE, download_if_missing=False)
    path.parent.mkdir()
    path.write_bytes(body[:-1] + b"?")
    with pytest.raises(OSError, match="does not match"):
        fetch_cwru(**ONE_FILE, download_if_missing=False)
    assert not server.requests
    assert_array_equal(fetch_cwru(**ONE_FILE).data.ravel(), SIGNAL)
    assert path.read_bytes() == body


def test_a_file_that_holds_another_gives_its_own(publish):
    publish(99, X098_DE_time=-SIGNAL, X098RPM=1, X099_DE_time=SIGNAL, ans=0)
    publish(111, X111_DE_time=SIGNAL)
    bunch = fetch_cwru(load=2, faults="IR007", fs=48_000, window=400)
    assert_array_equal(bunch.data, [SIGNAL, SIGNAL])
    assert bunch.rpm.tolist() == [1750, 1750]


def test_data_home(monkeypatch, tmp_path):
    monkeypatch.setenv("SKLEARN_FAULTDIAG_DATA", "~/named")
    assert resolve_data_home(None) == Path.home() / "named"
    assert resolve_data_home(tmp_path) == tmp_path
    monkeypatch.delenv("SKLEARN_FAULTDIAG_DATA")
    assert resolve_data_home(None) == Path.home() / "sklearn_faultdiag_data"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"load": 4}, "load must be one of 0, 1, 2, 3"),
        ({"load": []}, "load must be"),
        ({"faulty_end": "BA"}, "faulty_end must be"),
        ({"channel": "de"}, "channel must be"),
        ({"channel": "BA"}, "healthy=False"),
        ({"channel": "FE", "faults": "all"}, r"3001\.mat"),
        ({"faults": "OR014@12"}, "faults must be one of 'B007'"),
        ({"fs": 48_000, "faulty_end": "FE"}, "not recorded"),
        ({"fs": 24_000}, "fs must be"),
        ({"window": 0}, "window must be"),
        ({"step": -1}, "step must be"),
    ],
)
def test_bad_selections_are_refused_before_any_download(
    options, message, server, tmp_path
):
    with pytest.raises(ValueError, match=message):
        fetch_cwru(**options, data_home=tmp_path)
    assert not server.requests


def test_every_file_can_be_selected():
    def select(ends, faults, fs):
        return _cwru._select([0, 1, 2, 3], ends, faults, True, fs)

    files = select(["DE", "FE"], "all", 12_000) + select(["DE"], "all", 48_000)
    assert len(set(files)) == len(CATALOGUE) == 161
    assert len(select(["DE"], None, 48_000)) == 40
    turned = [file for file in select(["DE"], "OR007@12", 12_000) if file.faulty_end]
    assert [file.number for file in turned] == [156, 158, 159, 160]
    assert {file.bearing for file in turned} == {CATALOGUE[130].bearing}


def test_defaults(cwru, server):
    bunch = fetch_cwru()
    assert bunch.data.shape == (9 * 59 + 29, 2048)
    assert len(set(bunch.target)) == len(set(bunch.groups)) == 10
    assert bunch.fs == 12_000
    assert bunch.fault_orders["inner"] == 5.4152
    assert_allclose(bunch.shaft_frequency, 1797 / 60, rtol=1e-3)
    assert not server.requests


def test_both_ends_at_every_load(cwru):
    bunch = fetch_cwru(
        load=range(4),
        faulty_end=["DE", "FE"],
        channel=["FE", "DE"],
        healthy=False,
        window=12_000,
    )
    assert bunch.data.shape == (720, 2, 12_000)
    assert np.unique(bunch.bearing, return_counts=True)[1].tolist() == [40] * 18
    assert {*range(309, 313), *range(315, 319), 277, 278} < set(bunch.groups)
    assert set(bunch.rpm[bunch.groups == 279]) == {1774}
    assert set(bunch.load[bunch.groups == 309]) == {1}
    assert bunch.fault_orders["FE_outer"] == 3.053
    stored = loadmat(cwru / "278.mat")["X278_FE_time"][:120_000, 0]
    assert_array_equal(bunch.data[bunch.groups == 278, 0].ravel(), stored)


@pytest.mark.parametrize(
    ("number", "variable", "rpm", "options"),
    [
        (174, "X173_DE_time", 1796, {"faults": "IR014", "fs": 48_000}),
        (3001, "X056_DE_time", 1797, {"faults": "IR028"}),
    ],
)
def test_misnamed_variables(cwru, number, variable, rpm, options):
    bunch = fetch_cwru(**options, healthy=False)
    stored = loadmat(cwru / f"{number}.mat")[variable]
    assert_array_equal(bunch.data[0], stored[:2048, 0])
    assert set(bunch.rpm) == {rpm}


def test_the_healthy_file_is_brought_to_the_rate_of_the_others(cwru):
    def strongest_line(x, fs):
        spectrum = np.abs(np.fft.rfft(x[: 4 * fs] - x.mean()))
        return spectrum.argmax() / 4, spectrum.max() / fs

    bunch = fetch_cwru(faults="B007", window=2000)
    healthy = bunch.data[bunch.target == "healthy"]
    assert len(healthy) == 30
    stored = loadmat(cwru / "97.mat")["X097_DE_time"].ravel()
    expected = strongest_line(stored, 48_000)
    assert strongest_line(healthy.ravel(), 12_000) == pytest.approx(expected, rel=1e-3)


def test_a_window_longer_than_a_file_is_refused(cwru):
    with pytest.raises(ValueError, match=r"at most 60985, the length of 97\.mat"):
        fetch_cwru(window=100_000)
