import errno
import pickle
import tracemalloc
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

import sklearn_faultdiag
from benchmarks import protocols
from sklearn_faultdiag import (
    ARSpectrumEnergy,
    EMDTransformer,
    MEEMDTransformer,
    MultiDomainFeatures,
    PerWindow,
)
from sklearn_faultdiag.pipelines import make_meemd_wkelm


class CountingMEEMD(MEEMDTransformer):
    """Appends a byte to a file for each window, in whichever process it runs."""

    def __init__(self, log=None, n_imfs=2, n_pairs=1, random_state=0):
        super().__init__(n_imfs, n_pairs, random_state=random_state)
        self.log = log

    def transform(self, X):
        with Path(self.log).open("ab") as file:
            file.write(b"." * len(X))
        return super().transform(X)


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(40, 256))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def cached(tmp_path, log):
    chain = make_pipeline(CountingMEEMD(str(log)), ARSpectrumEnergy())
    return PerWindow(chain, memory=tmp_path / "cache")


def test_the_wrapper_changes_neither_values_nor_names(tmp_path):
    X = np.random.default_rng(0).normal(size=(150, 2, 256))
    chain = make_pipeline(EMDTransformer(2), ARSpectrumEnergy(), Normalizer())
    union = make_union(chain, MultiDomainFeatures())
    expected = union.fit_transform(X)
    for memory in None, tmp_path, joblib.Memory(tmp_path, verbose=0), joblib.Memory():
        wrapper = PerWindow(union, memory=memory)
        assert_array_equal(wrapper.fit_transform(X), expected)
        assert_array_equal(
            wrapper.get_feature_names_out(), union.get_feature_names_out()
        )


def test_a_window_is_computed_once_wherever_it_stands(cached, X, log):
    first = cached.fit_transform(X[[0, 1, 2, 1]])
    second = clone(cached).set_params(n_jobs=2).fit_transform(X[::-1])
    assert log.stat().st_size == len(X)
    assert_array_equal(first, second[::-1][[0, 1, 2, 1]])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_search_on_the_paper_data_decomposes_each_window_once(
    real_data, tmp_path, log, n_jobs
):
    real_data("cwru")
    data = protocols.load("paper")
    recipe = make_meemd_wkelm(memory=tmp_path / "cache")
    recipe.set_params(features__transformer__meemd=CountingMEEMD(str(log)))
    grid = {"classifier__C": [0.1, 1, 10, 100, 1000], "classifier__a": [10, 20, 40, 80]}
    GridSearchCV(recipe, grid, cv=5, n_jobs=n_jobs).fit(data.X, data.y)
    assert log.stat().st_size == len(data.X)


@pytest.mark.parametrize(
    "change",
    [
        {"transformer__countingmeemd__random_state": 1},
        {"transformer__countingmeemd__n_pairs": 2},
        {"transformer__arspectrumenergy__order": 7},
    ],
)
def test_nothing_is_reused_after_a_parameter_changes(cached, X, log, change):
    before = cached.fit_transform(X)
    after = cached.set_params(**change).fit_transform(X)
    assert log.stat().st_size == 2 * len(X)
    assert not np.array_equal(before, after)


def test_unseeded_noise_is_never_reused_and_says_so(cached, X, log):
    cached.set_params(transformer__countingmeemd__random_state=None)
    for _ in range(2):
        with pytest.warns(UserWarning, match="Give it a seed"):
            cached.fit_transform(X)
    assert log.stat().st_size == 2 * len(X)


def test_nothing_is_reused_by_another_version(cached, X, log, monkeypatch):
    cached.fit_transform(X)
    monkeypatch.setattr(sklearn_faultdiag, "__version__", "99")
    cached.fit_transform(X)
    assert log.stat().st_size == 2 * len(X)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-1], lambda b: b[:64], lambda b: bytes(len(b))],
)
def test_an_interrupted_write_does_no_harm(cached, X, log, damage):
    expected = cached.fit_transform(X)
    for path in cached.memory.glob("*/*/*"):
        path.write_bytes(damage(path.read_bytes() or b"not a lock file"))
    for _ in range(2):
        assert_array_equal(cached.transform(X), expected)
    assert log.stat().st_size == 2 * len(X)


def test_a_pickle_in_the_folder_is_never_loaded(cached, X, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "loaded",)

    expected = cached.fit_transform(X)
    for header in b"", bytes(4):  # cachelib's files begin with a time of expiry.
        for path in cached.memory.glob("*/*/*"):
            path.write_bytes(header + pickle.dumps(Touch()))
        assert_array_equal(cached.transform(X), expected)
    assert not (tmp_path / "loaded").exists()


def test_a_folder_without_locks_gives_the_same(cached, X, log, monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    first, second = cached.fit_transform(X), cached.transform(X)
    assert log.stat().st_size == len(X)
    assert_array_equal(first, cached.transformer_.transform(X))
    assert_array_equal(first, second)


def test_a_memory_mapped_input_is_never_copied_whole(tmp_path):
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.float32, (2000, 2048))
    X[:] = np.random.default_rng(0).normal(size=2048)
    wrapper = PerWindow(
        make_pipeline(EMDTransformer(n_sifts=1), ARSpectrumEnergy(2, 2))
    )
    wrapper.fit_transform(X[:1])
    tracemalloc.start()
    wrapper.fit_transform(np.load(tmp_path / "X.npy", mmap_mode="r"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    ("steps", "memory", "message"),
    [
        (
            [MultiDomainFeatures(), StandardScaler()],
            None,
            "learn nothing.*StandardScaler",
        ),
        ([EMDTransformer()], None, "must give features"),
        ([MultiDomainFeatures()], 3, "memory must be a folder"),
        ([FunctionTransformer(lambda X: X)], "unused", "cannot tell when the function"),
    ],
)
def test_what_would_be_wrong_is_refused(X, steps, memory, message):
    with pytest.raises(ValueError, match=message):
        PerWindow(make_pipeline(*steps), memory=memory).fit(X)
