"""The accuracy protocols: their data, their splits and one way to score on them.

    score(make_estimator, "load").accuracy

The recordings are read from $SKLEARN_FAULTDIAG_DATA and are never downloaded. Every
protocol tests on the bearings it trains on, and *paper* on the same recordings.
"""

import functools
import time
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import Bunch

from sklearn_faultdiag.datasets import fetch_cwru
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.signal import segment

PROTOCOLS = ("paper", "load", "noise", "speed-uestc", "speed-hit")
HEALTHY = ("N", "Normal", "healthy")
WINDOWS_PER_RECORDING = 60
NOISE_TRAINING_WINDOWS = 35
NOISE_SNR_DB = -4


class Windows(NamedTuple):
    """A row per window, in order of recording and then of time."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray  # The recording.
    condition: np.ndarray  # Load in horsepower, or speed in rpm.
    number: np.ndarray  # The place of the window in its recording, from 0.
    fs: float

    def take(self, rows):
        return Windows(*(column[rows] for column in self[:-1]), self.fs)


def first_windows(X, y, groups, condition, offsets, fs):
    windows = Windows(X, y, groups, condition, offsets // X.shape[-1], fs)
    return windows.take(windows.number < WINDOWS_PER_RECORDING)


def load_cwru(**selection):
    """Load any selection of `fetch_cwru`, with the load as the condition."""
    cwru = fetch_cwru(**selection, download_if_missing=False)
    return first_windows(
        cwru.data, cwru.target, cwru.groups, cwru.load, cwru.offsets, cwru.fs
    )


def _from_named(recordings, fs, window):
    """Cut recordings whose names start with <class>_<rpm>."""
    labels, speeds = np.array([name.split("_")[:2] for name in recordings]).T
    X, groups, offsets = segment(list(recordings.values()), window)
    X, speeds = X.astype(np.float64), speeds.astype(int)
    return first_windows(X, labels[groups], groups, speeds[groups], offsets, fs)


def load_uestc(window=4096):
    """Load N (healthy), B, I and O at four speeds."""
    folder = resolve_data_home(None) / "uestc"
    paths = sorted(folder.glob("*/*.mat"))
    if not paths:
        raise FileNotFoundError(f"No recordings in {folder}.")
    recordings = {path.stem: loadmat(path)["Data"].ravel() for path in paths}
    return _from_named(recordings, 20_000.0, window)


def load_hit(window=4096):
    """Load Normal, and IR and OR of three sizes, at three speeds."""
    with np.load(resolve_data_home(None) / "hit_self_built.npz") as archive:
        recordings = {name: archive[name].ravel() for name in sorted(archive.files)}
    return _from_named(recordings, 51_200.0, window)


@functools.cache
def load(protocol):
    """Return a protocol's windows, shared between callers: do not change them.

    In *noise*, the test windows already hold their noise.
    """
    match protocol:
        case "paper":
            return load_cwru(load=0, channel="FE", window=2000)
        case "load":
            return load_cwru(load=[1, 2, 3], healthy=False, window=2048)
        case "noise":
            clean = load("load")
            X, tested = clean.X.copy(), clean.number >= NOISE_TRAINING_WINDOWS
            X[tested] = add_white_noise(X[tested], NOISE_SNR_DB)
            return clean._replace(X=X)
        case "speed-uestc":
            return load_uestc()
        case "speed-hit":
            return load_hit()
    raise ValueError(f"protocol must be one of {PROTOCOLS}; got {protocol!r}.")


def add_white_noise(X, snr_db, seed=0):
    """Add Gaussian noise to each window, in proportion to its own mean square."""
    power = np.mean(X**2, axis=-1, keepdims=True) / 10 ** (snr_db / 10)
    return X + np.sqrt(power) * np.random.default_rng(seed).standard_normal(X.shape)


def splits(protocol):
    """Return a protocol's (train, test) pairs, as indices into `load(protocol)`."""
    data = load(protocol)
    if protocol == "paper":
        splitter = StratifiedShuffleSplit(10, test_size=0.4, random_state=0)
        # Sorted, so that the windows of a recording stay in order of time.
        return [tuple(map(np.sort, pair)) for pair in splitter.split(data.X, data.y)]
    if protocol == "noise":
        trained = [data.number < NOISE_TRAINING_WINDOWS]
    else:
        trained = [data.condition == value for value in np.unique(data.condition)]
    return [(np.flatnonzero(rows), np.flatnonzero(~rows)) for rows in trained]


def score(make_estimator, protocol, *, features=None, pass_groups=False):
    """Fit a new `make_estimator()` on each split of a protocol, and test it.

    ``features``, a row for each window of `load(protocol)`, stands in for the
    windows: compute once whatever learns nothing from other rows. ``pass_groups``
    gives `fit` the recordings as ``groups``.

    Returns a Bunch of the mean ``accuracy`` in percent, the ``accuracies`` of the
    splits, and the mean ``fit_time`` and ``predict_time`` of a split in seconds.
    """
    data = load(protocol)
    X = data.X if features is None else features
    if len(X) != len(data.y):
        raise ValueError(f"features must have {len(data.y)} rows; got {len(X)}.")
    results = []
    for train, test in splits(protocol):
        estimator, X_train, X_test = make_estimator(), X[train], X[test]
        metadata = {"groups": data.groups[train]} if pass_groups else {}
        start = time.perf_counter()
        estimator.fit(X_train, data.y[train], **metadata)
        fitted = time.perf_counter()
        predicted = estimator.predict(X_test)
        times = fitted - start, time.perf_counter() - fitted
        results.append((100 * np.mean(predicted == data.y[test]), *times))
    accuracies, fit_times, predict_times = np.transpose(results)
    return Bunch(
        accuracy=accuracies.mean(),
        accuracies=accuracies,
        fit_time=fit_times.mean(),
        predict_time=predict_times.mean(),
    )
